"""The Bayesian model of a benchmark: from scores to a result."""

from typing import Any

import numpy as np
import xarray as xr

from rankdepth.data.scores import Scores
from rankdepth.errors import listing
from rankdepth.findings import Warn
from rankdepth.inference.fit import fit, plan_efforts, running, usual_attempts
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.user_models import UserModel, in_order, user_model, whose_model
from rankdepth.models.sensitivity.model import model_of, to_sample
from rankdepth.models.sensitivity.posterior import result_terms, with_tau
from rankdepth.models.sensitivity.result import BayesSensitivity
from rankdepth.models.sensitivity.spec import sensitivity_spec
from rankdepth.results.bayes import model_records
from rankdepth.results.scores import chosen_conditions


def bayes_sensitivity(
    scores: Scores,
    first: Any = None,
    second: Any = None,
    *,
    standardize: bool = True,
    priors: PriorOverrides = None,
    pymc_model: UserModel = None,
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
    seeds, and needs no complete table.

    Parameters
    ----------
    scores : Scores
        The benchmark.
    first, second : optional
        The two conditions. If none is named, all are used.
    standardize : bool
        Whether priors are in units of the scaled scores' standard deviation, or of those scores
        themselves.
    priors : mapping or path, optional
        Changes to the priors of the model card.
    pymc_model : pymc.Model or callable, optional
        A model of your own with `score` over ("condition", "model"), or a function from the scores
        to one.
    draws, tune, chains, target_accept : optional
        The sampler's effort. Unless you set `draws`, a fit that fails its checks is repeated.
    random_seed : int or None
        The seed. None draws a fresh one.
    progressbar : bool
        Whether to show progress.

    Returns
    -------
    BayesSensitivity

    Examples
    --------
    >>> import rankdepth as rd
    >>> scores = rd.simulate.benchmark(random_seed=1).data
    >>> rd.bayes_sensitivity(scores, 0, 1).tau_interval(0.9)  # doctest: +SKIP
    """
    scores = chosen_conditions(scores, first, second)
    spec = sensitivity_spec(scores, priors, standardize)
    n, n_models, n_datasets = spec.scores.shape
    used = whose_model(pymc_model, priors)
    efforts = plan_efforts(
        draws, tune, chains, target_accept, n * (n_models + n_datasets), usual_attempts(0.9)
    )
    labels = {dim: values.values for dim, values in scores.cells.coords.items()}
    model = None
    needed = {dim: spec.coords[dim] for dim in ("condition", "model")}

    def finish(draws: xr.Dataset) -> xr.Dataset:
        return with_tau(in_order(draws if model else result_terms(spec, draws), labels))

    with running(efforts, random_seed, progressbar) as run:
        if pymc_model is not None:
            model = user_model(pymc_model, scores, [{"score": tuple(needed)}], needed)
        sample = fit(model or to_sample(model_of, spec), run, "sensitivity model", finish)
    doubts = sample.findings
    if len(unseen := scores.models[np.isnan(spec.scores).all(axis=2).any(axis=0)]):
        doubts.append(
            Warn.UNSEEN_MODELS(
                f"Some condition has no score of {listing(unseen)}. Their ranks there are "
                "predictions."
            )
        )
    ranged = np.isin(scores.scaled, (0, 1)).sum() >= 0.6 * np.isfinite(spec.scores).sum()
    if ranged and n_models <= 3:
        doubts.append(
            Warn.OBSERVED_RANGE(
                "Scaling so few models to their observed range turns any gap into the largest "
                "possible, so swaps look surer than they are. Give bounds with --low and --high.",
                verdict="How sure these ranks are cannot be told without --low and --high.",
            )
        )
    settings = {"standardize": bool(standardize), "engine": used, "random_seed": run.seed}
    records = model_records(used, model, spec.priors) | sample.records
    return BayesSensitivity.build(scores, sample.groups, settings, doubts, **records).holding(model)
