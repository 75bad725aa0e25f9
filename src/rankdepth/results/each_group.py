"""Run one analysis on each group, on all cores."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import joblib

from rankdepth.arrays import n_threads
from rankdepth.errors import InputError, RankdepthWarning, counted
from rankdepth.inference.progress import progress_bar
from rankdepth.results.base import Result

#: With fewer groups than this, starting processes costs more than it saves.
_IN_PARALLEL = 4


def fit_each(
    function: Callable[..., Result],
    groups: Mapping[Any, Any],
    progressbar: bool,
    parallel: bool = True,
) -> dict[Any, Result | str]:
    """Each group's result, or why it has none. Slow fits run on one process for each core."""
    if not isinstance(groups, Mapping) or not groups:
        raise InputError("Give a mapping from each group's name to its lists.")
    workers = n_threads() if parallel and len(groups) >= _IN_PARALLEL else 1
    pool, fits = joblib.Parallel(workers, return_as="generator", batch_size=1), {}
    with progress_bar(progressbar, step := f"Fitting {counted(len(groups), 'group')}") as report:
        done = pool(joblib.delayed(_tried)(function, each) for each in groups.values())
        for name, fit in zip(groups, done, strict=True):
            fits[name] = fit
            report(step, len(fits) / len(groups))
    return fits | dict(getattr(groups, "problems", {}))


def _tried(function: Callable[..., Result], data: Any) -> Result | str:
    with warnings.catch_warnings(action="ignore", category=RankdepthWarning):
        try:
            return function(data)
        except (ValueError, ArithmeticError) as error:
            return str(error) or type(error).__name__
