"""Figures of many groups, and of many lists."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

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
        at, words = (0, "no result") if np.isnan(k[row]) else (k[row], plain(mark))
        side = "right" if at > 0.6 * most else "left"
        axes.text(at, row, f"   {words}   ", ha=side, va="center", fontsize=8, color=GREY)
    if population is not None:
        band = population["k_low"], population["k_high"]
        axes.axvspan(*band, color=ORANGE, alpha=0.25, linewidth=0, label="the population's, 90%")
        axes.legend(frameon=False, fontsize=8, loc="lower right")
    if np.isinf(values).any():
        ticks = [tick for tick in axes.get_xticks() if 0 <= tick <= most]
        axes.set_xticks([*ticks, 1.2 * most], [*(f"{tick:,.0f}" for tick in ticks), "to the end"])
    named = place[:: -(-len(table) // _NAMED)]
    axes.set_yticks(named, [plain(name) for name in table.index[named]], fontsize=8)
    axes.set(xlabel=label, ylim=(len(table) - 0.4, -0.6), xlim=(-0.03 * most, None))
    return figure


def effects_figure(
    title: str, depths: pd.DataFrame, covariates: pd.DataFrame, lines: Mapping[str, pd.DataFrame]
) -> Figure:
    """A panel for each covariate: the groups' own depths, and the fitted line with its band."""
    columns = min(len(lines), 3)
    rows = -(-len(lines) // columns)
    size = max(3.6 * columns, 6.5), 2.9 * rows + 1.2
    figure, axes = new_figure(title, size, rows, columns, sharey=True)
    known = (depths["k"] > 0) & np.isfinite(depths["k"])
    most = depths.where(np.isfinite(depths)).max(axis=None)
    k, low, high = depths[known].clip(1, most).to_numpy().T
    for each, (name, line) in zip(axes, lines.items(), strict=False):
        each.fill_between(line.index, line["low"], line["high"], color=ORANGE, alpha=0.25, lw=0)
        each.plot(line.index, line["median"], color=ORANGE, label="fitted, with a 90% band")
        x = covariates[name]
        each.errorbar(
            x[known], k, [k - low, high - k], fmt="o", color=BLUE, ms=4, lw=0.8, label="a group"
        )
        edges = (
            (depths["k"] == 0, 0.03, "v", "no depth"),
            (depths["k"] == np.inf, 0.97, "^", "to the end"),
        )
        for chosen, height, marker, label in edges:
            if chosen.any():
                place = x[chosen], np.full(chosen.sum(), height)
                each.plot(
                    *place, marker, color=GREY, transform=each.get_xaxis_transform(), label=label
                )
        each.set(xlabel=plain(name), yscale="log")
        each.margins(y=0.12)
        each.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        each.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        each.yaxis.set_minor_formatter(NullFormatter())
    for each in axes[::columns]:
        each.set_ylabel("depth K")
    for spare in axes[len(lines) :]:
        spare.remove()
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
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
