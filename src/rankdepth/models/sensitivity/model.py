"""The model of a benchmark in PyMC, and the blocks from which to build a variant of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.data.scores import Scores
from rankdepth.inference.arguments import argument, arguments
from rankdepth.inference.compiling import Recipe
from rankdepth.inference.effects import centred, zero_sum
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

    with pm.Model(coords=spec.coords | spec.padding) as model:
        observe_scores(spec, expected_scores(spec))
    return model


def to_sample(build: Callable[[SensitivitySpec], Any], spec: SensitivitySpec) -> Recipe:
    """A built-in model of scores in the form that compiles least often."""
    template = replace(spec, template=True)
    return Recipe(build, template, (), template.arrays, spec.coords, spec.priors)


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
    arrays = table.arrays
    for dim in ("model", "dataset"):
        main, varying = (table.priors[n].variable(n) for n in (f"{dim}_sd", f"{dim}_condition_sd"))
        change = zero_sum(f"{dim}_condition", varying, ("condition", dim), arrays)
        pm.Deterministic(f"{dim}_condition_unit", change / varying, dims=("condition", dim))
        own = zero_sum(f"{dim}_effect", main, (dim,), arrays)
        effect[dim] = centred(own, arrays) + centred(change, arrays)
    level = table.priors["condition"].variable("condition_effect", dims="condition")
    ability = level[:, None] + effect["model"]
    scale = argument("score_scale", arrays["score_scale"])
    pm.Deterministic("score", scale[0] + scale[1] * ability, dims=("condition", "model"))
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
    data = arguments({name: x for name, x in table.arrays.items() if name.startswith("cell_")})
    return pm.CustomDist(
        "scores",
        expected.transpose(1, 2, 0)[data["cell_model"], data["cell_dataset"]],
        noise**2 + data["cell_variance"],
        data["cell_seen"],
        shared,
        df,
        logp=_logp,
        random=_random,
        signature="(c),(c),(c),(),()->(c)",
        observed=(data if table.template else table.arrays)["cell_score"],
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

    residual = value - mean
    weight = seen / variance
    count = seen.sum(axis=-1)
    inflation = 1 + shared**2 * weight.sum(axis=-1)
    common = shared**2 * (weight * residual).sum(axis=-1) ** 2 / inflation
    distance = (weight * residual**2).sum(axis=-1) - common
    log_determinant = (seen * pt.log(variance)).sum(axis=-1) + pt.log(inflation)
    # The gamma function is slow, so it is taken once for each possible count, and not each cell.
    counts = pt.ones(value.shape[-1:]).cumsum()
    df_each = df[..., None]
    each = pt.gammaln((df_each + counts) / 2) - pt.gammaln(df_each / 2)
    constant = (pt.eq(count[..., None], counts) * each).sum(axis=-1) - count / 2 * pt.log(
        df * np.pi
    )
    return constant - log_determinant / 2 - (df + count) / 2 * pt.log1p(distance / df)
