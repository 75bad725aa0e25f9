"""The cliff's equations. Each takes NumPy arrays, or tensors with `xp=pytensor.tensor`."""

from typing import Any

import numpy as np

from rankdepth.data.penalties import draw_penalties, interval_logp


def head_theta(curve: Any, least: Any, remaining: Any, xp: Any = np) -> Any:
    """θ of a pick that agrees: the least strength, and the curve on top of it."""
    return least / remaining + xp.exp(xp.minimum(curve, 50))


def pick_logp(low: Any, width: Any, remaining: Any, theta: Any, stray: Any, xp: Any = np) -> Any:
    """The log probability of a pick that follows θ, or with the chance `stray` is uniform."""
    logp = interval_logp(low, theta, remaining, width, xp)
    if stray is None:
        return logp
    return xp.logaddexp(xp.log1p(-stray) + logp, xp.log(stray * width / remaining))


def draw_picks(theta: Any, stray: Any, remaining: Any, rng: np.random.Generator) -> Any:
    """Draw what `pick_logp` describes."""
    return draw_penalties(theta * (rng.random(np.shape(theta)) >= stray), remaining, rng)


def depth_log_prior(
    weights: Any, p_zero: float, log_depth: Any, population: Any, xp: Any = np
) -> Any:
    """log P(K), for 0 and then each depth. A population (centre, spread) tilts the weights."""
    tilted = np.log(np.maximum(weights, 1e-300)) - 1e9 * (weights == 0)
    if population is not None:
        tilted = tilted - ((log_depth - population[0]) / population[1]) ** 2 / 2
    tilted = tilted - xp.max(tilted)
    some = np.log1p(-p_zero) + tilted - xp.log(xp.sum(xp.exp(tilted)))
    return xp.concatenate([np.log([p_zero]), some])


def log_joint(head: Any, tail: Any, log_prior: Any, xp: Any = np) -> Any:
    """log P(the picks, K), from their log probabilities had they been in the head or the tail."""
    return log_prior + xp.sum(tail) + xp.concatenate([np.zeros(1), xp.cumsum(head - tail)])
