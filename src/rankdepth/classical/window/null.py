"""What unrelated lists do: the null quantile q(j), and a p-value for the whole list."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from rankdepth.arrays import Floats, Ints
from rankdepth.classical.window.mle import window_sums

N_NULL = 9_999
#: Stages with at most this many items left are too discrete for a normal approximation.
_DISCRETE = 100


def null_sums(n_items: int, n_stages: int, weights: Ints, alpha: float) -> Ints:
    """For each window, the least penalty sum s with P(S ≤ s) > α under uniform picks.

    Short lists are convolved. For long ones the standardised quantile changes slowly, so it is
    found at a few lengths from the characteristic function, and interpolated.
    """
    window = len(weights)
    last = n_items - np.arange(window, n_stages + 1) + 1
    lags = np.arange(window - 1, -1, -1)
    total = float(weights.sum())
    short = (last <= 100) & (window * total * (last + window / 2) <= 2e6)
    sums = np.empty(len(last), np.int64)
    shape = tuple(weights.tolist())
    sums[short] = [_convolved_quantile(m, shape, alpha) for m in last[short].tolist()]
    if not short.all():
        m = last[~short].astype(float)
        squares = weights.astype(float) ** 2
        spread = m**2 * squares.sum() + 2 * m * (squares @ lags) + squares @ (lags**2 - 1.0)
        knots = np.unique(np.geomspace(m[-1], m[0], 30).round())
        z = _standard_quantiles(knots[:, None] + lags, weights, alpha)
        quantile = np.interp(np.log(m), np.log(knots), z) * np.sqrt(spread / 12)
        sums[~short] = np.floor(((m - 1) * total + weights @ lags) / 2 + quantile + 0.5 + 1e-9)
    return np.maximum(sums, 0)


def simulated_null_sums(
    n_items: int, n_stages: int, weights: Ints, alpha: float, count: int, rng: np.random.Generator
) -> Ints:
    """By stage, the α quantile of a window's sum in `count` unrelated pairs, as in the paper."""
    window = len(weights)
    chunks = []
    size = max(2_000_000 // count, window)
    for first in range(0, n_stages - window + 1, size):
        remaining = n_items - np.arange(first, min(first + size + window - 1, n_stages))
        sums = window_sums(rng.integers(remaining, size=(count, len(remaining))), weights)
        chunks.append(np.partition(sums, int(alpha * count), axis=0)[int(alpha * count)].copy())
    return np.concatenate(chunks)


def noise_p_value(penalty: Ints, n_items: int) -> float:
    """The p-value of "every pick is uniform", against agreement down to some unknown depth.

    The statistic is the largest standardised sum of the first picks' normal scores, over depths
    a factor of √2 apart. Its null distribution is simulated once, from a fixed seed.
    """
    depths, null = _null_maxima(n_items, len(penalty))
    scores = -ndtri((penalty + 0.5) / (n_items - np.arange(len(penalty))))
    observed = (scores.cumsum()[depths - 1] / np.sqrt(depths)).max()
    return float(1 + np.sum(null >= observed - 1e-9)) / (N_NULL + 1)


@lru_cache(maxsize=16)
def _null_maxima(n_items: int, n_stages: int) -> tuple[Ints, Floats]:
    rng = np.random.default_rng(0)
    steps = np.sqrt(2) ** np.arange(2 * np.log2(n_stages))
    depths = np.unique(np.append(steps.round(), n_stages)).astype(np.int64)
    running = np.zeros(N_NULL)
    maxima = np.full(N_NULL, -np.inf)
    for first, depth in zip([0, *depths], depths, strict=False):
        discrete = range(n_items - depth + 1, min(n_items - first, _DISCRETE) + 1)
        running += rng.normal(0, np.sqrt(depth - first - len(discrete)), N_NULL)
        for m in discrete:
            running += ndtri((np.arange(m) + 0.5) / m)[rng.integers(m, size=N_NULL)]
        maxima = np.maximum(maxima, running / np.sqrt(depth))
    return depths, maxima


@lru_cache(maxsize=1024)
def _convolved_quantile(last: int, weights: tuple[int, ...], alpha: float) -> int:
    pmf = np.ones(1)
    for m, weight in zip(range(last + len(weights) - 1, last - 1, -1), weights, strict=True):
        # Adding a uniform multiple of the weight is a running sum down each column of this table.
        table = np.zeros((-(-len(pmf) // weight) + m - 1, weight))
        table.ravel()[: len(pmf)] = pmf
        table = table.cumsum(axis=0)
        table[m:] -= table[:-m].copy()
        pmf = table.ravel()[: len(pmf) + weight * (m - 1)] / m
    return int(np.argmax(pmf.cumsum() > alpha * (1 + 1e-9)))


def _series_length(width: int) -> int:
    """Where to cut off the Fourier series. That of a sum of few penalties converges slowly."""
    if width < 4:
        return 4000
    if width < 12:
        return 300
    return 40


def _standard_quantiles(remaining: Floats, weights: Ints, alpha: float) -> Floats:
    """By row, the sum's standardised α quantile, with each value spread over a unit cell."""
    sd = np.sqrt((remaining**2 - 1) @ weights**2 / 12)
    reach = np.minimum(((remaining - 1) @ weights + 1) / 2, 9 * sd)
    terms = np.arange(1, _series_length(len(weights)))
    coefficients = np.sinc(terms / (2 * reach[:, None])) / (np.pi * terms)
    for row, own, half in zip(coefficients, remaining, reach, strict=True):
        cycles = terms[:, None] * weights / (2 * half)
        row *= (np.sinc(cycles * own) / np.sinc(cycles)).prod(axis=1)
    x = np.zeros(len(sd))
    for step in 0.5 ** np.arange(1, 45):
        waves = (coefficients * np.sin(np.pi * terms * x[:, None])).sum(axis=1)
        x += np.where((1 + x) / 2 + waves <= alpha, step, -step)
    return np.asarray(x * reach / sd)
