"""Read a set of lists for each cluster, query or condition."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankdepth import limits
from rankdepth.data.alignment import Column, directed
from rankdepth.data.files.advice import with_tried_advice
from rankdepth.data.files.cells import find_column, read_labels
from rankdepth.data.files.ranking_files import ListReader
from rankdepth.data.files.tables import FilePath, Table
from rankdepth.data.files.trec import QUERY, is_run
from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError, RankdepthWarning, counted, listing
from rankdepth.findings import Finding, Note, Question, Warn, announce

#: Up to so many different texts of one code are each given whole.
_MOST_TEXTS = 5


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
    groups, errors = RankingGroups(), {}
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


def merged(findings: Mapping[Any, Iterable[Finding]]) -> list[Finding]:
    """The groups' findings, each said once with the groups that have it, in `values["groups"]`.

    Where one code has many texts, as with counts that differ, the first stands for them all.
    """
    alike: dict[tuple[str, int], dict[Any, Finding]] = {}
    for name, own in findings.items():
        seen = Counter[str]()
        for each in own:
            seen[each.code] += 1
            alike.setdefault((each.code, seen[each.code]), {})[name] = each
    said = []
    for by_group in alike.values():
        kinds = list(dict.fromkeys(by_group.values()))
        apart = len(kinds) <= _MOST_TEXTS and kinds[0].level != "note"
        for kind in kinds if apart else kinds[:1]:
            names = [name for name, each in by_group.items() if each == kind or not apart]
            said.append(_of_groups(kind, names))
    return said


def _of_groups(finding: Finding, names: list[Any]) -> Finding:
    first, *more = names
    what = "no lists" if finding.code == Warn.NO_LISTS else f"a {finding.level}"
    message = f"The group {listing([first])} has {what}: {finding.message}"
    if more:
        message += f" Likewise {counted(len(more), 'more group')}: {listing(more)}."
    return replace(finding, message=message, values={"groups": names})


def _raise_for_all(errors: Mapping[Any, InputError], n_groups: int) -> None:
    """Stop where no group can be read, or where one group's question is about the whole file."""
    asked = {name: error.finding for name, error in errors.items() if isinstance(error, Question)}
    for name, finding in asked.items():
        if finding.values.get("of_file") or 2 * len(asked) > n_groups:
            message = f"In the group {listing([name])}: {finding.message}"
            raise Question(replace(finding, message=message))
    if len(errors) == n_groups:
        raise InputError("No group could be read. {!r}: {}".format(*next(iter(errors.items()))))


def _by_group(table: Table, group: str) -> dict[Any, Table]:
    cells = find_column(table, group, "group")
    (codes,), labels = read_labels(table, cells)
    frame, rows = table.frame.drop(columns=cells.name), table.row_names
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
