"""Score whatever an estimator returns against the truth."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.errors import listing
from rankdepth.results.base import Estimate, Result, posterior_estimates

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
    "slope_on_truth",
)
#: What a study keeps of each element of a quantity.
BY_ITEM = ("estimate", "low", "high", "truth")
#: Of a quantity with more elements than this, it keeps only the means.
_MOST_ITEMS = 1000


def score(
    returned: Any, truth: Mapping[str, Any], rng: np.random.Generator, items: Any = None
) -> dict[str, Any]:
    """Each quantity's `MEASURES`, and its elements. Those of an array are means over them.

    An estimator returns a result or a tree of draws; a number or (value, low, high) for the first
    true quantity; or a mapping from quantities to those. `items` are the labels of the data.
    """
    if isinstance(returned, Result | xr.DataTree):
        found = (
            returned.estimates(LEVEL, truth)
            if isinstance(returned, Result)
            else posterior_estimates(returned["posterior"], LEVEL, truth)
        )
        estimates = {name: found[name] for name in truth if name in found}
    else:
        named = (
            returned if isinstance(returned, Mapping) else {next(iter(truth), "value"): returned}
        )
        kinds = Real, tuple, np.ndarray, pd.Series, xr.DataArray
        if not all(isinstance(each, kinds) for each in named.values()):
            raise TypeError(
                f"An estimator must return a result, numbers or tuples; got {returned!r}"
            )
        estimates = {str(name): _estimate(name, value) for name, value in named.items()}
    if not estimates:
        raise ValueError(f"The estimator reports none of the true quantities {list(truth)}")
    record: dict[str, Any] = {"measures": {}, "items": {}}
    for name, each in estimates.items():
        true, labels = _matched(name, truth.get(name, np.nan), each, items)
        record["measures"][name], table = _measures(each, true, rng)
        if 1 < len(table[0]) <= _MOST_ITEMS:
            labels = range(len(table[0])) if labels is None else labels
            record["items"][name] = {"labels": list(map(str, labels)), "values": table}
    return record


def _labelled(value: Any) -> Any:
    if isinstance(value, xr.DataArray):
        return value.to_series() if value.ndim and value.coords else value.values
    if isinstance(value, pd.DataFrame):
        return value.stack()
    return pd.Series(value) if isinstance(value, Mapping) else value


def _estimate(name: str, value: Any) -> Estimate:
    parts = list(map(_labelled, value if isinstance(value, tuple) else [value]))
    if not isinstance(parts[0], pd.Series):
        return Estimate(*parts)
    labels = parts[0].index
    parts = [_in_order(name, x, labels) if isinstance(x, pd.Series) else x for x in parts]
    return Estimate(*parts)._replace(labels=labels)


def _matched(name: str, truth: Any, estimate: Estimate, items: Any) -> tuple[Any, Any]:
    """The truth in the estimate's order, and their labels. What has none is in the data's order."""
    truth = _labelled(truth)
    labels = estimate.labels
    known = truth.index if isinstance(truth, pd.Series) else labels
    of_items = isinstance(items, pd.Index) and known is not None
    if of_items and set(map(str, items)) == set(map(str, known)):  # type: ignore[arg-type]
        labels = items if labels is None else labels
        if not isinstance(truth, pd.Series) and np.size(truth) == len(items):
            truth = pd.Series(np.ravel(truth), items)
    if not isinstance(truth, pd.Series) or labels is None:
        return truth, known
    return _in_order(name, truth, labels), labels


def _in_order(name: str, values: pd.Series, labels: pd.Index) -> Any:
    own, wanted = (pd.Index(list(map(str, each))) for each in (values.index, labels))
    odd = own.symmetric_difference(wanted).union(own[own.duplicated()])
    if len(odd):
        raise ValueError(
            f"The labels of the true and the estimated {name!r} do not fit: {listing(odd)} are not "
            "once in each"
        )
    return values.to_numpy()[own.get_indexer(wanted)]


def _measures(
    estimate: Estimate, truth: Any, rng: np.random.Generator
) -> tuple[list[float], list[list[float]]]:
    parts = [np.ravel(np.asarray(each, float)) for each in (*estimate[:3], truth)]
    value, low, high, true = table = np.array(np.broadcast_arrays(*parts))
    error = value - true
    rank = np.nan
    slope = np.nan
    covered = np.where(
        np.isnan(low + high + true), np.nan, (low - 1e-9 <= true) & (true <= high + 1e-9)
    )
    if estimate.draws is not None and np.isfinite(true).all():
        # The truth's place among the draws, with ties spread at random, is uniform if all is well.
        at = np.argsort(true, kind="stable")[rng.integers(len(true))]
        gaps = (estimate.draws.reshape(len(estimate.draws), -1)[:, at] - true[at]).round(9)
        rank = (np.sum(gaps < 0) + rng.random() * (np.sum(gaps == 0) + 1)) / (len(gaps) + 1)
    bias = error.mean()
    if np.isfinite(error).all() and np.ptp(true) > 0:
        slope = np.polyfit(true, value, 1)[0]
        # Strengths and ranks have a fixed sum, so their mean error is 0 whatever the estimator.
        fixed = abs(np.mean(value if estimate.draws is None else estimate.draws) - true.mean())
        bias = np.nan if fixed < 1e-9 < np.abs(error).max() else bias
    width = np.where(np.isinf(high), np.nan, high) - low  # A lower bound has none.
    measures = (value, true, bias, np.abs(error), error**2, covered, width, rank, slope)
    return [float(np.mean(each)) for each in measures], table.tolist()
