"""The result of `leaderboard`: aggregate scores, mean ranks, and the tests that papers report."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy
import xarray as xr

from rankdepth.arrays import Floats, Ints, equal_tails
from rankdepth.classical.leaderboard.wording import deciding
from rankdepth.display.text import show_p
from rankdepth.errors import InputError, check_choice, listing
from rankdepth.findings import Caveat, Finding
from rankdepth.ranks import average_ranks, discrete_summary
from rankdepth.results.base import Estimate
from rankdepth.results.scores import ScoresResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Leaderboard(ScoresResult):
    """Each model's aggregate score and mean rank, and tests of their differences."""

    kind = "leaderboard"
    title = "Leaderboard"
    gives_way = True

    @property
    def mean_ranks(self) -> pd.Series:
        """Each model's mean rank over the datasets, best first."""
        values = self._rank_tests["mean_rank"].values
        return pd.Series(values.copy(), self._models, name="mean_rank").sort_values(kind="stable")

    @property
    def places(self) -> pd.Series:
        """Each model's place in the order that the answer gives."""
        return self.mean_ranks.rank().rename("place")

    @property
    def friedman_statistic(self) -> float:
        """Friedman's χ², corrected for ties."""
        return float(self._rank_tests["friedman"])

    @property
    def friedman_p(self) -> float:
        """The p-value of "all models are equally good"."""
        return float(scipy.stats.chi2.sf(self.friedman_statistic, len(self._models) - 1))

    @property
    def critical_difference(self) -> float:
        """The gap in mean rank beyond which Nemenyi's test tells two models apart."""
        return float(self._rank_tests["critical_difference"])

    @property
    def pairs(self) -> pd.DataFrame:
        """For each two models: their gap in mean rank, Nemenyi's verdict, and Wilcoxon's test.

        `p_holm` has Holm's correction over all pairs. Wilcoxon's test is of the raw scores.
        """
        ranks, tests = self.mean_ranks, self._rank_tests
        place = self._models.get_indexer(ranks.index)
        i, j = np.triu_indices(len(ranks), 1)
        table = pd.DataFrame({"model_a": ranks.index[i], "model_b": ranks.index[j]})
        table["rank_gap"] = ranks.to_numpy()[j] - ranks.to_numpy()[i]
        table["nemenyi"] = table["rank_gap"] > self.critical_difference
        for name in ("p_wilcoxon", "p_holm"):
            table[name] = tests[name].values[place[i], place[j]]
        return table.assign(differ=table["p_holm"] <= self.settings["alpha"])

    def summary(self) -> pd.DataFrame:
        """Each model's aggregate scaled score with its 95% bootstrap interval, and its ranks."""
        models, draws = self.group("models"), self.group("bootstrap")["score"].values
        table = pd.DataFrame({"rank": average_ranks(models["score"].values)}, self._models)
        table["score"], (table["low"], table["high"]) = (
            models["score"].values,
            np.quantile(draws, equal_tails(0.95), axis=0),
        )
        return table.assign(mean_rank=self.mean_ranks).sort_values("rank", kind="stable")

    @property
    def answer(self) -> str:
        ranks, alpha, sizes = self.mean_ranks, self.settings["alpha"], self.group("input").sizes
        friedman = f"Friedman's {show_p(self.friedman_p)}"
        over = f"{len(ranks):,} models on {sizes['dataset']:,} datasets"
        if self.friedman_p > alpha:
            return f"The ranks of the {over} show no clear difference ({friedman})."
        best = self.pairs.iloc[: len(ranks) - 1]
        close = best.loc[~best["differ"], "model_b"]
        verdict = (
            f"Wilcoxon's tests with Holm's correction do not tell it from {listing(close)}"
            if len(close)
            else "It differs from every other model by Wilcoxon's tests with Holm's correction"
        )
        return (
            f"{listing(ranks.index[:1])} has the best mean rank, {ranks.iloc[0]:.2f}, of {over} "
            f"({friedman}). {verdict}. Nemenyi's critical difference is "
            f"{self.critical_difference:.2f}."
        )

    @property
    def _leaders_test(self) -> str:
        """Whether the tests bear out the leader, in one sentence."""
        friedman = f"Friedman's {show_p(self.friedman_p)}"
        if self.friedman_p > self.settings["alpha"]:
            return f"The ranks show no clear difference ({friedman})."
        differ = self.pairs["differ"].head(len(self._models) - 1)
        others = "all others" if differ.all() else f"{differ.sum():,} of the {len(differ):,} others"
        return f"Wilcoxon's tests, with Holm's correction, tell it from {others} ({friedman})."

    def _caveats(self) -> list[Finding]:
        n, pairs = self.group("input").sizes["dataset"], len(self.pairs)
        if 2.0 ** (1 - n) * pairs > self.settings["alpha"]:
            said = f"With {n} datasets, no corrected Wilcoxon test can reach significance."
            return [Caveat.NO_POWER(said), *self._deciding()]
        return self._deciding()

    def _deciding(self) -> list[Finding]:
        """The datasets without which another model would have the best mean rank."""
        scores = self.scores
        merit = -average_ranks(scores.scaled[0].T).T
        mean = merit.mean(axis=1)

        def without(dropped: Ints) -> Floats:
            return np.asarray(np.delete(merit, dropped, axis=1).mean(axis=1))

        influence = (merit - mean[:, None]) / merit.shape[1]
        return deciding(scores, self._models, mean, influence, without)

    @property
    def _has_ranks(self) -> bool:
        return "mean_rank" in self.group("models")

    @property
    def _rank_tests(self) -> xr.Dataset:
        if not self._has_ranks:
            raise InputError(
                "Tests of ranks do not hold for folds, or with missing answers. See `pairs`."
            )
        return self.group("models")

    @property
    def methods(self) -> str:
        settings = self.settings
        how = {"trimmed_mean": "25% trimmed mean"}.get(settings["agg"], settings["agg"])
        return (
            f"Models were scored by the {how} of their scaled scores, with 95% percentile "
            f"intervals from {settings['n_bootstrap']:,} resamples of the datasets. Their ranks "
            "within datasets were compared by Friedman's and Nemenyi's tests (Demšar 2006), and "
            "each pair by Wilcoxon's exact signed-rank test with Holm's correction, at "
            f"α = {settings['alpha']:g}."
        )

    def plot(self, *, test: str = "nemenyi") -> "Figure":
        """The critical-difference diagram. `test` is "nemenyi" or "wilcoxon"."""
        from rankdepth.display.leaderboard_figures import difference_figure

        check_choice("test", test, ("nemenyi", "wilcoxon"))
        ranks, nemenyi = self.mean_ranks, test == "nemenyi"
        differ = np.zeros((len(ranks), len(ranks)), bool)
        differ[np.triu_indices(len(ranks), 1)] = self.pairs["nemenyi" if nemenyi else "differ"]
        name = "Nemenyi's test does" if nemenyi else "Wilcoxon's tests with Holm's correction do"
        title = (
            f"{ranks.index[0]} has the best mean rank. Bars join models that {name} not tell apart"
        )
        return difference_figure(title, ranks, differ, self.critical_difference * nemenyi)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.summary(), "pairs": self.pairs}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        return {"figure": self.plot, "wilcoxon": lambda: self.plot(test="wilcoxon")}

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        ranks = average_ranks(self.group("bootstrap")["score"].values)
        return {"rank": Estimate(*discrete_summary(ranks, probability))}

    def _headline(self) -> dict[str, Any]:
        names = ("mean_ranks", "friedman_statistic", "friedman_p", "critical_difference")
        return {name: getattr(self, name) for name in names} | self.tables()
