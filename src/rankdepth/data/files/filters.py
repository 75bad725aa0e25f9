"""Keep the rows of a table that have given values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Bools
from rankdepth.data.files.layout import simplified
from rankdepth.errors import InputError, as_list, listing


def parsed(where: Any) -> dict[str, list[str]]:
    """The values that each column may have, from a mapping or from words like "COL=VALUE"."""
    if isinstance(where, Mapping):
        return {str(name): list(map(str, as_list(values))) for name, values in where.items()}
    wanted: dict[str, list[str]] = {}
    for word in as_list(where):
        name, equals, value = str(word).partition("=")
        if not equals or not name.strip():
            raise InputError(f"--where takes COL=VALUE; got {word!r}.")
        same = (each for each in wanted if simplified(each) == simplified(name))
        wanted.setdefault(next(same, name.strip()), []).append(value.strip())
    return wanted


def place(frame: pd.DataFrame, name: Any, source: str, flag: str) -> int:
    """Where the column that the user named is, whatever its case and spacing."""
    columns = list(frame.columns)
    matches = [i for i, column in enumerate(columns) if column == name] or [
        i for i, column in enumerate(columns) if simplified(column) == simplified(name)
    ]
    if len(matches) != 1:
        raise InputError(
            f"{source} has {'more than one' if matches else 'no'} column {name!r} "
            f"for --{flag}. Its columns are {listing(columns, 20)}."
        )
    return matches[0]


def matching(frame: pd.DataFrame, where: Mapping[str, list[str]], source: str) -> tuple[Bools, str]:
    """Which rows have one of the values in every named column, and that condition in words."""
    kept = np.ones(len(frame), bool)
    parts = []
    for name, values in where.items():
        cells = frame.iloc[:, place(frame, name, source, "where")]
        found = []
        numbers = pd.to_numeric(cells, errors="coerce")
        for value in values:
            # A spreadsheet may have saved 1 as 1.0.
            same = cells == value
            found.append(same if same.any() else numbers == pd.to_numeric(value, errors="coerce"))
            if not found[-1].any():
                raise InputError(
                    f"No row of {source} has {value!r} in {name!r}. That column holds "
                    f"{listing(cells.unique(), 12)}."
                )
        kept &= np.any(found, axis=0)
        parts.append(f"{name!r} is {' or '.join(map(repr, values))}")
    if not kept.any():
        raise InputError(f"{source} has no row where {' and '.join(parts)}.")
    return kept, " and ".join(parts)
