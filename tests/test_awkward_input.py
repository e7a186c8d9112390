"""Each kind of awkward input, through every interface. Expected numbers are pycocotools' on the
clean input that means the same."""

import copy
import warnings

import numpy as np
import pytest
from scenes import PYCOCOTOOLS, coco_scene, load, per_image, quiet, score, stats_of

import boxscore

NAN = float("nan")
FAR_AWAY = [900, 900, 0, 0]


def each_cell(truth, results, iou_type):
    class Customised(boxscore.COCOeval):
        def evaluateImg(self, *cell):
            return super().evaluateImg(*cell)

    with quiet():
        evaluator = Customised(*load(boxscore, truth, results), iou_type)
        evaluator.evaluate(), evaluator.accumulate(), evaluator.summarize()
    return evaluator.stats


@pytest.fixture(
    params=["COCOeval", "COCOeval files", "COCOeval subclass", "evaluate", "evaluate files"]
)
def stats(request, write):
    def stats(truth, results, iou_type):
        if "files" in request.param:
            truth, results = write("gt.json", truth), write("dt.json", results)
        if "subclass" in request.param:
            return each_cell(truth, results, iou_type)
        if "COCOeval" in request.param:
            return score(boxscore, truth, results, iou_type).stats
        return stats_of(boxscore.evaluate(truth, results, iou_type=iou_type))

    return stats


def scene(iou_type):
    """With areas that can be derived, and its best result first."""
    truth, results = coco_scene(11, iou_type, images=5, crowds=0)
    for each in truth["annotations"]:
        each["area"] = each["bbox"][2] * each["bbox"][3]
    results[0]["score"] = 2
    return truth, results


def every(side, **fields):
    """An edit of every record of a side: each field gets function(record), or goes if None."""

    def edit(truth, results):
        for record in {
            "truth": truth["annotations"],
            "results": results,
            "images": truth["images"],
        }[side]:
            for key, function in fields.items():
                record.pop(key) if function is None else record.update({key: function(record)})

    return edit


def first(side, **fields):
    def edit(truth, results):
        record = (truth["annotations"] if side == "truth" else results)[0]
        record.update(fields)
        for key in [key for key, value in fields.items() if value is None]:
            del record[key]

    return edit


def renumbered(function):
    def edit(truth, results):
        every("images", id=lambda each: function(each["id"]))(truth, results)
        for side in ("truth", "results"):
            every(side, image_id=lambda each: function(each["image_id"]))(truth, results)

    return edit


def unchanged(truth, results):
    pass


def without_first(side):
    return lambda truth, results: (truth["annotations"] if side == "truth" else results).pop(0)


PLAIN = {
    "ids from 0": ("bbox", every("truth", id=lambda each: each["id"] - 1)),
    "ids all alike": ("bbox", every("truth", id=lambda each: 7)),
    "string ids": ("bbox", every("truth", id=lambda each: f"a{each['id']}")),
    "no ids": ("bbox", every("truth", id=None)),
    "no iscrowd or area": ("bbox", every("truth", iscrowd=None, area=None)),
    "iscrowd as text": ("bbox", every("truth", iscrowd=lambda each: "0")),
    "iscrowd as false": ("bbox", every("truth", iscrowd=lambda each: False)),
    "boxes as text": ("bbox", every("truth", bbox=lambda each: list(map(str, each["bbox"])))),
    "float ids": ("bbox", every("results", image_id=lambda each: float(each["image_id"]))),
    "ids past 2^53": ("bbox", renumbered(lambda id_: 2**63 + id_)),
    "string image ids": ("bbox", renumbered(lambda id_: f"frame {id_:03}")),
    "no image sizes": ("bbox", every("images", height=None, width=None)),
    "broken unused masks": ("bbox", every("truth", segmentation=lambda each: "none")),
    "no num_keypoints": ("keypoints", every("truth", num_keypoints=None)),
}


@pytest.mark.parametrize("case", PLAIN)
def test_plain_meaning_gives_the_clean_number_silently(stats, case):
    iou_type, edit = PLAIN[case]
    truth, results = scene(iou_type)
    expected = score(PYCOCOTOOLS, truth, results, iou_type).stats
    edit(truth, results)
    assert stats(truth, results, iou_type).tolist() == expected.tolist()


def test_no_results_score_zero(stats):
    assert stats(scene("bbox")[0], [], "bbox")[0] == 0


def box_only(truth, results):
    every("results", segmentation=None, bbox=lambda each: [8, 8, 32, 40])(truth, results)


# The awkward edit, its clean equivalent, and what the warning says.
WARNED = {
    "NaN box": (
        "bbox",
        first("results", bbox=[NAN] * 4),
        first("results", bbox=FAR_AWAY),
        "not finite",
    ),
    "infinite box": (
        "bbox",
        first("results", bbox=[0, 0, np.inf, 5]),
        first("results", bbox=FAR_AWAY),
        "not finite",
    ),
    "negative box": (
        "bbox",
        first("results", bbox=[50, 50, -40, -40]),
        first("results", bbox=FAR_AWAY),
        "negative",
    ),
    "NaN score": ("bbox", first("results", score=NAN), first("results", score=-1), "ranks last"),
    "NaN pose": (
        "keypoints",
        first("results", keypoints=[NAN] * 51, bbox=[0, 0, 50, 50]),
        first("results", keypoints=[9000] * 51, bbox=FAR_AWAY),
        "not finite",
    ),
    "ignore flag": ("bbox", first("truth", ignore=1), unchanged, "'ignore'"),
    "unlisted result class": (
        "bbox",
        first("results", category_id=77),
        without_first("results"),
        "category 77",
    ),
    "unlisted truth class": (
        "bbox",
        first("truth", category_id=77),
        without_first("truth"),
        "category 77",
    ),
    "unlisted image": (
        "bbox",
        first("truth", image_id=999),
        without_first("truth"),
        "image_id 999",
    ),
    "negative truth": ("bbox", *[first("truth", bbox=[50, 9, -9, 9], area=-81)] * 2, "swapped"),
}


@pytest.mark.parametrize("case", WARNED)
def test_suspect_input_warns_once(stats, case):
    iou_type, awkward, clean, message = WARNED[case]
    truth, results = scene(iou_type)
    if iou_type == "keypoints":
        every("results", bbox=lambda each: each.get("bbox", [0, 0, 50, 50]))(truth, results)
    equivalent = copy.deepcopy((truth, results))
    awkward(truth, results), clean(*equivalent)
    with pytest.warns(boxscore.InputWarning, match=message) as caught:
        found = stats(truth, results, iou_type)
    assert len(caught) == 1
    assert found.tolist() == score(PYCOCOTOOLS, *equivalent, iou_type).stats.tolist()


def test_classes_off_by_one_are_refused(stats):
    truth, results = scene("bbox")
    results = [each | {"score": 1} for each in copy.deepcopy(truth["annotations"])]
    every("results", category_id=lambda each: each["category_id"] - 1)(truth, results)
    with pytest.raises(boxscore.InputError, match="class numbers look 1 too low"):
        stats(truth, results, "bbox")


def test_results_for_a_few_of_the_images_warn(stats):
    truth, results = coco_scene(11, "bbox", images=30, crowds=0)
    few = [each for each in results if each["image_id"] == results[0]["image_id"]]
    with pytest.warns(boxscore.InputWarning, match="most images with objects have no") as caught:
        found = stats(truth, few, "bbox")
    assert len(caught) == 1
    assert found.tolist() == score(PYCOCOTOOLS, truth, few, "bbox").stats.tolist()


def test_no_positives_warn(stats):
    truth, results = scene("bbox")
    every("truth", iscrowd=lambda each: 1)(truth, results)
    with pytest.warns(boxscore.InputWarning, match="no positives at all"):
        assert stats(truth, results, "bbox")[0] == -1


def hit_with(**fields):
    """Puts the first result in the cell of the first object, with these fields."""

    def edit(truth, results):
        cell = {key: truth["annotations"][0][key] for key in ("image_id", "category_id")}
        first("results", **cell, **fields)(truth, results)

    return edit


REFUSED = {
    "masks of boxes": ("segm", box_only, "masks were asked for"),
    "unknown image": ("bbox", first("results", image_id=999), "record 0: image_id 999"),
    "ids as text": (
        "bbox",
        every("results", image_id=lambda each: str(each["image_id"])),
        "strings",
    ),
    "classes as text": (
        "bbox",
        every("results", category_id=lambda each: str(each["category_id"])),
        "strings",
    ),
    "no image": ("bbox", first("results", image_id=None), "record 0: .*'image_id'"),
    "no class": ("bbox", first("results", category_id=None), "record 0: .*'category_id'"),
    "no score": ("bbox", first("results", score=None), "record 0: .*'score', but it has none"),
    "wordy score": ("bbox", first("results", score="high"), "'score', but it is 'high'"),
    "five numbers": ("bbox", hit_with(bbox=[1, 2, 3, 4, 5]), "length 4"),
    "NaN truth": (
        "bbox",
        lambda *both: [first("truth", bbox=[NAN] * 4)(*both), hit_with()(*both)],
        "not finite",
    ),
    "short pose": ("keypoints", hit_with(keypoints=[1, 2, 1]), "holds 3 numbers, but 17 sigmas"),
    "mask size": ("segm", hit_with(segmentation={"size": [4, 3], "counts": "156"}), "size is 4x3"),
    "short RLE": ("segm", hit_with(segmentation={"size": [170, 190], "counts": "156"}), "add up"),
    "no mask": ("segm", first("truth", segmentation=[]), "missing or empty"),
    "far vertex": ("segm", first("truth", segmentation=[[0, 0, 2e8, 5, 9, 9]]), "limit"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_input_with_no_right_number_is_refused(stats, case):
    iou_type, edit, message = REFUSED[case]
    truth, results = scene(iou_type)
    edit(truth, results)
    with pytest.raises(boxscore.InputError, match=message):
        stats(truth, results, iou_type)


def test_an_unknown_image_is_also_an_assertion_error():
    truth, results = scene("bbox")
    with pytest.raises(AssertionError):
        load(boxscore, truth, [results[0] | {"image_id": 999}])


@pytest.mark.parametrize(
    ("params", "equivalent"),
    [
        ({"maxDets": [1, 10, 300]}, {}),
        ({"iouThrs": [0.5, 0.75]}, {"iouThrs": np.array([0.5, 0.75])}),
        ({"iouThrs": np.array([0.5, 0.75 - 1e-16])}, {"iouThrs": np.array([0.5, 0.75])}),
    ],
)
def test_parameters_that_trip_pycocotools(params, equivalent):
    expected = score(PYCOCOTOOLS, *scene("bbox"), **equivalent).stats
    assert score(boxscore, *scene("bbox"), **params).stats.tolist() == expected.tolist()


@pytest.mark.parametrize("protocol", ["coco", "voc07"])
def test_broken_output_does_not_stop_a_stream(protocol):
    truth, detections = per_image(*scene("bbox"), corners=True)
    clean = copy.deepcopy(detections)
    filled = [at for at, each in enumerate(detections) if len(each["boxes"])]
    for at in filled:
        detections[at]["boxes"][0], clean[at]["boxes"][0] = NAN, [900, 900, 900, 900]
    evaluator = boxscore.Evaluator(protocol)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for pair in zip(detections, truth, strict=True):
            evaluator.update(*([each] for each in pair))
    with pytest.warns(
        boxscore.InputWarning, match=rf"row 0: .*not finite.*\({len(filled)} in all"
    ) as caught:
        assert evaluator.compute().stats == boxscore.evaluate(truth, clean, protocol).stats
    assert len(caught) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"protocol": "voc"},
        {"iou_type": "mask"},
        {"iou_thresholds": [50]},
        {"iou_thresholds": []},
        {"max_detections": 0},
        {"box_format": "ltrb"},
        {"box_format": "xyxy"},
        {"pixel_inclusive": True, "iou_type": "segm"},
        {"threads": 0},
        {"nms_iou": 2},
        {"min_score": NAN},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(boxscore.InputError, match=next(iter(options))):
        boxscore.evaluate(*scene("bbox"), **options)


def test_an_lvis_file_is_scored_as_lvis():
    truth, results = scene("bbox")
    every("images", neg_category_ids=lambda _: [], not_exhaustive_category_ids=lambda _: [])(
        truth, results
    )
    for each in truth["categories"]:
        each["frequency"] = "r"
    assert (
        boxscore.evaluate(truth, results).stats == boxscore.evaluate(truth, results, "lvis").stats
    )
    with pytest.warns(boxscore.InputWarning, match="is an LVIS file"):
        assert "APr" not in boxscore.evaluate(truth, results, "coco").stats


def test_swapped_arguments():
    with pytest.raises(boxscore.InputError, match=r"ground truth comes first|'score'"):
        boxscore.evaluate(*scene("bbox")[::-1])


def test_arrays_of_any_alignment_and_byte_order():
    def unaligned(values):
        array = np.array(values, float)
        return np.ndarray(array.shape, float, b"\0" + array.tobytes(), 1)

    truth = [{"boxes": unaligned([[0, 0, 8, 8]]), "labels": np.array([1], ">i8")}]
    found = {"boxes": np.array([[0, 0, 8, 5]], ">f8"), "scores": unaligned([1]), "labels": [1]}
    # An IoU of 0.625 reaches three thresholds in ten.
    assert boxscore.evaluate(truth, [found]).map == pytest.approx(0.3)
    assert boxscore.box_iou(truth[0]["boxes"], found["boxes"]).tolist() == [[0.625]]
