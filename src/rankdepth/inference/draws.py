"""Two small views of a posterior."""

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
