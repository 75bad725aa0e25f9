"""`rankdepth rate`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import rankdepth as rd
from rankdepth.cli import ballots
from rankdepth.cli import options as shared
from rankdepth.cli.options import flag, given, switch
from rankdepth.cli.output import plain_messages, present, within_limits

_COLUMNS = (
    "winner", "loser", "a", "b", "outcome", "outcome_is", "grade", "score_a", "score_b", "wins_a",
    "wins_b", "ties", "count", "rater", "group", "time", "time_format", "neutral",
    "covariates",
)  # fmt: skip
#: Past this many groups, none is rated apart.
_MOST_APART = 30
_RULES = ("curve", "rounding", "random_seed")


def rate(
    file: Annotated[
        Path, Argument(metavar="FILE", help="Votes, counts by pair, or ranked ballots.")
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
    grade: Annotated[
        str | None, flag("A graded verdict, such as −3 to 3. Above 0 favours side a.", "COL")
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
        str | None, flag("What votes share: a question, or a kind of rater.", "COL")
    ] = None,
    time: Annotated[str | None, flag("When each vote was cast: a date or a number.", "COL")] = None,
    time_format: Annotated[
        str | None, flag("The form of dates that are not ISO, such as %d/%m/%Y.")
    ] = None,
    neutral: Annotated[str | None, flag("True on neutral ground.", "COL")] = None,
    covariates: Annotated[
        list[str] | None, flag("A number that may favour side a. Repeatable.", "COL")
    ] = None,
    item_covariates: Annotated[
        Path | None, flag("A table: items first, then numbers or categories.", "FILE")
    ] = None,
    ballot: Annotated[str | None, flag("Ballots in a long table: which ballot.", "COL")] = None,
    item: Annotated[str | None, flag("Ballots in a long table: which item.", "COL")] = None,
    place: Annotated[str | None, flag("The item's place on its ballot. 1 is best.", "COL")] = None,
    best: Annotated[str | None, flag("True for the item that was chosen.", "COL")] = None,
    worst: Annotated[str | None, flag("True for the item that was called worst.", "COL")] = None,
    places: Annotated[
        list[str] | None, flag("A row per ballot: the columns of its first, second, … item.", "A,B")
    ] = None,
    items: Annotated[
        list[str] | None, flag("A row per ballot: the columns that hold each item's place.", "A,B")
    ] = None,
    weight: Annotated[str | None, flag("How many ballots one stands for.", "COL")] = None,
    top_k: Annotated[
        bool | None,
        Option(
            "--top-k/--no-top-k",
            help="Items that a ballot leaves out rank below the rest, or were not on offer.",
            show_default=False,
        ),
    ] = None,
    largest: Annotated[
        bool, switch("--largest", "Keep only the largest group of items that votes connect.")
    ] = False,
    method: Annotated[
        Literal["both", "elo", "bayes"], Option(help="Which methods to run.")
    ] = "both",
    k: Annotated[str, Option(help="The most that a vote moves an Elo rating, or auto.")] = "100",
    home: Annotated[
        str | None,
        flag("Elo's home advantage, or auto. By default auto with --order-effect and --time."),
    ] = None,
    runs: Annotated[int, Option(help="Orders of the votes to average Elo over.")] = 500,
    curve: Annotated[Literal["logistic", "normal"], Option(help="Elo's curve.")] = "logistic",
    rounding: Annotated[
        bool, switch("--rounding", "Round after each update, as EloChoice does.")
    ] = False,
    start: Annotated[float, Option(help="Every item's first Elo rating.")] = 0,
    n_bootstrap: Annotated[int, Option(help="Resamples for Elo's intervals.")] = 0,
    resample: Annotated[
        Literal["votes", "raters", "groups"], Option(help="What to resample.")
    ] = "votes",
    rater_progress: Annotated[
        bool, switch("--rater-progress", "Ask how many raters are enough.")
    ] = False,
    plan_raters: Annotated[
        str | None, flag("Give the precision to expect with so many raters.", "N,N")
    ] = None,
    plan_votes: Annotated[
        str | None, flag("The same with so many votes, from the same raters.", "N,N")
    ] = None,
    fit: Annotated[
        Literal["auto", "nuts", "laplace", "mle"], Option(help="How to fit Bradley–Terry.")
    ] = "auto",
    drift: Annotated[
        bool | None,
        Option(
            "--drift/--no-drift",
            help="Let strengths change over time. By default, if that predicts better.",
            show_default=False,
        ),
    ] = None,
    at: Annotated[
        str | None, flag("Give the ratings of this date, or forecast them for it.", "DATE")
    ] = None,
    varies_by: Annotated[
        list[str] | None,
        flag("Who has tastes of their own. By default, if the votes show it.", "rater|group|none"),
    ] = None,
    tie_model: Annotated[
        Literal["davidson", "half"], Option(help="A tie as an outcome of its own, or half a win.")
    ] = "davidson",
    order_effect: Annotated[
        bool, switch("--order-effect", "Give side a an order or home advantage.")
    ] = False,
    rater_effects: Annotated[
        bool, switch("--rater-effects", "Learn each rater's discrimination.")
    ] = False,
    folds: Annotated[int, Option(help="Folds of cross-validation, or 0 for none.")] = 5,
    priors: shared.Priors = None,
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
    ignore: shared.Ignore = None,
    out: shared.Out = None,
    as_json: shared.Json = False,
) -> None:
    """Rank items from pairwise votes or ballots, by Elo and by a Bayesian model."""
    values = dict(locals())
    with plain_messages(out):
        elo_options = given(values, (*_RULES, "runs", "start", "n_bootstrap", "resample"))
        elo_options["k"] = _number_or_auto("k", k)
        if ballots.named_as_ballots(values):
            return ballots.rate_ballots(values, elo_options)
        sizes = [_sizes(text) for text in (plan_raters, plan_votes)]
        if any(sizes) and method == "elo":
            raise rd.InputError("A plan needs the Bayesian model. Leave out --method elo.")
        spellings = dict(each.rpartition("=")[::2] for each in outcomes or ())
        try:
            votes = rd.read_comparisons(
                file, outcomes=spellings, **given(values, (*_COLUMNS, *shared.FILE))
            )
        except rd.InputError:
            if not ballots.looks_like_ballots(values):
                raise
            return ballots.rate_ballots(values, elo_options)
        votes = votes.largest_group() if largest else votes
        home = home or ("auto" if order_effect and votes.dated else "0")
        elo_options["home"] = _number_or_auto("home", home)
        bayes_options: dict[str, Any] = given(
            values, ("order_effect", "rater_effects", *shared.SAMPLING)
        ) | {"method": fit, "tie_model": tie_model}
        if item_covariates:
            from rankdepth.data.files.cells import read_item_table

            bayes_options["item_covariates"] = read_item_table(
                item_covariates, {"encoding": encoding, "decimal": decimal}
            )
        named: dict[str, Any] = {
            "drift": bool(drift),
            "varies_by": [n for n in varies_by or () if n != "none"],
        }
        effects = order_effect or rater_effects or covariates or item_covariates
        if method == "elo" and (effects or at or any(named.values())):
            raise rd.InputError("Elo has no effects or covariates. Leave out --method elo.")
        calls: dict[str, Any] = {
            "bayes": lambda: rd.bradley_terry(votes, **bayes_options, **named),
            "elo": lambda: rd.elo(votes, **elo_options),
        }
        results = within_limits({n: call for n, call in calls.items() if method in (n, "both")})
        compare = partial(rd.compare, folds=folds, random_seed=random_seed)
        if "bayes" in results and fit != "mle" and not any(named.values()) and not pymc_model:
            found = results["bayes"].dependence
            drifts = drift is None and "time" in found
            if len(results) == 2 and votes.dated and drift is None:
                results["comparison"] = plain = compare(results["elo"], results["bayes"])
                drifts = plain.favours_drift if len(plain.log_loss) else drifts  # type: ignore[attr-defined]
            needed: dict[str, Any] = {
                "drift": drifts or at is not None,
                "varies_by": [] if varies_by or rater_effects else sorted(found.keys() - {"time"}),
            }
            if any(needed.values()):
                richer = partial(rd.bradley_terry, votes, **bayes_options, **needed)
                results = within_limits({"varying": richer}, results)
        if (lead := next(iter(results))) != "elo":
            if at is not None:
                when = (
                    at
                    if votes.time_labels(votes.times("--at")).dtype.kind == "M"
                    else _number_or_auto("at", at)
                )
                results[lead] = results[lead].at(when)
            if "elo" in results and (lead == "varying" or "comparison" not in results):
                results["comparison"] = compare(results["elo"], results[lead])
        if rater_progress:
            step = results["elo"].rules.k if "elo" in results else elo_options["k"]
            results["rater_progress"] = rd.rater_progress(votes, k=step, **given(values, _RULES))
        if any(sizes) and lead != "elo":
            from rankdepth.models.bradley_terry.plan import plan

            results["plan"] = plan(results[lead], sizes[0], sizes[1], random_seed=random_seed)
        by_group = {"method": "elo", **elo_options} if method == "elo" else bayes_options
        apart = group and votes.details["group"].nunique() <= _MOST_APART
        tables = {"groups": rd.ratings_by_group(votes, **by_group)} if apart else {}
        facts = {
            "n_items": len(votes.items),
            "n_votes": votes.n_votes,
            "n_ties": votes.n_ties,
            "n_raters": len(votes.raters),
        }
        present(
            "How do the items rank?",
            results,
            facts,
            out,
            as_json,
            tables,
            inputs=[file, item_covariates],
        )
    return None


def _sizes(text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(size) for size in text.split(",")]
    except ValueError:
        raise rd.InputError(
            f"A plan takes whole numbers, such as 20,40,80; got {text!r}."
        ) from None


def _number_or_auto(name: str, text: str) -> Any:
    try:
        return text if text == "auto" else float(text)
    except ValueError:
        raise rd.InputError(f"--{name} takes a number, or auto; got {text!r}.") from None
