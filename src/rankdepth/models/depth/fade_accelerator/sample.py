"""Find the fade's modes, weigh it, and sample it."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logit

from rankdepth.arrays import Floats
from rankdepth.inference.modes import Mode, draw_near, log_evidence, major_modes
from rankdepth.inference.nuts import Effort, run_nuts
from rankdepth.models.depth import fade
from rankdepth.models.depth.cliff import head_theta
from rankdepth.models.depth.fade_accelerator.density import fade_density
from rankdepth.models.depth.fade_cells import Cells, fade_cells
from rankdepth.models.depth.points import curves_at, fades_at, joint_point, label_draws, needs_scale
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.spec import DepthSpec
from rankdepth.models.depth.spline_kernels import with_scale, without_scale


def fade_modes(spec: DepthSpec, alone: Sequence[Mode] = ()) -> list[Mode]:
    """The major modes, the heaviest first. `alone` has each list's own, if they are known."""
    spec = spec.accelerated
    if spec.many:
        single = [spec.only(each) for each in range(len(spec.lists))]
        own = np.array([mode.point for mode in alone or [fade_modes(each)[0] for each in single]])
        depths = [
            fades_at(each, x[None]).midpoint[0, 0] for each, x in zip(single, own, strict=True)
        ]
        starts = [joint_point(spec, own, depths * spec.seen)]
    else:
        coarse = fade_density(spec, [fade_cells(spec.lists[0])])
        starts = [mode.point for mode in major_modes(coarse, _starts(spec))]
    return major_modes(fade_density(spec, cells_near(spec, starts[0])), starts)


def cells_near(spec: DepthSpec, point: Floats) -> list[Cells]:
    """Each list's cells, in narrow blocks around the fall that this point has."""
    fades = fades_at(spec, point[None])
    return list(map(fade_cells, spec.lists, fades.midpoint[0], fades.width[0]))


def fade_evidence(spec: DepthSpec, modes: list[Mode], rng: np.random.Generator) -> float:
    """For one list: log P(the picks) over that of uniform ones.

    What the bins leave out is added at the mode, so that this compares with the cliff's.
    """
    spec = spec.accelerated
    (stages,), point = spec.lists, modes[0].point
    (cells,) = cells_near(spec, point)
    own = fade.Fade(*(values[0, 0] for values in fades_at(spec, point[None])))
    knots = curves_at(spec, point[None]).knots[0, 0]

    def likelihood(cells: Cells) -> float:
        places, (first, splines) = cells.places, spec.basis(cells.places.stage)
        curve = (knots[first[:, None] + np.arange(4)] * splines).sum(axis=1)
        strength = places.remaining * head_theta(curve, spec.floor, places.remaining)
        return float(cells.log_ratio(strength[cells.block], own))

    pooling = likelihood(Cells.exact(stages)) - likelihood(cells)
    return log_evidence(fade_density(spec, [cells]), modes, rng) + pooling


def clearly_fades(spec: DepthSpec, mode: Mode) -> bool:
    """For one list: whether the fall is far too wide for any cliff to match it."""
    own, at = fades_at(spec, mode.point[None]), spec.layout["width"].start
    narrow = max(fade.NARROW, 2 / own.midpoint[0, 0])
    return bool(mode.point[at] - logit(min(narrow, 0.99)) > 6 * np.linalg.norm(mode.root[at]))


def sample_fade(
    spec: DepthSpec,
    effort: Effort,
    rng: np.random.Generator,
    *,
    modes: list[Mode] | None = None,
    report: Callable[[float], None] = lambda _: None,
) -> EndDraws:
    """Sample with cells that are narrow around the likeliest fall."""
    modes = modes or fade_modes(spec)
    (centre, root, _), starts = modes[0], draw_near(modes, effort.chains, rng, 0.5)
    scaled = needs_scale(spec, fades_at(spec, centre[None]).midpoint[0] * spec.seen)
    density = fade_density(spec, cells_near(spec, centre), None if scaled else modes[0])
    starts = with_scale(spec, starts) if scaled else np.linalg.solve(root, (starts - centre).T).T
    points, stats = run_nuts(density, starts, effort, rng, low_rank=spec.many, report=report)
    points = points.reshape(-1, points.shape[-1])
    points = without_scale(spec, points) if scaled else centre + points @ root.T
    variables = label_draws(spec, points, effort.chains, rng)
    return EndDraws.of(spec, variables, stats)


def _starts(spec: DepthSpec) -> list[Floats]:
    """For one list: a plain curve, with the fall at each of several depths."""
    points = np.zeros((4, spec.size))
    points[:, 0], points[:, 1] = -np.log(np.median(spec.lists[0].low[:10]) + 1), -0.5
    for name, value in {"stray": -3, "background": -1.5, "width": -1.7}.items():
        points[:, spec.layout[name]] = value
    points[:, spec.layout["midpoint"].start] = logit([0.15, 0.4, 0.62, 0.85])
    return list(points)
