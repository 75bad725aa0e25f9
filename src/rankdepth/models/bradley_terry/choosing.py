"""From the options that a user gave to the model that their votes call for."""

from dataclasses import replace
from typing import NamedTuple

from rankdepth.inference.priors import default_families
from rankdepth.models.bradley_terry.dependence import dependence, fitted_chances, testable
from rankdepth.models.bradley_terry.laplace import posterior_peak
from rankdepth.models.bradley_terry.spec import BRADLEY_TERRY_PRIORS, PairwiseSpec, pairwise_spec
from rankdepth.models.ratings.choosing import Variation
from rankdepth.models.ratings.marginal import FEWEST
from rankdepth.models.ratings.newton import Peak
from rankdepth.models.ratings.structure import CLUSTERS


class Tested(NamedTuple):
    """What a plain fit shows."""

    #: By "time", "rater" or "group": how much too narrow it makes a plain fit's intervals.
    dependence: dict[str, float]
    peak: Peak | None = None


def tested(plain: PairwiseSpec, asked: Variation) -> Tested:
    """Look for the departures from a plain fit that were not named, by Laplace's method."""
    if not (names := testable(plain.votes) - asked.named):
        return Tested({})
    spec = replace(plain, priors=default_families(BRADLEY_TERRY_PRIORS, plain.priors))
    peak = posterior_peak(spec)
    return Tested(dependence(spec.votes, *fitted_chances(spec, peak), names), peak)


def with_terms(plain: PairwiseSpec, names: frozenset[str], approximate: bool) -> PairwiseSpec:
    """The model with drift, if "time" is among the names, and with those tastes.

    Discriminations and tastes inflate each other in a normal approximation, so that has the
    marginal form of both tastes.
    """
    if not names:
        return plain
    votes = plain.votes
    tastes = tuple(name for name in CLUSTERS if name in names)
    options = replace(plain.options, drift="time" in names, varies_by=tastes)
    if approximate and options.rater_effects:
        many = (n for n in tastes if votes.cluster_codes(n, "varies_by").max() + 1 >= FEWEST)
        options = replace(options, marginal=tuple(many))
    return pairwise_spec(votes, options, plain.priors)
