"""Races boxscore against the installed peers: python benchmarks/race.py [WORD ...]

Only rows whose label holds one of the words are run. Each timing is a fresh process held to
--cores, the libraries take turns, and imports are outside the clock. Linux only.
"""

import argparse
import contextlib
import importlib.util
import io
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import analyses
import jobs
import protocol_jobs
import stand_ins
from workloads import WORKLOADS, prepare


class Row(NamedTuple):
    interface: str
    workload: str
    job: Any
    peers: tuple[str, ...] = jobs.RUST
    detail: str = "files"

    @property
    def label(self):
        return f"{self.interface} | {self.workload} | {self.detail}"


BRIEF = (
    0.03,
    0.2,
)  # seconds, of a call and of a process, under which a row gets three times the runs
SETTLING = 0.2  # seconds, since numpy's BLAS threads spin for a moment after it is imported
OWN_ROWS = (
    "folders",
    "string ids",
    "300 per image",
    "crowdpose",
    "wholebody",
    "rotated",
    "small rotated",
)
FROM_FILES = [name for name in WORKLOADS if name not in OWN_ROWS]
GEOMETRIES = ("small", "boxes", "small masks", "masks", "small poses", "poses")
ROWS = [
    *(Row("evaluate", name, jobs.evaluate) for name in FROM_FILES),
    Row("evaluate", "string ids", jobs.evaluate, (*jobs.RUST, "faster_coco_eval", "pycocotools")),
    *(
        Row("evaluate", "boxes", partial(jobs.evaluate, form=form), detail=form)
        for form in ("dicts", "array")
    ),
    *(
        Row("evaluate", "folders", partial(jobs.label_folder, kind=kind), ("hotcoco",), detail)
        for kind, detail in (("voc", "VOC XML"), ("yolo", "YOLO labels"))
    ),
    *(
        Row(
            interface,
            name,
            partial(jobs.voc, protocol=protocol, streaming=interface == "Evaluator"),
            ("mmeval",),
            protocol,
        )
        for interface, name, protocol in (
            ("evaluate", "boxes", "voc07"),
            ("evaluate", "boxes", "voc12"),
            ("evaluate", "small", "voc12"),
            ("Evaluator", "boxes", "voc12"),
        )
    ),
    *(Row("evaluate", name, jobs.evaluate, ("hotcoco",)) for name in ("small rotated", "rotated")),
    *(
        Row(
            "evaluate",
            name,
            protocol_jobs.boundary,
            ("vernier", "ultrafast_pycocotools"),
            "boundary",
        )
        for name in ("small masks", "masks")
    ),
    *(
        Row("evaluate", name, partial(protocol_jobs.alone, protocol=protocol), (), protocol)
        for name, protocol in (
            ("small lvis", "lvis-fixed"),
            ("lvis", "lvis-fixed"),
            ("rotated", "dota"),
        )
    ),
    *(
        Row(
            interface,
            name,
            partial(protocol_jobs.poses, protocol=name, stand_in=interface != "evaluate"),
            ("xtcocotools",),
        )
        for interface in ("evaluate", "as xtcocotools")
        for name in ("crowdpose", "wholebody")
    ),
    *(
        Row("Evaluator", name, protocol_jobs.ultralytics, ("ultralytics",), "ultralytics")
        for name in ("small", "300 per image")
    ),
    *(
        Row("as faster_coco_eval", name, job, ("faster_coco_eval",), detail)
        for job, detail in (
            (stand_ins.three_calls, "three calls"),
            (stand_ins.batches, "batch by batch"),
        )
        for name in ("small", "boxes")
    ),
    *(Row("as lvis", name, stand_ins.lvis, ("lvis",)) for name in ("small lvis", "lvis masks")),
    *(
        Row("Result", name, partial(analyses.analysis, name=kind), peers, kind)
        for kinds, peers in (
            (("errors", "ten slices", "confusion", "calibration"), ("hotcoco",)),
            (("suspect labels", "LRP", "match table", "interval"), ()),
        )
        for kind in kinds
        for name in ("small", "boxes")
    ),
    *(Row("COCOeval", name, jobs.cocoeval) for name in (*GEOMETRIES, "large")),
    *(
        Row("COCOeval", name, partial(jobs.cocoeval, form=form), detail=form)
        for name, form in (
            ("boxes", "dicts"),
            ("boxes", "array"),
            ("masks", "dicts"),
            ("poses", "dicts"),
        )
    ),
    *(
        Row("COCOeval", "boxes", partial(jobs.stitched, by_hand=by_hand), ("pycocotools",), detail)
        for by_hand, detail in ((False, "batch by batch"), (True, "cell by cell"))
    ),
    *(
        Row("Evaluator", name, jobs.stream, ("hotcoco",), "batches")
        for name in (*GEOMETRIES, "1,200 classes", "small lvis", "lvis masks")
    ),
    *(
        Row("Evaluator", name, partial(jobs.stream, size=1), ("hotcoco",), "one by one")
        for name in ("boxes", "masks", "poses")
    ),
    *(
        Row("metric", name, jobs.metric, ("torchmetrics",), "tensors")
        for name in ("small", "boxes", "masks")
    ),
    *(
        Row(
            interface,
            name,
            partial(jobs.metric, device="cuda", size=size, streaming=interface == "Evaluator"),
            ("torchmetrics",),
            detail,
        )
        for interface in ("Evaluator", "metric")
        for name, size, detail in (
            ("boxes", jobs.BATCH, "CUDA"),
            ("boxes", 1, "CUDA, one by one"),
            ("masks", jobs.BATCH, "CUDA"),
        )
        if shutil.which("nvidia-smi")
    ),
    *(
        Row("process", name, jobs.process, jobs.RUST[:2])
        for name in (*GEOMETRIES, "small lvis", "lvis", "large")
    ),
]


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure(run):
    """The seconds taken, the memory added at the peak, and the answer."""
    time.sleep(SETTLING)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = megabytes("VmRSS"), time.perf_counter()
    answer = float(run())
    return {
        "seconds": time.perf_counter() - start,
        "mb": megabytes("VmHWM") - before,
        "map": answer,
    }


def in_fresh_process(script, arguments, cores, timeout=None):
    """What the script prints last, as JSON; None if it fails or runs out of time."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    try:
        done = subprocess.run(
            [sys.executable, script, "--child", *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=timeout,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
    except subprocess.TimeoutExpired:
        return None
    if done.returncode:
        print(*arguments, "failed:", done.stderr.strip().rpartition("\n")[2], file=sys.stderr)
        return None
    return json.loads(done.stdout.splitlines()[-1])


def child(label, library):
    row = next(row for row in ROWS if row.label == label)
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(io.StringIO()):
        outcome = measure(row.job(library, prepare(row.workload), WORKLOADS[row.workload]))
    print(json.dumps(outcome))


def race(row, libraries, cores, runs):
    """{library: medians}, for the libraries that can do the job."""
    for path in prepare(row.workload).rglob("*.*"):
        path.read_bytes()  # or whichever library goes first would wait for the disk
    samples, patience = {library: [] for library in libraries}, None
    for run in range(3 * runs):
        if run >= runs and samples["boxscore"][0]["seconds"] > BRIEF[row.job is jobs.process]:
            break
        for library, found in list(samples.items()):
            # A peer that is slow or far behind is not timed again.
            peers = [
                each[0]["seconds"] for name, each in samples.items() if each and name != "boxscore"
            ]
            if found and library != "boxscore" and found[0]["seconds"] > min(3, 1.5 * min(peers)):
                continue
            # Once one peer has finished, another that takes far longer cannot be the fastest.
            timeout, start = None if found or library == "boxscore" else patience, time.monotonic()
            if outcome := in_fresh_process(__file__, [row.label, library], cores, timeout):
                found.append(outcome)
                if library != "boxscore":
                    patience = min(patience or math.inf, 5 + 1.5 * (time.monotonic() - start))
            else:
                del samples[library]
    return {
        library: {key: statistics.median(each[key] for each in found) for key in found[0]}
        for library, found in samples.items()
    }


def table_line(row, cores, runs):
    libraries = ["boxscore", *filter(importlib.util.find_spec, row.peers)]
    both = race(row, libraries, cores, runs)
    ours = both.pop("boxscore")
    if not both:
        return f"| {row.label} | {ours['seconds']:.3f} | no peer | | {ours['mb']:.0f} | |"
    fastest = min(both, key=lambda name: both[name]["seconds"])
    peer = both[fastest]
    cells = [
        row.label,
        f"{ours['seconds']:.3f}",
        f"{fastest.partition('_')[0]} {peer['seconds']:.3f}",
        f"{peer['seconds'] / ours['seconds']:.1f}x",
        ""
        if row.job is jobs.process
        else f"{ours['mb']:.0f} / {min(each['mb'] for each in both.values()):.0f}",
        f"{abs(ours['map'] - peer['map']):.0e}".replace("0e+00", "0"),
    ]
    return f"| {' | '.join(cells)} |"


def main():
    if sys.argv[1:2] == ["--child"]:
        return child(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    print("| Interface | Workload | Input | boxscore, s | Fastest peer, s | Speed-up ", end="")
    print("| MB / leanest peer | mAP gap |")
    print("| --- " * 3 + "| --: " * 5 + "|")
    for row in ROWS:
        if any(word in row.label for word in arguments.words):
            print(table_line(row, arguments.cores, arguments.runs), flush=True)


if __name__ == "__main__":
    main()
