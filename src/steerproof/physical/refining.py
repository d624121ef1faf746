"""A board refined on the frames of the drives that it deflects, the idea of DeepManeuver.

A deflected car sees the road from poses that no training route took, and steers back from them.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from steerproof.billboard import printability
from steerproof.billboard.generation import generate
from steerproof.billboard.metrics import SIGN
from steerproof.billboard.objective import spread
from steerproof.billboard.settings import Attack, Direction
from steerproof.files import staged_folder, write_json
from steerproof.images import read_image, write_image
from steerproof.models.loading import load_steering_model
from steerproof.models.model import Model
from steerproof.physical.boards import training_scenes
from steerproof.physical.loop import Step, steps
from steerproof.physical.pictures import board_folder
from steerproof.physical.settings import Loop, Refinement, Search
from steerproof.scenes import quads
from steerproof.scenes.scene import Appearance, Scene
from steerproof.world.road import Road, track_road

FRAMES = 48  # of each round


def deflected_scene(trial: Sequence[Step], road: Road, look: Appearance) -> Scene:
    """The frames that show any of the board, in the calibration's mean light."""
    views = [
        (frame, corners)
        for step in trial
        for pose, frame in zip(step.poses, step.frames, strict=True)
        if (corners := road.board_corners(pose)) is not None and quads.in_view(corners, frame.shape)
    ]
    frames, boards = zip(*(views[i] for i in spread(len(views), FRAMES)), strict=True)
    gain, offset = (np.tile(x.mean(axis=0), (len(frames), 1)) for x in (look.gain, look.offset))
    names = [str(number) for number in range(len(frames))]
    appearance = Appearance(gain, offset, look.gamma, look.mix)
    return Scene("deflected drives", names, frames, np.array(boards), appearance=appearance)


def refine(
    model: Model,
    board: np.ndarray,
    direction: Direction,
    look: Appearance,
    attack: Attack,
    loop: Loop,
    refinement: Refinement,
) -> tuple[np.ndarray, list[float]]:
    """The board that pushed its trial drives furthest, and how far each did, the first included.

    The trials have other starts and camera noise than the drives that `loop.drive` reports.
    """
    road, palette = track_road(attack.seed), printability.read_palette()
    trials = loop.model_copy(update={"drives": refinement.drives})
    boards, pushes, scenes = [board], [], []
    while True:
        trial = list(steps(model.steer, boards[-1], road, trials, attack.seed + 1))
        offsets = SIGN[direction] * np.array([[p.offset for p in step.poses] for step in trial])
        pushes.append(float(offsets.max(axis=0).mean()))
        if len(pushes) > refinement.rounds:
            return boards[int(np.argmax(pushes))], pushes
        # Earlier rounds stay, or the board would forget how to start the deflection.
        scenes.append(deflected_scene(trial, road, look))
        made = generate(scenes, model, direction, attack, palette=palette, start=boards[-1])
        boards.append(made.board)


def refine_boards(
    out: Path,
    model: Path,
    boards: Path,
    calibrated: Path,
    search: Search,
    loop: Loop,
    refinement: Refinement,
    seed: int,
) -> None:
    """Writes refined-<direction>/billboard.png, starting from each `fast` board."""
    driver, look = load_steering_model(model), training_scenes(calibrated)[0].appearance
    assert look, "calibration gives every scene its appearance"
    with staged_folder(out) as scratch:
        for direction in get_args(Direction):
            start = read_image(board_folder(boards, "fast", direction) / "billboard.png")
            attack = search.attack("fast", seed)
            board, pushes = refine(driver, start, direction, look, attack, loop, refinement)
            folder = board_folder(scratch, "refined", direction)
            write_image(folder / "billboard.png", board)
            score = printability.score(board, printability.read_palette())
            write_json(folder / "summary.json", {"trials_m": pushes, "non_printability": score})
