"""A plot of the steps from one number to another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boxscore.analysis.axes import BLUE, GREEN, GREY, RED, finish, given_or_new, plain


def draw_waterfall(names: Sequence[str], values: Sequence[float], title: str, ax: Any) -> Any:
    """`names` are those of the start, of each step and of the end. `values` lacks the last."""
    ax = given_or_new(ax, 8, 1.4 + 0.36 * len(names))
    levels = np.nan_to_num(values)
    changes = np.diff(levels)
    bars = ax.barh(
        range(len(names)),
        [levels[0], *np.abs(changes), levels[-1]],
        left=[0, *np.minimum(levels[:-1], levels[1:]), 0],
        color=[BLUE, *(GREEN if change > 0 else RED for change in changes), BLUE],
        height=0.7,
    )
    steps = (f"{change:+.4f}" for change in changes.round(4) + 0)
    ax.bar_label(bars, [f"{values[0]:.4f}", *steps, f"{values[-1]:.4f}"], padding=4, fontsize=9)
    ax.vlines(
        levels,
        np.arange(len(levels)) - 0.35,
        np.arange(len(levels)) + 1.35,
        color=GREY,
        linewidth=0.8,
    )
    ax.set_yticks(range(len(names)), list(map(plain, names)))
    # The steps are often small beside the number itself.
    margin = max(np.ptp(levels), 0.002)
    ax.set(
        xlim=(max(levels.min() - margin / 2, 0), levels.max() + margin / 4),
        ylim=(len(names) - 0.4, -0.6),
    )
    return finish(ax, plain(title, 90), "mAP", "")
