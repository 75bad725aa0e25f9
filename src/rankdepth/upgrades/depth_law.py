"""The law of the picks in a depth of formats 1 to 3, whose draws mix cliffs and an earlier fade.

A variable that a draw's form lacks is 0 there. With a cut between the two ends, a pick's u is a
share of the remaining items within the cut, and a pick from beyond the cut says nothing.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.models.depth.cliff.equations import log_total, log_weights
from rankdepth.models.depth.draws import CliffDraws, FormDraws
from rankdepth.models.depth.law import LEAST_SCATTER, Law, PickLaw, chances
from rankdepth.upgrades import copula

#: The stages, over the midpoint, at which a fall of the user's was tabulated.
_RATIOS = np.exp(0.004 * np.sinh(0.15 * np.arange(-60, 61)))
#: A fade that is narrower than this died away faster.
_NARROW = 0.02


@dataclass(frozen=True)
class _Mixed:
    """A fade's law in some rows, and a cliff's in the others."""

    fades: Bools
    cliff: PickLaw
    head: Law
    #: The shares of the items that remain: in all, within the cut, and of the background.
    left: Floats
    within: Floats
    left_behind: Floats
    correlation: Floats

    def below(self, u: Any) -> tuple[Any, Any]:
        """As `PickLaw` has it."""
        share = self.head.agreeing
        total = np.maximum(1 - (1 - share) * self._beyond(np.ones(1)), 1e-6)
        fade = self.head.below(u)[0] / total, (1 - share) * (1 - self._beyond(u)) / total
        follows, other = np.where(self.fades, fade, self.cliff.below(u))
        return follows, other

    def _beyond(self, u: Any) -> Any:
        if not self.correlation.any():
            return 1 - u * self.within
        return copula.beyond(self.left, u * self.within, self.left_behind, self.correlation)


class EarlierDraws(CliffDraws):
    """`changepoint` is where a draw's head ended, whichever its form."""

    law_name = "formats 1 to 3"

    def law(self, draws: Ints, stage: Ints, dtype: Any = float) -> PickLaw:
        cliff = super().law(draws, stage)
        if not (fades := self._fades(draws)).any():
            return cliff
        unpicked, place = self.data["uncut_remaining"].values, self.places[stage - 1]
        share, passed = self._fall(draws, place)
        agreeing = share * (1 - self.values("stray", draws))
        scatter = np.maximum(self.values("scatter", draws), 1e-9) - LEAST_SCATTER
        head, after = Law(agreeing, self._head(draws, stage), scatter), unpicked[0] - place + 0.5
        within = np.minimum(self.stages.remaining / unpicked, 1)[stage - 1]
        left, behind = (after / (after + 0.5 + gone) for gone in (place - 1, passed))
        return _Mixed(fades, cliff, head, left, within, behind, self.values("correlation", draws))

    def strength(self, draws: Ints, stage: Ints) -> Floats:
        strength, fades = super().strength(draws, stage), self._fades(draws)[:, 0]
        if fades.any():
            strength[fades] = FormDraws.strength(self, draws[fades], stage)
        return strength

    def log_likelihood(self, draws: Ints) -> Floats:
        values, fades = np.empty((len(draws), len(self.stages.low))), self._fades(draws)[:, 0]
        if fades.any():
            values[fades] = FormDraws.log_likelihood(self, draws[fades])
        if not fades.all():
            values[~fades] = super().log_likelihood(draws[~fades])
        return values

    def correlation(self, draws: Ints, depth: Ints) -> Floats:
        """The model's own, or for a head that fills the lists, that of the picks."""
        saved = self.values("correlation", draws)[:, 0]
        return np.where(saved > 0, saved, super().correlation(draws, depth))

    def stray_chance(self, draws: Ints, stage: Ints) -> Floats:
        """Without the cut, so that a pick from beyond it counts too."""
        low, width, remaining = (
            self.data[f"uncut_{name}"].values[stage - 1] for name in ("low", "width", "remaining")
        )

        def uncut(law: Any) -> Any:
            return law._replace(
                strength=law.strength * remaining / self.stages.remaining[stage - 1]
            )

        law = self.law(draws, stage)
        if isinstance(law, _Mixed):
            law = replace(law, cliff=uncut(law.cliff), head=uncut(law.head), within=np.ones(1))
        else:
            law = uncut(law)
        follows, other = chances(law, low / remaining, (low + width) / remaining)
        return other / (follows + other)

    def _head(self, draws: Ints, stage: Ints) -> Floats:
        if "curve" in self.data:
            return super()._head(draws, stage)
        return self.values("theta", draws)[:, stage - 1] * self.stages.remaining[stage - 1]

    def _log_prior(self, draw: int) -> Floats:
        """Three or more lists shared a population, which tilted each one's prior."""
        prior = self.data["changepoint_prior"].values[0, : len(self.stages.low) + 1]
        centre, spread = (
            self.values(f"depth_{n}", np.array([draw])).item() for n in ("centre", "spread")
        )
        weights = log_weights(prior[1:])
        if spread:
            log_depth = np.log(np.arange(1, len(prior)) + self.data.attrs["offset"])
            weights -= ((log_depth - centre) / spread) ** 2 / 2
        return np.append(np.log(prior[0]), np.log1p(-prior[0]) + weights - log_total(weights))

    def _fades(self, draws: Ints) -> Bools:
        """With a row for each draw."""
        if not {"midpoint", "scatter"} <= self.data.keys():
            return np.zeros((len(draws), 1), bool)
        tabulated = self.values("fall", draws).any(axis=1, keepdims=True)
        return np.asarray(tabulated | (self.values("decay", draws)[:, :1] > 0))

    def _fall(self, draws: Ints, place: Floats) -> tuple[Floats, Floats]:
        """The share of the picks that are in the head, and how many so far were not."""
        midpoint, width, decay = (
            self.values(n, draws)[:, :1] for n in ("midpoint", "width", "decay")
        )
        reach, power = (
            np.hypot(midpoint * width, 0.25),
            decay * (1 + 2 * _NARROW / (_NARROW + width)),
        )
        past = np.logaddexp(0.0, np.maximum((place - midpoint) / reach, -500.0))
        share, passed = (
            1 / (1 + np.exp(np.minimum(power * np.log(past / np.log(2)), 300))),
            reach * past,
        )
        for row, fall in enumerate(self.values("fall", draws)):
            if fall.any():
                ratio = np.clip(place / max(midpoint[row, 0], 1e-9), _RATIOS[0], _RATIOS[-1])
                step = np.clip(np.searchsorted(_RATIOS, ratio) - 1, 0, len(_RATIOS) - 2)
                gone = np.append(0, np.cumsum(np.diff(_RATIOS) * (1 - (fall[1:] + fall[:-1]) / 2)))
                share[row] = np.interp(ratio, _RATIOS, fall)
                within_step = (ratio - _RATIOS[step]) * (1 - (fall[step] + share[row]) / 2)
                passed[row] = midpoint[row] * (gone[step] + within_step)
        return share * (midpoint > 0), np.where(midpoint > 0, passed, place - 1)
