"""Count a list's picks in blocks of stages by bins of the penalty, so that a fade's cost is flat.

Counting in bins loses a little precision and adds no bias. A block has one strength and one share
of agreeing picks, so blocks are narrow where that share falls.
"""

from typing import Any, NamedTuple

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.inference.arguments import like_size, padded
from rankdepth.models.depth import copula
from rankdepth.models.depth.fade import Fade, Places, pick_logp
from rankdepth.models.depth.pooling import widening_ends
from rankdepth.models.depth.spec import DepthSpec

#: How much log stage changes within a block, and how much wider each bin is than the last.
_GROWTH, _BIN_RATIO = 0.25, 3.0
#: The last bins, as shares of what remains. A correlation shows most in how few picks land there.
_UPPER_EDGES = np.array([0.3, 0.55, 0.8, 0.95, 1.0])
#: The edges and the blocks to which a list of up to about 150 items is padded.
_SHORT = 160, 40


class Cells(NamedTuple):
    """So many `picks` of a `block` had a share u from `low` to `high`."""

    places: Places
    block: Ints
    picks: Floats
    low: Floats
    high: Floats

    @classmethod
    def exact(cls, stages: Stages) -> "Cells":
        """A cell for each pick."""
        low, high = (stages.low + np.outer([0, 1], stages.width)) / stages.remaining
        return cls(Places.of(stages), np.arange(len(low)), np.ones(len(low)), low, high)

    def log_ratio(self, strength: Any, fade: Fade) -> Any:
        """The log-likelihood over that of uniform picks, from each cell's strength."""
        logp = pick_logp(self.places.at(self.block), self.low, self.high, strength, fade)
        return np.sum(self.picks * (logp - np.log(self.high - self.low)), axis=-1)


def fade_cells(stages: Stages) -> Cells:
    """Pool the picks, in narrow blocks around the steepest fall of their agreement."""
    ends, every = widening_ends(stages, _GROWTH, 1.5), Places.of(stages)
    sizes = np.diff(ends, prepend=0)
    block = np.repeat(np.arange(len(ends)), sizes)
    places = Places(*(np.bincount(block, values) / sizes for values in every))._replace(
        span=1.0 * sizes
    )
    seen = stages.width < stages.remaining
    block, remaining = block[seen], stages.remaining[seen]
    low, high = stages.low[seen] / remaining, (stages.low + stages.width)[seen] / remaining

    whole = np.unique(np.round(_BIN_RATIO ** np.arange(20)))
    edges = np.minimum(whole / places.remaining[:, None], 1)
    upper = np.ceil(_UPPER_EDGES * places.remaining[:, None] - 1e-9) / places.remaining[:, None]
    edges = np.where(edges < 0.2, edges, 0)
    edges = np.sort(np.column_stack([0 * sizes, edges, np.minimum(upper, 1)]), axis=1)
    # With each block's edges raised by twice its number, one search serves them all.
    raised = (edges + 2 * np.arange(len(ends))[:, None]).ravel()
    key = np.searchsorted(raised, (low + high) / 2 + 2 * block, side="right") - 1
    start, stop = edges.ravel()[key], edges.ravel()[key + 1]

    # A tie in the reference that is wide for its bin keeps its own interval.
    wide = (stages.width[seen] > 1) & (high - low > (stop - start) / 3)
    kind = np.round(4 * np.log([low + 1 / remaining, high - low])).astype(np.int64) + 100
    key = np.where(wide, len(raised) + (block * 128 + kind[0]) * 128 + kind[1], key)
    # No pick is seen exactly beyond the start of the reference's unranked tail.
    unranked, limit = wide & (high == 1), np.ones(len(ends))
    np.minimum.at(limit, block[unranked], low[unranked])
    stop = np.minimum(stop, np.maximum(limit[block], high))

    _, first, cell, count = np.unique(
        key, return_index=True, return_inverse=True, return_counts=True
    )
    start, stop = (
        np.round(np.bincount(cell, np.where(wide, own, binned)) / count, 12)
        for own, binned in ((low, start), (high, stop))
    )
    order = np.lexsort((start, block[first]))
    return Cells(places, block[first][order], count[order].astype(float), start[order], stop[order])


def fade_arrays(spec: DepthSpec) -> dict[str, Any]:
    """What the pooled likelihood reads, by list, padded to one of a few sizes.

    A list's cells lie between successive `edge`s. Where two edges bound no cell, the count is 0.
    The last edges are those at u = 1, one for each block.
    """
    pooled = [fade_cells(stages) for stages in spec.lists]
    lines = [_in_a_line(cells) for cells in pooled]
    needed = [
        max(len(u), 8 * len(c.places.stage)) for c, (_, u, _) in zip(pooled, lines, strict=True)
    ]
    size = like_size(max(needed), 704)
    n_blocks, rows = size // 8, []
    most = max(len(u) for _, u, _ in lines), max(len(cells.places.stage) for cells in pooled)
    if most[0] <= _SHORT[0] and most[1] <= _SHORT[1]:
        size, n_blocks = _SHORT
    for cells, (block, u, count) in zip(pooled, lines, strict=True):
        places = Places(*(padded(values, n_blocks, fill=None) for values in cells.places))
        block, u = (
            np.append(padded(block, size), np.arange(n_blocks)),
            padded(u, size + n_blocks, fill=1),
        )
        quantile, series = copula.constants(places.left()[block], u * places.within[block])
        rows.append({
            "places": np.array(places), "curve_weights": spec.curve_weights(places.stage),
            "block_picks": np.bincount(cells.block, cells.picks, n_blocks).astype(float),
            "edge_block": block, "edge": np.vstack([u, quantile]), "edge_series": series.T,
            "cell_picks": padded(count, len(u) - 1),
        })  # fmt: skip
    bins = sum(cells.picks @ np.log(cells.high - cells.low) for cells in pooled)
    arrays = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return arrays | {"logp_offset": spec.uniform_logp - bins}


def _in_a_line(cells: Cells) -> tuple[Ints, Floats, Floats]:
    """By edge: its block, its u, and the count of the cell that begins there."""
    shared = (cells.high == np.roll(cells.low, -1)) & (np.diff(cells.block, append=-1) == 0)
    kept = np.column_stack([np.ones_like(shared), ~shared])
    pairs = (cells.block, cells.block), (cells.low, cells.high), (cells.picks, 0 * cells.picks)
    block, u, count = (np.column_stack(pair)[kept] for pair in pairs)
    return block, u, count
