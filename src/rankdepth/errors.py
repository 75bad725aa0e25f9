"""The package's error and warning, and the argument checks that raise them."""

import inspect
import threading
import warnings
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np

#: Python records warnings for a whole process, so only one thread at a time can catch its own.
ONE_RECORDER = threading.RLock()


class InputError(ValueError):
    """Input that cannot be analysed. The message names the cause and the place."""


class LimitError(InputError):
    """Input past one method's limit. Another method may still take it."""


class RankdepthWarning(UserWarning):
    """Doubtful input, or a fit that should not be trusted. The result records it too."""


def warn(messages: Iterable[str]) -> None:
    """Give each message as a warning that points at the user's own line."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("rankdepth."):
        frame = frame.f_back
        level = level + 1
    for message in messages:
        warnings.warn(message, RankdepthWarning, stacklevel=level)


def listing(values: Iterable[Any], limit: int = 6) -> str:
    """Quote the first few values for a message, and count the rest."""
    remaining = iter(values)
    shown = ", ".join(repr(str(value)[:80]) for value in islice(remaining, limit))
    rest = sum(1 for _ in remaining)
    return f"{shown} and {rest:,} more" if rest else shown


def counted(count: float | np.integer, noun: str) -> str:
    """Write "1 item" or "2,000 items"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a value that is not one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices, 20)}; got {value!r}.")


def check_count(name: str, value: Any, low: int = 1, high: int | None = None) -> int:
    """Return a whole number from `low` to `high`, or refuse it."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < low or (high is not None and value > high):
        allowed = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise InputError(f"{name} must be a whole number {allowed}; got {value!r}.")
    return int(value)


def check_number(name: str, value: Any, low: float = -np.inf, high: float = np.inf) -> float:
    """Return a finite number strictly between `low` and `high`, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        above = f" above {low:g}" if np.isfinite(low) else ""
        below = f" and below {high:g}" if np.isfinite(high) else ""
        raise InputError(f"{name} must be a finite number{above}{below}; got {value!r}.")
    return float(value)


def check_seed(random_seed: Any) -> int:
    """Return the seed to use and to record. `None` draws a fresh one."""
    if random_seed is None or isinstance(random_seed, np.random.Generator):
        return int(np.random.default_rng(random_seed).integers(2**32))
    return check_count("random_seed", random_seed, 0)


def check_options(options: Iterable[str], kind: type) -> None:
    """Refuse an option that the TypedDict `kind` does not declare."""
    if unknown := set(options) - kind.__annotations__.keys():
        raise InputError(f"Unknown option {listing(sorted(unknown))}.")


def check_kind(value: Any, kind: type, how: str) -> None:
    """Refuse an argument of the wrong type, and say how to make the right one."""
    if not isinstance(value, kind):
        raise InputError(f"Expected {kind.__name__}, got {type(value).__name__}. Use {how}.")


def check_flag(name: str, value: Any) -> bool:
    """Return True or False, or refuse anything else."""
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise InputError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def as_list(value: Any) -> list[Any]:
    """None as no values, a name or a number as one, and any sequence or array as its own."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        raise InputError(f"Expected one value or a sequence of them; got the mapping {value!r}.")
    single = isinstance(value, str | bytes) or not isinstance(value, Iterable)
    return [x.item() if isinstance(x, np.generic) else x for x in ([value] if single else value)]
