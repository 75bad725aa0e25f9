"""Elo ratings, averaged over orders of the votes, with bootstrap intervals."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Floats, Ints, in_threads
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import (
    InputError,
    check_choice,
    check_count,
    check_kind,
    check_number,
    check_seed,
    listing,
)
from rankdepth.pairwise.elo.result import Elo
from rankdepth.pairwise.elo.runs import Rules, pack_votes, play
from rankdepth.pairwise.graph import component_warnings, components

_RUN_COUNTS = (1, 10, 100, 500, 1000, 2000)


def elo(
    votes: Comparisons,
    *,
    k: float = 100,
    runs: int = 500,
    curve: Literal["logistic", "normal"] = "logistic",
    rounding: bool = False,
    start: float | Mapping[Any, float] | pd.Series = 0,
    n_bootstrap: int = 0,
    resample: Literal["votes", "raters"] = "votes",
    random_seed: int | None = 0,
) -> Elo:
    """Mean Elo over `runs` orders of the votes: the given order first, then random ones.

    `k` is the most that one vote can move a rating. `start` is one value, or one for each item.
    `rounding` rounds after every update, as EloChoice does. With `n_bootstrap`, the votes or the
    raters are resampled that many times, which gives intervals and `width_by_runs`.
    """
    rules = check_rules(votes, k, curve, rounding)
    runs, seed = check_count("runs", runs), check_seed(random_seed)
    n_bootstrap = check_count("n_bootstrap", n_bootstrap, 0)
    check_choice("resample", resample, ("votes", "raters"))
    check_updates(votes.n_votes * runs * (1 + n_bootstrap))
    kept = len(votes.items) * (runs + len(_RUN_COUNTS) * n_bootstrap)
    limits.check_limit("ratings to keep", kept, limits.DENSE_VALUES, "Use fewer runs.")
    first = _start_values(votes, start)
    packed, rows = pack_votes(votes)
    ratings, consistency = play(
        packed, first, rules, runs, votes.ordered, np.random.default_rng(seed)
    )

    component = components(votes)
    groups = {
        "runs": xr.Dataset(
            {
                "rating": (("run", "item"), ratings),
                "consistency": ("run", consistency[:, 0]),
                "weighted_consistency": ("run", consistency[:, 1]),
                "start": ("item", first),
                "component": ("item", component),
                "votes": ("item", votes.votes_by_item),
            },
            {"item": votes.items.to_numpy()},
        )
    }
    if n_bootstrap:
        rater = votes.rater_codes("Resampling raters")[rows] if resample == "raters" else None
        counts = np.array([count for count in _RUN_COUNTS if count < runs] + [runs])
        seeds = np.random.SeedSequence(seed).spawn(n_bootstrap)
        means = in_threads(lambda own: _resampled(packed, rater, first, rules, counts, own), seeds)
        groups["bootstrap"] = xr.Dataset(
            {"rating": (("resample", "runs", "item"), np.array(means))},
            {"runs": counts, "item": votes.items.to_numpy()},
        )
    settings = {
        "k": rules.k, "runs": runs, "curve": curve, "rounding": rules.rounding,
        "n_bootstrap": n_bootstrap, "resample": resample, "random_seed": seed,
    }  # fmt: skip
    return Elo.build(
        votes, groups, settings, component_warnings(votes, component, "the start values")
    )


def check_rules(votes: Comparisons, k: float, curve: str, rounding: bool) -> Rules:
    """Check the arguments that all uses of Elo share."""
    check_kind(votes, Comparisons, "Comparisons.from_frame or read_comparisons")
    check_choice("curve", curve, ("logistic", "normal"))
    return Rules(check_number("k", k, 0, 1e6), curve == "normal", bool(rounding))


def check_updates(count: float) -> None:
    """Refuse work that would take hours."""
    advice = "Use fewer runs or resamples, or bradley_terry, whose cost follows the distinct pairs."
    limits.check_limit("Elo updates", count, limits.ELO_UPDATES, advice)


def _start_values(votes: Comparisons, start: Any) -> Floats:
    if not isinstance(start, Mapping | pd.Series):
        return np.full(len(votes.items), check_number("start", start))
    if missing := [item for item in votes.items if item not in start]:
        raise InputError(f"start has no value for {listing(missing)}.")
    return np.array([check_number(f"The start of {item!r}", start[item]) for item in votes.items])


def _resampled(
    packed: Ints, rater: Ints | None, start: Floats, rules: Rules, counts: Ints, seed: Any
) -> Floats:
    """Mean Elo of one resample after each count of runs. NaN for an item that it lacks."""
    rng = np.random.default_rng(seed)
    units = len(packed) if rater is None else rater.max() + 1
    times = np.bincount(rng.integers(units, size=units), minlength=units)
    chosen = np.repeat(packed, times if rater is None else times[rater])
    ratings = play(chosen, start, rules, counts[-1], False, rng, threads=False)[0]
    present = np.zeros(len(start), bool)
    present[chosen >> 32] = present[(chosen & 0xFFFFFFFF) >> 1] = True
    return np.where(present, ratings.cumsum(axis=0)[counts - 1] / counts[:, None], np.nan)
