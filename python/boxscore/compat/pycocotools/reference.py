"""Runs one evaluation through pycocotools' interface.

As a script it runs the real pycocotools for the cross-check, in a process that has no alias: it
reads a pickled (path, job) and writes each pickled stage name and then the outcome.
"""

import contextlib
import io
import pickle
import sys
import time
from collections.abc import Callable
from typing import Any

STAGES = ("loading", "matching", "accumulating")


def run(
    coco_type: Any, evaluator_type: Any, job: dict[str, Any], begin: Callable[[str], object]
) -> dict[str, Any]:
    """Returns the arrays, the summary text and the seconds taken."""
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        begin(STAGES[0])
        if isinstance(job["truth"], str):
            truth = coco_type(job["truth"])
        else:
            truth = coco_type()
            truth.dataset = job["truth"]
            truth.createIndex()
        evaluator = evaluator_type(truth, truth.loadRes(job["detections"]), job["iou_type"])
        vars(evaluator.params).update(job["params"])
        begin(STAGES[1])
        evaluator.evaluate()
        begin(STAGES[2])
        evaluator.accumulate()
    with contextlib.redirect_stdout(io.StringIO()) as text:
        evaluator.summarize()
    seconds = time.perf_counter() - start
    arrays = {name: evaluator.eval[name] for name in ("precision", "recall", "scores")}
    classes = [truth.cats[id_].get("name", id_) for id_ in evaluator.params.catIds]
    arrays["stats"] = evaluator.stats
    return {"arrays": arrays, "summary": text.getvalue(), "seconds": seconds, "classes": classes}


def _serve() -> None:
    channel = sys.stdout.buffer

    def send(message: object) -> None:
        pickle.dump(message, channel)
        channel.flush()

    sys.path[:] = pickle.load(sys.stdin.buffer)
    job = pickle.load(sys.stdin.buffer)
    try:
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval
    except ImportError:
        return send({"missing": True})
    try:
        send(run(COCO, COCOeval, job, send))
    except Exception as error:
        send({"failure": f"{type(error).__name__}: {error}"})


if __name__ == "__main__":
    _serve()
