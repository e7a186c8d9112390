"""The time and size of the report, with a picture for every image.

    python benchmarks/report.py [WORKLOAD ...]

Every picture is the same grainy one, which packs about as poorly as a photograph.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from workloads import HEIGHT, WIDTH, WORKLOADS, prepare

import boxscore


def measure(name, folder):
    grain = np.random.default_rng(0).integers(256, size=(HEIGHT // 4, WIDTH // 4, 3), dtype="u1")
    Image.fromarray(grain).resize((WIDTH, HEIGHT)).save(picture := folder / "grain.jpg")
    ids = range(1, 7 * WORKLOADS[name].images, 7)
    (pictures := folder / "pictures").mkdir()
    for id_ in ids:
        (pictures / f"{id_:012}.jpg").hardlink_to(picture)
    result = boxscore.evaluate(prepare(name) / "gt.json", prepare(name) / "dt.json")
    start = time.perf_counter()
    result.write_report(page := folder / "report.html", images=pictures)
    seconds, megabytes = time.perf_counter() - start, page.stat().st_size / 1e6
    print(f"| {name} | {len(ids):,} | {len(result.classes):,} | {seconds:.1f} | {megabytes:.1f} |")


if __name__ == "__main__":
    print("| Workload | Images | Classes | Seconds | MB |\n| --- | --: | --: | --: | --: |")
    for workload in sys.argv[1:] or ("boxes", "lvis"):
        with tempfile.TemporaryDirectory() as scratch:
            measure(workload, Path(scratch))
