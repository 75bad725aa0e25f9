"""Which columns of a table hold lists, their items and their scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from rankdepth.data.files.alleles import allele_columns
from rankdepth.data.files.cells import (
    blank,
    counts_rows,
    find_column,
    is_numeric,
    read_labels,
    usual_column,
    written_ranks,
)
from rankdepth.data.files.layout import simplified
from rankdepth.data.files.list_cells import (
    Column,
    Duplicates,
    order_column,
    score_column,
    signed_column,
)
from rankdepth.data.files.metrics import words
from rankdepth.data.files.tables import Table
from rankdepth.errors import InputError, as_list, listing
from rankdepth.findings import Ask, Note, Question, use

Layout = Literal["orders", "scores"]

_ITEM = ("item", "gene", "symbol", "gene_symbol", "gene_name", "gene_id", "name", "id", "label")
_RANK = ("rank", "ranking", "position", "place")
_SCORE = ("score", "value")
_IDENTIFIER = re.compile(r"entrez|(^|[\W_])(id|index)$|(?-i:[a-z]I[dD]$)|geneid", re.I)
_P_VALUE = re.compile(r"p.?val|padj|fdr|q.?val", re.I)
_LIST = ("list", "ranker", "source", "study", "replicate", "method", "condition", "judge")
#: Few labels that each come many times are classes, such as chromosomes, and not items.
_MOST_COPIES = 3
_MANY_ITEMS = 100
_MOST_OFFERED = 4
#: The names by which a row is known for a header.
HEADINGS = (*_ITEM, *_RANK, *_SCORE, *_LIST)


@dataclass(frozen=True)
class Choices:
    """What the user says of one table."""

    item: str | None
    scores: Sequence[str]
    ascending: bool | None
    absolute: bool
    sign: str | None = None


def check_repeats(
    tables: Sequence[Table], choices: Choices, lists: list[Column], duplicates: Duplicates
) -> None:
    """Ask what it means that a list repeats its items, and offer what this file allows."""
    column = max(lists, key=lambda each: each.items.value_counts().max())
    table = tables[lists.index(column) if len(tables) == len(lists) > 1 else 0]
    repeats = column.items.value_counts()
    for cells in _columns(table):
        if not 2 <= cells.nunique() <= len(cells) / 3 or set(cells) == {c.name for c in lists}:
            continue
        items = _item_column(table, choices, cells)
        if items is None or items.name == cells.name or repeats.max() > cells.nunique():
            continue
        most = pd.concat([items, cells], axis=1).value_counts().max()
        if most <= max(len(table.frame) // len(lists[0].items), 1):
            pooled = {"ignore": [*table.ignored, cells.name], "duplicates": "best"}
            raise Ask.REPEATED_ITEMS(
                f"In {table.source}, an item comes at most once for each value of {cells.name!r}. "
                f"For an answer in each, use --group {cells.name} (read_ranking_groups).",
                use("For one", where=f"{cells.name}={cells.iloc[0]}"),
                use("To pool them", **pooled),
            )
    if duplicates == "error":
        names = [c.name for c in _columns(table) if c.is_unique and not _is_scores(c)]
        remedies = [use(f"If the items are in {name!r}", item=name) for name in names[:3]]
        if repeats.mean() <= _MOST_COPIES or len(repeats) >= _MANY_ITEMS:
            remedies.insert(0, use("To keep the best of each", duplicates="best"))
        raise Ask.REPEATED_ITEMS(
            f"The list {column.name!r} repeats {listing(repeats.index[repeats > 1])}: its "
            f"{len(column.items):,} rows have {len(repeats):,} different items.",
            *remedies,
        )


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
            said = f"{name!r} numbers the rows, and {names[0]!r} has a name for each"
            raise _which_items(table, said, names[0], name)
        return usual
    if table.row_names is not None and not is_numeric(table.row_names):
        return table.row_names
    alleles = allele_columns(table)
    columns = [cells for cells in _columns(table, *taken) if cells.name not in alleles]
    text = [cells for cells in columns if not is_numeric(cells)]
    return next(iter(text or [cells for cells in columns if not _is_scores(cells)]), None)


def _which_items(table: Table, why: str, *names: Any) -> Question:
    remedies = (use(f"If the items are in {name!r}", item=name) for name in names)
    return Ask.WHICH_ITEMS(f"In {table.source}, {why}.", *remedies)


def _own_labels(table: Table, choices: Choices, items: pd.Series, scores: pd.Series) -> pd.Series:
    """The labels that belong to a column of scores, where a table has a block for each list."""
    if choices.item is not None or items.name not in table.frame:
        return items
    columns = _columns(table)
    labels = [
        i
        for i, cells in enumerate(columns)
        if not is_numeric(cells) and (filled := cells[~blank(cells)]).nunique() > 0.8 * len(filled)
    ]
    numbers = [i for i, cells in enumerate(columns) if is_numeric(cells)]
    if not labels or not any(labels[0] < i < labels[-1] for i in numbers):
        return items
    shared = [len(set(words(columns[i].name)) & set(words(scores.name))) for i in labels]
    if shared.count(max(shared)) == 1 and set.intersection(
        *(set(words(columns[i].name)) for i in labels)
    ):
        return columns[labels[int(np.argmax(shared))]]
    at = next(i for i, x in enumerate(columns) if x.name == scores.name and x.equals(scores))
    before, after = [i for i in labels if i < at], [i for i in labels if i > at]
    nearest = columns[before[-1] if before and (labels[0] < numbers[0] or not after) else after[0]]
    # A second name of the same item, such as a symbol beside an id, makes no block.
    same_kind = nearest.isin(set(items) - {""}).any() or _stem(nearest.name) == _stem(items.name)
    return nearest if same_kind else items


def _stem(name: Any) -> list[str]:
    return [word for word in words(name) if len(word) > 1 and not word.isdigit()]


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
    why = "the first column may name the items, or only be an index"
    raise _which_items(table, why, spare[0].name, table.row_names.name)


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
        remedies = [use(f"To rank by {c.name!r}", score=c.name) for c in found[:_MOST_OFFERED]]
        if not found:
            remedies = [use("If each line is one item", sep="none")]
        raise Ask.WHICH_SCORE(
            f"{table.source} has the columns {listing(table.frame.columns, 20)}. Name the one "
            "that ranks the items with --score."
            + "".join(
                f" If each value of {by.name!r} has its own lists, use --group {by.name}, or "
                f"--where {by.name}={by.iloc[0]}."
                for by in taken
            ),
            *remedies,
        )
    if not found:
        _refuse_directions(table, choices)
        table.add(Note.COLUMNS(f"{name!r}: items best first, in the order of the rows."))
        return order_column(table, items, name)
    scores = found[0]
    items = _own_labels(table, choices, items, found[0])
    if signs:
        how = f"−log10 of {scores.name!r} with the sign of {signs[0].name!r}"
        table.add(Note.COLUMNS(f"{name!r}: items in {items.name!r}, ranked by {how}."))
        return signed_column(table, items, scores, signs[0], name, choices.absolute)
    if ranks and not named and choices.ascending is False:
        raise Ask.WHICH_SCORE(
            f"In {table.source}, {scores.name!r} is read as ranks, whose lowest is best. Leave out "
            "--descending (ascending=False).",
            use("To rank by its highest value", score=scores.name),
        )
    table.add(Note.COLUMNS(f"{name!r}: items in {items.name!r}, ranked by {scores.name!r}."))
    return score_column(table, items, scores, name, choices.ascending, choices.absolute)


def check_split_at_spaces(tables: list[Table], columns: list[Column]) -> None:
    """Refuse lines like "Llama 2" whose numbers are the same in every file, and so no scores."""
    if all(t.separator == " " and not t.has_header for t in tables) and all(
        c.scores is not None for c in columns
    ):
        pairs = [set(zip(c.items, c.keys, strict=True)) for c in columns]
        shared = set.intersection(*(set(c.items) for c in columns))
        if shared and len(set.intersection(*pairs)) >= len(shared):
            raise Ask.LAYOUT(
                "Each line ends in a number that is the same in every file.",
                use("If it is part of the item's name", sep="none"),
                use("If it is a score", sep="space"),
            )


def _refuse_directions(table: Table, choices: Choices) -> None:
    if choices.ascending or choices.absolute:
        raise InputError(
            f"{table.source} has no scores, and lists its items best first. Leave out --ascending "
            "and --absolute, or name a column with --score."
        )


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
    table.add(Note.COLUMNS(f"A long table, with a list for each value of {by.name!r}."))
    # A column has one direction, though only some lists may show that it holds ranks.
    banded = any(written_ranks(find_column(table, s, "score")) is not None for s in choices.scores)
    if banded and choices.ascending is None:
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
        _refuse_directions(table, choices)
        table.add(Note.COLUMNS(f"A column of items, best first, for each list: {listing(names)}."))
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
        labels = [_own_labels(table, choices, items, cells) for cells in columns]
        where = listing(dict.fromkeys(own.name for own in labels))
        table.add(
            Note.COLUMNS(
                f"Items in {where}, and a column of scores for each list: "
                f"{listing(cells.name for cells in columns)}."
            )
        )
        if unused := [c for c in unused if c.name not in [own.name for own in labels]]:
            names_said = listing(cells.name for cells in unused)
            table.add(Note.UNUSED_COLUMNS(f"Not used, since they are not scores: {names_said}."))
        if not chosen and len({bool(_P_VALUE.search(str(c.name))) for c in columns}) > 1:
            raise InputError(
                f"{table.source} looks like one analysis, with {listing(c.name for c in columns)}. "
                "Give a second file and --score, or name the columns to compare with --lists."
            )
        found = [
            score_column(table, own, cells, None, choices.ascending, choices.absolute)
            for own, cells in zip(labels, columns, strict=True)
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
            raise Ask.LAYOUT(
                f"In {table.source}, {cells.name!r} shares no item with the other columns.",
                use("If it is no list", lists=lists),
            )


def _check_no_numbered_items(table: Table, columns: list[pd.Series]) -> None:
    whole = [c for c in columns if c.str.fullmatch(r"\d+").all()]
    if len(whole) == 1 and whole[0].is_unique and len(columns) > 2:
        raise Ask.WHICH_ITEMS(
            f"In {table.source}, only {whole[0].name!r} holds whole numbers, each once.",
            use("If they name the items", item=whole[0].name),
            use("If it is a list", lists=[cells.name for cells in columns]),
        )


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
        raise Ask.LAYOUT(
            f"The columns of {table.source} hold whole numbers.",
            use("If they are item numbers, best first", layout="orders"),
            use("If each row is an item with its scores or ranks", layout="scores"),
        )
    return "orders"
