"""A density's modes, draws near them, and its integral."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln, logsumexp

from rankdepth.arrays import Floats
from rankdepth.inference.nuts import LogDensity

#: Modes whose log mass lies this far below the best are left out.
_MINOR = 4.0
#: The degrees of freedom of the t distributions from which `log_evidence` draws.
_DF = 5


class Mode(NamedTuple):
    """A local maximum, with the normal approximation around it."""

    point: Floats
    #: A square root of the covariance.
    root: Floats
    log_mass: float


def major_modes(density: LogDensity, starts: Sequence[Floats]) -> list[Mode]:
    """The modes that these starts lead to, the heaviest first."""
    modes: list[Mode] = []
    for start in starts:
        point = climb(density, start)
        if all(np.linalg.norm(np.linalg.solve(m.root, point - m.point)) > 0.5 for m in modes):
            modes.append(_describe(density, point))
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass >= modes[0].log_mass - _MINOR]


def climb(density: LogDensity, start: Floats) -> Floats:
    """The local maximum above a point."""
    height = density(start)[0]

    def downhill(point: Floats) -> tuple[float, Floats]:
        logp, gradient = density(point)
        finite = np.isfinite(logp + gradient.sum())
        return (height - logp, -gradient) if finite else (1e30, np.zeros_like(point))

    bounds = [(-25, 25)] * len(start)
    options = {"maxiter": 300, "gtol": 1e-2, "ftol": 1e-10, "maxcor": 30}
    return np.asarray(
        minimize(downhill, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    )


def draw_near(
    modes: list[Mode], count: int, rng: np.random.Generator, scale: float = 1.0
) -> Floats:
    """Draw from the modes' normal approximations in turn."""
    chosen = [modes[i % len(modes)] for i in range(count)]
    return np.array([m.point + scale * m.root @ rng.normal(size=len(m.point)) for m in chosen])


def log_evidence(
    density: LogDensity, modes: list[Mode], rng: np.random.Generator, count: int = 600
) -> float:
    """The log of the density's integral, by importance sampling from t distributions.

    A first round draws around the modes. A second adds the mean and covariance that it found.
    """
    parts, size = [(mode.point, mode.root) for mode in modes], len(modes[0].point)
    points, heights = np.empty((0, size)), np.empty(0)
    for _ in range(2):
        fresh = parts if not len(points) else parts[-1:] * len(modes)
        steps = rng.normal(size=(len(modes), count // len(modes), size))
        steps *= np.sqrt(_DF / rng.chisquare(_DF, (*steps.shape[:2], 1)))
        drawn = np.vstack([c + own @ root.T for (c, root), own in zip(fresh, steps, strict=True)])
        points = np.vstack([points, drawn])
        heights = np.append(heights, np.nan_to_num([density(x)[0] for x in drawn], nan=-np.inf))
        used = parts + parts[-1:] * (len(modes) - 1) * (len(parts) > len(modes))
        proposal = logsumexp([_t_logpdf(points, *part) for part in used], axis=0) - np.log(
            len(used)
        )
        log_weights = heights - proposal
        # Flattened weights give a steadier covariance.
        weights = np.exp(0.6 * (log_weights - log_weights.max()))
        covariance = np.cov(points.T, aweights=weights, ddof=0) + 0.2 * parts[0][1] @ parts[0][1].T
        variances, axes = np.linalg.eigh(covariance)
        root = axes * np.sqrt(np.maximum(variances, 1e-12))
        parts = [*parts, (weights @ points / weights.sum(), root)]
    return float(logsumexp(log_weights) - np.log(len(points)))


def _t_logpdf(points: Floats, centre: Floats, root: Floats) -> Floats:
    size, distance = len(centre), (np.linalg.solve(root, (points - centre).T) ** 2).sum(axis=0)
    constant = gammaln((_DF + size) / 2) - gammaln(_DF / 2) - size / 2 * np.log(_DF * np.pi)
    constant -= np.linalg.slogdet(root)[1]
    return np.asarray(constant - (_DF + size) / 2 * np.log1p(distance / _DF))


def _describe(density: LogDensity, point: Floats) -> Mode:
    logp, gradient = density(point)
    steps = np.eye(len(point)) * 1e-5
    hessian = np.array([density(point + step)[1] - gradient for step in steps]) / 1e-5
    curvature, axes = np.linalg.eigh(-(hessian + hessian.T) / 2)
    curvature = np.maximum(curvature, 0.2)
    return Mode(point, axes / np.sqrt(curvature), logp - 0.5 * np.log(curvature).sum())
