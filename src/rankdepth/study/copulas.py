"""Pairs of uniform scores from four copulas, each with a given Kendall's τ."""

import numpy as np
from scipy import integrate, optimize, special

from rankdepth.arrays import Floats


def _clayton(tau: float, n: int, rng: np.random.Generator) -> Floats:
    theta = 2 * tau / (1 - tau)
    return (1 + rng.exponential(size=(n, 2)) / rng.gamma(1 / theta, size=(n, 1))) ** (-1 / theta)


def _gumbel(tau: float, n: int, rng: np.random.Generator) -> Floats:
    """Marshall and Olkin's method, with Kanter's positive stable variable."""
    alpha, angle = 1 - tau, rng.uniform(0, np.pi, (n, 1))
    stable = np.sin(alpha * angle) / np.sin(angle) ** (1 / alpha)
    stable *= (np.sin(tau * angle) / rng.exponential(size=(n, 1))) ** (tau / alpha)
    return np.exp(-((rng.exponential(size=(n, 2)) / stable) ** alpha))


def _frank(tau: float, n: int, rng: np.random.Generator) -> Floats:
    def excess(theta: float) -> float:
        debye = integrate.quad(lambda t: 1 / special.exprel(t), 0, theta)[0] / theta
        return 1 - 4 * (1 - debye) / theta - tau

    theta, (u, w) = optimize.brentq(excess, tau, 200), rng.random((2, n))
    rest = (1 - w) * np.exp(-theta * u)
    return np.column_stack([u, np.log((rest + w) / (rest + w * np.exp(-theta))) / theta])


def _gaussian(tau: float, n: int, rng: np.random.Generator) -> Floats:
    rho = np.sin(np.pi * tau / 2)
    return special.ndtr(rng.normal(size=(n, 2)) @ [[1, rho], [0, np.sqrt(1 - rho**2)]])


FAMILIES = {"clayton": _clayton, "gumbel": _gumbel, "frank": _frank, "gaussian": _gaussian}
