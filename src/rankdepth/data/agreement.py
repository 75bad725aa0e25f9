"""Agreement, the share of the picks that chance cannot explain, and the depth that it gives.

A pick's penalty is a share u of the items that remain, and under chance u is uniform. With F_j the
distribution of u at stage j,

    A_j = max over u of F_j(u) − u,        K(level) = the k that maximises Σ_{j ≤ k} (A_j − level).

This module has A from a distribution function, A from counts, and K from either.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages

#: The agreement that defines the depth K.
HALF = 0.5
#: The agreement that defines the further depth which an answer gives.
QUARTER = 0.25
#: Less agreement than this counts as none, where the last stage with any is sought.
TRACE = 0.05
#: The shares u at which picks are counted.
LEVELS = np.concatenate([np.geomspace(1e-5, 0.04, 14), np.linspace(0.06, 0.9, 29)])
_GOLDEN = (np.sqrt(5) - 1) / 2


def depth_of(stage: Ints, agreement: Floats, level: float = HALF) -> Ints:
    """K(level) of each row of a curve that is linear between these stages, the first being 1."""
    gain = np.asarray(agreement, float) - level
    before = np.column_stack([gain[:, :1], gain[:, :-1]])
    after = gain
    length = np.diff(stage, prepend=0)
    slope = (after - before) / np.maximum(length, 1)

    def total(steps: Any) -> Floats:
        return np.asarray(steps * before + slope * steps * (steps + 1) / 2)

    # Within a piece, the sum is greatest at the last stage that lies above the level.
    with np.errstate(divide="ignore", invalid="ignore"):
        above = np.where(after > 0, length, np.nan_to_num(np.ceil(-before / slope) - 1, posinf=0))
    steps = np.clip(above, 0, length) * ((before > 0) | (after > 0))
    whole = total(length)
    sums = whole.cumsum(axis=1) - whole + total(steps)
    rows = np.arange(len(gain))
    best = sums.argmax(axis=1)
    depth = (stage - length)[best] + steps[rows, best]
    return np.where(sums[rows, best] > 0, depth, 0).astype(np.int64)


def agreement_of(cdf: Callable[[Any], Any]) -> Floats:
    """The most of F(u) − u, by golden sections of log u."""

    def excess(log_u: Any) -> Any:
        return cdf(u := np.exp(log_u)) - u

    low: Any = np.float32(-11)
    high: Any = np.float32(0)
    inner = low + np.float32(_GOLDEN) * (high - low)
    best = excess(inner)
    for _ in range(11):
        other = low + high - inner
        found = excess(other)
        better = found > best
        worse, inner = np.where(better, inner, other), np.where(better, other, inner)
        low = np.where(worse < inner, worse, low)
        high = np.where(worse < inner, high, worse)
        best = np.maximum(best, found)
    return np.asarray(np.clip(best, 0, 1))


def quantile_of(cdf: Callable[[Any], Any], level: Any, steps: int = 16) -> Floats:
    """The u at which F reaches a level, by bisection of its logit."""
    logit = np.zeros_like(level)
    for step in (12 / 2.0 ** np.arange(steps)).astype(logit.dtype):
        logit = logit + np.where(cdf(1 / (1 + np.exp(-logit))) < level, step, -step)
    return np.asarray(expit(logit))


def strength_of(median: Floats) -> Floats:
    """The strength at which the paper's model has this median u."""
    strength = np.geomspace(1e10, 1e-3, 600)
    medians = -np.log1p(np.expm1(-strength) / 2) / strength
    nearer = np.log(np.maximum(np.minimum(median, 1 - median), 1e-12))
    size = np.exp(np.interp(nearer, np.log(medians), np.log(strength), right=-np.inf))
    return np.asarray(np.sign(0.5 - median) * size)


def agreement_at(strength: Floats) -> Floats:
    """The agreement of the paper's model at a strength."""
    strength = np.maximum(strength, 1e-4)
    density = strength / -np.expm1(-strength)
    return np.asarray((density - 1 - np.log(density)) / strength * (strength > 1e-4))


def counts_below(stages: Stages, ends: Ints) -> Floats:
    """By block end and level: how many picks so far have a u below it. Ties count in part."""
    low, high = stages.shares
    starts = np.append(0, ends[:-1])
    by_level = [
        np.add.reduceat(np.clip((level - low) / (high - low), 0, 1)[: ends[-1]], starts)
        for level in LEVELS
    ]
    return np.asarray(np.transpose(by_level).cumsum(axis=0))


def counted_agreement(below: Floats, picks: Any) -> tuple[Floats, Floats]:
    """Agreement with no model, and its standard error, from counts by level along the last axis.

    The most of many noisy counts runs high, by about one standard error where nothing agrees.
    """
    excess = below / np.asarray(picks)[..., None] - LEVELS
    agreement = np.maximum(excess.max(axis=-1), 0)
    share = ((agreement + LEVELS[excess.argmax(axis=-1)]) * picks + 1) / (picks + 2)
    return agreement, np.sqrt(share * (1 - share) / picks)
