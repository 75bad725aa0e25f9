"""Sampath and Verducci's windowed MLE and stopping rule."""

from itertools import combinations, pairwise
from typing import Literal

import numpy as np
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.classical.ties import median_breaking, strict_penalties, strict_ranks
from rankdepth.classical.window.mle import stage_weights, theta_from_sums, window_sums
from rankdepth.classical.window.null import noise_p_value, null_sums, simulated_null_sums
from rankdepth.classical.window.result import WindowDepth
from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.errors import (
    InputError,
    check_choice,
    check_count,
    check_number,
    check_seed,
)
from rankdepth.results.base import coordinate

_AHEAD = 8


def window_depth(
    rankings: Rankings,
    *,
    window: int | Literal["auto"] = 20,
    alpha: float = 0.05,
    weights: Literal["flat", "linear"] = "flat",
    null: Literal["computed", "simulated"] = "computed",
    n_simulations: int = 2000,
    end: Literal["top", "bottom"] = "top",
    random_seed: int | None = 0,
) -> WindowDepth:
    """Estimate θ in a moving window, and find where it sinks into noise.

    The window that ends at stage j gives θ̂(j). The depth K* is the earliest stage with θ̂ above
    its 1 − `alpha` null quantile, after which at most a share `alpha` of stages are above theirs.
    That rule is fragile: read `p_noise` first, and prefer `bayes_depth` for the depth.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists. The curves are those of the first two, and `pairs` has every pair.
    window : int or "auto"
        The window's width in stages. "auto" takes the one that best predicts the next stages.
    alpha : float
        The level of the threshold and of the stopping rule.
    weights : {"flat", "linear"}
        "linear" gives a window's earlier stages less weight, which lessens the bias.
    null : {"computed", "simulated"}
        How the threshold is found.
    n_simulations : int
        The number of unrelated pairs behind a simulated threshold.
    end : {"top", "bottom"}
        The end from which depth is counted.
    random_seed : int or None
        The seed, which breaks ties and simulates the threshold.

    Returns
    -------
    WindowDepth

    Examples
    --------
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> rd.window_depth(lists).p_noise
    0.0001
    """
    check_rankings(rankings)
    alpha, seed = check_number("alpha", alpha, 0, 1), check_seed(random_seed)
    check_choice("weights", weights, ("flat", "linear"))
    check_choice("null", null, ("computed", "simulated"))
    check_choice("end", end, ("top", "bottom"))
    n_simulations = check_count("n_simulations", n_simulations, 20, 100_000)
    lists = rankings.reversed() if end == "bottom" else rankings
    n, chosen = lists.n_items, window
    if isinstance(window, str) and window == "auto":
        first = lists.select(*lists.names[:2])
        penalty = strict_penalties(*next(strict_ranks(first, seed)))[: min(lists.n_ranked[1:])]
        chosen = choose_window(penalty, n, weights)
    width = check_count('window (or "auto")', chosen, 1, limits.WINDOW)
    for name, n_ranked in zip(lists.names[1:], lists.n_ranked[1:], strict=True):
        if width > n_ranked:
            raise InputError(
                f"The window of {width:,} is longer than the list: {name!r} has only "
                f'{n_ranked:,} stages. Use a smaller window, or "auto".'
            )
    by_stage, deepest = stage_weights(width, weights), max(lists.n_ranked[1:])
    if null == "simulated":
        limits.check_limit(
            "simulated penalties", n_simulations * deepest, 10**9, 'Use null="computed".'
        )
        rng = np.random.default_rng([seed, 1])
        critical = simulated_null_sums(n, deepest, by_stage, alpha, n_simulations, rng)
    else:
        critical = null_sums(n, deepest, by_stage, alpha)

    pairs = list(combinations(lists.names, 2))
    found = [_one_pair(lists.select(*pair), by_stage, critical, alpha, seed) for pair in pairs[1:]]
    pair = lists.select(*pairs[0]) if pairs[1:] else lists
    found.insert(0, _one_pair(pair, by_stage, critical, alpha, seed))
    columns = ("k", "k_low", "k_high", "p_noise", "breaking")
    table = xr.Dataset(
        {
            name: ("pair", list(values))
            for name, values in zip(columns, zip(*found, strict=True), strict=True)
        }
        | {
            name: ("pair", coordinate(p[i] for p in pairs))
            for i, name in enumerate(("reference", "other"))
        }
    )
    ranks = next(r for i, r in enumerate(strict_ranks(pair, seed)) if i == found[0][-1])
    settings = {
        "window": width, "auto_window": chosen is not window, "alpha": alpha, "weights": weights,
        "null": null, "n_simulations": n_simulations, "end": end, "random_seed": seed,
    }  # fmt: skip
    groups = _curves(pair, ranks, by_stage, critical) | {"pairs": table.drop_vars("breaking")}
    return WindowDepth.build(rankings, groups, settings)


def stopping_rule(exceeds: Bools, alpha: float, first_stage: int) -> int:
    """The earliest stage above the threshold, after which at most a share `alpha` are above it.

    >>> stopping_rule(np.array([True, True, False, False]), 0.05, 10)
    11
    """
    later = np.cumsum(exceeds[::-1])[::-1] - exceeds
    stops = np.flatnonzero(exceeds & (later <= alpha * np.arange(len(exceeds))[::-1] + 1e-9))
    return first_stage + int(stops[0]) if len(stops) else 0


def choose_window(penalty: Ints, n_items: int, weights: str) -> int:
    """The window whose r̂ = exp(−θ̂) best foretells the stages that follow it.

    The loss is the squared difference from the r̂ of the next eight stages. Those are independent
    of the window, so their noise adds the same to every loss. Each width is set against the next
    narrower one on all the stages that both reach, and these differences are summed.
    """
    widest = min(len(penalty) // 4, 640)
    if widest < 5:
        return max(len(penalty) // 3, 1)
    widths = np.unique(np.geomspace(5, widest, 16).round().astype(int))

    def r_hat(width: int, kind: str) -> Floats:
        by_stage = stage_weights(width, kind)
        return np.exp(-theta_from_sums(window_sums(penalty, by_stage), n_items, by_stage))

    following = r_hat(_AHEAD, "flat")
    # This makes the MLE of a geometric's r unbiased.
    following = following * _AHEAD / (following + _AHEAD - 1)
    losses = [(r_hat(width, weights)[:-_AHEAD] - following[width:]) ** 2 for width in widths]
    steps = [
        wide.sum() - narrow[len(narrow) - len(wide) :].sum() for narrow, wide in pairwise(losses)
    ]
    return int(widths[np.cumsum([0, *steps]).argmin()])


def _one_pair(
    pair: Rankings, by_stage: Ints, critical: Ints, alpha: float, seed: int
) -> tuple[int, int, int, float, int]:
    depths, p_values = [], []
    for ranks in strict_ranks(pair, seed):
        penalty = strict_penalties(*ranks)[: pair.n_ranked[1]]
        sums = window_sums(penalty, by_stage)
        # θ̂ falls as the sum rises, until it is 0, so comparing sums is exact.
        uniform = window_sums(pair.n_items - 1 - np.arange(len(penalty)), by_stage)
        exceeds = (sums < critical[: len(sums)]) & (2 * sums < uniform)
        depths.append(stopping_rule(exceeds, alpha, len(by_stage)))
        p_values.append(noise_p_value(penalty, pair.n_items))
    middle = median_breaking(depths)
    return depths[middle], min(depths), max(depths), float(np.median(p_values)), middle


def _curves(
    pair: Rankings, ranks: tuple[Ints, Ints], by_stage: Ints, critical: Ints
) -> dict[str, xr.Dataset]:
    n, width, n_stages = pair.n_items, len(by_stage), pair.n_ranked[1]
    penalty = strict_penalties(*ranks)[:n_stages]
    theta = theta_from_sums(window_sums(penalty, by_stage), n, by_stage)
    reverse = np.full(len(theta), np.nan)
    if pair.n_ranked[0] >= width:
        swapped = strict_penalties(*ranks[::-1])[: min(pair.n_ranked)]
        reverse[: len(swapped) - width + 1] = theta_from_sums(
            window_sums(swapped, by_stage), n, by_stage
        )
    curves = {
        "theta": theta,
        "theta_reverse": reverse,
        "threshold": theta_from_sums(critical[: len(theta)], n, by_stage),
    }
    stage = np.arange(1, n_stages + 1)
    return {
        "curves": xr.Dataset(
            {k: ("stage", v) for k, v in curves.items()}, {"stage": stage[width - 1 :]}
        ),
        "observed_data": xr.Dataset({"penalty": ("stage", penalty)}, {"stage": stage}),
    }
