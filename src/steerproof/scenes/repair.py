"""Corners that left their track.

A jolt or a fast pass moves the whole board, so no corner is judged by its own path alone. It is
judged by where the board's other corners put it, given the board's shape in the frames nearby.
Points are complex numbers here: moving, scaling and turning a shape is then a straight-line fit.
"""

from collections.abc import Container, Sequence

import numpy as np

from steerproof.scenes.frames import listed
from steerproof.scenes.quads import clockwise, edges, extent

CORNER_NAMES = ("top-left", "top-right", "bottom-right", "bottom-left")
OTHERS = np.array([[1, 2, 3], [2, 3, 0], [3, 0, 1], [0, 1, 2]])  # the middle one is opposite
REACH = 4  # frames on either side; their median outvotes a run of three strays

# In board widths:
STRAY = 0.5
SLIP = 0.1
STEADY = 0.12  # the corners that vouch for a repair keep their shape this well
SLIP_PIXELS = 4  # less is the labels' ordinary noise, however small the board


def clean_corners(
    given: np.ndarray, names: Sequence[str], named_corners: bool
) -> tuple[np.ndarray, list[str]]:
    """Corners clockwise from the top left, with strays repaired, and a note on each change."""
    # A far stray would be sorted into another corner's place. So where sorting alone does not give
    # the board's usual shape, a repair is tried first, in the order given.
    mended, notes = _repair_single_strays(given, names, spared=_usual_frames(clockwise(given)))
    corners = clockwise(mended)
    reordered = (corners != mended).any(axis=(1, 2))
    if named_corners and reordered.any():
        which = listed([names[at] for at in np.flatnonzero(reordered).tolist()])
        notes.append(f"put crossed or misnamed corners in order in {which}")
    for repair in (_repair_single_strays, _repair_stray_pairs):
        corners, repairs = repair(corners, names)
        notes += repairs
    return corners, notes + _flag_slips(corners, names)


def _repair_single_strays(
    corners: np.ndarray, names: Sequence[str], spared: Container[int] = ()
) -> tuple[np.ndarray, list[str]]:
    """Moves a corner back where it is far from the place on which the other three agree."""
    repaired, notes = corners.copy(), []
    for frame, corner, expected, misfit in _suspects(corners):
        quad = corners[frame].copy()
        quad[corner] = expected
        width = extent(quad)[0]
        distance = np.linalg.norm(corners[frame, corner] - expected)
        if distance > STRAY * width and misfit < STEADY * width and frame not in spared:
            repaired[frame] = quad
            notes.append(_repair_note(names[frame], corner, float(distance)))
    return repaired, notes


def _repair_stray_pairs(corners: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Moves two corners back where they jump out and in again while the other two run on."""
    repaired, notes = corners.copy(), []
    for frame in range(1, len(corners) - 1):
        before, after = repaired[frame - 1], repaired[frame + 1]
        between = (before + after) / 2
        width = extent(between)[0]
        offsets = corners[frame] - between
        distances = np.linalg.norm(offsets, axis=1)
        stray, steady = distances > STRAY * width, distances < STEADY * width
        same_shape = np.ptp(after - before, axis=0).max() < STRAY * width
        if stray.sum() == steady.sum() == 2 and same_shape:
            repaired[frame, stray] = between[stray] + offsets[steady].mean(axis=0)
            notes += [_repair_note(names[frame], at, distances[at]) for at in range(4) if stray[at]]
    return repaired, notes


def _flag_slips(corners: np.ndarray, names: Sequence[str]) -> list[str]:
    notes = []
    for frame, corner, expected, _ in _suspects(corners):
        distance = np.linalg.norm(corners[frame, corner] - expected)
        if distance > max(SLIP * extent(corners[frame])[0], SLIP_PIXELS):
            notes.append(
                f"{names[frame]}: flagged and kept the {CORNER_NAMES[corner]} corner, "
                f"which slips {distance:.0f} pixels off its track"
            )
    return notes


def _usual_frames(corners: np.ndarray) -> set[int]:
    """Those in which the board has about the shape that it has nearby."""
    tolerance = 2 * STEADY * np.linalg.norm(edges(corners), axis=2).min(axis=1)
    return {
        frame
        for frame, corner, expected, misfit in _suspects(corners)
        if max(misfit, float(np.linalg.norm(corners[frame, corner] - expected))) < tolerance[frame]
    }


def _repair_note(name: str, corner: int, distance: float) -> str:
    return (
        f"{name}: repaired the {CORNER_NAMES[corner]} corner, "
        f"which was {distance:.0f} pixels off its track"
    )


def _suspects(corners: np.ndarray) -> list[tuple[int, int, np.ndarray, float]]:
    """For each frame: the corner that fits least, where it belongs, and the others' misfit."""
    count = len(corners)
    if count < 3:  # of two frames that disagree, either could be wrong
        return []
    points = corners @ [1, 1j]
    # The window narrows at the ends, where one-sided neighbours would lag behind a real change.
    frames = np.arange(count)[:, None]
    steps = np.r_[-REACH:0, 1 : REACH + 1]
    reach = np.maximum(np.minimum(frames, count - 1 - frames), 3)
    nearby = frames + steps
    absent = (nearby < 0) | (nearby >= count) | (abs(steps) > reach)
    there = points[nearby.clip(0, count - 1)]  # frame, neighbour, corner

    with np.errstate(all="ignore"):
        misfits = _misfit(there[..., OTHERS], points[:, None, OTHERS])
        places = _affine_image(there, there[..., OTHERS], points[:, None, OTHERS])
    misfit = _median(misfits, absent)
    expected = np.stack([_median(places.real, absent), _median(places.imag, absent)], axis=-1)
    # Where most neighbours would move a corner but disagree on where to, they are the odd ones.
    scatter = _median(abs(places - (expected @ [1, 1j])[:, None]), absent)
    return [
        (frame, corner, expected[frame, corner], max(misfit[frame, corner], scatter[frame, corner]))
        for frame, corner in enumerate(misfit.argmin(axis=1))
    ]


def _misfit(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The largest error left when three points are moved, scaled and turned a little onto three."""
    source = source - source.mean(axis=-1, keepdims=True)
    target = target - target.mean(axis=-1, keepdims=True)
    factor = (target * source.conj()).sum(axis=-1) / (abs(source) ** 2).sum(axis=-1)
    errors = abs(target - factor[..., None] * source).max(axis=-1)
    return np.where(abs(np.angle(factor)) < np.pi / 6, errors, np.inf)


def _affine_image(point: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Where the affine map that takes three points to three others takes a fourth."""
    a, b, c = np.moveaxis(source - point[..., None], -1, 0)
    weights = np.stack([b.conj() * c, c.conj() * a, a.conj() * b], axis=-1).imag
    return (weights * target).sum(axis=-1) / weights.sum(axis=-1)


def _median(values: np.ndarray, absent: np.ndarray) -> np.ndarray:
    """Over the neighbours that exist; those of no usable shape count as far off."""
    bounded = np.nan_to_num(values, nan=1e9, posinf=1e9, neginf=-1e9)
    return np.nanmedian(np.where(absent[..., None], np.nan, bounded), axis=1)
