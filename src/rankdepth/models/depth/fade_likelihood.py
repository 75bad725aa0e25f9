"""The distribution of the picks under a fade, for PyMC.

Its parameters are the curve by list, the numbers of `Fade` by list, the floor, and by list a
tabulated fall, which is empty for the built-in shape.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rankdepth.arrays import Ints
from rankdepth.models.depth import copula, fade
from rankdepth.models.depth.cliff import head_theta
from rankdepth.models.depth.spec import DepthSpec


def logp(
    spec: DepthSpec, data: Mapping[str, Any], tabulated: bool, value: Any, *parameters: Any
) -> Any:
    """The log probability of all picks. `data` pools the observed ones, and serves only those."""
    import pytensor.tensor as pt

    curve, numbers, floor, fall, _ = parameters
    fades = fade.Fade(*(numbers[i] for i in range(6)), fall if tabulated else None)  # type: ignore[call-arg]
    if not spec.background and not spec.template:
        fades = fades._replace(correlation=None)
    if np.array_equal(getattr(value, "data", None), spec.joined("low")):  # type: ignore[arg-type]
        return _pooled(data, curve, fades.rows(slice(None)), floor)
    total, first = 0.0, 0
    for i, stages in enumerate(spec.lists):
        places = fade.Places.of(stages)
        theta = head_theta(spec.curve_at(curve[i], places.stage), floor, places.remaining, pt)
        low, first = value[first : first + len(stages.low)], first + len(stages.low)
        edges = low / places.remaining, pt.minimum((low + stages.width) / places.remaining, 1)
        own = fades.rows(slice(i, i + 1))
        total += fade.pick_logp(places, *edges, theta * places.remaining, own, pt).sum()
    return pt.switch(pt.all((value >= 0) & (value < spec.joined("remaining"))), total, -np.inf)


def _pooled(data: Mapping[str, Any], curve: Any, fades: fade.Fade, floor: Any) -> Any:
    """`fade.pick_logp`, summed over the cells of `fade_arrays`. Each edge is worked out once."""
    import pytensor.tensor as pt

    def by_edge(by_block: Any) -> Any:
        return pt.take_along_axis(by_block, data["edge_block"], axis=1)

    places = fade.Places(*(data["places"][:, i] for i in range(len(fade.Places._fields))))
    on_curve = (data["curve_weights"] @ curve[:, :, None])[:, :, 0]
    strength = places.remaining * head_theta(on_curve, floor, places.remaining, pt)
    share, passed = fade.in_head(places, fades, pt)
    share, u = share * (1 - fades.stray), data["edge"][:, 0]
    near = pt.exp(fade.agreeing_log_tail(by_edge(strength) * u, fades.scatter, pt))
    near *= by_edge(share / -pt.expm1(fade.agreeing_log_tail(strength, fades.scatter, pt)))
    if fades.correlation is None:
        far = 1 - u * by_edge(places.within)
    else:
        gap = by_edge(copula.mean_gap(places.left(passed), pt))
        powers = copula.powers(fades.correlation, pt).transpose(1, 2, 0)
        series = (powers @ data["edge_series"])[:, 0]
        far = copula.tail(data["edge"][:, 1], gap + series, fades.correlation, pt)
    far *= by_edge(1 - share)
    chance = (near + far)[:, :-1] - (near + far)[:, 1:]
    within = pt.maximum(1 - far[:, -share.shape[1] :], fade.LEAST_TOTAL)
    cells = pt.sum(data["cell_picks"] * pt.log(pt.maximum(chance, 1e-250)))
    return cells - pt.sum(data["block_picks"] * pt.log(within)) + data["logp_offset"]


def random(
    spec: DepthSpec, tabulated: bool, *parameters: Any, rng: Any = None, size: Any = None
) -> Ints:
    """Draw each list's picks."""
    if size:
        draws = [random(spec, tabulated, *parameters, rng=rng) for _ in np.ndindex(*size)]
        return np.reshape(draws, (*size, -1))
    n = len(spec.lists)
    shapes: list[Any] = [(n, -1), (-1, n), (), (n, -1)]
    (curve, numbers, floor, fall), drawn = map(np.reshape, parameters, shapes), []
    fades = fade.Fade(*numbers, fall if tabulated else None)  # type: ignore[call-arg]
    for i, places in enumerate(map(fade.Places.of, spec.lists)):
        theta = head_theta(spec.curve_at(curve[i], places.stage), floor, places.remaining)
        strength = (places.remaining * theta)[None]
        drawn.append(fade.draw_picks(places, strength, fades.rows(slice(i, i + 1)), rng)[0])
    return np.concatenate(drawn)
