"""Finding a board by the picture printed on it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from steerproof.scenes import quads
from steerproof.scenes.alignment import Match, Reference, patch_size, rectify, refine

KEPT_SIDE, SEARCH_SIDE = 720, 480  # of a frame: as kept for checking, and at the finest scale
PROMISING, FOUND, CERTAIN = 0.4, 0.7, 0.82  # correlations


class Sweep(NamedTuple):
    """The sizes at which the picture slides over the frames."""

    rows: int
    columns: tuple[int, ...]  # its pixels need not be square, and it may be seen at an angle
    scale_step: float


# A fine pattern averages to grey in few rows, and matches only at nearly its true size.
SWEEPS = (Sweep(12, (9, 12, 15, 18, 23), 1.15), Sweep(24, tuple(range(20, 50, 2)), 1.07))


def find_picture(
    frames: Iterable[tuple[int, np.ndarray]], picture: np.ndarray
) -> tuple[int, np.ndarray] | None:
    """Among numbered frames, the one that shows the picture best, and its corners there."""
    reference = Reference.of_picture(picture)
    reduced, shrink = {}, 1.0
    for index, frame in frames:
        shrink = min(1, KEPT_SIDE / max(frame.shape))
        reduced[index] = _scaled(frame, shrink)
    found: list[tuple[int, Match]] = []
    for sweep in SWEEPS:
        for index, corners in _candidates(reduced, reference.image, sweep):
            match = refine(reference, reduced[index], corners)
            if match.confidence > FOUND and _has_outline(reduced[index], match.corners):
                found.append((index, match))
                if match.confidence > CERTAIN:
                    break
        if found:
            index, match = max(found, key=lambda pair: pair[1].confidence)
            return index, (match.corners + 0.5) / shrink - 0.5
    return None


def _candidates(
    frames: dict[int, np.ndarray], picture: np.ndarray, sweep: Sweep
) -> Iterator[tuple[int, np.ndarray]]:
    """The best two places at each scale. Large boards come first: they are the cheapest to try."""
    # The outermost pixels mix with the surroundings.
    templates = [
        cv2.resize(picture, (columns, sweep.rows), interpolation=cv2.INTER_AREA)[1:-1, 1:-1]
        for columns in sweep.columns
    ]
    shape = next(iter(frames.values())).shape
    scale = 1.3 * sweep.rows / min(shape[:2])
    while scale <= min(0.8, SEARCH_SIDE / max(shape)):
        places = [(*_slide(_scaled(frames[at], scale), templates), at) for at in frames]
        for score, box, index in sorted(places, key=lambda place: -place[0])[:2]:
            if score > PROMISING:
                yield index, box / scale - 0.5
        scale *= sweep.scale_step


def _scaled(frame: np.ndarray, scale: float) -> np.ndarray:
    return cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _slide(frame: np.ndarray, templates: list[np.ndarray]) -> tuple[float, np.ndarray]:
    """The best correlation of any template, and the box of the whole picture there."""
    best = 0.0, quads.UNIT_SQUARE
    for template in templates:
        if template.shape[1] <= frame.shape[1]:
            scores = cv2.matchTemplate(frame, template, cv2.TM_CCOEFF_NORMED)
            _, score, _, place = cv2.minMaxLoc(scores)
            if score > best[0]:
                best = score, quads.UNIT_SQUARE * np.add(template.shape[1::-1], 2) + place - 1
    return best


def _has_outline(frame: np.ndarray, corners: np.ndarray) -> bool:
    """Whether three sides are edges. A simple picture also matches a horizon or a wall's shadow."""
    patch = rectify(frame, corners, patch_size(corners, 24), 2)
    steps = []
    for turns in range(4):
        side = np.rot90(patch, turns)[:, 3:-3]
        across, within = (np.linalg.norm(side[at] - side[at + 3], axis=1).mean() for at in (0, 3))
        steps.append(across > max(12, 0.4 * within))
    return sum(steps) >= 3
