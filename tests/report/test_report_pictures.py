"""Each picture is black with a white object. The box drawn on a crop must fit that object."""

import numpy as np
import pytest
from pages import crops, part, report_of, text
from PIL import Image, ImageDraw

import boxscore

WIDTH, HEIGHT, OBJECT = 200, 120, (130, 20, 190, 50)
XML = (
    "<annotation><object><name>cat</name><bndbox><xmin>130</xmin><ymin>20</ymin>"
    "<xmax>190</xmax><ymax>50</ymax></bndbox></object></annotation>"
)
pytestmark = pytest.mark.filterwarnings("ignore::boxscore.InputWarning")


def picture(corners=None):
    image = Image.new("L", (WIDTH, HEIGHT))
    if corners:
        ImageDraw.Draw(image).polygon(corners, 255)
    else:
        image.paste(255, OBJECT)
    return image


def save(path, image=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (image or picture()).save(path, **options)


def coco(name="street.jpg"):
    image = {"id": 7, "file_name": name, "width": WIDTH, "height": HEIGHT}
    record = {"id": 1, "image_id": 7, "category_id": 1, "bbox": [130, 20, 60, 30], "area": 1800}
    return {"images": [image], "annotations": [record], "categories": [{"id": 1, "name": "cat"}]}


def assert_fits(result, folder, **options):
    ((pixels, (outline,)),) = crops(part(report_of(result, folder, **options), "examples-missed"))
    drawn = Image.new("1", pixels.shape[1::-1])
    ImageDraw.Draw(drawn).polygon(list(map(tuple, outline)), 1)
    white, inside = pixels[..., 0] > 150, np.asarray(drawn)
    assert (white & inside).sum() / (white | inside).sum() > 0.9
    assert inside.mean() > 0.1


@pytest.mark.parametrize("name", ["street.jpg", "day/street.jpg", "C:\\data\\street.JPG"])
def test_ways_to_give_the_pictures(tmp_path, name):
    save(path := tmp_path / "pictures/day/street.png")
    result = boxscore.evaluate(coco(name), [])
    assert_fits(result, tmp_path, images=tmp_path / "pictures")
    assert_fits(result, tmp_path, images={7: path})
    assert_fits(boxscore.evaluate(coco(name), [], images=path.parent).subset([7]), tmp_path)


@pytest.mark.parametrize(
    "given, labels, content, place",
    [
        ("", "labels/val/a.txt", "0 0.8 0.291667 0.3 0.25", "images/val/a.jpg"),
        ("", "Annotations/a.xml", XML, "JPEGImages/a.jpg"),
        ("", "a.xml", XML, "a.jpg"),
        ("truth.json", "truth.json", coco("a.jpg"), "a.jpg"),
    ],
    ids=["yolo", "devkit", "xml", "coco"],
)
def test_pictures_beside_the_labels_are_found(tmp_path, write, given, labels, content, place):
    write(f"data/{labels}", content)
    save(tmp_path / "data" / place)
    assert_fits(boxscore.evaluate(tmp_path / "data" / given, []), tmp_path)


def test_relative_boxes_take_their_scale_from_the_picture(tmp_path):
    save(tmp_path / "a.png")
    truth = {"a": [[*np.divide(OBJECT, [WIDTH, HEIGHT] * 2), 1, "cat"]]}
    assert_fits(boxscore.evaluate(truth, {"a": []}), tmp_path, images=tmp_path)


@pytest.mark.parametrize(
    "kind", ["turned", "labelled unturned", "smaller", "larger", "16 bits", "palette"]
)
def test_pictures_as_people_save_them(tmp_path, kind):
    exif = Image.Exif()
    exif[0x0112] = 6 if "turned" in kind else 1
    image = {
        "turned": picture().rotate(90, expand=True),
        "smaller": picture().resize((100, 60)),
        "larger": picture().resize((2000, 1200)),
        "16 bits": Image.fromarray(np.asarray(picture(), np.uint16) * 100 + 3000),
        "palette": picture().convert("P"),
    }.get(kind)
    suffix = "png" if kind in ("16 bits", "palette") else "jpg"
    save(tmp_path / f"street.{suffix}", image, exif=exif)
    assert_fits(boxscore.evaluate(coco(), []), tmp_path, images=tmp_path)


def test_labels_nearby_are_drawn_too(tmp_path):
    save(tmp_path / "a.png")
    truth = {"a": [[*OBJECT, 1, "cat"], [150, 52, 160, 58, 1, "dog"], [0, 100, 9, 110, 1, "dog"]]}
    result = boxscore.evaluate(truth, {"a": truth["a"][1:]})
    page = report_of(result, tmp_path, images=tmp_path)
    hues = [each.get("class") for each in part(page, "examples").iter("polygon")]
    assert hues == ["other", "truth"]


def test_a_rotated_box_is_a_polygon(tmp_path, write):
    corners = [100, 20, 160, 60, 140, 90, 80, 50]
    save(tmp_path / "dota/images/a.png", picture(corners))
    labels = write("dota/labelTxt/a.txt", " ".join(map(str, corners)) + " ship 0\n")
    assert_fits(boxscore.evaluate(labels.parent, [], iou_type="obb"), tmp_path)


@pytest.mark.parametrize("length", [None, 0, 20, 400])
def test_a_missing_or_broken_picture_leaves_its_boxes(tmp_path, length):
    if length is not None:
        save(path := tmp_path / "street.jpg")
        path.write_bytes(path.read_bytes()[:length])
    page = report_of(boxscore.evaluate(coco(), []), tmp_path, images={7: tmp_path / "street.jpg"})
    examples = part(page, "examples")
    assert "Picture missing or broken" in text(examples) and examples.findall(".//polygon")


def test_a_file_name_does_not_lead_out_of_the_folder(tmp_path):
    save(tmp_path / "street.jpg")
    save(tmp_path / "pictures/other.jpg")
    result = boxscore.evaluate(coco("../street.jpg"), [])
    page = report_of(result, tmp_path, images=tmp_path / "pictures")
    assert not page.findall(".//img") and "No pictures were found" in text(page)
