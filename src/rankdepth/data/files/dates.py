"""Find and read when each vote was cast, as people store it."""

import re
from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Bools
from rankdepth.data.files.cells import blank, is_numeric, read_finite
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.metrics import words
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, check_choice, counted, listing
from rankdepth.findings import Ask, Note, use

#: By their number of digits, the forms of dates that look like numbers.
_DIGITS = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
#: How a workbook's date cell comes as text, whatever form it was shown in.
_DATE_CELL = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?"
_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?(?!\d)|\d{4}-\d\d$|\d\d?([-/.])\d\d?\2\d\d(\d\d)?(?![\d.])"
    r"|(\d\d?[ -][a-z]{3,9}[ -]|[a-z]{3,9} \d\d?, )\d\d",
    re.I,
)
#: Under these names, numbers are times too. A column called "time" may as well hold durations.
_TIMES = ("timestamp", "tstamp", "unixtime", "createdat", "year", "season")
_DATES = ("date", "datetime", "timestamp")
_USUAL = (*_DATES, "time", *_TIMES)
_OF_SOMETHING_ELSE = {"birth", "born", "dob", "birthdate", "release", "released", "cutoff"}
#: At most this share of the dates can be slips.
_FEW = 0.01
#: Fewer dates than this show neither a slip nor an order.
_ENOUGH = 20


def date_column(table: Table, unused: Iterable[Any]) -> Any:
    """The name of the unused column that dates the rows, or None."""
    dated = [name for name in unused if _holds_dates(table.frame[name])]
    if not dated:
        return None
    name = min(dated, key=lambda name: (*_USUAL, simplified(name)).index(simplified(name)))
    no_dates = use("To leave the rows undated", ignore=[*table.ignored, *dated])
    if (gaps := blank(table.frame[name])).any():
        place = table.place(table.frame[name], int(gaps.argmax()))
        raise Ask.WHICH_DATES(f"{place} has no date, as other rows do. Fill it in.", no_dates)
    if simplified(name) not in _USUAL and not _in_one_order(table.frame[dated]):
        raise Ask.WHICH_DATES(
            f"{table.source} has dates in {listing(dated)}.",
            *(use(f"If {each!r} dates the rows", time=each) for each in dated),
            no_dates,
        )
    return name


def read_times(table: Table, cells: pd.Series, form: str | None) -> tuple[Any, str | None]:
    """Dates, or numbers where they are none; and the dates' form, unless it is ISO."""
    numeric = form is None and cells.dtype.kind != "M" and is_numeric(cells)
    if numeric and not _some(cells).str.contains(r"\d-\d|\..*\.").any():
        return _from_numbers(table, cells), None
    form = form or _form_of(table, cells)
    return _parsed(table, cells, form), form


def near_rows(table: Table, cells: pd.Series, times: Any, far_dates: str | None) -> Bools:
    """Which rows to keep. A few beyond a gap of half the others' span are asked about."""
    if far_dates is not None:
        check_choice("far_dates", far_dates, ("keep", "drop"))
    near = np.ones(len(times), bool)
    times = times.astype(float)
    if len(times) < _ENOUGH or far_dates == "keep":
        return near
    order = np.argsort(times, kind="stable")
    few = max(int(_FEW * len(times)), 1)
    span = np.ptp(times[order[few:-few]])
    for rows in (order, order[::-1]):
        wide = np.flatnonzero(np.abs(np.diff(times[rows[: few + 1]])) > span / 2)
        if span and len(wide):
            near[rows[: wide[-1] + 1]] = False
    if near.all():
        return near
    row = int(near.argmin())
    count = counted((~near).sum(), "row")
    if far_dates is None:
        raise Ask.FAR_DATE(
            f"{table.place(cells, row)}: {cells.iloc[row]} lies far from nearly all other dates, "
            "and would decide any ratings that change over time. If it is a slip, correct it.",
            use(f"To leave out the {count} so far off", far_dates="drop"),
            use("If it is right", far_dates="keep"),
        )
    table.add(Note.DROPPED_ROWS(f"Dropped {count} with a far date, such as {cells.iloc[row]}."))
    return near


def _some(cells: pd.Series) -> pd.Series:
    some = cells.iloc[:: len(cells) // 200 + 1]
    return some[~blank(some)].astype(str)


def _holds_dates(cells: pd.Series) -> bool:
    own = set(words(cells.name))
    some = _some(cells)
    if own & _OF_SOMETHING_ELSE or some.nunique() < 2:
        return False
    if cells.dtype.kind == "M" or some.map(_DATE.match).notna().mean() > 0.8:
        return True
    numbers = pd.to_numeric(some, errors="coerce")
    if simplified(cells.name) in _DATES and numbers.isna().all():
        return bool(some.str.contains(r"\d").all())
    named = "date" in own or simplified(cells.name) in _TIMES
    since_1970 = simplified(cells.name) == "time" and numbers.min() > 1e8
    return bool(numbers.min() >= 1800 and (named or since_1970))


def _in_one_order(columns: pd.DataFrame) -> bool:
    """Whether it matters little which is used, as with the start and the end of a response."""
    ranks = columns.astype(str).rank().corr()
    return bool(len(ranks) == 1 or (ranks > 0.95).all(axis=None))


def _from_numbers(table: Table, cells: pd.Series) -> Any:
    """Numbers such as 20240131 are dates, if all lie from 1800 to 2199. So are Unix timestamps."""
    numbers = read_finite(table, cells)
    if simplified(cells.name) in _USUAL and numbers.min() >= 1e9 and numbers.max() < 2e9:
        table.add(Note.DATES(f"{str(cells.name)!r} holds seconds since 1970."))
        return np.round(1e6 * numbers).astype(np.int64).astype("datetime64[us]")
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


def _dates(cells: pd.Series, form: str | None) -> pd.Series:
    return pd.to_datetime(cells, format=form or "ISO8601", errors="coerce", utc=True)


def _form_of(table: Table, cells: pd.Series) -> str | None:
    """The one form that reads every date. Of day first and month first, the rows' order may say."""
    typed = _some(cells)[lambda some: ~some.str.fullmatch(_DATE_CELL)]
    if cells.dtype.kind == "M" or _dates(typed, None).notna().all():
        return None
    days = [f"%{a}{mark}%{b}{mark}" for mark in "/.-" for a, b in ("dm", "md")]
    days += ["%d %b ", "%d %B ", "%d-%b-", "%b %d, ", "%B %d, ", "%A, %B %d, ", "%A, %d %B "]
    clocks = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
    forms = map("".join, product(days, ("%Y", "%y"), clocks))
    likely = [form for form in forms if _dates(typed.iloc[:20], form).notna().mean() > 0.5]
    misses = {form: _dates(cells, form).isna().sum() for form in likely}
    fitting = {form: _dates(cells, form) for form in likely if misses[form] == min(misses.values())}
    if len({dates.to_numpy("datetime64[us]").tobytes() for dates in fitting.values()}) > 1:
        ordered = [
            form
            for form, dates in fitting.items()
            if dates.is_monotonic_increasing or dates.is_monotonic_decreasing
        ]
        if len(ordered) != 1 or cells.nunique() < _ENOUGH:
            raise Ask.DATE_FORMAT(
                f"In {table.source}, {listing(typed[:1])} may have its day or its month first.",
                *(
                    use(f"If it is {_dates(typed[:1], f).iloc[0]:%d %B %Y}", time_format=f)
                    for f in fitting
                ),
            )
        fitting = {ordered[0]: fitting[ordered[0]]}
    if form := next(iter(fitting), ""):
        table.add(Note.DATES(f"The dates in {str(cells.name)!r} have the form {form}."))
    return form or None


def _parsed(table: Table, cells: pd.Series, form: str | None) -> Any:
    try:
        times = _dates(cells, form)
    except ValueError as error:
        raise InputError(f"time_format: {error}") from error
    if form and (own := times.isna() & cells.astype(str).str.fullmatch(_DATE_CELL)).any():
        converted = _dates(cells, None)
        if times.notna().any() and (converted[own].dt.day <= 12).all():
            raise InputError(
                f"{table.place(cells, int(own.argmax()))} is a date cell, and other dates are text "
                f"of the form {form}. A spreadsheet that converts only some has swapped their "
                "days and months. Import the column again, as text."
            )
        times = converted.where(own, times)
    if times.isna().any():
        row = int(times.isna().argmax())
        raise InputError(
            f"{table.place(cells, row)}: {listing([cells.iloc[row]])} is not a date like "
            f"{form or '2024-12-31'}. Correct it, or give the dates' form with --time-format, "
            "such as %d/%m/%Y. To leave the rows undated, name the column with --ignore."
        )
    return times.dt.tz_localize(None).to_numpy("datetime64[us]")
