"""The Bayesian depth: from rankings to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.classical.overlap.sameness import nearly_same
from rankdepth.data.rankings import Rankings
from rankdepth.data.shared_ties import SharedTies
from rankdepth.errors import InputError, check_choice, check_number
from rankdepth.inference.density import Effort
from rankdepth.inference.diagnostics import worst_of
from rankdepth.inference.fit import Run, plan_efforts, running
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.user_models import UserModel, whose_model
from rankdepth.models.depth.decision import Decision
from rankdepth.models.depth.depth_group import depth_group
from rankdepth.models.depth.doubts import (
    fit_warnings,
    form_warnings,
    group_warnings,
    related_groups,
    shape_warnings,
    weight_warnings,
)
from rankdepth.models.depth.ends import End, Menu, both_ends, far_end_warnings
from rankdepth.models.depth.forms import leading, weight_error
from rankdepth.models.depth.layout import SUFFIXES, join_ends
from rankdepth.models.depth.mixture import average, checks, sample_parts
from rankdepth.models.depth.own_models import own_functions
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.references import DepthOptions, depth_options
from rankdepth.models.depth.result import BayesDepth
from rankdepth.models.depth.rule import Rule
from rankdepth.models.depth.spec import FADE_PARAMETERS
from rankdepth.results.base import coordinate
from rankdepth.results.bayes import model_records

_FLOOR_EFFORT = Effort(draws=200, tune=100, chains=2, target_accept=0.8)
_FADE = (*FADE_PARAMETERS, "log_midpoint")
_VARIABLES = {
    ("cliff", "noise"): (),
    ("cliff", "background"): ("background",),
    ("fade", "noise"): _FADE,
    ("fade", "background"): (*_FADE, "correlation"),
}
_TIE_KEPT = (
    "The lists share a large tie, which can pass for a depth. Give a function from the lists to "
    "your model in place of the model, so that the tie can be set aside."
)


def bayes_depth(
    rankings: Rankings,
    *,
    shape: Literal["auto", "cliff", "fade"] = "auto",
    tail: Literal["auto", "noise", "background"] = "auto",
    end: Literal["top", "bottom", "both"] = "top",
    reference: str | None = None,
    floor: float | None = None,
    other_floors: Sequence[float] | None = None,
    strays: bool = True,
    log_likelihood: bool = False,
    method: Literal["nuts", "importance"] = "nuts",
    priors: PriorOverrides = None,
    pymc_model: UserModel = None,
    extra_forms: Mapping[str, UserModel] | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> BayesDepth:
    """The posterior of the depth K, the stage at which half of the picks still agree.

    By default the evidence weighs the shapes and tails against each other and against no head at
    all. Then K is the depth of a head, n − 1 for lists that agree throughout, or 0. With
    `shape="cliff"` and a named tail, K is that one model's changepoint.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists.
    shape : {"auto", "cliff", "fade"}
        Whether agreement ends at once or by degrees.
    tail : {"auto", "noise", "background"}
        Whether the lists are unrelated after the head, or keep a weaker agreement.
    end : {"top", "bottom", "both"}
        Where to look for agreement. Use "both" for signed scores.
    reference : str, optional
        A list's name, by default the first. "both" pools the two directions of a pair, and
        "consensus" sets each of three or more lists against the rest.
    floor : float, optional
        The least strength of a pick that agrees: by default 5, or 1 for a named cliff over noise.
    other_floors : sequence of float, optional
        Short fits at these show how K depends on the floor. By default 2 and 4 times the floor.
    strays : bool
        Whether the head may hold uniform picks.
    log_likelihood : bool
        Whether to keep each pick's log-likelihood, for ArviZ's `loo`.
    method : {"nuts", "importance"}
        "importance" resamples the weighted draws that give the evidence, which is quicker. A form
        for which that yields too few is sampled by NUTS.
    priors : mapping or path, optional
        Changes to the priors of the model card.
    pymc_model : pymc.Model or callable, optional
        A model of your own, or a function from the lists to one: see `blocks.observe_picks`.
        It is fitted alone. Only a function can serve both directions or both ends.
    extra_forms : mapping, optional
        Such functions by name, to be weighed with the built-in forms. This takes two lists.
    draws, tune, chains, target_accept : optional
        The sampler's effort. Unless you set `draws`, a fit that fails its checks is repeated.
    random_seed : int or None
        The seed. None draws a fresh one.
    progressbar : bool
        Whether to show progress.

    Returns
    -------
    BayesDepth

    Examples
    --------
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> fit = rd.bayes_depth(lists, reference="both")  # doctest: +SKIP
    >>> fit.k, fit.k_interval(0.9)  # doctest: +SKIP
    """
    used, named = whose_model(pymc_model, priors), {"shape": shape, "tail": tail}
    if alone := pymc_model is not None:
        shape, tail = "cliff", "noise"
    options = depth_options(rankings, reference, tail, floor, strays, priors, shape)
    check_choice("end", end, ("top", "bottom", "both"))
    own = own_functions(pymc_model, extra_forms, options, rankings, end)
    menu = Menu(options, own, alone, floor if alone else options.floor)
    names = options.modelled(rankings)
    population = len(names) > 1 and not options.both_ways(rankings)
    weighed = not alone and (options.weighed or bool(own))
    first = (
        (0.93, 500)
        if population
        else (0.9, 500 if alone else 250)
        if weighed or alone
        else (0.85, 500)
    )
    efforts = plan_efforts(draws, tune, chains, target_accept, 64 * len(names), *first)
    check_choice("method", method, ("nuts", "importance"))
    if method == "importance" and not population:
        efforts = [replace(efforts[0], draws=draws or 250, importance=1.0), *efforts]
    floors = (
        [2 * options.floor, 4 * options.floor] * (not alone)
        if other_floors is None
        else other_floors
    )
    floors = [check_number("other_floors", each, 0, 1e6) for each in np.ravel(floors).tolist()]
    # A finished model holds its own picks, from which nothing can be taken out.
    finished = any(hasattr(model, "free_RVs") for model in own.values())
    ties = SharedTies.of(rankings)
    doubts = [_TIE_KEPT] * (finished and bool(ties))
    ties = SharedTies.none(rankings) if finished else ties
    sides = ("top", "bottom") if end == "both" else (end,)
    facing = [ties.others.reversed() if side == "bottom" else ties.others for side in sides]
    lists, rule, labels = facing[0], Rule() if weighed else None, {"list": coordinate(names)}

    kinds, plain = options.forms * weighed, not own and priors is None and floor is None
    if same := plain and shape == tail == "auto" and nearly_same(ties.others):
        # No head can stand out, and the search for one is slow.
        options, floors = replace(options, shape="fade", tail="background"), []
        menu = Menu(options, headless=True)

    with running(efforts, random_seed, progressbar) as run:
        ends = both_ends(menu, lists) if end == "both" else (menu.end(lists),)
        if alone:
            options = _as_built(options, ends[0], named, bool(floors) or floor is not None)
        sampled = [sample_parts(each.spec, each.parts, run) for each in ends]
        diagnostics: dict[str, Any] = checks(sides, sampled) | {
            "weight_error": max(weight_error(part) for each in ends for part in each.parts)
        }
        doubts += worst_of([c.diagnostics for own in sampled for p in own for c in p]).warnings
        doubts += weight_warnings(diagnostics["weight_error"])
        fits = [
            average(each.spec, chains, diagnostics["draws"], run.rng)
            for each, chains in zip(ends, sampled, strict=True)
        ]
        run.report("Checking how the depth moves with the floor", None)
        groups, posteriors = ties.groups, []
        for i, (each, fit) in enumerate(zip(ends, fits, strict=True)):
            whole = options.spec(facing[i]).lists
            decision = Decision(each.spec, whole, ties, sides[i], rule, run.seed)
            posteriors.append(decision.draws(_with_head_end(fit, kinds)))
            short, r_hats = _at_floors(each, floors, run.rng)
            group = decision.group(depth_group(each, fit, alone), posteriors[-1])
            group = group.merge(decision.floors(short)).assign(floor_r_hat=("floor", r_hats))
            groups[f"depth{SUFFIXES[i]}"] = group.assign_coords(labels)
            groups |= {f"other_floors{SUFFIXES[i]}": short} if floors and weighed else {}
            doubts += fit_warnings(each, fit, group, names)
            doubts += [] if alone or same else shape_warnings(options, group) + form_warnings(each)
        groups["sample_stats"] = _join_stats(fits)
        groups["posterior"] = join_ends(posteriors).assign_coords(labels)
        if end != "both" and not alone:
            doubts += far_end_warnings(options, lists, ends[0], "bottom" if end == "top" else "top")
        related = related_groups(lists, run.seed)
        pmfs = [groups[f"depth{suffix}"]["k_pmf_by_list"] for suffix in SUFFIXES[: len(ends)]]
        none = np.all([pmf.values[:, 0] >= 0.5 for pmf in pmfs], axis=0)
        headless = options.tail != "background" and bool(none.all())
        doubts += group_warnings(
            related, options.reference if population else None, headless, weighed
        )
        if population:
            apart = np.array([[name] in related for name in names])
            groups["depth"]["agrees_with_none"] = ("list", none & apart)

    groups["observed_data"] = _observed(ends)
    settings: dict[str, Any] = {
        "shape": options.shape, "tail": options.tail, "end": end, "reference": options.reference,
        "floor": options.floor, "strays": options.strays, "cut": ends[0].cut, "engine": used,
        "random_seed": run.seed,
    }  # fmt: skip
    settings |= {"cut_bottom": ends[-1].cut} if end == "both" else {}
    settings |= {"extra_forms": list(own)} if own and not alone else {}
    settings |= {"nearly_same": True} if same else {}
    model = leading(ends[0].parts[0]).fit.model
    records = model_records(used, model, options.priors) | {"notes": run.notes}
    records |= {"diagnostics": diagnostics} | ({"rule": rule._asdict()} if rule else {})
    records["known_likelihood"] = model is None or "k_offset" in model.named_vars
    result = BayesDepth.build(rankings, groups, settings, doubts, **records).holding(model)
    return result.with_log_likelihood() if log_likelihood else result


def _as_built(
    options: DepthOptions, end: End, named: Mapping[str, str], floors: bool
) -> DepthOptions:
    """The options that the user's model was built with, which those `named` must match."""
    form = end.parts[0][0]
    shape, tail = form.kind
    for name, value in {"shape": shape, "tail": tail}.items():
        check_choice(f"With this pymc_model, {name}", named[name], ("auto", value))
    if floors and "floor" not in form.fit.model:
        raise InputError("This pymc_model has no floor. Leave out floor= and other_floors=.")
    return replace(options, shape=shape, tail=tail, floor=form.spec.floor, strays=form.spec.strays)


def _join_stats(fits: list[EndDraws]) -> xr.Dataset:
    """The two ends are sampled apart, and a draw diverged if either did."""
    diverging = np.any([fit.stats["diverging"] for fit in fits], axis=0)
    return join_ends([fit.stats for fit in fits]).assign(diverging=(("chain", "draw"), diverging))


def _observed(ends: Sequence[End]) -> xr.Dataset:
    lists = [stages for end in ends for stages in end.spec.lists]
    fields = {"penalty": "low", "penalty_width": "width", "remaining": "remaining"}
    columns = {
        name: np.concatenate([getattr(s, field) for s in lists]) for name, field in fields.items()
    }
    columns["stage"] = np.concatenate([np.arange(1, len(stages.low) + 1) for stages in lists])
    return xr.Dataset({name: ("pick", values) for name, values in columns.items()})


def _with_head_end(fit: EndDraws, forms: Sequence[tuple[str, str]] = ()) -> xr.Dataset:
    """A tree has the same variables whichever of these forms the data favour."""
    shape = *fit.stats["diverging"].shape, -1
    draws = fit.variables.assign(head_end=(("chain", "draw", "list"), fit.depth.reshape(shape)))
    absent = sorted({name for form in forms for name in _VARIABLES[form]} - draws.keys())
    return draws.assign(dict.fromkeys(absent, 0.0 * draws["head_end"]))


def _at_floors(
    end: End, floors: list[float], rng: np.random.Generator
) -> tuple[xr.Dataset, Floats]:
    """The draws and the R-hat of a short fit of the leading form at each of the other floors."""
    parts, r_hats = [], []
    for floor in floors:
        other = end.at_floor(floor)
        chains = sample_parts(other.spec, other.parts, Run([_FLOOR_EFFORT], 0, rng), rough=True)
        parts.append(_with_head_end(average(other.spec, chains, _FLOOR_EFFORT.draws, rng)))
        r_hats.append(max(own[0].r_hat_of_depth for own in chains))
    draws = xr.concat(parts, "floor") if parts else xr.Dataset()
    return draws.assign_coords(floor=np.array(floors, float)), np.array(r_hats, float)
