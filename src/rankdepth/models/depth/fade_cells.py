"""Count a list's picks in blocks of stages by bins of the penalty, so that a fade's cost is flat.

Counting in bins loses a little precision and adds no bias. A block has one strength and one share
of agreeing picks, so blocks are narrow where that share falls.
"""

from typing import Any, NamedTuple

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.models.depth.fade import Fade, Places, pick_logp

#: How much log stage changes within a block, and how much wider each bin is than the last.
_GROWTH, _BIN_RATIO = 0.25, 3.0
#: The last bins, as shares of what remains. A correlation shows most in how few picks land there.
_UPPER_EDGES = np.array([0.3, 0.55, 0.8, 0.95, 1.0])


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

    def log_ratio(self, strength: Any, fade: Fade, xp: Any = np) -> Any:
        """The log-likelihood over that of uniform picks, from each cell's strength."""
        logp = pick_logp(self.places.at(self.block), self.low, self.high, strength, fade, xp)
        return xp.sum(self.picks * (logp - np.log(self.high - self.low)), axis=-1)


def fade_cells(stages: Stages, midpoint: float = 0.0, width: float = 0.0) -> Cells:
    """Pool the picks, in narrow blocks around a fall at this midpoint and of this width."""
    ends, every = _ends(stages, midpoint, width), Places.of(stages)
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


def _ends(stages: Stages, midpoint: float, width: float) -> Ints:
    ends = np.flatnonzero(stages.ends_tie) + 1
    distance = (np.log(ends + 4) - 0.5 * np.log(stages.remaining[ends - 1])) / _GROWTH
    if midpoint:
        distance += 1.5 * np.arcsinh((ends - midpoint) / (midpoint * width))
    return ends[np.diff(np.floor(distance), append=np.inf) > 0]
