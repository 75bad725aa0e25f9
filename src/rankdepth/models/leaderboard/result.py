"""The result of `bayes_leaderboard`, and its comparison with the classical one."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, equal_tails
from rankdepth.classical.leaderboard import wording
from rankdepth.classical.leaderboard.means import Means
from rankdepth.classical.leaderboard.result import Leaderboard
from rankdepth.data.scores import Scores
from rankdepth.display.text import paragraph, show_share
from rankdepth.errors import InputError, check_number, counted, listing
from rankdepth.findings import Finding
from rankdepth.inference.draws import pooled
from rankdepth.inference.priors import from_tables
from rankdepth.models.leaderboard.model import LEADERBOARD_PRIORS, Board, model_of
from rankdepth.ranks import discrete_summary, rank_draws
from rankdepth.results.base import Estimate, check_same_input, summarised
from rankdepth.results.bayes import BayesResult, check_table
from rankdepth.results.scores import ScoresResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The table of pairs covers this many of the best models.
_MOST_PAIRED = 100
#: The predictive check looks at the means of at most so many parts of the scores.
_PARTS = 30
#: The answer names the leader's relatives if they have this much of the chance of being best.
_NOTABLE = 0.15


class BayesLeaderboard(ScoresResult, BayesResult):
    """The posterior of each model's mean score, and of its rank."""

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

        `margin` is in the units of `score`. By default it is the fit's.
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
        order = np.argsort(-self._merit.mean(axis=0))[:_MOST_PAIRED]
        a, b = (order[each] for each in np.triu_indices(len(order), 1))
        gaps, margin = self._draws[:, a] - self._draws[:, b], self.settings["margin"]
        low, high = self._gap_interval(gaps)
        sides = {
            "p_better": self._means.sign * gaps > margin,
            "p_equal": np.abs(gaps) <= margin,
            "p_worse": self._means.sign * gaps < -margin,
        }
        names = pd.DataFrame({"model_a": self._models[a], "model_b": self._models[b]})
        table = names.assign(**{name: each.mean(axis=0) for name, each in sides.items()})
        return table.assign(difference=gaps.mean(axis=0), low=low, high=high)

    @property
    def alike(self) -> list[tuple[Any, Any]]:
        """The pairs of models whose scores on datasets move together, as checkpoints' do."""
        return [(self._models[a], self._models[b]) for a, b in self._record("alike", [])]

    def summary(self, probability: float = 0.9) -> pd.DataFrame:
        """Each model's score and rank with their intervals, and its probability of being best."""
        means, score = self._means, self._draws.mean(axis=0)
        # Mirrored draws around 0 leave a remainder of rounding.
        score = np.where(abs(score) > 1e-12 * self._draws.std(axis=0), score, 0)
        table = pd.DataFrame({"score": score}, self._models)
        ends = np.quantile(self._draws, equal_tails(probability), axis=0)
        table["low"], table["high"] = np.clip(ends, *self._bounds)
        merit, models = self._merit[:, means.contenders], self._models[means.contenders]
        ranks = rank_draws(merit)
        places = pd.DataFrame({"rank": rank_draws(merit.mean(axis=0))}, models)
        if not self.has_own_model:
            # Only chance in the draws orders two models with equal means.
            places = places.groupby(means.mean[means.contenders]).transform("min")
        _, places["rank_low"], places["rank_high"] = discrete_summary(ranks, probability)
        places["p_best"] = (ranks == 1).mean(axis=0)
        columns = ["rank", *table.columns, *places.columns[1:]]
        return table.join(places)[columns].sort_values("rank", kind="stable")

    @property
    def answer(self) -> str:
        table, scores, means = self.summary(), self.scores, self._means
        (best, second), lead = self._models.get_indexer(table.index[:2]), table.iloc[0]
        score, low, high = (wording.show_score(scores, lead[x]) for x in ("score", "low", "high"))
        said = [
            f"{wording.leads(scores, means, best)}: an estimated {score} (90% interval {low} to "
            f"{high}), from {counted(means.n_scores[best], scores.unit)}."
        ]
        if table["rank"].iloc[1] > 1:
            gap = self._merit[:, best] - self._merit[:, second]
            least, most = self._gap_interval(gap)
            shown = wording.show_gap(scores, gap.mean(), least, most, 0.9)
            said += [
                f"Its probability of truly being best is {show_share(lead['p_best'])}.",
                self._family(table),
                f"Its lead over {listing(table.index[1:2])} is {shown}.",
            ]
        if scores.unit == "fold":
            said.append(wording.sampled_from(scores, means))
        return paragraph(*said)

    @property
    def details(self) -> str:
        table, said = self.summary(), []
        rivals = table.index[1:][table["p_best"].iloc[1:] >= 0.05]
        if len(rivals) and table["rank"].iloc[1] > 1:
            said.append(f"The best could also be {listing(rivals, 4)}.")
        if self.scores.unit != "fold":
            said.append(wording.sampled_from(self.scores, self._means))
        return paragraph(*said)

    def _family(self, table: pd.DataFrame) -> str:
        """The leader's relatives share its chance of being best, so this gives their sum."""
        family = {table.index[0]}
        while linked := [pair for pair in self.alike if len(family.intersection(pair)) == 1]:
            family.update(*linked)
        own = table["p_best"][table.index.isin(family)]
        if own.iloc[1:].sum() < _NOTABLE:
            return ""
        return (
            f"Its scores move together with those of {listing(own.index[1:], 3)}, and the best is "
            f"among these with a probability of {show_share(own.sum())}."
        )

    def _caveats(self) -> list[Finding]:
        scores, means = self.scores, self._means
        same_leader = self.summary().index[0] == self._models[means.leaders[0]]
        deciding = wording.deciding_by_mean(scores, means) if same_leader else []
        return wording.gap_caveats(scores, means) + deciding

    @property
    def methods(self) -> str:
        scores, means = self.scores, self._means
        scale = " on the arcsine scale" if means.of_shares else ""
        corrected = ""
        if scores.unit == "fold":
            corrected = ", corrected for the overlap of folds (Corani and Benavoli 2015)"
        model = paragraph(
            f"Each model's {wording.quantity(scores)} had a multivariate t posterior{scale}, with "
            f"the covariance that the {scores.unit}s showed{corrected}, and no pooling over "
            "models.",
            wording.gaps(means),
            wording.cuts(means, self.summary()),
            wording.sampled_from(scores, means),
        )
        model = self._own_model_sentence() if self.has_own_model else self._record("model", model)
        return f"{model} {self._sampled_by()}"

    def plot(self) -> "Figure":
        """The scores with their 90% intervals."""
        from rankdepth.display.pairwise_figures import ratings_figure

        table = self.summary().rename(columns={"score": "rating"})
        title = wording.leads(self.scores, self._means, self._models.get_indexer(table.index)[0])
        if table["rank"].iloc[1] > 1:
            title += f" (probability of being best: {show_share(table['p_best'].iloc[0])})"
        return ratings_figure(title, table, f"{wording.quantity(self.scores)}, with 90% intervals")

    def predictive_check(self) -> pd.DataFrame:
        """Whether the leader's scores, and its leads over the second, scatter as normal ones do.

        The intervals need that only where there are few scores.
        """
        if self.has_own_model:
            return super().predictive_check()
        best, second = self._means.table[self._models.get_indexer(self.summary().index[:2])]
        rng, rows = np.random.default_rng(self.settings["random_seed"]), {}
        for name, own in {"the leader's scores": best, "its leads": best - second}.items():
            if len(own := own[~np.isnan(own)]) > 2 and np.ptp(own) > 1e-12:
                # What matters of many scores is the skewness of their mean, so they are pooled.
                parts = np.array_split(rng.permutation(own), min(len(own), _PARTS))
                sets = np.vstack([list(map(np.mean, parts)), rng.normal(size=(1000, len(parts)))])
                off = sets - sets.mean(axis=1, keepdims=True)
                skewness = (off**3).mean(axis=1) / np.maximum(off.std(axis=1), 1e-12) ** 3
                rows[f"skewness of {name}"] = skewness[0], skewness[1:]
        return check_table(rows)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.summary(), "pairs": self.pairs}

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        ranks = summarised(rank_draws(self._merit).astype(float), probability)
        return super().estimates(probability, names) | {"rank": ranks._replace(labels=self._models)}

    def _headline(self) -> dict[str, Any]:
        return {"p_best": self.p_best, **self.tables()}

    def _gap(self, first: Any, second: Any) -> Floats:
        names = list(map(str, self._models))
        if unknown := [name for name in (first, second) if str(name) not in names]:
            raise InputError(f"No model {listing(unknown)}. There are {listing(names, 20)}.")
        return self._merit[:, names.index(str(first))] - self._merit[:, names.index(str(second))]

    def _gap_interval(self, gaps: Floats) -> Floats:
        most = np.ptp(self._bounds)
        return np.asarray(np.clip(np.quantile(gaps, equal_tails(0.9), axis=0), -most, most))

    @property
    def _bounds(self) -> tuple[float, float]:
        """Where an interval ends at the latest. A user's model has a scale of its own."""
        return (-np.inf, np.inf) if self.has_own_model else self._means.scale.bounds

    @property
    def _answer_draws(self) -> Floats:
        return np.asarray(self._draws - self._draws.mean(axis=-1, keepdims=True))

    @property
    def _source(self) -> Scores:
        return self.scores

    def _build_model(self) -> Any:
        if self._record("model", None):
            raise InputError("This fit is of an earlier release's model, which is now gone. Refit.")
        return model_of(Board.of(self.scores), from_tables(LEADERBOARD_PRIORS, self.priors))

    @cached_property
    def _means(self) -> Means:
        return Means.of(self.scores)

    @property
    def _merit(self) -> Floats:
        """The draws, with the higher the better."""
        return self._means.sign * self._draws

    @cached_property
    def _draws(self) -> Floats:
        return pooled(self.group("posterior")["score"])


class BayesQuestionLeaderboard(BayesLeaderboard):
    """The same for results question by question."""

    kind = "bayes_question_leaderboard"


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
        table, test = self.table, self._record("test", "")
        ours, theirs = table.index[0], table["place"].idxmin()
        if table["place"][theirs] == table["place"][ours]:
            by = "mean rank" if self._by_rank else "the observed means"
            return paragraph(f"By {by} the leader is the same.", test)
        by, reason = "the observed means", "which says how sure it is"
        if self._by_rank:
            by, reason = "mean rank", "since ranks ignore the size of a lead"
        return (
            f"{listing([theirs])} leads by {by}, and {listing([ours])} by score. Believe the "
            f"Bayesian order, {reason}."
        )

    @property
    def details(self) -> str:
        if not len(outside := self.table.query("outside").index):
            return f"Every model's {self._place} lies within its Bayesian rank interval."
        return (
            f"The {self._place} lies outside the Bayesian rank interval for "
            f"{counted(len(outside), 'model')}: {listing(outside)}."
        )

    @property
    def _by_rank(self) -> bool:
        return self.settings.get("place", "mean rank") == "mean rank"

    @property
    def _place(self) -> str:
        return "place by mean rank" if self._by_rank else "observed place"

    @property
    def methods(self) -> str:
        return ""

    def plot(self) -> "Figure":
        """Each model's classical place, over its Bayesian rank interval."""
        from rankdepth.display.pairwise_figures import ratings_figure

        names = {"place": "rating", "rank_low": "low", "rank_high": "high"}
        outside = f"{self.table['outside'].sum()} of {self.table['rank'].count()}"
        title = f"For {outside} models, the {self._place} lies outside the Bayesian interval"
        label = f"{self._place}, over the Bayesian 90% interval of the rank"
        figure = ratings_figure(title, self.table.dropna().rename(columns=names), label)
        figure.axes[0].locator_params(axis="x", integer=True)
        return figure

    def _headline(self) -> dict[str, Any]:
        return {"table": self.table}


def compare_leaderboards(classical: Leaderboard, bayes: BayesLeaderboard) -> LeaderboardComparison:
    """Set the two results on the same scores side by side."""
    check_same_input(classical, bayes)
    table = bayes.summary()[["rank", "rank_low", "rank_high", "p_best"]]
    table = table.join(classical.summary().filter(["mean_rank"])).assign(place=classical.places)
    table["outside"] = (table["place"] < table["rank_low"] - 0.5) | (
        table["place"] > table["rank_high"] + 0.5
    )
    scores = bayes.scores
    columns = {name: ("model", own.to_numpy()) for name, own in table.loc[scores.models].items()}
    group = xr.Dataset(columns, {"model": scores.cells["model"].values})
    settings = {"place": "mean rank" if scores.unit == "dataset" else "mean"}
    records: dict[str, Any] = {"unsound": bayes.unsound, "test": classical._leaders_test}
    return LeaderboardComparison.build(scores, {"models": group}, settings, **records)


LeaderboardComparison.compares = Leaderboard, BayesLeaderboard, compare_leaderboards
