"""pycocotools.coco"""

import os
import time
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.compat.base import sources
from boxscore.compat.base.views import View, is_overridden, is_untouched, is_view, stock
from boxscore.compat.pycocotools import mask as maskUtils
from boxscore.engine import checks
from boxscore.engine.tables import Array, Record, Table, absent_from
from boxscore.errors import InputError
from boxscore.formats import coco, per_image
from boxscore.runtime import PathLike, collector_paused, thread_count

_VIEWS = ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs")


def _isArrayLike(obj: object) -> bool:
    return hasattr(obj, "__iter__") and hasattr(obj, "__len__")


def _ids(value: Any) -> Any:
    """One id or many, as many."""
    kind = type(value)
    if kind is list or kind is tuple:
        return value
    if kind is int or isinstance(value, str) or not _isArrayLike(value):
        return (value,)
    if hasattr(value, "tolist"):  # a tensor's elements would hash by identity
        return _ids(value.tolist())
    return value


@stock
class COCO:
    """A data set or a list of results.

    A file is held as columns. `dataset` and the indexes are built when first read; from then on
    they can be edited, and evaluations read them.
    """

    dataset: Any = View()
    anns: Any = View()
    imgs: Any = View()
    cats: Any = View()
    imgToAnns: Any = View()
    catToImgs: Any = View()
    _source: sources.Source | None = None

    def __init__(self, annotation_file: PathLike | None = None) -> None:
        self.dataset, self.anns, self.cats, self.imgs = {}, {}, {}, {}
        self.imgToAnns, self.catToImgs = defaultdict(list), defaultdict(list)
        if annotation_file is not None:
            self._load(annotation_file)

    def _say(self, text: object) -> None:
        print(text)

    def _new_results(self) -> "COCO":
        return COCO()

    def _load(self, path: PathLike) -> None:
        self._say("loading annotations into memory...")
        start = time.time()
        content = coco.read_file(path, thread_count())
        if not isinstance(content, dict):
            raise InputError(f"{path} is a list. Load results with gt.loadRes(file).")
        self._say(f"Done (t={time.time() - start:0.2f}s)")
        self._adopt(sources.FileSource(str(path), content))

    def _choose(self, image_ids: list[Any], iou_type: str) -> sources.Chosen | None:
        """From the columns, if they still stand."""
        source = self._source
        if (
            not source
            or not is_untouched(self, "anns", "imgToAnns")
            or "annotations" in vars(source)
        ):
            return None
        if (table := source.table(image_ids, iou_type)) is None:
            return None
        return sources.Chosen(
            table, lambda rows: [source.annotations[at] for at in rows], source.ids
        )

    def _adopt(self, source: sources.Source) -> None:
        if is_overridden(self, "createIndex") or not all(is_view(self, v) for v in _VIEWS):
            self.dataset = source.unindexed_dataset()
            self.createIndex()
            return
        self._say("creating index...")
        self._source = source
        for name in _VIEWS:
            vars(self).pop(name, None)
        self._say("index created!")

    def _section(self, name: str) -> Any:
        """dataset.get(name), without building the annotations to get at it."""
        if self._source is None or not is_untouched(self, "dataset"):
            return self.dataset.get(name)
        if name not in self._source.names():
            return None
        return (
            getattr(self._source, name)
            if name in ("images", "categories")
            else self._source.section(name)
        )

    def _image_index(self) -> sources.ImageIndex | None:
        return self._source.image_index() if self._source and is_untouched(self, "imgs") else None

    def createIndex(self) -> None:
        self._say("creating index...")
        dataset = self.dataset
        with collector_paused():
            index = sources.Index.of(dataset.get("annotations", ()), "categories" in dataset)
        imgs, cats = (sources.by_id(dataset.get(name, ())) for name in ("images", "categories"))
        self._say("index created!")
        self.anns, self.imgToAnns, self.catToImgs = index
        self.imgs, self.cats, self._source = imgs, cats, None

    def info(self) -> None:
        for key, value in (self._section("info") or {}).items():
            print(f"{key}: {value}")

    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        """The ids of the annotations that pass every filter given. The area's bounds are open."""
        imgIds, catIds = _ids(imgIds), _ids(catIds)
        if len(imgIds) == 1:
            (image,) = imgIds
            found = self.imgToAnns.get(image, ())
        elif len(imgIds):
            by_image = self.imgToAnns
            found = [each for image in imgIds for each in by_image.get(image, ())]
        else:
            found = self.dataset["annotations"]
        if len(catIds):
            wanted = set(catIds) if len(found) > 16 else catIds
            found = [each for each in found if each["category_id"] in wanted]
        if len(areaRng):
            found = [each for each in found if areaRng[0] < each["area"] < areaRng[1]]
        if iscrowd is not None:
            return [
                each["id"]
                for each in found
                if each.get("iscrowd", 0) in _CROWD_FORMS[bool(iscrowd)]
            ]
        return [each["id"] for each in found]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        found = self._section("categories") or []
        for key, wanted in (("name", catNms), ("supercategory", supNms), ("id", catIds)):
            wanted = wanted if _isArrayLike(wanted) else [wanted]
            if len(wanted):
                found = [each for each in found if each[key] in wanted]
        return [each["id"] for each in found]

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        """Those of `imgIds`, or of all images, that have every one of the categories."""
        imgIds, catIds = _ids(imgIds), _ids(catIds)
        if not len(imgIds) and not len(catIds):
            index = self._image_index()
            return list(self.imgs if index is None else index.positions)
        found = set(imgIds) if len(imgIds) else None
        for category in catIds:
            having = set(self.catToImgs[category])
            found = having if found is None else found & having
        return list(found or ())

    def loadAnns(self, ids: Any = ()) -> list[Record]:
        anns = self.anns
        return [anns[ids]] if type(ids) is int else [anns[id_] for id_ in _ids(ids)]

    def loadCats(self, ids: Any = ()) -> list[Record]:
        cats = self.cats
        return [cats[ids]] if type(ids) is int else [cats[id_] for id_ in _ids(ids)]

    def loadImgs(self, ids: Any = ()) -> list[Record]:
        imgs = self.imgs
        return [imgs[ids]] if type(ids) is int else [imgs[id_] for id_ in _ids(ids)]

    def showAnns(self, anns: list[Record], draw_bbox: bool = False) -> int | None:
        """Draws masks and poses on matplotlib's current axes, or prints captions."""
        from boxscore.compat.pycocotools.drawing import show_annotations

        return show_annotations(self, anns, draw_bbox)

    def loadRes(self, resFile: Any) -> "COCO":
        """Results for these images, from a file, a list of dicts or an N x 7 array."""
        self._say("Loading and preparing results...")
        start = time.time()
        results = _read_results(self, resFile)
        known = _known_images(self)
        _require_known_images(results, known)
        loaded = self._new_results()
        first = _first_record(results)
        if first is not None and "caption" in first:
            loaded.dataset = _caption_dataset(self, results)
            self._say(f"DONE (t={time.time() - start:0.2f}s)")
            loaded.createIndex()
        else:
            self._say(f"DONE (t={time.time() - start:0.2f}s)")
            loaded._adopt(sources.ResultSource(self, results))
        return loaded

    def download(self, tarDir: PathLike | None = None, imgIds: Any = ()) -> int | None:
        """Fetches each image's 'coco_url' into `tarDir`, unless it is there already."""
        from urllib.request import urlretrieve

        if tarDir is None:
            print("Please specify target directory")
            return -1
        images = self.loadImgs(imgIds) if len(imgIds) else list(self.imgs.values())
        folder = Path(os.path.abspath(tarDir))
        folder.mkdir(parents=True, exist_ok=True)
        for done, image in enumerate(images):
            start = time.time()
            target = Path(os.path.abspath(folder / image["file_name"]))
            if folder not in target.parents:
                raise InputError(f"image {image['id']!r}: its file_name leads out of {tarDir}.")
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                draft = target.with_name(f".{target.name}.part")
                try:
                    urlretrieve(image["coco_url"], draft)
                    draft.replace(target)
                finally:
                    draft.unlink(missing_ok=True)
            print(f"downloaded {done}/{len(images)} images (t={time.time() - start:0.1f}s)")
        return None

    def loadNumpyAnnotations(self, data: Array) -> list[Record]:
        """Result dicts from rows of image id, x, y, width, height, score and category id."""
        with collector_paused():
            return sources.records_of_array(_read_array(self, data))

    def annToRLE(self, ann: Record) -> Any:
        segmentation = ann.get("segmentation")
        if isinstance(segmentation, dict) and isinstance(segmentation.get("counts"), str | bytes):
            return segmentation
        image = self.imgs[ann["image_id"]]
        height, width = float(image.get("height", -1)), float(image.get("width", -1))
        try:
            return _core.compress_masks((segmentation,), height, width)[0]
        except _core.MaskFault as fault:
            checks.refuse_mask(fault.args[0], f"annotation {ann.get('id')!r}", segmentation)

    def annToMask(self, ann: Record) -> Array:
        return maskUtils.decode(self.annToRLE(ann))


_CROWD_FORMS = {False: (0, "0", None), True: (1, "1")}

Results = coco.FileRecords | Table | list[Record]


def _read_array(truth: COCO, array: Array) -> Table:
    truth._say("Converting ndarray to lists...")
    truth._say(array.shape)
    table = coco.read_array(array)
    for row in range(0, len(table), 1_000_000):
        truth._say(f"{row}/{len(table)}")
    return table


def _read_results(truth: COCO, source: Any) -> Results:
    if isinstance(source, str | os.PathLike):
        content = coco.read_file(source, thread_count())
        if isinstance(content, dict):
            raise InputError(
                f"{source} must be a list of results. boxscore.evaluate() also reads a data set "
                "with scores, and pairs its images and classes by name."
            )
        return content
    if isinstance(source, np.ndarray) or per_image.is_tensor(source):
        if is_overridden(truth, "loadNumpyAnnotations"):
            return truth.loadNumpyAnnotations(source)
        return _read_array(truth, per_image.to_numpy(source))
    if not isinstance(source, list | tuple):
        raise InputError(f"results must be a path, a list or an array, not {type(source).__name__}")
    return source if isinstance(source, list) else list(source)


def _known_images(truth: COCO) -> Collection[Any]:
    if is_overridden(truth, "getImgIds"):
        return set(truth.getImgIds())
    known: Collection[Any] = sources.known_images(truth)
    return known


def _require_known_images(results: Results, known: Collection[Any]) -> None:
    if isinstance(results, list):
        if all(id_ in known for id_ in _core.distinct_values(results, "image_id")):
            return
        table = coco.parse_records(coco.Records("the results", "record", results)).table
    else:
        table = results if isinstance(results, Table) else results.parsed().table
    if strangers := absent_from(known, table.image.values):
        checks.require_ids(table)
        row = table.image.rows_with(strangers)[0]
        image = table.image.values[table.image.codes[row]]
        checks.refuse_unknown_image(table.locate(row), image, known, "the ground truth")


def _first_record(results: Results) -> Any:
    if isinstance(results, Table) or not len(results):
        return None
    return results[0] if isinstance(results, list) else results.record(0)


def _caption_dataset(truth: COCO, results: Any) -> dict[str, Any]:
    captions = results if isinstance(results, list) else results.restore()
    for number, caption in enumerate(captions, 1):
        caption["id"] = number
    source = sources.ResultSource(truth, [])
    described = {caption["image_id"] for caption in captions}
    images = [image for image in source.images if image["id"] in described]
    return {"info": source.section("info"), "images": images, "annotations": captions}
