"""Array types, and the two ways in which kernels are compiled and run."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import serialize
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from rankdepth.caching import kernel_folder, read_entry, write_entry
from rankdepth.errors import check_number

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value")

_single = ContextVar("single_thread", default=False)


class _KernelFiles:
    """In the place of numba's own index and data files, which it loads without any check."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            return pickle.loads(read_entry(self._path(key)))
        return None

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):
            write_entry(self._path(key), serialize.dumps(data))

    def _path(self, key: Any) -> Path:
        whole = repr([self.name, key, numba.__version__, sys.version_info[:2]])
        return self.folder / hashlib.sha256(whole.encode()).hexdigest()[:40]


def _jit(function: Callable[..., Any], **options: Any) -> Any:
    """Compile with a cache that neither a changed source nor a damaged file can mislead."""
    folder = kernel_folder(function.__code__.co_filename)
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder or usual)
    try:
        compiled = numba.njit(cache=bool(folder), error_model="numpy", nogil=True, **options)(
            function
        )
    finally:
        numba.config.CACHE_DIR = usual
    if folder and hasattr(compiled, "_cache"):
        compiled._cache._cache_file = _KernelFiles(folder, function.__qualname__)
    return compiled


def kernel(function: Function) -> Function:
    """Compile a loop on first use. The machine code is kept on disk, and releases the GIL."""
    return cast(Function, _jit(function))


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that it can use vector instructions."""
    return cast(Function, _jit(function, fastmath={"reassoc", "contract", "nsz"}))


def n_threads() -> int:
    """The number of threads to use: all cores, or `NUMBA_NUM_THREADS`."""
    return 1 if _single.get() else int(numba.config.NUMBA_NUM_THREADS)


@contextmanager
def one_thread() -> Iterator[None]:
    """Use one thread, also in linear algebra, whose last digits depend on the count."""
    token = _single.set(True)
    try:
        with threadpool_limits(1):
            yield
    finally:
        _single.reset(token)


def in_threads(
    function: Callable[[Any], Value],
    tasks: Iterable[Any],
    report: Callable[[float], None] | None = None,
) -> list[Value]:
    """Map a kernel over tasks, keeping their order. `report` hears the share that is done."""
    tasks = list(tasks)

    def collected(values: Iterable[Value]) -> list[Value]:
        found = []
        for value in values:
            found.append(value)
            if report:
                report(len(found) / len(tasks))
        return found

    if n_threads() == 1 or len(tasks) == 1:
        return collected(map(function, tasks))
    with ThreadPoolExecutor(n_threads()) as pool:
        return collected(pool.map(function, tasks))


def equal_tails(probability: float) -> tuple[float, float]:
    """The two quantile levels of an equal-tailed interval."""
    check_number("probability", probability, 0, 1)
    return round((1 - probability) / 2, 14), round((1 + probability) / 2, 14)


def count_ahead(keys: NDArray[Any]) -> Ints:
    """For each key, the number of keys strictly below it."""
    _, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts)[place], np.int64)
