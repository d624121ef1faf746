"""VGG16, from the weights that timm publishes as timm/vgg16.tv_in1k."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from steerproof.errors import InputError
from steerproof.models.card import Card
from steerproof.models.loading import MODEL_NAME, save_model
from steerproof.models.model import Model
from steerproof.network.description import Activation, Conv, Dense, Operator, Pool, Reshape, chain

BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))  # numbers in the weights' names
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
RELU = Activation("relu")


def import_vgg16(weights: Path, out: Path) -> None:
    try:
        network = chain((224, 224, 3), operators(load_file(weights)))
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(weights, f"not the weights of timm/vgg16.tv_in1k ({error})") from None
    card = Card(
        file=MODEL_NAME,
        scale=(1 / 255 / DEVIATION).tolist(),
        offset=(-MEAN / DEVIATION).tolist(),
        trained_on="ImageNet-1k, by torchvision",
    )
    save_model(Model(card, network), out)


def operators(tensors: dict[str, np.ndarray]) -> list[Operator]:
    def weights(name: str) -> tuple[np.ndarray, np.ndarray]:
        """PyTorch's kernels have the outputs first, and channels before rows and columns."""
        kernel = tensors.pop(f"{name}.weight")
        axes = (2, 3, 1, 0) if kernel.ndim == 4 else (1, 0)
        return np.ascontiguousarray(kernel.transpose(axes)), tensors[f"{name}.bias"]

    steps: list[Operator] = []
    for block in BLOCKS:
        for number in block:
            steps += [Conv(*weights(f"features.{number}"), padding=((1, 1), (1, 1))), RELU]
        steps.append(Pool("max", (2, 2), (2, 2)))
    steps.append(Reshape((7 * 7 * 512,)))
    for name in ("pre_logits.fc1", "pre_logits.fc2"):  # stored as convolutions over the whole map
        kernel, bias = weights(name)
        steps += [Dense(kernel.reshape(-1, len(bias)), bias), RELU]
    return [*steps, Dense(*weights("head.fc"))]
