"""The Bayesian sensitivity model's data and priors, shared by its PyMC and compiled forms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankdepth import limits
from rankdepth.arrays import Bools, Floats
from rankdepth.data.scores import Scores
from rankdepth.errors import InputError
from rankdepth.inference.priors import PriorOverrides, Priors, log_normal, normal, resolve_priors

#: Scales are in units of the standard deviation of all scaled scores.
SENSITIVITY_PRIORS: Priors = {
    "condition": normal(0.0, 2.0),
    "model_sd": log_normal(-0.7, 1.0),
    "model_condition_sd": log_normal(-1.7, 1.2),
    "dataset_sd": log_normal(-0.7, 1.0),
    "dataset_condition_sd": log_normal(-1.7, 1.2),
    "model_dataset_sd": log_normal(-1.2, 1.0),
    "noise_sd": log_normal(-1.2, 1.0),
    "tail_df": log_normal(1.8, 0.7),
}
#: In suites no dataset is under two conditions, so the data cannot tell the first two of these from
#: `dataset_sd` and `noise_sd`. They are held near 0. Free tails would fit the scores that scaling
#: puts at exactly 0 or 1, and those alone.
SUITE_PRIORS: Priors = {
    "dataset_condition_sd": log_normal(-7.0, 0.1),
    "model_dataset_sd": log_normal(-7.0, 0.1),
    "tail_df": log_normal(1.8, 0.1),
}
#: The positive parameters, in the order in which a point ends with their logs.
SCALES = tuple(SENSITIVITY_PRIORS)[1:]

#: Every score has at least this variance, so that identical conditions have a proper posterior.
JITTER = 1e-4
#: A cell's seed variance is pooled with its dataset's, which counts as this many seeds.
_POOLED_SEEDS = 4


@dataclass(frozen=True)
class SensitivitySpec:
    """Standardised scores by condition, model and dataset, with NaN where there is none."""

    scores: Floats
    #: The variance of each score that is known from its seeds.
    known_variance: Floats
    #: What turns a standardised score back into a scaled one.
    centre: float
    unit: float
    priors: Priors
    source: Scores

    @property
    def scored(self) -> Bools:
        """By model and dataset, whether any condition has a score. Each such pair is a cell."""
        return np.asarray(~np.isnan(self.scores).all(axis=0))

    @property
    def coords(self) -> dict[str, Any]:
        """The labels of the dimensions, for `pm.Model`."""
        source = self.source
        cells = [f"{source.models[m]} on {source.datasets[d]}" for m, d in np.argwhere(self.scored)]
        return {
            "condition": list(source.conditions),
            "model": list(source.models),
            "dataset": list(source.datasets),
            "cell": cells if len(set(cells)) == len(cells) else range(len(cells)),
        }


def sensitivity_spec(scores: Scores, priors: PriorOverrides, standardize: bool) -> SensitivitySpec:
    """Standardise the scores, and work out their standard errors from the seeds."""
    scaled, cells = scores.scaled, scores.cells
    n_conditions, n_models, n_datasets = scaled.shape
    effects = n_conditions * (n_models + n_datasets)
    limits.check_limit("effects", effects, limits.SENSITIVITY_EFFECTS, "Use rank_sensitivity.")
    if (~np.isnan(scaled)).any(axis=(0, 1)).sum() < 2:
        raise InputError(
            "The Bayesian model needs two or more datasets, to tell a swap from noise."
        )
    centre, unit = (
        (float(np.nanmean(scaled)), float(np.nanstd(scaled)) or 1.0) if standardize else (0, 1)
    )
    span, seeds = (cells["best"] - cells["worst"]).values[:, None], cells["n_seeds"].values
    freedom = np.maximum(seeds - 1, 0)
    squares = (
        np.nan_to_num(cells["variance"].values / np.where(span == 0, np.inf, span * unit) ** 2)
        * freedom
    )
    overall = squares.sum() / max(freedom.sum(), 1)
    by_dataset = (squares.sum(axis=(0, 1)) + overall) / (freedom.sum(axis=(0, 1)) + 1)
    variance = (
        (squares + _POOLED_SEEDS * by_dataset) / (freedom + _POOLED_SEEDS) / np.maximum(seeds, 1)
    )
    defaults = SENSITIVITY_PRIORS | (SUITE_PRIORS if scores.separate_suites else {})
    resolved = resolve_priors(defaults, priors)
    return SensitivitySpec(
        (scaled - centre) / unit, variance + JITTER, centre, unit, resolved, scores
    )
