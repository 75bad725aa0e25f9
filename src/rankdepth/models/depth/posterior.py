"""The posterior of each list's agreement curve, over all forms, and the depth that it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankdepth.arrays import Floats, Ints, equal_tails
from rankdepth.data.agreement import HALF, depth_of
from rankdepth.data.penalties import Stages
from rankdepth.inference.splines import between
from rankdepth.models.depth.draws import FormDraws

#: About so many values, over draws and stages, are worked out in one pass.
_AT_ONCE = 200_000
#: In a shorter list, θ is worked out at every stage.
_SHORT = 400


@dataclass(frozen=True, eq=False)
class Mixture:
    """One list's draws. Each is a draw of one of the forms."""

    forms: Sequence[FormDraws]
    #: By draw, the form's place in `forms`, and the draw's among that form's.
    form: Ints
    form_draw: Ints

    @classmethod
    def of_one(cls, form: FormDraws) -> "Mixture":
        """All the draws of one form."""
        draws = np.arange(form.data.sizes["chain"] * form.data.sizes["draw"])
        return cls([form], np.zeros_like(draws), draws)

    @property
    def stages(self) -> Stages:
        """The list's picks."""
        return self.forms[0].stages

    def some_draws(self, count: int) -> Ints:
        """About `count` draws, evenly spread."""
        return np.arange(0, len(self.form), max(len(self.form) // count, 1))

    def by_draw(
        self, compute: Callable[[FormDraws, Ints], Floats], draws: Ints, width: int
    ) -> Floats:
        """A row of `width` values for each draw, from its form and its place among that form's."""
        rows = np.empty((len(draws), width))
        for index in np.unique(self.form[draws]) if width else ():
            at = np.flatnonzero(self.form[draws] == index)
            for some in np.array_split(at, min(len(at) * width // _AT_ONCE + 1, len(at))):
                rows[some] = compute(self.forms[index], self.form_draw[draws[some]])
        return rows

    def curve(self) -> "Curve":
        """The agreement of every draw, on knots that suit all the forms."""
        knots = [self.forms[i].knots(self.form_draw[self.form == i]) for i in np.unique(self.form)]
        stage = np.unique(
            np.minimum(np.concatenate([*knots, [1, self.stages.last]]), self.stages.last)
        )
        draws = np.arange(len(self.form))
        values = self.by_draw(lambda form, own: form.agreement(own, stage), draws, len(stage))
        return Curve(stage, values.astype(np.float32))

    def strength(self, draws: Ints, knots: Ints) -> tuple[Ints, Floats]:
        """Stages that hold these knots, and the strength at them by draw."""
        n = len(self.stages.low)
        spaced = np.arange(1, n + 1) if n <= _SHORT else np.geomspace(1, n, 60).round()
        stage = np.union1d(knots, spaced).astype(np.int64)
        return stage, self.by_draw(lambda form, own: form.strength(own, stage), draws, len(stage))


@dataclass(frozen=True, eq=False)
class Curve:
    """One list's agreement by draw and knot. It is linear between knots."""

    stage: Ints
    agreement: Floats

    def depth(self, level: float = HALF) -> Ints:
        """K by draw."""
        return depth_of(self.stage, self.agreement, level)

    def at(self, stage: Ints) -> Floats:
        """By draw and stage. It is NaN where the lists have ended."""
        values = between(self.stage, self.agreement, stage)
        return np.where(stage <= self.stage[-1], values, np.nan)

    def near(self, stage: Floats) -> Floats:
        """By draw, the agreement at that draw's own stage."""
        place = np.interp(stage, self.stage, np.arange(len(self.stage)))
        low, high = (
            self.agreement[np.arange(len(place)), side(place).astype(np.int64)]
            for side in (np.floor, np.ceil)
        )
        return np.asarray(low + (place - np.floor(place)) * (high - low))

    @property
    def total(self) -> Floats:
        """By draw, how many picks chance cannot explain."""
        return np.asarray(self.agreement @ np.diff(self.stage, prepend=0))


def band(stage: Ints, values: Floats, probability: float, at: Ints) -> Floats:
    """The median and an equal-tailed interval at some stages, of curves by draw and `stage`."""
    quantile = np.nanquantile if np.isnan(values).any() else np.quantile
    rows = quantile(values, [0.5, *equal_tails(probability)], axis=0)
    return np.array([np.interp(at, stage, row) for row in rows])


def spoken(speaker: Ints, by_list: ArrayLike) -> NDArray[Any]:
    """By draw, the value of the list that speaks for all. `by_list` is by list and draw."""
    return np.array(by_list)[speaker, np.arange(len(speaker))]


def pmf_quantiles(pmf: ArrayLike, *levels: float) -> list[int]:
    """Quantiles of K, from P(K = k)."""
    cumulative = np.asarray(pmf).cumsum()
    return np.searchsorted(cumulative, np.multiply(levels, cumulative[-1]) - 1e-12).tolist()


def median_list(depth: Ints, last: Ints, rng: np.random.Generator) -> Ints:
    """By draw, which list has the median depth. `depth` is by draw and list, and `last` by list.

    The lists are weighted by a Bayesian bootstrap, so the median is unsure as far as they differ.
    A short list that agrees to its last stage is censored there, as in Kaplan and Meier's estimate.
    """
    censored = (depth >= last) & (last < last.max())
    ranked = np.argsort(2 * depth + censored, axis=1, kind="stable")
    weight = rng.dirichlet(np.ones(len(last)), len(depth))
    hazard = weight / weight[:, ::-1].cumsum(axis=1)[:, ::-1]
    deeper = np.cumprod(1 - hazard * ~np.take_along_axis(censored, ranked, 1), axis=1)
    return np.asarray(ranked[np.arange(len(depth)), np.sum(deeper[:, :-1] > 0.5, axis=1)])
