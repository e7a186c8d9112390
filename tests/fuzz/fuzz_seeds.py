"""Small sound inputs for the fuzzer to damage, and words to damage them with."""

import json
from typing import NamedTuple

_PLAIN = r"""
0 1 -1 -0 0.5 1.5 007 1e9 1e308 -1e308 1e999 1e-320 nan NaN inf -Infinity 50% 1_0 2147483648
9223372036854775808 1,234 1.234,5 ² ٣ é İ true null None ~ . .. / \ * ? % [] {} [[]] [null] [1,2]
[[1,2]] {"a":1} " ' , ; : - # < > & &a *a <<: !!set \u0000 \ud800 &#0; &amp; <a/> <![CDATA[
kite a.jpg bbox name score mask circle polygon
"""
WORDS = [
    *_PLAIN.split(),
    *("", " ", "\t", "\n", "\r", "\0", "\f", "\x1c", "\x85", "\xa0", "\u2028", "\ufeff"),
    *("9" * 400, "9" * 5000, "a" * 300, "a" * 140_000, "[" * 2000, "<a>" * 2000),
]


class Case(NamedTuple):
    truth: str
    detections: str
    files: dict[str, str]
    """One of these is damaged."""
    others: dict[str, str]
    iou_types: tuple[str, ...] = ("bbox",)


TRUTH = """filename,width,height,class,xmin,ymin,xmax,ymax,difficult,area
a.jpg,64,48,kite,10,10,30,30,0,400
a.jpg,64,48,"dog",20.5,5,60,40,1,1382
b.jpg,64,48,kite,1,2,30,40,0,1102
"""
FOUND = """image,label,score,cx,cy,w,h
a.jpg,kite,0.9,0.3,0.4,0.3,0.4
b.jpg,dog,0.4,0.5,0.5,0.2,0.2
"""
SHEET = """My objects
image_id;category_id;name;left;top;width;height;iscrowd
1;1;kite;10,5;1.000,5;20;20;no
2;2;dog;1;2;30;40;yes
3;;;;;;;
"""
LISTS = 'image_id,name,bbox,score\n1,kite,"[10, 10, 20, 20]",0.5\n2,dog,"[1, 2, 30, 40]",0.2\n'

_PLACE = {"center_x": 0.3, "center_y": 0.4, "width": 0.3, "height": 0.4}
_KITE = {"class_id": 0, "name": "kite", "relative_coordinates": _PLACE, "confidence": 0.9}
DARKNET = json.dumps(
    [
        {"frame_id": 1, "filename": "data\\a.jpg", "objects": [_KITE, _KITE | {"class_id": 1}]},
        {"frame_id": 2, "filename": "data/b.jpg", "objects": []},
    ],
    separators=(",\n", ":"),
)

CVAT = """<?xml version="1.0" encoding="utf-8"?>
<annotations><meta><labels><label><name>kite</name></label></labels>
<original_size><width>64</width><height>48</height></original_size></meta>
{}
</annotations>"""
CVAT_IMAGES = """<image id="0" name="a.jpg" subset="val" width="64" height="48">
<polygon label="kite" points="1,2;30,2;30,40;1,40" group_id="1" score="0.5"/>
<box label="kite" xtl="1" ytl="2" xbr="30" ybr="40" rotation="10" group_id="1" score="0.5"/>
<ellipse label="dog" cx="20" cy="20" rx="5" ry="9" score="0.3"/>
<mask label="dog" rle="1,4,1" left="3" top="4" width="3" height="2" score="0.2"/>
<points label="dog" points="1,2"/>
</image>"""
CVAT_TRACK = """<track id="0" label="kite" task_id="1">
<box frame="0" outside="0" xtl="1" ytl="2" xbr="30" ybr="40" rotation="5">
<attribute name="score">0.5</attribute></box>
<polygon frame="1" outside="0" points="1,2;30,2;30,40;1,40" score="0.4"/>
</track>"""

_PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)
_SHAPES = [
    {"shape_type": "polygon", "points": [[1, 2], [30, 2], [30, 40], [1, 40]], "group_id": 1},
    {"shape_type": "rectangle", "points": [[1, 2], [30, 40]], "group_id": None},
    {"shape_type": "circle", "points": [[20, 20], [25, 20]]},
    {"shape_type": "mask", "points": [[3, 4], [3, 4]], "mask": _PNG, "group_id": 1},
]


def _labelme(shapes):
    labelled = [{"label": "kite", "score": 0.5} | each for each in shapes]
    image = {"imagePath": "a.jpg", "imageHeight": 48, "imageWidth": 64}
    return json.dumps({"shapes": labelled} | image, separators=(",\n", ":"))


DOTA = {
    "gt/a.txt": "imagesource:x\ngsd:0.1\n1 2 30 2 30 40 1 40 kite 0\n5 5 9 5 9 9 5 9 dog 1\n",
    "gt/b.txt": "1.5 2 30 2 30 40 1 1 kite\n",
    "dt/Task1_kite.txt": "a 0.9 1 2 30 2 30 40 1 40\nb 0.5 1 2 30 2 30 40 1 40\n",
}
YOLO = {
    "images/val/a.jpg": "",
    "images/val/b.jpg": "",
    "labels/val/a.txt": "0 0.5 0.5 0.2 0.2\n1 0.2 0.2 0.1 0.1\n",
    "classes.txt": "kite\ndog\n",
    "val.txt": "./images/val/a.jpg\n",
    "dt/a.txt": "0 0.5 0.5 0.2 0.2 0.9\n",
}
CONFIGS = (
    "path: .\ntrain: images/train\nval: images/val\nnames:\n  0: kite\n  1: dog\n",
    "val: [val.txt, ../images/val]\nnc: 2\nnames: ['kite', \"dog\"]\nkpt_shape: [17, 3]\n",
    "path: C:\\sets\\one\ntest: images/val\nval: val.txt\nnc: 2\n",
)


def _on_either_side(name, text, iou_types, given=""):
    """`given` is the path to score, if that is not the file's own."""
    files = {f"{side}/{name}": text for side in ("gt", "dt")}
    return Case(f"gt/{given}", f"dt/{given}", files, {}, iou_types)


CASES = {
    "csv": [
        Case("gt.csv", "dt.csv", {"gt.csv": TRUTH, "dt.csv": FOUND}, {}),
        Case("gt.csv", "dt.csv", {"gt.csv": SHEET, "dt.csv": LISTS}, {}),
    ],
    "darknet": [
        Case("gt.csv", "result.json", {"result.json": DARKNET}, {"gt.csv": TRUTH}),
        Case("labels/val", "result.json", {"result.json": DARKNET}, YOLO),
    ],
    "cvat": [
        _on_either_side("a.xml", CVAT.format(CVAT_IMAGES), ("bbox", "segm"), "a.xml"),
        _on_either_side("annotations.xml", CVAT.format(CVAT_TRACK), ("bbox", "obb")),
    ],
    "labelme": [
        _on_either_side("a.json", _labelme(_SHAPES), ("bbox", "segm")),
        _on_either_side("a.json", _labelme(_SHAPES[:2]), ("obb", "segm")),
    ],
    "dota": [Case("gt", "dt", DOTA, {}, ("bbox", "obb"))],
    "yaml": [Case("data.yaml", "dt", {"data.yaml": text}, YOLO) for text in CONFIGS],
}
