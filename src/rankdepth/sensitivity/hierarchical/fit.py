"""The Bayesian model of a benchmark: from scores to a result."""

from typing import Any

import numpy as np
import xarray as xr

from rankdepth.data.scores import Scores
from rankdepth.errors import check_seed, listing
from rankdepth.inference.nuts import Effort, run_nuts
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.progress import progress_bar
from rankdepth.inference.sampling import COMPILING, plan_efforts, sample_until_trusted
from rankdepth.ranks import kendall_tau
from rankdepth.sensitivity.hierarchical.accelerator import coordinates_for
from rankdepth.sensitivity.hierarchical.result import BayesSensitivity
from rankdepth.sensitivity.hierarchical.spec import SCALES, sensitivity_spec
from rankdepth.sensitivity.pairs import chosen_conditions, pair_places


def bayes_sensitivity(
    scores: Scores,
    first: Any = None,
    second: Any = None,
    *,
    standardize: bool = True,
    priors: PriorOverrides = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> BayesSensitivity:
    """The posterior of each model's rank under each condition, and of τ between conditions.

    Ranks are those of a model's typical score on datasets like these. The model has effects of
    model, dataset and condition, their interactions, and heavy tails. It weighs a score by its
    seeds, and needs no complete table. If no conditions are named, all are fitted together.

    Priors are in units of the scaled scores' standard deviation, or with `standardize=False` in
    those of the scaled scores themselves.
    """
    scores = chosen_conditions(scores, first, second)
    spec, seed = sensitivity_spec(scores, priors, standardize), check_seed(random_seed)
    n, n_models, n_datasets = spec.scores.shape
    efforts = plan_efforts(draws, tune, chains, target_accept, n * (n_models + n_datasets), 0.9)
    rng = np.random.default_rng(seed)
    with progress_bar(progressbar, COMPILING) as report:
        coordinates = coordinates_for(spec)
        density, centre = coordinates.density(), coordinates.centre

        def attempt(effort: Effort) -> tuple[xr.Dataset, xr.Dataset]:
            step = f"Sampling the sensitivity model ({effort.chains} × {effort.draws:,} draws)"
            starts = centre + 0.3 * rng.normal(size=(effort.chains, len(centre)))
            points, stats = run_nuts(density, starts, effort, rng, report=lambda x: report(step, x))
            ability, datasets, scales = coordinates.unpack(points.reshape(-1, len(centre)))
            tau = np.column_stack(
                [kendall_tau(ability[:, a], ability[:, b]) for a, b in pair_places(n)]
            )
            variables = {
                "tau": (("pair",), tau),
                "score": (("condition", "model"), spec.centre + spec.unit * ability),
                "dataset_effect": (("condition", "dataset"), spec.unit * datasets),
                **{name: ((), scales[:, i]) for i, name in enumerate(SCALES)},
            }
            named = {
                name: (
                    ("chain", "draw", *dims),
                    values.reshape(*points.shape[:2], *values.shape[1:]),
                )
                for name, (dims, values) in variables.items()
            }
            return xr.Dataset(named, scores.cells.coords), stats

        sample = sample_until_trusted(attempt, efforts)
    doubts = sample.diagnostics.warnings
    if len(unseen := scores.models[np.isnan(spec.scores).all(axis=2).any(axis=0)]):
        doubts.append(
            f"Some condition has no score of {listing(unseen)}. Their ranks there are predictions."
        )
    ranged = np.isin(scores.scaled, (0, 1)).sum() >= 0.6 * np.isfinite(spec.scores).sum()
    if ranged and n_models <= 3:
        doubts.append(
            "Scaling so few models to their observed range turns any gap into the largest "
            "possible, so swaps look surer than they are. Give bounds with --low and --high."
        )
    return BayesSensitivity.build(
        scores,
        sample.groups,
        {"standardize": bool(standardize), "random_seed": seed},
        doubts,
        priors=spec.priors,
        diagnostics=sample.record,
    )
