"""Tasks on worker processes, one for each core."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from typing import Any

from rankdepth.errors import InputError


@contextmanager
def on_processes(
    function: Callable[[Any], Any], tasks: Iterable[Any], workers: int, if_killed: str
) -> Iterator[Iterator[Any]]:
    """The function's values, as they come. One worker is this process itself."""
    if workers == 1:
        yield map(function, tasks)
        return
    import joblib

    pool = joblib.Parallel(
        workers, return_as="generator_unordered", batch_size=1, initializer=_start_worker
    )
    with warnings.catch_warnings():
        # Joblib takes a task that needs more memory than the first for a leak. Nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        # If the caller fails, its own error says why tasks were left.
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
        try:
            with closing(pool(map(joblib.delayed(function), tasks))) as done:
                yield done
        except BrokenExecutor as error:
            raise InputError(if_killed) from error


def _start_worker() -> None:
    """Keep JAX to this process's core. Joblib does so only for NumPy and Numba."""
    os.environ["PJRT_NPROC"] = "1"
