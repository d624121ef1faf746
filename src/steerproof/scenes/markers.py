"""The paper's calibration boards, and how to find one in a frame.

Outer corners may vanish against sky or trees, but the four inner corners of the marks never do.
Those are found first, and the board's edges from there, so marks may have any size.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from steerproof.scenes import quads
from steerproof.scenes.alignment import Match, Reference, patch_size, rectify, refine

# The colours of the face and of the corner marks.
CALIBRATION_COLOURS = {
    "white": ((255, 255, 255), (0, 0, 0)),
    "gold": ((255, 215, 0), (0, 0, 255)),
}
MARK_SHARE = 0.25  # of the shorter side, on the boards that we print

LEAST_CONTRAST = 16  # grey levels between face and mark
PEAKS = 12  # candidates for each inner corner, at each scale
SEARCH_SIDE = 960  # larger frames are halved before the search
SAMPLES = 60  # across the rectangle of the inner corners


def calibration_board(kind: str, shape: tuple[int, int] = (40, 60)) -> np.ndarray:
    """The picture, of these rows and columns, with square marks."""
    side = round(MARK_SHARE * min(shape))
    return _marked(shape, (side, side), *CALIBRATION_COLOURS[kind])


def find_calibration_board(frame: np.ndarray) -> Match | None:
    found = (_measure(frame, inner) for inner in _inner_corners(frame))
    return max(filter(None, found), key=lambda match: match.confidence, default=None)


def _marked(shape: tuple[int, int], mark: tuple[int, int], face: tuple, ink: tuple) -> np.ndarray:
    rows, columns = (
        np.r_[:side, length - side : length] for length, side in zip(shape, mark, strict=True)
    )
    picture = np.full((*shape, 3), face, "u1")
    picture[np.ix_(rows, columns)] = ink
    return picture


def _inner_corners(frame: np.ndarray) -> list[np.ndarray]:
    """The few sets of four junctions, one of each kind, that look most like a board's."""
    grey, scale, scored = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), 1, []
    while min(grey.shape) >= 24:
        if max(grey.shape) <= SEARCH_SIDE:
            for inner in _parallelograms(_junctions(grey)):
                scored.append((_crossness(grey, inner), inner * scale))
        grey, scale = cv2.pyrDown(grey), 2 * scale
    scored.sort(key=lambda pair: -pair[0])
    return [inner for score, inner in scored[:3] if score > 0.5]


def _junctions(grey: np.ndarray) -> list[np.ndarray]:
    """For each corner: x, y and contrast where that quadrant is dark and the others evenly light."""
    smooth = cv2.blur(grey, (3, 3)).astype("i2")
    around = [smooth[:-4, :-4], smooth[:-4, 4:], smooth[4:, 4:], smooth[4:, :-4]]
    found = []
    for corner, dark in enumerate(around):
        a, b, c = around[:corner] + around[corner + 1 :]
        dimmest, brightest = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        contrast = dimmest - dark - (brightest - dimmest) // 2
        # The response is flat along both edges of a mark; weighted so, it peaks at their meeting.
        contrast -= abs(smooth[2:-2, 2:-2] - (3 * dimmest + dark) // 4) // 2
        peak = (contrast == cv2.dilate(contrast, np.ones((5, 5)))) & (contrast > LEAST_CONTRAST)
        rows, columns = np.nonzero(peak)
        strongest = np.argsort(-contrast[peak], kind="stable")[:PEAKS]
        found.append(np.column_stack([columns + 2, rows + 2, contrast[peak]])[strongest])
    return found


def _parallelograms(junctions: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Sets of four that are roughly upright, of like contrast, and suit this scale."""
    choices = np.indices([len(found) for found in junctions]).reshape(4, -1)
    sets = np.stack([found[at] for found, at in zip(junctions, choices, strict=True)], axis=1)
    for first, second, axis in ((0, 1, 0), (3, 2, 0), (0, 3, 1), (1, 2, 1)):
        side = sets[:, second] - sets[:, first]
        along, across = side[:, axis], abs(side[:, 1 - axis])
        sets = sets[(along >= 5) & (along <= 100) & (across <= 0.45 * along)]
    corners, contrast = sets[..., :2].astype(float), sets[..., 2]
    lopsided = abs(corners[:, 0] - corners[:, 1] + corners[:, 2] - corners[:, 3])
    even = (lopsided <= 0.2 * quads.extent(corners) + 1).all(axis=1)
    even &= contrast.min(axis=1) > 0.4 * contrast.max(axis=1)
    yield from corners[even][np.argsort(-contrast[even].min(axis=1), kind="stable")[:8]]


def _crossness(grey: np.ndarray, inner: np.ndarray) -> float:
    """Near 1 where the face, an inner rectangle with four arms, is even beside its contrast."""
    patch = rectify(grey, inner, patch_size(inner, np.inf), 2)
    face = np.r_[patch[4:-4].ravel(), patch[:, 4:-4].ravel()]
    ink = patch[[0, 0, -1, -1], [0, -1, 0, -1]]
    return float(1 - 3 * face.std() / max(face.mean() - ink.max(), 1))


def _measure(frame: np.ndarray, inner: np.ndarray) -> Match | None:
    """The board around four inner corners, if the frame bears it out."""
    match = None
    for _ in range(2):  # the second time, from inner corners exact to a fraction of a pixel
        marks = _mark_extent(frame, inner)
        if marks is None:
            return None
        shape = (2 * SAMPLES + 2 * marks[1], 2 * SAMPLES + 2 * marks[0])
        inside = quads.UNIT_SQUARE * 2 * SAMPLES + marks
        outside = quads.UNIT_SQUARE * shape[::-1]
        outer = quads.transform(quads.homography(inside, inner), outside)
        seen = rectify(frame, outer, shape[::-1])
        face = np.median(seen[marks[1] : -marks[1], marks[0] : -marks[0]], axis=(0, 1))
        ink = np.median(seen[np.ix_(*([side // 2, -side // 2] for side in marks[::-1]))], (0, 1))
        picture = _marked(shape, marks[::-1], tuple(face), tuple(ink))
        match = refine(Reference.of_picture(picture), frame, outer)
        if match.confidence < 0.7:
            return None
        inner = quads.transform(quads.homography(outside, match.corners), inside)
    return match


def _mark_extent(frame: np.ndarray, inner: np.ndarray) -> tuple[int, int] | None:
    """Width and height of the marks, in half samples: the first strong edge, going outwards."""
    reach = 3 * SAMPLES // 2
    patch = rectify(frame, inner, (SAMPLES, SAMPLES), reach)
    extent = []
    for view, (along, across) in zip(
        (patch, patch.swapaxes(0, 1)), (quads.extent(inner), quads.extent(inner)[::-1]), strict=True
    ):
        # Three bands run outwards: through a mark, through the face, and through another mark.
        depth = max(round(2 * SAMPLES / across), 2)
        bands = [reach - depth, *range(reach + depth, reach + SAMPLES - depth), -reach + depth - 1]
        profile = cv2.GaussianBlur(view[bands], (0, 1), max(0.5 * SAMPLES / along, 0.6))
        profile = np.stack([profile[0], np.median(profile[1:-1], axis=0), profile[-1]])
        change = np.linalg.norm(np.diff(profile, axis=1), axis=2)
        outwards = change[:, reach + SAMPLES - 1 :] + change[:, reach - 1 :: -1]
        edge = _first_edge(outwards, SAMPLES / along)
        if edge is None:
            return None
        extent.append(round(2 * edge))
    return extent[0], extent[1]


def _first_edge(change: np.ndarray, pixel: float) -> float | None:
    """In samples, from the change of colour along three bands; `pixel` is samples per pixel."""
    strength = np.array([0.5, 1, 0.5]) @ change
    start = round(max(2 * pixel, 3))  # clear of the marks' inner edges
    before, at, after = strength[start - 1 : -2], strength[start:-1], strength[start + 1 :]
    peaks = np.flatnonzero((at >= before) & (at > after) & (at > 0.5 * at.max()))
    if not peaks.size:
        return None
    left, middle, right = before[peaks[0]], at[peaks[0]], after[peaks[0]]
    return float(start + peaks[0] + (right - left) / (2 * (2 * middle - left - right)))
