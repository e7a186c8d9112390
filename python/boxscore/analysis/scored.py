"""What every analysis starts from: matches, and the numbers that they add up to."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from boxscore._version import __version__
from boxscore.analysis.counts import positives
from boxscore.analysis.tabular import Grid, Tabular, counted
from boxscore.arguments import choice
from boxscore.engine.matches import Matches
from boxscore.engine.rules import AP, NO_CAP, Part, Protocol, Statistic
from boxscore.engine.scene import Partners, Scene, match, match_partners
from boxscore.engine.summary import Summary, statistics
from boxscore.engine.tables import Array
from boxscore.errors import InputError
from boxscore.runtime import once


@dataclass(eq=False, repr=False)
class Scored(Tabular):
    """A Result without its methods of analysis. Underscored names are for this package."""

    protocol: Protocol
    _matches: Matches
    _threads: int
    _class_names: Mapping[Any, str] = field(default_factory=dict)
    _frequencies: Mapping[Any, str] = field(default_factory=dict)
    _pixel_inclusive: bool = False
    _scene: Scene | None = None
    _sized: bool = True
    """As `Scene.sized`, for a result that has no scene."""

    def __post_init__(self) -> None:
        self._statistics = statistics(self.protocol)
        self._summary = Summary.of_matches(
            self.protocol, self._matches, self._statistics, self._threads
        )
        self.parts = {part.name: self._of_part(part) for part in self.protocol.parts}
        """A Result for each part of the protocol, such as WholeBody's "foot"."""
        self.stats = {each.name: self._statistic(each) for each in self._statistics}
        """The protocol's summary numbers; None where one is undefined."""

    @property
    def map(self) -> float:
        """Mean average precision; NaN if the ground truth has no positives at all."""
        return math.nan if self.stats["AP"] is None else self.stats["AP"]

    @property
    def usual_iou(self) -> float:
        """0.5 if that was evaluated, and else the first threshold. Reports and plots use it."""
        return self.protocol.iou_thresholds[self.protocol.threshold_index(0.5) or 0]

    @once
    def classes(self) -> list[Any]:
        """Every class evaluated, in the order of the arrays' class axis."""
        ids = self._matches.class_ids
        names = [self._class_names.get(id_, id_) for id_ in ids]
        uses = Counter(names)
        return [
            name if uses[name] == 1 else f"{name} ({id_})"
            for name, id_ in zip(names, ids, strict=True)
        ]

    @once
    def per_class(self) -> dict[Any, float]:
        """AP of each class that has positives."""
        return self._by_class(_average_precisions(self._summary).mean(axis=0))

    def per_class_at(self, iou: float) -> dict[Any, float]:
        """AP of each class at one threshold."""
        index = self.protocol.threshold_index(iou)
        if index is not None:
            return self._by_class(_average_precisions(self._summary)[index])
        at_iou = Summary.of_matches(self.protocol.at(iou), self._at(iou), [AP], self._threads)
        return self._by_class(_average_precisions(at_iou)[0])

    def by_class(self, statistic: str) -> dict[Any, float]:
        """One of `stats`, such as "AR100" or "P", for each class in which it is defined."""
        chosen = {each.name: each for each in self._statistics}[
            choice("statistic", statistic, self.stats)
        ]
        owner = self.parts[chosen.part] if chosen.part else self
        values = None if self.stats[statistic] is None else owner._summary.by_class(chosen)
        found = {} if values is None else self._by_class(values.mean(axis=0))
        ids = self._matches.class_ids
        return {
            name: value
            for name, value in found.items()
            if chosen.frequency in (None, self._frequencies.get(ids[self._position(name)]))
        }

    def flat(self, prefix: str = "", per_class: bool = True) -> dict[str, float]:
        """One level of floats, for loggers: "val/AP50" and "val/AP/cat" with the prefix "val".

        A number that is undefined is left out.
        """
        if not isinstance(prefix, str):
            raise InputError(f'prefix must be text, such as "val", not {prefix!r}')
        prefix += "/" * prefix[-1:].isalnum()
        found = {prefix + name: value for name, value in self.stats.items() if value is not None}
        by_class = self.per_class.items() if per_class else ()
        return found | {f"{prefix}AP/{name}": value for name, value in by_class}

    def to_dict(self) -> dict[str, Any]:
        """The numbers, with the settings and version that produced them, in plain JSON types."""
        protocol = self.protocol
        caps = *protocol.caps, protocol.image_cap, protocol.class_cap
        name, parameters = protocol.geometry.parameter_name, list(protocol.parameters)
        return {
            "version": __version__,
            "protocol": protocol.name,
            "settings": {
                "iou_type": protocol.iou_type,
                "iou_thresholds": list(protocol.iou_thresholds),
                "max_detections": [cap for cap in caps if cap < NO_CAP] or None,
                "sigmas": None,
                **({name: parameters} if parameters else {}),
                "pixel_inclusive": self._pixel_inclusive,
                "min_score": protocol.min_score,
                "nms_iou": protocol.nms_iou,
            },
            "images": len(self._matches.image_ids),
            "map": self.stats["AP"],
            "stats": dict(self.stats),
            "per_class": {str(name): value for name, value in self.per_class.items()},
        }

    def title(self) -> str:
        thresholds = self.protocol.iou_thresholds
        images, classes = len(self._matches.image_ids), len(self.per_class)
        span = f"{min(thresholds):.2f}" + f":{max(thresholds):.2f}" * (len(thresholds) > 1)
        return (
            f"{self.protocol.name.upper()} {self.protocol.iou_type}, IoU {span}, "
            f"{counted(images, 'image')}, {counted(classes, 'class')}"
        )

    def class_table(self) -> tuple[list[str], list[list[Any]]]:
        """The header and rows of a table with each class's objects and AP."""
        columns = {"AP": self.per_class}
        for iou in (0.5, 0.75) if len(self.protocol.iou_thresholds) > 1 else ():
            if self.protocol.threshold_index(iou) is not None:
                columns[f"AP{iou * 100:.0f}"] = self.per_class_at(iou)
        for each in self._statistics:
            if each.measure.startswith("best") and self.stats[each.name] is not None:
                columns[each.name] = self.by_class(each.name)
        objects = self._by_class(positives(self._matches))
        rows = [
            [name, objects[name], *(each[name] for each in columns.values())]
            for name in self.per_class
        ]
        return ["Class", "Objects", *columns], rows

    def _of_part(self, part: Part) -> "Scored":
        scene = self._scene and self._scene.parts[part.name]
        protocol = scene.protocol if scene else self.protocol.of_part(part)
        return replace(
            self, protocol=protocol, _matches=self._matches.parts[part.name], _scene=scene
        )

    def _statistic(self, statistic: Statistic) -> float | None:
        if statistic.part:
            return self.parts[statistic.part]._statistic(statistic._replace(part=None))
        if statistic.size != "all" and not (self._scene.sized if self._scene else self._sized):
            return None
        group = statistic.frequency
        ids = self._matches.class_ids
        classes = [self._frequencies.get(id_) == group for id_ in ids] if group else None
        return self._summary.mean(statistic, classes)

    def _by_class(self, values: Array) -> dict[Any, float]:
        pairs = zip(self.classes, values.tolist(), strict=True)
        return {name: value for name, value in pairs if not math.isnan(value)}

    def _grid(self) -> Grid:
        return ("Metric", "Value"), list(self.stats.items())

    @once
    def _positions(self) -> dict[Any, int]:
        return {
            key: at
            for keys in (self._matches.class_ids, self.classes)
            for at, key in enumerate(keys)
        }

    def _position(self, cls: Any) -> int:
        """Of a class given by its name, or else by its id."""
        if cls not in self._positions:
            raise InputError(f"there is no class {cls!r}; the classes start {self.classes[:5]}")
        return self._positions[cls]

    def _with_classes(self, matches: Matches, classes: Iterable[Any]) -> Matches:
        return matches.with_classes([matches.class_ids[self._position(cls)] for cls in classes])

    @property
    def has_geometry(self) -> bool:
        """False for a streaming Evaluator's result, which some analyses cannot use."""
        return self._scene is not None

    def scene(self, purpose: str) -> Scene:
        """The tables that were matched; for boxscore's own analyses."""
        if self._scene is None:
            raise InputError(
                f"{purpose} needs the geometry, which a streaming Evaluator and stitched evalImgs "
                "do not keep. Use boxscore.evaluate() on the whole data for this."
            )
        return self._scene

    def _at(self, iou: float) -> Matches:
        index = self.protocol.threshold_index(iou)
        if index is not None:
            return self._matches.at_threshold(index)
        scene = self.scene(f"IoU {iou}, which is not one of the evaluated thresholds,")
        return match(replace(scene, protocol=scene.protocol.at(iou)), self._threads)

    def _partners(self, iou: float, purpose: str) -> Partners:
        return match_partners(self.scene(purpose), iou, self._threads)

    def _overlaps(self, hits: Array, iou: float, purpose: str) -> Array:
        """Of these true positives, in row order, which must be all that reach some score.

        No other detection can take their objects, so they meet the same ones when matched alone.
        """
        scene = self.scene(purpose)
        alone = replace(scene, detections=scene.detections.take(hits))
        return match_partners(alone, iou, self._threads).overlaps


def _average_precisions(summary: Summary) -> Array:
    found = summary.by_class(AP)
    if found is None:
        raise InputError("AP by class needs a size range labelled 'all'.")
    return found
