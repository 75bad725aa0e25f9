"""Look at the far end of the lists, and cut it off where it agrees.

When both lists send the same items to the bottom, picks from the middle look better than chance,
and the more so the nearer the bottom they are. So agreement that has fallen rises again. All of
this is counted, and no model is fitted for it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from rankdepth.arrays import Floats, Ints
from rankdepth.data.agreement import HALF, counted_agreement, counts_below
from rankdepth.data.rankings import Rankings
from rankdepth.data.references import stages_of

_LEAST_ITEMS = 40
#: A rise counts from so many standard errors, which about 1 in 200 unrelated pairs reach.
_CLEAR = 4.0


class Cut(NamedTuple):
    """Lists without their far end."""

    lists: Rankings
    #: The place of each of their items among those of the whole lists.
    kept: Ints
    #: How many of the last places count as unranked. It is 0 if nothing was cut.
    places: int


class _Windows(NamedTuple):
    start: Ints
    stop: Ints
    agreement: Floats
    #: 1 less twice the mean u, which shows a change sooner than agreement does.
    lean: Floats
    lean_error: Floats


def without_far_end(lists: Rankings, places: int | None = None) -> Cut:
    """The lists down to where the first two begin to agree again, without what they share there.

    They become top-k lists, of fewer items. `places` repeats an earlier cut.
    """
    places = _far_places(lists) if places is None else places
    if not places:
        return uncut(lists)
    n = lists.n_items
    # A tie that spans the cut falls below it.
    n_ranked = np.array([row[row <= n - places].max() for row in lists.ahead])
    below = lists.ahead >= n_ranked[:, None]
    first, second = n - n_ranked[:2]
    shared, kept = np.sum(below[0] & below[1]), np.flatnonzero(~below.all(axis=0))
    # So many items, were they last in both lists, would leave the rest to share only by chance.
    gone = (shared * n - first * second) / max(n - first - second + shared, 1)
    if gone < 1 or n_ranked.min() < _LEAST_ITEMS // 4:
        return uncut(lists)
    top = replace(
        lists,
        items=lists.items[kept],
        ahead=np.minimum(lists.ahead, n_ranked[:, None])[:, kept],
        n_ranked=tuple(n_ranked.tolist()),
        n_items=max(n - round(gone), len(kept)),
        partial=True,
        values=None if lists.values is None else lists.values[:, kept],
        partly=None,
    )
    return Cut(top, kept, places)


def uncut(lists: Rankings) -> Cut:
    """The lists as they are."""
    return Cut(lists, np.arange(len(lists.items)), 0)


def agrees_at_far_end(pair: Rankings) -> bool:
    """Whether the far end has an agreement of its own, which is worth a fit."""
    if pair.partial or pair.n_items < _LEAST_ITEMS:
        return False
    if _far_places(pair):
        return True
    far = without_far_end(pair.reversed()).lists
    if _passes_the_middle(pair):
        # The far end is only the last part of one long stretch of agreement.
        return False
    if _most_at_top(pair) > 0 and not far.partial and _passes_the_middle(far):
        # The items that a long head leaves over are the same in both lists.
        return False
    # Correlated scores agree a little at both ends. That is news only if the near end has nothing.
    return _most_at_top(far) > (2.5 if _most_at_top(pair) > 0 else 0)


def _passes_the_middle(pair: Rankings) -> bool:
    """Whether agreement nowhere in the first half lies clearly below a half."""
    windows = _windows(pair)
    # A share of so many picks has a standard error of at most half of this.
    margin = 1 / np.sqrt(windows.stop - windows.start)
    return bool(np.all((windows.agreement + margin >= HALF)[windows.start < pair.n_items / 2]))


def _most_at_top(pair: Rankings) -> float:
    """By how many standard errors the first picks' agreement passes a half, at the best depth."""
    stages = stages_of(pair)
    picks = np.unique(np.geomspace(1, len(stages.low), 30).round()).astype(np.int64)
    agreement, error = counted_agreement(counts_below(stages, picks), picks)
    beyond_chance = 2 * agreement * np.sqrt(picks) > _CLEAR
    return float(np.max((agreement - HALF) / error, where=beyond_chance, initial=-np.inf))


def _far_places(lists: Rankings) -> int:
    """How far from the end agreement is halfway up its rise, or 0 if it does not rise."""
    n = lists.n_items
    if lists.partial or n < _LEAST_ITEMS or lists.n_ranked[1] < n / 2:
        return 0
    start, stop, agreement, lean, error = _windows(lists)
    middle = (start + stop) / 2
    possible = (stop[:, None] <= start) & (agreement[:, None] < HALF) & (middle > n / 2)
    # In opposed lists the lean may rise towards 0, which is no agreement.
    rise = (lean - np.maximum(lean, 0)[:, None]) / np.hypot(error, error[:, None]) * possible
    if rise.max() < _CLEAR:
        return 0
    valley, top = np.unravel_index(rise.argmax(), rise.shape)
    later = np.arange(len(start)) >= top
    peak = int(np.argmax(np.where(later, lean - 2 * error, -np.inf)))
    halfway = (lean[valley] + lean[peak]) / 2
    last_low = valley + np.flatnonzero(lean[valley : peak + 1] <= halfway).max(initial=0)
    return int(n - middle[last_low])


def _windows(lists: Rankings) -> _Windows:
    """The second list's picks in overlapping windows, which narrow towards both ends."""
    stages = stages_of(lists)
    n, reach = len(stages.low), np.log(max(len(stages.low), 8) / 4)
    ends = np.unique(np.append(np.ceil(n * expit(np.linspace(-reach, reach, 41))), n))
    edges = np.append(0, ends).astype(np.int64)
    below = counts_below(stages, edges[1:])
    below, span = np.vstack([0 * below[:1], below]), min(3, len(ends))
    picks = edges[span:] - edges[:-span]
    agreement = counted_agreement(below[span:] - below[:-span], picks)[0]
    lean = 1 - stages.shares.sum(axis=0)
    sums = np.array([np.append(0, x.cumsum())[edges] for x in (lean, lean**2)])
    mean, square = (sums[:, span:] - sums[:, :-span]) / picks
    # A few picks' own variance is no guide, so it starts from that of uniform ones.
    variance = (picks * (square - mean**2) + 10 / 3) / (picks + 10)
    return _Windows(edges[:-span], edges[span:], agreement, mean, np.sqrt(variance / picks))
