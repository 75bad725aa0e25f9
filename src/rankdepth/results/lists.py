"""What the results on `Rankings` share."""

from collections.abc import Collection

from rankdepth.data.rankings import Rankings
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

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        found = super().estimates(probability, {*names, "k"}) | self._depth_estimate(probability)
        if self.settings.get("end") == "bottom":
            return {"k_bottom": found["k"]} if "k" in found else {}
        return found

    def _depth_estimate(self, probability: float) -> dict[str, Estimate]:
        return {"k": Estimate(self.k)} if hasattr(self, "k") else {}
