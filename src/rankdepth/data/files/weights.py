"""Find a column that says how many votes or ballots each row stands for."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from rankdepth.data.files.cells import counts_rows, is_numeric
from rankdepth.data.files.metrics import words
from rankdepth.data.files.tables import Table
from rankdepth.findings import Ask, Question, use

_COUNTS = {
    "count", "counts", "voters", "votes", "ballots", "respondents", "responses", "people",
    "raters", "electors", "tally", "occurrences", "times",
}  # fmt: skip
#: These mean a count in one table, and a size or a pitch in another.
_VAGUE = {"n", "freq", "frequency", "num", "number", "total"}
_WEIGHTS = {"weight", "weights", "wt", "wgt"}
_FILLERS = {"of", "vote", "ballot", "voter", "survey", "sample", "sampling", "no", "nr"}


def count_column(table: Table, unused: Iterable[Any], role: str, *, per_row: bool = True) -> Any:
    """The name of the unused column that counts, or None. `role` is the option that names it.

    `per_row` says that a row is one vote or ballot, so that a table of counts has each once.
    """
    named = [name for name in unused if _kind(name) and is_numeric(table.frame[name])]
    numbers = {name: pd.to_numeric(table.frame[name], errors="coerce") for name in named}
    named = [
        name
        for name, own in numbers.items()
        if (own != 1).any() and (own.min() >= 0 or _kind(name) is _COUNTS)
    ]
    if not named:
        return None
    name = named[0]
    values = numbers[named[0]]
    kind = _kind(named[0])
    vague = kind is not _COUNTS
    others = table.frame.drop(columns=name)
    doubts = {
        f"{named[-1]!r} may do so too": len(named) > 1,
        "it may only number the rows": counts_rows(table.frame[name]),
        "it may be another kind of weight": kind is _WEIGHTS,
        "rows that are otherwise the same come again": (
            vague and per_row and others.duplicated().any()
        ),
        "it has fractions": vague and (values % 1 > 0).any(),
        "none of its values is small": "freq" in str(name).casefold() and values.min() >= 50,
    }
    if why := next((why for why, holds in doubts.items() if holds), None):
        raise _which_count(table, named, role, f"but {why}")
    return name


def ask_for_counts(table: Table, unused: Iterable[Any], role: str, why: str) -> None:
    """Of a table whose rows look like a tally: ask about any unused column that could count."""
    numbers = {name: pd.to_numeric(table.frame[name], errors="coerce") for name in unused}
    whole = [n for n, x in numbers.items() if ((x >= 0) & (x % 1 == 0)).all() and x.nunique() > 1]
    if names := [name for name in whole if not counts_rows(numbers[name])]:
        raise _which_count(table, names, role, why)


def _which_count(table: Table, names: list[Any], role: str, why: str) -> Question:
    return Ask.COUNTS(
        f"In {table.source}, {names[0]!r} may say how many each row stands for, {why}.",
        *(use(f"If {name!r} does", **{role: name}) for name in names),
        use("To count each row once", ignore=[*table.ignored, *names]),
    )


def _kind(name: Any) -> set[str] | None:
    own = set(words(name))
    # "ballot_number" and "voter_no" are labels.
    if own - _COUNTS - _VAGUE - _WEIGHTS - _FILLERS or (
        own & _FILLERS and not own - _FILLERS - _VAGUE
    ):
        return None
    return next((kind for kind in (_COUNTS, _WEIGHTS, _VAGUE) if own & kind), None)
