"""Rank-normalised R-hat and effective sample sizes (Vehtari and others 2021), for many variables.

They equal ArviZ's, which loops over the variables and takes a second to import. Arrays are by
variable, chain and draw.
"""

import numpy as np
from scipy import fft
from scipy.special import ndtri

from rankdepth.arrays import Floats
from rankdepth.ranks import average_ranks


def r_hat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """The greater of the bulk's and the tails' R-hat, and the least of their sample sizes."""
    half = draws.shape[2] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    folded = np.abs(split - np.median(split, axis=(1, 2), keepdims=True))
    bulk = _normal_scores(split)
    tails = np.quantile(draws, [0.05, 0.95], (1, 2), keepdims=True)
    with np.errstate(all="ignore"):
        sizes = [_ess(x) for x in (bulk, *(split <= tails).astype(float))]
        return np.fmax(_r_hat(bulk), _r_hat(_normal_scores(folded))), np.fmin.reduce(sizes)


def _normal_scores(draws: Floats) -> Floats:
    ranks = average_ranks(-draws.reshape(len(draws), -1))
    return ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(draws.shape)


def _variances(draws: Floats) -> tuple[Floats, Floats]:
    """Within the chains, and in all."""
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    n = draws.shape[2]
    return within, within * (n - 1) / n + draws.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(draws: Floats) -> Floats:
    within, whole = _variances(draws)
    return np.sqrt(whole / within)


def _ess(draws: Floats) -> Floats:
    """Geyer's sum of the autocorrelations, in pairs, for as long as those fall and are positive."""
    _, chains, n = draws.shape
    within, whole = _variances(draws)
    length = fft.next_fast_len(2 * n, real=True)
    power = np.abs(fft.rfft(draws - draws.mean(axis=2, keepdims=True), length)) ** 2
    rho = 1 - (within[:, None] - fft.irfft(power.mean(axis=1), length) / n) / whole[:, None]
    rho[:, 0] = 1
    count = max((n - 1) // 2, 1)
    even = rho[:, : 2 * count : 2]
    pairs = rho[:, : 2 * count].reshape(-1, count, 2).sum(axis=2)
    stop = np.argmax((pairs <= 0) | (np.arange(count) == count - 1), axis=1)[:, None]
    total = np.sum(np.minimum.accumulate(pairs, axis=1) * (np.arange(count) < stop), axis=1)
    last, pair = (np.take_along_axis(x, stop, axis=1)[:, 0] for x in (even, pairs))
    tau = 2 * total - 1 + np.where(pair >= 0, last, np.maximum(last, 0))
    return chains * n / np.where(whole > 0, np.maximum(tau, 1 / np.log10(chains * n)), 1)
