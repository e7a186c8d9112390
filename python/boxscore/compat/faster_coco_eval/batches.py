"""`_evalImgs_cpp`, which trainers collect batch by batch, send across ranks and hand back.

It has an entry for each class, size range and image. No client looks inside one, so all the
entries of an image are a single object that points into the matches of its batch.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxscore.compat.pycocotools.params import class_ids_of, plain_ids
from boxscore.engine.matches import Matches, concatenate
from boxscore.engine.tables import Array
from boxscore.errors import InputError
from boxscore.runtime import thread_count


@dataclass(eq=False, repr=False)
class ImageEvaluation:
    matches: Matches
    position: int


def entries_of(matches: Matches) -> Array:
    """An array, since numpy would take longer to make one of a list than matching takes."""
    images = np.empty(len(matches.image_ids), object)
    images[:] = [ImageEvaluation(matches, at) for at in range(len(images))]
    return np.tile(images, len(matches.class_ids) * matches.outcomes.shape[1])


def joined(entries: Any, evaluated: Any) -> Matches:
    """The matches behind these entries, for the params that describe them."""
    entries = entries if isinstance(entries, list) else np.ravel(entries).tolist()
    lanes = len(class_ids_of(evaluated)) * len(evaluated.areaRng)
    images = entries[: len(entries) // max(lanes, 1)]
    if entries != images * lanes or not all(isinstance(each, ImageEvaluation) for each in images):
        raise InputError(
            "_evalImgs_cpp must run over categories, area ranges and images. Reshape each batch's "
            "to those three axes, and join the batches along the last."
        )
    image_ids = plain_ids(evaluated.imgIds)
    own_ids = [each.matches.image_ids[each.position] for each in images]
    if set(own_ids) == set(image_ids):
        # A distributed sampler pads with images seen before. Each counts once.
        first_seen: dict[Any, ImageEvaluation] = {}
        for id_, image in zip(own_ids, images, strict=True):
            first_seen.setdefault(id_, image)
        image_ids, images = list(first_seen), list(first_seen.values())
    if len(images) != len(image_ids):
        raise InputError(
            f"_evalImgs_cpp has {len(images)} images, but _paramsEval has {len(image_ids)}. "
            "Set _paramsEval to describe it."
        )
    batches = list(dict.fromkeys(each.matches for each in images))
    sizes = [len(batch.image_ids) for batch in batches]
    starts = dict(zip(batches, itertools.accumulate(sizes, initial=0), strict=False))
    places = np.full(sum(sizes), -1, np.int32)
    places[[starts[each.matches] + each.position for each in images]] = np.arange(len(images))
    return concatenate(batches, thread_count()).with_images(image_ids, places)
