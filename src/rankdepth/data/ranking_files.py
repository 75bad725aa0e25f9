"""Read rankings from files: one file per list, one column per list, or a long table.

The files may hold a set of such lists for each cluster, query or condition.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from rankdepth import limits
from rankdepth.data.alignment import NItems
from rankdepth.data.files.advice import with_tried_advice
from rankdepth.data.files.cells import find_column, read_labels
from rankdepth.data.files.list_cells import Column, Duplicates, directed
from rankdepth.data.files.list_columns import (
    HEADINGS,
    Choices,
    Layout,
    check_repeats,
    check_split_at_spaces,
    long_table,
    long_table_column,
    one_list,
    wide_table,
)
from rankdepth.data.files.tables import (
    FileOptions,
    FilePath,
    Table,
    file_names,
    read_table,
    refuse_options,
)
from rankdepth.data.files.trec import QUERY, is_run, read_run
from rankdepth.data.peaks import PLACE, place_items
from rankdepth.data.rankings import Rankings, aligned
from rankdepth.errors import (
    InputError,
    RankdepthWarning,
    as_list,
    check_choice,
    check_flag,
    listing,
)
from rankdepth.findings import (
    Note,
    Question,
    Warn,
    announce,
    merged,
)


@with_tried_advice
def read_rankings(
    *paths: FilePath,
    item: str | Sequence[str] | None = None,
    score: str | Sequence[str] | None = None,
    sign: str | Sequence[str] | None = None,
    ascending: bool | Sequence[bool] | None = None,
    absolute: bool = False,
    list_column: str | None = None,
    lists: Sequence[str] | None = None,
    layout: Layout | None = None,
    n_items: NItems = None,
    duplicates: Duplicates = "error",
    **options: Unpack[FileOptions],
) -> Rankings:
    """Read two or more lists. `rankings.notes` says how they were read.

    Several files hold a list each: items best first, or items with scores. One file holds a
    column per list, or is a long table with a row per list and item.

    Parameters
    ----------
    *paths : path
        Delimited text, .xlsx, JSON or Parquet.
    item, score : str or sequence of str, optional
        The columns of the items and of their scores. With several files, give one name for all or
        one for each. In one file, `score` may name each list's column.
    sign : str or sequence of str, optional
        A column whose sign gives each item's direction, such as a log fold change. `score` then
        names p-values, and the lists run from the surest rise to the surest fall.
    ascending : bool or sequence of bool, optional
        Whether the lowest score is best: for all lists, or for each. By default a column's name,
        its values or the file's order settle that, and with no such sign the highest is best.
    absolute : bool
        Whether to rank by size, and ignore signs.
    list_column : str, optional
        In a long table, the column that names each row's list.
    lists : sequence of str, optional
        The lists to keep, the reference first.
    layout : {"orders", "scores"}, optional
        Whether the columns of one file hold items, best first, or scores.
    n_items : int or "shared", optional
        The lists are the tops of this many items. "shared" keeps only the items that all have.
        Lists that look cut off need one or the other.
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
    tables = reader.tables()
    reader = reader.for_places(tables)
    return reader.rankings(tables, directed(reader.columns(tables)))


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
    n_items: NItems
    duplicates: Duplicates
    options: FileOptions
    #: Whether the items are peaks, of which each list calls its own.
    peaks: bool = False

    @classmethod
    def of(
        cls, paths: Sequence[FilePath], item: Any = None, score: Any = None, sign: Any = None,
        ascending: Any = None, absolute: bool = False, list_column: str | None = None,
        lists: Any = None, layout: Layout | None = None, n_items: NItems = None,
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
        if len(paths) > 1:
            given = {"layout": layout, "list_column": list_column}
            refuse_options(given, "A file for each list", given)
        return cls(
            paths=paths,
            items=items,
            scores=scores,
            signs=signs,
            lowest=lowest,
            absolute=check_flag("absolute", absolute),
            list_column=list_column,
            lists=lists,
            layout=layout,
            n_items=n_items,
            duplicates=duplicates,
            options=options,
        )

    def tables(self, group: str | None = None) -> list[Table]:
        """A table for each file. `group` names the column of any groups."""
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

    def for_places(self, tables: list[Table]) -> "ListReader":
        """This reader, with places in a genome as its items where the tables have no others."""
        peaks = not self.items and place_items(tables, file_names(self.paths))
        if PLACE not in tables[0].frame:
            return self
        duplicates: Duplicates = "best" if peaks else self.duplicates
        return replace(self, items=[PLACE], duplicates=duplicates, peaks=peaks)

    def columns(self, tables: list[Table]) -> list[Column]:
        """The lists in these tables, or in some rows of them. Their direction is still open."""
        count = len(tables)
        scores = self.scores
        lists = self.lists
        lowest = self.lowest
        items = _for_each("item", self.items, count)
        signs = _for_each("sign", self.signs, count)
        ascending = lowest[0] if len(lowest) == 1 else None
        choices = Choices(items[0], scores, ascending, self.absolute, signs[0])
        if count > 1:
            own = [_for_each("score", scores, count), _for_each("ascending", lowest, count)]
            rows = zip(tables, file_names(self.paths), items, *own, signs, strict=True)
            columns = [
                one_list(table, name, Choices(item, as_list(score), low, self.absolute, sign))
                for table, name, item, score, low, sign in rows
            ]
            if self.options.get("sep") is None:
                check_split_at_spaces(tables, columns)
        elif (by := self.list_column or long_table_column(tables[0], choices)) is not None:
            refuse_options({"layout": self.layout}, "A long table", ["layout"])
            columns = long_table(tables[0], find_column(tables[0], by, "list-column"), choices)
        else:
            columns = wide_table(tables[0], choices, self.layout, scores or lists, self.duplicates)
            lists = lists if scores else []
        chosen = _chosen(columns, lists)
        if not self.peaks and any(c.items.has_duplicates for c in chosen):
            some = [tables[i] for i, c in enumerate(columns) if count > 1 and c.name in lists]
            check_repeats(some or tables, choices, chosen, self.duplicates)
        if count == 1 and len(lowest) > 1:
            pairs = zip(chosen, _for_each("ascending", lowest, len(chosen)), strict=True)
            return [column.told(low) for column, low in pairs]
        return chosen

    def rankings(self, tables: list[Table], columns: list[Column]) -> Rankings:
        """The rankings of the `columns` of these tables, once those are `directed`."""
        findings = [each for table in tables for each in table.findings]
        tops = all(table.tops for table in tables)
        return aligned(
            columns, self.n_items, self.duplicates, findings, not self.peaks, known_tops=tops
        )


def _chosen(columns: list[Column], names: list[Any]) -> list[Column]:
    by_name = {column.name: column for column in columns}
    for name in names:
        check_choice("Each of lists", name, by_name)
    return [by_name[name] for name in names] or columns


def _for_each(name: str, values: list[Any], count: int) -> list[Any]:
    """One value for each file, from one for all or one for each."""
    if len(values) not in (0, 1, count):
        raise InputError(f"Give --{name} once, or once for each of {count}; got {listing(values)}.")
    return values if len(values) == count else (values or [None]) * count


class RankingGroups(dict[Any, Rankings]):
    """Lists by group. `problems` says why any other group has none."""

    problems: Mapping[Any, str] = {}


@with_tried_advice
def read_ranking_groups(
    *paths: FilePath, group: str | None = None, **options: Any
) -> dict[Any, Rankings]:
    """Read the lists of each group, such as each cluster's marker genes.

    A group that cannot be read is left out with a warning, and `depth_by_group` gives it a row.

    Parameters
    ----------
    *paths : path
        As for `read_rankings`, or TREC run files.
    group : str, optional
        The column that names each row's group. In a TREC run it is the query.
    **options
        Those of `read_rankings`.

    Returns
    -------
    dict of Rankings
        In the order in which the groups first appear.

    Examples
    --------
    >>> list(read_ranking_groups("examples/simulated_markers.csv", group="cluster"))
    ['B cells', 'T cells', 'doublets']
    """
    reader = ListReader.of(paths, **options)
    runs = not reader.names_columns and all(map(is_run, paths))
    if group is None and not runs:
        raise InputError("Name the column of the groups with --group (group=).")
    group = QUERY if group is None else str(group)
    tables = reader.tables(group)
    reader = reader.for_places(tables)
    parts = [_by_group(table, group) for table in tables]
    names = list(dict.fromkeys(name for own in parts for name in own))
    limits.check_limit("groups", len(names), limits.GROUPS, "Choose some with --where.")

    columns: dict[Any, list[Column]] = {}
    groups = RankingGroups()
    errors = {}
    for name in names:
        lacking = [t.source for t, own in zip(tables, parts, strict=True) if name not in own]
        try:
            if lacking:
                raise InputError(f"It is missing from {listing(lacking)}.")
            columns[name] = reader.columns([own[name] for own in parts])
        except InputError as error:
            errors[name] = error
    # A column has one direction, though only some groups may show it.
    every = iter(directed([each for own in columns.values() for each in own]))
    with warnings.catch_warnings(action="ignore", category=RankdepthWarning):
        for name, lists in columns.items():
            try:
                own_lists = [next(every) for _ in lists]
                groups[name] = reader.rankings([own[name] for own in parts], own_lists)
            except InputError as error:
                errors[name] = error
    _raise_for_all(errors, len(names))
    groups.problems = {name: str(errors[name]) for name in names if name in errors}
    announce(merged({name: [Warn.NO_LISTS(why)] for name, why in groups.problems.items()}))
    announce(merged({name: own.findings for name, own in groups.items()}))
    return groups


def _raise_for_all(errors: Mapping[Any, InputError], n_groups: int) -> None:
    """Stop where no group can be read, or where one group's question is about the whole file."""
    asked = {name: error.finding for name, error in errors.items() if isinstance(error, Question)}
    for name, finding in asked.items():
        if finding.values.get("of_file") or 2 * len(asked) > n_groups:
            message = f"In the group {listing([name])}: {finding.message}"
            raise Question(replace(finding, message=message))
    if len(errors) == n_groups:
        name, error = next(iter(errors.items()))
        raise InputError(f"No group could be read. {name!r}: {error}")


def _by_group(table: Table, group: str) -> dict[Any, Table]:
    cells = find_column(table, group, "group")
    (codes,), labels = read_labels(table, cells)
    frame = table.frame.drop(columns=cells.name)
    rows = table.row_names
    findings = [*table.findings, Note.COLUMNS(f"A group for each value of {cells.name!r}.")]
    return {
        labels[code : code + 1].tolist()[0]: replace(
            table,
            frame=frame[codes == code],
            row_names=None if rows is None else rows[codes == code],
            findings=list(findings),
        )
        for code in codes[np.sort(np.unique(codes, return_index=True)[1])]
    }
