"""PyTensor graphs run in NumPy, which beats compiling when each draw needs only one call."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr


def uncompiled() -> Any:
    """The PyTensor mode for such a graph."""
    from pytensor.compile.mode import get_mode

    # These rewrites join three terms in one node, which PyMC 5 computes a number at a time.
    joining = ("local_mul_canonizer", "local_add_canonizer", "local_flatten_nested_add_mul")
    return get_mode("FAST_COMPILE").excluding(*joining)


def evaluate(model: Any, outputs: Sequence[Any], draws: xr.Dataset) -> Iterator[list[Any]]:
    """The outputs at each draw, from the draws of the free variables that they depend on."""
    import pytensor
    from pytensor.graph.replace import clone_replace

    given = [each for each in model.free_RVs if each.name in draws]
    inputs = [each.type() for each in given]
    known = {
        each: each.type.filter_variable(model.rvs_to_values[each]) for each in model.observed_RVs
    }
    known |= dict(zip(given, inputs, strict=True))
    graphs = clone_replace(list(map(as_tensor, outputs)), known)
    function = pytensor.function(inputs, graphs, mode=uncompiled(), on_unused_input="ignore")
    arrays = [draws[each.name].transpose("chain", "draw", ...).values for each in given]
    for at in np.ndindex(draws.sizes["chain"], draws.sizes["draw"]):
        with np.errstate(all="ignore"):
            yield function(*(array[at] for array in arrays))


def held(value: Any, xp: Any) -> Any:
    """A value that a gradient takes for a constant. `xp` is NumPy or `pytensor.tensor`."""
    if xp is np:
        return value
    from pytensor.gradient import disconnected_grad

    return disconnected_grad(value)


def as_tensor(variable: Any) -> Any:
    """A variable of `pymc.dims` as a plain tensor."""
    return getattr(variable, "values", variable)
