"""Array types, and the two ways in which kernels are compiled and run."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value")


def kernel(function: Function) -> Function:
    """Compile a loop on first use. The machine code is kept on disk, and releases the GIL."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def n_threads() -> int:
    """The number of threads to use: all cores, or `NUMBA_NUM_THREADS`."""
    return int(os.environ.get("NUMBA_NUM_THREADS") or numba.config.NUMBA_DEFAULT_NUM_THREADS)  # type: ignore[attr-defined]


def in_threads(function: Callable[[Any], Value], tasks: Iterable[Any]) -> list[Value]:
    """Map a kernel over tasks, keeping their order."""
    with ThreadPoolExecutor(n_threads()) as pool:
        return list(pool.map(function, tasks))


def equal_tails(probability: float) -> tuple[float, float]:
    """The two quantile levels of an equal-tailed interval."""
    return (1 - probability) / 2, (1 + probability) / 2
