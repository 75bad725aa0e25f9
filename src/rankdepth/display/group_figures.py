"""Figures of many groups, and of many lists."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rankdepth.display.style import BLUE, GREY, ORANGE, SKY, new_figure, plain

_NAMED = 60


def forest_figure(
    title: str, table: pd.DataFrame, label: str, population: pd.Series | None = None
) -> Figure:
    """A row for each group, by its `k`, with its `mark`. An infinite one is drawn at the edge."""
    table = table.sort_values("k", ascending=False, kind="stable")
    values = table.reindex(columns=["k", "k_low", "k_high"]).to_numpy(float)
    most = max(np.max(values, initial=1, where=np.isfinite(values)), 1)
    figure, (axes,) = new_figure(title, (7.5, 1.9 + 0.2 * min(len(table), _NAMED)))
    (k, low, high), place = np.minimum(values, 1.2 * most).T, np.arange(len(table))
    axes.hlines(place, low, high, color=SKY, linewidth=2)
    axes.plot(k, place, "o", color=BLUE, markersize=4)
    for row, mark in enumerate(table.reindex(columns=["mark"])["mark"].fillna("")):
        at, words = (0, "no result") if np.isnan(k[row]) else (k[row], mark)
        side = "right" if at > 0.6 * most else "left"
        axes.text(at, row, f"   {words}   ", ha=side, va="center", fontsize=8, color=GREY)
    if population is not None:
        band = population["k_low"], population["k_high"]
        axes.axvspan(*band, color=ORANGE, alpha=0.25, linewidth=0, label="the population's, 90%")
        axes.legend(frameon=False, fontsize=8, loc="lower right")
    if np.isinf(values).any():
        ticks = [tick for tick in axes.get_xticks() if 0 <= tick <= most]
        axes.set_xticks([*ticks, 1.2 * most], [*(f"{tick:,.0f}" for tick in ticks), "throughout"])
    named = place[:: -(-len(table) // _NAMED)]
    axes.set_yticks(named, [plain(name) for name in table.index[named]], fontsize=8)
    axes.set(xlabel=label, ylim=(len(table) - 0.4, -0.6), xlim=(-0.03 * most, None))
    return figure


def pairs_figure(title: str, shared: pd.DataFrame, label: str) -> Figure:
    """A heat map of each two lists."""
    n, names = len(shared), [plain(name, 20) for name in shared.index]
    figure, (axes,) = new_figure(title, (min(4.5 + 0.4 * n, 12), min(3.3 + 0.4 * n, 11)))
    image = axes.imshow(shared.to_numpy(), cmap="Blues", vmin=0)
    axes.set_xticks(range(n), names, rotation=45, ha="right", fontsize=8)
    axes.set_yticks(range(n), names, fontsize=8)
    axes.grid(False)
    for (i, j), value in np.ndenumerate(shared.to_numpy() if n <= 12 else np.empty((0, 0))):
        if i != j:
            colour = "white" if image.norm(value) > 0.6 else "black"
            axes.text(j, i, f"{value:,.0f}", ha="center", va="center", fontsize=8, color=colour)
    figure.colorbar(image, label=label, shrink=0.8)
    return figure
