"""lvis.lvis and lvis.results"""

import json
import logging
import math
from collections import defaultdict
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.compat.base.results import ResultStore
from boxscore.compat.base.views import is_overridden, stock
from boxscore.compat.dialect import also_called
from boxscore.compat.provided import left_out
from boxscore.compat.pycocotools.coco import COCO, read_results
from boxscore.engine.tables import Array, Record
from boxscore.formats.files import read_text
from boxscore.runtime import PathLike, collector_paused


@stock
class LVIS(COCO):
    """In its getters, None means all and an empty list means none."""

    img_ann_map, cat_img_map = also_called("imgToAnns"), also_called("catToImgs")
    download = left_out("lvis.LVIS.download")
    logger = logging.getLogger("lvis.lvis")

    def __init__(self, annotation_path: Any = None) -> None:
        own_loading = is_overridden(self, "_load_json", "_create_index")
        super().__init__(None if own_loading else annotation_path)
        if own_loading and annotation_path is not None:
            self.dataset = self._load_json(annotation_path)
            self._create_index()

    def _say(self, text: object) -> None:
        self.logger.info(text)

    def _new_results(self) -> "LVIS":
        return LVIS()

    def _load_json(self, path: PathLike) -> Any:
        return json.loads(read_text(path))

    def _create_index(self) -> None:
        self.createIndex()

    def get_ann_ids(
        self, img_ids: Any = None, cat_ids: Any = None, area_rng: Any = None
    ) -> list[Any]:
        """A filter by category also leaves out annotations of area 0."""
        images, categories = (None if each is None else list(each) for each in (img_ids, cat_ids))
        if images == [] or categories == []:
            return []
        if area_rng is None:
            area_rng = () if categories is None else (0, math.inf)
        return self.getAnnIds(images or (), categories or (), area_rng)

    def get_cat_ids(self) -> list[Any]:
        return list(self.cats)

    def get_img_ids(self) -> list[Any]:
        return self.getImgIds()

    def load_anns(self, ids: Any = None) -> list[Record]:
        return list(self.anns.values()) if ids is None else self.loadAnns(list(ids))

    def load_cats(self, ids: Any) -> list[Record]:
        return list(self.cats.values()) if ids is None else self.loadCats(list(ids))

    def load_imgs(self, ids: Any) -> list[Record]:
        return list(self.imgs.values()) if ids is None else self.loadImgs(list(ids))

    def ann_to_rle(self, ann: Record) -> Any:
        return self.annToRLE(ann)

    def ann_to_mask(self, ann: Record) -> Array:
        return self.annToMask(ann)


@stock
class LVISResults(LVIS):
    """The `max_dets` best results of each image, or all of them if that is -1."""

    def __init__(self, lvis_gt: Any, results: Any, max_dets: int = 300) -> None:
        truth = lvis_gt if isinstance(lvis_gt, LVIS) else LVIS(lvis_gt)
        results = read_results(truth, results)
        store = ResultStore(results, truth)
        # Few results are over the cap, and the others need no dicts.
        most = np.bincount(store.table.image.codes).max(initial=0)
        if max_dets >= 0 and (most > max_dets or is_overridden(self, "limit_dets_per_image")):
            with collector_paused():
                records = store.as_given(range(len(results)))
            results = self.limit_dets_per_image(records, max_dets)
        vars(self).update(vars(truth.loadRes(results)))

    def limit_dets_per_image(self, anns: list[Record], max_dets: int) -> list[Record]:
        by_image = defaultdict(list)
        for each in anns:
            by_image[each["image_id"]].append(each)
        for found in by_image.values():
            if len(found) > max_dets:
                found[:] = _core.best_first(found, max_dets)
        return [each for found in by_image.values() for each in found]

    def get_top_results(self, img_id: Any, score_thrs: float) -> list[Record]:
        found = self.load_anns(self.get_ann_ids([img_id]))
        return [each for each in found if each["score"] > score_thrs]
