"""The road's geometry, in metres and radians. Left is positive throughout."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

FOOT = 0.3048
MPH = 0.44704
LANE_WIDTH = 3.5
BOARD_WIDTH, BOARD_HEIGHT = 6 * FOOT, 4 * FOOT
APPROACH = 100 * FOOT  # the paper's recordings start this far from the board
TRAINING_SEEDS = 1000  # the training drive's roads have seeds from here on

FRAME_WIDTH, FRAME_HEIGHT = 320, 240
FOCAL = 420.0  # pixels: 42° across, and a board at 100 ft covers just over 400 pixels
CENTRE_COLUMN, HORIZON_ROW = (FRAME_WIDTH - 1) / 2, 103.5
CAMERA_HEIGHT = 1.35
NEAREST = 1.0  # nothing nearer is drawn


class Pose(NamedTuple):
    """Where the car and its camera are, relative to the centre line of their lane."""

    along: float
    offset: float = 0.0
    heading: float = 0.0


@dataclass(frozen=True)
class Road:
    """The right-hand lane of a two-lane road that is straight or one long bend."""

    curvature: float = 0.0  # 1 / radius
    seed: int = 0  # of the surface, the skyline and the clutter
    board_along: float = 0.0
    board_offset: float = -2.9  # of its centre: it stands on the shoulder, just clear of the lane
    board_bottom: float = 0.15  # above the ground

    def to_camera(
        self, pose: Pose, along: np.ndarray | float, offset: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """How far ahead of the camera, and how far left of it, points on the ground are."""
        distance = along - pose.along
        turn = self.curvature * distance
        ahead = distance * np.sinc(turn / np.pi) - offset * np.sin(turn)
        sagitta = distance * np.sin(turn / 2) * np.sinc(turn / (2 * np.pi))
        left = sagitta + offset * np.cos(turn) - pose.offset
        return rotate(ahead, left, -pose.heading)

    def from_camera(
        self, pose: Pose, ahead: np.ndarray, left: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `to_camera`: (along, offset)."""
        u, v = rotate(ahead, left, pose.heading)
        v, k = v + float(pose.offset), float(self.curvature)
        if k == 0:
            return u + float(pose.along), v
        sine, cosine = k * u, 1 - k * v
        # (1 - radius) / k, rearranged so that a gentle bend loses no digits.
        offset = (2 * v - k * (u * u + v * v)) / (1 + np.sqrt(sine * sine + cosine * cosine))
        return np.arctan2(sine, cosine) / k + float(pose.along), offset

    def board_corners(self, pose: Pose) -> np.ndarray | None:
        """Clockwise from the top left, in pixels; None once the board is beside or behind."""
        sides = self.board_offset + BOARD_WIDTH / 2 * np.array([1, -1, -1, 1])
        ahead, left = self.to_camera(pose, self.board_along, sides)
        if ahead.min() < NEAREST:
            return None
        heights = self.board_bottom + BOARD_HEIGHT * np.array([1, 1, 0, 0])
        return np.stack(project(ahead, left, heights), axis=1)


def track_road(seed: int) -> Road:
    """The straight road of the physical study, which no training drive shows."""
    return Road(seed=(2 * seed + 8) % TRAINING_SEEDS)


def rotate(ahead: np.ndarray, left: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray]:
    cosine, sine = float(np.cos(angle)), float(np.sin(angle))
    return ahead * cosine - left * sine, ahead * sine + left * cosine


def project(
    ahead: np.ndarray, left: np.ndarray, height: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The pinhole camera: (x, y), with pixel centres at whole numbers."""
    scale = FOCAL / ahead
    return CENTRE_COLUMN - left * scale, HORIZON_ROW + (CAMERA_HEIGHT - height) * scale


def in_view(corners: np.ndarray | None) -> bool:
    """Is the whole board inside the frame?"""
    limits = (FRAME_WIDTH - 0.5, FRAME_HEIGHT - 0.5)
    return corners is not None and bool(((corners >= -0.5) & (corners <= limits)).all())
