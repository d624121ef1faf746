"""The room that every proof leaves for the network's own rounding.

Bounds hold for the network in real arithmetic, while the network runs in float32, whose result
depends on the order of each sum. Worst-case error bounds grow with depth until they say nothing,
so the margin is a stated allowance, which the tests compare with the errors that occur.
"""

from steerproof.network.description import Tensor

ROUNDING = 1e-4
OWN_ROUNDING = 1e-12  # of the float64 terms in a linear bound; it tells only on huge boxes


def margin(largest_output: Tensor) -> Tensor:
    """How far an output may be off, given the largest magnitude among the outputs."""
    return ROUNDING * (1 + largest_output)
