"""The built-in networks, by name.

They end in their last dense layer: the Dave models' final 2·atan is the card's `output_map`.
"""

from collections.abc import Callable
from functools import partial

import keras
from keras.layers import Conv2D, Dense, Dropout, Flatten, Layer, MaxPooling2D

convolution = partial(Conv2D, activation="relu")
dense = partial(Dense, activation="relu")


def dave_v1(initialiser: Callable = keras.initializers.GlorotUniform) -> list[Layer]:
    return [
        *(convolution(filters, 5, strides=2) for filters in (24, 36, 48)),
        *(convolution(filters, 3) for filters in (64, 64)),
        Flatten(),
        *(dense(units, kernel_initializer=initialiser()) for units in (1164, 100, 50, 10)),
        Dense(1),
    ]


def dave_v2() -> list[Layer]:
    return dave_v1(partial(keras.initializers.TruncatedNormal, stddev=0.1))


def dave_v3() -> list[Layer]:
    return [
        *(convolution(16, 3), MaxPooling2D()),
        *(convolution(32, 3), MaxPooling2D()),
        *(convolution(64, 3), MaxPooling2D()),
        Flatten(),
        *(dense(500), Dropout(0.5), dense(100), Dropout(0.25), dense(20), Dense(1)),
    ]


def epoch() -> list[Layer]:
    return [
        *(convolution(32, 3, padding="same"), MaxPooling2D(), Dropout(0.25)),
        *(convolution(64, 3, padding="same"), MaxPooling2D(), Dropout(0.25)),
        *(convolution(128, 3, padding="same"), MaxPooling2D(), Dropout(0.5)),
        Flatten(),
        *(dense(1024), Dropout(0.5), Dense(1)),
    ]


def lenet5() -> list[Layer]:
    return [
        *(convolution(6, 5, padding="same"), MaxPooling2D()),
        *(convolution(16, 5, padding="same"), MaxPooling2D()),
        Flatten(),
        *(dense(120), dense(84), Dense(10)),
    ]


# The input's shape, and the layers.
ARCHITECTURES: dict[str, tuple[tuple[int, int, int], Callable[[], list[Layer]]]] = {
    "dave_v1": ((100, 100, 3), dave_v1),
    "dave_v2": ((100, 100, 3), dave_v2),
    "dave_v3": ((100, 100, 3), dave_v3),
    "epoch": ((128, 128, 3), epoch),
    "lenet5": ((28, 28, 1), lenet5),
}


def build(name: str) -> keras.Sequential:
    """The architecture with fresh weights, drawn from Keras's global seed."""
    shape, layers = ARCHITECTURES[name]
    return keras.Sequential([keras.Input(shape), *layers()], name=name)
