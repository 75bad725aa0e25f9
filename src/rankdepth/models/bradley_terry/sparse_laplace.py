"""Laplace's method for many strengths: large data, drift and tastes.

The slope and the curvature of each contest are averaged over the uncertainty of its gap (Opper and
Archambeau 2009). At the plain mode, effects with few votes would be too small. Scales are learned
by MacKay's updates, with the effective number of effects found from random probes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from rankdepth.arrays import Bools, Floats, Ints, in_threads
from rankdepth.inference.sparse import Design, SparsePrecision
from rankdepth.models.bradley_terry.laplace import scale_mode
from rankdepth.models.bradley_terry.model import outcome_probabilities
from rankdepth.models.bradley_terry.posterior import label_effects
from rankdepth.models.bradley_terry.spec import PairwiseSpec

#: Gauss and Hermite's rule with three points.
_POINTS, _WEIGHTS = np.sqrt(3) * np.array([[-1.0], [0], [1]]), np.array([1, 4, 1]) / 6
_BATCH = 32
#: In simulations, sound estimates of a taste's sd reach about 3 in log-odds. Runaways pass 6.
_RUNAWAY_TASTE = 3.5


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

    @cached_property
    def linked(self) -> Bools:
        """Which effects are a step from the one before."""
        linked = np.zeros(self.place["rater"].stop, bool)
        linked[self.place["item"]] = self.spec.path.elapsed > 0 if self.spec.path else False
        return linked

    @cached_property
    def scaled(self) -> dict[str, Ints]:
        """The effects whose steps each learned scale governs."""
        every = np.arange(len(self.linked))
        own = {"scale": every[self.place["item"]][~self.linked[self.place["item"]]]}
        own |= {"drift": every[self.linked], "rater_spread": every[self.place["rater"]]}
        own |= {f"{n}_taste_sd": every[self.place[f"{n}_taste"]] for n in self.spec.tastes}
        return {
            name: at for name, at in own.items() if len(at) or (name == "drift" and self.spec.path)
        }

    @cached_property
    def gaps(self) -> Design:
        """The matrix from the effects to each contest's gap, before the rater's discrimination."""
        spec = self.spec
        sides = {"item": spec.path.cells if spec.path else spec}
        sides |= {f"{name}_taste": cells for name, cells in spec.tastes.items()}
        pairs = [self.place[n].start + at for n, own in sides.items() for at in (own.a, own.b)]
        terms = np.tile(np.arange(len(self.linked))[self.place["term"]], (len(spec.a), 1))
        signs = np.tile([1.0, -1.0], (len(spec.a), len(sides)))
        columns = np.column_stack([*pairs, terms]).astype(np.int32)
        return Design(columns, np.hstack([signs, spec.design]), len(self.linked))

    def prior(self, scales: dict[str, float]) -> tuple[Floats, Floats]:
        """The mean and the precision of each step."""
        mean, sd, terms = np.zeros(len(self.linked)), np.ones(len(self.linked)), self.place["term"]
        mean[terms], sd[terms] = self.spec.fixed_priors[: len(self.spec.terms)].T
        for name, at in self.scaled.items():
            sd[at] = scales[name]
        if self.spec.path:
            sd[self.linked] *= np.sqrt(self.spec.path.elapsed[self.linked[self.place["item"]]])
        return mean, sd**-2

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
    #: The log of the tie parameter, and its standard deviation.
    tie: tuple[float, float]
    #: By outcome and contest, its probability.
    chances: Floats
    settled: bool

    @property
    def tastes_run_away(self) -> bool:
        """Whether tastes all but decide each vote, where a normal approximation inflates them."""
        return any(sd > _RUNAWAY_TASTE for name, sd in self.scales.items() if "taste" in name)

    def posterior(self, chains: int, draws: int, rng: np.random.Generator) -> xr.Dataset:
        """Draws in opposite pairs, under the names that a result reads."""
        total = chains * draws
        counts = np.diff([*range(0, -(-total // 2), _BATCH), -(-total // 2)])
        tasks = zip(counts, rng.spawn(len(counts)), strict=True)
        half = np.vstack(in_threads(lambda task: self.precision.draw(*task).T, tasks))
        effects = np.vstack([half, -half])[rng.permutation(total)]
        effects += self.effects
        log_tie = rng.normal(*self.tie, (chains, draws, 1))
        return self._named(effects.reshape(chains, draws, -1), log_tie, rng)

    def estimate(self) -> xr.Dataset:
        """The centre, with the scales."""
        return self._named(self.effects, np.array(self.tie[:1]), None).assign(self.scales)

    def _named(
        self, effects: Floats, log_tie: Floats, rng: np.random.Generator | None
    ) -> xr.Dataset:
        spec, dims = self.layout.spec, ("chain", "draw")[: effects.ndim - 1]
        part = {name: effects[..., place] for name, place in self.layout.place.items()}
        own, extra = part["item"], {}
        if spec.path:
            extra["path"], own = ((*dims, "node"), own.astype(np.float32)), own[..., spec.path.last]
            idle = self.scales["drift"] * np.sqrt(1 - spec.path.time[spec.path.last])
            own = own + (rng.normal(0, idle, own.shape) if rng else 0)
        for name in spec.tastes:
            extra[f"{name}_taste"] = (
                (*dims, f"{name}_cell"),
                part[f"{name}_taste"].astype(np.float32),
            )
        plain = [own, part["term"], log_tie[..., : spec.ties], part["rater"]]
        return label_effects(spec, np.concatenate(plain, axis=-1)).assign(extra)


def sparse_peak(spec: PairwiseSpec, start: SparsePeak | None = None) -> SparsePeak:
    """Take Newton's steps for the effects and MacKay's for the scales, until both settle.

    Its probes have a fixed seed, so that a fit's seed moves only its draws.
    """
    layout, counts, total = Effects(spec), spec.counts.T, spec.counts.sum(axis=1)
    priors = {n: spec.priors["taste" if "taste" in n else n] for n in layout.scaled}
    scales = start.scales if start else {n: float(np.exp(p["mu"])) for n, p in priors.items()}
    effects = start.effects if start else np.zeros(len(layout.linked))
    log_tie, tie_sd = start.tie if start else (spec.priors["tie"]["mu"], 0.0)
    variance, solved, settled = np.zeros(len(effects)), None, False
    n_probes = int(np.clip(200_000 // len(total), 3, 63))
    for _ in range(200):
        gap, design, widening = layout.linearised(effects, variance)
        spread = np.sqrt(design.squared.times(variance))
        win, loss, tie = outcome_probabilities(gap + _POINTS * spread, np.exp(log_tie) * spec.ties)
        chances = np.array([_WEIGHTS @ each for each in (win, loss, tie)])
        weight = total * (_WEIGHTS @ (win * loss + tie * (1 - tie) / 4))
        pull = (counts[0] - counts[1] - total * (chances[0] - chances[1])) / 2
        mean, prior = layout.prior(scales)
        precision = SparsePrecision(design, weight, prior, layout.linked, layout.place["rater"])
        if settled or max(scales.values()) > 20:
            break
        slope = design.gather(pull[:, None])[:, 0]
        slope -= precision.from_steps(prior * precision.steps(effects - mean))
        slope -= widening.gather(weight[:, None])[:, 0] if widening else 0
        probes = precision.noise(n_probes, np.random.default_rng(0))
        solved = precision.solve(np.column_stack([slope, probes]), 0.01, solved)
        step, variance = solved[:, 0].copy(), precision.variance
        solved[:, 0] = 0
        effects = effects + np.clip(step, -2, 2) * (0.6 if widening else 1)
        moves = [np.sqrt(np.mean(step**2 / variance))]
        if spec.ties:
            tie_sd = (
                total @ (_WEIGHTS @ (tie * (1 - tie))) + spec.priors["tie"]["sigma"] ** -2
            ) ** -0.5
            toward = (spec.priors["tie"]["mu"] - log_tie) / spec.priors["tie"]["sigma"] ** 2
            change = np.clip((counts[2].sum() - total @ chances[2] + toward) * tie_sd**2, -1, 1)
            log_tie, moves = log_tie + change, [*moves, change / max(tie_sd, 0.05)]
        informed = np.mean(precision.to_steps(probes) * precision.steps(solved[:, 1:]), axis=1)
        squares, scales = prior * precision.steps(effects) ** 2, dict(scales)
        for name, at in layout.scaled.items():
            before = scales[name]
            terms = squares[at].sum() * before**2, max(informed[at].sum(), 0)
            scales[name] = float(
                np.clip(scale_mode(*terms, priors[name]), before / 1.3, before * 1.3)
            )
            moves.append(np.log(scales[name] / before) * 4)
        settled = bool(np.abs(moves).max() < 0.02)
    return SparsePeak(layout, effects, precision, scales, (log_tie, tie_sd), chances, settled)
