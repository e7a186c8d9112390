import json
from collections import Counter

import plain
import pytest
import worlds
from hypothesis import given, settings

import boxscore
from boxscore.analysis.errors import TYPES

PEER_NAMES = dict(zip(TYPES, ("Cls", "Loc", "Both", "Dupe", "Bkg", "Miss"), strict=True))
REASONS = {"wrong class": "class", "poorly placed": "location"}

TRUTH = {
    "street": [
        [0, 0, 10, 10, 0, "cat"],
        [20, 0, 30, 10, 0, "dog"],
        [40, 0, 50, 10, 0, "cat"],
        [60, 0, 70, 10, 0, "dog"],
    ]
}
DETECTIONS = {
    "street": [
        [20, 0, 30, 10, 0.9, "cat"],  # the first dog
        [40, 0, 50, 3, 0.8, "cat"],  # 0.3 of the second cat
        [60, 0, 70, 3, 0.7, "cat"],  # 0.3 of the second dog
        [80, 0, 90, 10, 0.6, "cat"],  # nothing
        [0, 0, 10, 10, 0.5, "cat"],  # right
        [0, 0, 10, 8, 0.4, "cat"],  # the same again
    ]
}


def test_one_error_of_each_type():
    errors = boxscore.evaluate(TRUTH, DETECTIONS, "voc12", pixel_inclusive=False).errors()
    assert errors.counts == dict.fromkeys(TYPES, 1)
    # The one hit ranks fifth and finds half of the cats. Without one error it ranks fourth.
    # Moved onto its cat, the second detection makes precisions of 1/2 and 2/5.
    cat = [1 / 8, (1 / 2 + 2 / 5) / 2, 1 / 8, 1 / 10, 1 / 8, 1 / 10]
    assert list(errors.per_class["cat"].gains.values()) == pytest.approx([x - 1 / 10 for x in cat])
    assert errors.per_class["dog"].gains == dict.fromkeys(TYPES, 0) | {"class": 0.5}
    assert errors.per_class["dog"].counts == dict.fromkeys(TYPES, 0) | {"missed": 1}
    assert errors.ap == pytest.approx(1 / 20)
    assert json.loads(json.dumps(errors.to_dict()))["counts"]["both"] == 1


def test_examples_lead_back_to_the_input():
    errors = boxscore.evaluate(TRUTH, DETECTIONS).errors()
    (example,) = errors.examples("class", cls="cat", true_cls="dog")
    assert example.detection == (0, "street", "cat", 0.9, (20, 0, 30, 10), None)
    assert example.truth == (1, "street", "dog", None, (20, 0, 30, 10), None)
    assert errors.examples("class", cls="dog") == []
    assert errors.examples("both")[0].iou == 0.3
    assert errors.examples("background")[0][2:] == (None, None)
    assert [(each.detection, each.truth.row) for each in errors.examples("missed")] == [(None, 3)]
    assert errors.confused_pairs() == [("dog", "cat", 1)]
    assert errors.confused_pairs(score=0.95) == []


@given(worlds.records(crowds=False))
def test_each_false_positive_takes_the_first_type_that_fits(records):
    objects, detections = records
    table = worlds.evaluate(objects, detections).matches()

    def overlap(a, b):
        corners = [(x, y, x + w, y + h) for x, y, w, h in (a["bbox"], b["bbox"])]
        return plain.iou(*corners) * (a["image_id"] == b["image_id"])

    wrong = table["outcome"] == "false positive"
    for row, reason in zip(table["detection"][wrong], table["reason"][wrong], strict=True):
        found = detections[row]
        best = {True: 0, False: 0}
        for each in objects:
            same = each["category_id"] == found["category_id"]
            best[same] = max(best[same], overlap(found, each))
        fits = {
            "poorly placed": 0.1 <= best[True] <= 0.5,
            "wrong class": best[False] >= 0.5,
            "duplicate": best[True] >= 0.5,
            "background": max(best.values()) <= 0.1,
            "both": True,
        }
        assert reason == next(filter(fits.get, fits))


def corrected(objects, detections, table, kind):
    """The input with one type of error mended or removed, and how many there were."""
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    unmet = {row["truth"] for row in rows if row["outcome"] == "missed"}
    detections, count = list(detections), 0
    for row in sorted(
        rows, key=lambda row: (-row["score"] if row["reason"] else 0, row["detection"])
    ):
        its_kind, at = REASONS.get(row["reason"], row["reason"]), row["detection"]
        mendable = its_kind in ("class", "location") and row["truth"] in unmet
        if mendable:
            unmet.remove(row["truth"])
        if its_kind == kind:
            key, count = "category_id" if kind == "class" else "bbox", count + 1
            detections[at] = mendable and detections[at] | {key: objects[row["truth"]][key]}
    if kind == "missed":
        return [each for at, each in enumerate(objects) if at not in unmet], detections, len(unmet)
    return objects, list(filter(None, detections)), count


@settings(max_examples=100)
@given(worlds.records(), worlds.settings)
def test_a_gain_equals_evaluating_corrected_input(records, setting):
    result = worlds.evaluate(*records, setting)
    errors, before, table = result.errors(), result.per_class_at(0.5), result.matches()
    assert errors.ap == pytest.approx(result.stats["AP50"], abs=1e-12)
    for kind in TYPES:
        *fixed, count = corrected(*records, table, kind)
        after = worlds.evaluate(*fixed, setting).per_class_at(0.5)
        gains = {name: after.get(name, 0) - ap for name, ap in before.items()}
        found = {name: errors.per_class[name].gains[kind] for name in before}
        assert found == pytest.approx(gains, abs=1e-12)
        assert errors.gains[kind] == pytest.approx(sum(gains.values()) / len(gains), abs=1e-12)
        assert errors.counts[kind] == count == len(errors.examples(kind, 100))


@pytest.fixture(params=["bbox", "segm"])
def real(request, reference_data):
    folder, iou_type = reference_data / "coco-val2014-100", request.param
    paths = str(folder / "instances.json"), str(folder / f"{iou_type}_results.json")
    return *paths, iou_type, boxscore.evaluate(*paths, iou_type=iou_type).errors()


@pytest.mark.filterwarnings("ignore")
def test_counts_equal_tidecv(real):
    tidecv = pytest.importorskip("tidecv")
    truth, detections, iou_type, errors = real
    run = tidecv.TIDE(mode="bbox" if iou_type == "bbox" else "mask").evaluate(
        tidecv.datasets.COCO(truth), tidecv.datasets.COCOResult(detections)
    )
    expected = Counter(each.short_name for each in run.errors)
    assert errors.counts == {kind: expected[name] for kind, name in PEER_NAMES.items()}


def test_gains_equal_hotcoco(real):
    hotcoco = pytest.importorskip("hotcoco")
    truth, detections, iou_type, errors = real
    coco = hotcoco.COCO(truth)
    peer = hotcoco.COCOeval(coco, coco.loadRes(detections), iou_type)
    peer.evaluate()
    gains = peer.tide_errors()["delta_ap"]
    expected = {kind: gains[name] for kind, name in PEER_NAMES.items()}
    assert errors.gains == pytest.approx(expected, abs=1e-12)
