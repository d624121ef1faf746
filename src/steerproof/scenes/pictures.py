"""Finding a board by the picture printed on it."""

from collections.abc import Sequence

import cv2
import numpy as np

from steerproof.scenes import quads
from steerproof.scenes.alignment import Match, Reference, patch_size, rectify, refine

ROWS = 12  # of the picture while it slides over the frame
COLUMNS = (9, 12, 15, 19, 24)  # its pixels need not be square, and it may be seen at an angle
SCALE_STEP = 1.15
SEARCH_SIDE = 480  # of a frame at the finest scale searched
PROMISING, FOUND, CERTAIN = 0.45, 0.75, 0.85  # correlations


def find_picture(frames: Sequence[np.ndarray], picture: np.ndarray) -> tuple[int, Match] | None:
    """The frame that shows the picture best. Large boards are tried first: they are the cheapest."""
    reference = Reference.of_picture(picture)
    templates = [_standard(reference.image, (columns, ROWS)) for columns in COLUMNS]
    found = []
    scale = 1.3 * ROWS / min(frames[0].shape[:2])
    while scale <= min(0.8, SEARCH_SIDE / max(frames[0].shape)):
        places = [(*_slide(frame, scale, templates), at) for at, frame in enumerate(frames)]
        for score, corners, at in sorted(places, key=lambda place: -place[0])[:2]:
            if score > PROMISING:
                match = refine(reference, frames[at], corners)
                if match.confidence > FOUND and _has_outline(frames[at], match.corners):
                    found.append((at, match))
        if any(match.confidence > CERTAIN for _, match in found):
            break
        scale *= SCALE_STEP
    return max(found, key=lambda pair: pair[1].confidence, default=None)


def _standard(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Without its outermost pixels, which mix with the surroundings."""
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)[1:-1, 1:-1]


def _slide(
    frame: np.ndarray, scale: float, templates: list[np.ndarray]
) -> tuple[float, np.ndarray]:
    """The best correlation of any template at one scale, and the corners there."""
    small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    best = 0.0, quads.UNIT_SQUARE
    for template in templates:
        if template.shape[1] <= small.shape[1]:
            scores = cv2.matchTemplate(small, template, cv2.TM_CCOEFF_NORMED)
            _, score, _, place = cv2.minMaxLoc(scores)
            if score > best[0]:
                box = quads.UNIT_SQUARE * (template.shape[1] + 2, ROWS) + place - 1
                best = score, box / scale - 0.5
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
