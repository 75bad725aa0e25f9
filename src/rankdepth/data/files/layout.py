"""Work out a text table's separator and header from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from rankdepth.errors import InputError

Row: TypeAlias = list[str]

SPACES = " "
#: A separator that no file holds, for files of one column.
NO_SEPARATOR = "\x1f"
SEPARATORS = {
    "tab": "\t",
    "semicolon": ";",
    "comma": ",",
    "bar": "|",
    "space": SPACES,
    "none": NO_SEPARATOR,
}
MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "-", "–", ".", "\\n"})

#: What election and survey software writes where a voter chose nobody, simplified.
NO_CHOICE = frozenset(
    {"undervote", "overvote", "skipped", "novote", "(blank)", "exhausted", "abstain"}
)

_NUMBER = re.compile(r"[=#]?[-+−]?([.,]?\d[\d.,]*(e[-+−]?\d+)?|inf)([=+%]|\s*[-–]\s*\d+)?", re.I)
_YEAR = re.compile(r"(19|20)\d\d")
_HEADING = re.compile(
    r"x|v1|(.*[ _.])?(gene|item|name|id|symbol|label|list|ranking|order|model|feature)s?", re.I
)


class Layout(NamedTuple):
    """Where a table starts, and what its first row is."""

    skip: int
    header: bool
    #: R's write.table gives the row names no heading, so its header is one cell short.
    short_header: bool
    #: Whether the first row is read as data, though it counts from 0.
    doubtful: bool = False


def simplified(name: object) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\s_.\-#]+", "", str(name).casefold())


def is_comment(line: str) -> bool:
    """Whether a line above the table is a comment. "#gene" is a heading, and "#1" a label."""
    return bool(re.match(r'"?#([#\s!]|$)', line))


def split_lines(lines: Sequence[str], separator: str) -> list[Row]:
    """Split each line into stripped cells."""
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
    return [[cell.strip() for cell in row] for row in rows]


def find_separator(lines: Sequence[str], known: Collection[str]) -> str:
    """The first separator that gives most lines the same number of cells."""
    lines = [line.strip("\r\n") for line in lines if line.strip()]
    lines = [line for line in lines if not is_comment(line)] or lines
    commas_in_numbers = not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in lines[1:])
    for separator in "\t;,|":
        rows = split_lines(lines, separator)
        if not any(separator in re.sub(r'(?<!\S)"[^"]*"(?!\S)', "", line) for line in lines):
            continue
        if separator == "," and commas_in_numbers and _spaces_separate(lines, known):
            return SPACES
        # Lists of unequal length leave the later rows short.
        split = [len(row) > 1 for row in rows]
        if sum(split) > len(rows) / 2 or sum(split[:10]) >= 8:
            return separator
    return SPACES if _spaces_separate(lines, known) else NO_SEPARATOR


def find_layout(rows: list[Row], known: Collection[str], header: bool | None) -> Layout:
    """Pass over comments and titles, and decide whether the next row is a header."""
    filled = [i for i, row in enumerate(rows) if any(row)]
    width = _usual_width([rows[i] for i in filled])
    for place, start in enumerate(filled):
        row = rows[start]
        below = [rows[i] for i in filled[place + 1 :]]
        names_a_column = any(simplified(cell) in known for cell in row)
        if is_comment(row[0]) and not (names_a_column and len(row) == width > 1):
            continue
        if header is not False and len(row) == width - 1 and _lacks_one_heading(row, below, known):
            return Layout(start, True, True)
        alone = not any(row[1:])
        if below and width > 1 and len(row) < width and (alone or _is_header(below, known)):
            continue
        if below and width > 1 and alone and _is_header(below, known):
            continue
        if below and width == 1 and _is_title(rows, start, below, known):
            continue
        if header is None and below and row == list(map(str, range(len(row)))):
            whole = [all(each[i].isdigit() for each in below if each[i:]) for i in range(len(row))]
            doubtful = any(whole) and (len(row) > 2 or not all(whole))
            return Layout(start, not any(whole), False, doubtful)
        if (
            header is None
            and not (header := _is_header([row, *below], known))
            and _are_years(row[1:])
        ):
            raise InputError("its first row may be years or data. Use --header or --no-header")
        return Layout(start, bool(header), False)
    raise InputError("it holds no data")


def label_rows(rows: list[Row]) -> int:
    """How many of the first rows under a header label the columns again, as in a survey."""
    for count, row in enumerate(rows[:2], 1):
        if all(cell.startswith('{"ImportId"') for cell in row) and rows[count:]:
            return count
    count = 0
    while count < 2 and len(rows) > count + 3 and _labels_again(rows[count], rows[count + 1 :]):
        count += 1
    return count


def _labels_again(row: Row, below: list[Row]) -> bool:
    """Over columns of numbers, each cell is another text. Over others, some are lone questions."""
    numbered = [row[i] for i in _numeric_columns(below[1:])]
    if any(is_number(cell) for cell in row) or any(c.casefold() in MISSING for c in numbered):
        return False
    asked = [i for i, cell in enumerate(row) if re.search(r"\?(\s.*)?$|^{.*}$", cell, re.S)]
    others = {cell for each in below for cell in each}
    lone = [i for i in asked if row[i] not in others and len({x[i] for x in below}) < len(below)]
    return len(lone) > 1 or len(set(numbered)) == len(numbered) > 1


def is_number(cell: str) -> bool:
    """Whether a cell reads as a number."""
    return bool(_NUMBER.fullmatch(cell))


def _are_years(cells: Row) -> bool:
    if len(cells) < 2 or not all(_YEAR.fullmatch(cell) for cell in cells):
        return False
    return all(abs(int(a) - int(b)) == 1 for a, b in pairwise(cells))


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(map(len, rows[:30]))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _numeric_columns(rows: list[Row]) -> list[int]:
    columns = []
    for column in range(_usual_width(rows)):
        cells = [row[column] for row in rows if row[column:]]
        cells = [cell for cell in cells if cell.casefold() not in MISSING]
        if cells and sum(map(bool, map(_NUMBER.fullmatch, cells))) >= 0.9 * len(cells):
            columns.append(column)
    return columns


def _spaces_separate(lines: Sequence[str], known: Collection[str]) -> bool:
    """Labels hold spaces too, so splitting at them needs more evidence than an even count."""
    rows = split_lines(lines, SPACES)
    width = _usual_width(rows)
    body = [row for row in rows if len(row) == width]
    if width < 2 or len(body) < min(len(rows) - 2, 0.9 * len(rows)) or len(body) < 2:
        return False
    if any(
        len(row) >= width - 1 and sum(simplified(c) in known for c in row) > 1 for row in rows[:3]
    ):
        return True
    columns = [{row[i] for row in body[1:]} for i in range(width)]
    numeric = _numeric_columns(body[1:])
    text = [cells for i, cells in enumerate(columns) if i not in numeric]
    if len(text) > 1 and len(text[0] & text[1]) > min(len(text[0]), len(text[1])) / 4:
        return True
    return bool(numeric) and (not text or max(map(len, text)) > 0.8 * (len(body) - 1))


def _is_header(rows: list[Row], known: Collection[str]) -> bool:
    first = rows[0]
    body = rows[1:]
    if any(simplified(cell) in known for cell in first) or (len(first) > 1 and not first[0]):
        return True
    numeric = [i for i in _numeric_columns(body) if first[i:]]
    if any(first[i].casefold() not in MISSING and not _NUMBER.fullmatch(first[i]) for i in numeric):
        return True
    if numeric:
        years = [all(_YEAR.fullmatch(row[i]) for i in numeric if row[i:]) for row in rows]
        return years[0] and not any(years[1:])
    if len(first) == 1:
        return bool(_HEADING.fullmatch(first[0])) and not any(
            _HEADING.fullmatch(r[0]) for r in body
        )
    # In columns of labels, a heading is a word that does not come again.
    first = [cell for cell in first if cell]
    return len(set(first)) == len(first) and not set(first) & {c for row in body for c in row}


def _lacks_one_heading(row: Row, below: list[Row], known: Collection[str]) -> bool:
    if not below or (_is_header(below, known) and _numeric_columns(below[1:]) != [0]):
        return False
    numbered = [each[0] for each in below[:3]] == ["1", "2", "3"][: len(below)]
    named = all(" " not in cell for cell in row) or any(simplified(c) in known for c in row)
    return numbered or (named and len(row) in _numeric_columns(below))


def _is_title(rows: list[Row], start: int, below: list[Row], known: Collection[str]) -> bool:
    """In one column, a title is a phrase above a heading, or set off from labels without spaces."""
    phrase = " " in rows[start][0] and simplified(rows[start][0]) not in known
    set_off = not any(rows[start + 1]) and not any(" " in row[0] for row in below)
    return phrase and (set_off or _is_header(below, known))
