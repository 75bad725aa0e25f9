"""How many raters are enough: the weighted consistency index as raters join."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import in_threads
from rankdepth.classical.elo.fit import check_rules, check_updates
from rankdepth.classical.elo.runs import Setting, pack_votes, play
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import check_count, check_number, check_seed
from rankdepth.results.votes import VotesResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_STEPS = 150


class RaterProgress(VotesResult):
    """The weighted consistency index for the first 1, 2, … raters, in several orders."""

    kind = "rater_progress"
    title = "Rater progression"

    @property
    def plateau(self) -> int | None:
        """The number of raters from which the median stays within `tolerance` of its last value.

        None if that takes over three quarters of them, since every order ends at the same value.
        """
        median = self.summary()["median"]
        settled = ((median - median.iloc[-1]).abs() <= self.settings["tolerance"])[::-1].cummin()
        first = settled.index[settled].min()
        return int(first) if first <= 0.75 * median.index[-1] else None

    @property
    def answer(self) -> str:
        table = self.summary()
        total, final = table.index[-1], table["median"].iloc[-1]
        if self.plateau is None:
            return f"Consistency has not settled with these {total:,} raters. More may change it."
        return (
            f"Consistency settles at {final:.2f} from about {self.plateau:,} of the {total:,} "
            "raters on. More raters still narrow the ratings' intervals."
        )

    @property
    def methods(self) -> str:
        settings = self.settings
        return (
            "The weighted consistency index was recomputed as raters joined, in "
            f"{settings['orders']} orders of raters with {settings['runs']} Elo runs each. Its "
            f"plateau is where the median stays within {settings['tolerance']:g} of its final "
            "value."
        )

    def summary(self) -> pd.DataFrame:
        """By number of raters: the index in the given order, and its quartiles over all orders."""
        values = self.group("progress")["weighted_consistency"].to_pandas()
        quartiles = values.quantile([0.5, 0.25, 0.75]).set_axis(["median", "low", "high"]).T
        return quartiles.assign(given_order=values.iloc[0]).rename_axis(columns=None)

    def plot(self) -> "Figure":
        """The index against the number of raters."""
        from rankdepth.display.pairwise_figures import progress_figure

        return progress_figure(self.answer.split(". ")[0], self.summary(), self.plateau)

    def _headline(self) -> dict[str, Any]:
        return {"plateau": self.plateau}


def rater_progress(
    votes: Comparisons,
    *,
    k: float = 100,
    runs: int = 20,
    orders: int = 10,
    curve: Literal["logistic", "normal"] = "logistic",
    rounding: bool = False,
    tolerance: float = 0.01,
    random_seed: int | None = 0,
) -> RaterProgress:
    """Add raters one by one, to see where Elo's consistency stops changing.

    With more than 150 raters, the steps widen.

    Parameters
    ----------
    votes : Comparisons
        Votes that were read with a `rater` column.
    k, curve, rounding : optional
        As for `elo`.
    runs : int
        How many Elo runs each step averages.
    orders : int
        In how many orders the raters are added: the given one, and then random ones.
    tolerance : float
        How near to its final value the weighted index stays on the plateau.
    random_seed : int or None
        The seed. None draws a fresh one.

    Returns
    -------
    RaterProgress

    Examples
    --------
    >>> import rankdepth as rd
    >>> votes = rd.simulate.survey(5, random_seed=1).data
    >>> progress = rd.rater_progress(votes, runs=5)
    >>> progress.plateau  # doctest: +SKIP
    """
    rules, seed = check_rules(votes, k, curve, rounding), check_seed(random_seed)
    runs, orders = check_count("runs", runs), check_count("orders", orders, 1, 10_000)
    tolerance = check_number("tolerance", tolerance, 0, 1)
    packed, rows = pack_votes(votes)
    rater, n = votes.rater_codes("Rater progression")[rows], len(votes.raters)
    steps = (
        np.arange(1, n + 1)
        if n <= _MOST_STEPS
        else np.unique(np.geomspace(1, n, 100).round().astype(int))
    )
    check_updates(votes.n_votes * steps.sum() / n * runs * orders)
    given = np.zeros(len(votes.items)), rules, Setting.of(votes)

    def index(task: tuple[int, int]) -> float:
        order, count = task
        turn = np.random.default_rng([seed, order]).permutation(n) if order else np.arange(n)
        rng = np.random.default_rng([seed, order, count])
        own = packed[turn[rater] < count]
        indices = play(own, *given, runs, votes.ordered, rng, threads=False)[1]
        return float(pd.Series(indices[:, 1]).mean())

    values = in_threads(index, [(order, count) for order in range(orders) for count in steps])
    progress = xr.Dataset(
        {"weighted_consistency": (("order", "raters"), np.reshape(values, (orders, -1)))},
        {"raters": steps},
    )
    settings = {
        "k": rules.k, "runs": runs, "orders": orders, "curve": curve, "rounding": rules.rounding,
        "tolerance": tolerance, "random_seed": seed,
    }  # fmt: skip
    return RaterProgress.build(votes, {"progress": progress}, settings)
