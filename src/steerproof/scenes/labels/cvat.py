"""CVAT's XML, for video (tracks) and for images."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from steerproof.errors import InputError
from steerproof.scenes.labels.labels import Frame, Labels
from steerproof.scenes.labels.shapes import Shape, box, collect
from steerproof.sheets import read_text

KINDS = ("polygon", "polyline", "points", "box")


def read_cvat(file: Path) -> Labels:
    try:
        root = ElementTree.fromstring(read_text(file).lstrip())
    except DefusedXmlException:
        raise InputError(file, "declares XML entities, which CVAT never does") from None
    except ParseError as error:
        raise InputError(file, f"is not well-formed XML, or is truncated ({error})") from None
    if root.tag != "annotations":
        raise InputError(file, "is not CVAT's XML, whose root is <annotations>")
    try:
        shapes = list(_shapes(root))
    except KeyError as error:
        raise InputError(file, f"has a shape or image without the attribute {error}") from None
    except ValueError as error:
        raise InputError(file, f"has a frame, size or point that is no number ({error})") from None
    return collect(file, shapes)


def _shapes(root: Element) -> Iterator[Shape]:
    sides = [root.findtext(f"meta//original_size/{side}") for side in ("width", "height")]
    for track in root.findall("track"):
        for element in track:
            if element.tag in KINDS:
                yield _shape(element, int(element.attrib["frame"]), track.get("label", ""), sides)
    for image in root.findall("image"):
        for element in image:
            if element.tag in KINDS:
                sides = [image.get("width"), image.get("height")]
                yield _shape(element, image.attrib["name"], element.get("label", ""), sides)


def _shape(element: Element, frame: Frame, label: str, sides: list[str | None]) -> Shape:
    if element.tag == "box":
        left, top, right, bottom = (
            float(element.attrib[edge]) for edge in ("xtl", "ytl", "xbr", "ybr")
        )
        points = box(left, top, right, bottom, float(element.get("rotation", 0)))
    else:
        points = [float(part) for part in element.attrib["points"].replace(";", ",").split(",")]
    hidden = next((why for why in ("outside", "occluded") if element.get(why) == "1"), None)
    width, height = sides
    size = (float(width), float(height)) if width and height else None
    return Shape(frame, label, points, size, hidden)
