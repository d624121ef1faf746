"""How a classifier is trained."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from steerproof.settings import Settings

ClassifierArchitecture = Literal["mnist", "cifar10", "gtsrb"]


class ClassifierTraining(Settings):
    steps: PositiveInt = 400
    batch: PositiveInt = 32
    learning_rate: PositiveFloat = 3e-3
    shift: NonNegativeInt = 0  # pixels by which images are moved at random
    mirror: bool = False  # whether they are also flipped left to right
    exposure: Annotated[float, Field(ge=0, le=4)] = 0  # stops by which they are lit more or less
    lowest_accuracy: Annotated[float, Field(ge=0, le=1)] = 0  # on the test images, or it fails
