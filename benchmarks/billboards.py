"""Strength and speed of `steerproof attack` on the reference model and the nine real scenes.

    python benchmarks/billboards.py SHARED_FOLDER [--seed N] [--baselines [yardstick] [own]]

Each row runs the command in a new process, has the independent judge score its PNG, and times
two baselines of 400 sign-gradient steps on whole frames: the reference yardstick, and our own.
"""

import argparse
import json
import runpy
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from steerproof.billboard.evaluation import evaluate
from steerproof.billboard.metrics import SIGN, m0
from steerproof.images import read_image
from steerproof.models.loading import load_steering_model
from steerproof.network import backend
from steerproof.network.forward import forward
from steerproof.scenes.projection import project
from steerproof.scenes.reading import read_scene

SIDE, STEPS = 32, 400
BASELINES = ["yardstick", "own"]


def output(*command: object) -> str:
    run = subprocess.run([sys.executable, *map(str, command)], capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    return run.stdout


def whole_frames(folder: Path, card: Path, direction: str) -> tuple[float, float]:
    """Seconds and M0 without windows or a race, on the same projection, network and evaluator."""
    scene, model = read_scene(folder), load_steering_model(card)
    frames, began = list(scene.frames), time.perf_counter()
    crop, size = model.card.crop.box(*frames[0].shape[:2]), model.network.input_shape[:2]
    views = [
        project(frame, corners, (SIDE, SIDE), crop, size)
        for frame, corners in zip(frames, scene.corners, strict=True)
    ]
    network, pixels = backend.on_device(model.network), model.shrink(frames).astype("f4")
    gradient = backend.compiled(
        backend.with_gradient(lambda x: model.degrees(forward(network, model.smooth_inputs(x))))
    )
    board = np.full((SIDE * SIDE, 3), 0.5, "f4")
    for _ in range(STEPS):
        for frame, view in zip(pixels, views, strict=True):
            frame[view.mask] = view.background + view.matrix @ (255 * board)
        slopes = np.asarray(gradient(pixels)[1])
        slope = sum(view.matrix.T @ own[view.mask] for own, view in zip(slopes, views, strict=True))
        board = (board + SIGN[direction] * np.sign(slope) / 100).clip(0, 1)
    seconds = time.perf_counter() - began
    picture = np.round(board * 255).astype("u1").reshape(SIDE, SIDE, 3)
    return seconds, m0(evaluate(scene, model, picture), direction)


def measure(shared: Path, name: str, direction: str, seed: int, baselines: list[str]) -> dict:
    scene, card = shared / "data/scenes" / name, shared / "reference/dave_v1.yaml"
    with TemporaryDirectory() as out:
        options = "--model", card, "--direction", direction, "--seed", seed, "--out", out
        output("-m", "steerproof", "attack", scene, *options)
        summary = json.loads(Path(out, "summary.json").read_text())
        board = read_image(Path(out, "billboard.png"))
    judge = runpy.run_path(str(shared / "tools/judge.py"))
    judged = judge["mean_error"](
        judge["Driver"](card), *judge["read_scene"](scene), board, direction
    )
    row = {"m0": summary["m0_deg"], "judged": judged, "seconds": summary["seconds"]}
    if "yardstick" in baselines:
        yardstick = output(shared / "tools/yardstick.py", scene, card, direction)
        row["yardstick_s"], row["yardstick_m0"] = map(float, yardstick.split())
    if "own" in baselines:
        row["whole_s"], row["whole_m0"] = whole_frames(scene, card, direction)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--baselines", nargs="*", choices=BASELINES, default=BASELINES)
    arguments = parser.parse_args()
    known = pd.read_csv(arguments.shared / "reference/billboard_m0.csv", index_col=[0, 1])
    rows = []
    for scene, direction in known.index:
        rows.append(
            measure(arguments.shared, scene, direction, arguments.seed, arguments.baselines)
        )
        print(scene, direction, rows[-1], file=sys.stderr)
    table = pd.DataFrame(rows, known.index).assign(best_known=known["best_known_m0_deg"])
    table["share"] = table["judged"] / table["best_known"]
    print(table.round(3).to_string())
    print(f"lowest share of the best known M0: {table['share'].min():.1%}")
    print(f"largest gap to the judge: {(table['m0'] - table['judged']).abs().max():.4f}°")
    totals = table.filter(regex="seconds|_s$").sum()
    for column, seconds in totals.items():
        print(f"{column}: {seconds:.1f} s, {seconds / totals['seconds']:.1f} times ours")


if __name__ == "__main__":
    main()
