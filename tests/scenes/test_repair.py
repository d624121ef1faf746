import numpy as np
import pandas as pd
import pytest

from steerproof.scenes.reading import read_scene
from steerproof.scenes.repair import clean_corners


def drive_by(rng, frames):
    """Exact corners, give or take half a pixel, through a pinhole camera that is badly shaken."""
    width, height = rng.uniform(1.5, 5), rng.uniform(1.2, 3)
    turn = rng.uniform(-0.5, 0.5)
    across = np.array([0, 1, 1, 0]) * width
    quads = []
    for distance in np.linspace(40, rng.uniform(4, 12), frames):
        x, z = 3 + across * np.cos(turn), distance + across * np.sin(turn)
        points = 900 * (x + 1j * (np.array([-1, -1, 0, 0]) * height - 1)) / z
        points = points * np.exp(1j * rng.normal(0, 0.03)) + rng.normal(0, 60, 2) @ [1, 1j]
        quads.append(np.c_[points.real, points.imag])
    return np.array(quads) + rng.normal(0, 0.5, (frames, 4, 2))


def clean(corners, named=True):
    return clean_corners(corners, [f"{at}.png" for at in range(len(corners))], named)


def test_a_fast_or_jolted_board_is_never_repaired():
    rng = np.random.default_rng(0)
    for _ in range(300):
        corners = drive_by(rng, rng.integers(1, 30))
        cleaned, notes = clean(corners)
        assert (cleaned == corners).all(), notes


@pytest.mark.parametrize("run", [1, 2, 3])
def test_a_stray_corner_goes_back_and_nothing_else_moves(run):
    rng = np.random.default_rng(run)
    for _ in range(100):
        true = drive_by(rng, 40)
        first, corner = rng.integers(0, 40) if run == 1 else rng.integers(4, 33), rng.integers(4)
        width = np.ptp(true[first + run - 1, :, 0])
        angle = rng.uniform(0, 2 * np.pi)
        given = true.copy()
        jump = rng.uniform(0.7, 3) * width * np.array([np.cos(angle), np.sin(angle)])
        given[first : first + run, corner] += jump
        cleaned, notes = clean(given)
        assert sum("repaired" in note for note in notes) == run
        assert (cleaned == true).all(axis=2).sum() == 160 - run
        assert abs(cleaned - true).max() < 0.12 * width


STEADY = np.array([[0, 0], [100, 0], [100, 60], [0, 60.0]]) + np.arange(9).reshape(9, 1, 1) * 3


def test_two_corners_that_jump_together_go_back():
    given = STEADY.copy()
    given[4, 1:3, 0] += 150
    assert clean(given)[0] == pytest.approx(STEADY)


def test_a_slip_is_flagged_and_kept():
    given = STEADY.copy()
    given[4, 2, 0] += 40
    cleaned, notes = clean(given)
    assert (cleaned == given).all()
    assert notes == [
        "4.png: flagged and kept the bottom-right corner, which slips 40 pixels off its track"
    ]


@pytest.mark.parametrize("named", [True, False])
def test_corners_in_any_order_are_sorted_and_not_repaired(named):
    rng = np.random.default_rng(0)
    for _ in range(150):
        true = drive_by(rng, 12)
        given, share = true.copy(), rng.choice([0.15, 1])
        for quad in given:
            if rng.random() < share:
                rng.shuffle(quad)
        assert (clean(given, named)[0] == true).all()


def test_the_authors_stray_corner_is_repaired(shared, caplog):
    scene = read_scene(shared / "data/scenes/kitti_straight2")
    reference = pd.read_csv(shared / "reference/kitti_straight2.csv", index_col="frame")
    errors = abs(scene.corners - reference.to_numpy().reshape(-1, 4, 2)).max(axis=2)
    assert np.argwhere(errors > 0.01).tolist() == [[8, 1]]
    assert errors.max() < 2.5
    assert "0000000302.png: repaired the top-right corner" in scene.notes[0]
    assert scene.notes[0] in caplog.text


@pytest.mark.parametrize(("name", "row"), [("kitti_curve1", 12), ("udacity_straight1", 17)])
def test_the_authors_slips_are_flagged_and_kept(shared, name, row):
    scene = read_scene(shared / "data/scenes" / name)
    labels = np.loadtxt(shared / "data/scenes" / name / "coordinates.txt")
    assert (scene.corners == labels[:, 1:].reshape(-1, 4, 2)[:, [0, 1, 3, 2]]).all()
    (note,) = scene.notes
    assert note.startswith(f"{scene.frame_names[row]}: flagged")
