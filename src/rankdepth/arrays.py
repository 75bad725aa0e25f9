"""Array types, and the two ways in which kernels are compiled and run."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from rankdepth.caching import kernel_folder
from rankdepth.errors import check_number

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value")

_single = ContextVar("single_thread", default=False)


def jit(function: Callable[..., Any], compiler: Callable[..., Any], **options: Any) -> Any:
    """Apply one of numba's decorators, with a cache that no changed source can leave stale."""
    folder, usual = kernel_folder(function.__code__.co_filename), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder or usual)
    try:
        return compiler(cache=bool(folder), error_model="numpy", **options)(function)
    finally:
        numba.config.CACHE_DIR = usual


def kernel(function: Function) -> Function:
    """Compile a loop on first use. The machine code is kept on disk, and releases the GIL."""
    return cast(Function, jit(function, numba.njit, nogil=True))


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that it can use vector instructions."""
    flags = {"reassoc", "contract", "nsz"}
    return cast(Function, jit(function, numba.njit, nogil=True, fastmath=flags))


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


def in_threads(function: Callable[[Any], Value], tasks: Iterable[Any]) -> list[Value]:
    """Map a kernel over tasks, keeping their order."""
    if n_threads() == 1:
        return list(map(function, tasks))
    with ThreadPoolExecutor(n_threads()) as pool:
        return list(pool.map(function, tasks))


def equal_tails(probability: float) -> tuple[float, float]:
    """The two quantile levels of an equal-tailed interval."""
    check_number("probability", probability, 0, 1)
    return round((1 - probability) / 2, 14), round((1 + probability) / 2, 14)


def count_ahead(keys: NDArray[Any]) -> Ints:
    """For each key, the number of keys strictly below it."""
    _, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts)[place], np.int64)
