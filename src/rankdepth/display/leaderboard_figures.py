"""The critical-difference diagram."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rankdepth.arrays import Bools
from rankdepth.display.style import BLUE, GREY, new_figure, plain


def difference_figure(title: str, ranks: pd.Series, differ: Bools, critical: float) -> Figure:
    """Mean ranks on an axis, best first, with bars under runs of models of which none `differ`."""
    k, bars = len(ranks), list[tuple[int, int]]()
    for first in range(k):
        last = first
        while last + 1 < k and not differ[first : last + 1, last + 1].any():
            last += 1
        bars += [(first, last)] * (last > max([first] + [end for _, end in bars]))
    half, below = -(-k // 2), 1 + 0.45 * len(bars)
    figure, (axes,) = new_figure(title, (8.5, min(1.7 + 0.26 * (half + below), 40)))
    for i, (model, rank) in enumerate(ranks.items()):
        left, y = i < half, -below - min(i, k - 1 - i)
        edge = 1 - 0.03 * k if left else 1.03 * k
        axes.plot([rank, rank, edge], [0, y, y], color=GREY, linewidth=0.9, clip_on=False)
        axes.annotate(
            f"{plain(model, 28)} ({rank:.2f})", (edge, y), (-4 if left else 4, 0),
            textcoords="offset points", ha="right" if left else "left", va="center", fontsize=9,
            annotation_clip=False,
        )  # fmt: skip
    for i, ends in enumerate(bars):
        axes.plot(ranks.iloc[np.array(ends)], [-0.5 - 0.45 * i] * 2, color=BLUE, linewidth=4)
    if critical:
        y = -below - half - 0.2
        axes.plot([1, min(1 + critical, k)], [y, y], "|-", color="black", clip_on=False)
        axes.text(1, y - 0.3, f"critical difference {critical:.2f}", va="top", fontsize=9)
    axes.set(xlim=(1, k), ylim=(-below - half - 1, 0), yticks=[], xlabel="mean rank")
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(False)
    return figure
