"""Two fits of different votes on the same items: how far they agree, and on what they differ."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from rankdepth.classical.elo.runs import ELO_SCALE
from rankdepth.errors import InputError, check_seed, counted, listing
from rankdepth.findings import Caveat, Finding
from rankdepth.inference.draws import pooled
from rankdepth.models.ratings.common_scale import SURE, joint_draws, p_moved
from rankdepth.models.ratings.marginal import FEWEST
from rankdepth.models.ratings.strengths import StrengthResult
from rankdepth.models.ratings.structure import CLUSTERS, Cells
from rankdepth.ranks import discrete_summary, kendall_tau, rank_draws, ranks_among
from rankdepth.results.base import Result, index_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Errors that were wholly shared would leave no noise to judge a difference by.
_MOST_SHARED = 0.9
_NAMES = ("the first set", "the second set")


class _Items(NamedTuple):
    """What this result keeps as its input."""

    items: pd.Index
    findings: tuple[Finding, ...] = ()

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset(coords={"item": self.items.to_numpy()})


class VotesComparison(Result):
    """How far the rankings of two sets of votes agree, and the items whose place differs."""

    kind = "votes_comparison"
    short_name = "two_sets"
    title = "Two sets of votes"

    @property
    def table(self) -> pd.DataFrame:
        """Both ranks and ratings, and the places that each item rises by in the second set.

        The `rise` has a 90% interval. Each set's ratings are its own, so compare their places.
        """
        items = self.group("items")
        return items.to_dataframe().set_axis(index_of(items["item"])).sort_values("rank_first")

    @property
    def tau(self) -> float:
        """The posterior median of Kendall's τ between the two true rankings."""
        return float(np.median(self.group("posterior")["tau"]))

    def tau_interval(self, probability: float = 0.9) -> tuple[float, float]:
        """Its interval."""
        _, low, high = discrete_summary(pooled(self.group("posterior")["tau"]), probability)
        return float(low), float(high)

    @property
    def observed_tau(self) -> float:
        """τ between the two sets of ratings as they stand, which their noise lowers."""
        first, second = self.table[["rating_first", "rating_second"]].to_numpy().T
        return float(kendall_tau(first[None], second[None])[0])

    @property
    def moved(self) -> list[Any]:
        """The items whose place really differs, the farthest first."""
        moved = self.table.query("moved")
        return list(moved.sort_values("rise", key=abs, ascending=False, kind="stable").index)

    @property
    def answer(self) -> str:
        (low, high), table, moved = self.tau_interval(), self.table, self.moved
        first, second = self.settings["names"]
        sentences = [
            f"On {len(table):,} items, the rankings by {first} and {second} agree at Kendall's "
            f"τ = {self.tau:.2f} (90% interval {low:.2f} to {high:.2f}), allowing for the noise "
            f"in each. As they stand, τ is {self.observed_tau:.2f}."
        ]
        places = table.loc[moved[:4], ["rank_first", "rank_second"]].itertuples()
        named = ", ".join(
            f"{listing([item])} ({one:,} against {other:,})" for item, one, other in places
        )
        named += ", and others" if len(moved) > 4 else ""
        sentences.append(
            f"The place really differs for {counted(len(moved), 'item')}: {named}."
            if moved
            else "No item's place differs by more than noise."
        )
        if apart := self.settings["left_out"]:
            sentences.append(
                f"That leaves out {counted(len(apart), 'item')} that only one can place: "
                f"{listing(apart, 4)}."
            )
        if pairs := self.settings.get("least_of"):
            sentences.append(f"Of {pairs:,} pairs of groups, these two differ most surely.")
        return self._with_verdicts(" ".join(sentences))

    @property
    def methods(self) -> str:
        shared = self.settings["shared_error"]
        errors = f" Shared raters or groups gave the errors a correlation of {shared:.2f}."
        return (
            "The two sets of strengths were put on one scale by a robust line, and given a joint "
            "normal prior with a learned correlation and a learned share of unrelated items. An "
            "item counts as moved if it is both stronger and better placed in one set with a "
            f"probability of {SURE:.1%}.{errors if shared > 0 else ''}"
        )

    def summary(self) -> pd.DataFrame:
        """`table`, with the items that moved first."""
        return self.table.sort_values("moved", ascending=False, kind="stable")

    def plot(self) -> "Figure":
        """Each item's rank in the two sets, with those that moved named."""
        from rankdepth.display.pairwise_figures import two_sets_figure

        (low, high), moved = self.tau_interval(), self.moved
        title = (
            f"Agreement is τ = {self.tau:.2f} ({low:.2f} to {high:.2f}). Places that really "
            f"differ: {len(moved):,} of {len(self.table):,}"
        )
        return two_sets_figure(title, self.table, moved, self.settings["names"])

    def _caveats(self) -> list[Finding]:
        said = "Both fits are of the same votes, so their agreement is no evidence."
        return [Caveat.SAME_VOTES(said)] if self.settings["same_votes"] else []

    def _headline(self) -> dict[str, Any]:
        agreement = {"tau": self.tau, "tau_interval": self.tau_interval()}
        return agreement | {"observed_tau": self.observed_tau, "moved": self.moved, **self.tables()}


def compare_sets(
    first: StrengthResult,
    second: StrengthResult,
    *,
    names: Sequence[Any] | None = None,
    random_seed: int | None = 0,
) -> VotesComparison:
    """Compare the items that both fits can place. Labels are matched as text."""
    if names is not None and (isinstance(names, str) or len(names) != 2):
        raise InputError(f"names takes one name for each of the two fits; got {names!r}.")
    ours, theirs = (fit._items[fit._contenders] for fit in (first, second))
    items, seed = ours[ours.astype(str).isin(theirs.astype(str))], check_seed(random_seed)
    if len(items) < 2:
        raise InputError(
            f"The two fits have {counted(len(items), 'item')} in common. One has "
            f"{listing(ours)}, and the other {listing(theirs)}."
        )
    places = [fit._items.astype(str).get_indexer(items.astype(str)) for fit in (first, second)]
    given = [fit._draws[:, own] for fit, own in zip((first, second), places, strict=True)]
    # τ costs n² for each draw.
    count = int(np.clip(1e9 / len(items) ** 2, 200, 4000))
    correlation = max(_shared_error(first, second, by) for by in CLUSTERS)
    one, other = joint_draws(given[0], given[1], correlation, count, np.random.default_rng(seed))
    columns: dict[str, Any] = {}
    for name, fit, own in zip(("first", "second"), (first, second), places, strict=True):
        columns[f"rating_{name}"] = ratings = fit.ratings.loc[fit._items].to_numpy()[own]
        columns[f"rank_{name}"] = ranks_among(ratings, np.ones(len(items), bool))
    rise = discrete_summary(rank_draws(one) - rank_draws(other), 0.9)
    columns = dict(sorted(columns.items())) | dict(
        zip(("rise", "rise_low", "rise_high"), rise, strict=True)
    )
    columns["p_moved"] = p_moved(one, other, one - other)
    columns["moved"] = columns["p_moved"] >= SURE
    groups = {
        "items": xr.Dataset(
            {n: ("item", x) for n, x in columns.items()}, {"item": items.to_numpy()}
        ),
        "posterior": xr.Dataset({"tau": (("chain", "draw"), kendall_tau(one, other)[None])}),
    }
    settings = {
        "names": _NAMES if names is None else [listing([name]) for name in names],
        "left_out": list(ours.astype(str).symmetric_difference(theirs.astype(str), sort=False)),
        "shared_error": correlation,
        "same_votes": first.group("input").equals(second.group("input")),
        "random_seed": seed,
    }
    # A fit that names no best item, or lacks a term, gives a comparison with the same doubt.
    doubts = [x for fit in (first, second) for x in fit._recorded if "verdict" in x.values]
    unsound = first.unsound or second.unsound
    return VotesComparison.build(_Items(items, tuple(doubts)), groups, settings, unsound=unsound)


def _shared_error(first: StrengthResult, second: StrengthResult, by: str) -> float:
    """The correlation of the two fits' errors that comes from the same raters, or groups.

    People and a judge who saw the same prompts share the luck of those prompts. That is neither
    noise between them, nor a sign that they would agree on others.
    """
    labels = [fit.votes.details.get(by) for fit in (first, second)]
    if labels[0] is None or labels[1] is None:
        return 0.0
    if (
        labels[0].cat.categories.astype(str).isin(labels[1].cat.categories.astype(str)).sum()
        < FEWEST
    ):
        return 0.0
    ours, theirs = _misses(first, by).align(_misses(second, by), fill_value=0)
    size = np.sqrt((ours @ ours) * (theirs @ theirs))
    return float(np.clip(ours @ theirs / size, 0, _MOST_SHARED)) if size else 0.0


def _misses(fit: StrengthResult, by: str) -> pd.Series:
    """By item and cluster, as text: the score beyond what the ratings and its other votes give."""
    votes = fit.votes
    gap = votes.lineups.lead(fit.ratings.loc[fit._items].to_numpy() / ELO_SCALE)
    miss = votes.total_scores() - votes.row_votes * expit(gap)
    cells = Cells.of(votes.lineups, votes.cluster_codes(by, ""))
    total, size = cells.lineups.matrix() @ miss, cells.lineups.totals(votes.row_votes)
    total -= size * (np.bincount(cells.item, total) / np.bincount(cells.item, size))[cells.item]
    labels = fit._items[cells.item], votes.details[by].cat.categories[cells.cluster]
    return pd.Series(total, pd.MultiIndex.from_arrays([own.astype(str) for own in labels]))


VotesComparison.compares = StrengthResult, StrengthResult, compare_sets
