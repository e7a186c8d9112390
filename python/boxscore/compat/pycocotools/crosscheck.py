"""Runs the real pycocotools beside boxscore, and explains any difference."""

import itertools
import numbers
import os
import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxscore.compat import alias
from boxscore.compat.pycocotools import reference
from boxscore.compat.pycocotools.coco import COCO
from boxscore.compat.pycocotools.cocoeval import COCOeval
from boxscore.errors import InputWarning, warn
from boxscore.formats import coco
from boxscore.protocols import get_protocol
from boxscore.runtime import rereadable, thread_count
from boxscore.text_table import printable


@dataclass(frozen=True)
class Crosscheck:
    """True if the two agree to the bit."""

    differences: dict[str, float]
    """The largest in each of precision, recall, scores and stats; empty if pycocotools failed."""
    classes: list[Any]
    """Those whose curves differ."""
    causes: list[str]
    """Known faults of pycocotools that this input meets."""
    seconds: dict[str, float]
    report: str

    @property
    def agree(self) -> bool:
        return bool(self.differences) and not any(self.differences.values())

    def __bool__(self) -> bool:
        return self.agree

    def __str__(self) -> str:
        return self.report


def crosscheck(
    truth: Any,
    detections: Any,
    iou_type: str = "bbox",
    *,
    iou_thresholds: Iterable[float] | None = None,
    max_detections: int | Iterable[int] | None = None,
    sigmas: Iterable[float] | None = None,
) -> Crosscheck:
    """Scores COCO truth and results, as paths or in memory, with both, and prints a report."""
    protocol = get_protocol(
        iou_type=iou_type,
        iou_thresholds=iou_thresholds,
        max_detections=max_detections,
        sigmas=sigmas,
    )
    params = {"iouThrs": np.array(protocol.iou_thresholds), "maxDets": list(protocol.caps)}
    if protocol.parameters:
        params["kpt_oks_sigmas"] = np.array(protocol.parameters)
    with rereadable() as kept:
        truth, detections = kept(truth), kept(detections)
        job = {"truth": truth, "detections": detections, "iou_type": iou_type, "params": params}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", InputWarning)
            ours = reference.run(COCO, COCOeval, _with_paths(job, os.fspath))
        notices = [str(each.message) for each in caught]
        for notice in notices:
            warn(notice)
        # In another process, a name such as /dev/stdin would be another file.
        job = _with_paths(job, os.path.realpath)
        theirs = _run_pycocotools(job)
        differences, classes = _differences(ours, theirs) if "arrays" in theirs else ({}, [])
        agree = bool(differences) and not any(differences.values())
        causes = [] if agree else _causes(job, notices)
    outcomes = {"boxscore": ours, "pycocotools": theirs}
    seconds = {name: each["seconds"] for name, each in outcomes.items() if "seconds" in each}

    lines = []
    for name, outcome in outcomes.items():
        if "failure" in outcome:
            lines += [f"{name} failed: {printable(outcome['failure'])}", ""]
        else:
            lines += [f"{name} ({outcome['seconds']:.3f} s)", outcome["summary"]]
    lines += [f"Largest difference in {name}: {gap:.3g}" for name, gap in differences.items()]
    if classes:
        shown = ", ".join(printable(str(name)) for name in classes[:20])
        more = ", ..." * (len(classes) > 20)
        lines.append(f"Classes that differ ({len(classes)}): {shown}{more}")
    lines += [f"Known pycocotools fault: {cause}" for cause in causes]
    lines.append("They agree to the bit." if agree else "They do not agree.")
    checked = Crosscheck(differences, classes, causes, seconds, "\n".join(lines))
    print(checked)
    return checked


def _with_paths(job: dict[str, Any], spell: Callable[[Any], str]) -> dict[str, Any]:
    paths = (side for side in ("truth", "detections") if isinstance(job[side], str | os.PathLike))
    return job | {side: spell(job[side]) for side in paths}


def _run_pycocotools(job: Mapping[str, Any]) -> dict[str, Any]:
    path = [each for each in sys.path if not alias.is_shim(each)]
    # A free-threaded Python warns that pycocotools needs the GIL.
    command = [sys.executable, "-I", "-Wignore:The global interpreter lock", reference.__file__]
    sent = pickle.dumps(path) + pickle.dumps(job)
    child = subprocess.run(command, input=sent, stdout=subprocess.PIPE, check=False)
    if child.returncode:
        return {"failure": f"its process ended with status {child.returncode}"}
    outcome: dict[str, Any] = pickle.loads(child.stdout)
    if "missing" in outcome:
        raise ImportError("The cross-check needs pycocotools: pip install pycocotools")
    return outcome


def _differences(
    ours: Mapping[str, Any], theirs: Mapping[str, Any]
) -> tuple[dict[str, float], list[Any]]:
    largest, differing = {}, np.zeros(len(ours["classes"]), bool)
    for name, mine in ours["arrays"].items():
        other = theirs["arrays"][name]
        if mine.shape != other.shape:
            largest[name] = np.inf
            continue
        with np.errstate(invalid="ignore"):
            gaps = np.nan_to_num(np.abs(mine - other), nan=np.inf)
        gaps[(mine == other) | (np.isnan(mine) & np.isnan(other))] = 0
        largest[name] = float(gaps.max(initial=0))
        if name != "stats" and gaps.size:
            differing |= np.moveaxis(gaps, -3, 0).reshape(len(differing), -1).any(axis=1)
    return largest, list(itertools.compress(ours["classes"], differing))


def _causes(job: Mapping[str, Any], notices: list[str]) -> list[str]:
    dataset, results = (_content(job[side]) for side in ("truth", "detections"))
    return [
        *_setting_faults(job["params"], job["iou_type"]),
        *_truth_faults(dataset, job["iou_type"]),
        *_result_faults(results, " ".join(notices)),
    ]


def _content(source: Any) -> Any:
    if not isinstance(source, str):
        return source
    content = coco.read_file(source, thread_count())
    if isinstance(content, coco.FileRecords):
        return content.records(range(len(content))[:1])
    return {
        name: value.restore() if isinstance(value, coco.FileRecords) else value
        for name, value in content.items()
    }


def _setting_faults(params: Mapping[str, Any], iou_type: str) -> Iterator[str]:
    poses = iou_type == "keypoints"
    if (20 if poses else 100) not in params["maxDets"]:
        yield "it reports -1 unless maxDets holds 100 (20 for poses)."
    if len(params["maxDets"]) < 3 and not poses:
        yield "it needs three maxDets."
    if any(0 < abs(each - usual) < 1e-7 for each in params["iouThrs"] for usual in (0.5, 0.75)):
        yield "it finds the 0.5 and 0.75 thresholds only if they are exact."


def _truth_faults(dataset: Mapping[str, Any], iou_type: str) -> Iterator[str]:
    annotations = dataset.get("annotations", [])
    ids = [each.get("id") for each in annotations]
    if 0 in ids:
        yield "an annotation id is 0, which it takes for 'unmatched'."
    if not all(isinstance(id_, numbers.Real) for id_ in ids):
        yield "it needs every annotation id to be a number."
    elif len(set(ids)) < len(ids):
        yield "annotation ids repeat, so it scores some objects twice and drops others."
    for key in ["area", "iscrowd", *["num_keypoints"] * (iou_type == "keypoints")]:
        if any(key not in each for each in annotations):
            yield f"it needs '{key}' on every annotation."
    if any(each.get("iscrowd") == "0" for each in annotations):
        yield "it takes an iscrowd of '0' for a crowd."
    if iou_type != "segm":
        return
    if any(each.get("height", 0) * each.get("width", 0) >= 2**32 for each in dataset["images"]):
        yield "it overflows on images past 2^32 pixels."
    shapes = (each.get("segmentation") for each in annotations)
    if any(isinstance(shape, list) and np.size(shape[:1]) <= 4 for shape in shapes):
        yield "it cannot read a segmentation whose first polygon has under three points."


def _result_faults(results: Any, warned: str) -> Iterator[str]:
    if not len(results):
        yield "it cannot load an empty result list."
    elif isinstance(results[0], Mapping) and "bbox" not in results[0]:
        shape = results[0].get("segmentation")
        if isinstance(shape, list) or (shape and isinstance(shape["counts"], list)):
            yield "it cannot load results that are polygons or uncompressed RLE."
    if "not finite" in warned:
        yield "it lets a NaN box or pose match anything."
    if "negative width or height, read as" in warned:
        yield "it ignores a detection of negative size, which is a false positive."
