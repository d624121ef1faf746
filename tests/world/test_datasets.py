import numpy as np
import pytest

from steerproof.data.drives import read_drive
from steerproof.scenes import quads
from steerproof.scenes.reading import read_scene
from steerproof.world import datasets
from steerproof.world.channel import Camera, printed
from steerproof.world.light import LIGHTS
from steerproof.world.signs import write_signs


def test_the_drive_reads_back_in_degrees(tmp_path):
    datasets.write_drive(tmp_path, frames=23, seed=4)
    drive = read_drive(tmp_path)
    assert len(drive) == 23
    np.testing.assert_allclose(drive.degrees[:20], [angle for _, angle in datasets.stretch(0, 4)])


@pytest.mark.parametrize("road", ["straight", "curve"])
def test_a_scene_shows_the_whole_board_with_over_400_pixels(tmp_path, road):
    datasets.write_road_scene(tmp_path, road, frames=6)
    scene = read_scene(tmp_path)
    assert len(scene) == 6
    assert quads.area(scene.corners).min() > 400
    assert ((scene.corners >= -0.5) & (scene.corners <= (319.5, 239.5))).all()
    np.testing.assert_array_equal(scene.frames[3], datasets.road_scene(road, 6).frames[3])


def test_signs_are_balanced_named_and_seeded(tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        write_signs(tmp_path / f"{name}.npz", train=30, test=10, seed=seed)
    a, b, c = (np.load(tmp_path / f"{name}.npz") for name in "abc")
    assert (a["x_train"].shape, a["x_train"].dtype) == ((30, 32, 32, 3), np.uint8)
    assert np.bincount(a["y_train"]).tolist() == [3] * len(a["classes"])
    assert (a["x_test"] == b["x_test"]).all() and (a["x_test"] != c["x_test"]).any()


def test_the_printer_has_a_narrow_gamut_and_a_tone_curve():
    greys = printed(np.repeat([[0], [128], [255]], 3, axis=1))
    assert greys[:, 0].tolist() == [30, round(30 + 205 * (128 / 255) ** 1.3), 235]


def test_the_camera_drifts_and_is_noisy_but_repeatable():
    grey, camera = np.full((240, 320, 3), 100, "u1"), Camera(3)
    frames = np.array([camera.capture(grey, seconds) for seconds in np.arange(0, 5, 0.25)])
    drift = frames.mean(axis=(1, 2, 3)) / 100
    assert drift.min() * LIGHTS["dusk"].exposure == pytest.approx(0.4, abs=0.01)
    assert drift.max() * LIGHTS["sun"].exposure == pytest.approx(1.1, abs=0.01)
    assert frames[0].std() > 0.3
    np.testing.assert_array_equal(camera.capture(grey, 0.25), frames[1])
