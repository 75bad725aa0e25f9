"""The windowed MLE of θ and the stopping rule, for every pair of lists (Sampath and Verducci)."""

from itertools import combinations, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.classical.ties import median_breaking, strict_penalties, strict_ranks
from rankdepth.classical.window.adaptive import adaptive_threshold
from rankdepth.classical.window.mle import stage_weights, theta_from_sums, window_sums
from rankdepth.classical.window.null import noise_p_value, null_sums, simulated_null_sums
from rankdepth.classical.window.windows import AdaptiveWindows, FixedWindows, Windows
from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.data.shared_ties import SharedTies
from rankdepth.errors import InputError, check_choice, check_count, check_number, check_seed
from rankdepth.results.base import coordinate

#: The unrelated pairs behind a simulated threshold, by default.
N_SIMULATIONS = 2000
#: The default width, in stages.
_WINDOW = 20
#: An automatic width is judged by how well it foretells so many stages.
_AHEAD = 8


class _PairDepth(NamedTuple):
    """What the stopping rule finds in one pair, over the random breakings of its ties."""

    k: int
    k_low: int
    k_high: int
    p_noise: float
    #: The number of the breaking with the median depth, and its penalties.
    breaking: int
    penalty: Ints


def estimate_windows(
    rankings: Rankings,
    window: Any,
    *,
    alpha: float,
    weights: str,
    end: str,
    random_seed: int | None,
    null: str = "computed",
    n_simulations: int = N_SIMULATIONS,
) -> tuple[dict[str, xr.Dataset], dict[str, Any]]:
    """The groups and the settings of a `WindowDepth`, from the arguments of `window_depth`."""
    check_rankings(rankings)
    alpha = check_number("alpha", alpha, 0, 1)
    seed = check_seed(random_seed)
    check_choice("weights", weights, ("flat", "linear"))
    check_choice("null", null, ("computed", "simulated"))
    check_choice("end", end, ("top", "bottom"))
    n_simulations = check_count("n_simulations", n_simulations, 20, 100_000)
    ties = SharedTies.of(rankings)
    lists = ties.others.reversed() if end == "bottom" else ties.others
    if window is None:
        window = _WINDOW if min(lists.n_ranked[1:]) >= 2 * _WINDOW else "auto"
    width = _narrowest(window, lists, weights, seed)
    for name, n_ranked in zip(lists.names[1:], lists.n_ranked[1:], strict=True):
        if width > n_ranked:
            raise InputError(
                f"The window of {width:,} is longer than the list: {name!r} has only "
                f'{n_ranked:,} stages. Use a smaller window, or "auto". {ties.sentence(())}'.strip()
            )
    adaptive = window == "adaptive"
    settings = {
        "window": "adaptive" if adaptive else width,
        "alpha": alpha,
        "weights": weights,
        "auto_window": window == "auto",
        "end": end,
        "random_seed": seed,
        "null": "simulated" if adaptive else null,
        "n_simulations": n_simulations,
    }
    windows = _windows(lists, settings)

    names = list(combinations(lists.names, 2))
    first = lists.select(*names[0]) if len(names) > 1 else lists
    depths = [_one_pair(first, windows, alpha, seed)]
    depths += [_one_pair(lists.select(*pair), windows, alpha, seed) for pair in names[1:]]
    ranks = next(islice(strict_ranks(first, seed), depths[0].breaking, None))
    above = int(ties.capped(end).sum())
    groups = _curves(first, ranks, depths[0].penalty, windows, above)
    return groups | {"pairs": _pair_table(names, depths, above)} | ties.groups, settings


def _windows(lists: Rankings, settings: dict[str, Any]) -> Windows:
    """The windows that the settings ask for, with their null quantiles."""
    n_items = lists.n_items
    deepest = max(lists.n_ranked[1:])
    alpha = settings["alpha"]
    count = settings["n_simulations"]
    if settings["window"] == "adaptive":
        limits.check_limit("simulated lists", count, 20_000, "Take fewer.")
        check_choice("With an adaptive window, weights", settings["weights"], ("flat",))
        threshold = adaptive_threshold(n_items, deepest, alpha, count, settings["random_seed"])
        return AdaptiveWindows(n_items, threshold)
    by_stage = stage_weights(settings["window"], settings["weights"])
    if settings["null"] == "simulated":
        limits.check_limit("simulated penalties", count * deepest, 10**9, 'Use null="computed".')
        rng = np.random.default_rng([settings["random_seed"], 1])
        critical = simulated_null_sums(n_items, deepest, by_stage, alpha, count, rng)
    else:
        critical = null_sums(n_items, deepest, by_stage, alpha)
    return FixedWindows(n_items, by_stage, critical)


def _pair_table(names: list[tuple[str, str]], depths: list[_PairDepth], above: int) -> xr.Dataset:
    """A row for each pair. Any depth but 0 also counts the shared tie of `above` items."""
    columns = {}
    for name in ("k", "k_low", "k_high"):
        depth = np.array([getattr(each, name) for each in depths])
        columns[name] = np.where(depth > 0, depth + above, 0)
    columns["p_noise"] = np.array([each.p_noise for each in depths])
    columns["reference"] = coordinate(reference for reference, _ in names)
    columns["other"] = coordinate(other for _, other in names)
    return xr.Dataset({name: ("pair", values) for name, values in columns.items()})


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


def _one_pair(pair: Rankings, windows: Windows, alpha: float, seed: int) -> _PairDepth:
    penalties = [strict_penalties(*r)[: pair.n_ranked[1]] for r in strict_ranks(pair, seed)]
    depths = [stopping_rule(windows.exceeds(each), alpha, windows.first) for each in penalties]
    p_noise = float(np.median([noise_p_value(each, pair.n_items) for each in penalties]))
    middle = median_breaking(depths)
    return _PairDepth(depths[middle], min(depths), max(depths), p_noise, middle, penalties[middle])


def _curves(
    pair: Rankings, ranks: tuple[Ints, Ints], penalty: Ints, windows: Windows, above: int
) -> dict[str, xr.Dataset]:
    first = windows.first
    n_stages = pair.n_ranked[1]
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
    if isinstance(windows, AdaptiveWindows):
        curves["width"] = widths
    stage = np.arange(1, n_stages + 1) + above
    return {
        "curves": xr.Dataset(
            {k: ("stage", v) for k, v in curves.items()}, {"stage": stage[first - 1 :]}
        ),
        "observed_data": xr.Dataset({"penalty": ("stage", penalty)}, {"stage": stage}),
    }
