"""The Bayesian depth: from rankings to a result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError, check_choice, check_number
from rankdepth.inference.density import Effort
from rankdepth.inference.diagnostics import diagnose
from rankdepth.inference.draws import pooled
from rankdepth.inference.fit import plan_efforts, running, until_trusted
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.user_models import EngineName, UserModel, whose_model
from rankdepth.models.depth.answers import answered, as_given
from rankdepth.models.depth.depth_group import depth_group
from rankdepth.models.depth.doubts import (
    fit_warnings,
    form_warnings,
    group_warnings,
    related_groups,
    shape_warnings,
)
from rankdepth.models.depth.ends import End, Menu, both_ends, far_end_warnings
from rankdepth.models.depth.forms import leading
from rankdepth.models.depth.layout import SUFFIXES, join_ends, split_ends
from rankdepth.models.depth.mixture import sample_parts
from rankdepth.models.depth.own_models import own_functions
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.references import DepthOptions, depth_options
from rankdepth.models.depth.result import BayesDepth
from rankdepth.ranks import discrete_summary
from rankdepth.results.base import coordinate
from rankdepth.results.bayes import model_records

_FLOOR_EFFORT = Effort(draws=200, tune=100, chains=2, target_accept=0.8)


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
    priors: PriorOverrides = None,
    engine: EngineName = "auto",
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
    priors : mapping or path, optional
        Changes to the priors of the model card.
    engine : str
        Without effect, since there is one engine. It is kept for earlier programs.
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
    used, named = whose_model(engine, pymc_model, priors), {"shape": shape, "tail": tail}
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
    floors = (
        [2 * options.floor, 4 * options.floor] * (not alone)
        if other_floors is None
        else other_floors
    )
    floors = [check_number("other_floors", each, 0, 1e6) for each in np.ravel(floors).tolist()]
    lists = rankings.reversed() if end == "bottom" else rankings
    fits: list[EndDraws] = []

    with running(efforts, random_seed, progressbar) as run:
        ends = both_ends(menu, lists) if end == "both" else (menu.end(lists),)
        if alone:
            options = _as_built(options, ends[0], named, bool(floors) or floor is not None)
        facing = [lists, lists.reversed()] if ends[1:] else [lists]
        settle = [
            partial(answered, e.spec, options.forms, options.spec(own).lists)
            if weighed
            else partial(as_given, e.spec)
            for e, own in zip(ends, facing, strict=True)
        ]

        def attempt(
            effort: Effort, rng: np.random.Generator, report: Callable[[float], None]
        ) -> tuple[xr.Dataset, xr.Dataset]:
            fits[:] = [sample_parts(e.spec, e.parts, effort, rng, report) for e in ends]
            parts = [with_k(fit, rng) for with_k, fit in zip(settle, fits, strict=True)]
            return join_ends(parts).assign_coords(list=coordinate(names)), _join_stats(fits)

        sample = until_trusted(attempt, run, "depth model")
        run.report("Checking how the depth moves with the floor", None)
        groups, doubts = sample.groups, sample.diagnostics.warnings
        posteriors = split_ends(sample.posterior)
        for i, (each, fit, drawn) in enumerate(zip(ends, fits, posteriors, strict=True)):
            group = depth_group(each, fit, drawn, alone)
            group = group.merge(_at_floors(each, floors, settle[i], run.rng))
            groups[f"depth{SUFFIXES[i]}"] = group.assign_coords(list=coordinate(names))
            doubts += fit_warnings(each, fit, group, names)
            doubts += [] if alone else shape_warnings(options, group) + form_warnings(each)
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
    settings |= {"extra_forms": list(own)} if own and not alone else {}
    model = leading(ends[0].parts[0]).fit.model
    records = model_records(used, model, options.priors) | sample.records
    records["diagnostics"] |= {"block_error": max(fit.block_error for fit in fits)}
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


def _at_floors(
    end: End,
    floors: list[float],
    with_k: Callable[[EndDraws, np.random.Generator], xr.Dataset],
    rng: np.random.Generator,
) -> xr.Dataset:
    """The depth from a short fit of the leading form at each of the other floors."""
    quantiles, r_hats = [], []
    for floor in floors:
        other = end.at_floor(floor)
        short = sample_parts(other.spec, other.parts, _FLOOR_EFFORT, rng, rough=True)
        draws = with_k(short, rng)[["k"]]
        quantiles.append(discrete_summary(pooled(draws["k"]), 0.9))
        r_hats.append(diagnose(draws, short.stats).r_hat)
    table = np.reshape(quantiles, (-1, 3)).astype(np.int64)
    columns = dict(zip(("k", "low", "high"), table.T, strict=True), r_hat=np.array(r_hats, float))
    return xr.Dataset(
        {f"floor_{name}": ("floor", values) for name, values in columns.items()},
        {"floor": np.array(floors, float)},
    )
