"""`rankdepth replicate`."""

from functools import partial
from typing import Annotated, Any

from typer import Option

import rankdepth as rd
from rankdepth.cli import lists as reading
from rankdepth.cli import options as shared
from rankdepth.cli.options import flag, given, switch
from rankdepth.cli.output import plain_messages, present


def replicate(
    files: reading.Files,
    item: reading.Item = None,
    score: reading.Score = None,
    sign: reading.Sign = None,
    ascending: reading.Ascending = False,
    absolute: reading.Absolute = False,
    list_column: reading.ListColumn = None,
    lists: reading.Lists = None,
    group: reading.Group = None,
    layout: reading.Layout = None,
    n_items: reading.NItems = None,
    duplicates: reading.Duplicates = "error",
    end: reading.End = "top",
    at_least: Annotated[
        int | None, flag("In how many lists an item must be real. By default in all.")
    ] = None,
    fdr: Annotated[float, Option(help="The false discovery rate of the selection.")] = 0.05,
    depth: Annotated[
        bool, switch("--depth", "Find the depth too, and say how the counts relate.")
    ] = False,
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
    """Which items replicate, at a stated error rate?"""
    values = dict(locals())
    with plain_messages(out):
        from rankdepth.errors import check_number

        check_number("fdr", fdr, 0, 1)
        rankings = reading.read_lists(values)
        options = given(values, ("end", "at_least", *shared.SAMPLING))
        if isinstance(rankings, dict):
            if depth:
                raise rd.InputError("For the depth by group, use rankdepth depth --group.")
            options["progressbar"] = False
            each = partial(_select, fdr=fdr, **options)
            results = {"replicability": reading.each_group(each, rankings, True, progressbar)}
        else:
            results = {"replicability": _select(rankings, fdr, **options)}
        if depth:
            own = given(values, ("end", "draws", "tune", "chains", "random_seed", "progressbar"))
            fit = rd.bayes_depth(rankings, **own)
            results |= {"bayes": fit, "comparison": rd.compare(fit, results["replicability"])}
        present(
            "Which items replicate?",
            results,
            reading.facts_of(rankings),
            out,
            as_json,
            inputs=files,
        )


def _select(rankings: "rd.Rankings", fdr: float, **options: Any) -> Any:
    return rd.replicability(rankings, **options).with_fdr(fdr)
