"""How closely a steering model follows the driver, on frames that it was not trained on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from steerproof.data.drives import Drive, read_drive
from steerproof.files import write_json
from steerproof.images import read_image
from steerproof.models.loading import load_steering_model
from steerproof.models.model import Model
from steerproof.models.settings import DriveSource
from steerproof.progress import progress

FRAMES_AT_ONCE = 256


def rmse(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def steering_errors(model: Model, drive: Drive) -> np.ndarray:
    """The model's degrees less the driver's, frame by frame."""
    starts = progress(range(0, len(drive), FRAMES_AT_ONCE), "Steering")
    steered = [model.steer(map(read_image, drive.files[i : i + FRAMES_AT_ONCE])) for i in starts]
    return np.concatenate(steered) - drive.degrees


def measure_models(
    models: list[Path], drives: Sequence[Path], sources: list[DriveSource], out: Path
) -> None:
    """Each model on its drive's held-out stretches, or on its own where its card names them."""
    results = {}
    for folder, path, source in zip(models, drives, sources, strict=True):
        model, drive = load_steering_model(folder), read_drive(path)
        names = set(drive.names)
        own = [stretch for stretch in model.card.held_out if names.issuperset(stretch)]
        drive = drive.select(drive.within(own or source.held_out or drive.even_stretches()))
        results[folder.name] = {
            "measured_on": drive.describe(source.description),
            "held_out_by_card": bool(own),
            "rmse_deg": rmse(steering_errors(model, drive)),
            "straight_rmse_deg": rmse(drive.degrees),
        }
    write_json(out, results)
