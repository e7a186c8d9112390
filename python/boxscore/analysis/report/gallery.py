"""Examples as cards with the boxes drawn on the picture, or as a list if there are no pictures."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.analysis.errors import Example
from boxscore.analysis.examples import items
from boxscore.analysis.report.charts import legend
from boxscore.analysis.report.markup import Html, hint, join, named, note, tag
from boxscore.analysis.report.pictures import SHAPE, Pictures, Source
from boxscore.analysis.scored import Scored
from boxscore.analysis.suspects import Suspect
from boxscore.engine.tables import Array

_CARD_WIDTH, _MOST_LABELS = 300, 200


class Card(NamedTuple):
    image: Any
    outlines: list[tuple[str, Array]]
    """Each with its hue."""
    caption: list[Html]


def _card_of(case: Example | Suspect) -> Card:
    shown = [("truth", case.truth), ("detection", case.detection)]
    caption = []
    if isinstance(case, Suspect):
        shown.insert(1, ("twin", case.twin))
        caption.append(tag("b", f"Probably {case.kind}"))
    outlines = []
    for hue, item in shown:
        if item:
            score = None if item.score is None else tag("small", " ", _score(item.score))
            caption.append(tag(f"span.key.{hue}", named(item.cls), score))
            outlines.append((hue, item.outline))
    if case.iou is not None:
        caption.append(tag("small", f"IoU {case.iou:.2f}"))
    return Card(case.image, outlines, caption)


def _score(score: float) -> str:
    return f"{score:.2f}" if abs(score) >= 0.01 else f"{score:.1g}"


def _is_sound(outline: Array) -> bool:
    return bool((np.abs(outline) < 1e9).all())


class Gallery:
    def __init__(self, result: Scored, source: Source | None) -> None:
        self._result, self._scene = result, result.scene("Showing pictures")
        self._pictures = Pictures(self._scene, source)
        self.has_pictures = bool(self._pictures.paths) and self._pictures.can_be_read

    def lack(self) -> Html:
        """What would add the pictures."""
        if self._pictures.paths:
            return hint("To see the pictures, run ", tag("code", "pip install Pillow"), ".")
        return hint(
            "No pictures were found. To see the boxes drawn on them, give their folder: ",
            tag("code", "--images FOLDER"),
            " or ",
            tag("code", "write_report(path, images=folder)"),
            ".",
        )

    def preface(self) -> Html:
        """What the colours of a card mean."""
        names = {"truth": "label", "detection": "detection, with its score"}
        if not self.has_pictures:
            return join(self.lack(), legend(names))
        is_boxes = self._result.protocol.iou_type in ("bbox", "obb")
        around = note("A box is drawn around each mask or pose. The IoU is not that of the boxes.")
        return join(legend(names | {"other": "other labels"}), None if is_boxes else around)

    def cards(self, cases: Sequence[Example | Suspect]) -> Html:
        cards = map(_card_of, cases)
        if self.has_pictures:
            return tag("div.cards", [self.figure(card) for card in cards])
        return tag("ul.cases", [tag("li", self._caption(card)) for card in cards])

    def figure(self, card: Card, width: int = _CARD_WIDTH, whole: bool = False) -> Html:
        """`whole` shows the whole picture, and on it only the card's own outlines."""
        drawn = [(hue, points) for hue, points in card.outlines if _is_sound(points)]
        crop = self._pictures.crop(card.image, [points for _, points in drawn], width, whole)
        others = [
            ("other", label)
            for label in ([] if whole else self._labels_in(card.image))
            if not any(np.array_equal(label, points) for _, points in drawn)
        ]
        placed = [(hue, points * crop.scale - crop.corner) for hue, points in others + drawn]
        shapes = [
            tag(f"polygon.{hue}", points=" ".join(f"{x:.3f},{y:.3f}" for x, y in points))
            for hue, points in placed
            if (points.max(axis=0) >= 0).all() and (points.min(axis=0) <= SHAPE).all()
        ]
        picture = (
            tag("img", src=crop.address, alt=f"Image {card.image}")
            if crop.address
            else tag("small", "Picture missing or broken")
        )
        boxes = tag("svg", shapes, viewBox=f"0 0 {SHAPE[0]} {SHAPE[1]}")
        caption = tag("figcaption", self._caption(card))
        return tag("figure.card", tag("div.crop", picture, boxes), caption)

    def _labels_in(self, image: Any) -> list[Array]:
        """Empty for a crowded image, where they would hide the picture."""
        truth = self._scene.truth
        rows = np.flatnonzero(truth.image.resolve() == self._pictures.positions[image])
        rows = rows[truth.cls.at(rows) >= 0]
        found = items(self._result, self._scene, truth, rows) if len(rows) <= _MOST_LABELS else []
        return [item.outline for item in found if item and _is_sound(item.outline)]

    def _caption(self, card: Card) -> Html:
        name = str(self._pictures.name(card.image))
        title = name if name == str(card.image) else f"{name} (image {card.image})"
        return join(
            card.caption,
            tag("small.file", name.rpartition("/")[2] if "://" in name else name, title=title),
        )
