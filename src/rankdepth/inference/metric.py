"""The linear map under which a posterior is near a standard normal, and how draws teach it.

The covariance is taken to be the geometric mean of the draws' own and the inverse of their
gradients', as in nutpie. For a normal posterior that is exact, so a few draws settle it.
"""

from typing import NamedTuple

import numpy as np

from rankdepth.arrays import Floats

#: With more coordinates than this, each has a scale, and only `_RANK` directions have their own.
DENSE_SIZE, _RANK = 256, 32
#: Those directions are found among at most this many draws.
_MOST_DRAWS = 500


class Metric(NamedTuple):
    """A point is `centre` + R z. `root` is R itself, or else the columns [s, A, U].

    These stand for R = diag(s) (I + A Uᵀ), where U is orthonormal and A lies in its span.
    """

    centre: Floats
    root: Floats

    @classmethod
    def diagonal(cls, centre: Floats, scale: Floats) -> "Metric":
        """With a scale for each coordinate."""
        if len(scale) <= DENSE_SIZE:
            return cls(centre, np.diag(scale))
        return cls(centre, np.column_stack([scale, np.zeros((len(scale), 2 * _RANK))]))

    def points(self, z: Floats) -> Floats:
        """From the sampler's coordinates to the model's."""
        if self._dense:
            return self.centre + z @ self.root.T
        scale, change, axes = self._parts
        return self.centre + scale * (z + z @ axes @ change.T)

    def standard(self, points: Floats) -> Floats:
        """The reverse of `points`."""
        if self._dense:
            return (points - self.centre) @ np.linalg.inv(self.root).T
        return self._undone((points - self.centre) / self._parts[0])

    def slopes(self, gradient: Floats) -> Floats:
        """A gradient by the model's coordinates, as one by the sampler's."""
        if self._dense:
            return gradient @ self.root
        scale, change, axes = self._parts
        return gradient * scale + (gradient * scale) @ change @ axes.T

    def learned(self, z: Floats, slopes: Floats) -> "Metric":
        """A better one, from draws and their gradients, by chain and draw."""
        size = z.shape[-1]
        centre = self.points(z.mean(axis=(0, 1)))
        # Chains in different modes say nothing of the width of either.
        z, slopes = ((x - x.mean(axis=1, keepdims=True)).reshape(-1, size) for x in (z, slopes))
        if size <= DENSE_SIZE:
            scale = _scales(z, slopes)
            return Metric(centre, self.root * scale @ _root(z / scale, slopes * scale))
        scale, change, axes = self._parts
        z = z + z @ axes @ change.T
        slopes = self._undone(slopes)
        more = _scales(z, slopes)
        some = slice(None, None, len(z) // _MOST_DRAWS + 1)
        z, slopes = z / more, slopes * more
        # The widest directions, and the narrowest.
        found = [np.linalg.svd(x[some], full_matrices=False)[2][: _RANK // 2] for x in (z, slopes)]
        axes = np.linalg.qr(np.vstack([*found, np.eye(_RANK, size)])[:_RANK].T)[0]
        change = axes @ (_root(z @ axes, slopes @ axes) - np.eye(_RANK))
        return Metric(centre, np.column_stack([scale * more, change, axes]))

    def operands(self) -> list[Floats]:
        """For `kernel`: the centre with R and Rᵀ, or with s, A, Uᵀ, U and Aᵀ.

        XLA is ten times slower if it has to transpose or slice a matrix as it multiplies.
        """
        if self._dense:
            return [self.centre, self.root, self.root.T]
        scale, change, axes = self._parts
        return [self.centre, scale, change, axes.T, axes, change.T]

    @property
    def _dense(self) -> bool:
        return bool(self.root.shape[0] == self.root.shape[1])

    @property
    def _parts(self) -> tuple[Floats, Floats, Floats]:
        return self.root[:, 0], self.root[:, 1 : _RANK + 1], self.root[:, _RANK + 1 :]

    def _undone(self, rows: Floats) -> Floats:
        """Times the inverse of the symmetric I + A Uᵀ."""
        _, change, axes = self._parts
        return rows - rows @ axes @ np.linalg.solve(np.eye(_RANK) + axes.T @ change, change.T)


def _scales(z: Floats, slopes: Floats) -> Floats:
    with np.errstate(all="ignore"):
        scale = np.sqrt(z.std(axis=0) / slopes.std(axis=0))
    return np.where(np.isfinite(scale) & (scale > 0), scale, 1)


def _root(z: Floats, slopes: Floats) -> Floats:
    """The covariance's symmetric root. Directions that few draws have not shown stay near 1."""
    wide, steep = (x.T @ x / len(x) for x in (z, slopes))
    prior = np.diag(np.sqrt(np.diag(wide) * np.diag(steep)) * (len(wide) / len(z)) ** 2 + 1e-9)
    half = _power(steep + prior, 0.5)
    inverse = _power(steep + prior, -0.5)
    return _power(inverse @ _power(half @ (wide + prior) @ half, 0.5) @ inverse, 0.5)


def _power(matrix: Floats, exponent: float) -> Floats:
    values, axes = np.linalg.eigh(matrix)
    return np.asarray(axes * np.maximum(values, 1e-14 * values[-1]) ** exponent @ axes.T)
