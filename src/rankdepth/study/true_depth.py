"""The true depth of simulated scores, from their joint distribution given the items in hand.

A stage's agreement is the most by which its picks pass a cut in the reference more often than the
items that remain. For two lists that is worked out, since a count of even a million items would be
as noisy as a fit is.
"""

from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import ndtr, ndtri, roots_hermitenorm

from rankdepth.arrays import Floats
from rankdepth.data.agreement import depth_of

#: Where many lists' depths must be counted, the items are copied at most so often, and to so many.
_MOST_COPIES = 100
_MOST_SCORES = 500_000


def shares_of_items(n_items: int) -> Floats:
    """The shares of a list, from its top, at which a joint distribution is tabulated."""
    return np.union1d(np.geomspace(0.5 / n_items, 1, 150), np.linspace(0, 1, 51))


def depth_of_pair(both_above: Floats, n_items: int) -> int:
    """The mean depth of a pair's two directions, as `bayes_depth` pools them.

    The table has P(both scores lie above their cuts), for cuts that fall from +∞ to −∞.
    """
    return round((_depth(both_above, n_items) + _depth(both_above.T, n_items)) / 2)


def depth_of_shifts(shift: Floats, noise: Any, correlation: float = 0.0) -> int:
    """For scores that are a shift, by item and list, plus noise with a Gaussian copula."""
    if len(shift) < 2:
        return 0
    if shift.shape[1] > 2:
        return _counted(shift, noise, correlation)
    # Items whose shifts are nearly the same count as one kind.
    scale = noise.ppf(0.75) - noise.ppf(0.25)
    kind = np.unique(np.round(shift / scale * 15) @ [1, 2**24], return_inverse=True)[1]
    count = np.bincount(kind)
    common, weights = roots_hermitenorm(25 if correlation > 0 else 1)
    above = []
    for column in shift.T:
        means = np.bincount(kind, column) / count
        normal = -ndtri(noise.sf(_cuts(means, count, noise) - means[:, None]))
        given = (np.sqrt(correlation) * common[:, None, None] - normal) / np.sqrt(1 - correlation)
        above.append(ndtr(given).reshape(-1, normal.shape[1]))
    chances = np.outer(weights / weights.sum(), count / count.sum()).ravel()
    return depth_of_pair(above[0].T * chances @ above[1], len(shift))


def _cuts(means: Floats, count: Any, noise: Any) -> Floats:
    """Scores that are close in rank, and close in themselves where a gap parts the items."""
    n = count.sum()
    even = np.linspace(means.max() + noise.isf(0.1 / n), means.min() + noise.ppf(0.005), 300)
    share = noise.sf(even[:, None] - means) @ count / n
    by_rank = np.interp(shares_of_items(n), share, even)
    return np.concatenate([[np.inf], np.union1d(even[::2], by_rank)[::-1], [-np.inf]])


def _depth(both_above: Floats, n_items: int, smoothing: int = 1) -> int:
    """Rows are the cuts of the list that picks."""
    picked = np.diff(both_above, axis=0)
    left = both_above[-1] - both_above[:-1]
    kept = picked[:, -1] > 1e-13
    left = (left - picked / 2)[kept]
    picked = picked[kept]
    excess = picked / picked[:, -1:] - left / left[:, -1:]
    # In a table of counts, one row's own best cut would follow its noise.
    best = uniform_filter1d(excess, smoothing, axis=0, mode="nearest").argmax(axis=1)
    middle = n_items * (picked[:, -1].cumsum() - picked[:, -1] / 2) + 0.5
    stage = np.unique(np.clip(np.append(1, [middle // 1, middle // 1 + 1]), 1, n_items - 1))
    agreement = np.interp(stage, middle, excess[np.arange(len(excess)), best])
    return int(depth_of(stage.astype(np.int64), agreement[None])[0])


def _counted(shift: Floats, noise: Any, correlation: float) -> int:
    """The median depth of three or more lists, each against the rest, in copies with new noise."""
    n = len(shift)
    rng = np.random.default_rng(0)
    grid = np.linspace(-5.5, 5.5, 1101)
    scores = np.tile(shift, (int(np.clip(_MOST_SCORES // n, 1, _MOST_COPIES)), 1))
    normal = np.sqrt(correlation) * rng.normal(size=(len(scores), 1))
    normal = normal + np.sqrt(1 - correlation) * rng.normal(size=scores.shape)
    log_ranks = np.log1p(_ranks(-(scores + np.interp(normal, grid, noise.ppf(ndtr(grid))))))
    edges = shares_of_items(n) * len(scores)
    depths = []
    for own in log_ranks.T:
        pair = _ranks(np.column_stack([own, log_ranks.sum(axis=1) - own]))
        table = np.pad(np.histogramdd(pair, [edges, edges])[0], (1, 0)) / len(scores)
        depths.append(_depth(table.cumsum(axis=0).cumsum(axis=1), n, smoothing=5))
    return round(np.median(depths))


def _ranks(keys: Floats) -> Floats:
    ranks = np.empty_like(keys)
    np.put_along_axis(ranks, keys.argsort(axis=0), np.arange(len(keys))[:, None], axis=0)
    return ranks
