"""The kinds of result, which loading, `compare`, `show` and studies all look up."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from rankdepth.results.base import KINDS, Result


def result_kinds() -> dict[str, type[Result]]:
    """Every kind: those with a public class, and any that the user's own code has defined."""
    package = import_module("rankdepth")
    for name in package.__all__:
        getattr(package, name)
    return KINDS


def estimators() -> list[Callable[..., Any]]:
    """The public functions that make a result from data."""
    package = import_module("rankdepth")
    kinds = [kind for kind in result_kinds() if kind in package.__all__ and kind != "by_group"]
    return [getattr(package, kind) for kind in kinds]
