"""What the check for misread input adds to an evaluation of COCO files.

python benchmarks/misread_cost.py [WORKLOAD ...]
"""

import sys
import time
from statistics import median

import workloads

import boxscore
from boxscore.engine import misread


def timed(function, seconds):
    def call(*arguments, **keywords):
        start = time.perf_counter()
        function(*arguments, **keywords)
        seconds.append(time.perf_counter() - start)

    return call


def main(names):
    checks, wholes = [], []
    misread.check, evaluate = timed(misread.check, checks), timed(boxscore.evaluate, wholes)
    for name in names:
        folder, iou_type = workloads.prepare(name), workloads.WORKLOADS[name].iou_type
        for _ in range(9):
            evaluate(folder / "gt.json", folder / "dt.json", iou_type=iou_type)
        added, whole = median(checks[-9:]), median(wholes[-9:])
        print(f"{name}: {1000 * added:.1f} of {1000 * whole:.0f} ms, or {added / whole:.1%}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["small", "boxes"])
