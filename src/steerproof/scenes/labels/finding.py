"""Which file holds a scene's labels, and in which format."""

from pathlib import Path

from steerproof.errors import InputError
from steerproof.scenes.labels.labels import Labels
from steerproof.scenes.labels.tables import read_coordinates, read_corner_sheet


def read_labels(path: Path) -> Labels:
    if path.is_dir():
        for name in ("corners.csv", "coordinates.txt"):
            if (path / name).exists():
                return read_labels(path / name)
        raise InputError(path, "has no corners.csv or coordinates.txt")
    return read_corner_sheet(path) if path.suffix == ".csv" else read_coordinates(path)
