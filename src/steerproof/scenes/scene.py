"""A drive past one board."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scene:
    name: str
    frame_names: Sequence[str]
    frames: Sequence[np.ndarray]  # 8-bit RGB of one size; a long scene decodes them on demand
    corners: np.ndarray  # frame, corner (clockwise from the top left), (x, y)
    notes: tuple[str, ...] = ()  # what was repaired, flagged or left out

    def __len__(self) -> int:
        return len(self.frames)
