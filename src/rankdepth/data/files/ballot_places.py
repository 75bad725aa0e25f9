"""What the numbers on ballots mean, and what it means that an item has none."""

from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats, Ints, count_ahead
from rankdepth.data.files.directions import PLACES, has_far_zeros, which_end
from rankdepth.data.files.metrics import sense, words
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, check_choice, check_flag
from rankdepth.findings import Ask, Note, use

#: The place of an item that is only on offer.
OFFERED = 1e15
#: The place of the item that is called worst.
WORST = 2e15
#: So many standard errors settle what a place of 0 means.
_SURE = 3
#: Fewer ballots than this make no leader sure, under any reading.
_ENOUGH = 10
#: What survey software writes for no answer.
_CODES = (-999, -99, -98, -88, -77, -9, -1, 77, 88, 98, 99, 999, 9999)
_ORDERS = {"order", "preference", "pref", "choice", "placing", "placement", "standing"}


def without_codes(table: Table, values: Floats, ballot: Ints, n_items: int) -> Floats:
    """The values, with none where a code such as −99 stands among places."""
    coded = np.isin(values, _CODES) & ((values < 0) | (values > 2 * n_items))
    rest = np.where(coded, np.nan, values)
    whole = not np.any(rest % 1 > 0) and not np.any(rest < 1)
    if not (coded.any() and whole and are_places(rest, ballot, n_items)):
        return values
    table.add(Note.CODING(f"Among places, {values[coded][0]:g} is read as an empty cell."))
    return rest


def read_places(
    table: Table, name: Any, entries: pd.DataFrame, ascending: bool | None, zero: str | None
) -> Floats:
    """By entry a place, the lowest best, from its `ballot`, its `item` and its `value`.

    `name` is that of the values' column, if they have one.
    """
    values, ballot = entries["value"].to_numpy(), entries["ballot"].to_numpy()
    if zero is not None:
        check_choice("zero", zero, ("first", "unranked"))
    counted = are_places(values, ballot, entries["item"].nunique())
    lowest = _lowest_wins(table, name, counted) if ascending is None else ascending
    if check_flag("ascending", lowest) and (counted or set(words(name)) & set(PLACES)):
        if (bad := (values < 1) & (values != 0)).any():
            raise InputError(
                f"{table.source}, {table.unit} {table.frame.index[entries['row'][bad].iloc[0]]}: "
                f"{values[bad][0]:g} is not a place of 1 or more. Leave an item that was not "
                "ranked empty."
            )
        return np.nan_to_num(_without_zeros(table, entries, zero), nan=OFFERED)
    if zero is None and lowest and has_far_zeros(values, ballot):
        raise Ask.PLACE_ZERO(
            f"In {table.source}, a 0 lies far below the other numbers, and would win.",
            use("If it does", zero="first"),
            use("If it marks an item with no result", zero="unranked"),
        )
    if zero == "first" and not lowest:
        raise InputError("--zero first (zero=) is for numbers of which the lowest wins.")
    values = np.where((values == 0) & (zero == "unranked"), np.nan, values)
    table.add(Note.DIRECTION(f"The {'lowest' if lowest else 'highest'} number on a ballot wins."))
    keys = np.nan_to_num(values if lowest else -values, nan=np.inf)
    return np.where(np.isnan(values), OFFERED, count_ahead(keys) + 1.0)


def are_places(values: Floats, ballot: Ints, n_items: int) -> bool:
    """Whether nearly every ballot counts from 0 or 1, and none past the number of items."""
    least = pd.Series(values).groupby(ballot).min().dropna()
    given = values[~np.isnan(values)]
    return bool(len(given) and least.between(0, 1.5).mean() > 0.8 and given.max() <= 2 * n_items)


def _lowest_wins(table: Table, name: Any, counted: bool) -> bool:
    named = sense(name or "")
    scored = "score" in words(name)
    if named in ("lowest", "highest"):
        return named == "lowest"
    other = named == "unknown" and counted and not set(words(name)) & _ORDERS
    if counted != scored and named != "unclear" and not other:
        return counted
    what = "The numbers of" if name is None else f"{str(name)!r} in"
    raise which_end(f"{what} {table.source} may be places, times or points.", "wins")


def _without_zeros(table: Table, entries: pd.DataFrame, zero: str | None) -> Floats:
    values = entries["value"].to_numpy()
    if not (values == 0).any():
        return values
    if (zero or _meaning_of_zero(table, entries)) == "first":
        table.add(Note.CODING("Places count from 0."))
        return values + 1
    table.add(Note.CODING("A place of 0 means that the item was on offer, and not ranked."))
    return np.where(values == 0, OFFERED, values)


def _meaning_of_zero(table: Table, entries: pd.DataFrame) -> str:
    """Every ballot has a first place, and an item that is often first is seldom last."""
    placed, zeros = entries[entries["value"] > 0], entries[entries["value"] == 0]
    least = placed.groupby("ballot")["value"].min()
    if (~least.index.isin(zeros["ballot"])).mean() > 0.05:
        return "unranked"
    if (least >= 2).mean() > 0.05:
        return "first"
    lowness = placed["value"] - placed.groupby("ballot")["value"].transform("mean")
    offers = entries.dropna()
    marked = (offers["value"] == 0).astype(float)
    excess = (marked - marked.groupby(offers["ballot"]).transform("mean")).groupby(offers["item"])
    terms = (lowness * placed["item"].map(excess.sum())).groupby(placed["ballot"]).sum()
    z = terms.sum() / max(np.sqrt((terms**2).sum()), 1e-9)
    if abs(z) > _SURE:
        return "unranked" if z > 0 else "first"
    if placed.groupby("ballot").size().nunique() == 1 and len(zeros) >= 2 * len(least):
        return "unranked"
    raise Ask.PLACE_ZERO(
        f"In {table.source}, every ballot has a place of 0.",
        use("If that is the first place", zero="first"),
        use("If it marks an item that was not ranked", zero="unranked"),
    )


def ask_if_unlisted_matter(
    table: Table, entries: pd.DataFrame, weight: Floats, left_blank: bool
) -> None:
    """Ask whether what a ballot leaves out was on offer, if the two readings part.

    Each reading is judged by the items' shares of the pairs that they win. A place that is
    `left_blank` can mean either, and any clear move in the order counts. A list of items is more
    often all that was on offer, and is asked about if one that few name would lead. A design that
    offers all items about equally often needs no question.
    """
    item, ballot = entries["item"].to_numpy(), entries["ballot"].to_numpy()
    by_ballot = entries.groupby("ballot")["place"]
    own = weight[ballot]
    size = by_ballot.transform("size").to_numpy()
    n = item.max() + 1
    beaten = size - by_ballot.rank().to_numpy()
    offers = np.bincount(item, own, n)
    if size.min() == n or (np.ptp(size) == 0 and _even(offers)):
        return
    among_listed = (np.bincount(item, own * beaten) + 1) / (np.bincount(item, own * (size - 1)) + 2)
    left_out = (n - size - 1) / 2
    among_all = np.bincount(item, own * (beaten + n - size - left_out), n)
    first, second = (count_ahead(-each) for each in (among_listed, among_all))
    leader, rival = first.argmin(), second.argmin()
    moved = np.abs(first - second).max() > 1 or first[rival] > 0
    # An item on one or two ballots, such as a slip of the hand, cannot lead with any certainty.
    few = 2 < offers[leader] < 0.7 * offers[rival]
    fringe = first[rival] > 0 and few and weight.sum() >= _ENOUGH
    matters = moved if left_blank else fringe
    if matters:
        raise Ask.UNLISTED_ITEMS(
            f"Ballots in {table.source} leave items out, and the ranking depends on what that "
            "means.",
            use("If such an item was on offer, and ranks below the rest", top_k=True),
            use("If it was not on offer", top_k=False),
        )


def _even(counts: Floats) -> bool:
    """Whether counts differ no more than chance allows, by a chi-squared statistic."""
    spread = np.sum((counts - counts.mean()) ** 2) / counts.mean()
    return bool(spread <= len(counts) + 3 * np.sqrt(2 * len(counts)) and counts.min() >= 5)
