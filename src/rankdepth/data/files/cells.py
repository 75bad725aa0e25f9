"""Find a table's columns, and read their cells as labels or as numbers."""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.files import filters
from rankdepth.data.files.layout import MISSING, simplified
from rankdepth.data.files.metrics import sense
from rankdepth.data.files.tables import FileOptions, FilePath, Table, read_table
from rankdepth.data.labels import as_labels, folded
from rankdepth.errors import InputError, as_list, listing
from rankdepth.findings import Finding, Note, Warn

_WRITTEN_RANK = re.compile(r"[=#]?\s*(\d+)\s*(?:[=+]|[-–—]\s*\d+)?")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


def find_column(table: Table, name: Any, flag: str) -> pd.Series:
    """The column that the user named, whatever its case and spacing."""
    if not isinstance(name, Hashable):
        raise InputError(f"{flag} takes a column's name; got {type(name).__name__}.")
    if table.row_names is not None and name == table.row_names.name and name not in table.frame:
        return table.row_names
    return table.frame.iloc[:, filters.place(table.frame, name, table.source, flag)]


def joined_column(table: Table, names: list[Any], flag: str) -> Any:
    """Replace several columns by one that joins their labels, and return its name."""
    if len(names) == 1:
        return names[0]
    parts = [find_column(table, name, flag) for name in names]
    labels = [
        own.map(str).to_numpy()[codes] for (codes,), own in (read_labels(table, c) for c in parts)
    ]
    name = " / ".join(str(cells.name) for cells in parts)
    table.frame = table.frame.drop(columns=[cells.name for cells in parts])
    table.frame[name] = list(map(" / ".join, zip(*labels, strict=True)))
    return name


def usual_column(table: Table, usual: Iterable[str]) -> Any:
    """The name of the first column that has one of the usual names, or None."""
    present = {simplified(column): column for column in table.frame.columns[::-1]}
    return next((present[simplified(name)] for name in usual if simplified(name) in present), None)


def unused_columns(table: Table, roles: Mapping[str, Any]) -> list[Any]:
    """The names of the columns that have no role. Each role names one column, or several."""
    taken = [
        find_column(table, name, role.replace("_", "-")).name
        for role, names in roles.items()
        for name in as_list(names)
    ]
    return [name for name in table.frame.columns.drop_duplicates(keep=False) if name not in taken]


def columns_note(roles: Mapping[str, Any], unused: list[Any]) -> Finding:
    """Say which columns have which role, and which have none."""
    read_as = "; ".join(f"{role} {listing(as_list(names))}" for role, names in roles.items())
    passed_over = f" Not used: {listing(unused)}." if unused else ""
    return Note.COLUMNS(f"Columns: {read_as}.{passed_over}")


def metric_cells(table: Table) -> pd.Series | None:
    """The column that names the metric of each row's scores, if there is one."""
    name = usual_column(table, ("metric", "metric_name", "measure"))
    cells = None if name is None else find_column(table, name, "metric")
    return None if cells is None or is_numeric(cells) else cells.astype(str)


def metric_of(table: Table, name: Any) -> str:
    """The name of a column of scores. One such as "value" takes the metric that all rows name."""
    metrics = metric_cells(table)
    if metrics is not None and metrics.nunique() == 1 and sense(name) == "unnamed":
        return str(metrics.iloc[0])
    return str(name)


def blank(cells: pd.Series) -> Bools:
    """Which cells hold nothing. The text "NA" is something, and a database's null is not."""
    return np.asarray(cells.isna() | cells.isin(["", "\\N"]), bool)


def counts_rows(cells: pd.Series) -> bool:
    """Whether a column only numbers the rows, from the start or anew in each block of them."""
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    steps = np.diff(numbers) == 1
    return bool(
        len(steps) > 1 and np.all(steps | (numbers[1:] == numbers[0])) and steps.mean() > 0.7
    )


def read_labels(table: Table, *columns: pd.Series) -> tuple[list[Ints], pd.Index]:
    """Number the labels of one or more columns together, in order of first appearance."""
    parts = []
    for cells in columns:
        codes, values = pd.factorize(cells)
        empty = np.append(blank(pd.Series(values, dtype=object)), True)[codes]
        if empty.any():
            raise InputError(f"{table.place(cells, int(empty.argmax()))} is empty.")
        parts.append((codes, list(values)))
    merged, labels = as_labels(value for _, values in parts for value in values).factorize()
    if table.unit == "line" and (long := [x for x in labels if "\n" in str(x)]):
        _check_long_label(table, str(long[0]))
    starts = np.cumsum([0, *(len(values) for _, values in parts)])
    numbered = zip(starts, parts, strict=False)
    by_column = [merged[start + codes].astype(np.int64) for start, (codes, _) in numbered]
    return by_column, as_labels(labels)


def one_spelling(table: Table, codes: Ints, labels: pd.Index, owners: Ints) -> Ints:
    """Give one code to labels that differ only in case or form, unless an owner has both."""
    forms = pd.factorize(labels.map(lambda label: folded(label).removesuffix(".0")))[0]
    if forms.max() + 1 == len(labels):
        return codes
    rows = pd.DataFrame({"owner": owners, "form": forms[codes], "code": codes}).drop_duplicates()
    apart = rows.loc[rows.duplicated(["owner", "form"]), "form"]
    own = np.arange(len(labels))
    first = np.where(np.isin(forms, apart), own, np.unique(forms, return_index=True)[1][forms])
    if len(changed := np.flatnonzero(first != own)):
        both = " and ".join(listing([labels[i]]) for i in (first[changed[0]], changed[0]))
        said = f"Labels that differ only in case or form are taken as one, such as {both}."
        table.add(Note.CODING(said))
    return np.asarray(first[codes], np.int64)


def _check_long_label(table: Table, label: str) -> None:
    """Lines inside a label that have the cells of a row were rows."""
    said = f"In {table.source}, the label {listing([label])} runs over several lines."
    width = table.frame.shape[1] + len(table.ignored) + (table.row_names is not None)
    inner = [line.count(table.separator or ",") + 1 for line in label.split("\n")[1:-1]]
    if inner and width > 1 and set(inner) == {width}:
        raise InputError(f"{said} A stray quote has swallowed some rows. Remove it.")
    table.add(Warn.LONG_LABEL(f"{said} A stray quote may have swallowed a row."))


def is_numeric(cells: pd.Series) -> bool:
    """Whether a column is meant as numbers, though a few of its cells may not be."""
    if pd.api.types.is_numeric_dtype(cells):
        return True
    text = [str(cell) for cell in cells.iloc[:: len(cells) // 500 + 1]]
    text = [cell for cell in text if cell.casefold() not in MISSING]
    numbers = sum(not re.search(r"[^-+−–=#%.,\se\d]|^\D*$", t, re.I) for t in text)
    return numbers > 0.7 * len(text)


def written_ranks(cells: pd.Series) -> Floats | None:
    """Read a column of ranks such as "=65" or "201-225". None if it is not one."""
    if pd.api.types.is_numeric_dtype(cells):
        return None
    ranks = np.full(len(cells), np.nan)
    written = False
    for i, cell in enumerate(map(str, cells.to_numpy())):
        if match := _WRITTEN_RANK.fullmatch(cell.strip()):
            ranks[i] = float(match[1])
            written = written or match[0] != match[1]
        elif cell.strip().casefold() not in MISSING:
            return None
    return ranks if written else None


def read_numbers(table: Table, cells: pd.Series) -> Floats:
    """Read a column as numbers. Missing ones are NaN, and anything else is an error."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan, copy=True)
    codes, values = pd.factorize(cells)
    text = [str(value).strip().replace("−", "-") for value in values]
    text = ["nan" if cell.casefold() in MISSING else cell for cell in text]
    if all(cell.endswith("%") or cell == "nan" for cell in text):
        text = [cell.removesuffix("%") for cell in text]
    decimal = table.decimal or _decimal_mark(table, cells, text)
    grouping = "." if decimal == "," else ","
    numbers = np.full(len(text) + 1, np.nan)
    for i, cell in enumerate(text):
        if grouping in cell and _GROUPED[grouping].fullmatch(cell.partition(decimal)[0]):
            cell = cell.replace(grouping, "")
        try:
            numbers[i] = float("" if grouping in cell or "_" in cell else cell.replace(",", "."))
        except ValueError:
            place = table.place(cells, int((codes == i).argmax()))
            mark = f" with the decimal mark {decimal!r}" if grouping in cell else ""
            raise InputError(f"{place}: {listing([values[i]])} is not a number{mark}.") from None
    if decimal == ",":
        table.add(Note.DECIMAL_COMMAS(f"{table.source}: decimal commas."))
    return numbers[codes]


def read_finite(table: Table, cells: pd.Series) -> Floats:
    """Read a column in which every cell must be a finite number."""
    numbers = read_numbers(table, cells)
    if not np.isfinite(numbers).all():
        place = table.place(cells, int(np.isfinite(numbers).argmin()))
        raise InputError(f"{place} is missing or infinite.")
    return numbers


def read_finite_or_missing(table: Table, cells: pd.Series) -> Floats:
    """Read a column of numbers that may have gaps, which are NaN. An infinite one is an error."""
    numbers = read_numbers(table, cells)
    if (infinite := np.isinf(numbers)).any():
        raise InputError(f"{table.place(cells, int(infinite.argmax()))} is infinite.")
    return numbers


def _decimal_mark(table: Table, cells: pd.Series, text: list[str]) -> str:
    """A mark is decimal when some number shows that it does not group thousands."""
    marked = {mark: [cell for cell in text if mark in cell] for mark in ".,"}
    for mark, other in (".,", ",."):
        if any(cell.count(other) > 1 for cell in marked[other]):
            return mark
        ends = (cell for cell in marked[mark] if cell.rfind(mark) > cell.rfind(other))
        if any(not _GROUPED[mark].fullmatch(cell) for cell in ends):
            return mark
    whole = any(cell.isdigit() for cell in text)
    if marked[","] and not marked["."] and table.separator == ";" and not whole:
        return ","
    doubtful = marked[","] or (marked["."] if table.separator == ";" and whole else [])
    if doubtful:
        raise InputError(
            f"In {table.source}, column {str(cells.name)!r}, the mark in {doubtful[0]!r} may be "
            "a decimal mark or may group thousands. Settle it with --decimal , or --decimal ."
        )
    return "."


def read_item_table(path: FilePath, options: FileOptions) -> pd.DataFrame:
    """Read a file whose first column holds labels, and whose others hold numbers or categories."""
    table = read_table(path, (), options)
    columns = [cells for _, cells in table.frame.items()]
    labelled = table.row_names is not None and is_numeric(columns[0])
    (codes,), labels = read_labels(table, table.row_names if labelled else columns.pop(0))
    return pd.DataFrame(
        {c.name: read_numbers(table, c) if is_numeric(c) else c.to_numpy() for c in columns},
        labels[codes].rename(None if labelled else table.frame.columns[0]),
    )
