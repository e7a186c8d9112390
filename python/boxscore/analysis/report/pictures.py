"""Finds the picture of an image, and cuts out the part around some boxes."""

import base64
import io
import os
import warnings
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boxscore.engine.scene import Scene
from boxscore.engine.tables import Array, Places
from boxscore.errors import InputError
from boxscore.formats.file_names import FileNames
from boxscore.formats.files import PICTURE_SUFFIXES
from boxscore.formats.listing import Folder
from boxscore.formats.pictures import lies_on_its_side, pillow_for
from boxscore.runtime import PathLike

Source = PathLike | Mapping[Any, PathLike]
"""A folder of pictures, or {image id: path}."""

SHAPE = np.array([4, 3])
"""Of every crop: its width to its height."""
_CONTEXT, _LEAST_WIDTH = 1.5, 64


class Crop(NamedTuple):
    address: str | None
    """The JPEG as a data: URL. None if the picture is missing or broken."""
    scale: Array
    corner: Array
    """A point times `scale`, less `corner`, is in units of which the crop is `SHAPE` large."""


class Pictures:
    """From `source`, or else the folder given to evaluate(), or else beside the ground truth."""

    def __init__(self, scene: Scene, source: Source | None) -> None:
        self._scene, self.positions = scene, Places(scene.image_ids)
        self._records = scene.image_fields.records or [{}] * len(scene.image_ids)
        self.can_be_read = find_spec("PIL") is not None
        self.paths: Mapping[Any, PathLike]
        if isinstance(source, Mapping):
            self.paths = {id_: source[id_] for id_ in scene.image_ids if id_ in source}
        elif source is None:
            self.paths = self._in(scene.picture_folder) or self._beside_truth()
        elif isinstance(source, str | os.PathLike) and os.path.exists(source):
            self.paths = self._in(source) or self._beside_truth()
        else:
            raise InputError(
                f"there is no folder {source!s:.200}. Give the folder of pictures with --images "
                "(images), or from Python {image id: path}."
            )

    def name(self, image: Any) -> Any:
        record = self._records[self.positions[image]]
        # LVIS names its pictures only by their addresses.
        names = record.get("file_name"), record.get("coco_url")
        return next((each for each in names if each and isinstance(each, str)), image)

    def _in(self, folder: PathLike | None, nested: bool = True) -> dict[Any, str]:
        """Only files that the folder lists, so no name in the labels can lead out of it."""
        try:
            top = Folder(folder) if folder else None
            paths = (top.all_files if nested else top.files)(PICTURE_SUFFIXES) if top else {}
        except OSError:
            return {}
        ids = self._scene.image_ids if paths else []
        fitting = zip(ids, FileNames(paths).find_each(map(self.name, ids)), strict=True)
        return {id_: paths[key] for id_, key in fitting if key}

    def _beside_truth(self) -> Mapping[Any, str]:
        known = self._scene.pictures
        labels = Path(self._scene.truth.table.origin.name).absolute()
        if known or not os.path.exists(labels):
            return known
        if not labels.is_dir():
            return self._in(labels.parent, nested=False) or self._in(labels.parent / "images")
        above = labels.parent
        places = (
            labels,
            above / "JPEGImages",
            above / "images",
            above.parent / "images" / labels.name,
        )
        return next(filter(None, map(self._in, places)), {})

    def crop(self, image: Any, outlines: list[Array], width: int, whole: bool = False) -> Crop:
        """Around these outlines, or else of the whole picture. `width` is in pixels."""
        sizes = self._scene.image_sizes
        stated = sizes[self.positions[image], ::-1] if len(sizes) else np.full(2, np.nan)
        needed = np.inf
        if (stated > 0).all():
            _, unit = _window([] if whole else outlines, stated)
            needed = stated.max() * width / (unit * SHAPE[0])
        picture = _open(self.paths[image], stated, needed) if image in self.paths else None
        size, scale = stated if picture is None else np.array(picture.size, float), np.ones(2)
        if not self._scene.sized and all(np.abs(each).max() < 1.5 for each in outlines):
            scale = np.nan_to_num(size, nan=1000)
        elif _same_shape(stated, size):  # it may be a smaller copy
            scale = size / stated
        corner, unit = _window([] if whole else [each * scale for each in outlines], size)
        address = picture and _encoded(picture, corner, unit, width)
        return Crop(address, scale / unit, corner / unit)


def _same_shape(first: Array, second: Array) -> bool:
    return bool((first > 0).all() and abs(first[0] * second[1] / first[1] / second[0] - 1) < 0.02)


def _open(path: PathLike, stated: Array, needed: float) -> Any:
    """In RGB and turned as Exif says, unless the labels state the size from before that turn.

    A JPEG is decoded faster at a smaller size, down to a longer side of `needed` pixels.
    """
    from PIL import Image, ImageOps

    try:
        if not os.path.isfile(path):
            return None
        with warnings.catch_warnings(), pillow_for(os.fspath(path)).open(path) as file:
            warnings.simplefilter("ignore")
            on_its_side = lies_on_its_side(file.getexif())
            stored = np.array(file.size)
            fits, fits_turned = _same_shape(stated, stored), _same_shape(stated, stored[::-1])
            if needed < stored.max() and (fits_turned if on_its_side else fits):
                file.draft(None, tuple(np.ceil(stored * needed / stored.max()).astype(int)))
            as_stored = on_its_side and fits and not fits_turned
            picture: Any = file if as_stored else ImageOps.exif_transpose(file)
            if picture.mode[0] in "IF":  # more than 8 bits, which convert() would clip
                values = np.nan_to_num(np.asarray(picture, np.float32))
                values -= values.min()
                picture = Image.fromarray((values * (255 / (values.max() or 1))).astype(np.uint8))
            return picture.convert("RGB")
    except Exception:  # Pillow's decoders raise many kinds, and none is worth losing the page
        return None


def _window(outlines: list[Array], size: Array) -> tuple[Array, float]:
    """The top left corner of the part to show, and its size as a multiple of `SHAPE`."""
    size = np.where(size > 0, size, np.inf)
    points = np.vstack(outlines or [np.zeros(2), np.nan_to_num(size, posinf=1000)])
    low, high = (np.clip(each, 0, size) for each in (points.min(axis=0), points.max(axis=0)))
    tight = ((high - low) / SHAPE).max()
    roomy = max(tight * _CONTEXT, _LEAST_WIDTH / SHAPE[0])
    # Context gives way, so that the picture fills the crop where the boxes allow it.
    unit = max(min(roomy, (size / SHAPE).min()), tight)
    spare = size - unit * SHAPE
    corner = np.clip((low + high - unit * SHAPE) / 2, 0, spare.clip(0))
    return np.where(spare < 0, spare / 2, corner), float(unit)


def _encoded(picture: Any, corner: Array, unit: float, width: int) -> str:
    from PIL import Image

    scale = width / (unit * SHAPE[0])
    low, high = corner.clip(0), np.minimum(corner + unit * SHAPE, picture.size)
    size = np.maximum((high - low) * scale, 1).round().astype(int).tolist()
    part = picture.resize(size, Image.Resampling.BICUBIC, (*low, *high), reducing_gap=2)
    crop = Image.new("RGB", (width, width * 3 // 4), "#20242b")
    crop.paste(part, ((low - corner) * scale).round().astype(int).tolist())
    crop.save(file := io.BytesIO(), "JPEG", quality=78)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
