"""The distribution of the picks under a cliff, with its changepoint summed out, for PyMC.

Its parameters are, by list, the curve, the share of strays and the background. The floor is last.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages, draw_penalties
from rankdepth.inference.arguments import arguments, shared_argument
from rankdepth.inference.splines import tensor_through
from rankdepth.inference.user_models import tabulated
from rankdepth.models.depth.cliff.cells import cliff_arrays, every_stage, first_ends
from rankdepth.models.depth.cliff.equations import (
    CONTRAST,
    depth_prior,
    log_joint,
    log_total,
    log_weights,
    pick_logp,
)
from rankdepth.models.depth.law import head_strength
from rankdepth.models.depth.picks import Picks
from rankdepth.models.depth.stage_distribution import observed_penalty

#: With more stages than this over all lists, the likelihood pools them.
_MOST_EXACT = 1000
#: Variables for PyMC's own functions, whose graphs pass over every pick.
BY_PICK = ("k_log_pmf", "pooling_error")


def observe(picks: Picks, *parameters: Any) -> Any:
    """Add `penalty` to the model in context, and the changepoint's posterior given the rest."""
    import pymc as pm
    import pytensor.tensor as pt

    tensors = list(map(pt.as_tensor, parameters))
    observed = picks.joined("low")
    pooled = len(observed) > _MOST_EXACT
    ends = first_ends(picks, 2) if pooled else every_stage(picks)
    data = arguments(cliff_arrays(picks, ends), shared_argument)
    logp = partial(_logp, picks, data)
    random = partial(_random, picks)
    penalty = observed_penalty(picks, tensors, logp, random, "(l,g),(l),(l),()")
    if picks.template:
        return penalty
    pm.Data("k_prior", _prior(picks), dims=("list", "depth"))
    joints = _exact_joints(picks, penalty, *tensors)
    evidence = [log_total(joint, pt) for joint in joints]
    padded = [
        pt.concatenate([joint - total, np.full(picks.n_stages - len(stages.low), -np.inf)])
        for joint, total, stages in zip(joints, evidence, picks.lists, strict=True)
    ]
    tabulated("k_log_pmf", pt.stack(padded), ("list", "depth"))
    if pooled:
        in_blocks = logp(pt.constant(observed), *tensors, None)
        tabulated("pooling_error", in_blocks - sum(evidence))
    return penalty


def pooled_terms(
    data: Mapping[str, Any], on_curve: Any, stray: Any, background: Any, floor: Any, xp: Any = np
) -> tuple[Any, Any]:
    """By row: what a head down to each block adds to the log-likelihood of none, and that.

    This is `pick_logp` over the cells of `cliff_arrays`. Rows are lists, or draws of one.
    """

    def by_cell(by_block: Any) -> Any:
        return xp.take_along_axis(by_block, data["cell_block"], axis=1)

    start, width = data["cell_start"], data["cell_width"]
    strength = head_strength(on_curve, floor + CONTRAST * background, data["block_remaining"], xp)
    # Under a far stronger background, the gain and the tail would cancel with no digit left.
    own = by_cell(strength)
    weak = xp.clip(background, 1e-100, 1e6)
    inside = xp.expm1(-own * width) / by_cell(xp.expm1(-strength))
    if stray is None:
        head = xp.log(inside) - own * start
    else:
        head = xp.log(stray * width + (1 - stray) * inside * xp.exp(-own * start))
    tail = xp.log(xp.expm1(-weak * width) / xp.expm1(-weak)) - weak * start
    running = xp.cumsum(data["cell_picks"] * (head - tail), axis=1)
    gain = xp.take_along_axis(running, data["last_cell"], axis=1)
    return gain, xp.sum(data["cell_picks"] * tail, axis=1)


def pooled_prior(data: Mapping[str, Any], xp: Any = np) -> Any:
    """The log prior of a head that ends at 0, and at each block's end."""
    weights = data["block_log_weight"]
    zero = xp.log(data["p_zero"]) + xp.zeros_like(weights[:, :1])
    return xp.concatenate([zero, xp.log1p(-data["p_zero"]) + weights], axis=1)


def exact_terms(
    cells: tuple[Any, Any, Any],
    on_curve: Any,
    stray: Any,
    background: Any,
    floor: Any,
    xp: Any = np,
) -> tuple[Any, Any]:
    """Each pick's log probability, had it been in the head and in the tail."""
    strength = head_strength(on_curve, floor + CONTRAST * background, cells[2], xp)
    return pick_logp(cells, strength, stray, xp), pick_logp(cells, background, None, xp)


def _logp(picks: Picks, data: Mapping[str, Any], value: Any, *parameters: Any) -> Any:
    """The log probability of all picks. `data` pools the observed ones, and serves only those."""
    import pytensor.tensor as pt

    curve, stray, background, floor, _ = parameters
    if not np.array_equal(getattr(value, "data", None), picks.joined("low")):  # type: ignore[arg-type]
        total = sum(log_total(own, pt) for own in _exact_joints(picks, value, *parameters[:-1]))
        return pt.switch(pt.all((value >= 0) & (value < picks.joined("remaining"))), total, -np.inf)
    on_curve = (data["curve_weights"] @ curve[:, :, None])[:, :, 0]
    stray = stray[:, None] if picks.strays else None
    gain, tail = pooled_terms(data, on_curve, stray, background[:, None], floor, pt)
    return pt.sum(log_total(pooled_prior(data, pt) + gain, pt) + tail) + data["logp_offset"]


def _exact_joints(picks: Picks, value: Any, *parameters: Any) -> list[Any]:
    """For each list, log P(its picks, and a head that ends at k) for every k."""
    import pytensor.tensor as pt

    curve, stray, background, floor = parameters
    joints = []
    first = 0
    for i, (stages, prior) in enumerate(zip(picks.lists, _prior(picks), strict=True)):
        low = value[first : first + len(stages.low)]
        first = first + len(stages.low)
        remaining = stages.remaining.astype(float)
        cells = low.astype("float64"), pt.minimum(stages.width, remaining - low), remaining
        own = _on_curve(picks, stages, curve[i]), stray[i] if picks.strays else None
        terms = exact_terms(cells, *own, background[i], floor, pt)
        joints.append(log_joint(*terms, log_weights(prior[: len(stages.low) + 1]), pt))
    return joints


def _random(picks: Picks, *parameters: Any, rng: Any = None, size: Any = None) -> Ints:
    """Draw each list's changepoint from its prior, and then its picks."""
    if size:
        draws = [_random(picks, *parameters, rng=rng) for _ in np.ndindex(*size)]
        return np.reshape(draws, (*size, -1))
    shapes: list[Any] = [(len(picks.lists), -1), -1, -1, ()]
    curve, stray, background, floor = map(np.reshape, parameters, shapes)
    drawn = []
    for i, (stages, prior) in enumerate(zip(picks.lists, _prior(picks), strict=True)):
        in_head = np.arange(len(stages.low)) < rng.choice(len(prior), p=prior)
        least = floor + CONTRAST * background[i]
        head = head_strength(_on_curve(picks, stages, curve[i]), least, stages.remaining)
        strength = np.where(in_head, head * (rng.random(len(head)) >= stray[i]), background[i])
        drawn.append(draw_penalties(strength / stages.remaining, stages.remaining, rng))
    return np.concatenate(drawn)


def _on_curve(picks: Picks, stages: Stages, curve: Any) -> Any:
    return tensor_through(picks.curve_stage, curve, stages.places)


def _prior(picks: Picks) -> Floats:
    return depth_prior(picks, picks.priors["depth"]["p_zero"])
