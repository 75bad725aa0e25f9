"""Keep the two ends of the lists apart.

When both lists send the same items to the bottom, picks from the middle look better than uniform.
So each end is modelled within its own part of both lists, down to a cut.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rankdepth.arrays import Bools, Ints
from rankdepth.classical.overlap.direction import direction
from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError
from rankdepth.inference.user_models import UserModel
from rankdepth.models.depth.findings import pairs
from rankdepth.models.depth.forms import Form, built_in_forms, leading
from rankdepth.models.depth.own_models import own_forms
from rankdepth.models.depth.references import DepthOptions
from rankdepth.models.depth.spec import DepthSpec

#: A head should have this many times its depth to itself.
_CLEARANCE = 3


class End(NamedTuple):
    """One end's picks, and for each of their `parts` the forms that the model may take."""

    spec: DepthSpec
    cut: int | None
    parts: list[list[Form]]

    @property
    def depth(self) -> Ints:
        """By list, where the head most likely ends."""
        return np.concatenate([leading(part).depth for part in self.parts])

    @property
    def full(self) -> bool:
        """Whether some list's head fills all the room that it has."""
        leaders = map(leading, self.parts)
        share = {"cliff": 0.9, "fade": 0.7}
        return any(np.any(c.depth >= share[c.spec.shape] * c.spec.room) for c in leaders)

    def at_floor(self, floor: float) -> "End":
        """The leading forms, with another floor."""
        parts = [[leading(part).at_floor(floor)] for part in self.parts]
        return End(replace(self.spec, floor=floor), self.cut, parts)


@dataclass(frozen=True)
class Menu:
    """The forms that a fit considers."""

    options: DepthOptions
    #: The user's models by name, which are weighed with the built-in forms unless one is `alone`.
    own: Mapping[str, UserModel] = field(default_factory=dict)
    alone: bool = False
    #: The floor that the user's models take, unless they name their own.
    floor: float | None = None
    #: Whether a head is ruled out.
    headless: bool = False

    def end(self, rankings: Rankings, cut: int | None = None) -> End:
        """The top end of these lists."""
        spec = self.options.spec(rankings, cut)
        parts = [[] if self.alone else built_in_forms(p, self.options.forms) for p in spec.parts]
        if self.headless:
            parts = [[form.without_head() for form in part] for part in parts]
        for name, model in self.own.items():
            found = own_forms(name, model, rankings, spec, cut, self.floor, self.alone)
            parts = [[*part, form] for part, form in zip(parts, found, strict=True)]
        if self.alone:
            own = parts[0][0].spec
            spec = replace(own, lists=spec.lists, names=spec.names, directions=spec.directions)
        return End(spec, cut, parts)


def fills_room(spec: DepthSpec, draws: Ints) -> Bools:
    """Whether each list's depth is at its limit, or so near that too few stages remain to tell."""
    low, median, high = np.quantile(draws, [0.05, 0.5, 0.95], axis=0)
    return (median >= 0.8 * spec.room) & (spec.room - high <= 0.01 * spec.room + high - low)


def both_ends(menu: Menu, rankings: Rankings) -> tuple[End, End]:
    """Cut the lists in the middle, or further along if one end's head needs the room."""
    n, upside_down = rankings.n_items, rankings.reversed()
    if n < 8:
        raise InputError(f"Both ends need at least 8 items, and the lists have {n}.")

    def split(share: float) -> tuple[End, End]:
        cut = round(n * share)
        return menu.end(rankings, cut), menu.end(upside_down, n - cut)

    top, bottom = middle = split(1 / 2)
    if top.full != bottom.full and n >= 16:
        for share in (3 / 4, 7 / 8) if top.full else (1 / 4, 1 / 8):
            ends = split(share)
            if not any(end.full for end in ends):
                return ends
    if top.full or bottom.full:
        return middle
    return _with_room(menu, rankings, top, bottom), _with_room(menu, upside_down, bottom, top)


def _with_room(menu: Menu, rankings: Rankings, end: End, other: End) -> End:
    """A deep head gets the middle that the other end can spare.

    Picks from beyond a cut say nothing. Where most after a head are such, its end is placed late.
    """
    n = rankings.n_items
    spare = n - max(_CLEARANCE * int(other.depth.max()), n // 8)
    if _CLEARANCE * end.depth.max() <= n / 2 or spare < 0.6 * n:
        return end
    wider = menu.end(rankings, spare)
    return end if wider.full else wider


def far_end_warnings(options: DepthOptions, rankings: Rankings, end: End, far: str) -> list[str]:
    """Warn when the depth changes much once the far end is cut away, and that end agrees."""
    n, whole = rankings.n_items, end.depth
    if options.weighed:
        whole = np.where(whole == 0, n * any(leading(p).spec.background for p in end.parts), whole)
    if rankings.partial or options.tail == "background" or n < 40 or not whole.any():
        return []
    upside_down, rows = rankings.reversed(), pairs(rankings, options.reference)
    if not any(direction(upside_down, *pair).finding for pair in rows):
        return []
    # The deepest list is the one that the far end has distorted, if it has distorted any.
    deepest = int(whole.argmax())

    def alone(lists: Rankings, cut: int) -> End:
        spec = options.spec(lists, cut).only(deepest)
        return End(spec, cut, [built_in_forms(spec, options.forms[-1:])])

    for cut in (n // 2, n // 4):
        near = alone(rankings, cut)
        depth = int(near.depth[0])
        if near.full or not depth or whole[deepest] < 1.3 * depth + 5:
            return []
        other = alone(upside_down, n - cut)
        if other.depth[0] and not other.full:
            return [
                f"The lists also agree at the {far}, which distorts this fit: with that end cut "
                f'away, the depth is about {depth:,}. Use --end both (end="both").'
            ]
    return []
