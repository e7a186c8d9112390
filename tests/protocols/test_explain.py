"""explain(): the way from one protocol's number to another's."""

import itertools
import json
from dataclasses import fields

import pytest
from drawn import data_sets, federated
from hypothesis import given, settings
from hypothesis import strategies as st

import boxscore
from boxscore.cli import main
from boxscore.explanation import NOT_RULES, RULES

NAMES = ["coco", "voc07", "voc12", "lvis", "lvis-fixed", "ultralytics", "ultralytics@8.0"]
A, B = [0, 0, 100, 100], [0, 20, 100, 120]


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@settings(max_examples=40)
@given(federated(data_sets()), st.sampled_from(list(itertools.product(NAMES, repeat=2))))
def test_the_ends_are_the_protocols_own_numbers(data, names):
    stages = boxscore.explain(*data, *names).stages
    expected = [boxscore.evaluate(*data, name).map for name in names]
    assert [stages[0].map, stages[-1].map] == pytest.approx(expected, abs=0, nan_ok=True)


def test_every_field_of_a_protocol_is_placed():
    placed = [name for rule in RULES for name in rule.fields]
    assert sorted([*placed, *NOT_RULES]) == sorted(each.name for each in fields(boxscore.Protocol))


def test_each_change_is_put_down_to_its_rule():
    """Both boxes are on A, and overlap B by 2/3, which reaches four of COCO's ten thresholds."""
    truth = [{"boxes": [A, B], "labels": [0, 0]}]
    found = [{"boxes": [A, A], "labels": [0, 0], "scores": [0.9, 0.8]}]
    explanation = boxscore.explain(truth, found, "voc07", "coco")
    moved = {each.rule: each.map for each in explanation.stages[1:] if abs(each.change) > 1e-12}
    assert explanation.stages[0].map == pytest.approx(6 / 11)
    assert moved == pytest.approx(
        {"matching": 0.4 + 0.6 * 6 / 11, "interpolation": 0.4 + 0.6 * 51 / 101}
    )


def test_poses_say_what_differs():
    common = {"image_id": 1, "category_id": 1, "keypoints": [5, 5, 2] * 17, "bbox": [0, 0, 9, 9]}
    truth = {"images": [{"id": 1}], "annotations": [common | {"area": 50}]}
    results = [common | {"score": 1}]
    poses = boxscore.explain(truth, results, iou_type="keypoints")
    assert all(stage.before != stage.after for stage in poses.stages[1:])


def test_the_command(tmp_path, capsys):
    files = "examples/truth.json", "examples/detections.json"
    options = "--from", "ultralytics", "--to", "coco"
    assert main(["explain", *files, *options, "--plot", str(tmp_path / "gap.png")]) == 0
    assert "letterboxed" in capsys.readouterr().out
    assert (tmp_path / "gap.png").read_bytes().startswith(b"\x89PNG")
    assert main(["explain", *files, *options, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["stages"][-1]["map"] == boxscore.evaluate(*files).map
