"""From a gap to the outcomes of a contest, for NumPy: Davidson's ties, or grades.

The link's own parameters are the tie's weight, or the steps between the cut points.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.models.bradley_terry.model import outcome_probabilities
from rankdepth.models.bradley_terry.ordered import Grades
from rankdepth.models.bradley_terry.spec import PairwiseSpec


class Slopes(NamedTuple):
    """The log-likelihood's derivatives and Fisher's information."""

    #: By contest, of its gap.
    pull: Floats
    weight: Floats
    #: Of the logs of the link's parameters, and by contest and parameter between the two.
    score: Floats
    information: Floats
    cross: Floats


class Link(NamedTuple):
    """A link with its parameters."""

    grades: Grades | None
    own: Floats

    @classmethod
    def of(cls, estimate: xr.Dataset, grades: Grades | None) -> "Link":
        """That of a fit's estimate."""
        if grades and "cut_step" in estimate:
            return cls(grades, estimate["cut_step"].values)
        known = "tie" in estimate and not estimate["tie"].ndim
        return cls(None, np.ravel(estimate["tie"]) if known else np.zeros(0))

    def chances(self, gap: Floats) -> Floats:
        """Along a new last axis: of each grade, or of a win, a loss and a tie."""
        if self.grades:
            return np.asarray(self.grades.chances(gap, self.own))
        return np.moveaxis(outcome_probabilities(gap, self.own.sum()), 0, -1)

    def expected(self, gap: Floats) -> Floats:
        """Side a's expected score."""
        return self.chances(gap) @ (self.grades.scores if self.grades else np.array([1, 0, 0.5]))

    def slopes(self, spec: PairwiseSpec, gaps: Floats, weights: Floats) -> Slopes:
        """Averaged with `weights` over the rows of `gaps`, which have a column for each contest."""
        counts = spec.observed if self.grades else spec.counts
        total = counts.sum(axis=1)
        if self.grades:
            each = self.grades.slopes(gaps, self.own)
            expected = self.chances(gaps) * (weights[:, None] * total)[..., None]
            first = np.einsum("p,nc,pnck->nk", weights, counts, each)
            second = np.einsum("pnck,pncl->nkl", expected[..., None] * each, each)
            own = first[:, 1:].sum(axis=0), second[:, 1:, 1:].sum(axis=0), second[:, 0, 1:]
            return Slopes(first[:, 0], second[:, 0, 0], *own)
        win, loss, tie = outcome_probabilities(gaps, self.own.sum())
        lead, spread, n = (win - loss) / 2, total * (weights @ (tie * (1 - tie))), len(self.own)
        return Slopes(
            (counts[:, 0] - counts[:, 1]) / 2 - total * (weights @ lead),
            total * (weights @ (win * loss)) + spread / 4,
            np.full(n, counts[:, 2].sum() - total @ (weights @ tie)),
            np.full((n, n), spread.sum()),
            (-total * (weights @ (tie * lead)))[:, None][:, :n],
        )
