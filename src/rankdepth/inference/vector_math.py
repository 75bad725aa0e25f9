"""exp, log and the normal tail as plain arithmetic, so that a loop over them is vectorised.

The C library's versions take one number at a time. These are right to about 12 digits.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.extending import intrinsic
from scipy.special import erfcx, factorial

from rankdepth.arrays import Function

_LOG_2, _ROOT_2_PI = float(np.log(2)), float(np.sqrt(2 * np.pi))
_EXP = tuple(1 / factorial(np.arange(11, -1, -1)))
_LOG = tuple(2 / np.arange(17.0, 0, -2))
#: The bits of √½.
_ROOT_HALF = int(np.sqrt(0.5).view(np.int64))


def _scaled_tail(s: Any) -> Any:
    """Φ(−x) exp(x²/2) (x + 4), at s = (x − 4)/(x + 4)."""
    return erfcx(4 * (1 + s) / (1 - s) / np.sqrt(2)) * 4 / (1 - s)


_TAIL = tuple(
    np.polynomial.chebyshev.cheb2poly(np.polynomial.chebyshev.chebinterpolate(_scaled_tail, 18))[
        ::-1
    ]
)


def _inline(function: Function) -> Function:
    options = {"error_model": "numpy", "fastmath": {"contract"}, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


def _intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(function))


@_intrinsic
def _same_bits(_context: Any, value: Any) -> Any:
    """A float's bits as an integer, or the reverse."""
    other = numba.int64 if value == numba.float64 else numba.float64
    return other(value), lambda c, builder, _, args: builder.bitcast(
        args[0], c.get_value_type(other)
    )


@_intrinsic
def _polynomial(_context: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule, written out. numba would make a loop of it."""

    def write(_c: Any, builder: Any, _signature: Any, args: Any) -> Any:
        total = builder.extract_value(args[1], 0)
        for i in range(1, len(coefficients)):
            product = builder.fmul(total, args[0], flags=["contract"])
            total = builder.fadd(product, builder.extract_value(args[1], i), flags=["contract"])
        return total

    return x(x, coefficients), write


@_inline
def exp(x: float) -> float:
    """For x from −700 to 700. Beyond those it stays as it is there."""
    x = x if x > -700.0 else -700.0
    x = x if x < 700.0 else 700.0
    # Adding this much leaves the nearest whole number in the lowest bits.
    bits = _same_bits(x * (1 / _LOG_2) + 1.5 * 2.0**52)
    twos = np.int32(bits)
    power: float = _same_bits((bits + 1023) << 52)
    return _polynomial(x - twos * _LOG_2, _EXP) * power


@_inline
def log(x: float) -> float:
    """For a positive x."""
    bits = _same_bits(x)
    twos = (bits - _ROOT_HALF) >> 52
    rest = _same_bits(bits - (twos << 52))
    s = (rest - 1) / (rest + 1)
    return float(np.int32(twos) * _LOG_2 + s * _polynomial(s * s, _LOG))


@_inline
def normal_density(x: float) -> float:
    """φ(x), and 0 where that would soon underflow."""
    return exp(-x * x / 2) / _ROOT_2_PI if abs(x) < 30 else 0.0


@_inline
def normal_tail(x: float, density: float) -> float:
    """Φ(−x), from φ(x)."""
    inverse = 1 / (abs(x) + 4)
    tail: float = density * _ROOT_2_PI * inverse * _polynomial(1 - 8 * inverse, _TAIL)
    return tail if x > 0 else 1 - tail
