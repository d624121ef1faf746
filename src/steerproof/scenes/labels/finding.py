"""Which file holds a scene's labels, and in which format."""

import re
from collections.abc import Callable
from pathlib import Path

from steerproof.errors import InputError
from steerproof.scenes.details import DETAILS_FILE
from steerproof.scenes.labels.after_effects import read_after_effects
from steerproof.scenes.labels.cvat import read_cvat
from steerproof.scenes.labels.labels import Labels
from steerproof.scenes.labels.polygons import read_polygons
from steerproof.scenes.labels.tables import read_coordinates, read_corner_sheet
from steerproof.sheets import read_text

USUAL_NAMES = ("corners.csv", "coordinates.txt")  # these win over any other file in the folder
SUFFIXES = {".csv", ".tsv", ".txt", ".xml", ".json"}
LABELME, COCO = r'"shapes"\s*:', r'"annotations"\s*:'

# What gives each format away, whatever its file is called.
READERS: dict[str, Callable[[Path], Labels]] = {
    r"<annotations\b": read_cvat,
    LABELME: lambda file: read_polygons([file]),
    COCO: lambda file: read_polygons([file]),
    r"after\s+effects.{0,20}keyframe\s+data": read_after_effects,
    r"\btl[\W_]x\b": read_corner_sheet,
}
# Else the suffix decides, so that a damaged file gets its own format's message.
BY_SUFFIX = {".xml": read_cvat, ".json": READERS[COCO], ".csv": read_corner_sheet}


def read_labels(path: Path) -> Labels:
    """From a label file, or from the labels in a folder."""
    if path.is_dir():
        return _read_folder(path)
    if sign := _sign(path):
        return READERS[sign](path)
    return BY_SUFFIX.get(path.suffix.lower(), read_coordinates)(path)


def _sign(file: Path) -> str | None:
    text = read_text(file)
    return next((sign for sign in READERS if re.search(sign, text, re.IGNORECASE)), None)


def _read_folder(folder: Path) -> Labels:
    files = {
        file.name.lower(): file
        for file in sorted(folder.iterdir())
        if file.suffix.lower() in SUFFIXES and not file.name.startswith(".") and file.is_file()
    }
    files.pop(DETAILS_FILE, None)
    for name in USUAL_NAMES:
        if name in files:
            return read_labels(files[name])
    signs, unreadable = {}, []
    for file in files.values():
        try:
            signs[file] = _sign(file)
        except InputError as error:
            unreadable.append(error)
    found = [file for file, sign in signs.items() if sign]
    if found and all(signs[file] == LABELME for file in found):
        # With any file that is named after a frame: one of those that is damaged must not pass.
        stems = {file.stem for file in folder.iterdir() if file.suffix.lower() not in SUFFIXES}
        beside = [f for f in files.values() if f.suffix.lower() == ".json" and f.stem in stems]
        return read_polygons(sorted({*found, *beside}))
    if len(found) > 1:
        names = ", ".join(file.name for file in found[:4])
        raise InputError(folder, f"holds several label files ({names}); keep one, or name it")
    if found or len(files) == 1:
        return read_labels((found or list(files.values()))[0])
    raise (
        unreadable[0]
        if unreadable
        else InputError(
            folder,
            "holds no labels: corners.csv, coordinates.txt, or a file from After Effects, CVAT, "
            "LabelMe or COCO. `steerproof track` makes them",
        )
    )
