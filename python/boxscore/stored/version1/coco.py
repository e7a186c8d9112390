"""What stood behind COCO and COCOeval in format version 1. Their own attributes still fit."""

from collections import namedtuple
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.compat.base import cells, records
from boxscore.compat.base.sources import Source
from boxscore.engine.matches import Matches
from boxscore.engine.scene import Scene
from boxscore.engine.tables import Array, Origin
from boxscore.formats.coco import FileRecords
from boxscore.stored.version1.values import Converted, Dropped, State

Chosen, ImageIndex = Origin, Dropped
Index = namedtuple("Index", "anns imgToAnns catToImgs")


class FileSource(Converted):
    def convert(self, old: State) -> Source:
        members = {name: _initialised(value) for name, value in old["_sections"].items()}
        return _with_views(Source(members), old)


class ResultSource(Converted):
    def convert(self, old: State) -> Source:
        results = old["_results"]
        results = list(old["_snapshot"]) if isinstance(results, list) else _initialised(results)
        return _with_views(Source.of_results(old["_truth"], results), old)


def _initialised(value: Any) -> Any:
    return replace(value) if isinstance(value, FileRecords) else value


def _with_views(source: Source, old: State) -> Source:
    """Whatever had been built may have been edited, so it stays as it is."""
    for name in old.keys() & {"images", "categories", "annotations"} & {*source.sections}:
        source.sections[name] = old[name]
    vars(source).update({name: old[name] for name in old.keys() & {"dataset", "imgs", "cats"}})
    if "index" in old:
        vars(source).update(old["index"]._asdict())
    return source


class Evaluation(Converted):
    def convert(self, old: State) -> cells.Evaluation:
        evaluation = cells.Evaluation(old["scope"], old["matched"])
        vars(evaluation).update({name: old[name] for name in old.keys() & {"ious", "evalImgs"}})
        if "_gts" in old and "_dts" in old:
            vars(evaluation)["tables"] = [old["_gts"], old["_dts"]]
        return evaluation


def Matched(params: Any, scene: Scene, matches: Matches, ids: list[Array]) -> records.Matched:  # noqa: N802
    """`ids` go by place in the input. Results have none, and are numbered from 1."""
    by_row = []
    for given, side in zip(ids, (scene.truth, scene.detections), strict=True):
        rows = side.table.source_row(np.arange(len(side.table)))
        by_row.append((given[rows] if len(given) else rows + 1).tolist())
    return records.Matched(params, scene, matches, by_row.copy)
