"""CVAT's and labelme's files, and Darknet's result.json. Each expected number is worked out."""

import base64
import io

import numpy as np
import pytest

import boxscore

ONE = pytest.approx(1)
HALF = pytest.approx(51 / 101)  # one object of two is found
# An L of 3 x 2 pixels at (4, 1), in an image of 8 x 10.
PATCH = np.array([[1, 0, 0], [1, 1, 1]], np.uint8)
PAINTED = np.pad(PATCH, ((1, 5), (4, 3)))


def found(*boxes, image="x", key="boxes"):
    count = len(boxes)
    return [{"image_id": image, key: boxes, "labels": ["kite"] * count, "scores": [0.9] * count}]


def exactly(truth, detections, **options):
    return boxscore.evaluate(truth, detections, iou_thresholds=0.99, **options).map


@pytest.fixture
def cvat(write):
    def cvat(shapes, size='width="100" height="100"'):
        image = f'<image id="0" name="day/x.jpg" {size}>{shapes}</image>'
        return write("annotations.xml", f"<annotations><version>1.1</version>{image}</annotations>")

    return cvat


BOX = '<box label="kite" xtl="10" ytl="30" xbr="70" ybr="50" {}/>'
SQUARE = '<polygon label="kite" points="{0},10;{1},10;{1},20;{0},20" group_id="{2}"/>'


@pytest.mark.parametrize(
    ("shape", "box"),
    [
        (BOX.format(""), [10, 30, 70, 50]),
        (BOX.format('rotation="90"'), [30, 10, 50, 70]),
        ('<polygon label="kite" points="5,9;40,2;20,30"/><tag label="day"/>', [5, 2, 40, 30]),
        ('<ellipse label="kite" cx="50" cy="40" rx="20" ry="10"/>', [30, 30, 70, 50]),
        (
            '<mask label="kite" rle="0, 1, 2, 3" left="4" top="1" width="3" height="2"/>',
            [4, 1, 7, 3],
        ),
        (SQUARE.format(10, 20, 1) + SQUARE.format(40, 50, 1), [10, 10, 50, 20]),
    ],
)
def test_cvat_shapes_give_their_boxes(cvat, shape, box):
    assert exactly(cvat(shape), found(box)) == ONE
    assert exactly(cvat(shape).parent, found(box)) == ONE


def test_cvat_boxes_turn_clockwise(cvat):
    truth = cvat(BOX.format('rotation="30"'))
    assert exactly(truth, found([40, 40, 60, 20, np.pi / 6]), iou_type="obb") == ONE
    assert exactly(truth, found([40, 40, 60, 20, -np.pi / 6]), iou_type="obb") == 0


def test_cvat_masks(cvat):
    shape = '<mask label="kite" rle="0, 1, 2, 3" left="4" top="1" width="3" height="2"/>'
    truth = cvat(shape, 'width="10" height="8"')
    assert exactly(truth, found(PAINTED, key="masks"), iou_type="segm") == ONE

    both = np.zeros((100, 100), bool)
    both[10:20, 10:20] = both[10:20, 40:50] = True
    truth = cvat(SQUARE.format(10, 20, 1) + SQUARE.format(40, 50, 1))
    assert exactly(truth, found(both, key="masks"), iou_type="segm") == ONE
    with pytest.raises(boxscore.InputError, match=r"image day/x\.jpg.*masks were asked for"):
        exactly(cvat(BOX.format("")), found(both, key="masks"), iou_type="segm")


def test_cvat_tracks(write):
    boxes = "".join(BOX.format(f'frame="{n}" outside="{int(n == 2)}"') for n in range(3))
    truth = write("a.xml", f'<annotations><track id="0" label="kite">{boxes}</track></annotations>')
    assert exactly(truth, found([10, 30, 70, 50], image="frame_000001")) == HALF


def test_cvat_subsets(write):
    images = "".join(
        f'<image name="x.jpg" subset="{name}">{BOX.format("") * count}</image>'
        for name, count in (("Train", 1), ("Validation", 2))
    )
    truth, detections = (
        write("a.xml", f"<annotations>{images}</annotations>"),
        found([10, 30, 70, 50]),
    )
    with pytest.raises(boxscore.InputError, match=r"Train, Validation.*--image-set"):
        exactly(truth, detections)
    assert exactly(truth, detections, image_set="validation") == HALF


def test_shapes_without_an_area_are_left_out(cvat):
    truth = cvat(BOX.format("") + '<points label="kite" points="1,2"/>' * 2)
    with pytest.warns(boxscore.InputWarning, match=r"<points>.*\(2 in all"):
        assert exactly(truth, found([10, 30, 70, 50])) == ONE


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ('<box label="kite" xtl="1"/>', "image day/x.jpg: .*no 'ytl'"),
        ('<polygon label="kite" points="1,2;3"/>', "malformed"),
        ('<polygon label="kite" points=""/>', "malformed"),
        ("<box", "broken XML"),
    ],
)
def test_cvat_faults(cvat, shape, message):
    with pytest.raises(boxscore.InputError, match=message):
        exactly(cvat(shape), found())


@pytest.fixture
def labelme(write):
    def labelme(*shapes, name="gt/x.json", size=(100, 100), **more):
        drawn = [
            {"label": "kite", "shape_type": kind, "points": points} | more
            for kind, points in shapes
        ]
        sides = {"imageHeight": size[0], "imageWidth": size[1]}
        return write(name, {"shapes": drawn, "imagePath": "..\\old name.jpg"} | sides).parent

    return labelme


@pytest.mark.parametrize(
    ("shape", "box"),
    [
        (("rectangle", [[50, 10], [10, 40]]), [10, 10, 50, 40]),
        (("rectangle", [[10, 10], [50, 10], [50, 40], [10, 40]]), [10, 10, 50, 40]),
        (("circle", [[50, 50], [56, 58]]), [40, 40, 60, 60]),
        ((None, [[5, 9], [40, 2], [20, 30]]), [5, 2, 40, 30]),
    ],
)
def test_labelme_shapes_give_their_boxes(labelme, shape, box):
    assert exactly(labelme(shape), found(box)) == ONE
    assert exactly(labelme(shape), labelme(shape, name="dt/x.json", score=0.5)) == ONE


def test_labelme_groups_subfolders_and_backgrounds(labelme):
    halves = [("polygon", [[x, 10], [x + 10, 10], [x + 10, 20], [x, 20]]) for x in (10, 40)]
    truth = labelme(*halves, name="gt/day/x.json", group_id=0).parent
    background = [each | {"scores": [1]} for each in found([1, 1, 5, 5], image="empty")]
    assert exactly(truth, found([10, 10, 50, 20]) + background) == pytest.approx(0.5)


def test_labelme_masks_and_rotated_boxes(labelme):
    picture = io.BytesIO()
    pytest.importorskip("PIL.Image").fromarray(PATCH).save(picture, "PNG")
    mask = base64.b64encode(picture.getvalue()).decode()
    truth = labelme(("mask", [[4, 1], [6, 2]]), size=(8, 10), mask=mask)
    assert exactly(truth, found(PAINTED, key="masks"), iou_type="segm") == ONE
    assert exactly(truth, found([4, 1, 7, 3])) == ONE

    truth = labelme(("oriented_rectangle", [[20, 10], [40, 30], [30, 40], [10, 20]]))
    box = [25, 25, 20 * 2**0.5, 10 * 2**0.5, np.pi / 4]
    assert exactly(truth, found(box), iou_type="obb") == ONE


def test_labelme_faults(labelme, write):
    with pytest.raises(boxscore.InputError, match="has no label"):
        exactly(labelme(("rectangle", [[1, 2], [3, 4]]), label=None), found())
    with pytest.raises(boxscore.InputError, match=r"x\.json: a shape is malformed"):
        exactly(labelme(("rectangle", [[1, 2]])), found())
    with pytest.raises(boxscore.InputError, match=r"x\.json: broken JSON"):
        exactly(write("gt/x.json", '{"shapes": [').parent, found())


def darknet(name, x="0.200000"):
    place = f'"center_x":{x}, "center_y":0.200000, "width":0.200000, "height":0.200000'
    one = f'{{"class_id":1, "name":"kite", "relative_coordinates":{{{place}}}, "confidence":0.9}}'
    return f'[\n{{\n "frame_id":1, \n "filename":"{name}", \n "objects": [ \n  {one}\n ] \n}}\n]'


@pytest.fixture
def yolo(write):
    write("obj/tree.txt", "1 0.2 0.2 0.2 0.2\n1 0.7 0.7 0.2 0.2\n")
    return write("obj/obj.names", "ball\nkite\n").parent


@pytest.mark.parametrize("name", ["data/obj/tree.jpg", r"data\new\tree.jpg", r"C:\\obj\\tree.jpg"])
def test_darknet_results(write, yolo, name):
    assert exactly(yolo, write("result.json", darknet(name))) == HALF


def test_darknet_results_against_pixels(write, cvat):
    truth = cvat(
        '<box label="kite" xtl="20" ytl="10" xbr="60" ybr="30"/>', 'width="200" height="100"'
    )
    assert exactly(truth, write("result.json", darknet("x.jpg"))) == ONE


def test_darknet_faults(write, yolo):
    with pytest.warns(boxscore.InputWarning, match="image 'tree.jpg', row 0: .*not finite"):
        assert exactly(yolo, write("result.json", darknet("tree.jpg", "-nan"))) == 0
    with pytest.raises(boxscore.InputError, match="Did Darknet finish"):
        exactly(yolo, write("result.json", darknet("tree.jpg")[:-2]))
    with pytest.raises(boxscore.InputError, match="'confidence'"):
        exactly(yolo, write("result.json", darknet("tree.jpg").replace("confidence", "c")))
