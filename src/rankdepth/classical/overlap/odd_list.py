"""Whether one of three or more lists agrees less with the rest than they do with each other."""

import numpy as np
from scipy.special import ndtri

from rankdepth.classical.overlap.counts import Spans, deepest
from rankdepth.data.rankings import Rankings
from rankdepth.errors import listing

#: The chance of naming an odd list when all are alike.
_ODD_LEVEL = 0.05
#: The least shortfall in correlation that is worth a name, as a share of the others'.
_MATTERS = 0.1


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
