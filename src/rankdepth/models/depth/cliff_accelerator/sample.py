"""Sample the depth model for one end of the lists."""

from collections.abc import Callable

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.inference.compiled import Density
from rankdepth.inference.modes import Mode, draw_near, log_evidence, major_modes
from rankdepth.inference.nuts import Effort, run_nuts
from rankdepth.models.depth.cliff_accelerator.blocks import (
    Blocks,
    coarse_blocks,
    exact_blocks,
    make_blocks,
    refine_ends,
    widening_ends,
)
from rankdepth.models.depth.cliff_accelerator.density import depth_density
from rankdepth.models.depth.cliff_accelerator.modes import find_modes
from rankdepth.models.depth.cliff_accelerator.resolve import resolve_depth
from rankdepth.models.depth.points import label_draws, needs_scale
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.spec import DepthSpec
from rankdepth.models.depth.spline_kernels import with_scale, without_scale

#: The largest standard deviation, over the posterior, of the blocks' error in log density.
MAX_BLOCK_ERROR = 0.5
_FINENESS = (1, 2, 5)


def sample_depth(
    spec: DepthSpec,
    effort: Effort,
    rng: np.random.Generator,
    *,
    modes: list[Mode] | None = None,
    max_error: float = MAX_BLOCK_ERROR,
    report: Callable[[float], None] = lambda _: None,
) -> EndDraws:
    """Sample with blocks, check them against the exact density, and refine them if need be."""
    modes = modes or find_modes(spec)
    exact = exact_blocks(spec)
    pilot, pmf = _pilot(spec, exact, modes, rng)
    truth, scaled = depth_density(spec, exact), needs_scale(spec, pmf.argmax(axis=1))
    for fineness in _FINENESS:
        blocks = _blocks_for(spec, pmf, fineness)
        density = depth_density(spec, blocks)
        if fineness < _FINENESS[-1] and _error(truth, density, pilot) > 0.6 * max_error:
            continue
        starts = draw_near(modes, effort.chains, rng, 0.5)
        starts = with_scale(spec, starts) if scaled else starts
        points, stats = run_nuts(density, starts, effort, rng, low_rank=True, report=report)
        points = points.reshape(-1, points.shape[-1])
        points = pilot = without_scale(spec, points) if scaled else points
        depth, pmf = resolve_depth(spec, blocks, exact, points, rng)
        if (error := _error(truth, density, points)) <= max_error:
            break
    return EndDraws(label_draws(spec, points, effort.chains, rng), stats, depth, pmf, error)


def cliff_evidence(
    spec: DepthSpec, modes: list[Mode], rng: np.random.Generator
) -> tuple[float, float]:
    """For one list: log P(the picks) over that of uniform ones, and roughly P(K = 0)."""
    spec = spec.accelerated
    exact = exact_blocks(spec)
    pmf = _pilot(spec, exact, modes, rng, 30)[1]
    density = depth_density(spec, _blocks_for(spec, pmf, 1))
    modes = major_modes(density, [mode.point for mode in modes])
    pooling = depth_density(spec, exact)(modes[0].point)[0] - density(modes[0].point)[0]
    return log_evidence(density, modes, rng) + pooling, float(pmf[0, 0])


def pilot_blocks(spec: DepthSpec) -> Blocks:
    """Blocks that are narrow wherever the built-in model finds that K may lie."""
    spec, rng = spec.accelerated, np.random.default_rng(0)
    return _blocks_for(spec, _pilot(spec, exact_blocks(spec), find_modes(spec), rng)[1], 2)


def _pilot(
    spec: DepthSpec, exact: Blocks, modes: list[Mode], rng: np.random.Generator, count: int = 100
) -> tuple[Floats, Floats]:
    """Points near the modes, and the posterior of K that they give."""
    coarse = coarse_blocks(spec)
    points = draw_near(modes, count, rng, 0.7)
    return points, resolve_depth(spec, coarse, exact, points, rng)[1]


def _blocks_for(spec: DepthSpec, pmf: Floats, fineness: float) -> Blocks:
    ends = []
    for stages, own in zip(spec.lists, pmf, strict=True):
        wide, weights = widening_ends(spec, stages, fineness), spec.depth_weights(stages)
        ends.append(refine_ends(wide, own[1 : len(weights) + 1], weights, fineness))
    return make_blocks(spec, ends)


def _error(truth: Density, density: Density, points: Floats) -> float:
    checked = points[:: max(len(points) // 25, 1)]
    return float(np.std([truth(point)[0] - density(point)[0] for point in checked]))
