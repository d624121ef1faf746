"""Differentiation and compilation: the only code that knows which Keras backend runs."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from steerproof.network.description import Network

if keras.backend.backend() == "jax":
    import jax

    jax.config.update("jax_enable_x64", True)  # or float64 silently becomes float32
    jax.config.update("jax_default_matmul_precision", "highest")

    def compiled(function: Callable, free_axes: int = 1) -> Callable:
        return jax.jit(function)

    def with_gradient(function: Callable) -> Callable:
        def total(*arguments: Any) -> Any:
            result = function(*arguments)
            return ops.sum(tree.flatten(result)[0]), result

        return lambda *arguments: jax.grad(total, has_aux=True)(*arguments)[::-1]

else:
    import tensorflow as tf

    tf.config.experimental.enable_tensor_float_32_execution(False)

    def compiled(function: Callable, free_axes: int = 1) -> Callable:
        """`function` as a graph. Its arguments are arrays, or tuples and lists of them.

        The first `free_axes` axes of each array may change size without a new trace.
        """
        graph = tf.function(function, autograph=False)
        traces: dict[tuple, Callable] = {}

        def spec(array: Any) -> tf.TensorSpec:
            free = min(free_axes, len(array.shape))
            return tf.TensorSpec((None,) * free + tuple(array.shape[free:]), array.dtype)

        def run(*arguments: Any) -> Any:
            arguments = tf.nest.map_structure(tf.convert_to_tensor, arguments)
            key = tuple((a.dtype, a.ndim, *a.shape[free_axes:]) for a in tf.nest.flatten(arguments))
            if key not in traces:
                traces[key] = graph.get_concrete_function(*tf.nest.map_structure(spec, arguments))
            return traces[key](*arguments)

        return run

    def with_gradient(function: Callable) -> Callable:
        """Returns (result, gradient): that of the first result's sum, by the first argument."""

        def differentiate(first: Any, *rest: Any) -> tuple[Any, Any]:
            first = tf.nest.map_structure(tf.convert_to_tensor, first)
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(first)
                result = function(first, *rest)
            gradient = tape.gradient(tree.flatten(result)[0], first, unconnected_gradients="zero")
            return result, tf.nest.map_structure(tf.convert_to_tensor, gradient)

        return differentiate


def to_tensors(arrays: Any) -> Any:
    """Arrays moved to the device once, for use in many calls."""
    return tree.map_structure(ops.convert_to_tensor, arrays)


def to_numpy(tensors: Any) -> Any:
    return tree.map_structure(np.asarray, tensors)


def on_device(network: Network) -> Network:
    """Graphs refer to these weights, where they would each copy NumPy ones."""
    return network.with_weights(to_tensors(network.weights))


def gather(x, rows):
    return ops.take(x, rows, axis=0)
