"""The result of `leaderboard` on results question by question."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rankdepth.classical.leaderboard.result import Leaderboard
from rankdepth.classical.leaderboard.shares import Shares, by_dataset, mcnemar, sampled_from
from rankdepth.classical.leaderboard.wilcoxon import holm
from rankdepth.display.text import show_p
from rankdepth.errors import listing
from rankdepth.findings import Finding
from rankdepth.ranks import average_ranks, discrete_summary
from rankdepth.results.base import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class QuestionLeaderboard(Leaderboard):
    """Each model's share correct, and paired tests of their differences."""

    kind = "question_leaderboard"

    @property
    def pairs(self) -> pd.DataFrame:
        """For each two models: the difference with its 95% interval, and its paired tests.

        `p_holm` corrects McNemar's test where that holds: for right or wrong, on independent
        questions. Otherwise it corrects the paired t test.
        """
        table = super().pairs
        a, b = (self._models.get_indexer(table[name]) for name in ("model_a", "model_b"))
        table = table.drop(columns=["p_holm", "differ"]).join(self._shares.paired(a, b, 0.95))
        if self._binary:
            table = table.join(mcnemar(self.group("input")["score"].values[0], a, b))
        table["p_holm"] = holm(table["p_mcnemar" if self._exact else "p_paired"].to_numpy())
        first = ["model_a", "model_b", "difference", "low", "high"]
        table = table[[*first, *table.columns.drop(first)]]
        return table.assign(differ=table["p_holm"] <= self.settings["alpha"])

    def summary(self) -> pd.DataFrame:
        """Each model's share correct and its rank, with 95% intervals."""
        share, (low, high) = self._shares.share, self._shares.wilson(0.95)
        ranks = average_ranks(self.group("bootstrap")["score"].values)
        _, rank_low, rank_high = discrete_summary(ranks, 0.95)
        columns = {"rank": average_ranks(share), "score": share, "low": low, "high": high}
        columns |= {"rank_low": np.floor(rank_low), "rank_high": np.ceil(rank_high)}
        table = pd.DataFrame(columns, self._models).assign(mean_rank=self.mean_ranks)
        return table.sort_values("rank", kind="stable")

    @property
    def answer(self) -> str:
        table, pairs = self.summary(), self.pairs
        (best, second), lead = table.index[:2], table.iloc[0]
        own = pairs[(pairs["model_a"] == best) | (pairs["model_b"] == best)]
        other = own["model_b"].where(own["model_a"] == best, own["model_a"])
        p = own.loc[other == second, "p_mcnemar" if self._exact else "p_paired"].item()
        close = other[~own["differ"]]
        verdict = (
            f"cannot be told from {listing(close)}" if len(close) else "differs from all others"
        )
        return (
            f"{listing([best])} gets the most right, {lead['score']:.1%} of "
            f"{len(self._shares.unit):,} questions (95% interval {lead['low']:.1%} to "
            f"{lead['high']:.1%}). It leads {listing([second])} by "
            f"{100 * (lead['score'] - table['score'].iloc[1]):.1f} percentage points "
            f"({self._test}, {show_p(p)}). With Holm's correction for all pairs, it {verdict}."
        )

    def _caveats(self) -> list[Finding]:
        return []

    @property
    def methods(self) -> str:
        return (
            "Models were scored by their share of the questions correct, with Wilson's 95% "
            f"intervals. Each pair was compared by {self._test} with Holm's correction, at "
            f"α = {self.settings['alpha']:g}. {sampled_from(self.scores)}"
        )

    def plot(self, *, test: str | None = None) -> "Figure":
        """The shares with their intervals. A `test` gives the critical-difference diagram."""
        from rankdepth.display.pairwise_figures import ratings_figure

        if test:
            return super().plot(test=test)
        table = self.summary().rename(columns={"score": "rating"})
        title = f"{table.index[0]} gets the most questions right"
        return ratings_figure(title, table, "share correct, with 95% intervals")

    def tables(self) -> dict[str, pd.DataFrame]:
        cells = self.group("input")
        return super().tables() | ({"datasets": by_dataset(cells)} if "within" in cells else {})

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        return {"figure": self.plot}

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        low, high = self._shares.wilson(probability)
        score = Estimate(self._shares.share, low, high, labels=self._models)
        return super().estimates(probability, names) | {"score": score}

    @cached_property
    def _shares(self) -> Shares:
        return Shares.of(self.scores)

    @cached_property
    def _binary(self) -> bool:
        return not (self.group("input")["score"].values % 1).any()

    @property
    def _exact(self) -> bool:
        return self._binary and self._shares.freedom + 1 == len(self._shares.unit)

    @property
    def _test(self) -> str:
        return "McNemar's exact test" if self._exact else "a paired t test"
