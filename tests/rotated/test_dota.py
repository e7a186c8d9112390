"""DOTA's protocol and files, against dotadevkit."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxscore import InputError, evaluate

SQUARE, DIAMOND = "0 0 10 0 10 10 0 10", "5 0 10 5 5 10 0 5"
IMAGES, CLASSES = ["P0001", "P0002__1__0___824"], ["ship", "small-vehicle"]

# Each corner stays in its own quarter, so that no sides cross. Some shapes are concave.
QUARTERS = np.array([-1, -1, 1, -1, 1, 1, -1, 1])
shapes = st.lists(st.integers(5, 60), min_size=8, max_size=8).map(lambda n: 100 + QUARTERS * n)
errors = st.lists(st.integers(-4, 4), min_size=8, max_size=8).map(lambda n: np.add(n, 0.137))
guesses = st.lists(st.tuples(errors, st.integers(0, 9), st.booleans()), max_size=3)
objects = st.tuples(
    st.sampled_from(IMAGES), st.sampled_from(CLASSES), shapes, st.integers(0, 2), guesses
)


def write_files(folder, scene):
    files = {f"{image}.txt": ["imagesource:GoogleEarth", "gsd:0.146"] for image in IMAGES}
    for name in CLASSES:  # the devkit needs an object and a detection of each
        files[f"{IMAGES[0]}.txt"].append(f"{SQUARE} {name}")
        files[f"results/Task1_{name}.txt"] = [f"{IMAGES[0]} 0.55555 {SQUARE}"]
    for image, name, shape, flag, found in scene:
        files[f"{image}.txt"].append(f"{' '.join(map(str, shape))} {name} {flag}")
        for error, tenths, reverse in found:
            lines = files[f"results/Task1_{name}.txt"]
            points = (shape + error).reshape(4, 2)[:: -1 if reverse else 1].ravel()
            lines.append(f"{image} {tenths / 10 + len(lines) / 1000} {' '.join(map(str, points))}")
    (folder / "results").mkdir()
    for name, lines in (files | {"images": IMAGES}).items():
        (folder / name).write_text("\n".join(lines) + "\n")


@given(st.lists(objects, max_size=12))
def test_ap_is_the_devkits(scene):
    devkit = pytest.importorskip("dotadevkit.evaluate.task1")
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), scene)
        result = evaluate(folder, f"{folder}/results", "dota")
        paths = f"{folder}/results/Task1_{{}}.txt", f"{folder}/{{}}.txt", f"{folder}/images"
        expected = {name: devkit.voc_eval(*paths, name, use_07_metric=True)[2] for name in CLASSES}
    assert result.per_class == pytest.approx(expected, abs=1e-12)


@pytest.fixture
def score(write):
    def score(labels, results=f"a 0.9 {SQUARE}", protocol="dota", **options):
        truth = write("val/labelTxt/a.txt", labels).parents[1]
        found = write("results/Task1_ship.txt", results).parent
        return evaluate(truth, found, protocol, **options).map

    return score


def test_an_iou_of_one_half_is_not_enough(score):
    assert score(f"{DIAMOND} ship 0") == 0
    assert score(f"{DIAMOND} ship 0", protocol="voc07", iou_type="obb") == pytest.approx(1)


def test_upright_boxes_are_those_around_the_corners(score):
    assert score(f"{DIAMOND} ship 0", protocol="coco", iou_type="bbox") == pytest.approx(1)


@pytest.mark.parametrize(
    "labels",
    [
        f"{SQUARE} ship",
        "gsd:0.1\n10 0 10 10 0 10 0 0 ship",
        f"imagesource:GoogleEarth\r\ngsd:null\r\n{SQUARE} ship 0\r\n",
        f"acquisition dates:2017-08-13\nimagesource: GF 2\ngsd: 0.8\n\n{SQUARE} ship 0 \n",
        f"\ufeff{SQUARE} ship 0".replace(" ", "\t"),
        f"{SQUARE} ship 0\n".encode("utf-16"),
        f"{SQUARE} ship 0\n20 0 30 0 30 10 20 10 ship 2",
    ],
)
def test_labels_as_they_are_saved(score, labels):
    assert score(labels) == pytest.approx(1)


def test_an_image_without_objects_counts(score, write):
    write("val/labelTxt/0.txt", "")
    assert score(f"{SQUARE} ship", f"0 0.9 {SQUARE}\na 0.8 {SQUARE}") == pytest.approx(0.5)


@pytest.mark.parametrize(
    "line",
    ["0 0 10 0 10 10 ship 0", "0 0 10 0 10 10 0 ship 0", f"{SQUARE} 0", f"{SQUARE} ship 0 0", "x"],
)
def test_a_broken_label_is_refused(score, line):
    with pytest.raises(InputError, match=r"a\.txt, line 3"):
        score(f"gsd:0.1\n{SQUARE} ship 0\n{line}")


def test_a_broken_result_is_refused(score):
    with pytest.raises(InputError, match=r"Task1_ship\.txt, line 1"):
        score(f"{SQUARE} ship 0", f"a {SQUARE}")


def test_task_2_has_upright_boxes(write):
    truth = write("labelTxt/a.txt", f"{DIAMOND} ship 0").parent
    # With the +1, the overlap is 6 x 11 of 11 x 11. Without it, it would be only 0.5.
    found = write("results/Task2_ship.txt", "a 0.9 0 0 5 10").parent
    assert evaluate(truth, found, "voc07", iou_thresholds=0.54).map == pytest.approx(1)
    assert evaluate(truth, found, "voc07", iou_thresholds=0.55).map == 0


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize("closing", [[], [5, 0]])
def test_a_coco_polygon_of_four_points_is_a_rotated_box(write, in_file, closing):
    def score(polygon, iou):
        record = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}
        truth = {"annotations": [record | {"segmentation": [polygon]}]}
        found = [record | {"poly": list(map(int, SQUARE.split())), "score": 0.9}]
        truth = write("truth.json", json.dumps(truth)) if in_file else truth
        return evaluate(truth, found, "dota", iou_thresholds=iou).map

    diamond = [*map(int, DIAMOND.split()), *closing]  # half of the square
    assert (score(diamond, 0.49), score(diamond, 0.51)) == (pytest.approx(1), 0)
    with pytest.raises(InputError, match="annotation 0: rotated boxes were asked for"):
        score([*diamond[:8], 1, 1], 0.5)


def test_one_split_of_the_data_set_is_scored(write):
    write("set/train/labelTxt/b.txt", f"{SQUARE} ship 0")
    truth = write("set/val/labelTxt/a.txt", f"{SQUARE} ship 0").parents[2]
    found = write("results/Task1_ship.txt", f"a 0.9 {SQUARE}").parent
    assert evaluate(truth, found, "dota").map == pytest.approx(1)
    assert evaluate(truth, [], "dota", image_set="train").map == 0
    with pytest.raises(InputError, match="holds the splits train, val"):
        evaluate(truth, [], "dota")
