"""Draws of the benchmark's model under the names that a result reads, and back."""

from itertools import combinations

import numpy as np
import xarray as xr

from rankdepth.inference.draws import pooled
from rankdepth.models.sensitivity.spec import SCALES, SensitivitySpec
from rankdepth.ranks import kendall_tau
from rankdepth.results.base import coordinate
from rankdepth.results.scores import pair_places


def with_tau(draws: xr.Dataset) -> xr.Dataset:
    """Add Kendall's τ between the true rankings, for each pair of conditions."""
    score = pooled(draws["score"])
    taus = [kendall_tau(score[:, a], score[:, b]) for a, b in pair_places(score.shape[1])]
    tau = np.column_stack(taus).reshape(draws.sizes["chain"], draws.sizes["draw"], -1)
    return label_pairs(draws.assign(tau=(("chain", "draw", "pair"), tau)))


def label_pairs(draws: xr.Dataset) -> xr.Dataset:
    """Name each pair of conditions."""
    pairs = combinations(draws["condition"].values, 2)
    return draws.assign_coords(pair=coordinate(f"{a} | {b}" for a, b in pairs))


def result_terms(spec: SensitivitySpec, draws: xr.Dataset) -> xr.Dataset:
    """The built-in model's draws as a result keeps them."""
    datasets = spec.unit * (draws["dataset_condition"] + draws["dataset_effect"])
    datasets -= datasets.mean("dataset")
    return draws[["score", *SCALES]].assign(dataset_effect=datasets)


def free_variables(spec: SensitivitySpec, draws: xr.Dataset) -> dict[str, xr.DataArray]:
    """The built-in model's own variables, from the draws as a result keeps them."""
    ability = (draws["score"] - spec.centre) / spec.unit
    free = {"condition_effect": ability.mean("model")}
    effects = {
        "model": ability - ability.mean("model"),
        "dataset": draws["dataset_effect"] / spec.unit,
    }
    for dim, effect in effects.items():
        main = free[f"{dim}_effect"] = effect.mean("condition")
        free[f"{dim}_condition"] = effect - main
        free[f"{dim}_condition_unit"] = (effect - main) / draws[f"{dim}_condition_sd"]
    return free
