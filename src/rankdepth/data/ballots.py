"""Ranked ballots, single choices, and choices of the best and the worst."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.files.advice import with_tried_advice
from rankdepth.data.files.ballot_columns import (
    USUAL_NAMES,
    BallotColumns,
    read_entries,
)
from rankdepth.data.files.preflib import is_preflib, read_preflib
from rankdepth.data.files.tables import (
    FileOptions,
    FilePath,
    FrameOptions,
    frame_with_options,
    header_hints,
    read_table,
    refuse_options,
    split_options,
)
from rankdepth.data.files.vote_columns import named_labels
from rankdepth.data.labels import as_labels
from rankdepth.errors import InputError, check_flag, counted
from rankdepth.findings import Finding, Input, Note


class _FrameOptions(BallotColumns, FrameOptions):
    pass


class _ReadOptions(BallotColumns, FileOptions):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Ballots(Input):
    """Choices among sets of items. Build them with `from_orders`, `from_frame` or `read_ballots`.

    A ballot has an entry for each item on offer: first those that it ranks, best first, then the
    rest, and last the one that it calls worst, if it does.
    """

    items: pd.Index
    #: By entry, the item's place in `items`.
    item: Ints
    #: By ballot: its entries, how many of them it ranks, whether it names a worst, and its weight.
    size: Ints
    n_ranked: Ints
    has_worst: Bools
    weight: Floats
    #: By ballot, whichever were given of "rater", "group" and "time", which is a number.
    details: pd.DataFrame
    findings: tuple[Finding, ...] = ()
    #: By entry, whether it is ranked, and tied with the one before it. None if none is.
    tied: Bools | None = None

    @classmethod
    def from_orders(
        cls,
        orders: Iterable[Sequence[Any]],
        *,
        top_k: bool = False,
        weights: Sequence[float] | None = None,
    ) -> "Ballots":
        """From lists of items, best first.

        Parameters
        ----------
        orders : iterable of sequences
            A list for each ballot. An inner list holds items that are tied.
        top_k : bool
            Whether every item was on offer, so that one that a ballot leaves out ranks below the
            rest. By default a ballot says nothing of such an item.
        weights : sequence of float, optional
            How many ballots each stands for.

        Returns
        -------
        Ballots

        Examples
        --------
        >>> Ballots.from_orders([["a", ["b", "c"], "d"], ["c", "d"]])
        Ballots: 2 ballots on 4 items
        """
        if isinstance(orders, pd.DataFrame | Mapping | str):
            raise InputError(
                "Give a list of ballots, each best first. For a table, use from_frame."
            )
        lists = list(orders)
        if any(isinstance(x, str | Set | Mapping) or not isinstance(x, Iterable) for x in lists):
            raise InputError("Each ballot must be a sequence of items, best first.")
        places = [
            [own if isinstance(own, list | tuple | Set) else [own] for own in x] for x in lists
        ]
        lists = [[item for own in order for item in own] for order in places]
        cells = [item for order in lists for item in order]
        sizes = list(map(len, lists))
        if any(isinstance(item, list | tuple | Set) for item in cells):
            raise InputError("A tie is a list of items, and holds no further list.")
        if weights is not None and len(weights) != len(lists):
            raise InputError(f"There are {len(lists):,} ballots and {len(weights):,} weights.")
        frame = pd.DataFrame({"ballot": np.repeat(np.arange(len(lists)), sizes) + 1})
        frame["item"] = pd.Series(cells, dtype=object)
        frame["place"] = [i for order in places for i, own in enumerate(order, 1) for _ in own]
        frame["weight"] = 1 if weights is None else np.repeat(weights, sizes)
        return cls.from_frame(frame, weight="weight", top_k=check_flag("top_k", top_k))

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **columns: Unpack[_FrameOptions]) -> "Ballots":
        """From a long table or a wide one.

        Parameters
        ----------
        frame : DataFrame
            A row for each ballot and item, or a row for each ballot.
        **columns
            For a long table: `ballot` and `item`, with `place` or with `best` and maybe `worst`.
            For a wide one: `places`, the columns that hold the first, second, … item; or `items`,
            the columns that each hold one item's place; or `rows="items"`, for a column for each
            ballot. For any: `weight`, `rater`, `group`, `top_k` and `ignore`. `ascending` says
            whether the lowest number wins, and `zero` whether 0 is "first" or "unranked".

        Returns
        -------
        Ballots

        Examples
        --------
        >>> Ballots.from_frame(pd.DataFrame({"tea": [1, 2], "milk": [2, 1]}), items=["tea", "milk"])
        Ballots: 2 ballots on 2 items
        """
        return cls(**read_entries(*frame_with_options(frame, columns))).announced()

    @property
    def n_ballots(self) -> int:
        """The number of ballots, with their weights."""
        return round(float(self.weight.sum()))

    @cached_property
    def starts(self) -> Ints:
        """By ballot, its first entry."""
        return np.cumsum(self.size) - self.size

    @property
    def levels(self) -> tuple[Ints, Ints]:
        """By entry, the first entry of its tie and the first after that. It may be alone in it."""
        begins = np.ones(len(self.item), bool) if self.tied is None else ~self.tied
        edges = np.append(np.flatnonzero(begins), len(begins))
        level = np.cumsum(begins)
        return edges[level - 1], edges[level]

    @property
    def in_tie(self) -> Bools:
        """By entry, whether it is ranked together with another."""
        first, after = self.levels
        return after - first > 1

    @property
    def ballots_by_item(self) -> Ints:
        """The number of ballots that offered each item."""
        return np.bincount(self.item, np.repeat(self.weight, self.size)).round().astype(np.int64)

    def take(self, ballots: Bools) -> "Ballots":
        """The ballots that are marked, with only the items that they offer."""
        return self.rows(np.flatnonzero(ballots))

    def rows(self, ballots: Ints) -> "Ballots":
        """The ballots with these numbers, with only the items that they offer."""
        own = {n: getattr(self, n)[ballots] for n in ("size", "n_ranked", "has_worst", "weight")}
        details = self.details.iloc[ballots].reset_index(drop=True)
        size = own["size"]
        entries = np.repeat(self.starts[ballots] - np.cumsum(size) + size, size)
        entries += np.arange(len(entries))
        used, item = np.unique(self.item[entries], return_inverse=True)
        items = self.items[used]
        tied = self.tied[entries] if self.tied is not None and self.tied[entries].any() else None
        return replace(self, items=items, item=item, details=details, tied=tied, **own)

    @property
    def groups(self) -> list[Any]:
        """The groups that have names."""
        return named_labels(self.details["group"].unique() if "group" in self.details else ())

    def by_group(self) -> dict[Any, "Ballots"]:
        """Each group's ballots."""
        if "group" not in self.details:
            raise InputError("These ballots have no groups. Name their column with --group.")
        group = self.details["group"]
        return {name: self.take((group == name).to_numpy()) for name in self.groups}

    def pair_entries(self) -> tuple[Ints, Ints, Ints]:
        """For each pair whose order a ballot tells: the winner's entry, the loser's, the ballot."""
        ballot = np.repeat(np.arange(len(self.size)), self.size)
        place = np.arange(len(ballot)) - self.starts[ballot]
        size = self.size[ballot]
        ranked = place < self.n_ranked[ballot]
        below = self.starts[ballot] + size - self.levels[1]
        beaten = np.where(ranked, below, self.has_worst[ballot] & (place < size - 1))
        limits.check_limit("pairs", beaten.sum(), limits.VOTES // 4, "Use plackett_luce alone.")
        winner = np.repeat(np.arange(len(ballot)), beaten)
        later = np.arange(len(winner)) - np.repeat(np.cumsum(beaten) - beaten, beaten)
        return winner, (np.cumsum(self.size) - 1)[ballot[winner]] - later, ballot[winner]

    def to_comparisons(self) -> Comparisons:
        """Every pair whose order a ballot tells, as a vote. Each ballot is its own rater."""
        winner, loser, ballot = self.pair_entries()
        weight = self.weight if (self.weight % 1).any() else self.weight.astype(np.int64)
        who = self.details.get("rater", pd.Series(np.arange(len(weight)) + 1))
        details = self.details.drop(columns="time", errors="ignore").assign(rater=who)
        details = details.iloc[ballot].reset_index(drop=True)
        broken = Note.PAIRS(
            f"For Elo, the ballots were broken into {counted(len(ballot), 'pair')}."
        )
        return Comparisons(
            self.items, self.item[winner], self.item[loser], np.outer(weight[ballot], [1, 0, 0]),
            False, False, details.astype("category"), pd.DataFrame(index=details.index),
            (*self.findings, broken),
        )  # fmt: skip

    def to_dataset(self) -> xr.Dataset:
        """The ballots, as a result stores them."""
        own = {n: ("ballot", getattr(self, n)) for n in ("size", "n_ranked", "has_worst", "weight")}
        for name, cells in self.details.items():
            own[name] = "ballot", (cells if name == "time" else as_labels(cells)).to_numpy()
        if self.tied is not None:
            own["tied"] = "entry", self.tied
        return xr.Dataset(own | {"offered": ("entry", self.item)}, {"item": self.items.to_numpy()})

    @classmethod
    def from_dataset(cls, data: xr.Dataset) -> "Ballots":
        """The ballots that a result stored."""
        own = (data[n].values for n in ("offered", "size", "n_ranked", "has_worst", "weight"))
        given = {n: data[n].values.tolist() for n in ("rater", "group", "time") if n in data}
        item, size, n_ranked, has_worst, weight = own
        details = pd.DataFrame(given, pd.RangeIndex(len(size)))
        items = as_labels(data["item"].values.tolist())
        tied = data["tied"].values if "tied" in data else None
        return cls(items, item, size, n_ranked, has_worst, weight, details, tied=tied)

    def __repr__(self) -> str:
        return f"Ballots: {counted(self.n_ballots, 'ballot')} on {len(self.items):,} items"


@with_tried_advice
def read_ballots(path: FilePath, **options: Unpack[_ReadOptions]) -> Ballots:
    """Read ballots from a table, or from one of PrefLib's order files.

    Parameters
    ----------
    path : path
        Delimited text, .xlsx, JSON, Parquet, or .soc, .soi, .toc or .toi.
    **options
        The columns, as for `Ballots.from_frame`, and how to read the file, as for `read_rankings`.

    Returns
    -------
    Ballots

    Examples
    --------
    >>> read_ballots("examples/simulated_ballots.csv")
    Ballots: 60 ballots on 6 items
    """
    file_options, given = split_options(options)
    if is_preflib(path):
        table = read_preflib(path, file_options, bool(given.get("top_k")))
        refuse_options(given, "A PrefLib file", sorted(given.keys() - {"top_k"}))
        return Ballots(**read_entries(table, given | {"weight": "weight"})).announced()
    wide = [*(given.get("places") or ()), *(given.get("items") or ())]
    table = read_table(path, [*USUAL_NAMES, *header_hints(given), *wide], file_options)
    return Ballots(**read_entries(table, given)).announced()
