"""TREC run files: a line for each query and document, as `query Q0 document rank score tag`."""

import gzip
from contextlib import suppress

import pandas as pd

from rankdepth.data.files.filters import matching, parsed
from rankdepth.data.files.tables import FileOptions, FilePath, Table, read_table
from rankdepth.errors import InputError, counted

QUERY = "query"
_PLAIN: FileOptions = {"sep": "none", "header": False, "skip": 0}


def read_run(path: FilePath, options: FileOptions, by_query: bool) -> Table | None:
    """The file's queries, items and scores, or None if it is no run."""
    if options.get("sep") or options.get("header") or not is_run(path):
        return None
    table = read_table(path, (), _PLAIN | {"encoding": options.get("encoding")})
    fields = table.frame.iloc[:, 0].str.split()
    if (short := fields.str.len() != 6).any():
        raise InputError(
            f"{table.source}, line {short.idxmax()}: a TREC run has six fields on each line, for "
            "query, Q0, document, rank, score and tag."
        )
    frame = pd.DataFrame({QUERY: fields.str[0], "item": fields.str[2], "score": fields.str[4]})
    if options.get("where"):
        frame = frame[matching(frame, parsed(options["where"]), table.source)[0]]
    count = frame[QUERY].nunique()
    note = f"{table.source}: a TREC run of {counted(count, 'topic')}."
    if count > 1 and not by_query:
        raise InputError(
            f"{note} Use --group query (read_ranking_groups), or choose one with --where query=ID."
        )
    return Table(frame.astype(object), table.source, "line", notes=[note])


def is_run(path: FilePath) -> bool:
    """Whether the file's first line is that of a run."""
    opener = gzip.open if str(path).lower().endswith(".gz") else open
    with suppress(OSError, EOFError, TypeError), opener(path, "rb") as file:
        fields = file.read(2000).lstrip().partition(b"\n")[0].split()
        return len(fields) == 6 and fields[1].upper() == b"Q0" and fields[3].isdigit()
    return False
