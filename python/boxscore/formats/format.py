"""What a format is, and what it is given to read."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from boxscore.arguments import choice
from boxscore.engine.tables import BOX_FORMATS, Dataset
from boxscore.errors import InputError
from boxscore.formats.files import read_head
from boxscore.runtime import once

if TYPE_CHECKING:
    from boxscore.formats.listing import Folder

TRUTH, DETECTIONS = "the ground truth", "the detections"
_SIDE_FORMATS = (*BOX_FORMATS, *(f"relative-{name}" for name in BOX_FORMATS))


def box_layouts(iou_type: str, **options: str | None) -> dict[str, Any]:
    """Checks and returns `box_format`, and the options for one side's."""
    for name, layout in options.items():
        if layout:
            choice(name, layout, BOX_FORMATS if name == "box_format" else _SIDE_FORMATS)
        # One of these is the default, and the other says what is so.
        if layout and iou_type == "obb" and layout not in ("xyxy", "cxcywh"):
            raise InputError(
                f"{name}={layout!r} does not apply to rotated boxes, which are cx, cy, width, "
                "height and radians, or four corners. Convert them to that, and leave it out."
            )
    return options


def split_named(wanted: str, splits: Iterable[str]) -> str | None:
    """In any case. The validation split goes by several names."""
    known, aliases = {name.lower(): name for name in splits}, ("val", "valid", "validation")
    spellings = (wanted.lower(), *aliases * (wanted.lower() in aliases))
    return next((known[each] for each in spellings if each in known), None)


@dataclass(eq=False, repr=False)
class Reading:
    """The options that bear on reading."""

    iou_type: str
    threads: int
    box_format: str | None = None
    truth_box_format: str | None = None
    score_column: str | None = None
    image_set: str | None = None
    detection_box_format: str | None = None
    has_split: bool = False
    """Whether either side has turned out to have the `image_set`."""

    def split_among(self, splits: Iterable[str]) -> str | None:
        """The one that `image_set` names."""
        found = split_named(self.image_set, splits) if self.image_set else None
        self.has_split |= found is not None
        return found

    def _own(self, is_truth: bool) -> str:
        return (self.truth_box_format if is_truth else self.detection_box_format) or ""

    def own_box_format(self, *, is_truth: bool) -> str | None:
        """The layout that was given for this side alone, less any "relative-"."""
        return self._own(is_truth).removeprefix("relative-") or None

    def is_relative(self, *, is_truth: bool) -> bool:
        return self._own(is_truth).startswith("relative-")

    def memory_format(self, *, is_truth: bool) -> str:
        return self._own(is_truth) or self.box_format or "xyxy"


class Source:
    """One side's input. Each look at it is taken once, however many formats ask."""

    def __init__(self, value: Any, *, is_truth: bool) -> None:
        self.value, self.is_truth = value, is_truth
        self.side = TRUTH if is_truth else DETECTIONS
        self.other: Source | None = None
        self.format: Format | None = None
        self.dataset: Dataset | None = None
        """Once it is read. The detections come first, so the truth's reader can consult them."""
        if isinstance(value, str | os.PathLike):
            self.name = os.fsdecode(value)
            self.kind = "folder" if os.path.isdir(value) else "file"
        else:
            self.name, self.kind = self.side, "memory"
        self.suffix = os.path.splitext(self.name)[1].lower() if self.kind == "file" else ""

    @property
    def partner(self) -> Dataset | None:
        return self.other.dataset if self.other else None

    @once
    def folder(self) -> "Folder":
        from boxscore.formats.listing import Folder  # pathlib is slow to import

        return Folder(self.name)

    @once
    def head(self) -> str:
        return read_head(self.name, 4096) if self.kind == "file" else ""

    def shows(self, sign: str) -> bool:
        return sign in self.head if sign[0] == '"' else sign in (self.kind, self.suffix)


class Format(NamedTuple):
    name: str
    accepts: Callable[[Source], bool]
    """A cheap look: at names, types, `source.head` or `source.folder`."""
    read: Callable[[Source, Reading], Dataset]
    options: tuple[str, ...] = ()
    """Which of "box_format" and "score_column" it heeds."""
