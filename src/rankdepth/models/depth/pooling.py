"""Where to cut a list's stages into blocks, so that a gradient's cost is flat in its length.

No model is fitted for this, so the blocks serve a model of any shape.
"""

import numpy as np
from scipy.special import rel_entr

from rankdepth.arrays import Ints
from rankdepth.data.penalties import Stages

#: The shares of the remaining items, below one of which a penalty counts as small.
_SMALL = (0.02, 0.06, 0.15, 0.35)


def widening_ends(stages: Stages, growth: float, closeness: float) -> Ints:
    """Block ends between which the logs of the stage and of the items left change by `growth`.

    `closeness` more blocks lie in each factor e of the distance from the steepest fall.
    """
    ends = np.flatnonzero(stages.ends_tie) + 1
    distance = (np.log(ends + 4) - 0.5 * np.log(stages.remaining[ends - 1])) / growth
    stage, spread = steepest_fall(stages)
    distance += closeness * np.arcsinh((ends - stage) / spread)
    return ends[np.diff(np.floor(distance), append=np.inf) > 0]


def steepest_fall(stages: Stages) -> tuple[int, float]:
    """The stage that best parts many small penalties from few, and how far off it may be."""
    seen = stages.width < stages.remaining
    before = np.cumsum(seen)
    after, best = before[-1] - before, np.zeros(len(seen))
    for share in _SMALL:
        small = np.cumsum(
            seen * np.clip((share * stages.remaining - stages.low) / stages.width, 0, 1)
        )
        rate = small[-1] / max(before[-1], 1)
        sides = (small, before), (small[-1] - small, after)
        gain = sum(
            rel_entr(np.maximum(x, 0), n * rate) + rel_entr(np.maximum(n - x, 0), n * (1 - rate))
            for x, n in sides
        )
        gain = np.nan_to_num(gain, posinf=0) * (small > before * rate)
        best = gain if gain.max() > best.max() else best
    near = np.flatnonzero(best >= best.max() - 4)
    return int(best.argmax()) + 1, max(np.ptp(near) / 2, 1.0)
