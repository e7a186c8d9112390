"""faster_coco_eval.core.coco"""

import contextlib
import copy
import json
import logging
import os
from collections.abc import Callable, Iterator
from typing import Any

from boxscore.compat.base.views import stock
from boxscore.compat.dialect import also_called
from boxscore.compat.pycocotools import coco
from boxscore.engine.tables import Record
from boxscore.errors import InputError
from boxscore.formats.files import read_text
from boxscore.runtime import PathLike, replacing

logger = logging.getLogger("faster_coco_eval.core.coco")


def _given(*filters: Any) -> list[Any]:
    """Here None is no filter too."""
    return [() if each is None else each for each in filters]


def _distinct(ids: Any) -> Any:
    return list(dict.fromkeys(ids)) if isinstance(ids, list | tuple) and len(ids) > 1 else ids


class COCO(coco.COCO):
    """It also takes a dict, and is silent unless given a `print_function`."""

    img_ann_map, cat_img_map = also_called("imgToAnns"), also_called("catToImgs")
    print_function: Callable[[Any], object] = logger.debug
    _print_function = also_called("print_function")
    _evaluated_by_get_anns = True

    def __init__(
        self,
        annotation_file: Any = None,
        use_deepcopy: bool = False,
        print_function: Callable[[Any], object] = logger.debug,
    ) -> None:
        self.annotation_file, self.use_deepcopy = annotation_file, use_deepcopy
        self.print_function = print_function
        is_path = isinstance(annotation_file, str | os.PathLike)
        super().__init__(annotation_file if is_path else None)
        if isinstance(annotation_file, dict):
            self.dataset = self.load_json(annotation_file, use_deepcopy)
            self.createIndex()
        elif not is_path and annotation_file is not None:
            kind = type(annotation_file).__name__
            raise InputError(f"annotation_file must be a path or a dict, not {kind}.")
        elif any(type(id_) is not int for id_ in self.getImgIds()):
            self.createIndex()

    def _say(self, text: object) -> None:
        self.print_function(text)

    def _new_results(self) -> "COCO":
        return COCO()

    @stock
    def createIndex(self) -> None:
        """Image ids such as "12" become whole numbers."""
        for name, key in (("images", "id"), ("annotations", "image_id")):
            for record in self.dataset.get(name, ()):
                if type(record.get(key)) is not int:
                    with contextlib.suppress(KeyError, TypeError, ValueError):
                        record[key] = int(record[key])
        super().createIndex()

    @staticmethod
    def load_json(json_file: Any, use_deepcopy: bool | None = False) -> Any:
        """The content of a file, or a copy of a dict or list."""
        if isinstance(json_file, str | os.PathLike):
            return json.loads(read_text(json_file))
        return copy.deepcopy(json_file) if use_deepcopy else copy.copy(json_file)

    def loadRes(self: Any, resFile: Any, min_score: float = 0.0) -> Any:
        """`self` may be any kind of COCO, since trainers call this unbound."""
        if isinstance(resFile, list) and getattr(self, "use_deepcopy", False):
            resFile = copy.deepcopy(resFile)
        if min_score:
            results = coco.COCO.loadRes(self, resFile).dataset["annotations"]
            resFile = [each for each in results if each.get("score", 1) >= min_score]
        return coco.COCO.loadRes(self, resFile)

    @stock
    def getAnnIds(
        self, imgIds: Any = None, catIds: Any = None, areaRng: Any = None, iscrowd: Any = None
    ) -> list[Any]:
        images, categories, bounds = _given(imgIds, catIds, areaRng)
        return super().getAnnIds(_distinct(images), categories, bounds, iscrowd)

    @stock
    def getAnns(self, imgIds: Any = None, catIds: Any = None) -> list[Record]:
        return coco.annotations_of(self, *_given(_distinct(imgIds), catIds))

    def getCatIds(self, catNms: Any = None, supNms: Any = None, catIds: Any = None) -> list[Any]:
        names = ([each] if isinstance(each, str) else each for each in (catNms, supNms))
        return super().getCatIds(*_given(*names, catIds))

    @stock
    def getImgIds(self, imgIds: Any = None, catIds: Any = None) -> list[Any]:
        return super().getImgIds(*_given(imgIds, catIds))

    @stock
    def loadAnns(self, ids: Any = None) -> list[Record]:
        return super().loadAnns(*_given(ids))

    def loadCats(self, ids: Any = None) -> list[Record]:
        return super().loadCats(*_given(ids))

    def loadImgs(self, ids: Any = None) -> list[Record]:
        return super().loadImgs(*_given(ids))

    def get_ann_ids(
        self, img_ids: Any = None, cat_ids: Any = None, area_rng: Any = None, iscrowd: Any = None
    ) -> list[Any]:
        return self.getAnnIds(img_ids, cat_ids, area_rng, iscrowd)

    def get_cat_ids(
        self, cat_names: Any = None, sup_names: Any = None, cat_ids: Any = None
    ) -> list[Any]:
        return self.getCatIds(cat_names, sup_names, cat_ids)

    def get_img_ids(self, img_ids: Any = None, cat_ids: Any = None) -> list[Any]:
        return self.getImgIds(img_ids, cat_ids)

    load_anns, load_cats, load_imgs = map(also_called, ("loadAnns", "loadCats", "loadImgs"))

    def to_dict(self, separate_fn: bool = False) -> dict[str, Any]:
        """With `separate_fn`, annotations marked 'fn' move to a twin of their category."""
        categories = [dict(each) for each in self.cats.values()]
        annotations = [dict(each) for each in self.anns.values()]
        if separate_fn:
            shift = max(self.cats)
            categories += [
                each | {"id": each["id"] + shift, "name": f"{each['name']}_fn"}
                for each in categories
            ]
            for each in annotations:
                each["category_id"] += shift * bool(each.get("fn"))
        return {
            "info": {"description": "Created from faster-coco-eval"},
            "images": list(self.imgs.values()),
            "annotations": annotations,
            "categories": categories,
        }

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return iter(self.to_dict().items())

    def dump(self, output_file: PathLike) -> None:
        with replacing(output_file) as file:
            json.dump(self.to_dict(), file, ensure_ascii=False, indent=4)
