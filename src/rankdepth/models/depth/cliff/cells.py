"""Pool stages into blocks, so that a gradient costs about the same for any length of list.

A block has one strength, and the changepoint is summed over the ends of blocks. Blocks widen down
the list and narrow to single stages where it may lie. A block's picks shrink to a few cells.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.inference.arguments import padded
from rankdepth.inference.splines import SHIFT, cubic_weights
from rankdepth.models.depth.cliff.equations import deepest, depth_weights, log_weights
from rankdepth.models.depth.picks import Picks, steepest_fall

_GROWTH = 0.08
_BINS_PER_OCTAVE = 1.5
#: The least number of cells that a program has room for. It has a third as many blocks.
_LEAST_CELLS = 576
#: A shorter list than this has room for a cell and a block at every stage.
_SHORT = 128


def first_ends(picks: Picks, fineness: float = 1.0) -> list[Ints]:
    """By list, block ends that need no fit: a few percent apart, closer at the steepest fall."""
    found = []
    for stages in picks.lists:
        ends = np.flatnonzero(stages.ends_tie) + 1
        stage, spread = steepest_fall(stages)
        distance = (np.log(ends + SHIFT) - 0.5 * np.log(stages.remaining[ends - 1])) / _GROWTH
        distance += 2 * np.arcsinh((ends - stage) / spread)
        kept = np.diff(np.floor(distance * fineness), append=np.inf) > 0
        found.append(np.union1d(ends[kept], [deepest(picks, stages)]))
    return found


def every_stage(picks: Picks) -> list[Ints]:
    """One block for each stage: the model itself, with no approximation."""
    return [np.arange(1, len(stages.low) + 1) for stages in picks.lists]


def refine_ends(ends: Ints, pmf: Floats, weights: Floats, fineness: float = 1.0) -> Ints:
    """Halve blocks until their ends give each about the right mass.

    `pmf` is a first estimate of the changepoint's posterior and `weights` its prior, from stage 1.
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


def cliff_arrays(picks: Picks, ends_by_list: Sequence[Ints]) -> dict[str, Any]:
    """What the pooled likelihood reads, by list, padded to one of a few sizes."""
    sizes = [np.diff(ends, prepend=0) for ends in ends_by_list]
    blocks = [np.repeat(np.arange(len(own)), own) for own in sizes]
    pooled = list(map(_cells, picks.lists, blocks))
    rows = []
    if picks.n_stages < _SHORT:
        size, n_blocks = _SHORT, _SHORT
    else:
        needed = max(*(len(owner) + 1 for owner, _ in pooled), *(3 * len(own) for own in sizes))
        size = _LEAST_CELLS
        while size < needed:
            size *= 2
        n_blocks = size // 3
    for stages, block, own, (owner, cells) in zip(picks.lists, blocks, sizes, pooled, strict=True):
        stage, remaining, end = (
            padded(values, n_blocks, fill=None)
            for values in (
                np.bincount(block, stages.places) / own,
                np.bincount(block, stages.remaining) / own,
                own.cumsum(),
            )
        )
        weights = np.bincount(block, depth_weights(picks, stages), n_blocks).astype(float)
        # An empty cell comes first, so that sums over the cells start from 0.
        cells = padded(np.vstack([[0, 0, 1], cells]), size)
        rows.append(
            {
                "curve_weights": cubic_weights(picks.curve_stage, stage),
                "block_remaining": remaining,
                "block_end": end,
                "block_log_weight": log_weights(weights),
                "last_cell": np.searchsorted(owner, np.arange(n_blocks + 1)),
                "cell_block": padded(np.append(0, owner), size),
                "cell_picks": cells[:, 0],
                "cell_start": cells[:, 1],
                "cell_width": np.where(cells[:, 0] > 0, cells[:, 2], 1),
            }
        )
    arrays = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    widths = np.sum(arrays["cell_picks"] * np.log(arrays["cell_width"]))
    return arrays | {
        "logp_offset": picks.uniform_logp - widths,
        "p_zero": picks.priors["depth"]["p_zero"],
    }


def _cells(stages: Stages, block: Ints) -> tuple[Ints, Floats]:
    """Bin each block's picks, and give each bin two points with its first three moments.

    A cell has a block, and a row of its count and its interval's start and width, as shares.
    """
    informative = stages.width < stages.remaining
    block = block[informative]
    remaining = stages.remaining[informative]
    start = stages.low[informative] / remaining
    width = stages.width[informative] / remaining
    if not np.any(block[1:] == block[:-1]):
        return block, np.column_stack([np.ones(len(block)), start, width])

    kind = block * 64 + np.ceil(2 * np.log2(stages.width[informative])).astype(np.int64)
    order = np.lexsort((start, kind))
    block = block[order]
    start = start[order]
    width = width[order]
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
