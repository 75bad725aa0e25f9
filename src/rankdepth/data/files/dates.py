"""Read when each vote was cast, as people store it."""

from typing import Any

import numpy as np
import pandas as pd

from rankdepth.data.files.cells import is_numeric, read_finite
from rankdepth.data.files.guesses import Guess
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, listing

#: By their number of digits, the forms of dates that look like numbers.
_DIGITS = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
#: How a workbook's date cell comes as text, whatever form it was shown in.
_DATE_CELL = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?"
#: At most this share of the votes can be set apart by a slip, and only among so many.
_FEW, _ENOUGH = 0.01, 20


def read_times(table: Table, cells: pd.Series, form: str | None) -> Any:
    """Dates, or numbers where they are none."""
    numeric = form is None and cells.dtype.kind != "M" and is_numeric(cells)
    if numeric and not cells.astype(str).str.contains(r"\d-\d|\..*\.").any():
        times = _from_numbers(table, cells)
    else:
        times = _parsed(table, cells, form)
    _check_far(table, cells, times.astype(float))
    return times


def _from_numbers(table: Table, cells: pd.Series) -> Any:
    """Numbers such as 20240131 are dates, if all of them lie from 1800 to 2199."""
    numbers = read_finite(table, cells)
    digits = len(f"{numbers.max():.0f}")
    years = numbers // 10.0 ** (digits - 4)
    if digits not in _DIGITS or (numbers % 1).any() or years.min() < 1800 or years.max() >= 2200:
        return numbers
    dates = pd.to_datetime(
        numbers.astype(np.int64).astype(str), format=_DIGITS[digits], errors="coerce"
    )
    if 0 < dates.isna().mean() <= _FEW:
        row = int(dates.isna().argmax())
        raise InputError(
            f"{table.place(cells, row)}: {numbers[row]:.0f} is no date, as the rest are."
        )
    return numbers if dates.isna().any() else dates.to_numpy("datetime64[us]")


def _parsed(table: Table, cells: pd.Series, form: str | None) -> Any:
    try:
        times = pd.to_datetime(cells, format=form or "ISO8601", errors="coerce", utc=True)
    except ValueError as error:
        raise InputError(f"time_format: {error}") from error
    if form and (own := times.isna() & cells.astype(str).str.fullmatch(_DATE_CELL)).any():
        if times.notna().any():
            Guess.MIXED_DATES.doubt(table, name=str(cells.name), form=form)
        times = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True).where(own, times)
    if times.isna().any():
        row = int(times.isna().argmax())
        raise InputError(
            f"{table.place(cells, row)}: {listing([cells.iloc[row]])} is not a date like "
            f"{form or '2024-12-31'}. Give its form with --time-format, such as %d/%m/%Y."
        )
    return times.dt.tz_localize(None).to_numpy("datetime64[us]")


def _check_far(table: Table, cells: pd.Series, times: Any) -> None:
    """Warn of a few votes beyond a gap that is half as long as the span of all the rest."""
    order, few = np.argsort(times, kind="stable"), max(int(_FEW * len(times)), 1)
    if len(times) < _ENOUGH:
        return
    gaps, span = np.diff(times[order]), np.ptp(times[order[few:-few]])
    for row, own in ((order[-1], gaps[-few:]), (order[0], gaps[:few])):
        if own.max() > span / 2 > 0:
            Guess.FAR_DATE.doubt(table, place=table.place(cells, row), when=cells.iloc[row])
