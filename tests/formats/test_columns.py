"""CSV files and data frames. Expected numbers are pycocotools' on the same boxes."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import PYCOCOTOOLS, score

import boxscore

NAMES = {1: "kite", 2: "red, ball"}
OBJECTS = [("a", 1, 10, 20, 1050, 400), ("a", 2, 600, 500, 700, 900), ("b", 1, 0, 0, 250.5, 125)]
FOUND = [
    ("a", 1, 12, 20, 1000, 410, 0.875),
    ("a", 2, 620, 500, 720, 900, 0.75),
    ("b", 1, 500, 500, 550, 550, 0.625),
    ("b", 1, 0, 0, 200, 125, 0.5),
    ("c", 2, 5, 5, 50, 50, 0.9375),
]
WIDTH, HEIGHT = 2000, 1000


def records(rows):
    return [
        {
            "id": at + 1,
            "image_id": "abc".index(image),
            "category_id": cls,
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "area": (x2 - x1) * (y2 - y1),
            "iscrowd": 0,
        }
        | ({"score": rest[0]} if rest else {})
        for at, (image, cls, x1, y1, x2, y2, *rest) in enumerate(rows)
    ]


TRUTH = {
    "info": {},
    "images": [
        {"id": at, "file_name": f"{name}.jpg", "width": WIDTH, "height": HEIGHT}
        for at, name in enumerate("abc")
    ],
    "categories": [{"id": id_, "name": name} for id_, name in NAMES.items()],
    "annotations": records(OBJECTS),
}
RIGHT = pytest.approx(score(PYCOCOTOOLS, TRUTH, records(FOUND), "bbox").stats[0])


def cells(row):
    image, cls, x1, y1, x2, y2, *rest = row
    return {
        **dict(zip(("xmin", "ymin", "xmax", "ymax"), (x1, y1, x2, y2), strict=True)),
        "XMin": x1 / WIDTH,
        "XMax": x2 / WIDTH,
        "YMin": y1 / HEIGHT,
        "YMax": y2 / HEIGHT,
        "x_center": (x1 + x2) / 2,
        "y_center": (y1 + y2) / 2,
        "w": x2 - x1,
        "h": y2 - y1,
        "filename": f"{image}.jpg",
        "ImageID": image,
        "path": f"C:\\set\\{image}.JPG",
        "class": NAMES[cls],
        "LabelName": NAMES[cls],
        "cls": cls + 40,
        "name": NAMES[cls],
        "image_id": "abc".index(image),
        "category_id": cls,
        "bbox": [x1, y1, x2 - x1, y2 - y1],
        "width": WIDTH,
        "height": HEIGHT,
        "Source": "xclick",
        "": 0,
        "IsGroupOf": 0,
        **dict.fromkeys(("score", "Confidence"), rest[0] if rest else 1),
    }


def table(rows, header, delimiter=",", spell=str, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, **dialect)
    writer.writerow(header)
    for row in map(cells, rows):
        writer.writerow(
            spell(row[key]) if isinstance(row[key], int | float) else row[key] for key in header
        )
    return text.getvalue()


HEADERS = {
    "TensorFlow": "filename,width,height,class,xmin,ymin,xmax,ymax,score",
    "Open Images": "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf,width,height",
    "YOLOv5's frame": ",xmin,ymin,xmax,ymax,score,cls,name,path",
    "centres": "filename,class,x_center,y_center,w,h,score",
    "the box's own size": "filename,class,xmin,ymin,xmax,ymax,w,h,score",
}
USUAL = HEADERS["TensorFlow"].split(",")


@pytest.mark.parametrize("layout", HEADERS)
def test_layouts_on_either_side(write, layout):
    header = HEADERS[layout].split(",")
    truth, found = write("gt.csv", table(OBJECTS, header)), write("dt.csv", table(FOUND, header))
    assert boxscore.evaluate(TRUTH, found).map == RIGHT
    assert boxscore.evaluate(truth, found).map == RIGHT
    assert boxscore.evaluate(truth, write("usual.csv", table(FOUND, USUAL))).map == RIGHT


def test_coco_results_as_a_table(write):
    found = write("dt.csv", table(FOUND, ["image_id", "category_id", "bbox", "score"]))
    assert boxscore.evaluate(TRUTH, found).map == RIGHT


SPELLINGS = {
    "plain": str,
    "decimal comma": lambda number: str(float(number)).replace(".", ","),
    "thousands": lambda number: f"{number:,}",
    "both": lambda number: f"{number:,}".translate(str.maketrans(",.", ".,")),
    "padded": lambda number: f" {number} ",
}


@given(
    header=st.permutations(USUAL),
    delimiter=st.sampled_from(",;\t"),
    spelling=st.sampled_from(list(SPELLINGS)),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from(["", "sep=;\n", "Results of run 3\n\n"]),
    below=st.sampled_from(["", "\n\n", "{0}{0}{0}\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_as_spreadsheets_save_it(
    tmp_path_factory, header, delimiter, spelling, quoting, ending, above, below, encoding
):
    text = table(
        FOUND, header, delimiter, SPELLINGS[spelling], quoting=quoting, lineterminator=ending
    )
    path = tmp_path_factory.getbasetemp() / "saved.csv"
    path.write_bytes((above + text + below.format(delimiter)).encode(encoding))
    assert boxscore.evaluate(TRUTH, path).map == RIGHT


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("layout", [*HEADERS.values(), "image_id,category_id,bbox,score"])
def test_frames(library, layout):
    def frame(rows):
        columns = {key: [cells(row)[key] for row in rows] for key in layout.split(",")}
        options = {"strict": False} if library == "polars" else {}
        return pytest.importorskip(library).DataFrame(columns, **options)

    assert boxscore.evaluate(TRUTH, frame(FOUND)).map == RIGHT
    assert boxscore.evaluate(frame(OBJECTS), frame(FOUND)).map == RIGHT


@pytest.mark.parametrize("nullable", [False, True])
def test_a_row_with_no_box_lists_an_empty_image(write, nullable):
    path = write("gt.csv", table(OBJECTS, USUAL) + "c.jpg,2000,1000,,,,,,\n")
    found = write("dt.csv", table(FOUND, USUAL))
    frame = pytest.importorskip("pandas").read_csv(path)
    for truth in (path, frame.convert_dtypes() if nullable else frame.set_index("filename")):
        assert boxscore.evaluate(truth, found).map == RIGHT


def test_a_group_is_a_crowd(write):
    rows = "image,label,x1,y1,x2,y2,IsGroupOf\na,kite,0,0,9,9,0\na,kite,20,20,90,90,1\n"
    found = "image,label,x1,y1,x2,y2,conf\na,kite,30,30,40,40,0.9\na,kite,0,0,9,9,0.8\n"
    assert boxscore.evaluate(write("gt.csv", rows), write("dt.csv", found)).map == pytest.approx(1)


def test_roboflows_folder_and_pictures_of_one_stem(write):
    rows = (
        "filename,class,xmin,ymin,xmax,ymax,score\na.jpg,kite,0,0,9,9,1\na.png,kite,20,20,90,90,1\n"
    )
    folder = write("valid/_annotations.csv", rows).parent
    swapped = rows.replace(".jpg", ".x").replace(".png", ".jpg").replace(".x", ".png")
    assert boxscore.evaluate(folder, write("same.csv", rows)).map == pytest.approx(1)
    assert boxscore.evaluate(folder, write("swapped.csv", swapped)).map == 0


HEAD = "filename,class,xmin,ymin,xmax,ymax,score\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column for the box"),
        ("a.jpg,kite,1,2,3,4\n", "no column for the box"),
        ("filename,class,xmin,ymin,xmax,ymax\n", "no column for the score"),
        (HEAD.replace("score", "score,Score"), "two columns"),
        (HEAD + "\na.jpg,kite,1,2,,4,0.5\n", "line 3: xmax must be a number"),
        (HEAD + "a.jpg,kite,1,2,3,4,high\n", "line 2: score must be a number, not 'high'"),
        (HEAD + "a.jpg,kite,1,2,3\n", "line 2: ymax must be"),
        (HEAD + "a.jpg,red, ball,1,2,3,4,0.5\n", "line 2: the row has 8 cells"),
        (HEAD + "a.jpg,,1,2,3,4,0.5\n", "line 2: class must be"),
        (HEAD + ",kite,1,2,3,4,0.5\n", "line 2: filename must be"),
        (HEAD + 'a.jpg,kite,1,2,"1,234",4,1\n', "line 2: cannot tell whether 1,234"),
        (HEAD + 'a.jpg,kite,"1,5",2,3,4,0.5\n', "both decimal points and decimal commas"),
        (HEAD + "z.jpg,kite,1,2,3,4,0.5\n", "line 2: image_id 'z'"),
    ],
)
def test_faults_are_located(write, text, message):
    with pytest.raises(boxscore.InputError, match=message):
        boxscore.evaluate(TRUTH, write("dt.csv", text))


def test_a_broken_box_is_a_false_positive(write):
    found = write("dt.csv", table([*FOUND, ("a", 1, np.nan, 0, 1, 1, 0.01)], USUAL))
    with pytest.warns(boxscore.InputWarning, match="line 7: .*not finite"):
        assert boxscore.evaluate(TRUTH, found).map == RIGHT
