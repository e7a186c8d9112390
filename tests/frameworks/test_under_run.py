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


DATA_SET = """
import sys, PIL.Image, torch
from faster_coco_eval.utils.pytorch import FasterCocoDetection
PIL.Image.new("RGB", (8, 8)).save(f"{sys.argv[1]}/a.png")
data = FasterCocoDetection(sys.argv[1], f"{sys.argv[1]}/gt.json")
print(data.ids, data.coco.get_cat_ids(), data[0][1], next(iter(torch.utils.data.DataLoader(
    data, num_workers=1, collate_fn=list, multiprocessing_context="spawn")))[0][1])
"""


def test_the_data_set_of_faster_coco_eval(write, tmp_path):
    require("torchvision", "faster_coco_eval")
    box = {"id": 1, "image_id": 3, "category_id": 2, "bbox": [1, 1, 4, 4]}
    images = [{"id": id_, "file_name": "a.png"} for id_ in (5, 3)]
    write("gt.json", {"images": images, "annotations": [box], "categories": [{"id": 2}]})
    command = [sys.executable, "-c", DATA_SET, tmp_path]
    found = subprocess.check_output([sys.executable, "-m", "boxscore", "run", *command], text=True)
    assert found == f"[3, 5] [2] {[box]} {[box]}\n"
