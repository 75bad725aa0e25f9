"""`rankdepth depth`."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import rankdepth as rd
from rankdepth.cli import lists as reading
from rankdepth.cli import options as shared
from rankdepth.cli.options import flag, given, switch
from rankdepth.cli.output import plain_messages, present, within_limits

_WINDOW = ("alpha", "weights", "null", "n_simulations", "random_seed")
_BAYES = ("shape", "tail", "end", "reference", "floor", "strays", "log_likelihood")


def depth(
    files: reading.Files,
    item: reading.Item = None,
    score: reading.Score = None,
    sign: reading.Sign = None,
    ascending: reading.Ascending = False,
    absolute: reading.Absolute = False,
    list_column: reading.ListColumn = None,
    lists: reading.Lists = None,
    group: reading.Group = None,
    deeper: Annotated[
        list[str] | None, flag("Two groups, to ask whether one is deeper: A,B or repeated.")
    ] = None,
    covariates: Annotated[
        Path | None, flag("A table with a row for each group, for effects on the depth.", "FILE")
    ] = None,
    layout: reading.Layout = None,
    n_items: reading.NItems = None,
    duplicates: reading.Duplicates = "error",
    method: Annotated[
        Literal["both", "window", "bayes"], Option(help="Which methods to run.")
    ] = "both",
    end: Annotated[
        Literal["auto", "top", "bottom", "both"],
        Option(help="Which end to analyse. auto takes the top, and the bottom too if it agrees."),
    ] = "auto",
    window: Annotated[
        str | None,
        flag("Stages per window, a share such as 0.05, auto or adaptive. By default 20."),
    ] = None,
    alpha: Annotated[float, Option(help="The stopping rule's level.")] = 0.05,
    weights: Annotated[Literal["flat", "linear"], Option(help="Weights within a window.")] = "flat",
    null: Annotated[
        Literal["computed", "simulated"], Option(help="How to get the null quantiles.")
    ] = "computed",
    n_simulations: Annotated[int, Option(help="Pairs of lists for a simulated null.")] = 2000,
    shape: Annotated[
        Literal["auto", "cliff", "fade"], Option(help="How the head ends. auto weighs both.")
    ] = "auto",
    tail: Annotated[
        Literal["auto", "noise", "background"], Option(help="What follows it. auto weighs both.")
    ] = "auto",
    reference: Annotated[
        str | None,
        flag("The reference list, consensus or both. By default both of two, else consensus."),
    ] = None,
    floor: Annotated[
        float | None, flag("The strength that parts a head from its background.")
    ] = None,
    strays: Annotated[bool, Option(help="Allow uniform picks within the head.")] = True,
    log_likelihood: Annotated[
        bool, switch("--log-likelihood", "Save pointwise log-likelihoods.")
    ] = False,
    priors: shared.Priors = None,
    pymc_model: shared.PymcModel = None,
    extra_forms: Annotated[
        list[str] | None,
        flag("Your own model, to weigh with the built-in forms. Repeatable.", "FILE.py:NAME"),
    ] = None,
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
    """How deep do two or more rankings agree?"""
    values = dict(locals())
    with plain_messages(out):
        lists_read = reading.read_lists(values)
        grouped = isinstance(lists_read, dict)
        names = next(iter(lists_read.values())).names if grouped else lists_read.names
        for name in ("deeper", "covariates"):
            if values[name] and not grouped:
                raise rd.InputError(f"--{name} is about groups. Name their column with --group.")
            if values[name] and method == "window":
                raise rd.InputError(
                    f"--{name} needs the Bayesian depth. Leave out --method window."
                )
        if reference in names and not grouped:
            lists_read = lists_read.select(reference, *(n for n in names if n != reference))

        def run(function: Any, side: str, **options: Any) -> Any:
            each = partial(function, end=side, **options)
            return reading.each_group(each, lists_read) if grouped else each(lists_read)

        def windows(sides: Mapping[str, str]) -> dict[str, Any]:
            own = given(values, _WINDOW) | {"window": window}
            wanted = sides.items() if method != "bayes" else ()
            return {f"window{suffix}": run(_window, side, **own) for suffix, side in wanted}

        sides = {"both": {"": "top", "_bottom": "bottom"}, "auto": {"": "top"}}.get(end, {"": end})
        # These are quick, so a fault in their options shows before the long fit.
        results = windows(sides)
        if method != "window":
            results = within_limits({"bayes": partial(_bayes, lists_read, values)}, results)
        if "bayes" in results and (leading := results["bayes"].ends[0]) != sides[""]:
            results |= windows(sides := {"": leading})
        if not grouped and results.keys() >= {"bayes", "window"}:
            fitted = results["bayes"].settings["reference"]
            if fitted == lists_read.names[0] or (fitted and fitted not in names):
                from rankdepth.models.depth.result.comparison import compare_depths

                results["comparison"] = compare_depths(results["window"], results["bayes"])
        counts = {f"overlap{suffix}": run(rd.overlap, side) for suffix, side in sides.items()}
        results = dict([*results.items()][:1]) | counts | results
        facts = reading.facts_of(lists_read)
        tables = {"pairs": counts["overlap"].pairs()} if names[2:] and not grouped else {}
        inputs = [*files, covariates]
        present("How deep do the lists agree?", results, facts, out, as_json, tables, inputs=inputs)


def _bayes(lists: Any, values: Mapping[str, Any]) -> Any:
    options = given(values, (*_BAYES, *shared.SAMPLING))
    options["extra_forms"] = _by_name(values["extra_forms"] or [])
    if not isinstance(lists, dict):
        return rd.bayes_depth(lists, **options)
    if values["covariates"]:
        from rankdepth.data.files.cells import read_item_table

        reading_options: Any = given(values, ("encoding", "decimal"))
        options["covariates"] = read_item_table(values["covariates"], reading_options)
    deeper = values["deeper"] or []
    if deeper and len(pair := deeper[0].split(",") if len(deeper) == 1 else deeper) != 2:
        raise rd.InputError("--deeper takes two groups, as A,B.")
    depths = rd.depth_by_group(lists, **options)
    return depths.comparing(*pair) if deeper else depths


def _window(rankings: "rd.Rankings", window: str | None, **options: Any) -> "rd.WindowDepth":
    width: Any = window or ("20" if min(rankings.n_ranked[1:]) >= 40 else "auto")
    with suppress(ValueError):
        width = int(width) if width.isdecimal() else float(width)
    return rd.window_depth(rankings, window=width, **options)


def _by_name(references: list[str]) -> dict[str, str]:
    """A form has its function's name."""
    forms = {each.rpartition(":")[2]: each for each in references}
    if len(forms) < len(set(references)):
        raise rd.InputError("Two of --extra-forms have the same name. Rename one function.")
    return forms
