"""Find a tie that lists share, such as p = 1 for the genes with too few reads, and set it aside.

Which items fall in such a block agrees perfectly, so a model would find a depth at its edge. The
items that lie in it in any list go. Keeping those that only one list ties would make unrelated
lists look opposed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Bools, Ints
from rankdepth.data.rankings import Rankings

PLACES = ("", "top", "middle", "bottom")
#: A block has at least so many items, and this share of them all.
_LEAST_ITEMS = 10
_LEAST_SHARE = 0.01
#: Each list ranks at least so many items outside the blocks.
_LEAST_OTHERS = 20
#: A block at an end with at most this share of the items is taken for scores that hit a cap.
_CAP = 0.1


@dataclass(frozen=True, eq=False)
class SharedTies:
    """Lists, and by item the number in `PLACES` of the shared tie that holds it."""

    whole: Rankings
    place: Ints

    @classmethod
    def none(cls, rankings: Rankings) -> "SharedTies":
        """These lists as they are, with no tie set aside."""
        return cls(rankings, np.zeros(len(rankings.items), np.int64))

    @classmethod
    def of(cls, rankings: Rankings) -> "SharedTies":
        """The ties that any two of the lists share."""
        found = cls.none(rankings)
        blocks = list(map(_blocks, rankings.ahead, rankings.n_ranked))
        if rankings.partial:
            # Being listed by both is the evidence of top-k lists.
            blocks = [[b for b in own if b[2] != "bottom"] for own in blocks]
        for one, other in (pair for lists in combinations(blocks, 2) for pair in product(*lists)):
            if _shared(one, other, rankings.n_items):
                where = PLACES.index(one[2] if one[2] == other[2] else "middle")
                wider = cls(rankings, np.where(one[0] | other[0], where, found.place))
                found = wider if min(wider.others.n_ranked) >= _LEAST_OTHERS else found
        return found

    def __bool__(self) -> bool:
        return bool(self.place.any())

    @cached_property
    def others(self) -> Rankings:
        """The lists without those items."""
        return without(self.whole, self.place > 0) if self else self.whole

    @property
    def groups(self) -> dict[str, xr.Dataset]:
        """The groups of a result's tree that record these ties."""
        place = xr.DataArray(self.place, dims="item", attrs={"meaning": "kept top middle bottom"})
        return {"shared_tie": xr.Dataset({"place": place})} if self else {}

    def capped(self, end: str) -> Bools:
        """By item, whether it is in a small block at this end."""
        block = self.place == PLACES.index(end)
        return np.asarray(block & (block.sum() <= _CAP * self.whole.n_items))

    def depth(self, depth: Any, end: str) -> Any:
        """A depth among the others, in the whole lists. A head includes capped items above it."""
        whole = depth + int(self.capped(end).sum()) * (depth > 0)
        return np.where(depth >= self.others.n_items - 1, self.whole.n_items - 1, whole)

    def sentence(self, ends: tuple[str, ...]) -> str:
        """For an answer about these ends."""
        if not self:
            return ""
        places = [PLACES[i] for i in np.unique(self.place[self.place > 0])]
        said = (
            f"The lists share a tie at their {' and '.join(places)}, which is no agreement in "
            f"itself. Its {np.sum(self.place > 0):,} items were set aside, and the answer rests on "
            f"the other {self.others.n_items:,}."
        )
        return said + "".join(
            f" The {count:,} tied at the {end} count only if the items next to them agree."
            for end in ends
            if end in PLACES and (count := self.capped(end).sum())
        )


def without(rankings: Rankings, gone: Bools) -> Rankings:
    """The lists with these items taken out."""
    marks = np.column_stack([rankings.ahead[:, ~gone], rankings.n_ranked])
    for row, ahead in zip(marks, rankings.ahead, strict=True):
        row -= np.searchsorted(np.sort(ahead[gone]), row)
    partly = rankings.partly
    if partly is not None:
        pairs = zip(partly["rank"].values, rankings.ahead, strict=True)
        ranks = [own - np.searchsorted(np.sort(row[gone]), own - 1) for own, row in pairs]
        partly = partly.assign(rank=partly["rank"].copy(data=ranks))
    n_ranked = marks[:, -1] if rankings.partial else marks[:, :-1].max(axis=1, initial=0)
    return replace(
        rankings,
        partly=partly,
        items=rankings.items[~gone],
        ahead=marks[:, :-1],
        n_ranked=tuple(n_ranked.tolist()),
        n_items=rankings.n_items - int(gone.sum()),
        values=None if rankings.values is None else rankings.values[:, ~gone],
    )


def _blocks(ahead: Ints, n_ranked: int) -> list[tuple[Bools, Bools, str]]:
    """A list's large ties that stand out from those around them, as no rounding makes them.

    Each is its items, the items next to it, and where it lies.
    """
    starts, sizes = np.unique(ahead, return_counts=True)
    found = []
    for i in np.flatnonzero(sizes >= max(_LEAST_ITEMS, _LEAST_SHARE * len(ahead))):
        around = np.append(sizes[max(i - 3, 0) : i], sizes[i + 1 : i + 4])
        if len(around) and sizes[i] >= 2 * np.median(around):
            reach = max(min(sizes[i], len(ahead) - sizes[i]) // 10, _LEAST_ITEMS)
            near = (starts + sizes > starts[i] - reach) & (starts < starts[i] + sizes[i] + reach)
            block = ahead == starts[i]
            if starts[i] >= n_ranked:
                where = "bottom"
            elif i == 0:
                where = "top"
            else:
                where = "middle"
            found.append((block, np.isin(ahead, starts[near]) & ~block, where))
    return found


def _shared(one: tuple[Bools, Bools, str], other: tuple[Bools, Bools, str], n_items: int) -> bool:
    """Whether two blocks hold mostly the same items, with a sharp edge.

    Scores that were only cut off at a threshold have no such edge: an item just outside one list's
    block is often inside the other's. Those ties are evidence, and the models read them so.
    """
    a, b = int(one[0].sum()), int(other[0].sum())
    chance = a * b / n_items
    sd = np.sqrt(chance * (1 - a / n_items) * (1 - b / n_items))
    if np.sum(one[0] & other[0]) - chance < max((min(a, b) - chance) / 2, 4 * sd):
        return False
    return any(
        small[0][large[1]].mean() < small[0][large[0]].mean() / 4
        for large, small in ((one, other), (other, one))
        if large[0].sum() == max(a, b)
    )
