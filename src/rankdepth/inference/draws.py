"""Small views of a posterior."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray


def with_labels(data: xr.Dataset) -> xr.Dataset:
    """Number every dimension that has no labels. ArviZ's plots need them."""
    return data.assign_coords(
        {d: np.arange(n) for d, n in data.sizes.items() if d not in data.coords}
    )


def pooled(draws: xr.DataArray) -> NDArray[Any]:
    """A posterior variable with its chains end to end along the first axis."""
    values = draws.transpose("chain", "draw", ...).values
    return np.array(values.reshape(values.shape[0] * values.shape[1], *values.shape[2:]), order="C")


def as_one_chain(data: xr.Dataset) -> xr.Dataset:
    """Draws in one row. Resampled ones are no chains, and rows of them would pass any R-hat."""
    joined = {
        name: (("chain", "draw", *x.transpose("chain", "draw", ...).dims[2:]), pooled(x)[None])
        for name, x in data.items()
        if "draw" in x.dims
    }
    return data.drop_dims(["chain", "draw"], errors="ignore").assign(joined) if joined else data


def as_arviz(groups: Mapping[str, xr.Dataset]) -> Any:
    """Groups as the installed ArviZ takes them."""
    with warnings.catch_warnings():
        # ArviZ 0.23 announces its successor.
        warnings.simplefilter("ignore", FutureWarning)
        import arviz

    tree = xr.DataTree.from_dict({name: group.copy(deep=True) for name, group in groups.items()})
    return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree
