"""The model of a benchmark in PyMC, without the terms that tell conditions apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.data.scores import Scores
from rankdepth.inference.arguments import arguments, like_size, padded
from rankdepth.inference.compiling import Recipe
from rankdepth.inference.effects import centred, zero_sum
from rankdepth.inference.priors import PriorOverrides, Priors, log_normal, resolve_priors
from rankdepth.models.leaderboard.alike import alike_pairs
from rankdepth.models.sensitivity.spec import (
    SENSITIVITY_PRIORS,
    SensitivitySpec,
    sensitivity_spec,
)

LEADERBOARD_PRIORS: Priors = (
    {"level": SENSITIVITY_PRIORS["condition"]}
    | {
        name: SENSITIVITY_PRIORS[name]
        for name in ("model_sd", "dataset_sd", "model_dataset_sd", "tail_df")
    }
    | {"alike_sd": log_normal(-3.0, 1.5)}
)
#: Scaling puts many scores at exactly 0 or 1. Heavier tails than this would fit those alone.
_LEAST_DF = 3


@dataclass(frozen=True)
class BoardSpec(SensitivitySpec):
    """One condition's standardised scores."""

    #: Each model that is like another, and that other. Its scores are modelled as gaps to those.
    alike: Sequence[tuple[int, int]] = ()

    @property
    def coords(self) -> dict[str, Any]:
        followers = [self.source.models[model] for model, _ in self.alike]
        coords = {dim: own for dim, own in super().coords.items() if dim != "condition"}
        return coords | ({"follower": followers} if followers else {})

    @property
    def padding(self) -> dict[str, range]:
        more = {"follower": range(like_size(len(self.alike), 4))}
        return super().padding | (more if self.template and self.alike else {})

    @cached_property
    def arrays(self) -> dict[str, Any]:
        arrays = dict(super().arrays)
        if not self.alike:
            return arrays
        (followers, leaders), n = np.transpose(self.alike), self.scores.shape[1]
        link, leader = np.full(n, -1), np.arange(n)
        link[followers], leader[followers] = np.arange(len(followers)), leaders
        model, dataset = np.nonzero(self.scored)
        score, variance = (x[0, leader[model], dataset] for x in (self.scores, self.known_variance))
        follows = (link[model] >= 0) & np.isfinite(score)
        cells = {
            "follows": 1.0 * follows,
            "link": np.maximum(link[model], 0),
            "leader": leader[model],
        }
        cells |= {"leader_score": np.nan_to_num(score), "leader_variance": variance}
        size = len(arrays["cell_model"])
        return arrays | {f"cell_{name}": padded(x, size) for name, x in cells.items()}

    def to_sample(self) -> Recipe:
        """The built-in model in the form that compiles least often."""
        template = replace(self, template=True)
        return Recipe(
            model_of, template, template.padding, template.arrays, self.coords, self.priors
        )


def table_of(scores: Scores, priors: PriorOverrides, alike: Any = None) -> BoardSpec:
    """One condition's scores. Unless you give the pairs that are `alike`, they are found."""
    table = sensitivity_spec(scores, None, True)
    fields: Any = vars(table) | {"priors": resolve_priors(LEADERBOARD_PRIORS, priors)}
    return BoardSpec(**fields, alike=alike_pairs(table.scores[0]) if alike is None else alike)


def model_of(table: BoardSpec) -> Any:
    """The built-in model of this table."""
    import pymc as pm
    import pytensor.tensor as pt

    arrays, data = table.arrays, arguments(table.arrays)
    with pm.Model(coords=table.coords | table.padding) as model:
        prior = {
            name: each.variable(name) for name, each in table.priors.items() if name != "alike_sd"
        }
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
        if table.alike:
            own = table.priors["alike_sd"].variable("alike_sd", dims="follower")[data["cell_link"]]
            own = pt.sqrt(own**2 + data["cell_variance"][:, 0] + data["cell_leader_variance"])
            gap = ability[data["cell_model"]] - ability[data["cell_leader"]]
            mean += data["cell_follows"] * (data["cell_leader_score"] + gap - mean)
            sd += data["cell_follows"] * (own - sd)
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
    effects = {dim: draws[f"{dim}_effect"] for dim in ("model", "dataset") if dim in draws.dims}
    return draws.assign({f"{dim}_effect": own - own.mean(dim) for dim, own in effects.items()})


def both_scales(draws: xr.Dataset) -> dict[str, xr.DataArray]:
    """Each effect in scores and over its sd. Earlier releases kept one or the other."""
    found = {}
    for dim in ("model", "dataset"):
        sd, name = draws[f"{dim}_sd"], f"{dim}_effect"
        found[name] = draws[name] if name in draws else draws[f"{dim}_unit"] * sd
        found[f"{dim}_unit"] = found[name] / sd
    return found
