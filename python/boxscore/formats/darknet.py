"""The result.json of `darknet detector test ... -out result.json`."""

import json
import operator
import re
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Dataset, Ids, Images, Table
from boxscore.errors import InputError
from boxscore.formats.files import image_keys, read_text
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.labels import recoded
from boxscore.formats.per_image import ImageRows

# Darknet prints with sprintf, so it escapes no backslash and writes NaN as C does.
_FILE_NAME = re.compile(r'("filename"\s*:\s*")([^"\n]*\\[^"\n]*)"')
_ESCAPE = re.compile(r"\\(?:[\\/]|u[0-9a-fA-F]{4})")
_NOT_FINITE = re.compile(r'(?<=":)-?(?:nan|inf)(?:\(ind\))?(?=\s*[,}])')
_BOX = operator.itemgetter("center_x", "center_y", "width", "height")


def _accepts(source: Source) -> bool:
    head = source.head
    return head.startswith("[") and ('"relative_coordinates"' in head or '"objects"' in head)


def _escaped(found: re.Match[str]) -> str:
    is_raw = "\\" in _ESCAPE.sub("", found[2])
    return found[1] + (found[2].replace("\\", "/") if is_raw else found[2]) + '"'


def _compact(record: dict[str, Any]) -> Any:
    """A tuple for each box and object, which takes a fraction of a dict's memory."""
    if "center_x" in record:
        return _BOX(record)
    if "relative_coordinates" in record:
        cls = record["class_id"], record.get("name")
        return cls, *record["relative_coordinates"], record["confidence"]
    return record


def _read(source: Source, reading: Reading) -> Dataset:
    text = read_text(source.name)
    text = _FILE_NAME.sub(_escaped, text) if "\\" in text else text
    text = _NOT_FINITE.sub("NaN", text) if "nan" in text or "inf" in text else text
    try:
        frames = json.loads(text, object_hook=_compact)
        counts = [len(frame["objects"]) for frame in frames]
        objects = [each for frame in frames for each in frame["objects"]]
        classes = Ids.of(map(operator.itemgetter(0), objects))
        names = {int(id_): name and str(name).strip() for id_, name in classes.values}
        numbers = [np.fromiter(map(operator.itemgetter(at), objects), float) for at in range(1, 6)]
        by_name = all("filename" in frame for frame in frames)
        ids = [frame["filename" if by_name else "frame_id"] for frame in frames]
        images = Ids.of(image_keys(ids) if by_name else ids)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{source.name}: broken JSON: {error}. Did Darknet finish?") from None
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{source.name}: each frame needs 'objects', and each of those a numeric 'class_id', "
            f"'confidence' and 'relative_coordinates' ({type(error).__name__}: {error})."
        ) from None
    if len(images.values) < len(ids):
        twice = images.values[np.bincount(images.codes).argmax()]
        raise InputError(f"{source.name} has two frames for image {twice!r}. Keep one.")
    table = Table(
        ImageRows(source.name, ids, counts),
        np.full(len(objects), _core.HAS_BOX | _core.HAS_SCORE, np.uint16),
        Ids.of_runs(images.values, counts),
        recoded(classes.codes, [int(id_) for id_, _ in classes.values]),
        boxes=np.stack(numbers[:4], axis=1),
        scores=numbers[4],
        box_format="cxcywh",
    )
    listed = Images(images.values, ids_are_stems=by_name)
    return Dataset(table, listed, names, classes_are_indexes=True, relative=True)


RESULTS = Format("Darknet's result.json", _accepts, _read)
