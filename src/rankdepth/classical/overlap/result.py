"""`overlap`, and its result."""

from collections.abc import Callable
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.classical.overlap.checks import odd_sentence
from rankdepth.classical.overlap.counts import Spans, chance_band, deepest, shared_by_depth
from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.display.text import show_count
from rankdepth.errors import InputError, check_choice, check_count, check_number
from rankdepth.results.base import coordinate, index_of
from rankdepth.results.lists import DepthResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The probability of the band of chance.
_BAND = 0.95


class Overlap(DepthResult):
    """How many items each list's top shares with the first list's.

    With three or more lists, the counts are means over the others unless you pass a list's `name`.
    """

    kind = "overlap"
    title = "Overlap"

    def at(self, depth: int, *, name: str | None = None) -> float:
        """The count shared by the first `depth` items: a fraction, if a tie spans that depth."""
        shared = self._shared(name)
        if check_count("depth", depth, 0) > len(shared):
            raise InputError(f"The lists are known only to depth {len(shared):,}; got {depth:,}.")
        count = float(shared[depth - 1]) if depth else 0.0
        return int(count) if count.is_integer() else count

    @property
    def curve(self) -> pd.DataFrame:
        """By depth: the count shared, the mean count by chance, and the 95% band of chance."""
        depth = pd.RangeIndex(1, len(self._shared(None)) + 1, name="depth")
        low, high = chance_band(self.n_items, depth.to_numpy(), _BAND)
        chance = {"chance": depth**2 / self.n_items, "chance_low": low, "chance_high": high}
        return pd.DataFrame({"shared": self._shared(None), **chance}, depth)

    def rbo(self, p: float = 0.9, *, name: str | None = None) -> float:
        """Rank-biased overlap, from 0 to 1. The first 1/(1 − p) places have most of the weight.

        For top-k lists, the share that is shared at their last depth is taken to go on.
        """
        p, shared = check_number("p", p, 0, 1), self._shared(name)
        share = shared / np.arange(1, len(shared) + 1)
        return float((1 - p) * share @ p ** np.arange(len(share)) + share[-1] * p ** len(share))

    def pairs(self, depth: int | None = None) -> pd.DataFrame:
        """The count that each two lists share, by default at the deepest depth of the answer."""
        depth = (
            self._depths[-1]
            if depth is None
            else check_count("depth", depth, 1, len(self._shared(None)))
        )
        lists = self._facing
        spans = [Spans.of(lists, row) for row in range(len(lists.names))]
        table = np.full((len(spans), len(spans)), np.nan)
        for a, b in combinations(range(len(spans)), 2):
            table[a, b] = table[b, a] = shared_by_depth(spans[a], spans[b], depth)[-1]
        return pd.DataFrame(table, pd.Index(lists.names, name="list"), list(lists.names))

    def summary(self) -> pd.DataFrame:
        """The curve at round depths."""
        last = len(self._shared(None))
        depth = np.outer(10 ** np.arange(8), [1, 2, 5]).ravel()[2:]
        depth = depth[(depth <= last) & (depth < self.n_items)]
        depth = np.union1d(depth, [last] * (last < self.n_items or not len(depth))).astype(np.int64)
        low, high = chance_band(self.n_items, depth, _BAND).astype(np.int64)
        chance = {"chance": depth**2 / self.n_items, "chance_low": low, "chance_high": high}
        return pd.DataFrame({"depth": depth, "shared": self._shared(None)[depth - 1], **chance})

    @property
    def answer(self) -> str:
        counts = "; ".join(
            f"{show_count(np.nanmean(self.pairs(depth)))} of their {self.settings['end']} "
            f"{depth:,} ({show_count(depth**2 / self.n_items)} by chance)"
            for depth in self._depths
        )
        if self.rankings.names[2:]:
            return f"On average, two lists share {counts}. {odd_sentence(self._facing)}".strip()
        return (
            f"The lists share {counts}. Their rank-biased overlap is {self.rbo():.2f}, with a "
            "persistence of 0.9."
        )

    @property
    def methods(self) -> str:
        return (
            "The count of items that the lists share at each depth was set against the "
            "hypergeometric count of unrelated lists, and summarised as rank-biased overlap "
            "(Webber, Moffat and Zobel 2010). Ties counted as their mean over random orders."
        )

    def plot(self) -> "Figure":
        """The share of the top that is shared, by depth, against chance."""
        from rankdepth.display.overlap_figures import overlap_figure

        title = self.answer.split(". ")[0].rstrip(".")
        return overlap_figure(title, self.group("overlap")["shared"], self.curve)

    def plot_ranks(self, *, name: str | None = None) -> "Figure":
        """Each item's rank in one list against its rank in the first."""
        from rankdepth.display.overlap_figures import rank_figure

        rankings = self._facing
        name = rankings.names[1] if name is None else name
        check_choice("name", name, rankings.names[1:])
        spans = {n: Spans.of(rankings, rankings.names.index(n)) for n in (rankings.names[0], name)}
        return rank_figure(spans, self.settings["end"])

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        pairs = {"pairs": self.plot_pairs} if self.rankings.names[2:] else {}
        return {"figure": self.plot, "ranks": self.plot_ranks, **pairs}

    def plot_pairs(self, depth: int | None = None) -> "Figure":
        """`pairs` as a heat map."""
        from rankdepth.display.group_figures import pairs_figure

        title = (
            odd_sentence(self._facing).partition(": its")[0]
            or "No list stands out as agreeing least"
        )
        label = f"items shared of the {self.settings['end']} {depth or self._depths[-1]:,}"
        return pairs_figure(title, self.pairs(depth), label)

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | ({"pairs": self.pairs()} if self.rankings.names[2:] else {})

    @property
    def _facing(self) -> Rankings:
        return self.rankings.reversed() if self.settings["end"] == "bottom" else self.rankings

    @property
    def _depths(self) -> list[int]:
        """The round depths of the answer."""
        table = self.summary()
        depths = table["depth"][(table["depth"] <= self.n_items / 4) | (table.index == 0)]
        tens = depths[depths.isin(10 ** np.arange(1, 8))]
        return list((tens if len(tens) else depths).tail(3))

    def _headline(self) -> dict[str, Any]:
        return {"rbo": self.rbo(), **self.tables()}

    def _shared(self, name: str | None) -> Floats:
        shared = self.group("overlap")["shared"]
        if name is None:
            return np.asarray(shared.values.mean(axis=0))
        check_choice("name", name, list(index_of(shared["list"])))
        return np.asarray(shared.sel(list=name).values)


def overlap(rankings: Rankings, *, end: Literal["top", "bottom"] = "top") -> Overlap:
    """Count the items that each list shares with the first, at every depth.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists.
    end : {"top", "bottom"}
        The end from which depth is counted.

    Returns
    -------
    Overlap

    Examples
    --------
    >>> import rankdepth as rd
    >>> lists = rd.Rankings.from_orders({"a": list("uvwxyz"), "b": list("vuzxyw")})
    >>> float(rd.overlap(lists).at(3))
    2.0
    """
    check_rankings(rankings)
    check_choice("end", end, ("top", "bottom"))
    lists = rankings.reversed() if end == "bottom" else rankings
    first, *others = (Spans.of(lists, row) for row in range(len(lists.names)))
    shared = np.array([shared_by_depth(first, other, deepest(lists)) for other in others])
    coords = {"list": coordinate(lists.names[1:]), "depth": np.arange(1, shared.shape[1] + 1)}
    group = xr.Dataset({"shared": (("list", "depth"), shared)}, coords)
    return Overlap.build(rankings, {"overlap": group}, {"end": end})
