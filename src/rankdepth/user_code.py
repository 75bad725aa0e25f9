"""Load a function that the user names as "file.py:function" or "module:function"."""

import importlib.util
from pathlib import Path
from typing import Any

from rankdepth.errors import InputError


def import_named(reference: str, folder: Path) -> Any:
    """What the reference names. A file is looked for in `folder`, and is run."""
    home, _, name = reference.rpartition(":")
    if not home:
        raise InputError(f'Name a function as "file.py:function"; got {reference!r}.')
    try:
        if not home.endswith(".py"):
            return getattr(importlib.import_module(home), name)
        # A module that is not in sys.modules reaches the workers by value, wherever they run.
        found: Any = importlib.util.spec_from_file_location("rankdepth_user_code", folder / home)
        module = importlib.util.module_from_spec(found)
        found.loader.exec_module(module)
        return getattr(module, name)
    except Exception as error:
        raise InputError(f"Cannot load {reference!r}: {type(error).__name__}: {error}") from error
