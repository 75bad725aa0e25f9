"""The Plackett–Luce model: its equations, and its PyMC form.

A ballot picks its ranked items one by one, each with the weight exp(s) among those that remain.
It picks a worst with the weight exp(−s).
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.ballots import Ballots
from rankdepth.errors import check_kind
from rankdepth.inference.arguments import argument, like_size, padded
from rankdepth.inference.compiling import Recipe
from rankdepth.inference.effects import effect_arrays, zero_sum
from rankdepth.inference.priors import PriorOverrides, Priors, log_normal, resolve_priors

PLACKETT_LUCE_PRIORS: Priors = {"scale": log_normal(0.0, 0.75)}


class Slots(NamedTuple):
    """Ballots as rows of equal length. Masks mark which slots of a row count for what."""

    item: Ints
    offered: Bools
    ranked: Bools
    #: The slots from which a worst is picked, and the slot of that worst.
    rest: Bools
    worst: Bools
    weight: Floats

    @classmethod
    def of(cls, ballots: Ballots) -> "Slots":
        """Pad the ballots to the longest."""
        slot, size = np.arange(ballots.size.max()), ballots.size[:, None]
        offered, ranked = slot < size, slot < ballots.n_ranked[:, None]
        item, rest = (
            np.zeros(offered.shape, np.int64),
            ballots.has_worst[:, None] & offered & ~ranked,
        )
        item[offered] = ballots.item
        return cls(item, offered, ranked, rest, rest & (slot == size - 1), ballots.weight)


def ballot_logp(slots: Slots, strength: Any, xp: Any = np, worsts: bool = True) -> Any:
    """Each ballot's log probability times its weight, from the strengths in its slots."""
    up = xp.exp(strength) * slots.offered
    left = xp.cumsum(up[:, ::-1], axis=1)[:, ::-1] + ~slots.offered
    logp = (slots.ranked * (strength - xp.log(left))).sum(axis=1)
    if worsts:
        down = (xp.exp(-strength) * slots.rest).sum(axis=1) + ~slots.rest.any(axis=1)
        logp -= (slots.worst * strength).sum(axis=1) + xp.log(down)
    return slots.weight * logp


def draw_orders(slots: Slots, strength: Floats, rng: np.random.Generator) -> Ints:
    """New ballots on the same offers, by Gumbel's noise."""
    own = strength[slots.item]
    order = np.argsort(np.where(slots.offered, -own - rng.gumbel(size=own.shape), np.inf), axis=1)
    item = np.take_along_axis(slots.item, order, axis=1)
    lowness = np.where(slots.rest, rng.gumbel(size=own.shape) - strength[item], -np.inf)
    rows = np.flatnonzero(slots.worst.any(axis=1))
    last, picked = slots.worst.argmax(axis=1)[rows], lowness.argmax(axis=1)[rows]
    item[rows, last], item[rows, picked] = item[rows, picked], item[rows, last]
    return np.asarray(item * slots.offered)


def build_plackett_luce_model(ballots: Ballots, *, priors: PriorOverrides = None) -> Any:
    """The PyMC model that `plackett_luce` samples.

    Parameters
    ----------
    ballots : Ballots
        The ballots.
    priors : mapping or path, optional
        Changes to the default priors.

    Returns
    -------
    pymc.Model
        It has `strength` over "item", and observes `ballots`: the items by ballot and slot.

    Examples
    --------
    >>> import rankdepth as rd
    >>> rd.build_plackett_luce_model(rd.Ballots.from_orders([["a", "b", "c"]])).observed_RVs
    [ballots]
    """
    check_kind(ballots, Ballots, "Ballots.from_orders, Ballots.from_frame or read_ballots")
    return model_of(BallotSpec(ballots, resolve_priors(PLACKETT_LUCE_PRIORS, priors)))


@dataclass(frozen=True)
class BallotSpec:
    """The ballots as the model sees them."""

    ballots: Ballots
    priors: Priors
    #: Whether the model is padded to one of a few sizes, for compiling.
    template: bool = False

    @cached_property
    def arrays(self) -> dict[str, Any]:
        """The model's arguments. An item learns a little from every pick that it is offered in."""
        slots, n = Slots.of(self.ballots), len(self.ballots.items)
        picks = np.minimum(
            slots.ranked.sum(axis=1) + slots.worst.any(axis=1), self.ballots.size - 1
        )
        each = slots.offered * (slots.weight * picks / self.ballots.size)[:, None]
        information = np.bincount(slots.item.ravel(), each.ravel(), n) / 2
        if not self.template:
            return effect_arrays("strength", information, n)
        shape = like_size(len(slots.item), 32), like_size(slots.item.shape[1], 4)
        rows = {f"slot_{name}": padded(x, *shape[: x.ndim]) for name, x in slots._asdict().items()}
        return rows | effect_arrays("strength", information, like_size(n, 16))

    def to_sample(self) -> Recipe:
        """The built-in model in the form that compiles least often. Its strengths need centring."""
        template, coords = replace(self, template=True), {"item": list(self.ballots.items)}
        options = self.priors, bool(self.ballots.has_worst.any())
        return Recipe(model_of, template, options, template.arrays, coords)


def model_of(spec: BallotSpec) -> Any:
    """The built-in model of these ballots."""
    import pymc as pm

    items = range(len(spec.arrays["strength_share"])) if spec.template else list(spec.ballots.items)
    with pm.Model(coords={"item": items}) as model:
        strength = zero_sum(
            "strength", spec.priors["scale"].variable("scale"), ("item",), spec.arrays
        )
        if spec.template:
            slots = Slots(*(argument(f"slot_{n}", spec.arrays[f"slot_{n}"]) for n in Slots._fields))
            _observe(slots, strength, bool(spec.ballots.has_worst.any()))
        else:
            observe_ballots(spec.ballots, strength)
    return model


def observe_ballots(ballots: Ballots, strength: Any) -> Any:
    """Add the ballots to the PyMC model in context.

    Parameters
    ----------
    ballots : Ballots
        The ballots.
    strength : TensorVariable
        A strength for each of `ballots.items`, in log-odds.

    Returns
    -------
    TensorVariable
        The observed `ballots`.

    Examples
    --------
    >>> import pymc as pm, rankdepth as rd
    >>> ballots = rd.Ballots.from_orders([["a", "b", "c"]])
    >>> with pm.Model(coords={"item": ballots.items}):
    ...     rd.blocks.observe_ballots(ballots, pm.ZeroSumNormal("strength", dims="item"))
    ballots
    """
    import pymc as pm

    slots = Slots.of(ballots)
    pm.modelcontext(None).add_coords(
        dict(zip(("ballot", "slot"), map(range, slots.item.shape), strict=True))
    )
    return _observe(slots, strength, bool(slots.worst.any()), dims=("ballot", "slot"))


def _observe(slots: Slots, strength: Any, worsts: bool, **options: Any) -> Any:
    import pymc as pm

    return pm.CustomDist(
        "ballots",
        strength,
        slots.item,
        logp=partial(_logp, slots, worsts),
        random=partial(_random, slots),
        signature="(i),(s)->(s)",
        dtype="int64",
        observed=slots.item,
        **options,
    )


def _logp(slots: Slots, worsts: bool, value: Any, strength: Any, _offers: Any) -> Any:
    import pytensor.tensor as pt

    return ballot_logp(slots, strength.ravel()[value], pt, worsts)


def _random(slots: Slots, strength: Any, _offers: Any, rng: Any, size: Any = None) -> Ints:
    return draw_orders(slots, np.ravel(strength), rng)
