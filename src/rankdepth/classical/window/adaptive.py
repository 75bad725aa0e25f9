"""A window for each stage, by Lepski's method, and the null quantile of the θ̂ that it gives.

From each stage the window grows backwards, and also forwards, for as long as its θ̂ fits every
narrower window on that side. So it stops at a step, and the biases of a trend cancel.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.classical.window.mle import theta_from_sums
from rankdepth.data.penalties import interval_logp

#: How far a side may reach, in stages.
_REACHES = np.unique(np.round(np.sqrt(2) ** np.arange(17))).astype(np.int64)
#: The deviance by which a narrower window rejects a wider one's θ̂. A false alarm costs most in a
#: narrow window, and a missed trend in a wide one.
_CRITICAL = np.interp(np.log2(_REACHES), [2, 5.5], [12, 2])
#: The deviance between the two sides that shows a step.
_STEP = 40.0
#: The log odds at which a pick joins one side of a step.
_JOINS = 2.0
#: The null quantile is simulated at so many stages from each end.
_KNOTS = 10


def adaptive_theta(penalty: Ints, n_items: int) -> tuple[Floats, Ints]:
    """By stage: θ̂, and the width of its window."""
    running = np.append(0, penalty.cumsum())
    stages = np.arange(len(penalty))
    parts = [
        _at(running, own, np.zeros_like(own), np.full_like(own, len(penalty)), n_items - own)
        for own in np.array_split(stages, len(stages) // 20_000 + 1)
    ]
    theta, width = map(np.concatenate, zip(*parts, strict=True))
    return theta, width


def adaptive_threshold(n_items: int, n_stages: int, alpha: float, count: int, seed: int) -> Floats:
    """By stage, the 1 − α quantile of that θ̂ between unrelated lists."""
    knots, strength = _null_strengths(n_items, n_stages, alpha, count, seed)
    # As a strength it changes slowly, on a scale that stretches both ends.
    stage = np.arange(n_stages)
    places = [np.log((each + 1) / (n_stages - each)) for each in (stage, knots)]
    return np.asarray(np.interp(places[0], places[1], strength) / (n_items - stage))


@lru_cache(maxsize=16)
def _null_strengths(
    n_items: int, n_stages: int, alpha: float, count: int, seed: int
) -> tuple[Ints, Floats]:
    rng = np.random.default_rng([seed, 2])
    half = np.geomspace(1, n_stages / 2 + 0.5, _KNOTS).round()
    knots = np.union1d(half - 1, n_stages - half).astype(np.int64)
    strengths = []
    for stage in knots:
        near = np.arange(max(stage - _REACHES[-1], 0), min(stage + _REACHES[-1], n_stages))
        running = np.append(0, rng.integers(n_items - near, size=(count, len(near))).cumsum())
        first = np.arange(count) * len(near)
        remaining = np.full(count, n_items - stage)
        theta = _at(running, first + stage - near[0], first, first + len(near), remaining)[0]
        strengths.append(remaining[0] * np.quantile(np.minimum(theta, 1e3), 1 - alpha))
    return knots, np.array(strengths)


def _at(running: Ints, at: Ints, start: Ints, stop: Ints, remaining: Ints) -> tuple[Floats, Ints]:
    """θ̂ and the width at some places among the penalties whose `running` sum is given."""
    back, on = (np.minimum(_REACHES[:, None], room) for room in (at - start + 1, stop - at))
    back = _widest(back, running[at + 1] - running[at + 1 - back], remaining + (back - 1) / 2)
    on = _widest(on, running[at + on] - running[at], remaining - (on - 1) / 2)
    # Beside a step the two sides disagree, and the stage joins the one that its own pick fits.
    picks = np.array([back - 1, on - 1])
    totals = np.array([running[at] - running[at + 1 - back], running[at + on] - running[at + 1]])
    means = totals / np.maximum(picks, 1)
    left = remaining + np.array([back, 1 - on]) / 2
    whole = _rough_theta(totals.sum(axis=0) / np.maximum(picks.sum(axis=0), 1), remaining)
    sides = _rough_theta(means, left)
    step = 2 * np.sum(picks * (_logp(sides, means, left) - _logp(whole, means, left)), 0) > _STEP
    lead = np.diff(_logp(sides, running[at + 1] - running[at], remaining), axis=0)[0] * step
    back = np.where(lead > _JOINS, 1, back)
    on = np.where(lead < -_JOINS, 1, on)
    sums = running[at + on] - running[at + 1 - back]
    widths = back + on - 1
    theta = np.empty(len(at))
    last = remaining - on + 1
    for width in np.unique(widths):
        own = np.flatnonzero(widths == width)
        own = own[np.argsort(-last[own])]
        theta[own] = theta_from_sums(sums[own], 0, np.ones(width, np.int64), last[own])
    return theta, widths


def _widest(widths: Ints, sums: Ints, remaining: Floats) -> Ints:
    """Of one side's windows, by width and place, the last before one is rejected."""
    theta = _rough_theta(sums / widths, remaining)
    best = _logp(theta, sums / widths, remaining) * widths
    fits = np.ones(widths.shape, bool)
    for i, critical in enumerate(_CRITICAL):
        fitted = _logp(theta[i:], sums[i] / widths[i], remaining[i]) * widths[i]
        fits[i:] &= 2 * (best[i] - fitted) <= critical
    return widths[np.cumprod(fits, axis=0).sum(axis=0) - 1, np.arange(widths.shape[1])]


def _rough_theta(mean: Floats, remaining: Any) -> Floats:
    """The geometric's θ̂, with Cohen's inverse of Langevin's function for the truncation."""
    mean = np.maximum(mean, 1e-9)
    y = np.maximum(1 - 2 * mean / (remaining - 1), 1e-9)
    return np.asarray(np.log1p(1 / mean) * y * (3 - y**2) / (1 + y))


def _logp(theta: Floats, mean: Any, remaining: Any) -> Any:
    return np.asarray(interval_logp(mean, theta, remaining, 1))
