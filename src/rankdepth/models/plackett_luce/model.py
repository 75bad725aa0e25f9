"""The Plackett–Luce model: its equations, and its PyMC form.

A ballot picks its ranked items one by one, each with the weight exp(s) among those that remain.
It picks a worst with the weight exp(−s).
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.ballots import Ballots
from rankdepth.errors import check_kind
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


def ballot_logp(slots: Slots, strength: Any, xp: Any = np) -> Any:
    """Each ballot's log probability times its weight, from the strengths in its slots."""
    up = xp.exp(strength) * slots.offered
    left = xp.cumsum(up[:, ::-1], axis=1)[:, ::-1] + ~slots.offered
    logp = (slots.ranked * (strength - xp.log(left))).sum(axis=1)
    if slots.worst.any():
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
    import pymc as pm

    check_kind(ballots, Ballots, "Ballots.from_orders, Ballots.from_frame or read_ballots")
    with pm.Model(coords={"item": list(ballots.items)}) as model:
        scale = resolve_priors(PLACKETT_LUCE_PRIORS, priors)["scale"].variable("scale")
        # Few ballots for each item leave a funnel in the centred form.
        if np.median(ballots.ballots_by_item) < 10:
            unit = pm.ZeroSumNormal("unit", dims="item")
            strength = pm.Deterministic("strength", scale * unit, dims="item")
        else:
            strength = pm.ZeroSumNormal("strength", scale, dims="item")
        observe_ballots(ballots, strength)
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
    return pm.CustomDist(
        "ballots",
        strength,
        slots.item,
        logp=partial(_logp, slots),
        random=partial(_random, slots),
        signature="(i),(s)->(s)",
        dtype="int64",
        observed=slots.item,
        dims=("ballot", "slot"),
    )


def _logp(slots: Slots, value: Any, strength: Any, _offers: Any) -> Any:
    import pytensor.tensor as pt

    return ballot_logp(slots, strength.ravel()[value], pt)


def _random(slots: Slots, strength: Any, _offers: Any, rng: Any, size: Any = None) -> Ints:
    return draw_orders(slots, np.ravel(strength), rng)
