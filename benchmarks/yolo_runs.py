"""Times a YOLO data set against its run's text files: python benchmarks/yolo_runs.py [IMAGES]"""

import io
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import boxscore

OBJECTS, COPIES, CLASSES, POINTS = 7, 6, 80, 17


def shapes(random, iou_type):
    """One image's objects, as rows of relative numbers."""
    centres, radii = random.uniform(0.3, 0.7, (OBJECTS, 2)), random.uniform(0.05, 0.2, (OBJECTS, 2))
    if iou_type == "bbox":
        return np.hstack([centres, radii])
    count = {"segm": 24, "obb": 4, "keypoints": POINTS}[iou_type]
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False) + random.random()
    points = centres[:, None] + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    if iou_type != "keypoints":
        return points.reshape(OBJECTS, -1)
    visible = np.dstack([points, np.ones((OBJECTS, count))])
    return np.hstack([centres, 2 * radii, visible.reshape(OBJECTS, -1)])


def write_project(root, iou_type, images):
    random = np.random.default_rng(0)
    Image.new("RGB", (640, 480)).save(picture := io.BytesIO(), "JPEG")
    for folder in ("images/val", "labels/val", "run/labels"):
        (root / folder).mkdir(parents=True)
    skeleton = f"kpt_shape: [{POINTS}, 3]" * (iou_type == "keypoints")
    (root / "data.yaml").write_text(f"val: images/val\nnc: {CLASSES}\n{skeleton}")
    for image in range(images):
        classes, rows = random.integers(CLASSES, size=OBJECTS), shapes(random, iou_type)
        found = rows.repeat(COPIES, axis=0) + random.normal(0, 0.01, (OBJECTS * COPIES, 1))
        found = np.c_[classes.repeat(COPIES), found, random.random(len(found))]
        (root / f"images/val/{image}.jpg").write_bytes(picture.getvalue())
        np.savetxt(root / f"labels/val/{image}.txt", np.c_[classes, rows], "%g")
        np.savetxt(root / f"run/labels/{image}.txt", found, "%g")


if __name__ == "__main__":
    images = int(sys.argv[1]) if len(sys.argv) > 1 else 5000
    for iou_type in ("bbox", "segm", "keypoints", "obb"):
        with tempfile.TemporaryDirectory() as folder:
            write_project(root := Path(folder), iou_type, images)
            run = partial(boxscore.evaluate, root / "data.yaml", root / "run", iou_type=iou_type)
            seconds = min(timeit.repeat(run, number=1, repeat=3))
        print(f"{iou_type}: {images * OBJECTS * COPIES:,} detections in {seconds:.3f} s")
