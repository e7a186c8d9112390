"""Each real package and boxscore's stand-in, under the same names."""

import importlib
import sys
from types import SimpleNamespace

import numpy as np
import pycocotools._mask
import pytest
from scenes import assert_same, quiet


def _ours(package, *modules):
    names = {}
    for module in modules:
        names |= vars(importlib.import_module(f"boxscore.compat.{package}.{module}"))
    return SimpleNamespace(**{name: value for name, value in names.items() if name[0] != "_"})


def faster_coco_eval():
    from boxscore.compat.faster_coco_eval import mask

    ours = _ours("faster_coco_eval", "coco", "cocoeval")
    ours.mask = mask
    return pytest.importorskip("faster_coco_eval"), ours


def lvis(monkeypatch):
    monkeypatch.setattr(np, "float", float, raising=False)
    return pytest.importorskip("lvis"), _ours("lvis", "dataset", "evaluation")


def xtcocotools(monkeypatch):
    package = pytest.importorskip("xtcocotools")
    # Its own compiled module is for numpy 1.
    monkeypatch.setitem(sys.modules, "xtcocotools._mask", pycocotools._mask)
    monkeypatch.setattr(package, "_mask", pycocotools._mask, raising=False)
    from xtcocotools.coco import COCO
    from xtcocotools.cocoeval import COCOeval

    return SimpleNamespace(COCO=COCO, COCOeval=COCOeval), _ours("xtcocotools", "coco", "cocoeval")


def assert_agree(pair, client, tolerance=0):
    """The client returns the same with both packages, and prints the same summary."""
    outcomes = []
    for package in pair:
        with quiet() as text:
            returned = client(package)
        lines = [line for line in text.getvalue().splitlines() if line.startswith(" Average")]
        outcomes.append([returned, lines])
    assert_same(*outcomes, tolerance)
