"""The fade's log density and gradient, in one compiled pass.

`fade.py` has the equations, and the tests hold this form to them. Likelihoods here are relative to
uniform picks.
"""

import math
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from rankdepth.arrays import Floats, Ints, kernel, vector_kernel
from rankdepth.inference.compiled import Density, hand_back, integers, matrix, reals
from rankdepth.inference.modes import Mode
from rankdepth.inference.priors import add_normal, normal_logp
from rankdepth.inference.vector_math import exp, log, normal_density, normal_tail
from rankdepth.models.depth.copula import N_TERMS, constants
from rankdepth.models.depth.fade import LEAST_SHAPE, LEAST_TOTAL, NARROW
from rankdepth.models.depth.fade_cells import Cells
from rankdepth.models.depth.points import SCATTER_KNEE
from rankdepth.models.depth.spec import N_KNOTS, DepthSpec
from rankdepth.models.depth.spline_kernels import (
    AT_BACKGROUND,
    AT_CENTRE,
    AT_MIDPOINT,
    AT_SPREAD,
    AT_STRAY,
    CORRELATION,
    DECAY,
    DEPTH,
    SCATTER,
    STRAY,
    WIDTH,
    add_beta,
    add_knots,
    add_shared_priors,
    knots_of,
    plain_point,
    scaled_result,
    shared_arrays,
)

#: The columns of a block's row, after its four spline values. Its edges and its cells each run
#: from a first to a last, and its last edge is u = 1.
KNOT, STAGE, REMAINING, AFTER, WITHIN, SPAN, FIRST_EDGE, LAST_EDGE, FIRST, LAST = range(4, 14)
#: The columns of the table of edges, and of that of cells.
U, Q, SERIES = range(3)
COUNT, LOW, HIGH, WIDTH_OF_CELL = range(4)
#: What `_list` works out by block.
EXCESS, Y, PAST, HEAD, GAP_SLOPE, REACH = range(6)
_ROOT_2, _ROOT_2_PI, _LOG_2 = math.sqrt(2), math.sqrt(2 * math.pi), math.log(2)


def fade_density(spec: DepthSpec, pooled: Sequence[Cells], mode: Mode | None = None) -> Density:
    """The function from a point to its log density and gradient.

    With a `mode`, a point is given in standard units of that mode's normal approximation.
    """
    tables = [_tables(spec, cells) for cells in pooled]
    bounds = np.cumsum([[0, 0, 0], *([len(table) for table in own] for own in tables)], axis=0)
    rows, edges, cells = map(np.concatenate, zip(*tables, strict=True))
    centre, root = (mode.point, mode.root) if mode else (np.zeros(0), np.zeros((0, 1)))
    arrays = spec.midpoint_range, bounds, rows, edges, cells, centre, root
    return Density(_entry, *shared_arrays(spec), *arrays)


def _tables(spec: DepthSpec, cells: Cells) -> tuple[Floats, Floats, Floats]:
    """One list's blocks, the distinct edges of their cells, and the cells."""
    used, block = np.unique(cells.block, return_inverse=True)
    places, every = cells.places.at(used), np.arange(len(used) + 1)
    if not len(used):
        return np.empty((0, LAST + 1)), np.empty((0, SERIES + N_TERMS)), np.empty((0, 4))
    ends = [block + 1j * cells.low, block + 1j * cells.high, every[:-1] + 1j]
    edges, index = np.unique(np.concatenate(ends), return_inverse=True)
    owner, u = edges.real.astype(np.int64), edges.imag
    knot, spline = spec.basis(places.stage)
    ranges = [np.searchsorted(own, every) for own in (owner, block)]
    spans = [part for own in ranges for part in (own[:-1], own[1:])]
    low, high = index[: 2 * len(block)].reshape(2, -1)
    return (
        np.column_stack([spline, knot, *places, *spans]),
        np.column_stack([u, *constants(places.left()[owner], u * places.within[owner])]),
        np.column_stack([cells.picks, low, high, cells.high - cells.low]),
    )


def _entry(size: int, point: Any, gradient: Any, logp: Any, data: Any) -> int:
    z, centre, root = numba.carray(point, size).copy(), reals(data, 9), matrix(data, 10)
    starts, hyper = integers(data, 0), matrix(data, 1)
    for i in range(len(centre)):
        z[i] = centre[i]
        for j in range(size):
            z[i] += root[i, j] * point[j]
    x = plain_point(z, starts)
    value, by_x = _density(
        x, starts, hyper, matrix(data, 2), reals(data, 3)[0], matrix(data, 4), integers(data, 5),
        matrix(data, 6), matrix(data, 7), matrix(data, 8),
    )  # fmt: skip
    value, by_z = scaled_result(z, x, value, by_x, starts, hyper)
    by_point = np.zeros(size) if len(centre) else by_z
    for i in range(len(centre)):
        for j in range(size):
            by_point[j] += root[i, j] * by_z[i]
    return hand_back((value, by_point), gradient, logp)


@kernel
def _normal_quantile(p: float) -> float:
    """Φ⁻¹(p), by Halley's steps from a rough start."""
    small = min(p, 1 - p)
    t = -2 * log(2 * small)
    root = math.sqrt(max(t, 0.0))
    z = -math.sqrt(max(t - log(1 + t * (0.5 + 0.2 * root) / (0.7 + 0.13 * root)), 0.0))
    for _ in range(2):
        step = (math.erfc(-z / _ROOT_2) / 2 - small) / normal_density(z)
        z -= step / (1 + z * step / 2)
    return z if p < 0.5 else -z


@vector_kernel
def _agreeing(x: Floats, shape: float) -> Floats:
    """(1 + x/shape)^−shape, and its derivatives by log x and by the shape."""
    out, inverse = np.empty((3, len(x))), 1 / shape
    left, by_strength, by_shape = out[0], out[1], out[2]
    # Short loops run several times faster than one long one.
    for i in range(len(x)):
        by_shape[i] = log(1 + x[i] * inverse)
    for i in range(len(x)):
        left[i] = exp(-shape * by_shape[i])
    for i in range(len(x)):
        part = x[i] / (shape + x[i])
        by_strength[i], by_shape[i] = -left[i] * shape * part, left[i] * (part - by_shape[i])
    return out


@vector_kernel
def _beyond(edges: Floats, gaps: Floats, c: float) -> Floats:
    """P(U ≥ u) under the copula, and its derivatives by c and by the mean gap."""
    angle, terms, slopes = math.atan(c) * 4 / math.pi - 1, np.ones(N_TERMS), np.zeros(N_TERMS)
    terms[1], slopes[1] = angle, 1.0
    for k in range(2, N_TERMS):
        terms[k] = 2 * angle * terms[k - 1] - terms[k - 2]
        slopes[k] = 2 * terms[k - 1] + 2 * angle * slopes[k - 1] - slopes[k - 2]
    out, turn = np.empty((3, len(gaps))), c * 4 / math.pi / (1 + c * c)
    tail, by_c, by_gap = out[0], out[1], out[2]
    for i in range(len(tail)):
        gap, slope = gaps[i], 0.0
        for k in range(N_TERMS):
            gap += terms[k] * edges[i, SERIES + k]
            slope += slopes[k] * edges[i, SERIES + k]
        tail[i], by_c[i] = edges[i, Q] + c * gap, gap + turn * slope
    for i in range(len(tail)):
        by_gap[i] = normal_density(tail[i])
    for i in range(len(tail)):
        tail[i] = normal_tail(tail[i], by_gap[i])
    for i in range(len(tail)):
        by_c[i], by_gap[i] = -by_gap[i] * by_c[i], -by_gap[i] * c
    return out


@vector_kernel
def _sum_of_logs(count: Floats, ratio: Floats) -> float:
    total = 0.0
    for i in range(len(count)):
        total += count[i] * log(ratio[i])
    return total


@kernel
def _at_edges(
    rows: Floats, edges: Floats, knots: Floats, floor: float, own: Floats
) -> tuple[Floats, Floats, Floats]:
    """The terms by block, and at each edge the upper tails of agreeing and background picks."""
    midpoint, width, decay, c = math.exp(own[0]), math.exp(own[1]), own[2], own[5]
    blocks, x = np.zeros((len(rows), 6)), np.empty(len(edges))
    gaps, plain = np.empty(len(edges)), np.zeros((3, len(edges)))
    for b in range(len(rows)):
        curve, knot, mean = 0.0, int(rows[b, KNOT]), 0.0
        for i in range(4):
            curve += rows[b, i] * knots[knot + i]
        excess = rows[b, REMAINING] * exp(min(curve, 50.0))
        blocks[b, REACH] = reach = math.sqrt((midpoint * width) ** 2 + (rows[b, SPAN] / 4) ** 2)
        y = max((rows[b, STAGE] - midpoint) / reach, -500.0)
        past = exp(y) if y < -15 else max(y, 0.0) + log(1 + exp(-abs(y)))
        blocks[b, EXCESS], blocks[b, Y], blocks[b, PAST] = excess, y, past
        blocks[b, HEAD] = 1 / (1 + exp(min(decay * log(past / _LOG_2), 500.0)))
        if c:
            everyone = rows[b, AFTER] + reach * past + 0.5
            left = rows[b, AFTER] / everyone
            z = _normal_quantile(left)
            height = normal_density(z)
            mean = z + height / left
            blocks[b, GAP_SLOPE] = -(1 - (mean - z) * mean) / height * left / everyone
        for i in range(np.uint64(rows[b, FIRST_EDGE]), np.uint64(rows[b, LAST_EDGE])):
            x[i], plain[0, i] = (floor + excess) * edges[i, U], 1 - edges[i, U] * rows[b, WITHIN]
            gaps[i] = mean
    return blocks, _agreeing(x, own[3]), _beyond(edges, gaps, c) if c else plain


@kernel
def _list(
    rows: Floats, edges: Floats, cells: Floats, knots: Floats, floor: float, own: Floats
) -> tuple[float, Floats, Floats]:
    """One list's log-likelihood, and its derivatives by the knots and by `own`.

    Those are the logs of the midpoint and of the width, the power, the shape, the strays and c.
    """
    blocks, head, tail = _at_edges(rows, edges, knots, floor, own)
    midpoint, width, decay = math.exp(own[0]), math.exp(own[1]), own[2]
    logp, slopes, by_knot = 0.0, np.zeros(6), np.zeros(N_KNOTS)
    counts, ratios = np.empty(len(cells)), np.empty(len(cells))
    for b in range(len(rows)):
        in_head, past, end = blocks[b, HEAD], blocks[b, PAST], np.uint64(rows[b, LAST_EDGE] - 1)
        share, scale = in_head * (1 - own[4]), 1 / (1 - head[0, end])
        by_strength = by_shape = by_share = by_c = by_gap = picks = 0.0
        for i in range(np.uint64(rows[b, FIRST]), np.uint64(rows[b, LAST])):
            low, high = np.uint64(cells[i, LOW]), np.uint64(cells[i, HIGH])
            near, far = (head[0, low] - head[0, high]) * scale, tail[0, low] - tail[0, high]
            chance = max(share * near + (1 - share) * far, 1e-250)
            counts[i], ratios[i] = cells[i, COUNT], chance / cells[i, WIDTH_OF_CELL]
            pull = counts[i] / chance
            by_strength += pull * (head[1, low] - head[1, high] + near * head[1, end])
            by_shape += pull * (head[2, low] - head[2, high] + near * head[2, end])
            by_share += pull * (near - far)
            by_c += pull * (tail[1, low] - tail[1, high])
            by_gap += pull * (tail[2, low] - tail[2, high])
            picks += counts[i]
        if rows[b, WITHIN] < 1:
            total = max(1 - (1 - share) * tail[0, end], LEAST_TOTAL)
            logp -= picks * log(total)
            by_share -= picks * tail[0, end] / total
            by_c += picks * tail[1, end] / total
            by_gap += picks * tail[2, end] / total
        by_curve = by_strength * share * scale * blocks[b, EXCESS] / (floor + blocks[b, EXCESS])
        for i in range(4):
            by_knot[int(rows[b, KNOT]) + i] += by_curve * rows[b, i]
        by_logit = -by_share * share * (1 - in_head)
        by_log_passed = (1 - share) * by_gap * blocks[b, GAP_SLOPE] * blocks[b, REACH] * past
        by_y = (by_logit * decay + by_log_passed) * (1 if past < 1e-6 else (1 - exp(-past)) / past)
        by_width = (by_log_passed - by_y * blocks[b, Y]) * (
            midpoint * width / blocks[b, REACH]
        ) ** 2
        slopes[0] += by_width - by_y * midpoint / blocks[b, REACH]
        slopes[1] += by_width
        slopes[2] += by_logit * log(past / _LOG_2)
        slopes[3] += by_shape * share * scale
        slopes[4] -= by_share * in_head
        slopes[5] += by_c * (1 - share)
    return logp + _sum_of_logs(counts, ratios), by_knot, slopes


@kernel
def _truncated(
    value: float, centre: float, spread: float, low: float, high: float
) -> tuple[float, float, float, float]:
    """A truncated normal's log density, and its derivatives by value, centre and log spread."""
    z, a, b = (value - centre) / spread, (low - centre) / spread, (high - centre) / spread
    mass = max(math.erfc(-b / _ROOT_2) - math.erfc(-a / _ROOT_2), 1e-300) / 2
    at_a, at_b = math.exp(-a * a / 2) / _ROOT_2_PI / mass, math.exp(-b * b / 2) / _ROOT_2_PI / mass
    logp = -z * z / 2 - math.log(_ROOT_2_PI * spread * mass)
    return logp, -z / spread, (z + at_b - at_a) / spread, z * z - 1 + b * at_b - a * at_a


@kernel
def _density(
    x: Floats,
    starts: Ints,
    hyper: Floats,
    design: Floats,
    floor: float,
    ranges: Floats,
    bounds: Ints,
    rows: Floats,
    edges: Floats,
    cells: Floats,
) -> tuple[float, Floats]:
    gradient, n = np.zeros(len(x)), len(bounds) // 3 - 1
    # A list with no picks to go on stays out of the population.
    seen = np.array([each for each in range(n) if bounds[3 * each + 3] > bounds[3 * each]])
    shifted, offset = starts[AT_CENTRE] >= 0 and len(seen) > 0, 0.0
    if shifted:
        x, offset = x.copy(), x[starts[AT_CENTRE]] * math.exp(x[starts[AT_SPREAD]])
        x[starts[AT_CENTRE]] = offset + x[starts[AT_MIDPOINT] + seen].mean()
    logp, centre, centre_slope, spread = add_shared_priors(x, gradient, starts, hyper)
    for each in range(n):
        at, low, high = starts[AT_MIDPOINT] + each, ranges[0, each], ranges[1, each]
        prior, place = add_beta(x, gradient, at, 1.0, 1.0)
        log_depth, by_log_depth = low + (high - low) * place, 0.0
        first, last = bounds[3 * each :], bounds[3 * each + 3 :]
        if spread and last[0] > first[0]:
            more, by_log_depth, by_centre, by_spread = _truncated(
                log_depth, centre, spread, low, high
            )
            prior += more + math.log(high - low)
            gradient[starts[AT_CENTRE]] += by_centre * centre_slope
            gradient[starts[AT_SPREAD]] += by_spread
        more, width = add_beta(x, gradient, at + n, hyper[WIDTH, 0], hyper[WIDTH, 1])
        prior += more + add_normal(x, gradient, at + 2 * n, hyper[DECAY])
        below = 1 / (1 + math.exp(x[at + 3 * n] - SCATTER_KNEE))
        log_scatter, stretch = x[at + 3 * n] + 2 * math.log1p(-below), 1 + 2 * below
        more, by_scatter = normal_logp(log_scatter, hyper[SCATTER, 0], hyper[SCATTER, 1])
        prior += more + math.log(stretch)
        stray = rho = 0.0
        at_stray, at_rho = starts[AT_STRAY] + each, starts[AT_BACKGROUND] + each
        if starts[AT_STRAY] >= 0:
            more, stray = add_beta(x, gradient, at_stray, hyper[STRAY, 0], hyper[STRAY, 1])
            prior += more
        if starts[AT_BACKGROUND] >= 0:
            more, rho = add_beta(x, gradient, at_rho, hyper[CORRELATION, 0], hyper[CORRELATION, 1])
            prior += more

        midpoint, evenness = math.exp(log_depth) - hyper[DEPTH, 1], math.exp(-log_scatter)
        power = math.exp(x[at + 2 * n]) * (1 + 2 * NARROW / (NARROW + width))
        own = np.array([
            math.log(midpoint), math.log(width), power, LEAST_SHAPE + evenness,
            stray, rho / math.sqrt(1 - rho * rho),
        ])  # fmt: skip
        value, by_knot, slopes = _list(
            rows[first[0] : last[0]], edges[first[1] : last[1]], cells[first[2] : last[2]],
            knots_of(x, starts, design, each), floor, own,
        )  # fmt: skip
        logp += prior + value
        add_knots(gradient, starts, design, each, by_knot)
        by_log_depth += slopes[0] * math.exp(log_depth) / midpoint
        gradient[at] += by_log_depth * (high - low) * place * (1 - place)
        by_width = -slopes[2] * power * 2 * NARROW / (NARROW + width) / (3 * NARROW + width)
        gradient[at + n] += (slopes[1] + by_width * width) * (1 - width)
        gradient[at + 2 * n] += slopes[2] * own[2]
        by_scatter -= slopes[3] * evenness
        gradient[at + 3 * n] += by_scatter * stretch - 2 * below * (1 - below) / stretch
        if stray:
            gradient[at_stray] += slopes[4] * stray * (1 - stray)
        if rho:
            gradient[at_rho] += slopes[5] * own[5] / (1 + rho)
    if shifted:
        by_centre = gradient[starts[AT_CENTRE]]
        for each in seen:
            gradient[starts[AT_MIDPOINT] + each] += by_centre / len(seen)
        gradient[starts[AT_SPREAD]] += by_centre * offset + 1
        gradient[starts[AT_CENTRE]] *= spread
        logp += x[starts[AT_SPREAD]]
    return logp, gradient
