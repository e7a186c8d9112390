"""Images pair up by id or by file stem."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.engine import checks
from boxscore.engine.tables import (
    NO_NUMBERS,
    Array,
    Dataset,
    Images,
    absent_from,
    in_order,
    look_up,
    positions_of,
)
from boxscore.errors import InputError
from boxscore.formats.files import stem


def _same(id_: Any) -> Any:
    return id_


class ImagePairing(NamedTuple):
    ids: list[Any]
    truth_lookup: Array
    detection_lookup: Array
    listed_at: Sequence[int] = ()
    """Each image's place in the ground truth's own list; past its end for a background image."""
    sizes: Array = NO_NUMBERS
    translate: Callable[[Any], Any] = _same
    """From the detections' id for an image to the ground truth's."""
    notices: Sequence[checks.Notice] = ()


def images_by_id(truth: Dataset, detections: Dataset, ids: list[Any]) -> ImagePairing:
    """These images, in this order. Rows of any other are left out."""
    positions, mine, theirs = positions_of(ids), truth.table.image, detections.table.image
    return ImagePairing(ids, look_up(mine.values, positions), look_up(theirs.values, positions))


def stems_of(images: Images | None) -> dict[Any, str] | None:
    """{id: file stem}, if each image has a stem of its own."""
    if images is None:
        return None
    if images.ids_are_stems:
        return {id_: id_ for id_ in images.ids}
    names = [record.get("file_name") for record in images.records()]
    if len(names) != len(images.ids) or not all(isinstance(name, str) for name in names):
        return None
    stems = {id_: stem(str(name)) for id_, name in zip(images.ids, names, strict=True)}
    return stems if len(set(stems.values())) == len(stems) else None


def pair_images(truth: Dataset, detections: Dataset) -> ImagePairing:
    listing = truth.images or Images(truth.table.image.values)
    ids = listing.ids
    is_batch = not detections.ordered and ids is truth.table.image.values
    if is_batch and detections.table.image.values == ids == in_order(ids):
        lookup = np.arange(len(ids), dtype=np.int32)
        return ImagePairing(ids, lookup, lookup, range(len(ids)), listing.sizes)
    listed = positions_of(ids)
    translate, theirs = _choose_translation(truth, detections, listing, listed)
    if not listing.complete:
        for id_ in theirs:
            listed.setdefault(id_, len(listed))

    ids = in_order(listed)
    positions, listed_at = positions_of(ids), [listed[id_] for id_ in ids]
    lookup = look_up(truth.table.image.values, positions)
    return ImagePairing(
        ids,
        lookup,
        look_up(theirs, positions),
        listed_at,
        listing.sizes.take(listed_at, axis=0) if len(listing.sizes) else listing.sizes,
        translate,
        checks.unlisted_images(
            truth.table, absent_from(positions, truth.table.image.values), "truth"
        ),
    )


def _choose_translation(
    truth: Dataset, detections: Dataset, listing: Images, listed: Mapping[Any, int]
) -> tuple[Callable[[Any], Any], list[Any]]:
    """The first way of reading the detections' ids under which each names an image; and those."""
    table, best = detections.table, None
    if table.image.values is listing.ids:  # as in a batch
        return _same, listing.ids
    for translate in _translations(truth, detections, listing, listed):
        ids = table.image.values
        theirs = ids if translate is _same else list(map(translate, ids))
        strangers = [id_ for id_, name in zip(ids, theirs, strict=True) if name not in listed]
        if len(strangers) < len(ids):
            strangers = absent_from(listing.set_aside, strangers)
        if not strangers or not len(rows := table.image.rows_with(strangers)):
            return translate, theirs
        if best is None or len(rows) < len(best[2]):
            best = translate, theirs, rows
    assert best is not None
    translate, theirs, rows = best
    if not listing.complete and any(id_ in listed for id_ in theirs):
        return translate, theirs  # the others are background images
    image = table.image.values[table.image.codes[rows[0]]]
    checks.refuse_unknown_image(table.locate(rows[0]), image, listed, truth.name)


def _translations(
    truth: Dataset, detections: Dataset, listing: Images, listed: Mapping[Any, int]
) -> Iterator[Callable[[Any], Any]]:
    own = detections.images
    if own and own.ids_are_positions and not listing.ids_are_positions:
        if len(own.ids) != len(listed) or listing.ids != in_order(listed):
            raise InputError(
                f"{detections.name} cannot be paired with the images of {truth.name} by position. "
                "Give each dict an 'image_id'."
            )
        yield listing.ids.__getitem__
        return

    own_stems = stems_of(own) or _stems_in_results(detections) if detections.ordered else None
    if own_stems is None:
        yield _same
    stems = stems_of(listing)
    used = detections.table.image.values
    if stems is None:
        if own_stems is not None:
            yield _same
        if own and own.ids_are_stems:
            yield lambda id_: int(id_) if id_.isdecimal() else id_
        return
    # "1" against 1 is a mistake in ids, not a file name.
    unknown = {str(id_) for id_ in used if id_ not in listed}
    if own_stems is None and not listing.ids_are_stems and not unknown.isdisjoint(map(str, listed)):
        return
    by_stem: dict[Any, Any] = {name: id_ for id_, name in stems.items()}
    # Ultralytics writes a stem that is all digits as a number.
    numbered = {int(name): id_ for name, id_ in by_stem.items() if name.isdecimal()}
    if len(numbered) == sum(map(str.isdecimal, by_stem)):
        by_stem |= numbered

    def by_name(id_: Any) -> Any:
        name = own_stems.get(id_, id_) if own_stems else id_
        if name not in by_stem and isinstance(name, str) and stem(name) in by_stem:
            name = stem(name)
        # An unknown name must not pass for an id that happens to equal it.
        return by_stem.get(name, name if listing.ids_are_stems else None)

    yield by_name


def _stems_in_results(detections: Dataset) -> dict[Any, Any] | None:
    """Ultralytics gives each result a file name, and its stem as the id."""
    first = detections.table.origin.record(0) if len(detections.table) else None
    name = first.get("file_name") if isinstance(first, Mapping) else None
    first_id = detections.table.image.values[detections.table.image.codes[0]] if name else None
    if not isinstance(name, str) or stem(name).lstrip("0") != str(first_id).lstrip("0"):
        return None
    return {id_: id_ for id_ in detections.table.image.values}
