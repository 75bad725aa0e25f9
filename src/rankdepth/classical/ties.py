"""Break ties at random, for the classical rules, which need strict orders."""

from collections.abc import Iterator, Sequence

import numpy as np

from rankdepth.arrays import Ints
from rankdepth.data.penalties import penalties_between
from rankdepth.data.rankings import Rankings

N_BREAKINGS = 15


def strict_ranks(pair: Rankings, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """The listed items' ranks from 0 to n − 1 in both lists: once, or for each breaking of ties.

    Items that neither list names only leave gaps in the ranks, so they cost nothing.
    """
    if not pair.partial and not pair.tied_share.any():
        yield pair.ahead[0], pair.ahead[1]
        return
    rng = np.random.default_rng(seed)
    # One unlisted item is kept, since it holds the last place of a list that ranks all the rest.
    count = min(len(pair.items) + 1, pair.n_items)
    for _ in range(N_BREAKINGS):
        ranks = np.empty((2, count), np.int64)
        for strict, ahead, n_ranked in zip(ranks, pair.ahead, pair.n_ranked, strict=True):
            places = np.arange(count)
            if count < pair.n_items:
                tail = rng.choice(pair.n_items - n_ranked, count - n_ranked, replace=False)
                places[n_ranked:] = n_ranked + np.sort(tail)
            keys = np.append(ahead, np.full(count - len(ahead), n_ranked)) * count
            strict[np.argsort(keys + rng.permutation(count))] = places
        yield ranks[0], ranks[1]


def strict_penalties(reference: Ints, other: Ints) -> Ints:
    """The penalties of `strict_ranks`. They hold down to the first gap in the other's ranks."""
    if max(reference.max(), other.max()) < len(reference):
        return penalties_between(reference, other)
    order = np.argsort(other)
    listed = np.argsort(np.argsort(reference))
    return penalties_between(listed, np.argsort(order)) + (reference - listed)[order[:-1]]


def median_breaking(depths: Sequence[int]) -> int:
    """Which breaking gave the median depth. A result shows that one, and not a lucky one."""
    return int(np.argsort(depths, kind="stable")[len(depths) // 2])
