"""Wilcoxon's signed-rank test, exact with zeros and ties, and Holm's correction."""

from functools import lru_cache

import numpy as np
from scipy.special import bdtr, ndtr

from rankdepth.arrays import Floats

#: Past so many gaps of unequal sizes, the normal approximation is within 0.0002 of the exact p.
_MOST_EXACT = 500
#: Gaps that differ by less than this share of their scores are equal.
_TOLERANCE = 1e-12


def signed_rank_p(first: Floats, second: Floats) -> float:
    """The two-sided p over all signs of the gaps. Zero gaps are left out, as Wilcoxon did."""
    gaps = first - second
    slack = _TOLERANCE * np.maximum(np.abs(first), np.abs(second))
    kept = np.flatnonzero(np.abs(gaps) > slack)
    kept = kept[np.argsort(np.abs(gaps[kept]))]
    sizes = np.abs(gaps[kept])
    slack = slack[kept]
    up = gaps[kept] > 0
    n = len(kept)
    starts = np.flatnonzero(np.append(True, np.diff(sizes) > np.maximum(slack[1:], slack[:-1])))
    if len(starts) == 1:
        return float(min(2 * bdtr(min(up.sum(), n - up.sum()), n, 0.5), 1))
    stops = np.append(starts[1:], n)
    doubled = np.repeat(starts + stops + 1, stops - starts)
    least = min(doubled[up].sum(), doubled[~up].sum())
    if n > _MOST_EXACT:
        return float(2 * ndtr((2 * least - doubled.sum()) / np.sqrt(doubled @ (1.0 * doubled))))
    return float(min(2 * _lower_half(tuple(doubled.tolist()))[least], 1))


def holm(p: Floats) -> Floats:
    """Holm's corrected p-values, in the same order."""
    order = np.argsort(p)
    return np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)[
        order.argsort()
    ]


@lru_cache(maxsize=16)
def _lower_half(doubled: tuple[int, ...]) -> Floats:
    """P(the doubled ranks with a plus sum to at most each number), up to half of their total."""
    counts = np.zeros(sum(doubled) // 2 + 1)
    reach = 0
    counts[0] = 1
    for rank in doubled:
        reach = min(reach + rank, len(counts) - 1)
        counts[rank : reach + 1] += counts[: max(reach + 1 - rank, 0)].copy()
    return np.cumsum(counts) / 2.0 ** len(doubled)
