"""Read the sides of contests: one column each, or a column for each member of a team."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Bools, Ints
from rankdepth.data.files.cells import blank, read_labels
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.tables import Table
from rankdepth.data.labels import as_labels
from rankdepth.data.lineups import in_order
from rankdepth.errors import InputError, listing

#: How programs and people mark the empty place of a smaller team.
_NOBODY = ("na", "n/a", "nan", "null", "none", "#n/a", "-", "–", "—")


def numbered_columns(table: Table, stem: str) -> list[Any]:
    """The columns such as "winner1" and "winner2", if there are two or more."""
    pattern = re.compile(rf"{simplified(stem)}((player|member)?\d+(id|name)?)?")
    names = [name for name in table.frame.columns if pattern.fullmatch(simplified(name))]
    numbers = {re.sub(r"\D", "", str(name)) for name in names}
    return names if len(numbers) == len(names) > 1 else []


def read_sides(
    table: Table, first: Sequence[pd.Series], second: Sequence[pd.Series]
) -> tuple[Ints, Ints, pd.Index]:
    """The two sides as `lineups` describes them, and the labels that their numbers stand for."""
    sides = [[place for cells in side for place in _places(cells)] for side in (first, second)]
    if (width := max(map(len, sides))) == 1:
        (a, b), items = _numbered(table, [side[0] for side in sides])
        return a, b, items
    where = [(i, j) for i, side in enumerate(sides) for j in range(len(side))]
    filled = [_filled(sides[i][j]) for i, j in where]
    given = [sides[i][j][own] for (i, j), own in zip(where, filled, strict=True)]
    codes, items = _numbered(table, given)
    teams = np.full((2, len(table.frame), width), -1)
    for (i, j), own, numbers in zip(where, filled, codes, strict=True):
        teams[i, own, j] = numbers
    a, b = in_order(teams)
    for team, side in zip((a, b), sides, strict=True):
        if (empty := team[:, 0] < 0).any():
            raise InputError(f"{table.place(side[0], int(empty.argmax()))}: the side is empty.")
        if len(twice := np.argwhere((team[:, 1:] == team[:, :-1]) & (team[:, 1:] >= 0))):
            row, place = twice[0]
            raise InputError(
                f"{table.place(side[0], row)}: {listing([items[team[row, place]]])} is in this "
                "team twice. Correct it, or leave out the row."
            )
    return a, b, items


def without_decimals(labels: pd.Index) -> pd.Index:
    """As text, with "107.0" as "107". pandas writes ids so in a column that has an empty cell."""
    return labels.astype(str).str.replace(r"^(\d+)\.0$", r"\1", regex=True)


def _numbered(table: Table, columns: list[pd.Series]) -> tuple[list[Ints], pd.Index]:
    codes, labels = read_labels(table, *columns)
    whole = without_decimals(labels)
    if whole.is_unique or not whole.str.isdigit().all():
        return codes, labels
    number, merged = whole.factorize()
    return [number[each] for each in codes], as_labels(merged)


def _filled(cells: pd.Series) -> Bools:
    nobody = [label for label in cells.unique() if str(label).casefold() in _NOBODY]
    return np.asarray(~blank(cells) & ~cells.isin(nobody))


def _places(cells: pd.Series) -> list[pd.Series]:
    """A DataFrame's cell may hold a whole team, as a list or a tuple."""
    teams = (list, tuple, set, np.ndarray)
    if cells.dtype != object or not any(isinstance(cell, teams) for cell in cells.iloc[:1000]):
        return [cells]
    rows = [list(cell) if isinstance(cell, teams) else [cell] for cell in cells]
    wide = pd.DataFrame(rows, cells.index, dtype=object)
    return [place.rename(cells.name) for _, place in wide.items()]
