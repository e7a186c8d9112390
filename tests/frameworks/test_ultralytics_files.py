"""The same images, boxes and sizes as Ultralytics' own loader reads."""

import copy
import io
import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from boxscore.engine.tables import to_corners
from boxscore.formats import Reading, read_one
from boxscore.formats.pictures import read_picture_sizes

pytest.importorskip("ultralytics")
from ultralytics.data.dataset import YOLODataset
from ultralytics.data.utils import check_det_dataset
from ultralytics.utils.patches import imread

CLASSES = 3
fractions = st.integers(1, 99).map(lambda hundredths: hundredths / 100)
classes = st.integers(0, CLASSES - 1)


def rows_of(*lengths):
    numbers = st.sampled_from(lengths).flatmap(
        lambda n: st.lists(fractions, min_size=n, max_size=n)
    )
    return st.tuples(classes, numbers).map(lambda row: " ".join(map(str, [row[0], *row[1]])))


@st.composite
def label_files(draw, rows):
    lines = draw(st.lists(rows, max_size=3))
    lines += draw(st.lists(st.sampled_from(lines), max_size=2)) if lines else []
    end = draw(st.sampled_from(["\n", "\r\n", " \n\n"]))
    return end.join(lines)


@st.composite
def pictures(draw, rows):
    """Each picture's size, orientation and label file. Either of the two files may be absent."""
    corrupt = st.sampled_from(
        ["0 1.2 0.5 0.1 0.1", "0 0.5 0.5 -0.1 0.1", f"{CLASSES} 0.5 0.5 0.1 0.1"]
    )
    size = st.tuples(st.integers(10, 40), st.integers(10, 40))
    label = st.one_of(label_files(rows), label_files(rows), st.none(), corrupt)
    suffix = st.sampled_from([".jpg", ".JPG", ".png", ".webp", ".bmp", None])
    folder = st.sampled_from(["", "night/", "night/a b/", "images/", ".hidden/"])
    stem = st.sampled_from(["1", "002", "x", "a.b", "é", "train"])
    keys = st.tuples(st.sampled_from(["one", "two"]), folder, stem)
    return draw(
        st.dictionaries(keys, st.tuples(suffix, size, st.integers(1, 8), label), max_size=6)
    )


@st.composite
def projects(draw):
    rows = draw(st.sampled_from([rows_of(4), rows_of(6, 8, 12)]))
    found = draw(pictures(rows)) | {("one", "", "sound"): (".png", (20, 30), 1, draw(rows))}
    return (
        found,
        draw(st.sampled_from(["images/{}", "{}/images", "images/set/images/{}"])),
        draw(st.sampled_from(["folder", "folders", "list", "folder and list", "pictures"])),
        draw(st.sampled_from(["beside", "absolute", "Roboflow"])),
        draw(
            st.sampled_from(
                [{"nc": CLASSES}, {"names": ["a", "b", "c"]}, {"names": {2: 1, 0: "a", 1: "b"}}]
            )
        ),
    )


def write_project(root, found, pattern, split, place, names):
    listed = {"one": [], "two": []}
    for part in listed:
        (root / pattern.format(part)).mkdir(parents=True)
    for (part, folder, stem), (suffix, size, orientation, label) in found.items():
        name = f"{pattern.format(part)}/{folder}{stem}"
        if suffix:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            exif = Image.Exif()
            exif[0x0112] = orientation
            Image.new("RGB", size).save(root / f"{name}{suffix}", exif=exif.tobytes())
            listed[part].append(f"./{name}{suffix}")
        if label is not None:
            path = Path("/labels/".join(f"{root}/{name}.txt".rsplit("/images/", 1)))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(label.encode())
    lines = listed["two"] if split == "folder and list" else listed["one"] + listed["two"][1:]
    (root / "val.txt").write_text("\n".join(lines), "utf-8")
    one, two = pattern.format("one"), pattern.format("two")
    val = {"folder": one, "folders": [one, two], "list": "val.txt"}.get(split, [one, "val.txt"])
    if split == "pictures":
        val = lines
    if place == "Roboflow" and isinstance(val, str):
        val = f"../{val}"
    path = root.parent / "data.yaml" if place == "absolute" else root / "data.yaml"
    where = {"path": str(root)} if place == "absolute" else {}
    path.write_text(yaml.safe_dump({"train": copy.copy(val), "val": val} | names | where))
    return path


@given(projects())
def test_layouts_are_read_as_ultralytics_reads_them(project):
    with tempfile.TemporaryDirectory() as folder:
        path = write_project(Path(folder).resolve() / "root", *project)
        data = check_det_dataset(str(path), autodownload=False)
        labels = YOLODataset(data["val"], data=data, task="detect", augment=False).labels
        ours = read_one(path, Reading("bbox", 1), is_truth=True)

    table, keys = ours.table, ours.images.ids
    assert len(keys) == len(labels)
    corners = to_corners(table.boxes, table.box_format)
    paths = {"/" + os.path.splitext(each["im_file"])[0]: each for each in labels}
    # Keys leave out the folders that all pictures share.
    root = next(
        start
        for start in (name.removesuffix(keys[0]) for name in paths)
        if {start + key for key in keys} == paths.keys()
    )
    for key, size in zip(keys, ours.images.sizes.tolist(), strict=True):
        label = paths[root + key]
        assert size == list(label["shape"])
        rows = table.image.rows_with([key])
        found = np.c_[[table.cls.values[code] for code in table.cls.codes[rows]], corners[rows]]
        expected = np.c_[label["cls"], to_corners(label["bboxes"].astype(float), "cxcywh")]
        assert sorted(found.round(4).tolist()) == sorted(expected.round(4).tolist())


@given(
    st.sampled_from([2, 3]),
    st.lists(st.sampled_from([0, 0, 0.5, 0.25, -0.005, -1, 1.5]), min_size=4, max_size=4),
    st.lists(st.integers(0, 2), min_size=2, max_size=2),
)
def test_poses_are_read_as_ultralytics_reads_them(width, places, visibilities):
    points = np.c_[np.reshape(places, (2, 2)), visibilities][:, :width]
    rows = {"sound": np.ones(2 * width), "tried": points.ravel()}
    found = {
        ("one", "", stem): (".png", (20, 30), 1, " ".join(map(str, [0, 0.5, 0.5, 0.2, 0.2, *row])))
        for stem, row in rows.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        config = {"nc": 1, "kpt_shape": [2, width]}
        path = write_project(Path(folder) / "root", found, "images/{}", "folder", "beside", config)
        data = check_det_dataset(str(path), autodownload=False)
        labels = YOLODataset(data["val"], data=data, task="pose", augment=False).labels
        ours = read_one(path, Reading("keypoints", 1), is_truth=True).table.coordinates

    def labelled(poses):
        return np.where(poses[..., 2:] > 0, poses, 0).round(4).tolist()

    expected = np.concatenate([each["keypoints"] for each in labels], dtype=float)
    assert labelled(ours.to_matrix(6).reshape(-1, 2, 3)) == labelled(expected)


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif", "jp2", "mpo", "bmp"])
def test_picture_sizes_are_opencvs(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    kind = Image.registered_extensions()[f".{suffix}"]
    Image.new("RGB", (64, 32)).save(content := io.BytesIO(), kind, exif=exif.tobytes())
    (path := tmp_path / f"a.{suffix}").write_bytes(content.getvalue())
    assert read_picture_sizes([str(path)], 1).tolist() == [list(imread(path).shape[:2])]
