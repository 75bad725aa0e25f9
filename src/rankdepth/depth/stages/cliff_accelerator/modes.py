"""Find the posterior's modes before sampling.

K often has several. A chain that starts near a minor one can stay there, and chains that all
start at one of two major ones would hide the other from R-hat.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from rankdepth.arrays import Floats, Ints
from rankdepth.depth.stages.cliff_accelerator.blocks import (
    END,
    LOG_WEIGHT,
    Blocks,
    make_blocks,
    widening_ends,
)
from rankdepth.depth.stages.cliff_accelerator.density import (
    block_terms,
    depth_density,
    depth_log_weights,
    depth_prior,
)
from rankdepth.depth.stages.cliff_accelerator.resolve import curves_at
from rankdepth.depth.stages.spec import N_KNOTS, DepthSpec
from rankdepth.inference.compiled import Density

#: Modes whose log mass lies this far below the best are left out.
_MINOR = 4.0


class Mode(NamedTuple):
    """A local maximum, with the normal approximation around it."""

    point: Floats
    #: A square root of the covariance.
    root: Floats
    log_mass: float
    #: Each list's most probable block end there.
    depth: Ints


def find_modes(spec: DepthSpec) -> list[Mode]:
    """The major modes, the heaviest first."""
    spec = spec.accelerated
    blocks = make_blocks(spec, [widening_ends(spec, stages) for stages in spec.lists])
    density = depth_density(spec, blocks)
    modes: list[Mode] = []
    for start in _joint_starts(spec) if spec.many else _held_starts(spec, blocks):
        point = _climb(density, start)
        if all(np.linalg.norm(np.linalg.solve(m.root, point - m.point)) > 0.5 for m in modes):
            modes.append(_describe(spec, blocks, density, point))
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass >= modes[0].log_mass - _MINOR]


def draw_near(
    modes: list[Mode], count: int, rng: np.random.Generator, scale: float = 1.0
) -> Floats:
    """Draw from the modes' normal approximations in turn."""
    chosen = [modes[i % len(modes)] for i in range(count)]
    return np.array([m.point + scale * m.root @ rng.normal(size=len(m.point)) for m in chosen])


def _held_starts(spec: DepthSpec, blocks: Blocks) -> Iterator[Floats]:
    """For one list: the best curve with K held at each of several depths."""
    (stages,) = spec.lists
    point = np.zeros(spec.layout["depth_spread"].stop)
    point[0], point[1] = -np.log(np.median(stages.low[:10]) + 1), -0.5
    point[spec.layout["stray"]] = -3
    n = spec.deepest(stages)
    depths = np.append(np.geomspace(min(5, n), n, 7), [0.5 * n, 0.75 * n])
    for block in np.unique(np.searchsorted(blocks.rows[:, END], np.minimum(depths, n))):
        rows = blocks.rows.copy()
        rows[:, LOG_WEIGHT] = -np.inf
        rows[block, LOG_WEIGHT] = 1e6
        yield _climb(depth_density(spec, blocks._replace(rows=rows)), point)


def _joint_starts(spec: DepthSpec) -> Iterator[Floats]:
    """For many lists: each list at a mode of its own, around their mean curve."""
    single = [replace(spec, lists=(stages,)) for stages in spec.lists]
    alone = [find_modes(each) for each in single]
    low, high = spec.centre_range
    for rank in range(max(map(len, alone))):
        chosen = [modes[rank % len(modes)] for modes in alone]
        own = np.array([mode.point for mode in chosen])
        depths = np.array([mode.depth[0] for mode in chosen])
        agreeing = depths > 0 if depths.any() else depths == 0
        point = np.zeros(spec.layout["depth_spread"].stop)
        point[: N_KNOTS + 1] = own[agreeing, : N_KNOTS + 1].mean(axis=0)
        gaps = (own[:, : N_KNOTS + 1] - point[: N_KNOTS + 1]) * agreeing[:, None]
        deviation = np.linalg.solve(spec.deviation_design, spec.knot_design @ gaps.T)
        point[spec.layout["deviation"]] = deviation.T.ravel()
        for name in ("stray", "background"):
            point[spec.layout[name]] = own[:, single[0].layout[name]].ravel()
        centre = np.log(depths[agreeing] + spec.priors["depth"]["offset"]).mean()
        point[spec.layout["depth_centre"]] = logit(
            np.clip((centre - low) / (high - low), 0.02, 0.98)
        )
        yield point


def _climb(density: Density, start: Floats) -> Floats:
    height = density(start)[0]

    def downhill(point: Floats) -> tuple[float, Floats]:
        logp, gradient = density(point)
        return (height - logp, -gradient) if np.isfinite(logp) else (1e30, np.zeros_like(point))

    bounds = [(-25, 25)] * len(start)
    options = {"maxiter": 300, "gtol": 1e-2, "ftol": 1e-10, "maxcor": 30}
    return np.asarray(
        minimize(downhill, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    )


def _describe(spec: DepthSpec, blocks: Blocks, density: Density, point: Floats) -> Mode:
    logp, gradient = density(point)
    hessian = (
        np.array([density(point + step)[1] - gradient for step in np.eye(len(point)) * 1e-5]) / 1e-5
    )
    curvature, axes = np.linalg.eigh(-(hessian + hessian.T) / 2)
    curvature = np.maximum(curvature, 0.2)
    curves = curves_at(spec, point[None])
    depth = []
    for each in range(len(spec.lists)):
        rows = blocks.rows[blocks.bounds[each] : blocks.bounds[each + 1]]
        knots, stray, background = (values[0, each] for values in curves[:3])
        terms = block_terms(rows, blocks.cells, knots, spec.floor, stray, background)
        log_prior = depth_prior(rows, curves.centre[0], curves.spread[0])[0]
        best = depth_log_weights(terms, log_prior, spec.priors["depth"]["p_zero"]).argmax()
        depth.append(rows[best - 1, END] if best else 0)
    log_mass = logp - 0.5 * np.log(curvature).sum()
    return Mode(point, axes / np.sqrt(curvature), log_mass, np.array(depth, np.int64))
