"""Run one analysis on each group, on all cores or on a cluster."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rankdepth import limits
from rankdepth.arrays import n_threads
from rankdepth.errors import (
    ONE_RECORDER,
    InputError,
    RankdepthWarning,
    check_count,
    counted,
    listing,
)
from rankdepth.inference.progress import progress_bar
from rankdepth.processes import on_cluster, on_processes
from rankdepth.results.base import Result
from rankdepth.results.groups import ByGroup

#: With fewer groups than this, starting processes costs more than it saves.
_IN_PARALLEL = 4
_DIED = (
    "A worker process died, perhaps for lack of memory. To fit fewer groups at a time, set the "
    "environment variable NUMBA_NUM_THREADS to that number."
)


def by_group(
    analysis: Callable[..., Result],
    groups: Any,
    *,
    workers: int | None = None,
    client: Any = None,
    progressbar: bool = True,
    **options: Any,
) -> ByGroup:
    """Run any analysis on each group apart. A group that it refuses gets a row that says why.

    Parameters
    ----------
    analysis : callable
        A function from data to a result, such as `window_depth`, `replicability` or `elo`.
    groups : mapping, Comparisons or Ballots
        Each group's data, as `read_ranking_groups` gives them, or votes with a `group` column.
    workers : int, optional
        The number of processes. By default an analysis that samples has one for each core.
    client : distributed.Client or str, optional
        A Dask client, or a scheduler's address, to use in their place.
    progressbar : bool
        Whether to show the progress of such analyses.
    **options
        Those of the analysis.

    Returns
    -------
    ByGroup

    Examples
    --------
    >>> import rankdepth as rd
    >>> groups = rd.read_ranking_groups("examples/simulated_markers.csv", group="cluster")
    >>> list(rd.by_group(rd.window_depth, groups))
    ['B cells', 'T cells', 'doublets']
    """
    return ByGroup.of(fit_each(analysis, groups, options, progressbar, client, workers))


def fit_each(
    analysis: Callable[..., Result],
    groups: Any,
    options: Mapping[str, Any],
    progressbar: bool,
    client: Any,
    workers: int | None = None,
) -> dict[Any, Result | str]:
    """Each group's result, or why it has none."""
    groups = groups.by_group() if hasattr(groups, "by_group") else groups
    if not callable(analysis) or not isinstance(groups, Mapping) or not groups:
        raise InputError("Give an analysis, and a mapping from each group's name to its data.")
    limits.check_limit("groups", len(groups), limits.GROUPS, "Choose some of them.")
    takes = inspect.signature(analysis).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in takes.values())
    if not takes_any and (unknown := options.keys() - takes.keys()):
        raise InputError(f"Unknown option {listing(sorted(unknown))}.")
    quiet = {"progressbar": False} if "progressbar" in takes else {}
    samples = bool(quiet) and ("draws" in takes or takes_any)
    each = partial(_tried, partial(analysis, **options, **quiet))
    tasks = enumerate(groups.values())
    if client and workers is not None:
        raise InputError("A client has its own workers, so leave out workers=.")
    usual = n_threads() if samples and len(groups) >= _IN_PARALLEL else 1
    workers = usual if workers is None else check_count("workers", workers, 1, 1024)
    running = (
        on_cluster(each, tasks, client, _DIED)
        if client
        else on_processes(each, tasks, workers, _DIED)
    )
    step = f"Fitting {counted(len(groups), 'group')}"
    fits = {}
    with progress_bar(progressbar and samples, step) as report, running as done:
        for place, fit in done:
            fits[place] = fit
            report(step, len(fits) / len(groups))
    return {name: fits[i] for i, name in enumerate(groups)} | dict(getattr(groups, "problems", {}))


def _tried(analysis: Callable[..., Result], task: tuple[int, Any]) -> tuple[int, Result | str]:
    place, data = task
    with ONE_RECORDER, warnings.catch_warnings(action="ignore", category=RankdepthWarning):
        try:
            fit = analysis(data)
        except InputError as error:
            return place, str(error)
        except Exception as error:  # Whatever stops one group, the others are still reported.
            return place, f"{type(error).__name__}: {error}".removesuffix(": ")
    return place, fit if isinstance(fit, Result) else f"The analysis gave a {type(fit).__name__}."
