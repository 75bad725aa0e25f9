"""Read rankings from files: one file per list, one column per list, or a long table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from rankdepth.data.alignment import Duplicates
from rankdepth.data.files.cells import (
    find_column,
)
from rankdepth.data.files.list_columns import (
    HEADINGS,
    Choices,
    Layout,
    check_no_groups,
    check_split_at_spaces,
    long_table,
    long_table_column,
    one_list,
    wide_table,
)
from rankdepth.data.files.tables import FileOptions, FilePath, Table, file_names, read_table
from rankdepth.data.files.trec import read_run
from rankdepth.data.rankings import Rankings, aligned
from rankdepth.errors import InputError, as_list, check_choice, check_flag, listing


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
    reader = ListReader.of(
        paths, item, score, sign, ascending, absolute, list_column, lists, layout, n_items,
        duplicates, **options,
    )  # fmt: skip
    return reader.rankings(reader.tables())


@dataclass(frozen=True)
class ListReader:
    """The options of `read_rankings`, checked."""

    paths: Sequence[FilePath]
    items: list[Any]
    scores: list[Any]
    signs: list[Any]
    lowest: list[bool]
    absolute: bool
    list_column: str | None
    lists: list[Any]
    layout: Layout | None
    n_items: int | None
    duplicates: Duplicates
    options: FileOptions

    @classmethod
    def of(
        cls, paths: Sequence[FilePath], item: Any = None, score: Any = None, sign: Any = None,
        ascending: Any = False, absolute: bool = False, list_column: str | None = None,
        lists: Any = None, layout: Layout | None = None, n_items: int | None = None,
        duplicates: Duplicates = "error", **options: Unpack[FileOptions],
    ) -> "ListReader":  # fmt: skip
        """From the arguments of `read_rankings`."""
        if not paths:
            raise InputError("Give at least one file.")
        if layout is not None:
            check_choice("layout", layout, ("orders", "scores"))
        items, scores, signs, lists = map(as_list, (item, score, sign, lists))
        lowest = [check_flag("ascending", each) for each in as_list(ascending)]
        if signs and (any(lowest) or not scores):
            raise InputError(
                "With --sign, name the p-values with --score, and leave out --ascending."
            )
        rest = list_column, lists, layout, n_items, duplicates, options
        return cls(paths, items, scores, signs, lowest, check_flag("absolute", absolute), *rest)

    def tables(self, group: str | None = None) -> list[Table]:
        """The files."""
        named = [self.list_column, group, *self.items, *self.scores, *self.signs, *self.lists]
        known = [k for k in (*HEADINGS, *named) if not str(k).isdigit()]
        return [
            (None if self.names_columns else read_run(path, self.options, group is not None))
            or read_table(path, known, self.options)
            for path in self.paths
        ]

    @property
    def names_columns(self) -> bool:
        """Whether the user says what the columns hold, so that a TREC run is a table like any."""
        return bool(self.items or self.scores)

    def rankings(self, tables: list[Table]) -> Rankings:
        """The lists in these tables, or in some rows of them."""
        items, scores, signs, lowest, lists = (
            self.items,
            self.scores,
            self.signs,
            self.lowest,
            self.lists,
        )
        count, absolute = len(tables), self.absolute
        each_item, each_sign = _for_each("item", items, count), _for_each("sign", signs, count)
        choices = Choices(each_item[0], scores, lowest == [True], absolute, each_sign[0])
        if count > 1:
            own = [_for_each("score", scores, count), _for_each("ascending", lowest, count)]
            rows = zip(tables, file_names(self.paths), each_item, *own, each_sign, strict=True)
            columns = [
                one_list(table, name, Choices(i, as_list(s), bool(low), absolute, direction))
                for table, name, i, s, low, direction in rows
            ]
            if self.options.get("sep") is None:
                check_split_at_spaces(tables, columns)
        elif (by := self.list_column or long_table_column(tables[0], choices)) is not None:
            columns = long_table(tables[0], find_column(tables[0], by, "list-column"), choices)
        else:
            columns = wide_table(tables[0], choices, self.layout, scores or lists, self.duplicates)
            lists = []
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
        if any(column.items.has_duplicates for column in columns):
            check_no_groups(tables[0], choices, columns, self.duplicates)
        notes = [note for table in tables for note in table.notes]
        doubts = [doubt for table in tables for doubt in table.warnings]
        return aligned(columns, self.n_items, self.duplicates, notes, doubts)


def _for_each(name: str, values: list[Any], count: int) -> list[Any]:
    """One value for each file, from one for all or one for each."""
    if len(values) not in (0, 1, count):
        raise InputError(f"Give --{name} once, or once for each of {count}; got {listing(values)}.")
    return values if len(values) == count else (values or [None]) * count
