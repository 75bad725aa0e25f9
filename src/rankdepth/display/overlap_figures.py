"""Figures that show two lists' agreement with no model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from rankdepth.arrays import Ints
from rankdepth.display.style import BLUE, COLOURS, GREY, new_figure, plain


def overlap_figure(title: str, shared: xr.DataArray, curve: pd.DataFrame) -> Figure:
    """The share of the top that each list shares with the first, over the band of chance."""
    figure, (axes,) = new_figure(title, (8, 4.2))
    depth = np.unique(np.geomspace(1, len(curve), 1500).round()).astype(int)
    share = curve.loc[depth].div(depth, axis=0)
    band = share["chance_low"], share["chance_high"]
    axes.fill_between(depth, *band, color=GREY, alpha=0.25, linewidth=0, label="by chance, 95%")
    if 1 < len(shared) <= len(COLOURS):
        for own, colour in zip(shared, COLOURS, strict=False):
            axes.plot(
                depth, own[depth - 1] / depth, color=colour, label=plain(own["list"].item(), 20)
            )
    else:
        label = "shared, mean" if len(shared) > 1 else "shared"
        axes.plot(depth, share["shared"], color=BLUE, label=label)
    axes.set(xscale="log", ylim=(-0.02, 1.02), xlabel="depth", ylabel="share that is in both lists")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    return figure


def rank_figure(spans: Mapping[str, tuple[Ints, Ints]], end: str) -> Figure:
    """Rank against rank, on plain and on log scales. Tied items are spread over their places."""
    rng = np.random.default_rng(0)
    x, y = (rng.integers(start, stop) + 1 for start, stop in spans.values())
    title = f"Each item's two ranks: agreement at the {end} gathers in the lower left corner"
    figure, axes = new_figure(title, (8, 4.4), 1, 2)
    size, names = float(np.clip(6000 / len(x), 0.5, 12)), [plain(name, 28) for name in spans]
    rank = "rank from the bottom" if end == "bottom" else "rank"
    for each, scale in zip(axes, ("linear", "log"), strict=True):
        each.scatter(
            x,
            y,
            s=size * (1 + 2 * (scale == "log")),
            color=BLUE,
            alpha=0.6,
            linewidths=0,
            rasterized=True,
        )
        each.set(xscale=scale, yscale=scale, box_aspect=1)
        each.set(xlabel=f"{rank} in {names[0]}", ylabel=f"{rank} in {names[1]}")
        for axis in (each.xaxis, each.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        if scale == "linear":
            each.locator_params(nbins=4)
    return figure
