"""The core in its host process: imports, threads, forks and signals."""

import multiprocessing
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from scenes import PYCOCOTOOLS, assert_same, score

import boxscore

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def test_importing_brings_in_no_extras():
    done = python("-c", "import sys, boxscore; print(*sys.modules)")
    extras = {"torch", "matplotlib", "pandas", "pycocotools", "tqdm", "yaml", "PIL"}
    assert "boxscore" in done.stdout.split() and extras.isdisjoint(done.stdout.split())


def big_scene(classes, images=600):
    random = np.random.default_rng(0)
    truth = {
        at: np.c_[random.uniform(5, 90, (20, 5)), random.integers(classes, size=20)]
        for at in range(images)
    }
    noise = random.normal(0, 1, (images, 200, 6)).round(1) * [1, 1, 1, 1, 0, 0]
    detections = {
        at: (np.tile(rows, (10, 1)) + noise[at]).clip(0).round(1) for at, rows in truth.items()
    }
    return truth, detections


@pytest.mark.parametrize(("classes", "images"), [(1, 250), (3, 400), (30, 250)])
def test_any_thread_count_gives_pycocotools_arrays(write, classes, images):
    truth, detections = big_scene(classes, images)

    def records(side):
        rows = ((image, row) for image, rows in side.items() for row in rows.tolist())
        return [
            {
                "image_id": image,
                "category_id": int(row[5]),
                "bbox": row[:4],
                "score": row[4],
                "area": 99,
                "iscrowd": 0,
                "id": at + 1,
            }
            for at, (image, row) in enumerate(rows)
        ]

    dataset = {
        "images": [{"id": id_} for id_ in truth],
        "annotations": records(truth),
        "categories": [{"id": at} for at in range(classes)],
    }
    paths = write("gt.json", dataset), write("dt.json", records(detections))
    expected = score(PYCOCOTOOLS, *paths, iouThrs=np.array([0.8])).eval["precision"]
    for threads in (1, 2, 7):
        assert_same(
            expected,
            boxscore.evaluate(*paths, iou_thresholds=0.8, threads=threads).curves.precision,
        )


def big_map():
    return boxscore.evaluate(*big_scene(5), box_format="xywh", threads=4).map


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_evaluate():
    expected = big_map()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(big_map).get(120) == expected


ENDLESS = """
import numpy as np, boxscore
rows = {0: [[0, 0, 9, 9, 1, 0]] * 2000}
matches = boxscore.evaluate(rows, rows, "voc12")._matches
weights = np.full((10**6, 1), 100, np.uint16)  # hours of work in one call
print(flush=True)
boxscore._core.resample(matches, boxscore.get_protocol("voc12"), weights, 2)
"""


@posix_only
def test_ctrl_c_stops_the_core():
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", restore + ENDLESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.5)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()
