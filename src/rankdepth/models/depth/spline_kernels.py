"""The part of a log density that the cliff's and the fade's accelerators share: the curves.

The two variances are integrated out. That leaves multivariate t priors, whose curvature is
bounded, so NUTS meets no funnel.
"""

import math

import numpy as np

from rankdepth.arrays import Floats, Ints, kernel
from rankdepth.inference.priors import add_normal, prior_table
from rankdepth.models.depth.spec import N_KNOTS, DepthSpec

#: The rows of the table of priors.
DEPTH, LEVEL, SLOPE, WIGGLE, STRAY, BACKGROUND, DEVIATION, SPREAD = range(8)
WIDTH, DECAY, SCATTER, CORRELATION, CENTRE = range(8, 13)
#: Where in `starts` each kind of parameter is.
AT_STRAY, AT_BACKGROUND, AT_DEVIATION, AT_CENTRE, AT_SPREAD, AT_MIDPOINT = range(3, 9)

_PRIOR_ROWS = (
    "level", "slope", "wiggle_variance", "stray", "background", "deviation_variance",
    "depth_spread", "width", "decay", "scatter", "correlation",
)  # fmt: skip


def shared_arrays(spec: DepthSpec) -> tuple[Ints, Floats, Floats, list[float]]:
    """Each parameter's start (−1 if absent) and the size, the priors, the design and the floor."""
    depth = [spec.priors["depth"][key] for key in ("p_zero", "offset")]
    hyper = np.vstack([depth, prior_table(spec.priors, _PRIOR_ROWS), spec.centre_range])
    starts = [place.start if place.stop > place.start else -1 for place in spec.layout.values()]
    return np.array([*starts, spec.size]), hyper, spec.knot_design, [float(spec.floor)]


@kernel
def _add_student(x: Floats, gradient: Floats, alpha: float, beta: float) -> float:
    """Normals whose shared inverse-gamma variance is integrated out."""
    shape, rate = alpha + len(x) / 2, beta
    for value in x:
        rate += value * value / 2
    for i in range(len(x)):
        gradient[i] -= shape * x[i] / rate
    constant = math.lgamma(shape) - math.lgamma(alpha) - len(x) / 2 * math.log(2 * math.pi)
    return constant + alpha * math.log(beta) - shape * math.log(rate)


@kernel
def add_beta(
    x: Floats, gradient: Floats, at: int, alpha: float, beta: float
) -> tuple[float, float]:
    """A beta prior on the logit scale. Returns its log density and the share."""
    share = 1 / (1 + math.exp(-x[at]))
    gradient[at] += alpha - (alpha + beta) * share
    constant = math.lgamma(alpha + beta) - math.lgamma(alpha) - math.lgamma(beta)
    return constant + (alpha + beta) * math.log(share) - beta * x[at], share


@kernel
def add_shared_priors(
    x: Floats, gradient: Floats, starts: Ints, hyper: Floats
) -> tuple[float, float, float, float]:
    """The log prior, and the population's centre, that centre's slope and its spread (or 0)."""
    logp = add_normal(x, gradient, 0, hyper[LEVEL]) + add_normal(x, gradient, 1, hyper[SLOPE])
    wiggle = slice(2, N_KNOTS + 1)
    logp += _add_student(x[wiggle], gradient[wiggle], hyper[WIGGLE, 0], hyper[WIGGLE, 1])
    if starts[AT_CENTRE] < 0:
        return logp, 0.0, 0.0, 0.0
    own = slice(starts[AT_DEVIATION], starts[AT_CENTRE])
    logp += _add_student(x[own], gradient[own], hyper[DEVIATION, 0], hyper[DEVIATION, 1])
    logp += add_normal(x, gradient, starts[AT_SPREAD], hyper[SPREAD])
    prior, share = add_beta(x, gradient, starts[AT_CENTRE], 1.0, 1.0)
    span = hyper[CENTRE, 1] - hyper[CENTRE, 0]
    centre = hyper[CENTRE, 0] + span * share
    return logp + prior, centre, span * share * (1 - share), math.exp(x[starts[AT_SPREAD]])


@kernel
def knots_of(x: Floats, starts: Ints, design: Floats, each: int) -> Floats:
    """One list's spline coefficients."""
    knots, own = np.zeros(N_KNOTS), starts[AT_DEVIATION] + each * N_KNOTS
    for column in range(N_KNOTS + 1):
        value = x[column]
        if starts[AT_DEVIATION] >= 0 and column != 1:
            value += x[own + max(column - 1, 0)]
        for knot in range(N_KNOTS):
            knots[knot] += design[knot, column] * value
    return knots


@kernel
def add_knots(gradient: Floats, starts: Ints, design: Floats, each: int, by_knot: Floats) -> None:
    """Carry the derivatives by one list's coefficients back to the point."""
    own = starts[AT_DEVIATION] + each * N_KNOTS
    for column in range(N_KNOTS + 1):
        value = 0.0
        for knot in range(N_KNOTS):
            value += design[knot, column] * by_knot[knot]
        gradient[column] += value
        if starts[AT_DEVIATION] >= 0 and column != 1:
            gradient[own + max(column - 1, 0)] += value


def with_scale(spec: DepthSpec, points: Floats) -> Floats:
    """Points for a sampler: the lists' deviations in units of their scale, and last its log.

    Dozens of deviations that share a variance grow and shrink together only slowly without this.
    """
    own, prior = spec.layout["deviation"], spec.priors["deviation_variance"]
    scaled = np.column_stack(
        [points, np.full(len(points), np.log(prior["beta"] / prior["alpha"]) / 2)]
    )
    scaled[:, own] /= np.exp(scaled[:, -1:])
    return scaled


def without_scale(spec: DepthSpec, scaled: Floats) -> Floats:
    """The reverse of `with_scale`."""
    points = scaled[:, :-1].copy()
    points[:, spec.layout["deviation"]] *= np.exp(scaled[:, -1:])
    return points


@kernel
def plain_point(z: Floats, starts: Ints) -> Floats:
    """`without_scale` for one point, which may have no scale."""
    x = z[: starts[-1]].copy()
    if len(z) > len(x):
        for i in range(starts[AT_DEVIATION], starts[AT_CENTRE]):
            x[i] *= math.exp(z[-1])
    return x


@kernel
def scaled_result(
    z: Floats, x: Floats, logp: float, by_x: Floats, starts: Ints, hyper: Floats
) -> tuple[float, Floats]:
    """The density of z from that of its `plain_point`, with the scale's conditional put back."""
    if len(z) == len(x):
        return logp, by_x
    first, last, by_z = starts[AT_DEVIATION], starts[AT_CENTRE], np.zeros(len(z))
    shape, rate = hyper[DEVIATION, 0] + (last - first) / 2, hyper[DEVIATION, 1]
    for i in range(len(x)):
        by_z[i] = by_x[i]
        rate += x[i] * x[i] / 2 * (first <= i < last)
    precision = math.exp(-2 * z[-1])
    for i in range(first, last):
        slope = by_x[i] + x[i] * (shape / rate - precision)
        by_z[i], by_z[-1] = slope * math.exp(z[-1]), by_z[-1] + slope * x[i]
    by_z[-1] += 2 * (rate * precision - hyper[DEVIATION, 0])
    logp += shape * math.log(rate) - rate * precision - 2 * hyper[DEVIATION, 0] * z[-1]
    return logp, by_z
