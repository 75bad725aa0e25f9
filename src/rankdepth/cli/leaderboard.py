"""`rankdepth leaderboard`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

import rankdepth as rd
from rankdepth.cli import options as shared
from rankdepth.cli import scores as reading
from rankdepth.cli.options import Flags
from rankdepth.cli.output import beside, leading, plain_messages, presenting

_CLASSICAL = ("agg", "alpha", "n_bootstrap")


def leaderboard(
    context: Context,
    arguments: Annotated[
        list[str],
        Argument(
            metavar="FILE... [CONDITION]",
            help="A table of scores, or a file for each model. Then any one condition.",
        ),
    ],
    condition: reading.Condition = None,
    model: reading.Model = None,
    dataset: reading.Dataset = None,
    question: reading.Question = None,
    blank: reading.Blank = None,
    missing_code: reading.MissingCode = None,
    fold: reading.Fold = None,
    n_folds: reading.NFolds = None,
    score: reading.Score = None,
    seed: reading.Seed = None,
    metric: reading.Metric = None,
    use_metric: reading.UseMetric = None,
    rows: reading.Rows = None,
    low: reading.Low = None,
    high: reading.High = None,
    lower_is_better: reading.LowerIsBetter = None,
    higher_is_better: reading.HigherIsBetter = None,
    drop_incomplete: reading.DropIncomplete = False,
    method: Annotated[
        Literal["both", "classical", "bayes"], Option(help="Which methods to run.")
    ] = "both",
    agg: reading.Agg = "trimmed_mean",
    n_bootstrap: reading.NBootstrap = 1000,
    alpha: Annotated[float, Option(help="The level of the tests.")] = 0.05,
    margin: Annotated[
        float | None,
        shared.flag("The gap within which models are practically equal. For shares, 0.01."),
    ] = None,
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
    """Which models are better, on one table of scores?"""
    flags = Flags(context, locals())
    with plain_messages(out):
        from rankdepth.errors import warn

        files, which = _files_and_condition(arguments)
        scores = reading.read_scores(files, flags).one(which)
        if scores.unit != "dataset":
            flags.refuse(["agg"], f"on results by {scores.unit}")
        elif method == "both" and scores.cells["score"].isnull().any():
            flags.refuse(_CLASSICAL, "where scores are missing, without --drop-incomplete")
            warn(["The classical tests need every score, and are left out. See --drop-incomplete."])
            method = "bayes"
        tests = flags.take(*_CLASSICAL, "random_seed") if method != "bayes" else {}
        options = flags.take("margin", *shared.SAMPLING) if method != "classical" else {}
        flags.refuse_rest(f"with --method {method}")
        classical = partial(rd.leaderboard, scores, **tests)
        with presenting("Which models are better?", flags, files) as output:
            output.facts = {"n_models": len(scores.models), "n_datasets": len(scores.datasets)}
            output.facts[f"n_{scores.unit}s"] = len(scores.datasets)
            if method == "classical":
                output.add("classical", classical())
                return
            fit = leading(partial(rd.bayes_leaderboard, scores, **options), "classical")
            output.add("bayes", fit)
            if method == "both" and (tested := beside("classical", classical, tests)):
                comparison = rd.compare(tested, fit)
                output.set_beside(comparison.answer)
                output.add("comparison", comparison)
                output.add("classical", tested)
            if "margin" in flags:
                output.print_tables({f"Pairs, equal within {margin:g}": fit.pairs})


def _files_and_condition(arguments: list[str]) -> tuple[list[Path], str | None]:
    """A last word that is no file, and does not end as the first one does, is a condition."""
    first, last = Path(arguments[0]), Path(arguments[-1])
    if arguments[1:] and not last.is_file() and not (last.suffix and last.suffix == first.suffix):
        return list(map(Path, arguments[:-1])), arguments[-1]
    return list(map(Path, arguments)), None
