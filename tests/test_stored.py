"""What users pickled with an earlier release still opens.

Each file holds two cats. The detections are a hit, a false positive and a hit.
"""

import base64
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest
from scenes import quiet

from boxscore import Evaluator, InputError


def stored(name):
    text = Path(__file__).with_name(name).read_text()
    return pickle.loads(zlib.decompress(base64.b64decode(text)))


def test_an_evaluator():
    assert stored("evaluator-v1.txt").compute().per_class == {"cat": pytest.approx((1 + 2 / 3) / 2)}
    with pytest.raises(InputError, match="format version 99"):
        Evaluator().__setstate__({"version": 99})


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
