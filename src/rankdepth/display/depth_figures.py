"""Figures for the depth of agreement."""

import textwrap
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from rankdepth.display.style import BLUE, COLOURS, GREEN, GREY, ORANGE, RED, new_figure, plain
from rankdepth.display.text import show_depth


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
    size = float(np.clip(3000 / len(stage), 0.6, 10))
    axes[0].scatter(stage, penalties, s=size, color=GREY, linewidths=0, rasterized=True)
    remaining = penalties.coords.get("remaining", n_items - stage + 1)
    axes[0].plot(stage, (remaining - 1) / 2, "k:", linewidth=1, label="mean under noise")
    axes[0].set_ylabel("penalty")
    if "list" in penalties.attrs:
        axes[0].set_title(f"The picks and θ of {plain(penalties.attrs['list'])}", fontsize=9)
    axes[0].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    if window is not None:
        _window_curves(axes[1], window)
    if bayes is not None:
        _band(axes[1], bayes)
        _posterior(axes[2], bayes, n_items)
        median = np.searchsorted(bayes["k_pmf"].values.cumsum(), 0.5)
        if 0 < median < len(stage) / 15 and len(stage) > 300:
            axes[0].set_xscale("log")
        for each in axes[:2] if median < n_items - 1 else ():
            each.axvline(median, color=BLUE, linewidth=1)
    axes[1].set_yscale("symlog", linthresh=10 ** np.floor(np.log10(3 / n_items)), linscale=0.4)
    axes[1].set(xlabel="stage (place in the list)", ylabel="agreement θ")
    axes[1].set_ylim(bottom=-0.1 / n_items)
    axes[1].xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes[1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    return figure


def widths_figure(
    windows: dict[str, xr.Dataset], n_items: int, band: xr.Dataset | None, truth: Any
) -> Figure:
    """θ̂ by width, each with its threshold and its stopping rule."""
    depths = [int(each["k"]) for each in windows.values()]
    span = f"{min(depths):,}" + f" to {max(depths):,}" * (min(depths) < max(depths))
    columns = min(len(windows), 2)
    rows = -(-len(windows) // columns)
    title = f"Over these windows, the stopping rule gives a depth of {span}"
    figure, axes = new_figure(title, (9, 2.6 * rows + 1), rows, columns, sharex=True, sharey=True)
    for each, (name, window) in zip(axes, windows.items(), strict=False):
        _window_curves(each, window)
        each.lines[-1].set_label("stopping rule")
        if band is not None:
            _band(each, band)
        if truth is not None:
            each.plot(np.arange(len(truth)) + 1, truth, color=GREEN, label="true θ", zorder=5)
        each.set_title(f"window {name}: K* = {int(window['k']):,}", fontsize=9)
        each.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(30 / n_items)), linscale=0.6)
        each.set(xlabel="stage", ylabel="agreement θ")
        each.label_outer()
    axes[0].set_ylim(bottom=-0.1 / n_items)
    for spare in axes[len(windows) :]:
        spare.remove()
    labels = {k: v for each in axes for v, k in zip(*each.get_legend_handles_labels(), strict=True)}
    figure.legend(labels.values(), labels, loc="outside lower center", ncols=4, frameon=False)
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


def near_share_figure(title: str, near: xr.DataArray, pilot: int, k: int) -> Figure:
    """Hall and Schimek's indicator, averaged in a moving window."""
    figure, (axes,) = new_figure(title, (8, 3.6))
    share = (
        near.astype(float).rolling(rank=min(pilot, len(near)), center=True, min_periods=1).mean()
    )
    axes.plot(share["rank"], share, color=BLUE, linewidth=1)
    axes.axhline(0.5, color="black", linestyle=":", linewidth=1)
    axes.axvline(k, color=ORANGE, linestyle="--")
    axes.set(xlabel="rank in the reference", ylabel="share of items near their rank")
    return figure


def _window_curves(axes: Any, window: xr.Dataset) -> None:
    stage, theta = window["stage"].values, window["theta"].values
    infinite = np.isinf(theta)
    axes.plot(
        stage,
        np.where(infinite, np.nan, theta),
        color=ORANGE,
        linewidth=1,
        label="windowed MLE",
        rasterized=len(stage) > 3000,
    )
    if infinite.any():
        top = np.ones(infinite.sum())
        axes.plot(
            stage[infinite],
            top,
            "^",
            color=ORANGE,
            markersize=3,
            transform=axes.get_xaxis_transform(),
            clip_on=False,
            label="MLE is infinite",
            rasterized=True,
        )
    axes.plot(
        stage,
        window["threshold"],
        color="black",
        linestyle=":",
        linewidth=1.2,
        label="noise threshold q(j)",
    )
    k = int(window["k"])
    axes.axvline(k, color=RED, linestyle="--", linewidth=1, label=f"stopping rule: {k:,}")


def _band(axes: Any, bayes: xr.Dataset) -> None:
    stage = bayes["stage"].values
    axes.fill_between(
        stage,
        bayes["theta_low"],
        bayes["theta_high"],
        color=BLUE,
        alpha=0.25,
        linewidth=0,
        label="posterior, 90%",
        zorder=3,
    )
    axes.plot(
        stage, bayes["theta_median"], color=BLUE, linewidth=1.5, label="posterior median", zorder=4
    )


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
