"""A model's data as arguments of its compiled code, padded so that like sizes share that code."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

import numpy as np

#: Whether the model that is being built is a `Recipe`'s, whose code will serve other data unseen.
IN_RECIPE = ContextVar("in_recipe", default=False)


def argument(name: str, value: Any) -> Any:
    """An array of data as a tensor.

    In a recipe it is shared. In a model that users get it is a marked constant, since PyMC's
    predictions draw anew every parameter that depends on a shared variable.
    """
    from rankdepth.inference.graph import Argument

    return shared_argument(name, value) if IN_RECIPE.get() else Argument(name)(np.asarray(value))


def shared_argument(name: str, value: Any) -> Any:
    """One that no rewrite can look into, so that a `Density` can replace it under this name."""
    import pytensor

    shape = [1 if size == 1 else None for size in np.shape(value)]
    tensor = pytensor.shared(np.array(value), name, shape=shape)
    tensor.tag.argument = name
    return tensor


def arguments(arrays: Mapping[str, Any], make: Any = argument) -> dict[str, Any]:
    """Several, by name."""
    return {name: make(name, value) for name, value in arrays.items()}


def like_size(size: int, least: int) -> int:
    """The next of the sizes `least`, then 1.5, 2, 3, 4, 6, … times that."""
    whole = least << max(int(np.ceil(np.log2(max(size, 1) / least))), 0)
    return 3 * whole // 4 if least < whole and 4 * size <= 3 * whole else whole


def padded(array: Any, *shape: int, fill: float | None = 0) -> Any:
    """The array with its leading axes lengthened, by `fill` or else by its last values."""
    array = np.asarray(array)
    widths = [(0, new - old) for new, old in zip(shape, array.shape, strict=False)]
    widths += [(0, 0)] * (array.ndim - len(shape))
    if fill is None:
        return np.pad(array, widths, "edge")
    return np.pad(array, widths, constant_values=fill)
