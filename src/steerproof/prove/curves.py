"""The smooth activations. Each rises, and its slope over an interval is least at one end."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from steerproof.network.description import Activation

Function = Callable[[np.ndarray], np.ndarray]


class Curve(NamedTuple):
    value: Function
    slope: Function
    inverse: Function
    limits: tuple[float, float]


def elu(alpha: float) -> Curve:
    return Curve(
        lambda x: np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0))),
        lambda x: np.where(x > 0, 1, np.where(x < 0, alpha * np.exp(-abs(x)), min(alpha, 1))),
        lambda y: np.where(y > 0, y, np.log1p(np.minimum(y, 0) / alpha)),
        (-alpha, np.inf),
    )


CURVES = {
    "sigmoid": Curve(expit, lambda x: expit(x) * expit(-x), logit, (0, 1)),
    "tanh": Curve(np.tanh, lambda x: 1 - np.tanh(x) ** 2, np.arctanh, (-1, 1)),
    "atan": Curve(np.arctan, lambda x: 1 / (1 + x * x), np.tan, (-np.pi / 2, np.pi / 2)),
}


def curve_of(activation: Activation) -> Curve | None:
    if activation.name == "elu" and activation.alpha > 0:
        return elu(activation.alpha)
    return CURVES.get(activation.name)
