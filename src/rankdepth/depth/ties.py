"""Break ties at random, for the classical rules, which need strict orders."""

from collections.abc import Iterator, Sequence

import numpy as np

from rankdepth.arrays import Ints
from rankdepth.data.rankings import Rankings

N_BREAKINGS = 15


def strict_ranks(pair: Rankings, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """Both lists' ranks from 0 to n − 1: once, or once for each independent breaking of ties."""
    if not pair.partial and not pair.tied_share.any():
        yield pair.ahead[0], pair.ahead[1]
        return
    rng = np.random.default_rng(seed)
    unlisted = pair.n_items - len(pair.items)
    for _ in range(N_BREAKINGS):
        ranks = np.empty((2, pair.n_items), np.int64)
        for strict, ahead, n_ranked in zip(ranks, pair.ahead, pair.n_ranked, strict=True):
            keys = np.append(ahead, np.full(unlisted, n_ranked)) * pair.n_items
            strict[np.argsort(keys + rng.permutation(pair.n_items))] = np.arange(pair.n_items)
        yield ranks[0], ranks[1]


def median_breaking(depths: Sequence[int]) -> int:
    """Which breaking gave the median depth. A result shows that one, and not a lucky one."""
    return int(np.argsort(depths, kind="stable")[len(depths) // 2])
