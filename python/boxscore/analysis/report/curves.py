"""The charts of precision, recall and scores."""

import numpy as np

from boxscore.analysis import calibration
from boxscore.analysis.operating import Sweep
from boxscore.analysis.plots import class_curves
from boxscore.analysis.report.charts import band, chart, dots, line
from boxscore.analysis.report.markup import Html, number
from boxscore.analysis.report.slider import Slider
from boxscore.analysis.scored import Scored
from boxscore.engine.rules import COCO_RECALL_POINTS
from boxscore.errors import InputError

_LEAST_FOR_A_BAND, _CALIBRATION_CUT = 8, 0.3


def precision_chart(*models: tuple[str, Scored]) -> Html:
    """Each model's mean over its classes. One alone also gets the spread of its classes."""
    marks, names = [], {}
    for hue, (name, result) in zip("ab", models, strict=False):
        curves = class_curves(result, result.per_class, result.usual_iou)
        names[hue] = name
        if len(models) == 1 and len(curves) >= _LEAST_FOR_A_BAND:
            marks.append(band(COCO_RECALL_POINTS, *np.percentile(curves, [25, 75], axis=0)))
            names["band"] = "middle half"
        if len(curves):
            marks.append(line(COCO_RECALL_POINTS, curves.mean(axis=0), hue))
    return chart("Precision against recall", "Recall", marks, names)


def threshold_chart(title: str, sweep: Sweep, slider: Slider) -> Html:
    """With a marker that follows the slider."""
    x, kept = np.linspace(0, 1, len(sweep.scores)), sweep.tp + sweep.fp > 0
    marks = [
        line([x[slider.start]] * 2, [0, 1], "marker", data_start=slider.start),
        line(x[kept], sweep.precision[kept], "c"),
        line(x, sweep.recall, "d"),
        line(x, sweep.f1, "ink"),
    ]
    names = {"c": "precision", "d": "recall", "ink": "F1"}
    return chart(title, "Score threshold", marks, names, sweep.scores.tolist())


def calibration_chart(result: Scored) -> Html | None:
    """None if the scores are not probabilities, or none reaches the cut."""
    try:
        found = calibration.measure(result, _CALIBRATION_CUT, result.usual_iou, 10)
    except InputError:
        return None
    filled = [(each.score, each.precision) for each in found.bins if each.detections]
    if not filled:
        return None
    x, y = zip(*filled, strict=True)
    marks = [line([0, 1], [0, 1], "ideal"), line(x, y, "a"), dots(x, y, "a")]
    names = {"a": f"precision, for scores ≥ {found.score:g}", "ideal": "ideal"}
    return chart(f"Calibration: D-ECE {number(found.d_ece)}", "Score", marks, names)
