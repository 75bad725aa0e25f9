"""The definition of the Bayesian sensitivity model, in PyMC, for researchers to read and extend."""

from typing import Any

import numpy as np

from rankdepth.data.scores import Scores
from rankdepth.inference.priors import PriorOverrides, pymc_prior
from rankdepth.sensitivity.hierarchical.spec import SCALES, sensitivity_spec
from rankdepth.sensitivity.pairs import chosen_conditions


def build_sensitivity_model(
    scores: Scores,
    first: Any = None,
    second: Any = None,
    *,
    standardize: bool = True,
    priors: PriorOverrides = None,
) -> Any:
    """The `pm.Model` that `bayes_sensitivity` samples, in its plain, centred form.

    The scores of one model on one dataset are multivariate t over the conditions. That sums out
    their shared model × dataset effect, and gives the heavy tails.
    """
    import pymc as pm
    import pytensor.tensor as pt

    scores = chosen_conditions(scores, first, second)
    spec = sensitivity_spec(scores, priors, standardize)
    seen = ~np.isnan(spec.scores)
    coords = {"condition": scores.conditions, "model": scores.models, "dataset": scores.datasets}
    with pm.Model(coords=coords) as model:
        scale = {name: pymc_prior(name, spec.priors[name]) for name in SCALES}
        effect = {}
        for dim in ("model", "dataset"):
            main = pm.ZeroSumNormal(f"{dim}_effect", scale[f"{dim}_sd"], dims=dim)
            effect[dim] = main + pm.ZeroSumNormal(
                f"{dim}_condition",
                scale[f"{dim}_condition_sd"],
                n_zerosum_axes=2,
                dims=("condition", dim),
            )
        level = pymc_prior("condition_effect", spec.priors["condition"], dims="condition")
        ability = level[:, None] + effect["model"]
        pm.Deterministic("score", spec.centre + spec.unit * ability, dims=("condition", "model"))

        residual = np.nan_to_num(spec.scores) - ability[:, :, None] - effect["dataset"][:, None]
        variance = scale["noise_sd"] ** 2 + spec.known_variance
        weight, shared, df = seen / variance, scale["model_dataset_sd"] ** 2, scale["tail_df"]
        inflation, count = 1 + shared * weight.sum(axis=0), seen.sum(axis=0).astype(float)
        distance = (weight * residual**2).sum(axis=0) - shared * (weight * residual).sum(
            axis=0
        ) ** 2 / inflation
        log_determinant = (seen * pt.log(variance)).sum(axis=0) + pt.log(inflation)
        constant = (
            pt.gammaln((df + count) / 2) - pt.gammaln(df / 2) - count / 2 * pt.log(df * np.pi)
        )
        logp = constant - log_determinant / 2 - (df + count) / 2 * pt.log1p(distance / df)
        pm.Potential("scores", logp.sum())
    return model
