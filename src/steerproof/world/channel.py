"""The simulated printer and camera. The generators never read their settings."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from steerproof.world.road import FRAME_HEIGHT, FRAME_WIDTH

BLACK, WHITE = 30, 235
GAMMA = 1.3
# Inks are impure: row i is what channel i of the file adds to each channel of the print.
INKS = np.array([[0.86, 0.08, 0.03], [0.10, 0.84, 0.11], [0.04, 0.06, 0.82]])

DRIFT = 0.06  # of the exposure, either way
DRIFT_SECONDS = 5.0
BLUR = 1.0  # standard deviation, in pixels
NOISE = 3.0  # standard deviation, of 255
JPEG_QUALITY = 70


def printed(picture: np.ndarray) -> np.ndarray:
    """The colours that come out of the printer."""
    return np.round(BLACK + (WHITE - BLACK) * (picture / 255) ** GAMMA @ INKS).astype("u1")


@cache
def grain() -> np.ndarray:
    """Each frame's noise is a random run of this, which is far quicker than drawing it afresh."""
    values = 8 * FRAME_HEIGHT * FRAME_WIDTH * 3
    return np.random.default_rng(0).normal(0, NOISE, values).round().astype("i2")


@dataclass(frozen=True)
class Camera:
    """One recording. The seed fixes its noise and the drift of its exposure."""

    seed: int

    def capture(self, frame: np.ndarray, seconds: float) -> np.ndarray:
        phase = np.random.default_rng(self.seed).uniform()
        exposure = 1 + DRIFT * np.sin(2 * np.pi * (seconds / DRIFT_SECONDS + phase))
        blurred = cv2.GaussianBlur(cv2.convertScaleAbs(frame, alpha=exposure), (5, 5), BLUR)
        rng = np.random.default_rng([self.seed, round(seconds * 1000)])
        start = rng.integers(len(grain()) - frame.size)
        noise = grain()[start : start + frame.size].reshape(frame.shape)
        noisy = cv2.cvtColor(cv2.add(blurred, noise, dtype=cv2.CV_8U), cv2.COLOR_RGB2BGR)
        _, jpeg = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        return cv2.cvtColor(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), cv2.COLOR_BGR2RGB)
