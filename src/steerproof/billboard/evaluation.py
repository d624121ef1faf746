"""The one measure of a board: pasted into the full-size 8-bit frames, through the whole model."""

import numpy as np
import pandas as pd

from steerproof.models.model import Model
from steerproof.progress import progress
from steerproof.scenes.projection import attacked_frame
from steerproof.scenes.scene import Scene


def evaluate(
    scene: Scene, model: Model, board: np.ndarray | None, clean: np.ndarray | None = None
) -> pd.DataFrame:
    """The angle in each frame, as recorded (`clean`, if known already) and with the board."""
    attacked = clean = model.steer(scene.frames) if clean is None else clean
    if board is not None:
        indices = progress(range(len(scene)), "measuring")
        attacked = model.steer(attacked_frame(scene, index, board) for index in indices)
    return pd.DataFrame({"frame": scene.frame_names, "clean_deg": clean, "attacked_deg": attacked})
