"""Laplace's method on votes: their likelihood for Newton's steps, and the peaks that it has."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from rankdepth.arrays import Floats, Ints, in_threads
from rankdepth.data.comparisons import check_estimate_exists
from rankdepth.errors import InputError
from rankdepth.inference.sparse import Design
from rankdepth.models.bradley_terry.spec import PairwiseSpec, pairwise_spec
from rankdepth.models.ratings.links import Grades, Margins, Slopes, mean_chances
from rankdepth.models.ratings.marginal import Contributions, reweighting, to_leave_out
from rankdepth.models.ratings.newton import Expansion, Noise, Peak, find_peak
from rankdepth.models.ratings.terms import DISCRIMINATION, STRENGTH, Terms

#: Gauss and Hermite's rule with three points.
_POINTS, _WEIGHTS = np.sqrt(3) * np.array([[-1.0], [0], [1]]), np.array([1, 4, 1]) / 6
#: A gap with less variance than this needs no averaging.
_SURE = 0.004
#: The link is worked out for so many counts at a time, which then stay in the processor's cache.
_COUNTS = 60_000


@dataclass(frozen=True)
class VoteLikelihood:
    """That of a spec's contests, as `find_peak` takes it."""

    spec: PairwiseSpec

    @property
    def terms(self) -> Terms:
        """The model's terms."""
        return self.spec.terms

    @property
    def link_priors(self) -> tuple[str, ...]:
        """By parameter of the link, the name of its prior."""
        return self.spec.link.priors

    @property
    def link_start(self) -> Floats:
        """A guess at the logs of those parameters."""
        return np.log(self.spec.link.start(np.einsum("co->o", self.spec.observed)))

    def expand(self, effects: Floats, variance: Floats, link: Floats) -> Expansion:
        """The slope and the information at these effects, averaged over their variance."""
        gap, design, widening = self.linearised(effects, variance)
        own = self.slopes(gap, design, variance, link)
        slopes = design.gather(np.column_stack([own.pull, own.cross]))
        if widening:
            slopes[:, :1] -= widening.gather(own.weight[:, None])
        information = design, own.weight
        return Expansion(slopes[:, 0], information, own.score, own.information, slopes[:, 1:])

    def linearised(self, effects: Floats, variance: Floats) -> tuple[Floats, Design, Design | None]:
        """Each contest's gap, its derivatives by the effects, and those of half its variance.

        A discrimination multiplies what is unsure of a gap too. Without that, it would grow to fit
        noise.
        """
        design = self.terms.design
        gap = design.times(effects)
        if not self.terms.factor:
            return gap, design, None
        rater = (self.terms.place[DISCRIMINATION].start + self.spec.rater).astype(np.int32)
        sharpness = 1 + effects[rater]
        unsure = design.squared.times(variance)

        def with_raters(factor: Floats, own: Floats) -> Design:
            values = np.column_stack([design.values * factor[:, None], own])
            return Design(np.column_stack([design.columns, rater]), values, design.size)

        widening = with_raters(gap * variance[rater], sharpness * unsure)
        return gap * sharpness, with_raters(sharpness, gap), widening

    def slopes(self, gap: Floats, design: Design, variance: Floats, link: Floats) -> Slopes:
        """The link's slopes in every contest."""
        observed = self.spec.observed

        def of(rows: slice) -> Slopes:
            # One of the strengths only sets the level, and adds nothing to a gap.
            unsure = design.rows(rows).squared.times(variance) * (1 - 1 / self.spec.n_items)
            gaps = gap[None, rows]
            weights = np.ones(1)
            if unsure.max() > _SURE:
                gaps = gaps + _POINTS * np.sqrt(unsure)
                weights = _WEIGHTS
            return self.spec.link.slopes(observed[rows], gaps, weights, np.exp(link))

        size = _COUNTS // observed.shape[1]
        parts = in_threads(of, [slice(i, i + size) for i in range(0, len(gap), size)])
        pull, weight, cross, score, information = zip(*parts, strict=True)
        by_contest = np.concatenate(pull), np.concatenate(weight), np.concatenate(cross)
        return Slopes(*by_contest, np.sum(score, axis=0), np.sum(information, axis=0))


def posterior_peak(spec: PairwiseSpec, start: Peak | None = None) -> Peak:
    """The peak of the model as it is specified."""
    return find_peak(VoteLikelihood(spec), spec.priors, start)


def estimate_peak(spec: PairwiseSpec, start: Peak | None = None) -> Peak:
    """The same for its centre and its predictions, which need no dense algebra."""
    return find_peak(VoteLikelihood(spec), spec.priors, start, for_draws=False)


def sound_peak(spec: PairwiseSpec) -> tuple[PairwiseSpec, Peak]:
    """The model with its peak, or the marginal model where tastes prove too strong."""
    counts = {name: int(cells.cluster.max()) + 1 for name, cells in spec.tastes.items()}
    too_strong = partial(to_leave_out, counts=counts)
    peak = find_peak(VoteLikelihood(spec), spec.priors, give_up=too_strong)
    if not (name := too_strong(peak)):
        return spec, peak
    options = replace(spec.options, marginal=(*spec.options.marginal, name))
    spec, peak = sound_peak(pairwise_spec(spec.votes, options, spec.priors))
    if spec.n_raters:
        return spec, peak
    worth = min(own.worth(spec.terms.place[STRENGTH]) for own in _contributions(spec, peak))
    options = replace(spec.options, vote_weight=spec.options.vote_weight * worth)
    spec = pairwise_spec(spec.votes, options, spec.priors)
    return spec, posterior_peak(spec, peak)


def likelihood_peak(spec: PairwiseSpec) -> Peak:
    """The maximum likelihood estimate and its asymptotic covariance."""
    if spec.terms.varies or spec.n_raters or spec.options.item_covariates is not None:
        raise InputError(
            "Rater effects, item covariates, drift and tastes need a prior: fit with "
            '"laplace" or "nuts".'
        )
    if not (isinstance(spec.link, Grades) or spec.votes.has_teams or "share" in spec.votes.details):
        check_estimate_exists(spec.votes)
    try:
        with np.errstate(all="ignore"):
            # Where all gaps are 0, nothing tells the slope of margins from their cuts.
            start = posterior_peak(spec) if isinstance(spec.link, Margins) else None
            peak = find_peak(VoteLikelihood(spec), None, start)
            variance = np.diag(peak.precision.solve(np.eye(spec.terms.size), 0))
    except np.linalg.LinAlgError:
        peak = None
    if peak is None or not peak.settled or not np.all((variance > 0) & (variance < 1e5)):
        raise InputError(
            "No maximum likelihood estimate exists: a term can explain some votes perfectly, or "
            "repeats another, as members do who are always in one team. Fit with "
            '"laplace" or "nuts".'
        )
    return peak


def noise_of(spec: PairwiseSpec, peak: Peak) -> Noise | None:
    """For a marginal fit, the noise from reweighting its raters or groups."""
    return reweighting(_contributions(spec, peak)) if spec.options.marginal else None


def _contributions(spec: PairwiseSpec, peak: Peak) -> list[Contributions]:
    likelihood = VoteLikelihood(spec)
    variance = peak.precision.variance
    gap, design, _ = likelihood.linearised(peak.effects, variance)
    own = likelihood.slopes(gap, design, variance, peak.link)
    entries = design.values * own.pull[:, None], design.values**2 * own.weight[:, None]

    def contributions(by: str) -> Contributions:
        cluster = np.empty(len(gap), np.int64)
        cluster[spec.contest] = spec.votes.cluster_codes(by, "")
        where = design.columns.ravel(), np.repeat(cluster, design.columns.shape[1])
        shape = design.size, cluster.max() + 1
        return Contributions(*(sparse.csr_array((x.ravel(), where), shape) for x in entries))

    return [contributions(by) for by in spec.options.marginal]


def contest_chances(spec: PairwiseSpec, peak: Peak, contests: Ints) -> Floats:
    """The chances of these contests' outcomes, allowing for what is unsure of the effects."""
    variance = peak.precision.variance
    gap, design, _ = VoteLikelihood(spec).linearised(peak.effects, variance)
    chances = partial(spec.link.chances, own=peak.centre.link)
    return mean_chances(chances, gap[contests], design.rows(contests).squared.times(variance))


def weighed_shares(spec: PairwiseSpec) -> PairwiseSpec:
    """The model with shares of a win counted for what they are worth.

    A share scatters less than a vote, so it tells more. Its weight is the inverse of Pearson's
    dispersion in a plain fit (Wedderburn 1974), with one vote's worth of doubt about that. A row is
    one observation of it, so a win rate beside its count of games gets about 1.
    """
    votes, options = spec.votes, spec.options
    if "share" not in votes.details:
        return spec
    plain = replace(options, rater_effects=False, drift=False, varies_by=())
    weight = plain.vote_weight
    for _ in range(3):
        first = pairwise_spec(votes, replace(plain, vote_weight=weight), spec.priors)
        peak = posterior_peak(first)
        gap = first.by_row(first.terms.gap(peak.centre.effects))
        won, lost = first.link.chances(gap, peak.centre.link).T
        scatter = votes.row_votes @ (votes.details["share"] - won) ** 2 + 0.25
        rows = votes.row_votes > 0
        expected = max(1 - (first.terms.size - 1) / rows.sum(), 0) * (won * lost)[rows].sum()
        weight = max(float((expected + 0.25) / scatter), 1.0)
    return pairwise_spec(votes, replace(options, vote_weight=weight), spec.priors)
