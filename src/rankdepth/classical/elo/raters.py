"""How many raters are enough: the weighted consistency index as raters join."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, Ints, in_threads
from rankdepth.classical.elo.fit import check_rules, check_updates
from rankdepth.classical.elo.runs import Rules, Setting, pack_votes, play
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import check_count, check_number, check_seed
from rankdepth.results.votes import VotesResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_STEPS = 150
#: At each step the mean index plays about so many votes.
_VOTES_A_STEP = 500_000
#: The raters are dealt at most so many times, each time into at most so many sets.
_DEALS = 20
_MOST_SETS = 100


class RaterProgress(VotesResult):
    """The weighted consistency index for the first 1, 2, … raters, in several orders."""

    kind = "rater_progress"
    title = "Rater progression"

    @property
    def plateau(self) -> int | None:
        """The number of raters from which the mean stays within `tolerance` of its last value.

        None if that takes over three quarters of them, since every order ends at the same value.
        """
        mean = self.summary()["mean"]
        settled = ((mean - mean.iloc[-1]).abs() <= self.settings["tolerance"])[::-1].cummin()
        first = settled.index[settled].min()
        return int(first) if first <= 0.75 * mean.index[-1] else None

    @property
    def answer(self) -> str:
        table = self.summary()
        total = table.index[-1]
        final = table["mean"].iloc[-1]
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
            f"plateau is where its mean over sets of raters stays within {settings['tolerance']:g} "
            "of the final value."
        )

    def summary(self) -> pd.DataFrame:
        """By number of raters: the index in the given order, its quartiles, and its mean."""
        values = self.group("progress")["weighted_consistency"].to_pandas()
        quartiles = values.quantile([0.5, 0.25, 0.75]).set_axis(["median", "low", "high"]).T
        mean = self.group("progress")["mean"].values
        return quartiles.assign(given_order=values.iloc[0], mean=mean).rename_axis(columns=None)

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
    rules = check_rules(votes, k, curve, rounding)
    seed = check_seed(random_seed)
    runs = check_count("runs", runs)
    orders = check_count("orders", orders, 1, 10_000)
    tolerance = check_number("tolerance", tolerance, 0, 1)
    packed, rows = pack_votes(votes)
    rater = votes.rater_codes("Rater progression")[rows]
    n = len(votes.raters)
    if n <= _MOST_STEPS:
        steps = np.arange(1, n + 1)
    else:
        steps = np.unique(np.geomspace(1, n, 100).round().astype(int))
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
    means = _mean_index(packed, rater, steps, given, np.random.default_rng(seed))
    progress = xr.Dataset(
        {
            "weighted_consistency": (("order", "raters"), np.reshape(values, (orders, -1))),
            "mean": ("raters", means),
        },
        {"raters": steps},
    )
    settings = {
        "k": rules.k, "runs": runs, "orders": orders, "curve": curve, "rounding": rules.rounding,
        "tolerance": tolerance, "random_seed": seed,
    }  # fmt: skip
    return RaterProgress.build(votes, {"progress": progress}, settings)


def _mean_index(
    packed: Ints,
    rater: Ints,
    steps: Ints,
    given: tuple[Floats, Rules, Setting],
    rng: np.random.Generator,
) -> Floats:
    """By number of raters, the mean weighted index of sets of so many.

    The median of a few orders wanders by more than the tolerance. Here each deal parts all the
    raters into sets, so that who is in which set hardly matters.
    """
    n = steps[-1]
    played = max(_VOTES_A_STEP // len(packed), 1)
    deals = min(played, _DEALS)
    runs = int(np.clip(played // _DEALS, 1, 50))

    def deal(rng: np.random.Generator) -> list[float]:
        place = rng.permutation(n)[rater]
        twice = np.tile(packed[np.argsort(place)], 2)
        ends = np.cumsum([0, *np.tile(np.bincount(place, minlength=n), 2)])
        means = []
        for count in steps:
            firsts = np.linspace(0, n, -(-n // count), endpoint=False).astype(int)[:_MOST_SETS]
            sets = (twice[ends[first] : ends[first + count]] for first in firsts)
            # Every other step is measured against the last.
            many = runs * (20 if count == n else 1)
            indices = [play(own, *given, many, False, rng, threads=False)[1][:, 1] for own in sets]
            means.append(pd.Series(np.concatenate(indices)).mean())
        return means

    means = pd.DataFrame(in_threads(deal, rng.spawn(deals))).mean()
    # Steps within a fifth of each other differ mostly by noise, so each gets their mean.
    near = np.abs(np.log(steps[:, None] / steps)) < 0.2
    return np.array([*(means[own].mean() for own in near[:-1]), means.iloc[-1]])
