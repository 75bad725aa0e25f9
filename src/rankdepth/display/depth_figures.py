"""Figures for the depth of agreement."""

import textwrap
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rankdepth.display.style import BLUE, COLOURS, RED, new_figure, plain
from rankdepth.display.text import show_depth
from rankdepth.display.window_figures import (
    draw_band,
    draw_penalties,
    draw_window,
    finish_theta_axes,
)


def depth_figure(
    title: str,
    n_items: int,
    penalties: xr.DataArray,
    *,
    window: xr.Dataset | None = None,
    bayes: xr.Dataset | None = None,
) -> Figure:
    """The penalties, θ by either method or both, and the posterior of K."""
    rows = 2 + (bayes is not None)
    figure, axes = new_figure(
        title, (8, 2.3 * rows + 0.6), rows, height_ratios=[1, 1.5, 0.9][:rows]
    )
    axes[1].sharex(axes[0])
    stage = penalties["stage"].values
    draw_penalties(axes[0], penalties, n_items)
    if window is not None:
        draw_window(axes[1], window)
    if bayes is not None:
        draw_band(axes[1], bayes)
        _posterior(axes[2], bayes, n_items)
        median = np.searchsorted(bayes["k_pmf"].values.cumsum(), 0.5)
        if 0 < median < len(stage) / 15 and len(stage) > 300:
            axes[0].set_xscale("log")
        for each in axes[:2] if median < n_items - 1 else ():
            each.axvline(median, color=BLUE, linewidth=1)
    finish_theta_axes(axes[1], n_items)
    return figure


def check_figure(check: xr.Dataset, verdicts: list[str]) -> Figure:
    """Where the penalties fall within their predictive distributions."""
    misfit = any(verdict.startswith("misfit") for verdict in verdicts)
    title = f"The picks {'depart from' if misfit else 'are consistent with'} the fitted model"
    figure, axes = new_figure(title, (8, 3.8), 1, 2)
    for each, part, verdict in zip(axes, check["part"].values, verdicts, strict=True):
        own = check.sel(part=part)
        each.fill_between(
            own["bin"],
            own["low"],
            own["high"],
            color=BLUE,
            alpha=0.2,
            linewidth=0,
            label="replicated, 95%",
        )
        each.plot(own["bin"], own["share"], "o-", color=RED, label="observed")
        each.set_title(
            textwrap.fill(verdict if part in verdict else f"{part}: {verdict}", 52), fontsize=9
        )
        each.set(xlabel="predictive quantile of the penalty", ylabel="share of picks")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    return figure


def _posterior(axes: Any, bayes: xr.Dataset, n_items: int) -> None:
    by_list = bayes["k_pmf_by_list"]
    shown = by_list[: len(COLOURS)] if len(by_list) > 1 else [bayes["k_pmf"]]
    limits = np.array([np.searchsorted(pmf.values.cumsum(), [0.002, 0.998]) for pmf in shown])
    margin = max(3, np.ptp(limits) // 20)
    low, high = max(limits.min() - margin, 0), min(limits.max() + margin, bayes.sizes["k"] - 1)
    edges = np.arange(low, high + 2 + (width := (high - low) // 150 + 1) - 1, width)
    for pmf, colour in zip(shown, COLOURS, strict=False):
        mass = np.add.reduceat(pmf.values[: edges[-1]], edges[:-1])
        label = plain(pmf["list"].item(), 20) if len(shown) > 1 else None
        axes.stairs(mass, edges - 0.5, fill=True, color=colour, alpha=0.75, label=label)
    axes.set(xlabel="depth K (close-up)", ylabel="probability")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if high >= n_items - 1:
        room = high - 0.15 * (high - low)
        ticks = [*(k for k in axes.get_xticks() if low <= k < room and low < n_items - 5), high]
        axes.set_xticks(ticks, [show_depth(k, n_items) for k in ticks])
    if len(shown) > 1:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
