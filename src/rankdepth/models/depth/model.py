"""The depth models in PyMC, and the blocks from which to build a variant."""

from functools import partial
from typing import Any

import numpy as np

from rankdepth.data.penalties import draw_penalties, interval_logp
from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError
from rankdepth.inference.priors import PriorOverrides
from rankdepth.models.depth import fade_likelihood
from rankdepth.models.depth.cliff_likelihood import exact_joints, log_total, logp, random
from rankdepth.models.depth.references import depth_options, one_model
from rankdepth.models.depth.spec import FADE_PARAMETERS, N_KNOTS, DepthSpec

#: With more stages than this over all lists, the likelihood pools them.
_MOST_EXACT = 1000


def stage_logp(penalty: Any, theta: Any, remaining: Any, width: Any = 1) -> Any:
    """log P(penalty ≤ V < penalty + width), as a PyTensor expression. θ = 0 is uniform.

    Parameters
    ----------
    penalty : tensor_like
        The least value of V.
    theta : tensor_like
        How strongly small penalties are favoured.
    remaining : tensor_like
        How many items are left to pick from.
    width : tensor_like
        How many values V may have, as under a tie.

    Returns
    -------
    TensorVariable

    Examples
    --------
    >>> import rankdepth as rd
    >>> rd.stage_logp(0, 0.0, 4).eval(mode="FAST_COMPILE").round(3).item()
    -1.386
    """
    import pytensor.tensor as pt

    return interval_logp(penalty, theta, remaining, width, pt)


def stage_penalty(name: str, theta: Any, remaining: Any, **kwargs: Any) -> Any:
    """Add the stage distribution to the PyMC model in context, as `pm.Normal` adds a normal.

    Parameters
    ----------
    name : str
        The variable's name.
    theta : tensor_like
        How strongly small penalties are favoured.
    remaining : tensor_like
        How many items are left to pick from.
    **kwargs
        PyMC's options, such as `observed` and `dims`.

    Returns
    -------
    TensorVariable

    Examples
    --------
    >>> import pymc as pm
    >>> import rankdepth as rd
    >>> with pm.Model():
    ...     v = rd.stage_penalty("v", pm.Exponential("theta", 1), [9, 8], observed=[0, 2])
    """
    import pymc as pm

    def logp(value: Any, theta: Any, remaining: Any) -> Any:
        possible = (value >= 0) & (value < remaining)
        return pm.math.switch(possible, stage_logp(value, theta, remaining), -np.inf)

    def random(theta: Any, remaining: Any, rng: Any = None, size: Any = None) -> Any:
        return draw_penalties(theta, remaining, rng, size)

    return pm.CustomDist(name, theta, remaining, logp=logp, random=random, dtype="int64", **kwargs)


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
    options = depth_options(rankings, reference, tail, floor, strays, priors, shape)
    return model_of(one_model(rankings, options))


def model_of(spec: DepthSpec) -> Any:
    """The built-in model of these picks."""
    import pymc as pm

    with pm.Model(coords=spec.coords) as model:
        observe_picks(spec, spline_curve(spec))
    return model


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
    options = depth_options(rankings, reference, tail, floor, strays, priors, shape)
    return one_model(rankings, options)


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

    def variable(name: str) -> Any:
        return picks.priors[name].variable(name)

    model, line = pm.modelcontext(None), pt.stack([variable("level"), variable("slope")])
    model.add_coord("step", range(N_KNOTS - 1))
    wiggle = pm.Normal("wiggle", 0, pt.sqrt(variable("wiggle_variance")), dims="step")
    deviation = None
    if picks.many:
        model.add_coord("knot", range(N_KNOTS))
        sd = pt.sqrt(variable("deviation_variance"))
        deviation = pm.Normal("deviation", 0, sd, dims=("list", "knot"))
    return picks.curve_from(pt.concatenate([line, wiggle]), deviation)


def observe_picks(picks: DepthSpec, curve: Any, *, stray: Any = None) -> Any:
    """Add the picks to the model as `penalty`, with the shape and the tail that they name.

    Parameters
    ----------
    picks : DepthSpec
        From `picks`.
    curve : tensor_like
        The log of θ's excess over the floor, at `picks.log_stage`, for all lists or for each.
    stray : tensor_like, optional
        Replaces the share of uniform picks in the head.

    Returns
    -------
    TensorVariable
        The observed variable.

    Examples
    --------
    >>> import pymc as pm
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> picks = rd.blocks.picks(lists)
    >>> with pm.Model(coords=picks.coords):
    ...     seen = rd.blocks.observe_picks(picks, pm.Normal("level") - picks.log_stage)
    """
    import pymc as pm
    import pytensor.tensor as pt

    model, priors, each = pm.modelcontext(None), picks.priors, np.zeros(len(picks.lists))
    if stray is not None and not picks.strays:
        raise InputError("These picks were made with strays=False, so they take no stray.")
    shaped = pt.as_tensor(curve) + np.zeros((len(each), len(picks.log_stage)))
    curve = pm.Deterministic("curve", shaped, dims=("list", "curve_stage"))
    if picks.strays and stray is None:
        stray = priors["stray"].variable("stray", dims="list")
    elif picks.strays and model.named_vars.get("stray") is not stray:
        stray = pm.Deterministic("stray", pt.as_tensor(stray) + each, dims="list")
    population = None
    if picks.many:
        centre = pm.Uniform("depth_centre", *picks.centre_range)
        population = pt.stack([centre, priors["depth_spread"].variable("depth_spread")])
    pm.Data("k_offset", priors["depth"]["offset"])
    observe = _observe_fade if picks.shape == "fade" else _observe_cliff
    stray = (0 if stray is None else stray) + each
    return observe(picks, curve, stray, population, pm.Data("floor", picks.floor))


def _observe_fade(picks: DepthSpec, curve: Any, stray: Any, population: Any, floor: Any) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    from rankdepth.models.depth.fade_accelerator.sample import cells_near, fade_modes

    priors, (low, high) = picks.priors, picks.midpoint_range
    if population is None:
        log_depth = pm.Uniform("log_midpoint", low, high, dims="list")
    else:
        bounds = {"lower": low, "upper": high}
        # A list with no picks to go on stays out of the population.
        spread = pt.where(picks.seen, population[1], 1e3)
        log_depth = pm.TruncatedNormal("log_midpoint", population[0], spread, **bounds, dims="list")
    fades = [
        pm.Deterministic("midpoint", pt.exp(log_depth) - priors["depth"]["offset"], dims="list"),
        *(priors[name].variable(name, dims="list") for name in FADE_PARAMETERS[1:]),
        stray,
        priors["correlation"].variable("correlation", dims="list") if picks.background else 0 * low,
    ]
    pooled = cells_near(picks, fade_modes(picks)[0].point)
    return pm.CustomDist(
        "penalty",
        curve,
        pt.stack(fades),
        floor,
        picks.joined("remaining"),
        logp=partial(fade_likelihood.logp, picks, pooled),
        random=partial(fade_likelihood.random, picks),
        signature="(l,g),(f,l),(),(n)->(n)",
        dtype="int64",
        observed=picks.joined("low"),
        dims="pick",
    )


def _observe_cliff(picks: DepthSpec, curve: Any, stray: Any, population: Any, floor: Any) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    priors, each = picks.priors, np.zeros(len(picks.lists))
    background = priors["background"].variable("background", dims="list") if picks.background else 0
    pm.Data("k_prior", picks.depth_prior, dims=("list", "depth"))
    population = np.zeros(2) if population is None else population
    parameters = [curve, stray, background + each, population, floor]

    blocks, observed = None, picks.joined("low")
    if len(observed) > _MOST_EXACT:
        from rankdepth.models.depth.cliff_accelerator.sample import pilot_blocks

        blocks = pilot_blocks(picks)
    penalty = pm.CustomDist(
        "penalty",
        *parameters,
        picks.joined("remaining"),
        logp=partial(logp, picks, blocks),
        random=partial(random, picks),
        signature="(l,g),(l),(l),(p),(),(n)->(n)",
        dtype="int64",
        observed=observed,
        dims="pick",
    )
    joints = exact_joints(picks, penalty, *map(pt.as_tensor, parameters))
    evidence = [log_total(joint) for joint in joints]
    padded = [
        pt.concatenate([joint - total, np.full(picks.n_stages - len(stages.low), -np.inf)])
        for joint, total, stages in zip(joints, evidence, picks.lists, strict=True)
    ]
    pm.Deterministic("k_log_pmf", pt.stack(padded), dims=("list", "depth"))
    if blocks is not None:
        pooled = logp(picks, blocks, pt.constant(observed), *map(pt.as_tensor, parameters), None)
        pm.Deterministic("pooling_error", pooled - sum(evidence))
    return penalty
