"""`rankdepth rate` on ballots."""

from collections.abc import Mapping
from typing import Any

import rankdepth as rd
from rankdepth.cli import options as shared
from rankdepth.cli.options import given
from rankdepth.cli.output import present, within_limits

COLUMNS = ("ballot", "item", "place", "best", "worst", "places", "items", "weight", "top_k")
_VOTES_ONLY = (
    "winner", "loser", "a", "b", "outcome", "outcomes", "score_a", "score_b", "wins_a", "wins_b",
    "ties", "count", "time", "neutral", "covariates", "item_covariates", "order_effect",
    "rater_effects", "drift", "varies_by", "largest", "rater_progress", "grade", "plan_raters",
    "plan_votes",
)  # fmt: skip


def named_as_ballots(values: Mapping[str, Any]) -> bool:
    """Whether the flags, or the file's suffix, say that it holds ballots."""
    from rankdepth.data.files.preflib import is_preflib

    return is_preflib(values["file"]) or any(values[name] for name in COLUMNS)


def looks_like_ballots(values: Mapping[str, Any]) -> bool:
    """Of a file that cannot be read as votes: whether its columns are those of ballots."""
    from rankdepth.data.files.ballot_columns import USUAL_NAMES, holds_ballots
    from rankdepth.data.files.tables import read_table

    options: Any = given(values, shared.FILE)
    columns = list(read_table(values["file"], USUAL_NAMES, options).frame.columns)
    return holds_ballots(columns) and not any(values[name] for name in _VOTES_ONLY)


def rate_ballots(values: Mapping[str, Any], elo_options: Mapping[str, Any]) -> None:
    """Fit Plackett–Luce, and Elo to the pairs."""
    import pandas as pd

    if wrong := [name for name in _VOTES_ONLY if values[name]]:
        raise rd.InputError(f"--{wrong[0].replace('_', '-')} is for pairwise votes, not ballots.")
    columns = given(values, (*COLUMNS, "rater", "group", *shared.FILE))
    for name in columns.keys() & {"places", "items"}:
        columns[name] = columns[name] if columns[name][1:] else columns[name][0].split(",")
    ballots = rd.read_ballots(values["file"], **columns)
    options = given(values, shared.SAMPLING) | {"method": values["fit"].replace("auto", "nuts")}
    calls: dict[str, Any] = {
        "bayes": lambda own=ballots: rd.plackett_luce(own, **options),
        "elo": lambda own=ballots: rd.elo(own, **elo_options),
    }
    calls = {name: call for name, call in calls.items() if values["method"] in (name, "both")}
    results, tables = within_limits(calls), {}
    if len(results) == 2:
        folds = given(values, ("folds", "random_seed"))
        results["comparison"] = rd.compare(results["elo"], results["bayes"], **folds)
    if values["group"]:
        fit = calls[next(iter(results))]
        ratings = {name: fit(own).ratings for name, own in ballots.by_group().items()}
        tables["groups"] = pd.DataFrame(ratings).rename_axis("item")
    facts = {"n_items": len(ballots.items), "n_ballots": ballots.n_ballots}
    present(
        "How do the items rank?",
        results,
        facts,
        values["out"],
        values["as_json"],
        tables,
        inputs=[values["file"]],
    )
