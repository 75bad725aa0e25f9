"""`rankdepth sensitivity`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

import rankdepth as rd
from rankdepth.cli import options as shared
from rankdepth.cli import scores as reading
from rankdepth.cli.options import Flags
from rankdepth.cli.output import beside, plain_messages, presenting


def sensitivity(
    context: Context,
    arguments: Annotated[
        list[str],
        Argument(
            metavar="FILE [FIRST SECOND]",
            help="A table and two of its conditions, or a file per condition.",
        ),
    ],
    condition: reading.Condition = None,
    model: reading.Model = None,
    dataset: reading.Dataset = None,
    question: reading.Question = None,
    blank: reading.Blank = None,
    missing_code: reading.MissingCode = None,
    fold: reading.Fold = None,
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
        Literal["both", "bootstrap", "bayes"], Option(help="Which methods to run.")
    ] = "both",
    agg: reading.Agg = "trimmed_mean",
    n_bootstrap: reading.NBootstrap = 1000,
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
    """Does a leaderboard survive a change of condition?"""
    flags = Flags(context, locals())
    with plain_messages(out):
        more_files = any(
            Path(each).is_file() or Path(each).suffix == Path(arguments[0]).suffix != ""
            for each in arguments[1:]
        )
        one_file = condition is not None or not more_files
        files, pair = (arguments[:1], arguments[1:]) if one_file else (arguments, [])
        if len(pair) not in (0, 2):
            raise rd.InputError(
                f"After the file, name two of its conditions, or none for all pairs; got {pair}."
            )
        scores = reading.read_scores(files, flags)
        scores = scores.complete(True) if drop_incomplete else scores
        own = flags.take("agg", "n_bootstrap", "random_seed") if method != "bayes" else {}
        options = flags.take(*shared.SAMPLING) if method != "bootstrap" else {}
        flags.refuse_rest(f"with --method {method}")
        bayes = partial(rd.bayes_sensitivity, scores, *pair, **options)
        title = "Does the leaderboard survive a change of condition?"
        with presenting(title, flags, files) as output:
            output.facts = {
                "n_models": len(scores.models),
                "n_datasets": len(scores.datasets),
                "conditions": pair or scores.conditions,
            }
            if method == "bayes":
                output.add("bayes", bayes())
                return
            # This is quick, so a fault in the table shows before the long fit.
            observed = rd.rank_sensitivity(scores, *pair, **own)
            if method == "both" and (fit := beside("bayes", bayes, options)):
                output.add("bayes", fit)
                comparison = rd.compare(observed, fit)
                output.set_beside(comparison.answer)
                output.add("comparison", comparison)
            output.add("bootstrap", observed)
