"""The Bayesian changepoint model for the depth: from rankings to a result."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from rankdepth.data.rankings import Rankings
from rankdepth.depth.stages.cliff_accelerator.sample import sample_depth
from rankdepth.depth.stages.doubts import fit_warnings, group_warnings, related_groups
from rankdepth.depth.stages.ends import End, both_ends, far_end_warnings, fills_room, one_end
from rankdepth.depth.stages.layout import SUFFIXES, join_ends
from rankdepth.depth.stages.model import model_of
from rankdepth.depth.stages.posterior import EndDraws, constants, with_depths
from rankdepth.depth.stages.references import DepthOptions, depth_options
from rankdepth.depth.stages.result import BayesDepth
from rankdepth.depth.stages.spec import DEPTH_PRIORS, DepthSpec
from rankdepth.depth.stages.through_pymc import sample_pymc, users_model
from rankdepth.errors import InputError, check_choice, check_number, check_seed
from rankdepth.inference.diagnostics import diagnose
from rankdepth.inference.engines import EngineName, UserModel, choose_engine, pymc_engine
from rankdepth.inference.nuts import Effort
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.progress import progress_bar
from rankdepth.inference.sampling import COMPILING, plan_efforts, pooled, sample_until_trusted
from rankdepth.ranks import discrete_summary
from rankdepth.results.base import coordinate
from rankdepth.results.bayes import model_records

_FLOOR_EFFORT = Effort(draws=200, tune=150, chains=2, target_accept=0.8)


def bayes_depth(
    rankings: Rankings,
    *,
    tail: Literal["noise", "background"] = "noise",
    end: Literal["top", "bottom", "both"] = "top",
    reference: str | None = None,
    floor: float | None = None,
    other_floors: Sequence[float] | None = None,
    strays: bool = True,
    log_likelihood: bool = False,
    priors: PriorOverrides = None,
    engine: EngineName = "auto",
    pymc_model: UserModel = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> BayesDepth:
    """The posterior of the depth K, the last stage at which the lists agree.

    After K the picks are uniform (`tail="noise"`), or keep a weak strength that is learned from
    the data (`"background"`). Before K the strength is at least `floor`: by default 1, or 5 plus
    twice the background. Short fits at `other_floors` (by default 2 and 4 times the floor) show
    how K depends on that choice. `strays=False` allows no uniform picks within the head.

    `reference` names a list (by default the first), or is "consensus" to set each of three or
    more lists against the rest. Unless you set `draws`, a fit that fails its convergence checks
    is repeated with more.

    `engine="pymc"` samples the PyMC model itself, with no accelerator. `pymc_model` is a model of
    your own, or a function from the lists to one: see `rd.blocks.observe_picks`.
    """
    options = depth_options(rankings, reference, tail, floor, strays, priors)
    used = choose_engine(engine, pymc_model, priors, DEPTH_PRIORS, options.priors)
    check_choice("end", end, ("top", "bottom", "both"))
    names, seed = options.modelled(rankings), check_seed(random_seed)
    efforts = plan_efforts(
        draws, tune, chains, target_accept, 64 * len(names), 0.93 if names[1:] else 0.85
    )
    lists = rankings.reversed() if end == "bottom" else rankings
    rng, model = np.random.default_rng(seed), None
    if used == "pymc_model":
        if (
            end == "both"
            or floor is not None
            or np.size(() if other_floors is None else other_floors)
        ):
            raise InputError(
                "A pymc_model is of one end, and has its own floor. Leave out floor=, "
                'other_floors= and end="both".'
            )
        model = users_model(pymc_model, lists, options.spec(lists))
        options, other_floors = _options_of(model, options), ()
    floors = [2 * options.floor, 4 * options.floor] if other_floors is None else other_floors
    floors = [check_number("other_floors", each, 0, 1e6) for each in np.ravel(floors).tolist()]
    fits: list[EndDraws] = []

    with progress_bar(progressbar, COMPILING) as report:
        ends = both_ends(options, lists) if end == "both" else (one_end(options, lists),)
        samplers = [_sampler(each.spec, used, model, modes=each.modes) for each in ends]

        def attempt(
            effort: Effort, rng: np.random.Generator, report: Callable[[float], None]
        ) -> tuple[xr.Dataset, xr.Dataset]:
            fits[:] = [sampler(effort, rng, report=report) for sampler in samplers]
            pairs = zip(ends, fits, strict=True)
            parts = [with_depths(each.spec, fit.variables, fit.depth) for each, fit in pairs]
            return join_ends(parts).assign_coords(list=coordinate(names)), _join_stats(fits)

        sample = sample_until_trusted(attempt, efforts, rng, report, "depth model")
        report("Checking how the depth moves with the floor", None)
        groups, doubts = sample.groups, sample.diagnostics.warnings
        for each, fit, suffix in zip(ends, fits, SUFFIXES, strict=False):
            group = _depth_group(each.spec, fit, sample.posterior[f"k{suffix}"], model)
            group = group.merge(_at_floors(each.spec, floors, used, rng))
            groups[f"depth{suffix}"] = group.assign_coords(list=coordinate(names))
            doubts += fit_warnings(each, fit, names)
        if end != "both":
            doubts += far_end_warnings(options, lists, ends[0], "bottom" if end == "top" else "top")
        related = related_groups(lists, seed)
        none = np.all([fit.pmf[:, 0] >= 0.5 for fit in fits], axis=0)
        headless = options.tail == "noise" and bool(none.all())
        doubts += group_warnings(related, options.reference, headless)
        if names[1:]:
            alone = np.array([[name] in related for name in names])
            groups["depth"]["agrees_with_none"] = ("list", none & alone)

    groups["observed_data"] = _observed(ends)
    settings = {
        "tail": options.tail, "end": end, "reference": options.reference, "floor": options.floor,
        "strays": options.strays, "cut": ends[0].cut, "engine": used, "random_seed": seed,
    }  # fmt: skip
    records = model_records(used, model, options.priors)
    records["diagnostics"] = sample.record | {"block_error": max(fit.block_error for fit in fits)}
    records["known_likelihood"] = model is None or "k_prior" in model.named_vars
    result = BayesDepth.build(rankings, groups, settings, doubts, **records).holding(model)
    return result.with_log_likelihood() if log_likelihood else result


def _sampler(spec: DepthSpec, used: str, model: Any = None, **how: Any) -> Callable[..., EndDraws]:
    if used == "accelerator":
        return partial(sample_depth, spec, **how)
    return partial(sample_pymc, pymc_engine(model or model_of(spec)), spec)


def _options_of(model: Any, options: DepthOptions) -> DepthOptions:
    """The options that a user's model was built with."""
    named = model.named_vars
    return replace(
        options,
        tail="background" if "background" in named else "noise",
        floor=float(model["floor"].get_value()) if "k_prior" in named else 0.0,
        strays="stray" in named,
    )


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


def _depth_group(spec: DepthSpec, fit: EndDraws, k: xr.DataArray, model: Any) -> xr.Dataset:
    size, group = fit.pmf.shape[1], constants(spec)
    pmf = np.bincount(k.values.ravel(), minlength=size) / k.size if spec.many else fit.pmf[0]
    for name in ("k_prior", "k_offset") if model else ():
        group[name].values = model[name].get_value() if name in model else group[name] * np.nan
    return group.assign(
        k_pmf=("k", pmf),
        k_pmf_by_list=(("list", "k"), fit.pmf),
        fills_room=("list", fills_room(spec, fit.depth)),
    ).assign_coords(k=np.arange(size))


def _at_floors(
    spec: DepthSpec, floors: list[float], used: str, rng: np.random.Generator
) -> xr.Dataset:
    """The depth from a short fit at each of the other floors."""
    quantiles, r_hats = [], []
    for floor in floors:
        other = replace(spec, floor=floor)
        short = _sampler(other, used, max_error=np.inf)(_FLOOR_EFFORT, rng)
        draws = with_depths(other, short.variables, short.depth)[["k"]]
        quantiles.append(discrete_summary(pooled(draws["k"]), 0.9))
        r_hats.append(diagnose(draws, short.stats).r_hat)
    table = np.reshape(quantiles, (-1, 3)).astype(np.int64)
    columns = dict(zip(("k", "low", "high"), table.T, strict=True), r_hat=np.array(r_hats, float))
    return xr.Dataset(
        {f"floor_{name}": ("floor", values) for name, values in columns.items()},
        {"floor": np.array(floors, float)},
    )
