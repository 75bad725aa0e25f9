"""From sampled points to K at the single stage."""

import math

import numpy as np

from rankdepth.arrays import Floats, Ints, in_threads, kernel
from rankdepth.models.depth.cliff_accelerator.blocks import END, LOG_DEPTH, LOG_WEIGHT, Blocks
from rankdepth.models.depth.cliff_accelerator.density import (
    HEAD,
    TAIL,
    block_terms,
    depth_log_weights,
    depth_prior,
    normalise,
)
from rankdepth.models.depth.points import curves_at
from rankdepth.models.depth.spec import DepthSpec

#: A block is passed over when both its ends lie this far below the best in log probability.
_NEGLIGIBLE = 16.0


def resolve_depth(
    spec: DepthSpec, blocks: Blocks, exact: Blocks, points: Floats, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Draw K for each point and list, and average P(K | point) over the points.

    The blocks only say where to look. There, every stage has its exact likelihood.
    """
    curves = curves_at(spec, points)
    n_lists = len(spec.lists)
    uniform = rng.random((n_lists, len(points)))
    depth, pmf = np.empty((len(points), n_lists), np.int64), np.zeros((n_lists, spec.n_stages + 1))

    def resolve(task: tuple[int, slice]) -> Floats:
        each, draws = task
        rows = blocks.rows[blocks.bounds[each] : blocks.bounds[each + 1]]
        stages = exact.rows[exact.bounds[each] : exact.bounds[each + 1]]
        own = [np.array(values[draws, each]) for values in curves[:3]]
        values = np.column_stack(
            [*own[1:], curves.centre[draws], curves.spread[draws], uniform[each, draws]]
        )
        depth[draws, each], total = _resolve(
            rows, blocks.cells, stages, exact.cells, own[0], values, spec.floor,
            spec.priors["depth"]["p_zero"],
        )  # fmt: skip
        return total

    size = max(len(points) // 4, 100)
    tasks = [
        (each, slice(i, i + size)) for each in range(n_lists) for i in range(0, len(points), size)
    ]
    for (each, _), total in zip(tasks, in_threads(resolve, tasks), strict=True):
        pmf[each, : len(total)] += total / len(points)
    return depth, pmf


@kernel
def _resolve(
    rows: Floats,
    cells: Floats,
    stages: Floats,
    stage_cells: Floats,
    knots: Floats,
    values: Floats,
    floor: float,
    p_zero: float,
) -> tuple[Ints, Floats]:
    depth, total = np.zeros(len(knots), np.int64), np.zeros(len(stages) + 1)
    log_weights, candidates = np.empty(len(total)), np.zeros(len(total), np.int64)
    for draw in range(len(knots)):
        stray, background, centre = values[draw, 0], values[draw, 1], values[draw, 2]
        spread, uniform = values[draw, 3], values[draw, 4]
        terms = block_terms(rows, cells, knots[draw], floor, stray, background)
        log_prior = depth_prior(rows, centre, spread)[0]
        coarse = depth_log_weights(terms, log_prior, p_zero)
        threshold = coarse.max() - _NEGLIGIBLE
        log_weights[0], count, first = coarse[0], 1, 0
        running = coarse[0] + math.log((1 - p_zero) / p_zero)
        for block in range(len(rows)):
            last = int(rows[block, END])
            barred = rows[block, LOG_WEIGHT] == -np.inf
            if barred or max(coarse[block], coarse[block + 1]) < threshold:
                running += terms[block, HEAD] - terms[block, TAIL]
            else:
                fine = block_terms(
                    stages[first:last], stage_cells, knots[draw], floor, stray, background
                )
                for stage in range(first, last):
                    running += fine[stage - first, HEAD] - fine[stage - first, TAIL]
                    prior = stages[stage, LOG_WEIGHT] + log_prior[block] - rows[block, LOG_WEIGHT]
                    if spread:
                        here, end = (
                            stages[stage, LOG_DEPTH] - centre,
                            rows[block, LOG_DEPTH] - centre,
                        )
                        prior += 0.5 * (end * end - here * here) / spread**2
                    log_weights[count], candidates[count] = running + prior, stage + 1
                    count += 1
            first = last
        for i, share in enumerate(normalise(log_weights[:count])[1]):
            total[candidates[i]] += share
            if uniform >= 0 and share > 0:
                depth[draw] = candidates[i]
            uniform -= share
    return depth, total
