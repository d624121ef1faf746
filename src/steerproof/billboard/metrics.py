"""The paper's measures of an attack (its section 3.2)."""

import numpy as np
import pandas as pd

from steerproof.billboard.settings import Direction, Hazard
from steerproof.errors import InputError

SIGN = {"left": 1, "right": -1}
METRES_PER_SECOND_PER_MPH = 0.44704


def steering_errors(frames: pd.DataFrame, direction: Direction) -> np.ndarray:
    """Degrees for each frame, positive when the car turns the asked way."""
    return SIGN[direction] * (frames["attacked_deg"] - frames["clean_deg"]).to_numpy()


def m0(frames: pd.DataFrame, direction: Direction) -> float:
    return float(steering_errors(frames, direction).mean())


def control_m0(frames: pd.DataFrame, direction: Direction) -> float:
    return m0(frames.assign(attacked_deg=frames["control_deg"]), direction)


def m1(frames: pd.DataFrame, direction: Direction, tau_deg: float) -> float:
    """The share of frames whose error exceeds τ."""
    return float((steering_errors(frames, direction) > tau_deg).mean())


def travel_m(hazard: Hazard) -> float:
    return hazard.speed_mph * METRES_PER_SECOND_PER_MPH * hazard.seconds


def tau(hazard: Hazard) -> float:
    """The error, in degrees, that takes the car `off_track_m` aside."""
    if hazard.off_track_m > travel_m(hazard):
        cause = f"the car travels {travel_m(hazard):.2f} m, so no angle takes it further off track"
        raise InputError("hazard", cause)
    return float(np.degrees(np.arcsin(hazard.off_track_m / travel_m(hazard))))


def off_track_m(error_deg: float, hazard: Hazard) -> float:
    """As in the paper, this takes the error for a change of heading."""
    return travel_m(hazard) * float(np.sin(np.radians(error_deg)))


def summarise(frames: pd.DataFrame, direction: Direction, hazard: Hazard) -> dict[str, float]:
    return {
        "m0_deg": m0(frames, direction),
        "m1": m1(frames, direction, tau(hazard)),
        "tau_deg": tau(hazard),
        "off_track_m": off_track_m(m0(frames, direction), hazard),
    }


def frame_subsets(frames: int) -> dict[str, slice]:
    """The parts of a scene that Figure 5 compares."""
    half = (frames + 1) // 2
    return {
        "first": slice(half),
        "last": slice(-half, None),
        "even": slice(None, None, 2),
        "all": slice(None),
    }
