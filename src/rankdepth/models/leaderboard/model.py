"""The model of a benchmark in PyMC, without the terms that tell conditions apart."""

from dataclasses import replace
from typing import Any

import xarray as xr

from rankdepth.data.scores import Scores
from rankdepth.inference.arguments import arguments
from rankdepth.inference.effects import centred, zero_sum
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

    coords = {dim: own for dim, own in table.coords.items() if dim != "condition"}
    arrays, data = table.arrays, arguments(table.arrays)
    with pm.Model(coords=coords | table.padding) as model:
        prior = {name: each.variable(name) for name, each in table.priors.items()}
        ability, ease = (
            centred(zero_sum(f"{dim}_effect", prior[f"{dim}_sd"], (dim,), arrays), arrays)
            for dim in ("model", "dataset")
        )
        ability, scale = prior["level"] + ability, data["score_scale"]
        pm.Deterministic("score", scale[0] + scale[1] * ability, dims="model")
        sd = pt.sqrt(prior["model_dataset_sd"] ** 2 + data["cell_variance"][:, 0])
        mean, df = (
            ability[data["cell_model"]] + ease[data["cell_dataset"]],
            _LEAST_DF + prior["tail_df"],
        )
        if table.template:
            each = pm.logp(pm.StudentT.dist(df, mu=mean, sigma=sd), data["cell_score"][:, 0])
            pm.Potential("scores", data["cell_seen"][:, 0] * each)
        else:
            pm.StudentT(
                "scores", df, mu=mean, sigma=sd, observed=arrays["cell_score"][:, 0], dims="cell"
            )
    return model


def result_terms(draws: xr.Dataset) -> xr.Dataset:
    """The built-in model's draws, with effects that sum to zero without the padding."""
    effects = {dim: draws[f"{dim}_effect"] for dim in ("model", "dataset")}
    return draws.assign({f"{dim}_effect": own - own.mean(dim) for dim, own in effects.items()})


def both_scales(draws: xr.Dataset) -> dict[str, xr.DataArray]:
    """Each effect in scores and over its sd. Earlier releases kept one or the other."""
    found = {}
    for dim in ("model", "dataset"):
        sd, name = draws[f"{dim}_sd"], f"{dim}_effect"
        found[name] = draws[name] if name in draws else draws[f"{dim}_unit"] * sd
        found[f"{dim}_unit"] = found[name] / sd
    return found
