"""Training a built-in steering architecture on a drive. See docs/training.md."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from steerproof.data.drives import Drive, read_drive
from steerproof.errors import InputError
from steerproof.images import read_image
from steerproof.models.architectures import ARCHITECTURES
from steerproof.models.augmentation import batches
from steerproof.models.card import Card, Crop
from steerproof.models.loading import MODEL_NAME, save_model
from steerproof.models.model import Model, area_resize
from steerproof.models.optimiser import optimiser
from steerproof.models.settings import Architecture, Augmentation, DriveSource, Training
from steerproof.network.reading import from_keras
from steerproof.progress import progress

FRAME_BYTES = 1_500_000_000  # of decoded frames; a longer drive is thinned evenly
CALIBRATION_FRAMES = 512
REPORTS = 10  # of the loss, in the log


@dataclass(frozen=True)
class Recipe:
    """What differs between the architectures, besides their layers."""

    scale: float = 1 / 127.5
    offset: float = -1.0
    arctangent: bool = True
    pavement_share: float = 0  # of the training frames
    rank: int | None = None  # of the first dense kernel


RECIPES = {
    "dave_v1": Recipe(),
    "dave_v2": Recipe(),
    "dave_v3": Recipe(pavement_share=0.5),
    "epoch": Recipe(scale=1 / 255, offset=0, arctangent=False, rank=32),
}


def train_model(
    drive: Path,
    out: Path,
    architecture: Architecture,
    source: DriveSource,
    crop: Crop,
    settings: Training,
    seed: int = 0,
) -> None:
    """Train on all but the drive's held-out stretches, and save the model with its card."""
    whole = read_drive(drive)
    held_out = source.held_out or whole.even_stretches()
    allowed = whole.select(~whole.within(held_out))
    if len(allowed) < 2 or not allowed.degrees.any():
        raise InputError(drive, "outside the held-out stretches it has no steering to learn from")
    used = thinned(allowed, crop.whole_size(*ARCHITECTURES[architecture][0][:2]))
    recipe = RECIPES[architecture]
    card = Card(
        file=MODEL_NAME,
        crop=crop,
        scale=recipe.scale,
        offset=recipe.offset,
        output=0,
        output_map="2atan" if recipe.arctangent else "identity",
        # Radians, unless the wheel turns so far that 2·atan would level off.
        degrees_per_unit=float(np.degrees(max(1, np.abs(used.degrees).max() / 90))),
        held_out=held_out,
        trained_on=used.describe(source.description),
    )
    rng = np.random.default_rng(seed)
    keras.utils.set_random_seed(seed)
    network = fit(architecture, card, used, source.augmentation, settings, rng)
    save_model(Model(card, from_keras(network)), out)


def thinned(drive: Drive, size: tuple[int, int]) -> Drive:
    room = max(1, FRAME_BYTES // (size[0] * size[1] * 3))
    return drive.select(np.linspace(0, len(drive) - 1, min(room, len(drive))).round().astype(int))


def decode(drive: Drive, size: tuple[int, int]) -> np.ndarray:
    frames = np.empty((len(drive), *size, 3), "u1")
    for i, file in enumerate(progress(drive.files, "Reading frames")):
        frames[i] = area_resize(read_image(file), *size)
    return frames


def fit(
    architecture: Architecture,
    card: Card,
    drive: Drive,
    augmentation: Augmentation,
    settings: Training,
    rng: np.random.Generator,
) -> keras.Sequential:
    """The weights after the last step: no frame outside `drive` has a say in them."""
    shape, make_layers = ARCHITECTURES[architecture]
    recipe, size = RECIPES[architecture], card.crop.whole_size(*shape[:2])
    layers = make_layers()
    first_dense = [type(layer) for layer in layers].index(keras.layers.Dense)
    if recipe.rank:
        # Updating Epoch's 34 million dense weights costs more than all its convolutions.
        layers.insert(first_dense, keras.layers.Dense(recipe.rank, use_bias=False))
    network = keras.Sequential([keras.Input(shape), *layers])

    def inputs(frames: Iterable[np.ndarray]) -> np.ndarray:
        pixels = np.stack([area_resize(f[card.crop.box(*size)], *shape[:2]) for f in frames])
        return pixels * np.float32(recipe.scale) + np.float32(recipe.offset)

    frames, wanted = decode(drive, size), outputs_for(card, drive.degrees)
    spread = np.sqrt(np.mean(wanted**2))  # targets of size 1 suit the initial weights
    changed = batches(
        frames, drive.degrees, settings.batch, augmentation, rng, recipe.pavement_share
    )
    descend(network, ((inputs(x), outputs_for(card, y) / spread) for x, y in changed), settings)
    sample = rng.permutation(len(frames))[:CALIBRATION_FRAMES]
    calibrate(network, inputs(frames[sample]), wanted[sample])
    if recipe.rank:
        layers[first_dense : first_dense + 2] = [product(*layers[first_dense : first_dense + 2])]
    return keras.Sequential([keras.Input(shape), *layers])


def descend(
    network: keras.Sequential, stream: Iterator[tuple[np.ndarray, np.ndarray]], settings: Training
) -> None:
    network.compile(optimiser(settings), "mse")
    losses = []
    for step in progress(range(1, settings.steps + 1), "Training"):
        inputs, targets = next(stream)
        network.reset_metrics()
        losses.append(network.train_on_batch(inputs, targets.astype("f4")[:, None]))
        if step % math.ceil(settings.steps / REPORTS) == 0:
            logging.getLogger(__name__).info("step %d: loss %.3f", step, np.mean(losses))
            losses.clear()


def calibrate(network: keras.Sequential, inputs: np.ndarray, wanted: np.ndarray) -> None:
    """Fit the output's gain and zero with dropout off, which shifts both."""
    outputs = network.predict(inputs, verbose=0)
    if not np.isfinite(outputs).all():
        raise InputError("training", "it diverged; lower training.learning_rate")
    gain, zero = np.linalg.lstsq(np.c_[outputs, np.ones(len(outputs))], wanted)[0]
    kernel, bias = network.layers[-1].get_weights()
    network.layers[-1].set_weights([gain * kernel, gain * bias + zero])


def outputs_for(card: Card, degrees: np.ndarray) -> np.ndarray:
    """The inverse of `Model.degrees`."""
    units = degrees / np.float64(card.degrees_per_unit)
    return np.tan(units / 2) if card.output_map == "2atan" else units


def product(first: keras.layers.Dense, second: keras.layers.Dense) -> keras.layers.Dense:
    """One dense layer that computes what a linear one and its successor do."""
    (left,), (right, bias) = first.get_weights(), second.get_weights()
    layer = keras.layers.Dense(len(bias), second.activation, kernel_initializer="zeros")
    layer.build((None, len(left)))
    layer.set_weights([left @ right, bias])
    return layer
