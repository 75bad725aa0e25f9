"""The depth models' parameters in PyMC, with their priors, and the arrays that they read."""

from typing import Any

import numpy as np
from scipy.special import logit

from rankdepth.inference.arguments import argument
from rankdepth.models.depth.pooling import steepest_fall
from rankdepth.models.depth.spec import N_KNOTS, DepthSpec, curve_from

#: About how much the picks of a head tell of one step of a curve, as a precision.
_INFORMATION = 20.0


def shared_arrays(spec: DepthSpec) -> dict[str, Any]:
    """The arguments of either shape, besides its pooled picks."""
    return {
        "curve_design": spec.curve_design,
        "floor": float(spec.floor),
        "k_offset": spec.priors["depth"]["offset"],
        "has_background": float(spec.background),
        "centre_range": np.append(spec.centre_range, _guess_of_centre(spec)),
        "midpoint_range": spec.midpoint_range,
        "has_picks": spec.seen,
    }


def _guess_of_centre(spec: DepthSpec) -> float:
    """Where in its range a population's centre lies, as log odds, by the steepest falls."""
    falls = [
        steepest_fall(s)[0]
        for s, seen in zip(spec.lists, spec.seen, strict=True)
        if seen and spec.many
    ]
    low, high = spec.centre_range
    centre = np.log(np.median(falls or [1]) + spec.priors["depth"]["offset"])
    return float(logit(np.clip((centre - low) / (high - low), 0.02, 0.98)))


def spline_curve(picks: DepthSpec) -> Any:
    """Add the penalised spline to the model in context.

    Parameters
    ----------
    picks : DepthSpec
        From `picks`.

    Returns
    -------
    TensorVariable
        The spline's values at `picks.log_stage`, by list.

    Examples
    --------
    >>> import pymc as pm
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> picks = rd.blocks.picks(lists)
    >>> with pm.Model(coords=picks.coords):
    ...     curve = rd.blocks.spline_curve(picks)
    """
    import pymc as pm
    import pytensor.tensor as pt

    from rankdepth.inference.transforms import Standardised

    def steps(name: str, dims: Any) -> Any:
        sd = pt.sqrt(picks.priors[f"{name}_variance"].variable(f"{name}_variance"))
        return pm.Normal(name, 0, sd, dims=dims, default_transform=Standardised(_INFORMATION))

    model = pm.modelcontext(None)
    line = pt.stack([picks.priors[name].variable(name) for name in ("level", "slope")])
    model.add_coord("step", range(N_KNOTS - 1))
    terms, deviation = pt.concatenate([line, steps("wiggle", "step")]), None
    if picks.many:
        model.add_coord("knot", range(N_KNOTS))
        deviation = steps("deviation", ("list", "knot"))
    return curve_from(_argument(picks, "curve_design"), terms, deviation)


def fade_midpoint(picks: DepthSpec) -> Any:
    """Add a fade's `midpoint` to the model in context, with a flat prior on log(midpoint + 10).

    Parameters
    ----------
    picks : DepthSpec
        From `picks`, with `shape="fade"`.

    Returns
    -------
    TensorVariable
        By list, the stage at which half of the picks have left the head.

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

    bounds = _argument(picks, "midpoint_range")
    within = {"lower": bounds[0], "upper": bounds[1], "dims": "list"}
    if picks.many:
        centre, spread = depth_population(picks)
        # A list with no picks to go on stays out of the population.
        spread = pm.math.switch(_argument(picks, "has_picks"), spread, 1e3)
        log_depth = pm.TruncatedNormal("log_midpoint", centre, spread, **within)
    else:
        log_depth = pm.Uniform("log_midpoint", **within)
    midpoint = pm.math.exp(log_depth) - _argument(picks, "k_offset")
    return pm.Deterministic("midpoint", midpoint, dims="list")


def depth_population(picks: DepthSpec) -> list[Any]:
    """The centre and the spread of the lists' log(depth + offset)."""
    import pymc as pm

    from rankdepth.inference.transforms import InSpreads

    given, spread = (
        _argument(picks, "centre_range"),
        picks.priors["depth_spread"].variable("depth_spread"),
    )
    if picks.shape == "cliff":
        return [pm.Uniform("depth_centre", given[0], given[1]), spread]
    how = {"logp": _uniform_logp, "random": _uniform_random, "support_point": _middle}
    centre = pm.CustomDist(
        "depth_centre", *(given[i] for i in range(3)), spread, default_transform=InSpreads(), **how
    )
    return [centre, spread]


def _uniform_logp(value: Any, low: Any, high: Any, *_: Any) -> Any:
    import pymc as pm

    return pm.logp(pm.Uniform.dist(low, high), value)


def _uniform_random(low: Any, high: Any, *_: Any, rng: Any = None, size: Any = None) -> Any:
    return rng.uniform(low, high, size)


def _middle(_variable: Any, _size: Any, low: Any, high: Any, *_: Any) -> Any:
    return (low + high) / 2


def background_by_list(picks: DepthSpec, name: str, given: Any = None) -> Any:
    """A parameter of the background, which is 0 over noise."""
    if picks.template:
        return by_list(picks, name) * _argument(picks, "has_background")
    return by_list(picks, name, given) if picks.background else np.zeros(len(picks.lists))


def by_list(picks: DepthSpec, name: str, given: Any = None, **options: Any) -> Any:
    """A parameter under its own name: the user's expression, or else its prior."""
    import pymc as pm
    import pytensor.tensor as pt

    if given is None:
        return picks.priors[name].variable(name, dims="list", **options)
    each = pt.as_tensor(given) + np.zeros(len(picks.lists))
    known = pm.modelcontext(None).named_vars.get(name) is given
    return each if known else pm.Deterministic(name, each, dims="list")


def _argument(picks: DepthSpec, name: str) -> Any:
    return argument(name, shared_arrays(picks)[name])


def named_data(picks: DepthSpec, name: str) -> Any:
    """An argument that the model names, so that `pm.set_data` can change it too."""
    import pymc as pm

    model = pm.modelcontext(None)
    if name not in model.named_vars:
        pm.Data(name, shared_arrays(picks)[name]).tag.argument = name
    return model[name]
