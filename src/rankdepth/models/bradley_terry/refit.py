"""Fit a Bradley–Terry result's model again to some of its votes, to predict the others."""

from typing import TYPE_CHECKING

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.inference.priors import Priors, as_tables, default_families, from_tables
from rankdepth.models.bradley_terry.checks import own_chances
from rankdepth.models.bradley_terry.laplace import posterior_peak
from rankdepth.models.bradley_terry.link import Link
from rankdepth.models.bradley_terry.ordered import Grades
from rankdepth.models.bradley_terry.sparse_laplace import SparsePeak, sparse_peak
from rankdepth.models.bradley_terry.spec import BRADLEY_TERRY_PRIORS, PairwiseSpec, contest_terms
from rankdepth.models.ratings.strengths import by_strength, short_sample

if TYPE_CHECKING:
    from rankdepth.models.bradley_terry.result import BradleyTerry


def refit_priors(bt: "BradleyTerry") -> Priors:
    """The fit's priors, where they are of the families that Laplace's method has."""
    return default_families(BRADLEY_TERRY_PRIORS, from_tables(BRADLEY_TERRY_PRIORS, bt.priors))


class LaplaceRefit:
    """A fit's model, for some of its votes. Calling it gives side a's expected score in `rows`."""

    def __init__(self, bt: "BradleyTerry", drift: bool) -> None:
        self.bt, self.drift = bt, drift
        self.last: SparsePeak | None = None

    def __call__(self, votes: Comparisons, rows: Ints, rng: np.random.Generator) -> Floats:
        spec = self.bt._spec_for(votes, as_tables(refit_priors(self.bt)), drift=self.drift)
        if not spec.sparse:
            return _from_draws(self.bt, spec, rows, rng)
        self.last = sparse_peak(spec, self.last)
        expected = self.last.expected[spec.contest[rows]]
        return np.where(spec.swapped[rows], 1 - expected, expected)


def own_refit(
    bt: "BradleyTerry", votes: Comparisons, rows: Ints, rng: np.random.Generator
) -> Floats:
    """The same for the user's model, by NUTS."""
    if not bt._record("known_link", True):
        return by_strength(bt._function, votes.take(votes.counts.any(axis=1)), votes, rows, rng)
    # Held-out rows keep their places with no votes, so one compiled program serves every fold.
    model = bt._function(votes)
    grades = Grades.of(votes) if "cut" in model.coords else None
    contest, swapped, chances = own_chances(model, short_sample(model, rng), bool(grades))
    expected = chances[contest[rows]] @ (grades.scores if grades else np.array([1, 0, 0.5]))
    return np.where(swapped[rows], 1 - expected, expected)


def _from_draws(
    bt: "BradleyTerry", spec: PairwiseSpec, rows: Ints, rng: np.random.Generator
) -> Floats:
    settings, votes, peak, place = bt.settings, spec.votes, posterior_peak(spec), spec.layout
    contest = contest_terms(votes, settings["order_effect"], settings["covariates"]).to_numpy()
    needed, back = np.unique(rows, return_inverse=True)
    a, b = votes.a[needed], votes.b[needed]
    design = spec.item_design[a] - spec.item_design[b]
    design[:, : contest.shape[1]] = contest[needed] / spec.units[: contest.shape[1]]
    # Opposite draws cancel most of the Monte Carlo error.
    draws, total = peak.draw(50 if len(needed) < 50_000 else 5, rng), np.zeros(len(needed))
    for effects in (*draws, *(2 * peak.effects - draws)):
        gap = effects[a] - effects[b] + design @ effects[place["term"]]
        total += Link(spec.grades, np.exp(effects[place["link"]])).expected(gap)
    return np.asarray(total[back] / (2 * len(draws)))
