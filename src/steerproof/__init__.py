"""Attack, verify and harden camera networks."""

import os

# Read when TensorFlow is first imported, which this package leaves to the modules that need it.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # off on some processors, where it helps too
