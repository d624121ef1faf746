"""The config's schema. Each stage's section is defined beside that stage's code."""

from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, model_validator

from steerproof.billboard.settings import BillboardStudy
from steerproof.errors import InputError, explain
from steerproof.models.settings import DriveSource, ModelSource
from steerproof.physical.settings import PhysicalStudy
from steerproof.prove.settings import ProofStudy
from steerproof.settings import Name, Settings
from steerproof.verify.settings import ClassifierSource, VerificationStudy
from steerproof.workflow.scene_sources import SceneSource


class Catalogue(Settings):
    """All that a study could use. Snakemake merges these mappings across config files."""

    scenes: dict[Name, SceneSource] = {}
    drives: dict[Name, DriveSource] = {}
    models: dict[Name, ModelSource] = {}
    classifiers: dict[Name, ClassifierSource] = {}


class Study(Settings):
    """What one study does use. Snakemake replaces these lists."""

    study: Name
    seed: int = 0
    mirror: Path | None = None
    catalogue: Catalogue
    scenes: list[Name]
    models: list[Name]
    classifiers: list[Name]
    billboard: BillboardStudy = BillboardStudy()
    verification: VerificationStudy = VerificationStudy()
    physical: PhysicalStudy = PhysicalStudy()
    proofs: ProofStudy = ProofStudy()

    @model_validator(mode="after")
    def selections_are_in_the_catalogue(self) -> Self:
        return self


def read_study(config: dict[str, Any]) -> Study:
    try:
        return Study.model_validate(config)
    except ValidationError as error:
        raise InputError("config", explain(error)) from None
