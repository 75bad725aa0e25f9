"""Score whatever an estimator returns against the truth."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from rankdepth.results.base import Estimate, Result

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


def score(
    returned: Any, truth: Mapping[str, Any], rng: np.random.Generator
) -> dict[str, list[float]]:
    """The `MEASURES` of each quantity. Those of an array are means over its elements.

    An estimator returns a result; a number or (value, low, high) for the first true quantity; or
    a mapping from quantities to those.
    """
    if isinstance(returned, Result):
        found = returned.estimates(LEVEL, truth)
        estimates = {name: found[name] for name in truth if name in found}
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
    if value.size == true.size and low.size == true.size:
        value, low, high = (each.reshape(true.shape) for each in (value, low, high))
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
