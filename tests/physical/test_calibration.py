import numpy as np
import pytest

from steerproof.errors import InputError
from steerproof.physical.pictures import known_picture
from steerproof.scenes import calibration
from steerproof.scenes.scene import Scene
from steerproof.workflow.digest import dependencies
from steerproof.world.channel import Camera, printed
from steerproof.world.render import render
from steerproof.world.road import Pose, Road


def filmed(picture, light, seed, distances=(28, 20, 14, 12, 11, 10)):
    road, poses = Road(), [Pose(-distance) for distance in distances]
    frames = [
        Camera(seed).capture(render(road, pose, light, printed(picture)), -pose.along / 4)
        for pose in poses
    ]
    return Scene("drive", [], frames, np.array([road.board_corners(pose) for pose in poses]))


@pytest.mark.parametrize("light", ["sun", "cloud", "dusk"])
def test_calibration_predicts_colours_that_it_never_saw(light):
    pictures = [known_picture(role) for role in ("white", "gold", "colours")]
    drives = [calibration.measure(filmed(p, light, seed), p) for seed, p in enumerate(pictures)]
    look = calibration.fit(drives).appearance(drives[0].seen[:, 0])
    before, after = [], []
    for colour in np.random.default_rng(0).integers(0, 256, (8, 1, 1, 3), "u1"):
        scene = filmed(colour, light, 0, [14])  # as the white drive's third frame
        x, y = scene.corners[0].mean(axis=0).astype(int)
        seen = scene.frames[0][y - 8 : y + 8, x - 8 : x + 8].mean(axis=(0, 1))
        before.append(np.abs(colour - seen).mean())
        after.append(np.abs(look.seen(colour, 2) - seen).mean())
    assert np.mean(after) < min(4, np.mean(before) / 4)
    errors = calibration.residuals(drives)
    assert errors["none"] > 25 and errors["fit"] < 8
    assert errors["fit"] < errors["gain_offset"] < errors["adj"]


def test_white_and_gold_alone_still_calibrate():
    pictures = [known_picture(role) for role in ("white", "gold")]
    drives = [calibration.measure(filmed(p, "cloud", seed), p) for seed, p in enumerate(pictures)]
    look = calibration.fit(drives).appearance(np.full((1, 3), 235 / 255))
    colours = np.random.default_rng(0).integers(0, 256, (200, 3), "u1")
    truth = printed(colours).astype(int)
    assert np.abs(look.seen(colours, 0) - truth).mean() < 0.75 * np.abs(colours - truth).mean()
    assert np.isfinite(list(calibration.residuals(drives[:1]).values())).all()


def test_adj_is_the_papers_example():
    look = calibration.adjustment(np.array([1.0, 1, 0]), np.array([[200, 200, 0]]) / 255)
    assert look.seen(np.array([255, 100, 30], "u1"), 0).tolist() == [200, 45, 30]


def test_a_board_that_stays_far_away_is_refused():
    picture = calibration.patch_board()
    with pytest.raises(InputError, match="never near enough"):
        calibration.measure(filmed(picture, "sun", 0, [30, 28]), picture)


@pytest.mark.parametrize("step", ["locating", "calibrating", "boards", "comparing"])
def test_the_protocol_cannot_read_the_simulated_channel(step):
    assert all(file.parent.name != "world" for file in dependencies(f"steerproof.physical.{step}"))
