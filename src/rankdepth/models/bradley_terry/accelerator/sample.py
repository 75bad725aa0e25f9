"""NUTS on the compiled Bradley–Terry density."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from rankdepth.inference.engines import Engine
from rankdepth.inference.nuts import Effort, run_nuts
from rankdepth.models.bradley_terry.accelerator.density import coordinates_at
from rankdepth.models.bradley_terry.laplace import posterior_peak
from rankdepth.models.bradley_terry.posterior import label_effects
from rankdepth.models.bradley_terry.spec import PairwiseSpec


def accelerator(spec: PairwiseSpec) -> Engine:
    """The engine for the built-in model, with the default families of its priors."""
    coordinates = coordinates_at(spec, posterior_peak(spec))
    density, centre = coordinates.density(), coordinates.centre

    def sample(
        effort: Effort, rng: np.random.Generator, report: Callable[[float], None]
    ) -> tuple[xr.Dataset, xr.Dataset]:
        spread = np.where(np.arange(len(centre)) < len(coordinates.table), 1, 0.1)
        starts = centre + spread * rng.normal(size=(effort.chains, len(centre)))
        points, stats = run_nuts(density, starts, effort, rng, report=report)
        parts = coordinates.unpack(points.reshape(-1, len(centre)))
        return label_effects(spec, *(part.reshape(*points.shape[:2], -1) for part in parts)), stats

    return sample
