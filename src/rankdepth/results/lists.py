"""What the results on `Rankings` share."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.data.rankings import Rankings
from rankdepth.data.shared_ties import SharedTies
from rankdepth.errors import listing
from rankdepth.results.base import Estimate, Result


class DepthResult(Result):
    """What the results on `Rankings` share."""

    @property
    def rankings(self) -> Rankings:
        """The lists that were analysed."""
        rankings: Rankings = self._restore(Rankings)
        return rankings

    @property
    def n_items(self) -> int:
        """The number of items that the lists rank."""
        return int(self.group("input")["n_items"])

    @property
    def direction(self) -> str:
        data, ends = self.group("input"), dict[str, list[str]]()
        for row, name in enumerate(data["list"].values if "score" in data else ()):
            scores = data["score"].values[row, np.argsort(data["rank"].values[row])]
            if len(steps := np.diff(scores[~np.isnan(scores)])) and steps.any():
                ends.setdefault(_best_end(steps), []).append(name)
        if len(ends) > 1:
            each = (f"the {end} score in {listing(names)}" for end, names in ends.items())
            return f"Best is {', and '.join(each)}."
        return "".join(f"The {end} score counts as best." for end in ends)

    @cached_property
    def _ties(self) -> SharedTies:
        """The tie that the analysis set aside, if any."""
        if "shared_tie" not in self._tree.children:
            return SharedTies.none(self.rankings)
        return SharedTies(self.rankings, self.group("shared_tie")["place"].values)

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        found = super().estimates(probability, {*names, "k"}) | self._depth_estimate(probability)
        if self.settings.get("end") == "bottom":
            return {"k_bottom": found["k"]} if "k" in found else {}
        return found

    def _depth_estimate(self, probability: float) -> dict[str, Estimate]:
        return {"k": Estimate(self.k)} if hasattr(self, "k") else {}


def _best_end(steps: Floats) -> str:
    """Which scores come first, from the changes in score down a list."""
    if (steps <= 0).all():
        return "highest"
    return "lowest" if (steps >= 0).all() else "largest absolute"
