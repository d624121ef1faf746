"""Interval bounds on a batch of boxes, over whole frames or only the windows that they reach.

`output_interval` works in the precision of its arguments and is differentiable in the box and in
the weights: train on it. `window_prover` gives final bounds, in float64 and with the margin
for the network's own rounding.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from steerproof.network import backend, windows
from steerproof.network.description import (
    Activation,
    Affine,
    Conv,
    Dense,
    Network,
    Operator,
    Tensor,
)
from steerproof.network.forward import apply
from steerproof.network.windows import Step, Window, Windowed
from steerproof.prove.rounding import margin


class Interval(NamedTuple):
    low: Tensor
    high: Tensor

    @property
    def centre(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def radius(self) -> Tensor:
        return (self.high - self.low) / 2


def around(centre: Tensor, radius: Tensor) -> Interval:
    return Interval(centre - radius, centre + radius)


def weighted(operator: Conv | Dense, x: Interval) -> Interval:
    magnitudes = replace(operator, kernel=ops.abs(operator.kernel), bias=0.0)
    return around(apply(operator, x.centre), apply(magnitudes, x.radius))


def scaled(operator: Affine, x: Interval) -> Interval:
    return around(apply(operator, x.centre), x.radius * abs(operator.scale))


def softmax(x: Interval) -> Interval:
    """A share is least where its own logit is lowest and every other is highest."""
    own = np.eye(x.low.shape[-1], dtype=bool)

    def share(mine: Tensor, others: Tensor) -> Tensor:
        logits = ops.where(own, mine[..., None], others[..., None, :])
        return ops.exp(mine - ops.logsumexp(logits, axis=-1))

    return Interval(share(x.low, x.high), share(x.high, x.low))


def monotone(operator: Operator, *inputs: Interval) -> Interval:
    """Activations, pooling, addition and rearrangements never decrease in any input."""
    return Interval(*(apply(operator, *ends) for ends in zip(*inputs, strict=True)))


def bound(operator: Operator, x: Interval, *others: Interval) -> Interval:
    """One operator on a batch of boxes."""
    match operator:
        case Conv() | Dense():
            return weighted(operator, x)
        case Affine():
            return scaled(operator, x)
        case Activation("softmax"):
            return softmax(x)
        case Activation(name, alpha) if alpha < 0:
            raise ValueError(f"{name} with a negative factor is not monotone")
    return monotone(operator, x, *others)


def intervals(network: Network, box: Interval) -> list[Interval]:
    """Bounds on the input and on every node's output."""
    results = [box]
    for node in network.nodes:
        results.append(bound(node.operator, *(results[i] for i in node.inputs)))
    return results


def output_interval(network: Network, box: Interval) -> Interval:
    return intervals(network, box)[-1]


def slide(operator: Operator, x: Interval, step: Step) -> Interval:
    """A convolution or pooling on a window. Outside it the radius is zero."""
    if not isinstance(operator, Conv):
        return Interval(*(windows.slide(operator, end, step) for end in x))
    magnitudes = replace(operator, kernel=ops.abs(operator.kernel))
    radius = windows.slide(magnitudes, x.radius, step._replace(before=0.0, clean=0.0))
    return around(windows.slide(operator, x.centre, step), radius)


def window_interval(
    local: Network, kernel: Tensor | None, rest: Network, pixels: Interval, window: Window
) -> Interval:
    """`Windowed.forward` on intervals, from that object's three parts."""
    x, steps = pixels, iter(window)
    for node in local.nodes:
        operator = node.operator
        x = slide(operator, x, next(steps)) if windows.slides(operator) else bound(operator, x)
    last = next(steps)
    change = Interval(*(windows.tapped(end - last.before, last.taps) for end in x))
    if kernel is not None:
        flat = Interval(*(ops.reshape(end, (-1, kernel.shape[0])) for end in change))
        change = weighted(Dense(kernel, 0.0), flat)
    ends = (ops.reshape(end, (-1, *rest.input_shape)) + last.clean for end in change)
    return output_interval(rest, Interval(*ends))


def in_float64(tensors: Tensor) -> Tensor:
    """Every floating-point array of a nest, as a float64 tensor."""

    def widen(tensor: Tensor) -> Tensor:
        # Named in the conversion itself: JAX rounds a NumPy float64 to float32 otherwise.
        is_float = keras.backend.is_float_dtype(tensor.dtype)
        return ops.convert_to_tensor(tensor, "float64") if is_float else tensor

    return backend.each_array(widen, tensors)


def precise(network: Network) -> Network:
    return network.with_weights(in_float64(network.weights))


def final(outputs: Interval) -> Interval:
    """NumPy bounds with the rounding margin added."""
    low, high = map(np.asarray, outputs)
    if low.dtype != np.float64:
        raise RuntimeError(f"the Keras backend computed a proof in {low.dtype}")
    room = margin(np.maximum(abs(low), abs(high)).max(axis=-1, keepdims=True))
    return Interval(low - room, high + room)


def window_prover(windowed: Windowed) -> Callable[[np.ndarray, np.ndarray, Window], Interval]:
    """A compiled function (low, high, window) that gives final bounds on the outputs when the
    masked pixels, ordered as `images[masks]`, lie between `low` and `high`.

    Outside the window it takes the float32 activations that the network itself computed.
    """
    local, rest = precise(windowed.local), precise(windowed.rest)
    kernel = None if windowed.kernel is None else in_float64(windowed.kernel)

    def outputs(low: Tensor, high: Tensor, window: Window) -> Interval:
        return window_interval(local, kernel, rest, Interval(low, high), in_float64(window))

    run = backend.compiled(outputs)
    return lambda low, high, window: final(run(*in_float64((low, high)), window))
