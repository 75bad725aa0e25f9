"""The choices of a default fit: drift and tastes where the data show them, and the method."""

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import numpy as np

from rankdepth import limits
from rankdepth.errors import as_list, check_choice, check_flag
from rankdepth.findings import Ask, Finding, Note, Warn, use
from rankdepth.inference.dense import DensePrecision
from rankdepth.models.ratings.marginal import strong_tastes
from rankdepth.models.ratings.newton import Peak
from rankdepth.models.ratings.structure import CLUSTERS
from rankdepth.models.ratings.terms import COEFFICIENT, STRENGTH

#: Up to this many contests, or entries of ballots, NUTS takes seconds.
_NUTS_CONTESTS = 10_000
#: An effect is near enough to normal with so much information, which 20 even votes give.
_NORMAL = 5.0
#: So is a gap with no more variance than this.
_WIDEST_GAP = 0.3
#: In simulations, sound estimates of a taste's sd reach about 3 in log-odds. Runaways pass 6.
_RUNAWAY = 3.5


class Variation(NamedTuple):
    """Of "time", "rater" and "group": those that the model has, and those that it may gain."""

    named: frozenset[str]
    open: frozenset[str]

    @classmethod
    def of(cls, drift: Any, varies_by: Any) -> "Variation":
        """From the options. A name adds its term, and only "none" closes the others."""
        names = as_list(varies_by)
        for name in names:
            check_choice("varies_by", name, ("auto", *CLUSTERS, "none"))
        named = set(names) & set(CLUSTERS)
        free = set(CLUSTERS) - named if names and "none" not in names else set()
        if isinstance(drift, str):
            check_choice("drift, unless it is True or False,", drift, ("auto",))
            free.add("time")
        elif check_flag("drift", drift):
            named.add("time")
        return cls(frozenset(named), frozenset(free))


def notes_on(added: Collection[str], lacking: Collection[str]) -> list[Finding]:
    """Say which terms the evidence added, and which it called for that the fit cannot have."""
    notes = []
    for name in sorted(added):
        said = f"Votes that share a {name} are alike, so the model has tastes."
        remedy = use("For none", varies_by="none")
        if name == "time":
            said = "Strengths change over time, so the model has drift."
            remedy = use("For their averages", drift=False)
        notes.append(Note.TERM_ADDED(said, remedy, by=name))
    if lacking:
        what = " and ".join(sorted({"drift" if name == "time" else "tastes" for name in lacking}))
        said = f"The votes show {what}, which the fit that was asked for leaves out."
        verdict = f"This fit leaves out the votes' {what}, so it is surer than they allow."
        notes.append(Note.TERM_LACKING(said, verdict=verdict))
    return notes


def chosen_method(
    peak: Peak, contests: int, marginal: bool
) -> tuple[Literal["nuts", "laplace"], Finding]:
    """The quickest method that is accurate for the data behind this peak, and why."""
    terms = peak.terms
    nuts = use("To sample the posterior", fit="nuts")
    size = len(peak.sd(STRENGTH)) + (terms.factor.prior.size if terms.factor else 0)
    quick = contests <= _NUTS_CONTESTS and size <= limits.BRADLEY_TERRY_EFFECTS
    if _runs_away(peak):
        if not quick:
            raise Ask.STRONG_TASTES(
                "Tastes are so strong that Laplace's method overstates them and the gaps between "
                "ratings, and these data are large.",
                use("To sample the posterior, which may take hours", fit="nuts"),
                use("For a quick fit whose ratings are too far apart", fit="laplace"),
            )
        return "nuts", Note.METHOD("The fit is by NUTS, since the tastes are few and strong.")
    if terms.varies or marginal:
        said = "The fit is by Laplace's method, since drift and tastes take NUTS minutes."
        return "laplace", Note.METHOD(said, nuts)
    few = _too_few(peak)
    if quick and (few or terms.factor):
        why = "some votes are too few" if few else "discriminations are too unsure"
        return "nuts", Note.METHOD(f"The fit is by NUTS, since {why} for a normal approximation.")
    if few:
        said = (
            "The fit is by Laplace's method, since these data are large. The intervals of items "
            "with under about 20 close votes are rough."
        )
        return "laplace", Note.METHOD(said, nuts)
    said = "The fit is by Laplace's method, since the votes are enough for a normal approximation."
    return "laplace", Note.METHOD(said)


def doubts_of(peak: Peak) -> list[Finding]:
    """Why Laplace's method has failed, if it has."""
    if _runs_away(peak):
        said = (
            "Do not trust this fit: tastes are so strong that Laplace's method overstates them and "
            "the gaps between ratings."
        )
        return [Warn.RUNAWAY_TASTES(said, use("To sample the posterior", fit="nuts"))]
    unsettled = "Do not trust this fit: the search for the mode did not settle."
    return [] if peak.settled else [Warn.UNCONVERGED(unsettled)]


def _too_few(peak: Peak) -> bool:
    """Whether an effect is little known, or a gap between items that met.

    Items that are each well known among their like may still never have lost to the rest.
    """
    known = [peak.information(name) for name in (STRENGTH, COEFFICIENT) if name in peak.terms.place]
    if np.concatenate(known).min() < _NORMAL:
        return True
    if not isinstance(peak.precision, DensePrecision):
        return False
    at = peak.terms.place[STRENGTH]
    covariance = peak.precision.covariance[at, at]
    met = peak.precision.information[at, at] < 0
    gaps = np.diag(covariance)[:, None] + np.diag(covariance) - 2 * covariance
    return bool(np.any(gaps[met] > _WIDEST_GAP))


def _runs_away(peak: Peak) -> bool:
    return any(peak.scales[f"{name}_taste_sd"] > _RUNAWAY for name in strong_tastes(peak))
