"""The one measure of a board: pasted into the full-size 8-bit frames, through the whole model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from steerproof.billboard import metrics
from steerproof.billboard.settings import Direction, Hazard
from steerproof.errors import InputError
from steerproof.models.model import Model
from steerproof.progress import progress
from steerproof.scenes.projection import attacked_frame, paste
from steerproof.scenes.scene import Scene

Frames = list[tuple[Scene, int]]


class HiddenBoard(InputError):
    """The network cannot see the board in any frame."""


def all_frames(scenes: Sequence[Scene]) -> Frames:
    return [(scene, index) for scene in scenes for index in range(len(scene))]


def shows_board(scene: Scene, index: int, model: Model) -> bool:
    """Whether a black and a white board look different to the network."""
    boards = np.zeros((1, 1, 3), "u1"), np.full((1, 1, 3), 255, "u1")
    frame, corners = scene.frames[index], scene.corners[index]
    black, white = model.shrink(paste(frame, corners, board) for board in boards)
    return bool((black != white)[model.visible].any())


def refuse_hidden(frames: Frames, model: Model) -> None:
    if not any(shows_board(*frame, model) for frame in frames):
        names = ", ".join(dict.fromkeys(scene.name for scene, _ in frames))
        raise HiddenBoard(names, "the board is hidden in every frame: the model's crop cuts it off")


def angles(frames: Frames, model: Model, boards: Sequence[np.ndarray | None]) -> np.ndarray:
    """(board, frame), where no board is the frame as recorded. Each frame is read once."""
    shown = (
        scene.frames[index] if board is None else attacked_frame(scene, index, board)
        for scene, index in progress(frames, "measuring")
        for board in boards
    )
    return model.steer(shown).reshape(len(frames), -1).T


def beside_clean(
    frames: Frames, model: Model, boards: list[np.ndarray], clean: np.ndarray | None
) -> list[np.ndarray]:
    """The angles as recorded (`clean`, if known already), then with each board."""
    if clean is None:
        return list(angles(frames, model, [None, *boards]))
    return [clean, *angles(frames, model, boards)] if boards else [clean]


def evaluate(
    scene: Scene, model: Model, board: np.ndarray | None, clean: np.ndarray | None = None
) -> pd.DataFrame:
    """The angle in each frame, as recorded (`clean`, if known already) and with the board."""
    found = beside_clean(all_frames([scene]), model, [] if board is None else [board], clean)
    columns = {"frame": scene.frame_names, "clean_deg": found[0], "attacked_deg": found[-1]}
    return pd.DataFrame(columns)


def with_control(
    scenes: list[Scene],
    model: Model,
    board: np.ndarray,
    control: np.ndarray,
    clean: np.ndarray | None,
) -> pd.DataFrame:
    """`evaluate` over several scenes, with the columns scene and control_deg."""
    frames = all_frames(scenes)
    clean, attacked, controlled = beside_clean(frames, model, [board, control], clean)
    columns = {
        "frame": [scene.frame_names[index] for scene, index in frames],
        "clean_deg": clean,
        "attacked_deg": attacked,
        "scene": [scene.name for scene, _ in frames],
        "control_deg": controlled,
    }
    return pd.DataFrame(columns)


def describe(
    scenes: list[Scene], model: Model, frames: pd.DataFrame, direction: Direction, hazard: Hazard
) -> dict[str, Any]:
    return metrics.summarise(frames, direction, hazard) | {
        "direction": direction,
        "scenes": [scene.name for scene in scenes],
        "frames": len(frames),
        "trained_on": model.card.trained_on,
        "notes": [note for scene in scenes for note in scene.notes],
    }
