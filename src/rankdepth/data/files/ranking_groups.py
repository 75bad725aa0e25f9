"""Read a set of lists for each cluster, query or condition."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankdepth import limits
from rankdepth.data.files.cells import find_column, read_labels
from rankdepth.data.files.ranking_files import ListReader
from rankdepth.data.files.tables import FilePath, Table
from rankdepth.data.files.trec import QUERY, is_run
from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError, RankdepthWarning, counted, listing, warn


class RankingGroups(dict[Any, Rankings]):
    """Lists by group. `problems` says why any other group has none."""

    problems: Mapping[Any, str] = {}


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
    reader, groups, problems = ListReader.of(paths, **options), RankingGroups(), {}
    runs = not reader.names_columns and all(map(is_run, paths))
    if group is None and not runs:
        raise InputError("Name the column of the groups with --group (group=).")
    tables = reader.tables(group := QUERY if runs else str(group))
    parts = [_by_group(table, group) for table in tables]
    names = list(dict.fromkeys(name for own in parts for name in own))
    limits.check_limit("groups", len(names), limits.GROUPS, "Choose some with --where.")
    if runs and reader.n_items is None and not all(_same_items(parts, name) for name in names):
        count = len(set().union(*(table.frame["item"] for table in tables)))
        reader = replace(reader, n_items=count)
        note = (
            f"Runs are tops of a collection. Its size is taken as the {count:,} documents named; "
        )
        for part in (each for own in parts for each in own.values()):
            part.notes.append(f"{note}--n-items gives the true one.")
    with warnings.catch_warnings(action="ignore", category=RankdepthWarning):
        for name in names:
            lacking = [t.source for t, own in zip(tables, parts, strict=True) if name not in own]
            try:
                if lacking:
                    raise InputError(f"It is missing from {listing(lacking)}.")
                groups[name] = reader.rankings([own[name] for own in parts])
            except InputError as error:
                problems[name] = str(error)
    if not groups:
        raise InputError(f"No group could be read. {names[0]!r}: {problems[names[0]]}")
    groups.problems = problems
    warn(by_message({name: [why] for name, why in problems.items()}, "has no lists"))
    warn(by_message({name: list(own.warnings) for name, own in groups.items()}, "has a warning"))
    return groups


def by_message(messages: Mapping[Any, list[str]], what: str) -> list[str]:
    """One message for all the groups whose messages begin alike."""
    alike: dict[str, dict[Any, str]] = {}
    for name, own in messages.items():
        for message in own:
            alike.setdefault(message[:18], {}).setdefault(name, message)
    return [
        f"The group {listing([first])} {what}: {each[first]}"
        + f" Likewise {counted(len(more), 'more group')}: {listing(more)}." * bool(more)
        for each in alike.values()
        for first, *more in [each]
    ]


def _by_group(table: Table, group: str) -> dict[Any, Table]:
    cells = find_column(table, group, "group")
    (codes,), labels = read_labels(table, cells)
    frame, rows = table.frame.drop(columns=cells.name), table.row_names
    notes = [*table.notes, f"A group for each value of {cells.name!r}."]
    return {
        labels[code : code + 1].tolist()[0]: replace(
            table,
            frame=frame[codes == code],
            row_names=None if rows is None else rows[codes == code],
            notes=list(notes),
            warnings=list(table.warnings),
        )
        for code in codes[np.sort(np.unique(codes, return_index=True)[1])]
    }


def _same_items(parts: list[dict[Any, Table]], name: Any) -> bool:
    return len({frozenset(own[name].frame["item"]) for own in parts if name in own}) == 1
