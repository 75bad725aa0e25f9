"""A form's draws, as the law of one list's picks at any stage. All that a result says follows."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from scipy.special import ndtri

from rankdepth.arrays import Floats, Ints
from rankdepth.data.agreement import agreement_of, quantile_of, strength_of
from rankdepth.data.penalties import Stages
from rankdepth.inference.draws import pooled
from rankdepth.inference.splines import between, through
from rankdepth.models.depth.cliff.equations import CONTRAST, held_out_logp, log_weights, pick_logp
from rankdepth.models.depth.fade.likelihood import NUMBERS, fade_law
from rankdepth.models.depth.law import Law, PickLaw, chances, head_strength

#: Each way to read a form's draws, under the name that their attribute `law` has.
LAWS: dict[str, type["FormDraws"]] = {}
#: A curve has knots on both sides of at most so many of a cliff's changepoints.
_MOST_CHANGEPOINTS = 60


@dataclass(frozen=True, eq=False)
class FormDraws(ABC):
    """`data` has a model's variables by chain and draw. Draws are numbered chain by chain."""

    law_name: ClassVar[str]
    data: xr.Dataset
    stages: Stages
    #: The list's place among those that the model is of.
    each: int = 0

    def __init_subclass__(cls) -> None:
        LAWS[cls.law_name] = cls

    @abstractmethod
    def law(self, draws: Ints, stage: Ints, dtype: Any = float) -> PickLaw:
        """With a row for each draw, and a column for each stage."""

    def knots(self, draws: Ints) -> Ints:
        """Stages between which the agreement of these draws is nearly linear."""
        n = len(self.stages.low)
        spaced = np.append(np.geomspace(1, n, 30), np.linspace(1, n, 12))
        return np.unique(spaced.round()).astype(np.int64)

    def agreement(self, draws: Ints, stage: Ints) -> Floats:
        """By draw and stage."""
        law = self.law(draws, stage, np.float32)
        return agreement_of(lambda u: np.add(*law.below(u)))

    def strength(self, draws: Ints, stage: Ints) -> Floats:
        """By draw and stage, the strength at which the paper's model has the same median pick."""
        law = self.law(draws, stage, np.float32)
        half = np.full((len(draws), len(stage)), 0.5, np.float32)
        return strength_of(quantile_of(lambda u: np.add(*law.below(u)), half))

    def correlation(self, draws: Ints, depth: Ints) -> Floats:
        """By draw, that of a Gaussian copula whose picks lean as these do, well past `depth`."""
        stage = self.knots(draws[:1])
        last = self.stages.last
        stage = stage[stage <= last]
        start = np.where(depth < 0.9 * last, np.minimum(3 * depth, (depth + last) / 2), 0)
        left = self.stages.remaining[stage - 1] / (self.stages.remaining[0] + 1)
        weights = np.diff(stage, prepend=0) * left * (stage >= start[:, None])
        return _copula_correlation(self.strength(draws, stage), left, weights)

    def log_likelihood(self, draws: Ints) -> Floats:
        """log P(a pick | the draw and all other picks), by draw and stage."""
        law = self.law(draws, np.arange(1, len(self.stages.low) + 1))
        return np.log(np.add(*chances(law, *self.stages.shares)))

    def stray_chance(self, draws: Ints, stage: Ints) -> Floats:
        """By draw and stage, the probability that the pick owes nothing to the reference."""
        follows, other = chances(self.law(draws, stage), *self.stages.shares[:, stage - 1])
        return other / (follows + other)

    def values(self, name: str, draws: Ints) -> Floats:
        """This list's values of a variable, with a row for each draw. One that it lacks is 0."""
        if name not in self.data or name in json.loads(self.data.attrs.get("unused", "[]")):
            return np.zeros((len(draws), 1))
        if name not in self._by_draw:
            values = self.data[name]
            own = values.isel(list=self.each) if "list" in values.dims else values
            self._by_draw[name] = pooled(own).reshape(own.sizes["chain"] * own.sizes["draw"], -1)
        return self._by_draw[name][draws]

    def head_strength(self, draws: Ints, stage: Ints, least: Any) -> Floats:
        """By draw and stage, the strength of a pick in the head."""
        grid = self.data["curve_stage"].values
        curve = self.values("curve", draws)
        on_curve = through(grid, curve, self.places[stage - 1])
        return np.asarray(head_strength(on_curve, least, self.stages.remaining[stage - 1]))

    @cached_property
    def places(self) -> Floats:
        """Where each stage lies."""
        return self.stages.places

    @cached_property
    def _by_draw(self) -> dict[str, Floats]:
        return {}


class NoAgreement(FormDraws):
    """Uniform picks. It has no variables."""

    law_name = "none"

    def law(self, draws: Ints, stage: Ints, dtype: Any = float) -> PickLaw:
        return Law(np.zeros((len(draws), len(stage)), dtype), 1.0)

    def knots(self, draws: Ints) -> Ints:
        return np.unique([1, self.stages.last])

    def agreement(self, draws: Ints, stage: Ints) -> Floats:
        return np.zeros((len(draws), len(stage)))

    strength = agreement


class FadeDraws(FormDraws):
    """The head's share and the background are given by block, and are linear between blocks."""

    law_name = "fade"

    def law(self, draws: Ints, stage: Ints, dtype: Any = float) -> PickLaw:
        fall, background = (
            between(self._block_stage, self.values(name, draws), self.places[stage - 1])
            for name in ("fall", "background_strength")
        )
        strength = self.head_strength(draws, stage, self.data.attrs["floor"])
        numbers = (self.values(name, draws) for name in NUMBERS)
        return fade_law(*(x.astype(dtype) for x in (fall, strength, background, *numbers)))

    def knots(self, draws: Ints) -> Ints:
        return np.unique(np.append(1, self._block_stage.round())).astype(np.int64)

    @property
    def _block_stage(self) -> Floats:
        return np.asarray(self.data["block_stage"].values[self.each])


class CliffDraws(FormDraws):
    """The paper's model down to `changepoint`, apart from strays, and then a constant strength."""

    law_name = "cliff"

    def law(self, draws: Ints, stage: Ints, dtype: Any = float) -> PickLaw:
        in_head = stage <= self.changepoint(draws)
        parts = (
            in_head * (1 - self.values("stray", draws)),
            np.maximum(self._head(draws, stage), 1e-6),
            ~in_head * self.values("background", draws),
        )
        agreeing, strength, background = (x.astype(dtype) for x in parts)
        return Law(agreeing, strength, background=background)

    def knots(self, draws: Ints) -> Ints:
        ends = np.unique(drawn := self.changepoint(draws))
        if len(ends) > _MOST_CHANGEPOINTS:
            ends = np.quantile(drawn, np.linspace(0, 1, _MOST_CHANGEPOINTS), method="nearest")
        around = np.clip(np.append(ends, ends + 1), 1, len(self.stages.low))
        return np.union1d(super().knots(draws), around).astype(np.int64)

    def strength(self, draws: Ints, stage: Ints) -> Floats:
        """The model's own, with strays aside."""
        in_head = stage <= self.changepoint(draws)
        return np.where(in_head, self._head(draws, stage), self.values("background", draws))

    def log_likelihood(self, draws: Ints) -> Floats:
        stage = np.arange(1, len(self.stages.low) + 1)
        cells = self.stages.low, self.stages.width, self.stages.remaining
        stray = np.maximum(self.values("stray", draws), 1e-300)
        head = pick_logp(cells, self._head(draws, stage), stray)
        tail = pick_logp(cells, self.values("background", draws), None)
        priors = map(self._log_prior, draws)
        return np.array(list(map(held_out_logp, head, tail, priors)))

    def changepoint(self, draws: Ints) -> Floats:
        """The head's last stage, with a row for each draw."""
        return self.values("changepoint", draws)

    def _head(self, draws: Ints, stage: Ints) -> Floats:
        least = self.data.attrs["floor"] + CONTRAST * self.values("background", draws)
        return self.head_strength(draws, stage, least)

    def _log_prior(self, draw: int) -> Floats:
        prior = self.data["changepoint_prior"].values[self.each]
        return log_weights(prior[: len(self.stages.low) + 1])


class ThetaDraws(CliffDraws):
    """A model of the user's that is written from scratch, and gives the head's θ at every stage."""

    law_name = "theta"

    def knots(self, draws: Ints) -> Ints:
        # Nothing says that its θ is smooth.
        n = len(self.stages.low)
        spaced = np.append(np.geomspace(1, n, 150), np.linspace(1, n, 150)).round()
        return np.union1d(super().knots(draws), spaced).astype(np.int64)

    def log_likelihood(self, draws: Ints) -> Floats:
        return FormDraws.log_likelihood(self, draws)

    def _head(self, draws: Ints, stage: Ints) -> Floats:
        if "theta" not in self.data:
            return self.head_strength(draws, stage, 0.0)
        return self.values("theta", draws)[:, stage - 1] * self.stages.remaining[stage - 1]


def draws_of(data: xr.Dataset, stages: Stages, each: int = 0) -> FormDraws:
    """Read a form's variables by the law that they name."""
    return LAWS[data.attrs["law"]](data, stages, each)


def _copula_correlation(strength: Floats, left: Floats, weights: Floats) -> Floats:
    """By draw, from strengths at stages where a share `left` of the items remains.

    With c = ρ/√(1 − ρ²), a pick beats a remaining item with a chance near Φ(c g/√(2 + c² v)),
    where g and v are the mean and the variance of the gap between their normal scores.
    """
    strength = np.where(np.abs(strength) < 1e-3, 1e-9, strength)
    with np.errstate(over="ignore"):
        mean_u = np.where(strength == 1e-9, 0.5, 1 / strength - 1 / np.expm1(strength))
    z = ndtri(left)
    q = ndtri(np.clip(1 - mean_u, 1e-9, 1 - 1e-9))
    hazard = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / left
    gap = z + hazard
    rho = q * np.sqrt(2 / (gap**2 + q**2 * (1 + hazard * gap)))
    total = np.maximum(weights.sum(axis=1), 1e-300)
    return np.asarray((np.clip(rho, -1, 1) * weights).sum(axis=1) / total)
