import numpy as np
import pytest

from steerproof.models.augmentation import batches, moved
from steerproof.models.settings import Augmentation

STILL = {"mirror": False, "light": 0, "pitch": 0}


def line_column(frame, row):
    return np.average(np.arange(frame.shape[1]), weights=frame[row, :, 0])


@pytest.mark.parametrize(("kind", "at_horizon"), [("turn", 1), ("drift", 0)])
def test_the_label_follows_the_road(kind, at_horizon):
    frame, rng = np.zeros((100, 101, 3), "u1"), np.random.default_rng(0)
    frame[:, 50] = 255
    settings = Augmentation(**STILL | {"mirror": True, kind: 0.2, f"{kind}_deg": 20.2})
    for _ in range(20):  # a degree for each pixel that the road moves to the left
        changed, degrees = moved(frame, 0.0, settings, rng)
        assert 50 - line_column(changed, 99) == pytest.approx(degrees, abs=0.5)
        assert 50 - line_column(changed, 50) == pytest.approx(at_horizon * degrees, abs=0.1)


def test_each_frame_comes_once_with_its_own_pavement_and_angle():
    shades = np.arange(12, dtype="u1") * 20
    frames = np.tile(shades[:, None, None, None], (1, 20, 20, 3))
    stream = batches(frames, shades / 2, 12, Augmentation(**STILL), np.random.default_rng(0), 1)
    images, degrees = next(stream)
    images = np.array(images)
    assert sorted(degrees) == list(shades / 2)
    assert (images[:, 12:] == 2 * degrees[:, None, None, None]).all()
    assert (images[:, 9, 0, 0] != 2 * degrees).mean() > 0.6
