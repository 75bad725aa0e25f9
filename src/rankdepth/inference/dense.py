"""Normal distributions that are small enough for exact algebra, with the members of `sparse`'s."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.inference.sparse import Chains


@dataclass(frozen=True)
class DensePrecision:
    """A matrix of information, plus the precision of the prior.

    It uses NumPy's algebra alone, since SciPy's own threads would compete with NumPy's.
    """

    information: Floats
    prior: Chains
    #: Effects that are held to sum to zero.
    centred: slice

    @cached_property
    def variance(self) -> Floats:
        """Each effect's variance, given those of all other chains."""
        return self.prior.with_information(np.diag(self.information)).variance

    @cached_property
    def covariance(self) -> Floats:
        """The inverse. It raises LinAlgError if there is none."""
        matrix = self.information + self.prior.times(np.eye(len(self.variance)))
        held = self.centred
        # Given that the sum is zero this changes nothing, and a flat prior then has an inverse.
        matrix[held, held] += 1
        inverse = np.linalg.inv(matrix)
        if not len(with_sum := inverse[held]):
            return inverse
        with_sum = with_sum.sum(axis=0)
        return np.asarray(inverse - np.outer(with_sum, with_sum) / with_sum[held].sum())

    def solve(self, right: Floats, tolerance: float, start: Floats | None = None) -> Floats:
        """The inverse times each column, exactly."""
        return self.covariance @ right

    def probes(self) -> Floats:
        """None, since `informed` is exact without them."""
        return np.zeros((len(self.information), 0))

    def informed(self, probes: Floats, solved: Floats) -> Floats:
        """The share of each effect that the data decide."""
        return np.asarray(np.einsum("ij,ij->i", self.information, self.covariance))

    def noise(self, count: int, rng: np.random.Generator) -> Floats:
        """Normal columns whose covariance is the information: exactly so, given enough of them."""
        normal = rng.standard_normal((len(self._root), count))
        root = self._root
        if count >= 4 * len(root):
            root = root @ np.linalg.inv(np.linalg.cholesky(normal @ normal.T / count))
        return root @ normal

    @cached_property
    def _root(self) -> Floats:
        # No vote tells the common level, so the information alone is singular.
        ridge = 1e-9 * (np.diag(self.information) + 1)
        return np.linalg.cholesky(self.information + np.diag(ridge))
