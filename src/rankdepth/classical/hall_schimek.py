"""Hall and Schimek's (2012) estimate of the depth, with the numbers that TopKLists gives."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Bools
from rankdepth.classical.ties import median_breaking, strict_ranks
from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.errors import check_count, check_seed
from rankdepth.results.base import coordinate
from rankdepth.results.lists import DepthResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class HallSchimekDepth(DepthResult):
    """The depth at which items stop standing near their place in the reference."""

    kind = "hall_schimek_depth"
    title = "Hall–Schimek"

    @property
    def k(self) -> int:
        """The depth of the first two lists. 0 when the method gives no estimate."""
        return int(self.group("pairs")["k"][0])

    @property
    def answer(self) -> str:
        options = (
            f"distance {self.settings['distance']:,} and pilot size {self.settings['pilot']:,}"
        )
        finding = f"a depth of {self.k:,}" if self.k else "no estimate"
        return f"With {options}, Hall and Schimek's method gives {finding}."

    @property
    def methods(self) -> str:
        return (
            "The depth was estimated by the moderate-deviation method of Hall and Schimek (2012), "
            f"with distance {self.settings['distance']} and pilot size {self.settings['pilot']}."
        )

    def summary(self) -> pd.DataFrame:
        """The depth of each list against the reference."""
        return self.group("pairs").to_dataframe().reset_index(drop=True)

    def plot(self) -> "Figure":
        """The share of items near their reference place, in a moving window."""
        from rankdepth.display.window_figures import near_share_figure

        near = self.group("observed_data")["near"]
        return near_share_figure(self.answer, near, self.settings["pilot"], self.k)

    def _headline(self) -> dict[str, Any]:
        return {"k": self.k, "pairs": self.summary()}


def hall_schimek_depth(
    rankings: Rankings, *, distance: int = 6, pilot: int = 10, random_seed: int | None = 0
) -> HallSchimekDepth:
    """Find where the share of items near their place in the reference falls to 1/2.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists. The first is the reference.
    distance : int
        How many places an item may move, and still be near.
    pilot : int
        The size of the windows in which that share is taken.
    random_seed : int or None
        The seed, which only breaks ties.

    Returns
    -------
    HallSchimekDepth

    Examples
    --------
    >>> import rankdepth as rd
    >>> lists = rd.simulate.multistage(200, 100, random_seed=1).data
    >>> 80 < rd.hall_schimek_depth(lists).k < 120
    True
    """
    check_rankings(rankings)
    distance = check_count("distance", distance, 0)
    seed = check_seed(random_seed)
    pilot = check_count("pilot", pilot, 2, max(rankings.n_items - 1, 2))
    reference, *others = rankings.names
    found = []
    for other in others:
        pair = rankings.select(reference, other)
        length = pair.n_ranked[0] + (pair.n_ranked[0] == pair.n_items - 1)
        nears = [
            (np.abs(a - b) <= distance)[np.argsort(a)][:length] for a, b in strict_ranks(pair, seed)
        ]
        depths = [_estimate(near, pilot) for near in nears]
        found.append((depths[median_breaking(depths)], nears[median_breaking(depths)]))
    near = found[0][1]
    table = {
        "reference": coordinate([reference] * len(others)),
        "other": coordinate(others),
        "k": [depth for depth, _ in found],
    }
    groups = {
        "pairs": xr.Dataset({name: ("pair", values) for name, values in table.items()}),
        "observed_data": xr.Dataset(
            {"near": ("rank", near)}, {"rank": np.arange(1, len(near) + 1)}
        ),
    }
    settings = {"distance": distance, "pilot": pilot, "random_seed": seed}
    return HallSchimekDepth.build(rankings, groups, settings)


def _estimate(near: Bools, pilot: int) -> int:
    n = len(near)
    running = np.append(0, near.cumsum())
    if near.all():
        return n
    bar = 0.5 + math.sqrt(0.251 * math.log10(pilot) / pilot)

    def agrees(first: int) -> bool:
        last = first + pilot - 1
        return first >= 1 and last <= n and bool((running[last] - running[first - 1]) / pilot > bar)

    records: list[int] = []
    j = 1
    estimate = 0
    seen = set()
    while True:
        while j + pilot - 1 < n and agrees(j):
            j += 1
        records.append(j)
        state = (*records[-3:], pilot)
        if (len(records) > 3 and records[-2:] == records[-4:-2]) or state in seen:
            return min(estimate, n)
        seen.add(state)
        estimate = math.ceil(j + pilot / 2)
        j += math.floor(1.2 * pilot) - 1
        while j >= pilot and not agrees(j - pilot + 1):
            j -= 1
        records.append(j)
        if j <= math.floor(1.2 * pilot):
            while j - 1.2 * pilot <= 1 and pilot > 1:
                pilot -= 1
            if pilot <= 1:
                return 0
        j = max(j - math.floor(1.2 * pilot) + 1, 1)
