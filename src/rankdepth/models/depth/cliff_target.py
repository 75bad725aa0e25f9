"""Find a cliff's modes, narrow its blocks where the changepoint may lie, and read its draws."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.inference.density import Density
from rankdepth.inference.modes import Mode, climb, draw_near, major_modes
from rankdepth.models.depth.cliff.cells import cliff_arrays, first_ends, refine_ends
from rankdepth.models.depth.cliff.changepoint import Changepoints
from rankdepth.models.depth.cliff.equations import deepest, depth_prior, depth_weights
from rankdepth.models.depth.picks import steepest_fall
from rankdepth.models.depth.target import Form, Target

#: The largest standard deviation, over the posterior, of the blocks' error in log density.
MAX_BLOCK_ERROR = 0.5
_FINENESS = (1, 2, 5)


def cliff_target(form: Form) -> Target:
    """With blocks that need no fit, which serve to tell whether the form has a chance."""
    arrays = _arrays(form, first_ends(form.picks))
    density = form.compiled(arrays)
    return _target(form, density, major_modes(density, _starts(form, density, arrays)), arrays)


def refined(target: Target, rng: np.random.Generator) -> Target:
    """With blocks that are narrow enough for the exact model's posterior."""
    form = target.form
    picks = target.form.picks
    near = draw_near(target.modes, 60, rng, 0.7)
    rough = _lists(form, target.density, _arrays(form, first_ends(picks)), near)
    pmfs = [own.resolve(rng)[1] for own in rough]
    for fineness in _FINENESS:
        ends = []
        for stages, wide, pmf in zip(picks.lists, first_ends(picks, fineness), pmfs, strict=True):
            weights = depth_weights(picks, stages)
            ends.append(refine_ends(wide, pmf[1 : len(weights) + 1], weights, fineness))
        arrays = _arrays(form, ends)
        errors = _target(form, target.density, [], arrays).pooling_error(near[:20])
        if errors.std() <= 0.6 * MAX_BLOCK_ERROR:
            break
    density = form.compiled(arrays, target.density)
    modes = major_modes(density, [mode.point for mode in target.modes])
    return _target(form, density, modes, arrays)


def with_changepoint(form: Form, draws: xr.Dataset, changepoint: Ints) -> xr.Dataset:
    """A cliff's variables, with the changepoint by draw and list, and its prior."""
    shaped = changepoint.reshape(draws.sizes["chain"], draws.sizes["draw"], -1)
    prior = ("list", "depth"), depth_prior(form.picks, _p_zero(form))
    draws = draws.assign(changepoint=(("chain", "draw", "list"), shaped))
    return form.labelled(draws.assign_coords(changepoint_prior=prior), "cliff")


def _target(form: Form, density: Density, modes: list[Mode], arrays: Mapping[str, Any]) -> Target:
    def variables(points: Floats, rng: np.random.Generator) -> xr.Dataset:
        lists = _lists(form, density, arrays, points.reshape(-1, points.shape[-1]))
        changepoint = np.column_stack([own.resolve(rng)[0] for own in lists])
        return with_changepoint(form, density.draws(points), changepoint)

    def pooling_error(points: Floats) -> Floats:
        lists = _lists(form, density, arrays, points)
        return np.asarray(np.sum([own.pooling_error() for own in lists], axis=0))

    return Target(form, density, modes, variables, pooling_error)


def _p_zero(form: Form) -> float:
    return (
        form.picks.priors["depth"]["p_zero"] if form.alone or form.picks.has_background else 1e-300
    )


def _arrays(form: Form, ends: Sequence[Ints]) -> dict[str, Any]:
    return cliff_arrays(form.picks, ends) | {"p_zero": _p_zero(form)}


def _lists(
    form: Form, density: Density, arrays: Mapping[str, Any], points: Floats
) -> list[Changepoints]:
    values = density.values(points)
    return [Changepoints(form.picks, arrays, values, i) for i in range(len(form.picks.lists))]


def _starts(form: Form, density: Density, arrays: Mapping[str, Any]) -> list[Floats]:
    """The best curve with the changepoint held at each of several depths.

    It often has several modes. A chain that starts near a minor one can stay there, and chains
    that all start at one of two major ones would hide the other from R-hat.
    """
    picks = form.picks
    ends = arrays["block_end"]
    rooms = np.array([deepest(picks, stages) for stages in picks.lists])
    falls = np.array([steepest_fall(stages)[0] for stages in picks.lists])
    depths = [falls / 5, falls / 2, falls, falls * 2, rooms / 2, rooms]
    blocks = [(ends < np.minimum(own, rooms)[:, None]).sum(axis=1) for own in depths]
    starts = [form.start(density)]
    for block in np.unique(blocks, axis=0):
        held = np.where(np.arange(ends.shape[1]) == block[:, None], 1e6, -1e12)
        starts.append(climb(density.with_data({"block_log_weight": held}), starts[-1], slope=0.3))
    return starts[1:]
