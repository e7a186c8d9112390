"""A folder of labelme's files, one per image. X-AnyLabeling writes the same, with scores."""

import base64
import io
import itertools
import json
import math
import os
from functools import partial
from typing import Any

import numpy as np

from boxscore.engine.tables import Array, Dataset, Record
from boxscore.errors import InputError, import_extra
from boxscore.formats.files import read_text
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.shapes import FAULTS, Drawing, Shape, ellipse, malformed, rectangle


def _is_labelme(path: str) -> bool:
    """The picture's own bytes may come before the shapes, so both ends are looked at."""
    with open(path, "rb") as file:
        ends = file.read(4096)
        file.seek(max(0, os.path.getsize(path) - 4096))
        ends = (ends + file.read()).replace(b"\0", b"")  # in UTF-16 too
    return b'"shapes"' in ends or b'"imagePath"' in ends


def _accepts(source: Source) -> bool:
    """Goes by the first few JSON files of the first folder that has any."""
    for _, folder in itertools.islice(source.folder.walk(), 8):
        if paths := list(folder.files({"json"}).values()):
            return any(map(_is_labelme, filter(os.path.isfile, paths[:3])))
        # Other formats keep their labels in such files and folders, and pictures elsewhere.
        labels = set(folder.files({"txt", "xml", "yaml"})) - {"labels", "classes", "README"}
        if labels or "labels" in folder.folders:
            break
    return False


def _pixels(text: str) -> Array:
    pictures = import_extra("PIL.Image", "Pillow", "Reading labelme's masks")
    try:
        return np.asarray(pictures.open(io.BytesIO(base64.b64decode(text))).convert("L"))
    except (OSError, SyntaxError, pictures.DecompressionBombError) as error:
        raise ValueError(f"its mask is no picture: {error}") from None


def _shape(given: Record) -> Shape | None:
    kind, pixels = given.get("shape_type") or "polygon", None
    points = [value for x, y in given["points"] for value in (float(x), float(y))]
    if kind == "rectangle" and len(points) != 8:
        x1, y1, x2, y2 = points
        points = rectangle(x1, y1, x2, y2)
    elif kind == "circle":
        x, y, edge_x, edge_y = points
        points = ellipse(x, y, *[math.hypot(edge_x - x, edge_y - y)] * 2)
    elif kind == "mask":  # its corners are its first and its last pixel
        x1, y1, x2, y2 = map(int, points)
        points, pixels = rectangle(x1, y1, x2 + 1, y2 + 1), partial(_pixels, given["mask"])
    elif kind not in ("polygon", "rectangle", "oriented_rectangle", "rotation"):
        return None
    label, is_box = (
        "" if given["label"] is None else str(given["label"]).strip(),
        kind == "rectangle",
    )
    return Shape(label, points, is_box, pixels, given.get("group_id"), given.get("score"))


def _load(path: str) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: broken JSON: {error}") from None


def _read(source: Source, reading: Reading) -> Dataset:
    drawing, images = Drawing(source, reading), []
    for key, path in source.folder.all_files({"json"}).items():
        document = _load(path)
        if not isinstance(document, dict) or not {"shapes", "imagePath"} & document.keys():
            continue  # such as an export that was saved beside the labels
        try:
            shapes = []
            for given in document["shapes"]:
                if given["label"] != "__ignore__" and (shape := _shape(given)):
                    shapes.append(shape)
                else:
                    drawing.skip(path, f"the {given.get('shape_type')} {given['label']!r}")
            height, width = (float(document.get(key) or 0) for key in ("imageHeight", "imageWidth"))
        except FAULTS as error:
            raise malformed(path, error) from None
        images.append((key, (height, width), path, shapes))

    # Among polygons, labelme takes a rectangle for a mask too.
    are_masks = reading.iou_type not in ("bbox", "obb")
    are_masks &= any(not shape.is_box for *_, shapes in images for shape in shapes)
    for key, size, path, shapes in images:
        drawn = [shape._replace(is_box=False) for shape in shapes] if are_masks else shapes
        try:
            drawing.add(key, size, path, drawn)
        except FAULTS as error:
            raise malformed(path, error) from None
    # labelme saves no file for an image in which nothing was drawn.
    return drawing.to_dataset(complete=False)


FOLDER = Format("labelme", _accepts, _read)
