"""The multistage model of Fligner and Verducci (1988): penalties, orders and their distribution.

A rank here is the number of items that a list puts strictly ahead, so tied items share one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rankdepth.arrays import Bools, Floats, Ints, count_ahead, kernel
from rankdepth.errors import InputError


class Stages(NamedTuple):
    """What is known of each stage: its penalty is one of the `width` values from `low` up."""

    item: Ints
    low: Ints
    width: Ints
    remaining: Ints
    #: False inside a run of tied picks, where a depth has no meaning.
    ends_tie: Bools
    #: How many items the reference ranks. It cannot show agreement any deeper.
    reach: int

    @property
    def places(self) -> Floats:
        """Where in the list each stage lies. Tied picks share the middle of their run."""
        tie = np.cumsum(self.ends_tie) - self.ends_tie
        return (np.bincount(tie, np.arange(1, len(tie) + 1)) / np.bincount(tie))[tie]

    @property
    def shares(self) -> Floats:
        """The two ends of each penalty's interval, as shares u of the items that remain."""
        return np.array([self.low, self.low + self.width]) / self.remaining

    @property
    def last(self) -> int:
        """The deepest stage at which the two lists can show agreement."""
        return max(min(len(self.low), self.reach), 1)


def observe_stages(reference: Ints, other: Ints, n_items: int, n_ranked: tuple[int, int]) -> Stages:
    """Follow the other list's picks, down to its unranked tail.

    A tie or an unranked tail in the reference censors a penalty to an interval, which is exact.
    Tied picks all face the items that remained before the first of them (Breslow's rule). So
    nothing is drawn at random, and names and row order play no part.
    """
    order = np.lexsort((reference, other))
    order = order[other[order] < n_ranked[1]]
    ends_tie = np.diff(other[order], append=n_items) > 0
    counts = np.bincount(reference, minlength=len(reference) + 1)
    counts[n_ranked[0]] += n_items - len(reference)
    low, width, remaining = _count_ahead(reference[order], ends_tie, counts)
    return Stages(order, low, width, remaining, ends_tie, n_ranked[0])


def penalties(order: ArrayLike) -> Ints:
    """The n − 1 penalties of an order of 0 … n − 1, against the reference 0, 1, 2, …

    Parameters
    ----------
    order : array_like
        Each of 0 … n − 1 once, best first.

    Returns
    -------
    ndarray
        For each pick, how many remaining items the reference puts ahead of it.

    Examples
    --------
    >>> penalties([2, 0, 3, 1]).tolist()
    [2, 0, 1]
    """
    picks = np.asarray(order)
    if picks.ndim != 1 or not np.array_equal(np.sort(picks), np.arange(len(picks))):
        raise InputError("An order must hold each of 0 … n − 1 once.")
    return penalties_between(picks.astype(np.int64), np.arange(len(picks)))


def penalties_between(reference: Ints, other: Ints) -> Ints:
    """The penalties of one list against another, from their ranks without ties."""
    order = np.empty_like(reference)
    order[other] = reference
    ones = np.ones_like(order)
    return _count_ahead(order, ones > 0, ones)[0][:-1]


def order_from_penalties(penalty: ArrayLike) -> Ints:
    """The order of 0 … n − 1 that has these n − 1 penalties.

    Parameters
    ----------
    penalty : array_like
        For each stage j, a whole number from 0 to n − j.

    Returns
    -------
    ndarray
        The items, best first.

    Examples
    --------
    >>> order_from_penalties([2, 0, 1]).tolist()
    [2, 0, 3, 1]
    """
    values = np.append(penalty, 0)
    if np.any((values < 0) | (values % 1 != 0) | (values >= np.arange(len(values), 0, -1))):
        raise InputError("The penalty of stage j must be a whole number from 0 to n − j.")
    return _pick(values.astype(np.int64))


def stage_logpmf(penalty: ArrayLike, theta: ArrayLike, remaining: ArrayLike) -> Floats:
    """log P(V = penalty). θ = 0 is uniform, and θ = ∞ always gives 0.

    Parameters
    ----------
    penalty : array_like
        The value of V.
    theta : array_like
        How strongly small penalties are favoured.
    remaining : array_like
        How many items are left to pick from.

    Returns
    -------
    ndarray
        The log probabilities, broadcast over the arguments.

    Examples
    --------
    >>> np.exp(stage_logpmf([0, 1], np.log(3), 2)).round(2).tolist()
    [0.75, 0.25]
    """
    v, t, m = np.broadcast_arrays(*(np.asarray(a, float) for a in (penalty, theta, remaining)))
    possible = (v >= 0) & (v < m) & ((v == 0) | (t < np.inf))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(possible, interval_logp(v, np.minimum(t, 1e100), m, 1), -np.inf)


def interval_logp(penalty: Any, theta: Any, remaining: Any, width: Any, xp: Any = np) -> Any:
    """log P(penalty ≤ V < penalty + width). θ = 0 is uniform, and `xp` may be PyTensor."""
    theta = xp.maximum(theta, np.float64(1e-100))
    inside, whole = (xp.log(-xp.expm1(-theta * count)) for count in (width, remaining))
    return inside - whole - theta * penalty


def draw_penalties(theta: Any, remaining: Any, rng: np.random.Generator, size: Any = None) -> Ints:
    """Draw penalties by inverting their distribution function."""
    uniform = rng.random(size or np.broadcast(theta, remaining).shape)
    with np.errstate(invalid="ignore", divide="ignore"):
        geometric = -np.log1p(uniform * np.expm1(-theta * remaining)) / theta
    value = np.where(theta > 0, geometric, uniform * remaining)
    return np.minimum(value, remaining - 1).astype(np.int64)


def _count_ahead(picks: Ints, ends_tie: Bools, counts: Ints) -> tuple[Ints, Ints, Ints]:
    """`counts` has the number of items at each rank of the reference."""
    tie = np.cumsum(ends_tie) - ends_tie
    remaining = counts.sum() - np.searchsorted(tie, tie)
    low, width = np.empty_like(picks), np.empty_like(picks)
    # With each tie's picks put worst first, none of them is ahead of a later one.
    at = np.arange(len(picks)) if ends_tie.all() else np.lexsort((-picks, tie))
    own = picks[at]
    key = (picks * len(picks) + tie)[at]
    low[at] = (np.cumsum(counts) - counts)[own] - _smaller_before(own)
    gone = count_ahead(key) - count_ahead(own) if counts.max() > 1 else 0
    width[at] = counts[own] - gone
    return low, width, remaining


def _smaller_before(values: Ints) -> Ints:
    """For each value, how many earlier ones are smaller: a stable sort, a bit at a time."""
    place = np.arange(len(values), dtype=np.int32)
    # Equal values get falling ranks, so that none counts as smaller than a later one.
    ranks = np.empty_like(place)
    ranks[len(values) - 1 - np.argsort(values[::-1], kind="stable")] = place
    own = ranks.copy()
    found = np.zeros_like(place)
    for bit in reversed(range(len(values).bit_length())):
        # Those that share the higher bits stand together, from the least of their ranks on.
        high = (own >> bit) & 1
        start = own >> (bit + 1) << (bit + 1)
        ones = np.cumsum(high, dtype=np.int32) - high - (start >> 1)
        zeros = place - start - ones
        to = start + np.where(high, (1 << bit) + ones, zeros)
        own[to] = own.copy()
        found[to] = found + high * zeros
    return found[ranks].astype(np.int64)


@kernel
def _pick(penalty: Ints) -> Ints:
    """Find each pick in a Fenwick tree of the items that remain."""
    nodes = np.arange(len(penalty) + 1)
    order = np.empty_like(penalty)
    tree = nodes & -nodes
    top = 1 << int(np.log2(len(penalty)))
    for stage in range(len(penalty)):
        ahead = penalty[stage]
        rank = 0
        step = top
        while step:
            if rank + step < len(tree) and tree[rank + step] <= ahead:
                rank += step
                ahead -= tree[rank]
            step >>= 1
        order[stage] = rank
        node = rank + 1
        while node < len(tree):
            tree[node] -= 1
            node += node & -node
    return order
