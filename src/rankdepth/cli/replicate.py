"""`rankdepth replicate`."""

from functools import partial
from typing import Annotated, Any

from typer import Context, Option

import rankdepth as rd
from rankdepth.cli import lists as reading
from rankdepth.cli import options as shared
from rankdepth.cli.options import Flags, flag, switch
from rankdepth.cli.output import plain_messages, presenting


def replicate(
    context: Context,
    files: reading.Files,
    item: reading.Item = None,
    score: reading.Score = None,
    sign: reading.Sign = None,
    ascending: reading.Ascending = None,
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
    details: shared.Details = False,
    as_json: shared.Json = False,
) -> None:
    """Which items replicate, at a stated error rate?"""
    flags = Flags(context, locals())
    with plain_messages(out):
        rankings = reading.read_lists(flags)
        options = flags.take("end", "at_least", "fdr", *shared.SAMPLING)
        grouped = isinstance(rankings, dict)
        if depth and grouped:
            raise rd.InputError("For the depth by group, use rankdepth depth --group.")
        select: Any = partial(rd.by_group, rd.replicability) if grouped else rd.replicability
        with presenting("Which items replicate?", flags, files) as output:
            output.facts = reading.facts_of(rankings)
            selection = select(rankings, **options)
            output.add("replicability", selection)
            if depth:
                own = flags.take(
                    "draws", "tune", "chains", "target_accept", "random_seed", "progressbar"
                )
                fit = rd.bayes_depth(rankings, end=end, **own)
                output.add("bayes", fit, asked=True)
                output.add("comparison", rd.compare(fit, selection), asked=True)
