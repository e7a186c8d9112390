"""A table with one row per box, read by the names of its columns: a data frame, or a CSV file."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.tables import NO_NUMBERS, Array, Dataset, Ids, Images, Origin, Table
from boxscore.errors import InputError
from boxscore.formats.files import image_keys
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.header import BOX_ROLES, CLASS_ROLES, Header
from boxscore.formats.labels import in_use, recoded, rows_where
from boxscore.formats.splits import choose_split, is_split, without

_BLANK = ("", "nan", "None", "<NA>")
_MARKS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class _Columns(NamedTuple):
    header: Header
    cells: Mapping[str, Array | Ids]
    origin: Origin

    def column(self, role: str) -> Array:
        cells = self.cells[role]
        return np.array(cells.values, object)[cells.codes] if isinstance(cells, Ids) else cells

    def refuse(self, role: str, row: int, expected: str) -> InputError:
        cell, name = self.column(role)[row], self.header.name_of(role)
        return InputError(f"{self.origin.locate(row)}: {name} must be {expected}, not '{cell}'.")

    def numbers(self, role: str, needed: Array | None = None) -> Array:
        """A blank cell is NaN, unless its row is `needed`."""
        cells = self.column(role)
        try:
            return cells.astype(float)
        except (TypeError, ValueError, OverflowError):
            numbers = np.full(len(cells), np.nan)
        for row, text in enumerate(map(str, cells)):
            try:
                numbers[row] = _MARKS.get(text.strip().lower()) or float(text)
            except ValueError:
                is_blank = text.strip() in _BLANK and (needed is None or not needed[row])
                if not is_blank and (needed is not None or text.strip().lower() not in _MARKS):
                    raise self.refuse(role, row, "a number") from None
        return numbers

    def texts(self, role: str) -> Ids:
        """Stripped, and "" where blank. A whole number loses the decimals of a float."""
        if not isinstance(ids := self.cells[role], Ids):
            try:
                ids = Ids.of(ids.tolist())
            except TypeError:
                raise self.refuse(role, 0, "one name or number in each row") from None
        texts = (re.sub(r"^(\d+)\.0*$", r"\1", str(each).strip()) for each in ids.values)
        return recoded(ids.codes, [text if text not in _BLANK else "" for text in texts])

    def classes(self) -> Ids:
        """Names rather than numbers, if there are both."""
        found = [self.texts(role) for role in CLASS_ROLES if role in self.cells]
        if len(found) > 1 and "name" in self.cells and not _settles(found[0], found[-1]):
            del found[-1]  # it is the name of something else, such as the object or its image
        for ids in found:
            if not all(map(_is_whole, filter(None, ids.values))):
                return ids
        ids = self.texts("class") if "class" in self.cells else found[0]
        return recoded(ids.codes, [int(text) if text else "" for text in ids.values])

    def images(self) -> Ids:
        ids = self.texts("image")
        if len(rows := ids.rows_with([""])):
            raise self.refuse("image", rows[0], "the image's name or id")
        # A video's frames share its file name, and several videos share their frames' numbers.
        are_frames = self.header.knows_images_by("frame")
        for role in filter(self.cells.__contains__, ("frame", "folder", "camera")):
            more = self.texts(role)
            if are_frames or not _settles(ids, more):
                ids = _joined(ids, more) if role == "frame" else _joined(more, ids)
        are_files = self.header.knows_images_by("file")
        if not are_files and all(_is_whole(id_) and id_ == str(int(id_)) for id_ in ids.values):
            return Ids(ids.codes, list(map(int, ids.values)))
        return recoded(ids.codes, image_keys(ids.values))

    def image_ids(self, images: Ids) -> dict[Any, int]:
        """By the images' names, if a second column gives each a number of its own."""
        ids = self.texts("id")
        if not (
            all(map(_is_whole, ids.values)) and _settles(ids, images) and _settles(images, ids)
        ):
            return {}
        rows = np.unique(images.codes, return_index=True)[1]
        return {images.values[images.codes[row]]: int(ids.values[ids.codes[row]]) for row in rows}

    def in_split(self, images: Ids, source: Source, reading: Reading) -> Array:
        """Marks the rows of the split that is to be scored, which may be all of them."""
        splits = self.texts("split") if "split" in self.cells else Ids.of([])
        has_several = source.is_truth and sum(map(is_split, splits.values)) > 1
        if not splits.values or not (reading.image_set or has_several):
            return np.ones(len(images.codes), bool)
        found = {
            name: [str(images.values[code]) for code in np.unique(images.codes[splits.codes == at])]
            for at, name in enumerate(splits.values)
        }
        chosen = choose_split(source.name, found, reading, source.partner)
        return np.asarray(splits.codes == splits.values.index(chosen))

    def boxes(self, labelled: Array) -> Array:
        if "bbox" not in self.cells:
            return np.stack([self.numbers(role, labelled) for role in BOX_ROLES], axis=1)
        boxes, cells = np.full((len(labelled), 4), np.nan), self.column("bbox")
        for row in np.flatnonzero(labelled).tolist():
            cell = cells[row]
            try:
                is_text = isinstance(cell, str)
                x, y, width, height = (
                    cell.strip("[]() ").replace(",", " ").split() if is_text else cell
                )
                boxes[row] = float(x), float(y), float(width), float(height)
            except (TypeError, ValueError):
                raise self.refuse("bbox", row, "four numbers") from None
        return boxes

    def image_sizes(self, images: Ids, boxes: Array, in_split: Array) -> Array:
        if not {"image height", "image width"} <= self.cells.keys():
            return NO_NUMBERS
        stated = np.stack([self.numbers("image height"), self.numbers("image width")], axis=1)
        sizes = np.full((len(images.values), 2), np.nan)
        sizes[images.codes[in_split]] = stated[in_split]
        # Beside corners, "width" and "height" may be the box's own.
        with np.errstate(invalid="ignore"):
            own = abs(stated[:, ::-1] - (boxes[:, 2:] - boxes[:, :2])) <= 0.02 * stated[:, ::-1]
        return NO_NUMBERS if own.size and own.mean() > 0.9 else np.where(sizes > 0, sizes, np.nan)


def _joined(outer: Ids, inner: Ids) -> Ids:
    """As paths. An outer one that already ends with the inner one is whole."""
    count = len(inner.values)
    pairs = Ids.of_integers(outer.codes.astype(np.int64) * count + inner.codes)
    paths = []
    for pair in pairs.values:
        start, end = outer.values[pair // count], inner.values[pair % count]
        is_whole = start.endswith((f"/{end}", f"\\{end}")) and not end.isdecimal()
        paths.append(start if is_whole else "/".join(filter(None, (start.rstrip("/"), end))))
    return recoded(pairs.codes, paths)


def _settles(first: Ids, second: Ids) -> bool:
    """Whether rows that agree in the first column always agree in the second."""
    chosen = np.empty(len(first.values), second.codes.dtype)
    chosen[first.codes] = second.codes
    return bool((chosen[first.codes] == second.codes).all())


def _is_whole(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) < 19


def to_dataset(
    header: Header,
    cells: Mapping[str, Array | Ids],
    origin: Origin,
    source: Source,
    reading: Reading,
) -> Dataset:
    """`cells` holds a column for each of the header's roles."""
    columns = _Columns(header, cells, origin)
    images, classes = columns.images(), columns.classes()
    labelled = rows_where(classes, lambda label: label != "")
    boxes = columns.boxes(labelled)
    # A row with neither a class nor a box lists an image with nothing in it.
    if len(stray := np.flatnonzero(~labelled)[np.nan_to_num(boxes[~labelled]).any(axis=1)]):
        role = next(each for each in ("class", *CLASS_ROLES) if each in cells)
        raise columns.refuse(role, stray[0], "the box's class")

    flags = np.full(len(boxes), _core.HAS_BOX, np.uint16)
    table = Table(origin, flags, images, classes, boxes, box_format=header.layout)
    relative = bool(labelled.any()) and not (abs(boxes) > 1.5).mean() > 0.01
    if source.is_truth:
        for role, flag in (("crowd", _core.CROWD), ("difficult", _core.DIFFICULT)):
            flags[columns.numbers(role) > 0 if role in cells else []] |= flag
        if "area" in cells and not relative:
            table.areas = columns.numbers("area")
            flags[~np.isnan(table.areas)] |= _core.HAS_AREA
    else:
        table.scores = columns.numbers("score", labelled)
        flags |= _core.HAS_SCORE

    by_name = any(isinstance(id_, str) for id_ in images.values)
    theirs = source.partner.table.image.values if source.partner else ()
    ids = columns.image_ids(images) if "id" in cells and set(map(type, theirs)) == {int} else {}
    in_split = columns.in_split(images, source, reading)
    sizes = columns.image_sizes(images, boxes, in_split)
    listed = Images(images.values, sizes, ids_are_stems=by_name, complete=False)
    if not in_split.all():
        scored = in_use(Ids(images.codes[in_split], images.values)).values
        listed = without(listed, set(images.values).difference(scored))
    if not (kept := labelled & in_split).all():
        table = table.take(np.flatnonzero(kept))
        table = replace(table, image=in_use(table.image), cls=in_use(table.cls))
    if ids:  # numbers may be ids or stems, which is settled as for a COCO file
        records = [{"file_name": f"{name}.jpg"} for name in listed.ids]
        table.image = recoded(table.image.codes, map(ids.get, table.image.values))
        numbers, aside = list(map(ids.get, listed.ids)), set(map(ids.get, listed.set_aside))
        listed = Images(numbers, listed.sizes, records.copy, complete=False, set_aside=aside)
    names = {label: label for label in table.cls.values if isinstance(label, str)}
    return Dataset(table, listed, names or None, relative=relative)


def _is_frame(source: Source) -> bool:
    return hasattr(source.value, "columns") and hasattr(source.value, "to_numpy")


def _read_frame(source: Source, reading: Reading) -> Dataset:
    frame = source.value
    levels = getattr(getattr(frame, "index", None), "names", ())  # pandas' alone
    if any(levels) and set(levels).isdisjoint(frame.columns):
        frame = frame.reset_index()
    keys = list(frame.columns)
    header = Header.of(keys)
    header.require(source)
    cells = {role: np.asarray(frame[keys[at]].to_numpy()) for role, at in header.places.items()}
    return to_dataset(header, cells, Origin(source.name), source, reading)


FRAME = Format("data frame", _is_frame, _read_frame)
