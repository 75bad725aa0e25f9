"""Put lists, as they were given, on one set of items."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Bools, Floats, Ints, count_ahead
from rankdepth.data.files.cells import (
    as_labels,
    blank,
    folded,
    is_total,
    read_labels,
    read_numbers,
    written_ranks,
)
from rankdepth.data.files.directions import check_direction
from rankdepth.data.files.guesses import Guess
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, check_choice, check_count, counted, listing

Duplicates = Literal["error", "best"]

MIN_ITEMS = 3
CUT_OFF = (
    "The lists look cut off at a threshold. Keeping only the items that they share discards most "
    "of the evidence, and makes a depth too low. Say how many items were tested, with --n-items "
    "(n_items=)."
)


class Column(NamedTuple):
    """One list as it was given. The lowest key is best, and NaN is missing."""

    name: str
    items: pd.Index
    keys: Floats
    #: The scores as they were given, if there were any.
    scores: Floats | None = None


def order_column(table: Table, cells: pd.Series, name: str) -> Column:
    """A list from its items, best first. Blanks at its end only pad it to its neighbours."""
    # R pads with NA. One NA may be an item, and several in a row cannot be.
    padding = cells.isin(["NA"]).to_numpy() & (cells.iloc[-2:].tolist() == ["NA", "NA"])
    filled = np.flatnonzero(~blank(cells) & ~padding)
    if not len(filled):
        raise InputError(f"The list {name!r} is empty.")
    (codes,), labels = read_labels(table, cells.iloc[: filled[-1] + 1])
    return Column(name, labels[codes], np.arange(len(codes), dtype=float))


def score_column(
    table: Table, items: pd.Series, cells: pd.Series, name: str, ascending: bool, absolute: bool
) -> Column:
    """A list from its items and their scores."""
    items, cells = _with_items(table, items, cells)
    (codes,), labels = read_labels(table, items)
    scores = written_ranks(cells)
    if scores is None:
        scores = read_numbers(table, cells)
    else:
        ascending = True
        table.notes.append(f"{str(cells.name)!r} holds ranks; those in one band are tied.")
    if not absolute:
        check_direction(table, cells, scores, ascending)
    if is_total(last := labels[codes[-1]]):
        table.warnings.append(f"The last row of {table.source}, {last!r}, is ranked as an item.")
    keys = np.abs(scores) if absolute else scores
    return Column(name, labels[codes], keys if ascending else -keys, scores)


def signed_column(
    table: Table, items: pd.Series, p_values: pd.Series, signs: pd.Series, name: str
) -> Column:
    """A list whose score is −log10 of a p-value, with the sign of another column."""
    items, p_values, signs = _with_items(table, items, p_values, signs)
    (codes,), labels = read_labels(table, items)
    p, sign = read_numbers(table, p_values), np.sign(read_numbers(table, signs))
    logged = "log" in simplified(p_values.name) and not ((p < 0).any() and (p > 0).any())
    if not logged and (outside := (p < 0) | (p > 1)).any():
        Guess.P_OR_LOG.doubt(table, place=table.place(p_values, int(outside.argmax())))
    if not (sign < 0).any():
        raise InputError(
            f"The column {str(signs.name)!r} of {table.source} has no negative value, so it gives "
            "no direction. For --sign, name a log fold change or a signed statistic."
        )
    if logged:
        table.notes.append(f"{str(p_values.name)!r} holds logarithms already.")
    scores = sign * np.abs(p if logged else np.log10(np.maximum(p, 5e-324))) + 0.0
    return Column(name, labels[codes], -scores, scores)


def align(
    lists: Sequence[Column],
    n_items: int | None,
    duplicates: Duplicates,
    notes: Iterable[str] = (),
    doubts: Iterable[str] = (),
    expect_overlap: bool = True,
) -> dict[str, Any]:
    """The fields of `Rankings`: the lists on one set of items, and whatever that dropped."""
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
    scored = any(each.scores is not None for each in lists)
    scores = np.full(ahead.shape, np.nan) if scored else None
    for i, each in enumerate(lists):
        own, codes = codes[: len(each.items)], codes[len(each.items) :]
        ahead[i, own] = count_ahead(each.keys)
        if scores is not None and each.scores is not None:
            scores[i, own] = each.scores
    shared = (ahead >= 0).all(axis=0)
    partly = None
    if n_items is None:
        doubts += [CUT_OFF] * (expect_overlap and _look_cut_off(lists, ahead, shared))
        partly = _partly_measured(items, ahead, scores, shared)
        doubts += _check_overlap(lists, int(shared.sum())) * expect_overlap
        for each, row in zip(lists, ahead, strict=True):
            if len(dropped := items[(row >= 0) & ~shared]):
                count = counted(len(dropped), "item")
                notes.append(
                    f"Dropped {count} of {each.name!r} that another list lacks: "
                    f"{listing(dropped, 3)}."
                )
        items, ahead = items[shared], np.array([count_ahead(row) for row in ahead[:, shared]])
        scores = None if scores is None else scores[:, shared]
    elif len(items) > n_items:
        raise InputError(
            f"n_items is {n_items:,}, but the lists name {len(items):,} different items."
        )
    elif hint := _case_hint(lists, int(shared.sum())):
        doubts.append(hint)
    elif np.all((ahead >= 0).sum(axis=0) < 2):
        doubts.append(f"No item is in two of the lists: {_samples(lists)}.")

    n_items = int(n_items or len(items))
    listed = (ahead >= 0).sum(axis=1)
    n_ranked = np.where(listed < n_items, listed, ahead.max(axis=1))
    if not n_ranked.all():
        raise InputError(
            f"All items of {names[n_ranked.argmin()]!r} are tied, so it ranks nothing."
        )
    ahead = np.where(ahead < 0, listed[:, None], ahead)
    partial = bool((listed < n_items).any())
    fields = {"items": as_labels(items), "names": tuple(names), "ahead": ahead, "partial": partial}
    fields["partly"] = partly
    for name, row, top, size in zip(names, ahead, n_ranked, listed, strict=True):
        tail = f" Its last {size - top:,} count as unranked." if size - top > 1 else ""
        if share := tied_share(row[row < size]):
            notes.append(f"{share:.1%} of the items of {name!r} are tied.{tail}")
    said = {"notes": tuple(dict.fromkeys(notes)), "warnings": tuple(dict.fromkeys(doubts))}
    return (
        fields | said | {"n_ranked": tuple(n_ranked.tolist()), "n_items": n_items, "values": scores}
    )


def _partly_measured(items: Any, ahead: Ints, scores: Any, shared: Bools) -> xr.Dataset | None:
    """The items in two or more lists but not in all, with their ranks among those that are."""
    some = ~shared & ((ahead >= 0).sum(axis=0) >= 2)
    if not some.any():
        return None
    ranks = [np.searchsorted(np.sort(row[shared]), row[some]) + 1 for row in ahead]
    variables = {"rank": np.where(ahead[:, some] < 0, np.nan, ranks)}
    variables |= {} if scores is None else {"score": scores[:, some]}
    labels = {"item": as_labels(items[some]).to_numpy()}
    return xr.Dataset({name: (("list", "item"), x) for name, x in variables.items()}, labels)


def _look_cut_off(lists: Sequence[Column], ahead: Ints, shared: Bools) -> bool:
    """Whether the lists hold only what passed a threshold.

    Then the items that another list lacks lie low in their own, or all p-values are small.
    """
    if all(len(c.keys) >= 20 and 0 <= c.keys.min() < 1e-3 < c.keys.max() <= 0.1 for c in lists):
        return True
    for row in ahead:
        places = (row[(row >= 0) & ~shared] + 0.5) / (row >= 0).sum()
        if len(places) >= max(0.05 * (row >= 0).sum(), 4) and (
            (places.mean() - 0.5) * np.sqrt(12 * len(places)) > 3 and places.mean() > 0.55
        ):
            return True
    return False


def tied_share(ahead: Ints) -> float:
    """The share of items that have the same rank as another."""
    return float(np.mean(np.bincount(ahead)[ahead] > 1))


def _with_items(table: Table, items: pd.Series, *columns: pd.Series) -> list[pd.Series]:
    """The rows that name an item."""
    if (unnamed := blank(items)).any() and not unnamed.all():
        first = table.place(items, int(unnamed.argmax()))
        table.warnings.append(f"Dropped {counted(unnamed.sum(), 'row')} with no item: see {first}.")
        return [cells[~unnamed] for cells in (items, *columns)]
    return [items, *columns]


def _clean(column: Column, duplicates: Duplicates, notes: list[str]) -> Column:
    name, items, keys, scores = column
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
                'To keep the best of each, use --duplicates best (duplicates="best"). '
                "If the file is a long table, name its lists' column with --list-column."
            )
        notes.append(f"Kept the best entry of the items that {name!r} repeats: {names}.")
    kept = order[~repeated]
    return Column(name, items[kept], keys[kept], None if scores is None else scores[kept])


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
    hint = (
        hint or "If these are top-k lists, say how many items there are with --n-items (n_items=)."
    )
    message = f"The lists share only {counted(n_shared, 'item')}: {_samples(lists)}. {hint}"
    if n_shared < MIN_ITEMS:
        raise InputError(message)
    return [message]


def _samples(lists: Sequence[Column]) -> str:
    """Items that not every list has."""
    common = set.intersection(*(set(each.items) for each in lists))
    own = {each.name: each.items[~each.items.isin(common)] for each in lists[:4]}
    return "; ".join(
        f"{name!r} has {listing(items, 3)}" for name, items in own.items() if len(items)
    )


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
