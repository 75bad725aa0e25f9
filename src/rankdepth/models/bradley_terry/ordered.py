"""The ordered likelihood of graded verdicts: P(grade ≤ c) = logistic(cut_c − gap).

The cut points are symmetric about 0, so swapping the sides only changes a grade's sign.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons, grade_scores

#: Stands for the infinite cut points at the two ends.
_FAR = 600.0


class Grades(NamedTuple):
    """A scale of grades. Its parameters are the `steps` from 0 to each cut point above it."""

    #: Ascending, and symmetric about 0.
    values: Floats

    @classmethod
    def of(cls, votes: Comparisons) -> "Grades | None":
        """The votes' scale, unless it only tells wins from losses."""
        grades = np.unique(votes.details["grade"]) if "grade" in votes.details else np.zeros(0)
        values = np.union1d(grades, -grades) + 0.0
        return cls(values) if len(values) > 2 else None

    @property
    def n_steps(self) -> int:
        """The number of cut points above 0."""
        return (len(self.values) - 1) // 2

    @property
    def labels(self) -> list[Any]:
        """The grades, as whole numbers where they are."""
        return list(self.values.astype(float if (self.values % 1).any() else int).tolist())

    @property
    def scores(self) -> Floats:
        """By grade, side a's score."""
        return grade_scores(self.values)

    @property
    def sides(self) -> Floats:
        """By grade and by win, loss and tie: which it is."""
        return 1.0 * (np.sign(self.values)[:, None] == [1, -1, 0])

    def places(self, grades: Floats) -> Ints:
        """Each grade's place in `values`."""
        return np.searchsorted(self.values, grades)

    def chances(self, gap: Any, steps: Any, xp: Any = np) -> Any:
        """Each grade's probability, along a new last axis. `steps` has its own as the last."""
        low, high = self._bounds(steps, xp)
        gap = xp.clip(gap, -300, 300)[..., None]
        # As a product it stays exact in the tails, where a difference of two curves would be 0.
        ends = 1 / (1 + xp.exp(xp.maximum(gap - high, -300)))
        return ends / (1 + xp.exp(xp.maximum(low - gap, -300))) * (1 - xp.exp(low - high))

    def slopes(self, gap: Floats, steps: Floats) -> Floats:
        """By grade, the derivatives of its log probability: by the gap, then by each log step."""
        low, high = self._bounds(steps, np)
        above, below = expit(gap[..., None] - high), expit(low - gap[..., None])
        width, moves = 1 / np.expm1(np.minimum(high - low, _FAR)), self._to_cuts.T * steps
        by_step = (above + width)[..., None] * moves[1:] - (below + width)[..., None] * moves[:-1]
        return np.concatenate([(below - above)[..., None], by_step], axis=-1)

    @property
    def _to_cuts(self) -> Floats:
        """By step and cut point, the ends included, what the step adds to it."""
        up, zero = np.tri(self.n_steps).T, np.zeros((self.n_steps, 1))
        return np.hstack([zero, -up[:, ::-1], *[zero] * (len(self.values) % 2 == 0), up, zero])

    def _bounds(self, steps: Any, xp: Any) -> tuple[Any, Any]:
        ends = np.zeros(len(self.values) + 1)
        ends[[0, -1]] = -_FAR, _FAR
        cuts = xp.dot(steps, self._to_cuts) + ends
        return cuts[..., :-1], cuts[..., 1:]
