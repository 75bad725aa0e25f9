"""Run one analysis on each group, on all cores."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rankdepth.arrays import n_threads
from rankdepth.errors import InputError, RankdepthWarning, counted
from rankdepth.inference.progress import progress_bar
from rankdepth.processes import on_processes
from rankdepth.results.base import Result

#: With fewer groups than this, starting processes costs more than it saves.
_IN_PARALLEL = 4
_DIED = (
    "A worker process died, perhaps for lack of memory. To fit fewer groups at a time, set the "
    "environment variable NUMBA_NUM_THREADS to that number."
)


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
    running = on_processes(partial(_tried, function), enumerate(groups.values()), workers, _DIED)
    step, fits = f"Fitting {counted(len(groups), 'group')}", {}
    with progress_bar(progressbar, step) as report, running as done:
        for place, fit in done:
            fits[place] = fit
            report(step, len(fits) / len(groups))
    return {name: fits[i] for i, name in enumerate(groups)} | dict(getattr(groups, "problems", {}))


def _tried(function: Callable[..., Result], task: tuple[int, Any]) -> tuple[int, Result | str]:
    place, data = task
    with warnings.catch_warnings(action="ignore", category=RankdepthWarning):
        try:
            return place, function(data)
        except InputError as error:
            return place, str(error)
        except Exception as error:  # Whatever stops one group, the others are still reported.
            return place, f"{type(error).__name__}: {error}".removesuffix(": ")
