"""A depth beside a selection of the same lists: four counts, and why they differ."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.errors import InputError
from rankdepth.models.depth.result.depth import BayesDepth
from rankdepth.models.replicability.result import Replicability
from rankdepth.results.base import check_same_input, coordinate
from rankdepth.results.lists import DepthResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MEANINGS = {
    "depth K": "the place in a list at which agreement falls below a half",
    "in every top K": "items above that place in all lists",
    "selected": "items that replicate, at the false discovery rate",
    "real, at least": "items with an effect, also those too weak to single out",
}


class DepthAndSelection(DepthResult):
    """K, the count shared at K, the items selected, and the count of real items."""

    kind = "depth_and_selection"
    short_name = "comparison"
    title = "The depth and the selection"

    def summary(self) -> pd.DataFrame:
        """The four counts, and what each is of."""
        table = self.group("counts")["count"].to_dataframe()
        return table.assign(meaning=table.index.map(_MEANINGS))

    @property
    def answer(self) -> str:
        k, shared, selected, real = self.summary()["count"]
        every, some, none = self.group("counts")["selected_in"].values
        count = (
            f"At least {real:,} are real, which counts the weak ones that cannot be singled out."
            if real >= selected
            else f"At least {real:,} are real. That is a bound, and a selection may hold some "
            "false items."
        )
        if not 0 < k < self.n_items - 1:
            found = "The lists agree throughout" if k else "The depth is 0"
            return f"{found}, and {selected:,} items are selected. {count}"
        return (
            f"The depth, {k:,}, is a place in each list. Above it, noise keeps some real items out "
            f"of one list's top, so {shared:,} are in all. The selection weighs each item in every "
            f"list: of its {selected:,}, {every:,} are in every top {k:,}, {some:,} in only some, "
            f"and {none:,} in none. {count}"
        )

    @property
    def methods(self) -> str:
        return ""

    def plot(self) -> "Figure":
        """The four counts."""
        from rankdepth.display.group_figures import forest_figure

        counts = self.summary()["count"].replace(self.n_items - 1, np.inf).to_frame("k")
        return forest_figure("A place in the lists, and three counts of items", counts, "items")

    def _headline(self) -> dict[str, Any]:
        return {"summary": self.summary()}


def relate(depth: BayesDepth, selection: Replicability) -> DepthAndSelection:
    """Set the two side by side, at their first end."""
    check_same_input(depth, selection)
    if (end := depth.ends[0]) != selection.ends[0]:
        raise InputError("The two results must be of the same end.")
    lists = depth.rankings.reversed() if end == "bottom" else depth.rankings
    above = lists.ahead < np.minimum(depth.k, lists.n_ranked)[:, None]
    chosen = selection.select(selection.fdr)
    tops = above[:, lists.items.isin(chosen)]
    counts = depth.k, above.all(axis=0).sum(), len(chosen), selection.count_interval()[0]
    every, some = tops.all(axis=0).sum(), tops.any(axis=0).sum()
    places = [every, some - every, len(chosen) - some]
    group = xr.Dataset(
        {"count": ("quantity", list(counts)), "selected_in": ("tops", places)},
        {"quantity": coordinate(_MEANINGS), "tops": coordinate(["all", "some", "none"])},
    )
    unsound = depth.unsound or selection.unsound
    return DepthAndSelection.build(depth.rankings, {"counts": group}, {}, unsound=unsound)


DepthAndSelection.compares = BayesDepth, Replicability, relate
