"""Figures for the estimates of depth in a moving window."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from rankdepth.display.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, new_figure, plain


def window_figure(title: str, n_items: int, penalties: xr.DataArray, window: xr.Dataset) -> Figure:
    """The penalties, and θ̂ against its threshold."""
    figure, (top, bottom) = new_figure(title, (8, 5.2), 2, height_ratios=[1, 1.5])
    bottom.sharex(top)
    draw_penalties(top, penalties, n_items)
    draw_window(bottom, window)
    finish_theta_axes(bottom, n_items)
    return figure


def widths_figure(
    windows: dict[str, xr.Dataset], n_items: int, band: xr.Dataset | None, truth: Any, log: bool
) -> Figure:
    """θ̂ in both directions by width, each with its threshold and its stopping rule."""
    depths = [int(each["k"]) for each in windows.values()]
    low, high = min(depths), max(depths)
    span = f"{low:,} to {high:,}" if low < high else f"{low:,}"
    columns = min(len(windows), 2)
    rows = -(-len(windows) // columns)
    title = f"Over these windows, the stopping rule gives a depth of {span}"
    figure, axes = new_figure(title, (9, 2.6 * rows + 1), rows, columns, sharex=True, sharey=True)
    for each, (name, window) in zip(axes, windows.items(), strict=False):
        reverse = window["theta_reverse"].where(np.isfinite)
        each.plot(
            window["stage"],
            reverse,
            color=PURPLE,
            linewidth=1,
            label="reverse MLE",
            rasterized=len(reverse) > 3000,
        )
        draw_window(each, window)
        each.lines[-1].set_label("stopping rule")
        if band is not None:
            draw_band(each, band)
        if truth is not None:
            each.plot(np.arange(len(truth)) + 1, truth, color=GREEN, label="true θ", zorder=5)
        each.set_title(f"window {name}: K* = {int(window['k']):,}", fontsize=9)
        each.set(xlabel="stage", ylabel="θ")
        each.label_outer()
    if log:
        axes[0].set_yscale("symlog", linthresh=10 ** np.floor(np.log10(30 / n_items)), linscale=0.6)
        axes[0].set_ylim(bottom=-0.1 / n_items)
    for spare in axes[len(windows) :]:
        spare.remove()
    labels = {k: v for each in axes for v, k in zip(*each.get_legend_handles_labels(), strict=True)}
    figure.legend(labels.values(), labels, loc="outside lower center", ncols=4, frameon=False)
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


def draw_penalties(axes: Any, penalties: xr.DataArray, n_items: int) -> None:
    """Each stage's penalty, and its mean between unrelated lists."""
    stage = penalties["stage"].values
    size = float(np.clip(3000 / len(stage), 0.6, 10))
    axes.scatter(stage, penalties, s=size, color=GREY, linewidths=0, rasterized=True)
    remaining = penalties.coords.get("remaining", n_items - stage + 1)
    axes.plot(stage, (remaining - 1) / 2, "k:", linewidth=1, label="mean under noise")
    axes.set_ylabel("penalty")
    if "list" in penalties.attrs:
        axes.set_title(f"The picks and θ of {plain(penalties.attrs['list'])}", fontsize=9)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)


def draw_window(axes: Any, window: xr.Dataset) -> None:
    """θ̂, its threshold and the stopping rule."""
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


def draw_band(axes: Any, bayes: xr.Dataset) -> None:
    """The posterior median of θ, and its 90% band."""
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


def finish_theta_axes(axes: Any, n_items: int) -> None:
    """A log scale that is linear near 0, the labels and the legend."""
    axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(3 / n_items)), linscale=0.4)
    axes.set(xlabel="stage (place in the list)", ylabel="θ")
    axes.set_ylim(bottom=-0.1 / n_items)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
