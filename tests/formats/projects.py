"""Small projects on disk. Unless a test says otherwise, their detector is perfect."""

import json
from pathlib import Path

from PIL import Image

import boxscore

PICTURE = (100, 100)
A, B = "0 0.2 0.2 0.2 0.2", "0 0.7 0.7 0.2 0.2"
BOX_A, BOX_B = [10, 10, 20, 20], [60, 60, 20, 20]
HALF = 51 / 101  # COCO's AP when one object of two is found


def write_all(root, files):
    """{path: text, bytes, JSON data, or (width, height) for a blank picture}"""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, tuple):
            Image.new("RGB", content).save(path)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def scorer(root, monkeypatch):
    """A function that writes files and scores two of them, from within their folder."""
    monkeypatch.chdir(root)

    def score(files, truth="data.yaml", detections="run", protocol=None, **options):
        write_all(root, files)
        return boxscore.evaluate(truth, detections, protocol, **options)

    return score


def config(val="images/val", more="names: [kite]"):
    return f"train: images/train\nval: {val}\n{more}\n"


def yolo(label=A, found=f"{A} 0.9", yaml=None):
    files = {"data.yaml": yaml or config(), "images/val/x.jpg": PICTURE, "labels/val/x.txt": label}
    return files | ({"run/labels/x.txt": found} if found else {})


def prediction(image, category, box):
    return {"image_id": image, "category_id": category, "bbox": box, "score": 0.9}


def coco(names, objects, first_id=0):
    return {
        "images": [{"id": 0, "file_name": "x.jpg", "width": 100, "height": 100}],
        "categories": [{"id": first_id + at, "name": name} for at, name in enumerate(names)],
        "annotations": [
            {"id": at, "image_id": 0, "category_id": cls, "bbox": box, "score": 0.9}
            for at, (cls, box) in enumerate(objects)
        ],
    }
