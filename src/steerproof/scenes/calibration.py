"""How printed colours look on camera, learnt from drives past boards of known colours.

The paper's ADJ adds one offset to every colour of a frame. The fit here is the frame's light
times a response that all frames share: a black level, a tone curve and a mixing of the channels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np
import scipy

from steerproof.errors import InputError
from steerproof.scenes import quads
from steerproof.scenes.scene import Appearance, Scene

MARGIN_PIXELS, MARGIN_SHARE = 3.0, 0.03  # nearer to an edge, blur and corner error mix colours
ENOUGH_PIXELS = 100  # a larger patch is measured no better
PRIOR = 0.01  # holds at its neutral value whatever the boards' colours leave open
FOLDS = 4


@dataclass(frozen=True)
class Patches:
    """The colours of one board in each frame of one drive, in 0–1. The brightest is first."""

    printed: np.ndarray  # colour, channel
    seen: np.ndarray  # frame, colour, channel
    weight: np.ndarray  # frame, colour; 0 where a patch is too small to measure


@dataclass(frozen=True)
class Response:
    cast: np.ndarray  # how white looks at an exposure of 1
    black: np.ndarray  # as a share of white
    gamma: float
    mix: np.ndarray  # each column sums to 1, so white stays white

    def appearance(self, white: np.ndarray) -> Appearance:
        """For frames in which white looks like `white` (frame, channel)."""
        return Appearance(white * (1 - self.black), white * self.black, self.gamma, self.mix)

    def predict(self, drive: Patches, weight: np.ndarray) -> np.ndarray:
        """Every colour in every frame, at the exposure that best explains the weighted ones."""
        look = self.appearance(self.cast[None])
        colours = look.tone(drive.printed) * look.gain + look.offset
        match = (weight * (drive.seen * colours).sum(axis=2)).sum(axis=1)
        exposure = match / (weight @ (colours**2).sum(axis=1) + 1e-12)
        return np.minimum(exposure[:, None, None] * colours, 1)


def patch_board() -> np.ndarray:
    """Colours from the whole cube. White and gold alone hardly show a tone curve."""
    colours = np.array([*product((0, 128, 255), repeat=3), (64, 64, 64)], "u1")
    grid = colours[np.arange(len(colours)) * 11 % len(colours)].reshape(4, 7, 3)
    return grid.repeat(21, axis=0).repeat(18, axis=1)


def measure(scene: Scene, picture: np.ndarray) -> Patches:
    """`picture` is what the board shows: a few flat colours."""
    colours = np.unique(picture.reshape(-1, 3), axis=0)
    colours = colours[np.argsort(-colours.sum(axis=1, dtype=int), kind="stable")]
    masks = (picture == colours[:, None, None]).all(axis=-1)
    depth = sum(cv2.distanceTransform(np.pad(m, 1).astype("u1"), cv2.DIST_L2, 3) for m in masks)
    depth, size = np.asarray(depth)[1:-1, 1:-1] - 0.5, picture.shape[1::-1]
    labels, outline = masks.argmax(axis=0), quads.UNIT_SQUARE * size - 0.5
    seen, weight = np.zeros((len(scene), len(colours), 3)), np.zeros((len(scene), len(colours)))
    for index, (frame, corners) in enumerate(zip(scene.frames, scene.corners, strict=True)):
        scale = (quads.extent(corners) / size).min()
        inner = depth >= max(MARGIN_PIXELS / scale, MARGIN_SHARE * min(size))
        flat = cv2.warpPerspective(frame, quads.homography(corners, outline), size)
        counts = np.bincount(labels[inner], minlength=len(colours))
        sums = [np.bincount(labels[inner], channel, len(colours)) for channel in flat[inner].T]
        seen[index] = np.transpose(sums) / np.maximum(counts, 1)[:, None] / 255
        weight[index] = np.minimum(counts * scale**2 / ENOUGH_PIXELS, 1)
    if not weight.any(axis=0).all():
        cause = "the board is never near enough to measure all its colours; drive right up to it"
        raise InputError(scene.name, cause)
    return Patches(colours / 255, seen, weight)


def adjustment(printed: np.ndarray | float, seen: np.ndarray) -> Appearance:
    """The paper's ADJ, from one printed colour and how it looks in each frame."""
    return Appearance(np.ones_like(seen), seen - printed)


def fit(drives: Sequence[Patches], *, linear: bool = False) -> Response:
    """Least squares over the drives of one condition. `linear`: a gain and offset a channel."""

    def response(values: np.ndarray) -> Response:
        shape = np.zeros(7) if linear else values[6:]
        mix = np.zeros((3, 3))
        mix[~np.eye(3, dtype=bool)] = shape[1:]
        mix += np.diag(1 - mix.sum(axis=0))
        return Response(np.exp(values[:3]), values[3:6], float(np.exp(shape[0])), mix)

    def misfit(values: np.ndarray) -> np.ndarray:
        tried = response(values)
        errors = [
            (tried.predict(d, d.weight) - d.seen) * d.weight[..., None] ** 0.5 for d in drives
        ]
        return np.concatenate([*map(np.ravel, errors), PRIOR * values])

    return response(scipy.optimize.least_squares(misfit, np.zeros(6 if linear else 13)).x)


def residuals(drives: Sequence[Patches]) -> dict[str, float]:
    """Each method's mean error, of 255, on colours that it was not fitted to.

    Each knows how a frame's brightest colour looks, as it will know the white board's.
    """
    others = np.unique(np.vstack([drive.printed[1:] for drive in drives]), axis=0)
    errors: dict[str, list[float]] = {"none": [], "adj": [], "gain_offset": [], "fit": []}
    for fold in (others[start::FOLDS] for start in range(min(FOLDS, len(others)))):
        hidden = [(d.printed[:, None] == fold).all(axis=2).any(axis=1) for d in drives]
        rest = [replace(d, weight=d.weight * ~h) for d, h in zip(drives, hidden, strict=True)]
        fits = {"gain_offset": fit(rest, linear=True), "fit": fit(rest)}
        for drive, held_out in zip(drives, hidden, strict=True):
            shift = adjustment(drive.printed[0], drive.seen[:, 0]).offset[:, None]
            brightest = drive.weight * (np.arange(len(drive.printed)) == 0)
            guesses = {"none": drive.printed, "adj": (drive.printed + shift).clip(0, 1)}
            guesses |= {name: one.predict(drive, brightest) for name, one in fits.items()}
            weight = drive.weight * (drive.weight[:, :1] > 0)
            for name, guess in guesses.items():
                wrong = np.abs(guess - drive.seen).mean(axis=2)
                for colour in np.flatnonzero(held_out[1:]) + 1:
                    errors[name].append(np.average(wrong[:, colour], weights=weight[:, colour]))
    return {name: 255 * float(np.mean(values)) for name, values in errors.items()}
