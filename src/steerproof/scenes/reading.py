"""A folder of frames and labels to a scene."""

import logging
from collections import defaultdict
from pathlib import Path, PureWindowsPath

import numpy as np

from steerproof.errors import InputError
from steerproof.scenes import quads
from steerproof.scenes.details import read_details
from steerproof.scenes.frames import FrameFiles, list_frames, listed
from steerproof.scenes.labels.finding import read_labels
from steerproof.scenes.labels.labels import Frame, Labels
from steerproof.scenes.repair import clean_corners
from steerproof.scenes.scene import Scene

log = logging.getLogger(__name__)


def read_scene(folder: Path, labels: Path | None = None, *, decode: bool = True) -> Scene:
    """The frames that show the board, in natural order. `labels` defaults to those in the folder.

    Whatever is repaired, flagged or left out goes into the scene's notes and the log.
    Without `decode`, each frame is read when it is first used.
    """
    files = list_frames(folder)
    found = read_labels(labels or folder)
    labelled, left_out = _match(found, files)
    shown = sorted(labelled)
    names = [files[at].name for at in shown]
    given = np.array([labelled[at] for at in shown])
    corners, notes = clean_corners(given, names, found.named_corners)
    _check_shapes(found, corners, names)

    frames = FrameFiles([files[at] for at in shown])
    _check_size(found, frames.shape)
    visible = quads.in_view(corners, frames.shape)
    if not visible.any():
        raise InputError(found.file, "the board is outside the picture in every frame")
    if not visible.all():
        left_out |= dict.fromkeys(np.compress(~visible, shown), "outside the picture")
        frames = frames.select(np.flatnonzero(visible))
    if decode:
        frames.load()

    names = [file.name for file in frames.files]
    known, appearance = read_details(folder, names)
    notes = [note for note in _left_out_notes(left_out, files) + notes if note not in known]
    for note in notes:
        log.warning("%s: %s", folder, note)
    name = folder.resolve().name
    return Scene(name, names, frames, corners[visible], (*known, *notes), appearance)


def _match(labels: Labels, files: list[Path]) -> tuple[dict[int, np.ndarray], dict[int, str]]:
    """By position among the files: the corners, and why each other frame is left out."""
    # Label tools keep the paths of the machine that they ran on, and often another suffix.
    places = {file.stem.lower(): at for at, file in enumerate(files)}
    places |= {file.name.lower(): at for at, file in enumerate(files)}
    places |= {file.name: at for at, file in enumerate(files)}

    def place(frame: Frame) -> int | None:
        if isinstance(frame, int):
            return frame if 0 <= frame < len(files) else None
        path = PureWindowsPath(frame)
        keys = (path.name, path.name.lower(), path.stem.lower())
        return next((places[key] for key in keys if key in places), None)

    labelled = {}
    for frame, quad in labels.corners.items():
        if (at := place(frame)) is None:
            raise InputError(
                labels.file,
                f"labels frame {frame}, which is not among the {len(files)} frames "
                f"in {files[0].parent}" + (" (they count from 0)" * isinstance(frame, int)),
            )
        if at in labelled:
            raise InputError(labels.file, f"{files[at].name} is labelled twice")
        labelled[at] = quad
    if not labelled:
        raise InputError(labels.file, "labels no frame with a visible board")
    reasons = {place(frame): reason for frame, reason in labels.hidden.items()}
    others = set(range(len(files))) - set(labelled)
    return labelled, {at: reasons.get(at, "unlabelled") for at in others}


def _check_shapes(labels: Labels, corners: np.ndarray, names: list[str]) -> None:
    misshapen = ~quads.is_convex(corners) | (quads.area(corners) < 1)
    if misshapen.any():
        name = names[misshapen.argmax()]
        raise InputError(labels.file, f"the corners of {name} make a flat or dented quadrilateral")


def _check_size(labels: Labels, shape: tuple[int, int]) -> None:
    if labels.size and labels.size != shape[::-1]:
        raise InputError(
            labels.file,
            "was made on frames of {:g}×{:g}, but these are {}×{}".format(
                *labels.size, *shape[::-1]
            ),
        )


def _left_out_notes(left_out: dict[int, str], files: list[Path]) -> list[str]:
    by_reason = defaultdict(list)
    for at, reason in sorted(left_out.items()):
        by_reason[reason].append(files[at].name)
    return [f"left out as {reason}: {listed(names)}" for reason, names in by_reason.items()]
