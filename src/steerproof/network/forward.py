"""Whole-frame evaluation of a network description."""

from collections.abc import Callable

import numpy as np
from keras import ops

from steerproof.network import backend
from steerproof.network.description import (
    NO_PADDING,
    Activation,
    Add,
    Affine,
    Conv,
    Crop,
    Dense,
    Network,
    Operator,
    Padding,
    Pool,
    Reshape,
    Tensor,
    Transpose,
)

LOWEST = -1e30  # pads a maximum; finite, so that differences stay numbers
VALUES_PER_BATCH = 2**23  # of the widest layer, which bounds the memory of one call


def activate(activation: Activation, x: Tensor) -> Tensor:
    match activation.name:
        case "leaky_relu":
            return ops.leaky_relu(x, activation.alpha)
        case "elu":
            return ops.elu(x, activation.alpha)
        case "atan":
            return ops.arctan(x)
    return getattr(ops, activation.name)(x)


def pad(x: Tensor, padding: Padding, fill: float = 0.0) -> Tensor:
    if padding == NO_PADDING:
        return x
    return ops.pad(x, ((0, 0), *padding, (0, 0)), constant_values=fill)


def apply(operator: Operator, x: Tensor, *others: Tensor) -> Tensor:
    """One operator on a batch."""
    match operator:
        case Conv(kernel, bias, strides, padding):
            return ops.conv(pad(x, padding), kernel, strides) + bias
        case Dense(kernel, bias):
            return ops.matmul(x, kernel) + bias
        case Pool("max", size, strides, padding):
            return ops.max_pool(pad(x, padding, LOWEST), size, strides)
        case Pool(_, size, strides, padding):
            return ops.average_pool(pad(x, padding), size, strides)
        case Affine(scale, offset):
            return x * scale + offset
        case Activation():
            return activate(operator, x)
        case Crop():
            return x[:, *operator.kept]
        case Reshape(shape):
            return ops.reshape(x, (-1, *shape))
        case Transpose(axes):
            return ops.transpose(x, (0, *(axis + 1 for axis in axes)))
        case Add():
            return x + others[0]


def values(network: Network, x: Tensor) -> list[Tensor]:
    """The input, and every node's output."""
    results = [x]
    for node in network.nodes:
        results.append(apply(node.operator, *(results[i] for i in node.inputs)))
    return results


def forward(network: Network, x: Tensor) -> Tensor:
    return values(network, x)[-1]


def batch_size(network: Network) -> int:
    return max(1, VALUES_PER_BATCH // max(int(np.prod(shape)) for shape in network.shapes))


def predictor(network: Network) -> Callable[[np.ndarray], np.ndarray]:
    """A compiled function from any number of inputs to their outputs."""
    loaded, size = backend.on_device(network), batch_size(network)
    run = backend.compiled(lambda x: forward(loaded, x))

    def predict(inputs: np.ndarray) -> np.ndarray:
        batches = (inputs[i : i + size].astype("f4") for i in range(0, len(inputs), size))
        return np.concatenate([np.asarray(run(batch)) for batch in batches])

    return predict
