"""The distribution of the picks under a cliff, with K summed out, for PyMC.

Its parameters are the curve by list, the shares of strays, the backgrounds, the population's
centre and spread, and the floor.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rankdepth.arrays import Ints
from rankdepth.data.penalties import Stages
from rankdepth.models.depth import cliff
from rankdepth.models.depth.spec import CONTRAST, DepthSpec, positions


def logp(spec: DepthSpec, data: Mapping[str, Any], value: Any, *parameters: Any) -> Any:
    """The log probability of all picks. `data` pools the observed ones, and serves only those."""
    import pytensor.tensor as pt

    curve, stray, background, population, floor, _ = parameters
    if not np.array_equal(getattr(value, "data", None), spec.joined("low")):  # type: ignore[arg-type]
        total = sum(cliff.log_total(own, pt) for own in exact_joints(spec, value, *parameters[:-1]))
        return pt.switch(pt.all((value >= 0) & (value < spec.joined("remaining"))), total, -np.inf)
    on_curve = (data["curve_weights"] @ curve[:, :, None])[:, :, 0]
    stray = stray[:, None] if spec.strays else None
    gain, tail = pooled_terms(data, on_curve, stray, background[:, None], floor, pt)
    prior = pooled_prior(data, population if spec.many else None, pt)
    return pt.sum(cliff.log_total(prior + gain, pt) + tail) + data["logp_offset"]


def pooled_terms(
    data: Mapping[str, Any], on_curve: Any, stray: Any, background: Any, floor: Any, xp: Any = np
) -> tuple[Any, Any]:
    """By row: what K at 0 and at each block's end adds to the log-likelihood of no head, and that.

    This is `cliff.pick_logp` over the cells of `cliff_arrays`. Rows are lists, or draws of one.
    """

    def by_cell(by_block: Any) -> Any:
        return xp.take_along_axis(by_block, data["cell_block"], axis=1)

    start, width, remaining = data["cell_start"], data["cell_width"], data["block_remaining"]
    strength = remaining * cliff.head_theta(on_curve, floor + CONTRAST * background, remaining, xp)
    own, weak = by_cell(strength), xp.maximum(background, 1e-100)
    inside = xp.expm1(-own * width) / by_cell(xp.expm1(-strength))
    if stray is None:
        head = xp.log(inside) - own * start
    else:
        head = xp.log(stray * width + (1 - stray) * inside * xp.exp(-own * start))
    tail = xp.log(xp.expm1(-weak * width) / xp.expm1(-weak)) - weak * start
    running = xp.cumsum(data["cell_picks"] * (head - tail), axis=1)
    gain = xp.take_along_axis(running, data["last_cell"], axis=1)
    return gain, xp.sum(data["cell_picks"] * tail, axis=1)


def pooled_prior(data: Mapping[str, Any], population: Any, xp: Any = np) -> Any:
    """log P(K), at 0 and at each block's end."""
    terms = data["block_log_weight"], data["p_zero"], data["block_log_depth"]
    return cliff.depth_log_prior(*terms, population, xp)


def exact_joints(spec: DepthSpec, value: Any, *parameters: Any) -> list[Any]:
    """For each list, log P(its picks, K = k) for every k."""
    import pytensor.tensor as pt

    (curve, stray, background, population, floor), joints, first = parameters, [], 0
    for i, stages in enumerate(spec.lists):
        low, first = value[first : first + len(stages.low)], first + len(stages.low)
        remaining = stages.remaining.astype(float)
        cells = low.astype("float64"), pt.minimum(stages.width, remaining - low), remaining
        own = spec.curve_at(curve[i], positions(stages)), stray[i] if spec.strays else None
        terms = exact_terms(cells, *own, background[i], floor, pt)
        joints.append(cliff.log_joint(*terms, exact_prior(spec, stages, population, pt), pt))
    return joints


def exact_terms(
    cells: tuple[Any, Any, Any],
    on_curve: Any,
    stray: Any,
    background: Any,
    floor: Any,
    xp: Any = np,
) -> tuple[Any, Any]:
    """Each pick's log probability, had it been in the head and in the tail."""
    theta = cliff.head_theta(on_curve, floor + CONTRAST * background, cells[2], xp)
    return cliff.pick_logp(*cells, theta, stray, xp), cliff.pick_logp(
        *cells, background / cells[2], None, xp
    )


def exact_prior(spec: DepthSpec, stages: Stages, population: Any, xp: Any = np) -> Any:
    """log P(K = k) for every k."""
    prior, weights = spec.priors["depth"], cliff.log_weights(spec.depth_weights(stages))
    log_depth = np.log(np.arange(1, len(weights) + 1) + prior["offset"])
    around = population if spec.many else None
    return cliff.depth_log_prior(weights, prior["p_zero"], log_depth, around, xp)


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
        prior = np.exp(exact_prior(spec, stages, population))
        in_head = stage <= rng.choice(len(prior), p=prior / prior.sum())
        own = spec.curve_at(curve[i], positions(stages))
        head = cliff.head_theta(own, floor + CONTRAST * background[i], stages.remaining)
        theta = np.where(in_head, head, background[i] / stages.remaining)
        drawn.append(cliff.draw_picks(theta, stray[i] * in_head, stages.remaining, rng))
    return np.concatenate(drawn)
