"""A density's integral, by importance sampling from t distributions around its modes."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp

from rankdepth.arrays import Floats
from rankdepth.inference.density import Density
from rankdepth.inference.modes import Mode

_DF = 5
#: Rounds go on until the standard error is this small, up to so many.
_ENOUGH, _MOST_ROUNDS = 0.15, 5


class Integral(NamedTuple):
    """A log integral, and its Monte Carlo standard error."""

    value: float
    error: float


def log_evidence(
    density: Density, modes: list[Mode], rng: np.random.Generator, count: int = 500
) -> Integral:
    """A first round draws around the modes. Later ones use the mean and covariance found so far."""
    fresh, size = [(mode.point, mode.root) for mode in modes], len(modes[0].point)
    points, heights, used = np.empty((0, size)), np.empty(0), fresh[:0]
    for done in range(1, _MOST_ROUNDS + 1):
        steps = rng.normal(size=(len(modes), count // len(modes), size))
        steps *= np.sqrt(_DF / rng.chisquare(_DF, (*steps.shape[:2], 1)))
        drawn = np.vstack([c + own @ root.T for (c, root), own in zip(fresh, steps, strict=True)])
        found, used = density.at(drawn)[0], used + fresh
        points = np.vstack([points, drawn])
        heights = np.append(heights, np.where(np.isfinite(found), found, -np.inf))
        proposal = logsumexp([_t_logpdf(points, *part) for part in used], axis=0)
        log_weights = heights - proposal + np.log(len(used))
        value = float(logsumexp(log_weights) - np.log(len(points)))
        error = float(np.exp(log_weights - value).std() / np.sqrt(len(points)))
        if done > 1 and error < _ENOUGH * np.sqrt(500 / count):
            break
        # Flattened weights give a steadier covariance.
        weights = np.exp(0.6 * (log_weights - log_weights.max()))
        covariance = np.cov(points.T, aweights=weights, ddof=0) + 0.1 * used[0][1] @ used[0][1].T
        variances, axes = np.linalg.eigh(covariance)
        root = axes * np.sqrt(np.maximum(variances, 1e-12))
        fresh = [(weights @ points / weights.sum(), root)] * len(modes)
    return Integral(value, error)


def _t_logpdf(points: Floats, centre: Floats, root: Floats) -> Floats:
    size, distance = len(centre), (np.linalg.solve(root, (points - centre).T) ** 2).sum(axis=0)
    constant = gammaln((_DF + size) / 2) - gammaln(_DF / 2) - size / 2 * np.log(_DF * np.pi)
    constant -= np.linalg.slogdet(root)[1]
    return np.asarray(constant - (_DF + size) / 2 * np.log1p(distance / _DF))
