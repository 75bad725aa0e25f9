"""The choices of a default fit: drift and tastes where the votes show them, and the method."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from rankdepth import limits
from rankdepth.errors import as_list, check_choice, check_flag
from rankdepth.findings import Ask, Finding, Note, Question, use
from rankdepth.models.bradley_terry.approximate import AnyPeak, centre_of, peak_of
from rankdepth.models.bradley_terry.dependence import dependence, fitted_chances
from rankdepth.models.bradley_terry.sparse_laplace import SparsePeak, sparse_peak
from rankdepth.models.bradley_terry.spec import PairwiseSpec
from rankdepth.models.ratings.structure import CLUSTERS

#: Up to this many contests, NUTS takes over from a Laplace fit that tastes have thrown off.
NUTS_CONTESTS = 10_000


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


class Tested(NamedTuple):
    """What a plain fit shows."""

    #: By "time", "rater" or "group": how much too narrow it makes a plain fit's intervals.
    dependence: dict[str, float]
    peak: AnyPeak | None = None


def tested(plain: Callable[[], PairwiseSpec], names: set[str]) -> Tested:
    """Look for these departures from a plain fit by Laplace's method."""
    if not names:
        return Tested({})
    spec = plain()
    peak = peak_of(spec)
    chances = fitted_chances(spec, centre_of(spec, peak))
    return Tested(dependence(spec.votes, *chances, names), peak)


def notes_on(added: set[str], lacking: set[str]) -> list[Finding]:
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


def chosen_method(spec: PairwiseSpec) -> tuple[Literal["nuts", "laplace"], SparsePeak | None]:
    """The method for the built-in model, and Laplace's peak if it had to be found to choose."""
    large = spec.n_items + spec.n_raters > limits.BRADLEY_TERRY_EFFECTS
    # Discriminations and tastes can inflate each other in the normal approximation.
    if not large and (not spec.varies or (spec.n_raters and spec.tastes)):
        return "nuts", None
    if not spec.tastes:
        return "laplace", None
    found = sparse_peak(spec)
    if found.tastes_run_away and (large or len(spec.a) > NUTS_CONTESTS):
        raise too_strong()
    return "nuts" if found.tastes_run_away else "laplace", found


def too_strong() -> Question:
    """Ask what to do about tastes that only a long run can fit."""
    return Ask.STRONG_TASTES(
        "Tastes are so strong that Laplace's method overstates them and the gaps between ratings, "
        "and these data are large.",
        use("To sample the posterior, which may take hours", fit="nuts"),
        use("For a quick fit whose ratings are too far apart", fit="laplace"),
    )
