"""Find a fade's modes, and read its draws."""

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.inference.modes import draw_near, major_modes
from rankdepth.models.depth.draws import draws_of
from rankdepth.models.depth.fade.cells import fade_arrays
from rankdepth.models.depth.picks import steepest_fall
from rankdepth.models.depth.target import Form, Target

#: Where climbs begin: the log width, and the log of the midpoint over the steepest fall.
_STARTS = ((-1.6, 0.0), (-0.5, -1.5), (-0.5, 1.0))
_TABLES = ("curve", "fall", "background_strength")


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
        for width, away in _STARTS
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
    draws = draws.assign({name: draws[name].astype(np.float32) for name in _TABLES})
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
