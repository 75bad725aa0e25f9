"""Log densities as C functions, which nutpie's threads call without Python.

A density is compiled once and kept on disk. Its data reach it as one block of memory, so the same
machine code serves every size of input.
"""

import ctypes
import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba import types

from rankdepth.arrays import Floats, Ints, jit, kernel

_ARRAY = types.CPointer(types.float64)
_DENSITY = types.int64(types.uint64, _ARRAY, _ARRAY, _ARRAY, _ARRAY)
_RECORD = types.int64(types.uint64, types.uint64, _ARRAY, _ARRAY, _ARRAY)
_CALL = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)
#: The status at which nutpie counts a step as divergent and goes on.
_NOT_FINITE = 4


class Density:
    """A compiled log density with its data. Calling it gives the value and the gradient.

    `entry(size, point, gradient, logp, data)` reads array i with `matrix`, `reals` or `integers`,
    and returns through `hand_back`.
    """

    def __init__(self, entry: Callable[..., int], *arrays: Any) -> None:
        self.address: int = _compile(entry, _DENSITY).address
        self._function = _CALL(self.address)
        header, parts, offset = [], [], 3 * len(arrays)
        for array in map(np.asarray, arrays):
            header += [offset, array.size, array.shape[-1]]
            offset += array.size
            exact = array.astype(np.int64 if array.dtype.kind in "iu" else np.float64)
            parts.append(exact.ravel().view(np.float64))
        self.data = np.concatenate([np.array(header, float), *parts])

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        point, out = np.ascontiguousarray(point, float), np.empty(len(point) + 1)
        start = out.ctypes.data
        self._function(len(point), point.ctypes.data, start + 8, start, self.data.ctypes.data)
        return float(out[0]), out[1:]


def recorder_address() -> int:
    """The C function that copies a draw to the trace, and counts it for the progress bar."""
    return int(_compile(_record, _RECORD).address)


@kernel
def reals(data: Any, index: int) -> Floats:
    """One of a density's arrays, flat."""
    start, size = int(data[3 * index]), int(data[3 * index + 1])
    values: Floats = numba.carray(data, start + size)[start:]
    return values


@kernel
def integers(data: Any, index: int) -> Ints:
    """One of a density's integer arrays, flat."""
    return reals(data, index).view(np.int64)


@kernel
def matrix(data: Any, index: int) -> Floats:
    """One of a density's arrays, in two dimensions."""
    values, columns = reals(data, index), int(data[3 * index + 2])
    return values.reshape(len(values) // max(columns, 1), columns)


@kernel
def hand_back(result: tuple[float, Floats], gradient: Any, logp: Any) -> int:
    """Write a value and its gradient where the caller expects them."""
    logp[0] = total = result[0]
    for i, slope in enumerate(result[1]):
        gradient[i] = slope
        total += slope
    return 0 if math.isfinite(total) else _NOT_FINITE


def _record(size: int, _size: int, point: Any, out: Any, count: Any) -> int:
    for i in range(size):
        out[i] = point[i]
    count[0] += 1
    return 0


@cache
def _compile(function: Callable[..., int], signature: Any) -> Any:
    return jit(function, partial(numba.cfunc, signature))
