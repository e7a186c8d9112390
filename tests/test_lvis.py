import copy
import json

import numpy as np
import pytest
from hypothesis import given, strategies
from scenes import coco_scene, per_image, seeds

import boxscore


@pytest.fixture
def lvis_stats(monkeypatch, write):
    lvis = pytest.importorskip("lvis")
    monkeypatch.setattr(np, "float", float, raising=False)

    def lvis_stats(truth, results, iou_type, cap=300):
        loaded = lvis.LVIS(str(write("gt.json", truth)))
        found = lvis.LVISResults(loaded, str(write("dt.json", results)), max_dets=cap)
        evaluator = lvis.LVISEval(loaded, found, iou_type)
        evaluator.run()
        return [None if value == -1 else value for value in evaluator.get_results().values()]

    return lvis_stats


def lvis_scene(seed, iou_type="bbox"):
    truth, results = coco_scene(seed, iou_type)
    random, ids = np.random.default_rng(seed), [each["id"] for each in truth["categories"]]
    for category in truth["categories"]:
        category["frequency"] = "rcf"[random.integers(3)]
    for image in truth["images"]:
        for key in ("neg_category_ids", "not_exhaustive_category_ids"):
            image[key] = [id_ for id_ in ids if random.random() < 0.4]
    truth["annotations"][-1] |= [{"ignore": 1}, {"area": 0}, {}][seed % 3]
    return truth, results


@given(seeds, strategies.sampled_from(["bbox", "segm"]), strategies.sampled_from([300, 4]))
def test_against_the_lvis_package(lvis_stats, seed, iou_type, cap):
    truth, results = lvis_scene(seed, iou_type)
    found = boxscore.evaluate(truth, results, "lvis", iou_type=iou_type, max_detections=cap)
    assert list(found.stats.values()) == pytest.approx(
        lvis_stats(truth, results, iou_type, cap), abs=1e-12
    )


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_real_ground_truth(lvis_stats, reference_data, iou_type):
    truth = json.loads((reference_data / "lvis-100/gt.json").read_bytes())
    random, results = np.random.default_rng(0), []
    images = {each["id"]: each for each in truth["images"]}
    for each in truth["annotations"] * 5:
        image, shift = images[each["image_id"]], random.normal(0, 0.08, 2) * each["bbox"][2:]
        labels = [each["category_id"]] * 12 + image["neg_category_ids"] + [1]
        result = {"image_id": image["id"], "category_id": int(random.choice(labels))}
        if iou_type == "bbox":
            result["bbox"] = [*(each["bbox"][:2] + shift), *each["bbox"][2:]]
        else:
            parts = [(np.reshape(part, (-1, 2)) + shift).ravel() for part in each["segmentation"]]
            rle = boxscore.mask.merge(
                boxscore.mask.frPyObjects(parts, image["height"], image["width"])
            )
            result["segmentation"] = rle | {"counts": rle["counts"].decode()}
        results.append(result | {"score": round(random.random(), 3)})
    found = boxscore.evaluate(truth, results, "lvis", iou_type=iou_type)
    assert list(found.stats.values()) == pytest.approx(
        lvis_stats(truth, results, iou_type), abs=1e-12
    )


@given(seeds)
def test_streaming(seed):
    truth, results = lvis_scene(3 * seed + 2)
    frequencies = {each["id"]: each["frequency"] for each in truth["categories"]}
    evaluator = boxscore.Evaluator("lvis", box_format="xywh", class_frequencies=frequencies)
    images = sorted(truth["images"], key=lambda each: each["id"])
    for image, objects, detections in zip(images, *per_image(truth, results), strict=True):
        evaluator.update([detections], [objects | image])
    assert evaluator.compute().stats == boxscore.evaluate(truth, results, "lvis").stats


def test_the_wrong_protocol_is_named():
    truth, results = lvis_scene(2)
    with pytest.warns(boxscore.InputWarning, match="protocol='lvis'"):
        boxscore.evaluate(truth, copy.deepcopy(results))
    with pytest.raises(boxscore.InputError, match=r"neg_category_ids.*protocol='coco'"):
        boxscore.evaluate(*coco_scene(2), "lvis")
