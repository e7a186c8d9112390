"""What every matplotlib plot shares: colours, new axes, labels and the finishing touches."""

from typing import Any

from boxscore.errors import import_extra
from boxscore.text_table import printable

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, GREEN, RED, ORANGE, GREY = "#0072B2", "#009E73", "#D55E00", "#E69F00", "#999999"
BESIDE = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": 8}
"""For a legend to the right of the plot."""


def given_or_new(ax: Any, width: float, height: float) -> Any:
    if ax is not None:
        return ax
    # Not through pyplot, which would keep every figure alive and may want a screen.
    figure_type = import_extra("matplotlib.figure", "matplotlib", "Plotting").Figure
    return figure_type(figsize=(width, height), layout="constrained").add_subplot()


def plain(name: object, most: int = 28) -> str:
    """A name as plain text: matplotlib would read one with two dollar signs as mathematics."""
    text = printable(str(name))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def finish(ax: Any, title: str, x: str, y: str) -> Any:
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    return ax.figure
