"""Figures for the depth of agreement."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from rankdepth.display.style import BLUE, COLOURS, GREY, RED, new_figure, plain
from rankdepth.display.text import show_depth
from rankdepth.display.window_figures import (
    draw_band,
    draw_penalties,
    draw_window,
    finish_theta_axes,
)


def agreement_figure(
    title: str, n_items: int, band: xr.Dataset, counts: Sequence[xr.Dataset], depths: xr.Dataset
) -> Figure:
    """The agreement curve, each list's counts in blocks, and the posterior of K."""
    figure, (axes, below) = new_figure(title, (8, 5.8), 2, height_ratios=[2.6, 1])
    stage = band["stage"].values
    # A long list's band is drawn from enough of its stages, and from all where it is steep.
    steep = np.flatnonzero(np.abs(np.diff(band["agreement_median"].values)) > 0.002)
    spaced = np.geomspace(1, len(stage), 600).round().astype(np.int64) - 1
    shown = band.isel(stage=np.unique(np.concatenate([spaced, steep, steep + 1])))
    limits = shown["agreement_low"], shown["agreement_high"]
    axes.fill_between(
        shown["stage"], *limits, color=BLUE, alpha=0.25, linewidth=0, label="90% band"
    )
    axes.plot(shown["stage"], shown["agreement_median"], color=BLUE, label="posterior median")
    blocks = xr.concat(counts, "block")
    for at_least, marker, more in ((False, "o", ""), (True, "^", ": at least")):
        if (own := blocks.isel(block=blocks["at_least"] == at_least)).sizes["block"]:
            axes.errorbar(
                (own["first"] + own["last"]) / 2,
                own["agreement"],
                own["error"] if len(counts) <= 2 else None,
                fmt=marker,
                color=GREY,
                markersize=4 if at_least else 3,
                linewidth=0.7,
                label=f"counts in blocks{more}",
            )
    axes.axhline(0.5, color="black", linestyle=":", linewidth=1)
    k = _median(depths["k_pmf"])
    if 0 < k < n_items - 1:
        axes.axvline(k, color=RED, linewidth=1.2, label=f"K = {k:,}")
    if k < stage[-1] / 4 and len(stage) > 150:
        axes.set_xscale("log")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(
        xlabel="stage (place in the list)", ylabel="agreement beyond chance", ylim=(-0.02, 1.02)
    )
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    _posterior(below, depths, n_items)
    return figure


def theta_figure(
    title: str,
    n_items: int,
    penalties: xr.DataArray,
    bayes: xr.Dataset,
    window: xr.Dataset | None = None,
) -> Figure:
    """The penalties and the band of θ. Beside a window's θ̂, it has the posterior of K too."""
    rows = 2 if window is None else 3
    figure, axes = new_figure(
        title, (8, 2.3 * rows + 0.6), rows, height_ratios=[1, 1.5, 0.9][:rows]
    )
    axes[1].sharex(axes[0])
    draw_penalties(axes[0], penalties, n_items)
    if window is not None:
        draw_window(axes[1], window)
        _posterior(axes[2], bayes, n_items)
    draw_band(axes[1], bayes)
    k = _median(bayes["k_pmf"])
    if 0 < k < len(penalties) / 15 and len(penalties) > 300:
        axes[0].set_xscale("log")
    for each in axes[:2] if 0 < k < n_items - 1 else ():
        each.axvline(k, color=BLUE, linewidth=1, label=f"K = {k:,}" if each is axes[1] else None)
    finish_theta_axes(axes[1], n_items)
    return figure


def check_figure(check: xr.Dataset, verdicts: list[str], misfit: bool) -> Figure:
    """Where the penalties fall within their predictive distributions."""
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


def _median(pmf: xr.DataArray) -> int:
    return int(np.searchsorted(pmf.values.cumsum(), 0.5 - 1e-12))


def _posterior(axes: Any, bayes: xr.Dataset, n_items: int) -> None:
    by_list = bayes["k_pmf_by_list"]
    shown = by_list[: len(COLOURS)] if len(by_list) > 1 else [bayes["k_pmf"]]
    limits = np.array([np.searchsorted(pmf.values.cumsum(), [0.002, 0.998]) for pmf in shown])
    margin = max(3, np.ptp(limits) // 20)
    low, high = max(limits.min() - margin, 0), min(limits.max() + margin, n_items - 1)
    edges = np.arange(low, high + 2 + (width := (high - low) // 60 + 1) - 1, width)
    for pmf, colour in zip(shown, COLOURS, strict=False):
        mass = np.histogram(pmf["k"], edges - 0.5, weights=pmf.values)[0]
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
