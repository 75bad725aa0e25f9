"""Keep the two ends of the lists apart.

When both lists send the same items to the bottom, picks from the middle look better than uniform.
So each end is modelled within its own part of both lists, on either side of one cut.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankdepth.arrays import Bools, Ints
from rankdepth.data.rankings import Rankings
from rankdepth.depth.stages.cliff_accelerator.modes import Mode, find_modes
from rankdepth.depth.stages.references import DepthOptions
from rankdepth.depth.stages.spec import DepthSpec
from rankdepth.errors import InputError


class End(NamedTuple):
    """One end's model, and where its posterior lies."""

    spec: DepthSpec
    cut: int | None
    modes: list[Mode]

    @property
    def full(self) -> bool:
        """Whether some list's head fills all the room that it has."""
        return bool(np.any(self.modes[0].depth >= 0.9 * self.spec.room))


def fills_room(spec: DepthSpec, draws: Ints) -> Bools:
    """Whether each list's depth is at its limit, or so near that too few stages remain to tell."""
    low, median, high = np.quantile(draws, [0.05, 0.5, 0.95], axis=0)
    return (median >= 0.8 * spec.room) & (spec.room - high <= 0.01 * spec.room + high - low)


def one_end(options: DepthOptions, rankings: Rankings, cut: int | None = None) -> End:
    """The top end of these lists."""
    spec = options.spec(rankings, cut)
    return End(spec, cut, find_modes(spec))


def both_ends(options: DepthOptions, rankings: Rankings) -> tuple[End, End]:
    """Cut the lists in the middle, or further along if one end's head needs the room."""
    n, upside_down = rankings.n_items, rankings.reversed()
    if n < 8:
        raise InputError(f"Both ends need at least 8 items, and the lists have {n}.")

    def split(share: float) -> tuple[End, End]:
        cut = round(n * share)
        return one_end(options, rankings, cut), one_end(options, upside_down, n - cut)

    top, bottom = middle = split(1 / 2)
    if top.full != bottom.full and n >= 16:
        for share in (3 / 4, 7 / 8) if top.full else (1 / 4, 1 / 8):
            ends = split(share)
            if not any(end.full for end in ends):
                return ends
    return middle


def far_end_warnings(options: DepthOptions, rankings: Rankings, end: End, far: str) -> list[str]:
    """Warn when the depth changes much once the far end is cut away, and that end agrees."""
    n, whole = rankings.n_items, end.modes[0].depth
    if rankings.partial or end.spec.background or n < 40 or not whole.any():
        return []
    # The deepest list is the one that the far end has distorted, if it has distorted any.
    deepest = int(whole.argmax())

    def alone(lists: Rankings, cut: int) -> End:
        spec = options.spec(lists, cut)
        spec = replace(spec, lists=(spec.lists[deepest],))
        return End(spec, cut, find_modes(spec))

    for cut in (n // 2, n // 4):
        near = alone(rankings, cut)
        depth = int(near.modes[0].depth[0])
        if near.full or not depth or whole[deepest] < 1.3 * depth + 5:
            return []
        other = alone(rankings.reversed(), n - cut)
        if other.modes[0].depth[0] and not other.full:
            return [
                f"The lists also agree at the {far}, which distorts this fit: with that end cut "
                f'away, the depth is about {depth:,}. Use --end both (end="both").'
            ]
    return []
