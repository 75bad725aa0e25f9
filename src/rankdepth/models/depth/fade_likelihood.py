"""The distribution of the picks under a fade, for PyMC.

Its parameters are the curve by list, the fields of `Fade` by list, and the floor.
"""

from typing import Any

import numpy as np

from rankdepth.arrays import Ints
from rankdepth.models.depth import fade
from rankdepth.models.depth.cliff import head_theta
from rankdepth.models.depth.fade_cells import Cells
from rankdepth.models.depth.spec import DepthSpec, through


def logp(
    spec: DepthSpec, pooled: list[Cells], value: Any, curve: Any, fades: Any, floor: Any, _: Any
) -> Any:
    """The log probability of all picks. The cells pool the observed ones, and serve only those."""
    import pytensor.tensor as pt

    observed = np.array_equal(getattr(value, "data", None), spec.joined("low"))  # type: ignore[arg-type]
    total, first = 0.0, 0
    for i, (stages, cells) in enumerate(zip(spec.lists, pooled, strict=True)):
        own = fade.Fade(*(fades[j, i] for j in range(len(fade.Fade._fields))))
        own = own if spec.background else own._replace(correlation=None)
        places = cells.places if observed else fade.Places.of(stages)
        on_curve = (spec.curve_weights(places.stage) * curve[i]).sum(axis=1)
        strength = places.remaining * head_theta(on_curve, floor, places.remaining, pt)
        if observed:
            total += cells.log_ratio(strength[cells.block], own, pt)
            total += np.log(stages.width / stages.remaining).sum()
        else:
            low, first = value[first : first + len(stages.low)], first + len(stages.low)
            edges = low / places.remaining, pt.minimum((low + stages.width) / places.remaining, 1)
            total += fade.pick_logp(places, *edges, strength, own, pt).sum()
    possible = observed or pt.all((value >= 0) & (value < spec.joined("remaining")))
    return total if observed else pt.switch(possible, total, -np.inf)


def random(spec: DepthSpec, *parameters: Any, rng: Any = None, size: Any = None) -> Ints:
    """Draw each list's picks."""
    if size:
        draws = [random(spec, *parameters, rng=rng) for _ in np.ndindex(*size)]
        return np.reshape(draws, (*size, -1))
    shapes: list[Any] = [(len(spec.lists), -1), (-1, len(spec.lists)), ()]
    (curve, fades, floor), drawn = map(np.reshape, parameters, shapes), []
    for i, places in enumerate(map(fade.Places.of, spec.lists)):
        on_curve = through(spec.curve_stage, curve[i], places.stage)
        strength = places.remaining * head_theta(on_curve, floor, places.remaining)
        drawn.append(fade.draw_picks(places, strength, fade.Fade(*fades[:, i]), rng))
    return np.concatenate(drawn)
