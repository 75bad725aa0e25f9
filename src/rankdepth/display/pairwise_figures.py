"""Figures for ratings from pairwise votes."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rankdepth.display.style import (
    BLUE,
    COLOURS,
    GREY,
    MARKERS,
    ORANGE,
    RED,
    SKY,
    label_points,
    new_figure,
    plain,
)

#: More items than this cannot all be named legibly on one axis.
_NAMED = 40


def ratings_figure(title: str, table: pd.DataFrame, axis_label: str) -> Figure:
    """The best items by name, and beside them all items when there are many."""
    many, shown = len(table) > _NAMED, table.head(_NAMED if len(table) <= _NAMED else 30)
    size = (9 if many else 7.5, 1.7 + 0.2 * len(shown))
    widths = [1.3, 1] if many else [1]
    figure, axes = new_figure(title, size, 1, len(widths), width_ratios=widths)
    _intervals(axes[0], shown, 4)
    axes[0].set_yticks(
        np.arange(1, len(shown) + 1), [plain(item) for item in shown.index], fontsize=8
    )
    figure.supxlabel(axis_label, fontsize=10)
    if many:
        _intervals(axes[1], table, 2)
        axes[0].set_title(f"The best {len(shown)}", fontsize=10)
        axes[1].set_title(f"All {len(table):,}", fontsize=10)
        axes[1].set_ylabel("rank")
    return figure


def rank_figure(title: str, probabilities: pd.DataFrame) -> Figure:
    """A heat map of each item's probability of each rank."""
    n = len(probabilities)
    figure, (axes,) = new_figure(title, (8.5, min(2.5 + 0.2 * n, 7.5)))
    image = axes.imshow(
        probabilities.to_numpy(), cmap="Blues", norm=PowerNorm(0.5, 0), aspect="auto",
        extent=(0.5, n + 0.5, n - 0.5, -0.5),
    )  # fmt: skip
    rows = np.arange(0, n, -(-n // _NAMED))
    axes.set_yticks(rows, [plain(item) for item in probabilities.index[rows]], fontsize=8)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="rank", ylabel="item" if len(rows) == n else f"item (one in {rows[1]} named)")
    axes.grid(False)
    figure.colorbar(image, label="probability", shrink=0.7)
    return figure


def versus_figure(title: str, table: pd.DataFrame, model: str, movers: pd.Index) -> Figure:
    """Elo against Bradley–Terry, in ratings and in ranks. The `movers` differ most in rating."""
    figure, (ratings, ranks) = new_figure(title, (9.5, 5), 1, 2)
    size, outside = 4 if len(table) <= 100 else 2, table[table["outside"]]
    for axes, name, low, high in (
        (ratings, "rating", "low", "high"),
        (ranks, "rank", "rank_low", "rank_high"),
    ):
        axes.hlines(table[f"elo_{name}"], table[low], table[high], color=SKY, linewidth=size / 4)
        axes.plot(table[name], table[f"elo_{name}"], "o", color=BLUE, markersize=size)
        axes.plot(
            outside[name],
            outside[f"elo_{name}"],
            "D",
            color=RED,
            markersize=size + 1,
            label="Elo rank outside",
        )
        axes.axline(
            (table[name].mean(), table[f"elo_{name}"].mean()),
            slope=1,
            color=GREY,
            linestyle="--",
            linewidth=0.8,
        )
        axes.set(xlabel=f"{model} {name}, with 90% interval", ylabel=f"Elo {name}")
    label_points(ratings, table["rating"][movers], table["elo_rating"][movers], movers)
    ranks.xaxis.set_major_locator(MaxNLocator(integer=True))
    ranks.yaxis.set_major_locator(MaxNLocator(integer=True))
    if len(outside):
        ranks.legend(frameon=False, fontsize=8, loc="upper left")
        worst = outside.iloc[np.argsort(-(outside["rank"] - outside["elo_rank"]).abs().to_numpy())]
        label_points(ranks, worst["rank"], worst["elo_rank"], worst.index, 10)
    return figure


def two_sets_figure(title: str, table: pd.DataFrame, moved: list[Any], names: list[str]) -> Figure:
    """Each item's two ranks. Of many, it names those that `moved`, or else the farthest apart."""
    figure, (axes,) = new_figure(title, (8.5, 7))
    axes.set_aspect("equal")
    size, edges = 5 if len(table) <= 100 else 2, (len(table) * 1.03 + 0.5, 0.5 - len(table) * 0.03)
    axes.plot(edges, edges, "--", color=GREY, linewidth=0.8)
    kinds = (
        (table.drop(moved), "o", BLUE, "within noise"),
        (table.loc[moved], "D", RED, "its place really differs"),
    )
    for own, marker, colour, label in (kind for kind in kinds if len(kind[0])):
        axes.plot(
            own["rank_first"],
            own["rank_second"],
            marker,
            color=colour,
            markersize=size,
            label=label,
        )
    first, second = (plain(name, 60) for name in names)
    axes.set(xlabel=f"rank by {first}", ylabel=f"rank by {second}", xlim=edges, ylim=edges)
    ticks = MaxNLocator(integer=True, steps=[1, 2, 5, 10]).tick_values(1, len(table))
    ticks = [1, *(tick for tick in ticks if 1 < tick <= len(table))]
    axes.set(xticks=ticks, yticks=ticks)
    figure.legend(frameon=False, loc="outside lower center", ncols=2)
    farthest = (table["rank_first"] - table["rank_second"]).abs().nlargest(6).index
    named = table.loc[[*moved, *table.index.drop(moved)] if len(table) <= 12 else moved or farthest]
    label_points(axes, named["rank_first"], named["rank_second"], named.index)
    return figure


def calibration_figure(title: str, validation: xr.Dataset) -> Figure:
    """How often the favourite won, against how often it should have."""
    figure, (axes,) = new_figure(title, (6.5, 5))
    axes.plot([0.5, 1], [0.5, 1], "--", color=GREY, linewidth=0.8)
    for method, colour, marker in zip(validation["method"].values, COLOURS, MARKERS, strict=False):
        own = validation.sel({"method": method})
        seen = own["votes"].values >= min(10, own["votes"].values.max())
        label = f"{method} (log loss {float(own['log_loss']):.4f})"
        axes.plot(
            own["predicted"][seen], own["observed"][seen], marker=marker, color=colour, label=label
        )
    axes.set(xlabel="the favourite's predicted score", ylabel="its observed score")
    axes.legend(frameon=False)
    return figure


def progress_figure(title: str, table: pd.DataFrame, plateau: int | None) -> Figure:
    """The weighted consistency index as raters join."""
    figure, (axes,) = new_figure(title, (7.5, 4))
    axes.fill_between(
        table.index,
        table["low"],
        table["high"],
        color=BLUE,
        alpha=0.2,
        linewidth=0,
        label="quartiles",
    )
    axes.plot(table.index, table["median"], color=BLUE, label="median over orders of raters")
    axes.plot(
        table.index, table["mean"], color="black", linewidth=1, label="mean over sets of raters"
    )
    axes.plot(table.index, table["given_order"], ":", color=ORANGE, label="the given order")
    if plateau is not None:
        axes.axvline(plateau, color=GREY, linestyle="--", linewidth=1, label="plateau")
    axes.set(xlabel="raters", ylabel="weighted consistency")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return figure


def path_figure(bands: pd.DataFrame, elo: pd.DataFrame | None) -> Figure:
    """Posterior ratings over time in their bands, with any Elo paths over them."""
    title = "Ratings over time, with 90% bands"
    if elo is not None:
        title += ". Thin lines: Elo, shifted"
    figure, (axes,) = new_figure(title, (8.5, 4.2))
    if elo is not None:
        # The two scales have different zeros, and Elo's first half is still finding its level.
        ours, half = bands["rating"].unstack("item"), len(elo) // 2
        later = ours[ours.index >= elo.index[half]].mean() - elo.iloc[half:].mean()
        elo = elo + np.nan_to_num(later.mean())
    for i, (item, own) in enumerate(bands.groupby(level="item")):
        own, colour = own.droplevel("item"), COLOURS[i % len(COLOURS)]
        axes.fill_between(own.index, own["low"], own["high"], color=colour, alpha=0.2, linewidth=0)
        axes.plot(own["rating"], color=colour, linewidth=2, label=plain(item, 28))
        if elo is not None:
            axes.plot(elo[item], color=colour, linewidth=0.6)
    axes.set(xlabel="time", ylabel="rating")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    return figure


def trajectory_figure(path: pd.DataFrame) -> Figure:
    """Ratings vote by vote, or date by date."""
    figure, (axes,) = new_figure("One Elo run keeps moving with every vote", (8, 4))
    path = path.iloc[:: len(path) // 5000 + 1]
    for i, (item, ratings) in enumerate(path.items()):
        axes.plot(
            path.index,
            ratings,
            color=COLOURS[i % len(COLOURS)],
            linewidth=0.9,
            label=plain(item, 28),
        )
    axes.set(xlabel=path.index.name, ylabel="Elo rating")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    return figure


def _intervals(axes: Any, table: pd.DataFrame, size: float) -> None:
    place = np.arange(1, len(table) + 1)
    if "low" in table:
        axes.hlines(place, table["low"], table["high"], color=SKY, linewidth=size / 2.5)
    axes.plot(table["rating"], place, "o", color=BLUE, markersize=size)
    axes.set_ylim(len(table) * 1.01 + 0.6, 0.4 - len(table) * 0.01)
