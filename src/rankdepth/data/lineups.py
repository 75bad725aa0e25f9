"""Who is on each side of a contest.

A side is an array with a row for each contest. It holds one item's number, or a team's numbers in
ascending order, followed by −1 for each place that a smaller team leaves empty.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from rankdepth.arrays import Floats, Ints
from rankdepth.data.labels import sorted_labels


class Lineups(NamedTuple):
    """By contest and place: the member, and +1 for side a, −1 for side b or 0 for nobody."""

    members: Ints
    signs: Floats

    @classmethod
    def of(cls, a: Ints, b: Ints) -> "Lineups":
        """From the two sides. An empty place repeats the contest's first member."""
        members = np.column_stack([a, b])
        signs = np.broadcast_to(np.repeat([1.0, -1.0], members.shape[1] // 2), members.shape)
        if a.ndim == 1:
            return cls(members, signs)
        return cls(np.where(members < 0, members[:, :1], members), signs * (members >= 0))

    def matrix(self) -> sparse.csr_array:
        """The signs, with a row for each member and a column for each contest."""
        n, width = self.members.shape
        entries = self.signs.ravel(), self.members.ravel(), np.arange(n + 1) * width
        return sparse.csc_array(entries, (self.members.max() + 1, n)).tocsr()

    def totals(self, by_contest: Floats | Ints, size: int = 0) -> Floats:
        """By member, the sum over the contests in which it took part."""
        weights = np.abs(self.signs) * by_contest[:, None]
        return np.asarray(np.bincount(self.members.ravel(), weights.ravel(), size), float)

    def lead(self, by_member: Floats) -> Floats:
        """By contest, side a's sum less side b's. Members lie along the first axis."""
        return np.asarray(np.einsum("cp,cp...->c...", self.signs, by_member[self.members]))


class Teams(NamedTuple):
    """Each distinct side under a number of its own. A lone item keeps its number."""

    a: Ints
    b: Ints
    #: By team, its members. It has no rows unless there are teams.
    members: Ints

    @classmethod
    def of(cls, a: Ints, b: Ints) -> "Teams":
        """Number the distinct teams among the sides `a` and `b`."""
        if a.ndim == 1:
            return cls(a, b, np.zeros((0, 1), np.int64))
        members, number = np.unique(np.vstack([a, b]), axis=0, return_inverse=True)
        return cls(number.ravel()[: len(a)], number.ravel()[len(a) :], members)


def renumbered(a: Ints, b: Ints, items: pd.Index) -> tuple[Ints, Ints, pd.Index]:
    """The sides and the items, with only those that take part, in sorted order."""
    if a.ndim == 1:
        (a, b), used = sorted_labels([a, b], items)
        return a, b, used
    sides = np.array([a, b])
    (sides[sides >= 0],), used = sorted_labels([sides[sides >= 0]], items)
    a, b = in_order(sides)
    return a, b, used


def in_order(teams: Ints) -> Ints:
    """The members along the last axis in ascending order, before the empty places."""
    return np.sort(teams.astype(np.uint64), axis=-1).astype(np.int64)
