"""Labelled images in an .npz file: x_train, y_train, x_test, y_test, and perhaps `classes`."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steerproof.errors import InputError
from steerproof.files import staged_folder
from steerproof.images import list_images, read_image, write_image

MAX_BYTES = 2_000_000_000


@dataclass(frozen=True, eq=False)
class Labelled:
    images: np.ndarray  # 8-bit: image, row, column, and one channel or RGB
    labels: np.ndarray
    classes: list[str] | None = None


def read_labelled(file: Path, part: str) -> Labelled:
    """`part` is train or test."""
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES // 10**9} GB")
        with np.load(file) as arrays:
            images, labels = arrays[f"x_{part}"], arrays[f"y_{part}"].ravel()
            classes = list(map(str, arrays["classes"])) if "classes" in arrays else None
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError) as error:
        raise InputError(file, f"not an .npz file of x_{part} and y_{part}: {error}") from None
    images = images[..., None] if images.ndim == 3 else images
    if images.dtype != np.uint8 or images.ndim != 4 or images.shape[3] not in (1, 3):
        raise InputError(file, f"x_{part} must hold 8-bit grey or RGB images, with channels last")
    if not 0 < len(images) == len(labels) or labels.dtype.kind not in "iu" or labels.min() < 0:
        raise InputError(file, f"y_{part} must hold one class number, from 0, for each image")
    return Labelled(images, labels.astype(int), classes)


def write_first_images(source: Path, out: Path, count: int, part: str = "test") -> None:
    """The first images of an .npz file, named by their index, or those of a folder."""
    if source.is_dir():
        images = {file.stem: read_image(file) for file in list_images(source)[:count]}
    else:
        first = read_labelled(source, part).images[:count]
        images = {str(index): image for index, image in enumerate(first)}
    with staged_folder(out) as scratch:
        for name, image in images.items():
            write_image(scratch / f"{name}.png", image)
