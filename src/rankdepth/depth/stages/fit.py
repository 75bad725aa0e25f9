"""The Bayesian changepoint model for the depth: from rankings to a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import xarray as xr

from rankdepth.data.rankings import Rankings
from rankdepth.depth.stages.cliff_accelerator.sample import DepthDraws, sample_depth
from rankdepth.depth.stages.doubts import fit_warnings, group_warnings, related_groups
from rankdepth.depth.stages.ends import End, both_ends, far_end_warnings, fills_room, one_end
from rankdepth.depth.stages.posterior import label_draws
from rankdepth.depth.stages.references import depth_options
from rankdepth.depth.stages.result import SUFFIXES, BayesDepth
from rankdepth.errors import check_choice, check_number, check_seed
from rankdepth.inference.diagnostics import diagnose
from rankdepth.inference.nuts import Effort
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.progress import progress_bar
from rankdepth.inference.sampling import COMPILING, plan_efforts, pooled, sample_until_trusted
from rankdepth.ranks import discrete_summary
from rankdepth.results.base import coordinate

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
    """
    options = depth_options(rankings, reference, tail, floor, strays, priors)
    check_choice("end", end, ("top", "bottom", "both"))
    floors = [2 * options.floor, 4 * options.floor] if other_floors is None else other_floors
    floors = [check_number("other_floors", each, 0, 1e6) for each in np.ravel(floors).tolist()]
    names, seed = options.modelled(rankings), check_seed(random_seed)
    efforts = plan_efforts(
        draws, tune, chains, target_accept, 16 * len(names), 0.93 if names[1:] else 0.85
    )
    lists = rankings.reversed() if end == "bottom" else rankings
    rng = np.random.default_rng(seed)
    fits: list[DepthDraws] = []

    with progress_bar(progressbar, COMPILING) as report:
        ends = both_ends(options, lists) if end == "both" else (one_end(options, lists),)

        def attempt(effort: Effort) -> tuple[xr.Dataset, xr.Dataset]:
            step = f"Sampling the depth model ({effort.chains} × {effort.draws:,} draws)"
            fits[:] = [
                sample_depth(
                    each.spec, effort, rng, modes=each.modes, report=lambda x: report(step, x)
                )
                for each in ends
            ]
            parts = [
                label_draws(each.spec, fit, effort.chains, rng)
                for each, fit in zip(ends, fits, strict=True)
            ]
            return _join(parts).assign_coords(list=coordinate(names)), _join_stats(fits)

        sample = sample_until_trusted(attempt, efforts)
        report("Checking how the depth moves with the floor", None)
        groups, doubts = sample.groups, sample.diagnostics.warnings
        for each, fit, suffix in zip(ends, fits, SUFFIXES, strict=False):
            k = sample.posterior[f"k{suffix}"]
            groups[f"depth{suffix}"] = _depth_group(each, fit, k, floors, rng).assign_coords(
                list=coordinate(names)
            )
            doubts += fit_warnings(each, fit, names)
        if end != "both":
            doubts += far_end_warnings(options, lists, ends[0], "bottom" if end == "top" else "top")
        related = related_groups(lists, seed)
        none = np.all([fit.pmf[:, 0] >= 0.5 for fit in fits], axis=0)
        doubts += group_warnings(related, options.reference, tail == "noise" and bool(none.all()))
        if names[1:]:
            alone = np.array([[name] in related for name in names])
            groups["depth"]["agrees_with_none"] = ("list", none & alone)

    groups["observed_data"] = _observed(ends)
    settings = {
        "tail": tail, "end": end, "reference": options.reference, "floor": options.floor,
        "strays": options.strays, "cut": ends[0].cut, "random_seed": seed,
    }  # fmt: skip
    checks = sample.record | {"block_error": max(fit.block_error for fit in fits)}
    result = BayesDepth.build(
        rankings, groups, settings, doubts, priors=options.priors, diagnostics=checks
    )
    return result.with_log_likelihood() if log_likelihood else result


def _join(parts: list[xr.Dataset]) -> xr.Dataset:
    named = zip(parts, SUFFIXES, strict=False)
    return xr.merge(
        [part.rename({name: f"{name}{suffix}" for name in part}) for part, suffix in named]
    )


def _join_stats(fits: list[DepthDraws]) -> xr.Dataset:
    """The two ends are sampled apart, and a draw diverged if either did."""
    diverging = np.any([fit.stats["diverging"] for fit in fits], axis=0)
    return _join([fit.stats for fit in fits]).assign(diverging=(("chain", "draw"), diverging))


def _observed(ends: Sequence[End]) -> xr.Dataset:
    lists = [stages for end in ends for stages in end.spec.lists]
    fields = {"penalty": "low", "penalty_width": "width", "remaining": "remaining"}
    columns = {
        name: np.concatenate([getattr(s, field) for s in lists]) for name, field in fields.items()
    }
    columns["stage"] = np.concatenate([np.arange(1, len(stages.low) + 1) for stages in lists])
    return xr.Dataset({name: ("pick", values) for name, values in columns.items()})


def _depth_group(
    end: End, fit: DepthDraws, k: xr.DataArray, floors: list[float], rng: np.random.Generator
) -> xr.Dataset:
    spec, size = end.spec, fit.pmf.shape[1]
    pmf = (
        np.bincount(pooled(k).astype(np.int64), minlength=size) / k.size
        if spec.many
        else fit.pmf[0]
    )
    quantiles, r_hats = [], []
    for floor in floors:
        other = replace(spec, floor=floor)
        short = sample_depth(other, _FLOOR_EFFORT, rng, max_error=np.inf)
        draws = label_draws(other, short, _FLOOR_EFFORT.chains, rng)[["k"]]
        quantiles.append(discrete_summary(pooled(draws["k"]), 0.9))
        r_hats.append(diagnose(draws, short.stats).r_hat)
    table = np.reshape(quantiles, (-1, 3)).astype(np.int64)
    return xr.Dataset(
        {
            "k_pmf": ("k", pmf),
            "k_pmf_by_list": (("list", "k"), fit.pmf),
            "fills_room": ("list", fills_room(spec, fit.depth)),
            "floor_r_hat": ("floor", np.array(r_hats, float)),
            **{
                f"floor_{name}": ("floor", table[:, i])
                for i, name in enumerate(("k", "low", "high"))
            },
        },
        {"k": np.arange(size), "floor": np.array(floors, float)},
    )
