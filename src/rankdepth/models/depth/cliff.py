"""The cliff's equations. Each takes NumPy arrays, or tensors with `xp=pytensor.tensor`."""

from typing import Any

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.data.penalties import draw_penalties, interval_logp
from rankdepth.inference.uncompiled import held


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


def log_weights(weights: Floats) -> Floats:
    """The logs of their shares. That of 0 is finite, which keeps gradients so."""
    return np.log(np.maximum(weights / weights.sum(), 1e-300)) - 1e12 * (weights == 0)


def depth_log_prior(tilted: Any, p_zero: Any, log_depth: Any, population: Any, xp: Any = np) -> Any:
    """log P(K) along the last axis, for 0 and then each depth.

    It takes the `log_weights` of the depths past 0. A population (centre, spread) tilts them.
    """
    if population is not None:
        tilted = tilted - ((log_depth - population[0]) / population[1]) ** 2 / 2
        tilted = tilted - log_total(tilted, xp)[..., None]
    zero = xp.log(p_zero) + xp.zeros_like(tilted[..., :1])
    return xp.concatenate([zero, xp.log1p(-p_zero) + tilted], axis=-1)


def log_total(joint: Any, xp: Any = np) -> Any:
    """log Σ exp along the last axis. PyTensor's own overflows in a graph that is not rewritten."""
    top = held(xp.max(joint, axis=-1), xp)
    return top + xp.log(xp.sum(xp.exp(joint - top[..., None]), axis=-1))


def log_joint(head: Any, tail: Any, log_prior: Any, xp: Any = np) -> Any:
    """log P(the picks, K), from their log probabilities had they been in the head or the tail."""
    return log_prior + xp.sum(tail) + xp.concatenate([np.zeros(1), xp.cumsum(head - tail)])
