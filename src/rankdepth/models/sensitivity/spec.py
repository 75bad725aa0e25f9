"""The Bayesian sensitivity model's data and priors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankdepth import limits
from rankdepth.arrays import Bools, Floats
from rankdepth.data.scores import Scores
from rankdepth.errors import InputError
from rankdepth.inference.arguments import like_size, padded
from rankdepth.inference.effects import effect_arrays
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
#: The positive parameters.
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
    #: Whether the model is padded to one of a few sizes, for compiling.
    template: bool = False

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

    @property
    def padding(self) -> dict[str, range]:
        """What stands for some of the `coords` in a template."""
        sizes = {"model": (self.scores.shape[1], 12), "dataset": (self.scores.shape[2], 12)}
        sizes["cell"] = int(self.scored.sum()), 144
        return {dim: range(like_size(*size)) for dim, size in sizes.items() if self.template}

    @cached_property
    def arrays(self) -> dict[str, Any]:
        """The model's arguments, with the scores by cell and condition."""
        at = np.nonzero(self.scored)
        size = {dim: len(x) for dim, x in self.padding.items()}
        values, variance = (x[:, at[0], at[1]].T for x in (self.scores, self.known_variance))
        cells = {"model": at[0], "dataset": at[1], "score": np.nan_to_num(values)}
        cells |= {"seen": 1.0 * np.isfinite(values), "variance": variance}
        arrays = {f"cell_{name}": padded(x, size.get("cell", len(x))) for name, x in cells.items()}
        for dim, axis in (("model", 1), ("dataset", 0)):
            counts = self.scored.sum(axis=axis)
            between, noise = self._scatter
            # Where each dataset is under one condition, nothing shows its change.
            changes = counts * (dim == "model" or not self.source.separate_suites)
            arrays |= effect_arrays(f"{dim}_effect", counts / between, size.get(dim, len(counts)))
            arrays |= effect_arrays(f"{dim}_condition", changes / noise, size.get(dim, len(counts)))
        return arrays | {"score_scale": np.array([self.centre, self.unit], float)}

    @cached_property
    def _scatter(self) -> tuple[float, float]:
        """Rough variances about an additive fit: of a cell's mean, and between its conditions."""
        seen = ~np.isnan(self.scores)
        residual = np.where(seen, self.scores, 0.0)
        for axis in (2, 1) * 3:
            means = residual.sum(axis, keepdims=True) / np.maximum(seen.sum(axis, keepdims=True), 1)
            residual = (residual - means) * seen
        common = residual.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
        least = self.known_variance.min()
        between = np.mean(common[self.scored] ** 2)
        extra = seen.sum() - self.scored.sum()
        noise = np.sum(((residual - common) * seen) ** 2) / extra if extra else len(seen) * between
        return float(between + least), float(noise + least)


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
    span = (cells["best"] - cells["worst"]).values[:, None]
    seeds = cells["n_seeds"].values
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
