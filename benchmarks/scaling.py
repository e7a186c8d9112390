"""How time and memory grow with the data and shrink with cores: scaling.py [--huge]

--huge instead writes a result file over 4 GB, and checks it against streaming the same data.
"""

import json
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from race import in_fresh_process, measure
from workloads import BOXES, WORKLOADS, prepare, scene

import boxscore


def median_run(folder, workload, cores):
    runs = [
        in_fresh_process(__file__, [folder, workload.iou_type, workload.cap or 100], cores)
        for _ in range(5)
    ]
    return [statistics.median(each[key] for each in runs) for key in ("seconds", "mb")]


def growth():
    print("| Workload | Images | 10x: time | 10x: memory | Serial fraction |")
    print("| --- | --: | --: | --: | --: |")
    for name, images in (("large", 8000), ("masks", 150), ("poses", 500), ("dense", 100)):
        full, tenth = WORKLOADS[name], replace(WORKLOADS[name], images=images)
        seconds, mb = median_run(prepare(name), full, 2)
        small_seconds, small_mb = median_run(prepare(f"{name} tenth", tenth), tenth, 2)
        # Amdahl's law: with a serial fraction f, two cores take f + (1 - f) / 2 of one's time.
        serial = 2 * seconds / median_run(prepare(name), full, 1)[0] - 1
        ratios = f"{seconds / small_seconds:.1f}x | {mb / small_mb:.1f}x"
        print(f"| {name} | {images:,} to {full.images:,} | {ratios} | {serial:.0%} |", flush=True)


def huge():
    """A thousand distinct images repeated under new ids, which is quick to write."""
    random, evaluator = np.random.default_rng(0), boxscore.Evaluator(box_format="xywh")
    scenes = [scene(random, BOXES) for _ in range(1000)]
    lines = []
    for _, found in scenes:
        rows = zip(*(found[key].tolist() for key in ("boxes", "labels", "scores")), strict=True)
        lines.append(
            json.dumps(
                [{"image_id": "?", "bbox": b, "category_id": c, "score": s} for b, c, s in rows]
            )[1:-1]
        )
    truth = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "dt.json")
        with path.open("w") as file:
            while file.tell() < 4.4e9:
                batch = [
                    objects | {"image_id": len(truth) + at}
                    for at, (objects, _) in enumerate(scenes)
                ]
                for objects, line in zip(batch, lines, strict=True):
                    file.write(
                        ("," if objects["image_id"] else "[")
                        + line.replace('"?"', str(objects["image_id"]))
                    )
                evaluator.update([found for _, found in scenes], batch)
                truth += batch
            file.write("]")
        results = []
        outcome = measure(
            lambda: results.append(boxscore.evaluate(truth, path, box_format="xywh")) or 0
        )
        size = path.stat().st_size
    agree = np.array_equal(results[0].curves.precision, evaluator.compute().curves.precision)
    cost = f"{outcome['seconds']:.1f} s, {outcome['mb']:.0f} MB"
    print(f"{size / 1e9:.2f} GB, {len(truth):,} images: {cost}; equal to the stream: {agree}")
    sys.exit(not agree)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        folder, iou_type, cap = sys.argv[2:]
        options = {"iou_type": iou_type, "max_detections": int(cap)}
        print(
            json.dumps(
                measure(
                    lambda: (
                        boxscore.evaluate(f"{folder}/gt.json", f"{folder}/dt.json", **options).map
                    )
                )
            )
        )
    elif "--huge" in sys.argv:
        huge()
    else:
        growth()
