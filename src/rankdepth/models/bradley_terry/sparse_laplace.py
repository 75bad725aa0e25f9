"""Laplace's method for many strengths: large data, drift and tastes.

The slope and the curvature of each contest are averaged over the uncertainty of its gap (Opper and
Archambeau 2009). At the plain mode, effects with few votes would be too small. Scales are learned
by MacKay's updates, with the effective number of effects found from random probes. Those of drift
come from `better_scales`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, in_threads
from rankdepth.errors import check_count
from rankdepth.inference.priors import Priors
from rankdepth.inference.sparse import Chains, Design, SparsePrecision
from rankdepth.models.bradley_terry.laplace import scale_mode
from rankdepth.models.bradley_terry.link import Link
from rankdepth.models.bradley_terry.posterior import label_effects
from rankdepth.models.bradley_terry.spec import PairwiseSpec
from rankdepth.models.ratings.reverting import SCALES, better_scales, path_prior, transition

#: Gauss and Hermite's rule with three points.
_POINTS, _WEIGHTS = np.sqrt(3) * np.array([[-1.0], [0], [1]]), np.array([1, 4, 1]) / 6
_BATCH = 32
#: In simulations, sound estimates of a taste's sd reach about 3 in log-odds. Runaways pass 6.
RUNAWAY_TASTE = 3.5
_VALUES = 4e6


def sparse_draws(size: int, chains: int) -> int:
    """By default, the draws in each chain of a fit with so many effects."""
    return int(np.clip(_VALUES / size, 200, 4000) / check_count("chains", chains))


@dataclass(frozen=True)
class Effects:
    """Where each effect sits in one vector, and what its prior is."""

    spec: PairwiseSpec

    @cached_property
    def place(self) -> dict[str, slice]:
        """Strengths or the nodes of their paths, the tastes, the terms, and the raters."""
        spec = self.spec
        sizes = {"item": len(spec.path.time) if spec.path else spec.n_items}
        sizes |= {f"{name}_taste": len(cells.item) for name, cells in spec.tastes.items()}
        sizes |= {"term": len(spec.terms), "rater": spec.n_raters}
        stops = np.cumsum(list(sizes.values())).tolist()
        return {n: slice(stop - sizes[n], stop) for n, stop in zip(sizes, stops, strict=True)}

    @property
    def size(self) -> int:
        """The number of effects."""
        return int(self.place["rater"].stop)

    @cached_property
    def scaled(self) -> dict[str, slice]:
        """The independent effects that each learned scale governs."""
        own = {} if self.spec.path else {"scale": self.place["item"]}
        own |= {"rater_spread": self.place["rater"]} if self.spec.n_raters else {}
        return own | {f"{n}_taste_sd": self.place[f"{n}_taste"] for n in self.spec.tastes}

    @property
    def priors(self) -> Priors:
        """The prior of each learned scale."""
        names = [*(SCALES if self.spec.path else ()), *self.scaled]
        return {name: self.spec.priors["taste" if "taste" in name else name] for name in names}

    @cached_property
    def gaps(self) -> Design:
        """The matrix from the effects to each contest's gap, before the rater's discrimination."""
        spec = self.spec
        sides = {"item": spec.path.cells if spec.path else spec}
        sides |= {f"{name}_taste": cells for name, cells in spec.tastes.items()}
        pairs = [self.place[n].start + at for n, own in sides.items() for at in (own.a, own.b)]
        terms = np.tile(np.arange(self.size)[self.place["term"]], (len(spec.a), 1))
        signs = np.tile([1.0, -1.0], (len(spec.a), len(sides)))
        columns = np.column_stack([*pairs, terms]).astype(np.int32)
        return Design(columns, np.hstack([signs, spec.design]), self.size)

    def prior(self, scales: dict[str, float]) -> tuple[Floats, Chains]:
        """The effects' mean and precision."""
        mean, sd, terms = np.zeros(self.size), np.ones(self.size), self.place["term"]
        mean[terms], sd[terms] = self.spec.fixed_priors[: len(self.spec.terms)].T
        for name, at in self.scaled.items():
            sd[at] = scales[name]
        if not self.spec.path:
            return mean, Chains(sd**-2, 0 * sd, np.zeros(0, np.int64))
        nodes, rest = path_prior(self.spec.path, scales), sd[self.place["item"].stop :]
        precision, kept = np.append(nodes.precision, rest**-2), np.append(nodes.kept, 0 * rest)
        return mean, replace(nodes, precision=precision, kept=kept)

    def linearised(self, effects: Floats, variance: Floats) -> tuple[Floats, Design, Design | None]:
        """Each contest's gap, its derivatives by the effects, and those of half its variance.

        A discrimination multiplies what is unsure of a gap too. Without that, it would grow to fit
        noise.
        """
        design, gap = self.gaps, self.gaps.times(effects)
        if not self.spec.n_raters:
            return gap, design, None
        rater = (self.place["rater"].start + self.spec.rater).astype(np.int32)
        sharpness, unsure = 1 + effects[rater], design.squared.times(variance)

        def with_raters(factor: Floats, own: Floats) -> Design:
            values = np.column_stack([design.values * factor[:, None], own])
            return Design(np.column_stack([design.columns, rater]), values, design.size)

        widening = with_raters(gap * variance[rater], sharpness * unsure)
        return gap * sharpness, with_raters(sharpness, gap), widening


@dataclass(frozen=True)
class SparsePeak:
    """A normal approximation to the effects, at fixed scales."""

    layout: Effects
    effects: Floats
    precision: SparsePrecision
    scales: dict[str, float]
    #: The standard deviation of the log of each scale.
    errors: dict[str, float]
    #: The logs of the link's parameters, and their covariance.
    link: tuple[Floats, Floats]
    #: By contest, side a's expected score.
    expected: Floats
    settled: bool

    @property
    def tastes_run_away(self) -> bool:
        """Whether tastes all but decide each vote, where a normal approximation inflates them."""
        return any(sd > RUNAWAY_TASTE for name, sd in self.scales.items() if "taste" in name)

    def posterior(self, chains: int, draws: int, rng: np.random.Generator) -> xr.Dataset:
        """Draws in opposite pairs, under the names that a result reads."""
        total = chains * draws
        counts = np.diff([*range(0, -(-total // 2), _BATCH), -(-total // 2)])
        tasks = zip(counts, rng.spawn(len(counts)), strict=True)
        half = np.vstack(in_threads(lambda task: self.precision.draw(*task).T, tasks))
        effects = np.vstack([half, -half])[rng.permutation(total)]
        effects += self.effects
        logs, covariance = self.link
        logs = logs + rng.normal(size=(chains, draws, len(logs))) @ np.linalg.cholesky(covariance).T
        return self._named(effects.reshape(chains, draws, -1), logs, rng)

    def estimate(self) -> xr.Dataset:
        """The centre, with the scales."""
        errors = {f"{name}_log_sd": error for name, error in self.errors.items()}
        return self._named(self.effects, self.link[0], None).assign(self.scales | errors)

    def _named(self, effects: Floats, logs: Floats, rng: np.random.Generator | None) -> xr.Dataset:
        spec, dims = self.layout.spec, ("chain", "draw")[: effects.ndim - 1]
        part = {name: effects[..., place] for name, place in self.layout.place.items()}
        own, extra = part["item"], {}
        if spec.path:
            lasting, sd = self.precision.prior.levels(own)
            lasting = rng.normal(lasting, sd) if rng else lasting
            extra = {"path": ((*dims, "node"), own.astype(np.float32))}
            extra["lasting"] = (*dims, "item"), lasting.astype(np.float32)
            idle = 1 - spec.path.time[spec.path.last]
            kept, variance = transition(idle, self.scales["drift"], self.scales["memory"])
            own = lasting + kept * (own[..., spec.path.last] - lasting)
            own = rng.normal(own, np.sqrt(variance)) if rng else own
        for name in spec.tastes:
            extra[f"{name}_taste"] = (
                (*dims, f"{name}_cell"),
                part[f"{name}_taste"].astype(np.float32),
            )
        plain = [own, part["term"], logs, part["rater"]]
        return label_effects(spec, np.concatenate(plain, axis=-1)).assign(extra)


def sparse_peak(spec: PairwiseSpec, start: SparsePeak | None = None) -> SparsePeak:
    """Take Newton's steps for the effects and MacKay's for the scales, until both settle.

    Its probes have a fixed seed, so that a fit's seed moves only its draws.
    """
    layout, (mu, sigma) = Effects(spec), spec.fixed_priors[len(spec.terms) :].T
    priors, errors = layout.priors, {}
    scales = start.scales if start else {n: float(np.exp(p["mu"])) for n, p in priors.items()}
    effects = (
        start.effects if start and len(start.effects) == layout.size else np.zeros(layout.size)
    )
    logs, covariance = start.link if start else (mu, np.eye(len(mu)))
    variance, solved, settled = np.zeros(len(effects)), None, False
    n_probes = int(np.clip(200_000 // len(spec.a), 3, 63))
    for _ in range(200):
        gap, design, widening = layout.linearised(effects, variance)
        spread = np.sqrt(design.squared.times(variance))
        link, gaps = Link(spec.grades, np.exp(logs)), gap + _POINTS * spread
        own = link.slopes(spec, gaps, _WEIGHTS)
        weight = own.weight
        mean, prior = layout.prior(scales)
        precision = SparsePrecision(design, weight, prior, layout.place["rater"])
        if settled or max(value for name, value in scales.items() if name not in SCALES[1:]) > 20:
            break
        slope = design.gather(own.pull[:, None])[:, 0]
        slope -= prior.times((effects - mean)[:, None])[:, 0]
        slope -= widening.gather(weight[:, None])[:, 0] if widening else 0
        probes = precision.noise(n_probes, np.random.default_rng(0))
        solved = precision.solve(np.column_stack([slope, probes]), 0.01, solved)
        step, variance = solved[:, 0].copy(), precision.variance
        solved[:, 0] = 0
        effects = effects + np.clip(step, -2, 2) * (0.6 if widening else 1)
        moves = [np.sqrt(np.mean(step**2 / variance))]
        if len(logs):
            covariance = np.linalg.inv(own.information + np.diag(sigma**-2.0))
            change = np.clip(covariance @ (own.score + (mu - logs) / sigma**2), -1, 1)
            logs = logs + change
            moves += list(change / np.maximum(np.diag(covariance) ** 0.5, 0.05))
        informed, scales = np.mean(probes * solved[:, 1:], axis=1), dict(scales)
        for name, at in layout.scaled.items():
            before, count = scales[name], max(informed[at].sum(), 0)
            found = scale_mode(np.sum(effects[at] ** 2), count, priors[name])
            scales[name] = float(np.clip(found, before / 1.3, before * 1.3))
            moves.append(np.log(scales[name] / before) * 4)
            # Fisher's information on a log scale is twice the sum of the squared shares informed.
            share = 1 - variance[at] / before**2
            squares = np.sum((share * min(count / max(share.sum(), 1e-9), 1)) ** 2)
            errors[name] = float(2 * squares + priors[name]["sigma"] ** -2) ** -0.5
        if spec.path:
            nodes = layout.place["item"]
            information = _own_information(design, weight, variance)[nodes]
            better, sharpness = better_scales(
                spec.path, scales, priors, effects[nodes], information
            )
            change = np.log([better[name] / scales[name] for name in SCALES])
            moves.append(np.sqrt(change @ sharpness @ change) / 3)
            errors |= zip(SCALES, np.diag(np.linalg.inv(sharpness)) ** 0.5, strict=True)
            scales |= better
        settled = bool(np.abs(moves).max() < 0.02)
    expected = _WEIGHTS @ link.expected(gaps)
    return SparsePeak(
        layout, effects, precision, scales, errors, (logs, covariance), expected, settled
    )


def _own_information(design: Design, weight: Floats, variance: Floats) -> Floats:
    """What its contests tell of each effect, given that their other effects are unsure."""
    squares = design.squared
    others = squares.times(variance)[:, None] - squares.values * variance[design.columns]
    share = np.maximum(1 - weight[:, None] * others, 0.1)
    return Design(design.columns, squares.values * share, design.size).gather(weight[:, None])[:, 0]
