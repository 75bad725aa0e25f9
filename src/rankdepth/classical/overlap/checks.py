"""Check lists by their ranks alone: for opposed ends, for an odd one out, and for sameness."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from rankdepth.classical.overlap.counts import Spans, chance_of_sharing, deepest, shared_by_depth
from rankdepth.data.penalties import observe_stages
from rankdepth.data.rankings import Rankings
from rankdepth.errors import listing

#: The chance, over all depths that are tried, of a finding in unrelated lists.
_LEVEL = 0.001

#: The chance of naming an odd list when all are alike.
_ODD_LEVEL = 0.05
#: The least shortfall in correlation that is worth a name, as a share of the others'.
_MATTERS = 0.1

#: Independent replicates hardly reach this correlation of ranks among their middling items.
_SAME = 0.9
_LEAST_ITEMS = 100
#: What it means that two lists are `nearly_same`.
MEANING = (
    "The lists keep nearly the same order even among middling items, as two analyses of the same "
    "data do. If they are that, it shows that the methods agree, and not that any item replicates."
)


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


def odd_list(rankings: Rankings) -> tuple[str, float, float] | None:
    """Its name, its mean top-weighted correlation with the others, and theirs among themselves.

    The correlation is that of log ranks. The test is of the items' own terms in the difference.
    """
    n = rankings.n_items
    count = len(rankings.names)
    if count < 3:
        return None
    middles = [np.add(*Spans.of(rankings, row)) / 2 for row in range(count)]
    # Every list is read only as far as the shortest, which would otherwise always agree least.
    places = np.column_stack([middles, np.full(count, n)])
    shortest = deepest(rankings)
    scores = -np.log(np.where(places > shortest, (shortest + n) / 2, places))
    weight = np.append(np.ones(len(rankings.items)), n - len(rankings.items)) / n
    scores -= (scores @ weight)[:, None]
    scores /= np.sqrt(scores**2 @ weight)[:, None]
    rest = scores.sum(axis=0) - scores
    own = scores * rest / (count - 1)
    among = (rest**2 - (scores**2).sum(axis=0) + scores**2) / ((count - 1) * (count - 2))
    odd = int((own @ weight).argmin())
    ours, theirs = float(own[odd] @ weight), float(among[odd] @ weight)
    error = np.sqrt((among[odd] - own[odd] - theirs + ours) ** 2 @ weight / n)
    if theirs - ours > max(-ndtri(_ODD_LEVEL / count) * error, _MATTERS * abs(theirs)):
        return rankings.names[odd], ours, theirs
    return None


def odd_sentence(rankings: Rankings) -> str:
    """A sentence that names it, or nothing."""
    if not (found := odd_list(rankings)):
        return ""
    return (
        f"{listing(found[:1])} agrees least: its top-weighted correlation with the others is "
        f"{found[1]:.2f}, where theirs with each other is {found[2]:.2f}."
    )


def nearly_same(rankings: Rankings) -> bool:
    """Whether there are two lists, which keep one order through their middle and to their end."""
    if rankings.partial or rankings.n_items < _LEAST_ITEMS or len(rankings.names) > 2:
        return False
    places = rankings.ahead / rankings.n_items
    middle = places[:, np.any(np.abs(places - 0.5) < 0.25, axis=0)]
    if not (middle.size and np.ptp(middle, axis=1).all() and np.min(np.corrcoef(middle)) > _SAME):
        return False
    # A head that covers the middle is followed by uniform picks.
    excess = []
    for a, b in ((0, 1), (1, 0)):
        counts = rankings.n_ranked[a], rankings.n_ranked[b]
        own = observe_stages(rankings.ahead[a], rankings.ahead[b], rankings.n_items, counts)
        late = (0.5 - (own.low + own.width / 2) / own.remaining)[int(0.9 * rankings.n_items) :]
        excess.append(late.sum() / np.sqrt(max(len(late), 1) / 12))
    return bool(np.mean(excess) > 3)
