"""Tasks on worker processes: one for each core, or those of a Dask cluster."""

import multiprocessing
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from rankdepth.errors import InputError


@contextmanager
def on_processes(
    function: Callable[[Any], Any], tasks: Iterable[Any], workers: int, if_killed: str
) -> Iterator[Iterator[Any]]:
    """The function's values, as they come. One worker is this process itself."""
    # A worker of the user's own pool may start no processes.
    if workers == 1 or multiprocessing.current_process().daemon:
        yield map(function, tasks)
        return
    import joblib

    # Another back end that the user has chosen for their own work would fork, or share the GIL.
    pool = joblib.Parallel(
        workers,
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        initializer=_start_worker,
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


@contextmanager
def on_cluster(
    function: Callable[[Any], Any], tasks: Iterable[Any], client: Any, if_killed: str
) -> Iterator[Iterator[Any]]:
    """Yield the tasks' results as they finish on a Dask client, or a scheduler at an address."""
    try:
        import distributed

        connected = distributed.Client(client) if isinstance(client, str) else client
    except ImportError as error:
        raise InputError('A cluster needs Dask: pip install ".[dask]" in a clone.') from error
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler at {client}: {error}") from error
    # Dask would look inside a tuple for tasks of its own.
    futures = [connected.submit(partial(function, task), pure=False) for task in tasks]
    try:
        yield (future.result() for future in distributed.as_completed(futures))
    except distributed.KilledWorker as error:
        raise InputError(if_killed) from error
    finally:
        connected.cancel(futures)
        if connected is not client:
            connected.close()


def _start_worker() -> None:
    """Keep JAX to this process's core. Joblib does so only for NumPy and Numba."""
    os.environ["PJRT_NPROC"] = "1"
