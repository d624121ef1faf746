"""The part of a network between a few free input values and a few activations, in NumPy.

As in `network.windows`, the positions that can change are the rows of a matrix, and each stage
adds their change to its clean result. Z3's workers get these, so nothing here imports Keras.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from steerproof.network.description import Activation, Affine


class Curve(NamedTuple):
    """An activation function and its inverse. Both take the values and the activation's alpha."""

    apply: Callable[[np.ndarray, float], np.ndarray]
    invert: Callable[[np.ndarray, float], np.ndarray]


CURVES = {
    "relu": Curve(lambda x, _: np.maximum(x, 0), lambda y, _: np.where(y < 0, np.nan, y)),
    "leaky_relu": Curve(
        lambda x, alpha: np.where(x < 0, alpha * x, x),
        lambda y, alpha: np.where(y < 0, y / alpha, y),
    ),
    "elu": Curve(
        lambda x, alpha: np.where(x < 0, alpha * np.expm1(np.minimum(x, 0)), x),
        lambda y, alpha: np.where(y < 0, np.log1p(y / alpha), y),
    ),
    "sigmoid": Curve(lambda x, _: (1 + np.tanh(x / 2)) / 2, lambda y, _: np.log(y / (1 - y))),
    "tanh": Curve(lambda x, _: np.tanh(x), lambda y, _: np.arctanh(y)),
    "atan": Curve(
        lambda x, _: np.arctan(x), lambda y, _: np.where(abs(y) < np.pi / 2, np.tan(y), np.nan)
    ),
}


@dataclass(frozen=True, eq=False)
class Taps:
    """A convolution, dense layer or average; without a kernel, a maximum."""

    before: np.ndarray  # row, channel: the clean values that it reads
    taps: np.ndarray  # new row, tap: the row that each tap reads from 1, or 0 if none changes
    kernel: np.ndarray | None  # tap × channel, new channel
    clean: np.ndarray  # its clean result; for a maximum, that of each tap

    def spread(self, change: np.ndarray) -> np.ndarray:
        """The change of the result; for a maximum, of each tap. The first axis is a batch."""
        padded = np.zeros((len(change), change.shape[1] + 1, change.shape[2]))
        padded[:, 1:] = change
        seen = padded.take(self.taps, axis=1)
        if self.kernel is None:
            return seen
        product = seen.reshape(-1, len(self.kernel)) @ self.kernel
        return product.reshape(len(change), *self.clean.shape)


Stage = Taps | Affine | Activation


@dataclass(frozen=True, eq=False)
class Cone:
    pixels: np.ndarray  # row, channel: the clean pixels that hold the free values
    slots: np.ndarray  # the free values' flat places in `pixels`
    stages: tuple[Stage, ...]
    picks: np.ndarray  # the activations' flat places in the last stage's result
    final: Activation | None  # the layer's own activation, which is inverted, not encoded

    @property
    def start(self) -> np.ndarray:
        return self.pixels.ravel()[self.slots]

    def sums(self, free: np.ndarray) -> np.ndarray:
        """For each row of free values: the activations, before the final function."""
        x = np.repeat(self.pixels[None], len(free), axis=0)
        x.reshape(len(free), -1)[:, self.slots] = free
        for stage in self.stages:
            match stage:
                case Taps():
                    x = stage.spread(x - stage.before) + stage.clean
                    x = x.max(axis=2) if stage.kernel is None else x
                case Affine(scale, offset):
                    x = x * scale + offset
                case Activation():
                    x = activate(stage, x)
        return x.reshape(len(free), -1)[:, self.picks]

    def activations(self, free: np.ndarray) -> np.ndarray:
        return activate(self.final, self.sums(free)) if self.final else self.sums(free)

    def wanted_sums(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest sums that give these activations: not finite if there are none."""
        if self.final is None:
            return targets, targets
        with np.errstate(all="ignore"):
            sums = CURVES[self.final.name].invert(targets, self.final.alpha)
        return np.where((targets == 0) & (self.final.name == "relu"), -np.inf, sums), sums


def activate(activation: Activation, x: np.ndarray) -> np.ndarray:
    return CURVES[activation.name].apply(x, activation.alpha)
