"""Normal distributions whose precision is sparse, by conjugate gradients.

The precision is Xᵀ W X, with a few entries in each row of X, plus that of a prior made of random
walks. An independent effect is a walk of one step. Nothing is factorised, so the cost is linear.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankdepth.arrays import Bools, Floats, Ints, kernel, vector_kernel

_MOST_STEPS = 2000


@dataclass(frozen=True)
class Design:
    """A sparse matrix with the same number of entries in every row."""

    #: Integers of 32 bits, which halves the memory that a product reads.
    columns: Any
    values: Floats
    size: int

    def times(self, vector: Floats) -> Floats:
        """X v."""
        return np.asarray(np.einsum("ij,ij->i", self.values, vector[self.columns]))

    def gather(self, by_row: Floats) -> Floats:
        """Xᵀ R, for a matrix R."""
        return _gather(self.columns, self.values, np.ascontiguousarray(by_row), self.size)

    @property
    def squared(self) -> "Design":
        """The squares of the entries."""
        return Design(self.columns, self.values**2, self.size)


@dataclass(frozen=True)
class SparsePrecision:
    """Xᵀ diag(weight) X, plus the precision of effects whose steps have the precisions `prior`."""

    design: Design
    weight: Floats
    prior: Floats
    #: Whether an effect is a step from the one before it. If not, it is a step from 0.
    linked: Bools
    #: Effects that are held to sum to zero.
    centred: slice

    def steps(self, effects: Floats) -> Floats:
        """Each effect's step, along the first axis."""
        return effects - (np.roll(effects, 1, axis=0).T * self.linked).T

    def from_steps(self, slopes: Floats) -> Floats:
        """The transpose of `steps`."""
        return slopes - np.roll((slopes.T * self.linked).T, -1, axis=0)

    def to_steps(self, slopes: Floats) -> Floats:
        """The inverse of `from_steps`: the sums from each effect to the end of its walk."""
        total = np.vstack([slopes[::-1].cumsum(axis=0)[::-1], np.zeros(slopes.shape[1])])
        starts = np.append(np.flatnonzero(~self.linked), len(slopes))
        return total[:-1] - total[starts[np.cumsum(~self.linked)]]

    @cached_property
    def variance(self) -> Floats:
        """Each effect's variance, given those of all other walks."""
        return _variances(*self._factor)

    def solve(self, right: Floats, tolerance: float, start: Floats | None = None) -> Floats:
        """The inverse times each column, to a relative error of about `tolerance`."""
        goal = tolerance**2 * _dots(right, self._precondition(right))
        x = np.zeros_like(right) if start is None else start.copy()
        residual = right.copy() if start is None else right - self._times(x)
        direction = self._precondition(residual)
        size = _dots(residual, direction)
        for _ in range(_MOST_STEPS):
            if np.all(size <= goal):
                break
            moved = self._times(direction)
            _advance(x, residual, direction, moved, size / (_dots(direction, moved) + 1e-300))
            better = self._precondition(residual)
            size, before = _dots(residual, better), size
            direction *= size / (before + 1e-300)
            direction += better
        return x

    def noise(self, count: int, rng: np.random.Generator) -> Floats:
        """Columns whose covariance is Xᵀ W X."""
        signs = rng.integers(0, 2, (len(self.weight), count), np.int8) * 2 - 1
        return _gather(self.design.columns, self._rooted, signs, self.design.size)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Columns of draws around 0. The inverse turns noise of this covariance into them."""
        own = np.sqrt(self.prior)[:, None] * rng.standard_normal((len(self.prior), count))
        data = rng.standard_normal((len(self.weight), count), np.float32)
        noise = _gather(self.design.columns, self._rooted, data, self.design.size)
        return self.solve(noise + self.from_steps(own), 2e-3)

    @cached_property
    def _rooted(self) -> Floats:
        return np.asarray(self.design.values * np.sqrt(self.weight)[:, None])

    @cached_property
    def _factor(self) -> tuple[Floats, Floats]:
        """The tridiagonal part as L D Lᵀ: 1/D, and minus the entries below L's diagonal."""
        link = self.prior * self.linked
        own = self.design.squared.gather(self.weight[:, None])[:, 0]
        return _tridiagonal(own + self.prior + np.roll(link, -1), link)

    def _times(self, x: Floats) -> Floats:
        return _product(self.design.columns, self._rooted, self.prior, self.linked, x)

    def _precondition(self, residual: Floats) -> Floats:
        x, inverse = _back_solve(*self._factor, residual), self._factor[0][self.centred, None]
        if len(inverse):
            x[self.centred] -= inverse * x[self.centred].sum(axis=0) / inverse.sum()
        return x


def _dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", first, second))


@vector_kernel
def _advance(x: Floats, residual: Floats, direction: Floats, moved: Floats, step: Floats) -> None:
    for i in range(len(x)):
        for k in range(len(step)):
            x[i, k] += step[k] * direction[i, k]
            residual[i, k] -= step[k] * moved[i, k]


@vector_kernel
def _gather(columns: Ints, values: Floats, by_row: Any, size: int) -> Floats:
    out = np.zeros((size, by_row.shape[1]))
    for row in range(len(columns)):
        for j in range(columns.shape[1]):
            at, value = np.uint64(columns[row, j]), values[row, j]
            for k in range(out.shape[1]):
                out[at, k] += value * by_row[row, k]
    return out


@vector_kernel
def _product(columns: Ints, values: Floats, prior: Floats, linked: Bools, x: Floats) -> Floats:
    out, total = np.empty(x.shape), np.empty(x.shape[1])
    for i in range(len(x)):
        if linked[i]:
            for k in range(len(total)):
                out[i, k] = prior[i] * (x[i, k] - x[i - 1, k])
                out[i - 1, k] -= out[i, k]
        else:
            for k in range(len(total)):
                out[i, k] = prior[i] * x[i, k]
    for row in range(len(columns)):
        total[:] = 0
        for j in range(columns.shape[1]):
            at, value = np.uint64(columns[row, j]), values[row, j]
            for k in range(len(total)):
                total[k] += value * x[at, k]
        for j in range(columns.shape[1]):
            at, value = np.uint64(columns[row, j]), values[row, j]
            for k in range(len(total)):
                out[at, k] += value * total[k]
    return out


@kernel
def _tridiagonal(diagonal: Floats, link: Floats) -> tuple[Floats, Floats]:
    inverse, below = np.zeros(len(link)), np.zeros(len(link))
    for i in range(len(link)):
        below[i] = link[i] * inverse[i - 1]
        inverse[i] = 1 / (diagonal[i] - below[i] * link[i])
    return inverse, below


@kernel
def _variances(inverse: Floats, below: Floats) -> Floats:
    variance = inverse.copy()
    for i in range(len(inverse) - 2, -1, -1):
        variance[i] += below[i + 1] ** 2 * variance[i + 1]
    return variance


@vector_kernel
def _back_solve(inverse: Floats, below: Floats, right: Floats) -> Floats:
    x, carried = np.empty(right.shape), np.zeros(right.shape[1])
    for i in range(len(x)):
        for k in range(len(carried)):
            x[i, k] = carried[k] = right[i, k] + below[i] * carried[k]
    carried[:] = 0
    for i in range(len(x) - 1, -1, -1):
        for k in range(len(carried)):
            x[i, k] = x[i, k] * inverse[i] + carried[k]
            carried[k] = below[i] * x[i, k]
    return x
