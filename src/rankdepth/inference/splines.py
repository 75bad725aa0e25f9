"""Curves down a list, which are smooth in the log of the stage."""

from typing import Any

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from rankdepth.arrays import Floats

#: Curves are functions of log(stage + this), which keeps the first few stages close together.
SHIFT = 4.0


def through(grid: Floats, values: Floats, stage: Any) -> Floats:
    """A curve at any stages: the cubic through its values on a grid, along their last axis."""
    return make_interp_spline(np.log(grid + SHIFT), values, axis=-1)(np.log(stage + SHIFT))


def cubic_weights(grid: Floats, stage: Any) -> Floats:
    """By stage, the weights that give `through` from the values on the grid."""
    return through(grid, np.eye(len(grid)), stage).T


def tensor_through(grid: Floats, values: Any, stage: Floats) -> Any:
    """`through` for one curve that may be a tensor, with four weights for each of many stages."""
    spline = make_interp_spline(np.log(grid + SHIFT), np.eye(len(grid)))
    basis = BSpline.design_matrix(np.log(stage + SHIFT), spline.t, 3, extrapolate=True)
    terms = (values @ spline.c.T)[basis.indices.reshape(-1, 4)]
    return (terms * basis.data.reshape(-1, 4)).sum(axis=1)


def between(knots: Any, values: Any, stage: Any) -> Any:
    """A curve that is linear between knots, along its last axis. The last knot may repeat."""
    distinct = np.unique(knots)
    place = np.interp(stage, distinct, np.arange(len(distinct)))
    left = np.floor(place).astype(np.int64)
    right = np.ceil(place).astype(np.int64)
    along = (place - left).astype(values.dtype)
    return values[..., left] + along * (values[..., right] - values[..., left])


def walk_design(log_stage: Floats, n_knots: int) -> Floats:
    """The matrix from (level, slope, steps) to a curve on an even grid that starts at 0.

    The curve is a line plus a cubic spline whose coefficients are a random walk. A step's variance
    is proportional to the gap between knots, so the prior does not depend on the list's length.
    """
    gap = log_stage[-1] / (n_knots - 3)
    walk = np.tri(n_knots, n_knots - 1, -1)
    line = (np.arange(n_knots) - 1) * gap
    coefficients = np.column_stack([np.ones(n_knots), line, (walk - walk[1]) * np.sqrt(gap)])
    knots = np.arange(-3.0, n_knots + 1)
    basis = BSpline.design_matrix(log_stage / gap, knots, 3, extrapolate=True)
    return np.asarray(basis @ coefficients).T
