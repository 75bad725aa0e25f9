"""Where strengths vary: over time, and between raters or groups."""

from typing import NamedTuple

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.lineups import Lineups
from rankdepth.errors import InputError

CLUSTERS = ("rater", "group")
#: Time is cut into periods in which a busy item has about this many votes.
_VOTES_A_PERIOD = 4
#: The bounds on the number of periods.
_FEWEST, _MOST = 48, 400


def numbered(keys: Ints) -> tuple[Ints, Ints]:
    """Each key's place among the distinct ones, and those in order. No key is negative."""
    if keys.max() > 8 * len(keys):
        distinct, place = np.unique(keys, return_inverse=True)
        return place, distinct
    # Marking the keys off is several times quicker than sorting or hashing them.
    seen = np.zeros(keys.max() + 1, bool)
    seen[keys] = True
    return seen.cumsum()[keys] - 1, np.flatnonzero(seen)


class Cells(NamedTuple):
    """An effect for each item in each period, or cluster, in which it has a vote."""

    #: By cell, sorted by item.
    item: Ints
    cluster: Ints
    #: By contest, each member's cell.
    lineups: Lineups

    @classmethod
    def of(cls, lineups: Lineups, cluster: Ints) -> "Cells":
        """From each contest's items and its period or cluster."""
        size = cluster.max() + 1
        cell, keys = numbered((lineups.members * size + cluster[:, None]).ravel())
        return cls(
            keys // size, keys % size, Lineups(cell.reshape(len(cluster), -1), lineups.signs)
        )

    @property
    def first(self) -> Ints:
        """By item, its first cell."""
        return np.flatnonzero(np.diff(self.item, prepend=-1))


class Path(NamedTuple):
    """The nodes of the items' paths through time."""

    cells: Cells
    #: By node, the mean time of its votes, from 0 at the first vote to 1 at the last.
    time: Floats

    @property
    def elapsed(self) -> Floats:
        """By node, the time since the item's previous one. It is 0 for a first node."""
        elapsed = np.maximum(np.diff(self.time, prepend=0), 1e-6)
        elapsed[self.cells.first] = 0
        return elapsed

    @property
    def last(self) -> Ints:
        """By item, its last node."""
        return np.append(self.cells.first[1:], len(self.time)) - 1


def unit_times(votes: Comparisons) -> Floats:
    """By row, the time from 0 at the first vote to 1 at the last."""
    times = votes.times("drift")
    if not np.ptp(times):
        raise InputError("All the votes have the same time, so nothing can drift.")
    return (times - times.min()) / np.ptp(times)


def row_weights(votes: Comparisons) -> Floats:
    """By row, its votes. One whose votes are held out still holds its place in time."""
    return np.where(votes.row_votes > 0, votes.row_votes, 1.0)


def periods(votes: Comparisons) -> Ints:
    """By row, its period. A strength is taken to stand still within one."""
    times = unit_times(votes)
    rows = votes.lineups.totals(row_weights(votes))
    count = np.clip(rows @ rows / rows.sum() / _VOTES_A_PERIOD, _FEWEST, _MOST)
    distinct, own = np.unique(times, return_inverse=True)
    return (
        own if len(distinct) <= 2 * count else (times * int(count) * (1 - 1e-12)).astype(np.int64)
    )
