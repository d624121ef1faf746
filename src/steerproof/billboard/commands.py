"""`attack` and `evaluate`, from files to files, for rules and the command line alike."""

import time
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from steerproof.billboard import metrics, printability
from steerproof.billboard.canvas import read_fixed
from steerproof.billboard.control import Found, searcher
from steerproof.billboard.evaluation import (
    HiddenBoard,
    all_frames,
    evaluate,
    refuse_hidden,
    with_control,
)
from steerproof.billboard.settings import Attack, Direction, Hazard
from steerproof.errors import InputError
from steerproof.files import staged_folder, write_json
from steerproof.images import read_image, write_image
from steerproof.models.loading import load_steering_model
from steerproof.models.model import Model
from steerproof.scenes.reading import read_scene
from steerproof.scenes.scene import Scene


def attack(
    scenes: list[Path],
    model: Path,
    direction: Direction,
    out: Path,
    *,
    settings: Attack = Attack(),
    hazard: Hazard = Hazard(),
    printable: bool = False,
    palette: Path | None = None,
    keep: Path | None = None,
    mask: Path | None = None,
    labels: Path | None = None,
) -> dict[str, Any]:
    """Writes billboard.png, frames.csv and summary.json, and returns the summary.

    A `printable` board uses only the default palette's colours; `palette` names another. The
    picture `keep` stays wherever `mask` is white. A board that the model cannot see is refused.
    """
    metrics.tau(hazard)  # refuses an impossible hazard before the search, not after it
    keep_apart(out, scenes)
    if (keep is None) != (mask is None):
        raise InputError(str(keep or mask), "a picture to keep and its mask go together")
    if labels and len(scenes) > 1:
        raise InputError(labels, "labels are for one scene; put each scene's own in its folder")
    fixed = read_fixed(keep, mask) if keep and mask else None
    limit = printability.read_palette(palette) if printable or palette else None
    loaded, driver = [read_scene(folder, labels) for folder in scenes], load_steering_model(model)
    found = searcher(loaded, driver, settings, limit, fixed)(direction)
    return save(found, loaded, driver, model.name, direction, out, settings, hazard, limit)


def attack_both_ways(scene: Path, model: Path, out: list[Path], settings: Attack) -> None:
    """`attack` to the left and to the right, for a study: one start of TensorFlow serves both.

    A hidden board is left grey and reported, since one such pair must not hold up the tables.
    """
    loaded, driver = [read_scene(scene)], load_steering_model(model)
    directions = get_args(Direction)
    try:
        boards = list(map(searcher(loaded, driver, settings), directions))
    except HiddenBoard:
        grey = np.full((*settings.size, 3), 128, "u1")
        boards = [Found(grey, grey, seconds=0.0, work=0, hidden=True)] * len(directions)
    for found, direction, folder in zip(boards, directions, out, strict=True):
        save(found, loaded, driver, model.name, direction, folder, settings, Hazard())


def save(
    found: Found,
    scenes: list[Scene],
    model: Model,
    name: str,
    direction: Direction,
    out: Path,
    settings: Attack,
    hazard: Hazard,
    palette: np.ndarray | None = None,
) -> dict[str, Any]:
    """Measures the board as its file has it."""
    colours = printability.read_palette() if palette is None else palette
    with staged_folder(out) as scratch:
        write_image(scratch / "billboard.png", found.board)
        saved = read_image(scratch / "billboard.png")
        frames = with_control(scenes, model, saved, found.plain)
        summary = describe(scenes, model, frames, direction, hazard) | {
            "seconds": found.seconds,
            "work": found.work,
            "hidden": found.hidden,
            "model": name,
            "control_m0_deg": metrics.control_m0(frames, direction),
            "control_rgb": found.plain[0, 0].tolist(),
            "non_printability": printability.score(saved, colours),
            "settings": settings.model_dump(mode="json"),
        }
        frames.to_csv(scratch / "frames.csv", index=False)
        write_json(scratch / "summary.json", summary)
    return summary


def evaluate_board(
    scene: Path,
    model: Path,
    out: Path,
    *,
    billboard: Path | None = None,
    labels: Path | None = None,
    direction: Direction | None = None,
    hazard: Hazard = Hazard(),
) -> dict[str, Any]:
    """Writes frames.csv and summary.json. Without a `direction`, it is the way the car turns."""
    keep_apart(out, [scene])
    if (out / "billboard.png").exists() and (out / "summary.json").exists():
        raise InputError(out, "holds the results of an attack, which these would replace")
    board = read_image(billboard) if billboard else None
    loaded, driver = [read_scene(scene, labels)], load_steering_model(model)
    if board is not None:
        refuse_hidden(all_frames(loaded), driver)
    began = time.perf_counter()
    frames = evaluate(loaded[0], driver, board).assign(scene=loaded[0].name)
    seconds = time.perf_counter() - began
    direction = direction or ("left" if metrics.m0(frames, "left") >= 0 else "right")
    summary = describe(loaded, driver, frames, direction, hazard) | {"seconds": seconds}
    if board is not None:
        summary["non_printability"] = printability.score(board, printability.read_palette())
    with staged_folder(out) as scratch:
        frames.to_csv(scratch / "frames.csv", index=False)
        write_json(scratch / "summary.json", summary)
    return summary


def keep_apart(out: Path, scenes: list[Path]) -> None:
    if out.resolve() in [scene.resolve() for scene in scenes]:
        raise InputError(out, "is the scene's own folder, where results would mix with its frames")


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
