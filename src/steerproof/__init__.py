"""Attack, verify and harden camera networks."""

import os

# Read when TensorFlow is first imported, which this package leaves to the modules that need it.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
