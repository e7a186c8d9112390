"""YOLO data sets and runs as people keep them."""

import json

import numpy as np
import pytest
from projects import BOX_A, BOX_B, HALF, PICTURE, A, B, config, prediction, scorer, yolo

from boxscore import InputError, InputWarning


@pytest.fixture
def score(tmp_path, monkeypatch):
    return scorer(tmp_path, monkeypatch)


def pair_in(images, labels, name="x"):
    return {f"{images}/{name}.jpg": PICTURE, f"{labels}/{name}.txt": A}


RUN = {"run/labels/x.txt": f"{A} 0.9"}
STANDARD = pair_in("images/val", "labels/val")
ROBOFLOW = pair_in("valid/images", "valid/labels") | pair_in("train/images", "train/labels", "t")
DARKNET = pair_in("data/obj", "data/obj") | {
    "data/obj.names": "kite\n",
    "data/valid.txt": "/content/darknet/data/obj/x.jpg\r\n",
    "data/obj.data": "classes = 1\nvalid  = data/valid.txt\nnames = data/obj.names\n",
}
LAYOUTS = {
    "a list": (STANDARD | {"data.yaml": config("[images/val]")}, "data.yaml"),
    "a picture": (
        STANDARD | {"labels/val/y.txt": B, "data.yaml": config("[images/val/x.jpg]")},
        "data.yaml",
    ),
    "a byte order mark": (STANDARD | {"labels/val/x.txt": f"\ufeff{A}"}, "labels/val"),
    "nc alone": (STANDARD | {"data.yaml": config(more="nc: '1'\nnames:")}, "data.yaml"),
    "validation": (STANDARD | {"data.yaml": "validation: images/val\nnc: 1"}, "data.yaml"),
    "Windows": (STANDARD | {"data.yaml": config(r"C:\work\kites\images\val")}, "data.yaml"),
    "Colab": (ROBOFLOW | {"data.yaml": config("/content/kites-1/valid/images")}, "data.yaml"),
    "moved root": (
        pair_in("set/images/val", "set/labels/val")
        | {"cfg/k.yaml": config(more="nc: 1\npath: /home/a/set")},
        "cfg/k.yaml",
    ),
    "datasets folder": (
        pair_in("datasets/k/images/val", "datasets/k/labels/val")
        | {"data.yaml": config(more="nc: 1\npath: k")},
        "data.yaml",
    ),
    "Roboflow": (ROBOFLOW | {"data.yaml": config("../valid/images")}, "data.yaml"),
    "Roboflow's folder": (ROBOFLOW, "."),
    "a run on the test split": (
        pair_in("images/val", "labels/val", "v")
        | pair_in("images/test", "labels/test")
        | {"data.yaml": config(more="test: images/test\nnc: 1")},
        "data.yaml",
    ),
    "a folder further up": ({f"all/set/{k}": v for k, v in ROBOFLOW.items()}, "all"),
    "the pictures' folder": (STANDARD, "images/val"),
    "no pictures": ({"labels/val/x.txt": A, "data.yaml": config()}, "data.yaml"),
    "a list of absent pictures": (
        {"labels/val/x.txt": A, "labels/val/y.txt": B, "v.txt": "./images/val/x.jpg"}
        | {"data.yaml": config("v.txt")},
        "data.yaml",
    ),
    "obj.data": (DARKNET, "data/obj.data"),
    "Darknet's list": (DARKNET, "data/valid.txt"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(score, name):
    files, truth = LAYOUTS[name]
    assert score(files | RUN, truth).map == pytest.approx(1)


@pytest.mark.parametrize("truth", ["data.yaml", "labels/val", "."])
def test_a_subfolder_counts(score, truth):
    files = yolo() | pair_in("images/val/night", "labels/val/night", "y")
    assert score(files, truth).map == pytest.approx(HALF)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"labels/val/gone.txt": B}, "gone.txt has no picture"),
        ({"labels/val/gone/y.txt": B}, "y.txt has no picture"),
        ({"labels/val/x.txt": f"{A}\n0 0.20 0.2 0.2 .2"}, "line 2: the row repeats"),
        ({"images/val/y.jpg": PICTURE, "labels/val/y.txt": "0 1.2 0.5 0.1 0.1"}, "lies outside"),
        ({"images/val/y.jpg": PICTURE, "labels/val/y.txt": "7 0.5 0.5 0.1 0.1"}, "its class"),
        ({"images/val/y.jpg": b"", "labels/val/y.txt": B}, "y.jpg is missing, broken"),
    ],
)
def test_what_ultralytics_leaves_out(score, more, message):
    with pytest.warns(InputWarning, match=message):
        assert score(yolo() | more).map == pytest.approx(1)


def test_equal_stems_are_told_apart_as_the_error_says(score, tmp_path):
    files = pair_in("images/a", "labels/a", "1") | pair_in("images/b", "labels/b", "1")
    files |= {"data.yaml": config("images"), "labels/b/1.txt": B, "run/labels/1.txt": f"{B} 0.9"}
    with pytest.raises(InputError, match=r"could be 'a/1' or 'b/1'.*'b_1\.txt'"):
        score(files)
    (tmp_path / "run/labels/1.txt").rename(tmp_path / "run/labels/b_1.txt")
    assert score({}).map == pytest.approx(HALF)
    with pytest.raises(InputError, match="could be"):
        score({"p.json": [prediction(1, 1, BOX_B)]}, detections="p.json")
    found = [prediction("a/1", 1, BOX_A), prediction("b/1", 1, BOX_B)]
    assert score({"p.json": found}, detections="p.json").map == pytest.approx(1)


def test_pictures_that_differ_only_in_their_suffix_are_two_images(score):
    twins = pair_in("images/val", "labels/val", "y") | {"images/val/y.png": PICTURE}
    assert score(yolo() | twins).map == pytest.approx(34 / 101)
    with pytest.raises(InputError, match=r"could be 'y\.jpg' or 'y\.png'"):
        score({"run/labels/y.txt": f"{A} 0.9"})
    files = {"run/labels/y.txt": "", "run/labels/y.jpg.txt": f"{A} 0.9"}
    assert score(files).map == pytest.approx(67 / 101)


def test_splits_are_never_scored_as_one(score):
    files = STANDARD | {"images/train/x.jpg": PICTURE, "labels/train/x.txt": B} | RUN
    with pytest.raises(InputError, match="--image-set"):
        score(files, "labels")
    assert score({}, "labels", image_set="val").map == pytest.approx(1)
    with pytest.raises(InputError, match="has no split 'test'"):
        score({}, "labels/val", image_set="test")


@pytest.mark.parametrize(
    ("label", "found"),
    [
        (f"{A}\n0 0.6 0.6 0.8 0.6 0.7 0.8", f"{A} 0.9\n{B} 0.8"),
        (f"{A} 0\n{B} 1", f"{A} 0.9 1\n{B} 0.8 2"),
        (f"{A} 0.2 0.2 2\n{B} 0 0 0", f"{A} 0.2 0.2 0.5 0.9\n{B} 0.1 0.1 0.1 0.8"),
        (B, "0 0.6 0.7 0.7 0.6 0.8 0.7 0.7 0.8 0.9"),
        (B, "0 0.6 0.7 0.7 0.6 0.8 0.7 0.7 0.8 0.9 12"),
    ],
    ids=["polygon", "track ids", "poses", "rotated", "rotated and tracked"],
)
def test_every_kind_of_row_gives_its_box(score, label, found):
    assert score(yolo(label, found), protocol="voc12", iou_thresholds=0.99).map == 1


@pytest.mark.parametrize(
    "found", [A, f"{A} 1\n{B} 17", "0 0.1 0.1 0.3 0.1 0.3 0.3", "0 0.1 0.1 0.3 0.1 0.3 0.3 2"]
)
def test_a_run_without_scores_is_refused(score, found):
    with pytest.raises(InputError, match="save_conf=True"):
        score(yolo(found=found))


def test_whole_scores_are_read_on_request(score):
    assert score(yolo(found=f"{B} 12\n{A} 87"), score_column="last").map == pytest.approx(1)


def test_scores_in_the_truth_are_refused(score):
    with pytest.raises(InputError, match="ground truth comes first"):
        score(yolo(label=f"{A} 0.9"))


def test_a_run_that_found_nothing(score):
    assert score(yolo(found=None) | {"run/labels/.keep": ""}).map == 0
    with pytest.raises(InputError, match="save_txt=True"):
        score({"other/args.yaml": "task: detect"}, detections="other")


def test_large_centred_objects_are_still_yolo(score):
    random, files = np.random.default_rng(0), {"data.yaml": config()}
    for at in range(30):
        row = "0 {} {} {} {}".format(*random.uniform(0.45, 0.55, 4))
        files |= {f"labels/val/{at}.txt": row, f"out/{at}.txt": f"{row} {random.uniform(0.6, 0.9)}"}
    assert score(files, detections="out").map == pytest.approx(1)


@pytest.mark.parametrize("ids", [(11, 15), (12, 16), (13, 17)], ids=["from 0", "from 1", "COCO"])
@pytest.mark.parametrize("class_names", [None, "data.yaml"])
def test_the_boxes_choose_the_numbering_of_predictions(score, ids, class_names):
    names = f"names: {[f'c{at}' for at in range(80)]}"
    files = yolo(f"11{A[1:]}\n15{B[1:]}", None, config(more=names))
    files["run/predictions.json"] = [prediction("x", ids[0], BOX_A), prediction("x", ids[1], BOX_B)]
    assert score(files, class_names=class_names).map == pytest.approx(1)


def test_darknet_counts_pixels_from_one(score):
    files = DARKNET | {"out/comp4_det_test_kite.txt": "x 0.9 11 11 31 31\n"}
    assert score(files, "data/obj", "out").map == pytest.approx(1)


def test_unknown_sizes_are_asked_for(score):
    files = {"labels/x.txt": A, "p.json": [prediction("x", 0, BOX_A)], "photos/day/x.png": PICTURE}
    with pytest.raises(InputError, match="--images"):
        score(files, "labels", "p.json")
    assert score({}, "labels", "p.json", images="photos").map == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        (
            "KITTI",
            "Car 0.00 0 -1.58 587.01 173.33 614.12 200.12 1.65 1.67 3.64 -0.65 1.71 46.7 -1.5",
        ),
        ("KITTI", "Car -1 -1 -10 587 173 614 200 -1 -1 -1 -1000 -1000 -1000 -10 0.93"),
        ("VisDrone", "684,8,273,116,0,0,0,0"),
        ("VisDrone", "684.5,8,273,116,0.93,4,-1,-1,"),
    ],
)
def test_formats_that_are_not_scored_are_named(score, name, line):
    files = yolo() | {"other/x.txt": line}
    for sides in (("other", "run"), ("data.yaml", "other")):
        with pytest.raises(InputError, match=f"does not score {name}"):
            score(files, *sides)


@pytest.mark.parametrize("row", [A, "0 0.1 0.1 0.3 0.1 0.3 0.3 0.1 0.3"])
def test_text_files_and_predictions_of_two_runs_are_refused(score, row):
    found = [{"image_id": "x", "category_id": 0, "bbox": [0, 0, 1, 1], "score": 0.12346}]
    files = STANDARD | {"data.yaml": config(), "run/predictions.json": json.dumps(found)}
    for words in (f"{row} 0.123456", row):  # one run, with and without scores
        assert 0 <= score(files | {"run/labels/x.txt": words}).map <= 1
    with pytest.raises(InputError, match="two runs"):
        score({"run/labels/x.txt": f"{row} 0.9"})


@pytest.mark.parametrize("first_class", [0.0, 1.0])
def test_predictions_whose_ids_are_written_with_a_point(score, first_class):
    box = {"bbox": [0, 0, *PICTURE], "score": 0.9}
    files = {
        "data.yaml": config(more="nc: 1"),
        "images/val/007.jpg": PICTURE,
        "labels/val/007.txt": "0 0.5 0.5 1 1",
        "run/predictions.json": json.dumps([{"image_id": 7.0, "category_id": first_class} | box]),
    }
    assert score(files).map == pytest.approx(1)
