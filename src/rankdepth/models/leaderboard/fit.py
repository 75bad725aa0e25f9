"""`bayes_leaderboard`: the model of `bayes_sensitivity`, for one condition."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.classical.friedman import one_condition
from rankdepth.data.scores import Scores
from rankdepth.errors import check_number, check_seed
from rankdepth.inference.engines import (
    EngineName,
    UserModel,
    choose_engine,
    in_order,
    pymc_engine,
    user_model,
)
from rankdepth.inference.nuts import Effort
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.progress import progress_bar
from rankdepth.inference.sampling import COMPILING, plan_efforts, sample_until_trusted
from rankdepth.models.leaderboard.model import LEADERBOARD_PRIORS, model_of, table_of
from rankdepth.models.leaderboard.result import BayesLeaderboard
from rankdepth.results.bayes import model_records


def bayes_leaderboard(
    scores: Scores,
    condition: Any = None,
    *,
    margin: float = 0.01,
    priors: PriorOverrides = None,
    engine: EngineName = "auto",
    pymc_model: UserModel = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> BayesLeaderboard:
    """The posterior of each model's typical score on datasets like these, and of its rank.

    Parameters
    ----------
    scores : Scores
        The benchmark. A score weighs by its seeds, and some may be missing.
    condition : optional
        Which condition to use, if there are several.
    margin : float
        The gap in scaled score within which two models are practically equal.
    priors : mapping or path, optional
        Changes to the priors of the model card.
    engine : {"auto", "pymc"}
        The PyMC model itself is sampled with either.
    pymc_model : pymc.Model or callable, optional
        A model of your own with `score` over "model", or a function from the scores to one.
    draws, tune, chains, target_accept : optional
        The sampler's effort. Unless you set `draws`, a fit that fails its checks is repeated.
    random_seed : int or None
        The seed. None draws a fresh one.
    progressbar : bool
        Whether to show progress.

    Returns
    -------
    BayesLeaderboard

    Examples
    --------
    >>> import rankdepth as rd
    >>> board = rd.bayes_leaderboard(rd.simulate.benchmark().data, 0)  # doctest: +SKIP
    >>> board.p_best, board.p_better(1, 2)  # doctest: +SKIP
    """
    scores, seed = one_condition(scores, condition), check_seed(random_seed)
    table, margin = table_of(scores, priors), check_number("margin", margin, -1e-300)
    used = choose_engine(engine, pymc_model, priors, LEADERBOARD_PRIORS, table.priors)
    used = "pymc" if pymc_model is None else used
    efforts = plan_efforts(draws, tune, chains, target_accept, sum(table.scores.shape), 0.9)
    labels = {dim: scores.cells[dim].values for dim in ("model", "dataset")}
    with progress_bar(progressbar, COMPILING) as report:
        model = (
            model_of(table)
            if pymc_model is None
            else user_model(
                pymc_model, scores, [{"score": ("model",)}], {"model": list(scores.models)}
            )
        )
        sampler = pymc_engine(model)

        def attempt(
            effort: Effort, rng: np.random.Generator, report: Callable[[float], None]
        ) -> tuple[xr.Dataset, xr.Dataset]:
            drawn, stats = sampler(effort, rng, report)
            return in_order(drawn, labels), stats

        rng = np.random.default_rng(seed)
        sample = sample_until_trusted(attempt, efforts, rng, report, "leaderboard model")
    settings = {"margin": margin, "engine": used, "random_seed": seed}
    records = model_records(used, model, table.priors) | {"diagnostics": sample.record}
    doubts = sample.diagnostics.warnings
    return BayesLeaderboard.build(scores, sample.groups, settings, doubts, **records).holding(model)
