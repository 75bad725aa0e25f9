"""The result of `leaderboard` on questions or folds, where models are compared by their means."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from rankdepth.arrays import Floats, Ints
from rankdepth.classical.leaderboard import wording
from rankdepth.classical.leaderboard.means import Means
from rankdepth.classical.leaderboard.result import Leaderboard
from rankdepth.classical.leaderboard.wilcoxon import holm
from rankdepth.display.text import paragraph, show_p
from rankdepth.errors import counted, listing
from rankdepth.findings import Finding
from rankdepth.ranks import average_ranks, discrete_summary
from rankdepth.results.base import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class QuestionLeaderboard(Leaderboard):
    """Each model's mean over the questions, and tests of their differences."""

    kind = "question_leaderboard"

    @property
    def pairs(self) -> pd.DataFrame:
        """For each two models: the difference with its 95% interval, and its tests.

        `p_holm` corrects McNemar's test where that holds: for right or wrong, on the same
        independent questions. Otherwise it corrects the t test, `p_paired`.
        """
        if self._has_ranks:
            table = super().pairs.drop(columns=["p_holm", "differ"])
        else:
            order = self.summary().index
            i, j = np.triu_indices(len(order), 1)
            table = pd.DataFrame({"model_a": order[i], "model_b": order[j]})
        a, b = (self._models.get_indexer(table[name]) for name in ("model_a", "model_b"))
        table = table.join(self._means.paired(a, b, 0.95))
        if self._binary:
            score = self.group("input")["score"].values[0]
            table = table.join(mcnemar(score if self._means.sign > 0 else 1 - score, a, b))
        table["p_holm"] = holm(table[self._p_column].to_numpy())
        first = ["model_a", "model_b", "difference", "low", "high"]
        table = table[[*first, *table.columns.drop(first)]]
        return table.assign(differ=table["p_holm"] <= self.settings["alpha"])

    def summary(self) -> pd.DataFrame:
        """Each model's mean and rank, with 95% intervals. Too few scores get no rank."""
        means = self._means
        table = pd.DataFrame({"score": means.mean}, self._models)
        table["low"], table["high"] = means.interval(0.95)
        resampled = self.group("bootstrap")["score"].values[:, means.contenders]
        _, low, high = discrete_summary(average_ranks(means.sign * resampled), 0.95)
        ranks = pd.DataFrame(
            {"rank_low": np.floor(low), "rank_high": np.ceil(high)}, self._models[means.contenders]
        )
        rank = pd.Series(average_ranks(means.sign * means.mean[means.contenders]), ranks.index)
        table.insert(0, "rank", rank)
        table = table.join(ranks)
        table = table.assign(mean_rank=self.mean_ranks) if self._has_ranks else table
        return table.sort_values("rank", kind="stable")

    @property
    def places(self) -> pd.Series:
        return self.summary()["rank"].rename("place")

    @property
    def answer(self) -> str:
        table = self.summary()
        scores = self.scores
        means = self._means
        best, second = self._models.get_indexer(table.index[:2])
        lead = table.iloc[0]
        score, low, high = (wording.show_score(scores, lead[x]) for x in ("score", "low", "high"))
        basis = "on" if means.n_scores[best] == len(means.unit) else "as estimated from"
        said = (
            f"{wording.leads(scores, means, best)}, with {score} {basis} "
            f"{counted(means.n_scores[best], scores.unit)} (95% interval {low} to {high})."
        )
        if len(means.leaders) > 1 or not means.contenders[second]:
            return said
        own = self._against_leader
        order = np.array([best, second][:: means.sign])
        gap = means.paired(order[:1], order[1:], 0.95).iloc[0]
        shown = wording.show_gap(scores, gap["difference"], gap["low"], gap["high"], 0.95)
        close = own.index[~own["differ"]]
        verdict = (
            f"cannot be told from {listing(close)}" if len(close) else "differs from all others"
        )
        return (
            f"{said} It leads {listing(own.index[:1])} by {shown}. By {self._test}, "
            f"{show_p(own[self._p_column].iloc[0])}. With Holm's correction for all pairs, it "
            f"{verdict}."
        )

    @property
    def _against_leader(self) -> pd.DataFrame:
        """The leader's rows of `pairs`, by the other model, best first."""
        order, pairs = self.summary().index, self.pairs.set_index(["model_a", "model_b"])
        return pd.concat([pairs, pairs.swaplevel()]).sort_index().loc[order[0]].loc[order[1:]]

    @property
    def _leaders_test(self) -> str:
        if len(self._means.leaders) > 1 or self._means.contenders.sum() < 2:
            return ""
        p = self._against_leader[self._p_column].iloc[0]
        return f"By {self._test}, its lead over the second has {show_p(p)}."

    def _caveats(self) -> list[Finding]:
        scores, means = self.scores, self._means
        return wording.gap_caveats(scores, means) + wording.deciding_by_mean(scores, means)

    @property
    def methods(self) -> str:
        scores, means = self.scores, self._means
        return paragraph(
            f"Models were scored by their {wording.quantity(scores)} over the {scores.unit}s, with "
            f"{'Wilson' if means.of_shares else 'Student'}'s 95% intervals.",
            wording.gaps(means),
            wording.cuts(means, self.summary()),
            f"Each pair was compared by {self._test} with Holm's correction, at "
            f"α = {self.settings['alpha']:g}.",
            wording.sampled_from(scores, means),
        )

    def plot(self, *, test: str | None = None) -> "Figure":
        """The means with their intervals. A `test` gives the critical-difference diagram."""
        from rankdepth.display.pairwise_figures import ratings_figure

        if test:
            return super().plot(test=test)
        table = self.summary().rename(columns={"score": "rating"})
        title = wording.leads(self.scores, self._means, self._means.leaders[0])
        return ratings_figure(title, table, f"{wording.quantity(self.scores)}, with 95% intervals")

    def tables(self) -> dict[str, pd.DataFrame]:
        cells = self.group("input")
        if "within" not in cells:
            return super().tables()
        table = pd.DataFrame(cells["score"].values[0].T, columns=cells["model"].values)
        grouped = table.groupby(cells["within"].values).mean().rename_axis("dataset")
        by_dataset = grouped.rename_axis(columns="model").stack().to_frame("score")
        return super().tables() | {"datasets": by_dataset}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        return {"figure": self.plot}

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        means = self._means
        resampled = self.group("bootstrap")["score"].values
        low, high = means.interval(probability)
        return {
            "rank": Estimate(*discrete_summary(average_ranks(means.sign * resampled), probability)),
            "score": Estimate(means.mean, low, high, labels=self._models),
        }

    def _headline(self) -> dict[str, Any]:
        return super()._headline() if self._has_ranks else dict(self.tables())

    @cached_property
    def _means(self) -> Means:
        return Means.of(self.scores)

    @cached_property
    def _binary(self) -> bool:
        return self._means.of_shares and not (self.group("input")["score"].values % 1).any()

    @property
    def _p_column(self) -> str:
        independent = self._means.n_units == len(self._means.unit)
        return "p_mcnemar" if self._binary and independent else "p_paired"

    @property
    def _test(self) -> str:
        if self._p_column == "p_mcnemar":
            return "McNemar's exact test"
        return "a paired t test" if self._has_ranks else "a t test that pairs any shared questions"


class FoldLeaderboard(QuestionLeaderboard):
    """Each model's mean over the folds of one dataset, and corrected tests of their differences."""

    kind = "fold_leaderboard"

    @property
    def _test(self) -> str:
        return "Nadeau and Bengio's corrected t test"


def mcnemar(right: Floats, a: Ints, b: Ints) -> pd.DataFrame:
    """The questions that only one of two models got right, and McNemar's exact p."""
    only = np.rint(right @ (1 - right).T).astype(np.int64)
    first, second = only[a, b], only[b, a]
    p = np.minimum(2 * bdtr(np.minimum(first, second), first + second, 0.5), 1)
    return pd.DataFrame({"only_a": first, "only_b": second, "p_mcnemar": p})
