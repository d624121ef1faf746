"""Pairs the frames of two drives, whatever their speeds, by where the board is and how large."""

import numpy as np
from scipy.spatial import KDTree

from steerproof.scenes import quads

# Further apart than this, the car's own place would change the steering, and pass for an attack.
MOST_SHIFT = 0.25  # of the board's width: 46 cm sideways for a board of 6 ft
MOST_GROWTH = 0.08


def match_frames(test: np.ndarray, blank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Given each drive's corners: the test frames that have a partner, and those partners."""
    sizes = [np.sqrt(quads.area(corners)) for corners in (test, blank)]
    _, partners = KDTree(blank.reshape(-1, 8)).query(test.reshape(-1, 8))
    growth = np.abs(np.log(sizes[0] / sizes[1][partners]))
    close = (shift(test, blank[partners]) <= MOST_SHIFT) & (growth <= MOST_GROWTH)
    return np.flatnonzero(close), partners[close]


def shift(test: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """The distance between paired boards' centres, in board widths."""
    return np.linalg.norm((test - blank).mean(axis=1), axis=1) / quads.extent(test)[:, 0]
