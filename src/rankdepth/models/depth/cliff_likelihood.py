"""The distribution of the picks under a cliff, with K summed out, for PyMC.

Its parameters are the curve by list, the shares of strays, the backgrounds, the population's
centre and spread, and the floor.
"""

from typing import Any

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.models.depth import cliff
from rankdepth.models.depth.cliff_accelerator.blocks import (
    END,
    FIRST_CELL,
    LAST_CELL,
    LOG_WEIGHT,
    REMAINING,
    Blocks,
)
from rankdepth.models.depth.spec import CONTRAST, DepthSpec, positions, through


def logp(spec: DepthSpec, blocks: Blocks | None, value: Any, *parameters: Any) -> Any:
    """The log probability of all picks. Blocks pool the observed ones, and serve only those."""
    import pytensor.tensor as pt

    observed = np.array_equal(getattr(value, "data", None), spec.joined("low"))  # type: ignore[arg-type]
    if blocks is not None and observed:
        joints = [_pooled(spec, blocks, i, *parameters[:-1]) for i in range(len(spec.lists))]
    else:
        joints = exact_joints(spec, value, *parameters[:-1])
    total = sum(log_total(joint) for joint in joints)
    possible = observed or pt.all((value >= 0) & (value < spec.joined("remaining")))
    return total if observed else pt.switch(possible, total, -np.inf)


def log_total(joint: Any) -> Any:
    """log Σ exp. PyTensor's own overflows in a graph that has not been rewritten."""
    import pytensor.tensor as pt
    from pytensor.gradient import disconnected_grad

    top = disconnected_grad(pt.max(joint))
    return top + pt.log(pt.sum(pt.exp(joint - top)))


def exact_joints(spec: DepthSpec, value: Any, *parameters: Any) -> list[Any]:
    """For each list, log P(its picks, K = k) for every k."""
    import pytensor.tensor as pt

    joints, first = [], 0
    for i, stages in enumerate(spec.lists):
        low, first = value[first : first + len(stages.low)], first + len(stages.low)
        remaining = stages.remaining.astype(float)
        width = 1.0 if np.all(stages.width == 1) else pt.minimum(stages.width, remaining - low)
        cells = (low.astype("float64"), width, remaining)
        head, tail = _terms(spec, i, spec.curve_weights(positions(stages)), cells, *parameters)
        ends = np.arange(1, len(remaining) + 1)
        prior = _log_prior(spec, spec.depth_weights(stages), ends, parameters[3], pt)
        joints.append(cliff.log_joint(head, tail, prior, pt))
    return joints


def random(spec: DepthSpec, *parameters: Any, rng: Any = None, size: Any = None) -> Ints:
    """Draw each list's K from its prior, and then its picks."""
    if size:
        draws = [random(spec, *parameters, rng=rng) for _ in np.ndindex(*size)]
        return np.reshape(draws, (*size, -1))
    shapes: list[Any] = [(len(spec.lists), -1), -1, -1, -1, ()]
    curve, stray, background, population, floor = map(np.reshape, parameters, shapes)
    drawn = []
    for i, stages in enumerate(spec.lists):
        stage = np.arange(1, len(stages.low) + 1)
        prior = np.exp(_log_prior(spec, spec.depth_weights(stages), stage, population, np))
        in_head = stage <= rng.choice(len(prior), p=prior / prior.sum())
        own = through(spec.curve_stage, curve[i], positions(stages))
        head = cliff.head_theta(own, floor + CONTRAST * background[i], stages.remaining)
        theta = np.where(in_head, head, background[i] / stages.remaining)
        drawn.append(cliff.draw_picks(theta, stray[i] * in_head, stages.remaining, rng))
    return np.concatenate(drawn)


def _pooled(spec: DepthSpec, blocks: Blocks, i: int, *parameters: Any) -> Any:
    """The same as one of `exact_joints`, for K at the end of a block."""
    import pytensor.tensor as pt

    rows, stages = blocks.rows[blocks.bounds[i] : blocks.bounds[i + 1]], spec.lists[i]
    ends, edges = rows[:, END].astype(np.int64), rows[:, [FIRST_CELL, LAST_CELL]].astype(np.int64)
    starts, block = np.append(0, ends[:-1]), np.repeat(np.arange(len(rows)), np.diff(edges)[:, 0])
    place = np.add.reduceat(positions(stages), starts) / (ends - starts)
    count, low, width = blocks.cells[edges[0, 0] : edges[-1, 1]].T
    remaining = rows[block, REMAINING]
    cells = (low * remaining, width * remaining, remaining)
    terms = _terms(spec, i, spec.curve_weights(place), cells, *parameters, block=block)
    head, tail = (pt.zeros(len(rows))[block].inc(count * (t - np.log(width))) for t in terms)
    prior = _log_prior(spec, np.exp(rows[:, LOG_WEIGHT]), ends, parameters[3], pt)
    return cliff.log_joint(head, tail, prior, pt) + np.log(stages.width / stages.remaining).sum()


def _terms(
    spec: DepthSpec,
    i: int,
    weights: Floats,
    cells: tuple[Any, Any, Any],
    *parameters: Any,
    block: Ints | slice = slice(None),
) -> tuple[Any, Any]:
    """Each pick's log probability, had it been in the head and in the tail."""
    import pytensor.tensor as pt

    (curve, stray, background, _, floor), (_, width, remaining) = parameters, cells
    own = (weights * curve[i]).sum(axis=1)[block]
    theta = cliff.head_theta(own, floor + CONTRAST * background[i], remaining, pt)
    head = cliff.pick_logp(*cells, theta, stray[i] if spec.strays else None, pt)
    if not spec.background:
        return head, pt.log(width / remaining)
    return head, cliff.pick_logp(*cells, background[i] / remaining, None, pt)


def _log_prior(spec: DepthSpec, weights: Floats, ends: Ints, population: Any, xp: Any) -> Any:
    prior = spec.priors["depth"]
    log_depth = np.log(ends + prior["offset"])
    return cliff.depth_log_prior(
        weights, prior["p_zero"], log_depth, population if spec.many else None, xp
    )
