"""The sensitivity model's log density and gradient, compiled. `model.py` defines it.

A point holds the conditions' levels; then, for the models and for the datasets, their main
effects and their contrasts between conditions, all standardised; then the logs of the scales.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, kernel
from rankdepth.inference.compiled import Density, hand_back, matrix
from rankdepth.inference.effects import (
    INFORMATION,
    add_effects,
    effect_rows,
    effects_at,
    effects_of_draws,
    from_zero_sum,
    to_zero_sum,
    zero_sum_basis,
)
from rankdepth.inference.engines import Engine
from rankdepth.inference.nuts import Effort, run_nuts
from rankdepth.inference.priors import add_normal, prior_table
from rankdepth.models.sensitivity.spec import SCALES, SUITE_PRIORS, SensitivitySpec


@dataclass(frozen=True)
class Coordinates:
    """The sampler's coordinates, and a point near the posterior's centre."""

    spec: SensitivitySpec
    table: Floats
    centre: Floats

    def density(self) -> Density:
        """The compiled log density."""
        n = len(self.spec.scores)
        cells = (
            np.moveaxis(values, 0, -1) for values in (self.spec.scores, self.spec.known_variance)
        )
        scores, variance = (values.reshape(len(values), -1) for values in cells)
        return Density(
            _entry, self.table, _mixing(n), prior_table(self.spec.priors, SCALES), scores, variance
        )

    def unpack(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """By draw: the models' and the datasets' effects under each condition, and the scales."""
        n, n_models, _ = self.spec.scores.shape
        values, mixing = effects_of_draws(self.table, points), _mixing(n)
        models, datasets = (
            np.array([_spread(np.array(free), mixing) for free in part])
            for part in (values[:, n : n * n_models], values[:, n * n_models :])
        )
        return models + values[:, :n, None], datasets, np.exp(points[:, len(self.table) :])


def accelerator(spec: SensitivitySpec) -> Engine:
    """The engine for the built-in model, with the default families of its priors."""
    coordinates = coordinates_for(spec)
    density, centre = coordinates.density(), coordinates.centre

    def sample(
        effort: Effort, rng: np.random.Generator, report: Callable[[float], None]
    ) -> tuple[xr.Dataset, xr.Dataset]:
        starts = centre + 0.3 * rng.normal(size=(effort.chains, len(centre)))
        points, stats = run_nuts(density, starts, effort, rng, report=report)
        ability, datasets, scales = (
            part.reshape(*points.shape[:2], *part.shape[1:])
            for part in coordinates.unpack(points.reshape(-1, len(centre)))
        )
        dims = ("chain", "draw")
        variables = {
            "score": ((*dims, "condition", "model"), spec.centre + spec.unit * ability),
            "dataset_effect": ((*dims, "condition", "dataset"), spec.unit * datasets),
            **{name: (dims, scales[..., i]) for i, name in enumerate(SCALES)},
        }
        return xr.Dataset(variables, spec.source.cells.coords), stats

    return sample


def coordinates_for(spec: SensitivitySpec) -> Coordinates:
    """Guess each effect and its information from an additive fit."""
    n, n_models, n_datasets = spec.scores.shape
    seen = ~np.isnan(spec.scores)
    residual, fitted = np.where(seen, spec.scores, 0.0), {2: np.zeros(1), 1: np.zeros(1)}
    for axis in (2, 1) * 10:
        change = residual.sum(axis, keepdims=True) / np.maximum(seen.sum(axis, keepdims=True), 1)
        residual, fitted[axis] = (residual - change) * seen, fitted[axis] + change
    models, datasets = np.squeeze(fitted[2], 2), np.squeeze(fitted[1], 1)
    common = residual.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    freedom = seen.mean() * (n_models - 1) * (n_datasets - 1)
    noise = (
        np.sum(((residual - common) * seen) ** 2) / (freedom * (n - 1)) + spec.known_variance.min()
    )
    between = max(np.sum(common**2) / freedom, noise / n)
    if suites := spec.source.separate_suites:
        # A dataset under one condition shows only the sum of its two effects, and of two noises.
        noise, between = between / n, between / n**2
        datasets = np.tile(datasets.sum(axis=0), (n, 1))

    size, prior = n * (n_models + n_datasets - 1), spec.priors["condition"]
    level = models.mean(axis=1) + datasets.mean(axis=1)
    rows = [effect_rows(level, seen[0].size / between, prior["sigma"], mean=prior["mu"])]
    scales: list[float] = []
    for values, repeats in ((models, n_datasets), (datasets, n_models)):
        free = np.linalg.solve(
            _mixing(n), np.array([from_zero_sum(np.array(own)) for own in values])
        )
        for part, variance in ((free[0], between), (free[1:].ravel(), noise)):
            information = repeats * seen.mean() / variance
            rows.append(effect_rows(part, information, np.inf, scale=size + len(scales)))
            scales.append(np.sqrt(max(np.mean(part**2) - 1 / information, 0.3 / information)))
    if suites:
        rows[-1][:, INFORMATION] = 0
    scales += [
        np.sqrt(max(between - noise / n, noise / 10)),
        np.sqrt(noise),
        np.exp(spec.priors["tail_df"]["mu"]),
    ]
    for name in SUITE_PRIORS if suites else ():
        scales[SCALES.index(name)] = np.exp(spec.priors[name]["mu"])
    return Coordinates(spec, np.vstack(rows), np.append(np.zeros(size), np.log(scales)))


def _mixing(n_conditions: int) -> Floats:
    """From a main effect and its contrasts to an effect under each condition."""
    return np.column_stack([np.ones(n_conditions), zero_sum_basis(n_conditions)])


def _entry(size: int, x: Any, gradient: Any, logp: Any, data: Any) -> int:
    result = _density(
        numba.carray(x, size), matrix(data, 0), matrix(data, 1), matrix(data, 2), matrix(data, 3),
        matrix(data, 4),
    )  # fmt: skip
    return hand_back(result, gradient, logp)


@kernel
def _spread(free: Floats, mixing: Floats) -> Floats:
    n, width = len(mixing), len(free) // len(mixing)
    effects = np.zeros((n, width + 1))
    for part in range(n):
        for i, value in enumerate(to_zero_sum(free[part * width : (part + 1) * width])):
            for condition in range(n):
                effects[condition, i] += mixing[condition, part] * value
    return effects


@kernel
def _gather(slopes: Floats, mixing: Floats, out: Floats) -> None:
    """The transpose of `_spread`."""
    n, width = len(mixing), slopes.shape[1] - 1
    for condition in range(n):
        for i, value in enumerate(from_zero_sum(slopes[condition])):
            for part in range(n):
                out[part * width + i] += mixing[condition, part] * value


@kernel
def _digamma(x: float) -> float:
    total = 0.0
    while x < 10:
        total, x = total - 1 / x, x + 1
    y = 1 / (x * x)
    return total + math.log(x) - 0.5 / x - y * (1 / 12 - y * (1 / 120 - y * (1 / 252 - y / 240)))


@kernel
def _density(
    x: Floats, table: Floats, mixing: Floats, hyper: Floats, scores: Floats, known: Floats
) -> tuple[float, Floats]:
    n, n_models, at = len(mixing), len(scores), len(table)
    effects, slope, gradient = effects_at(table, x), np.zeros(at), np.zeros(len(x))
    models, datasets = (
        _spread(effects[n : n * n_models], mixing),
        _spread(effects[n * n_models :], mixing),
    )
    by_model, by_dataset = np.zeros_like(models), np.zeros_like(datasets)
    shared, noise, df = math.exp(2 * x[at + 4]), math.exp(2 * x[at + 5]), math.exp(x[at + 6])
    weight, residual, sizes = np.empty(n), np.empty(n), np.zeros(n + 1)
    logp = by_shared = by_noise = by_df = 0.0
    for model in range(n_models):
        for dataset in range(datasets.shape[1]):
            count, total, first, second, determinant = 0, 0.0, 0.0, 0.0, 1.0
            for c in range(n):
                score = scores[model, dataset * n + c]
                weight[c] = residual[c] = 0.0
                if not math.isnan(score):
                    variance = noise + known[model, dataset * n + c]
                    weight[c] = 1 / variance
                    residual[c] = score - effects[c] - models[c, model] - datasets[c, dataset]
                    count, total, determinant = count + 1, total + weight[c], determinant * variance
                    first += weight[c] * residual[c]
                    second += weight[c] * residual[c] ** 2
            inflation = 1 + shared * total
            common = shared * first / inflation
            distance = second - common * first
            fall, pull = math.log1p(distance / df), (df + count) / (df + distance)
            logp -= (math.log(determinant * inflation) + (df + count) * fall) / 2
            sizes[count] += 1
            by_df += pull * distance / df - fall
            by_shared += pull * (first / inflation) ** 2 - total / inflation
            for c in range(n):
                solved = weight[c] * (residual[c] - common)
                by_model[c, model] += pull * solved
                by_dataset[c, dataset] += pull * solved
                by_noise += pull * solved * solved - weight[c] + shared * weight[c] ** 2 / inflation
    for count in range(1, n + 1):
        constant = (
            math.lgamma((df + count) / 2) - math.lgamma(df / 2) - count / 2 * math.log(df * math.pi)
        )
        logp += sizes[count] * constant
        by_df += sizes[count] * (_digamma((df + count) / 2) - _digamma(df / 2) - count / df)
    for c in range(n):
        slope[c] = by_model[c].sum()
    _gather(by_model, mixing, slope[n : n * n_models])
    _gather(by_dataset, mixing, slope[n * n_models :])
    gradient[at + 4], gradient[at + 5], gradient[at + 6] = (
        by_shared * shared,
        by_noise * noise,
        by_df * df / 2,
    )
    logp += add_effects(table, x, effects, slope, gradient)
    for scale in range(len(hyper)):
        logp += add_normal(x, gradient, at + scale, hyper[scale])
    return logp, gradient
