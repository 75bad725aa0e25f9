"""Pairs of uniform scores from four copulas, each with a given Kendall's τ."""

import numpy as np
from scipy import integrate, optimize, special

from rankdepth.arrays import Floats


def _clayton(tau: float, n: int, rng: np.random.Generator) -> Floats:
    theta = 2 * tau / (1 - tau)
    return (1 + rng.exponential(size=(n, 2)) / rng.gamma(1 / theta, size=(n, 1))) ** (-1 / theta)


def _gumbel(tau: float, n: int, rng: np.random.Generator) -> Floats:
    """Marshall and Olkin's method, with Kanter's positive stable variable."""
    alpha = 1 - tau
    angle = rng.uniform(0, np.pi, (n, 1))
    stable = np.sin(alpha * angle) / np.sin(angle) ** (1 / alpha)
    stable *= (np.sin(tau * angle) / rng.exponential(size=(n, 1))) ** (tau / alpha)
    return np.exp(-((rng.exponential(size=(n, 2)) / stable) ** alpha))


def _frank_theta(tau: float) -> float:
    def excess(theta: float) -> float:
        debye = integrate.quad(lambda t: 1 / special.exprel(t), 0, theta)[0] / theta
        return float(1 - 4 * (1 - debye) / theta - tau)

    return float(optimize.brentq(excess, tau, 200))


def _frank(tau: float, n: int, rng: np.random.Generator) -> Floats:
    theta = _frank_theta(tau)
    u, w = rng.random((2, n))
    rest = (1 - w) * np.exp(-theta * u)
    return np.column_stack([u, np.log((rest + w) / (rest + w * np.exp(-theta))) / theta])


def _gaussian(tau: float, n: int, rng: np.random.Generator) -> Floats:
    rho = np.sin(np.pi * tau / 2)
    return special.ndtr(rng.normal(size=(n, 2)) @ [[1, rho], [0, np.sqrt(1 - rho**2)]])


FAMILIES = {"clayton": _clayton, "gumbel": _gumbel, "frank": _frank, "gaussian": _gaussian}


def distribution(family: str, tau: float, u: Floats, v: Floats) -> Floats:
    """P(U ≤ u and V ≤ v), for a column of u and a row of v."""
    with np.errstate(divide="ignore"):
        if family == "clayton":
            theta = 2 * tau / (1 - tau)
            terms = np.logaddexp(-theta * np.log(u), -theta * np.log(v))
            return np.asarray(np.exp(-(terms + np.log1p(-np.exp(-terms))) / theta))
        if family == "gumbel":
            power = 1 / (1 - tau)
            return np.asarray(
                np.exp(-(((-np.log(u)) ** power + (-np.log(v)) ** power) ** (1 - tau)))
            )
    if family == "frank":
        theta = _frank_theta(tau)
        a, b = np.exp(-theta * u), np.exp(-theta * v)
        return np.asarray(-np.log((a + b - a * b - np.exp(-theta)) / -np.expm1(-theta)) / theta)
    # The two normal scores are independent given a third, which they share.
    rho = np.sin(np.pi * tau / 2)
    common = np.linspace(-7, 7, 2001)
    first, second = (
        special.ndtr((special.ndtri(x).reshape(-1, 1) - np.sqrt(rho) * common) / np.sqrt(1 - rho))
        for x in (u, v)
    )
    return np.asarray(first * special.softmax(-(common**2) / 2) @ second.T)
