"""Real data with answers from the VOC devkit and pycocotools."""

import json

import pytest

import boxscore


def assert_known(result, expected, tolerance):
    if "stats" in expected:
        assert result.stats == pytest.approx(expected["stats"], abs=tolerance)
    else:
        assert result.per_class == pytest.approx(expected["per_class"], abs=tolerance)


@pytest.mark.filterwarnings("ignore:.*refrigerator")
@pytest.mark.parametrize("protocol", ["voc07", "voc12", "coco"])
@pytest.mark.parametrize(
    ("name", "truth", "detections"),
    [("voc07-300", "", "results"), ("indoor-85", "ground-truth", "detection-results")],
)
def test_known_answers(reference_data, name, truth, detections, protocol):
    folder = reference_data / name
    expected = json.loads((folder / "expected.json").read_text())[protocol]
    assert_known(boxscore.evaluate(folder / truth, folder / detections, protocol), expected, 1e-12)


@pytest.mark.parametrize(
    "detections", ["dets-xyxy", "dets-xywh", "dets-relative", "dets-coco-dataset.json"]
)
@pytest.mark.parametrize("truth", ["gt-voc", "gt-coco.json", "gt-yolo"])
def test_known_answers_across_formats(reference_data, truth, detections):
    folder = reference_data / "formats-100"
    expected = json.loads((folder / "expected.json").read_text())
    options = {"images": folder / "gt-voc", "box_format": "xywh" if "xywh" in detections else None}
    options["class_names"] = None if "coco" in detections else folder / "dets.names"
    inputs, tolerance = (
        (folder / truth, folder / detections),
        1e-4 if "relative" in detections else 1e-12,
    )
    assert_known(boxscore.evaluate(*inputs, **options), expected["coco"], tolerance)
    # Only the XML marks difficult objects.
    voc07 = expected["voc07"]["map"] if truth == "gt-voc" else 0.598969
    assert boxscore.evaluate(*inputs, "voc07", **options).map == pytest.approx(voc07, abs=1e-6)


@pytest.mark.parametrize(
    ("truth", "detections", "iou_type", "expected"),
    [
        ("coco-val2014-100/instances", "coco-val2014-100/bbox_results", "bbox", 0.504581),
        ("coco-val2014-100/instances", "coco-val2014-100/segm_results", "segm", 0.319545),
        ("coco-keypoints/gt", "coco-keypoints/results", "keypoints", 0.504884),
    ],
)
def test_known_coco_answers(reference_data, truth, detections, iou_type, expected):
    paths = (reference_data / f"{name}.json" for name in (truth, detections))
    assert boxscore.evaluate(*paths, iou_type=iou_type).map == pytest.approx(expected, abs=1e-6)
