"""Tensors give the same result wherever they are. The cases for CUDA skip without a GPU."""

import numpy as np
import pytest
from hypothesis import given, strategies
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as reference
from tensors import needs_cuda, tensor_scene, torch

import boxscore
from boxscore.formats import dense_masks


@pytest.fixture(params=["cpu", "as if cuda", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    """The second takes boxscore's paths for a GPU with tensors that are on the CPU."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "as if cuda":
            patch.setattr(torch.Tensor, "is_cuda", True)
            patch.setattr(torch.Tensor, "is_cpu", False)
        yield request.param.replace("as if cuda", "cpu")


def moved(images, device, **types):
    return [
        {key: value.to(device, types.get(key)) for key, value in image.items()} for image in images
    ]


def as_lists(images):
    """Plain Python values, with masks as pycocotools encodes them."""

    def plain(key, value):
        if key != "masks":
            return value.tolist()
        return reference.encode(np.asfortranarray((value > 0.5).byte().cpu().permute(1, 2, 0)))

    return [{key: plain(key, value) for key, value in image.items()} for image in images]


def streamed(preds, target, size, **options):
    evaluator = boxscore.Evaluator(**options)
    for at in range(0, len(preds), size):
        evaluator.update(preds[at : at + size], target[at : at + size])
    return evaluator.compute()


@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=9)), strategies.integers(1, 200))
def test_masks_are_encoded_on_the_device_as_pycocotools_encodes_them(device, pixels, at_once):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dense_masks, "_MOST_PIXELS_AT_ONCE", at_once)
        found = dense_masks.encode_on_device(torch.tensor(pixels, device=device))
    assert found == reference.encode(np.asfortranarray(pixels.transpose(1, 2, 0), np.uint8))


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_batches_on_a_device(device, iou_type, dtype, size):
    preds, target = tensor_scene(3, images=12)
    for at, image in enumerate(target):
        image["image_id"] = torch.tensor([50 - at] if at % 2 else 50 - at)
    preds[5] = {key: value[:0] for key, value in preds[5].items()}
    preds = moved(preds, device, boxes=dtype, scores=dtype, masks=dtype)
    target = moved(target, device)
    for image in preds:
        image["scores"].requires_grad_()
    truth = [each | {"image_id": 50 - at} for at, each in enumerate(as_lists(target))]
    expected = boxscore.evaluate(truth, as_lists(preds), iou_type=iou_type)
    assert expected.map > 0
    assert streamed(preds, target, size, iou_type=iou_type).to_dict() == expected.to_dict()
    assert boxscore.evaluate(target, preds, iou_type=iou_type).to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    "name", ["bool", "uint8", "int8", "int64", "uint16", "float64", "float8_e4m3fn"]
)
def test_masks_of_any_type(device, name):
    truth = torch.zeros((1, 10, 20))
    truth[0, :8, :10] = 1
    found = truth.clone()
    found[0, :3] = 0  # an IoU of 0.625: three thresholds in ten
    labels = torch.tensor([1], device=device)
    masks = found[:, None].to(device, getattr(torch, name))
    preds = [{"masks": masks, "labels": labels, "scores": labels / 2}]
    target = [{"masks": truth.to(device), "labels": labels}]
    assert streamed(preds * 2, target * 2, 1, iou_type="segm").map == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("key", "spoil", "cause"),
    [
        ("masks", lambda masks: masks * 9 - 4, "image 1: 'masks' cannot be read.*logits"),
        ("masks", lambda masks: masks[0], "image 1: 'masks' cannot be read.*shape"),
        ("scores", lambda scores: scores[1:], "image 1: 'scores' has a length"),
        ("boxes", lambda boxes: boxes[:, :3], "image 1: 'boxes' cannot be read"),
    ],
)
def test_a_bad_batch_on_a_device_is_refused_and_leaves_no_trace(device, key, spoil, cause):
    preds, target = (moved(side, device, scores=torch.float16) for side in tensor_scene(3))
    evaluator = boxscore.Evaluator(iou_type="segm")
    evaluator.update(preds, target)
    before = evaluator.compute().to_dict()
    preds[1] = preds[1] | {key: spoil(preds[1][key])}
    with pytest.raises(boxscore.InputError, match=cause):
        evaluator.update(preds, target)
    assert evaluator.compute().to_dict() == before


@pytest.mark.parametrize("is_moved", [False, True])
def test_the_metric_on_a_device(device, is_moved):
    pytest.importorskip("torchmetrics")
    from boxscore.torch import MeanAveragePrecision

    scene, options = tensor_scene(3), {"iou_type": ("bbox", "segm"), "class_metrics": True}
    expected = MeanAveragePrecision(**options)(*scene)
    metric = MeanAveragePrecision(**options).to(device if is_moved else "cpu")
    metric.update(*(moved(side, device) for side in scene))
    metric.to(device)
    torch.testing.assert_close(metric.compute(), expected, rtol=0, atol=0, check_device=False)
