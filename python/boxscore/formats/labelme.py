"""A folder of labelme's files, one per image. X-AnyLabeling writes the same, with scores."""

import base64
import io
import itertools
import json
import math
import re
from functools import partial

import numpy as np

from boxscore.engine.tables import Array, Dataset, Record
from boxscore.errors import InputError, import_extra
from boxscore.formats.files import read_head, read_text
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.shapes import Drawing, Shape, drawn_at, ellipse, rectangle, to_dataset

# The picture's own bytes may come before the shapes.
_KEYS = re.compile(r'"(shapes|imagePath|imageData)"')


def _accepts(source: Source) -> bool:
    """Goes by the first few JSON files of the first folder that has any."""
    for _, folder in itertools.islice(source.folder.walk(), 8):
        if paths := list(folder.files({"json"}).values()):
            return any(_KEYS.search(read_head(path)) for path in paths[:3])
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
    label = "" if given["label"] is None else str(given["label"]).strip()
    is_box = kind == "rectangle"
    return Shape(label, points, is_box, pixels, given.get("group_id"), given.get("score"))


def _read(source: Source, reading: Reading) -> Dataset:
    drawings, skipped = [], []
    for key, path in source.folder.all_files({"json"}).items():
        text, shapes = read_text(path), []
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: broken JSON: {error}") from None
        if not isinstance(document, dict) or not {"shapes", "imagePath"} & document.keys():
            continue  # such as an export that was saved beside the labels
        with drawn_at(path):
            for given in document["shapes"]:
                if given["label"] != "__ignore__" and (shape := _shape(given)):
                    shapes.append(shape)
                else:
                    skipped.append(f"{path}: the {given.get('shape_type')} {given['label']!r}")
            height, width = (float(document.get(key) or 0) for key in ("imageHeight", "imageWidth"))
        drawings.append(Drawing(key, (height, width), path, shapes))

    # Among polygons, labelme takes a rectangle for a mask too.
    are_masks = reading.iou_type not in ("bbox", "obb")
    if are_masks and any(not shape.is_box for each in drawings for shape in each.shapes):
        for each in drawings:
            each.shapes[:] = [shape._replace(is_box=False) for shape in each.shapes]
    # labelme saves no file for an image in which nothing was drawn.
    return to_dataset(drawings, source, reading, skipped, complete=False)


FOLDER = Format("labelme", _accepts, _read)
