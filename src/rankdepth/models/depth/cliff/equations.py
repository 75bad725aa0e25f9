"""The cliff's equations. Those with `xp` take NumPy arrays, or tensors with `pytensor.tensor`."""

from typing import Any

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.data.penalties import Stages, interval_logp
from rankdepth.errors import InputError
from rankdepth.inference.uncompiled import held
from rankdepth.models.depth.picks import Picks

#: The head's least strength is the floor plus this many times the background's.
CONTRAST = 2.0
#: Over a background, a head may fill this share of the stages. The rest show the background.
HEAD_SHARE = 2 / 3


def pick_logp(cells: tuple[Any, Any, Any], strength: Any, stray: Any, xp: Any = np) -> Any:
    """The log probability of picks that follow a strength, or with the chance `stray` are uniform.

    `cells` are each penalty's least value, its number of values, and the items that remain.
    """
    low, width, remaining = cells
    logp = interval_logp(low, strength / remaining, remaining, width, xp)
    if stray is None:
        return logp
    return xp.logaddexp(xp.log1p(-stray) + logp, xp.log(stray * width / remaining))


def deepest(picks: Picks, stages: Stages) -> int:
    """The last stage at which a list's head may end."""
    ends = np.flatnonzero(stages.ends_tie) + 1
    limit = min(len(stages.low) * (HEAD_SHARE if picks.has_background else 1), stages.reach)
    return int(ends[max(int(np.searchsorted(ends, limit, side="right")) - 1, 0)])


def depth_weights(picks: Picks, stages: Stages) -> Floats:
    """P(the head ends at j | a head), by stage. A run of tied picks has its mass on its last."""
    prior = picks.priors["depth"]
    stage = np.arange(1.0, len(stages.low) + 1)
    harmonic = prior.dist == "Harmonic"
    weights = 1 / (stage + prior["offset"]) if harmonic else np.exp(prior.log_density(stage))
    weights[(last := deepest(picks, stages)) :] = 0
    if not 0 < weights.sum() < np.inf:
        raise InputError(f"The prior 'depth' allows no stage from 1 to {last:,}.")
    pooled = np.zeros_like(weights)
    tie = np.cumsum(stages.ends_tie) - stages.ends_tie
    pooled[stages.ends_tie] = np.bincount(tie, weights / weights.sum())
    return pooled


def depth_prior(picks: Picks, p_zero: float) -> Floats:
    """P(the head ends at k), by list and k from 0."""
    table = np.zeros((len(picks.lists), picks.n_stages + 1))
    for row, stages in zip(table, picks.lists, strict=True):
        row[: len(stages.low) + 1] = np.append(p_zero, (1 - p_zero) * depth_weights(picks, stages))
    return table


def log_weights(weights: Floats) -> Floats:
    """The logs of their shares. That of 0 is finite, which keeps gradients so."""
    return np.log(np.maximum(weights / weights.sum(), 1e-300)) - 1e12 * (weights == 0)


def log_total(joint: Any, xp: Any = np) -> Any:
    """log Σ exp along the last axis. PyTensor's own overflows in a graph that is not rewritten."""
    top = held(xp.max(joint, axis=-1), xp)
    return top + xp.log(xp.sum(xp.exp(joint - top[..., None]), axis=-1))


def log_joint(head: Any, tail: Any, log_prior: Any, xp: Any = np) -> Any:
    """log P(the picks, k), from their log probabilities had they been in the head or the tail."""
    return log_prior + xp.sum(tail) + xp.concatenate([np.zeros(1), xp.cumsum(head - tail)])


def held_out_logp(head: Floats, tail: Floats, log_prior: Floats) -> Floats:
    """log P(a pick | all the others), with the changepoint summed out.

    Given the changepoint, leaving out a pick next to it would have unbounded weights.
    """
    weights = log_joint(head, tail, log_prior)
    as_tail = np.logaddexp.accumulate(weights)[:-1] - tail
    as_head = np.logaddexp.accumulate(weights[::-1])[-2::-1] - head
    return np.asarray(np.logaddexp.reduce(weights) - np.logaddexp(as_head, as_tail))
