import importlib.util
import json
import os
import pickle
import subprocess
import sys
import types
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies
from scenes import seeds
from tensors import needs_cuda, tensor_scene, torch

import boxscore

torchmetrics = pytest.importorskip("torchmetrics")
from boxscore.torch import MeanAveragePrecision, all_gather  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Encountered more than")


@pytest.fixture
def reference_metric(monkeypatch):
    from torchmetrics.detection import mean_ap

    if importlib.util.find_spec("torchvision") is None:
        # It needs torchvision only for this, and no torchvision goes with a CPU-only torch on PyPI.
        def box_convert(boxes, in_fmt, out_fmt):
            low, high = boxes[:, :2], boxes[:, 2:]
            if in_fmt == "cxcywh":
                low, high = low - 0.5 * high, low + 0.5 * high
            return boxes if in_fmt == out_fmt else torch.cat([low, high - low], dim=1)

        monkeypatch.setitem(
            sys.modules, "torchvision.ops", types.SimpleNamespace(box_convert=box_convert)
        )
        monkeypatch.setattr(mean_ap, "_TORCHVISION_AVAILABLE", True)
    return mean_ap.MeanAveragePrecision


def assert_outputs_close(expected, found):
    assert found.keys() == expected.keys()
    for key, value in expected.items():
        torch.testing.assert_close(
            found[key], value, rtol=0, atol=1e-6, msg=lambda text, key=key: f"{key}: {text}"
        )


metric_options = strategies.fixed_dictionaries(
    {"iou_type": strategies.sampled_from(["bbox", "segm", ("bbox", "segm")])},
    optional={
        "box_format": strategies.sampled_from(["xywh", "cxcywh"]),
        "class_metrics": strategies.just(True),
        "extended_summary": strategies.just(True),
        "iou_thresholds": strategies.just([0.3, 0.75]),
        "rec_thresholds": strategies.just([0.0, 0.25, 0.9]),
        "max_detection_thresholds": strategies.sampled_from([[2, 3, 100], [1, 100, 300]]),
    },
)


@settings(max_examples=40)
@given(seeds, metric_options, strategies.booleans())
def test_the_metric_agrees_with_torchmetrics(reference_metric, seed, options, micro):
    # With two IoU types and class_metrics, torchmetrics loses the micro labels on the way.
    both = options.get("class_metrics") and isinstance(options["iou_type"], tuple)
    options["average"] = "micro" if micro and not both else "macro"
    preds, target = tensor_scene(seed)
    for each in (*preds, *target) if "box_format" in options else ():
        each["boxes"][:, 2:] -= each["boxes"][:, :2]
        each["boxes"][:, :2] += each["boxes"][:, 2:] / 2 * (options["box_format"] == "cxcywh")
    if options["iou_type"] == "segm":  # torchmetrics then loses the images without ground truth
        kept = [at for at, each in enumerate(target) if len(each["labels"])]
        preds, target = ([side[at] for at in kept] for side in (preds, target))
    outputs = []
    for kind in (reference_metric, MeanAveragePrecision):
        metric = kind(**options)
        metric.update(preds[:2], target[:2])
        metric.update(preds[2:], target[2:])
        outputs.append(metric.compute())
    if both:
        outputs = [
            {
                key: value
                for key, value in each.items()
                if not key.startswith("segm_") or "class" in key
            }
            for each in outputs
        ]
    assert_outputs_close(*outputs)


def test_forward_collections_and_copies(reference_metric):
    preds, target = tensor_scene(3)
    outputs = []
    for kind in (reference_metric, MeanAveragePrecision):
        metrics = {
            "loose": kind(iou_thresholds=[0.2]),
            "usual": kind(),
            "by_class": kind(class_metrics=True),
        }
        collection = torchmetrics.MetricCollection(metrics)
        collection.update(preds[:2], target[:2])
        step = collection(preds[2:4], target[2:4])
        collection = pickle.loads(pickle.dumps(collection))
        collection.update(preds[4:], target[4:])
        outputs.append(collection.compute() | {f"step {key}": value for key, value in step.items()})
    assert_outputs_close(*outputs)


@pytest.mark.parametrize("protocol", ["voc07", "voc12"])
def test_the_metric_under_voc(protocol):
    preds, target = tensor_scene(3)
    found = MeanAveragePrecision(protocol=protocol, class_metrics=True)(preds, target)
    expected = boxscore.evaluate(target, preds, protocol)
    assert found["map"].item() == found["map_50"].item() == pytest.approx(expected.map)
    assert found["map_per_class"].reshape(-1).tolist() == pytest.approx(
        list(expected.per_class.values())
    )


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_tensors_of_any_float_type_that_need_grad(dtype):
    preds, target = tensor_scene(3)
    for at, each in enumerate(preds):
        each |= {key: each[key].to(dtype).requires_grad_() for key in ("boxes", "scores")}
        each["image_id"] = torch.tensor([at])
    as_lists = [
        {key: each[key].tolist() for key in ("boxes", "scores", "labels")} for each in preds
    ]
    evaluator = boxscore.Evaluator()
    evaluator.update(preds, target)
    assert all_gather(evaluator) is evaluator
    assert evaluator.compute().stats == boxscore.evaluate(target, as_lists).stats


RANK = """
import json, pickle, sys, torch, torch.distributed as dist, boxscore, boxscore.torch
folder, rank, backend = sys.argv[1], int(sys.argv[2]), sys.argv[3]
device = "cuda" if backend == "nccl" else "cpu"
if device == "cuda":
    torch.cuda.set_device(rank % torch.cuda.device_count())
dist.init_process_group(backend, init_method=f"file://{folder}/meet", rank=rank, world_size=3)
with open(f"{folder}/scene", "rb") as file:
    preds, target = (
        [{key: value.to(device) for key, value in image.items()} for image in side]
        for side in pickle.load(file)
    )
padded, uneven = boxscore.Evaluator(), boxscore.Evaluator()
metric, sampled = (boxscore.torch.MeanAveragePrecision().to(each) for each in ("cpu", device))
for at in torch.utils.data.DistributedSampler(preds):
    padded.update([preds[at]], [target[at] | {"image_id": at}])
    sampled.update([preds[at]], [target[at] | {"image_id": torch.tensor([at])}])
for at in [range(0, 4), (), range(4, len(preds))][rank]:
    uneven.update([preds[at]], [target[at]])
    metric.update([preds[at]], [target[at]])
found = [boxscore.torch.all_gather(each).compute().to_dict() for each in (padded, uneven)]
print(json.dumps([*found, *(each.compute()["map"].item() for each in (metric, sampled))]))
dist.destroy_process_group()
"""


@pytest.mark.parametrize("backend", ["gloo", pytest.param("nccl", marks=needs_cuda)])
def test_three_ranks_get_the_single_process_result(write, tmp_path, backend):
    preds, target = tensor_scene(5, images=10)
    write("scene", pickle.dumps((preds, target)))
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", RANK, str(tmp_path), str(rank), backend],
            stdout=subprocess.PIPE,
            text=True,
            # NCCL lets ranks share a GPU only if each has a host name of its own.
            env=os.environ | {"NCCL_HOSTID": f"rank-{rank}", "NCCL_SOCKET_IFNAME": "lo"},
        )
        for rank in range(3)
    ]
    try:
        outputs = [rank.communicate(timeout=200)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    expected = boxscore.evaluate(target, preds).to_dict()
    single = MeanAveragePrecision()(preds, target)["map"].item()
    assert [json.loads(each.splitlines()[-1]) for each in outputs] == [
        [expected, expected, single, single]
    ] * 3


def test_the_torchrun_example():
    example = Path(__file__).parents[1] / "examples/distributed.py"
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--master-port=29641",
    ]
    alone, together = (
        subprocess.check_output([*start, example], text=True, timeout=200)
        for start in ([sys.executable], launch)
    )
    assert alone[alone.index("COCO") :] == together[together.index("COCO") :]


UNDER_THE_ALIAS = """
import pickle, sys, types, importlib.util
if importlib.util.find_spec("torchvision") is None:
    sys.modules["torchvision.ops"] = types.SimpleNamespace(box_convert=lambda boxes, **_: boxes)
from torchmetrics.detection import mean_ap
mean_ap._TORCHVISION_AVAILABLE = True
assert mean_ap.CocoBackend("pycocotools").coco.__module__ == "boxscore"
with open(sys.argv[1], "rb") as file:
    scene, settings = pickle.load(file)
outputs = [mean_ap.MeanAveragePrecision(**each)(*scene) for each in settings]
with open(sys.argv[1], "wb") as file:
    pickle.dump(outputs, file)
"""


def test_torchmetrics_itself_under_the_alias(reference_metric, write):
    common = {"box_format": "xywh", "class_metrics": True, "extended_summary": True}
    each_type = [common | {"iou_type": each} for each in ("bbox", "segm", ("bbox", "segm"))]
    scene = tensor_scene(3)
    path = write("exchange", pickle.dumps((scene, each_type)))
    subprocess.run(
        [sys.executable, "-m", "boxscore", "run", sys.executable, "-c", UNDER_THE_ALIAS, path],
        check=True,
    )
    for options, found in zip(each_type, pickle.loads(path.read_bytes()), strict=True):
        assert_outputs_close(reference_metric(**options)(*scene), found)


@pytest.mark.parametrize(
    "form",
    [
        lambda boxes: boxes.T.contiguous().T,
        lambda boxes: torch.cat([boxes, boxes], 1)[:, 4:],
        lambda boxes: torch.cat([boxes[:1], boxes])[1:],
        lambda boxes: boxes.int(),
        lambda boxes: boxes.double().requires_grad_(),
    ],
)
def test_tensors_in_any_layout(form):
    boxes = torch.tensor([[0.0, 0, 8, 8], [20, 20, 28, 28]])
    lower = form(boxes - torch.tensor([0, 0, 0, 3]))  # an IoU of 0.625: three thresholds in ten
    nothing = dict.fromkeys(("boxes", "labels", "scores"), torch.tensor([]))
    labels = torch.tensor([1]).expand(2)
    found = {"boxes": lower, "labels": labels, "scores": torch.ones(2)}
    result = boxscore.evaluate([nothing, {"boxes": boxes, "labels": labels}], [nothing, found])
    assert result.per_class == {1: pytest.approx(0.3)}


@pytest.mark.parametrize("iou_type", ["bbox", "segm", ("bbox", "segm")])
def test_the_public_attributes_are_those_of_torchmetrics(reference_metric, iou_type, tmp_path):
    theirs, ours = (kind(iou_type=iou_type) for kind in (reference_metric, MeanAveragePrecision))
    for metric in (theirs, ours):
        metric.update(*tensor_scene(3))
    assert {name for name in dir(theirs) if name[0] != "_"} <= set(dir(ours))
    for name in theirs.metric_state:
        expected, found = getattr(theirs, name), getattr(ours, name)
        if name.endswith("mask"):
            assert found == expected
        else:
            assert [each.ravel().tolist() for each in found] == [
                e.ravel().tolist() for e in expected
            ]
    ours.tm_to_coco(str(tmp_path / "a"))
    paths = [str(tmp_path / f"a_{side}.json") for side in ("preds", "target")]
    for expected, found in zip(
        *(m.coco_to_tm(*paths, iou_type) for m in (theirs, ours)), strict=True
    ):
        torch.testing.assert_close(found[: len(expected)], expected)
