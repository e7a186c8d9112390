"""The same matches on some of the images."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from boxscore.analysis.bootstrap import confidence_interval
from boxscore.analysis.counts import positive_rows
from boxscore.analysis.scored import Scored
from boxscore.analysis.tabular import Grid, Tabular, counted, for_json
from boxscore.engine.matches import Matches, Rows
from boxscore.engine.scene import ImageFields, Scene, Side
from boxscore.engine.tables import Array, Places, in_order
from boxscore.errors import InputError
from boxscore.runtime import once

AnyScored = TypeVar("AnyScored", bound=Scored)
By = Mapping[Any, Iterable[Any]] | str | Callable[[dict[str, Any]], Any]
# Copying a slice's rows takes one thread, but each slice then starts the core's own threads.
_MOST_AT_ONCE = 4


class SliceRow(NamedTuple):
    name: Any
    images: int
    objects: int
    ap: float
    low: float
    """Of the 95% interval. NaN if the slice is too small for one that can be trusted."""
    high: float


class Slices(Tabular, dict[Any, AnyScored]):
    """A Result for each name."""

    @once
    def rows(self) -> list[SliceRow]:
        """Each slice's size, AP and interval."""
        return [
            SliceRow(
                name,
                len(each._matches.image_ids),
                len(positive_rows(each._matches)),
                *confidence_interval(each)[:3],
            )
            for name, each in self.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """The table in plain JSON types, with None for NaN."""
        rows = map(for_json, self.rows)
        return {str(row.pop("name")): row for row in rows}

    def title(self) -> str:
        return f"AP of {counted(len(self), 'slice')}"

    def _grid(self) -> Grid:
        return ("Slice", "Images", "Objects", "AP", "95% low", "95% high"), self.rows


def slices(scored: AnyScored, by: By) -> Slices[AnyScored]:
    positions = Places(scored._matches.image_ids)
    groups = by if isinstance(by, Mapping) else _grouped(scored, by)
    kept = [_positions_named(ids, positions) for ids in groups.values()]
    with ThreadPoolExecutor(min(scored._threads, _MOST_AT_ONCE)) as pool:
        return Slices(zip(groups, pool.map(partial(_subset, scored), kept), strict=True))


def subset(scored: AnyScored, image_ids: Iterable[Any]) -> AnyScored:
    return _subset(scored, _positions_named(image_ids, Places(scored._matches.image_ids)))


def _grouped(scored: Scored, by: Any) -> dict[Any, list[Any]]:
    """An image whose value is None is in no slice, and one whose value is a list is in several."""
    if not isinstance(by, str) and not callable(by):
        raise InputError(
            "slices(by) takes {name: image ids}, the name of a field of the image records, "
            f"or a function of one record, not {type(by).__name__}."
        )
    ids = scored._matches.image_ids
    records = _records(scored)
    if isinstance(by, str) and not any(by in record for record in records):
        known = ", ".join(sorted({str(key) for record in records for key in record})[:20])
        raise InputError(
            f"no image has a field {by!r}. The fields are: {known or 'none'}. "
            "Other groups can be given to slices() as {name: image ids}."
        )
    groups = defaultdict(list)
    for id_, record in zip(ids, records, strict=True):
        value = record.get(by) if isinstance(by, str) else by(record)
        for name in value if isinstance(value, list | set) else [value]:
            if isinstance(name, dict | list | np.ndarray):
                raise InputError(
                    f"image {id_!r}: a {type(name).__name__} cannot name a slice. "
                    "Give slices() a function that picks a text or a number from the record."
                )
            if name is not None and name == name:
                groups[name].append(id_)
    return {name: groups[name] for name in in_order(groups)}


def _records(scored: Scored) -> list[dict[str, Any]]:
    """Each image's own fields, with its id and size where the format keeps those elsewhere."""
    records, scene = [{"id": id_} for id_ in scored._matches.image_ids], scored._scene
    if scene:
        for record, (height, width) in zip(records, scene.image_sizes.tolist(), strict=False):
            if 0 < height * width < np.inf:
                record.update(height=round(height), width=round(width))
        for record, fields in zip(records, scene.image_fields.records, strict=False):
            record.update(fields)
    return records


def _positions_named(image_ids: Any, positions: Places) -> Array:
    if isinstance(image_ids, str) or not isinstance(image_ids, Iterable):
        raise InputError(f"image ids must be a list, such as [{image_ids!r}], not {image_ids!r}.")
    ids = image_ids.tolist() if hasattr(image_ids, "tolist") else list(image_ids)
    kept = positions.of(ids)
    if kept.min(initial=0) < 0:
        start = list(positions)[:3]
        raise InputError(f"there is no image {ids[kept.argmin()]!r}; the ids start {start}")
    return np.flatnonzero(np.bincount(kept))  # np.unique would spend longer importing numpy.ma


def _subset(scored: AnyScored, kept: Array) -> AnyScored:
    matches, scene = _in_images(scored._matches, scored._scene, kept)
    return replace(scored, _matches=matches, _scene=scene)


def _in_images(matches: Matches, scene: Scene | None, kept: Array) -> tuple[Matches, Scene | None]:
    """Only the rows of the images at these positions, so that later work is on those alone."""
    places = np.full(len(matches.image_ids), -1, np.int32)
    places[kept] = np.arange(len(kept))

    def chosen(side: Rows) -> tuple[Array, Rows]:
        image, cls = side.image.moved(places), side.cls
        rows = np.flatnonzero((image.lookup >= 0).take(image.codes))
        image, cls = (each._replace(codes=each.codes.take(rows)) for each in (image, cls))
        return rows, Rows(image, cls, side.verdicts.take(rows))

    (truth_rows, truth), (rows, detections) = chosen(matches.truth), chosen(matches.detections)
    parts = {
        name: _in_images(part, scene and scene.parts[name], kept)
        for name, part in matches.parts.items()
    }
    matches = replace(
        matches,
        image_ids=[matches.image_ids[at] for at in kept.tolist()],
        truth=truth,
        detections=detections,
        scores=matches.scores.take(rows),
        ranks=matches.ranks.take(rows),
        parts={name: part for name, (part, _) in parts.items()},
    )
    if scene is None:
        return matches, None
    fields = scene.image_fields
    return matches, replace(
        scene,
        truth=Side(scene.truth.table.take(truth_rows), truth.image, truth.cls),
        detections=Side(scene.detections.table.take(rows), detections.image, detections.cls),
        image_ids=matches.image_ids,
        image_sizes=scene.image_sizes[kept] if len(scene.image_sizes) else scene.image_sizes,
        absent_classes=scene.absent_classes.take(kept),
        partly_labelled_classes=scene.partly_labelled_classes.take(kept),
        image_fields=ImageFields(lambda: fields.records, kept.tolist()),
        parts={name: part for name, (_, part) in parts.items() if part},
    )
