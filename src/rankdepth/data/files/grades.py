"""Read graded verdicts: Arena-Hard's labels, or a signed scale such as −3 to 3."""

from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.files.cells import blank, read_numbers
from rankdepth.data.files.judgments import label_grade
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, listing
from rankdepth.findings import Note

#: A finer scale is rounded to so many steps on each side of 0.
_MOST_A_SIDE = 10
_REMEDY = "Correct it, or leave the cell empty to drop the vote."


def holds_labels(cells: pd.Series) -> bool:
    """Whether most of a column's cells are labels such as A>>B."""
    some = cells.iloc[:200]
    found = [label_grade(cell) is not None for cell in some[~blank(some)]]
    return sum(found) > len(found) / 2


def read_grades(table: Table, cells: pd.Series, side_a: Any) -> Floats:
    """Each row's grade, above 0 where it favours side a. NaN where there is none."""
    side = f"the item in the column {str(side_a)!r}"
    if holds_labels(cells):
        return _from_labels(table, cells)
    try:
        grades = read_numbers(table, cells) + 0.0
    except InputError as error:
        if pd.to_numeric(given := cells[~blank(cells)], errors="coerce").isna().all():
            raise InputError(
                f"{error} The column holds words: {listing(given.unique(), 9)}. Recode them as "
                f"numbers, above 0 for {side} and below 0 for the other side."
            ) from None
        raise InputError(f"{error} A grade is a signed number, or like A>>B. {_REMEDY}") from None
    _check_signed(table, cells, grades, side)
    sizes, counts = np.unique(np.abs(grades[np.abs(grades) > 0]), return_counts=True)
    one_sided = ~(np.isin(sizes, grades) & np.isin(-sizes, grades))
    if (
        odd := np.isin(np.abs(grades), _off_scale(sizes, counts, one_sided)) | np.isinf(grades)
    ).any():
        row = int(odd.argmax())
        raise InputError(
            f"{table.place(cells, row)}: the grade {grades[row]:g} is off the scale of the others. "
            f"{_REMEDY}"
        )
    if len(sizes) > _MOST_A_SIDE:
        step = sizes[-1] / _MOST_A_SIDE
        grades = np.sign(grades) * np.ceil(np.round(np.abs(grades) / step, 9)) * step + 0.0
        table.add(Note.CODING(f"The grades were rounded away from 0, to steps of {step:g}."))
    table.add(Note.DIRECTION(f"A grade above 0 counts in favour of {side}."))
    return grades


def _check_signed(table: Table, cells: pd.Series, grades: Floats, side: str) -> None:
    """Refuse a scale whose middle is not 0."""
    where = f"{table.source}, column {str(cells.name)!r}"
    below = grades[grades < 0]
    middle = (
        f"Subtract the middle of the scale, so that 0 is a tie. If high grades favour {side}, that "
        "is all. If low ones do, also change every sign."
    )
    highest = np.nanmax(grades, initial=0)
    levels = len(np.unique(grades[grades >= 0]))
    if not len(below) and highest > 1:
        raise InputError(f"No grade in {where}, is below 0. {middle}")
    if not len(below) and levels > 2:
        raise InputError(f"The grades in {where}, lie from 0 to 1. For shares, use --outcome.")
    rare = len(np.unique(below)) == 1 and len(below) < 0.02 * len(grades)
    if rare and levels > 3 and not (grades == 0).any():
        raise InputError(
            f"In {where}, the only grade of 0 or less is a rare {below[0]:g}, which looks like "
            f"a code for no answer. Leave those cells empty. {middle}"
        )


def _off_scale(sizes: Floats, counts: Ints, one_sided: Bools) -> Floats:
    """The sizes that are a code for "no answer", such as 99, or a slip of the hand."""
    steps = np.diff(sizes, prepend=0)
    if len(sizes) > 2 * _MOST_A_SIDE:
        # A slider has no even steps, so a code shows only as a leap past most of the rest.
        late = np.cumsum(counts) - counts > 0.8 * counts.sum()
        return sizes[(sizes > 2.5 * (sizes - steps)) & late & one_sided]
    usual = sizes[counts.argmax()] if len(sizes) else 0
    far = (steps > 2.5 * np.minimum.accumulate(steps)) & (sizes > 2.5 * usual) & one_sided
    between = (sizes % 1 > 0) & (counts[sizes % 1 > 0].sum() < 0.02 * counts.sum())
    return sizes[far | between]


def _from_labels(table: Table, cells: pd.Series) -> Floats:
    codes, values = pd.factorize(cells.where(~blank(cells)))
    grades = np.full(len(values) + 1, np.nan)
    for i, value in enumerate(values):
        if (grade := label_grade(value)) is None:
            raise InputError(
                f"{table.place(cells, int((codes == i).argmax()))}: {listing([value])} is none of "
                f"A>>B, A>B, A=B, B>A and B>>A. {_REMEDY}"
            )
        grades[i] = grade
    return grades[codes]
