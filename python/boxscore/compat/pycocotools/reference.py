"""Runs one evaluation through pycocotools' interface.

As a script it runs the real pycocotools for the cross-check, in a process that has no alias: it
reads a pickled path and job, shows its progress on a terminal, and writes the pickled outcome.
"""

import contextlib
import io
import pickle
import sys
import time
from collections.abc import Callable
from typing import Any


def run(
    coco_type: Any, evaluator_type: Any, job: dict[str, Any], advance: Callable[[], object] = tuple
) -> dict[str, Any]:
    """Returns the arrays, the summary text and the seconds taken."""
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        if isinstance(job["truth"], str):
            truth = coco_type(job["truth"])
        else:
            truth = coco_type()
            truth.dataset = job["truth"]
            truth.createIndex()
        evaluator = evaluator_type(truth, truth.loadRes(job["detections"]), job["iou_type"])
        vars(evaluator.params).update(job["params"])
        advance()
        evaluator.evaluate()
        advance()
        evaluator.accumulate()
    with contextlib.redirect_stdout(io.StringIO()) as text:
        evaluator.summarize()
    seconds = time.perf_counter() - start
    arrays = {name: evaluator.eval[name] for name in ("precision", "recall", "scores")}
    classes = [truth.cats[id_].get("name", id_) for id_ in evaluator.params.catIds]
    arrays["stats"] = evaluator.stats
    return {"arrays": arrays, "summary": text.getvalue(), "seconds": seconds, "classes": classes}


def _run_pycocotools() -> dict[str, Any]:
    sys.path[:] = pickle.load(sys.stdin.buffer)
    job = pickle.load(sys.stdin.buffer)
    try:
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval
    except ImportError:
        return {"missing": True}
    from tqdm import tqdm

    try:
        with tqdm(desc="pycocotools", total=3, unit="stage", leave=False, disable=None) as bar:
            return run(COCO, COCOeval, job, bar.update)
    except Exception as error:
        return {"failure": f"{type(error).__name__}: {error}"}


if __name__ == "__main__":
    pickle.dump(_run_pycocotools(), sys.stdout.buffer)
