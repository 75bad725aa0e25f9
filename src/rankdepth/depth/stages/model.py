"""The definition of the Bayesian depth model, in PyMC, for researchers to read and extend."""

from typing import Any

import numpy as np

from rankdepth.data.rankings import Rankings
from rankdepth.depth.penalties import Stages, draw_penalties
from rankdepth.depth.stages.references import depth_options
from rankdepth.depth.stages.spec import CONTRAST, N_KNOTS, DepthSpec, positions
from rankdepth.inference.priors import PriorOverrides, pymc_prior


def stage_logp(penalty: Any, theta: Any, remaining: Any, width: Any = 1) -> Any:
    """log P(penalty ≤ V < penalty + width), as a PyTensor expression. θ = 0 is uniform."""
    import pytensor.tensor as pt

    theta = pt.maximum(theta, np.float64(1e-100))
    return (
        pt.log(-pt.expm1(-theta * width)) - pt.log(-pt.expm1(-theta * remaining)) - theta * penalty
    )


def stage_penalty(name: str, theta: Any, remaining: Any, **kwargs: Any) -> Any:
    """Add the stage distribution to the PyMC model in context, as `pm.Normal` adds a normal."""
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
    tail: str = "noise",
    reference: str | None = None,
    floor: float | None = None,
    strays: bool = True,
    priors: PriorOverrides = None,
) -> Any:
    """The `pm.Model` that `bayes_depth` samples, for the top end, with K summed out.

    It has a term for every stage, so it suits lists of up to a few thousand items. The
    deterministic `k_log_pmf` is log P(K = k | the other parameters), by list.
    """
    import pymc as pm
    import pytensor.tensor as pt

    options = depth_options(rankings, reference, tail, floor, strays, priors)
    spec, prior = options.spec(rankings), options.priors
    coords = {
        "list": options.modelled(rankings),
        "step": range(N_KNOTS - 1),
        "knot": range(N_KNOTS),
        "depth": range(spec.n_stages + 1),
    }
    absent = np.zeros(len(spec.lists))
    with pm.Model(coords=coords) as model:
        level, slope = (pymc_prior(name, prior[name]) for name in ("level", "slope"))
        wiggle_sd = pt.sqrt(pymc_prior("wiggle_variance", prior["wiggle_variance"]))
        wiggle = pm.Normal("wiggle", 0, wiggle_sd, dims="step")
        knots = pt.dot(spec.knot_design, pt.concatenate([pt.stack([level, slope]), wiggle]))
        knots = knots + absent[:, None]
        stray = pymc_prior("stray", prior["stray"], dims="list") if spec.strays else absent
        background = (
            pymc_prior("background", prior["background"], dims="list")
            if spec.background
            else absent
        )
        population = None
        if spec.many:
            sd = pt.sqrt(pymc_prior("deviation_variance", prior["deviation_variance"]))
            deviation = pm.Normal("deviation", 0, sd, dims=("list", "knot"))
            knots += pt.dot(deviation, spec.deviation_design.T)
            centre = pm.Uniform("depth_centre", *spec.centre_range)
            population = centre, pymc_prior("depth_spread", prior["depth_spread"])
        joints = [
            _log_joint(spec, stages, knots[i], stray[i], background[i], population)
            for i, stages in enumerate(spec.lists)
        ]
        evidence = [pt.logsumexp(joint) for joint in joints]
        pm.Potential("picks", pt.sum(evidence))
        padded = [
            pt.concatenate([joint - total, np.full(spec.n_stages - len(stages.low), -np.inf)])
            for joint, total, stages in zip(joints, evidence, spec.lists, strict=True)
        ]
        pm.Deterministic("k_log_pmf", pt.stack(padded), dims=("list", "depth"))
    return model


def _log_joint(
    spec: DepthSpec, stages: Stages, knots: Any, stray: Any, background: Any, population: Any
) -> Any:
    """log P(one list's picks, K = k), for every k."""
    import pytensor.tensor as pt

    low, width, remaining = (values.astype(float) for values in stages[1:4])
    curve = pt.dot(spec.dense_basis(positions(stages)), knots)
    theta = (spec.floor + CONTRAST * background) / remaining + pt.exp(curve)
    uniform = np.log(width / remaining)
    head = stage_logp(low, theta, remaining, width)
    if spec.strays:
        head = pt.logaddexp(pt.log1p(-stray) + head, pt.log(stray) + uniform)
    tail = stage_logp(low, background / remaining, remaining, width) if spec.background else uniform

    prior = spec.priors["depth"]
    log_prior = pt.as_tensor(np.log(np.maximum(spec.depth_weights(stages), 1e-300)))
    log_prior = log_prior - 1e9 * (spec.depth_weights(stages) == 0)
    if population is not None:
        z = (np.log(np.arange(1, len(low) + 1) + prior["offset"]) - population[0]) / population[1]
        log_prior = log_prior - z**2 / 2 - pt.logsumexp(log_prior - z**2 / 2)
    some = np.log1p(-prior["p_zero"]) + log_prior + pt.cumsum(head - tail)
    return pt.sum(tail) + pt.concatenate([np.log([prior["p_zero"]]), some])
