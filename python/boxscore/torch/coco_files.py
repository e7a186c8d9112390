"""Between the metric's dicts of tensors and COCO's JSON files."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from boxscore import mask
from boxscore.compat.pycocotools.coco import COCO
from boxscore.runtime import PathLike, replacing
from boxscore.torch.batches import Image

_FIELDS = {"labels": "category_id", "scores": "score", "boxes": "bbox", "keypoints": "keypoints"}
_FIELDS |= {"iscrowd": "iscrowd", "area": "area"}


def write_files(name: str, detections: Sequence[Image], truth: Sequence[Image]) -> None:
    """Boxes must be x, y, width and height. Images are numbered by position."""
    images: list[dict[str, Any]] = [{"id": at} for at in range(len(truth))]
    results, objects = list(_records(detections)), list(_records(truth))
    for record in (*results, *objects):
        if "segmentation" in record:
            height, width = record["segmentation"]["size"]
            images[record["image_id"]] |= {"height": height, "width": width}
    labels = sorted({record["category_id"] for record in (*results, *objects)})
    categories = [{"id": label, "name": str(label)} for label in labels]
    target = {"images": images, "annotations": objects, "categories": categories}
    for side, content in (("preds", results), ("target", target)):
        with replacing(f"{name}_{side}.json") as file:
            json.dump(content, file, default=lambda array: array.tolist())


def _records(images: Sequence[Image]) -> Iterator[dict[str, Any]]:
    rows = (
        (at, image, row) for at, image in enumerate(images) for row in range(len(image["labels"]))
    )
    for id_, (at, image, row) in enumerate(rows, 1):
        record = {field: image[key][row].tolist() for key, field in _FIELDS.items() if key in image}
        if "masks" in image:
            record["segmentation"] = image["masks"][row]
        if "keypoints" in record:
            record["num_keypoints"] = sum(seen > 0 for seen in record["keypoints"][2::3])
        if not record.get("area", 0) > 0:
            record.pop("area", None)
            if "masks" in image:
                record["area"] = int(mask.area(record["segmentation"]))
            elif "boxes" in image and "keypoints" not in image:
                record["area"] = record["bbox"][2] * record["bbox"][3]
        yield record | {"id": id_, "image_id": at, "iscrowd": int(record.get("iscrowd", 0))}


def read_files(
    results: PathLike, annotations: PathLike, keys: Collection[str]
) -> tuple[list[Image], list[Image]]:
    """The detections and the ground truth of each image that has either."""
    truth = COCO(annotations)
    sides = truth.dataset["annotations"], truth.loadRes(results).dataset["annotations"]
    by_image: dict[Any, tuple[list[Any], list[Any]]] = defaultdict(lambda: ([], []))
    for at, records in enumerate(sides):
        for record in records:
            by_image[record["image_id"]][at].append(record)

    def as_tensors(records: list[Any], *own_keys: str) -> Image:
        image = {}
        for key in ("labels", *own_keys, *keys):
            if key == "masks":
                image[key] = torch.tensor(np.array(list(map(truth.annToMask, records)), np.uint8))
            else:
                dtype = torch.int32 if key in ("labels", "iscrowd") else torch.float32
                values = [record.get(_FIELDS[key], 0) for record in records]
                image[key] = torch.tensor(values, dtype=dtype)
        return image

    return (
        [as_tensors(found, "scores") for _, found in by_image.values()],
        [as_tensors(objects, "iscrowd", "area") for objects, _ in by_image.values()],
    )
