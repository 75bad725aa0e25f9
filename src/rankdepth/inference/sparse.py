"""Normal distributions whose precision is sparse, by conjugate gradients.

The precision is Xᵀ W X, with a few entries in each row of X, plus that of a prior made of
chains. An independent effect is a chain of one step. The cost is linear in the entries.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankdepth.arrays import Floats, Ints, in_threads, kernel, vector_kernel

_MOST_STEPS = 2000
#: A thread takes so many rows at a time.
_ROWS = 250_000


@dataclass(frozen=True)
class Design:
    """A sparse matrix with the same number of entries in every row."""

    #: Integers of 32 bits, which halves the memory that a product reads.
    columns: Any
    values: Floats
    size: int

    def times(self, vector: Floats) -> Floats:
        """X v."""
        return _times(self.columns, self.values, vector)

    def rows(self, which: slice | Ints) -> "Design":
        """Some of the rows."""
        return Design(self.columns[which], self.values[which], self.size)

    def gram(self, weight: Floats) -> Floats:
        """Xᵀ diag(weight) X, as a dense matrix."""
        parts = [slice(start, start + _ROWS) for start in range(0, len(weight), _ROWS)]
        half = sum(
            in_threads(
                lambda x: _half_gram(self.columns[x], self.values[x], weight[x], self.size), parts
            )
        )
        return np.asarray(half + np.transpose(half))

    def gather(self, by_row: Floats) -> Floats:
        """Xᵀ R, for a matrix R."""
        return _gather(self.columns, self.values, np.ascontiguousarray(by_row), self.size)

    @property
    def squared(self) -> "Design":
        """The squares of the entries."""
        return Design(self.columns, self.values**2, self.size)


@dataclass(frozen=True)
class Chains:
    """The precision of effects that each keep a share of the one before, and then take a step.

    The first effects may belong to `owner`s. Those of one owner revert to a common level, which is
    integrated out. So the matrix is tridiagonal, less a term of rank one for each owner.
    """

    #: Of each step.
    precision: Floats
    kept: Floats
    owner: Ints
    level_precision: float = 1.0
    #: What data add to the diagonal.
    information: Any = 0.0

    @classmethod
    def independent(cls, sd: Floats) -> "Chains":
        """Effects with these standard deviations."""
        return cls(sd**-2.0, np.zeros(len(sd)), np.zeros(0, np.int64))

    @classmethod
    def joined(cls, parts: Sequence["Chains"]) -> "Chains":
        """One after another. Only the first may have owners."""
        precision = np.concatenate([part.precision for part in parts])
        kept = np.concatenate([part.kept for part in parts])
        return replace(parts[0], precision=precision, kept=kept)

    def with_information(self, information: Floats) -> "Chains":
        """The same, with each effect observed apart."""
        return replace(self, information=information)

    def times(self, x: Floats) -> Floats:
        """The prior's precision times each column."""
        out = _chained(self.precision, self.kept, np.ascontiguousarray(x))
        if len(self.owner):
            _add_outer(self._pull, self._pull, -1 / self._level, self.owner, x, out)
        return out

    def solve(self, right: Floats) -> Floats:
        """The inverse times each column, by Sherman and Morrison's formula."""
        x = _back_solve(*self._factor, right)
        if len(self.owner):
            _add_outer(self._shift, self._pull, 1 / self._level_given, self.owner, x, x)
        return x

    @cached_property
    def variance(self) -> Floats:
        """The inverse's diagonal."""
        variance = _variances(*self._factor)
        n = len(self.owner)
        variance[:n] += self._shift[:n] ** 2 / self._level_given[self.owner]
        return variance

    @property
    def log_determinant(self) -> float:
        """Of the precision."""
        return float(np.log(self._level_given / self._level).sum() - np.log(self._factor[0]).sum())

    def noise(self, count: int, rng: np.random.Generator) -> Floats:
        """Columns whose covariance is the prior's precision."""
        steps = np.sqrt(self.precision)[:, None] * rng.standard_normal((len(self.kept), count))
        noise = steps - np.roll(self.kept[:, None] * steps, -1, axis=0)
        n = len(self.owner)
        if n:
            level = rng.normal(0, np.sqrt(self.level_precision), (len(self._level), count))
            level -= np.add.reduceat(noise[:n], self._starts)
            noise[:n] += self._pull[:n, None] * (level / self._level[:, None])[self.owner]
        return noise

    def levels(self, effects: Floats) -> tuple[Floats, Floats]:
        """The mean and the sd of each owner's level, given effects along the last axis."""
        n = len(self.owner)
        total = np.add.reduceat(effects[..., :n] * self._pull[:n], self._starts, axis=-1)
        return total / self._level, self._level**-0.5

    @cached_property
    def _starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.owner, prepend=-1))

    @cached_property
    def _pull(self) -> Floats:
        """What ties each effect to its owner's level."""
        owned = np.arange(len(self.kept))[:, None] < len(self.owner)
        return _chained(self.precision, self.kept, owned.astype(float))[:, 0]

    @cached_property
    def _level(self) -> Floats:
        return np.bincount(self.owner, self._pull[: len(self.owner)]) + self.level_precision

    @cached_property
    def _shift(self) -> Floats:
        return _back_solve(*self._factor, self._pull[:, None].copy())[:, 0]

    @cached_property
    def _level_given(self) -> Floats:
        seen = (self.information * self._shift)[: len(self.owner)]
        return np.bincount(self.owner, seen) + self.level_precision

    @cached_property
    def _factor(self) -> tuple[Floats, Floats]:
        """The tridiagonal part as L D Lᵀ: 1/D, and minus the entries below L's diagonal."""
        link = self.precision * self.kept
        return _tridiagonal(self.information + self.precision + np.roll(link * self.kept, -1), link)


@dataclass(frozen=True)
class SparsePrecision:
    """Xᵀ diag(weight) X, plus the precision of the prior."""

    design: Design
    weight: Floats
    prior: Chains
    #: Effects that are held to sum to zero.
    centred: slice

    @property
    def variance(self) -> Floats:
        """Each effect's variance, given those of all other chains."""
        return self._apart.variance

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

    def probes(self) -> Floats:
        """Columns whose mean square is about Xᵀ W X. They are the same in every call."""
        count = int(np.clip(200_000 // len(self.weight), 3, 63))
        signs = np.random.default_rng(0).integers(0, 2, (len(self.weight), count), np.int8) * 2 - 1
        return _gather(self.design.columns, self._rooted, signs, self.design.size)

    def informed(self, probes: Floats, solved: Floats) -> Floats:
        """The share of each effect that the data decide, from `probes` and their `solve`."""
        return np.asarray(np.mean(probes * solved, axis=1))

    def noise(self, count: int, rng: np.random.Generator) -> Floats:
        """Normal columns whose covariance is Xᵀ W X."""
        normal = rng.standard_normal((len(self.weight), count), np.float32)
        return _gather(self.design.columns, self._rooted, normal, self.design.size)

    @cached_property
    def _rooted(self) -> Floats:
        return np.asarray(self.design.values * np.sqrt(self.weight)[:, None])

    @cached_property
    def _apart(self) -> Chains:
        return self.prior.with_information(self.design.squared.gather(self.weight[:, None])[:, 0])

    def _times(self, x: Floats) -> Floats:
        return _add_product(self.design.columns, self._rooted, x, self.prior.times(x))

    def _precondition(self, residual: Floats) -> Floats:
        x = self._apart.solve(residual)
        inverse = self.variance[self.centred, None]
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
def _times(columns: Ints, values: Floats, vector: Floats) -> Floats:
    out = np.empty(len(columns))
    for row in range(len(columns)):
        total = 0.0
        for j in range(columns.shape[1]):
            total += values[row, j] * vector[np.uint64(columns[row, j])]
        out[row] = total
    return out


@vector_kernel
def _half_gram(columns: Ints, values: Floats, weight: Floats, size: int) -> Floats:
    half = np.zeros((size, size))
    for row in range(len(columns)):
        for j in range(columns.shape[1]):
            at = np.uint64(columns[row, j])
            value = values[row, j] * weight[row]
            half[at, at] += value * values[row, j] / 2
            for k in range(j):
                half[at, np.uint64(columns[row, k])] += value * values[row, k]
    return half


@vector_kernel
def _gather(columns: Ints, values: Floats, by_row: Any, size: int) -> Floats:
    out = np.zeros((size, by_row.shape[1]))
    for row in range(len(columns)):
        for j in range(columns.shape[1]):
            at = np.uint64(columns[row, j])
            value = values[row, j]
            for k in range(out.shape[1]):
                out[at, k] += value * by_row[row, k]
    return out


@vector_kernel
def _chained(precision: Floats, kept: Floats, x: Floats) -> Floats:
    out = np.empty(x.shape)
    for i in range(len(x)):
        if kept[i]:
            for k in range(out.shape[1]):
                out[i, k] = precision[i] * (x[i, k] - kept[i] * x[i - 1, k])
                out[i - 1, k] -= kept[i] * out[i, k]
        else:
            for k in range(out.shape[1]):
                out[i, k] = precision[i] * x[i, k]
    return out


@vector_kernel
def _add_outer(
    left: Floats, right: Floats, scale: Floats, owner: Ints, x: Floats, out: Floats
) -> None:
    total = np.zeros((len(scale), x.shape[1]))
    for i in range(len(owner)):
        for k in range(x.shape[1]):
            total[owner[i], k] += right[i] * x[i, k]
    for i in range(len(owner)):
        own = left[i] * scale[owner[i]]
        for k in range(x.shape[1]):
            out[i, k] += own * total[owner[i], k]


@vector_kernel
def _add_product(columns: Ints, values: Floats, x: Floats, out: Floats) -> Floats:
    total = np.empty(x.shape[1])
    for row in range(len(columns)):
        total[:] = 0
        for j in range(columns.shape[1]):
            at = np.uint64(columns[row, j])
            value = values[row, j]
            for k in range(len(total)):
                total[k] += value * x[at, k]
        for j in range(columns.shape[1]):
            at = np.uint64(columns[row, j])
            value = values[row, j]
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
    x = np.empty(right.shape)
    carried = np.zeros(right.shape[1])
    for i in range(len(x)):
        for k in range(len(carried)):
            x[i, k] = carried[k] = right[i, k] + below[i] * carried[k]
    carried[:] = 0
    for i in range(len(x) - 1, -1, -1):
        for k in range(len(carried)):
            x[i, k] = x[i, k] * inverse[i] + carried[k]
            carried[k] = below[i] * x[i, k]
    return x
