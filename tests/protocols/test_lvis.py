import json
from collections import Counter

import numpy as np
import pytest
from drawn import data_sets, federated
from hypothesis import given, settings, strategies
from scenes import coco_scene, per_image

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


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
@settings(max_examples=30)
@given(strategies.data(), strategies.sampled_from([300, 4]))
def test_against_the_lvis_package(lvis_stats, iou_type, data, cap):
    truth, results = data.draw(federated(data_sets(iou_type)))
    found = boxscore.evaluate(truth, results, "lvis", iou_type=iou_type, max_detections=cap)
    expected = lvis_stats(truth, results, iou_type, cap)
    assert list(found.stats.values()) == pytest.approx(expected, abs=1e-12)

    found = boxscore.evaluate(truth, results, "lvis-fixed", iou_type=iou_type, max_detections=cap)
    expected = lvis_stats(truth, best_of_each_class(results, iou_type, cap), iou_type, -1)
    assert list(found.stats.values()) == pytest.approx(expected, abs=1e-12)


def best_of_each_class(results, iou_type, cap):
    """What fixed AP hands to the lvis package: masks come without their boxes."""
    counts, kept = Counter(), []
    for each in sorted(results, key=lambda each: -each["score"]):
        counts[each["category_id"]] += 1
        if counts[each["category_id"]] <= cap:
            kept.append({k: v for k, v in each.items() if k != "bbox" or iou_type == "bbox"})
    return kept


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
    found = boxscore.evaluate(truth, results, "lvis-fixed", iou_type=iou_type, max_detections=20)
    expected = lvis_stats(truth, best_of_each_class(results, iou_type, 20), iou_type, -1)
    assert list(found.stats.values()) == pytest.approx(expected, abs=1e-12)


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@given(
    federated(data_sets()),
    strategies.sampled_from(["lvis", "lvis-fixed"]),
    strategies.integers(1, 9),
)
def test_streaming(data, protocol, cap):
    truth, results = data
    results.sort(key=lambda each: each["image_id"])  # the order in which batches break ties
    truth["annotations"][-1].pop("ignore", None)
    frequencies = {each["id"]: each["frequency"] for each in truth["categories"]}
    evaluator = boxscore.Evaluator(
        protocol, box_format="xywh", class_frequencies=frequencies, max_detections=cap
    )
    images = sorted(truth["images"], key=lambda each: each["id"])
    for image, objects, detections in zip(images, *per_image(truth, results), strict=True):
        evaluator.update([detections], [objects | image])
    assert (
        evaluator.compute().stats
        == boxscore.evaluate(truth, results, protocol, max_detections=cap).stats
    )


def test_a_fully_labelled_data_set_is_pointed_to_coco():
    with pytest.raises(boxscore.InputError, match=r"neg_category_ids.*protocol='coco'"):
        boxscore.evaluate(*coco_scene(2), "lvis")
