"""The model of a benchmark in PyMC, without the terms that tell conditions apart."""

from dataclasses import replace
from typing import Any

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.data.scores import Scores
from rankdepth.inference.priors import PriorOverrides, Priors, resolve_priors
from rankdepth.models.sensitivity.spec import (
    SENSITIVITY_PRIORS,
    SensitivitySpec,
    sensitivity_spec,
)

LEADERBOARD_PRIORS: Priors = {"level": SENSITIVITY_PRIORS["condition"]} | {
    name: SENSITIVITY_PRIORS[name]
    for name in ("model_sd", "dataset_sd", "model_dataset_sd", "tail_df")
}
#: Scaling puts many scores at exactly 0 or 1. Heavier tails than this would fit those alone.
_LEAST_DF = 3


def table_of(scores: Scores, priors: PriorOverrides) -> SensitivitySpec:
    """One condition's standardised scores."""
    resolved = resolve_priors(LEADERBOARD_PRIORS, priors)
    return replace(sensitivity_spec(scores, None, True), priors=resolved)


def model_of(table: SensitivitySpec) -> Any:
    """The built-in model of this table."""
    import pymc as pm
    import pytensor.tensor as pt

    at, values = np.nonzero(table.scored), table.scores[0]
    coords = {dim: own for dim, own in table.coords.items() if dim != "condition"}
    with pm.Model(coords=coords) as model:
        prior = {name: each.variable(name) for name, each in table.priors.items()}
        effect = {}
        for dim, axis in (("model", 1), ("dataset", 0)):
            if _stand_out(values, axis):
                effect[dim] = pm.ZeroSumNormal(f"{dim}_effect", prior[f"{dim}_sd"], dims=dim)
            else:
                effect[dim] = prior[f"{dim}_sd"] * pm.ZeroSumNormal(f"{dim}_unit", dims=dim)
        ability = prior["level"] + effect["model"]
        pm.Deterministic("score", table.centre + table.unit * ability, dims="model")
        sd = pt.sqrt(prior["model_dataset_sd"] ** 2 + table.known_variance[0][at])
        mean = ability[at[0]] + effect["dataset"][at[1]]
        df = _LEAST_DF + prior["tail_df"]
        pm.StudentT("scores", df, mu=mean, sigma=sd, observed=values[at], dims="cell")
    return model


def _stand_out(values: Floats, axis: int) -> bool:
    """Whether the means along an axis differ far beyond noise. If not, centring makes a funnel."""
    scores = np.ma.masked_invalid(values)
    residual = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True)
    return bool(scores.mean(axis=axis).var() > 5 * residual.var() / values.shape[axis])
