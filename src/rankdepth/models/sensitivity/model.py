"""The model of a benchmark in PyMC, and the blocks from which to build a variant of it."""

from typing import Any

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.data.scores import Scores
from rankdepth.inference.priors import PriorOverrides
from rankdepth.models.sensitivity.spec import SensitivitySpec, sensitivity_spec
from rankdepth.results.scores import chosen_conditions


def build_sensitivity_model(
    scores: Scores,
    first: Any = None,
    second: Any = None,
    *,
    standardize: bool = True,
    priors: PriorOverrides = None,
) -> Any:
    """The `pm.Model` that `bayes_sensitivity` samples. It observes `scores`, standardised.

    Parameters
    ----------
    scores : Scores
        The benchmark.
    first, second : optional
        The two conditions. If none is named, all are used.
    standardize, priors : optional
        As for `bayes_sensitivity`.

    Returns
    -------
    pymc.Model

    Examples
    --------
    >>> import rankdepth as rd
    >>> scores = rd.simulate.benchmark(random_seed=1).data
    >>> "score" in rd.build_sensitivity_model(scores).named_vars
    True
    """
    return model_of(score_table(scores, first, second, standardize=standardize, priors=priors))


def model_of(spec: SensitivitySpec) -> Any:
    """The built-in model of this table."""
    import pymc as pm

    with pm.Model(coords=spec.coords) as model:
        observe_scores(spec, expected_scores(spec))
    return model


def score_table(
    scores: Scores,
    first: Any = None,
    second: Any = None,
    *,
    standardize: bool = True,
    priors: PriorOverrides = None,
) -> SensitivitySpec:
    """Standardised `scores` by condition, model and dataset, with `known_variance` and `coords`.

    Parameters
    ----------
    scores : Scores
        The benchmark.
    first, second : optional
        The two conditions. If none is named, all are used.
    standardize, priors : optional
        As for `bayes_sensitivity`.

    Returns
    -------
    SensitivitySpec
        What `expected_scores` and `observe_scores` take.

    Examples
    --------
    >>> import rankdepth as rd
    >>> scores = rd.simulate.benchmark(random_seed=1).data
    >>> rd.blocks.score_table(scores).scores.shape
    (2, 10, 10)
    """
    return sensitivity_spec(chosen_conditions(scores, first, second), priors, standardize)


def expected_scores(table: SensitivitySpec) -> Any:
    """Add the effects and `score` to the model in context.

    Parameters
    ----------
    table : SensitivitySpec
        From `score_table`.

    Returns
    -------
    TensorVariable
        The expected value of `table.scores`.

    Examples
    --------
    >>> import pymc as pm
    >>> import rankdepth as rd
    >>> scores = rd.simulate.benchmark(random_seed=1).data
    >>> table = rd.blocks.score_table(scores)
    >>> with pm.Model(coords=table.coords):
    ...     expected = rd.blocks.expected_scores(table)
    """
    import pymc as pm

    effect = {}
    for dim in ("model", "dataset"):
        main, varying = (table.priors[n].variable(n) for n in (f"{dim}_sd", f"{dim}_condition_sd"))
        both = ("condition", dim)
        # Conditions often change little, and a centred effect near zero makes a funnel.
        unit = pm.ZeroSumNormal(f"{dim}_condition_unit", n_zerosum_axes=2, dims=both)
        change = pm.Deterministic(f"{dim}_condition", varying * unit, dims=both)
        effect[dim] = pm.ZeroSumNormal(f"{dim}_effect", main, dims=dim) + change
    level = table.priors["condition"].variable("condition_effect", dims="condition")
    ability = level[:, None] + effect["model"]
    pm.Deterministic("score", table.centre + table.unit * ability, dims=("condition", "model"))
    return ability[:, :, None] + effect["dataset"][:, None]


def observe_scores(table: SensitivitySpec, expected: Any) -> Any:
    """Add the scores to the model, as `scores` by cell and condition. A missing score is 0.

    A cell is one model on one dataset. Its scores are multivariate t, which sums out their shared
    effect and gives heavy tails.

    Parameters
    ----------
    table : SensitivitySpec
        From `score_table`.
    expected : tensor_like
        The expected value of `table.scores`.

    Returns
    -------
    TensorVariable
        The observed variable.

    Examples
    --------
    >>> import pymc as pm
    >>> import rankdepth as rd
    >>> scores = rd.simulate.benchmark(random_seed=1).data
    >>> table = rd.blocks.score_table(scores)
    >>> with pm.Model(coords=table.coords):
    ...     expected = rd.blocks.expected_scores(table)
    ...     seen = rd.blocks.observe_scores(table, expected)
    """
    import pymc as pm

    names = ("model_dataset_sd", "noise_sd", "tail_df")
    shared, noise, df = (table.priors[name].variable(name) for name in names)
    models, datasets = np.nonzero(table.scored)
    values = table.scores[:, models, datasets].T
    return pm.CustomDist(
        "scores",
        expected.transpose(1, 2, 0)[models, datasets],
        noise**2 + table.known_variance[:, models, datasets].T,
        np.isfinite(values).astype(float),
        shared,
        df,
        logp=_logp,
        random=_random,
        signature="(c),(c),(c),(),()->(c)",
        observed=np.nan_to_num(values),
        dims=("cell", "condition"),
    )


def draw_residuals(
    shared_sd: Any, noise_sd: Any, df: Any, shape: tuple[int, ...], rng: np.random.Generator
) -> Floats:
    """Multivariate t residuals, with the conditions along the first axis."""
    noise = rng.normal(0, shared_sd, shape[1:]) + rng.normal(0, noise_sd, shape)
    return np.asarray(noise / np.sqrt(rng.chisquare(df, shape[1:]) / df))


def _random(
    mean: Any, variance: Any, seen: Any, shared: Any, df: Any, rng: Any, size: Any = None
) -> Floats:
    cells = mean.shape[:-1] if size is None else tuple(size)
    sd = np.moveaxis(np.broadcast_to(np.sqrt(variance), (*cells, mean.shape[-1])), -1, 0)
    return np.asarray(
        seen * (mean + np.moveaxis(draw_residuals(shared, sd, df, sd.shape, rng), 0, -1))
    )


def _logp(value: Any, mean: Any, variance: Any, seen: Any, shared: Any, df: Any) -> Any:
    import pytensor.tensor as pt

    residual, weight, count = value - mean, seen / variance, seen.sum(axis=-1)
    inflation = 1 + shared**2 * weight.sum(axis=-1)
    common = shared**2 * (weight * residual).sum(axis=-1) ** 2 / inflation
    distance = (weight * residual**2).sum(axis=-1) - common
    log_determinant = (seen * pt.log(variance)).sum(axis=-1) + pt.log(inflation)
    constant = pt.gammaln((df + count) / 2) - pt.gammaln(df / 2) - count / 2 * pt.log(df * np.pi)
    return constant - log_determinant / 2 - (df + count) / 2 * pt.log1p(distance / df)
