"""Random scenes that are full of ties, crowds, empty cells and IoUs right on a threshold."""

import contextlib
import copy
import io
from types import SimpleNamespace

import numpy as np
import pycocotools.coco
import pycocotools.cocoeval
import pycocotools.mask
from hypothesis import strategies

import boxscore

seeds = strategies.integers(0, 2**32)
iou_types = strategies.sampled_from(["bbox", "segm", "keypoints"])

PYCOCOTOOLS = SimpleNamespace(
    COCO=pycocotools.coco.COCO,
    COCOeval=pycocotools.cocoeval.COCOeval,
    Params=pycocotools.cocoeval.Params,
    mask=pycocotools.mask,
)
HEIGHT, WIDTH = 170, 190


def random_box(random, near=None):
    """x, y, width and height, mostly on a coarse grid."""
    if near is None:
        box = np.append(random.integers(0, 6, 2) * 8, random.choice([8, 16, 32, 40, 96, 120], 2))
    else:
        box = np.array(near) + random.integers(-1, 2, 4) * random.choice([0, 2, 4])
    box = box + (random.random(4) * 3 if random.random() < 0.3 else 0)
    return [*box[:2].tolist(), *np.maximum(box[2:], 2).tolist()]


def polygons_in(random, box):
    units = [[0, 0.2], [0.9, 0], [1, 0.8], [0.4, 1]] + random.integers(0, 2, (4, 2)) * 0.05
    parts = [units] + [random.random((3, 2))] * int(random.random() < 0.2)
    return [(box[:2] + part * box[2:]).round(2).ravel().tolist() for part in parts]


def rle_of(polygons):
    rle = pycocotools.mask.merge(pycocotools.mask.frPyObjects(polygons, HEIGHT, WIDTH))
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def _pose(box):
    return box[:2] + np.column_stack([np.arange(17) % 4 / 3, np.arange(17) / 16]) * box[2:]


def coco_scene(seed, iou_type="bbox", *, images=None, most=7, crowds=0.15):
    """A data-set dict and a shuffled, non-empty result list."""
    random = np.random.default_rng(seed)
    image_ids = random.permutation(400)[: images or random.integers(1, 7)].tolist()
    class_ids = random.permutation(9)[: random.integers(1, 4)].tolist()
    with_boxes, tied = iou_type == "bbox" or random.random() < 0.5, random.random() < 0.6
    annotations, results = [], []
    for image in image_ids:
        found = []
        for _ in range(random.integers(0, most) + (not annotations)):
            box = random_box(random, found[-1]["bbox"] if found and random.random() < 0.4 else None)
            area = (
                box[2] * box[3] if random.random() < 0.7 else int(random.choice([1024, 9216, 50]))
            )
            crowd = int(random.random() < crowds and bool(annotations))
            found.append({"image_id": image, "category_id": int(random.choice(class_ids))})
            found[-1] |= {"bbox": box, "area": area, "iscrowd": crowd, "id": len(annotations) + 1}
            if iou_type == "segm":
                shape = polygons_in(random, box)
                found[-1]["segmentation"] = rle_of(shape) if crowd else shape
            if iou_type == "keypoints":
                seen = random.integers(0, 3, (17, 1)) * (random.random() < 0.8 or not annotations)
                pose = np.hstack([_pose(box) * (seen > 0), seen]).ravel().tolist()
                found[-1] |= {"keypoints": pose, "num_keypoints": int((seen > 0).sum())}
            annotations.append(found[-1])
        for _ in range(random.integers(0, 2 * most) + (not results)):
            aim = found[random.integers(len(found))] if found and random.random() < 0.8 else {}
            box = random_box(random, aim.get("bbox"))
            right = aim and random.random() < 0.8
            label = aim["category_id"] if right else int(random.choice(class_ids))
            score = int(random.integers(1, 5)) / 4 if tied else random.random()
            results.append({"image_id": image, "category_id": label, "score": score})
            if with_boxes:
                results[-1]["bbox"] = box
            if iou_type == "segm":
                results[-1]["segmentation"] = rle_of(polygons_in(random, box))
            if iou_type == "keypoints":
                points = _pose(box) + random.normal(0, random.random() * 3, (17, 2))
                results[-1]["keypoints"] = np.hstack([points, np.ones((17, 1))]).ravel().tolist()
    truth = {
        "info": {},
        "images": [{"id": id_, "height": HEIGHT, "width": WIDTH} for id_ in image_ids],
        "annotations": [annotations[at] for at in random.permutation(len(annotations))],
        "categories": [{"id": id_, "name": f"class {id_}"} for id_ in class_ids],
    }
    return truth, [results[at] for at in random.permutation(len(results))]


def per_image(truth, results, *, ids=True, corners=False):
    """The same scene as one dict an image on each side, in order of image id."""

    def as_dict(image, records, extras):
        records = [each for each in records if each["image_id"] == image]
        item = {"labels": np.array([each["category_id"] for each in records], int)}
        item |= {key: np.array([each[field] for each in records]) for key, field in extras.items()}
        if "boxes" in item:
            boxes = item["boxes"] = item["boxes"].reshape(-1, 4).astype(float)
            boxes[:, 2:] += boxes[:, :2] * corners
        if "masks" in item:
            shapes = (each["segmentation"] for each in records)
            item["masks"] = [each if isinstance(each, dict) else rle_of(each) for each in shapes]
        return item | {"image_id": image} if ids else item

    def side(records, **extras):
        geometry = {"boxes": "bbox", "masks": "image_id", "keypoints": "keypoints"}
        fields = {"boxes": "bbox", "masks": "segmentation", "keypoints": "keypoints"}
        extras |= {key: geometry[key] for key in geometry if fields[key] in records[0]}
        return [
            as_dict(id_, records, extras) for id_ in sorted(each["id"] for each in truth["images"])
        ]

    return side(truth["annotations"], iscrowd="iscrowd", area="area"), side(results, scores="score")


@contextlib.contextmanager
def quiet():
    with contextlib.redirect_stdout(io.StringIO()) as text:
        yield text


def load(api, truth, results):
    """From paths or from copies of data in memory."""
    if isinstance(truth, dict):
        gt = api.COCO()
        gt.dataset = copy.deepcopy(truth)
        gt.createIndex()
    else:
        gt = api.COCO(str(truth))
    return gt, gt.loadRes(str(results) if hasattr(results, "exists") else copy.deepcopy(results))


def finish(evaluator):
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator


def score(api, truth, results, iou_type="bbox", **params):
    with quiet():
        evaluator = api.COCOeval(*load(api, truth, results), iou_type)
        vars(evaluator.params).update(copy.deepcopy(params))
        return finish(evaluator)


def assert_same(expected, found, tolerance=0):
    """Equal in structure, order of keys and values, with arrays also in shape and kind."""
    if isinstance(expected, np.ndarray):
        assert isinstance(found, np.ndarray)
        assert (found.shape, found.dtype.kind) == (expected.shape, expected.dtype.kind)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
    elif isinstance(expected, dict):
        assert list(found) == list(expected)
        for key in expected:
            assert_same(expected[key], found[key], tolerance)
    elif isinstance(expected, list | tuple):
        assert len(found) == len(expected)
        for one, other in zip(expected, found, strict=True):
            assert_same(one, other, tolerance)
    else:
        assert found == expected


def numbers_of(evaluator):
    return [evaluator.eval[key] for key in ("precision", "recall", "scores")] + [evaluator.stats]


def stats_of(result):
    """As pycocotools lists them."""
    return np.array([-1 if value is None else value for value in result.stats.values()], float)


def assert_both_agree(client, tolerance=0):
    with quiet():
        assert_same(client(PYCOCOTOOLS), client(boxscore), tolerance)
