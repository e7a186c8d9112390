"""Examples as cards with the boxes drawn on the picture, or as a list if there are no pictures."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.analysis.errors import Example
from boxscore.analysis.examples import Item
from boxscore.analysis.report.charts import legend
from boxscore.analysis.report.markup import Html, hint, join, named, note, tag
from boxscore.analysis.report.pictures import SHAPE, Pictures, Source
from boxscore.analysis.scored import Scored
from boxscore.analysis.suspects import Suspect
from boxscore.engine.tables import Array

CARD_WIDTH = 300


class Card(NamedTuple):
    image: Any
    outlines: list[tuple[str, Array]]
    """Each with its hue."""
    caption: list[Html]


def card_of(case: Example | Suspect) -> Card:
    items = [("truth", case.truth), ("detection", case.detection)]
    caption = []
    if isinstance(case, Suspect):
        items.insert(1, ("twin", case.twin))
        caption.append(tag("b", f"Probably {case.kind}"))
    outlines = []
    for hue, item in items:
        if item:
            score = None if item.score is None else tag("small", f" {item.score:.2f}")
            caption.append(tag(f"span.key.{hue}", named(item.cls), score))
            outlines.append((hue, _outline(item)))
    if case.iou is not None:
        caption.append(tag("small", f"IoU {case.iou:.2f}"))
    return Card(case.image, outlines, caption)


def _outline(item: Item) -> Array:
    x1, y1, x2, y2 = item.box or [np.nan] * 4
    return np.array(item.polygon or [(x1, y1), (x2, y1), (x2, y2), (x1, y2)])


class Gallery:
    def __init__(self, result: Scored, source: Source | None) -> None:
        self._pictures = Pictures(result.scene("Showing pictures"), source)
        self._is_boxes = result.protocol.iou_type in ("bbox", "obb")
        self.has_pictures = bool(self._pictures.paths) and self._pictures.can_be_read

    def preface(self, **names: str) -> Html:
        """What the colours mean, or else what would add the pictures."""
        if not self._pictures.paths:
            return hint(
                "No pictures were found. To see these with their boxes drawn, give the folder: ",
                tag("code", "--images FOLDER"),
                " or ",
                tag("code", "write_report(path, images=folder)"),
                ".",
            )
        if not self.has_pictures:
            return hint("To see the pictures, run ", tag("code", "pip install Pillow"), ".")
        around = note("A box is drawn around each mask or pose. The IoU is not that of the boxes.")
        return join(legend(names), None if self._is_boxes else around)

    def cards(self, cards: Sequence[Card]) -> Html:
        if self.has_pictures:
            return tag("div.cards", [self.figure(card) for card in cards])
        return tag("ul.cases", [tag("li", self._caption(card)) for card in cards])

    def figure(self, card: Card, width: int = CARD_WIDTH, whole: bool = False) -> Html:
        drawn = [(hue, points) for hue, points in card.outlines if (np.abs(points) < 1e9).all()]
        crop = self._pictures.crop(card.image, [points for _, points in drawn], width, whole)
        shapes = [
            tag(f"polygon.{hue}", points=" ".join(f"{x:.3f},{y:.3f}" for x, y in points))
            for (hue, _), points in zip(drawn, crop.outlines, strict=True)
        ]
        picture = (
            tag("img", src=crop.address, alt=f"Image {card.image}")
            if crop.address
            else tag("small", "Picture missing or broken")
        )
        boxes = tag("svg", shapes, viewBox=f"0 0 {SHAPE[0]} {SHAPE[1]}")
        caption = tag("figcaption", self._caption(card))
        return tag("figure.card", tag("div.crop", picture, boxes), caption)

    def _caption(self, card: Card) -> Html:
        name = str(self._pictures.name(card.image))
        title = name if name == str(card.image) else f"{name} (image {card.image})"
        return join(
            card.caption,
            tag("small.file", name.rpartition("/")[2] if "://" in name else name, title=title),
        )
