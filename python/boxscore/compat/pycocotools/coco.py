"""pycocotools.coco"""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import numpy as np

from boxscore import _core, stored
from boxscore.compat.base import sources
from boxscore.compat.base.results import Results, ResultStore, records_of_array
from boxscore.compat.base.stores import AnnotationStore, keys_of
from boxscore.compat.base.views import HasViews, View, is_overridden, is_view, stock
from boxscore.compat.pycocotools import mask as maskUtils
from boxscore.engine import checks
from boxscore.engine.tables import Array, Record, Table, absent_from
from boxscore.errors import InputError
from boxscore.formats import arrays, coco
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


def _load(index: Any, ids: Any) -> list[Record]:
    store = getattr(index, "unedited_store", None)
    return store.find(_ids(ids)) if store else [index[id_] for id_ in _ids(ids)]


def _rows_of(owner: "COCO", image_ids: Any) -> tuple[AnnotationStore, Array] | None:
    """The store and its rows for these images, or for all. None unless its columns can tell."""
    store, rows = owner._annotation_store(image_ids), None
    if type(store) is not AnnotationStore:
        return None
    if len(image_ids):
        rows = store.by_image.rows_of(image_ids)
    elif owner._source and owner._source.lists_all(owner.dataset):
        rows = np.arange(len(store.given))
    return None if rows is None or store.ledger.edited(rows) else (store, rows)


def annotations_of(owner: "COCO", image_ids: Any, class_ids: Any) -> list[Record]:
    """Without going by their ids, which may repeat. No ids at all is no filter."""
    image_ids, class_ids = _ids(image_ids), _ids(class_ids)
    if columns := _rows_of(owner, image_ids):
        store, rows = columns
        return store.take(store.passing(rows, class_ids, (), None).tolist())
    if len(image_ids):
        found = [each for image in image_ids for each in owner.imgToAnns.get(image, ())]
    else:
        found = owner.dataset["annotations"]
    wanted = set(class_ids) if len(found) > 16 else class_ids
    return [each for each in found if not len(wanted) or each["category_id"] in wanted]


@stock
class COCO(HasViews):
    """A data set or a list of results.

    A file is held as columns, and a record is built when it is asked for. An edit to one is seen by
    later reads and evaluations.
    """

    __module__ = "boxscore"
    dataset: Any = View()
    anns: Any = View()
    imgs: Any = View()
    cats: Any = View()
    imgToAnns: Any = View(lambda: defaultdict(list))
    catToImgs: Any = View(lambda: defaultdict(list))
    _source: sources.Source | None = None

    def __init__(self, annotation_file: PathLike | None = None) -> None:
        self._source = None
        for name in _VIEWS:
            # A view is left unset, or it would hide those of a COCO whose __dict__ is copied in.
            if is_view(self, name):
                vars(self).pop(name, None)
            else:
                setattr(self, name, vars(COCO)[name].empty())
        if annotation_file is not None:
            _read_data_set(self, annotation_file)

    def _say(self, text: object) -> None:
        print(text)

    def _new_results(self) -> "COCO":
        return COCO()

    def _annotation_store(self, image_ids: Iterable[Any]) -> AnnotationStore | None:
        """None unless it says what the indexes do about these images."""
        store: AnnotationStore | None = getattr(self.anns, "unedited_store", None)
        lists = store and getattr(self.imgToAnns, "unedited_store", None)
        return store if lists and lists.given is store and not lists.has_edits(image_ids) else None

    def createIndex(self) -> None:
        self._say("creating index...")
        dataset, anns = self.dataset, {}
        by_image, by_class = defaultdict(list), defaultdict(list)
        with_classes = "categories" in dataset
        for annotation in dataset.get("annotations", ()):
            image = annotation.get("image_id")
            anns[annotation.get("id")] = annotation
            by_image[image].append(annotation)
            if with_classes:
                by_class[annotation.get("category_id")].append(image)
        anns.pop(None, None)
        imgs, cats = (sources.by_id(dataset.get(name, ())) for name in ("images", "categories"))
        self._say("index created!")
        self.anns, self.imgToAnns, self.catToImgs = anns, by_image, by_class
        self.imgs, self.cats, self._source = imgs, cats, None

    def info(self) -> None:
        for key, value in (self.dataset.get("info") or {}).items():
            print(f"{key}: {value}")

    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        """The ids of the annotations that pass every filter given. The area's bounds are open."""
        imgIds, catIds = _ids(imgIds), _ids(catIds)
        if columns := _rows_of(self, imgIds):
            store, rows = columns
            return store.ids_as_given(store.passing(rows, catIds, areaRng, iscrowd).tolist())
        found = annotations_of(self, imgIds, catIds)
        if len(areaRng):
            found = [each for each in found if areaRng[0] < each["area"] < areaRng[1]]
        if iscrowd is not None:
            forms = (1, "1") if iscrowd else (0, "0", None)
            found = [each for each in found if each.get("iscrowd", 0) in forms]
        return [each["id"] for each in found]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        found = self.dataset.get("categories") or []
        for key, wanted in (("name", catNms), ("supercategory", supNms), ("id", catIds)):
            wanted = wanted if _isArrayLike(wanted) else [wanted]
            if len(wanted):
                found = [
                    each for each in found if each.get(key) is not None and each[key] in wanted
                ]
        return [each["id"] for each in found]

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        """Those of `imgIds`, or of all images, that have every one of the categories."""
        imgIds, catIds = _ids(imgIds), _ids(catIds)
        if not len(imgIds) and not len(catIds):
            return list(self.imgs)
        found = set(imgIds) if len(imgIds) else None
        for category in catIds:
            having = set(self.catToImgs[category])
            found = having if found is None else found & having
        return list(found or ())

    def loadAnns(self, ids: Any = ()) -> list[Record]:
        return _load(self.anns, ids)

    def loadCats(self, ids: Any = ()) -> list[Record]:
        return _load(self.cats, ids)

    def loadImgs(self, ids: Any = ()) -> list[Record]:
        return _load(self.imgs, ids)

    def showAnns(self, anns: list[Record], draw_bbox: bool = False) -> int | None:
        """Draws masks and poses on matplotlib's current axes, or prints captions."""
        from boxscore.compat.pycocotools.drawing import show_annotations

        return show_annotations(self, anns, draw_bbox)

    def loadRes(self, resFile: Any) -> "COCO":
        """Results for these images, from a file, a list of dicts or an N x 7 array."""
        # Trainers call this unbound, also on the COCO objects of other packages.
        own = self if isinstance(self, COCO) else COCO()
        own._say("Loading and preparing results...")
        start = time.time()
        source = sources.Source.of_results(self, read_results(own, resFile))
        results = cast(ResultStore, source.annotations)
        _require_known_images(self, results)
        loaded = own._new_results()
        own._say(f"DONE (t={time.time() - start:0.2f}s)")
        if "caption" in results.first():
            loaded.dataset = _caption_dataset(source.sections, results)
            loaded.createIndex()
        else:
            _adopt(loaded, source)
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
            return records_of_array(_read_array(self, data))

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

    def __copy__(self) -> "COCO":
        copied = object.__new__(type(self))
        vars(copied).update(vars(self))
        return copied

    def __getstate__(self) -> dict[str, Any]:
        for name in _VIEWS if self._source is None else ():
            getattr(self, name, None)  # an empty one is made when it is first read
        attributes = dict(vars(self))
        if (source := attributes.pop("_source", None)) is None:
            return stored.pack(attributes=[attributes])
        # A subclass may have names of its own for the indexes.
        views = {
            id(vars(source)[name]): name for name in sources.INDEXES if source.is_rebuilt(name)
        }
        names = {key: views[id(value)] for key, value in attributes.items() if id(value) in views}
        own = {name: vars(source)[name] for name in _VIEWS if name in vars(source)}
        own = {name: view for name, view in own.items() if id(view) not in views}
        own |= {key: value for key, value in attributes.items() if key not in names}
        return stored.pack(attributes=[own], views=names, source=source.state())

    def __setstate__(self, state: dict[str, Any]) -> None:
        values: Any = stored.unpack(state) if stored.is_packed(state) else {"attributes": [state]}
        vars(self).update(*values["attributes"])
        if "source" in values:
            source = self._source = sources.Source.of_state(**values["source"])
            vars(self).update({key: getattr(source, name) for key, name in values["views"].items()})


def _read_data_set(owner: COCO, path: PathLike) -> None:
    """Not a method, since subclasses have their own with names such as _load."""
    owner._say("loading annotations into memory...")
    start = time.time()
    content = coco.read_file(path, thread_count())
    if not isinstance(content, dict):
        raise InputError(f"{path} is a list. Load results with gt.loadRes(file).")
    owner._say(f"Done (t={time.time() - start:0.2f}s)")
    _adopt(owner, sources.Source(content))


def _adopt(owner: COCO, source: sources.Source) -> None:
    if is_overridden(owner, "createIndex") or not all(is_view(owner, name) for name in _VIEWS):
        owner.dataset = dict(source.sections)
        owner.createIndex()
        return
    owner._say("creating index...")
    owner._source = source
    for name in _VIEWS:
        vars(owner).pop(name, None)
    owner._say("index created!")


def _read_array(truth: COCO, array: Array) -> Table:
    truth._say("Converting ndarray to lists...")
    truth._say(array.shape)
    table = coco.read_array(array)
    for row in range(0, len(table), 1_000_000):
        truth._say(f"{row}/{len(table)}")
    return table


def read_results(truth: COCO, source: Any) -> Results:
    if isinstance(source, str | os.PathLike):
        content = coco.read_file(source, thread_count())
        if isinstance(content, dict):
            raise InputError(
                f"{source} must be a list of results. boxscore.evaluate() also reads a data set "
                "with scores, and pairs its images and classes by name."
            )
        return content
    if isinstance(source, coco.FileRecords | Table):
        return source
    if isinstance(source, np.ndarray) or arrays.is_tensor(source):
        if is_overridden(truth, "loadNumpyAnnotations"):
            return truth.loadNumpyAnnotations(source)
        return _read_array(truth, arrays.to_numpy(source))
    if not isinstance(source, list | tuple):
        raise InputError(f"results must be a path, a list or an array, not {type(source).__name__}")
    return source if isinstance(source, list) else list(source)


def _require_known_images(truth: COCO, results: ResultStore) -> None:
    own = is_overridden(truth, "getImgIds")
    known = set(truth.getImgIds()) if own else keys_of(truth.imgs)
    if strangers := absent_from(known, results.images.values):
        table = results.parsed
        checks.require_ids(table)
        row = table.image.rows_with(strangers)[0]
        image = table.image.values[table.image.codes[row]]
        checks.refuse_unknown_image(
            table.locate(row), image, table.image.values, known, "the ground truth"
        )


def _caption_dataset(sections: Any, results: ResultStore) -> dict[str, Any]:
    captions = results.as_given(range(len(results.given)))
    for number, caption in enumerate(captions, 1):
        caption["id"] = number
    described = {caption["image_id"] for caption in captions}
    images = [image for image in sections["images"] if image["id"] in described]
    return {"info": sections["info"], "images": images, "annotations": captions}
