"""Tables with more columns than a box needs. Each expected AP is worked out beside it."""

from pathlib import Path

import pytest
from projects import BOX_A, BOX_B, HALF, prediction, scorer

import boxscore

BOX = "xmin,ymin,xmax,ymax"
HERE, THERE = "10,10,30,30", "60,60,80,80"


@pytest.fixture
def score(tmp_path, monkeypatch):
    of_files = scorer(tmp_path, monkeypatch)

    def score(header, objects, found, **options):
        truth = "\n".join([f"{header},{BOX}", *objects])
        detections = "\n".join([f"{header},{BOX},score", *(f"{row},0.9" for row in found)])
        return of_files({"t.csv": truth, "d.csv": detections}, "t.csv", "d.csv", **options)

    return score


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("video,frame", "a,1", "b,1"),
        ("filename,frame", "a.mp4,1", "a.mp4,2"),
        ("folder,filename", "day,1.jpg", "night,1.jpg"),
        ("path,filename", "day/1.jpg,1.jpg", "night/1.jpg,1.jpg"),
        ("sequence,camera,frame_id", "a,left,1", "a,right,1"),
    ],
)
def test_two_columns_name_an_image_together(score, header, first, second):
    objects = [f"{first},kite,{HERE}", f"{second},kite,{THERE}"]
    on_the_other_image = [f"{first},kite,{THERE}", f"{second},kite,{HERE}"]
    assert score(f"{header},class", objects, objects).map == pytest.approx(1)
    assert score(f"{header},class", objects, on_the_other_image).map == 0


def test_a_folder_that_tells_no_images_apart_is_passed_over(score):
    result = score("folder,file,class", [f"labels,1.jpg,kite,{HERE}"], [f"run,1.jpg,kite,{HERE}"])
    assert result.map == pytest.approx(1)


def test_an_index_of_video_and_frame_names_the_image():
    pandas = pytest.importorskip("pandas")
    rows = {"video": ["a", "b"], "frame": 1, "class": "kite", "x": [0, 50], "y": 0, "w": 9, "h": 9}
    truth = pandas.DataFrame(rows).set_index(["video", "frame"])
    assert boxscore.evaluate(truth, truth.assign(score=0.9)).map == pytest.approx(1)
    assert boxscore.evaluate(truth, truth.assign(score=0.9, x=[50, 0])).map == 0


@pytest.mark.parametrize(
    ("rows", "classes"),
    [
        (["kite,Rex", "kite,Fido"], ["kite"]),
        (["7,Rex", "7,Fido"], [7]),
        (["7,kite", "7,kite"], ["kite"]),
    ],
)
def test_a_column_of_names_is_the_class_only_if_it_goes_with_the_class(score, rows, classes):
    objects = [f"a,{row},{box}" for row, box in zip(rows, (HERE, THERE), strict=True)]
    assert list(score("image,class,name", objects, objects).per_class) == classes


def test_only_one_split_is_scored(score):
    header = "file,split,class"
    objects = [f"a,train,bird,{HERE}", f"b,val,kite,{HERE}", f"c,val,kite,{THERE}"]
    assert score(header, objects, objects[1:2]).per_class == {"kite": pytest.approx(HALF)}
    with pytest.raises(boxscore.InputError, match="holds the splits train, val"):
        score(header, objects, objects)
    assert score(header, objects, objects, image_set="train").per_class == pytest.approx(
        {"bird": 1}
    )
    with pytest.raises(boxscore.InputError, match="has no split 'val'"):
        score("file,class", [f"a,kite,{HERE}"], [f"a,kite,{HERE}"], image_set="val")


def test_retinanets_files_have_no_header(tmp_path, monkeypatch):
    files = {
        "valid/_annotations.csv": f"a.jpg,,,,,\nb.jpg,{HERE},kite\nb.jpg,{THERE},kite\n",
        "d.csv": f"file,class,{BOX},score\nb.jpg,kite,{HERE},0.9",
    }
    assert scorer(tmp_path, monkeypatch)(files, "valid", "d.csv").map == pytest.approx(HALF)


def test_the_detections_of_another_split_are_left_out(score):
    header, objects = "file,split,class", [f"a,train,kite,{HERE}", f"b,val,kite,{THERE}"]
    score(header, objects, objects[:1])
    Path("d.csv").write_text(f"file,class,{BOX},score\na,kite,{HERE},0.9\nb,kite,{THERE},0.8")
    assert boxscore.evaluate("t.csv", "d.csv", image_set="val").map == pytest.approx(1)


def test_results_go_by_the_column_of_ids(tmp_path):
    rows = [f"image_id,filename,category_id,{BOX}", f"1,2.jpg,1,{HERE}", f"2,1.jpg,1,{THERE}"]
    (truth := tmp_path / "t.csv").write_text("\n".join(rows))
    by_id = [prediction(1, 1, BOX_A), prediction(2, 1, BOX_B)]
    by_stem = [prediction(2, 1, BOX_A), prediction(1, 1, BOX_B)]
    assert boxscore.evaluate(truth, by_id).map == pytest.approx(1)
    assert boxscore.evaluate(truth, by_stem, image_ids="stem").map == pytest.approx(1)


def test_a_table_that_lacks_most_images_gives_a_warning(score):
    found = [f"{image},kite,{HERE}" for image in "abcdef"]
    with pytest.warns(boxscore.InputWarning, match="does not mention 5 of the 6 images"):
        assert score("file,class", found[-1:], found).map == pytest.approx(1 / 6)
