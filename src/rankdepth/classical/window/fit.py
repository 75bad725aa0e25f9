"""Sampath and Verducci's windowed MLE and stopping rule."""

from itertools import combinations, islice, pairwise
from typing import Any, Literal

import numpy as np
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.classical.ties import median_breaking, strict_penalties, strict_ranks
from rankdepth.classical.window.adaptive import adaptive_threshold
from rankdepth.classical.window.mle import stage_weights, theta_from_sums, window_sums
from rankdepth.classical.window.null import noise_p_value, null_sums, simulated_null_sums
from rankdepth.classical.window.result import WindowDepth
from rankdepth.classical.window.windows import AdaptiveWindows, FixedWindows, Windows
from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.data.shared_ties import SharedTies
from rankdepth.errors import (
    InputError,
    check_choice,
    check_count,
    check_number,
    check_seed,
)
from rankdepth.results.base import coordinate

_WINDOW, _AHEAD = 20, 8


def window_depth(
    rankings: Rankings,
    *,
    window: int | float | Literal["auto", "adaptive"] | None = None,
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
    window : int, float, "auto" or "adaptive", optional
        The window's width in stages, or as a share of them. "auto" takes the one width that best
        predicts the next stages. "adaptive" chooses one around each stage, with a simulated null.
        By default it is 20, or "auto" on lists that are shorter than two such windows.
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
    ties = SharedTies.of(rankings)
    lists = ties.others.reversed() if end == "bottom" else ties.others
    n, deepest = lists.n_items, max(lists.n_ranked[1:])
    if window is None:
        window = _WINDOW if min(lists.n_ranked[1:]) >= 2 * _WINDOW else "auto"
    width = _narrowest(window, lists, weights, seed)
    for name, n_ranked in zip(lists.names[1:], lists.n_ranked[1:], strict=True):
        if width > n_ranked:
            raise InputError(
                f"The window of {width:,} is longer than the list: {name!r} has only "
                f'{n_ranked:,} stages. Use a smaller window, or "auto". {ties.sentence(())}'.strip()
            )
    if adaptive := isinstance(window, str) and window == "adaptive":
        limits.check_limit("simulated lists", n_simulations, 20_000, "Take fewer.")
        check_choice("With an adaptive window, weights", weights, ("flat",))
        threshold = adaptive_threshold(n, deepest, alpha, n_simulations, seed)
        windows: Windows = AdaptiveWindows(n, threshold)
    elif null == "simulated":
        limits.check_limit(
            "simulated penalties", n_simulations * deepest, 10**9, 'Use null="computed".'
        )
        rng, by_stage = np.random.default_rng([seed, 1]), stage_weights(width, weights)
        critical = simulated_null_sums(n, deepest, by_stage, alpha, n_simulations, rng)
        windows = FixedWindows(n, by_stage, critical)
    else:
        by_stage = stage_weights(width, weights)
        windows = FixedWindows(n, by_stage, null_sums(n, deepest, by_stage, alpha))

    pairs = list(combinations(lists.names, 2))
    pair = lists.select(*pairs[0]) if pairs[1:] else lists
    row, breaking, penalty = _one_pair(pair, windows, alpha, seed)
    ranks = next(islice(strict_ranks(pair, seed), breaking, None))
    found = [row, *(_one_pair(lists.select(*p), windows, alpha, seed)[0] for p in pairs[1:])]
    columns = ("k", "k_low", "k_high", "p_noise")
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
    settings = {
        "window": "adaptive" if adaptive else width, "alpha": alpha, "weights": weights,
        "auto_window": isinstance(window, str) and not adaptive, "end": end, "random_seed": seed,
        "null": "simulated" if adaptive else null, "n_simulations": n_simulations,
    }  # fmt: skip
    above = int(ties.capped(end).sum())
    table = table.assign({name: table[name] + above * (table[name] > 0) for name in columns[:3]})
    groups = _curves(pair, ranks, penalty, windows, above) | {"pairs": table}
    return WindowDepth.build(rankings, groups | ties.groups, settings)


def _narrowest(window: Any, lists: Rankings, weights: str, seed: int) -> int:
    """The width that `window` asks for, or the least of those that it may take."""
    if isinstance(window, str):
        check_choice("A window that is no number", window, ("auto", "adaptive"))
        if window == "adaptive":
            return 1
        ranks = next(strict_ranks(lists.select(*lists.names[:2]), seed))
        penalty = strict_penalties(*ranks)[: min(lists.n_ranked[1:])]
        return choose_window(penalty, lists.n_items, weights)
    if isinstance(window, float | np.floating) and 0 < window < 1:
        window = max(round(window * min(lists.n_ranked[1:])), 1)
    return check_count("window (unless it is a share below 1)", window, 1, limits.WINDOW)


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
    pair: Rankings, windows: Windows, alpha: float, seed: int
) -> tuple[tuple[int, int, int, float], int, Ints]:
    """The pair's row of the table, its median breaking of ties, and that one's penalties."""
    penalties = [strict_penalties(*r)[: pair.n_ranked[1]] for r in strict_ranks(pair, seed)]
    depths = [stopping_rule(windows.exceeds(each), alpha, windows.first) for each in penalties]
    p_noise = float(np.median([noise_p_value(each, pair.n_items) for each in penalties]))
    middle = median_breaking(depths)
    return (depths[middle], min(depths), max(depths), p_noise), middle, penalties[middle]


def _curves(
    pair: Rankings, ranks: tuple[Ints, Ints], penalty: Ints, windows: Windows, above: int
) -> dict[str, xr.Dataset]:
    first, n_stages = windows.first, pair.n_ranked[1]
    theta, widths = windows.theta(penalty)
    reverse = np.full(len(theta), np.nan)
    if pair.n_ranked[0] >= first:
        swapped = strict_penalties(*ranks[::-1])[: min(pair.n_ranked)]
        reverse[: len(swapped) - first + 1] = windows.theta(swapped)[0]
    curves = {
        "theta": theta,
        "theta_reverse": reverse,
        "threshold": windows.threshold[: len(theta)],
    }
    curves |= {"width": widths} if isinstance(windows, AdaptiveWindows) else {}
    stage = np.arange(1, n_stages + 1) + above
    return {
        "curves": xr.Dataset(
            {k: ("stage", v) for k, v in curves.items()}, {"stage": stage[first - 1 :]}
        ),
        "observed_data": xr.Dataset({"penalty": ("stage", penalty)}, {"stage": stage}),
    }
