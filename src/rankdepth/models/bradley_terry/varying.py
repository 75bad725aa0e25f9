"""Strengths at a date, and in a group, from the draws of a fit."""

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.inference.draws import pooled


class Paths:
    """The draws of the items' random walks. Time runs from 0 at the first vote to 1 at the last."""

    def __init__(self, posterior: xr.Dataset, estimate: xr.Dataset, constants: xr.Dataset) -> None:
        self.item, self.time = constants["node_item"].values, constants["node_time"].values
        self.nodes, self.centre = pooled(posterior["path"]), estimate["path"].values
        rate = pooled(posterior["drift"])[:, None] if "drift" in posterior else estimate["drift"]
        self.rate = np.asarray(rate)
        self.fixed: Floats | float = 0.0
        self.fixed_centre: Floats | float = 0.0
        if "item_covariates" in constants:
            traits = constants["item_covariates"].rename(trait="covariate")
            self.fixed = pooled(xr.dot(posterior["coefficient"], traits, dim="covariate"))
            self.fixed_centre = xr.dot(estimate["coefficient"], traits, dim="covariate").values

    def at(self, time: float, seed: int) -> tuple[Floats, Floats]:
        """The estimate and the draws of all strengths: between two nodes, a Brownian bridge."""
        items = np.arange(self.item[-1] + 1)
        first, last = (np.searchsorted(self.item, items, side) for side in ("left", "right"))
        after = first + np.bincount(self.item, self.time <= time).astype(np.int64)
        left, right = np.maximum(after - 1, first), np.minimum(after, last - 1)
        since, until = np.abs(time - self.time[left]), np.abs(self.time[right] - time)
        share = np.where(left < right, since / np.maximum(since + until, 1e-300), 0)
        noise = np.random.default_rng(seed).normal(size=(len(self.nodes), len(items)))
        draws = (1 - share) * self.nodes[:, left] + share * self.nodes[:, right]
        draws += self.rate * np.sqrt(since * (1 - share)) * noise + self.fixed
        centre = (1 - share) * self.centre[left] + share * self.centre[right] + self.fixed_centre
        return centre - centre.mean(), draws - draws.mean(axis=1, keepdims=True)


def group_strengths(posterior: xr.Dataset, constants: xr.Dataset, name: str) -> pd.DataFrame:
    """Draws of each item's strength in each cluster that voted on it, a row for each."""
    item, cluster = (constants[f"{name}_cell_{part}"].values for part in ("item", "cluster"))
    index = pd.MultiIndex.from_arrays([cluster, item], names=[name, "item"])
    taste = pd.DataFrame(pooled(posterior[f"{name}_taste"]).T, index)
    taste -= taste.groupby(level=0).transform("mean")
    return taste + pooled(posterior["strength"]).T[item]
