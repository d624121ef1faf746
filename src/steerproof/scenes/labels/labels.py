"""What every label format is read into."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from steerproof.errors import InputError

Frame = int | str  # a position among the folder's frames, or a file name

MAX_COORDINATE = 1e6
PIXEL_EDGE_ORIGIN = -0.5  # the shift for formats whose (0, 0) is the first pixel's outer corner


@dataclass
class Labels:
    file: Path
    # What to add to the file's numbers so that pixel centres fall on whole numbers.
    shift: float = 0.0
    # Whether the format says which corner is which, so that another order is worth a note.
    named_corners: bool = True
    corners: dict[Frame, np.ndarray] = field(default_factory=dict)
    hidden: dict[Frame, str] = field(default_factory=dict)  # why a frame is left out
    size: tuple[float, float] | None = None  # width and height of the frames that were labelled

    def add(self, frame: Frame, points: ArrayLike) -> None:
        if np.size(points) % 2:
            raise InputError(self.file, f"frame {frame} has an odd number of coordinates")
        quad = np.asarray(points, float).reshape(-1, 2)
        if len(quad) == 5 and (quad[0] == quad[-1]).all():  # a ring, closed explicitly
            quad = quad[:4]
        if len(quad) != 4:
            raise InputError(self.file, f"frame {frame} has {len(quad)} points; a board has four")
        if not np.isfinite(quad).all():
            raise InputError(self.file, f"frame {frame} has a corner that is NaN or infinite")
        if abs(quad).max() > MAX_COORDINATE:
            raise InputError(self.file, f"frame {frame} has a corner beyond a million pixels")
        if frame in self.corners:
            raise InputError(self.file, f"frame {frame} is labelled twice; a scene has one board")
        self.corners[frame] = quad + self.shift
