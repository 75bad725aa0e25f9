"""`rankdepth depth`."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

import rankdepth as rd
from rankdepth.cli import lists as reading
from rankdepth.cli import options as shared
from rankdepth.cli.options import Flags, as_number, flag, split
from rankdepth.cli.output import leading, plain_messages, presenting

_WINDOW = ("alpha", "weights", "window", "random_seed")
_BAYES = ("shape", "tail", "end", "reference", "floor")


def depth(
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
    deeper: Annotated[
        list[str] | None, flag("Two groups, to ask whether one is deeper.", "A,B")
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
        flag("Stages per window, a share such as 0.05, auto or adaptive. By default 20.", "WIDTH"),
    ] = None,
    alpha: Annotated[float, Option(help="The stopping rule's level.")] = 0.05,
    weights: Annotated[Literal["flat", "linear"], Option(help="Weights within a window.")] = "flat",
    shape: Annotated[
        Literal["auto", "cliff", "fade"], Option(help="How the head ends. auto weighs both.")
    ] = "auto",
    tail: Annotated[
        Literal["auto", "noise", "background"], Option(help="What follows it. auto weighs both.")
    ] = "auto",
    reference: Annotated[
        str | None,
        flag(
            "The reference list, consensus or both. By default both of two, else consensus.", "LIST"
        ),
    ] = None,
    floor: Annotated[
        float | None, flag("The strength that parts a head from its background.")
    ] = None,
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
    details: shared.Details = False,
    as_json: shared.Json = False,
) -> None:
    """How deep do two or more rankings agree?"""
    flags = Flags(context, locals())
    with plain_messages(out):
        from rankdepth.classical.window.result import beside_the_posterior

        lists_read = _reference_first(reading.read_lists(flags), flags)
        grouped = isinstance(lists_read, dict)
        names = next(iter(lists_read.values())).names if grouped else lists_read.names
        if not grouped:
            flags.refuse(("deeper", "covariates"), "without groups, which --group names")
        own = flags.take(*_WINDOW) if method != "bayes" else {}
        own |= {"window": as_number(own["window"])} if "window" in own else {}
        bayes = _bayes(lists_read, flags) if method != "window" else None
        flags.take("end")
        flags.refuse_rest(f"with --method {method}")

        def run(function: Any, side: str, **options: Any) -> Any:
            each = partial(rd.by_group, function) if grouped else function
            return each(lists_read, end=side, **options)

        def windows(sides: Mapping[str, str]) -> dict[str, Any]:
            wanted = sides.items() if method != "bayes" else ()
            return {f"window{suffix}": run(rd.window_depth, side, **own) for suffix, side in wanted}

        sides = {"both": {"": "top", "_bottom": "bottom"}, "auto": {"": "top"}}.get(end, {"": end})
        # These are quick, so a fault in their options shows before the long fit.
        results = windows(sides)
        with presenting("How deep do the lists agree?", flags, [*files, covariates]) as output:
            output.facts = reading.facts_of(lists_read)
            fit: Any = leading(bayes, "window") if bayes else None
            if fit is not None:
                output.add("bayes", fit)
                if fit.ends[0] != sides[""]:
                    sides = {"": fit.ends[0]}
                    results |= windows(sides)
                if results:
                    output.set_beside(beside_the_posterior(results["window"].summary()["k"]))
            for name, result in results.items():
                output.add(name, result, asked=fit is None)
            if not output.wants_all:
                return
            # The window is of the first two lists, and a consensus has no like pair.
            paired = fit is not None and not grouped and fit.settings["reference"]
            if paired in ("both", *names) and results:
                output.add("comparison", rd.compare(results["window"], fit))
            for suffix, side in sides.items():
                counts = run(rd.overlap, side)
                output.add(f"overlap{suffix}", counts)
                if names[2:] and not grouped and not suffix:
                    output.add_tables({"pairs": counts.pairs()})


def _reference_first(lists: Any, flags: Flags) -> Any:
    """The classical methods take the first list as their reference."""
    reference = flags["reference"]
    if isinstance(lists, dict):
        lists.update({name: _reference_first(own, flags) for name, own in lists.items()})
    elif reference in lists.names:
        flags.take("reference")
        return lists.select(reference, *(name for name in lists.names if name != reference))
    return lists


def _bayes(lists: Any, flags: Flags) -> Callable[[], Any]:
    options = flags.take(*_BAYES, *shared.SAMPLING, "extra_forms")
    options |= {"extra_forms": _by_name(flags["extra_forms"])} if "extra_forms" in flags else {}
    if not isinstance(lists, dict):
        return partial(rd.bayes_depth, lists, **options)
    if flags.take("covariates"):
        from rankdepth.data.files.cells import read_item_table

        reading_options: Any = flags.take("encoding", "decimal")
        options["covariates"] = read_item_table(flags["covariates"], reading_options)
    if not flags.take("deeper"):
        return partial(rd.depth_by_group, lists, **options)
    if len(pair := split(flags["deeper"])) != 2:
        raise rd.InputError("--deeper takes two groups, as A,B.")
    return lambda: rd.depth_by_group(lists, **options).comparing(*pair)


def _by_name(references: list[str]) -> dict[str, str]:
    """A form has its function's name."""
    forms = {each.rpartition(":")[2]: each for each in references}
    if len(forms) < len(set(references)):
        raise rd.InputError("Two of --extra-forms have the same name. Rename one function.")
    return forms
