"""Read rankings from files: one file per list, one column per list, or a long table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from rankdepth.data.alignment import Column, Duplicates, order_column, score_column, signed_column
from rankdepth.data.files.cells import (
    blank,
    counts_rows,
    find_column,
    is_numeric,
    read_labels,
    read_numbers,
    usual_column,
    written_ranks,
)
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.tables import FileOptions, FilePath, Table, file_names, read_table
from rankdepth.data.rankings import Rankings, aligned
from rankdepth.errors import InputError, as_list, check_choice, check_flag, listing

Layout = Literal["orders", "scores"]

_ITEM = ("item", "gene", "symbol", "gene_symbol", "gene_name", "gene_id", "name", "id", "label")
_RANK = ("rank", "ranking", "position", "place")
_SCORE = ("score", "value")
_IDENTIFIER = re.compile(r"entrez|(^|[\W_])(id|index)$|(?-i:[a-z]I[dD]$)|geneid", re.I)
_P_VALUE = re.compile(r"p.?val|padj|fdr|q.?val", re.I)
_LIST = ("list", "ranker", "source", "study", "replicate", "method", "condition", "judge")


@dataclass(frozen=True)
class _Choices:
    item: str | None
    scores: Sequence[str]
    ascending: bool
    absolute: bool
    sign: str | None = None


def read_rankings(
    *paths: FilePath,
    item: str | Sequence[str] | None = None,
    score: str | Sequence[str] | None = None,
    sign: str | Sequence[str] | None = None,
    ascending: bool | Sequence[bool] = False,
    absolute: bool = False,
    list_column: str | None = None,
    lists: Sequence[str] | None = None,
    layout: Layout | None = None,
    n_items: int | None = None,
    duplicates: Duplicates = "error",
    **options: Unpack[FileOptions],
) -> Rankings:
    """Read two or more lists. `rankings.notes` says how they were read.

    Several files hold a list each: items best first, or items with scores. One file holds a
    column per list, or is a long table with a row per list and item.

    Parameters
    ----------
    *paths : path
        Delimited text, .xlsx or JSON Lines.
    item, score : str or sequence of str, optional
        The columns of the items and of their scores. With several files, give one name for all or
        one for each. In one file, `score` may name each list's column.
    sign : str or sequence of str, optional
        A column whose sign gives each item's direction, such as a log fold change. `score` then
        names p-values, and the lists run from the surest rise to the surest fall.
    ascending : bool or sequence of bool
        Whether the lowest score is best: for all lists, or for each.
    absolute : bool
        Whether to rank by size, and ignore signs.
    list_column : str, optional
        In a long table, the column that names each row's list.
    lists : sequence of str, optional
        The lists to keep, the reference first.
    layout : {"orders", "scores"}, optional
        Whether the columns of one file hold items, best first, or scores.
    n_items : int, optional
        The lists are the tops of this many items.
    duplicates : {"error", "best"}
        What to do with an item that a list repeats.
    **options
        How to read the file: `sep`, `header`, `skip`, `decimal`, `encoding`, `sheet`, `where`
        and `ignore`.

    Returns
    -------
    Rankings

    Examples
    --------
    >>> read_rankings("examples/simulated_fade.csv").n_items
    2000
    """
    if not paths:
        raise InputError("Give at least one file.")
    if layout is not None:
        check_choice("layout", layout, ("orders", "scores"))
    items, scores, signs, lists = map(as_list, (item, score, sign, lists))
    lowest = [check_flag("ascending", each) for each in as_list(ascending)]
    if signs and (any(lowest) or not scores):
        raise InputError("With --sign, name the p-values with --score, and leave out --ascending.")
    known = [*_ITEM, *_RANK, *_SCORE, *_LIST, list_column, *items, *scores, *signs, *lists]
    tables = [
        read_table(path, [k for k in known if not str(k).isdigit()], options) for path in paths
    ]
    count, absolute = len(tables), check_flag("absolute", absolute)
    each_item, each_sign = _for_each("item", items, count), _for_each("sign", signs, count)
    choices = _Choices(each_item[0], scores, lowest == [True], absolute, each_sign[0])
    if count > 1:
        own = [_for_each("score", scores, count), _for_each("ascending", lowest, count)]
        rows = zip(tables, file_names(paths), each_item, *own, each_sign, strict=True)
        columns = [
            _one_list(table, name, _Choices(i, as_list(s), bool(low), absolute, direction))
            for table, name, i, s, low, direction in rows
        ]
        if options.get("sep") is None:
            _check_split_at_spaces(tables, columns)
    elif (by := list_column or _long_table_column(tables[0], choices)) is not None:
        columns = _long_table(tables[0], find_column(tables[0], by, "list-column"), choices)
    else:
        columns, lists = _wide_table(tables[0], choices, layout, scores or lists), []
    by_name = {column.name: column for column in columns}
    for name in lists:
        check_choice("Each of lists", name, by_name)
    columns = [by_name[name] for name in lists] or columns
    if count == 1 and lowest[1:]:
        pairs = zip(columns, _for_each("ascending", lowest, len(columns)), strict=True)
        columns = [c._replace(keys=-c.keys) if low else c for c, low in pairs]
        flipped = listing(c.name for c, low in zip(columns, lowest, strict=True) if low)
        tables[0].notes += [f"But the lowest is best in {flipped}."] * any(lowest)
        tables[0].warnings[:] = [w for w in tables[0].warnings if "--ascending" not in w]
    notes = [note for table in tables for note in table.notes]
    doubts = [doubt for table in tables for doubt in table.warnings]
    return aligned(columns, n_items, duplicates, notes, doubts)


def _for_each(name: str, values: list[Any], count: int) -> list[Any]:
    """One value for each file, from one for all or one for each."""
    if len(values) not in (0, 1, count):
        raise InputError(f"Give --{name} once, or once for each of {count}; got {listing(values)}.")
    return values if len(values) == count else (values or [None]) * count


def _columns(table: Table, *taken: pd.Series) -> list[pd.Series]:
    names = [cells.name for cells in taken]
    return [cells for name, cells in table.frame.items() if name not in names]


def _counts_rows(cells: pd.Series) -> bool:
    return any(list(cells) == list(map(str, range(first, first + len(cells)))) for first in (0, 1))


def _item_column(table: Table, choices: _Choices, *taken: pd.Series) -> pd.Series | None:
    if choices.item is not None:
        return find_column(table, choices.item, "item")
    if (name := usual_column(table, _ITEM)) is not None:
        usual = find_column(table, name, "item")
        names = [c.name for c in _columns(table, *taken) if not is_numeric(c) and c.is_unique]
        if names and counts_rows(usual):
            raise InputError(
                f"In {table.source}, {name!r} numbers the rows, and {names[0]!r} has a name for "
                f"each. Say which holds the items: --item {names[0]}, or --item {name}."
            )
        return usual
    if table.row_names is not None and not is_numeric(table.row_names):
        return table.row_names
    columns = _columns(table, *taken)
    text = [cells for cells in columns if not is_numeric(cells)]
    return next(iter(text or [cells for cells in columns if not _is_scores(cells)]), None)


def _is_scores(cells: pd.Series) -> bool:
    return is_numeric(cells) and not _IDENTIFIER.search(str(cells.name))


def _one_list(table: Table, name: str, choices: _Choices, *taken: pd.Series) -> Column:
    named = [find_column(table, score, "score") for score in choices.scores]
    signs = [find_column(table, each, "sign") for each in as_list(choices.sign)]
    items = _item_column(table, choices, *taken, *named, *signs)
    if items is None:
        spare = [
            c for c in _columns(table, *taken, *named) if simplified(c.name) not in _RANK + _SCORE
        ]
        indexed = table.row_names is not None and not (spare and _counts_rows(table.row_names))
        items = table.row_names if indexed else next(iter(spare), None)
    if items is None:
        raise InputError(f"{table.source} has no column of items. Name it with --item.")
    others = _columns(table, items, *taken)
    usual = [cells for cells in others if simplified(cells.name) in _RANK + _SCORE]
    ranks = [cells for cells in usual if simplified(cells.name) in _RANK]
    found = named or ranks or usual or [cells for cells in others if _is_scores(cells)]
    if len(found) > 1 or (others and not found and (len(others) == 1 or not table.has_header)):
        raise InputError(
            f"{table.source} has the columns {listing(table.frame.columns, 20)}. Name the one "
            "that ranks the items with --score, or use --sep none if each line is one item."
        )
    if not found:
        table.notes.append(f"{name!r}: items best first, in the order of the rows.")
        _warn_of_no_scores(table, choices)
        return order_column(table, items, name)
    if signs:
        table.notes.append(
            f"{name!r}: items in {items.name!r}, ranked by −log10 of {found[0].name!r} with the "
            f"sign of {signs[0].name!r}."
        )
        column = signed_column(table, items, found[0], signs[0], name)
        return column._replace(keys=-np.abs(column.keys)) if choices.absolute else column
    ascending = choices.ascending or (not named and bool(ranks) and _are_ranks(table, found[0]))
    table.notes.append(
        f"{name!r}: items in {items.name!r}, ranked by {found[0].name!r}, "
        f"{_best(ascending, choices)}."
    )
    return score_column(table, items, found[0], name, ascending, choices.absolute)


def _are_ranks(table: Table, cells: pd.Series) -> bool:
    """Whether a column that is called "rank" holds ranks, or means of them."""
    values = written_ranks(cells)
    values = read_numbers(table, cells) if values is None else values
    ranks = not np.any(values < 0)
    if not ranks or np.any(values % 0.5 > 0):
        table.warnings.append(
            f"The column {str(cells.name)!r} of {table.source} has fractions or negative values, "
            f"which ranks do not. Its {'lowest' if ranks else 'highest'} is read as best. Settle "
            f"it with --score {cells.name}, and --ascending if the lowest is best."
        )
    return ranks


def _check_split_at_spaces(tables: list[Table], columns: list[Column]) -> None:
    """Refuse lines like "Llama 2" whose numbers are the same in every file, and so no scores."""
    if all(t.separator == " " and not t.has_header for t in tables) and all(
        c.scores is not None for c in columns
    ):
        pairs = [set(zip(c.items, c.keys, strict=True)) for c in columns]
        shared = set.intersection(*(set(c.items) for c in columns))
        if shared and len(set.intersection(*pairs)) >= len(shared):
            raise InputError(
                "Each line ends in a number that is the same in every file. If it is part of the "
                "item's name, use --sep none. If it is a score, use --sep space."
            )


def _warn_of_no_scores(table: Table, choices: _Choices) -> None:
    if choices.ascending or choices.absolute:
        table.warnings.append(
            f"{table.source} has no scores, so --ascending and --absolute do nothing."
        )


def _best(ascending: bool, choices: _Choices) -> str:
    return f"{'lowest' if ascending else 'highest'}{' absolute value' * choices.absolute} best"


def _long_table_column(table: Table, choices: _Choices) -> Any:
    """The column that splits a table into lists, when every item comes once in each."""
    usual = usual_column(table, _LIST)
    candidates = [c for c in _columns(table) if c.name == usual or not is_numeric(c)]
    for cells in sorted(candidates, key=lambda cells: cells.name != usual):
        if 2 <= cells.nunique() <= len(cells) / 3 and not blank(cells).any():
            items = _item_column(table, choices, cells)
            if items is not None and items.name != cells.name and items.duplicated().mean() > 0.1:
                return cells.name
    return None


def _long_table(table: Table, by: pd.Series, choices: _Choices) -> list[Column]:
    (codes,), names = read_labels(table, by)
    table.notes.append(f"A long table, with a list for each value of {by.name!r}.")
    # A column has one direction, though only some lists may show that it holds ranks.
    if any(written_ranks(find_column(table, s, "score")) is not None for s in choices.scores):
        choices = replace(choices, ascending=True)
    columns = []
    for code, name in enumerate(names):
        part = replace(table, frame=table.frame[codes == code], row_names=None)
        columns.append(_one_list(part, str(name), choices, by))
    return columns


def _wide_table(
    table: Table, choices: _Choices, layout: Layout | None, wanted: Sequence[str]
) -> list[Column]:
    if choices.sign is not None:
        raise InputError("--sign needs a file for each list, or a long table with --list-column.")
    chosen = [find_column(table, name, "lists") for name in wanted]
    columns = chosen or _columns(table)
    text = [cells for cells in columns if not is_numeric(cells)]
    layout = layout or _wide_layout(table, choices, columns, text)
    if layout == "orders":
        columns = [cells for cells in columns if not (text and _counts_rows(cells))]
        names = [str(cells.name) for cells in columns]
        _warn_of_no_scores(table, choices)
        table.notes.append(f"A column of items, best first, for each list: {listing(names)}.")
        found = [
            order_column(table, cells, name) for cells, name in zip(columns, names, strict=True)
        ]
    else:
        items = _item_column(table, choices, *chosen)
        items = table.row_names if items is None else items
        if items is None and not chosen:
            _check_no_numbered_items(table, columns)
        if items is None:
            items = pd.Series(np.arange(1, len(table.frame) + 1), name="the row numbers")
        unused = [c for c in columns if c.name != items.name and not chosen and not _is_scores(c)]
        columns = [c for c in columns if c.name not in [items.name, *(u.name for u in unused)]]
        table.notes.append(
            f"Items in {items.name!r}, and a column of scores, "
            f"{_best(choices.ascending, choices)}, "
            f"for each list: {listing(cells.name for cells in columns)}."
        )
        if unused:
            table.notes.append(
                f"Not used, since they are not scores: {listing(c.name for c in unused)}."
            )
        if not chosen and len({bool(_P_VALUE.search(str(c.name))) for c in columns}) > 1:
            raise InputError(
                f"{table.source} looks like one analysis, with {listing(c.name for c in columns)}. "
                "Give a second file and --score, or name the columns to compare with --lists."
            )
        found = [
            score_column(table, items, cells, str(cells.name), choices.ascending, choices.absolute)
            for cells in columns
        ]
    if len(found) < 2:
        raise InputError(
            f"{table.source} holds one list, and two or more are needed. Its columns are "
            f"{listing(table.frame.columns, 20)}. Give another file, or name the "
            "separator with --sep."
        )
    return found


def _check_no_numbered_items(table: Table, columns: list[pd.Series]) -> None:
    whole = [c for c in columns if c.str.fullmatch(r"\d+").all()]
    if len(whole) == 1 and whole[0].is_unique and len(columns) > 2:
        names = ",".join(str(cells.name) for cells in columns)
        raise InputError(
            f"In {table.source}, only {whole[0].name!r} holds whole numbers, each once. If they "
            f"name the items, use --item {whole[0].name}. If it is a list, use --lists {names}."
        )


def _wide_layout(
    table: Table, choices: _Choices, columns: list[pd.Series], text: list[pd.Series]
) -> Layout:
    if choices.item is not None or choices.scores:
        return "scores"
    if len(text) > 1 and all(_counts_rows(c) or not is_numeric(c) for c in columns):
        return "orders"
    whole = all(cells.str.fullmatch(r"\d*").all() for cells in columns)
    if _item_column(table, choices) is not None or not whole or len(columns) < 2:
        return "scores"
    if (
        min(int(cell) for cell in columns[0] if cell) > 1
        and len(set(columns[0]) & set(columns[1])) > len(columns[0]) / 2
    ):
        return "orders"
    raise InputError(
        f"The columns of {table.source} hold whole numbers. Use --layout orders if they are item "
        "numbers, best first, or --layout scores if each row is an item with its scores or ranks."
    )
