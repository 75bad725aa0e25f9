"""`rankdepth rate` on ballots."""

from typing import Any

import rankdepth as rd
from rankdepth.cli import options as shared
from rankdepth.cli.options import Flags, split

OWN = (
    "ballot", "item", "place", "best", "worst", "places", "items", "rows", "zero", "weight",
    "top_k",
)  # fmt: skip


def named_as_ballots(flags: Flags) -> bool:
    """Whether the flags, or the file's suffix, say that it holds ballots."""
    from rankdepth.data.files.preflib import is_preflib

    return is_preflib(flags["file"]) or any(name in flags for name in OWN)


def looks_like_ballots(flags: Flags) -> bool:
    """Of a file that cannot be read as votes: whether its columns are those of ballots."""
    from rankdepth.data.files.ballot_columns import USUAL_NAMES, holds_ballots
    from rankdepth.data.files.tables import read_table

    options: Any = flags.take(*shared.FILE)
    return holds_ballots(read_table(flags["file"], USUAL_NAMES, options))


def read_ballots(flags: Flags) -> "rd.Ballots":
    """The command's file as ballots."""
    columns = flags.take(*OWN, "ascending", "rater", "group", *shared.FILE)
    columns |= {name: split(columns[name]) for name in ("places", "items") if name in columns}
    return rd.read_ballots(flags["file"], **columns)
