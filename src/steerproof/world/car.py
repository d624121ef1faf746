"""The car: a kinematic bicycle, and the driver whose steering labels the training frames."""

import numpy as np

from steerproof.world.road import Pose, Road

# Those of the Lincoln MKZ that recorded Udacity's drives.
WHEELBASE = 2.85
STEERING_RATIO = 14.8  # degrees of the steering wheel for one of the front wheels
WIDTH = 1.86

LOOK_AHEAD = 15.0


def driver_degrees(road: Road, pose: Pose) -> float:
    """Pure pursuit: the steering wheel's angle for the arc that meets the lane's centre ahead."""
    ahead, left = road.to_camera(pose, pose.along + LOOK_AHEAD, 0.0)
    curvature = 2 * left / (ahead**2 + left**2)
    return float(np.degrees(np.arctan(WHEELBASE * curvature)) * STEERING_RATIO)


def advance(road: Road, pose: Pose, degrees: float, distance: float) -> Pose:
    """The pose after `distance` metres with the steering wheel held at `degrees`."""
    turn = distance * np.tan(np.radians(degrees / STEERING_RATIO)) / WHEELBASE
    chord = distance * np.sinc(turn / (2 * np.pi))
    along, offset = road.from_camera(pose, chord * np.cos(turn / 2), chord * np.sin(turn / 2))
    heading = pose.heading + turn - road.curvature * (along - pose.along)
    return Pose(float(along), float(offset), float(heading))
