"""YOLO's masks, poses and rotated boxes, against a plain conversion to COCO."""

import numpy as np
import pytest
from projects import config, scorer, yolo
from pycocotools import mask as reference_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import boxscore
from boxscore import InputError

SIZES = [(200, 120), (90, 160), (300, 300)]


@pytest.fixture
def score(tmp_path, monkeypatch):
    return scorer(tmp_path, monkeypatch)


def project(make_shape, make_record, yaml=""):
    """The files of a data set and its run; and the same as COCO ground truth and results."""
    random = np.random.default_rng(3)
    files = {"data.yaml": config(more=f"nc: 2\n{yaml}")}
    images, objects, results = [], [], []
    for image, size in enumerate(SIZES * 3):
        images.append({"id": image, "width": size[0], "height": size[1]})
        labels, found = [], []
        for cls in random.integers(2, size=4).tolist():
            truth, detection = make_shape(random)
            confidence = random.random()
            labels.append([cls, *truth])
            found.append([cls, *detection, confidence])
            common = {"image_id": image, "category_id": cls}
            objects.append(
                common | make_record(truth, size) | {"id": len(objects) + 1, "iscrowd": 0}
            )
            record = make_record(detection, size)
            results.append(
                common | {k: v for k, v in record.items() if k != "area"} | {"score": confidence}
            )
        files[f"images/val/p{image}.png"] = size
        for folder, rows in (("labels/val", labels), ("run/labels", found)):
            files[f"{folder}/p{image}.txt"] = "\n".join(" ".join(map(str, row)) for row in rows)
    truth = {"images": images, "annotations": objects, "categories": [{"id": 0}, {"id": 1}]}
    return files, truth, results


def reference_stats(truth, results, iou_type, **params):
    labelled = COCO()
    labelled.dataset = truth | {"info": {}}
    labelled.createIndex()
    done = COCOeval(labelled, labelled.loadRes(results), iou_type)
    vars(done.params).update(params)
    done.evaluate()
    done.accumulate()
    done.summarize()
    assert 0.1 < done.stats[0] < 0.99
    return pytest.approx([None if each < 0 else each for each in done.stats], abs=1e-12)


def polygon(random, corners=None):
    angles = np.sort(random.uniform(0, 2 * np.pi, corners or random.integers(5, 12)))
    points = random.uniform(0.3, 0.7, 2) + 0.25 * np.stack([np.cos(angles), np.sin(angles)], 1)
    return points.ravel(), (points + random.normal(0, 0.01, 2)).ravel()


def in_pixels(numbers, size):
    return (np.reshape(numbers, (-1, 2)) * size).ravel().tolist()


def as_run_of_json(files, results):
    named = [
        e | {"image_id": f"p{e['image_id']}", "category_id": e["category_id"] + 1} for e in results
    ]
    return files | {"run/predictions.json": named}


@pytest.mark.parametrize("from_json", [False, True])
def test_masks(score, from_json):
    def record(numbers, size):
        (rle,) = reference_masks.frPyObjects([in_pixels(numbers, size)], size[1], size[0])
        area = int(reference_masks.area(rle))
        return {"segmentation": rle | {"counts": rle["counts"].decode()}, "area": area}

    files, truth, results = project(polygon, record)
    found = score(as_run_of_json(files, results) if from_json else files, iou_type="segm")
    assert list(found.stats.values()) == reference_stats(truth, results, "segm")


@pytest.mark.parametrize(
    ("points", "width", "yaml", "sigmas"),
    [
        (17, 3, "kpt_shape: [17, 3]", None),
        (17, 3, "", None),
        (4, 3, "kpt_shape: [4, 3]", [0.25] * 4),
        (4, 2, "kpt_shape: [4, 2]", [0.25] * 4),
        (2, 3, "kpt_shape: [2, 3]\nkpt_oks_sigmas: [0.1, 0.2]", [0.1, 0.2]),
    ],
)
def test_poses(score, points, width, yaml, sigmas):
    def pose(random):
        box, places = (
            [0.5, 0.5, *random.uniform(0.3, 0.7, 2)],
            random.uniform(0.3, 0.7, (points, 2)),
        )
        near = (places + random.normal(0, 0.15 * np.mean(sigmas or 0.1), places.shape)).clip(0, 1)
        flags = np.append(2, random.integers(3, size=points - 1))
        rows = np.c_[places, flags], np.c_[near, random.random(points)]
        return [[*box, *each[:, :width].ravel()] for each in rows]

    def record(numbers, size):
        x, y, w, h = in_pixels(numbers[:4], size)
        rows = np.ones((points, 3))
        rows[:, :width] = np.reshape(numbers[4:], (points, width))
        pose = {"keypoints": (rows * [*size, 1]).ravel().tolist(), "num_keypoints": points}
        return pose | {"bbox": [x - w / 2, y - h / 2, w, h], "area": 0.53 * w * h}

    files, truth, results = project(pose, record, yaml)
    params = {"kpt_oks_sigmas": np.array(sigmas)} if sigmas else {}
    found = score(files, iou_type="keypoints")
    assert list(found.stats.values()) == reference_stats(truth, results, "keypoints", **params)
    assert score({}, iou_type="keypoints", sigmas=[9] * points).map == pytest.approx(1)


@pytest.mark.parametrize(("width", "points"), [(2, "0.5 0.5 0 0"), (3, "0.5 0.5 2 -1 7 0")])
def test_a_point_with_no_label_costs_nothing(score, width, points):
    files = {
        "data.yaml": config(more=f"nc: 1\nkpt_shape: [2, {width}]"),
        "images/val/p.png": SIZES[0],
        "labels/val/p.txt": f"0 0.5 0.5 0.4 0.4 {points}",
        "run/labels/p.txt": "0 0.5 0.5 0.4 0.4 0.5 0.5 1 0.9 0.9 1 0.8",
    }
    assert score(files, iou_type="keypoints").map == pytest.approx(1)


@pytest.mark.parametrize("from_json", [False, True])
def test_rotated_boxes(score, from_json):
    files, truth, results = project(
        lambda random: polygon(random, 4), lambda numbers, size: {"poly": in_pixels(numbers, size)}
    )
    if from_json:
        files = as_run_of_json(files, [each | {"rbox": [0] * 5} for each in results])
    expected = boxscore.evaluate(truth, results, iou_type="obb")
    assert score(files, iou_type="obb").stats == pytest.approx(expected.stats)
    for each in truth["annotations"] + results:
        corners = np.reshape(each["poly"], (4, 2))
        each |= {
            "bbox": [*corners.min(0), *np.ptp(corners, axis=0)],
            "area": np.ptp(corners, axis=0).prod(),
        }
    assert list(score({}).stats.values()) == reference_stats(truth, results, "bbox")


@pytest.mark.parametrize("iou_type", ["segm", "keypoints", "obb"])
def test_boxes_are_never_scored_as_another_geometry(score, iou_type):
    with pytest.raises(InputError, match=r"were asked for.*--iou-type bbox"):
        score(yolo(), iou_type=iou_type)


def test_masks_need_the_pictures_sizes(score):
    row = "0 0.1 0.1 0.5 0.1 0.5 0.5"
    with pytest.raises(InputError, match="--images"):
        score({"labels/x.txt": row, "run/x.txt": f"{row} 0.9"}, "labels", iou_type="segm")


@pytest.mark.parametrize(
    ("row", "other"),
    [
        ("0 0.1 0.1 0.5 0.1 0.5 0.5", "segm"),
        ("0 0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.5", "obb"),
        ("0 0.5 0.5 0.2 0.2 0.5 0.5 2", "keypoints"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*boxes around its masks")
def test_the_printout_points_to_the_other_geometry(score, row, other):
    for scored, pointed in (("bbox", other), (other, "bbox")):
        lines = str(score(yolo(row, f"{row} 0.9"), iou_type=scored)).splitlines()
        assert lines[0].startswith(f"COCO {scored},")
        assert [line.split()[4] for line in lines if "also hold" in line] == [f"{pointed}."]
    assert "also hold" not in str(score(yolo(row)))


@pytest.mark.parametrize(
    ("iou_type", "row"),
    [
        ("segm", "0 0.1 0.1 0.5 0.1 0.5 0.5"),
        ("obb", "0 0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.5 0.1 0.1"),
        ("keypoints", "0 0.5 0.5 0.2 0.2 0.5 0.5 2"),
    ],
)
def test_a_run_of_any_task_may_find_nothing(score, iou_type, row):
    assert score(yolo(row, None) | {"run/labels/.keep": ""}, iou_type=iou_type).map == 0
