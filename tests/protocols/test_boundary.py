"""Boundary AP, against masks that are decoded and eroded pixel by pixel."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pycocotools.mask
import pytest
from drawn import data_sets
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scenes import PYCOCOTOOLS, assert_same, per_image, score, stats_of

import boxscore


def boundary_of(pixels, ratio=0.02):
    depth = max(1, round(ratio * np.hypot(*pixels.shape)))
    inner = np.pad(pixels > 0, depth)
    for axis in (0, 1):
        inner = np.lib.stride_tricks.sliding_window_view(inner, 2 * depth + 1, axis).all(axis=-1)
    return (pixels > 0) & ~inner


def iou(a, b):
    return (a & b).sum() / max((a | b).sum(), 1)


class BoundaryEval(PYCOCOTOOLS.COCOeval):
    def computeIoU(self, image, cls):
        ious = super().computeIoU(image, cls)
        ranked = sorted(self._dts[image, cls], key=lambda each: -each["score"])[:100]
        mine, theirs = (
            [
                boundary_of(pycocotools.mask.decode(each["segmentation"]))
                for each in side
                if len(ious)
            ]
            for side in (ranked, self._gts[image, cls])
        )
        for row, column in np.ndindex(len(mine), len(theirs)):
            if not self._gts[image, cls][column]["iscrowd"]:
                ious[row, column] = min(ious[row, column], iou(mine[row], theirs[column]))
        return ious


@given(data_sets("boundary"))
def test_every_interface_equals_dense_erosion(data):
    expected = score(SimpleNamespace(COCO=PYCOCOTOOLS.COCO, COCOeval=BoundaryEval), *data, "segm")
    found = score(boxscore, *data, "boundary")
    assert_same([expected.ious, expected.stats], [found.ious, found.stats])
    assert_same(expected.stats, stats_of(boxscore.evaluate(*data, iou_type="boundary")))
    evaluator = boxscore.Evaluator(iou_type="boundary", box_format="xywh")
    evaluator.update(*per_image(*data)[::-1])
    assert_same(expected.stats, stats_of(evaluator.compute()))


@given(
    st.tuples(st.just(2), st.integers(1, 24), st.integers(1, 24)).flatmap(
        lambda shape: arrays(bool, shape, fill=st.just(True))
    ),
    st.sampled_from([0.01, 0.05, 0.1, 0.2, 3]),
)
def test_masks_with_holes_that_touch_the_edges(masks, ratio):
    protocol = replace(
        boxscore.get_protocol(iou_type="boundary"), parameters=(ratio,), iou_thresholds=(0,)
    )
    truth, found = ({"masks": each[None], "labels": [0], "scores": [1]} for each in masks)
    expected = min(iou(*masks), iou(*(boundary_of(each, ratio) for each in masks)))
    assert boxscore.evaluate([truth], [found], protocol).matches(0)["iou"][0] == expected


def test_real_data_against_the_authors_code(reference_data, monkeypatch):
    monkeypatch.setattr(np, "float", float, raising=False)
    coco = pytest.importorskip("boundary_iou.coco_instance_api.coco")
    cocoeval = pytest.importorskip("boundary_iou.coco_instance_api.cocoeval")
    paths = [
        reference_data / f"coco-val2014-100/{name}.json" for name in ("instances", "segm_results")
    ]
    data = [json.loads(path.read_bytes()) for path in paths]
    expected = score(SimpleNamespace(COCO=coco.COCO, COCOeval=cocoeval.COCOeval), *data, "boundary")
    assert_same(expected.stats, stats_of(boxscore.evaluate(*paths, iou_type="boundary")), 1e-12)
