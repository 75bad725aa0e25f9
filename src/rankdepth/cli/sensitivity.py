"""`rankdepth sensitivity`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import rankdepth as rd
from rankdepth.cli import options as shared
from rankdepth.cli.options import flag, given, switch
from rankdepth.cli.output import plain_messages, present

_COLUMNS = ("condition", "model", "dataset", "score", "seed", "metric", "drop_incomplete")
_BOUND = "a number, a model's name, or DATASET=NUMBER repeated"


def sensitivity(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="FILE [FIRST SECOND]",
            help="A table and two of its conditions, or a file per condition.",
        ),
    ],
    condition: Annotated[str | None, flag("The column of conditions.", "COL")] = None,
    model: Annotated[str | None, flag("The column of models.", "COL")] = None,
    dataset: Annotated[str | None, flag("The column of datasets.", "COL")] = None,
    score: Annotated[str | None, flag("The column of scores.", "COL")] = None,
    seed: Annotated[
        str | None,
        flag("The column that tells repeated runs apart. See also --random-seed.", "COL"),
    ] = None,
    metric: Annotated[str | None, flag("The column that names the metric.", "COL")] = None,
    low: Annotated[list[str] | None, flag(f"The lower bound: {_BOUND}.")] = None,
    high: Annotated[list[str] | None, flag(f"The upper bound: {_BOUND}.")] = None,
    lower_is_better: Annotated[
        list[str] | None, flag("A dataset or metric on which less is better. Repeatable.", "NAME")
    ] = None,
    drop_incomplete: Annotated[
        bool, switch("--drop-incomplete", "Drop models and datasets with missing scores.")
    ] = False,
    method: Annotated[
        Literal["both", "bootstrap", "bayes"], Option(help="Which methods to run.")
    ] = "both",
    agg: Annotated[
        Literal["trimmed_mean", "mean", "median"], Option(help="How to aggregate over datasets.")
    ] = "trimmed_mean",
    n_bootstrap: Annotated[int, Option(help="Resamples of the datasets.")] = 1000,
    standardize: Annotated[bool, Option(help="Set priors in units of the scores' spread.")] = True,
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
    """Does a leaderboard survive a change of condition?"""
    values = dict(locals())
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
        options = given(values, (*_COLUMNS, "lower_is_better", *shared.FILE))
        scores = rd.read_scores(
            *files, low=_bound("low", low), high=_bound("high", high), **options
        )
        results: dict[str, Any] = {}
        if method != "bayes":
            results["bootstrap"] = rd.rank_sensitivity(
                scores, *pair, agg=agg, n_bootstrap=n_bootstrap, random_seed=random_seed
            )
        if method != "bootstrap":
            results["bayes"] = rd.bayes_sensitivity(
                scores, *pair, **given(values, ("standardize", *shared.SAMPLING))
            )
        if method == "both":
            results["comparison"] = rd.compare(results["bootstrap"], results["bayes"])
        facts = {
            "n_models": len(scores.models),
            "n_datasets": len(scores.datasets),
            "conditions": pair or scores.conditions,
        }
        present("Does the leaderboard survive a change of condition?", results, facts, out, as_json)


def _bound(name: str, texts: list[str] | None) -> Any:
    if not texts:
        return None
    try:
        if len(texts) == 1 and "=" not in texts[0]:
            return float(texts[0])
        return {dataset: float(value) for dataset, value in (text.rsplit("=", 1) for text in texts)}
    except ValueError:
        if len(texts) > 1:
            raise rd.InputError(f"--{name} takes {_BOUND}; got {texts}.") from None
        return texts[0]
