"""Inference on rankings: how deep lists agree, how items rank, and whether a leaderboard holds.

The public names are listed in __init__.pyi. They load on first use, so that importing the package
and asking for help stay quick.
"""

from typing import Any

import lazy_loader

# This has to see a fork, however early that comes.
from rankdepth import forks as forks

_public_name, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib import metadata

        return metadata.version(__name__)
    return _public_name(name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
