"""What annotation tools have in common: named shapes, of which some are the board."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steerproof.errors import InputError
from steerproof.scenes.labels.labels import PIXEL_EDGE_ORIGIN, Frame, Labels
from steerproof.scenes.quads import UNIT_SQUARE

BOARD_LABELS = (r"billboard", r"board", r".*board.*")  # in order of preference


class Shape(NamedTuple):
    frame: Frame
    label: str
    points: list[float]  # x, y, x, y, …
    size: tuple[float, float] | None  # of the image that it was drawn on
    hidden: str | None = None  # "outside" or "occluded"


def box(left: float, top: float, right: float, bottom: float, degrees: float = 0) -> list[float]:
    """The corners of a rectangle that is turned clockwise about its centre."""
    offsets = (UNIT_SQUARE - 0.5) * (right - left, bottom - top) @ [1, 1j]
    corners = offsets * np.exp(1j * np.radians(degrees)) + complex(left + right, top + bottom) / 2
    return corners.view(float).tolist()


def collect(source: Path, shapes: list[Shape]) -> Labels:
    names = sorted({shape.label for shape in shapes})
    kinds = ([n for n in names if re.fullmatch(p, n.strip().lower())] for p in BOARD_LABELS)
    boards = next(filter(None, kinds), names)
    if len({name.strip().lower() for name in boards}) > 1:
        raise InputError(
            source, f"has the labels {', '.join(boards[:8])}; call the board 'billboard'"
        )
    labels = Labels(source, PIXEL_EDGE_ORIGIN, named_corners=False)
    for shape in shapes:
        if shape.label not in boards:
            continue
        if shape.hidden:
            labels.hidden[shape.frame] = shape.hidden
        else:
            labels.add(shape.frame, shape.points)
            labels.size = shape.size or labels.size
    return labels
