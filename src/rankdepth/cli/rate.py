"""`rankdepth rate`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import rankdepth as rd
from rankdepth.cli import options as shared
from rankdepth.cli.options import flag, given, switch
from rankdepth.cli.output import plain_messages, present

_COLUMNS = (
    "winner", "loser", "a", "b", "outcome", "outcome_is", "score_a", "score_b", "wins_a", "wins_b",
    "ties", "count", "rater", "group", "time", "time_format", "neutral", "covariates",
)  # fmt: skip
_RULES = ("k", "curve", "rounding", "random_seed")


def rate(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A row per vote, or per pair with counts.")
    ],
    winner: Annotated[str | None, flag("The winner, with --loser.", "COL")] = None,
    loser: Annotated[str | None, flag("The loser.", "COL")] = None,
    a: Annotated[str | None, flag("The first, left or home side.", "COL")] = None,
    b: Annotated[str | None, flag("The other side.", "COL")] = None,
    outcome: Annotated[str | None, flag("Who won: a side, a name, tie, or 1/0.5/0.", "COL")] = None,
    outcomes: Annotated[
        list[str] | None, flag("Another spelling of an outcome. Repeatable.", "TEXT=a|b|tie|drop")
    ] = None,
    outcome_is: Annotated[
        Literal["name", "side"] | None, flag("For outcomes that could be either.")
    ] = None,
    score_a: Annotated[str | None, flag("Side a's score.", "COL")] = None,
    score_b: Annotated[str | None, flag("Side b's score.", "COL")] = None,
    wins_a: Annotated[str | None, flag("Side a's count of wins.", "COL")] = None,
    wins_b: Annotated[str | None, flag("Side b's count of wins.", "COL")] = None,
    ties: Annotated[
        list[str] | None, flag("Counts of ties, or a flag for a tied row. Repeatable.", "COL")
    ] = None,
    count: Annotated[str | None, flag("How many votes a row stands for.", "COL")] = None,
    rater: Annotated[str | None, flag("Who voted.", "COL")] = None,
    group: Annotated[
        str | None, flag("The rater's group. Adds ratings for each group.", "COL")
    ] = None,
    time: Annotated[str | None, flag("Sort the votes by this.", "COL")] = None,
    time_format: Annotated[
        str | None, flag("The form of dates that are not ISO, such as %d/%m/%Y.")
    ] = None,
    neutral: Annotated[str | None, flag("True on neutral ground.", "COL")] = None,
    covariates: Annotated[
        list[str] | None, flag("A number that may favour side a. Repeatable.", "COL")
    ] = None,
    item_covariates: Annotated[
        Path | None, flag("A table: items first, then numbers.", "FILE")
    ] = None,
    method: Annotated[
        Literal["both", "elo", "bayes"], Option(help="Which methods to run.")
    ] = "both",
    k: Annotated[float, Option(help="The most that a vote moves an Elo rating.")] = 100,
    runs: Annotated[int, Option(help="Orders of the votes to average Elo over.")] = 500,
    curve: Annotated[Literal["logistic", "normal"], Option(help="Elo's curve.")] = "logistic",
    rounding: Annotated[
        bool, switch("--rounding", "Round after each update, as EloChoice does.")
    ] = False,
    start: Annotated[float, Option(help="Every item's first Elo rating.")] = 0,
    n_bootstrap: Annotated[int, Option(help="Resamples for Elo's intervals.")] = 0,
    resample: Annotated[Literal["votes", "raters"], Option(help="What to resample.")] = "votes",
    rater_progress: Annotated[
        bool, switch("--rater-progress", "Ask how many raters are enough.")
    ] = False,
    fit: Annotated[
        Literal["nuts", "laplace", "mle"], Option(help="How to fit Bradley–Terry.")
    ] = "nuts",
    order_effect: Annotated[
        bool, switch("--order-effect", "Give side a an order or home advantage.")
    ] = False,
    rater_effects: Annotated[
        bool, switch("--rater-effects", "Learn each rater's discrimination.")
    ] = False,
    folds: Annotated[int, Option(help="Folds of cross-validation, or 0 for none.")] = 5,
    priors: shared.Priors = None,
    engine: shared.Engine = "auto",
    pymc_model: shared.PymcModel = None,
    draws: shared.Draws = None,
    tune: shared.Tune = None,
    chains: shared.Chains = 4,
    target_accept: shared.TargetAccept = None,
    random_seed: shared.RandomSeed = 0,
    progressbar: shared.Progressbar = True,
    sep: shared.Sep = None,
    header: shared.Header = None,
    skip: shared.Skip = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    where: shared.Where = None,
    out: shared.Out = None,
    as_json: shared.Json = False,
) -> None:
    """Rank items from pairwise votes, by Elo and by Bradley–Terry."""
    values = dict(locals())
    with plain_messages(out):
        spellings = dict(each.rpartition("=")[::2] for each in outcomes or ())
        votes = rd.read_comparisons(
            file, outcomes=spellings, **given(values, (*_COLUMNS, *shared.FILE))
        )
        elo_options = given(values, (*_RULES, "runs", "start"))
        bayes_options: dict[str, Any] = given(
            values, ("order_effect", "rater_effects", *shared.SAMPLING)
        ) | {"method": fit}
        if item_covariates:
            from rankdepth.data.files.cells import read_numeric_table

            bayes_options["item_covariates"] = read_numeric_table(
                item_covariates, {"encoding": encoding, "decimal": decimal}
            )
        if method == "elo" and (order_effect or rater_effects or covariates or item_covariates):
            raise rd.InputError("Elo has no effects or covariates. Leave out --method elo.")
        results: dict[str, Any] = {}
        if method != "bayes":
            results["elo"] = rd.elo(
                votes, n_bootstrap=n_bootstrap, resample=resample, **elo_options
            )
        if method != "elo":
            results = {"bayes": rd.bradley_terry(votes, **bayes_options), **results}
        if method == "both":
            results["comparison"] = rd.compare(
                results["elo"], results["bayes"], folds=folds, random_seed=random_seed
            )
        if rater_progress:
            results["rater_progress"] = rd.rater_progress(votes, **given(values, _RULES))
        by_group = {"method": "elo", **elo_options} if method == "elo" else bayes_options
        tables = {"groups": rd.ratings_by_group(votes, **by_group)} if group else {}
        facts = {
            "n_items": len(votes.items),
            "n_votes": votes.n_votes,
            "n_ties": votes.n_ties,
            "n_raters": len(votes.raters),
        }
        present("How do the items rank?", results, facts, out, as_json, tables)
