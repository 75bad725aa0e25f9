"""Look at the far end of the lists, and cut it off where it agrees.

When both lists send the same items to the bottom, picks from the middle look better than chance,
and the more so the nearer the bottom they are. So agreement that has fallen rises again. All of
this is counted, and no model is fitted for it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.agreement import HALF, QUARTER, counted_agreement, counts_below
from rankdepth.data.penalties import Stages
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


class _Rise(NamedTuple):
    #: The stages that it rises from.
    start: int
    stop: int
    halfway: int


def without_far_end(lists: Rankings) -> Cut:
    """The lists down to where the first two begin to agree again, without what they share there.

    They become top-k lists, of fewer items.
    """
    n = lists.n_items
    if lists.partial or n < _LEAST_ITEMS or lists.n_ranked[1] < n / 2:
        return uncut(lists)
    stages = stages_of(lists)
    wide = _windows(stages)
    if rise := _rise(wide, wide.agreement < HALF, wide.start + wide.stop > n):
        return _cut(lists, rise)
    return _without_large_end(lists, stages) or uncut(lists)


def _without_large_end(lists: Rankings, stages: Stages) -> Cut | None:
    """A large far end lifts the middle above a half, so the middle is judged without it."""
    n = lists.n_items
    windows = _windows(stages, span=1)
    full = windows.stop - windows.start >= _LEAST_ITEMS // 4
    if not (rise := _rise(windows, full & (windows.agreement >= QUARTER), full)):
        return None
    cut = _cut(lists, rise)
    # The noise after a long head is shared too, but the lists do not agree on its order.
    lean = 1 - stages.shares.sum(axis=0)[(n + 3 * cut.lists.n_items) // 4 :]
    ordered = 3 * lean.sum() > _CLEAR * np.sqrt(3 * len(lean))
    low_middle = _counted(stages_of(cut.lists), rise.start, rise.stop)[0] < HALF
    return cut if ordered and low_middle and cut.lists.n_items >= n / 2 else None


def _cut(lists: Rankings, rise: _Rise) -> Cut:
    n = lists.n_items
    # A tie that spans the cut falls below it.
    n_ranked = np.array([row[row <= rise.halfway].max() for row in lists.ahead])
    below = lists.ahead >= n_ranked[:, None]
    # A head leaves the same items to both lists too, so the count starts after it.
    first, second = below[:2, np.all(lists.ahead[:2] >= min(rise.start, *n_ranked[:2]), axis=0)]
    shared = np.sum(first & second)
    neither = np.sum(~first & ~second)
    # So many items, were they last in both lists, would leave the rest to share only by chance.
    gone = shared - np.sum(first & ~second) * np.sum(~first & second) / max(neither, 1)
    kept = np.flatnonzero(~below.all(axis=0))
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
    return Cut(top, kept, n - rise.halfway)


def uncut(lists: Rankings) -> Cut:
    """The lists as they are."""
    return Cut(lists, np.arange(len(lists.items)), 0)


def agrees_at_far_end(pair: Rankings) -> bool:
    """Whether the far end has an agreement of its own, which is worth a fit."""
    if pair.partial or pair.n_items < _LEAST_ITEMS:
        return False
    if without_far_end(pair).places:
        return True
    far = without_far_end(pair.reversed()).lists
    near_picks, far_picks = stages_of(pair), stages_of(far)
    if _passes_the_middle(near_picks, pair.n_items):
        # The far end is only the last part of one long stretch of agreement.
        return False
    has_head = _most_at_top(near_picks) > 0
    if has_head and not far.partial and _passes_the_middle(far_picks, far.n_items):
        # The items that a long head leaves over are the same in both lists.
        return False
    # Correlated scores agree a little at both ends. That is news only if the near end has nothing.
    return _most_at_top(far_picks) > (2.5 if has_head else 0)


def _passes_the_middle(stages: Stages, n: int) -> bool:
    """Whether agreement is clearly above a half up to the middle, and nowhere clearly below."""
    windows = _windows(stages)
    # A share of so many picks has a standard error of at most half of this.
    margin = 1 / np.sqrt(windows.stop - windows.start)
    agreement, error = _counted(stages, n // 4, n // 2)
    dips = np.any((windows.agreement + margin < HALF)[windows.start < n / 2])
    return not dips and agreement - 2 * error > HALF


def _counted(stages: Stages, start: int, stop: int) -> tuple[float, float]:
    """The agreement of the picks between two stages, and its standard error."""
    stop = min(stop, len(stages.low))
    if stop <= start:
        return 0.0, 1.0
    below = counts_below(stages, np.array([start, stop] if start else [stop]))
    agreement, error = counted_agreement(below[-1] - below[:-1].sum(axis=0), stop - start)
    return float(agreement), float(error)


def _most_at_top(stages: Stages) -> float:
    """By how many standard errors the first picks' agreement passes a half, at the best depth."""
    picks = np.unique(np.geomspace(1, len(stages.low), 30).round()).astype(np.int64)
    agreement, error = counted_agreement(counts_below(stages, picks), picks)
    beyond_chance = 2 * agreement * np.sqrt(picks) > _CLEAR
    return float(np.max((agreement - HALF) / error, where=beyond_chance, initial=-np.inf))


def _rise(windows: _Windows, may_start: Bools, may_end: Bools) -> _Rise | None:
    """The clearest rise of the lean from one window to a later one, if it is beyond chance."""
    start, stop, _, lean, error = windows
    possible = (stop[:, None] <= start) & may_start[:, None] & may_end
    # In opposed lists the lean may rise towards 0, which is no agreement.
    rise = (lean - np.maximum(lean, 0)[:, None]) / np.hypot(error, error[:, None]) * possible
    if rise.max() < _CLEAR:
        return None
    valley, top = np.unravel_index(rise.argmax(), rise.shape)
    later = np.arange(len(start)) >= top
    peak = int(np.argmax(np.where(later, lean - 2 * error, -np.inf)))
    halfway = (lean[valley] + lean[peak]) / 2
    last_low = valley + np.flatnonzero(lean[valley : peak + 1] <= halfway).max(initial=0)
    return _Rise(start[valley], stop[valley], int(start[last_low] + stop[last_low] + 1) // 2)


def _windows(stages: Stages, span: int = 3) -> _Windows:
    """The picks in windows of `span` blocks, which narrow towards both ends."""
    n = len(stages.low)
    reach = np.log(max(len(stages.low), 8) / 4)
    ends = np.unique(np.append(np.ceil(n * expit(np.linspace(-reach, reach, 41))), n))
    edges = np.append(0, ends).astype(np.int64)
    below = counts_below(stages, edges[1:])
    below = np.vstack([0 * below[:1], below])
    span = min(span, len(ends))
    picks = edges[span:] - edges[:-span]
    agreement = counted_agreement(below[span:] - below[:-span], picks)[0]
    lean = 1 - stages.shares.sum(axis=0)
    sums = np.array([np.append(0, x.cumsum())[edges] for x in (lean, lean**2)])
    mean, square = (sums[:, span:] - sums[:, :-span]) / picks
    # A few picks' own variance is no guide, so it starts from that of uniform ones.
    variance = (picks * (square - mean**2) + 10 / 3) / (picks + 10)
    return _Windows(edges[:-span], edges[span:], agreement, mean, np.sqrt(variance / picks))
