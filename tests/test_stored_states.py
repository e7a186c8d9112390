"""Each state that an earlier release stored does all that it did, also when it is stored again."""

import io
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import stored_states as made

import boxscore
from boxscore import COCOeval, InputError

pytestmark = pytest.mark.skipif(np.__version__ < "2", reason="the arrays were pickled by numpy 2")

STORED = {
    f"{path.stem[-2:]} {name}": data
    for path in sorted(Path(__file__).parent.glob("states-v*.txt"))
    for name, data in made.read(path).items()
}


def expected(name, more=False):
    """Precision is 1 and then 2/3. With one more cat, found first, it is 1, 1 and 3/4."""
    if "voc12" in name:
        return pytest.approx((2 + 3 / 4) / 3 if more else (1 + 2 / 3) / 2)
    if "voc07" in name:
        return pytest.approx((7 + 4 * 3 / 4) / 11 if more else (6 + 5 * 2 / 3) / 11)
    return pytest.approx((67 + 34 * 3 / 4) / 101 if more else (51 + 50 * 2 / 3) / 101)


def each(kind):
    return pytest.mark.parametrize("name", [n for n in STORED if n[3:].split()[0] == kind])


def twice(name):
    """As it was stored, and after another round."""
    return pickle.loads(STORED[name]), pickle.loads(pickle.dumps(pickle.loads(STORED[name])))


def summarized(evaluator, evaluate=True):
    if evaluate:
        evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator.stats[0]


@each("result")
def test_a_result(name):
    for result in twice(name):
        assert result.map == expected(name)
        assert list(result.per_class.values()) == [expected(name)]
        assert result.curves.recall[0, 0, 0, -1] == 1
        assert result.at_score(0.75).overall[1:4] == (1, 1, 1)
        assert getattr(result, "label", None) == ("run 7" if "used" in name else None)
        if "streamed" not in name and "stitched" not in name:
            assert result.matches()["tp"].tolist() == [1, 1, 2]
            assert list(result.per_class_at(0.42).values()) == [expected(name)]
            assert result.confusion_matrix().matrix.tolist() == [[2, 0], [1, 0]]


@each("perfect")
def test_a_result_with_parts_steps_or_a_newer_geometry(name):
    for result in twice(name):
        assert result.map == pytest.approx(0.995 if "ultralytics" in name else 1)
        assert result.matches()["tp"].tolist() == [1, 2]
        assert list(result.parts) == [part.name for part in result.protocol.parts]


@each("settings")
def test_an_evaluator_with_parts_steps_or_a_newer_geometry(name):
    # A pickle keeps its rules, and these were the newest when it was made.
    word = name.split()[-1].replace("ultralytics", "ultralytics@8.4.190")
    settings = {"iou_type" if word in ("boundary", "obb") else "protocol": word}
    for evaluator in twice(name):
        assert evaluator.merge(boxscore.Evaluator(**settings)) is evaluator


@each("evaluator")
def test_an_evaluator_merges_with_a_new_one(name):
    for evaluator in twice(name):
        assert evaluator.compute().per_class == {"cat": expected(name)}
        new = made.evaluator(name.split()[-1], 2, 3)  # image 2 counts once
        assert new.merge(evaluator).compute().map == expected(name, more=True)
        assert evaluator.merge(new).compute().map == expected(name, more=True)


@each("empty")
def test_an_empty_evaluator_takes_batches(name):
    for evaluator in twice(name):
        evaluator.update(*made.batch(1, 2))
        assert evaluator.compute().per_class == {"cat": expected(name)}


@each("undecided")
def test_a_later_batch_shows_that_corners_are_pixels(name):
    detections, (cat,) = made.batch(3)
    del cat["image_id"]
    for evaluator in twice(name):
        assert evaluator.compute().map == 0
        evaluator.update(detections, [cat])
        assert evaluator.compute().map == 1


@each("coco")
def test_a_coco_object(name):
    for coco in twice(name):
        is_truth = "truth" in name
        sides = (coco, coco.loadRes(made.results())) if is_truth else (made.in_memory(), coco)
        ap = pytest.approx(51 / 101) if "edited" in name else expected(name)
        assert summarized(COCOeval(*sides, "bbox")) == ap
        assert coco.getAnnIds() == ([11, 12] if is_truth else [1, 2, 3])
        assert coco.dataset["images"] == made.truth()["images"]
        assert coco.cats[1]["name"] == "cat"
        assert getattr(coco, "version", None) == ("2017" if "subclass" in name else None)
        first = coco.dataset["annotations"][0]
        assert first is coco.anns[first["id"]] is coco.imgToAnns[1][0]
        assert first == made.truth()["annotations"][0] if is_truth else first["score"] == 0.9


@each("cocoeval")
def test_a_cocoeval(name):
    for evaluator in twice(name):
        if "summarized" in name:
            assert evaluator.stats[0] == expected(name)
            assert evaluator.eval["scores"][0, -1, 0, 0, -1] == 0.7
            assert evaluator.eval["params"].imgIds == [1, 2]
        assert summarized(evaluator, evaluate="new" in name) == expected(name)
        assert evaluator.evalImgs[0]["dtMatches"][0].tolist() == [11, 0]
        assert evaluator.evalImgs[1]["dtIds"] == [3]
        assert evaluator.ious[2, -1 if "agnostic" in name else 1].tolist() == [[1]]
        assert [each["id"] for each in evaluator._gts[2, 1]] == [12]
        assert summarized(evaluator) == expected(name)


@pytest.fixture
def torch():
    pytest.importorskip("torchmetrics")
    import boxscore.torch  # noqa: F401

    return pytest.importorskip("torch")


def goes_on(metric, name, torch):
    key = "segm_map" if "masks" in name else "map"
    assert metric.compute()[key].item() == expected(name)
    assert metric(*made.batch(3, wrap=torch.tensor))[key].item() == pytest.approx(1)
    found = metric.compute()
    assert found[key].item() == expected(name, more=True)
    if "micro" in name:
        assert found["map_per_class"].item() == expected(name, more=True)
        ious = {cell: matrix.ravel().tolist() for cell, matrix in found["ious"].items()}
        assert ious == {(0, 0): [1, 0], (1, 0): [1], (2, 0): [1]}


@each("metric")
def test_a_metric(name, torch):
    for metric in twice(name):
        goes_on(metric, name, torch)
        # Ranks send their batches end to end.
        metric.sync(lambda batch, group: [batch], distributed_available=lambda: True)
        assert len(metric.detection_scores) == (1 if name.startswith("v1") else 3)


@each("state_dict")
@pytest.mark.filterwarnings("ignore:The ``compute`` method")  # no state_dict counts its updates
def test_a_state_dict(name, torch):
    metric = boxscore.torch.MeanAveragePrecision(**made.METRICS[name.split()[-1]])
    metric.load_state_dict(pickle.loads(STORED[name]))
    goes_on(metric, name, torch)


@each("checkpoint")
def test_a_checkpoint_whose_metrics_share_their_state(name, torch):
    metrics = torch.load(io.BytesIO(pickle.loads(STORED[name])), weights_only=False)["metrics"]
    metrics.update(*made.batch(3, wrap=torch.tensor))
    found = metrics.compute()
    assert [found["a_map"].item(), found["b_map"].item()] == [expected(name, more=True)] * 2


@each("tensors")
def test_a_later_batch_shows_the_metric_that_corners_are_pixels(name, torch):
    for metric in twice(name):
        assert metric.compute()["map"] == 0
        metric.update(*made.batch(3, wrap=torch.tensor))
        assert metric.compute()["map"] == 1


def test_batches_without_geometry_refuse_other_settings(torch):
    other = boxscore.torch.MeanAveragePrecision(iou_thresholds=[0.75])
    with pytest.raises(RuntimeError, match="Unexpected key"):
        other.load_state_dict(pickle.loads(STORED["v1 state_dict options"]))
    metric = pickle.loads(STORED["v1 metric options"])
    metric.iou_thresholds = [0.75]
    with pytest.raises(InputError, match="other settings"):
        metric.compute()
    metric.iou_thresholds = [0.5]
    assert metric.compute()["map"].item() == expected("coco")


@pytest.mark.parametrize("name", ["result dicts", "evaluator coco", "cocoeval COCOeval segm read"])
def test_a_process_that_has_imported_nothing(name):
    code = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)).__name__.lower())"
    done = subprocess.run(
        [sys.executable, "-c", code], input=STORED[f"v1 {name}"], capture_output=True, check=True
    )
    assert done.stdout.decode().strip() == name.split()[0]


def test_the_migration_is_loaded_only_on_request():
    code = "import sys, pickle, boxscore; pickle.loads(pickle.dumps(boxscore.Evaluator())); "
    code += "sys.exit('boxscore.stored.version1' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
