"""The flags with which `depth` and `replicate` read their lists."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import rankdepth as rd
from rankdepth.cli.options import FILE, Flags, as_number, either, flag, split, switch

if TYPE_CHECKING:
    from rankdepth.data.rankings import Rankings

_TABLES_ONLY = ("sign", "ascending", "absolute", "list_column", "layout", "lists", "duplicates")

Files = Annotated[
    list[Path], Argument(metavar="FILE...", help="A file per list, or one with all lists.")
]
Item = Annotated[list[str] | None, flag("The column of items: once, or for each file.", "COL")]
Score = Annotated[
    list[str] | None,
    flag("The column of scores: once, or for each list. For peaks: signal, p, q or score.", "COL"),
]
Sign = Annotated[
    list[str] | None, flag("A column whose sign is given to the p-values of --score.", "COL")
]
Ascending = Annotated[
    bool | None,
    either(
        "--ascending/--descending",
        "The lowest score is best, or the highest. By default the file's evidence settles that.",
    ),
]
Absolute = Annotated[bool, switch("--absolute", "Rank by absolute value.")]
ListColumn = Annotated[str | None, flag("In a long table, the column that names the list.", "COL")]
Lists = Annotated[list[str] | None, flag("The lists to use, in order. Also repeatable.", "A,B")]
Group = Annotated[
    str | None, flag("A column such as the cluster. Each of its values gets an answer.", "COL")
]
Layout = Annotated[Literal["orders", "scores"] | None, flag("What the columns of one file hold.")]
NItems = Annotated[
    str | None,
    flag("The lists are the tops of N items. shared keeps only the items in all.", "N|shared"),
]
Duplicates = Annotated[Literal["error", "best"], Option(help="What to do with a repeated item.")]
End = Annotated[Literal["top", "bottom", "both"], Option(help="Which end to analyse.")]


def read_lists(flags: Flags) -> Any:
    """Read a command's files: as peaks if they are named so, unless a column holds the items.

    With `--group`, or from TREC runs, it gives the lists by group.
    """
    from rankdepth.data.files.trec import is_run
    from rankdepth.data.peaks import is_peak_file

    files, options = flags["files"], flags.take("n_items", *FILE)
    options |= {"n_items": as_number(options["n_items"])} if "n_items" in options else {}
    if all(map(is_peak_file, files)) and "item" not in flags and "group" not in flags:
        flags.refuse(_TABLES_ONLY, "on peak files")
        score, *more = flags.take("score").get("score", [None])
        if more:
            raise rd.InputError("Peak files take one --score.")
        return rd.read_peaks(*files, score=score, **options)
    options |= flags.take("item", "score", "group", *_TABLES_ONLY)
    options |= {"lists": split(options["lists"])} if "lists" in options else {}
    runs = all(map(is_run, files)) and not options.keys() & {"item", "score"}
    read: Any = rd.read_ranking_groups if runs or "group" in options else rd.read_rankings
    return read(*files, **options)


def facts_of(rankings: "Rankings | Mapping[Any, Rankings]") -> dict[str, Any]:
    """What a command's JSON says of the lists."""
    if isinstance(rankings, Mapping):
        return {"groups": list(rankings), "lists": next(iter(rankings.values())).names}
    return {"n_items": rankings.n_items, "lists": rankings.names, "tied_share": rankings.tied_share}
