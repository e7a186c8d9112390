"""One self-contained HTML page. It has no scripts and loads nothing."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from boxscore.analysis import bootstrap, operating
from boxscore.analysis.plots import Plots
from boxscore.analysis.scored import Scored
from boxscore.errors import import_extra
from boxscore.runtime import PathLike, replacing
from boxscore.text_table import format_value, printable

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>boxscore report</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: 0; }
h2 { margin-top: 2.2rem; }
p { color: #555; }
img { display: block; max-width: 100%; margin: 1rem 0; }
.table { width: fit-content; max-width: 100%; max-height: 48rem; overflow: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .55rem; text-align: right; border-bottom: 1px solid #ddd; }
th { position: sticky; top: 0; background: #f4f4f4; }
.named :is(th, td):first-child { text-align: left; overflow-wrap: anywhere; min-width: 7rem; }
</style>"""


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]], named: bool = True) -> str:
    def line(tag: str, row: Sequence[Any]) -> str:
        cells = [str(row[0]) if named else format_value(row[0]), *map(format_value, row[1:])]
        return (
            "<tr>"
            + "".join(f"<{tag}>{escape(printable(cell))}</{tag}>" for cell in cells)
            + "</tr>"
        )

    lines = "\n".join([line("th", header), *(line("td", row) for row in rows)])
    return f'<div class="table{" named" * named}"><table>\n{lines}\n</table></div>'


def _picture(figure: Any, description: str) -> str:
    matplotlib = import_extra("matplotlib", "matplotlib", "The report")
    svg = io.BytesIO()
    # Text stays text, so the browser finds a font for any script that a name is in.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(svg, format="svg", metadata={"Date": None})
    data = base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{data}">'


def write_report(result: Scored, path: PathLike) -> None:
    plot, iou = Plots(result), result.usual_iou
    curves = _picture(plot.pr_curves(), "Precision against recall")
    interval, best = bootstrap.confidence_interval(result), operating.best_f1(result, iou).overall
    header, rows = result.class_table()
    rows = [[*row, *interval.per_class[row[0]][1:]] for row in rows]
    summary = result.to_dict()
    settings = "; ".join(
        f"{k}: {v}"
        for k, v in summary["settings"].items()
        if v is not None and k != "iou_thresholds"
    )
    parts = [
        _HEAD,
        f"<h1>mAP {format_value(result.map)}</h1>",
        f"<p>95% interval {format_value(interval.low)} to {format_value(interval.high)}, "
        f"from 1,000 resamples of the images. {escape(result.title())}.</p>",
        _table(list(result.stats), [list(result.stats.values())], named=False),
        "<h2>Precision and recall</h2>",
        curves,
        _picture(plot.f1(), "F1 against score threshold"),
        "<h2>Classes</h2>",
        _picture(plot.per_class_ap(), "AP by class"),
        _table([*header, "AP, 95% low", "AP, 95% high"], rows),
    ]
    if best.tp:
        parts += [
            "<h2>Errors at the best threshold</h2>",
            _table(("Score", "TP", "FP", "FN", "Precision", "Recall", "F1"), [best], named=False),
        ]
        if result.has_geometry:
            parts.append(_picture(plot.confusion_matrix(best.threshold), "Confusion matrix"))
        worst = operating.worst_images(result, 10, best.threshold, iou)
        parts.append(_table(("Images with most errors", "FP", "FN", "TP"), worst))
    parts.append(f"<p>boxscore {summary['version']}; {escape(settings)}</p>\n</html>\n")
    with replacing(path) as file:
        file.write("\n".join(parts))
