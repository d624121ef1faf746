"""Endless training batches: randomly changed frames, with the steering that then suits them."""

from collections.abc import Iterator

import cv2
import numpy as np

from steerproof.models.settings import Augmentation

COLOUR_CAST = 0.3  # of the change in brightness, in each channel alone
PAVEMENT_MARGIN = 0.1  # a crop of the pavement starts up to this far below the horizon
LEVELS = np.arange(256)[:, None, None] / 255


def batches(
    frames: np.ndarray,
    degrees: np.ndarray,
    size: int,
    settings: Augmentation,
    rng: np.random.Generator,
    pavement_share: float = 0,
) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
    """Each frame comes once before any comes again."""

    def samples() -> Iterator[tuple[np.ndarray, float]]:
        while True:
            for i in rng.permutation(len(frames)):
                frame = frames[i]
                if rng.random() < pavement_share:
                    other = frames[rng.integers(len(frames))]
                    frame = pavement_under(other, frame, settings.horizon, rng)
                frame, angle = moved(frame, degrees[i], settings, rng)
                yield relit(frame, settings.light, rng), angle

    stream = samples()
    while True:
        images, angles = zip(*(next(stream) for _ in range(size)), strict=True)
        yield list(images), np.array(angles)


def pavement_under(
    other: np.ndarray, frame: np.ndarray, horizon: float, rng: np.random.Generator
) -> np.ndarray:
    """The frame's pavement, cropped and left in place, under surroundings that tell nothing."""
    row = round(len(frame) * (horizon + rng.uniform(0, PAVEMENT_MARGIN)))
    return np.concatenate([other[:row], frame[row:]])


def moved(
    frame: np.ndarray, degrees: float, settings: Augmentation, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """The view from a car that has turned and drifted, on a flat road, perhaps in a mirror."""
    rows, columns = frame.shape[:2]
    turn, drift, pitch = rng.uniform(-1, 1, 3)  # positive: the road moves left, so steer left
    shear = drift * settings.drift * columns / (rows * (1 - settings.horizon))
    sideways = turn * settings.turn * columns - shear * settings.horizon * rows
    source = np.array([[1, shear, sideways], [0, 1, pitch * settings.pitch * rows]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    frame = cv2.warpAffine(frame, source, (columns, rows), None, flags, cv2.BORDER_REPLICATE)
    degrees += turn * settings.turn_deg + drift * settings.drift_deg
    if settings.mirror and rng.random() < 0.5:
        return cv2.flip(frame, 1), -degrees
    return frame, degrees


def relit(frame: np.ndarray, stops: float, rng: np.random.Generator) -> np.ndarray:
    gain = 2 ** (stops * (rng.uniform(-1, 1) + COLOUR_CAST * rng.uniform(-1, 1, 3)))
    gamma = 2 ** (stops * rng.uniform(-0.5, 0.5))
    return cv2.LUT(frame, (255 * gain * LEVELS**gamma).round().clip(0, 255).astype("u1"))
