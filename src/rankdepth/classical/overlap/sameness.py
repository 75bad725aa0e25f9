"""Whether two lists are so alike that they must come from the same measurements."""

import numpy as np

from rankdepth.data.penalties import observe_stages
from rankdepth.data.rankings import Rankings

#: Independent replicates hardly reach this correlation of ranks among their middling items.
_SAME = 0.9
_LEAST_ITEMS = 100

MEANING = (
    "The lists keep nearly the same order even among middling items, as two analyses of the same "
    "data do. If they are that, it shows that the methods agree, and not that any item replicates."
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
