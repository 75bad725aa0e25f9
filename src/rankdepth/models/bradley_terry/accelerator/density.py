"""The Bradley–Terry log density and gradient, compiled. `model.py` defines the model.

Strengths are sampled along the eigenvectors of their information, where they are uncorrelated.
"""

import math
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from rankdepth.arrays import Floats, Ints, kernel, vector_kernel
from rankdepth.inference.compiled import Density, hand_back, integers, matrix
from rankdepth.inference.effects import (
    add_effects,
    effect_rows,
    effects_at,
    effects_of_draws,
    from_zero_sum,
    to_zero_sum,
    zero_sum_basis,
)
from rankdepth.inference.priors import add_normal, prior_table
from rankdepth.models.bradley_terry.laplace import Peak
from rankdepth.models.bradley_terry.spec import PairwiseSpec


@dataclass(frozen=True)
class Coordinates:
    """The sampler's coordinates: standardised effects, then the logs of their scales."""

    spec: PairwiseSpec
    table: Floats
    #: A row for each eigenvector.
    axes: Floats
    centre: Floats

    def density(self) -> Density:
        """The compiled log density."""
        spec = self.spec
        sizes = np.array([len(spec.terms), spec.ties, spec.n_raters], np.int64)
        rows = np.column_stack([spec.a, spec.b, spec.rater]).astype(np.int64)
        wins, losses, ties = spec.counts.T
        counts = np.column_stack([(wins - losses) / 2, wins + losses + ties, ties, spec.design])
        hyper = prior_table(spec.priors, ("scale", "rater_spread"))
        return Density(_entry, sizes, self.table, self.axes, hyper, rows, counts)

    def unpack(self, points: Floats) -> tuple[Floats, Floats]:
        """The effects, laid out as the spec says, and the scales."""
        values, n = effects_of_draws(self.table, points), self.spec.n_items
        fixed = self.spec.layout["tie"].stop - 1
        parts = [values[:, : n - 1] @ self.axes, values[:, n - 1 : fixed]]
        if self.spec.n_raters:
            parts.append(values[:, fixed:] @ zero_sum_basis(self.spec.n_raters).T)
        return np.hstack(parts), np.exp(points[:, len(self.table) :])


def coordinates_at(spec: PairwiseSpec, peak: Peak) -> Coordinates:
    """Choose coordinates in which the posterior near this peak is close to standard normal."""
    place, basis = spec.layout, zero_sum_basis(spec.n_items)
    size = place["rater"].stop - 1 - bool(spec.n_raters)
    curvature, vectors = np.linalg.eigh(
        basis.T @ peak.information[place["item"], place["item"]] @ basis
    )
    axes, diagonal = (basis @ vectors).T, np.diag(peak.information)
    rows = [
        effect_rows(
            axes @ peak.effects[place["item"]], np.maximum(curvature, 0), peak.scales[0], scale=size
        )
    ]
    for at, (mean, sd) in enumerate(spec.fixed_priors, spec.n_items):
        rows.append(effect_rows(peak.effects[at : at + 1], diagonal[at], sd, mean=mean))
    if spec.n_raters:
        raters = from_zero_sum(np.array(peak.effects[place["rater"]]))
        rows.append(
            effect_rows(raters, diagonal[place["rater"]][:-1], peak.scales[1], scale=size + 1)
        )
    centre = np.append(np.zeros(size), np.log(peak.scales[: 1 + bool(spec.n_raters)]))
    return Coordinates(spec, np.vstack(rows), np.ascontiguousarray(axes), centre)


def _entry(size: int, x: Any, gradient: Any, logp: Any, data: Any) -> int:
    result = _density(
        numba.carray(x, size), integers(data, 0), matrix(data, 1), matrix(data, 2),
        matrix(data, 3), integers(data, 4), matrix(data, 5),
    )  # fmt: skip
    return hand_back(result, gradient, logp)


@vector_kernel
def _along(axes: Floats, values: Floats) -> Floats:
    total = np.zeros(axes.shape[1])
    for axis in range(len(axes)):
        for i in range(len(total)):
            total[i] += values[axis] * axes[axis, i]
    return total


@vector_kernel
def _project(axes: Floats, vector: Floats, out: Floats) -> None:
    for axis in range(len(axes)):
        total = 0.0
        for i in range(len(vector)):
            total += axes[axis, i] * vector[i]
        out[axis] = total


@kernel
def _density(
    x: Floats, sizes: Ints, table: Floats, axes: Floats, hyper: Floats, rows: Ints, counts: Floats
) -> tuple[float, Floats]:
    n_terms, ties, n_raters = sizes[0], sizes[1], sizes[2]
    at_term = len(axes)
    at_tie, at_rater = at_term + n_terms, at_term + n_terms + ties
    effects, slope, gradient = effects_at(table, x), np.zeros(len(table)), np.zeros(len(x))
    strength, raters = _along(axes, effects), to_zero_sum(effects[at_rater:])
    by_item, by_rater = np.zeros(len(strength)), np.zeros(len(raters))
    log_tie = effects[at_tie] if ties else 0.0
    tie, by_tie, logp, product = math.exp(log_tie) * ties, 0.0, 0.0, 1.0
    # With no terms and no raters, one exponential for each item serves all rows.
    plain, root = n_terms + n_raters == 0, np.exp(strength / 2)
    for row in range(len(counts)):
        a, b, rater = (
            np.uint64(rows[3 * row]),
            np.uint64(rows[3 * row + 1]),
            np.uint64(rows[3 * row + 2]),
        )
        lead, total, tied = counts[row, 0], counts[row, 1], counts[row, 2]
        gap, sharpness = strength[a] - strength[b], 1 + raters[rater]
        for term in range(n_terms):
            gap += counts[row, 3 + term] * effects[at_term + term]
        half = root[a] / root[b] if plain else math.exp(gap * sharpness / 2)
        whole = half * (half + tie) + 1
        logp += (lead + total / 2) * gap * sharpness + tied * log_tie
        # Single votes are multiplied up, to spare a logarithm for each.
        if total == 1 and product < 1e100 and whole < 1e100:
            product *= whole
        else:
            logp -= total * math.log(whole)
        if product >= 1e100:
            logp, product = logp - math.log(product), 1.0
        by_gap = lead - total / whole * (half * half - 1) / 2
        by_tie += tied - total / whole * half * tie
        by_item[a] += by_gap * sharpness
        by_item[b] -= by_gap * sharpness
        if not plain:
            by_rater[rater] += by_gap * gap
            for term in range(n_terms):
                slope[at_term + term] += by_gap * sharpness * counts[row, 3 + term]
    _project(axes, by_item, slope)
    if ties:
        slope[at_tie] = by_tie
    for i, value in enumerate(from_zero_sum(by_rater)):
        slope[at_rater + i] = value
    logp += add_effects(table, x, effects, slope, gradient) - math.log(product)
    for scale in range(len(x) - len(table)):
        logp += add_normal(x, gradient, len(table) + scale, hyper[scale])
    return logp, gradient
