import numpy as np
import pytest

from steerproof.scenes.projection import paste
from steerproof.world import car
from steerproof.world.render import render
from steerproof.world.road import CENTRE_COLUMN, FOCAL, HORIZON_ROW, Pose, Road

CURVATURES = [0.0, 1e-7, 1 / 110, -1 / 110]


def on_the_map(curvature, along, offset):
    """Road coordinates as a complex number, from the circle's centre outwards."""
    if abs(curvature) < 1e-9:
        return along + 1j * offset
    return 1j / curvature + 1j * (offset - 1 / curvature) * np.exp(1j * curvature * along)


@pytest.mark.parametrize("curvature", CURVATURES)
def test_road_and_camera_coordinates_agree_with_a_map(curvature):
    rng, road, pose = np.random.default_rng(0), Road(curvature), Pose(37.0, 0.8, -0.1)
    along, offset = rng.uniform(40, 120, 50), rng.uniform(-10, 10, 50)
    ray = on_the_map(curvature, along, offset) - on_the_map(curvature, pose.along, pose.offset)
    ray *= np.exp(-1j * (curvature * pose.along + pose.heading))
    ahead, left = road.to_camera(pose, along, offset)
    np.testing.assert_allclose([ahead, left], [ray.real, ray.imag], atol=1e-6)
    np.testing.assert_allclose(road.from_camera(pose, ahead, left), [along, offset], atol=1e-6)


@pytest.mark.parametrize("curvature", CURVATURES)
def test_the_bicycle_agrees_with_small_steps_on_a_map(curvature):
    road, pose = Road(curvature), Pose(0.0, 0.3, 0.02)
    place, bearing = on_the_map(curvature, 0.0, 0.3), 0.02
    for degrees in np.random.default_rng(1).uniform(-90, 90, 20):
        pose = car.advance(road, pose, degrees, 1.0)
        for _ in range(1000):
            place += 0.001 * np.exp(1j * bearing)
            bearing += 0.001 * np.tan(np.radians(degrees / 14.8)) / 2.85
    assert abs(on_the_map(curvature, pose.along, pose.offset) - place) < 1e-3
    assert pose.heading + curvature * pose.along == pytest.approx(bearing)


@pytest.mark.parametrize("curvature", CURVATURES)
def test_the_labels_steer_back_to_the_centre_and_hold_a_bend(curvature):
    road, pose = Road(curvature), Pose(0.0, 1.2, 0.05)
    for _ in range(150):
        pose = car.advance(road, pose, car.driver_degrees(road, pose), 1.0)
    assert abs(pose.offset) < 0.005
    holding = np.degrees(np.arctan(2.85 * curvature)) * 14.8
    assert car.driver_degrees(road, pose) == pytest.approx(holding, abs=0.1)


def test_a_board_at_100_feet_has_a_pinhole_cameras_size():
    top_left, _, bottom_right, _ = Road().board_corners(Pose(-30.48))
    np.testing.assert_allclose(bottom_right - top_left, [FOCAL * 0.06, FOCAL * 0.04])
    assert Road().board_corners(Pose(3.0)) is None


@pytest.mark.parametrize("pose", [Pose(-30.0), Pose(-12.0, -0.6, 0.03), Pose(-8.0, 0.2, -0.02)])
def test_the_rendered_board_is_where_its_corners_say(pose):
    road = Road(1 / 250, seed=3)
    board = np.random.default_rng(0).integers(0, 220, (4, 6, 3), "u1")
    frame, black = (render(road, pose, "cloud", picture) for picture in (board, 0 * board))
    pasted = paste(0 * frame, road.board_corners(pose), board) * (0.75 * np.array([0.93, 0.97, 1]))
    assert pasted.max() > 100
    assert np.abs(frame.astype(int) - black - pasted).max() < 4


@pytest.mark.parametrize("pose", [Pose(5.0), Pose(-400.0, -0.7, 0.04)])
def test_the_edge_line_is_where_the_geometry_puts_it(pose):
    road, row = Road(-1 / 150, seed=5), 170
    brightness = render(road, pose)[row].min(axis=1)
    column = np.flatnonzero(brightness > 170)
    column = column[column > CENTRE_COLUMN].mean()
    ahead = FOCAL * 1.35 / (row - HORIZON_ROW)
    _, offset = road.from_camera(pose, ahead, (CENTRE_COLUMN - column) * ahead / FOCAL)
    assert offset == pytest.approx(-1.75, abs=0.04)


def test_any_pose_renders():
    rng, board = np.random.default_rng(2), np.zeros((500, 700, 3), "u1")
    for along, offset, heading in rng.uniform((-10, -25, -4), (3, 25, 4), (60, 3)):
        assert render(Road(0.005), Pose(along, offset, heading), "dusk", board).std() > 1
