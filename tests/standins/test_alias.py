"""Switching the stand-ins on."""

import subprocess
import sys

import pytest
from scenes import coco_scene

import boxscore


@pytest.fixture
def files(write):
    truth, results = coco_scene(3, images=14)
    return str(write("gt.json", truth)), str(write("dt.json", results))


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


CLIENT = """
import importlib.metadata, multiprocessing, sys

def where():
    from pycocotools.cocoeval import COCOeval
    return COCOeval.__module__

if __name__ == "__main__":
    import boxscore
    if sys.argv[1] == "call":
        boxscore.init_as_pycocotools()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(where(), pool.apply(where), importlib.metadata.metadata("pycocotools")["Summary"])
    print(boxscore.crosscheck(*sys.argv[2:], max_detections=5).agree)
"""


@pytest.mark.parametrize("how", ["call", "run"])
def test_the_alias_reaches_workers_but_not_the_crosscheck(files, write, how):
    launcher = ["-m", "boxscore", "run", sys.executable] if how == "run" else []
    done = python(*launcher, write("client.py", CLIENT), how, *files)
    assert done.stdout.startswith(
        "boxscore.compat.pycocotools.cocoeval boxscore.compat.pycocotools.cocoeval boxscore"
    ), done.stderr
    # Only the real pycocotools gives -1 for a cap of 5.
    assert done.stdout.endswith("False\n") and "maxDets holds 100" in done.stdout


def test_the_alias_comes_too_late_after_the_real_one():
    with pytest.raises(RuntimeError, match="already imported"):
        boxscore.init_as_pycocotools()
