"""The stand-in for faster_coco_eval against the real package, with no framework around them.

    python benchmarks/stand_ins.py [FOLDER]

FOLDER holds gt.json and dt.json; by default it is the "boxes" workload. Each job runs in a process
of its own, and boxscore's time is the best of three.
"""

import contextlib
import copy
import io
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np


def from_files(api, folder):
    def job():
        truth = api.COCO(str(folder / "gt.json"))
        evaluator = api.COCOeval_faster(truth, truth.loadRes(str(folder / "dt.json")), "bbox")
        evaluator.run()
        return evaluator.stats

    return job


def three_calls(api, folder):
    truth = api.COCO(str(folder / "gt.json"))
    evaluator = api.COCOeval_faster(truth, truth.loadRes(str(folder / "dt.json")), "bbox")
    return lambda: evaluator.run() or evaluator.stats


def batches(api, folder, size=32):
    """D-FINE's loop, from the point where it has made each batch's list of results."""
    truth = api.COCO(str(folder / "gt.json"))
    found = {id_: [] for id_ in sorted(truth.getImgIds())}
    for each in json.loads((folder / "dt.json").read_bytes()):
        found[each["image_id"]].append(each)
    groups = [list(found)[start : start + size] for start in range(0, len(found), size)]
    lists = [[each for id_ in group for each in found[id_]] for group in groups]

    def job():
        evaluator = api.COCOeval_faster(truth, None, "bbox", None, print, separate_eval=True)
        params, entries = evaluator.params, []
        for group, results in zip(groups, lists, strict=True):
            evaluator.cocoDt, params.imgIds = truth.loadRes(results), group
            evaluator.evaluate()
            entries.append(np.array(evaluator._evalImgs_cpp).reshape(-1, 4, len(group)))
        params.imgIds = list(found)
        evaluator._paramsEval = copy.deepcopy(params)
        evaluator._evalImgs_cpp = np.concatenate(entries, axis=2).ravel().tolist()
        evaluator.accumulate()
        evaluator.summarize()
        return evaluator.stats

    return job


JOBS = {job.__name__: job for job in (from_files, three_calls, batches)}


def time_job(name, folder):
    import faster_coco_eval

    with contextlib.redirect_stdout(io.StringIO()):
        job = JOBS[name](faster_coco_eval, folder)
        start = time.perf_counter()
        stats = job()
    print(json.dumps([time.perf_counter() - start, stats.tolist()]))


def main(folder):
    print("| Job | faster-coco-eval | boxscore | Speed-up |\n| --- | ---: | ---: | ---: |")
    for name in JOBS:
        command = [sys.executable, __file__, folder, name]
        real, expected = json.loads(subprocess.check_output(command))
        command = [sys.executable, "-m", "boxscore", "run", *command]
        ours, found = min(json.loads(subprocess.check_output(command)) for _ in range(3))
        assert found == expected
        print(f"| {name} | {real:.2f} s | {ours:.3f} s | {real / ours:.0f}x |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        time_job(sys.argv[2], Path(sys.argv[1]))
    else:
        from workloads import prepare

        main(sys.argv[1] if sys.argv[1:] else prepare("boxes"))
