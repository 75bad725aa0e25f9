"""Strengths at a date, and in a group, from the draws of a fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.inference.draws import pooled
from rankdepth.models.ratings.reverting import AGE, SCALES, transition


class _Values(NamedTuple):
    """What sets the paths, in an estimate or with a row for each draw."""

    nodes: Floats
    lasting: Floats
    #: By item, the part of its strength that its covariates explain.
    fixed: Floats
    scale: Floats
    drift: Floats
    memory: Floats


class Paths:
    """The draws of the items' paths. Time runs from 0 at the first vote to 1 at the last."""

    def __init__(self, posterior: xr.Dataset, estimate: xr.Dataset, constants: xr.Dataset) -> None:
        self.item = constants["node_item"].values
        self.time = constants["node_time"].values

        def values(own: xr.Dataset, flat: Callable[[xr.DataArray], Floats]) -> _Values:
            zero = 0 * own["strength"]
            fixed = zero
            if "item_covariates" in constants:
                traits = constants["item_covariates"].rename(trait="covariate")
                fixed = xr.dot(own["coefficient"], traits, dim="covariate")
            # A fit with no memory is of a random walk.
            scales = [zero.isel(item=[0]) + own.get(n, estimate.get(n, 1e12)) for n in SCALES]
            return _Values(*map(flat, [own["path"], own.get("lasting", zero), fixed, *scales]))

        self.draws = values(posterior, pooled)
        self.centre = values(estimate, np.asarray)

    def at(self, time: float, seed: int) -> tuple[Floats, Floats]:
        """The estimate and the draws of all strengths, each less their mean."""
        items = np.arange(self.item[-1] + 1)
        centre, draws, variance = self.of(items, np.full(len(items), time))
        draws += np.sqrt(variance) * np.random.default_rng(seed).normal(size=draws.shape)
        return centre - centre.mean(), draws - draws.mean(axis=1, keepdims=True)

    def of(self, items: Ints, times: Floats) -> tuple[Floats, Floats, Floats]:
        """Each item at its time: a bridge between nodes, or a forecast.

        It gives the estimate, and by draw the mean and the variance that the nodes leave.
        """
        first, last = (np.searchsorted(self.item, items, side) for side in ("left", "right"))
        keys = 4 * self.item + self.time, 4 * items + np.clip(times, -1, 2)
        after = np.searchsorted(*keys, "right")
        left = np.maximum(after - 1, first)
        right = np.minimum(after, last - 1)
        since = np.abs(times - self.time[left])
        until = np.abs(self.time[right] - times)

        def bridge(own: _Values) -> tuple[Floats, Floats]:
            (k1, v1), (k2, v2) = (transition(gap, own.drift, own.memory) for gap in (since, until))
            gain = np.where(left < right, k2 * v1 / np.maximum(v2 + k2**2 * v1, 1e-300), 0)
            lasting = own.lasting[..., items]
            form = k1 * (1 - gain * k2) * (own.nodes[..., left] - lasting)
            form += gain * (own.nodes[..., right] - lasting)
            return lasting + form + own.fixed[..., items], v1 * np.maximum(1 - gain * k2, 0)

        return bridge(self.centre)[0], *bridge(self.draws)

    @property
    def new_variance(self) -> Floats:
        """By draw, the prior variance of an item that has had no vote."""
        own = self.draws
        return np.asarray(own.scale**2 + transition(AGE, own.drift, own.memory)[1])


def group_strengths(posterior: xr.Dataset, constants: xr.Dataset, name: str) -> pd.DataFrame:
    """Draws of each item's strength in each cluster that voted on it, a row for each."""
    item, cluster = (constants[f"{name}_cell_{part}"].values for part in ("item", "cluster"))
    index = pd.MultiIndex.from_arrays([cluster, item], names=[name, "item"])
    taste = pd.DataFrame(pooled(posterior[f"{name}_taste"]).T, index)
    taste -= taste.groupby(level=0).transform("mean")
    return taste + pooled(posterior["strength"]).T[item]
