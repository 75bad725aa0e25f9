"""The replicability model's predictive check: counts in regions of each two lists' ranks."""

from typing import Any

import numpy as np
import xarray as xr

from rankdepth.models.replicability.classes import cell_chances
from rankdepth.models.replicability.items import few_draws
from rankdepth.models.replicability.model import chances_by_draw
from rankdepth.models.replicability.spec import ReplicabilitySpec

#: An end is this share of a list.
_END = 0.1


def region_counts(
    spec: ReplicabilitySpec, model: Any, posterior: xr.Dataset, rng: np.random.Generator
) -> xr.Dataset:
    """By pair of lists and region: the count of items, and replicates of it."""
    bounds = np.pad(spec.shares, ((0, 0), (1, 1)), constant_values=(0, 1))
    reach = np.clip(_END, spec.shares[:, :1], spec.shares[:, -1:])
    top = bounds[:, 1:] <= reach + 1e-9
    bottom = bounds[:, :-1] >= 1 - _END
    lower = bounds[:, :-1] >= np.minimum(0.5, spec.shares[:, -1:])
    a, b = spec.pairs.T

    def both(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first[a, :, None] & second[b, None]) | (second[a, :, None] & first[b, None])

    regions = {
        "high in both": both(top, top),
        "high in one and in the other's lower half": both(top, lower),
        "high in one and low in the other": both(top, bottom),
        "low in both": both(bottom, bottom),
    }
    masks = np.array(list(regions.values()))
    expected = [
        (spec.rankings.n_items * cell_chances(spec, chances) * masks).sum(axis=(2, 3))
        for chances in chances_by_draw(spec, model, few_draws(spec, posterior, 40), spec.shares)
    ]
    variables = {
        "observed": (("region", "pair"), (spec.counts * masks).sum(axis=(2, 3))),
        "replicated": (("sample", "region", "pair"), rng.poisson(np.repeat(expected, 10, axis=0))),
    }
    labels = {"region": list(regions), "pair": spec.coords["pair"]}
    return xr.Dataset(variables, {name: np.array(own, object) for name, own in labels.items()})
