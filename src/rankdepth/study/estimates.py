"""Score whatever an estimator returns against the truth."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rankdepth.arrays import Floats, equal_tails
from rankdepth.depth.stages.result import BayesDepth
from rankdepth.inference.sampling import pooled
from rankdepth.pairwise.bradley_terry.result import BradleyTerry
from rankdepth.pairwise.elo.result import Elo
from rankdepth.pairwise.elo.runs import ELO_SCALE
from rankdepth.ranks import average_ranks, discrete_summary, rank_draws
from rankdepth.results.base import Result
from rankdepth.sensitivity.bootstrap import RankSensitivity

#: The probability of the intervals whose coverage a study measures.
LEVEL = 0.9
MEASURES = (
    "estimate",
    "truth",
    "error",
    "absolute_error",
    "squared_error",
    "covered",
    "width",
    "calibration_rank",
)


class Estimate(NamedTuple):
    """A value or an array of them, with an interval and posterior draws if there are any."""

    value: Any
    low: Any = np.nan
    high: Any = np.nan
    draws: Floats | None = None


def score(
    returned: Any, truth: Mapping[str, Any], rng: np.random.Generator
) -> dict[str, list[float]]:
    """The `MEASURES` of each quantity. Those of an array are means over its elements.

    An estimator returns a result; a number or (value, low, high) for the first true quantity; or
    a mapping from quantities to those.
    """
    if isinstance(returned, Result):
        estimates = _of_result(returned, truth)
    else:
        named = (
            returned if isinstance(returned, Mapping) else {next(iter(truth), "value"): returned}
        )
        if not all(isinstance(each, Real | tuple | np.ndarray) for each in named.values()):
            raise TypeError(
                f"An estimator must return a result, numbers or tuples; got {returned!r}"
            )
        estimates = {
            str(k): Estimate(*v) if isinstance(v, tuple) else Estimate(v) for k, v in named.items()
        }
    if not estimates:
        raise ValueError(f"The estimator reports none of the true quantities {list(truth)}")
    return {name: _measures(each, truth.get(name, np.nan), rng) for name, each in estimates.items()}


def _measures(estimate: Estimate, truth: Any, rng: np.random.Generator) -> list[float]:
    value, low, high, true = (np.asarray(each, float) for each in (*estimate[:3], truth))
    error, rank = value - true, np.nan
    covered = np.where(
        np.isnan(low + high + true), np.nan, (low - 1e-9 <= true) & (true <= high + 1e-9)
    )
    if estimate.draws is not None and np.isfinite(true).all():
        # The truth's place among the draws, with ties spread at random, is uniform if all is well.
        gaps = (estimate.draws.reshape(len(estimate.draws), -1)[:, 0] - true.flat[0]).round(9)
        rank = (np.sum(gaps < 0) + rng.random() * (np.sum(gaps == 0) + 1)) / (len(gaps) + 1)
    measures = (value, true, error, np.abs(error), error**2, covered, high - low, rank)
    return [float(np.mean(each)) for each in measures]


def _of_result(result: Result, truth: Mapping[str, Any]) -> dict[str, Estimate]:
    tree, estimates = result.data, {}
    draws = (
        {str(name): pooled(values) for name, values in tree["posterior"].data_vars.items()}
        if "posterior" in tree
        else {}
    )
    if isinstance(result, BradleyTerry):
        draws["rank"] = rank_draws(draws["strength"]).astype(float)
    for name in (name for name in truth if name in draws):
        own = draws[name].reshape(len(draws[name]), *np.shape(truth[name]))
        median, low, high = discrete_summary(own, LEVEL)
        estimates[name] = Estimate(median, low, high, own)
    if isinstance(result, BayesDepth) and "k" in estimates:
        estimates["k"] = Estimate(result.k, *result.k_interval(LEVEL), draws["k"])
    elif isinstance(result, Elo):
        ratings = result.ratings.loc[result.votes.items].to_numpy()
        estimates = {
            "strength": Estimate(ratings / ELO_SCALE),
            "rank": Estimate(average_ranks(ratings)),
        }
    elif isinstance(result, RankSensitivity):
        estimates["tau"] = Estimate(
            result.tau, *np.nanquantile(result.group("bootstrap")["tau"][0], equal_tails(LEVEL))
        )
    elif not draws and hasattr(result, "k"):
        estimates["k"] = Estimate(result.k)
    if result.settings.get("end") == "bottom":
        estimates = {"k_bottom": estimates["k"]} if "k" in estimates else {}
    return {name: each for name, each in estimates.items() if name in truth}
