"""A form of the model, compiled for its picks: its modes, and how its draws are read.

A cliff's blocks are also narrowed here, where its changepoint may lie.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.inference.compiling import Recipe, density_of
from rankdepth.inference.density import Density
from rankdepth.inference.modes import Mode, climb, draw_near, major_modes
from rankdepth.models.depth.cliff.cells import cliff_arrays, first_ends, refine_ends
from rankdepth.models.depth.cliff.changepoint import Changepoints
from rankdepth.models.depth.cliff.equations import deepest, depth_prior, depth_weights
from rankdepth.models.depth.cliff.likelihood import BY_PICK
from rankdepth.models.depth.draws import draws_of
from rankdepth.models.depth.fade.cells import fade_arrays
from rankdepth.models.depth.model import model_arrays, model_of
from rankdepth.models.depth.picks import Picks, steepest_fall

#: The priors that reach a graph as arrays, or not at all.
_NOT_VARIABLES = ("depth", "form")
#: Where climbs begin: the log width, and the log of the midpoint over the steepest fall.
_FADE_STARTS = ((-1.6, 0.0), (-0.5, -1.5), (-0.5, 1.0))
_FADE_TABLES = ("curve", "fall", "background_strength")
#: The largest standard deviation, over the posterior, of the blocks' error in log density.
MAX_BLOCK_ERROR = 0.5
_FINENESS = (1, 2, 5)


@dataclass(frozen=True, eq=False)
class Form:
    """One shape and tail of the model, for some picks."""

    name: str
    picks: Picks
    #: The user's `pm.Model`, if it is not the built-in one.
    model: Any = None
    #: Whether it is fitted as it stands. Among rivals, "no agreement" is a form of its own.
    alone: bool = False

    def compiled(self, pooled: Mapping[str, Any] = {}, like: Density | None = None) -> Density:
        """Its density, with a cliff's pooled picks. It shares the code of `like` if it can."""
        picks = self.picks
        arrays = model_arrays(self.picks) | dict(pooled)
        if like is not None and like.fits(arrays):
            return like.with_data(arrays)
        if self.model is not None:
            return density_of(self.model, arrays, BY_PICK)
        priors = {n: prior for n, prior in picks.priors.items() if n not in _NOT_VARIABLES}
        template = replace(picks, template=True)
        options = (picks.shape, picks.strays)
        return density_of(Recipe(model_of, template, options, arrays, picks.coords, priors))

    def labelled(self, draws: xr.Dataset, law: str) -> xr.Dataset:
        """Its variables, with what is needed to read them and without a template's spare ones."""
        picks = self.picks
        if self.model is None and not picks.has_background:
            draws = draws.drop_vars([n for n in draws if str(n).startswith("background")])
        # A variable of the user's may have the name of a part that the model lacks.
        unused = [] if picks.strays else ["stray"]
        if not picks.has_background:
            unused.append("background")
        return draws.assign_attrs(law=law, floor=picks.floor, unused=json.dumps(unused))

    def start(self, density: Density, **more: Any) -> Floats:
        """A point whose curve suits the first picks."""
        level = -np.log(np.median(self.picks.lists[0].low[:10]) + 1)
        return density.point(level=level, slope=-0.5, wiggle_variance=-1.5, stray=-3, **more)


@dataclass(frozen=True, eq=False)
class Target:
    """What sampling and weighing need of a form."""

    form: Form
    density: Density
    #: The major modes, the heaviest first.
    modes: list[Mode]
    #: From points by chain and draw to the labelled variables that `draws_of` reads.
    variables: Callable[[Floats, np.random.Generator], xr.Dataset]
    #: By point, the exact log-likelihood less that of the pooled picks.
    pooling_error: Callable[[Floats], Floats]


def fade_target(form: Form) -> Target:
    """Climb from the steepest fall, and from either side of it."""
    density = form.compiled()
    arrays = fade_arrays(form.picks)
    steepest = np.log([steepest_fall(stages)[0] for stages in form.picks.lists])
    starts = [
        form.start(
            density,
            width=width,
            midpoint_place=(steepest + away) / arrays["log_length"],
            opposed=-4.5,
        )
        for width, away in _FADE_STARTS
    ]

    def variables(points: Floats, rng: np.random.Generator | None = None) -> xr.Dataset:
        return with_blocks(form, density.draws(points))

    def pooling_error(points: Floats) -> Floats:
        data = variables(points[None])
        draws = np.arange(len(points))
        total = np.zeros(len(points))
        for each, stages in enumerate(form.picks.lists):
            own = draws_of(data, stages, each)
            stage = np.clip(arrays["place"][each].round(), 1, len(stages.low)).astype(np.int64)
            below = np.add(*own.law(draws, stage).below(arrays["edges"][each][:, None]))
            bins = np.log(np.maximum(np.diff(below, axis=0), 1e-200))
            total += own.log_likelihood(draws).sum(axis=1)
            total -= np.einsum("eb,edb->d", arrays["picks"][each], bins)
        return np.asarray(total - arrays["logp_offset"])

    return Target(form, density, major_modes(density, starts), variables, pooling_error)


def with_blocks(form: Form, draws: xr.Dataset) -> xr.Dataset:
    """A fade's variables, with the stages of its blocks. Its tables need no double precision."""
    draws = draws.assign({name: draws[name].astype(np.float32) for name in _FADE_TABLES})
    place = ("list", "block"), fade_arrays(form.picks)["place"]
    return form.labelled(draws.assign_coords(block_stage=place), "fade")


def clearly_fades(target: Target, rng: np.random.Generator) -> bool:
    """Whether the fall surely spans more stages than a cliff's place could be in doubt."""
    values = target.density.values(draw_near(target.modes, 100, rng))
    if target.form.model is not None or len(target.modes) > 1:
        return False
    log_span = np.log(values["width"] * values["midpoint"])
    spread = steepest_fall(target.form.picks.lists[0])[1]
    return bool(log_span.mean() - 3 * log_span.std() > np.log(max(10, spread)))


def cliff_target(form: Form) -> Target:
    """With blocks that need no fit, which serve to tell whether the form has a chance."""
    arrays = _cliff_data(form, first_ends(form.picks))
    density = form.compiled(arrays)
    return _pooled_cliff(
        form, density, major_modes(density, _cliff_starts(form, density, arrays)), arrays
    )


def refined(target: Target, rng: np.random.Generator) -> Target:
    """With blocks that are narrow enough for the exact model's posterior."""
    form = target.form
    picks = target.form.picks
    near = draw_near(target.modes, 60, rng, 0.7)
    rough = _changepoints(form, target.density, _cliff_data(form, first_ends(picks)), near)
    pmfs = [own.resolve(rng)[1] for own in rough]
    for fineness in _FINENESS:
        ends = []
        for stages, wide, pmf in zip(picks.lists, first_ends(picks, fineness), pmfs, strict=True):
            weights = depth_weights(picks, stages)
            ends.append(refine_ends(wide, pmf[1 : len(weights) + 1], weights, fineness))
        arrays = _cliff_data(form, ends)
        errors = _pooled_cliff(form, target.density, [], arrays).pooling_error(near[:20])
        if errors.std() <= 0.6 * MAX_BLOCK_ERROR:
            break
    density = form.compiled(arrays, target.density)
    modes = major_modes(density, [mode.point for mode in target.modes])
    return _pooled_cliff(form, density, modes, arrays)


def with_changepoint(form: Form, draws: xr.Dataset, changepoint: Ints) -> xr.Dataset:
    """A cliff's variables, with the changepoint by draw and list, and its prior."""
    shaped = changepoint.reshape(draws.sizes["chain"], draws.sizes["draw"], -1)
    prior = ("list", "depth"), depth_prior(form.picks, _p_zero(form))
    draws = draws.assign(changepoint=(("chain", "draw", "list"), shaped))
    return form.labelled(draws.assign_coords(changepoint_prior=prior), "cliff")


def _pooled_cliff(
    form: Form, density: Density, modes: list[Mode], arrays: Mapping[str, Any]
) -> Target:
    def variables(points: Floats, rng: np.random.Generator) -> xr.Dataset:
        lists = _changepoints(form, density, arrays, points.reshape(-1, points.shape[-1]))
        changepoint = np.column_stack([own.resolve(rng)[0] for own in lists])
        return with_changepoint(form, density.draws(points), changepoint)

    def pooling_error(points: Floats) -> Floats:
        lists = _changepoints(form, density, arrays, points)
        return np.asarray(np.sum([own.pooling_error() for own in lists], axis=0))

    return Target(form, density, modes, variables, pooling_error)


def _p_zero(form: Form) -> float:
    return (
        form.picks.priors["depth"]["p_zero"] if form.alone or form.picks.has_background else 1e-300
    )


def _cliff_data(form: Form, ends: Sequence[Ints]) -> dict[str, Any]:
    return cliff_arrays(form.picks, ends) | {"p_zero": _p_zero(form)}


def _changepoints(
    form: Form, density: Density, arrays: Mapping[str, Any], points: Floats
) -> list[Changepoints]:
    values = density.values(points)
    return [Changepoints(form.picks, arrays, values, i) for i in range(len(form.picks.lists))]


def _cliff_starts(form: Form, density: Density, arrays: Mapping[str, Any]) -> list[Floats]:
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
