"""PyTensor graphs run in NumPy, which beats compiling when each draw needs only one call."""

from typing import Any


def uncompiled() -> Any:
    """The PyTensor mode for such a graph."""
    from pytensor.compile.mode import get_mode

    # These rewrites join three terms in one node, which PyMC 5 computes a number at a time.
    joining = ("local_mul_canonizer", "local_add_canonizer", "local_flatten_nested_add_mul")
    return get_mode("FAST_COMPILE").excluding(*joining)
