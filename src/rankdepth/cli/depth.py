"""`rankdepth depth`."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import rankdepth as rd
from rankdepth.cli import lists as reading
from rankdepth.cli import options as shared
from rankdepth.cli.options import flag, given, switch
from rankdepth.cli.output import plain_messages, present, within_limits

if TYPE_CHECKING:
    from rankdepth.results.base import Result

_WINDOW = ("alpha", "weights", "null", "n_simulations", "random_seed")
_BAYES = ("shape", "tail", "end", "reference", "floor", "other_floors", "strays", "log_likelihood")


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
    layout: reading.Layout = None,
    n_items: reading.NItems = None,
    duplicates: reading.Duplicates = "error",
    method: Annotated[
        Literal["both", "window", "bayes"], Option(help="Which methods to run.")
    ] = "both",
    end: reading.End = "top",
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
    floor: Annotated[float | None, flag("The least strength that counts as agreement.")] = None,
    other_floors: Annotated[
        list[float] | None, flag("Floors at which to report the depth too. Repeatable.")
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
        if deeper and not grouped:
            raise rd.InputError("--deeper compares two groups. Name their column with --group.")
        if reference is None and not pymc_model:
            pooled = "consensus" if names[2:] else "both"
            values["reference"] = None if pooled in names else pooled
        elif (
            reference is not None
            and reference not in {"consensus", "both"} - {*names}
            and not grouped
        ):
            lists_read = lists_read.select(reference, *(n for n in names if n != reference))

        def run(function: Any) -> Any:
            return reading.each_group(function, lists_read) if grouped else function(lists_read)

        classical: dict[str, Result] = {}
        sides: Any = {"": "top", "_bottom": "bottom"} if end == "both" else {"": end}
        for suffix, side in sides.items() if method != "bayes" else ():
            own = given(values, _WINDOW) | {"end": side}
            classical[f"window{suffix}"] = run(partial(_window, window=window, **own))
        results: dict[str, Any] = {}
        if method != "window":
            options = given(values, (*_BAYES, *shared.SAMPLING))
            options["extra_forms"] = _by_name(extra_forms or [])
            fit = rd.depth_by_group if grouped else rd.bayes_depth
            results = within_limits({"bayes": partial(fit, lists_read, **options)}, classical)
        results |= classical
        single = "bayes" in results and not grouped
        if deeper and "bayes" in results:
            if len(pair := deeper[0].split(",") if len(deeper) == 1 else deeper) != 2:
                raise rd.InputError("--deeper takes two groups, as A,B.")
            results["bayes"] = results["bayes"].comparing(*pair)
        if single and "window" in results and results["bayes"].settings["reference"] is not None:
            results["comparison"] = rd.compare(results["window"], results["bayes"])
        counts = {f"overlap{s}": run(partial(rd.overlap, end=side)) for s, side in sides.items()}
        results = dict([*results.items()][:1]) | counts | results
        facts = reading.facts_of(lists_read)
        tables = {"pairs": counts["overlap"].pairs()} if names[2:] and not grouped else {}
        present("How deep do the lists agree?", results, facts, out, as_json, tables, inputs=files)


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
