"""scene.json: the notes and the appearance, which travel beside a scene's frames and corners."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat, ValidationError

from steerproof.errors import InputError, explain
from steerproof.files import write_json
from steerproof.scenes.scene import Appearance, Scene
from steerproof.settings import Settings
from steerproof.sheets import read_text

DETAILS_FILE = "scene.json"

Colour = tuple[float, float, float]


class Light(Settings):
    gain: Colour
    offset: Colour


class StoredAppearance(Settings):
    gamma: PositiveFloat
    mix: tuple[Colour, Colour, Colour]
    frames: dict[str, Light]  # by name, so that rows may be deleted from corners.csv


class Details(Settings):
    notes: tuple[str, ...] = ()
    appearance: StoredAppearance | None = None


def write_details(scene: Scene, names: Sequence[str], folder: Path) -> None:
    stored = None
    if look := scene.appearance:
        lights = zip(names, look.gain.tolist(), look.offset.tolist(), strict=True)
        frames = {name: Light(gain=gain, offset=offset) for name, gain, offset in lights}
        stored = StoredAppearance(gamma=look.gamma, mix=look.mix.tolist(), frames=frames)
    write_json(folder / DETAILS_FILE, Details(notes=scene.notes, appearance=stored).model_dump())


def read_details(folder: Path, names: Sequence[str]) -> tuple[tuple[str, ...], Appearance | None]:
    file = folder / DETAILS_FILE
    try:
        details = Details.model_validate_json(read_text(file)) if file.exists() else Details()
    except ValidationError as error:
        raise InputError(file, explain(error)) from None
    if not (stored := details.appearance):
        return details.notes, None
    if missing := [name for name in names if name not in stored.frames]:
        raise InputError(file, f"has no colour calibration for {missing[0]}; calibrate again")
    gain = np.array([stored.frames[name].gain for name in names])
    offset = np.array([stored.frames[name].offset for name in names])
    return details.notes, Appearance(gain, offset, stored.gamma, np.array(stored.mix))
