"""The distribution of the picks under a fade, for PyMC.

Its parameters are, by list: the curve on its grid, the head's share and the background in each
block, and a row for each of `NUMBERS`. The floor comes last.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from rankdepth.arrays import Ints
from rankdepth.inference.arguments import arguments, shared_argument
from rankdepth.inference.splines import between, tensor_through
from rankdepth.models.depth.fade.cells import fade_arrays, fade_cells
from rankdepth.models.depth.law import Law, draw_picks, head_strength
from rankdepth.models.depth.picks import Picks
from rankdepth.models.depth.stage_distribution import observed_penalty

NUMBERS = ("stray", "opposed", "scatter", "knee", "background_power", "background_bend")


def observe(picks: Picks, curve: Any, fall: Any, background: Any, numbers: Any, floor: Any) -> Any:
    """Add `penalty` to the model in context."""
    import pytensor.tensor as pt

    data = arguments(fade_arrays(picks), shared_argument)
    tensors = [curve, fall, background, pt.stack([numbers[name] for name in NUMBERS]), floor]
    logp = partial(_logp, picks, data)
    random = partial(_random, picks)
    return observed_penalty(picks, tensors, logp, random, "(l,g),(l,b),(l,b),(f,l),()")


def fade_law(fall: Any, strength: Any, background: Any, *numbers: Any) -> Law:
    """`fall` is the share of the picks that are in the head."""
    stray, odds, scatter, knee, power, bend = numbers
    # Lists that are wholly opposed have no head, and a background that leans the wrong way.
    opposed = odds / (1 + odds / 2)
    agreeing = fall * (1 - stray) / (1 + opposed)
    return Law(agreeing, strength, scatter, agreeing * opposed, background, knee, (power, bend))


def _logp(picks: Picks, data: Mapping[str, Any], value: Any, *parameters: Any) -> Any:
    """The log probability of all picks. `data` pools the observed ones, and serves only those."""
    import pytensor.tensor as pt

    if np.array_equal(getattr(value, "data", None), picks.joined("low")):  # type: ignore[arg-type]
        return _pooled(data, *parameters[:-1])
    total, first = 0.0, 0
    for each, stages in enumerate(picks.lists):
        law = _by_pick(picks, each, *parameters[:-1], xp=pt)
        low = value[first : first + len(stages.low)]
        first = first + len(stages.low)
        edges = low / stages.remaining, pt.minimum((low + stages.width) / stages.remaining, 1)
        start, stop = (sum(law.below(u, pt)) for u in edges)
        total += pt.log(pt.maximum(stop - start, 1e-300)).sum()
    return pt.switch(pt.all((value >= 0) & (value < picks.joined("remaining"))), total, -np.inf)


def _random(picks: Picks, *parameters: Any, rng: Any = None, size: Any = None) -> Ints:
    """Draw each list's picks."""
    if size:
        draws = [_random(picks, *parameters, rng=rng) for _ in np.ndindex(*size)]
        return np.reshape(draws, (*size, -1))
    n = len(picks.lists)
    drawn = []
    shapes: list[Any] = [(n, -1), (n, -1), (n, -1), (-1, n), ()]
    for each, stages in enumerate(picks.lists):
        law = _by_pick(picks, each, *map(np.reshape, parameters, shapes), xp=np)
        drawn.append(draw_picks(law, stages.remaining, rng.random(len(stages.low))))
    return np.concatenate(drawn)


def _pooled(
    data: Mapping[str, Any], curve: Any, fall: Any, background: Any, numbers: Any, floor: Any
) -> Any:
    import pytensor.tensor as pt

    on_curve = (data["curve_weights"] * curve[:, None, :]).sum(axis=-1)
    strength = head_strength(on_curve, floor, data["remaining"], pt)
    by_block = (values[:, None, :] for values in (fall, strength, background))
    law = fade_law(*by_block, *(numbers[i][:, None, None] for i in range(len(NUMBERS))))
    below = pt.add(*law.below(data["edges"], pt))
    chances = pt.maximum(below[:, 1:] - below[:, :-1], 1e-200)
    return pt.sum(data["picks"] * pt.log(chances)) + data["logp_offset"]


def _by_pick(picks: Picks, each: int, *parameters: Any, xp: Any) -> Law:
    curve, fall, background, numbers, floor = parameters
    stages = picks.lists[each]
    at_picks = partial(between, fade_cells(stages).place, stage=stages.places)
    on_curve = tensor_through(picks.curve_stage, curve[each], stages.places)
    strength = head_strength(on_curve, floor, stages.remaining, xp)
    own = (numbers[i, each] for i in range(len(NUMBERS)))
    return fade_law(at_picks(fall[each]), strength, at_picks(background[each]), *own)
