"""The verification study's part of the config."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from steerproof.models.classifiers_settings import ClassifierArchitecture, ClassifierTraining
from steerproof.settings import Settings

COMPARED_LAYER = 2  # the second convolution, at which the dissertation takes its times


class ClassifierSource(Settings):
    """Trained here on `data`, or a user's own `file`."""

    architecture: ClassifierArchitecture | None = None
    file: Path | None = None  # a model card, or a bare .keras or .onnx file
    data: str | None = None  # digits, signs, mnist, cifar10, gtsrb, or an .npz file
    images: Path | None = None  # a folder to verify, in place of the data's test images
    description: str = "the user's images"  # for captions
    classes: list[str] | None = None
    training: ClassifierTraining = ClassifierTraining()
    layers: Annotated[list[NonNegativeInt], Field(min_length=1)] = [0, 1, COMPARED_LAYER]

    @model_validator(mode="after")
    def has_one_origin(self) -> Self:
        if (self.architecture is None) == (self.file is None):
            raise ValueError("give either 'architecture' or 'file'")
        if not (self.data or (self.file and self.images)):
            raise ValueError("give 'data' or, with a 'file', the 'images' to verify")
        return self

    @property
    def compared_layer(self) -> int:
        return COMPARED_LAYER if COMPARED_LAYER in self.layers else self.layers[0]


class Vgg16(Settings):
    weights: Path | None = None  # timm/vgg16.tv_in1k's model.safetensors, in place of a download
    images: PositiveInt = 1
    time_limit: PositiveFloat = 240  # seconds for each image and search


class VerificationStudy(Settings):
    images: PositiveInt = 5  # of each classifier, at each layer
    dims: PositiveInt | None = 20  # rounds of a layer search; null: those of Tables 5.1 and 5.2
    paths: Annotated[int, Field(ge=1, le=16)] = 1
    radius: Annotated[float, Field(gt=0, le=1)] = 1 / 255  # of the ball that is to be proved
    proved_regions: PositiveInt | None = 1  # the first of each image and layer; null: all
    region_seconds: PositiveFloat = 0.25  # of counted work, for each region's proof
    proof_seconds: PositiveFloat = 1.25  # for an image's ball, and for its one-pixel changes
    timed_images: PositiveInt = 1
    timed_rounds: PositiveInt | None = 3  # as `dims`; one candidate at a time takes 1 s a round
    retraining_images: NonNegativeInt = 40  # of the first classifier; 0 leaves retraining out
    vgg16: Vgg16 = Vgg16()
