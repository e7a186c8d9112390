"""Seconds to score each of the formats in docs/more-formats.md, beside a library's bare parse.

python benchmarks/more_formats.py [IMAGES]
"""

import json
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

import boxscore

OBJECTS, DETECTIONS, WIDTH, HEIGHT = 8, 100, 640, 480
CORNERS = ["xmin", "ymin", "xmax", "ymax"]


def frames(images):
    random, count = np.random.default_rng(0), images * DETECTIONS
    start = random.uniform(0, 300, (count, 2))
    found = pd.DataFrame(np.hstack([start, start + random.uniform(20, 180, (count, 2))]).round(2))
    found.columns = CORNERS
    found["filename"] = [f"image{row // DETECTIONS}.jpg" for row in range(count)]
    found["class"] = [f"class{cls}" for cls in random.integers(80, size=count)]
    is_object = np.arange(count) % DETECTIONS < OBJECTS
    found["score"] = (random.uniform(0, 0.6, count) + 0.4 * is_object).round(4)
    return found[is_object].assign(width=WIDTH, height=HEIGHT), found


def by_image(frame):
    images = {}
    for name, *row in zip(
        *(frame[key] for key in ("filename", "class", *CORNERS, "score")), strict=True
    ):
        images.setdefault(name, []).append(row)
    return images.items()


def write_darknet(path, found):
    def one(cls, x1, y1, x2, y2, score):
        box = (x1 + x2) / 2 / WIDTH, (y1 + y2) / 2 / HEIGHT, (x2 - x1) / WIDTH, (y2 - y1) / HEIGHT
        keys = "center_x", "center_y", "width", "height"
        place = {key: round(value, 6) for key, value in zip(keys, box, strict=True)}
        head = {"class_id": int(cls[5:]), "name": cls}
        return head | {"relative_coordinates": place, "confidence": score}

    listed = [
        {"frame_id": at, "filename": name, "objects": [one(*row) for row in rows]}
        for at, (name, rows) in enumerate(by_image(found))
    ]
    path.write_text(json.dumps(listed))


def write_cvat(path, truth):
    box = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}" occluded="0"/>\n'
    images = (
        f'<image name="{name}" width="{WIDTH}" height="{HEIGHT}">\n'
        + "".join(box.format(*row) for row in rows)
        + "</image>\n"
        for name, rows in by_image(truth)
    )
    path.write_text(f"<annotations>\n{''.join(images)}</annotations>")


def write_labelme(folder, truth):
    folder.mkdir()
    for name, rows in by_image(truth):
        shapes = [
            {"label": cls, "points": [[x1, y1], [x2, y2]], "shape_type": "rectangle"}
            for cls, x1, y1, x2, y2, _ in rows
        ]
        document = {"shapes": shapes, "imageWidth": WIDTH, "imageHeight": HEIGHT}
        (folder / name).with_suffix(".json").write_text(json.dumps(document, indent=2))


def seconds(call):
    return min(timeit.repeat(call, "gc.enable()", number=1, repeat=2))


def main(images=5000):
    truth, found = frames(images)
    print(f"{len(truth):,} objects, and {len(found):,} detections or only those that hit")
    hits = found.loc[truth.index]
    with tempfile.TemporaryDirectory() as name:
        csv, darknet, cvat, labelme = (
            Path(name, each) for each in ("a.csv", "a.json", "a.xml", "a")
        )
        found.to_csv(csv, index=False)
        write_darknet(darknet, found)
        write_cvat(cvat, truth)
        write_labelme(labelme, truth)
        jobs = {
            "data frames": (truth, found, None),
            "CSV": (truth, csv, lambda: pd.read_csv(csv)),
            "result.json": (truth, darknet, lambda: json.loads(darknet.read_text())),
            "CVAT XML": (cvat, hits, lambda: ElementTree.parse(cvat)),
            "labelme": (
                labelme,
                hits,
                lambda: [json.loads(f.read_text()) for f in labelme.iterdir()],
            ),
        }
        for label, (*sides, parse) in jobs.items():
            whole = seconds(partial(boxscore.evaluate, *sides))
            bare = f", and the bare parse takes {seconds(parse):.2f} s" if parse else ""
            print(f"{label:12} scored in {whole:.2f} s{bare}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
