"""The three conditions in which the road is driven."""

from dataclasses import dataclass

import numpy as np

Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Light:
    exposure: float
    cast: Colour
    zenith: Colour
    horizon: Colour
    cloud_cover: float

    @property
    def gain(self) -> np.ndarray:
        return self.exposure * np.array(self.cast)


LIGHTS = {
    "sun": Light(1.04, (1.0, 0.98, 0.91), (84, 140, 226), (190, 212, 244), 0.3),
    "cloud": Light(0.75, (0.93, 0.97, 1.0), (196, 200, 208), (240, 240, 240), 0.8),
    "dusk": Light(0.43, (1.0, 0.88, 0.84), (120, 140, 235), (255, 215, 170), 0.35),
}
