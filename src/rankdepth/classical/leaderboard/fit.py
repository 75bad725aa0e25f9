"""`leaderboard`: from scores to ranks and tests."""

from itertools import chain
from typing import Any

import numpy as np
import scipy
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Floats
from rankdepth.classical.bootstrap import resampled_aggregates
from rankdepth.classical.leaderboard.by_mean import FoldLeaderboard, QuestionLeaderboard
from rankdepth.classical.leaderboard.means import Means, check_links, units_of
from rankdepth.classical.leaderboard.result import Leaderboard
from rankdepth.classical.leaderboard.wilcoxon import holm, signed_rank_p
from rankdepth.data.scores import Aggregate, Scores, trimmed
from rankdepth.errors import (
    InputError,
    check_count,
    check_kind,
    check_number,
    check_seed,
)
from rankdepth.ranks import average_ranks

_RESULTS = {"dataset": Leaderboard, "question": QuestionLeaderboard, "fold": FoldLeaderboard}


def leaderboard(
    scores: Scores,
    condition: Any = None,
    *,
    agg: Aggregate = "trimmed_mean",
    alpha: float = 0.05,
    n_bootstrap: int = 1000,
    drop_incomplete: bool = False,
    random_seed: int | None = 0,
) -> Leaderboard:
    """Rank models over datasets, with Friedman's, Nemenyi's and Wilcoxon's tests.

    Parameters
    ----------
    scores : Scores
        The benchmark. Seeds are averaged. Questions and folds get each model's mean, and for each
        pair McNemar's test, a t test, or the corrected t test of Nadeau and Bengio (2003).
    condition : optional
        Which condition to use, if there are several.
    agg : {"trimmed_mean", "mean", "median"}
        How to aggregate a model's scaled scores.
    alpha : float
        The level of the tests.
    n_bootstrap : int
        The number of resamples of the datasets.
    drop_incomplete : bool
        Whether to drop the models with a missing score, or for a leader its datasets. Otherwise a
        missing score on a dataset is an error.
    random_seed : int or None
        The seed. None draws a fresh one.

    Returns
    -------
    Leaderboard

    Examples
    --------
    >>> import rankdepth as rd
    >>> round(rd.leaderboard(rd.simulate.benchmark(4, 10).data, 0).critical_difference, 2)
    1.48
    """
    scores = one_condition(scores, condition)
    seed = check_seed(random_seed)
    if scores.unit == "dataset" or drop_incomplete:
        scores = one_condition(scores.complete(drop_incomplete), None)
    check_links(scores)
    alpha = check_number("alpha", alpha, 0, 1)
    cells = scores.cells
    raw = cells["score"].values[0] * np.where(cells["lower_is_better"], -1, 1)
    k, n = raw.shape
    size = check_count("n_bootstrap", n_bootstrap)
    limits.check_limit(
        "models", k, limits.PAIRED_MODELS, "Select the best, or use bayes_leaderboard."
    )
    limits.check_limit("resampled values", size * max(k, n), limits.DENSE_VALUES, "Use fewer.")
    rng = np.random.default_rng(seed)
    cut = trimmed(agg, n)
    # Resampling and tests of ranks need whole rows that are independent.
    whole = scores.unit != "fold" and not np.isnan(raw).any()
    if scores.unit == "dataset":
        means = resampled_aggregates(scores.scaled[0], cut, size, rng)
    else:
        means = _resampled_means(scores, size, rng) if whole else _drawn_means(scores, size, rng)
        agg = "mean"
    variables = {"score": ("model", means[:, 0])}
    if whole:
        variables |= _rank_tests(raw, alpha)
    coords = {"model": cells["model"].values}
    groups = {
        "models": xr.Dataset(variables, coords),
        "bootstrap": xr.Dataset({"score": (("resample", "model"), means[:, 1:].T)}, coords),
    }
    settings = {"agg": agg, "alpha": alpha, "n_bootstrap": size, "random_seed": seed}
    return _RESULTS[scores.unit].build(scores, groups, settings)


def one_condition(scores: Scores, condition: Any) -> Scores:
    """The condition that the user named, or the only one."""
    check_kind(scores, Scores, "Scores.from_frame or read_scores")
    scores = scores.one(condition)
    if len(scores.datasets) < 2:
        raise InputError(
            "A leaderboard needs two or more datasets, questions or folds, to tell a lead from "
            "noise."
        )
    return scores


def _rank_tests(scores: Floats, alpha: float) -> dict[str, Any]:
    """The variables of Friedman's, Nemenyi's and Wilcoxon's tests."""
    k, n = scores.shape
    ranks = average_ranks(scores.T).T
    centred = ranks - (k + 1) / 2
    friedman = (k - 1) * np.sum(centred.sum(axis=1) ** 2) / max(np.sum(centred**2), 1e-300)
    q = scipy.stats.studentized_range.ppf(1 - alpha, k, np.inf) / np.sqrt(2)
    both = ("model", "other")
    p_wilcoxon, p_holm = _wilcoxon(scores)
    return {
        "mean_rank": ("model", ranks.mean(axis=1)),
        "friedman": friedman,
        "critical_difference": q * np.sqrt(k * (k + 1) / (6 * n)),
        "p_wilcoxon": (both, p_wilcoxon),
        "p_holm": (both, p_holm),
    }


def _wilcoxon(scores: Floats) -> Floats:
    """The p-values of all pairs as a matrix, and the same with Holm's correction."""
    i, j = np.triu_indices(len(scores), 1)
    p = np.array([signed_rank_p(scores[a], scores[b]) for a, b in zip(i, j, strict=True)])
    matrices = np.ones((2, len(scores), len(scores)))
    matrices[:, i, j] = matrices[:, j, i] = p, holm(p)
    return matrices


def _drawn_means(scores: Scores, size: int, rng: np.random.Generator) -> Floats:
    """By model, its mean, and then that with each of many errors drawn from their covariance."""
    means = Means.of(scores)
    return np.column_stack([means.mean, means.as_scores(means.near_normal().draws(size, rng)).T])


def _resampled_means(scores: Scores, size: int, rng: np.random.Generator) -> Floats:
    """By model, its mean, and then that in each resample of the independent units."""
    unit = units_of(scores)
    sums = np.array([np.bincount(unit, row) for row in scores.cells["score"].values[0]])
    count = sums.shape[1]
    sizes = np.bincount(unit)
    resamples = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(size))
    return np.column_stack(
        [sums @ n / (sizes @ n) for n in chain([np.ones(count)], resamples)]
    ).round(12)
