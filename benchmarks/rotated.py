"""Rotated boxes from files, beside hotcoco: python benchmarks/rotated.py [IMAGES]

The images are like aerial tiles: many small objects of a few classes. Each timing is a fresh
process, with imports outside the clock. Linux only.
"""

import contextlib
import importlib
import io
import json
import statistics
import sys
from dataclasses import replace

import numpy as np
from race import in_fresh_process, measure
from workloads import BOXES, FOLDER, HEIGHT, WIDTH, scene

AERIAL = replace(BOXES, images=3200, classes=15, objects=20, largest=80)
RUNS = 5


def records(image_id, side, angles):
    centres = side["boxes"][:, :2] + side["boxes"][:, 2:] / 2
    boxes = np.column_stack([centres, side["boxes"][:, 2:], angles]).astype(float).round(3)
    return [
        {"image_id": image_id, "category_id": label, "obb": box}
        for label, box in zip(side["labels"].tolist(), boxes.tolist(), strict=True)
    ]


def write_files(folder, images):
    random = np.random.default_rng(0)
    objects, results = [], []
    for image_id in range(1, images + 1):
        truth, found = scene(random, AERIAL)
        angles = random.uniform(-np.pi / 2, np.pi / 2, len(truth["labels"]))
        for record in records(image_id, truth, angles):
            area = round(record["obb"][2] * record["obb"][3], 3)
            objects.append(record | {"id": len(objects) + 1, "area": area, "iscrowd": 0})
        guesses = angles[found["source"]] + random.normal(0, 0.08, AERIAL.detections)
        for record, score in zip(records(image_id, found, guesses), found["scores"], strict=True):
            results.append(record | {"score": round(float(score), 5)})
    content = {
        "images": [{"id": at + 1, "height": HEIGHT, "width": WIDTH} for at in range(images)],
        "annotations": objects,
        "categories": [{"id": at + 1, "name": f"class {at}"} for at in range(AERIAL.classes)],
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "gt.json").write_text(json.dumps(content))
    (folder / "dt.json").write_text(json.dumps(results))


def child(name, truth_path, results_path):
    library = importlib.import_module(name)

    def ours():
        return library.evaluate(truth_path, results_path, iou_type="obb").map

    def theirs():
        truth = library.COCO(truth_path)
        evaluator = library.COCOeval(truth, truth.loadRes(results_path), "obb")
        evaluator.evaluate(), evaluator.accumulate(), evaluator.summarize()
        return evaluator.stats[0]

    with contextlib.redirect_stdout(io.StringIO()):
        outcome = measure(ours if name == "boxscore" else theirs)
    print(json.dumps(outcome))


def main(images=AERIAL.images):
    folder = FOLDER / f"rotated-{images}"
    paths = folder / "gt.json", folder / "dt.json"
    if not paths[1].exists():
        write_files(folder, int(images))
    print("| Cores | boxscore, s | hotcoco, s | Speed-up | MB | mAP gap |\n" + "| --: " * 6 + "|")
    for cores in (2, 1):
        turns = [
            [in_fresh_process(__file__, [name, *paths], cores) for name in ("boxscore", "hotcoco")]
            for _ in range(RUNS)
        ]
        ours, theirs = (
            {key: statistics.median(run[key] for run in runs) for key in runs[0]}
            for runs in zip(*turns, strict=True)
        )
        print(
            f"| {cores} | {ours['seconds']:.3f} | {theirs['seconds']:.3f} "
            f"| {theirs['seconds'] / ours['seconds']:.1f}x | {ours['mb']:.0f} / {theirs['mb']:.0f} "
            f"| {abs(ours['map'] - theirs['map']):.0e} |"
        )


if __name__ == "__main__":
    child(*sys.argv[2:]) if sys.argv[1:2] == ["--child"] else main(*sys.argv[1:])
