"""Set each list against its reference: one named list, the other of two, or a consensus."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rankdepth.arrays import Floats, Ints, count_ahead
from rankdepth.data.penalties import Stages, observe_stages
from rankdepth.data.rankings import Rankings

CONSENSUS = "consensus"
BOTH = "both"


def with_references(
    rankings: Rankings, reference: str | None, apart: Collection[str] = ()
) -> list[Rankings]:
    """For each list that gets a depth, a pair in which its reference comes first.

    `reference` is a list's name, `BOTH`, or None for the consensus of the other lists. Those that
    are `apart` count in no consensus. The items keep their order.
    """
    rows = range(len(rankings.names))
    if reference is None:
        return [_with_consensus(rankings, row, apart) for row in rows]
    if reference not in rankings.names:
        return [in_rows(rankings, [0, 1]), in_rows(rankings, [1, 0])]
    first = rankings.names.index(reference)
    return [in_rows(rankings, [first, row]) for row in rows if row != first]


def stages_of(pair: Rankings) -> Stages:
    """The second list's picks against the first."""
    return observe_stages(
        pair.ahead[0], pair.ahead[1], pair.n_items, (pair.n_ranked[0], pair.n_ranked[1])
    )


def in_rows(rankings: Rankings, rows: list[int]) -> Rankings:
    """Some of the lists. Unlike `select`, this leaves the items in their order."""
    return replace(
        rankings,
        names=tuple(rankings.names[row] for row in rows),
        ahead=rankings.ahead[rows],
        n_ranked=tuple(rankings.n_ranked[row] for row in rows),
        values=None if rankings.values is None else rankings.values[rows],
        partly=None,
    )


def log_rank_product(rankings: Rankings, rows: list[int]) -> Floats:
    """The mean log rank of each item in these lists. Tied items get their middle rank."""
    total = np.zeros(len(rankings.items), np.int64)
    for row in rows:
        ahead: Ints = rankings.ahead[row]
        sizes = np.bincount(ahead)[ahead]
        sizes[ahead == rankings.n_ranked[row]] = rankings.n_items - rankings.n_ranked[row]
        # Summing whole numbers keeps the result free of the order of the lists.
        total += np.round(np.log(ahead + (sizes + 1) / 2) * 2**36).astype(np.int64)
    return total / 2**36 / len(rows)


def _with_consensus(rankings: Rankings, row: int, apart: Collection[str]) -> Rankings:
    """A list is left out of its own consensus, since noise would agree with itself."""
    others = [i for i, name in enumerate(rankings.names) if i != row and name not in apart]
    consensus = count_ahead(log_rank_product(rankings, others))
    named = np.any([rankings.ahead[i] < rankings.n_ranked[i] for i in others], axis=0)
    name = rankings.names[row]
    return replace(
        rankings,
        names=(f"consensus without {name}", name),
        ahead=np.array([consensus, rankings.ahead[row]]),
        n_ranked=(int(named.sum()), rankings.n_ranked[row]),
        values=None,
        partly=None,
    )
