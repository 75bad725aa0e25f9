"""The picks of a Gaussian copula: the background of a fade of formats 2 and 3.

Each item has two normal scores with correlation ρ. A list picks the item whose own score is z, and
a remaining item lies some gap D below that, which is a truncated normal. The pick's penalty is
below a share u of the remaining items with the chance Φ(Q). Q is the u-quantile of cD + E, where
c = ρ/√(1 − ρ²) and E is a standard normal.

That quantile has no closed form. It is written Q = Φ⁻¹(u) + c (the mean of D + B), and B is a
polynomial in arcsin ρ whose coefficients are tabulated by z and u.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy import special

from rankdepth.arrays import Floats

N_TERMS = 7
_Z, _Q = np.linspace(-5, 5, 51), np.linspace(-5.5, 5.5, 221)
#: Stands for the normal quantiles of 0 and 1.
_FAR = 1e4


def beyond(left: Floats, u: Floats, left_behind: Floats, rho: Floats) -> Floats:
    """P(U ≥ u) when a share `left` of the items remains, and `left_behind` of the background."""
    q = np.clip(special.ndtri(np.clip(u, 0, 1)), -_FAR, _FAR)
    (i, a), (j, b), table = _between(special.ndtri(left), _Z), _between(q, _Q), _table()
    low, high = ((1 - b) * table[row, j] + b * table[row, j + 1] for row in (i, i + 1))
    coefficients, angle = (1 - a) * low + a * high, np.arcsin(rho) * 4 / np.pi - 1
    gap = mean_gap(left_behind) + sum(angle**n * coefficients[..., n] for n in range(N_TERMS))
    return np.asarray(special.ndtr(-q - rho / np.sqrt(1 - rho**2) * gap))


def mean_gap(left: Any) -> Any:
    """The mean of D."""
    z = special.ndtri(left)
    return z + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / left


def _chance_below(quantile: Floats, z: Any, rho: Floats) -> Floats:
    """P(cD + E < quantile), which is a bivariate normal's distribution function over Φ(z)."""
    sigma, h = np.sqrt(1 - rho**2), z + 1e-11
    k = sigma * quantile - rho * h + 1e-13
    both = (special.ndtr(h) + special.ndtr(k) - (h * k < 0)) / 2
    both -= special.owens_t(h, (k / h + rho) / sigma) + special.owens_t(k, (h / k + rho) / sigma)
    return np.asarray(np.clip(both / special.ndtr(h), 0, 1))


@cache
def _table() -> Floats:
    """B's coefficients, by z, q and term."""
    nodes, values = chebyshev.chebpts1(N_TERMS), np.empty((N_TERMS, len(_Z), len(_Q)))
    for node, own in zip(nodes, values, strict=True):
        rho = np.sin((node + 1) * np.pi / 4)
        c = rho / np.sqrt(1 - rho**2)
        for z, row in zip(_Z, own, strict=True):
            widest = z - special.ndtri(1e-9 * special.ndtr(z))
            grid = np.append(
                np.linspace(-6.5, 6, 120), 6.1 + np.linspace(0, 1, 120) ** 2 * c * widest
            )
            q = special.ndtri(np.clip(_chance_below(grid, z, rho), 1e-12, 1 - 1e-12))
            row[:] = np.interp(_Q, np.maximum.accumulate(q), grid) - _Q
            row[:] = row / c - mean_gap(special.ndtr(z))
    series = polynomial.polyfit(nodes, values.reshape(N_TERMS, -1), N_TERMS - 1)
    return np.ascontiguousarray(series.T, float).reshape(len(_Z), len(_Q), N_TERMS)


def _between(value: Floats, grid: Floats) -> tuple[Any, Any]:
    """The step of an even grid in which a value lies, and how far along it."""
    place = np.clip((value - grid[0]) / (grid[1] - grid[0]), 0, len(grid) - 1 - 1e-9)
    return np.floor(place).astype(np.int64), (place - np.floor(place))[..., None]
