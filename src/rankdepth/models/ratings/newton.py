"""Laplace's method for votes and ballots: Newton's steps for the effects, and draws at the peak.

A likelihood averages its slope and its curvature over what is unsure of the effects (Opper and
Archambeau 2009). At the plain mode, effects with few votes would be too small. Between the steps,
the scales are learned as `scales` describes.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from rankdepth.arrays import Floats, in_threads
from rankdepth.errors import check_count
from rankdepth.inference.dense import DensePrecision
from rankdepth.inference.priors import Priors
from rankdepth.inference.sparse import Chains, Design, SparsePrecision
from rankdepth.models.ratings.reverting import Reverting
from rankdepth.models.ratings.scales import Learned, learn_scale
from rankdepth.models.ratings.terms import DISCRIMINATION, STRENGTH, Coefficients, Terms

Precision: TypeAlias = DensePrecision | SparsePrecision
#: From a count and a generator, to columns of the slope that other data might have given.
Noise: TypeAlias = Callable[[int, np.random.Generator], Floats]

#: Up to so many effects the algebra is dense.
_DENSE = 400
#: With no drift or tastes, it is dense up to here for a fit that is drawn from.
_DENSE_FOR_DRAWS = 1500
_MOST_STEPS = 200
#: No step moves an effect further than this, in log-odds.
_LONGEST = 2.0
#: A step of so many posterior standard deviations is the last.
_SETTLED = 0.02
#: A scale this large has run away, and more steps would only take time.
_HOPELESS = 20
#: A thread solves for so many draws at a time.
_BATCH = 32
#: A sparse fit keeps about so many values over its draws.
_VALUES = 4e6


class Expansion(NamedTuple):
    """A log-likelihood's slope and Fisher's information."""

    slope: Floats
    #: A matrix, or Xᵀ W X as its design and its weights.
    information: Floats | tuple[Design, Floats]
    #: The same for the logs of the link's parameters, and by effect between the two.
    link_slope: Floats
    link_information: Floats
    cross: Floats


class Likelihood(Protocol):
    """That of votes, or of ballots."""

    @property
    def terms(self) -> Terms: ...

    @property
    def link_start(self) -> Floats:
        """A guess at the logs of the link's parameters."""

    @property
    def link_priors(self) -> tuple[str, ...]: ...

    def expand(self, effects: Floats, variance: Floats, link: Floats) -> Expansion: ...


class Draws(NamedTuple):
    """The effects by term, the link's parameters, and the scales. Any draws lie along axis 0."""

    effects: dict[str, Floats]
    link: Floats
    scales: Mapping[str, Floats | float]


@dataclass(frozen=True)
class Peak:
    """A normal approximation to the effects, and what it knows of the link and the scales."""

    terms: Terms
    priors: Priors | None
    effects: Floats
    #: Of the effects, given the link and the scales.
    precision: Precision
    #: The logs of the link's parameters, their covariance, and how each moves the effects.
    link: Floats
    link_covariance: Floats
    link_pull: Floats
    scales: dict[str, float]
    learned: list[Learned]
    settled: bool

    @property
    def centre(self) -> Draws:
        """The estimate."""
        return Draws(self.terms.split(self.effects), np.exp(self.link), self.scales)

    def sd(self, term: str) -> Floats:
        """Of each of a term's effects, given all the others."""
        return np.sqrt(self.precision.variance[self.terms.place[term]])

    def information(self, term: str) -> Floats:
        """What the data tell of each of a term's independent effects, given all the others."""
        at = self.terms.place[term]
        return 1 / self.precision.variance[at] - self.precision.prior.precision[at]

    def draw(self, count: int, rng: np.random.Generator, noise: Noise | None = None) -> Draws:
        """Draws in opposite pairs, which share their scales.

        The inverse precision turns noise in the slope into draws of the effects. Other scales
        widen the prior's share of that noise and move the peak, by `Learned.reach`.
        """
        half = -(-count // 2)
        noise = noise or self.precision.noise
        drawn = [each.draw(half, rng) for each in self.learned]
        none = np.zeros((half, 0))
        ratios = np.hstack([none, *drawn])
        reach = np.hstack([none, *map(Learned.reach, self.learned, drawn)])
        pull, widening = self._by_scale()

        def departures(task: tuple[Floats, np.random.Generator]) -> Floats:
            own, rng = task
            of_prior = self.precision.prior.noise(len(own), rng)
            for place, slopes in zip(self.terms.place.values(), widening, strict=True):
                of_prior[place] *= np.sqrt(np.maximum(1 + 2 * own @ slopes, 0))
            return self.precision.solve(noise(len(own), rng) + of_prior, 2e-3).T

        batches = 1 if isinstance(self.precision, DensePrecision) else -(-half // _BATCH)
        tasks = zip(np.array_split(reach, batches), rng.spawn(batches), strict=True)
        moves = np.vstack(in_threads(departures, tasks))
        link = rng.normal(size=(half, len(self.link))) @ np.linalg.cholesky(self.link_covariance).T
        moves -= link @ self.link_pull.T
        pair, side = np.divmod(rng.permutation(count), 2)
        sign = (1.0 - 2 * side)[:, None]
        ratios = ratios[pair]
        effects = moves[pair]
        effects *= sign
        effects += self.effects + reach[pair] @ pull.T
        scales = {n: x * np.exp(ratios[:, i]) for i, (n, x) in enumerate(self.scales.items())}
        return Draws(self.terms.split(effects), np.exp(self.link + sign * link[pair]), scales)

    def _by_scale(self, step: float = 1e-4) -> tuple[Floats, Floats]:
        """The slopes in each log scale: of the peak by effect, and of the log prior sd by term."""
        places = self.terms.place.values()
        pull = np.zeros((len(self.effects), len(self.scales)))
        widening = np.zeros((len(places), len(self.scales)))
        if self.priors is None:
            return pull, widening
        here = self.terms.normal(self.scales, self.priors)[1]
        for i, (name, value) in enumerate(self.scales.items()):
            mean, there = self.terms.normal(self.scales | {name: value * np.exp(step)}, self.priors)
            away = (self.effects - mean)[:, None]
            pull[:, i] = (here.times(away) - there.times(away))[:, 0] / step
            change = np.log(here.precision / there.precision) / (2 * step)
            widening[:, i] = [change[place].mean() for place in places]
        return self.precision.solve(pull, 2e-3), widening


def usual_draws(terms: Terms, chains: int) -> int | None:
    """The draws in each chain of a sparse fit, which has fewer the larger it is."""
    if _is_dense(terms):
        return None
    return int(np.clip(_VALUES / terms.size, 200, 4000) / check_count("chains", chains))


def find_peak(
    likelihood: Likelihood,
    priors: Priors | None,
    start: Peak | None = None,
    give_up: Callable[[Peak], object] = lambda peak: False,
    *,
    for_draws: bool = True,
    known_scales: Mapping[str, float] | None = None,
) -> Peak:
    """Take steps until all has settled. With no priors, this is maximum likelihood.

    Nothing here is random, so a fit's seed moves only its draws. `known_scales` stay as they are,
    and the last step still finds how unsure the data would leave them.
    """
    terms = likelihood.terms
    link = likelihood.link_start
    scales = dict[str, float]()
    effects, variance = np.zeros(terms.size), np.zeros(terms.size)
    if priors:
        scales = {name: float(np.exp(priors[own]["mu"])) for name, own in terms.scales.items()}
    if start:
        link = start.link
        scales = {n: start.scales.get(n, x) for n, x in scales.items()}
        for name, own in start.centre.effects.items():
            if name in terms.place and len(own) == len(effects[terms.place[name]]):
                effects[terms.place[name]] = own
    if known_scales:
        scales = {name: known_scales[name] for name in scales}
    dense = not priors or _is_dense(terms, for_draws)
    link_mean, link_prior = _prior(Coefficients(likelihood.link_priors), {}, priors)
    solved = None
    last = np.zeros(terms.size + len(link))
    stride = 1.0
    learned: list[Learned] = []
    learning = bool(priors) and not known_scales
    for _ in range(_MOST_STEPS):
        local = likelihood.expand(effects, variance, link)
        mean, prior = _prior(terms, scales, priors)
        precision = _precision(terms, local, prior, dense, flat=not priors)
        slope = local.slope - prior.times((effects - mean)[:, None])[:, 0]
        probes = precision.probes() if learning else np.zeros((terms.size, 0))
        solved = precision.solve(np.column_stack([slope, local.cross, probes]), 0.01, solved)
        step, pull, probed = np.split(solved, [1, 1 + len(link)], axis=1)
        # The link's step and covariance allow for how the effects answer it.
        within = local.link_information - local.cross.T @ pull
        covariance = np.linalg.inv((within + within.T) / 2 + np.diag(link_prior.precision))
        link_slope = local.link_slope - link_prior.precision * (link - link_mean)
        link_step = covariance @ (link_slope - local.cross.T @ step[:, 0])
        move = np.append(step[:, 0] - pull @ link_step, link_step)
        step[:] = 0

        sd = np.sqrt(np.append(precision.variance, np.diag(covariance)))
        # A step that undoes the last has overshot.
        stride = max(stride / 2, 0.2) if move @ last < -(last @ last) / 2 else min(1.2 * stride, 1)
        last = move
        whole = move / max(np.abs(move).max() / _LONGEST, 1)
        aim = effects + whole[: terms.size]
        effects = effects + stride * whole[: terms.size]
        link = link + stride * whole[terms.size :]
        settled = bool(np.abs(move).max() < 1e-7)
        if priors:
            variance = precision.variance
            moves = [*terms.split(move / sd).values(), (move / sd)[terms.size :]]
            settled = all(np.sqrt(np.mean(own**2)) < _SETTLED for own in moves if len(own))
        if priors and (learning or settled):
            if not learning:
                probes = precision.probes()
                probed = precision.solve(probes, 0.01)
            seen = aim, precision.informed(probes, probed), variance
            learned = _learn(terms, priors, scales, learned, seen, local)
        if learning:
            scales = {name: value for each in learned for name, value in each.scales.items()}
            settled = settled and all(each.move < _SETTLED for each in learned)
        peak = Peak(
            terms, priors, effects, precision, link, covariance, pull, scales, learned, settled
        )
        if settled or give_up(peak) or any(each.largest > _HOPELESS for each in learned):
            break
    return peak


def _is_dense(terms: Terms, for_draws: bool = True) -> bool:
    return terms.size <= (_DENSE_FOR_DRAWS if for_draws and not terms.varies else _DENSE)


def _prior(
    of: Terms | Coefficients, scales: Mapping[str, float], priors: Priors | None
) -> tuple[Floats, Chains]:
    if priors:
        return of.normal(scales, priors)
    return np.zeros(of.size), Chains.independent(np.full(of.size, np.inf))


def _precision(terms: Terms, local: Expansion, prior: Chains, dense: bool, flat: bool) -> Precision:
    """Without a prior nothing sets the strengths' level, and nothing ever sets the raters'."""
    centred = terms.place[STRENGTH] if flat else terms.place.get(DISCRIMINATION, slice(0))
    if not isinstance(local.information, tuple):
        return DensePrecision(local.information, prior, centred)
    design, weight = local.information
    if dense:
        return DensePrecision(design.gram(weight), prior, centred)
    return SparsePrecision(design, weight, prior, centred)


def _learn(
    terms: Terms,
    priors: Priors,
    scales: Mapping[str, float],
    before: list[Learned],
    seen: tuple[Floats, Floats, Floats],
    local: Expansion,
) -> list[Learned]:
    """Each term's better scales. `seen` is as `learn_scale` takes it, for all the effects."""
    learned = []
    gains = {name: each.gain for each in before for name in each.scales}
    for term in terms:
        at = terms.place[term.name]
        own = term.prior
        effects, informed, variance = (each[at] for each in seen)
        if isinstance(own, Reverting):
            design, weight = local.information
            information = _own_information(design, weight, seen[2])[at]
            learned.append(own.learn(scales, priors, effects, information))
        elif not isinstance(own, Coefficients):
            name = own.scale
            given = (effects, informed, variance)
            prior = priors[own.scales[name]]
            learned.append(learn_scale(name, scales[name], gains.get(name, 0), prior, given))
    return learned


def _own_information(design: Design, weight: Floats, variance: Floats) -> Floats:
    """What its contests tell of each effect, given that their other effects are unsure."""
    squares = design.squared
    others = squares.times(variance)[:, None] - squares.values * variance[design.columns]
    share = np.maximum(1 - weight[:, None] * others, 0.1)
    return Design(design.columns, squares.values * share, design.size).gather(weight[:, None])[:, 0]
