"""Two or more rankings of the same items."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Floats, Ints, count_ahead
from rankdepth.data.cells import as_labels, folded, read_labels, read_numbers, written_ranks
from rankdepth.data.layout import simplified
from rankdepth.data.tables import Table, frame_table
from rankdepth.errors import InputError, check_choice, check_count, counted, listing, warn

Duplicates = Literal["error", "best"]

MIN_ITEMS = 3
_LOW_IS_GOOD = ("pval", "padj", "qval", "fdr", "adjp", "rank", "position")


@dataclass(frozen=True, eq=False, repr=False)
class Rankings:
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
    #: How the input was read, and what was dropped.
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_orders(
        cls,
        orders: Mapping[Any, Iterable[Any]] | Sequence[Iterable[Any]] | pd.DataFrame,
        *,
        n_items: int | None = None,
        duplicates: Duplicates = "error",
    ) -> "Rankings":
        """From lists of items, best first.

        Items that some list lacks are dropped and counted. With `n_items`, the lists are the tops
        of that many items, and an unlisted item ranks below the listed ones.

        >>> Rankings.from_orders({"a": ["x", "y", "z"], "b": ["y", "x", "z"]}).n_items
        3
        """
        lists = []
        for name, order in _named(orders):
            if isinstance(order, str | bytes | Set | Mapping) or not isinstance(order, Iterable):
                raise InputError(f"The list {name!r} must be a sequence of items, best first.")
            cells = pd.Series(list(order), name=name, dtype=object)
            lists.append(order_column(Table(cells.to_frame(), "the lists"), cells, name))
        return align(lists, n_items, duplicates)

    @classmethod
    def from_scores(
        cls,
        frame: pd.DataFrame | Mapping[Any, Any],
        *,
        ascending: bool = False,
        absolute: bool = False,
        n_items: int | None = None,
        duplicates: Duplicates = "error",
    ) -> "Rankings":
        """From a row per item and a column per list, or a mapping of Series by item.

        The highest score is best unless `ascending`. With `absolute`, signs are ignored.
        """
        lists, doubts = [], []
        for name, scores in _named(frame):
            cells = pd.Series(scores).rename(name)
            table = frame_table(cells.to_frame())
            items = pd.Series(cells.index.to_flat_index(), name="index")
            lists.append(score_column(table, items, cells, name, ascending, absolute))
            doubts += table.warnings
        return align(lists, n_items, duplicates, doubts=doubts)

    @classmethod
    def from_ranks(
        cls,
        frame: pd.DataFrame | Mapping[Any, Any],
        *,
        n_items: int | None = None,
        duplicates: Duplicates = "error",
    ) -> "Rankings":
        """From a row per item and a column of ranks per list. The lowest rank is best."""
        return cls.from_scores(frame, ascending=True, n_items=n_items, duplicates=duplicates)

    @classmethod
    def from_ratings(cls, ratings: pd.DataFrame | Mapping[Any, Any]) -> "Rankings":
        """From named results of `elo` or `bradley_terry`, or the table of `ratings_by_group`."""
        return cls.from_scores(
            {
                name: each if isinstance(each, pd.Series) else getattr(each, "ratings", each)
                for name, each in _named(ratings)
            }
        )

    @property
    def ranks(self) -> pd.DataFrame:
        """Each item's rank in each list. 1 is best, and tied items share their best rank."""
        ranks = pd.DataFrame(self.ahead.T + 1, self.items.rename("item"), list(self.names))
        return ranks.where(ranks <= np.array(self.n_ranked)) if self.partial else ranks

    @property
    def tied_share(self) -> pd.Series:
        """By list, the share of its listed items that tie with another."""
        shares = []
        for ahead, n_ranked in zip(self.ahead, self.n_ranked, strict=True):
            listed = ahead[ahead < n_ranked] if self.partial else ahead
            shares.append(np.mean(np.bincount(listed)[listed] > 1))
        return pd.Series(shares, list(self.names), name="tied_share")

    def select(self, *names: str) -> "Rankings":
        """These lists, in this order, so that the first is the reference."""
        for name in names:
            check_choice("A list's name", name, self.names)
        if len(set(names)) < max(len(names), 2):
            raise InputError(f"Select two or more different lists; got {listing(names)}.")
        rows = [self.names.index(name) for name in names]
        n_ranked = tuple(self.n_ranked[row] for row in rows)
        return _in_order(replace(self, names=names, ahead=self.ahead[rows], n_ranked=n_ranked))

    def reversed(self) -> "Rankings":
        """The same lists, worst first."""
        if self.partial:
            raise InputError("Top-k lists have no bottom end. Give the whole lists.")
        ahead = np.array([count_ahead(-row) for row in self.ahead])
        return replace(self, ahead=ahead, n_ranked=tuple(ahead.max(axis=1).tolist()))

    def to_dataset(self) -> xr.Dataset:
        """The lists, as a result stores them."""
        return xr.Dataset(
            {
                "rank": (("list", "item"), self.ahead + 1),
                "n_ranked": ("list", list(self.n_ranked)),
                "n_items": self.n_items,
                "partial": self.partial,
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
        )

    def __repr__(self) -> str:
        return f"Rankings of {counted(self.n_items, 'item')} by {listing(self.names)}"


class Column(NamedTuple):
    """One list as it was given. The lowest key is best, and NaN is missing."""

    name: str
    items: pd.Index
    keys: Floats


def order_column(table: Table, cells: pd.Series, name: str) -> Column:
    """A list from its items, best first. Blanks at its end only pad it to its neighbours."""
    filled = np.flatnonzero(cells.notna() & ~cells.isin([""]))
    if not len(filled):
        raise InputError(f"The list {name!r} is empty.")
    (codes,), labels = read_labels(table, cells.iloc[: filled[-1] + 1])
    return Column(name, labels[codes], np.arange(len(codes), dtype=float))


def score_column(
    table: Table, items: pd.Series, cells: pd.Series, name: str, ascending: bool, absolute: bool
) -> Column:
    """A list from its items and their scores."""
    (codes,), labels = read_labels(table, items)
    scores = written_ranks(cells)
    if scores is None:
        scores = read_numbers(table, cells)
    else:
        ascending = True
        table.notes.append(f"{str(cells.name)!r} holds ranks; those in one band are tied.")
    if not ascending and (kind := _looks_low_is_good(str(cells.name), scores)):
        table.warnings.append(
            f"The column {str(cells.name)!r} of {table.source} looks like {kind}, but its highest "
            "value is read as best. If the lowest is best, use --ascending (ascending=True)."
        )
    if folded(last := labels[codes[-1]]) in ("total", "grand total", "sum", "mean", "average"):
        table.warnings.append(f"The last row of {table.source}, {last!r}, is ranked as an item.")
    scores = np.abs(scores) if absolute else scores
    return Column(name, labels[codes], scores if ascending else -scores)


def align(
    lists: Sequence[Column],
    n_items: int | None,
    duplicates: Duplicates,
    notes: Iterable[str] = (),
    doubts: Iterable[str] = (),
) -> Rankings:
    """Put lists on one set of items, and record whatever that drops."""
    check_choice("duplicates", duplicates, ("error", "best"))
    notes, doubts, names = list(notes), list(doubts), [each.name for each in lists]
    if len(set(names)) < max(len(names), 2):
        raise InputError(
            f"Give two or more lists with different names; got {listing(names) or 'none'}."
        )
    limits.check_limit("lists", len(lists), limits.LISTS, "Analyse them in groups.")
    longest = max(len(each.items) for each in lists)
    if n_items is not None:
        longest = max(longest, check_count("n_items", n_items, MIN_ITEMS))
    limits.check_limit("items", longest, limits.RANKED_ITEMS, "Filter the items first.")
    lists = [_clean(each, duplicates, notes) for each in lists]
    if len({each.items.dtype for each in lists}) > 1:
        lists = [each._replace(items=as_labels(map(str, each.items))) for each in lists]

    codes, items = pd.factorize(np.concatenate([each.items.to_numpy() for each in lists]))
    ahead = np.full((len(lists), len(items)), -1)
    for row, each in zip(ahead, lists, strict=True):
        row[codes[: len(each.items)]], codes = count_ahead(each.keys), codes[len(each.items) :]
    shared = (ahead >= 0).all(axis=0)
    if n_items is None:
        doubts += _check_overlap(lists, int(shared.sum()))
        for each, row in zip(lists, ahead, strict=True):
            if len(dropped := items[(row >= 0) & ~shared]):
                count = counted(len(dropped), "item")
                notes.append(
                    f"Dropped {count} of {each.name!r} that another list lacks: "
                    f"{listing(dropped, 3)}."
                )
        items, ahead = items[shared], np.array([count_ahead(row) for row in ahead[:, shared]])
    elif len(items) > n_items:
        raise InputError(
            f"n_items is {n_items:,}, but the lists name {len(items):,} different items."
        )
    elif hint := _case_hint(lists, int(shared.sum())):
        doubts.append(hint)

    n_items = int(n_items or len(items))
    listed = (ahead >= 0).sum(axis=1)
    n_ranked = np.where(listed < n_items, listed, ahead.max(axis=1))
    if not n_ranked.all():
        raise InputError(
            f"All items of {names[n_ranked.argmin()]!r} are tied, so it ranks nothing."
        )
    ahead = np.where(ahead < 0, listed[:, None], ahead)
    partial = bool((listed < n_items).any())
    rankings = Rankings(
        as_labels(items), tuple(names), ahead, tuple(n_ranked.tolist()), n_items, partial
    )
    for (name, share), top, size in zip(rankings.tied_share.items(), n_ranked, listed, strict=True):
        tail = f" Its last {size - top:,} count as unranked." if size - top > 1 else ""
        notes += [f"{share:.1%} of the items of {name!r} are tied.{tail}"] * bool(share)
    doubts = list(dict.fromkeys(doubts))
    warn(doubts)
    return _in_order(replace(rankings, notes=tuple(dict.fromkeys(notes)), warnings=tuple(doubts)))


def _named(lists: Any) -> list[tuple[str, Any]]:
    if isinstance(lists, Mapping | pd.DataFrame):
        return [(str(name), values) for name, values in lists.items()]
    if isinstance(lists, list | tuple | np.ndarray):
        return [(f"list {i + 1}", values) for i, values in enumerate(lists)]
    raise InputError(f"Expected a DataFrame or a mapping of lists, got {type(lists).__name__}.")


def _in_order(rankings: Rankings) -> Rankings:
    """Sort the items by rank, so that nothing later can depend on the order of the rows."""
    order = np.lexsort(rankings.ahead[::-1])
    return replace(rankings, items=rankings.items[order], ahead=rankings.ahead[:, order])


def _clean(column: Column, duplicates: Duplicates, notes: list[str]) -> Column:
    name, items, keys = column
    if (missing := np.isnan(keys)).all():
        raise InputError(f"The list {name!r} has no scores.")
    if missing.any():
        notes.append(
            f"Dropped {counted(missing.sum(), 'missing score')} of {name!r}: "
            f"{listing(items[missing], 3)}."
        )
    order = np.argsort(keys, kind="stable")[: len(keys) - missing.sum()]
    repeated = items[order].duplicated()
    if repeated.any():
        names = listing(items[order][repeated].unique())
        if duplicates == "error":
            raise InputError(
                f"The list {name!r} repeats {names}. "
                'To keep the best of each, use --duplicates best (duplicates="best").'
            )
        notes.append(f"Kept the best entry of the items that {name!r} repeats: {names}.")
    return Column(name, items[order[~repeated]], keys[order[~repeated]])


def _check_overlap(lists: Sequence[Column], n_shared: int) -> list[str]:
    shortest = min(lists, key=lambda each: len(each.items))
    if len(shortest.items) < MIN_ITEMS:
        raise InputError(
            f"The list {shortest.name!r} has only {counted(len(shortest.items), 'item')}, "
            f"and at least {MIN_ITEMS} are needed."
        )
    hint = _case_hint(lists, n_shared)
    longest = max(len(each.items) for each in lists)
    if n_shared >= max(MIN_ITEMS, 0.75 * len(shortest.items), 0.4 * longest):
        return [hint] if hint else []
    samples = "; ".join(f"{each.name!r} has {listing(each.items, 3)}" for each in lists[:4])
    hint = (
        hint or "If these are top-k lists, say how many items there are with --n-items (n_items=)."
    )
    message = f"The lists share only {counted(n_shared, 'item')}: {samples}. {hint}"
    if n_shared < MIN_ITEMS:
        raise InputError(message)
    return [message]


def _case_hint(lists: Sequence[Column], n_shared: int) -> str:
    if n_shared == min(len(each.items) for each in lists):
        return ""
    alike = set.intersection(*(set(map(folded, each.items)) for each in lists))
    if len(alike) <= n_shared:
        return ""
    more = counted(len(alike) - n_shared, "label")
    return (
        f"{more} would match but for case or encoding: labels that differ only in case are "
        "different items."
    )


def _looks_low_is_good(name: str, scores: Floats) -> str:
    values, name = scores[np.isfinite(scores)], simplified(name)
    if len(values) < MIN_ITEMS or values.min() < 0 or "log" in name:
        return ""
    named = name in ("p", "q") or any(word in name for word in _LOW_IS_GOOD)
    if values.max() <= 1:
        # P-values reach over many orders of magnitude, and scores between 0 and 1 do not.
        tiny = np.mean((values > 0) & (values < 1e-4)) > max(0.01, 1 / len(values))
        return "p-values" if (named and "pagerank" not in name) or tiny else ""
    own_ranks = np.abs(np.sort(values) - np.arange(1, len(values) + 1)).mean() <= 0.02 * len(values)
    whole = np.all(values % 0.5 == 0)
    return (
        "ranks"
        if whole and (named or (own_ranks and values.min() >= 1 and "score" not in name))
        else ""
    )
