"""The two JSON formats: LabelMe's file for each frame, and COCO's one for all."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from steerproof.errors import InputError, explain
from steerproof.scenes.labels.labels import Labels
from steerproof.scenes.labels.shapes import Shape, box, collect
from steerproof.sheets import read_text


class LabelMeShape(BaseModel):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    flags: dict[str, Any] | None = None


class LabelMe(BaseModel):
    shapes: list[LabelMeShape]
    path: str = Field(alias="imagePath")
    width: float | None = Field(None, alias="imageWidth")
    height: float | None = Field(None, alias="imageHeight")

    def drawn(self, file: Path) -> Iterator[Shape]:
        size = (self.width, self.height) if self.width and self.height else None
        for shape in self.shapes:
            points = [value for point in shape.points for value in point]
            if shape.shape_type == "rectangle" and len(points) == 4:
                points = box(*points)
            yield Shape(self.path, shape.label, points, size, _occluded(shape.flags))


class CocoImage(BaseModel):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class CocoCategory(BaseModel):
    id: int | str
    name: str


class CocoAnnotation(BaseModel):
    image_id: int | str
    category_id: int | str = ""
    segmentation: list[list[float]] | dict[str, Any] | None = None  # polygons, or a mask
    bbox: tuple[float, float, float, float] | tuple[()] | None = None
    attributes: dict[str, Any] | None = None


class Coco(BaseModel):
    images: list[CocoImage]
    annotations: list[CocoAnnotation]
    categories: list[CocoCategory] = []

    def drawn(self, file: Path) -> Iterator[Shape]:
        images = {image.id: image for image in self.images}
        names = {category.id: category.name for category in self.categories}
        for found in self.annotations:
            if (image := images.get(found.image_id)) is None:
                raise InputError(file, f"annotates image {found.image_id}, which it does not list")
            points = []  # a mask has no corners
            if found.segmentation and isinstance(found.segmentation, list):
                points = [value for polygon in found.segmentation for value in polygon]
            elif found.bbox and not found.segmentation:
                x, y, width, height = found.bbox
                points = box(x, y, x + width, y + height)
            label = names.get(found.category_id, str(found.category_id))
            size = (image.width, image.height) if image.width and image.height else None
            yield Shape(image.file_name, label, points, size, _occluded(found.attributes))


def read_polygons(files: Sequence[Path]) -> Labels:
    shapes = [shape for file in files for shape in _document(file).drawn(file)]
    return collect(files[0] if len(files) == 1 else files[0].parent, shapes)


def _document(file: Path) -> LabelMe | Coco:
    text = read_text(file)
    try:
        content = from_json(text)  # refuses nesting deeper than 200
    except ValueError as error:
        raise InputError(file, f"is not valid JSON, or is truncated ({error})") from None
    if not isinstance(content, dict) or not content.keys() & {"shapes", "annotations"}:
        raise InputError(file, "is neither LabelMe's JSON (shapes) nor COCO's (annotations)")
    try:
        return (LabelMe if "shapes" in content else Coco).model_validate(content)
    except ValidationError as error:
        raise InputError(file, explain(error)[:300]) from None


def _occluded(flags: dict[str, Any] | None) -> str | None:
    return "occluded" if (flags or {}).get("occluded") in (True, "true", "1") else None
