"""Warnings that only a whole evaluation can give, and no batch of it."""

import numpy as np

from boxscore import _core
from boxscore.engine.checks import Notice
from boxscore.engine.matches import Matches

_FEWEST_EMPTY_IMAGES = 5


def notices(matches: Matches) -> list[Notice]:
    if not matches.image_ids:
        return []
    if not _has_positives(matches):
        text = (
            "the ground truth has no positives at all: it has no objects in these images and "
            "classes, or only ignored ones. AP is undefined."
        )
        return [Notice("no positives", 0, text)]
    images = len(matches.image_ids)
    # A glance at some of the rows nearly always shows that all is well.
    for stride in (1 + len(matches.scores) // (2 * images), 1):
        lacking = ~matches.detections.image.reached(images, stride)
        if np.count_nonzero(lacking) < _FEWEST_EMPTY_IMAGES:
            return []
        with_objects = matches.truth.image.reached(images)
        empty = np.flatnonzero(with_objects & lacking)
        if len(empty) < _FEWEST_EMPTY_IMAGES or 2 * len(empty) <= np.count_nonzero(with_objects):
            return []
    text = (
        f"most images with objects have no detection: {len(empty):,} of {with_objects.sum():,}, "
        f"such as {matches.image_ids[empty[0]]!r}. Their objects count as missed. If the model ran "
        "on only some images, score it against only those."
    )
    return [Notice("no detections", 0, text)] if len(matches.scores) else []


def _has_positives(matches: Matches) -> bool:
    truth = matches.truth
    for stride in (1 + len(truth.verdicts) // 64, 1):
        rows = np.arange(0, len(truth.verdicts), stride)
        counts = matches.outcomes[truth.verdicts[rows], 0, 0] != _core.IGNORED
        if (counts & (truth.image.at(rows) >= 0) & (truth.cls.at(rows) >= 0)).any():
            return True
    return False
