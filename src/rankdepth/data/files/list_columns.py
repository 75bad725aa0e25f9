"""Which columns of a table hold lists, their items and their scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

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
from rankdepth.data.files.guesses import Guess
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, as_list, listing

Layout = Literal["orders", "scores"]

_ITEM = ("item", "gene", "symbol", "gene_symbol", "gene_name", "gene_id", "name", "id", "label")
_RANK = ("rank", "ranking", "position", "place")
_SCORE = ("score", "value")
_IDENTIFIER = re.compile(r"entrez|(^|[\W_])(id|index)$|(?-i:[a-z]I[dD]$)|geneid", re.I)
_P_VALUE = re.compile(r"p.?val|padj|fdr|q.?val", re.I)
_LIST = ("list", "ranker", "source", "study", "replicate", "method", "condition", "judge")
#: The names by which a row is known for a header.
HEADINGS = (*_ITEM, *_RANK, *_SCORE, *_LIST)


@dataclass(frozen=True)
class Choices:
    """What the user says of one table."""

    item: str | None
    scores: Sequence[str]
    ascending: bool
    absolute: bool
    sign: str | None = None


def check_no_groups(
    table: Table, choices: Choices, lists: list[Column], duplicates: Duplicates
) -> None:
    """Where the items repeat once in each value of another column, that column holds groups."""
    copies = max(each.items.value_counts().max() for each in lists)
    for cells in _columns(table):
        items = (
            _item_column(table, choices, cells) if 2 <= cells.nunique() <= len(cells) / 3 else None
        )
        if items is None or items.name == cells.name or set(cells) == {c.name for c in lists}:
            continue
        pairs = pd.concat([items, cells], axis=1).value_counts()
        if (
            pairs.max() <= max(len(table.frame) // len(lists[0].items), 1)
            and copies <= cells.nunique()
        ):
            message = (
                f"In {table.source}, an item comes at most once for each value of {cells.name!r}. "
                f"For an answer in each, use --group {cells.name} (read_ranking_groups). For one, "
                f"use --where {cells.name}={cells.iloc[0]}."
            )
            if duplicates == "error":
                raise InputError(message)
            table.warnings.append(f"The groups were pooled into one list. {message}")
            return


def _columns(table: Table, *taken: pd.Series) -> list[pd.Series]:
    names = [cells.name for cells in taken]
    return [cells for name, cells in table.frame.items() if name not in names]


def _counts_rows(cells: pd.Series) -> bool:
    return any(list(cells) == list(map(str, range(first, first + len(cells)))) for first in (0, 1))


def _item_column(table: Table, choices: Choices, *taken: pd.Series) -> pd.Series | None:
    if choices.item is not None:
        return find_column(table, choices.item, "item")
    if (name := usual_column(table, _ITEM)) is not None:
        usual = find_column(table, name, "item")
        names = [c.name for c in _columns(table, *taken) if not is_numeric(c) and c.is_unique]
        if names and counts_rows(usual):
            Guess.ITEM_OR_ROW.doubt(table, name=name, other=names[0])
        return usual
    if table.row_names is not None and not is_numeric(table.row_names):
        return table.row_names
    columns = _columns(table, *taken)
    text = [cells for cells in columns if not is_numeric(cells)]
    return next(iter(text or [cells for cells in columns if not _is_scores(cells)]), None)


def _beside_index(
    table: Table, columns: list[pd.Series], scores: list[pd.Series]
) -> pd.Series | None:
    """The row names, unless they are pandas' index beside a column of numbered items."""
    named = [c for c in columns if c.is_unique and c.str.fullmatch(r"\d+").all()]
    spare = [
        c
        for c in named
        if c.name not in [s.name for s in scores] and simplified(c.name) not in _RANK + _SCORE
    ]
    if (
        table.row_names is None
        or len(spare) != 1
        or len(columns) < 2
        or spare[0].name != columns[0].name
    ):
        return table.row_names
    if _counts_rows(table.row_names.sort_values(key=lambda x: pd.to_numeric(x, errors="coerce"))):
        return spare[0]
    Guess.ITEM_OR_INDEX.doubt(table, name=spare[0].name)
    return table.row_names


def _is_scores(cells: pd.Series) -> bool:
    return is_numeric(cells) and not _IDENTIFIER.search(str(cells.name))


def one_list(table: Table, name: str, choices: Choices, *taken: pd.Series) -> Column:
    """The list in a table, apart from the columns that are `taken`."""
    named = [find_column(table, score, "score") for score in choices.scores]
    signs = [find_column(table, each, "sign") for each in as_list(choices.sign)]
    items = _item_column(table, choices, *taken, *named, *signs)
    if items is None:
        spare = [
            c for c in _columns(table, *taken, *named) if simplified(c.name) not in _RANK + _SCORE
        ]
        indexed = table.row_names is not None and not (spare and _counts_rows(table.row_names))
        items = (
            _beside_index(table, _columns(table, *taken), named)
            if indexed
            else next(iter(spare), None)
        )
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
            + "".join(
                f" If each value of {by.name!r} has its own lists, use --group {by.name}, or "
                f"--where {by.name}={by.iloc[0]}."
                for by in taken
            )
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
        Guess.RANKS.doubt(table, name=str(cells.name), end="lowest" if ranks else "highest")
    return ranks


def check_split_at_spaces(tables: list[Table], columns: list[Column]) -> None:
    """Refuse lines like "Llama 2" whose numbers are the same in every file, and so no scores."""
    if all(t.separator == " " and not t.has_header for t in tables) and all(
        c.scores is not None for c in columns
    ):
        pairs = [set(zip(c.items, c.keys, strict=True)) for c in columns]
        shared = set.intersection(*(set(c.items) for c in columns))
        if shared and len(set.intersection(*pairs)) >= len(shared):
            Guess.NAME_OR_SCORE.doubt(tables[0])


def _warn_of_no_scores(table: Table, choices: Choices) -> None:
    if choices.ascending or choices.absolute:
        table.warnings.append(
            f"{table.source} has no scores, so --ascending and --absolute do nothing."
        )


def _best(ascending: bool, choices: Choices) -> str:
    return f"{'lowest' if ascending else 'highest'}{' absolute value' * choices.absolute} best"


def long_table_column(table: Table, choices: Choices) -> Any:
    """The column that splits a table into lists, when every item comes once in each."""
    usual = usual_column(table, _LIST)
    candidates = [c for c in _columns(table) if c.name == usual or not is_numeric(c)]
    for cells in sorted(candidates, key=lambda cells: cells.name != usual):
        if 2 <= cells.nunique() <= len(cells) / 3 and not blank(cells).any():
            items = _item_column(table, choices, cells)
            if items is not None and items.name != cells.name and items.duplicated().mean() > 0.1:
                return cells.name
    return None


def long_table(table: Table, by: pd.Series, choices: Choices) -> list[Column]:
    """A list for each value of `by`."""
    (codes,), names = read_labels(table, by)
    table.notes.append(f"A long table, with a list for each value of {by.name!r}.")
    # A column has one direction, though only some lists may show that it holds ranks.
    if any(written_ranks(find_column(table, s, "score")) is not None for s in choices.scores):
        choices = replace(choices, ascending=True)
    columns = []
    for code, name in enumerate(names):
        part = replace(table, frame=table.frame[codes == code], row_names=None)
        columns.append(one_list(part, str(name), choices, by))
    return columns


def wide_table(
    table: Table,
    choices: Choices,
    layout: Layout | None,
    wanted: Sequence[str],
    duplicates: Duplicates,
) -> list[Column]:
    """A list for each column, of items or of scores."""
    if choices.sign is not None:
        raise InputError("--sign needs a file for each list, or a long table with --list-column.")
    chosen = [find_column(table, name, "lists") for name in wanted]
    columns = chosen or _columns(table)
    text = [cells for cells in columns if not is_numeric(cells)]
    layout = layout or _wide_layout(table, choices, columns, text)
    if layout == "orders":
        columns = [cells for cells in columns if not (text and _counts_rows(cells))]
        names = [str(cells.name) for cells in columns]
        _check_no_remarks(table, columns, duplicates)
        _warn_of_no_scores(table, choices)
        table.notes.append(f"A column of items, best first, for each list: {listing(names)}.")
        found = [
            order_column(table, cells, name) for cells, name in zip(columns, names, strict=True)
        ]
    else:
        items = _item_column(table, choices, *chosen)
        items = _beside_index(table, _columns(table), chosen) if items is None else items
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


def _check_no_remarks(table: Table, columns: list[pd.Series], duplicates: Duplicates) -> None:
    """Name the cause where a column can be no list, and has none of the others' items."""
    filled = [cells[~blank(cells) & (cells != "NA")] for cells in columns]
    holders = pd.concat(cells.drop_duplicates() for cells in filled).value_counts()
    lists = [str(cells.name) for cells in filled if (holders.loc[cells] > 1).any()]
    for cells, own in zip(columns, filled, strict=True):
        unfit = blank(cells.iloc[: len(own)]).any() or (duplicates == "error" and not own.is_unique)
        if unfit and lists and str(cells.name) not in lists:
            raise InputError(
                f"In {table.source}, {cells.name!r} shares no item with the other columns. If it "
                f"is no list, name those that are: --lists {','.join(lists)}."
            )


def _check_no_numbered_items(table: Table, columns: list[pd.Series]) -> None:
    whole = [c for c in columns if c.str.fullmatch(r"\d+").all()]
    if len(whole) == 1 and whole[0].is_unique and len(columns) > 2:
        names = ",".join(str(cells.name) for cells in columns)
        Guess.ITEM_OR_LIST.doubt(table, name=whole[0].name, lists=names)


def _wide_layout(
    table: Table, choices: Choices, columns: list[pd.Series], text: list[pd.Series]
) -> Layout:
    if choices.item is not None or choices.scores:
        return "scores"
    if len(text) > 1 and all(_counts_rows(c) or not is_numeric(c) for c in columns):
        return "orders"
    whole = all(cells.str.fullmatch(r"\d*").all() for cells in columns)
    if _item_column(table, choices) is not None or not whole or len(columns) < 2:
        return "scores"
    named = min(int(cell) for cell in columns[0] if cell) > 1
    if not (named and len(set(columns[0]) & set(columns[1])) > len(columns[0]) / 2):
        Guess.ORDERS_OR_SCORES.doubt(table)
    return "orders"
