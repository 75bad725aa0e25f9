"""The mode and the curvature of the Plackett–Luce likelihood or posterior, by Newton's steps."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, optimize

from rankdepth.arrays import Bools, Floats, Ints, kernel
from rankdepth.data.ballots import Ballots
from rankdepth.inference.priors import Prior


class Peak(NamedTuple):
    """A normal approximation to the strengths."""

    strength: Floats
    #: A square root of the covariance.
    root: Floats
    scale: float
    #: Laplace's approximation to the log marginal likelihood, up to a constant.
    evidence: float


def likelihood_peak(ballots: Ballots, scale: float = np.inf, start: Floats | None = None) -> Peak:
    """The peak under a normal prior of this scale. By default there is none."""
    n, fields = len(ballots.items), (ballots.size, ballots.n_ranked, ballots.has_worst)
    arrays: list[Any] = [np.array(each) for each in (ballots.item, *fields, ballots.weight)]
    # The ones hold the strengths' mean at zero.
    strength, precision = np.zeros(n) if start is None else start, np.eye(n) / scale**2 + 1
    step: Floats = np.zeros(n)
    before = -np.inf
    for _ in range(200):
        height, slope, information = _derivatives(strength, *arrays)
        height -= float(strength @ precision @ strength) / 2
        if not height >= before - 1e-9 * abs(height):
            step /= 2
            strength = strength - step
            continue
        factor = linalg.cholesky(information + precision)
        step, before = linalg.cho_solve((factor, False), slope - precision @ strength), height
        strength = strength + step
        if np.abs(step).max() < 1e-4:
            break
    root = linalg.solve_triangular(factor, np.eye(n))
    volume = (n - 1) * np.log(scale) - np.log(n + scale**-2) / 2
    return Peak(
        strength, root - root.mean(axis=0), scale, height - np.log(np.diag(factor)).sum() - volume
    )


def posterior_peak(ballots: Ballots, prior: Prior) -> Peak:
    """The peak at the scale that has the highest approximate marginal posterior."""
    peaks = [likelihood_peak(ballots, float(np.exp(prior["mu"])))]

    def downhill(z: float) -> float:
        scale = float(np.exp(prior["mu"] + z * prior["sigma"]))
        peaks.append(likelihood_peak(ballots, scale, peaks[-1].strength))
        return z**2 / 2 - peaks[-1].evidence

    downhill(optimize.minimize_scalar(downhill, bounds=(-5, 5), options={"xatol": 0.03}).x)
    return peaks[-1]


@kernel
def _derivatives(
    strength: Floats, item: Ints, size: Ints, n_ranked: Ints, has_worst: Bools, weight: Floats
) -> tuple[float, Floats, Floats]:
    """The log-likelihood, its gradient and the information, in time square in a ballot's length."""
    n, worth, start = len(strength), np.exp(strength), 0
    logp, slope, half, left = 0.0, np.zeros(n), np.zeros((n, n)), np.empty(size.max() + 1)
    for b in range(len(size)):
        own, w, start = item[start : start + size[b]], weight[b], start + size[b]
        left[len(own)] = once = twice = 0.0
        for j in range(len(own) - 1, -1, -1):
            left[j] = left[j + 1] + worth[own[j]]
        for j, i in enumerate(own):
            if j < n_ranked[b]:
                logp, slope[i] = logp + w * np.log(worth[i] / left[j]), slope[i] + w
                once, twice = once + w / left[j], twice + w / left[j] ** 2
            slope[i] -= worth[i] * once
            for other in own[j + 1 :]:
                half[i, other] += worth[i] * worth[other] * twice
        if has_worst[b]:
            rest = own[n_ranked[b] :]
            share = 1 / worth[rest] / (1 / worth[rest]).sum()
            logp, slope[own[-1]] = logp + w * np.log(share[-1]), slope[own[-1]] - w
            for j, i in enumerate(rest):
                slope[i] += w * share[j]
                for k in range(j):
                    half[i, rest[k]] += w * share[j] * share[k]
    # Adding one number to all strengths changes nothing, so each row sums to zero.
    between = half + half.T
    return logp, slope, np.diag(between.sum(axis=1)) - between
