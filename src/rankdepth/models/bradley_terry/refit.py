"""Fit a Bradley–Terry result's model again to some of its votes, to predict the others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.inference.priors import Priors
from rankdepth.models.bradley_terry.checks import link_in, own_chances
from rankdepth.models.bradley_terry.laplace import contest_chances, estimate_peak
from rankdepth.models.bradley_terry.spec import Options, pairwise_spec
from rankdepth.models.ratings.newton import Peak
from rankdepth.models.ratings.strengths import by_strength, short_sample


@dataclass
class LaplaceRefit:
    """A model, for some of its votes. Calling it gives side a's expected score in `rows`."""

    options: Options
    priors: Priors
    #: Each fold starts from the one before.
    last: Peak | None = None

    def __call__(self, votes: Comparisons, rows: Ints, rng: np.random.Generator) -> Floats:
        spec = pairwise_spec(votes, self.options, self.priors)
        self.last = estimate_peak(spec, self.last)
        expected = contest_chances(spec, self.last, spec.contest[rows]) @ spec.link.scores
        return np.where(spec.swapped[rows], 1 - expected, expected)


def own_refit(
    function: Any, known_link: bool, votes: Comparisons, rows: Ints, rng: np.random.Generator
) -> Floats:
    """The same for the user's model, by NUTS."""
    if not known_link:
        return by_strength(function, votes.take(votes.counts.any(axis=1)), votes, rows, rng)
    # Held-out rows keep their places with no votes, so one compiled program serves every fold.
    model = function(votes)
    contest, swapped, chances = own_chances(model, short_sample(model, rng))
    expected = chances[contest[rows]] @ link_in(model).scores
    return np.where(swapped[rows], 1 - expected, expected)
