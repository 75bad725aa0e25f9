"""Read any supported file as a table of text. All three kinds of data come through here."""

import csv
import gzip
import io
import os
import re
import warnings
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypedDict
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from rankdepth import limits
from rankdepth.data.files import filters, judgments, layout, records
from rankdepth.errors import (
    InputError,
    as_list,
    check_choice,
    check_count,
    check_options,
    counted,
    listing,
)
from rankdepth.findings import Ask, Finding, Note, Warn, use

FilePath: TypeAlias = str | os.PathLike[str]

_SAMPLE_LINES = 1000
_RECORDS = (".json", ".jsonl", ".ndjson", ".parquet", ".pq")
_NOT_READ = dict.fromkeys(
    (".xls", ".ods", ".zip", ".rds", ".nc"), "save it as CSV, TSV, .xlsx, JSON or Parquet"
) | {
    ".pgn": "PGN is not read. Make a table with a row for each game, and the columns white, black, "
    "result (1-0, 0-1 or 1/2-1/2) and date"
}


class FrameOptions(TypedDict, total=False):
    """What a DataFrame takes too."""

    ignore: str | Sequence[str] | None


class FileOptions(FrameOptions, total=False):
    """How to read a file. Each option settles something that is otherwise worked out."""

    sep: str | None
    header: bool | None
    skip: int | None
    decimal: str | None
    encoding: str | None
    sheet: str | None
    where: Mapping[str, Any] | str | Sequence[str] | None


class Format(NamedTuple):
    """What a specification says of a format's lines, so that nothing need be guessed."""

    #: A line that begins like this is no data, wherever it stands.
    comment: str
    #: The place of a column of numbers. A first row with anything else there is a header.
    numbers: int


RNK = Format(r"\s*#", 1)
BED = Format(r"\s*(#|(track|browser)\s)", 1)


@dataclass
class Table:
    """Cells under their column names, and what is needed to say where a cell came from."""

    frame: pd.DataFrame
    source: str = "the table"
    #: "line" when the frame's index counts the lines of a file.
    unit: str = "row"
    has_header: bool = True
    #: The unnamed first column that R and pandas write.
    row_names: pd.Series | None = None
    decimal: str | None = None
    separator: str | None = None
    doubtful_header: bool = False
    from_file: bool = False
    #: Whether its format says that it holds only the top of each list.
    tops: bool = False
    #: The columns that the user asked to pass over.
    ignored: list[Any] = field(default_factory=list)
    #: The user's conditions on the rows, each as COL=VALUE.
    where: list[str] = field(default_factory=list)
    #: What the note on the file says of its form.
    form: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def add(self, *findings: Finding) -> None:
        """Record findings, each once."""
        self.findings += [each for each in findings if each not in self.findings]

    def keep(self, rows: Any) -> None:
        """Drop the rows that are not marked."""
        self.frame = self.frame[rows]
        self.row_names = None if self.row_names is None else self.row_names[rows]

    def stack(self, kept: pd.DataFrame, scores: Iterable[tuple[Mapping[str, Any], Any]]) -> None:
        """Make a wide table long, with the `kept` columns beside each column of `scores`.

        Each of those comes with what its heading stood for, such as {"model": "oak"}. That gives
        new columns too, and the values go into one that is called "score".
        """
        self.frame = pd.concat(kept.assign(**labels, score=values) for labels, values in scores)
        self.row_names = None

    def place(self, cells: pd.Series, position: int) -> str:
        """Name a cell for a message."""
        return f"{self.source}, {self.unit} {cells.index[position]}, column {str(cells.name)!r}"


def as_pandas(frame: Any) -> Any:
    """A polars frame as one of pandas. Anything else stays as it is."""
    return frame.to_pandas() if type(frame).__module__.startswith("polars") else frame


def frame_table(frame: Any) -> Table:
    """Wrap a user's DataFrame, of pandas or of polars."""
    frame = as_pandas(frame)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame, got {type(frame).__name__}.")
    if frame.empty:
        raise InputError("The table is empty.")
    return Table(frame)


def frame_with_options(frame: Any, options: Mapping[str, Any]) -> tuple[Table, dict[str, Any]]:
    """A user's DataFrame without the columns to `ignore`, and the other options."""
    rest = {name: value for name, value in options.items() if name != "ignore"}
    return _without_columns(frame_table(frame), options.get("ignore")), rest


def refuse_options(options: Mapping[str, Any], what: str, names: Iterable[str]) -> None:
    """Refuse the first of these options that was given, since it would do nothing."""
    for name in names:
        value = options.get(name)
        if as_list(list(value) if isinstance(value, Mapping) else value):
            raise InputError(f"{what} takes no --{name.replace('_', '-')} ({name}=).")


def split_options(options: Mapping[str, Any]) -> tuple[FileOptions, dict[str, Any]]:
    """A reader's options for the file, and the rest."""
    own: Any = {key: value for key, value in options.items() if key in FileOptions.__annotations__}
    return own, {key: value for key, value in options.items() if key not in own}


def file_names(paths: Iterable[FilePath]) -> list[str]:
    """A short name for each file, numbered if two would be the same."""
    stems = [Path(Path(path).name.removesuffix(".gz")).stem for path in paths]
    if len(set(stems)) == len(stems):
        return stems
    return [f"{stem} ({number})" for number, stem in enumerate(stems, 1)]


def header_hints(options: Mapping[str, Any]) -> list[str]:
    """The names in a reader's options, alone or in lists, by which the header can be known.

    A number names a column by its place, and is no hint.
    """
    lists = (each if isinstance(each, list | tuple) else [each] for each in options.values())
    return [
        name for names in lists for name in names if isinstance(name, str) and not name.isdigit()
    ]


def read_table(
    path: FilePath, known: Iterable[Any], options: FileOptions, form: Format | None = None
) -> Table:
    """Read delimited text, Excel, JSON or Parquet. A row with a `known` name is the header."""
    check_options(options, FileOptions)
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, got {type(path).__name__}.")
    if options.get("decimal") is not None:
        check_choice("decimal", options["decimal"], (".", ","))
    if options.get("skip") is not None:
        check_count("skip", options["skip"], 0)
    where = filters.parsed(options.get("where"))
    names = {layout.simplified(name) for name in [*known, *where] if name is not None} - {""}
    path = Path(path)
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    if kind in _RECORDS:
        refuse_options(options, f"A {kind} file", ("sep", "header", "skip"))
    if kind in (".xlsx", ".xlsm", ".parquet", ".pq"):
        refuse_options(options, f"A {kind} file", ("sep", "encoding"))
    try:
        content = _read_bytes(path)
        if kind in (".xlsx", ".xlsm"):
            table = _read_workbook(content, names, options)
        elif options.get("sheet") is not None:
            raise InputError("only an .xlsx workbook has sheets")
        # MACS names its text files .xls, and begins them with comments.
        elif kind in _NOT_READ and not (kind == ".xls" and content.startswith(b"#")):
            raise InputError(_NOT_READ[kind])
        elif kind in (".parquet", ".pq"):
            frame, row_names = records.parquet(content)
            table = Table(frame, row_names=row_names, form=["Parquet"])
        else:
            text = io.TextIOWrapper(io.BytesIO(content), options.get("encoding") or "utf-8-sig")
            if kind in _RECORDS:
                table = _read_json(text.read())
            elif kind == ".rnk":
                table = _read_specified(text, names, options, RNK)
            elif form:
                table = _read_specified(text, names, options, form)
            else:
                table = _read_delimited(text, names, options)
    except UnicodeError as error:
        raise InputError(
            f"Cannot read {path}: it is not {options.get('encoding') or 'UTF-8'} text. "
            "Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from error
    except (OSError, EOFError, ValueError, LookupError, csv.Error, zlib.error, BadZipFile) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().rstrip(".")
        raise InputError(f"Cannot read {path}: {cause}.") from error
    if table.frame.empty:
        raise InputError(f"{path} has no rows of data. If its one row is data, use --no-header.")
    table.source = path.name
    table.decimal = options.get("decimal")
    table.from_file = True
    if table.doubtful_header:
        raise Ask.HEADER(
            f"The first row of {path.name} counts from 0, as pandas' headings do.",
            use("If it names the columns", header=True),
            use("If it is data", header=False),
        )
    _drop_label_rows(table)
    rows = counted(len(table.frame), "row")
    table.findings.insert(0, Note.FILE(f"{path.name}: {', '.join([rows, *table.form])}."))
    keep_where(table, where)
    return _without_columns(table, options.get("ignore"))


def keep_where(table: Table, where: Mapping[str, list[str]]) -> None:
    """Keep the rows that have one of the given values in each of these columns."""
    if where:
        kept, condition = filters.matching(table.frame, where, table.source)
        table.keep(kept)
        table.where = [f"{name}={value}" for name, values in where.items() for value in values]
        said = f"{table.source}: kept {counted(kept.sum(), 'row')} where {condition}."
        table.add(Note.ROWS_KEPT(said))


def _without_columns(table: Table, names: Any) -> Table:
    table.ignored = as_list(names)
    places = [filters.place(table.frame, name, table.source, "ignore") for name in table.ignored]
    if places:
        table.frame = table.frame.iloc[:, np.setdiff1d(range(table.frame.shape[1]), places)]
    return table


def _drop_label_rows(table: Table) -> None:
    """Survey software puts the questions' texts and its own codes under the header."""
    rows = table.frame.head(_SAMPLE_LINES).to_numpy().tolist()
    if table.has_header and (count := layout.label_rows(rows)):
        table.keep(np.arange(len(table.frame)) >= count)
        table.add(
            Warn.LABEL_ROWS(
                f"Dropped {counted(count, 'row')} of question texts or labels under the header of "
                f"{table.source}."
            )
        )


def _read_bytes(path: Path) -> bytes:
    advice = "Keep only the columns that you need, or pass a DataFrame"
    limits.check_limit("bytes", path.stat().st_size, limits.FILE_BYTES, advice)
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        # One read of the limit's size would reserve that much memory.
        content = io.BytesIO()
        while content.write(file.read(2**20)):
            limits.check_limit("bytes", content.tell(), limits.FILE_BYTES, advice)
    return content.getvalue()


def _read_specified(
    text: io.TextIOWrapper, known: Collection[str], options: FileOptions, form: Format
) -> Table:
    """Comments become blank lines, so that lines keep their numbers. Empty columns stay too."""
    lines = text.read().split("\n")
    is_comment = re.compile(form.comment).match
    skip = options.get("skip") or 0
    data = ["" if i < skip or is_comment(line) else line for i, line in enumerate(lines)]
    first = next((i for i, line in enumerate(data) if line.strip()), 0)
    tabbed = "\t" if "\t" in data[first] else None
    separator = (
        _separator(options.get("sep"))
        or tabbed
        or layout.find_separator(data[first:][:_SAMPLE_LINES], known)
    )
    if separator == layout.NO_SEPARATOR and not options.get("sep") and data[first].split()[1:]:
        separator = layout.SPACES
    above, row = layout.split_lines([lines[max(first - 1, 0)], data[first]], separator)
    header = options.get("header")
    if header is None:
        header = (
            bool(row[form.numbers :])
            and not layout.is_number(row[form.numbers])
            and row[form.numbers].casefold() not in layout.MISSING
        )
    # A comment just above the data may still give the headings that the user names.
    if (
        first > skip
        and not header
        and options.get("header") is None
        and len(above) == len(row)
        and any(layout.simplified(cell) in known for cell in above[1:])
    ):
        data[first - 1] = lines[first - 1].lstrip("# ")
        header = True
    own: Any = {"sep": separator, "header": header, "skip": 0}
    return _read_delimited(io.StringIO("\n".join(data)), known, own, keep_empty=True)


def _read_delimited(
    text: io.TextIOBase, known: Collection[str], options: FileOptions, keep_empty: bool = False
) -> Table:
    given = options.get("skip") or 0
    lines = [line.rstrip("\n") for line in islice(text, given, given + _SAMPLE_LINES)]
    csv.field_size_limit(max([csv.field_size_limit(), *map(len, lines)]))
    if any("\0" in line for line in lines):
        raise UnicodeError
    separator = _separator(options.get("sep")) or layout.find_separator(lines, known)
    rows = layout.split_lines(lines, separator)
    found = _layout(rows, known, options)
    if found.short_header and separator == "," and '"' not in lines[found.skip]:
        raise InputError(
            "its rows have one more cell than its header. Put quotes around decimal commas and "
            "labels with commas, or pass over a title with --skip"
        )
    text.seek(0)
    for _ in range(given + found.skip):
        text.readline()
    width = max(map(len, rows[found.skip :]))
    try:
        cells = pd.read_csv(
            text,
            sep=r"\s+" if separator == layout.SPACES else separator,
            header=None,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = str(error).split("error: ")[-1].strip()
        raise InputError(
            f"{cause}. Look for a stray quote, or name the separator with --sep"
        ) from error
    cells.index += given + found.skip + 1
    table = _build(cells, found, given, keep_empty)
    name = {mark: name for name, mark in layout.SEPARATORS.items()}.get(separator, repr(separator))
    table.form.insert(0, "one column" if name == "none" else f"{name}-separated")
    table.unit = "line"
    table.separator = separator
    return table


def _separator(given: str | None) -> str | None:
    separator = {**layout.SEPARATORS, "\\t": "\t"}.get(given or "", given)
    if separator is not None and (
        len(separator) != 1 or separator in '"\r\n' or not separator.isascii()
    ):
        raise InputError(f"sep must be one character or one of {listing(layout.SEPARATORS)}")
    return separator


def _layout(rows: list[layout.Row], known: Collection[str], options: FileOptions) -> layout.Layout:
    found = layout.find_layout(rows, known, options.get("header"))
    if options.get("skip") is None or not any(map(any, rows[: found.skip])):
        return found
    first = next(i for i, row in enumerate(rows) if any(row))
    return layout.Layout(first, bool(options.get("header")), False)


def _read_workbook(content: bytes, known: Collection[str], options: FileOptions) -> Table:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            plain = {"header": None, "dtype": object, "na_filter": False}
            book = pd.read_excel(io.BytesIO(content), None, engine="openpyxl", **plain)
        except Exception as error:  # openpyxl reports damage with many types of exception.
            raise InputError(f"it is damaged, or is not a workbook ({error})") from error
    sheets = {str(name): cells for name, cells in book.items() if cells.size}
    chosen = options.get("sheet")
    matches = [
        name for name in sheets if chosen is None or name.casefold() == str(chosen).casefold()
    ]
    if len(matches) != 1:
        raise InputError(
            f"choose one sheet with --sheet. Those with data: {listing(sheets) or 'none'}"
        )
    given = options.get("skip") or 0
    cells = sheets[matches[0]].iloc[given:].map(lambda cell: "#N/A" if pd.isna(cell) else str(cell))
    cells = cells.loc[:, (cells != "").any().cummax()]
    rows = [[cell.strip() for cell in row] for row in cells.head(_SAMPLE_LINES).to_numpy()]
    found = _layout(rows, known, options)
    cells.index += 1
    table = _build(cells.iloc[found.skip :], found, given)
    table.form.insert(0, f"sheet {matches[0]!r}")
    return table


def _read_json(text: str) -> Table:
    array = text.lstrip().startswith("[")
    found = list[Finding]()
    rows: dict[Any, Any] = records.json_array(text) if array else records.json_lines(text)
    if judgments.holds_games(rows):
        rows, found = judgments.as_games(rows)
    unit, form = ("entry", "a JSON array") if array else ("line", "JSON Lines")
    return Table(records.as_frame(rows), unit=unit, form=[form], findings=found)


def _build(
    cells: pd.DataFrame, found: layout.Layout, given: int, keep_empty: bool = False
) -> Table:
    """Strip the cells, drop what is blank, and name the columns."""
    columns = []
    for _, column in cells.items():
        codes, values = pd.factorize(column.to_numpy(), use_na_sentinel=False)
        stripped = [value.strip() if isinstance(value, str) else "" for value in values]
        columns.append(np.array(stripped, object)[codes])
    filled = np.array([column != "" for column in columns])
    names = [str(i + 1) for i in range(len(columns))]
    keep = filled.any(axis=0)
    if found.header:
        names = [column[0] for column in columns]
        if found.short_header:
            names.insert(0, "")
        keep[0] = False
    index = cells.index[keep]
    named = [
        pd.Series(column[keep], index, dtype=object, name=name or f"column {i + 1}")
        for i, (name, column) in enumerate(zip(names, columns, strict=False))
        if filled[i, keep].any() or (name and found.header) or (keep_empty and filled[i:].any())
    ]
    row_names = None
    if names[0] in ("", "Unnamed: 0") and len(named) > 1 and filled[0, keep].any():
        row_names = named.pop(0)
    notes = [] if found.header else ["no header"]
    if found.header and len(named) == 1:
        notes.append(f"header {named[0].name!r}")
    if found.skip + given:
        notes.append(f"{counted(found.skip + given, 'line')} above the table passed over")
    frame = pd.concat(named, axis=1) if named else pd.DataFrame()
    return Table(
        frame,
        has_header=found.header,
        row_names=row_names,
        form=notes,
        doubtful_header=found.doubtful,
    )
