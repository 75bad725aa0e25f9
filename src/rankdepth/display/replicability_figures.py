"""Figures of which items replicate."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from rankdepth.arrays import Floats, Ints
from rankdepth.display.style import BLUE, GREEN, GREY, RED, new_figure, plain

_COLOURS = (BLUE, RED, GREEN)
#: Up to so many rows have their items' names.
_NAMED = 40
_MEANINGS = {"top": "up", "bottom": "down", "opposed": "opposed"}


def probability_figure(
    title: str, spans: Mapping[str, tuple[Ints, Ints]], ends: Sequence[str], chances: Floats
) -> Figure:
    """Rank against rank, with the ends stretched. Tied items are spread over their places."""
    rng, (figure, (axes,)) = np.random.default_rng(0), new_figure(title, (6.7, 5.6))
    x, y = (rng.integers(start, stop) + 1 for start, stop in spans.values())
    size, n = float(np.clip(20_000 / len(x), 2, 16)), max(x.max(), y.max())
    for i, end in reversed(list(enumerate(ends))):
        own = np.flatnonzero(chances.argmax(axis=0) == i)
        own = own[np.argsort(chances[i, own])]
        colours = LinearSegmentedColormap.from_list(end, ["#d0d0d0", _COLOURS[i]])
        points = axes.scatter(
            x[own], y[own], size, chances[i, own], cmap=colours, vmin=0, vmax=1, linewidths=0,
            rasterized=True,
        )  # fmt: skip
    if ends[1:]:
        keys = [Patch(color=c, label=_MEANINGS[end]) for c, end in zip(_COLOURS, ends, strict=True)]
        title = "the deeper the colour, the more probable"
        figure.legend(handles=keys, title=title, loc="outside lower center", ncols=3, frameon=False)
    else:
        figure.colorbar(points, label="P(real)", shrink=0.7, aspect=35, pad=0.01)
    rank = "rank from the bottom" if ends[0] == "bottom" else "rank"
    for axis, name in zip("xy", spans, strict=True):
        if ends[1:]:
            maps = (
                lambda r: np.log(np.clip(r, 0.1, n + 0.9) / (n + 1 - np.clip(r, 0.1, n + 0.9))),
                lambda z: (n + 1) / (1 + np.exp(-z)),
            )
            getattr(axes, f"set_{axis}scale")("function", functions=maps)
            near = np.array([t for t in (1, 100, 10_000) if t < n / 10])
            axes.set(**{f"{axis}ticks": [*near, n // 2, *(n + 1 - near)]})
        else:
            axes.set(**{f"{axis}scale": "log"})
        axes.set(**{f"{axis}label": f"{rank} in {plain(name, 28)}"})
        axes.set(**{f"{axis}lim": (0.7, n + 0.3 if ends[1:] else 1.1 * n)})
        getattr(axes, f"{axis}axis").set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return figure


def ranks_figure(title: str, ranks: Mapping[str, pd.DataFrame], n_items: int) -> Figure:
    """A block for each kind of item, with a row for each item and its rank in every list."""
    lists, sizes = next(iter(ranks.values())).columns, np.array([len(x) for x in ranks.values()])
    figure, blocks = new_figure(
        title, (max(6.5, 3 + 0.45 * len(lists)), 7), len(ranks), sharex=True, squeeze=False,
        height_ratios=np.maximum(sizes, sizes.sum() / 6),
    )  # fmt: skip
    colours = LinearSegmentedColormap.from_list("rank", [BLUE, "#f7f7f7", RED]).with_extremes(
        bad=GREY
    )

    def stretched(rank: Any) -> Any:
        return np.log(rank / (n_items + 1 - rank))

    reach = stretched(n_items)
    for axes, (kind, table) in zip(blocks, ranks.items(), strict=True):
        image = axes.imshow(
            stretched(table.clip(1, n_items)), cmap=colours, vmin=-reach, vmax=reach, aspect="auto",
            interpolation="nearest",
        )  # fmt: skip
        if sizes.sum() <= _NAMED:
            axes.set_yticks(range(len(table)), map(plain, table.index), fontsize=8)
        else:
            axes.set_yticks(sorted({0, len(table) - 1}), sorted({1, len(table)}))
        axes.set_ylabel(kind)
        axes.grid(False)
    axes.set_xticks(range(len(lists)), [plain(name, 28) for name in lists], rotation=30, ha="right")
    lacking = any(table.isna().any(axis=None) for table in ranks.values())
    axes.set_xlabel("list" + " (grey: it does not rank the item)" * lacking)
    near = np.array([tick for tick in (1, 10, 100, 1000, 10_000) if tick < n_items / 5])
    ticks = np.array([*near, n_items // 2, *(n_items + 1 - near)])
    bar = figure.colorbar(image, ax=blocks, label="rank in the list", shrink=0.8, aspect=35)
    bar.set_ticks(stretched(ticks), labels=[f"{tick:,}" for tick in ticks])
    bar.ax.invert_yaxis()
    return figure


def selection_figure(title: str, counts: pd.DataFrame, fdr: float) -> Figure:
    """The number of items selected at each false discovery rate."""
    figure, (axes,) = new_figure(title, (7, 4))
    for (name, own), colour, line in zip(counts.items(), _COLOURS, ("-", "--", ":"), strict=False):
        axes.plot(own, color=colour, linestyle=line, label=name)
    axes.axvline(fdr, color=GREY, linewidth=0.8)
    axes.set(xlabel="false discovery rate", ylabel="items selected", xlim=(0, None))
    axes.set_ylim(0, 1.05 * max(counts.max(axis=None), 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False)
    return figure
