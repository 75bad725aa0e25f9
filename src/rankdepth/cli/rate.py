"""`rankdepth rate`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

import rankdepth as rd
from rankdepth.cli import ballots
from rankdepth.cli import options as shared
from rankdepth.cli.options import Flags, as_number, either, flag, switch
from rankdepth.cli.output import Output, beside, leading, plain_messages, presenting

_COLUMNS = (
    "winner", "loser", "a", "b", "outcome", "outcomes", "outcome_is", "grade", "score_a", "score_b",
    "wins_a", "wins_b", "ties", "count", "time", "time_format", "far_dates", "neutral",
    "covariates",
)  # fmt: skip
_EFFECTS = ("tie_model", "margin", "order_effect", "rater_effects", "item_covariates")
_VOTES_ONLY = (
    *_COLUMNS, *_EFFECTS, "largest", "home", "at", "rater_progress", "plan_raters", "plan_votes",
)  # fmt: skip
_RULES = ("k", "curve", "rounding", "random_seed")
#: Every step of the command takes these.
_SHARED = ("random_seed", "progressbar")
#: Past this many groups, none is rated apart.
_MOST_APART = 30


def rate(
    context: Context,
    file: Annotated[
        Path, Argument(metavar="FILE", help="Votes, counts by pair, or ranked ballots.")
    ],
    winner: Annotated[
        list[str] | None, flag("The winner, with --loser. Repeat for a team.", "COL")
    ] = None,
    loser: Annotated[list[str] | None, flag("The loser. Repeat for a team.", "COL")] = None,
    a: Annotated[
        list[str] | None, flag("The first, left or home side. Repeat for a team.", "COL")
    ] = None,
    b: Annotated[list[str] | None, flag("The other side. Repeat for a team.", "COL")] = None,
    outcome: Annotated[
        str | None, flag("Who won: a side, a name, tie, or a's share from 0 to 1.", "COL")
    ] = None,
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
    ascending: Annotated[
        bool | None,
        either(
            "--ascending/--descending",
            "The lowest score or place wins, or the highest. By default its name settles that.",
        ),
    ] = None,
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
        str | None, flag("The form of dates that are not ISO, such as %d/%m/%Y.", "FORM")
    ] = None,
    far_dates: Annotated[
        Literal["keep", "drop"] | None, flag("For a few dates that lie far from all the others.")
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
    place: Annotated[str | None, flag("The item's place, time or points.", "COL")] = None,
    best: Annotated[str | None, flag("True for the item that was chosen.", "COL")] = None,
    worst: Annotated[str | None, flag("True for the item that was called worst.", "COL")] = None,
    places: Annotated[
        list[str] | None, flag("A row per ballot: the columns of its first, second, … item.", "A,B")
    ] = None,
    items: Annotated[
        list[str] | None, flag("A row per ballot: the columns that hold each item's place.", "A,B")
    ] = None,
    rows: Annotated[
        Literal["items"] | None, flag("A row per item, and a column of places for each ballot.")
    ] = None,
    zero: Annotated[Literal["first", "unranked"] | None, flag("What a place of 0 means.")] = None,
    weight: Annotated[str | None, flag("How many ballots one stands for.", "COL")] = None,
    top_k: Annotated[
        bool | None,
        either(
            "--top-k/--no-top-k",
            "Items that a ballot leaves out rank below the rest, or were not on offer.",
        ),
    ] = None,
    largest: Annotated[
        bool, switch("--largest", "Keep only the largest group of items that votes connect.")
    ] = False,
    method: Annotated[
        Literal["both", "elo", "bayes"], Option(help="Which methods to run.")
    ] = "both",
    k: Annotated[
        str, Option(help="The most that a vote moves an Elo rating, or auto.", metavar="POINTS")
    ] = "100",
    home: Annotated[
        str | None,
        flag("Elo's home advantage, or auto. By default auto with --order-effect.", "POINTS"),
    ] = None,
    runs: Annotated[int, Option(help="Orders of the votes to average Elo over.")] = 500,
    curve: Annotated[Literal["logistic", "normal"], Option(help="Elo's curve.")] = "logistic",
    rounding: Annotated[
        bool, switch("--rounding", "Round after each update, as EloChoice does.")
    ] = False,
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
        Literal["auto", "nuts", "laplace", "mle"], Option(help="How to fit the Bayesian model.")
    ] = "auto",
    drift: Annotated[
        bool | None,
        either(
            "--drift/--no-drift",
            "Let strengths change over time. By default, if the votes show it.",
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
    margin: Annotated[
        bool, switch("--margin", "Let the size of a win count, from the scores.")
    ] = False,
    forecast: Annotated[
        Path | None, flag("Give the chances of these fixtures: votes without outcomes.", "FILE")
    ] = None,
    anchor: Annotated[
        str | None, flag("Also give the ratings relative to one item.", "ITEM[=RATING]")
    ] = None,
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
    details: shared.Details = False,
    as_json: shared.Json = False,
) -> None:
    """Rank items from pairwise votes or ballots, by Elo and by a Bayesian model."""
    flags = Flags(context, locals())
    with plain_messages(out):
        _refuse_idle(flags)
        data = _read(flags)
        elo_options = _elo_options(flags) if method != "bayes" else {}
        options = _bayes_options(flags, data) if method != "elo" else {}
        compared = flags.take("folds", *_SHARED) if method == "both" or not folds else {}
        rules = flags.take("rater_progress", *_RULES) if rater_progress else {}
        sizes = [_sizes(text) for text in (plan_raters, plan_votes)]
        flags.refuse_rest(f"with --method {method}")

        inputs = [file, item_covariates, forecast]
        with presenting("How do the items rank?", flags, inputs) as output:
            bayes: Any = None if method == "elo" else _bayes(data, options, at)
            output.facts = _facts(data, bayes if as_json else None)
            run_elo = partial(rd.elo, data, **elo_options)
            if bayes is None:
                elo: Any = run_elo()
                output.add("elo", elo)
            else:
                output.add("bayes", bayes)
                elo = beside("elo", run_elo, elo_options) if method == "both" else None
                if elo:
                    _set_elo_beside(output, elo, bayes, compared)
                output.add_tables(_asked_tables(flags, bayes), asked=True)
            if rules.pop("rater_progress", False):
                rules["k"] = elo.rules.k if elo else as_number(k)
                output.add("rater_progress", rd.rater_progress(data, **rules), asked=True)
            if any(sizes):
                from rankdepth.models.bradley_terry.plan import plan

                planned = plan(bayes, sizes[0], sizes[1], **flags.take(*_SHARED))
                output.add("plan", planned, asked=True)
            if group and at is None and 0 < len(data.groups) <= _MOST_APART:
                elo_apart = elo_options | {"n_bootstrap": 0} if elo else None
                bayes_apart = _within_group(options) if bayes else None
                _rate_groups_apart(output, data, elo_apart, bayes_apart, random_seed)


def _bayes(data: Any, options: dict[str, Any], at: str | None) -> Any:
    model: Any = rd.plackett_luce if isinstance(data, rd.Ballots) else rd.bradley_terry
    fit = leading(partial(model, data, **options), "elo")
    return fit if at is None else fit.at(at)


def _set_elo_beside(output: Output, elo: Any, fit: Any, options: dict[str, Any]) -> None:
    """The short text has no log loss, so only `--folds` makes it wait for cross-validation."""
    asked = bool(options.get("folds"))
    comparison = rd.compare(
        elo, fit, **options | ({} if asked or output.wants_all else {"folds": 0})
    )
    output.set_beside(f"{comparison.answer} {comparison.details}" if asked else comparison.answer)
    output.add("comparison", comparison)
    output.add("elo", elo)


def _refuse_idle(flags: Flags) -> None:
    """Refuse a flag that other flags leave nothing to do."""
    if flags["fit"] in ("laplace", "mle"):
        idle = ["tune", "target_accept", *(["priors"] if flags["fit"] == "mle" else [])]
        flags.refuse(idle, f"with --fit {flags['fit']}")
    if flags["drift"] is False:
        flags.refuse(["at"], "with --no-drift, which gives one rating for all time")
    if not flags["n_bootstrap"]:
        flags.refuse(["resample"], "without --n-bootstrap")
    if not flags["order_effect"] and "home" not in flags and "pymc_model" not in flags:
        flags.refuse(["neutral"], "without --order-effect or --home")
    if flags["method"] == "elo":
        flags.refuse(["covariates"], "with --method elo")


def _read(flags: Flags) -> Any:
    from rankdepth.findings import Ask, Question

    if not ballots.named_as_ballots(flags):
        columns = flags.take(*_COLUMNS, "ascending", "rater", "group", *shared.FILE)
        if "outcomes" in columns:
            columns["outcomes"] = dict(each.rpartition("=")[::2] for each in columns["outcomes"])
        try:
            votes = rd.read_comparisons(flags["file"], **columns)
        except Question as question:
            unknown = question.finding.code == Ask.LAYOUT and not columns.keys() & set(_COLUMNS)
            if not (unknown and ballots.looks_like_ballots(flags)):
                raise
        else:
            return votes.largest_group() if flags.take("largest") else votes
    flags.refuse(_VOTES_ONLY, "on ballots, and is for pairwise votes")
    return ballots.read_ballots(flags)


def _elo_options(flags: Flags) -> dict[str, Any]:
    options = flags.take(
        *_RULES, "home", "order_effect", "runs", "n_bootstrap", "resample", "progressbar"
    )
    # Elo has neither drift nor tastes, so it obeys a flag that rules them out.
    flags.take(*(n for n, off in (("drift", False), ("varies_by", ["none"])) if flags[n] == off))
    return options | {name: as_number(options[name]) for name in ("k", "home") if name in options}


def _bayes_options(flags: Flags, data: Any) -> dict[str, Any]:
    options = flags.take(*_EFFECTS, "drift", "varies_by", *shared.SAMPLING)
    options |= {"method": flags["fit"]} if flags.take("fit") else {}
    flags.take("plan_raters", "plan_votes", "forecast", "anchor")
    if flags.take("at"):
        data.time_of(flags["at"])
        options["drift"] = True
    if "item_covariates" in options:
        from rankdepth.data.files.cells import read_item_table

        reading: Any = flags.take("encoding", "decimal")
        options["item_covariates"] = read_item_table(options["item_covariates"], reading)
    return options


def _asked_tables(flags: Flags, fit: Any) -> dict[str, Any]:
    """The forecast and the anchored ratings, if they were asked for."""
    tables = {}
    if "forecast" in flags:
        tables["forecast"] = fit.forecast(flags["forecast"], **flags.take("encoding", "decimal"))
    if "anchor" in flags:
        whole, labels = flags["anchor"], {str(item): item for item in fit.ratings.index}
        name, _, rating = (
            (whole, "", "0") if whole in labels or "=" not in whole else whole.rpartition("=")
        )
        tables["anchored"] = fit.anchored(labels.get(name, name), as_number(rating))
    return tables


def _rate_groups_apart(
    output: Output, data: Any, elo: dict[str, Any] | None, bayes: dict[str, Any] | None, seed: int
) -> None:
    """The results and the tables of `--group`, from each method that has options."""
    from rankdepth.models import rating_groups as groups

    by_bayes = {} if bayes is None else groups.fit_groups(data, **bayes)
    two_sets, pairs = groups.compare_groups(by_bayes, random_seed=seed)
    if two_sets:
        output.add("two_sets", two_sets, asked=True)
    by_elo = {}
    if elo is not None and (output.wants_all or not by_bayes):
        by_elo = groups.fit_groups(data, "elo", **elo)
    output.add_tables({"groups": groups.rating_table(by_bayes or by_elo)}, asked=not two_sets)
    output.add_tables(pairs | (groups.elo_tables(by_elo) if by_elo else {}))


def _within_group(options: dict[str, Any]) -> dict[str, Any]:
    """A group may have one rater, so its tastes are tested for, unless they are ruled out."""
    none = "none" in options.get("varies_by", ())
    return options | {"varies_by": "none" if none else "auto"}


def _facts(data: Any, fit: Any) -> dict[str, Any]:
    """What the JSON says beside the results."""
    from rankdepth.findings import Note

    if isinstance(data, rd.Ballots):
        return {"n_items": len(data.items), "n_ballots": data.n_ballots}
    facts = {"n_items": len(data.items), "n_votes": data.n_votes, "n_ties": data.n_ties}
    facts["n_raters"] = len(data.raters)
    varying = fit and ("at" in fit.settings or any(x.code == Note.TERM_ADDED for x in fit.findings))
    return facts | ({"varying": fit.to_dict()} if varying else {})


def _sizes(text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(size) for size in text.split(",")]
    except ValueError:
        raise rd.InputError(
            f"A plan takes whole numbers, such as 20,40,80; got {text!r}."
        ) from None
