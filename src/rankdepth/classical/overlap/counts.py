"""Count the items that the tops of two lists share, and what chance would give.

Ties count as they would on average if each list broke them at random.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, gammaln

from rankdepth.arrays import Floats, Ints, equal_tails
from rankdepth.data.rankings import Rankings


class Spans(NamedTuple):
    """For each item of one list, the places after `start` and up to `stop` that it may hold."""

    start: Ints
    stop: Ints

    @classmethod
    def of(cls, rankings: Rankings, row: int) -> "Spans":
        """The spans of the items in the list with this `row`."""
        ahead = rankings.ahead[row]
        stop = ahead + np.bincount(ahead)[ahead]
        return cls(ahead, np.where(ahead >= rankings.n_ranked[row], rankings.n_items, stop))

    def reversed(self, n_items: int) -> "Spans":
        """The items' spans when the list is read from its bottom."""
        return Spans(n_items - self.stop, n_items - self.start)


def deepest(rankings: Rankings) -> int:
    """The greatest depth at which every list's top is known."""
    return min(rankings.n_ranked) if rankings.partial else rankings.n_items


def shared_by_depth(first: Spans, second: Spans, depth: int) -> Floats:
    """The count shared at each depth from 1 on.

    An item's chance of being in one top is a ramp in the depth, so its chance of being in both is
    a quadratic, then a line, and then 1. The coefficients of these pieces are summed.
    """
    late = first.stop > second.stop
    start = np.maximum(first.start, second.start)
    stop = np.maximum(first.stop, second.stop)
    bend = np.maximum(np.minimum(first.stop, second.stop), start + 1)
    a, b = first.start.astype(float), second.start.astype(float)
    area = (first.stop - a) * (second.stop - b)
    own = np.where(late, a, b)
    pieces = [
        (start + 1, bend, [a * b / area, -(a + b) / area, 1 / area]),
        (bend, stop, [-own / (stop - own), 1 / (stop - own)]),
        (stop, np.full_like(stop, depth + 1), [np.ones(len(a))]),
    ]
    depths = np.arange(depth + 2.0)
    total = np.zeros(depth + 2)
    for low, high, coefficients in pieces:
        low, high = np.minimum(low, depth + 1), np.minimum(high, depth + 1)
        some = low < high
        for power, values in enumerate(coefficients):
            steps = [np.bincount(at[some], values[some], depth + 2) for at in (low, high)]
            total += (steps[0] - steps[1]).cumsum() * depths**power
    return np.asarray(np.clip(total, 0, depths)[1:-1].round(6))


def chance_band(n_items: int, depth: Ints, probability: float) -> Floats:
    """The low and the high end of what unrelated lists share, by depth.

    The count is hypergeometric. Past 400 depths, it is interpolated between those of a grid.
    """
    grid = depth
    if len(depth) > 400:
        grid = np.concatenate([np.geomspace(1, depth[-1], 250), np.linspace(1, depth[-1], 150)])
        grid = np.unique(grid.round()).astype(np.int64)
    ends = []
    for own in grid.tolist():
        mean = own * own / n_items
        reach = int(8 * np.sqrt(mean)) + 12
        count = np.arange(
            max(int(mean) - reach, 2 * own - n_items, 0), min(int(mean) + reach, own) + 1
        )
        log_pmf = (
            -gammaln(count + 1)
            - 2 * gammaln(own - count + 1)
            - gammaln(n_items - 2 * own + count + 1)
        )
        cumulative = np.exp(log_pmf - log_pmf.max()).cumsum()
        ends.append(
            count[np.searchsorted(cumulative / cumulative[-1], equal_tails(probability))] - mean
        )
    return np.round(
        [np.interp(depth, grid, own) + depth**2 / n_items for own in np.transpose(ends)]
    )


def chance_of_sharing(count: float, depth: int, n: int) -> float:
    """P(two unrelated lists of n items share at least `count` of their top `depth`)."""

    def log_ways(total: Any, taken: Any) -> Any:
        return -np.log1p(total) - betaln(total - taken + 1, taken + 1)

    # The hypergeometric terms beyond ten standard deviations add nothing.
    first = max(count, 2 * depth - n, 0)
    shared = np.arange(first, min(max(first, depth**2 / n) + 10 * np.sqrt(depth) + 10, depth + 0.5))
    ways = log_ways(depth, shared) + log_ways(n - depth, depth - shared) - log_ways(n, depth)
    return float(np.exp(ways).sum())
