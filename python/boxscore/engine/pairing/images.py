"""Images pair up by id, by file name or by position."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from boxscore.engine import checks
from boxscore.engine.tables import (
    NO_NUMBERS,
    Array,
    Dataset,
    Images,
    Places,
    in_order,
)
from boxscore.errors import InputError
from boxscore.formats.files import image_key

IMAGE_IDS = ("id", "stem")
_FEWEST_STRANGERS = 5


class ImagePairing(NamedTuple):
    ids: list[Any]
    truth_lookup: Array
    detection_lookup: Array
    listed_at: Sequence[int] = ()
    """Each image's place in the ground truth's own list; past its end for a background image."""
    sizes: Array = NO_NUMBERS
    renamed: Mapping[Any, Any] | None = None
    """The ground truth's id for each of the detections', unless they share ids."""
    notices: Sequence[checks.Notice] = ()


def images_by_id(truth: Dataset, detections: Dataset, ids: list[Any]) -> ImagePairing:
    """These images, in this order. Rows of any other are left out."""
    positions, mine, theirs = Places(ids), truth.table.image, detections.table.image
    return ImagePairing(ids, positions.of(mine.values), positions.of(theirs.values))


def keys_of(images: Images | None) -> dict[Any, str] | None:
    """{id: path less the suffix}, if each image has one of its own."""
    if images is None:
        return None
    if images.ids_are_stems:
        return {id_: id_ for id_ in images.ids}
    names = [record.get("file_name") for record in images.records()]
    if len(names) != len(images.ids) or not all(isinstance(name, str) for name in names):
        return None
    keys = {id_: image_key(str(name)) for id_, name in zip(images.ids, names, strict=True)}
    return keys if len(set(keys.values())) == len(keys) else None


def pair_images(truth: Dataset, detections: Dataset, image_ids: str | None = None) -> ImagePairing:
    """`image_ids` says whether the detections name an image by "id" or by "stem"."""
    listing = truth.images or Images(truth.table.image.values)
    ids, theirs = listing.ids, detections.table.image.values
    is_batch = not detections.ordered and ids is truth.table.image.values and not image_ids
    if is_batch and theirs == ids == in_order(ids):
        lookup = np.arange(len(ids), dtype=np.int32)
        return ImagePairing(ids, lookup, lookup, range(len(ids)), listing.sizes)

    listed = Places(ids)
    renamed = _choose_renaming(truth, detections, listing, image_ids)
    theirs = theirs if renamed is None else [renamed[id_] for id_ in theirs]
    for id_ in () if listing.complete else theirs:
        if id_ not in listing.set_aside:
            listed.add(id_)
    notices = _few_are_listed(truth, detections, theirs, list(islice(listed, len(ids), None)))
    ids = in_order(listed)
    positions, listed_at, sizes = Places(ids), listed.of(ids), listing.sizes
    truth_lookup = positions.of(truth.table.image.values)
    strangers = [truth.table.image.values[at] for at in np.flatnonzero(truth_lookup < 0)]
    if len(sizes) and not listing.complete:  # a background image's is unknown
        sizes = np.vstack([sizes, [np.nan, np.nan]])
    return ImagePairing(
        ids,
        truth_lookup,
        positions.of(theirs),
        listed_at.tolist(),
        sizes.take(listed_at, axis=0, mode="clip") if len(sizes) else sizes,
        renamed,
        [*notices, *checks.unlisted_images(truth.table, strangers, "truth")],
    )


def _few_are_listed(
    truth: Dataset, detections: Dataset, theirs: list[Any], background: list[Any]
) -> list[checks.Notice]:
    """So many background images are more often the images of another split."""
    if len(background) < max(_FEWEST_STRANGERS, len(theirs) / 2):
        return []
    text = (
        f"{truth.name} does not mention {len(background):,} of the {len(theirs):,} images of "
        f"{detections.name}, such as {background[0]!r}. They count as having no objects. If they "
        "were never labelled, leave their detections out."
    )
    return [checks.Notice("detections background", 0, text)]


def _choose_renaming(
    truth: Dataset, detections: Dataset, listing: Images, image_ids: str | None
) -> Mapping[Any, Any] | None:
    """The first reading of the detections' ids under which each names an image."""
    table, failures = detections.table, []
    used, known = table.image.values, Places([*listing.ids, *listing.set_aside])
    for renamed in _renamings(truth, detections, listing, image_ids):
        theirs = used if renamed is None else [renamed[id_] for id_ in used]
        strangers = [used[at] for at in np.flatnonzero(known.of(theirs) < 0)]
        if not strangers or not len(rows := table.image.rows_with(strangers)):
            return renamed
        failures.append((rows, renamed, len(strangers) < len(used)))
    rows, renamed, some_are_known = min(failures, key=lambda failure: len(failure[0]))
    if some_are_known and not listing.complete:
        return renamed  # the others are background images
    image = used[table.image.codes[rows[0]]]
    others = [id_ for id_ in listing.ids if id_ != image]  # an id may have been tried as a stem
    checks.refuse_unknown_image(table.locate(rows[0]), image, used, others, truth.name)


def _renamings(
    truth: Dataset, detections: Dataset, listing: Images, image_ids: str | None
) -> Iterator[Mapping[Any, Any] | None]:
    own, used = detections.images, detections.table.image.values
    if own and own.ids_are_positions and (image_ids or not listing.ids_are_positions):
        if image_ids or len(own.ids) != len(listing.ids) or listing.ids != in_order({*listing.ids}):
            raise InputError(
                f"{detections.name} cannot be paired with the images of {truth.name} by position"
                f"{', as image_ids was given' if image_ids else ''}. Give each dict an 'image_id'."
            )
        yield dict(enumerate(listing.ids))
        return

    own_keys = keys_of(own) if detections.ordered and image_ids is None else None
    by_stem = image_ids == "stem" or (image_ids is None and _ids_are_stems(detections))
    if own_keys is None and not by_stem and (image_ids or not listing.ids_are_stems):
        yield None
    keys = None if image_ids == "id" else keys_of(listing)
    if keys is None:
        if image_ids == "stem":
            raise InputError(
                f"image_ids='stem' needs a different 'file_name' for each image of {truth.name}."
            )
        yield None
        if own and own.ids_are_stems:
            stems = (*own.ids, *used)
            yield {id_: int(id_) if id_.isdecimal() and len(id_) < 256 else id_ for id_ in stems}
        return
    # "1" against 1 is a mistake in ids, not a file name.
    if own_keys is None and not by_stem and not listing.ids_are_stems:
        strangers = set(used).difference(listing.ids)
        if not set(map(str, strangers)).isdisjoint(map(str, listing.ids)):
            return
    names = {id_: id_ for id_ in used} | (own_keys or {})
    yield _by_file_name(truth, detections, listing, keys, names)
    if by_stem and image_ids is None and not listing.ids_are_stems:
        yield None


def _by_file_name(
    truth: Dataset,
    detections: Dataset,
    listing: Images,
    keys: Mapping[Any, str],
    names: Mapping[Any, Any],
) -> dict[Any, Any]:
    from boxscore.formats.file_names import FileNames

    ids = {key: id_ for id_, key in keys.items()}
    if "/" not in "".join(ids) and ids.keys() >= set(names.values()):
        return {id_: ids[name] for id_, name in names.items()}
    aside = FileNames(listing.set_aside)
    renamed: dict[Any, Any] = {}
    folders: dict[str, str] = {}
    fitting = FileNames(ids).find_all(names.values())
    for (id_, name), found in zip(names.items(), fitting, strict=True):
        if len(found) > 1 and len(rows := detections.table.image.rows_with([id_])):
            raise InputError(
                f"{detections.table.locate(rows[0])}: image {name!r} could be {found[0]!r} or "
                f"{found[1]!r} of {truth.name}. Name the image in full, as in {found[1]!r}, or for "
                f"a text file {found[1].replace('/', '_') + '.txt'!r}. Ultralytics does so "
                "only in the labels folder that save_txt=True save_conf=True writes."
            )
        if len(found) != 1:
            # An unknown name must not pass for an id that happens to equal it.
            renamed[id_] = next(iter(aside.keys_for(name)), name) if listing.ids_are_stems else None
            continue
        renamed[id_] = ids[found[0]]
        if isinstance(name, str):
            first = folders.setdefault(found[0], name)
            if first.rpartition("/")[0] != name.rpartition("/")[0]:
                raise InputError(
                    f"{detections.name} has both {first!r} and {name!r} for image {found[0]!r} of "
                    f"{truth.name}. Give the detections of one run and one split."
                )
    return renamed


def _ids_are_stems(detections: Dataset) -> bool:
    """Ultralytics gives each result a file name, and its stem as the id."""
    table = detections.table
    first = table.origin.record(0) if len(table) and not detections.images else None
    name = first.get("file_name") if isinstance(first, Mapping) else None
    if not isinstance(name, str):
        return False
    stem = image_key(name).rpartition("/")[2]
    return stem.lstrip("0") == str(table.image.values[table.image.codes[0]]).lstrip("0")
