"""The population of the groups' depths, with any covariates.

    a group has a depth of 0, a head, or agreement throughout, with the chances `share`
    log K of a head ~ Normal(centre + covariates · coefficient, spread)

A group's posterior of K over its prior is its likelihood. For a head, that is taken as normal in
log K. A head that would lie beyond the end of a group's lists shows as agreement throughout.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

from rankdepth.arrays import Floats
from rankdepth.inference.arguments import arguments, like_size, padded
from rankdepth.inference.compiling import Recipe
from rankdepth.inference.draws import pooled
from rankdepth.inference.fit import Sample, fit, plan_efforts, running, usual_attempts
from rankdepth.models.depth_groups.difference import Depth
from rankdepth.results.base import coordinate

ANSWERS = ("none", "head", "throughout")
#: Of the draws of one fit's prior that have a depth, about this share run to the end.
_TO_THE_END = 0.05


class Population(NamedTuple):
    """Its posterior, and the groups that it was fitted to."""

    sample: Sample
    depths: Sequence[Depth]
    #: By group: the likelihoods of the three answers, that of a head being per unit of log K.
    likelihood: Floats
    #: By group and covariate, the distance from the mean.
    centred: Floats


def model_of(arrays: dict[str, Any]) -> Any:
    """The PyMC model. Its covariates have a standard deviation of 1."""
    import pymc as pm
    import pytensor.tensor as pt

    data = arguments(arrays)
    with pm.Model(coords={"answer": ANSWERS}) as model:
        odds = pm.Gamma("odds", 1, 1, dims="answer")
        share = pm.Deterministic("share", odds / odds.sum(), dims="answer")
        centre = pm.Normal("centre", data["guess"], 3)
        slope = pm.Normal("slope", 0, 1.5, shape=arrays["design"].shape[1])
        spread = pm.LogNormal("spread", -1.5, 1.2)
        mean = centre + data["design"] @ slope
        sd = pt.sqrt(spread**2 + data["variance"])
        none, head, throughout = (data["likelihood"][:, i] for i in range(3))
        near = pt.exp(pm.logp(pm.Normal.dist(mean, sd), data["log_depth"]))
        beyond = pm.math.invprobit((mean - data["log_last"]) / pt.sqrt(spread**2 + 0.01))
        chance = share[0] * none + share[1] * (head * near + throughout * beyond)
        pm.Potential("groups", data["counts"] @ pt.log(chance + share[2] * throughout + 1e-300))
    return model


def fit_population(
    depths: Sequence[Depth], covariates: pd.DataFrame, p_zero: float, seed: int
) -> Population:
    """`p_zero` is the chance of no depth in the prior of a group's own fit."""
    log_last = np.log([max(each.last, 2) for each in depths])
    masses = np.array([[d.pmf[0], d.pmf[1:].sum(), d.p_throughout] for d in depths])
    # A fit's prior is nearly even in log K.
    prior = [
        p_zero + 0 * log_last,
        (1 - p_zero) / log_last,
        (1 - p_zero) * _TO_THE_END + 0 * log_last,
    ]
    likelihood = masses / np.transpose(prior)
    mean, variance = np.transpose(list(map(_log_moments, depths)))
    centred = (covariates - covariates.mean()).to_numpy()
    scale = covariates.std(ddof=0).to_numpy()
    size, columns = like_size(len(depths), 64), like_size(len(scale), 2)
    by_group = {
        "likelihood": likelihood,
        "log_depth": mean,
        "variance": variance,
        "log_last": log_last,
    }
    arrays = {name: padded(values, size, fill=None) for name, values in by_group.items()} | {
        "design": padded((centred / scale).astype(float), size, columns),
        "counts": padded(np.ones(len(depths)), size),
        "guess": np.average(mean, weights=masses[:, 1] + 1e-9),
    }

    def finish(draws: xr.Dataset) -> xr.Dataset:
        kept = draws[["spread", "share"]].assign(k=np.exp(draws["centre"]))
        if not len(scale):
            return kept
        coefficient = draws["slope"].values[..., : len(scale)] / scale
        kept = kept.assign(coefficient=(("chain", "draw", "covariate"), coefficient))
        return kept.assign_coords(covariate=coordinate(covariates.columns))

    recipe = Recipe(model_of, arrays, (), arrays, {"answer": ANSWERS})
    with running(
        plan_efforts(None, None, 4, None, columns + 8, usual_attempts(0.95, 300)), seed, False
    ) as run:
        return Population(fit(recipe, run, "population", finish), depths, likelihood, centred)


def pooled_pmfs(population: Population) -> list[Floats]:
    """Each group's P(K = k) given the population. What it lacks of 1 is P(throughout)."""
    draws = population.sample.posterior.isel(draw=slice(None, None, 5))
    share = pooled(draws["share"])
    spread = pooled(draws["spread"])
    mean = np.log(pooled(draws["k"]))
    slopes = pooled(draws["coefficient"]) if "coefficient" in draws else np.zeros((len(mean), 0))
    found = []
    for depth, likelihood, x in zip(*population[1:], strict=True):
        k = np.flatnonzero(depth.pmf[1:]) + 1
        centre = mean + slopes @ x
        # A group's own draws are too few to show a population that is far narrower than they are.
        sd = np.sqrt(spread**2 + _log_moments(depth)[1] / 25)[:, None]
        near = np.exp(-(((np.log(k) - centre[:, None]) / sd) ** 2) / 2) / sd / np.sqrt(2 * np.pi)
        beyond = ndtr((centre - np.log(max(depth.last, 2))) / np.sqrt(spread**2 + 0.01))
        heads = (
            share[:, 1:2] * near * likelihood[1] * depth.pmf[k] / max(depth.pmf[k].sum(), 1e-300)
        )
        endless = (share[:, 2] + share[:, 1] * beyond) * likelihood[2]
        joint = np.column_stack([share[:, 0] * likelihood[0], heads, endless]) + 1e-300
        chances = (joint / joint.sum(axis=1, keepdims=True)).mean(axis=0)
        pmf = 0 * depth.pmf
        pmf[np.append(0, k)] = chances[:-1]
        found.append(pmf)
    return found


def _log_moments(depth: Depth) -> tuple[float, float]:
    """The mean and the variance of log K, given a head. A whole number stands for its interval."""
    k = np.flatnonzero(depth.pmf[1:]) + 1
    if not len(k):
        return 0.0, 1.0
    mean = np.average(np.log(k), weights=depth.pmf[k])
    return mean, np.average((np.log(k) - mean) ** 2 + 1 / (12 * k**2), weights=depth.pmf[k])
