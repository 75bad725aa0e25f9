"""TREC run files, as `trec_eval` reads them: `query iteration document rank score tag` a line."""

import gzip
from contextlib import suppress
from pathlib import Path

import pandas as pd

from rankdepth.data.files.filters import matching, parsed
from rankdepth.data.files.layout import is_number
from rankdepth.data.files.tables import FileOptions, FilePath, Table, read_table, refuse_options
from rankdepth.errors import InputError, counted
from rankdepth.findings import Note

QUERY = "query"
_PLAIN: FileOptions = {"sep": "none", "header": False}


def read_run(path: FilePath, options: FileOptions, by_query: bool) -> Table | None:
    """The file's queries, items and scores, or None if it is no run."""
    if options.get("sep") or options.get("header") or not is_run(path):
        return None
    refuse_options(options, "A TREC run", ("decimal", "sheet", "ignore"))
    plain = _PLAIN | {"encoding": options.get("encoding"), "skip": options.get("skip") or 0}
    table = read_table(path, (), plain)
    lines = table.frame.iloc[:, 0]
    fields = lines[~lines.str.startswith("#")].str.split()
    if (short := fields.str.len() < 6).any():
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
    return Table(frame.astype(object), table.source, "line", tops=True, findings=[Note.FILE(note)])


def is_run(path: FilePath) -> bool:
    """Whether the file's first lines are those of a run."""
    opener = gzip.open if str(path).lower().endswith(".gz") else open
    with suppress(OSError, EOFError, TypeError), opener(path, "rb") as file:
        lines = file.read(20_000).decode("utf-8-sig", "replace").splitlines()
        rows = [line.split() for line in lines if line.strip() and line.lstrip()[0] != "#"][:20]
        if not rows or len(rows[0]) < 6 or not is_number(rows[0][4]):
            return False
        named = Path(str(path).lower().removesuffix(".gz")).suffix in (".run", ".trec")
        # With neither mark, the second field and the tag must be what a run's are: all the same.
        steady = len({(*row[1:2], *row[5:6]) for row in rows}) == 1 and len(rows) > 2
        return named or rows[0][1].upper() == "Q0" or (steady and rows[0][3].isdigit())
    return False
