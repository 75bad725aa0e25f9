"""Whether the items at one list's top lie at the other's top, at its bottom, or at either."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln

from rankdepth.classical.overlap.counts import Spans, deepest, shared_by_depth
from rankdepth.data.rankings import Rankings

#: The chance, over all depths that are tried, of a finding in unrelated lists.
_LEVEL = 0.001


class Direction(NamedTuple):
    """What two lists show at the depth where they show it most clearly."""

    #: "opposed", "unsigned", "alike", or "" for nothing beyond chance.
    finding: str
    depth: int
    #: The count in both tops, and that in one's top and the other's bottom.
    shared: float
    crossed: float
    chance: float


def direction(rankings: Rankings, first: int, second: int) -> Direction:
    """Compare two lists' tops with each other, and with each other's bottoms."""
    n = rankings.n_items
    own = [Spans.of(rankings, row) for row in (first, second)]
    most = max(min(deepest(rankings), n // 4), 1)
    depth = np.unique(np.geomspace(min(5, most), most, 12).round()).astype(np.int64)
    shared = shared_by_depth(own[0], own[1], most)[depth - 1]
    chance = depth**2 / n
    crossings = [shared_by_depth(a, b.reversed(n), most)[depth - 1] for a, b in (own, own[::-1])]
    crossed = np.zeros(len(depth)) if rankings.partial else np.mean(crossings, axis=0)
    sd = np.sqrt(chance * (1 - depth / n) ** 2 + 1)
    alike, against = (
        np.vectorize(chance_of_sharing)(np.floor(count), depth, n) < _LEVEL / len(depth)
        for count in (shared, crossed)
    )
    at = int(np.argmax(((crossed if against.any() else shared) - chance) / sd))
    finding = "alike" if alike.any() else ""
    if against.any() and 3 * (crossed - chance)[at] >= (shared - chance)[at]:
        mixed = alike[at] and 3 * (shared - chance)[at] >= (crossed - chance)[at]
        finding = "unsigned" if mixed else "opposed"
    return Direction(finding, int(depth[at]), shared[at], crossed[at], chance[at])


def chance_of_sharing(count: float, depth: int, n: int) -> float:
    """P(two unrelated lists of n items share at least `count` of their top `depth`)."""

    def log_ways(total: Any, taken: Any) -> Any:
        return -np.log1p(total) - betaln(total - taken + 1, taken + 1)

    # The hypergeometric terms beyond ten standard deviations add nothing.
    first = max(count, 2 * depth - n, 0)
    shared = np.arange(first, min(max(first, depth**2 / n) + 10 * np.sqrt(depth) + 10, depth + 0.5))
    ways = log_ways(depth, shared) + log_ways(n - depth, depth - shared) - log_ways(n, depth)
    return float(np.exp(ways).sum())
