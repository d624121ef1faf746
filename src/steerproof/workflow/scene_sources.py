"""The catalogue's entries for scenes."""

from pathlib import Path
from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from steerproof.settings import Settings


class RenderedScene(Settings):
    road: Literal["straight", "curve"]
    frames: PositiveInt = 30


class SceneSource(Settings):
    folder: Path | None = None
    prepared: str | None = None  # a path in the mirror, or of a download
    rendered: RenderedScene | None = None
    labels: Path | None = None  # the corners, where they are not in the folder
    description: str = "own footage"  # for tables and captions

    @property
    def origin(self) -> str:
        return "built-in road, simulated" if self.rendered else self.description

    @model_validator(mode="after")
    def has_one_source(self) -> Self:
        if [self.folder, self.prepared, self.rendered].count(None) != 2:
            raise ValueError("give exactly one of folder, prepared and rendered")
        return self
