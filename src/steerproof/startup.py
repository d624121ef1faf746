"""A quicker start for processes that run one command or job. The library never calls this."""

import gc
import os
import sys

# Libraries import these if they can, for features that we do not use.
UNUSED_BY_KERAS = ("jax", "sklearn", "scipy.signal", "matplotlib")
UNUSED_BY_SEABORN = ("scipy.stats", "scipy.cluster")


def start_lean(*, draws: bool = False) -> None:
    """Takes nearly half off the time to import TensorFlow, or seaborn."""
    unused = set(UNUSED_BY_SEABORN if draws else UNUSED_BY_KERAS)
    sys.modules.update(dict.fromkeys(unused - {os.environ.get("KERAS_BACKEND")}))  # type: ignore[arg-type]
    gc.set_threshold(100_000)  # the imports make a million objects and no garbage
