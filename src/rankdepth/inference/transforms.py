"""Coordinates in which NUTS finds normal effects easy, whether the data say much or little.

Given its scale σ, an effect's posterior has a precision of about I + 1/σ², where I is the data's
information. The sampler sees the effect times the root of that. With no information it is
non-centred, and with much it is centred. The change is exact: a poor guess at I costs only speed.
"""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform


class Standardised(Transform):  # type: ignore[misc]
    """For a `pm.Normal` of mean 0."""

    name, ndim_supp = "standardised", 0

    def __init__(self, information: Any = 0.0) -> None:
        self.information = information

    def forward(self, value: Any, *inputs: Any) -> Any:
        return value / _sd(self.information, inputs[-1])

    def backward(self, value: Any, *inputs: Any) -> Any:
        return value * _sd(self.information, inputs[-1])

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.log(_sd(self.information, inputs[-1])) + pt.zeros_like(value)


class StandardisedZeroSum(Transform):  # type: ignore[misc]
    """For a `pm.ZeroSumNormal` along its last axis, and along a first one of `rows` if it has two.

    `effects.zero_sum_coordinates` gives the `mirrors` and the `information`.
    """

    name = "standardised"

    def __init__(self, mirrors: Any, information: Any, rows: int = 0) -> None:
        self.mirrors = mirrors
        self.information = information
        self.ndim_supp = 1 + bool(rows)
        self.basis = np.linalg.qr(np.eye(rows) - 1 / rows)[0][:, :-1] if rows else None

    def forward(self, value: Any, *inputs: Any) -> Any:
        value = value if self.basis is None else self.basis.T @ value
        return self._mirrored(value, 0, 1)[..., :-1] / _sd(self.information, inputs[-2])

    def backward(self, value: Any, *inputs: Any) -> Any:
        free = value * _sd(self.information, inputs[-2])
        value = self._mirrored(pt.concatenate([free, pt.zeros_like(free[..., :1])], axis=-1), 1, 0)
        return value if self.basis is None else self.basis @ value

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.sum(pt.log(_sd(self.information, inputs[-2])) + pt.zeros_like(value))

    def _mirrored(self, value: Any, *order: int) -> Any:
        for mirror in (self.mirrors[i] for i in order):
            value = value - 2 * mirror * (value * mirror).sum(axis=-1, keepdims=True)
        return value


class Whitened(Transform):  # type: ignore[misc]
    """For a vector whose posterior has about this centre, and this Cholesky factor of its scale."""

    name, ndim_supp = "whitened", 0

    def __init__(self, centre: Any, root: Any) -> None:
        self.centre, self.root = centre, root

    def forward(self, value: Any, *inputs: Any) -> Any:
        return (value - self.centre) @ np.linalg.inv(self.root).T

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self.centre + value @ self.root.T

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return np.log(self.root.diagonal()) + pt.zeros_like(value)


def _sd(information: Any, sigma: Any) -> Any:
    return sigma / pt.sqrt(1 + information * sigma**2)
