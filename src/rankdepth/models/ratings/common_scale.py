"""Two sets of strengths on one scale, so that a judge who is only more decisive differs on nothing.

Independent posteriors would understate the agreement, since each has noise of its own. So the two
sets get a joint prior: most items' strengths are correlated, by a ρ that is learned, and a learned
share of them is unrelated. Each fit stands in as a normal likelihood for each item.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from rankdepth.arrays import Floats
from rankdepth.ranks import rank_draws

#: Kendall's τ of the correlated items is uniform, and so is the unrelated share over these.
_RHO = np.sin(np.pi / 2 * np.linspace(-1, 1, 201)[1:] * (1 - 1e-4))
_UNRELATED = np.array([1e-9, 0.05, 0.1, 0.2, 0.3])
#: A difference counts if its direction has this probability, which is 95% for both directions.
SURE = 0.975


class Line(NamedTuple):
    """The second set is about `offset` plus `slope` times the first."""

    slope: float
    offset: float


def robust_line(
    first: Floats,
    second: Floats,
    variances: tuple[Floats, Floats],
    covariance: Floats,
    ratio: float,
) -> Line:
    """The rising line that most items follow, with errors in both and Student's tails.

    Its slope is taken to be within a factor of a few of `ratio`.
    """

    def loss(point: Floats) -> float:
        slope = ratio * np.exp(point[0])
        variance = slope * (variances[0] + point[2] ** 2) + variances[1] / slope - 2 * covariance
        variance = np.maximum(variance, 1e-12)
        squares = (second - slope * first - point[1]) ** 2 / slope / variance
        return float(np.sum(3 * np.log1p(squares / 2) + np.log(variance)) + (point[0] / 0.5) ** 2)

    starts = []
    for log in np.linspace(-1, 1, 21):
        misses = second - ratio * np.exp(log) * first
        centre = np.median(misses)
        starts.append([log, centre, np.median(np.abs(misses - centre)) / ratio])
    start = np.array(min(starts, key=lambda each: loss(np.array(each))))
    simplex = start + np.vstack(
        [np.zeros(3), 0.05 * np.diag([1, second.std() + 1e-9, first.std() + 1e-9])]
    )
    best = minimize(loss, start, method="Nelder-Mead", options={"initial_simplex": simplex}).x
    return Line(float(ratio * np.exp(best[0])), float(best[1]))


def rescaled_gaps(first: Floats, second: Floats) -> Floats:
    """The first less the second, by draw and item, for two groups of one fit.

    The units are the geometric mean of the two groups'.
    """
    if first.shape[1] < 4:
        return first - second - np.mean(first - second, axis=1, keepdims=True)
    first, second = (each - each.mean(axis=1, keepdims=True) for each in (first, second))
    x, y = first.mean(axis=0), second.mean(axis=0)
    variances, covariance = (
        (first.var(axis=0), second.var(axis=0)),
        np.mean((first - x) * (second - y), 0),
    )
    slope, offset = robust_line(x, y, variances, covariance, second.std() / first.std())
    return (slope * first + offset - second) / np.sqrt(slope)


def joint_draws(
    first: Floats, second: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """From the draws of two independent fits, draws under the joint prior in common units."""
    (x, u), (y, v) = _as_likelihood(first), _as_likelihood(second)
    slope, offset = robust_line(x, y, (u, v), 0 * u, 1.0)
    # Half of the change goes to each, so that the order of the two does not matter.
    root = np.sqrt(slope)
    x, y = x * root + offset / root / 2, y / root - offset / root / 2
    u, v = u * slope, v / slope

    def log_density(rho: Floats) -> Floats:
        volume = (1 + u) * (1 + v) - rho**2
        squares = ((1 + v) * x**2 + (1 + u) * y**2 - 2 * rho * x * y) / volume
        return np.asarray(-(squares + np.log(volume)) / 2)

    odds = log_density(_RHO[:, None]) - log_density(np.zeros(1))
    heights = np.array(
        [np.logaddexp(np.log1p(-share) + odds, np.log(share)).sum(axis=1) for share in _UNRELATED]
    )
    weights = np.exp(heights - heights.max()).ravel()
    share, place = np.divmod(rng.choice(weights.size, count, p=weights / weights.sum()), len(_RHO))
    prior_odds = np.log(1 / _UNRELATED - 1)[share, None]
    related = rng.logistic(size=(count, len(x))) < prior_odds + odds[place]
    rho = _RHO[place, None] * related

    # Matheron's rule: a draw from the prior moves by the gain times its misses of the data.
    a, own, *noise = rng.standard_normal((4, count, len(x)))
    b = rho * a + np.sqrt(1 - rho**2) * own
    miss_a, miss_b = x - a - np.sqrt(u) * noise[0], y - b - np.sqrt(v) * noise[1]
    volume = (1 + u) * (1 + v) - rho**2
    pull_a, pull_b = (
        ((1 + v) * miss_a - rho * miss_b) / volume,
        ((1 + u) * miss_b - rho * miss_a) / volume,
    )
    return a + pull_a + rho * pull_b, b + pull_b + rho * pull_a


def p_moved(first: Floats, second: Floats, gaps: Floats) -> Floats:
    """By item, the probability that it is both stronger and better placed in one set.

    Of the two sets, that is the likelier. When one item moves far, those that it passes change
    their places and not their strengths, so they do not count.
    """
    shift = rank_draws(second) - rank_draws(first)
    ways = [np.mean((way * shift > 0) & (way * gaps > 0), axis=0) for way in (1, -1)]
    return np.asarray(np.max(ways, axis=0), float)


def _as_likelihood(draws: Floats) -> tuple[Floats, Floats]:
    """Each item's estimate and its variance, without the prior's pull, in sd of the items."""
    draws = draws - draws.mean(axis=1, keepdims=True)
    mean, variance = draws.mean(axis=0) / draws.std(), draws.var(axis=0) / draws.var()
    informed = np.maximum(1 - variance, 0.02)
    return mean / informed, variance / informed
