"""Figures of a survey's grades, its effects and its plan."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rankdepth.display.style import BLUE, GREY, ORANGE, SKY, new_figure, plain


def plan_figure(title: str, table: pd.DataFrame, pilot: Sequence[float]) -> Figure:
    """The precision to expect, by the size of the survey. `pilot` is the present size and width."""
    figure, (widths, ranks) = new_figure(title, (8.5, 3.8), 1, 2)
    widths.plot(table["interval_width"], "o-", color=BLUE, label="expected")
    widths.plot(*pilot, "D", color=ORANGE, label="this survey")
    widths.set(ylabel="width of a rating's 90% interval, in points", ylim=(0, None))
    ranks.plot(table["tau"], "o-", color=BLUE, label="Kendall's τ with the truth")
    ranks.plot(table["p_best_found"], "s--", color=ORANGE, label="chance that the best leads")
    ranks.set(ylabel="agreement with the truth", ylim=(0, 1.03))
    for axes in (widths, ranks):
        axes.set_xlabel(table.index.name)
        axes.legend(frameon=False, fontsize=8, loc="lower right")
    return figure


def grades_figure(shares: pd.DataFrame, margins: bool) -> Figure:
    """The share of each grade, for the side that rates higher, as seen and as the fit expects."""
    worst = (shares["observed"] - shares["expected"]).abs().max()
    each, size = ("class", "least margin of the class") if margins else ("grade", "grade")
    title = f"The fit gives each {each}'s share to within {100 * worst:.1f} percentage points"
    figure, (axes,) = new_figure(title, (7, 3.6))
    place = np.arange(len(shares))
    axes.bar(place, shares["observed"], color=SKY, label="observed")
    axes.plot(place, shares["expected"], "D", color=BLUE, label="expected")
    axes.set_xticks(place, [f"{grade:g}" for grade in shares.index])
    axes.set(xlabel=f"{size}, above 0 for the side that rates higher", ylabel="share of the votes")
    axes.legend(frameon=False)
    return figure


def effects_figure(sizes: pd.DataFrame) -> Figure:
    """Each term's worth in rating points."""
    largest = sizes["estimate"].abs().idxmax()
    title = f"{largest} is worth {sizes['estimate'][largest]:+.0f} points"
    if len(sizes) > 1:
        title += ", the most of these terms"
    figure, (axes,) = new_figure(title, (7.5, 1.8 + 0.3 * len(sizes)))
    place = np.arange(len(sizes))
    axes.hlines(place, sizes["low"], sizes["high"], color=SKY, linewidth=2)
    axes.plot(sizes["estimate"], place, "o", color=BLUE)
    axes.axvline(0, color=GREY, linewidth=0.8)
    units = [f" (per {size:,g})" if size != 1 else "" for size in sizes["difference"]]
    axes.set_yticks(
        place, [plain(name) + unit for name, unit in zip(sizes.index, units, strict=True)]
    )
    axes.set(xlabel="rating points, with 90% intervals", ylim=(len(sizes) - 0.4, -0.6))
    return figure
