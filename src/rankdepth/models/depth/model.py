"""The depth models in PyMC, and the blocks from which to build a variant."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit

from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError
from rankdepth.inference.arguments import argument, arguments, shared_argument
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.uncompiled import uncompiled
from rankdepth.models.depth import cliff_likelihood, fade_likelihood
from rankdepth.models.depth.cliff import log_total
from rankdepth.models.depth.cliff_cells import cliff_arrays, every_stage, first_ends
from rankdepth.models.depth.fade import RATIOS
from rankdepth.models.depth.fade_cells import fade_arrays
from rankdepth.models.depth.pooling import steepest_fall
from rankdepth.models.depth.references import one_model
from rankdepth.models.depth.spec import N_KNOTS, DepthSpec, curve_from

#: With more stages than this over all lists, a cliff's likelihood pools them.
_MOST_EXACT = 1000
#: Below this log of the scatter, the picks can hardly tell it from 0.
_SCATTER_KNEE = -3.5
#: About how much the picks of a head tell of one step of a curve, as a precision.
_INFORMATION = 20.0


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

    A cliff has K summed out, and its deterministic `k_log_pmf` is log P(K = k | the picks and the
    other parameters), by list. In a fade, K is the variable `midpoint`.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists.
    shape : {"cliff", "fade"}
        Whether agreement ends at once or by degrees.
    tail : {"noise", "background"}
        What follows the head.
    reference, floor, strays, priors : optional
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
    return model_of(one_model(rankings, reference, tail, floor, strays, priors, shape))


def model_of(spec: DepthSpec) -> Any:
    """The built-in model of these picks."""
    import pymc as pm

    with pm.Model(coords=spec.coords) as model:
        observe_picks(spec, spline_curve(spec))
    return model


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


def picks(
    rankings: Rankings,
    *,
    shape: str = "cliff",
    tail: str = "noise",
    reference: str | None = None,
    floor: float | None = None,
    strays: bool = True,
    priors: PriorOverrides = None,
) -> DepthSpec:
    """Each list's picks against its reference, with `coords` and the grid `log_stage`.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists.
    shape : {"cliff", "fade"}
        Whether agreement ends at once or by degrees.
    tail : {"noise", "background"}
        What follows the head.
    reference, floor, strays, priors : optional
        As for `bayes_depth`.

    Returns
    -------
    DepthSpec
        What `spline_curve` and `observe_picks` take.

    Examples
    --------
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> len(rd.blocks.picks(lists).lists)
    1
    """
    return one_model(rankings, reference, tail, floor, strays, priors, shape)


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
        centre, spread = _population(picks)
        # A list with no picks to go on stays out of the population.
        spread = pm.math.switch(_argument(picks, "has_picks"), spread, 1e3)
        log_depth = pm.TruncatedNormal("log_midpoint", centre, spread, **within)
    else:
        log_depth = pm.Uniform("log_midpoint", **within)
    midpoint = pm.math.exp(log_depth) - _argument(picks, "k_offset")
    return pm.Deterministic("midpoint", midpoint, dims="list")


def observe_picks(
    picks: DepthSpec,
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
    picks : DepthSpec
        From `picks`.
    curve : tensor_like
        The log of θ's excess over the floor, at `picks.log_stage`, for all lists or for each.
    stray : tensor_like, optional
        Replaces the share of uniform picks in the head.
    fall : callable, optional
        Replaces a fade's shape. It maps the stage over the midpoint to the share of the picks that
        are in the head, which falls through one half at 1. Its parameters may be by list.
    midpoint, scatter, correlation : tensor_like, optional
        Replace those parameters of a fade.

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

    parts = {"fall": fall, "midpoint": midpoint, "scatter": scatter, "correlation": correlation}
    lacks = {"stray": "strays=False"} if stray is not None and not picks.strays else {}
    lacks |= (
        {"correlation": 'tail="noise"'} if correlation is not None and not picks.background else {}
    )
    lacks |= {
        n: 'shape="cliff"' for n, x in parts.items() if x is not None and picks.shape == "cliff"
    }
    for name, option in lacks.items():
        raise InputError(f"These picks were made with {option}, so they take no {name}.")
    shaped = pt.as_tensor(curve) + np.zeros((len(picks.lists), len(picks.log_stage)))
    curve = pm.Deterministic("curve", shaped, dims=("list", "curve_stage"))
    stray = _by_list(picks, "stray", stray) if picks.strays else np.zeros(len(picks.lists))
    _data(picks, "k_offset")
    if picks.shape == "fade":
        penalty = _observe_fade(picks, curve, stray, **parts)
    else:
        penalty = _observe_cliff(picks, curve, stray)
    penalty.tag.picks, penalty.tag.own_correlation = picks, correlation is not None
    return penalty


def _observe_fade(picks: DepthSpec, curve: Any, stray: Any, fall: Any, **given: Any) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    from rankdepth.inference.transforms import LogWithKnee

    none, knee = np.zeros(len(picks.lists)), {}
    if picks.priors["scatter"].dist == "LogNormal":
        knee = {"default_transform": LogWithKnee(_SCATTER_KNEE)}
    midpoint = fade_midpoint(picks) if given["midpoint"] is None else given["midpoint"]
    numbers = [
        _by_list(picks, "midpoint", midpoint),
        *(none if fall else _by_list(picks, name) for name in ("width", "decay")),
        _by_list(picks, "scatter", given["scatter"], **knee),
        stray,
        _background(picks, "correlation", given["correlation"]),
    ]
    table = none[:, None]
    if fall:
        pm.modelcontext(None).add_coord("ratio", RATIOS.tolist())
        shares = pt.as_tensor(fall(pt.as_tensor(RATIOS[:, None]))) + none
        table = pm.Deterministic("fall", shares.T, dims=("list", "ratio"))
        _check_fall(table)
    return _penalty(
        picks,
        [curve, pt.stack(numbers), _data(picks, "floor"), table],
        logp=partial(
            fade_likelihood.logp, picks, arguments(fade_arrays(picks), shared_argument), bool(fall)
        ),
        random=partial(fade_likelihood.random, picks, bool(fall)),
        signature="(l,g),(f,l),(),(l,r),(n)->(n)",
    )


def _check_fall(table: Any) -> None:
    """On a draw from the prior. K keeps its meaning only if the midpoint's share is half."""
    import pymc as pm

    try:
        with np.errstate(all="ignore"):
            fall = pm.draw(table, random_seed=0, mode=uncompiled())
    except NotImplementedError:
        # A flat prior has no draws.
        return
    halved = np.allclose(fall[:, len(RATIOS) // 2], 0.5, atol=1e-3)
    if not (halved and np.all(np.diff(fall) <= 1e-9) and np.all((fall >= 0) & (fall <= 1))):
        raise InputError(
            "A fall maps the stage over the midpoint to the share of picks in the head. It must "
            "lie from 0 to 1, never rise, and be one half at 1."
        )


def _observe_cliff(picks: DepthSpec, curve: Any, stray: Any) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    population = pt.stack(_population(picks)) if picks.many else np.zeros(2)
    parts = curve, stray, _background(picks, "background"), population, _data(picks, "floor")
    parameters, observed = list(map(pt.as_tensor, parts)), picks.joined("low")
    pooled = len(observed) > _MOST_EXACT
    ends = first_ends(picks, 2) if pooled else every_stage(picks)
    data = arguments(cliff_arrays(picks, ends), shared_argument)
    penalty = _penalty(
        picks,
        parameters,
        logp=partial(cliff_likelihood.logp, picks, data),
        random=partial(cliff_likelihood.random, picks),
        signature="(l,g),(l),(l),(p),(),(n)->(n)",
    )
    if picks.template:
        return penalty
    pm.Data("k_prior", picks.depth_prior, dims=("list", "depth"))
    joints = cliff_likelihood.exact_joints(picks, penalty, *parameters)
    evidence = [log_total(joint, pt) for joint in joints]
    padded = [
        pt.concatenate([joint - total, np.full(picks.n_stages - len(stages.low), -np.inf)])
        for joint, total, stages in zip(joints, evidence, picks.lists, strict=True)
    ]
    pm.Deterministic("k_log_pmf", pt.stack(padded), dims=("list", "depth"))
    if pooled:
        logp = cliff_likelihood.logp(picks, data, pt.constant(observed), *parameters, None)
        pm.Deterministic("pooling_error", logp - sum(evidence))
    return penalty


def _penalty(picks: DepthSpec, parameters: list[Any], **how: Any) -> Any:
    import pymc as pm

    how |= {"dtype": "int64", "observed": picks.joined("low"), "dims": "pick"}
    return pm.CustomDist("penalty", *parameters, picks.joined("remaining"), **how)


def _population(picks: DepthSpec) -> list[Any]:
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


def _background(picks: DepthSpec, name: str, given: Any = None) -> Any:
    if picks.template:
        return _by_list(picks, name) * _argument(picks, "has_background")
    return _by_list(picks, name, given) if picks.background else np.zeros(len(picks.lists))


def _by_list(picks: DepthSpec, name: str, given: Any = None, **options: Any) -> Any:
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


def _data(picks: DepthSpec, name: str) -> Any:
    """An argument that the model names, so that `pm.set_data` can change it too."""
    import pymc as pm

    model = pm.modelcontext(None)
    if name not in model.named_vars:
        pm.Data(name, shared_arrays(picks)[name]).tag.argument = name
    return model[name]
