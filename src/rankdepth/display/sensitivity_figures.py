"""Figures for rank sensitivity."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rankdepth.arrays import Floats
from rankdepth.display.style import BLUE, GREY, ORANGE, SKY, label_points, new_figure, plain


def rank_scatter(
    title: str, ranks: pd.DataFrame, conditions: tuple[Any, Any], size: tuple[float, float]
) -> Figure:
    """Rank `y` against rank `x`, best at the top right, so that models above the line rose."""
    figure, (axes,) = new_figure(title, size)
    limits = (len(ranks) * 1.04 + 0.4, 0.6 - len(ranks) * 0.04)
    axes.plot(limits, limits, "--", color=GREY, linewidth=0.8, label="same rank")
    if "x_low" in ranks:
        axes.hlines(
            ranks["y"],
            ranks["x_low"],
            ranks["x_high"],
            color=SKY,
            linewidth=1,
            label="90% intervals",
        )
        axes.vlines(ranks["x"], ranks["y_low"], ranks["y_high"], color=SKY, linewidth=1)
    axes.plot(ranks["x"], ranks["y"], "o", color=BLUE, markersize=6 if len(ranks) <= 50 else 3)
    first, second = (f"rank under {plain(condition)} (1 is best)" for condition in conditions)
    axes.set(xlim=limits, ylim=limits, xlabel=first, ylabel=second)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(
            [
                t
                for t in [1, *MaxNLocator(integer=True).tick_values(1, len(ranks))]
                if 1 <= t <= len(ranks)
            ]
        )
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    label_points(axes, ranks["x"], ranks["y"], ranks.index, 30)
    return figure


def swap_figure(title: str, shares: pd.DataFrame) -> Figure:
    """A heat map of the probability that two models swap."""
    side = min(4 + 0.2 * len(shares), 8.5)
    figure, (axes,) = new_figure(title, (side + 1, side))
    image = axes.imshow(shares.to_numpy(), cmap="Oranges", vmin=0, vmax=1)
    rows = np.arange(0, len(shares), -(-len(shares) // 40))
    labels = [plain(model, 28) for model in shares.index[rows]]
    axes.set_yticks(rows, labels, fontsize=8)
    axes.set_xticks(rows, labels, fontsize=8, rotation=90)
    axes.set(xlabel="model, best first", ylabel="model, best first")
    axes.grid(False)
    figure.colorbar(image, label="probability of a swap", shrink=0.7)
    return figure


def tau_figure(title: str, bootstrap: Floats, posterior: Floats) -> Figure:
    """Two distributions of τ."""
    figure, (axes,) = new_figure(title, (7.5, 3.8))
    samples = [bootstrap[~np.isnan(bootstrap)], posterior]
    values = np.unique(np.concatenate(samples).round(9))
    step = max(np.diff(values).min(initial=0.1), np.ptp(values) / 40)
    edges = np.arange(values[0] - step / 2, values[-1] + step, step)
    weights = [np.full(len(sample), 1 / max(len(sample), 1)) for sample in samples]
    labels = ["observed leaderboards (bootstrap)", "true leaderboards (posterior)"]
    for sample, weight, colour, label, width in zip(
        samples, weights, (ORANGE, BLUE), labels, (0.9, 0.5), strict=True
    ):
        axes.hist(sample, edges, weights=weight, color=colour, label=label, rwidth=width)
    axes.set(xlabel="Kendall's τ", ylabel="probability")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
