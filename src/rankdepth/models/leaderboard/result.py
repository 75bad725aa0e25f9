"""The result of `bayes_leaderboard`, and its comparison with the classical one."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, equal_tails
from rankdepth.classical.leaderboard.result import Leaderboard
from rankdepth.data.scores import Scores
from rankdepth.display.text import show_share
from rankdepth.errors import InputError, check_number, counted, listing
from rankdepth.inference.draws import pooled
from rankdepth.models.leaderboard.model import both_scales, model_of, table_of
from rankdepth.ranks import discrete_summary, rank_draws
from rankdepth.results.base import Estimate, check_same_input, summarised
from rankdepth.results.bayes import BayesResult
from rankdepth.results.scores import ScoresResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The table of pairs covers this many of the best models.
_MOST_PAIRED = 100


class BayesLeaderboard(ScoresResult, BayesResult):
    """The posterior of each model's typical scaled score, and of its rank."""

    kind = "bayes_leaderboard"
    short_name = "bayes"
    title = "Bayesian leaderboard"

    @property
    def p_best(self) -> pd.Series:
        """Each model's probability of being the best."""
        return self.summary()["p_best"]

    def p_better(self, first: Any, second: Any, *, margin: float = 0.0) -> float:
        """The probability that the first model beats the second, by more than any `margin`."""
        return float(self.difference(first, second, margin=margin)["better"])

    def difference(self, first: Any, second: Any, *, margin: float | None = None) -> pd.Series:
        """The probabilities that the first is better, practically equal, and worse.

        `margin` is in scaled score. By default it is the fit's.
        """
        margin = (
            self.settings["margin"] if margin is None else check_number("margin", margin, -1e-300)
        )
        gap = self._gap(first, second)
        shares = np.mean([gap > margin, np.abs(gap) <= margin, gap < -margin], axis=1)
        return pd.Series(shares, ["better", "equal", "worse"])

    @property
    def pairs(self) -> pd.DataFrame:
        """For each two models: the chances of `difference`, and the gap with its 90% interval."""
        order = np.argsort(-self._draws.mean(axis=0))[:_MOST_PAIRED]
        a, b = (order[each] for each in np.triu_indices(len(order), 1))
        gaps, margin = self._draws[:, a] - self._draws[:, b], self.settings["margin"]
        low, high = np.quantile(gaps, equal_tails(0.9), axis=0)
        sides = {
            "p_better": gaps > margin,
            "p_equal": np.abs(gaps) <= margin,
            "p_worse": gaps < -margin,
        }
        names = pd.DataFrame({"model_a": self._models[a], "model_b": self._models[b]})
        table = names.assign(**{name: each.mean(axis=0) for name, each in sides.items()})
        return table.assign(difference=gaps.mean(axis=0), low=low, high=high)

    @property
    def alike(self) -> list[tuple[Any, Any]]:
        """The pairs of models whose scores move together, and whose gaps were modelled as such."""
        return [(self._models[a], self._models[b]) for a, b in self._record("alike", [])]

    def summary(self, probability: float = 0.9) -> pd.DataFrame:
        """Each model's score and rank with their intervals, and its probability of being best."""
        ranks, score = rank_draws(self._draws), self._draws.mean(axis=0)
        table = pd.DataFrame({"rank": rank_draws(score), "score": score}, self._models)
        table["low"], table["high"] = np.quantile(self._draws, equal_tails(probability), axis=0)
        _, table["rank_low"], table["rank_high"] = discrete_summary(ranks, probability)
        return table.assign(p_best=(ranks == 1).mean(axis=0)).sort_values("rank")

    @property
    def answer(self) -> str:
        table = self.summary()
        better, equal, worse = map(show_share, self.difference(*table.index[:2]))
        alike = (f"{listing([a])} with {listing([b])}" for a, b in self.alike[:3])
        together = " Some models' scores move together, which sharpens their gaps: " + ", ".join(
            alike
        )
        together += ", and others." if len(self.alike) > 3 else "."
        return (
            f"{listing(table.index[:1])} has the highest typical score of the {len(table):,} "
            "models, and its probability of truly being best is "
            f"{show_share(table['p_best'].iloc[0])}. {self._rivals}The probability that it beats "
            f"{listing(table.index[1:2])} by more than {self.settings['margin']:g} in scaled "
            f"score is {better}. The probability that the two are closer than that is {equal}, "
            f"and that it trails by more is {worse}.{together * bool(self.alike)}"
        )

    @property
    def methods(self) -> str:
        model = (
            "Scaled scores were modelled with hierarchical effects of model and dataset, and "
            "Student's t residuals that included the variance between seeds."
        )
        model += (
            " A model whose scores moved with another's was modelled by its gaps to that one."
            * bool(self.alike)
        )
        return f"{self._own_model_sentence() if self.has_own_model else model} {self._sampled_by()}"

    def plot(self) -> "Figure":
        """The typical scores with their 90% intervals."""
        return self._figure("typical scaled score")

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.summary(), "pairs": self.pairs}

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        ranks = summarised(rank_draws(self._draws).astype(float), probability)
        return super().estimates(probability, names) | {"rank": ranks._replace(labels=self._models)}

    def _headline(self) -> dict[str, Any]:
        return {"p_best": self.p_best, **self.tables()}

    def _figure(self, label: str) -> "Figure":
        from rankdepth.display.pairwise_figures import ratings_figure

        table = self.summary().rename(columns={"score": "rating"})
        share = show_share(table["p_best"].iloc[0])
        title = f"{table.index[0]} scores highest (probability of being best: {share})"
        return ratings_figure(title, table, f"{label}, with 90% intervals")

    def _gap(self, first: Any, second: Any) -> Floats:
        names = list(map(str, self._models))
        if unknown := [name for name in (first, second) if str(name) not in names]:
            raise InputError(f"No model {listing(unknown)}. There are {listing(names, 20)}.")
        return self._draws[:, names.index(str(first))] - self._draws[:, names.index(str(second))]

    @property
    def _rivals(self) -> str:
        chances = self.p_best.iloc[1:]
        rivals = chances.index[chances >= 0.05]
        return f"The best could also be {listing(rivals, 4)}. " * bool(len(rivals))

    @property
    def _answer_draws(self) -> Floats:
        return np.asarray(self._draws - self._draws.mean(axis=-1, keepdims=True))

    @property
    def _source(self) -> Scores:
        return self.scores

    def _build_model(self) -> Any:
        return model_of(table_of(self.scores, self.priors, self._record("alike", [])))

    def _free_variables(self) -> dict[str, xr.DataArray]:
        return both_scales(self.group("posterior"))

    @cached_property
    def _draws(self) -> Floats:
        return pooled(self.group("posterior")["score"])


class LeaderboardComparison(ScoresResult):
    """The classical ranks beside the Bayesian rank intervals."""

    kind = "leaderboard_comparison"
    short_name = "comparison"
    title = "Classical against Bayesian"

    @property
    def table(self) -> pd.DataFrame:
        """Both ranks, and whether the classical one lies `outside` the 90% interval."""
        return self.group("models").to_dataframe().set_axis(self._models).sort_values("rank")

    def summary(self) -> pd.DataFrame:
        """The same as `table`."""
        return self.table

    @property
    def answer(self) -> str:
        table = self.table
        outside, ours, theirs = (
            table.query("outside").index,
            table.index[0],
            table["place"].idxmin(),
        )
        said = (
            "The place by mean rank lies outside the Bayesian rank interval for "
            f"{counted(len(outside), 'model')}: {listing(outside)}."
            if len(outside)
            else "Every model's place by mean rank lies within its Bayesian rank interval."
        )
        if table["place"][theirs] < table["place"][ours]:
            said = f"{listing([theirs])} leads by mean rank, and {listing([ours])} by score. {said}"
        elif outside.empty:
            return said
        return f"{said} Believe the Bayesian order, since ranks ignore the size of a lead."

    @property
    def methods(self) -> str:
        return ""

    def plot(self) -> "Figure":
        """Each model's place by mean rank, over its Bayesian rank interval."""
        from rankdepth.display.pairwise_figures import ratings_figure

        names = {"place": "rating", "rank_low": "low", "rank_high": "high"}
        outside = f"{self.table['outside'].sum()} of {len(self._models)}"
        title = f"{outside} places by mean rank lie outside their Bayesian interval"
        label = "place by mean rank, over the Bayesian 90% interval of the rank"
        return ratings_figure(title, self.table.rename(columns=names), label)

    def _headline(self) -> dict[str, Any]:
        return {"table": self.table}


def compare_leaderboards(classical: Leaderboard, bayes: BayesLeaderboard) -> LeaderboardComparison:
    """Set the two results on the same scores side by side."""
    check_same_input(classical, bayes)
    table = bayes.summary()[["rank", "rank_low", "rank_high", "p_best"]]
    table = table.assign(mean_rank=classical.mean_ranks, place=classical.mean_ranks.rank())
    table["outside"] = ~table["place"].between(table["rank_low"] - 0.5, table["rank_high"] + 0.5)
    scores = bayes.scores
    columns = {name: ("model", own.to_numpy()) for name, own in table.loc[scores.models].items()}
    group = xr.Dataset(columns, {"model": scores.cells["model"].values})
    return LeaderboardComparison.build(scores, {"models": group}, {}, unsound=bayes.unsound)


LeaderboardComparison.compares = Leaderboard, BayesLeaderboard, compare_leaderboards
