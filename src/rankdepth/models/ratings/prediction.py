"""The chances of contests that a fit has not seen, from the same terms as it was fitted with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.lineups import Lineups
from rankdepth.errors import InputError
from rankdepth.inference.draws import pooled
from rankdepth.models.ratings import terms
from rankdepth.models.ratings.links import Link, mean_chances, parameters
from rankdepth.models.ratings.predictors import (
    EXTRA_MEMBER,
    ORDER_EFFECT,
    predictors,
    prior_names,
)
from rankdepth.models.ratings.structure import CLUSTERS, Cells
from rankdepth.models.ratings.varying import Paths

#: About so many gaps are worked on at once.
_BATCH = 100_000
#: Items that first appear after this share of the votes are newcomers.
_SETTLING = 0.1
#: So many of them show a pattern.
_FEWEST_NEW = 20


class Newcomer(NamedTuple):
    """By draw, the strength of an item that had no votes, given the mean of those that it meets."""

    level: Floats
    slope: Floats
    variance: Floats


@dataclass(frozen=True)
class Predictor:
    """A fit's effects, each with a row for each draw."""

    strength: Floats
    paths: Paths | None
    #: By predictor, its coefficient. By "rater" or "group", the standard deviation of tastes.
    coefficients: Mapping[str, Floats]
    tastes: Mapping[str, Floats]
    #: From gaps by draw and contest, to their outcomes' probabilities along a further axis.
    link: Callable[[Floats], Floats]
    newcomer: Newcomer | None = None

    @classmethod
    def of(
        cls, draws: xr.Dataset, link: Link, paths: Paths | None, covariates: list[str]
    ) -> "Predictor":
        """From a posterior. A link of the user's is there as a table of its `response`."""
        coefficients = {ORDER_EFFECT: pooled(draws[ORDER_EFFECT])} if ORDER_EFFECT in draws else {}
        if "coefficient" in draws and "covariate" in draws["coefficient"].dims:
            names = draws["covariate"].values.tolist()
            own = dict(zip(names, pooled(draws["coefficient"]).T, strict=True))
            coefficients |= {n: own[n] for n in [*covariates, EXTRA_MEMBER] if n in own}
        tastes = {n: pooled(draws[key]) for n in CLUSTERS if (key := f"{n}_taste_sd") in draws}
        return cls(pooled(draws["strength"]), paths, coefficients, tastes, _link(link, draws))

    def with_newcomers(self, votes: Comparisons, times: Floats) -> "Predictor":
        """The same, for fixtures with items that these votes lack.

        Such an item has the prior, unless dated votes show how strong earlier newcomers were. Those
        tend to enter among their like: a new island's team meets another island's.
        """
        members, signs = votes.lineups
        zero = np.zeros((len(self.strength), 1))
        spread = np.mean(self.strength**2, axis=1, keepdims=True)
        prior = Newcomer(zero, zero, self.paths.new_variance if self.paths else spread)
        debut = np.unique(members, return_index=True)[1] // members.shape[1]
        met = (debut[members[debut]] < debut[:, None]) & (signs[debut] != 0)
        items = np.flatnonzero(met.any(axis=1) & (debut > _SETTLING * len(members)))
        if not votes.dated or len(items) < _FEWEST_NEW:
            return replace(self, newcomer=prior)
        rows = debut[items]
        own, variance = self._strengths(items, times[rows])
        others = [self._strengths(place, times[rows])[0] for place in members[rows].T]
        x = np.einsum("pdi,ip->di", others, met[items] / met[items].sum(axis=1, keepdims=True))
        centre, mean = (each.mean(axis=1, keepdims=True) for each in (x, own))
        slope = np.mean((x - centre) * own, 1, keepdims=True) / (
            x.var(axis=1, keepdims=True) + 1e-9
        )
        left = np.mean((own - mean - slope * (x - centre)) ** 2 + variance, axis=1, keepdims=True)
        return replace(self, newcomer=Newcomer(mean - slope * centre, slope, left))

    def chances(self, fixtures: Comparisons, times: Floats) -> Floats:
        """By fixture and outcome, for a new rater. `times` are on the scale of the paths."""
        if fixtures.is_uneven and EXTRA_MEMBER not in self.coefficients:
            raise InputError(
                "The sides differ in size, and those of the votes never did. So the votes do not "
                "tell what a further member is worth."
            )
        numbers = predictors(fixtures, list(self.coefficients))
        lineups = fixtures.lineups
        parts = []
        for rows in np.array_split(range(len(times)), -(-len(times) // self._rows_at_once)):
            own = Lineups(lineups.members[rows], lineups.signs[rows]), numbers[rows], times[rows]
            parts.append(mean_chances(self.link, *self.gaps(*own)).mean(axis=0))
        return np.vstack(parts)

    def gaps(self, lineups: Lineups, numbers: Floats, times: Floats) -> tuple[Floats, Floats]:
        """By draw and contest: the gap, and the variance from what a draw leaves open."""
        when, dates = pd.factorize(times)
        cells = Cells.of(lineups, when)
        new = cells.item >= self.strength.shape[1]
        mean, variance = self._strengths(np.where(new, 0, cells.item), dates[cells.cluster])
        strengths = terms.strengths(cells.lineups, len(cells.item))
        gap = strengths.gap(mean * ~new)
        spread = strengths.variance(variance * ~new)
        if self.newcomer:
            known = np.abs(lineups.signs) * ~new[cells.lineups.members]
            shares = known / np.maximum(known.sum(axis=1, keepdims=True), 1)
            met = replace(strengths, values=shares).gap(mean)
            gap += strengths.gap(1.0 * new) * (self.newcomer.level + self.newcomer.slope * met)
            spread += strengths.variance(1.0 * new) * self.newcomer.variance
        if self.coefficients:
            sizes = np.column_stack(list(self.coefficients.values()))
            gap += terms.coefficients(numbers, prior_names(list(self.coefficients))).gap(sizes)
        for by, sd in self.tastes.items():
            spread += sd[:, None] ** 2 * terms.tastes(by, cells).variance(np.ones(len(cells.item)))
        return gap, spread

    @property
    def _rows_at_once(self) -> int:
        return max(_BATCH // len(self.strength), 1)

    def _strengths(self, items: Ints, times: Floats) -> tuple[Floats, Floats]:
        """Their mean and variance, by draw."""
        if self.paths:
            return self.paths.of(items, times)[1:]
        return self.strength[:, items], np.zeros((len(self.strength), len(items)))


def _link(link: Link, draws: xr.Dataset) -> Callable[[Floats], Floats]:
    if "response" not in draws or draws["response"].dims[2:] != ("gap", "outcome"):
        own = parameters(link, draws)
        own = own.reshape(own.shape[0] * own.shape[1], 1, own.shape[2])
        return lambda gap: np.asarray(link.chances(gap, own))
    grid = draws["gap"].values
    curves = pooled(draws["response"])

    def interpolated(gap: Floats) -> Floats:
        place = np.interp(gap, grid, np.arange(len(grid)))[..., None]
        left = np.minimum(place.astype(np.int64), len(grid) - 2)
        low, high = (np.take_along_axis(curves, at, axis=1) for at in (left, left + 1))
        return np.asarray(low + (place - left) * (high - low))

    return interpolated
