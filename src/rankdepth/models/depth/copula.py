"""The penalties that a Gaussian copula leaves: the fade's background.

Each item has two normal scores with correlation ρ. A list picks the item whose own score is z, and
a remaining item lies some gap D below that, which is a truncated normal. The pick's penalty is
below a share u of the remaining items with the chance Φ(Q). Q is the u-quantile of cD + E, where
c = ρ/√(1 − ρ²) and E is a standard normal.

That quantile has no closed form. It is written Q = Φ⁻¹(u) + c (the mean of D + B), and B is a
polynomial in arcsin ρ whose coefficients are tabulated by z and u.
"""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy import special

from rankdepth.arrays import Floats

N_TERMS = 7
_Z, _Q = np.linspace(-5, 5, 51), np.linspace(-5.5, 5.5, 221)
#: Stands for the normal quantiles of 0 and 1.
_FAR = 1e4


def constants(left: Floats, u: Any) -> tuple[Any, Any]:
    """Φ⁻¹(u) and B's coefficients, when a share `left` of the items remains. u may be a tensor."""
    xp: Any = np if isinstance(u, np.ndarray) else import_module("pytensor.tensor")
    q, table = xp.clip(_ndtri(xp.clip(u, 0, 1), xp), -_FAR, _FAR), _table()
    table = table if xp is np else xp.constant(table)
    (i, a), (j, b) = _between(special.ndtri(left), _Z, np), _between(q, _Q, xp)
    low, high = ((1 - b) * table[row, j] + b * table[row, j + 1] for row in (i, i + 1))
    return q, (1 - a) * low + a * high


def beyond(left: Floats, u: Any, left_behind: Any, rho: Any, xp: Any = np) -> Any:
    """P(U ≥ u). The mean gap is that of `left_behind`, the share of the background that remains."""
    q, coefficients = constants(left, u)
    terms = powers(rho, xp)
    series = sum(terms[i] * coefficients[..., i] for i in range(N_TERMS))
    return tail(q, mean_gap(left_behind, xp) + series, rho, xp)


def powers(rho: Any, xp: Any = np) -> Any:
    """What B's coefficients multiply, along a new first axis."""
    angle, terms = xp.arcsin(rho) * 4 / np.pi - 1, [xp.ones_like(rho)]
    while len(terms) < N_TERMS:
        terms.append(terms[-1] * angle)
    return xp.stack(terms)


def tail(q: Any, gap: Any, rho: Any, xp: Any = np) -> Any:
    """`beyond`, from Φ⁻¹(u) and the mean of D + B."""
    return (special if xp is np else xp).erfc(
        (q + rho / xp.sqrt(1 - rho**2) * gap) / np.sqrt(2)
    ) / 2


def share_at(left: Floats, level: Floats, left_behind: Floats, rho: Floats) -> Floats:
    """The u at which `beyond` is 1 − `level`."""
    shift = rho / np.sqrt(1 - rho**2) * (mean_gap(left_behind) - mean_gap(left))
    return _chance_below(special.ndtri(level) - shift, special.ndtri(left), rho)


def mean_gap(left: Any, xp: Any = np) -> Any:
    """The mean of D."""
    z = _ndtri(left, xp)
    return z + xp.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / left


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


def _between(value: Any, grid: Floats, xp: Any) -> tuple[Any, Any]:
    """The step of an even grid in which a value lies, and how far along it."""
    place = xp.clip((value - grid[0]) / (grid[1] - grid[0]), 0, len(grid) - 1 - 1e-9)
    return xp.floor(place).astype("int64"), (place - xp.floor(place))[..., None]


def _ndtri(p: Any, xp: Any) -> Any:
    return special.ndtri(p) if xp is np else -np.sqrt(2) * xp.erfcinv(2 * p)
