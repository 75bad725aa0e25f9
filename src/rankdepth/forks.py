"""Whether this process was forked from one in which JAX had started. JAX would hang in it."""

import os
import sys
import threading
from contextlib import suppress

forked_from_jax = threading.Event()
#: Linux's mark of a process that was forked, and has not started a program since.
_FORKED_FLAG = 0x40


def _note_jax() -> None:
    # Asking JAX itself would take a lock, which the fork may have left held.
    if getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None):
        forked_from_jax.set()


def _is_forked() -> bool:
    with suppress(OSError), open("/proc/self/stat", "rb") as stat:
        return bool(int(stat.read().rpartition(b")")[2].split()[6]) & _FORKED_FLAG)
    return False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_jax)
# A worker may be the first to import this package.
if _is_forked():
    _note_jax()
