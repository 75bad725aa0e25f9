"""The Plackett–Luce model: its equations, and its PyMC form.

A ballot picks its ranked items one by one, each with the weight exp(s) among those that remain.
It picks a worst with the weight exp(−s). A tie hides the order of some picks.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.ballots import Ballots
from rankdepth.errors import check_choice, check_kind
from rankdepth.inference.arguments import arguments, like_size, padded
from rankdepth.inference.compiling import Recipe
from rankdepth.inference.effects import effect_arrays, zero_sum
from rankdepth.inference.priors import (
    PriorOverrides,
    Priors,
    as_arguments,
    log_normal,
    resolve_priors,
)
from rankdepth.models.plackett_luce.laplace import Raters, ballot_terms
from rankdepth.models.plackett_luce.ties import Sets, log_ahead

PLACKETT_LUCE_PRIORS: Priors = {"scale": log_normal(0.0, 0.75), "taste": log_normal(-1.2, 1.0)}


class Slots(NamedTuple):
    """Ballots as rows of equal length. Masks mark which slots of a row count for what."""

    item: Ints
    offered: Bools
    ranked: Bools
    #: The slots from which a worst is picked, and the slot of that worst.
    rest: Bools
    worst: Bools
    weight: Floats
    #: The ranked slots that are in no tie. The tied sets number their slots across all rows.
    alone: Bools
    sets: Sets

    @classmethod
    def of(cls, ballots: Ballots, width: int | None = None) -> "Slots":
        """Pad the ballots to this width, or to the longest."""
        slot = np.arange(width or ballots.size.max())
        size = ballots.size[:, None]
        offered = slot < size
        ranked = slot < ballots.n_ranked[:, None]
        item = np.zeros(offered.shape, np.int64)
        rest = ballots.has_worst[:, None] & offered & ~ranked
        item[offered] = ballots.item
        alone = ranked.copy()
        sets = Sets.of(ballots)
        flat = np.flatnonzero(offered)
        alone[offered] &= ~ballots.in_tie
        sets = sets._replace(member=flat[sets.member], after=flat[sets.after])
        return cls(
            item, offered, ranked, rest, rest & (slot == size - 1), ballots.weight, alone, sets
        )


def ballot_logp(
    slots: Slots, strength: Any, xp: Any = np, worsts: bool = True, nodes: int = 0
) -> Any:
    """Each ballot's log probability times its weight, from the strengths in its slots.

    `nodes` is for the integral over a tie's orders, and 0 where there is no tie.
    """
    up = xp.exp(strength) * slots.offered
    left = xp.cumsum(up[:, ::-1], axis=1)[:, ::-1] + ~slots.offered
    logp = (slots.alone * (strength - xp.log(left))).sum(axis=1)
    if nodes:
        sets = slots.sets
        ratio = up.ravel()[sets.member] / left.ravel()[sets.after][:, None]
        ahead = log_ahead(ratio, sets.present, nodes, xp) * sets.present[:, 0]
        if xp is np:
            logp += np.bincount(sets.ballot, ahead, len(logp))
        else:
            logp = xp.inc_subtensor(logp[sets.ballot], ahead)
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
    last = slots.worst.argmax(axis=1)[rows]
    picked = lowness.argmax(axis=1)[rows]
    item[rows, last], item[rows, picked] = item[rows, picked], item[rows, last]
    return np.asarray(item * slots.offered)


def build_plackett_luce_model(
    ballots: Ballots, *, varies_by: Literal["rater"] | None = None, priors: PriorOverrides = None
) -> Any:
    """The PyMC model that `plackett_luce` samples.

    Parameters
    ----------
    ballots : Ballots
        The ballots.
    varies_by : {"rater"}, optional
        Gives each rater a taste of their own for each item.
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
    if varies_by is not None:
        check_choice("varies_by", varies_by, ("rater",))
    tastes = Raters.of(ballots) if varies_by else None
    return model_of(BallotSpec(ballots, resolve_priors(PLACKETT_LUCE_PRIORS, priors), tastes))


@dataclass(frozen=True)
class BallotSpec:
    """The ballots as the model sees them."""

    ballots: Ballots
    priors: Priors
    tastes: Raters | None = None
    #: Whether the model is padded to one of a few sizes, for compiling.
    template: bool = False

    @cached_property
    def arrays(self) -> dict[str, Any]:
        """The model's arguments. An item learns a little from every pick that it is offered in."""
        width = like_size(int(self.ballots.size.max()), 4)
        slots = Slots.of(self.ballots, width)
        n = len(self.ballots.items)
        picks = np.minimum(
            slots.ranked.sum(axis=1) + slots.worst.any(axis=1), self.ballots.size - 1
        )
        each = slots.offered * (slots.weight * picks / self.ballots.size)[:, None]
        information = np.bincount(slots.item.ravel(), each.ravel(), n) / 2
        if not self.template:
            return effect_arrays("strength", information, n)
        shape = (like_size(len(slots.item), 32), width)
        fields = slots._asdict()
        sets = fields.pop("sets")._asdict() if self.ballots.tied is not None else {}
        rows = {
            f"slot_{name}": padded(fields[name], *shape[: fields[name].ndim])
            for name in Slots._fields[:-1]
        }
        rows |= {f"set_{name}": padded(x, like_size(len(x), 32)) for name, x in sets.items()}
        return rows | effect_arrays("strength", information, like_size(n, 16))

    def to_sample(self) -> Any:
        """The built-in model in the form that compiles least often. Its strengths need centring."""
        if self.tastes:
            with as_arguments(self.priors):
                return model_of(self)
        template = replace(self, template=True)
        coords = {"item": list(self.ballots.items)}
        options = _terms(self.ballots)
        return Recipe(model_of, template, options, template.arrays, coords, self.priors)


def model_of(spec: BallotSpec) -> Any:
    """The built-in model of these ballots."""
    import pymc as pm

    items = range(len(spec.arrays["strength_share"])) if spec.template else list(spec.ballots.items)
    with pm.Model(coords={"item": items}) as model:
        strength = zero_sum(
            "strength", spec.priors["scale"].variable("scale"), ("item",), spec.arrays
        )
        if spec.template:
            data: Any = arguments(
                {n: x for n, x in spec.arrays.items() if n.startswith(("slot", "set"))}
            )
            sets = Sets._make(data.get(f"set_{name}") for name in Sets._fields)
            slots = Slots._make(data.get(f"slot_{name}", sets) for name in Slots._fields)
            _observe(slots, strength, _terms(spec.ballots))
        elif spec.tastes:
            model.add_coord("rater_cell", range(len(spec.tastes.cell_item)))
            terms = ballot_terms(len(items), spec.tastes)
            effects = {term.name: term.prior.variables(spec.priors, {}) for term in terms.added[1:]}
            _observe_by_rater(spec.tastes, terms.gap(effects | {"strength": strength}))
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
    slots = Slots.of(ballots)
    return _observe(slots, strength, _terms(ballots), dims=_dims(slots))


def _observe_by_rater(tastes: Raters, strength: Any) -> Any:
    """Observe the ballots, with a strength for each cell of a rater and an item."""
    import pytensor.tensor as pt

    slots, of_cells = Slots.of(tastes.ballots), Slots.of(tastes.of_cells)

    def logp(value: Any, strength: Any, offers: Any) -> Any:
        # Each item of a ballot is among its offers, where its cell is known.
        found = pt.eq(value[:, :, None], slots.item[:, None]) & slots.offered[:, None]
        cell = (found * of_cells.item[:, None]).sum(axis=2)
        return _logp(slots, _terms(tastes.ballots), cell, strength, offers)

    def random(strength: Any, offers: Any, rng: Any, size: Any = None) -> Ints:
        return tastes.cell_item[_random(of_cells, strength, offers, rng)] * slots.offered

    return _custom(slots, strength, logp, random, dims=_dims(slots))


def _dims(slots: Slots) -> tuple[str, str]:
    import pymc as pm

    dims = "ballot", "slot"
    pm.modelcontext(None).add_coords(dict(zip(dims, map(range, slots.item.shape), strict=True)))
    return dims


def _terms(ballots: Ballots) -> tuple[bool, int]:
    """The options of `ballot_logp` that leave out what these ballots do not need."""
    return bool(ballots.has_worst.any()), 0 if ballots.tied is None else Sets.of(ballots).n_nodes


def _observe(slots: Slots, strength: Any, terms: tuple[bool, int], **options: Any) -> Any:
    logp = partial(_logp, slots, terms)
    random = partial(_random, slots)
    return _custom(slots, strength, logp, random, **options)


def _custom(slots: Slots, strength: Any, logp: Any, random: Any, **options: Any) -> Any:
    import pymc as pm

    return pm.CustomDist(
        "ballots",
        strength,
        slots.item,
        logp=logp,
        random=random,
        signature="(i),(s)->(s)",
        dtype="int64",
        observed=slots.item,
        **options,
    )


def _logp(slots: Slots, terms: tuple[bool, int], value: Any, strength: Any, _offers: Any) -> Any:
    import pytensor.tensor as pt

    return ballot_logp(slots, strength.ravel()[value], pt, *terms)


def _random(slots: Slots, strength: Any, _offers: Any, rng: Any, size: Any = None) -> Ints:
    return draw_orders(slots, np.ravel(strength), rng)
