"""Contests that are yet to be decided, in a table like that of the votes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.files.cells import (
    blank,
    columns_note,
    find_column,
    read_finite,
    unused_columns,
    usual_column,
)
from rankdepth.data.files.dates import date_column, read_times
from rankdepth.data.files.outcomes import read_flags
from rankdepth.data.files.tables import Table
from rankdepth.data.files.teams import numbered_columns, read_sides, without_decimals
from rankdepth.data.files.vote_columns import NEUTRAL, SIDES
from rankdepth.data.labels import folded
from rankdepth.errors import InputError, listing
from rankdepth.findings import Note


def read_fixtures(table: Table, votes: Comparisons) -> Comparisons:
    """The rows as contests with no votes. Items that the votes lack come after theirs.

    The times, if any, are on the scale of `votes.times`.
    """
    first, second = _side_columns(table, votes.columns)
    a, b, labels = read_sides(table, first, second)
    names = _as_known(labels, known := votes.items.astype(str))
    new = names[~names.isin(known)].unique()
    number = np.append(known.append(new).get_indexer(names), -1)
    roles = {"a": [cells.name for cells in first], "b": [cells.name for cells in second]}
    details = pd.DataFrame(index=pd.RangeIndex(len(a)))
    if (cells := _column(table, [*votes.columns.get("neutral", ()), *NEUTRAL])) is not None:
        details["neutral"] = read_flags(table, cells)
        roles["neutral"] = [cells.name]
    if votes.dated and (cells := _dates(table, votes, unused_columns(table, roles))) is not None:
        details["time"] = _times(table, cells, votes)
        roles["time"] = [cells.name]
    covariates: dict[str, Any] = dict.fromkeys(votes.covariates, 0.0)
    for name in votes.covariates:
        if (cells := _column(table, [name])) is not None:
            covariates[name] = read_finite(table, cells)
            roles.setdefault("covariates", []).append(cells.name)
    items = votes.items.astype(object).append(new.astype(object))
    read_as = columns_note(roles, unused_columns(table, roles)).message
    note = Note.COLUMNS(f"Fixtures, where `win` is side a's. {read_as}")
    return replace(contests_of(items, number[a], number[b], details, covariates), findings=(note,))


def contests_of(
    items: pd.Index, a: Ints, b: Ints, details: pd.DataFrame, covariates: Mapping[str, Any]
) -> Comparisons:
    """Contests with no votes, among these items."""
    counts = np.zeros((len(a), 3), np.int64)
    numbers = pd.DataFrame(covariates, details.index)
    return Comparisons(items, a, b, counts, False, True, details, numbers)


def _as_known(labels: pd.Index, known: pd.Index) -> pd.Index:
    """The labels as text, each in the votes' spelling where it can mean only one of those."""
    names = labels.astype(str)
    spellings = pd.Series(known, without_decimals(known).map(folded))
    spellings = spellings[~spellings.index.duplicated(keep=False)]
    near = without_decimals(names).map(folded).map(spellings)
    return names.where(names.isin(known) | near.isna(), near)


def _column(table: Table, names: Sequence[str]) -> pd.Series | None:
    name = usual_column(table, names)
    return None if name is None else find_column(table, name, names[0])


def _side_columns(table: Table, columns: Mapping[str, list[str]]) -> list[list[pd.Series]]:
    """The columns of the two sides: those that the votes had, or else some with usual names."""
    had = [columns[role] for role in ("winner", "loser", "a", "b") if role in columns]
    usual = [pair.split() for pair in (*SIDES, "winner loser")]
    choices = [had, *([numbered_columns(table, x) or [x] for x in pair] for pair in usual)]
    for choice in filter(None, choices):
        sides = [[_column(table, [name]) for name in names] for names in choice]
        if all(cells is not None for side in sides for cells in side):
            return sides
    theirs = f"{' against '.join(map(listing, had))}, as in the votes, or " if had else ""
    raise InputError(
        f"Cannot tell the sides in {table.source} from its columns, "
        f"{listing(table.frame.columns, 20)}. Call them {theirs}'a' and 'b', with 'a1', 'a2' and "
        "so on for teams."
    )


def _dates(table: Table, votes: Comparisons, unused: list[Any]) -> pd.Series | None:
    """The column that the votes had, or else one that holds dates as theirs did."""
    cells = _column(table, [*votes.columns.get("time", ()), "date"])
    if cells is not None or votes.details["time"].dtype.kind != "M":
        return cells
    name = date_column(table, unused)
    return None if name is None else table.frame[name]


def _times(table: Table, cells: pd.Series, votes: Comparisons) -> Floats:
    if (gaps := blank(cells)).any():
        raise InputError(f"{table.place(cells, int(gaps.argmax()))} has no date.")
    if votes.details["time"].dtype.kind == "M" and not votes.time_format:
        cells = pd.Series(read_times(table, cells, None)[0], cells.index, name=cells.name)
    codes, values = pd.factorize(cells)
    times = np.empty(len(values))
    for i, value in enumerate(values):
        try:
            times[i] = votes.time_of(value)
        except InputError as error:
            raise InputError(f"{table.place(cells, int((codes == i).argmax()))}: {error}") from None
    return times[codes]
