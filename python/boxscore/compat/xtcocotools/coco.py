"""xtcocotools.coco"""

import math
from typing import Any

import numpy as np

from boxscore.compat.base.views import stock
from boxscore.compat.pycocotools import coco
from boxscore.engine.tables import Record


class COCO(coco.COCO):
    """`ann_data` is the file's content, if it has been read. `test_index` picks keypoints."""

    def __init__(
        self, annotation_file: Any = None, test_index: Any = None, ann_data: Any = None
    ) -> None:
        self.anno_file, self.test_index = [annotation_file], test_index
        super().__init__(annotation_file if ann_data is None else None)
        if ann_data is not None:
            self._say("loading annotations into memory...")
            self._say("Done (t=0.00s)")
            self.dataset = ann_data
            self.createIndex()
        if test_index is not None:
            for each in self.dataset.get("annotations", ()):
                points = np.reshape(each["keypoints"], (-1, 3))
                each["keypoints"] = points[test_index].ravel().tolist()

    def _new_results(self) -> "COCO":
        return COCO()

    @stock
    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        """The area's lower bound is closed."""
        if len(areaRng):
            areaRng = math.nextafter(areaRng[0], -math.inf), areaRng[1]
        return super().getAnnIds(imgIds, catIds, areaRng, iscrowd)

    @stock
    def loadAnns(self, ids: Any = ()) -> list[Record]:
        annotations = super().loadAnns(ids)
        for each in annotations:
            each.setdefault("iscrowd", False)
        return annotations

    def loadRes(self, resFile: Any, resData: Any = None) -> coco.COCO:
        """`resData` is the file's content, if it has been read."""
        self.anno_file[1:] = self.anno_file[1:] or [resFile]
        return super().loadRes(resFile if resData is None else resData)
