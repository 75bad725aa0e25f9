"""Read the sides of contests: one column each, or a column for each member of a team."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Ints
from rankdepth.data.files.cells import blank, read_labels
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.tables import Table
from rankdepth.data.lineups import in_order
from rankdepth.errors import InputError, listing

#: How programs and people mark the empty place of a smaller team.
_NOBODY = ("NA", "N/A", "NaN", "nan", "null", "NULL", "None", "#N/A", "-")


def numbered_columns(table: Table, stem: str) -> list[Any]:
    """The columns such as "winner1" and "winner2", if there are two or more."""
    pattern = re.compile(rf"{simplified(stem)}(player|member)?\d+(id|name)?")
    names = [name for name in table.frame.columns if pattern.fullmatch(simplified(name))]
    numbers = {re.sub(r"\D", "", str(name)) for name in names}
    return names if len(numbers) == len(names) > 1 else []


def read_sides(
    table: Table, first: Sequence[pd.Series], second: Sequence[pd.Series]
) -> tuple[Ints, Ints, pd.Index]:
    """The two sides as `lineups` describes them, and the labels that their numbers stand for."""
    sides = [[place for cells in side for place in _places(cells)] for side in (first, second)]
    if (width := max(map(len, sides))) == 1:
        (a, b), items = read_labels(table, *(side[0] for side in sides))
        return a, b, items
    where = [(i, j) for i, side in enumerate(sides) for j in range(len(side))]
    filled = [~blank(sides[i][j]) & ~sides[i][j].isin(_NOBODY).to_numpy() for i, j in where]
    codes, items = read_labels(
        table, *(sides[i][j][own] for (i, j), own in zip(where, filled, strict=True))
    )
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


def _places(cells: pd.Series) -> list[pd.Series]:
    """A DataFrame's cell may hold a whole team, as a list or a tuple."""
    teams = (list, tuple, set, np.ndarray)
    if cells.dtype != object or not any(isinstance(cell, teams) for cell in cells.iloc[:1000]):
        return [cells]
    rows = [list(cell) if isinstance(cell, teams) else [cell] for cell in cells]
    wide = pd.DataFrame(rows, cells.index, dtype=object)
    return [place.rename(cells.name) for _, place in wide.items()]
