"""What each column of a table of boxes means, going by its name."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from boxscore.errors import InputError
from boxscore.formats.format import Source

# Each role's names, the likeliest first, in lower case and with nothing between words.
_FILE_NAMES = "filename imagename imagepath filepath imagefile imgname imgpath file path"
_ROLES = {
    "image": f"{_FILE_NAMES} imageid imgid image img",
    "id": "imageid imgid",
    "frame": "frame frameid frameindex frameidx framenumber framenum videoframe",
    "folder": "folder directory dir path video videoname videoid sequence seq clip",
    "camera": "camera cameraid cam",
    "split": "split subset set",
    "class name": "classname labelname categoryname",
    "class": "class label category classid categoryid labelid cls labels",
    "name": "name",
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
BOX_ROLES = ("box 0", "box 1", "box 2", "box 3")
CLASS_ROLES = ("class name", "class", "name")
TEXT_ROLES = ("image", "id", "frame", "folder", "camera", "split", *CLASS_ROLES, "bbox")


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
        roles = BOX_ROLES if len(box) == 4 else box
        places = {role: free.pop(name) for role, name in zip(roles, box, strict=True)}
        for role, known in _ROLES.items():
            if found := next((name for name in known.split() if name in free), None):
                places[role] = free.pop(found)
        if "image" not in places and "frame" in places:
            places["image"] = places.pop("frame")
        # "name" comes first where it is the image's, and later where it is the class's.
        has_class = "class" in places or "class name" in places
        if "image" not in places and has_class and places.get("name") == 0:
            places["image"] = places.pop("name")
        return cls(names, places, layout)

    def name_of(self, role: str) -> str:
        return self.names[self.places[role]]

    def knows_images_by(self, role: str) -> bool:
        """Whether the images' column holds a "file" name, or the number of a "frame"."""
        names = _FILE_NAMES if role == "file" else _ROLES[role]
        return _plain(self.name_of("image")) in names.split()

    def require(self, source: Source) -> None:
        needs = {
            "the box, such as xmin, ymin, xmax and ymax": bool(self.layout),
            "the image, such as filename or image_id": "image" in self.places,
            "the class, such as class or label": bool(self.places.keys() & CLASS_ROLES),
            "the score, such as score or confidence": source.is_truth or "score" in self.places,
        }
        for what, is_met in needs.items():
            if not is_met:
                raise InputError(
                    f"{source.name} has no column for {what}. Its columns are "
                    f"{', '.join(self.names)[:300] or 'not named'}. Add or rename one."
                )
        plain = list(map(_plain, self.names))
        for at in self.places.values():
            if plain.count(plain[at]) > 1:
                raise InputError(f"{source.name} has two columns {self.names[at]!r}. Remove one.")


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)$|[\W_]", "", name.lower())
