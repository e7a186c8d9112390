"""The same boxes in every file format, against the plain reference and pycocotools."""

import numpy as np
import plain
import pytest
from PIL import Image
from scenes import HEIGHT, PYCOCOTOOLS, WIDTH, coco_scene, score, stats_of

import boxscore
from boxscore import InputError

NAMES = ["traffic light", "café & bar", "Boeing 747"]


class Sample:
    """One scene, with whole-pixel boxes inside the image, and a writer for each format."""

    def __init__(self, write):
        self.write = write
        self.truth, self.results = coco_scene(21, images=12, crowds=0)
        classes = [each["id"] for each in self.truth["categories"]]
        self.index = {id_: at for at, id_ in enumerate(classes)}
        assert len(classes) == len(NAMES)
        for category in self.truth["categories"]:
            category["name"] = NAMES[self.index[category["id"]]]
        for image in self.truth["images"]:
            image["file_name"] = f"photos/{image['id']:06}.jpg"
        for at, each in enumerate(self.truth["annotations"] + self.results):
            each["bbox"] = np.clip(each["bbox"], 0, [45, 45, 120, 120]).round().astype(int).tolist()
            each["area"] = each["bbox"][2] * each["bbox"][3]
            each |= {"score": round(at * 0.61803 % 1, 5)} if "score" in each else {}
        # YOLO counts a repeated row once.
        distinct = {
            str([e["image_id"], e["category_id"], e["bbox"]]): e for e in self.truth["annotations"]
        }
        self.truth["annotations"] = list(distinct.values())
        self.root = write("names.txt", "\n".join(NAMES)).parent
        self.names = self.root / "names.txt"
        self.stems = {each["id"]: f"{each['id']:06}" for each in self.truth["images"]}

    def expected_voc(self, extra):
        def rows(records, last):
            return [(e["image_id"], self.name(e), self.box(e, "xyxy"), e[last]) for e in records]

        objects, detections = (
            rows(self.truth["annotations"], "iscrowd"),
            rows(self.results, "score"),
        )
        return pytest.approx(plain.voc(objects, detections, "voc12", extra=extra), abs=1e-12)

    def name(self, record):
        return NAMES[self.index[record["category_id"]]]

    def box(self, record, layout):
        x, y, w, h = record["bbox"]
        relative = np.divide([x + w / 2, y + h / 2, w, h], [WIDTH, HEIGHT] * 2).round(6).tolist()
        return {"xyxy": [x, y, x + w, y + h], "xywh": [x, y, w, h], "yolo": relative}[layout]

    def texts(self, folder, records, layout, *, named=False, save=str, suffix="txt"):
        for image, stem in self.stems.items():
            lines = []
            for each in (each for each in records if each["image_id"] == image):
                label = self.name(each) if named else self.index[each["category_id"]]
                box, found = self.box(each, layout), [each["score"]] if "score" in each else []
                lines.append(
                    " ".join(map(str, [label, *(box + found if layout == "yolo" else found + box)]))
                )
            if lines or layout != "yolo":
                self.write(f"{folder}/{stem}.{suffix}", save("\n".join(lines) + "\n"))
        return self.root / folder

    def xml(self, folder="xml", save=str, suffix="xml"):
        def corners(box):
            tags = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
            return (
                "<bndbox>" + "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags) + "</bndbox>"
            )

        part = f"<part><name>hand</name>{corners([1, 1, 9, 9])}</part>"
        for image, stem in self.stems.items():
            objects = "\n".join(
                f"<object><name>{self.name(each).replace('&', '&amp;')}</name>"
                f"{corners(self.box(each, 'xyxy'))}{part}</object>"
                for each in self.truth["annotations"]
                if each["image_id"] == image
            )
            size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
            self.write(
                f"{folder}/{stem}.{suffix}", save(f"<annotation>{size}\n{objects}</annotation>")
            )
        return self.root / folder

    def devkit_results(self, image_set="test"):
        for name in NAMES:
            rows = [e for e in self.results if self.name(e) == name]
            lines = [
                " ".join(map(str, [self.stems[e["image_id"]], e["score"], *self.box(e, "xyxy")]))
                for e in rows
            ]
            self.write(f"results/comp4_det_{image_set}_{name}.txt", "\n".join(lines))
        return self.root / "results"

    def ultralytics(self):
        self.texts("set/labels/val", self.truth["annotations"], "yolo")
        (self.root / "set/images/val").mkdir(parents=True)
        for stem in self.stems.values():
            Image.new("L", (WIDTH, HEIGHT)).save(self.root / f"set/images/val/{stem}.png")
        names = "".join(f"  {at}: {name}\n" for at, name in enumerate(NAMES))
        return self.write("set/data.yaml", f"path: /elsewhere\nval: images/val\nnames:\n{names}")

    def renumbered_dataset(self):
        """Detections as a data set that numbers its images and classes in its own way."""
        return self.write(
            "dataset.json",
            {
                "images": [each | {"id": 1000 - each["id"]} for each in self.truth["images"]],
                "categories": [each | {"id": 9 - each["id"]} for each in self.truth["categories"]],
                "annotations": [
                    e | {"image_id": 1000 - e["image_id"], "category_id": 9 - e["category_id"]}
                    for e in self.results
                ],
            },
        )

    def predictions_json(self, first_class=0):
        return self.write(
            "predictions.json",
            [e | {"category_id": self.index[e["category_id"]] + first_class} for e in self.results],
        )


@pytest.fixture
def sample(write):
    return Sample(write)


TRUTHS = {
    "coco": lambda s: s.write("gt.json", s.truth),
    "xml": lambda s: s.xml(),
    "text": lambda s: s.texts("gt", s.truth["annotations"], "xyxy", named=True),
    "data.yaml": lambda s: s.ultralytics(),
    "yolo labels": lambda s: s.ultralytics().parent / "labels/val",
}
DETECTIONS = {
    "devkit": lambda s: (s.devkit_results(), {}),
    "named text": lambda s: (s.texts("dt", s.results, "xyxy", named=True), {}),
    "numbered text": lambda s: (s.texts("dt", s.results, "xyxy"), {"class_names": s.names}),
    "xywh text": lambda s: (
        s.texts("dt", s.results, "xywh", named=True),
        {"box_format": "xywh", "truth_box_format": "xyxy"},
    ),
    "yolo": lambda s: (s.texts("run/labels", s.results, "yolo").parent, {"class_names": NAMES}),
    "data set": lambda s: (s.renumbered_dataset(), {}),
    "predictions.json": lambda s: (s.predictions_json(), {"class_names": NAMES}),
}


@pytest.mark.parametrize("detections", DETECTIONS)
@pytest.mark.parametrize("truth", TRUTHS)
def test_every_pairing(sample, truth, detections):
    truth_path, (found, options) = TRUTHS[truth](sample), DETECTIONS[detections](sample)
    if truth != "text":
        options.pop("truth_box_format", None)
    elif detections == "yolo":
        with pytest.raises(InputError, match="--images"):
            boxscore.evaluate(truth_path, found, **options)
        options["images"] = sample.xml()
    expected = score(PYCOCOTOOLS, sample.truth, sample.results).stats
    assert stats_of(boxscore.evaluate(truth_path, found, **options)) == pytest.approx(
        expected, abs=1e-12
    )
    per_class = boxscore.evaluate(truth_path, found, "voc12", **options).per_class
    assert per_class == sample.expected_voc(extra=truth in ("xml", "text"))


@pytest.mark.parametrize("first_class", [0, 1])
def test_predictions_json_counts_from_0_or_1(sample, first_class):
    found = boxscore.evaluate(sample.ultralytics(), sample.predictions_json(first_class), "voc12")
    assert found.per_class == sample.expected_voc(extra=0)


def test_yolo_without_sizes_has_no_numbers_by_size(sample):
    labels = sample.texts("labels", sample.truth["annotations"], "yolo")
    sample.write("labels/classes.txt", "\n".join(NAMES))
    next(labels.glob("0*.txt")).unlink()  # which leaves a background image
    result = boxscore.evaluate(labels, sample.texts("dt", sample.results, "yolo"))
    assert list(result.per_class) == NAMES
    assert [result.stats[name] for name in ("APs", "APm", "APl")] == [None] * 3


SAVED_AS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF and blank lines": lambda text: text.replace("\n", "\r\n\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
}
XML_SAVED_AS = SAVED_AS | {
    "Latin-1": lambda text: ('<?xml version="1.0" encoding="latin-1"?>' + text).encode("latin-1"),
    "comments": lambda text: text.replace("<object>", "<!-- <object> --><object >"),
    "pretty": lambda text: text.replace("><", ">\n  <").replace("</xmin", ".0 </xmin"),
}


@pytest.mark.parametrize("how", XML_SAVED_AS)
def test_folders_as_people_save_them(sample, how):
    save = SAVED_AS.get(how, lambda text: text.replace(" 0.", "\t0."))
    truth = sample.xml("annotés", XML_SAVED_AS[how], "XML")
    detections = sample.texts("dt", sample.results, "xyxy", named=True, save=save, suffix="TXT")
    for stray in (".DS_Store", "._000001.txt", "classes.txt"):
        sample.write(f"dt/{stray}", b"\0\1 cat")
    assert boxscore.evaluate(truth, detections, "voc12").per_class == sample.expected_voc(extra=1)


def test_only_the_split_of_the_results_is_scored(sample):
    annotations = sample.xml("VOC2007/Annotations")
    sample.write(
        "VOC2007/Annotations/other.xml",
        max(annotations.iterdir(), key=lambda p: p.stat().st_size).read_bytes(),
    )
    listed = "\n".join(sample.stems.values())
    for name, text in {
        "test": listed,
        "train": "other",
        "all": listed + "\nother",
        "cat_test": "other -1",
    }.items():
        sample.write(f"VOC2007/ImageSets/Main/{name}.txt", text)
    devkit, expected = annotations.parent, sample.expected_voc(extra=1)
    for detections in (
        sample.devkit_results(),
        sample.texts("dt", sample.results, "xyxy", named=True),
    ):
        assert boxscore.evaluate(devkit, detections, "voc12").per_class == expected
        assert boxscore.evaluate(devkit, detections, "voc12", image_set="all").per_class != expected
    with pytest.raises(InputError, match="--image-set"):
        boxscore.evaluate(devkit, sample.devkit_results("val"), "voc12")


def test_difficult_in_text_files(write):
    truth = write(
        "gt/a.txt", "cat 0 0 9 9\ncat 20 0 29 9 difficult\ncat 40 0 49 9 1\ncat 60 0 69 9 0"
    )
    detections = write("dt/a.txt", "cat 0.9 0 0 9 9")
    assert boxscore.evaluate(truth.parent, detections.parent, "voc12").map == 0.5


def test_what_cannot_be_known_names_its_option(sample):
    truth = sample.xml()
    with pytest.raises(InputError, match="--names"):
        boxscore.evaluate(truth, sample.texts("numbered", sample.results, "xyxy"))
    with pytest.raises(InputError, match="--box-format"):
        boxscore.evaluate(truth, sample.texts("widths", sample.results, "xywh", named=True))
    with pytest.raises(InputError, match="no class of"):
        boxscore.evaluate(truth, sample.root / "numbered", class_names=["x", "y", "z"])
    with pytest.raises(InputError, match=r"elsewhere\.txt, line 1: image_id 'elsewhere'"):
        boxscore.evaluate(
            truth, sample.write("other/elsewhere.txt", f"{NAMES[0]} 1 0 0 9 9").parent
        )


OBJECT = "<object><name>{}</name><bndbox><xmin>{}</xmin></bndbox></object>"
SECRET = '<!DOCTYPE a [<!ENTITY e SYSTEM "../names.txt">]>'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "cat 1 2 3 4\ncat 1 2 3", "line 2: expected a label and 4 numbers"),
        ("a.txt", "cat 1,5 2 3 4", "line 1: expected"),
        ("a.txt", "cat 0.9 1 2 3 4", "line 1: expected"),
        ("a.txt", "café 1 2 3 4".encode("latin-1"), "not UTF-8"),
        ("a.xml", "<annotation>\n<object>", "line 2: broken XML"),
        ("a.xml", f"<annotation>{OBJECT.format('cat', 'x')}</annotation>", "<xmin> holds 'x'"),
        ("a.xml", f"<annotation>{OBJECT.format('cat', 1)}</annotation>", "<ymin>"),
        (
            "a.xml",
            f"{SECRET}<annotation>{OBJECT.format('&e;', 1)}</annotation>",
            "undefined entity",
        ),
        ("a.xml", "<annotation>" + "<a>" * 100, "limit"),
    ],
)
def test_bad_files_are_named(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        boxscore.evaluate(write(f"gt/{name}", content).parent, {})


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"boxes": [[1, 2, 3]], "labels": [1], "scores": [1]}, "'boxes' .*must be N x 4"),
        (
            {"boxes": [[1, 2, 3, 4]], "labels": [1, 2], "scores": [1, 1]},
            "length of 1, but 'labels' of 2",
        ),
        ({"boxes": [[1, 2, 3, 4]], "labels": [1]}, "no 'scores'"),
        ({"boxes": [[1, 2, 3, 4]], "labels": [0.5], "scores": [1]}, "whole number"),
    ],
)
def test_bad_dicts_are_named(item, message):
    truth = [{"boxes": [[1, 2, 3, 4]], "labels": [1]}] * 2
    with pytest.raises(InputError, match=f"the detections, image 1.*{message}"):
        boxscore.evaluate(truth, [{"boxes": [], "labels": [], "scores": []}, item])
