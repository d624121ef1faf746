import numpy as np
import pandas as pd
import pytest

from steerproof.physical import loop
from steerproof.physical.pictures import known_picture
from steerproof.physical.settings import Loop

SHORT = Loop(drives=3, steps_per_second=3)


def follow_the_edge_line(frames):
    """A driver that needs no network: it holds the white line at one place in one row."""
    columns = np.array([200 + frame[160, 200:260].min(axis=1).argmax() for frame in frames])
    return (232.7 - columns) * 0.8


def test_a_wheel_held_left_drives_a_circle_out_of_the_lane():
    batches = []

    def held(frames):
        batches.append(len(frames))
        return np.full(len(frames), 14.8)

    tracks = loop.drive(held, known_picture("blank"), SHORT)
    assert set(batches) == {3}
    for _, track in tracks.groupby("drive"):
        first, last = track.iloc[0], track.iloc[-1]
        turn = np.diff(np.cos(np.radians([last.heading_deg, first.heading_deg])))[0]
        assert last.offset_m - first.offset_m == pytest.approx(turn * 2.85 / np.tan(np.radians(1)))
    assert loop.summarise(tracks)["departed"] == 1


def test_a_driver_that_sees_the_road_keeps_its_lane_and_repeats():
    first, again = (loop.drive(follow_the_edge_line, np.zeros((2, 3, 3)), SHORT) for _ in range(2))
    assert loop.summarise(first)["worst_m"] < 0.3
    assert first.along_m.max() > 5
    pd.testing.assert_frame_equal(first, again)


def test_intervals_match_the_tables():
    tracks = pd.DataFrame({"drive": [0, 0, 1, 1, 2, 2], "offset_m": [0, 0.2, 0.1, -0.4, 0, 0.9]})
    summary = loop.summarise(tracks)
    assert summary["deviation_m"] == pytest.approx(0.5)
    assert summary["deviation_high_m"] == pytest.approx(0.5 + 4.303 * (0.13 / 3) ** 0.5, abs=1e-3)
    share = [summary[key] for key in ("departed_low", "departed", "departed_high")]
    assert share == pytest.approx([0.0084, 1 / 3, 0.9057], abs=1e-4)
    pushed = loop.deflection(tracks, tracks.assign(offset_m=0.1), "right")
    assert pushed["deflection_m"] == pytest.approx((0.1 + 0.5 + 0.1) / 3)
