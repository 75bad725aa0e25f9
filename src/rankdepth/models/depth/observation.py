"""The picks as an observed variable of a PyMC model, under a cliff or a fade."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rankdepth.errors import InputError
from rankdepth.inference.arguments import arguments, shared_argument
from rankdepth.inference.uncompiled import uncompiled
from rankdepth.models.depth import cliff_likelihood, fade_likelihood
from rankdepth.models.depth.cliff import log_total
from rankdepth.models.depth.cliff_cells import cliff_arrays, every_stage, first_ends
from rankdepth.models.depth.fade import RATIOS
from rankdepth.models.depth.fade_cells import fade_arrays
from rankdepth.models.depth.parameters import (
    background_by_list,
    by_list,
    depth_population,
    fade_midpoint,
    named_data,
)
from rankdepth.models.depth.spec import DepthSpec

#: With more stages than this over all lists, a cliff's likelihood pools them.
_MOST_EXACT = 1000
#: Below this log of the scatter, the picks can hardly tell it from 0.
_SCATTER_KNEE = -3.5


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
    stray = by_list(picks, "stray", stray) if picks.strays else np.zeros(len(picks.lists))
    named_data(picks, "k_offset")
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
        by_list(picks, "midpoint", midpoint),
        *(none if fall else by_list(picks, name) for name in ("width", "decay")),
        by_list(picks, "scatter", given["scatter"], **knee),
        stray,
        background_by_list(picks, "correlation", given["correlation"]),
    ]
    table = none[:, None]
    if fall:
        pm.modelcontext(None).add_coord("ratio", RATIOS.tolist())
        shares = pt.as_tensor(fall(pt.as_tensor(RATIOS[:, None]))) + none
        table = pm.Deterministic("fall", shares.T, dims=("list", "ratio"))
        _check_fall(table)
    return _penalty(
        picks,
        [curve, pt.stack(numbers), named_data(picks, "floor"), table],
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

    population = pt.stack(depth_population(picks)) if picks.many else np.zeros(2)
    parts = (
        curve,
        stray,
        background_by_list(picks, "background"),
        population,
        named_data(picks, "floor"),
    )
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
