"""The depth models in PyMC. The model card has the same equations, in the same order.

With u a pick's penalty as a share of the items that remain, and j its stage:

    u ~ fall_j · head(strength_j) + (1 − fall_j) · background_j

In a cliff, fall_j is 1 down to a changepoint and 0 after it. In a fade it falls by degrees.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError
from rankdepth.inference.arguments import argument
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.splines import SHIFT, walk_design
from rankdepth.inference.uncompiled import uncompiled
from rankdepth.inference.user_models import tabulated
from rankdepth.models.depth.cliff import likelihood as cliff
from rankdepth.models.depth.fade import likelihood as fade
from rankdepth.models.depth.fade.cells import (
    N_BACKGROUND_STEPS,
    N_BLOCKS,
    N_FALL_STEPS,
    fade_arrays,
)
from rankdepth.models.depth.picks import N_KNOTS, Picks, picks

#: About how much the picks tell of one step of a curve, as a precision. It only aids the sampler.
_INFORMATION = 15.0
#: A background that leans to the far end levels off here, well before its law would overflow.
_MOST_OPPOSED = 50.0


def build_depth_model(
    rankings: Rankings,
    *,
    shape: str = "cliff",
    tail: str = "noise",
    reference: str | None = None,
    floor: float | None = None,
    strays: bool = True,
    priors: PriorOverrides = None,
) -> Any:
    """The `pm.Model` of a cliff or of a fade, for the top end. It observes `penalty`.

    A cliff has its changepoint summed out. Its deterministic `k_log_pmf` is the changepoint's log
    probability by list, given the picks and the other parameters.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists.
    shape : {"cliff", "fade"}
        Whether agreement ends at once or by degrees.
    tail : {"noise", "background"}
        What follows the head.
    reference : str, optional
        A list's name, by default the first, or "consensus".
    floor, strays, priors : optional
        As for `bayes_depth`.

    Returns
    -------
    pymc.Model

    Examples
    --------
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> "penalty" in rd.build_depth_model(lists).named_vars
    True
    """
    options = {"reference": reference, "floor": floor, "strays": strays, "priors": priors}
    return model_of(picks(rankings, shape=shape, tail=tail, **options))  # type: ignore[arg-type]


def model_of(picks: Picks) -> Any:
    """The built-in model of these picks."""
    import pymc as pm

    with pm.Model(coords=picks.coords) as model:
        observe_picks(picks, spline_curve(picks))
    return model


def spline_curve(picks: Picks) -> Any:
    """Add the head's curve to the model in context: a line plus a penalised spline.

    The head's strength is the floor plus exp(curve) times the items that remain.

    Parameters
    ----------
    picks : Picks
        From `picks`.

    Returns
    -------
    TensorVariable
        The curve at `picks.log_stage`, by list.

    Examples
    --------
    >>> import pymc as pm
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> picks = rd.blocks.picks(lists)
    >>> with pm.Model(coords=picks.coords):
    ...     curve = rd.blocks.spline_curve(picks)
    """
    import pytensor.tensor as pt

    each = {"dims": "list"} if picks.lists[1:] else {}
    level, slope, variance = (
        picks.priors[name].variable(name, **each)[..., None]
        for name in ("level", "slope", "wiggle_variance")
    )
    wiggle = _steps("wiggle", pt.sqrt(variance), (*each.values(), "step"), N_KNOTS - 1)
    return pt.concatenate([level, slope, wiggle], axis=-1) @ _data(picks, "curve_design")


def fade_midpoint(picks: Picks) -> Any:
    """Add a fade's `midpoint` to the model in context. Its prior is on its log over the list's.

    Parameters
    ----------
    picks : Picks
        From `picks`, with `shape="fade"`.

    Returns
    -------
    TensorVariable
        By list, the stage around which the picks leave the head.

    Examples
    --------
    >>> import pymc as pm
    >>> import rankdepth as rd
    >>> picks = rd.blocks.picks(rd.simulate.effects(500, 50).data, shape="fade")
    >>> with pm.Model(coords=picks.coords):
    ...     rd.blocks.fade_midpoint(picks)
    midpoint
    """
    import pymc as pm

    log_midpoint = _by_list(picks, "midpoint_place") * _data(picks, "log_length")
    return pm.Deterministic("midpoint", pm.math.exp(log_midpoint), dims="list")


def soft_changepoint(picks: Picks, midpoint: Any) -> Any:
    """By list and block, the share of the picks that are in a fade's head.

    logit fall_j = log(midpoint / j) / width + a random walk
    """
    import pymc as pm
    import pytensor.tensor as pt

    # A fall that is sharper than the picks can place would be a cliff, which is another form.
    least = _data(picks, "least_width") + 2 / (midpoint + SHIFT)
    width = pt.sqrt(_by_list(picks, "width") ** 2 + least**2)
    pm.modelcontext(None).add_coord("fall_knot", range(N_FALL_STEPS))
    steps = picks.priors["fall_step"].variable("fall_step", dims=("list", "fall_knot"))
    walk = (_data(picks, "fall_design") * steps[:, None]).sum(axis=-1)
    before = pt.log(midpoint)[:, None] - pt.log(_data(picks, "place"))
    return pm.math.sigmoid(before / width[:, None] + walk)


def smooth_background(picks: Picks, floor: Any) -> Any:
    """By list and block, the strength of the other picks. It has either sign.

    background_j = a line in log j + a random walk, which levels off at the floor

    Were it free to pass the floor, the head and the background could trade places.
    """
    import pytensor.tensor as pt

    level, slope, roughness = (
        _by_list(picks, f"background_{name}")[:, None] for name in ("level", "slope", "roughness")
    )
    steps = _steps("background_step", roughness, ("list", "background_knot"), N_BACKGROUND_STEPS)
    terms = pt.concatenate([level, slope, steps], axis=-1)
    free = (_data(picks, "background_design") * terms[:, None]).sum(axis=-1)
    limit = pt.switch(free > 0, floor, _MOST_OPPOSED)
    return limit * pt.tanh(free / limit)


def observe_picks(
    picks: Picks,
    curve: Any,
    *,
    stray: Any = None,
    fall: Callable[[Any], Any] | None = None,
    midpoint: Any = None,
    scatter: Any = None,
    correlation: Any = None,
) -> Any:
    """Add the picks to the model as `penalty`, with the shape and the tail that they name.

    Parameters
    ----------
    picks : Picks
        From `picks`.
    curve : tensor_like
        The log of θ's excess over the floor, at `picks.log_stage`, for all lists or for each.
    stray : tensor_like, optional
        Replaces the share of the head's picks that owe nothing to the reference.
    fall : callable, optional
        Replaces a fade's shape. It maps the stage over the midpoint to the share of the picks that
        are in the head. Its parameters may be by list.
    midpoint, scatter : tensor_like, optional
        Replace those parameters of a fade.
    correlation : tensor_like, optional
        Replaces a fade's background by one of a constant strength, with this correlation.

    Returns
    -------
    TensorVariable
        The observed variable.

    Examples
    --------
    >>> import pymc as pm
    >>> import rankdepth as rd
    >>> picks = rd.blocks.picks(rd.simulate.effects(500, 50).data, shape="fade")
    >>> with pm.Model(coords=picks.coords):
    ...     curve = pm.Normal("level") - picks.log_stage
    ...     seen = rd.blocks.observe_picks(picks, curve, fall=lambda ratio: 0.5**ratio)
    """
    import pymc as pm
    import pytensor.tensor as pt

    of_fade = {"fall": fall, "midpoint": midpoint, "scatter": scatter, "correlation": correlation}
    _check_parts(picks, stray=stray, **of_fade)
    none = np.zeros(len(picks.lists))
    by_list = pt.as_tensor(curve) + np.zeros((len(picks.lists), len(picks.log_stage)))
    curve = tabulated("curve", by_list, ("list", "curve_stage"))
    stray = _by_list(picks, "stray", stray) if picks.strays else none
    floor = pm.Data("floor", float(picks.floor))
    floor.tag.argument = "floor"
    if picks.shape == "fade":
        return _observe_fade(picks, curve, stray, floor, **of_fade)
    background = _if_background(picks, lambda: _by_list(picks, "background"), none)
    return cliff.observe(picks, curve, stray, background, floor)


def model_arrays(picks: Picks) -> dict[str, Any]:
    """What the model reads, besides a cliff's pooled picks."""
    return {
        "curve_design": walk_design(picks.log_stage, N_KNOTS),
        "floor": float(picks.floor),
        "has_background": float(picks.has_background),
        **(fade_arrays(picks) if picks.shape == "fade" else {}),
    }


def _observe_fade(
    picks: Picks,
    curve: Any,
    stray: Any,
    floor: Any,
    fall: Callable[[Any], Any] | None,
    midpoint: Any,
    scatter: Any,
    correlation: Any,
) -> Any:
    import pymc as pm

    pm.modelcontext(None).add_coord("block", range(N_BLOCKS))
    none = np.zeros(len(picks.lists))
    by_block = np.zeros((len(picks.lists), N_BLOCKS))
    midpoint = fade_midpoint(picks) if midpoint is None else _by_list(picks, "midpoint", midpoint)
    if fall is None:
        share = soft_changepoint(picks, midpoint)
    else:
        share = _checked_fall(fall(_data(picks, "place").T / midpoint).T + by_block)
    numbers = dict.fromkeys(fade.NUMBERS, none) | {"stray": stray}
    numbers |= {name: _by_list(picks, name) for name in ("opposed", "knee")}
    numbers["scatter"] = _by_list(picks, "scatter", scatter)
    if correlation is None:
        background = _if_background(picks, lambda: smooth_background(picks, floor), by_block)
        for name in ("background_power", "background_bend"):
            numbers[name] = _if_background(picks, lambda name=name: _by_list(picks, name), none)
    else:
        # The paper's model has about this strength where its Kendall's τ is a Gaussian copula's.
        tau = 2 / np.pi * pm.math.arcsin(_by_list(picks, "correlation", correlation))
        background = (2 * tau * (3 - tau**2) / (1 - tau**2))[:, None] + by_block
    share, background = (
        tabulated(name, pm.math.ones_like(share) * values, ("list", "block"))
        for name, values in (("fall", share), ("background_strength", background))
    )
    return fade.observe(picks, curve, share, background, numbers, floor)


def _steps(name: str, sd: Any, dims: tuple[str, ...], count: int) -> Any:
    """The steps of a random walk."""
    import pymc as pm

    from rankdepth.inference.transforms import Standardised

    pm.modelcontext(None).add_coord(dims[-1], range(count))
    return pm.Normal(name, 0, sd, dims=dims, default_transform=Standardised(_INFORMATION))


def _by_list(picks: Picks, name: str, given: Any = None) -> Any:
    """A parameter under its own name: the user's expression, or else its prior."""
    import pymc as pm
    import pytensor.tensor as pt

    if given is None:
        return picks.priors[name].variable(name, dims="list")
    each = pt.as_tensor(given) + np.zeros(len(picks.lists))
    known = pm.modelcontext(None).named_vars.get(name) is given
    return each if known else pm.Deterministic(name, each, dims="list")


def _if_background(picks: Picks, make: Callable[..., Any], otherwise: Any) -> Any:
    if picks.template:
        return make() * _data(picks, "has_background")
    return make() if picks.has_background else otherwise


def _data(picks: Picks, name: str) -> Any:
    return argument(name, model_arrays(picks)[name])


def _check_parts(picks: Picks, **given: Any) -> None:
    for name in (name for name, part in given.items() if part is not None):
        if name == "stray":
            lacking = None if picks.strays else "strays=False"
        elif picks.shape == "cliff":
            lacking = 'shape="cliff"'
        else:
            lacking = 'tail="noise"' if name == "correlation" and not picks.has_background else None
        if lacking:
            raise InputError(f"These picks were made with {lacking}, so they take no {name}.")


def _checked_fall(share: Any) -> Any:
    """On a draw from the prior."""
    import pymc as pm

    try:
        with np.errstate(all="ignore"):
            drawn = pm.draw(share, random_seed=0, mode=uncompiled())
    except NotImplementedError:
        # A flat prior has no draws.
        return share
    if not np.all((drawn >= 0) & (drawn <= 1)):
        raise InputError(
            "A fall maps the stage over the midpoint to the share of the picks that are in the "
            "head, so it must lie from 0 to 1."
        )
    return share
