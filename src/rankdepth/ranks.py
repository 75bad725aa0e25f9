"""Ranks, and the agreement of two sets of them, for many draws at once."""

import numpy as np

from rankdepth.arrays import Bools, Floats, Ints, equal_tails, vector_kernel


def average_ranks(scores: Floats) -> Floats:
    """Ranks along the last axis, with 1 for the highest score. Ties share the mean of theirs.

    This spares each command the half second that importing scipy.stats takes.
    """
    scores = np.asarray(scores, float)
    order = np.argsort(-scores)
    place = np.arange(1, scores.shape[-1] + 1)
    ordered = np.take_along_axis(scores, order, -1)
    ranks = np.empty(scores.shape)
    starts = np.insert(ordered[..., 1:] != ordered[..., :-1], 0, True, axis=-1)
    first = np.maximum.accumulate(np.where(starts, place, 0), axis=-1)
    last = np.where(np.roll(starts, -1, axis=-1), place, len(place))[..., ::-1]
    np.put_along_axis(
        ranks, order, (first + np.minimum.accumulate(last, axis=-1)[..., ::-1]) / 2, -1
    )
    return np.where(np.isnan(scores).any(axis=-1, keepdims=True), np.nan, ranks)


def rank_draws(draws: Floats) -> Ints:
    """The ranks within each row of continuous draws, with 1 for the highest."""
    ranks = np.empty(draws.shape, np.int64)
    np.put_along_axis(ranks, np.argsort(-draws, axis=-1), np.arange(1, draws.shape[-1] + 1), -1)
    return ranks


def ranks_among(scores: Floats, rivals: Bools) -> Ints:
    """Along the last axis, 1 plus the number of `rivals` with a higher score."""
    if scores.ndim == 1:
        return 1 + np.searchsorted(np.sort(-scores[rivals]), -scores)
    order = np.argsort(-scores, axis=-1)
    ranks = np.empty(scores.shape, np.int64)
    np.put_along_axis(ranks, order, 1 + np.cumsum(rivals[order], axis=-1) - rivals[order], -1)
    return ranks


def discrete_summary(draws: Floats | Ints, probability: float) -> Floats:
    """The median and an equal-tailed interval along the first axis, as values that occurred."""
    levels = [0.5, *equal_tails(probability)]
    return np.asarray(np.quantile(draws, levels, axis=0, method="inverted_cdf"))


def kendall_tau(first: Floats, second: Floats) -> Floats:
    """Kendall's τ-b between matching rows. NaN where a row is all tied."""
    first, second = (np.array(x, float, order="C") for x in np.broadcast_arrays(first, second))
    if first.shape[1] > 5000:
        from scipy.stats import kendalltau

        return np.array([kendalltau(x, y).statistic for x, y in zip(first, second, strict=True)])
    return _tau(first, second)


@vector_kernel
def _tau(first: Floats, second: Floats) -> Floats:
    taus = np.empty(len(first))
    for row in range(len(first)):
        x, y = first[row], second[row]
        agree = untied_x = untied_y = 0.0
        for i in range(len(x)):
            for j in range(i):
                a = np.float64(x[i] > x[j]) - np.float64(x[i] < x[j])
                b = np.float64(y[i] > y[j]) - np.float64(y[i] < y[j])
                agree += a * b
                untied_x += a * a
                untied_y += b * b
        taus[row] = agree / np.sqrt(untied_x * untied_y)
    return taus
