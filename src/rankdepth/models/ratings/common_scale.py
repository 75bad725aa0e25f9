"""Two sets of strengths on one scale, so that a judge who is only more decisive differs on nothing.

Independent posteriors would understate the agreement, since each has noise of its own. So the two
sets get a joint prior: most items' strengths are correlated, by a ρ that is learned, and a learned
share of them is unrelated. Each fit stands in as a normal likelihood for each item.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from rankdepth.arrays import Floats
from rankdepth.ranks import rank_draws

#: Kendall's τ of the correlated items is uniform, and so is the unrelated share over these.
_RHO = np.sin(np.pi / 2 * np.linspace(-1, 1, 201)[1:] * (1 - 1e-4))
_UNRELATED = np.array([1e-9, 0.05, 0.1, 0.2, 0.3])
#: A difference counts if its direction has this probability, which is 95% for both directions.
SURE = 0.975
#: So many chains each take so many steps, to draw a line.
_LINES = 200
_STEPS = 100


@dataclass(frozen=True)
class Estimates:
    """By item, an estimate in each of two sets, and the errors of those."""

    first: Floats
    second: Floats
    first_variance: Floats
    second_variance: Floats
    covariance: Floats

    def line_loss(self, line: Floats) -> Floats:
        """Twice the negative log posterior of rising lines, with errors that have Student's tails.

        The last axis has a line's log slope, its offset, and the sd of the items about it. Both
        sets are in sd of their items, so the slope is near 1.
        """
        log, offset, scatter = np.moveaxis(line[..., None], -2, 0)
        slope = np.exp(log)
        variance = slope * self.first_variance + self.second_variance / slope - 2 * self.covariance
        variance = np.maximum(variance + scatter**2, 1e-12)
        squares = self.misses(log, offset) ** 2 / variance
        by_item = 3 * np.log1p(squares / 2) + np.log(variance)
        return np.asarray(by_item.sum(axis=-1) + (4 * log**2 + scatter**2)[..., 0])

    def misses(self, log: Any, offset: Any) -> Floats:
        """The first less the second, once half of a line's slope has gone to each."""
        return np.asarray(self.first * np.exp(log / 2) + offset - self.second * np.exp(-log / 2))

    def best_line(self) -> Floats:
        """The line that most items follow."""
        logs = np.linspace(-1, 1, 21)
        misses = self.misses(logs[:, None], 0)
        centres = np.median(misses, axis=1)
        starts = np.column_stack([logs, -centres, np.median(np.abs(misses.T - centres), axis=0)])
        start = starts[self.line_loss(starts).argmin()]
        options = {"initial_simplex": start + 0.05 * np.eye(4, 3)}
        return np.asarray(minimize(self.line_loss, start, method="Nelder-Mead", options=options).x)

    def lines(self, count: int, rng: np.random.Generator) -> Floats:
        """Draws of the line, by Metropolis's rule with steps of every size."""
        lines = np.tile(self.best_line(), (count, 1))
        loss = self.line_loss(lines)
        for _ in range(_STEPS):
            tried = lines + rng.normal(size=lines.shape) * 10 ** rng.uniform(-2.5, 0, (count, 1))
            own = self.line_loss(tried)
            taken = own - loss < 2 * rng.exponential(size=count)
            lines[taken], loss[taken] = tried[taken], own[taken]
        return lines

    def solved(self, size: Any, rho: Any, one: Floats, other: Floats) -> tuple[Floats, ...]:
        """By item, the inverse of its estimates' covariance times a pair, and the determinant.

        The prior has the variance `size` and the correlation `rho`.
        """
        u, v = size + self.first_variance, size + self.second_variance
        across = size * rho + self.covariance
        volume = u * v - across**2
        return (v * one - across * other) / volume, (u * other - across * one) / volume, volume

    def log_density(self, size: Any, rho: Any) -> Floats:
        """By item, that of its estimates under such a prior."""
        by_first, by_second, volume = self.solved(size, rho, self.first, self.second)
        return np.asarray(-(self.first * by_first + self.second * by_second + np.log(volume)) / 2)


def rescaled_gaps(first: Floats, second: Floats, rng: np.random.Generator) -> Floats:
    """The first less the second, by draw and item, for two groups of one fit.

    The units are the geometric mean of the two groups'.
    """
    first, second = (each - each.mean(axis=1, keepdims=True) for each in (first, second))
    unit = np.sqrt(first.std() * second.std())
    x = first / first.std()
    y = second / second.std()
    covariance = np.mean((x - x.mean(axis=0)) * y, axis=0)
    seen = Estimates(x.mean(axis=0), y.mean(axis=0), x.var(axis=0), y.var(axis=0), covariance)
    log, offset, _ = np.resize(seen.lines(_LINES, rng), (len(x), 3)).T[..., None]
    return np.asarray(unit * replace(seen, first=x, second=y).misses(log, offset))


def joint_draws(
    first: Floats, second: Floats, shared: float, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """From two fits' draws, draws under the joint prior in common units.

    `shared` is the correlation between the two fits' errors.
    """
    (x, u), (y, v) = _as_likelihood(first), _as_likelihood(second)
    covariance = shared * np.sqrt(u * v)
    log, offset, _ = Estimates(x, y, u, v, covariance).best_line()
    x = x * np.exp(log / 2) + offset / 2
    y = y * np.exp(-log / 2) - offset / 2
    seen = Estimates(x, y, u * np.exp(log), v * np.exp(-log), covariance)
    size, rho, unrelated = _draw_priors(seen, count, rng)
    odds = seen.log_density(size, rho) - seen.log_density(size, 0) + np.log(1 / unrelated - 1)
    rho = rho * (rng.logistic(size=odds.shape) < odds)

    def pair(correlation: Floats | float, *variances: Floats) -> list[Floats]:
        one, own = rng.standard_normal((2, *odds.shape))
        other = correlation * one + np.sqrt(1 - correlation**2) * own
        return [each * np.sqrt(x) for each, x in zip((one, other), variances, strict=True)]

    # Matheron's rule: a draw from the prior moves by the gain times its misses of the data.
    a, b = pair(rho, size, size)
    errors = pair(shared, seen.first_variance, seen.second_variance)
    pull_a, pull_b, _ = seen.solved(size, rho, x - a - errors[0], y - b - errors[1])
    return a + size * (pull_a + rho * pull_b), b + size * (pull_b + rho * pull_a)


def _draw_priors(seen: Estimates, count: int, rng: np.random.Generator) -> list[Floats]:
    """Columns of draws: the items' variance, their correlation, and the unrelated share."""
    noise = np.median(seen.first_variance + seen.second_variance) / 2
    sizes = np.exp(np.linspace(-1, 1, 9) * min(3 * (1 + noise) * np.sqrt(2 / len(seen.first)), 2))
    heights = np.empty((len(sizes), len(_RHO), len(_UNRELATED)))
    for i, size in enumerate(sizes):
        apart = seen.log_density(size, 0)
        odds = seen.log_density(size, _RHO[:, None]) - apart
        for j, share in enumerate(_UNRELATED):
            mixed = np.logaddexp(np.log1p(-share) + odds, np.log(share))
            heights[i, :, j] = mixed.sum(axis=1) + apart.sum() - np.log(size) ** 2 / 2
    weights = np.exp(heights - heights.max()).ravel()
    places = np.unravel_index(
        rng.choice(weights.size, count, p=weights / weights.sum()), heights.shape
    )
    return [grid[own, None] for grid, own in zip((sizes, _RHO, _UNRELATED), places, strict=True)]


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
