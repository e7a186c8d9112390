"""What users pickled with an earlier release still opens, and new pickles name no internals.

Each file holds two cats. The detections are a hit, a false positive and a hit.
"""

import base64
import io
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest
import stored_states as made
from scenes import quiet

import boxscore
from boxscore import InputError

PUBLIC = {f"boxscore.{name}" for name in ("COCO", "COCOeval", "Evaluator", "Params", "Result")}
OTHERS = "numpy", "torch", "builtins", "__builtin__", "_codecs", "collections", "types"


def stored(name):
    text = Path(__file__).with_name(name).read_text()
    return pickle.loads(zlib.decompress(base64.b64decode(text)))


def test_an_evaluator():
    assert stored("evaluator-v1.txt").compute().per_class == {"cat": pytest.approx((1 + 2 / 3) / 2)}


@pytest.mark.skipif(np.__version__ < "2", reason="the arrays were pickled by numpy 2")
def test_coco_objects_and_a_result():
    evaluator, result = stored("objects-v1.txt")
    ap = (51 + 50 * 2 / 3) / 101
    assert result.map == pytest.approx(ap)
    assert result.matches()["tp"].tolist() == [1, 1, 2]
    with quiet():
        for rematch in (False, True):
            if rematch:
                evaluator.evaluate()
            evaluator.accumulate()
            evaluator.summarize()
            assert evaluator.stats[0] == pytest.approx(ap)
    assert [each["note"] for each in evaluator.cocoGt.dataset["annotations"]] == ["left", "right"]
    assert [each["score"] for each in evaluator.cocoDt.dataset["annotations"]] == [0.9, 0.8, 0.7]


def own_names(data):
    """The names that a pickle holds, less those of the standard library, numpy and torch."""
    names = set()

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Listing(io.BytesIO(data)).load()
    return {name for name in names if not name.startswith((*OTHERS, "stored_states"))}


def test_new_pickles_name_only_public_classes():
    for name, data in made.pickled(*made.GROUPS, made.newer_states).items():
        # A subclass that stores its attributes itself stores the private ones too.
        assert own_names(data) <= PUBLIC or "OwnEval" in name, name


def test_a_new_pickle_of_the_metric_names_only_its_class():
    pytest.importorskip("torchmetrics")
    for name, data in made.pickled(made.metric_states).items():
        assert own_names(data) <= {"boxscore.torch.MeanAveragePrecision"}, name


@pytest.mark.parametrize("area", [True, False])
@pytest.mark.parametrize("iou_type", ["bbox", "keypoints"])
def test_a_stand_in_names_only_the_classes_that_it_gives_out(iou_type, area):
    from boxscore.compat.xtcocotools import cocoeval

    truth = made.in_memory()
    evaluator = cocoeval.COCOeval(truth, truth.loadRes(made.results()), iou_type, use_area=area)
    evaluator.evaluate()
    own = {f"{cocoeval.__name__}.{name}" for name in ("COCOeval", "Params")}
    assert own_names(pickle.dumps(evaluator)) <= PUBLIC | own
    data = pickle.dumps(evaluator.to_result())
    assert own_names(data) == {"boxscore.Result"}
    assert pickle.loads(data).map == pytest.approx((51 + 50 * 2 / 3) / 101)


@pytest.mark.parametrize("name", ["COCO", "COCOeval", "Evaluator", "Result", "metric"])
def test_a_newer_version_is_refused(name):
    if name == "metric":
        pytest.importorskip("torchmetrics")
        from boxscore.torch import MeanAveragePrecision
    kind = MeanAveragePrecision if name == "metric" else getattr(boxscore, name)
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        object.__new__(kind).__setstate__({"version": 99})
