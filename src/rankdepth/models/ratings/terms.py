"""A gap is a sum of terms. Each is a sparse design and a prior, and is stated only here.

The PyMC graph, Laplace's method, prediction, planning and cross-validation all read these terms.
A prior gives its effects twice over: as PyMC `variables`, and as a `normal` at fixed scales.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.lineups import Lineups
from rankdepth.inference.effects import centred, zero_sum
from rankdepth.inference.priors import Priors
from rankdepth.inference.sparse import Chains, Design
from rankdepth.models.ratings.reverting import Reverting
from rankdepth.models.ratings.structure import Cells, Path

#: The names of the terms. Those of tastes are "rater_taste" and "group_taste".
STRENGTH, COEFFICIENT, DISCRIMINATION = "strength", "coefficient", "discrimination"


@dataclass(frozen=True)
class ZeroSum:
    """Normal effects that sum to zero, with a learned scale."""

    size: int
    #: The names of the PyMC variable, its dimension and its scale.
    name: str
    dim: str
    scale: str

    @property
    def scales(self) -> dict[str, str]:
        """By learned scale, the name of its prior."""
        return {self.scale: self.scale}

    def normal(self, scales: Mapping[str, float], priors: Priors) -> tuple[Floats, Chains]:
        """The mean and the precision."""
        return np.zeros(self.size), Chains.independent(np.full(self.size, scales[self.scale]))

    def variables(self, priors: Priors, arrays: Mapping[str, Any]) -> Any:
        """Add the effects to the model in context."""
        sd = priors[self.scale].variable(self.scale)
        return centred(zero_sum(self.name, sd, (self.dim,), arrays), arrays)


@dataclass(frozen=True)
class Tastes:
    """A normal departure for each item in each "rater" or "group", with a learned scale."""

    size: int
    by: str

    @property
    def scale(self) -> str:
        """The name of the standard deviation."""
        return f"{self.by}_taste_sd"

    @property
    def scales(self) -> dict[str, str]:
        """By learned scale, the name of its prior."""
        return {self.scale: "taste"}

    def normal(self, scales: Mapping[str, float], priors: Priors) -> tuple[Floats, Chains]:
        """The mean and the precision."""
        return np.zeros(self.size), Chains.independent(np.full(self.size, scales[self.scale]))

    def variables(self, priors: Priors, arrays: Mapping[str, Any]) -> Any:
        """Add the effects to the model in context."""
        import pymc as pm

        unit = pm.Normal(f"{self.by}_unit", dims=f"{self.by}_cell")
        sd = priors["taste"].variable(self.scale)
        return pm.Deterministic(f"{self.by}_taste", sd * unit, dims=f"{self.by}_cell")


@dataclass(frozen=True)
class Coefficients:
    """Effects that each have a fixed prior."""

    #: By effect, the name of its prior.
    priors: tuple[str, ...]
    scales: ClassVar[dict[str, str]] = {}

    @property
    def size(self) -> int:
        """The number of effects."""
        return len(self.priors)

    def normal(self, scales: Mapping[str, float], priors: Priors) -> tuple[Floats, Chains]:
        """The mean and the precision."""
        mean, sd = (
            np.array([priors[n][key] for n in self.priors], float) for key in ("mu", "sigma")
        )
        return mean, Chains.independent(sd)

    def variables(self, priors: Priors, arrays: Mapping[str, Any]) -> Any:
        """Add the effects to the model in context."""
        import pymc as pm

        own = [priors[name] for name in self.priors]
        if all(prior.dist == "Normal" for prior in own):
            numbers = [prior.numbers() for prior in own]
            mu, sigma = (pm.math.stack([each[key] for each in numbers]) for key in ("mu", "sigma"))
            return pm.Normal("scaled_coefficient", mu, sigma, dims="term")
        parts = [prior.variable(f"scaled_coefficient_{i}") for i, prior in enumerate(own)]
        return pm.Deterministic("scaled_coefficient", pm.math.stack(parts), dims="term")


EffectPrior: TypeAlias = ZeroSum | Tastes | Coefficients | Reverting


@dataclass(frozen=True)
class Term:
    """Some effects, and what they add to each contest's gap."""

    name: str
    #: By contest and place, an effect and its weight. With no columns, each effect has a place.
    columns: Ints | None
    values: Floats
    prior: EffectPrior

    def gap(self, effects: Any) -> Any:
        """By contest. The effects lie along the last axis of an array or of a tensor."""
        picked = effects[..., None, :] if self.columns is None else effects[..., self.columns]
        return (picked * self.values).sum(axis=-1)

    def variance(self, of_effects: Floats) -> Floats:
        """By contest, that of the gap, if the effects are independent with these variances."""
        return np.asarray(replace(self, values=self.values**2).gap(of_effects))


def strengths(lineups: Lineups, n_items: int, name: str = "own_strength") -> Term:
    """A side's strength is the sum of its members'."""
    return Term(STRENGTH, *lineups, ZeroSum(n_items, name, "item", "scale"))


def drifting(path: Path) -> Term:
    """The same, with each member's strength at the time."""
    return Term(STRENGTH, *path.cells.lineups, Reverting(path))


def tastes(by: str, cells: Cells) -> Term:
    """What the contest's rater, or group, adds to each member."""
    return Term(f"{by}_taste", *cells.lineups, Tastes(len(cells.item), by))


def coefficients(design: Floats, priors: tuple[str, ...]) -> Term:
    """The order effect, and the covariates of contests and of items."""
    return Term(COEFFICIENT, None, design, Coefficients(priors))


def discriminations(rater: Ints, n_raters: int) -> Term:
    """By how much more than 1 each rater multiplies a gap."""
    prior = ZeroSum(n_raters, "rater_offset", "rater", "rater_spread")
    return Term(DISCRIMINATION, rater[:, None], np.ones((len(rater), 1)), prior)


@dataclass(frozen=True)
class Terms:
    """A model's terms, with the strengths first. Their effects lie in one vector, in this order."""

    added: tuple[Term, ...]
    #: The sum of the others is multiplied by 1 plus this one.
    factor: Term | None = None

    def __iter__(self) -> Iterator[Term]:
        return iter([*self.added, *filter(None, [self.factor])])

    def gap(self, effects: Mapping[str, Any]) -> Any:
        """Side a's lead in each contest, in log-odds, from each term's effects by name."""
        first, *others = (term.gap(effects[term.name]) for term in self.added)
        total = sum(others, first)
        return total * (1 + self.factor.gap(effects[DISCRIMINATION])) if self.factor else total

    @property
    def arrays(self) -> dict[str, Any]:
        """The designs by name, as the arguments of a compiled model."""
        arrays = {f"{term.name}_values": term.values for term in self}
        return arrays | {f"{t.name}_columns": t.columns for t in self if t.columns is not None}

    def reading(self, data: Mapping[str, Any]) -> "Terms":
        """The same terms, with these tensors for their `arrays`."""

        def read(term: Term) -> Term:
            columns = data.get(f"{term.name}_columns")
            values = data[f"{term.name}_values"]
            return replace(term, columns=columns, values=values)

        return Terms(tuple(map(read, self.added)), self.factor and read(self.factor))

    @cached_property
    def place(self) -> dict[str, slice]:
        """By term, where its effects lie."""
        stops = np.cumsum([term.prior.size for term in self]).tolist()
        return {
            t.name: slice(stop - t.prior.size, stop) for t, stop in zip(self, stops, strict=True)
        }

    @property
    def size(self) -> int:
        """The number of effects."""
        return sum(term.prior.size for term in self)

    @property
    def scales(self) -> dict[str, str]:
        """By learned scale, the name of its prior."""
        return {name: prior for term in self for name, prior in term.prior.scales.items()}

    @property
    def varies(self) -> bool:
        """Whether an item has more than one strength."""
        return any(isinstance(term.prior, Tastes | Reverting) for term in self)

    def split(self, effects: Floats) -> dict[str, Floats]:
        """By term, its part of the last axis."""
        return {name: effects[..., place] for name, place in self.place.items()}

    def normal(self, scales: Mapping[str, float], priors: Priors) -> tuple[Floats, Chains]:
        """The prior mean and precision of all the effects."""
        means, chains = zip(*(term.prior.normal(scales, priors) for term in self), strict=True)
        return np.concatenate(means), Chains.joined(chains)

    @cached_property
    def design(self) -> Design:
        """The added terms as one matrix, from all the effects to each contest's gap."""
        values = np.hstack([term.values for term in self.added])
        columns = np.empty(values.shape, np.int32)
        stop = 0
        for term in self.added:
            start = stop
            stop = stop + term.values.shape[1]
            own = np.arange(stop - start) if term.columns is None else term.columns
            columns[:, start:stop] = self.place[term.name].start + own
        return Design(columns, values, self.size)
