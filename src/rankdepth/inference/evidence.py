"""A density's integral, by importance sampling from t distributions around its modes."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from rankdepth.arrays import Floats
from rankdepth.inference.density import Density
from rankdepth.inference.modes import Mode

_DF = 5
#: Rounds go on until the standard error is this small, up to so many.
_ENOUGH, _MOST_ROUNDS = 0.25, 10
_FLATTEN = 0.4
#: Rare large weights make the usual standard error too small, by about this factor over seeds.
_RARE = 1.75


class Integral(NamedTuple):
    """A log integral, and its Monte Carlo standard error."""

    value: float
    error: float


class Evidence(NamedTuple):
    """An `Integral`, with points that were resampled by their weights."""

    value: float
    error: float
    points: Floats
    #: Kish's effective number of the weighted points.
    ess: float


def log_mean(logs: Floats) -> Integral:
    """The log of the mean of independent values, from their logs."""
    value = float(logsumexp(logs) - np.log(len(logs)))
    return Integral(value, float(np.exp(logs - value).std() / np.sqrt(len(logs))))


def log_evidence(
    density: Density,
    modes: list[Mode],
    rng: np.random.Generator,
    count: int = 500,
    least_ess: float = 0,
    n_points: int = 200,
) -> Evidence:
    """A first round draws around the modes. Later ones use the mean and covariance found so far.

    A point is weighed only by the proposal that drew it. One that was later fitted to the point
    would make it count for too little, and the integral too low.
    """
    around, size = [(mode.point, mode.root) for mode in modes], len(modes[0].point)
    parts, points, log_weights = around, np.empty((0, size)), np.empty(0)
    for done in range(_MOST_ROUNDS * (4 if least_ess else 1)):
        steps = rng.normal(size=(len(parts), count // len(parts), size))
        steps *= np.sqrt(_DF / rng.chisquare(_DF, (*steps.shape[:2], 1)))
        drawn = np.vstack([c + own @ root.T for (c, root), own in zip(parts, steps, strict=True)])
        found = density.at(drawn)[0]
        proposal = logsumexp([_t_logpdf(drawn, *part) for part in parts], axis=0)
        own = np.where(np.isfinite(found), found, -np.inf) - proposal + np.log(len(parts))
        points, log_weights = np.vstack([points, drawn]), np.append(log_weights, own)
        # The earlier half of the rounds only serves to learn the proposal.
        kept = slice((done + 1) // 2 * (len(points) // (done + 1)), None)
        value, error = log_mean(log_weights[kept])
        error *= _RARE
        ess = 1 / np.sum((shares := softmax(log_weights[kept])) ** 2)
        if done > 2 and error < _ENOUGH * np.sqrt(500 / count) and ess >= least_ess:
            break
        # Flattened weights give a steadier covariance.
        weights = np.exp(_FLATTEN * (log_weights - log_weights.max()))
        covariance = (
            np.cov(points.T, aweights=weights, ddof=0) + 0.1 * around[0][1] @ around[0][1].T
        )
        variances, axes = np.linalg.eigh(covariance)
        fitted = weights @ points / weights.sum(), axes * np.sqrt(np.maximum(variances, 1e-12))
        parts = [fitted] * (3 * len(around)) + around
    return Evidence(value, error, rng.choice(points[kept], n_points, p=shares), float(ess))


def _t_logpdf(points: Floats, centre: Floats, root: Floats) -> Floats:
    size, distance = len(centre), (np.linalg.solve(root, (points - centre).T) ** 2).sum(axis=0)
    constant = gammaln((_DF + size) / 2) - gammaln(_DF / 2) - size / 2 * np.log(_DF * np.pi)
    constant -= np.linalg.slogdet(root)[1]
    return np.asarray(constant - (_DF + size) / 2 * np.log1p(distance / _DF))
