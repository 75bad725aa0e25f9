"""What the results on `Rankings` share."""

from rankdepth.data.rankings import Rankings
from rankdepth.results.base import Result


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
