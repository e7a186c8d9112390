"""The command line, the alias, the cross-check, threads, forks and signals."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from scenes import PYCOCOTOOLS, assert_same, coco_scene, score

import boxscore
from boxscore.cli import main

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@pytest.fixture
def files(write):
    truth, results = coco_scene(3, images=14)
    return str(write("gt.json", truth)), str(write("dt.json", results))


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def test_json_output_is_alone_on_standard_output(write):
    truth, results = coco_scene(3)
    expected = score(PYCOCOTOOLS, truth, results).stats[0]
    paths = write("gt.json", truth), write("dt.json", [*results, results[0] | {"category_id": 77}])
    done = python("-m", "boxscore", "eval", *paths, "--json")
    assert json.loads(done.stdout)["map"] == expected
    assert done.stderr.startswith("boxscore: warning: ") and "category 77" in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["eval", "{0}", "missing.json"],
        ["eval", "{1}", "{0}"],
        ["eval", "{0}", "{1}", "--iou", "50"],
        ["eval", "{0}", "{1}", "--matches", "{1}"],
        ["eval", "{0}", "{1}", "--matches", "no/folder.csv"],
        ["run", "no-such-program"],
    ],
)
def test_bad_input_is_one_line_and_status_1(files, capsys, arguments):
    assert main([each.format(*files) for each in arguments]) == 1
    out, error = capsys.readouterr()
    assert not out and error.startswith("boxscore: error: ") and error.count("\n") == 1


def test_tables_files_and_compare(files, capsys, tmp_path):
    outputs = tmp_path / "matches.csv", tmp_path / "report.html"
    assert (
        main(
            [
                "eval",
                *files,
                "--per-class",
                "--matches",
                str(outputs[0]),
                "--report",
                str(outputs[1]),
            ]
        )
        == 0
    )
    expected = score(PYCOCOTOOLS, *(tmp_path / name for name in ("gt.json", "dt.json"))).stats[0]
    assert f"| AP     | {expected:.4f} |" in capsys.readouterr().out
    assert outputs[0].read_text().startswith("image,class,score")
    assert f"<h1>mAP {expected:.4f}</h1>" in outputs[1].read_text(encoding="utf-8")
    assert main(["compare", *files, files[1], "--resamples", "20"]) == 0
    assert "No clear difference" in capsys.readouterr().out


def test_the_crosscheck_can_pass_and_fail(files, write, capsys):
    assert main(["crosscheck", *files]) == 0
    assert "They agree" in capsys.readouterr().out

    # pycocotools takes a match with annotation 0 for no match.
    box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
    truth = {"images": [{"id": 1}], "categories": [{"id": 1, "name": "ant"}]}
    truth["annotations"] = [box | {"id": 0, "area": 81, "iscrowd": 0}]
    assert (
        main(
            ["crosscheck", str(write("a.json", truth)), str(write("b.json", [box | {"score": 1}]))]
        )
        == 1
    )
    report = capsys.readouterr().out
    assert "Classes that differ (1): ant" in report and "annotation id is 0" in report
    assert boxscore.crosscheck(truth, []).causes[-1] == "it cannot load an empty result list."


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


@pytest.mark.parametrize("classes", [1, 30])
def test_any_thread_count_gives_pycocotools_arrays(write, classes):
    truth, detections = big_scene(classes, images=250)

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


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="cores are chosen only on Linux")
def test_the_caller_keeps_its_cores():
    """Helpers that end at once are the ones that could be mistaken for the caller."""
    script = """
import os, boxscore
cores = os.sched_getaffinity(0)
for _ in range(2000):
    boxscore._core.read_json(b'[{"id": 1}, {"id": 2}]', 4, 1)
    assert os.sched_getaffinity(0) == cores
"""
    subprocess.run([sys.executable, "-c", script], check=True)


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
boxscore._core.resample(matches, [], 0, weights, 2)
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


def test_run_passes_on_no_setting_of_its_own(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    check = "import os; print(os.environ.get('OPENBLAS_NUM_THREADS'))"
    assert python("-m", "boxscore", "run", sys.executable, "-c", check).stdout == "None\n"
