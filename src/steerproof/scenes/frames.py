"""Frames that live in image files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from steerproof.errors import InputError
from steerproof.images import image_shape, read_image

MAX_FRAMES = 100_000
MEMORY_BYTES = 400_000_000  # for the decoded frames of one scene


class FrameFiles(Sequence[np.ndarray]):
    """Read-only frames of one size. Each is decoded once if all fit in memory, else on each use."""

    def __init__(self, files: Sequence[Path]) -> None:
        if len(files) > MAX_FRAMES:
            raise InputError(files[0].parent, f"has more than the limit of {MAX_FRAMES:,} frames")
        self.files = files
        self.shape = image_shape(files[0])
        for file in files[1:]:
            self._check_shape(file, image_shape(file))
        self.fits_in_memory = len(files) * self.shape[0] * self.shape[1] * 3 <= MEMORY_BYTES
        self._decoded: dict[Path, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._decode(file) for file in self.files[index]]
        return self._decode(self.files[index])

    def load(self) -> None:
        """Decode now what will be kept, so that later work is timed without it."""
        if self.fits_in_memory:
            for file in self.files:
                self._decode(file)

    def _decode(self, file: Path) -> np.ndarray:
        if file in self._decoded:
            return self._decoded[file]
        frame = read_image(file)
        self._check_shape(file, frame.shape[:2])
        frame.flags.writeable = False
        if self.fits_in_memory:
            self._decoded[file] = frame
        return frame

    def _check_shape(self, file: Path, shape: tuple[int, ...]) -> None:
        if shape != self.shape:
            raise InputError(
                file,
                f"is {shape[1]}×{shape[0]} but {self.files[0].name} is "
                f"{self.shape[1]}×{self.shape[0]}; the frames of a scene have one size",
            )
