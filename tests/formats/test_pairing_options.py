"""class_names, class_map and image_ids, and options that cannot apply."""

import pytest
from projects import BOX_A, BOX_B, PICTURE, A, B, coco, prediction, scorer, yolo

from boxscore import InputError


@pytest.fixture
def score(tmp_path, monkeypatch):
    return scorer(tmp_path, monkeypatch)


TRUTH = coco(["ball", "kite"], [(1, BOX_A), (2, BOX_B)], first_id=1)
PERFECT = pytest.approx({"ball": 1, "kite": 1})


def results(first, second, image=0):
    return [prediction(image, first, BOX_A), prediction(image, second, BOX_B)]


def test_names_leave_a_named_side_alone(score):
    found = coco(["kite", "ball"], [(0, BOX_B), (1, BOX_A)])
    assert score({}, TRUTH, found, class_names=["x", "y", "z"]).per_class == PERFECT


@pytest.mark.parametrize("labels", [(1, 0), (1, 2)], ids=["places in the list", "the truth's ids"])
def test_names_go_to_results_that_have_none(score, labels):
    assert score({}, TRUTH, results(*labels), class_names=["kite", "ball"]).per_class == PERFECT


def test_names_that_the_truth_lacks_are_refused(score):
    with pytest.raises(InputError, match=r"no class of.*--class-map"):
        score({}, TRUTH, results(0, 1), class_names=["Ball", "Kite"])
    class_map = "Ball=ball,Kite=kite"
    found = score({}, TRUTH, results(0, 1), class_names=["Ball", "Kite"], class_map=class_map)
    assert found.per_class == PERFECT


@pytest.mark.parametrize("stale", ["dog\nperson\ncat", "kite\nball", "ball"])
@pytest.mark.parametrize("found", ["run", "named.json"])
def test_names_override_a_stale_names_file(score, stale, found):
    files = {"gt/x.txt": f"{A}\n1{B[1:]}", "gt/x.jpg": PICTURE, "gt/classes.txt": stale}
    files |= {"run/x.txt": f"{A} 0.9\n1{B[1:]} 0.9", "named.json": TRUTH}
    assert score(files, "gt", found, class_names=["ball", "kite"]).per_class == PERFECT


def test_names_may_give_the_models_own_order(score):
    files = {"gt/x.txt": f"{A}\n1{B[1:]}", "gt/classes.txt": "ball\nkite"}
    files["run/x.txt"] = f"1{A[1:]} 0.9\n{B} 0.9"
    assert score(files, "gt", class_names=["kite", "ball"]).per_class == PERFECT


def test_a_blank_line_holds_a_place(score):
    files = {"names.txt": "ball\n\nkite\n", "run/x.txt": f"{A} 0.9\n2{B[1:]} 0.9"}
    assert score(files, TRUTH, class_names="names.txt").per_class == PERFECT


@pytest.mark.parametrize("parent", ["toys", "kite"])
def test_roboflows_parent_is_no_class(score, parent):
    categories = [each | {"supercategory": parent} for each in TRUTH["categories"]]
    truth = TRUTH | {
        "categories": [{"id": 0, "name": parent, "supercategory": "none"}, *categories]
    }
    files = {"run/x.txt": f"{A} 0.9\n1{B[1:]} 0.9"}
    assert score(files, truth, class_names=["ball", "kite"]).per_class == PERFECT
    assert score({}, truth, class_map="order").per_class == PERFECT
    assert score({}, truth, results(0, 1, "x")).per_class == PERFECT  # as in predictions.json


@pytest.mark.parametrize(
    ("class_map", "labels"),
    [
        ({0: 1, 1: 2}, (0, 1)),
        ({7: "ball"}, (7, 2)),
        ({"a": 1, "b": "kite"}, ("a", "b")),
        ("2=1, 1=kite", (2, 1)),
        ('{"0": 1, "1": 2}', (0, 1)),
        ("map.json", (5, 6)),
        ("map.yaml", (5, 6)),
        ("+1", (0, 1)),
        (-2, (3, 4)),
        ("order", (0, 1)),
        ("coco80-to-91", (0, 1)),
        ("coco91-to-80", (2, 3)),
    ],
)
def test_class_map(score, class_map, labels):
    files = {"map.json": {5: 1, 6: "kite"}, "map.yaml": "5: 1\n6: kite"}
    assert score(files, TRUTH, results(*labels), class_map=class_map).per_class == PERFECT


def test_class_map_drops_and_merges(score):
    assert score({}, TRUTH, results(1, 2), class_map={2: None}).map == pytest.approx(0.5)
    truth = coco(["toy"], [(0, BOX_A), (0, BOX_B)])
    assert score({}, truth, results(1, 2), class_map={1: "toy", 2: "toy"}).map == pytest.approx(1)


@pytest.mark.parametrize(
    ("class_map", "message"),
    [({1: "cat"}, "not a class"), ("no.json", "must be a dict"), ({1: [2]}, "must be a dict")],
)
def test_a_bad_class_map_is_refused(score, class_map, message):
    with pytest.raises(InputError, match=message):
        score({}, TRUTH, results(1, 2), class_map=class_map)


def test_image_ids(score):
    images = [{"id": 0, "file_name": "001.jpg"}, {"id": 1, "file_name": "000.jpg"}]
    truth, found = TRUTH | {"images": images}, results(1, 2, image=1)
    assert score({}, truth, found, image_ids="stem").per_class == PERFECT
    assert score({}, truth, found, image_ids="id").map == 0
    with pytest.raises(InputError, match="needs a different 'file_name'"):
        score({}, TRUTH | {"images": [{"id": 0}]}, found, image_ids="stem")


@pytest.mark.parametrize(
    "option", [{"box_format": "xyxy"}, {"score_column": "last"}, {"image_set": "val"}]
)
def test_an_option_that_cannot_apply_is_refused(score, option):
    with pytest.raises(InputError, match=f"{next(iter(option))} .* does not apply to COCO"):
        score({}, TRUTH, results(1, 2), **option)


@pytest.mark.parametrize(
    ("layout", "box"),
    [
        ("xyxy", [10, 20, 30, 60]),
        ("yxyx", [20, 10, 60, 30]),
        ("relative-xywh", [0.1, 0.2, 0.2, 0.4]),
    ],
)
def test_one_sides_layout_applies_to_any_format(score, layout, box):
    found = [prediction("x", 1, box)]
    files = yolo("0 0.2 0.4 0.2 0.4")
    assert score(files, "data.yaml", found, detection_box_format=layout).map == pytest.approx(1)
