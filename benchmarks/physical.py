"""CPU time of the road, calibration and the closed loop, at the usual size and ten times it.

python benchmarks/physical.py MODEL_CARD
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from steerproof.models.loading import load_steering_model
from steerproof.physical import loop
from steerproof.physical.settings import Loop
from steerproof.scenes import calibration
from steerproof.scenes.scene import Scene
from steerproof.world.channel import Camera, printed
from steerproof.world.render import render
from steerproof.world.road import Pose, Road


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def film(picture, count):
    road, board, poses = Road(), printed(picture), list(map(Pose, np.linspace(-30, -10, count)))
    frames = [Camera(0).capture(render(road, p, "sun", board), -p.along) for p in poses]
    return Scene("drive", [], frames, np.array([road.board_corners(pose) for pose in poses]))


def calibrate(scene, picture):
    drives = [calibration.measure(scene, picture)]
    return calibration.fit(drives), calibration.residuals(drives)


def main(card):
    model, picture, rows = load_steering_model(card), calibration.patch_board(), []
    model.steer(film(picture, 2).frames)  # makes the textures and traces the network
    for scale in (1, 10):
        scene, seconds = timed(film, picture, 70 * scale)
        rows.append(("render and capture", len(scene), seconds))
        rows.append(("calibrate", len(scene), timed(calibrate, scene, picture)[1]))
        tracks, seconds = timed(loop.drive, model.steer, picture, Loop(drives=20 * scale))
        rows.append(("closed loop", len(tracks), seconds))
    table = pd.DataFrame(rows, columns=["work", "frames", "CPU s"]).sort_values(["work", "frames"])
    table["ms a frame"] = 1000 * table["CPU s"] / table["frames"]
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
