"""The cliff's log density and gradient, in one compiled pass.

`model.py` defines the model, and the tests hold this form to it. Likelihoods here are relative
to uniform picks.
"""

import math
from typing import Any

import numba
import numpy as np

from rankdepth.arrays import Floats, Ints, kernel
from rankdepth.inference.compiled import Density, hand_back, integers, matrix, reals
from rankdepth.inference.priors import add_normal
from rankdepth.models.depth.cliff_accelerator.blocks import (
    FIRST_CELL,
    KNOT,
    LAST_CELL,
    LOG_DEPTH,
    LOG_WEIGHT,
    REMAINING,
    Blocks,
)
from rankdepth.models.depth.spec import CONTRAST, N_KNOTS, DepthSpec
from rankdepth.models.depth.spline_kernels import (
    AT_BACKGROUND,
    AT_CENTRE,
    AT_SPREAD,
    AT_STRAY,
    BACKGROUND,
    DEPTH,
    STRAY,
    add_beta,
    add_knots,
    add_shared_priors,
    knots_of,
    plain_point,
    scaled_result,
    shared_arrays,
)

#: The columns of `block_terms`: the two log-likelihoods, and their derivatives.
HEAD, TAIL, HEAD_BY_CURVE, HEAD_BY_STRAY, HEAD_BY_BACKGROUND, TAIL_BY_BACKGROUND = range(6)


def depth_density(spec: DepthSpec, blocks: Blocks) -> Density:
    """The function from a point to its log density and gradient."""
    return Density(_entry, *shared_arrays(spec), *blocks)


def _entry(size: int, point: Any, gradient: Any, logp: Any, data: Any) -> int:
    z, starts, hyper = numba.carray(point, size), integers(data, 0), matrix(data, 1)
    x = plain_point(z, starts)
    value, by_x = _density(
        x, starts, hyper, matrix(data, 2), reals(data, 3)[0], integers(data, 4), matrix(data, 5),
        matrix(data, 6),
    )  # fmt: skip
    return hand_back(scaled_result(z, x, value, by_x, starts, hyper), gradient, logp)


@kernel
def _decay(x: float) -> tuple[float, float]:
    """(1 − exp(−x))/x, and the derivative of its log by log x."""
    if x < 1e-3:
        return 1 - x / 2 + x * x / 6 - x**3 / 24, x * x / 12 - x / 2
    left = math.exp(-x) if x < 40 else 0.0
    return (1 - left) / x, x * left / (1 - left) - 1


@kernel
def block_terms(
    rows: Floats, cells: Floats, knots: Floats, floor: float, stray: float, background: float
) -> Floats:
    """Each block's log-likelihood as head and as tail, with derivatives."""
    terms = np.zeros((len(rows), 6))
    tail_whole, tail_whole_slope = _decay(background)
    for block in range(len(rows)):
        curve, knot = 0.0, int(rows[block, KNOT])
        for i in range(4):
            curve += rows[block, i] * knots[knot + i]
        excess = rows[block, REMAINING] * math.exp(curve)
        strength = floor + CONTRAST * background + excess
        whole, whole_slope = _decay(strength)
        head = tail = by_strength = by_stray = by_background = 0.0
        last_width = peak = peak_slope = tail_peak = tail_slope = 0.0
        # Single picks are multiplied up, to spare a logarithm for each.
        product = 1.0
        for cell in range(int(rows[block, FIRST_CELL]), int(rows[block, LAST_CELL])):
            count, start, width = cells[cell, 0], cells[cell, 1], cells[cell, 2]
            if width != last_width:
                part, part_slope = _decay(strength * width)
                last_width, peak, peak_slope = width, part / whole, part_slope - whole_slope
                if background:
                    part, part_slope = _decay(background * width)
                    tail_peak, tail_slope = (
                        math.log(part / tail_whole),
                        part_slope - tail_whole_slope,
                    )
            fall, agreeing = strength * start, 1.0
            if stray:
                ratio = peak * math.exp(-fall) if fall < 100 else 0.0
                mixture = stray + (1 - stray) * ratio
                agreeing = 1 - stray / mixture
                by_stray += count * (1 - ratio) / mixture
                if count == 1 and 1e-100 < product < 1e100:
                    product *= mixture
                else:
                    head += count * math.log(mixture)
            else:
                head += count * (math.log(peak) - fall)
            by_strength += count * agreeing * (peak_slope - fall)
            tail += count * (tail_peak - background * start)
            by_background += count * (tail_slope - background * start)
        terms[block, HEAD] = head + math.log(product)
        terms[block, TAIL] = tail
        terms[block, HEAD_BY_CURVE] = by_strength * excess / strength
        terms[block, HEAD_BY_STRAY] = by_stray * stray * (1 - stray)
        terms[block, HEAD_BY_BACKGROUND] = by_strength * CONTRAST * background / strength
        terms[block, TAIL_BY_BACKGROUND] = by_background
    return terms


@kernel
def normalise(log_weights: Floats) -> tuple[float, Floats]:
    """The log of the weights' sum, and their shares."""
    top, total = log_weights.max(), 0.0
    shares = np.zeros_like(log_weights)
    for i in range(len(shares)):
        if log_weights[i] > top - 50:
            shares[i] = math.exp(log_weights[i] - top)
            total += shares[i]
    for i in range(len(shares)):
        shares[i] /= total
    return top + math.log(total), shares


@kernel
def depth_prior(rows: Floats, centre: float, spread: float) -> tuple[Floats, float, float]:
    """log P(K = a block's end | K > 0) around a population's centre, or with no population.

    Also returns the mean of z and of z² under it, which the normaliser's gradient needs.
    """
    log_prior = rows[:, LOG_WEIGHT].copy()
    if not spread:
        return log_prior, 0.0, 0.0
    for block in range(len(rows)):
        log_prior[block] -= 0.5 * ((rows[block, LOG_DEPTH] - centre) / spread) ** 2
    log_total, shares = normalise(log_prior)
    mean = square = 0.0
    for block in range(len(rows)):
        z = (rows[block, LOG_DEPTH] - centre) / spread
        mean += shares[block] * z
        square += shares[block] * z * z
        log_prior[block] -= log_total
    return log_prior, mean, square


@kernel
def depth_log_weights(terms: Floats, log_prior: Floats, p_zero: float) -> Floats:
    """The log joint of the picks and K, for K = 0 and then for each block's end."""
    log_weights = np.empty(len(terms) + 1)
    running, log_some = terms[:, TAIL].sum(), math.log1p(-p_zero)
    log_weights[0] = running + math.log(p_zero)
    for block in range(len(terms)):
        running += terms[block, HEAD] - terms[block, TAIL]
        log_weights[block + 1] = running + log_some + log_prior[block]
    return log_weights


@kernel
def _density(
    x: Floats,
    starts: Ints,
    hyper: Floats,
    design: Floats,
    floor: float,
    bounds: Ints,
    all_rows: Floats,
    cells: Floats,
) -> tuple[float, Floats]:
    at_stray, at_background = starts[AT_STRAY], starts[AT_BACKGROUND]
    at_centre, at_spread = starts[AT_CENTRE], starts[AT_SPREAD]
    gradient = np.zeros(len(x))
    logp, centre, centre_slope, spread = add_shared_priors(x, gradient, starts, hyper)
    for each in range(len(bounds) - 1):
        rows = all_rows[bounds[each] : bounds[each + 1]]
        stray = background = 0.0
        if at_stray >= 0:
            prior, stray = add_beta(x, gradient, at_stray + each, hyper[STRAY, 0], hyper[STRAY, 1])
            logp += prior
        if at_background >= 0:
            logp += add_normal(x, gradient, at_background + each, hyper[BACKGROUND])
            background = math.exp(x[at_background + each])
        knots = knots_of(x, starts, design, each)
        terms = block_terms(rows, cells, knots, floor, stray, background)
        log_prior, mean_z, mean_square = depth_prior(rows, centre, spread)
        evidence, pmf = normalise(depth_log_weights(terms, log_prior, hyper[DEPTH, 0]))
        logp += evidence

        by_knot, in_head = np.zeros(N_KNOTS), 0.0
        for block in range(len(rows) - 1, -1, -1):
            in_head += pmf[block + 1]
            knot, by_curve = int(rows[block, KNOT]), in_head * terms[block, HEAD_BY_CURVE]
            for i in range(4):
                by_knot[knot + i] += by_curve * rows[block, i]
            if stray:
                gradient[at_stray + each] += in_head * terms[block, HEAD_BY_STRAY]
            if background:
                gradient[at_background + each] += in_head * terms[block, HEAD_BY_BACKGROUND]
                gradient[at_background + each] += (1 - in_head) * terms[block, TAIL_BY_BACKGROUND]
            if spread:
                z = (rows[block, LOG_DEPTH] - centre) / spread
                gradient[at_centre] += pmf[block + 1] * (z - mean_z) / spread * centre_slope
                gradient[at_spread] += pmf[block + 1] * (z * z - mean_square)
        add_knots(gradient, starts, design, each, by_knot)
    return logp, gradient
