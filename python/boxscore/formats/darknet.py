"""The result.json of `darknet detector test ... -out result.json`."""

import json
import operator
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxscore.engine.tables import Array, Dataset, Ids, Images, Origin, Table
from boxscore.errors import InputError
from boxscore.formats.files import read_text
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.labels import detection_flags, recoded
from boxscore.formats.named import image_keys

# Darknet prints with sprintf, so it escapes no backslash and writes NaN as C does.
_FILE_NAME = re.compile(r'("filename"\s*:\s*")([^"\n]*\\[^"\n]*)"')
_ESCAPE = re.compile(r"\\(?:[\\/]|u[0-9a-fA-F]{4})")
_NOT_FINITE = re.compile(r'(?<=":)-?(?:nan|inf)(?:\(ind\))?(?=\s*[,}])')
_BOX = operator.itemgetter("center_x", "center_y", "width", "height")


@dataclass(eq=False, repr=False)
class _Frames(Origin):
    ends: Array

    def locate(self, row: int) -> str:
        at = int(np.searchsorted(self.ends, row, "right"))
        return f"{self.name}, frame {at}, object {row - (self.ends[at - 1] if at else 0)}"


def _accepts(source: Source) -> bool:
    head = source.head.replace(b"\0", b"")  # in UTF-16 too
    is_list = head.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"[")
    has_keys = b'"relative_coordinates"' in head or (b'"frame_id"' in head and b'"objects"' in head)
    return is_list and has_keys and not source.is_truth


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
        _Frames(source.name, np.cumsum(counts)),
        detection_flags(len(objects)),
        Ids.of_runs(images.values, counts),
        recoded(classes, [int(id_) for id_, _ in classes.values]),
        boxes=np.stack(numbers[:4], axis=1),
        scores=numbers[4],
        box_format="cxcywh",
    )
    listed = Images(images.values, ids_are_stems=by_name)
    return Dataset(table, listed, names, classes_are_indexes=True, relative=True)


RESULTS = Format("Darknet's result.json", _accepts, _read)
