"""The replicability model's log density and gradient, in one compiled pass.

`classes.py` has the equations, and the tests hold this form to them. A point holds the logs of the
variables, and a list's nodes are those of the background, then up, then down.
"""

import math
from typing import Any

import numba
import numpy as np

from rankdepth.arrays import Floats, kernel, vector_kernel
from rankdepth.inference.compiled import Density, hand_back, matrix, reals
from rankdepth.inference.modes import Mode
from rankdepth.inference.priors import add_normal, prior_table
from rankdepth.inference.vector_math import log, normal_density, normal_tail
from rankdepth.models.replicability.classes import (
    BLUR,
    LEAST_EFFECT,
    MOST_REAL,
    SIZES,
    TINY,
    WIDE,
    alike_share,
    normal_weights,
)
from rankdepth.models.replicability.spec import ReplicabilitySpec

#: Where variables are in a point. The loadings are followed by the correlations and own effects.
EFFECT, ASYMMETRY, SPREAD, HETEROGENEITY, OUTLIERS, LOADING = range(3, 9)
#: The rows of a list's table of nodes.
MEAN, SD, WEIGHT = range(3)
_G, _BY_SIZE = len(SIZES), normal_weights(SIZES)


def replicability_density(spec: ReplicabilitySpec, mode: Mode | None = None) -> Density:
    """The function from a point to its log density and gradient.

    With a `mode`, a point is given in standard units of that mode's normal approximation.
    """
    sizes = [math.prod(shape) for shape in spec.shapes.values()]
    hyper = np.repeat(prior_table(spec.priors, spec.shapes), sizes, axis=0)
    centre, root = (mode.point, mode.root) if mode else (np.zeros(len(hyper)), np.eye(len(hyper)))
    grid = np.array([spec.factor, normal_weights(spec.factor)])
    constants = [*spec.present, alike_share(len(spec.shares))]
    counts = spec.counts * spec.weight
    return Density(_entry, centre, root, hyper, grid, spec.shares, counts, constants)


def _entry(size: int, point: Any, gradient: Any, logp: Any, data: Any) -> int:
    root, hyper = matrix(data, 1), matrix(data, 2)
    x = reals(data, 0) + _times(numba.carray(point, (1, size)), root.T.copy())[0]
    value, by_x = _likelihood(x, matrix(data, 3), matrix(data, 4), matrix(data, 5), reals(data, 6))
    for at in range(size):
        value += add_normal(x, by_x, at, hyper[at])
    return hand_back((value, _times(by_x.reshape(1, size), root)[0]), gradient, logp)


@vector_kernel
def _times(a: Floats, b: Floats) -> Floats:
    """A product of matrices too small for BLAS and its threads."""
    out = np.zeros((len(a), b.shape[1]))
    for i in range(len(a)):
        row = out[i]
        for k in range(len(b)):
            factor, other = a[i, k], b[k]
            for j in range(len(row)):
                row[j] += factor * other[j]
    return out


@vector_kernel
def _normals(scores: Floats, nodes: Floats) -> Floats:
    """z, φ(z) and Φ(−z), by narrow or wide noise, score and node."""
    out = np.empty((3, 2, len(scores), nodes.shape[1]))
    inverse = 1 / nodes[SD]
    for e in range(len(scores)):
        for n in range(len(inverse)):
            out[0, 0, e, n] = (scores[e] - nodes[MEAN, n]) * inverse[n]
            out[0, 1, e, n] = out[0, 0, e, n] * (1 / WIDE)
    z, density, tail = out[0].ravel(), out[1].ravel(), out[2].ravel()
    for i in range(len(z)):
        density[i] = normal_density(z[i])
    for i in range(len(z)):
        tail[i] = normal_tail(z[i], density[i])
    return out


@vector_kernel
def _margin(normals: Floats, nodes: Floats, outliers: float) -> Floats:
    """At each score, the share of the list's items above it, and their density."""
    out, over_sd = np.empty((2, normals.shape[2])), nodes[WEIGHT] / nodes[SD]
    wide = outliers / WIDE
    for e in range(out.shape[1]):
        tail = density = 0.0
        for n in range(len(over_sd)):
            narrow = normals[2, 0, e, n]
            tail += nodes[WEIGHT, n] * (narrow + outliers * (normals[2, 1, e, n] - narrow))
            density += over_sd[n] * (
                (1 - outliers) * normals[1, 0, e, n] + wide * normals[1, 1, e, n]
            )
        out[0, e], out[1, e] = min(max(tail, 1e-200), 1 - 1e-15), density + 1e-300
    return out


@kernel
def _at_edges(shares: Floats, nodes: Floats, outliers: float) -> tuple[Floats, Floats]:
    """`_normals` and the density at the edges' scores, by bracketed Newton's steps on the logit."""
    grid = np.sinh(np.linspace(-3.6, 3.6, 19))
    above = _margin(_normals(grid, nodes), nodes, outliers)[0]
    on_grid, wanted = np.log(above / (1 - above)), np.log(shares / (1 - shares))
    low, high, score = np.empty(len(shares)), np.empty(len(shares)), np.empty(len(shares))
    for e in range(len(shares)):
        i = min(max((on_grid > wanted[e]).sum(), 1), len(grid) - 1)
        low[e], high[e] = grid[i - 1] if i > 1 else -100, grid[i] if i < len(grid) - 1 else 100
        along = (on_grid[i - 1] - wanted[e]) / (on_grid[i - 1] - on_grid[i] + 1e-12)
        score[e] = grid[i - 1] + (grid[i] - grid[i - 1]) * min(max(along, 0.0), 1.0)
    for _ in range(40):
        normals, worst = _normals(score, nodes), 0.0
        tail, density = _margin(normals, nodes, outliers)
        for e in range(len(shares)):
            miss = log(tail[e] / (1 - tail[e])) - wanted[e]
            low[e], high[e] = (score[e], high[e]) if miss > 0 else (low[e], score[e])
            step = score[e] + miss * tail[e] * (1 - tail[e]) / density[e]
            score[e] = step if low[e] <= step <= high[e] else (low[e] + high[e]) / 2
            worst = max(worst, abs(miss))
        if not worst > 1e-6:
            break
    return normals, density


@vector_kernel
def _bins(normals: Floats, outliers: float) -> Floats:
    """The chance of each bin, by bin and node."""
    edges, size = normals.shape[2:]
    bins = np.zeros((edges + 1, size))
    bins[edges] = 1
    for e in range(edges):
        for n in range(size):
            above = (1 - outliers) * normals[2, 0, e, n] + outliers * normals[2, 1, e, n]
            bins[e, n] += above
            bins[e + 1, n] -= above
    return bins


@vector_kernel
def _back_to_nodes(
    by_bin: Floats, normals: Floats, margin: Floats, nodes: Floats, outliers: float
) -> tuple[Floats, float]:
    """The derivatives by the nodes and by the outliers. The edges move to keep their shares."""
    by_node, by_outliers, inverse = np.zeros(nodes.shape), 0.0, 1 / nodes[SD]
    narrow, wide = np.empty(len(inverse)), np.empty(len(inverse))
    for e in range(len(margin)):
        pull = 0.0
        for n in range(len(inverse)):
            narrow[n] = (1 - outliers) * normals[1, 0, e, n] * inverse[n]
            wide[n] = outliers / WIDE * normals[1, 1, e, n] * inverse[n]
            pull += (by_bin[e, n] - by_bin[e + 1, n]) * (narrow[n] + wide[n])
        pull /= margin[e]
        for n in range(len(inverse)):
            by_tail = by_bin[e, n] - by_bin[e + 1, n] - pull * nodes[WEIGHT, n]
            extra = normals[2, 1, e, n] - normals[2, 0, e, n]
            by_node[MEAN, n] += by_tail * (narrow[n] + wide[n])
            by_node[SD, n] += by_tail * (narrow[n] + wide[n]) * normals[0, 0, e, n]
            by_node[WEIGHT, n] -= pull * (normals[2, 0, e, n] + outliers * extra)
            by_outliers += by_tail * extra
    return by_node, by_outliers


@vector_kernel
def _weighted(table: Floats, by_factor: Floats, classes: Floats) -> Floats:
    """A table times the chances of each two nodes, from those of null, up, down and crossed."""
    out, first = np.empty(table.shape), len(by_factor)
    for b in range(len(table)):
        for n in range(first):
            out[b, n] = classes[0] * by_factor[n] * table[b, n]
        for g in range(_G):
            up, down = _BY_SIZE[g] * table[b, first + g], _BY_SIZE[g] * table[b, first + _G + g]
            out[b, first + g] = classes[1] * up + classes[3] * down
            out[b, first + _G + g] = classes[2] * down + classes[3] * up
    return out


@vector_kernel
def _pairs(
    tables: Floats, counts: Floats, by_factor: Floats, classes: Floats
) -> tuple[float, Floats, Floats]:
    """The log-likelihood, and its derivatives by the lists' tables and by the classes."""
    n_lists, size, first = len(tables), tables.shape[1], len(by_factor)
    logp, start, pulled, by_class = 0.0, 0, np.zeros(tables.shape), np.zeros(4)
    turned = [_weighted(table, by_factor, classes).T.copy() for table in tables]
    for a in range(n_lists):
        for b in range(a + 1, n_lists):
            pull, seen = _times(tables[a], turned[b]), counts[start : start + size].ravel()
            cells, start = pull.ravel(), start + size
            for i in range(len(cells)):
                chance = max(cells[i], 0.0) + TINY
                logp += seen[i] * log(chance)
                cells[i] = seen[i] / chance
            pulled[a] += _times(pull, tables[b])
            pulled[b] += _times(pull.T.copy(), tables[a])
    for a in range(n_lists):
        table, other = tables[a], pulled[a]
        for b in range(size):
            for n in range(first):
                by_class[0] += by_factor[n] * table[b, n] * other[b, n]
            for g in range(_G):
                u, d = first + g, first + _G + g
                by_class[1] += _BY_SIZE[g] * table[b, u] * other[b, u]
                by_class[2] += _BY_SIZE[g] * table[b, d] * other[b, d]
                by_class[3] += _BY_SIZE[g] * (table[b, u] * other[b, d] + table[b, d] * other[b, u])
        pulled[a] = _weighted(other, by_factor, classes)
    return logp, pulled, by_class / 2


@kernel
def _likelihood(
    x: Floats, grid: Floats, shares: Floats, counts: Floats, constants: Floats
) -> tuple[float, Floats]:
    v, gradient, n_lists, first = np.exp(x), np.zeros(len(x)), len(shares), grid.shape[1]
    at_rho, at_own, alike = LOADING + n_lists, len(x) - 2 * n_lists, constants[3]
    odds, outliers = v[:3] * constants[:3], v[OUTLIERS] / (1 + v[OUTLIERS])
    real = MOST_REAL * odds / (1 + odds.sum())
    null, excess = 1 - real.sum(), v[EFFECT] * np.exp(v[SPREAD] * SIZES)
    excess = np.concatenate((excess * v[ASYMMETRY], -excess / v[ASYMMETRY]))
    varying = v[HETEROGENEITY] ** 2 + (BLUR * v[SPREAD]) ** 2
    loading = v[LOADING:at_rho] / math.exp(x[LOADING:at_rho].mean())
    nodes, own = np.empty((n_lists, 3, first + 2 * _G)), v[at_own:].reshape(n_lists, 2).copy()
    tables, kept = np.empty((n_lists, shares.shape[1] + 1, first + 2 * _G)), []
    for each in range(n_lists):
        at, table = at_rho + each * (n_lists > 2), tables[each]
        rho, own[each] = v[at] / (1 + v[at]), own[each] / (1 + own[each].sum())
        unaffected, mine = 1 - own[each].sum(), nodes[each]
        for n in range(first):
            mine[MEAN, n], mine[SD, n] = math.sqrt(rho) * grid[0, n], math.sqrt(1 - rho)
            mine[WEIGHT, n] = null * unaffected * grid[1, n]
        for g in range(2 * _G):
            side, mean = (
                g // _G,
                loading[each] * (excess[g] + math.copysign(LEAST_EFFECT, excess[g])),
            )
            mine[MEAN, first + g] = mean
            mine[SD, first + g] = math.sqrt(1 - rho + varying * mean**2)
            share = real[side] + real[2] / 2 + null * own[each, side]
            mine[WEIGHT, first + g] = share * _BY_SIZE[g % _G]
        normals, margin = _at_edges(shares[each], mine, outliers)
        bins, alone = _bins(normals, outliers), np.zeros((len(table), 2))
        for b in range(len(table)):
            for g in range(2 * _G):
                table[b, first + g] = bins[b, first + g]
                alone[b, g // _G] += _BY_SIZE[g % _G] * bins[b, first + g]
            extra = own[each, 0] * alone[b, 0] + own[each, 1] * alone[b, 1]
            for n in range(first):
                table[b, n] = unaffected * bins[b, n] + extra
        kept.append((normals, margin, bins, alone))

    both = real[2] * alike
    classes = np.array([null, real[0] + both, real[1] + both, real[2] / 2 - both])
    logp, by_table, by_class = _pairs(tables, counts, grid[1], classes)
    by_opposed = alike * (by_class[1] + by_class[2] - by_class[3]) + by_class[3] / 2
    by_real = np.array([by_class[1], by_class[2], by_opposed]) - by_class[0]

    for each in range(n_lists):
        at, by_bin, by_own = at_rho + each * (n_lists > 2), by_table[each], np.zeros(2)
        (normals, margin, bins, alone), mine = kept[each], nodes[each]
        rho, unaffected = v[at] / (1 + v[at]), 1 - own[each].sum()
        for b in range(len(by_bin)):
            total = plain = 0.0
            for n in range(first):
                total, plain = total + by_bin[b, n], plain + by_bin[b, n] * bins[b, n]
                by_bin[b, n] *= unaffected
            for side in range(2):
                by_own[side] += total * alone[b, side] - plain
                for g in range(_G):
                    by_bin[b, first + side * _G + g] += total * own[each, side] * _BY_SIZE[g]
        by_node, by_outliers = _back_to_nodes(by_bin, normals, margin, mine, outliers)
        gradient[OUTLIERS] += by_outliers * outliers * (1 - outliers)
        by_null = (by_node[WEIGHT, :first] * grid[1]).sum()
        by_own -= by_null * null
        by_real -= by_null * unaffected
        by_variance = by_node[SD] / mine[SD] / 2
        by_log_rho = (by_node[MEAN, :first] * mine[MEAN, :first]).sum() / 2
        gradient[at] += (by_log_rho - by_variance.sum() * rho) * (1 - rho)
        by_loading = 0.0
        for g in range(2 * _G):
            side, n = g // _G, first + g
            by_share = by_node[WEIGHT, n] * _BY_SIZE[g % _G]
            by_real[side] += by_share
            by_real[2] += by_share / 2
            by_real -= by_share * own[each, side]
            by_own[side] += by_share * null
            widening = 2 * by_variance[n] * mine[MEAN, n]
            by_mean = by_node[MEAN, n] + widening * varying
            gradient[HETEROGENEITY] += widening * mine[MEAN, n] * v[HETEROGENEITY] ** 2
            gradient[SPREAD] += widening * mine[MEAN, n] * (BLUR * v[SPREAD]) ** 2
            by_loading += by_mean * mine[MEAN, n]
            by_excess = by_mean * loading[each] * excess[g]
            gradient[EFFECT] += by_excess
            gradient[ASYMMETRY] += by_excess * (1 - 2 * side)
            gradient[SPREAD] += by_excess * v[SPREAD] * SIZES[g % _G]
        gradient[LOADING:at_rho] -= by_loading / n_lists
        gradient[LOADING + each] += by_loading
        place = at_own + 2 * each
        gradient[place : place + 2] = own[each] * (by_own - (by_own * own[each]).sum())
    gradient[:3] = real * (by_real - (by_real * real).sum() / MOST_REAL)
    return logp, gradient
