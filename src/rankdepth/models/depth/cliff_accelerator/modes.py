"""Find the posterior's modes before sampling.

K often has several. A chain that starts near a minor one can stay there, and chains that all
start at one of two major ones would hide the other from R-hat.
"""

from collections.abc import Iterator

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.inference.modes import Mode, climb, major_modes
from rankdepth.models.depth.cliff_accelerator.blocks import (
    END,
    LOG_WEIGHT,
    Blocks,
    coarse_blocks,
)
from rankdepth.models.depth.cliff_accelerator.density import (
    block_terms,
    depth_density,
    depth_log_weights,
    depth_prior,
)
from rankdepth.models.depth.points import curves_at, joint_point
from rankdepth.models.depth.spec import DepthSpec


def find_modes(spec: DepthSpec) -> list[Mode]:
    """The major modes, the heaviest first."""
    spec = spec.accelerated
    blocks = coarse_blocks(spec)
    starts = _joint_starts(spec) if spec.many else _held_starts(spec, blocks)
    return major_modes(depth_density(spec, blocks), list(starts))


def likeliest_depths(spec: DepthSpec, mode: Mode) -> Ints:
    """Each list's most probable block end at a mode."""
    spec = spec.accelerated
    blocks, curves, depth = coarse_blocks(spec), curves_at(spec, mode.point[None]), []
    for each in range(len(spec.lists)):
        rows = blocks.rows[blocks.bounds[each] : blocks.bounds[each + 1]]
        knots, stray, background = (values[0, each] for values in curves[:3])
        terms = block_terms(rows, blocks.cells, knots, spec.floor, stray, background)
        log_prior = depth_prior(rows, curves.centre[0], curves.spread[0])[0]
        best = depth_log_weights(terms, log_prior, spec.priors["depth"]["p_zero"]).argmax()
        depth.append(rows[best - 1, END] if best else 0)
    return np.array(depth, np.int64)


def _held_starts(spec: DepthSpec, blocks: Blocks) -> Iterator[Floats]:
    """For one list: the best curve with K held at each of several depths."""
    (stages,) = spec.lists
    point = np.zeros(spec.size)
    point[0], point[1] = -np.log(np.median(stages.low[:10]) + 1), -0.5
    point[spec.layout["stray"]] = -3
    n = spec.deepest(stages)
    depths = np.append(np.geomspace(min(5, n), n, 7), [0.5 * n, 0.75 * n])
    for block in np.unique(np.searchsorted(blocks.rows[:, END], np.minimum(depths, n))):
        rows = blocks.rows.copy()
        rows[:, LOG_WEIGHT] = -np.inf
        rows[block, LOG_WEIGHT] = 1e6
        yield climb(depth_density(spec, blocks._replace(rows=rows)), point)


def _joint_starts(spec: DepthSpec) -> Iterator[Floats]:
    """For many lists: each list at a mode of its own."""
    single = [spec.only(each) for each in range(len(spec.lists))]
    alone = [find_modes(each) for each in single]
    for rank in range(max(map(len, alone))):
        chosen = [modes[rank % len(modes)] for modes in alone]
        depths = np.concatenate(list(map(likeliest_depths, single, chosen)))
        yield joint_point(spec, np.array([mode.point for mode in chosen]), depths)
