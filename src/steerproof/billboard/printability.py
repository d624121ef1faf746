"""Which colours a printer can make, and how far a board is from them (Equation 5)."""

from itertools import product
from pathlib import Path

import numpy as np

from steerproof.errors import InputError
from steerproof.sheets import read_sheet

CHANNELS = ["r", "g", "b"]
MAX_COLOURS = 4096
CHUNK = 1024  # colours at a time, so that their distances to the palette stay in the cache

# Roughly how solid process inks look in sRGB, indexed by cyan, magenta and yellow (off or on).
OVERPRINTS = np.array(
    [
        [[(250, 250, 250), (250, 235, 20)], [(230, 20, 135), (230, 35, 40)]],
        [[(10, 165, 230), (10, 160, 80)], [(45, 50, 145), (30, 30, 30)]],
    ]
)


def default_palette() -> np.ndarray:
    """Six coverages of each of three inks, mixed as halftone dots are, and a ramp of greys."""
    coverage = np.array(list(product(np.linspace(0, 1, 6), repeat=3))).T
    cyan, magenta, yellow = np.stack([1 - coverage, coverage], axis=-1)
    mixed = np.einsum("nc,nm,ny,cmyk->nk", cyan, magenta, yellow, OVERPRINTS)
    greys = np.linspace(OVERPRINTS[1, 1, 1], OVERPRINTS[0, 0, 0], 12)
    return np.unique(np.vstack([mixed, greys]).round().astype("u1"), axis=0)


def read_palette(path: Path | None = None) -> np.ndarray:
    """The distinct 8-bit colours of a sheet with columns r, g and b; None gives the default."""
    if path is None:
        return default_palette()
    return np.unique(read_colours(path, CHANNELS), axis=0)


def read_colours(path: Path, columns: list[str]) -> np.ndarray:
    """Three columns of a palette's sheet, row by row."""
    colours = read_sheet(path, columns, numbers=columns)[columns]
    if not 2 <= len(colours) <= MAX_COLOURS:
        raise InputError(path, f"has {len(colours)} colours; a palette has 2 to {MAX_COLOURS}")
    wrong = ((colours < 0) | (colours > 255) | (colours % 1 != 0)).any(axis=1)
    if wrong.any():
        raise InputError(path, f"line {wrong.idxmax()}: colours are whole numbers from 0 to 255")
    return colours.to_numpy().astype("u1")


def nearest(colours: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """Each of the colours (..., RGB in 0–255, of any type) replaced by the palette's closest."""
    return palette[nearest_index(colours, palette)]


def nearest_index(colours: np.ndarray, palette: np.ndarray) -> np.ndarray:
    # |c − p|² = |c|² − 2 c·p + |p|², and the first term is the same for every p.
    entries = palette.astype("f4")
    weights = np.vstack([-2 * entries.T, (entries**2).sum(axis=1)])
    flat = np.ones((colours.size // 3, 4), "f4")
    flat[:, :3] = colours.reshape(-1, 3)
    closest = [(part @ weights).argmin(axis=1) for part in _chunks(flat)]
    return np.concatenate(closest).reshape(colours.shape[:-1])


def score(board: np.ndarray, palette: np.ndarray) -> float:
    """The n-th root of Equation 5 for a palette of n colours; 0 only if all pixels are in it.

    Equation 5 multiplies each pixel's distances to all n colours and sums over the pixels, which
    leaves the range of a float. Its root ranks boards the same way and is a distance in 0–1 RGB.
    """
    colours, counts = np.unique(board.reshape(-1, 3), axis=0, return_counts=True)
    with np.errstate(divide="ignore"):
        log_products = [
            np.log(np.linalg.norm(part[:, None] - palette, axis=2) / 255).sum(axis=1)
            for part in _chunks(colours.astype(float))
        ]
    log_sum = np.logaddexp.reduce(np.concatenate(log_products) + np.log(counts))
    return float(np.exp(log_sum / len(palette)))


def _chunks(colours: np.ndarray) -> list[np.ndarray]:
    return np.split(colours, range(CHUNK, len(colours), CHUNK))
