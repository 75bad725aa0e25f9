"""Where strengths vary: over time, and between raters or groups."""

from typing import NamedTuple

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError

CLUSTERS = ("rater", "group")
#: Time is cut into periods in which a busy item has about this many votes, within these bounds.
_VOTES_A_PERIOD, _FEWEST, _MOST = 4, 12, 400


class Cells(NamedTuple):
    """An effect for each item in each period, or cluster, in which it has a vote."""

    #: By cell, sorted by item.
    item: Ints
    cluster: Ints
    #: By contest, each side's cell.
    a: Ints
    b: Ints

    @classmethod
    def of(cls, a: Ints, b: Ints, cluster: Ints) -> "Cells":
        """From each contest's items and its period or cluster."""
        size = cluster.max() + 1
        keys, cell = np.unique(np.append(a, b) * size + np.tile(cluster, 2), return_inverse=True)
        return cls(keys // size, keys % size, cell[: len(a)], cell[len(a) :])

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


def periods(votes: Comparisons) -> Ints:
    """By row, its period. A strength is taken to stand still within one."""
    times, rows = unit_times(votes), np.bincount(np.append(votes.a, votes.b))
    count = np.clip(rows @ rows / rows.sum() / _VOTES_A_PERIOD, _FEWEST, _MOST)
    distinct, own = np.unique(times, return_inverse=True)
    return (
        own if len(distinct) <= 2 * count else (times * int(count) * (1 - 1e-12)).astype(np.int64)
    )


def cluster_codes(votes: Comparisons, name: str) -> Ints:
    """By row, the number of its rater or group."""
    if name not in votes.details or len(votes.details[name].cat.categories) < 2:
        raise InputError(
            f"varies_by needs two or more {name}s. Name their column with --{name} ({name}=)."
        )
    return np.asarray(votes.details[name].cat.codes, np.int64)
