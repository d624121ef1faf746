"""A quicker start for processes that run one command or job. The library never calls this."""

import gc
import os
import sys

# TensorFlow and Keras import these if they can, for features that we do not use.
UNUSED = ("jax", "sklearn", "scipy.signal", "matplotlib")


def start_lean(*, draws: bool = False) -> None:
    """Takes nearly half off the time to import TensorFlow."""
    needed = {os.environ.get("KERAS_BACKEND"), "matplotlib" if draws else None}
    sys.modules.update(dict.fromkeys(set(UNUSED) - needed))  # type: ignore[arg-type]
    gc.set_threshold(100_000)  # the imports make a million objects and no garbage
