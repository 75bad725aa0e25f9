"""Strengths at a date, and in a group, from the draws of a fit."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.inference.draws import pooled
from rankdepth.models.ratings.reverting import transition


class Paths:
    """The draws of the items' paths. Time runs from 0 at the first vote to 1 at the last."""

    def __init__(self, posterior: xr.Dataset, estimate: xr.Dataset, constants: xr.Dataset) -> None:
        self.item, self.time = constants["node_item"].values, constants["node_time"].values
        self.nodes, self.centre = pooled(posterior["path"]), estimate["path"].values
        # An earlier release fitted a random walk, which has no end to its memory.
        self.rate, self.memory = (
            pooled(posterior[name])[:, None]
            if name in posterior
            else float(estimate.get(name, 1e12))
            for name in ("drift", "memory")
        )
        self.lasting: Any = pooled(posterior["lasting"]) if "lasting" in posterior else 0.0
        self.lasting_centre: Any = estimate["lasting"].values if "lasting" in estimate else 0.0
        self.fixed: Floats | float = 0.0
        self.fixed_centre: Floats | float = 0.0
        if "item_covariates" in constants:
            traits = constants["item_covariates"].rename(trait="covariate")
            self.fixed = pooled(xr.dot(posterior["coefficient"], traits, dim="covariate"))
            self.fixed_centre = xr.dot(estimate["coefficient"], traits, dim="covariate").values

    def at(self, time: float, seed: int) -> tuple[Floats, Floats]:
        """The estimate and the draws of all strengths: a bridge between nodes, or a forecast."""
        items = np.arange(self.item[-1] + 1)
        first, last = (np.searchsorted(self.item, items, side) for side in ("left", "right"))
        after = first + np.bincount(self.item, self.time <= time).astype(np.int64)
        left, right = np.maximum(after - 1, first), np.minimum(after, last - 1)
        since, until = np.abs(time - self.time[left]), np.abs(self.time[right] - time)
        (k1, v1), (k2, v2) = (transition(gap, self.rate, self.memory) for gap in (since, until))
        gain = np.where(left < right, k2 * v1 / np.maximum(v2 + k2**2 * v1, 1e-300), 0)
        shares = np.array([k1 * (1 - gain * k2), gain])

        def mean(nodes: Floats, lasting: Any, shares: Floats) -> Any:
            forms = nodes[..., left] - lasting, nodes[..., right] - lasting
            return lasting + shares[0] * forms[0] + shares[1] * forms[1]

        noise = np.random.default_rng(seed).normal(size=(len(self.nodes), len(items)))
        draws = mean(self.nodes, self.lasting, shares) + self.fixed
        shares = shares.mean(axis=1) if shares.ndim > 2 else shares
        centre = mean(self.centre, self.lasting_centre, shares) + self.fixed_centre
        draws += np.sqrt(v1 * np.maximum(1 - gain * k2, 0)) * noise
        return centre - centre.mean(), draws - draws.mean(axis=1, keepdims=True)


def group_strengths(posterior: xr.Dataset, constants: xr.Dataset, name: str) -> pd.DataFrame:
    """Draws of each item's strength in each cluster that voted on it, a row for each."""
    item, cluster = (constants[f"{name}_cell_{part}"].values for part in ("item", "cluster"))
    index = pd.MultiIndex.from_arrays([cluster, item], names=[name, "item"])
    taste = pd.DataFrame(pooled(posterior[f"{name}_taste"]).T, index)
    taste -= taste.groupby(level=0).transform("mean")
    return taste + pooled(posterior["strength"]).T[item]
