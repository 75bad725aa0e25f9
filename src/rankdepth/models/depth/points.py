"""The accelerators' points, and the PyMC models' variables that they stand for."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from rankdepth.arrays import Floats
from rankdepth.models.depth.fade import Fade
from rankdepth.models.depth.posterior import with_curve
from rankdepth.models.depth.spec import FADE_PARAMETERS, N_KNOTS, DepthSpec

#: Below this log of the scatter, the picks can hardly tell it from 0.
SCATTER_KNEE = -3.5


class Curves(NamedTuple):
    """Parameters on their own scales, by draw and list. Absent ones are 0."""

    knots: Floats
    stray: Floats
    background: Floats
    centre: Floats
    spread: Floats


def curves_at(spec: DepthSpec, points: Floats) -> Curves:
    """Unpack points, a row each."""
    part = {name: points[:, place] for name, place in spec.layout.items()}
    absent = np.zeros((len(points), len(spec.lists)))
    knots = (points[:, : N_KNOTS + 1] @ spec.knot_design.T)[:, None]
    centre = spread = absent[:, 0]
    if spec.many:
        knots = knots + part["deviation"].reshape(*absent.shape, -1) @ spec.deviation_design.T
        low, high = spec.centre_range
        centre = low + (high - low) * expit(centre_logit(spec, points))
        spread = np.exp(part["depth_spread"][:, 0])
    stray = expit(part["stray"]) if spec.strays else absent
    background = np.exp(part["background"]) if spec.background else absent
    return Curves(*map(np.ascontiguousarray, (knots, stray, background, centre, spread)))


def centre_logit(spec: DepthSpec, points: Floats) -> Floats:
    """Where the population's centre is in its range.

    A fade's point gives it in spreads from the mean of the lists' midpoints. It would otherwise
    form a funnel with the spread, since a few long lists fix their own midpoints.
    """
    part = {name: points[:, place] for name, place in spec.layout.items()}
    if spec.shape == "cliff" or not spec.seen.any():
        return part["depth_centre"][:, 0]
    offset = part["depth_centre"] * np.exp(part["depth_spread"])
    return np.asarray(part["midpoint"][:, spec.seen].mean(axis=1) + offset[:, 0])


def fades_at(spec: DepthSpec, points: Floats) -> Fade:
    """A fade's parameters, by draw and list. Absent ones are 0."""
    part = {name: points[:, place] for name, place in spec.layout.items()}
    low, high = spec.midpoint_range
    midpoint = np.exp(low + (high - low) * expit(part["midpoint"])) - spec.priors["depth"]["offset"]
    shares = [expit(part[n]) if part[n].size else 0 * midpoint for n in ("stray", "background")]
    scatter = np.exp(log_scatter(part["scatter"]))
    return Fade(midpoint, expit(part["width"]), np.exp(part["decay"]), scatter, *shares)


def log_scatter(coordinate: Floats) -> Floats:
    """The sampler moves three times as fast below the knee, where the posterior has a long tail.

    Steps that suit that tail would otherwise diverge at the posterior's steep upper side.
    """
    return np.asarray(coordinate - 2 * np.logaddexp(0, SCATTER_KNEE - coordinate))


def joint_point(spec: DepthSpec, own: Floats, depths: Any) -> Floats:
    """A point for many lists, from a point and a depth of each by itself."""
    agreeing, point = depths > 0 if depths.any() else depths == 0, np.zeros(spec.size)
    point[: N_KNOTS + 1] = own[agreeing, : N_KNOTS + 1].mean(axis=0)
    gaps = (own[:, : N_KNOTS + 1] - point[: N_KNOTS + 1]) * agreeing[:, None]
    deviation = np.linalg.solve(spec.deviation_design, spec.knot_design @ gaps.T)
    point[spec.layout["deviation"]] = deviation.T.ravel()
    for name in ("stray", "background", *FADE_PARAMETERS):
        point[spec.layout[name]] = own[:, spec.only(0).layout[name]].ravel()
    if spec.shape == "fade":
        return point
    low, high = spec.centre_range
    centre = np.log(depths[agreeing] + spec.priors["depth"]["offset"]).mean()
    point[spec.layout["depth_centre"]] = logit(np.clip((centre - low) / (high - low), 0.02, 0.98))
    return point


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
    if spec.shape == "fade":
        fades = fades_at(spec, points)._asdict()
        names = (*FADE_PARAMETERS, *["correlation"] * spec.background)
        variables |= {name: (("list",), fades[name]) for name in names}
        offset = spec.priors["depth"]["offset"]
        variables["log_midpoint"] = (("list",), np.log(fades["midpoint"] + offset))
    elif spec.background:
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


def needs_scale(spec: DepthSpec, depths: Any) -> bool:
    """Whether to sample `with_scale`. It helps only where most lists say little of their curve."""
    return spec.many and bool(np.mean(depths >= 30) < 0.5)
