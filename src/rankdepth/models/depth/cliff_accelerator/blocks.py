"""Pool stages into blocks, so that a gradient costs about the same for any length of list.

A block has one strength, and K is summed over the ends of blocks. Blocks widen down the list and
narrow to single stages where K may lie. A block's picks shrink to a few weighted cells.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.models.depth.spec import DepthSpec, positions

#: The columns of `Blocks.rows`, after the four spline values.
KNOT, REMAINING, LOG_WEIGHT, LOG_DEPTH, END, FIRST_CELL, LAST_CELL = range(4, 11)

_GROWTH = 0.08
_BINS_PER_OCTAVE = 1.5


class Blocks(NamedTuple):
    """The blocks of all lists. Those of list i are the rows from bounds[i] to bounds[i + 1]."""

    bounds: Ints
    rows: Floats
    #: A count of picks, and their penalty interval's start and width as shares of what remained.
    cells: Floats


def exact_blocks(spec: DepthSpec) -> Blocks:
    """One block for each stage: the model itself, with no approximation."""
    return make_blocks(spec, [np.arange(1, len(stages.low) + 1) for stages in spec.lists])


def coarse_blocks(spec: DepthSpec) -> Blocks:
    """Blocks that know nothing yet of where K lies."""
    return make_blocks(spec, [widening_ends(spec, stages) for stages in spec.lists])


def widening_ends(spec: DepthSpec, stages: Stages, fineness: float = 1.0) -> Ints:
    """Block ends between which the stage, and the count of items left, change by a few percent."""
    ends = np.flatnonzero(stages.ends_tie) + 1
    distance = np.log(ends + 4) - 0.5 * np.log(stages.remaining[ends - 1])
    number = np.floor(distance * fineness / _GROWTH)
    return ends[(np.diff(number, append=np.inf) > 0) | (ends == spec.deepest(stages))]


def refine_ends(ends: Ints, pmf: Floats, weights: Floats, fineness: float = 1.0) -> Ints:
    """Halve blocks until their ends give each about the right mass.

    `pmf` is a first estimate of the posterior of K, and `weights` its prior, from stage 1 on.
    """
    allowed = np.flatnonzero(weights) + 1
    while True:
        starts = np.append(0, ends[:-1])
        mass = np.add.reduceat(pmf, starts)
        likelihood = pmf[ends - 1] / np.maximum(weights[ends - 1], 1e-300)
        estimate = likelihood * np.add.reduceat(weights, starts)
        coarse = np.maximum(np.abs(estimate - mass) / 0.005, mass / 0.05) * fineness > 1
        last = np.searchsorted(allowed, ends[coarse])
        first = np.searchsorted(allowed, starts[coarse], side="right")
        refined = np.union1d(ends, allowed[(first + last) // 2])
        if len(refined) == len(ends):
            return ends
        ends = refined


def make_blocks(spec: DepthSpec, ends_by_list: Sequence[Ints]) -> Blocks:
    """Build the blocks that end at the given stages."""
    rows, cells, n_cells = [], [], 0
    for stages, ends in zip(spec.lists, ends_by_list, strict=True):
        sizes = np.diff(ends, prepend=0)
        block = np.repeat(np.arange(len(ends)), sizes)
        knot, spline = spec.basis(np.bincount(block, positions(stages)) / sizes)
        with np.errstate(divide="ignore"):
            log_weight = np.log(np.bincount(block, spec.depth_weights(stages)))
        owner, own_cells = _cells(stages, block)
        edges = n_cells + np.searchsorted(owner, np.arange(len(ends) + 1))
        remaining = np.bincount(block, stages.remaining) / sizes
        log_depth = np.log(ends + spec.priors["depth"]["offset"])
        columns = [spline, knot, remaining, log_weight, log_depth, ends, edges[:-1], edges[1:]]
        rows.append(np.column_stack(columns))
        cells.append(own_cells)
        n_cells += len(owner)
    bounds = np.cumsum([0, *map(len, rows)])
    return Blocks(bounds, np.concatenate(rows), np.concatenate(cells))


def _cells(stages: Stages, block: Ints) -> tuple[Ints, Floats]:
    """Bin each block's picks, and give each bin two points with its first three moments."""
    informative = stages.width < stages.remaining
    block, remaining = block[informative], stages.remaining[informative]
    start, width = stages.low[informative] / remaining, stages.width[informative] / remaining
    if not np.any(block[1:] == block[:-1]):
        return block, np.column_stack([np.ones(len(block)), start, width])

    kind = block * 64 + np.ceil(2 * np.log2(stages.width[informative])).astype(np.int64)
    order = np.lexsort((start, kind))
    block, start, width = block[order], start[order], width[order]
    _, first, kind, sizes = np.unique(
        kind[order], return_index=True, return_inverse=True, return_counts=True
    )
    kind_width = np.exp(np.bincount(kind, np.log(width)) / sizes)
    # Below its lower quartile a block's log-likelihood is nearly linear, and one bin will do.
    quartile = np.maximum(start[first + sizes // 4], 1 / remaining[order][first])
    octave = np.log2(np.maximum(start / quartile[kind], 1))
    key = kind * 64 + np.ceil(octave * _BINS_PER_OCTAVE).astype(np.int64)
    _, first, cell, count = np.unique(
        key, return_index=True, return_inverse=True, return_counts=True
    )

    mean = np.bincount(cell, start) / count
    deviation = start - mean[cell]
    sd = np.sqrt(np.bincount(cell, deviation**2) / count)
    varies = sd > 1e-12
    lean = np.bincount(cell, deviation**3) / count / np.where(varies, 2 * sd**3, np.inf)
    reach = np.sqrt(1 + lean**2)
    share = np.where(varies, (1 + lean / reach) / 2, 1)
    counts = (count * np.array([share, 1 - share])).T.ravel()
    starts = (mean + sd * np.array([lean - reach, lean + reach])).T.ravel()
    cells = np.column_stack([counts, np.maximum(starts, 0), np.repeat(kind_width[kind[first]], 2)])
    return np.repeat(block[first], 2)[counts > 0], cells[counts > 0]
