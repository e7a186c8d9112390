"""Real frameworks, unmodified, give the same numbers under `boxscore run`, and reach boxscore."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARK = Path(__file__).parents[2] / "benchmarks/frameworks.py"


def folder_in(variable, name):
    if not os.environ.get(variable) or not Path(os.environ[variable], name).is_dir():
        pytest.skip(f"{variable} does not name a folder that holds {name}")
    return Path(os.environ[variable], name)


def require(*packages):
    for package in packages:
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"{package} is not installed")


def compare(*arguments):
    subprocess.run([sys.executable, BENCHMARK, *arguments, "--images", "40"], check=True)


@pytest.mark.parametrize(
    ("step", "packages"),
    [
        ("ultralytics", "ultralytics faster_coco_eval"),
        ("torchmetrics-faster", "torchmetrics torchvision faster_coco_eval"),
        ("mmdet-lvis", "mmdet lvis xtcocotools"),
        ("mmdet-lvis-fixed", "mmdet lvis xtcocotools"),
        ("mmpose", "mmpose xtcocotools"),
        ("mmpose-wholebody", "mmpose xtcocotools"),
    ],
)
def test_an_evaluation_step(step, packages):
    require(*packages.split())
    compare(step)


@pytest.mark.parametrize(("step", "source"), [("d-fine", "D-FINE"), ("rt-detr-v2", "RT-DETR")])
def test_two_gloo_ranks(step, source):
    require("torchvision", "faster_coco_eval")
    folder_in("BOXSCORE_FRAMEWORK_SOURCES", source)
    compare(step, "--ranks", "2")


VALIDATE = """
import json, sys
from ultralytics import YOLO
run, project = sys.argv[1:]
model, stats = YOLO(f"{run}/train/weights/best.pt"), {}
validator = model._smart_load("validator")

class Watched(validator):
    def eval_json(self, given):
        stats.update(super().eval_json(given))
        return stats

model.val(Watched, data=f"{run}/data.yaml", imgsz=128, save_json=True, plots=False, project=project)
print(json.dumps(stats, default=float))
"""


def test_ultralytics_validates_a_trained_model(tmp_path):
    """It turns any failure into a warning, so only the numbers tell."""
    require("ultralytics", "faster_coco_eval")
    command = [sys.executable, "-c", VALIDATE, folder_in("BOXSCORE_YOLO_RUNS", "detect"), tmp_path]
    real, ours = (
        subprocess.run([*launcher, *command], capture_output=True, text=True, check=True)
        for launcher in ([], [sys.executable, "-m", "boxscore", "run"])
    )
    expected, found = (json.loads(each.stdout.splitlines()[-1]) for each in (real, ours))
    assert found == expected and expected["metrics/mAP_small(B)"] > 0
    assert "without boxscore having evaluated" not in ours.stderr
