"""A table with one row per box, read by the names of its columns: a data frame, or a CSV file."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.tables import (
    NO_NUMBERS,
    Array,
    Dataset,
    Ids,
    Images,
    Origin,
    Table,
    look_up,
    positions_of,
)
from boxscore.errors import InputError
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.labels import recoded
from boxscore.formats.named import image_keys

# Each role's names, the likeliest first, in lower case and with nothing between words.
_FILE_NAMES = "filename imagename imagepath filepath imagefile imgname imgpath file path"
_ROLES = {
    "image": f"{_FILE_NAMES} imageid imgid image img frame frameid frameindex",
    "name": "classname labelname categoryname name",
    "class": "class label category classid categoryid labelid cls labels",
    "score": "score confidence conf probability prob confidencescore scores",
    "crowd": "iscrowd isgroupof",
    "difficult": "difficult",
    "area": "area",
    "image width": "imagewidth imgwidth imgw width w",
    "image height": "imageheight imgheight imgh height h",
}
_CORNERS = "xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom"
_BOXES = (
    *(("xyxy", names) for names in (*_CORNERS, "xtl ytl xbr ybr", "minx miny maxx maxy")),
    *(
        (layout, f"{place} {size}")
        for size in ("bboxwidth bboxheight", "bboxw bboxh", "w h", "width height")
        for layout, places in (
            ("cxcywh", ("xcenter ycenter", "centerx centery", "cx cy", "xc yc")),
            ("xywh", ("bboxx bboxy", "xmin ymin", "x1 y1", "left top", "x y")),
        )
        for place in places
    ),
    ("xywh", "bbox"),
)
_BOX_ROLES = ("box 0", "box 1", "box 2", "box 3")
TEXT_ROLES = ("image", "name", "class", "bbox")
_BLANK = ("", "nan", "None", "<NA>")
_MARKS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class Header(NamedTuple):
    names: list[str]
    places: dict[str, int]
    """Each role's column."""
    layout: str

    @classmethod
    def of(cls, cells: Iterable[Any]) -> "Header":
        names = [str(cell).strip() for cell in cells]
        free: dict[str, int] = {}
        for at, name in enumerate(names):
            free.setdefault(_plain(name), at)
        layout, box = next(
            ((how, each.split()) for how, each in _BOXES if set(each.split()) <= free.keys()),
            ("", []),
        )
        roles = _BOX_ROLES if len(box) == 4 else box
        places = {role: free.pop(name) for role, name in zip(roles, box, strict=True)}
        for role, known in _ROLES.items():
            if found := next((name for name in known.split() if name in free), None):
                places[role] = free.pop(found)
        # "name" comes first where it is the image's, and later where it is the class's.
        if "image" not in places and "class" in places and places.get("name") == 0:
            places["image"] = places.pop("name")
        return cls(names, places, layout)

    def require(self, source: Source) -> None:
        needs = {
            "the box, such as xmin, ymin, xmax and ymax": bool(self.layout),
            "the image, such as filename or image_id": "image" in self.places,
            "the class, such as class or label": bool({"class", "name"} & self.places.keys()),
            "the score, such as score or confidence": source.is_truth or "score" in self.places,
        }
        for what, is_met in needs.items():
            if not is_met:
                raise InputError(
                    f"{source.name} has no column for {what}. Its columns are "
                    f"{', '.join(self.names)[:300] or 'not named'}. Name them in the first row."
                )
        plain = list(map(_plain, self.names))
        for at in self.places.values():
            if plain.count(plain[at]) > 1:
                raise InputError(f"{source.name} has two columns {self.names[at]!r}. Remove one.")


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)$|[\W_]", "", name.lower())


class _Columns(NamedTuple):
    header: Header
    cells: Mapping[str, Array]
    origin: Origin

    def refuse(self, role: str, row: int, expected: str) -> InputError:
        cell, name = self.cells[role][row], self.header.names[self.header.places[role]]
        return InputError(f"{self.origin.locate(row)}: {name} must be {expected}, not '{cell}'.")

    def numbers(self, role: str, needed: Array | None = None) -> Array:
        """A blank cell is NaN, unless its row is `needed`."""
        cells = self.cells[role]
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
        cells = self.cells[role].tolist()
        try:
            values = list(dict.fromkeys(cells))
        except TypeError:
            raise self.refuse(role, 0, "one name or number in each row") from None
        ids = Ids(look_up(cells, positions_of(values)), values)
        texts = (re.sub(r"^(\d+)\.0*$", r"\1", str(each).strip()) for each in ids.values)
        return recoded(ids, [text if text not in _BLANK else "" for text in texts])

    def classes(self) -> Ids:
        """Names rather than numbers, if there are both."""
        found = [self.texts(role) for role in ("name", "class") if role in self.cells]
        for ids in found:
            if not all(map(_is_whole, filter(None, ids.values))):
                return ids
        return recoded(found[-1], [int(text) if text else "" for text in found[-1].values])

    def images(self) -> Ids:
        ids = self.texts("image")
        if len(rows := ids.rows_with([""])):
            raise self.refuse("image", rows[0], "the image's name or id")
        are_files = _plain(self.header.names[self.header.places["image"]]) in _FILE_NAMES.split()
        if not are_files and all(_is_whole(id_) and id_ == str(int(id_)) for id_ in ids.values):
            return Ids(ids.codes, list(map(int, ids.values)))
        return recoded(ids, image_keys(ids.values))

    def boxes(self, labelled: Array) -> Array:
        if "bbox" not in self.cells:
            return np.stack([self.numbers(role, labelled) for role in _BOX_ROLES], axis=1)
        boxes = np.full((len(labelled), 4), np.nan)
        for row in np.flatnonzero(labelled).tolist():
            cell = self.cells["bbox"][row]
            try:
                is_text = isinstance(cell, str)
                x, y, width, height = (
                    cell.strip("[]() ").replace(",", " ").split() if is_text else cell
                )
                boxes[row] = float(x), float(y), float(width), float(height)
            except (TypeError, ValueError):
                raise self.refuse("bbox", row, "four numbers") from None
        return boxes

    def image_sizes(self, images: Ids, boxes: Array) -> Array:
        if not {"image height", "image width"} <= self.cells.keys():
            return NO_NUMBERS
        stated = np.stack([self.numbers("image height"), self.numbers("image width")], axis=1)
        sizes = np.full((len(images.values), 2), np.nan)
        sizes[images.codes] = stated
        # Beside corners, "width" and "height" may be the box's own.
        with np.errstate(invalid="ignore"):
            own = abs(stated[:, ::-1] - (boxes[:, 2:] - boxes[:, :2])) <= 0.02 * stated[:, ::-1]
        return NO_NUMBERS if own.size and own.mean() > 0.9 else np.where(sizes > 0, sizes, np.nan)


def _is_whole(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) < 19


def to_dataset(
    header: Header, cells: Mapping[str, Array], origin: Origin, source: Source
) -> Dataset:
    """`cells` holds a column for each of the header's roles."""
    columns = _Columns(header, cells, origin)
    images, classes = columns.images(), columns.classes()
    labelled = np.array([label != "" for label in classes.values], bool)[classes.codes]
    boxes = columns.boxes(labelled)
    # A row with neither a class nor a box lists an image with nothing in it.
    if len(stray := np.flatnonzero(~labelled)[np.nan_to_num(boxes[~labelled]).any(axis=1)]):
        raise columns.refuse("class" if "class" in cells else "name", stray[0], "the box's class")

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
    if not labelled.all():
        table = table.take(np.flatnonzero(labelled))
        used = Ids.of_integers(table.cls.codes)
        table = replace(table, cls=Ids(used.codes, [classes.values[at] for at in used.values]))

    by_name = any(isinstance(id_, str) for id_ in images.values)
    sizes = columns.image_sizes(images, boxes)
    listed = Images(images.values, sizes, ids_are_stems=by_name, complete=False)
    names = {label: label for label in table.cls.values if isinstance(label, str)}
    return Dataset(table, listed, names or None, relative=relative)


def _is_frame(source: Source) -> bool:
    return hasattr(source.value, "columns") and hasattr(source.value, "to_numpy")


def _read_frame(source: Source, reading: Reading) -> Dataset:
    frame = source.value
    keys = list(frame.columns)
    header = Header.of(keys)
    if "image" not in header.places and getattr(getattr(frame, "index", None), "name", None):
        return _read_frame(Source(frame.reset_index(), is_truth=source.is_truth), reading)
    header.require(source)
    cells = {role: np.asarray(frame[keys[at]].to_numpy()) for role, at in header.places.items()}
    return to_dataset(header, cells, Origin(source.name), source)


FRAME = Format("data frame", _is_frame, _read_frame)
