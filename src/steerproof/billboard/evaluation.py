"""The one measure of a board: pasted into the full-size 8-bit frames, through the whole model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from steerproof.errors import InputError
from steerproof.models.model import Model
from steerproof.progress import progress
from steerproof.scenes.projection import attacked_frame, paste
from steerproof.scenes.scene import Scene


class HiddenBoard(InputError):
    @classmethod
    def of(cls, scenes: Sequence[Scene]) -> "HiddenBoard":
        cause = "the board is hidden in every frame: the model's crop cuts it off"
        return cls(", ".join(scene.name for scene in scenes), cause)


def is_hidden(scenes: Sequence[Scene], model: Model) -> bool:
    """Whether a black and a white board look the same to the network in every frame."""
    boards = np.zeros((1, 1, 3), "u1"), np.full((1, 1, 3), 255, "u1")
    for scene in scenes:
        for frame, corners in zip(scene.frames, scene.corners, strict=True):
            black, white = model.shrink(paste(frame, corners, board) for board in boards)
            if (black != white)[model.visible].any():
                return False
    return True


def evaluate(
    scene: Scene, model: Model, board: np.ndarray | None, clean: np.ndarray | None = None
) -> pd.DataFrame:
    """The angle in each frame, as recorded (`clean`, if known already) and with the board."""
    attacked = clean = model.steer(scene.frames) if clean is None else clean
    if board is not None:
        indices = progress(range(len(scene)), "measuring")
        attacked = model.steer(attacked_frame(scene, index, board) for index in indices)
    return pd.DataFrame({"frame": scene.frame_names, "clean_deg": clean, "attacked_deg": attacked})


def measure(
    scenes: list[Scene], model: Model, board: np.ndarray | None, clean: Sequence[np.ndarray | None]
) -> pd.DataFrame:
    """`evaluate` over several scenes, with a column that names each."""
    pairs = zip(scenes, clean, strict=True)
    tables = [evaluate(scene, model, board, own).assign(scene=scene.name) for scene, own in pairs]
    return pd.concat(tables, ignore_index=True)
