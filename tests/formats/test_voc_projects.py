"""VOC data sets as labelling tools write them."""

import pytest
from projects import scorer

from boxscore import InputError, InputWarning


@pytest.fixture
def score(tmp_path, monkeypatch):
    return scorer(tmp_path, monkeypatch)


def xml(name="kite", head="", prefix=""):
    box = "<xmin>10</xmin><ymin>10</ymin><xmax>50</xmax><ymax>50</ymax>"
    text = f"<annotation><object><name>{name}</name><bndbox>{box}</bndbox></object></annotation>"
    if prefix:
        text = text.replace("<", f"<{prefix}:").replace(f"<{prefix}:/", f"</{prefix}:")
        text = text.replace(">", f' xmlns:{prefix}="urn:voc">', 1)
    return head + text


def declared(name, encoding):
    return xml(name, f"<?xml version='1.0' encoding='{encoding}'?>").encode(encoding)


FOUND = "0.9 10 10 50 50\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("风筝", declared("风筝", "GBK")),
        ("猫", declared("猫", "GBK")),  # whose bytes are also valid UTF-8
        ("凧", declared("凧", "Shift_JIS")),
        ("змей", declared("змей", "windows-1251")),
        ("kite", declared("kite", "UTF-16")),
        ("kite", xml(prefix="voc")),
        ("kite", xml().replace(">", ' xmlns="urn:voc"><!-- note -->', 1)),
    ],
)
def test_encodings_and_namespaces(score, name, content):
    files = {"gt/x.xml": content, "dt/x.txt": f"{name} {FOUND}"}
    assert score(files, "gt", "dt", "voc12").per_class == {name: 1}


@pytest.mark.parametrize("name", ["photo 1", "IMG 2020 01", "at 10.30", "a.b"])
@pytest.mark.parametrize("line", ["{}", "{}.jpg", "{}  1", r"C:\set\JPEGImages\{}.jpg"])
def test_image_names(score, name, line):
    files = {f"Annotations/{name}.xml": xml(), "ImageSets/Main/test.txt": line.format(name)}
    files["out/comp4_det_test_kite.txt"] = f"{name} {FOUND}"
    assert score(files, ".", "out", "voc12").map == 1


@pytest.mark.parametrize("listed", ["a\nday/b", "a\nb", None])
def test_subfolders_count(score, listed):
    files = {
        "Annotations/a.xml": xml(),
        "Annotations/day/b.xml": xml(),
        "out/b.txt": f"kite {FOUND}",
    }
    files |= {"ImageSets/Main/default.txt": listed} if listed else {}
    assert score(files, ".", "out", "voc12").map == 0.5


def test_a_listed_image_with_no_xml_has_no_objects(score):
    files = {"Annotations/a.xml": xml(), "ImageSets/Main/test.txt": "a\nb"}
    files["out/comp4_det_test_kite.txt"] = f"b 1 1 1 9 9\na {FOUND}"
    with pytest.warns(InputWarning, match="has no b.xml"):
        assert score(files, ".", "out", "voc12").map == 0.5
    with pytest.raises(InputError, match="any of the others"):
        score({"ImageSets/Main/test.txt": "b"}, ".", "out")


@pytest.mark.parametrize("others", [(), ("train",), ("train", "test")])
def test_darknet_calls_every_split_test(score, others):
    files = {"out/comp4_det_test_kite.txt": f"val {FOUND}"}
    for split in ("val", *others):
        files |= {f"Annotations/{split}.xml": xml(), f"ImageSets/Main/{split}.txt": split}
    assert score(files, ".", "out", "voc12").map == 1


def test_an_export_with_a_folder_for_each_split(score):
    files = {"set/train/a.xml": xml(), "set/valid/b.xml": xml(), "out/b.txt": f"kite {FOUND}"}
    assert score(files, "set", "out", "voc12").map == 1


def test_xml_kept_below_text_labels_is_passed_over(score):
    files = {
        "gt/a.txt": "kite 10 10 50 50",
        "gt/backup/a.xml": xml("old"),
        "gt/backup/b.txt": "kite 1 1 5 5",
    }
    assert score(files | {"out/a.txt": f"kite {FOUND}"}, "gt", "out", "voc12").map == 1


def test_a_devkit_further_down_keeps_its_splits(score):
    files = {f"all/cells/Annotations/{name}.xml": xml() for name in "ab"}
    files |= {"all/cells/ImageSets/Main/val.txt": "a", "out/a.txt": f"kite {FOUND}"}
    assert score(files, "all", "out", "voc12").map == 1
    with pytest.raises(InputError, match=r"several folders \(cells, other\)"):
        score({"all/other/Annotations/c.xml": xml()}, "all", "out")


def test_names_that_look_the_same_are_one_class(score):
    files = {"gt/a.xml": xml("caf\u00e9 bar"), "gt/b.xml": xml("cafe\u0301 bar")}
    files |= {f"out/{name}.txt": f"caf\u00e9\u00a0bar {FOUND}" for name in "ab"}
    assert score(files, "gt", "out", "voc12").per_class == {"caf\u00e9 bar": 1}
