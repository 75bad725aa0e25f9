"""The accelerator's points as the PyMC model's variables."""

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.depth.stages.cliff_accelerator.resolve import curves_at
from rankdepth.depth.stages.posterior import with_curve
from rankdepth.depth.stages.spec import N_KNOTS, DepthSpec


def label_draws(
    spec: DepthSpec, points: Floats, chains: int, rng: np.random.Generator
) -> xr.Dataset:
    """Name the parameters, and draw the two variances that the sampler had integrated out."""
    part = {name: points[:, place] for name, place in spec.layout.items()}
    curves = curves_at(spec, points)

    def variance(name: str) -> Floats:
        prior, values = spec.priors[f"{name}_variance"], part[name]
        rate: Floats = prior["beta"] + (values**2).sum(axis=1) / 2
        return rate / rng.gamma(prior["alpha"] + values.shape[1] / 2, size=len(values))

    variables: dict[str, tuple[tuple[str, ...], Floats]] = {
        "level": ((), part["level"][:, 0]),
        "slope": ((), part["slope"][:, 0]),
        "wiggle": (("step",), part["wiggle"]),
        "wiggle_variance": ((), variance("wiggle")),
    }
    if spec.strays:
        variables["stray"] = (("list",), curves.stray)
    if spec.background:
        variables["background"] = (("list",), curves.background)
    if spec.many:
        variables |= {
            "deviation": (("list", "knot"), part["deviation"].reshape(len(points), -1, N_KNOTS)),
            "deviation_variance": ((), variance("deviation")),
            "depth_centre": ((), curves.centre),
            "depth_spread": ((), curves.spread),
        }
    draws = xr.Dataset(
        {
            name: (("chain", "draw", *dims), values.reshape(chains, -1, *values.shape[1:]))
            for name, (dims, values) in variables.items()
        }
    )
    return with_curve(spec, draws)
