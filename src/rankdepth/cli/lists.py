"""The flags with which `depth` and `replicate` read their lists."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import rankdepth as rd
from rankdepth.cli.options import FILE, flag, given, switch

if TYPE_CHECKING:
    from rankdepth.data.rankings import Rankings

_TABLES_ONLY = ("sign", "ascending", "absolute", "list_column", "layout", "lists")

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
Ascending = Annotated[bool, switch("--ascending", "The lowest score is best.")]
Absolute = Annotated[bool, switch("--absolute", "Rank by absolute value.")]
ListColumn = Annotated[str | None, flag("In a long table, the column that names the list.", "COL")]
Lists = Annotated[list[str] | None, flag("The lists to use, in order: A,B or repeated.")]
Group = Annotated[
    str | None, flag("A column such as the cluster. Each of its values gets an answer.", "COL")
]
Layout = Annotated[Literal["orders", "scores"] | None, flag("What the columns of one file hold.")]
NItems = Annotated[int | None, flag("The lists are the tops of this many items.")]
Duplicates = Annotated[Literal["error", "best"], Option(help="What to do with a repeated item.")]
End = Annotated[Literal["top", "bottom", "both"], Option(help="Which end to analyse.")]


def read_lists(values: Mapping[str, Any]) -> Any:
    """Read a command's files: as peaks if they are named so, unless a column holds the items.

    With `--group`, or from TREC runs, it gives the lists by group.
    """
    from rankdepth.data.files.peaks import is_peak_file
    from rankdepth.data.files.trec import is_run

    files, lists, scores = values["files"], values["lists"], values["score"] or []
    options = given(values, ("n_items", *FILE))
    if all(map(is_peak_file, files)) and not values["item"] and not values["group"]:
        unused = [name for name in _TABLES_ONLY if values[name]] + ["score twice"] * bool(
            scores[1:]
        )
        if unused:
            raise rd.InputError(f"Peak files take no --{unused[0].replace('_', '-')}.")
        return rd.read_peaks(*files, score=scores[0] if scores else None, **options)
    options |= given(values, ("item", "score", "duplicates", *_TABLES_ONLY))
    options["lists"] = lists[0].split(",") if lists and len(lists) == 1 else lists
    if values["group"] or (all(map(is_run, files)) and not scores and not values["item"]):
        return rd.read_ranking_groups(*files, group=values["group"], **options)
    return rd.read_rankings(*files, **options)


def each_group(function: Any, groups: Any, slow: bool = False, shown: bool = False) -> Any:
    """One result that holds the function's result for each group."""
    from rankdepth.results.each_group import fit_each
    from rankdepth.results.groups import ByGroup

    return ByGroup.of(fit_each(function, groups, shown, slow))


def facts_of(rankings: "Rankings | Mapping[Any, Rankings]") -> dict[str, Any]:
    """What a command's JSON says of the lists."""
    if isinstance(rankings, Mapping):
        return {"groups": list(rankings), "lists": next(iter(rankings.values())).names}
    return {"n_items": rankings.n_items, "lists": rankings.names, "tied_share": rankings.tied_share}
