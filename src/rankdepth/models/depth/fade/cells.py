"""Count a list's picks in blocks of stages by bins of u, so that a fade costs the same at any size.

Counting in bins loses a little precision and adds no bias. A block has one law, so blocks are
narrow where agreement falls most steeply.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.inference.arguments import padded
from rankdepth.inference.splines import SHIFT, cubic_weights
from rankdepth.models.depth.picks import Picks, steepest_fall

N_BLOCKS = 32
#: Below these edges of the bins lie three more, which follow the head's own small penalties.
_EDGES = np.array([0.02, 0.05, 0.1, 0.18, 0.3, 0.45, 0.6, 0.75, 0.88, 0.96, 1.0])
_LOW_EDGES = 3
N_FALL_STEPS = 6
N_BACKGROUND_STEPS = 10
#: Where the picks cannot place any fall, the least width of one is this.
_ROUGHEST = 0.25


class Cells(NamedTuple):
    """By block: its mean stage and items left, the edges of its bins, and its picks in each."""

    place: Floats
    remaining: Floats
    edges: Floats
    picks: Floats

    @property
    def uniform_logp(self) -> float:
        """The log probability of the picks' bins in lists that are unrelated."""
        return float(np.sum(self.picks * np.log(np.maximum(np.diff(self.edges), 1e-300))))


def fade_cells(stages: Stages) -> Cells:
    """Pool the picks. A short list's last block is repeated, with no picks in it."""
    ends = _block_ends(stages)
    sizes = np.diff(ends, prepend=0)
    block = np.repeat(np.arange(len(ends)), sizes)
    place, remaining = (np.bincount(block, x) / sizes for x in (stages.places, stages.remaining))
    edges = _edges(stages, block, place, remaining)
    low, high = stages.shares
    # A tied pick is shared among the bins that it spans, and any other falls in one.
    below = [
        np.bincount(
            block,
            np.where(
                stages.width > 1,
                np.clip((edge[block] - low) / (high - low), 0, 1),
                (low + high) / 2 < edge[block],
            ),
        )
        for edge in edges.T
    ]
    place, remaining, edges = (padded(x, N_BLOCKS, fill=None) for x in (place, remaining, edges))
    return Cells(place, remaining, edges, padded(np.diff(np.transpose(below)), N_BLOCKS))


@lru_cache(maxsize=8)
def fade_arrays(picks: Picks) -> dict[str, Any]:
    """What a fade's graph reads, by list."""
    rows = [_arrays(picks, stages) for stages in picks.lists]
    arrays = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return arrays | {"logp_offset": picks.uniform_logp - arrays.pop("uniform_logp").sum()}


def _arrays(picks: Picks, stages: Stages) -> dict[str, Any]:
    stage, spread = steepest_fall(stages)
    cells = fade_cells(stages)
    last = max(stages.last, 20)
    line = np.log(cells.place / (last / 5))[:, None]
    background_steps = _steps(cells.place, last, N_BACKGROUND_STEPS, last / 100, last / 3)
    return cells._asdict() | {
        # Compiled code is quicker with the blocks along the last axis.
        "edges": cells.edges.T,
        "picks": cells.picks.T,
        "uniform_logp": cells.uniform_logp,
        "curve_weights": cubic_weights(picks.curve_stage, cells.place),
        # A top-k list's midpoint may lie far beyond its end.
        "log_length": np.log(max(min(stages.remaining[0], stages.last**2), 20)),
        "least_width": min(spread / (stage + SHIFT), _ROUGHEST),
        "fall_design": _steps(cells.place, last, N_FALL_STEPS, 6, last / 20),
        "background_design": np.hstack([np.ones_like(line), line, background_steps]),
    }


def _steps(place: Floats, last: int, count: int, first: float, anchor: float) -> Floats:
    """By block, the smooth steps of a random walk that is 0 at the stage `anchor`.

    They lie evenly in the log of the stage, and a little closer near the end of the list.
    """

    def scale(stage: Any) -> Any:
        return np.log(stage + 10) + stage / last

    knots, gap = np.linspace(scale(first), scale(last) - 0.3, count, retstep=True)
    steps = expit(3 * (scale(np.append(anchor, place))[:, None] - knots) / gap)
    return np.asarray((steps[1:] - steps[0]) * np.sqrt(gap))


def _block_ends(stages: Stages) -> Ints:
    """Even steps in the log of the stage, and in that of the distance from the steepest fall."""
    ends = np.flatnonzero(stages.ends_tie) + 1
    if len(ends) <= N_BLOCKS:
        return ends
    stage, spread = steepest_fall(stages)
    distance = np.log(ends + 10) + ends / ends[-1] + 0.3 * np.arcsinh((ends - stage) / spread)
    marks = np.linspace(distance[0], distance[-1], N_BLOCKS + 1)[1:]
    return ends[np.unique(np.searchsorted(distance, marks, side="right") - 1)]


def _edges(stages: Stages, block: Ints, place: Floats, remaining: Floats) -> Floats:
    """By block, edges at whole penalties from 0 to 1. None lies deep within a wide tie."""
    first = np.minimum(np.maximum(place / 50, 1), _EDGES[0] * remaining)
    # In a top-k reference, every penalty that is seen may be a tiny share.
    top = np.minimum(_EDGES[0] * remaining, np.maximum(stages.reach, first))
    small = np.geomspace(first, top, _LOW_EDGES + 1).T[:, :-1]
    edges = np.column_stack([0 * place, small, np.outer(remaining, _EDGES)])
    edges = np.minimum(np.ceil(edges - 1e-9) / remaining[:, None], 1)
    edges[:, -1] = 1
    low, high = stages.shares
    wide = (stages.width > 1) & ((high > 1.3 * low) | (high == 1))
    low = low[wide]
    high = high[wide]
    block = block[wide]
    for edge in edges.T:
        spans = (low < edge[block]) & (edge[block] < high)
        np.minimum.at(edge, block[spans], low[spans])
    return np.sort(edges, axis=1)
