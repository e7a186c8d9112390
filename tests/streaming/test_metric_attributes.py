"""The torchmetrics class: its attributes, its devices, and where torchmetrics is wrong."""

import io
import json
import pickle
import pickletools

import numpy as np
import pytest
from scenes import PYCOCOTOOLS, coco_scene, per_image, score

from boxscore import InputError

torch = pytest.importorskip("torch")
pytest.importorskip("torchmetrics")
from boxscore.torch import MeanAveragePrecision  # noqa: E402


def row_of(count, shift=0.0, **more):
    """Separate boxes, 20 pixels wide."""
    boxes = torch.tensor([[30.0 * at + shift, 0, 30 * at + 20 + shift, 20] for at in range(count)])
    labels, scores = torch.ones(count, dtype=torch.int64), torch.linspace(0.9, 0.1, count)
    return {"boxes": boxes, "labels": labels, "scores": scores} | more


@pytest.mark.parametrize("when", ["before", "after"])
def test_assigned_thresholds_take_effect(when):
    metric = MeanAveragePrecision()
    if when == "after":
        metric.update([row_of(200, shift=4)], [row_of(200)])
        assert metric.compute()["mar_100"] == pytest.approx(0.5 * 0.4)  # the IoU is 2 / 3
    metric.max_detection_thresholds, metric.iou_thresholds = [1, 10, 300], [0.6, 0.7]
    if when == "before":
        metric.update([row_of(200, shift=4)], [row_of(200)])
    assert metric.compute()["mar_300"] == 0.5
    metric.iou_thresholds = [7]
    with pytest.raises(InputError, match="iou_thresholds"):
        metric.compute()


def test_false_positives_count_in_an_image_without_masks():
    one = {"masks": torch.ones(1, 8, 8, dtype=torch.bool), "labels": torch.tensor([1])}
    nothing = {"masks": torch.ones(0, 8, 8, dtype=torch.bool), "labels": torch.tensor([])}
    preds = [one | {"scores": torch.tensor([each])} for each in (0.5, 0.9)]
    assert MeanAveragePrecision(iou_type="segm")(preds, [one, nothing])["map"] == 0.5


def test_a_samplers_repeat_counts_once():
    metric = MeanAveragePrecision()
    for id_, found in ((7, row_of(1)), (3, row_of(0)), (7, row_of(1))):
        metric.update([found], [row_of(1, image_id=torch.tensor([id_]))])
    assert metric.compute()["mar_100"] == 0.5
    metric.update([row_of(2)], [row_of(2, image_id=7)])
    with pytest.raises(InputError, match="image_id 7"):
        metric.compute()


def test_an_id_that_comes_again_with_other_detections_is_a_further_image():
    """As in torchmetrics: the first run finds both objects, and the second none."""
    metric, without_ids = MeanAveragePrecision(), MeanAveragePrecision()
    for found in (row_of(2), row_of(2, shift=100)):
        without_ids.update([found], [row_of(2)])
        for _ in range(2):  # a sampler's repeat of either still counts once
            metric.update([found], [row_of(2, image_id=7)])
    assert metric.compute()["mar_100"] == 2 / 4
    assert metric.compute()["map"] == without_ids.compute()["map"]


def test_tied_scores_rank_by_arrival_whatever_the_ids():
    target = [row_of(1, image_id=9), row_of(0, image_id=2)]
    assert MeanAveragePrecision()([row_of(1), row_of(1)], target)["map"] == 1


def test_a_bad_batch_does_not_enter_the_state():
    metric = MeanAveragePrecision()
    metric.update([row_of(2)], [row_of(2)])
    for bad in (row_of(2, shift=np.nan), row_of(2, labels=torch.ones(3)), [1]):
        with pytest.raises(InputError):
            metric([row_of(2)], [bad])
    assert metric.compute()["map"] == 1


def test_misread_classes_are_refused():
    target = [row_of(6, shift=at, labels=torch.arange(1, 7)) for at in range(60)]
    preds = [each | {"labels": each["labels"] - 1} for each in target]
    with pytest.raises(InputError, match="as_given=True"):
        MeanAveragePrecision()(preds, target)
    assert MeanAveragePrecision(as_given=True)(preds, target)["map"] == 0


def test_poses_equal_pycocotools():
    truth, results = coco_scene(3, "keypoints", images=12)
    target, preds = (
        [{key: torch.tensor(value) for key, value in each.items()} for each in side]
        for side in per_image(truth, results)
    )
    order = np.argsort([each["image_id"] for each in results], kind="stable")
    stats = score(PYCOCOTOOLS, truth, [results[at] for at in order], "keypoints").stats
    found = MeanAveragePrecision("xywh", "keypoints", class_metrics=True)(preds, target)
    keys = "map map_50 map_75 map_medium map_large mar_20 mar_50 mar_75 mar_medium mar_large"
    assert 0 < stats[0] < 1
    assert [found[key].item() for key in keys.split()] == pytest.approx(stats, abs=2e-3)
    assert list(found) == [*keys.split(), "map_per_class", "mar_20_per_class", "classes"]


@pytest.mark.parametrize(
    ("backend", "device"),
    [("gloo", "cpu"), ("nccl", "cuda"), ("cuda:nccl", "cuda"), ("cpu:gloo,cuda:nccl", "cpu")],
)
def test_the_state_is_gathered_where_the_backend_needs_it(monkeypatch, backend, device):
    metric = MeanAveragePrecision(
        distributed_available_fn=lambda: True, dist_sync_fn=lambda tensor, group: [tensor]
    )
    metric.update([row_of(2)], [row_of(2)])
    moves = []
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_backend", lambda group: backend)
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, where: moves.append(where) or tensor)
    assert metric.compute()["map"] == 1
    assert moves == [torch.device(device)]


@pytest.mark.filterwarnings("ignore:The ``compute`` method")
def test_stored_states_hold_plain_data():
    metric, restored = MeanAveragePrecision(), MeanAveragePrecision()
    metric.update([row_of(1)], [row_of(2)])
    metric.persistent(True)
    torch.save(metric.state_dict(), file := io.BytesIO())
    restored.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    stored = pickle.dumps(metric)
    assert restored.compute()["mar_100"] == pickle.loads(stored).compute()["mar_100"] == 0.5
    texts = [text for _, text, _ in pickletools.genops(stored)]
    assert {text for text in texts if str(text).startswith("boxscore")} == {"boxscore.torch"}


def test_coco_files_both_ways(tmp_path):
    metric = MeanAveragePrecision()
    metric.update([row_of(2, shift=4), row_of(1)], [row_of(3), row_of(0)])
    metric.tm_to_coco(str(tmp_path / "a"))
    paths = [tmp_path / f"a_{side}.json" for side in ("preds", "target")]
    results, truth = (json.loads(path.read_text()) for path in paths)
    assert results[1]["bbox"] == [34, 0, 20, 20]
    again = MeanAveragePrecision("xywh")(*MeanAveragePrecision.coco_to_tm(*paths))
    expected = pytest.approx(score(PYCOCOTOOLS, truth, results, "bbox").stats[0])
    assert (again["map"], metric.compute()["map"]) == (expected, expected)


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints", ("bbox", "keypoints")])
def test_batches_with_nothing_in_them(iou_type):
    metric = MeanAveragePrecision(iou_type=iou_type, class_metrics=True, extended_summary=True)
    nothing = dict.fromkeys(("boxes", "labels", "scores", "masks", "keypoints"), torch.tensor([]))
    metric.update([], [])
    metric.update([nothing], [nothing])
    prefix = "keypoints_" if isinstance(iou_type, tuple) else ""
    assert metric.compute()[prefix + "map"] == -1
    one = row_of(1, masks=torch.ones(1, 4, 4), keypoints=torch.arange(1.0, 52).reshape(1, 17, 3))
    metric.update([one, nothing], [one, nothing])
    assert metric.compute()[prefix + "map"] == 1


def test_set_dtype_keeps_the_batches():
    metric = MeanAveragePrecision()
    metric.update([row_of(2)], [row_of(2)])
    assert metric.set_dtype(torch.float16).compute()["map"] == 1


def test_after_the_first_batch_only_compute_refuses_misread_input():
    target = [row_of(6, shift=at, labels=torch.arange(1, 7)) for at in range(60)]
    metric = MeanAveragePrecision()
    assert metric(target[:1], target[:1])["map"] == 1
    assert metric([each | {"labels": each["labels"] - 1} for each in target], target)["map"] == 0
    with pytest.raises(InputError, match="as_given=True"):
        metric.compute()
