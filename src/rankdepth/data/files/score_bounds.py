"""The bounds that scale scores: numbers, reference models, or the observed range."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Bools, Floats
from rankdepth.errors import InputError, check_number, listing
from rankdepth.findings import Finding, Note, Warn, use

Bound: TypeAlias = float | str | Mapping[Any, float] | pd.Series | None


def with_bounds(cells: xr.Dataset, low: Bound, high: Bound, found: list[Finding]) -> xr.Dataset:
    """Add each condition's and dataset's `worst` and `best` score."""
    lower: Bools = cells["lower_is_better"].values
    least, most = (getattr(cells["score"], end)("model").values for end in ("min", "max"))
    first, second = _bound(cells, "low", low, least), _bound(cells, "high", high, most)
    if isinstance(low, str) or isinstance(high, str):
        worst = np.where(lower, most, least) if low is None else first
        best = np.where(lower, least, most) if high is None else second
    else:
        worst, best = np.where(lower, second, first), np.where(lower, first, second)
    span = np.where(lower, worst - best, best - worst)
    if (bad := (span < 0) | ((span == 0) & (least < most))).any():
        c, d = np.argwhere(bad)[0]
        raise InputError(
            f"On {cells['dataset'].values.tolist()[d]!r} under "
            f"{cells['condition'].values.tolist()[c]!r}, the bounds make "
            f"{worst[c, d]:g} the worst score and {best[c, d]:g} the best, though "
            f"{'lower' if lower[d] else 'higher'} is better. Check low and high."
        )

    if not isinstance(low, str) and not isinstance(high, str):
        far = ((most - second > span) | (first - least > span)).any(axis=0)
        names = listing(cells["dataset"].values[far])
        if far.any():
            said = f"Some scores on {names} lie far outside low and high."
            found.append(Warn.OUTSIDE_BOUNDS(said))

    def describe(bound: Bound, default: str) -> str:
        if bound is None or isinstance(bound, Mapping | pd.Series):
            return default if bound is None else "each dataset's given bound"
        return f"the score of {bound!r}" if isinstance(bound, str) else f"{bound:g}"

    ends = describe(low, "the observed minimum"), describe(high, "the observed maximum")
    found.append(Note.SCALING("Scores are scaled from {} to {}.".format(*ends)))
    if lower.any():
        names = listing(cells["dataset"].values[lower])
        found.append(Note.DIRECTION(f"Lower is better on {names}."))
    else:
        reverse = use("If lower is", lower_is_better=["all"])
        found.append(Note.DIRECTION("Higher is better on every dataset.", reverse))
    return cells.assign(
        worst=(("condition", "dataset"), worst), best=(("condition", "dataset"), best)
    )


def _bound(cells: xr.Dataset, name: str, bound: Bound, observed: Floats) -> Floats:
    datasets = [str(dataset) for dataset in cells["dataset"].values]
    if bound is None:
        return observed
    if isinstance(bound, str):
        models = [str(model) for model in cells["model"].values]
        if bound not in models:
            raise InputError(f"{name} names no model {bound!r}. There are {listing(models, 20)}.")
        values: Floats = cells["score"].values[:, models.index(bound)]
        if (lacking := (np.isnan(values) & ~np.isnan(observed)).any(axis=0)).any():
            raise InputError(
                f"The reference model {bound!r} has no score on "
                f"{listing(np.array(datasets)[lacking])}."
            )
        return values
    if not isinstance(bound, Mapping | pd.Series):
        return np.full_like(observed, check_number(name, bound))
    given = {str(key): value for key, value in bound.items()}
    if absent := [dataset for dataset in datasets if dataset not in given]:
        raise InputError(f"{name} has no bound for {listing(absent)}.")
    return np.zeros_like(observed) + [check_number(f"{name} of {d!r}", given[d]) for d in datasets]
