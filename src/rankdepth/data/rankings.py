"""Two or more rankings of the same items."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, Ints, count_ahead
from rankdepth.data.alignment import NItems, align, tied_share
from rankdepth.data.files.cells import is_numeric
from rankdepth.data.files.list_cells import Column, Duplicates, directed, order_column, score_column
from rankdepth.data.files.tables import Table, as_pandas, frame_table
from rankdepth.data.labels import as_labels
from rankdepth.errors import InputError, check_choice, check_kind, counted, listing
from rankdepth.findings import Finding, Input


@dataclass(frozen=True, eq=False, repr=False)
class Rankings(Input):
    """Lists over one set of items. The first list is the reference.

    Build one with `from_orders`, `from_ranks`, `from_scores` or `read_rankings`.
    """

    items: pd.Index
    names: tuple[str, ...]
    #: By list and item, the number of items that the list puts strictly ahead.
    ahead: Ints
    #: By list, the number of items above its unranked or tied tail.
    n_ranked: tuple[int, ...]
    #: The number of items there are, whether or not any list names them.
    n_items: int
    #: Whether some list names only its top items.
    partial: bool = False
    findings: tuple[Finding, ...] = ()
    #: By list and item, the scores as they were given. It is None if no list had any.
    values: Floats | None = None
    #: The `rank` and `score` of items that only some lists measured. `replicability` weighs them.
    partly: xr.Dataset | None = None

    @classmethod
    def from_orders(
        cls,
        orders: Mapping[Any, Iterable[Any]] | Sequence[Iterable[Any]] | pd.DataFrame,
        *,
        n_items: NItems = None,
        duplicates: Duplicates = "error",
    ) -> "Rankings":
        """From lists of items, best first.

        Parameters
        ----------
        orders : mapping, sequence or DataFrame
            Each list's items. A mapping or a frame also names the lists.
        n_items : int or "shared", optional
            The lists are the tops of this many items, and an unlisted item ranks below the listed
            ones. Otherwise items that some list lacks are dropped and counted. Where lists look
            cut off, that needs "shared".
        duplicates : {"error", "best"}
            What to do with an item that a list repeats.

        Returns
        -------
        Rankings

        Examples
        --------
        >>> Rankings.from_orders({"a": ["x", "y", "z"], "b": ["y", "x", "z"]}).n_items
        3
        """
        if isinstance(orders, pd.DataFrame) and _holds_ranks(orders):
            raise InputError("This table has items as its index. Use from_ranks or from_scores.")
        lists = []
        for name, order in _named(orders):
            if isinstance(order, str | bytes | Set | Mapping) or not isinstance(order, Iterable):
                raise InputError(f"The list {name!r} must be a sequence of items, best first.")
            if isinstance(order, pd.Series) and _holds_ranks(order.to_frame()):
                raise InputError(f"{name!r} has items as its index. Use from_ranks or from_scores.")
            cells = pd.Series(list(order), name=name, dtype=object)
            lists.append(order_column(Table(cells.to_frame(), "the lists"), cells, name))
        return aligned(lists, n_items, duplicates)

    @classmethod
    def from_scores(
        cls,
        frame: pd.DataFrame | Mapping[Any, Any],
        *,
        ascending: bool | Sequence[bool] | None = None,
        absolute: bool = False,
        n_items: NItems = None,
        duplicates: Duplicates = "error",
    ) -> "Rankings":
        """From each item's score in each list.

        Parameters
        ----------
        frame : DataFrame or mapping
            A row per item and a column per list, or a Series by item for each list.
        ascending : bool or sequence of bool, optional
            Whether the lowest score is best: for all lists, or for each. By default a list's name
            or its values settle that, and with no such sign the highest is best.
        absolute : bool
            Whether to rank by size, and ignore signs.
        n_items, duplicates : optional
            As for `from_orders`.

        Returns
        -------
        Rankings

        Examples
        --------
        >>> Rankings.from_scores(pd.DataFrame({"a": [0.2, 1.4, 3], "b": [2.5, 1, 3]})).n_items
        3
        """
        named = _named(pd.DataFrame(frame) if isinstance(frame, np.ndarray) else frame)
        directions = np.ravel(np.array(ascending))
        valid = directions.dtype == bool and len(directions) in (1, len(named))
        if ascending is not None and not valid:
            raise InputError(f"ascending must be a bool, or one for each list; got {ascending!r}.")
        lists = []
        findings = []
        for (name, scores), lowest in zip(named, cycle(directions.tolist())):
            cells = pd.Series(scores).rename(name)
            table = frame_table(cells.to_frame())
            items = pd.Series(cells.index.to_flat_index(), name="index")
            if not is_numeric(cells):
                raise InputError(
                    f"The scores of {name!r} are not numbers: {listing(cells[:3])}. If they are "
                    "the items, make them the index."
                )
            lists.append(score_column(table, items, cells, None, lowest, absolute))
            findings += table.findings
        return aligned(directed(lists), n_items, duplicates, findings)

    @classmethod
    def from_ranks(
        cls,
        frame: pd.DataFrame | Mapping[Any, Any],
        *,
        n_items: NItems = None,
        duplicates: Duplicates = "error",
    ) -> "Rankings":
        """From each item's rank in each list. The lowest rank is best.

        Parameters
        ----------
        frame : DataFrame or mapping
            A row per item and a column per list, or a Series by item for each list.
        n_items, duplicates : optional
            As for `from_orders`.

        Returns
        -------
        Rankings

        Examples
        --------
        >>> Rankings.from_ranks(pd.DataFrame({"a": [1, 2, 3], "b": [2, 1, 3]})).n_items
        3
        """
        lists = cls.from_scores(frame, ascending=True, n_items=n_items, duplicates=duplicates)
        return replace(lists, values=None)

    @classmethod
    def from_ratings(cls, ratings: pd.DataFrame | Mapping[Any, Any]) -> "Rankings":
        """From ratings of the same items, to ask how deep they agree.

        Parameters
        ----------
        ratings : mapping or DataFrame
            Named results of `elo` or `bradley_terry`, or the table of `ratings_by_group`.

        Returns
        -------
        Rankings

        Examples
        --------
        >>> import rankdepth as rd
        >>> votes = rd.simulate.survey(5, random_seed=1).data
        >>> Rankings.from_ratings({"slow": rd.elo(votes, k=4), "fast": rd.elo(votes)}).n_items
        5
        """
        by_list = {
            name: each if isinstance(each, pd.Series) else getattr(each, "ratings", each)
            for name, each in _named(ratings)
        }
        return cls.from_scores(by_list, ascending=False, n_items="shared")

    @property
    def ranks(self) -> pd.DataFrame:
        """Each item's rank in each list. 1 is best, and tied items share their best rank."""
        ranks = pd.DataFrame(self.ahead.T + 1, self.items.rename("item"), list(self.names))
        return ranks.where(ranks <= np.array(self.n_ranked)) if self.partial else ranks

    @property
    def scores(self) -> pd.DataFrame:
        """Each item's score as it was given, with a column for each list that has scores."""
        values = np.full(self.ahead.shape, np.nan) if self.values is None else self.values
        scores = pd.DataFrame(values.T, self.items.rename("item"), list(self.names))
        return scores.dropna(axis=1, how="all")

    def item_table(self) -> pd.DataFrame:
        """Each item's ranks, and beside them its scores."""
        return self.ranks.add_prefix("rank_").join(self.scores.add_prefix("score_"))

    @property
    def tied_share(self) -> pd.Series:
        """By list, the share of its listed items that tie with another."""
        shares = []
        for ahead, n_ranked in zip(self.ahead, self.n_ranked, strict=True):
            listed = ahead[ahead < n_ranked] if self.partial else ahead
            shares.append(tied_share(listed))
        return pd.Series(shares, list(self.names), name="tied_share")

    def select(self, *names: str) -> "Rankings":
        """These lists, in this order, so that the first is the reference."""
        for name in names:
            check_choice("A list's name", name, self.names)
        if len(set(names)) < max(len(names), 2):
            raise InputError(f"Select two or more different lists; got {listing(names)}.")
        rows = [self.names.index(name) for name in names]
        n_ranked = tuple(self.n_ranked[row] for row in rows)
        values = None if self.values is None else self.values[rows]
        partly = None if self.partly is None else self.partly.isel(list=rows)
        chosen = replace(self, names=names, ahead=self.ahead[rows], n_ranked=n_ranked)
        return _in_order(replace(chosen, values=values, partly=partly))

    def reversed(self) -> "Rankings":
        """The same lists, worst first."""
        if self.partial:
            raise InputError("Top-k lists have no bottom end. Give the whole lists.")
        ahead = np.array([count_ahead(-row) for row in self.ahead])
        return replace(self, ahead=ahead, n_ranked=tuple(ahead.max(axis=1).tolist()), partly=None)

    def to_dataset(self) -> xr.Dataset:
        """The lists, as a result stores them."""
        return xr.Dataset(
            {
                "rank": (("list", "item"), self.ahead + 1),
                "n_ranked": ("list", list(self.n_ranked)),
                "n_items": self.n_items,
                "partial": self.partial,
                **({} if self.values is None else {"score": (("list", "item"), self.values)}),
            },
            {"list": np.array(self.names, object), "item": self.items.to_numpy()},
        )

    @classmethod
    def from_dataset(cls, data: xr.Dataset) -> "Rankings":
        """The lists that a result stored."""
        return cls(
            as_labels(data["item"].values.tolist()),
            tuple(data["list"].values.tolist()),
            data["rank"].values - 1,
            tuple(data["n_ranked"].values.tolist()),
            int(data["n_items"]),
            bool(data["partial"]),
            values=data["score"].values if "score" in data else None,
        )

    def __repr__(self) -> str:
        return f"Rankings of {counted(self.n_items, 'item')} by {listing(self.names)}"


def check_rankings(value: Any) -> None:
    """Refuse anything but `Rankings`."""
    check_kind(value, Rankings, "Rankings.from_orders, Rankings.from_scores or read_rankings")


def aligned(
    lists: Sequence[Column],
    n_items: NItems,
    duplicates: Duplicates,
    findings: Iterable[Finding] = (),
    expect_overlap: bool = True,
    known_tops: bool = False,
) -> Rankings:
    """Make rankings of these lists, and give their warnings."""
    fields = align(lists, n_items, duplicates, findings, expect_overlap, known_tops)
    return _in_order(Rankings(**fields)).announced()


def _holds_ranks(frame: pd.DataFrame) -> bool:
    return frame.index.inferred_type == "string" and all(d.kind in "iuf" for d in frame.dtypes)


def _named(lists: Any) -> list[tuple[str, Any]]:
    lists = as_pandas(lists)
    if isinstance(lists, Mapping | pd.DataFrame):
        return [(str(name), values) for name, values in lists.items()]
    if isinstance(lists, list | tuple | np.ndarray):
        return [(f"list {i + 1}", values) for i, values in enumerate(lists)]
    raise InputError(f"Expected a DataFrame or a mapping of lists, got {type(lists).__name__}.")


def _in_order(rankings: Rankings) -> Rankings:
    """Sort the items by rank, so that nothing later can depend on the order of the rows."""
    order = np.lexsort(rankings.ahead[::-1])
    values = None if rankings.values is None else rankings.values[:, order]
    return replace(
        rankings, items=rankings.items[order], ahead=rankings.ahead[:, order], values=values
    )
