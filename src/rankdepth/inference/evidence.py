"""A density's integral: from its modes, by importance sampling around them, or from its chains."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import expit, gammaln, logsumexp, softmax

from rankdepth.arrays import Floats
from rankdepth.inference.density import Density
from rankdepth.inference.modes import Mode

_DF = 5
#: Rounds go on until the standard error is this small.
_ENOUGH = 0.25
_MOST_ROUNDS = 10
#: Rounds that stand in for chains go on while they cost less than those would.
_MOST_TO_SAMPLE = 120
_FLATTEN = 0.4
#: Rare large weights make the usual standard error too small, by about this factor over seeds.
_RARE = 1.75
#: Points from one proposal, and their log weights.
Round: TypeAlias = tuple[Floats, Floats]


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
    rounds: list[Round]
    log_weights: Floats

    @property
    def worth(self) -> float:
        """How many independent draws the `points` are worth. Resampling adds noise of its own."""
        return 1 / (1 / self.ess + 1 / len(self.points))

    def pareto_k(self) -> float:
        """The shape of the weights' tail (Vehtari and others 2024), which has to be light."""
        from arviz_stats.base import array_stats

        weights = softmax(self.log_weights)[None]
        return float(array_stats.pareto_khat(weights, r_eff=1, tail="right"))


def log_mean(logs: Floats) -> Integral:
    """The log of the mean of independent values, from their logs."""
    value = float(logsumexp(logs) - np.log(len(logs)))
    return Integral(value, float(np.exp(logs - value).std() / np.sqrt(len(logs))))


def laplace_evidence(modes: list[Mode]) -> float:
    """The log integral if each mode were normal. It can be some units off."""
    masses = [mode.log_mass for mode in modes]
    return float(logsumexp(masses) + len(modes[0].point) / 2 * np.log(2 * np.pi))


def bridge_evidence(
    density: Density, points: Floats, logp: Floats, rng: np.random.Generator
) -> Integral:
    """The log integral from points and their log densities, by chain and draw.

    This is Meng and Wong's (1996) optimal bridge to a normal distribution. That is fitted to the
    other half of each chain than the one it is set against, or the integral would be too low.
    """
    size = points.shape[-1]
    halves = np.array_split(np.arange(points.shape[1]), 2)
    at_chains = []
    at_normal = []
    for fitted, held in (halves, halves[::-1]):
        sample = points[:, fitted].reshape(-1, size)
        centre = sample.mean(axis=0)
        covariance = np.atleast_2d(np.cov(sample.T))
        # With few draws for their size, the correlations are mostly noise.
        covariance += np.diag(np.diag(covariance) * (size / len(sample)) ** 2 + 1e-12)
        root = np.linalg.cholesky(covariance)
        drawn = centre + rng.normal(size=(len(held) * len(points), size)) @ root.T
        own = _normal_logpdf(points[:, held].reshape(-1, size), centre, root)
        at_chains.append(logp[:, held] - own.reshape(len(points), -1))
        found = np.nan_to_num(density.at(drawn)[0], nan=-np.inf, neginf=-np.inf)
        at_normal.append(found - _normal_logpdf(drawn, centre, root))
    chains = np.hstack(at_chains)
    normal = np.concatenate(at_normal)
    value = float(np.median(chains))
    for _ in range(30):
        towards, back = expit(normal - value), expit(value - chains)
        value += np.log(max(towards.mean(), 1e-300) / back.mean())
    # Means of batches allow for the chains' autocorrelation.
    batches = np.array([batch.mean() for batch in np.array_split(back.ravel(), 20)])
    shares = [np.std(x) / np.sqrt(len(x)) / max(np.mean(x), 1e-300) for x in (towards, batches)]
    return Integral(value, float(np.hypot(*shares)))


def log_evidence(
    density: Density,
    modes: list[Mode],
    rng: np.random.Generator,
    count: int = 500,
    least_ess: float = 0,
    n_points: int = 200,
    earlier: Sequence[Round] = (),
) -> Evidence:
    """A first round draws around the modes. Later ones use the mean and covariance found so far.

    A point is weighed only by the proposal that drew it. One that was later fitted to the point
    would make it count for too little, and the integral too low. `earlier` rounds are of the same
    density, and this goes on from them.
    """
    rounds = list(earlier)
    while True:
        if len(rounds) > 3:
            # The first rounds only serve to learn the proposal.
            points, log_weights = _joined(rounds[max(len(rounds) // (3 if least_ess else 2), 2) :])
            value, error = log_mean(log_weights)
            error *= _RARE
            ess = 1 / np.sum((shares := softmax(log_weights)) ** 2)
            enough = error < _ENOUGH * np.sqrt(500 / count) and ess >= least_ess
            if enough or len(rounds) >= (_MOST_TO_SAMPLE if least_ess else _MOST_ROUNDS):
                chosen = rng.choice(points, n_points, p=shares)
                return Evidence(value, error, chosen, float(ess), rounds, log_weights)
        rounds.append(_next_round(density, modes, rounds, count, rng))


def _next_round(
    density: Density, modes: list[Mode], rounds: list[Round], count: int, rng: np.random.Generator
) -> Round:
    parts = [(mode.point, mode.root) for mode in modes]
    repeats = np.ones(len(parts), int)
    if rounds:
        points, log_weights = _joined(rounds)
        # Flattened weights give a steadier covariance.
        weights = softmax(_FLATTEN * log_weights)
        root = modes[0].root
        covariance = np.cov(points.T, aweights=weights, ddof=0) + 0.1 * root @ root.T
        variances, axes = np.linalg.eigh(covariance)
        parts.insert(0, (weights @ points, axes * np.sqrt(np.maximum(variances, 1e-12))))
        repeats = np.append(3 * len(modes), repeats)
    counts = repeats * (count // repeats.sum())
    steps = rng.normal(size=(counts.sum(), len(modes[0].point)))
    steps *= np.sqrt(_DF / rng.chisquare(_DF, (len(steps), 1)))
    by_part = zip(parts, np.split(steps, counts.cumsum()[:-1]), strict=True)
    drawn = np.vstack([centre + own @ root.T for (centre, root), own in by_part])
    found = density.at(drawn)[0]
    each = np.array([_t_logpdf(drawn, *part) for part in parts])
    proposal = np.logaddexp.reduce(each + np.log(repeats / repeats.sum())[:, None])
    return drawn, np.where(np.isfinite(found), found, -np.inf) - proposal


def _joined(rounds: Sequence[Round]) -> Round:
    points, log_weights = map(np.concatenate, zip(*rounds, strict=True))
    return points, log_weights


def _t_logpdf(points: Floats, centre: Floats, root: Floats) -> Floats:
    size = len(centre)
    distance = (np.linalg.solve(root, (points - centre).T) ** 2).sum(axis=0)
    constant = gammaln((_DF + size) / 2) - gammaln(_DF / 2) - size / 2 * np.log(_DF * np.pi)
    constant -= np.linalg.slogdet(root)[1]
    return np.asarray(constant - (_DF + size) / 2 * np.log1p(distance / _DF))


def _normal_logpdf(points: Floats, centre: Floats, root: Floats) -> Floats:
    distance = (np.linalg.solve(root, (points - centre).T) ** 2).sum(axis=0)
    return np.asarray(
        -(distance + len(centre) * np.log(2 * np.pi)) / 2 - np.log(root.diagonal()).sum()
    )
