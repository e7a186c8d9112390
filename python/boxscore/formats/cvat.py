"""CVAT's XML 1.1, for images and for video."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from xml.etree.ElementTree import Element, ParseError, iterparse

import numpy as np

from boxscore.engine.tables import Array, Dataset
from boxscore.errors import InputError
from boxscore.formats.files import image_keys
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.shapes import Drawing, Shape, drawn_at, ellipse, rectangle, to_dataset
from boxscore.formats.splits import choose_split

_WITHOUT_AREA = ("points", "polyline", "skeleton", "cuboid")


def _accepts(source: Source) -> bool:
    return "<annotations" in source.head and "<object>" not in source.head


def _sections(path: str) -> Iterator[Element]:
    """Each <meta>, <image> and <track>, one at a time."""
    try:
        with open(path, "rb") as file:
            for _, element in iterparse(file):
                if element.tag in ("meta", "image", "track"):
                    yield element
                    element.clear()
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: broken XML: {error}") from None


def _pixels(runs: str, height: int, width: int) -> Array:
    """Runs go along the rows, and start with the background."""
    lengths = np.array(runs.split(","), np.int64)
    if not lengths.sum() == height * width <= 2**31:
        raise ValueError("the mask's runs do not add up to its size")
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(height, width)


def _shape(element: Element, owner: Mapping[str, str]) -> Shape | None:
    """`owner` has the label and the group: it is the shape itself, or its track."""
    given, pixels = {"rotation": "0", **element.attrib}, None

    def numbers(*keys: str) -> list[float]:
        return [float(given[key]) for key in keys]

    if element.tag == "box":
        points = rectangle(*numbers("xtl", "ytl", "xbr", "ybr", "rotation"))
    elif element.tag == "ellipse":
        points = ellipse(*numbers("cx", "cy", "rx", "ry", "rotation"))
    elif element.tag == "polygon":
        pairs = (pair.split(",") for pair in given["points"].split(";") if pair.strip())
        points = [value for x, y in pairs for value in (float(x), float(y))]
    elif element.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        points = rectangle(left, top, left + width, top + height)
        pixels = partial(_pixels, given["rle"], int(height), int(width))
    else:
        return None
    scores = (each.text for each in element if each.get("name") in ("score", "confidence"))
    score, group = next(scores, given.get("score")), owner.get("group_id", "0")
    label = owner["label"].strip()
    return Shape(
        label, points, element.tag == "box", pixels, None if group == "0" else group, score
    )


def _size(height: str | None, width: str | None) -> tuple[float, float]:
    return float(height or math.nan), float(width or math.nan)


def _read(source: Source, reading: Reading) -> Dataset:
    path, labels, skipped = source.name, [], []
    images: list[Drawing] = []
    frames: dict[int, list[Shape]] = {}
    subsets, videos, video_size = set(), set(), _size(None, None)
    for section in _sections(path):
        place = f"{path}, {section.tag} {section.get('name', section.get('id', ''))}".rstrip()
        subsets.add(subset := section.get("subset"))
        if subset and reading.image_set and not reading.split_among([subset]):
            continue
        with drawn_at(place):
            if section.tag == "meta":
                named = (each for each in section.iter("label") if each.find("parent") is None)
                labels = [each.findtext("name", "").strip() for each in named]
                sides = (section.findtext(f".//original_size/{key}") for key in ("height", "width"))
                video_size = _size(*sides)
                continue
            if section.tag == "image":
                size = _size(section.get("height"), section.get("width"))
                images.append(Drawing(section.attrib["name"], size, place, []))
            else:
                videos.add(section.get("task_id"))
            for element in section:
                if element.get("outside") == "1":
                    continue
                if element.tag in _WITHOUT_AREA:
                    skipped.append(f"{place}: <{element.tag}>")
                elif section.tag == "image" and (shape := _shape(element, element.attrib)):
                    images[-1].shapes.append(shape)
                elif section.tag == "track" and (shape := _shape(element, section.attrib)):
                    frames.setdefault(int(element.attrib["frame"]), []).append(shape)
    if splits := dict.fromkeys(sorted(filter(None, subsets)), ()):
        choose_split(path, splits, reading, None)  # which refuses unless one is left
    if len(videos) > 1:
        raise InputError(f"{path} holds the tracks of several videos. Export each task by itself.")

    for frame, shapes in frames.items():
        images.append(Drawing(f"frame_{frame:06}", video_size, f"{path}, frame {frame}", shapes))
    keys = image_keys(each.key for each in images)
    images = [each._replace(key=key) for key, each in zip(keys, images, strict=True)]
    return to_dataset(images, source, reading, skipped, filter(None, labels), complete=not videos)


XML = Format("CVAT XML", _accepts, _read)
