"""Rotated boxes through each interface and form, against hotcoco and worked cases."""

import copy
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore
from boxscore import InputError, evaluate
from boxscore.compat.pycocotools.coco import COCO
from boxscore.compat.pycocotools.cocoeval import COCOeval

# Two thin bars that cross. They have the same upright box, and an IoU of 1 / 19.
RISING, FALLING = [50, 50, 100, 10, -math.pi / 4], [50, 50, 100, 10, math.pi / 4]


def corners(box):
    cx, cy, width, height, angle = box
    points = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2
    points = (points.real * width + 1j * points.imag * height) * np.exp(1j * angle)
    return np.column_stack([points.real + cx, points.imag + cy])


FORMS = {
    "hotcoco": lambda box: {"obb": list(box)},
    "hotcoco with a box": lambda box: {"obb": list(box), "bbox": [0, 0, 1, 1]},
    "rbox": lambda box: {"rbox": list(box)},
    "poly": lambda box: {"poly": corners(box).ravel().tolist()},
    "nested poly": lambda box: {"poly": corners(box)[::-1].tolist()},
    "ultralytics": lambda box: FORMS["rbox"](box) | FORMS["poly"](box),
    "detectron2": lambda box: {"bbox": [*box[:4], -math.degrees(box[4])]},
}


def coco(objects, found):
    """One image and one class. Earlier detections score more."""
    common = {"image_id": 1, "category_id": 1}
    image = {"id": 1, "height": 200, "width": 200}
    truth = {
        "images": [image | {"neg_category_ids": [], "not_exhaustive_category_ids": []}],
        "annotations": [common | {"id": at + 1} | each for at, each in enumerate(objects)],
        "categories": [{"id": 1, "name": "ship"}],
    }
    return truth, [common | {"score": 0.9 - at / 100} | each for at, each in enumerate(found)]


def bars(form="hotcoco"):
    """A miss and then a hit, so precision is one half."""
    return coco([{"obb": RISING}], [FORMS[form](FALLING), FORMS[form](RISING)])


def by_cocoeval(truth, results, classes=(COCO, COCOeval)):
    labelled = classes[0](truth)
    evaluator = classes[1](labelled, labelled.loadRes(results), "obb")
    evaluator.evaluate(), evaluator.accumulate(), evaluator.summarize()
    return evaluator


def by_evaluator(truth, detections, **options):
    evaluator = boxscore.Evaluator(iou_type="obb", **options)
    evaluator.update(detections=detections, truth=truth)
    return evaluator.compute()


# The offsets are uneven, so that no overlap lies on a threshold.
boxes = st.tuples(*[st.integers(40, 60)] * 2, *[st.integers(10, 120)] * 2, st.integers(-30, 30))
boxes = boxes.map(lambda box: np.multiply(box, [1.013, 1.017, 1.019, 1.023, 0.1]))
errors = st.tuples(*[st.integers(-6, 6)] * 5).map(lambda n: np.multiply(n, [0.93] * 4 + [0.03]))


@pytest.mark.filterwarnings("ignore:hotcoco")
@given(st.lists(st.tuples(boxes, st.lists(errors, max_size=3)), min_size=1), st.booleans())
def test_every_statistic_is_hotcocos(scene, with_boxes):
    hotcoco = pytest.importorskip("hotcoco")
    truth, results = coco(
        [{"obb": box.tolist(), "area": box[2] * box[3], "iscrowd": 0} for box, _ in scene],
        [{"obb": (box + error).tolist()} for box, near in scene for error in near]
        + [{"obb": RISING}],
    )
    for each in results if with_boxes else ():  # which then give the results their areas
        each["bbox"] = [*corners(each["obb"]).min(axis=0), *np.ptp(corners(each["obb"]), axis=0)]
    expected = by_cocoeval(*copy.deepcopy((truth, results)), (hotcoco.COCO, hotcoco.COCOeval)).stats
    found = evaluate(truth, results, iou_type="obb").stats.values()
    assert [-1 if each is None else each for each in found] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_record(form, write):
    truth, results = bars(form)
    paths = str(write("truth.json", truth)), str(write("results.json", results))
    assert evaluate(truth, results, iou_type="obb").map == pytest.approx(0.5)
    assert evaluate(*paths, iou_type="obb").map == pytest.approx(0.5)
    for source in (results, paths[1]):
        evaluator = by_cocoeval(paths[0], source)
        # Each bar has an area of 1,000, which is small.
        assert evaluator.stats[[0, 3, 4]] == pytest.approx([0.5, 0.5, -1])
        assert evaluator.ious[1, 1].ravel() == pytest.approx([1 / 19, 1])


@pytest.mark.parametrize("form", ["hotcoco", "poly", "detectron2"])
def test_results_keep_their_sizes_once_they_are_looked_at(form, write):
    large = [
        [cx, cy, 3 * width, 3 * height, angle] for cx, cy, width, height, angle in (FALLING, RISING)
    ]
    truth, results = coco([{"obb": large[1]}], [FORMS[form](box) for box in large])
    labelled = COCO(write("truth.json", truth))
    found = labelled.loadRes(results)
    assert len(found.anns) == 2
    evaluator = COCOeval(labelled, found, "obb")
    evaluator.evaluate(), evaluator.accumulate(), evaluator.summarize()
    assert evaluator.stats[3:6] == pytest.approx([-1, 0.5, -1])  # an area of 9,000 is medium


def test_forms_may_be_mixed(write):
    shifted = [[200 * at, *RISING[1:]] for at in range(len(FORMS))]
    records = [form(box) for form, box in zip(FORMS.values(), shifted, strict=True)]
    truth, results = coco(records, records[::-1])
    assert evaluate(truth, write("results.json", results), iou_type="obb").map == pytest.approx(1)


@pytest.mark.parametrize("layout", [np.array, corners, lambda box: corners(box).ravel()])
@pytest.mark.parametrize("score", [by_evaluator, lambda *sides: evaluate(*sides, iou_type="obb")])
def test_arrays(layout, score):
    truth = [{"boxes": np.array([RISING]), "labels": [0]}, {"boxes": [], "labels": []}]
    found = np.array([layout(FALLING), layout(RISING)])
    detections = [
        {"boxes": found, "labels": [0, 0], "scores": [0.9, 0.8]},
        {"boxes": found[:0], "labels": [], "scores": []},
    ]
    assert score(truth, detections).map == pytest.approx(0.5)


@pytest.mark.parametrize("protocol", ["coco", "voc07", "voc12", "lvis", "lvis-fixed", "dota"])
def test_each_protocol(protocol):
    assert evaluate(*bars(), protocol, iou_type="obb").map == pytest.approx(0.5)


def test_suppression_leaves_areas_alone():
    truth = [{"boxes": [RISING], "labels": [0]}]
    found = [{"boxes": [FALLING, RISING], "labels": [0, 0], "scores": [0.9, 0.8]}]
    assert evaluate(truth, found, iou_type="obb", nms_iou=0.5).stats["APs"] == pytest.approx(0.5)


def test_a_crowd_absorbs_what_is_inside_it():
    crowd = {"obb": [50, 50, 200, 20, math.pi / 4], "iscrowd": 1}
    truth, results = coco([{"obb": RISING}, crowd], [{"obb": FALLING}, {"obb": RISING}])
    assert evaluate(truth, results, iou_type="obb").map == pytest.approx(1)


@pytest.mark.parametrize("protocol", ["coco", "ultralytics"])
def test_suppression_keeps_bars_that_cross(protocol):
    truth, results = coco([{"obb": RISING}], [{"obb": box} for box in (FALLING, FALLING, RISING)])
    expected = evaluate(*bars(), protocol, iou_type="obb").map
    assert evaluate(truth, results, protocol, iou_type="obb").map < expected
    assert evaluate(truth, results, protocol, iou_type="obb", nms_iou=0.5).map == expected


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"obb": [*RISING[:4], math.nan]}, "not finite"),
        ({"poly": [0, 0, math.inf, 0, 9, 9, 0, 9]}, "not finite"),
        ({"obb": [50, 50, -100, -10, RISING[4]]}, "negative width"),
    ],
)
@pytest.mark.parametrize("nms_iou", [None, 0.5])
def test_broken_output_is_a_false_positive(record, cause, nms_iou, write):
    truth, results = coco([{"obb": RISING}], [record, {"obb": RISING}])
    for source in (results, write("results.json", results)):
        with pytest.warns(UserWarning, match=f"record 0: .*{cause}"):
            result = evaluate(truth, source, iou_type="obb", nms_iou=nms_iou)
        assert result.map == pytest.approx(0.5)


def test_crossed_sides_are_put_in_order():
    truth, results = coco([{"obb": RISING}], [{"poly": corners(RISING)[[0, 1, 3, 2]].tolist()}])
    with pytest.warns(UserWarning, match="cross"):
        assert evaluate(truth, results, iou_type="obb").map == pytest.approx(1)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"obb": [*RISING[:4], math.nan]}, "not finite"),
        ({"bbox": [0, 0, 9, 9]}, "iou_type='bbox'"),
        ({"obb": RISING[:4]}, "has none"),
        ({"poly": "0 0 9 0 9 9 0 9"}, "has none"),
    ],
)
def test_truth_without_a_rotated_box_is_refused(record, cause):
    with pytest.raises(InputError, match=f"annotation 1: .*{cause}"):
        evaluate(*coco([{"obb": RISING}, record], [{"obb": RISING}]), iou_type="obb")


@pytest.mark.parametrize("form", ["hotcoco", "ultralytics", "detectron2"])
def test_rotated_records_are_not_taken_for_upright_ones(form):
    with pytest.raises(InputError, match="iou_type='obb'"):
        evaluate(*coco([{"bbox": [0, 0, 9, 9]}], [FORMS[form](RISING)]))


@pytest.mark.parametrize(
    ("box", "iou_type", "fix"), [([0, 0, 9, 9], "obb", "bbox"), (RISING, "bbox", "obb")]
)
def test_arrays_of_the_other_kind_are_refused(box, iou_type, fix):
    images = [{"boxes": [box], "labels": [0], "scores": [0.9]}]
    with pytest.raises(InputError, match=f"iou_type=.{fix}"):
        evaluate(images, images, iou_type=iou_type)


def test_analyses():
    result = evaluate(*bars(), iou_type="obb")
    assert result.confusion_matrix(score=0.5).matrix.tolist() == [[1, 0], [1, 0]]
    assert list(result.matches()["outcome"]) == ["false positive", "true positive"]


def test_the_polygon_is_drawn():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    drawn = evaluate(*bars(), iou_type="obb").plot.image(1).axes[0].patches[:]
    pyplot.close("all")
    for patch, box in zip(drawn, (FALLING, RISING), strict=True):
        assert patch.get_xy()[:4] == pytest.approx(corners(box))
