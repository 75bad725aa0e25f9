"""What every posterior of items' strengths gives: ratings, ranks and effects."""

from abc import abstractmethod
from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, ndtr, ndtri

from rankdepth import limits
from rankdepth.arrays import Bools, Floats, Ints, equal_tails
from rankdepth.classical.elo.runs import ELO_SCALE
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.lineups import Lineups
from rankdepth.display.text import PRINTED_ROWS, show_share
from rankdepth.errors import InputError, check_count, check_number, listing
from rankdepth.inference.density import Effort
from rankdepth.inference.draws import pooled
from rankdepth.inference.fit import Run, fit
from rankdepth.models.ratings import terms
from rankdepth.models.ratings.common_scale import SURE, p_moved, rescaled_gaps
from rankdepth.models.ratings.forecasts import LEARNED, Forecasting
from rankdepth.models.ratings.links import Grades
from rankdepth.models.ratings.predictors import ORDER_EFFECT
from rankdepth.models.ratings.varying import group_strengths
from rankdepth.ranks import discrete_summary, rank_draws, ranks_among
from rankdepth.results.base import Estimate, index_of, summarised
from rankdepth.results.bayes import BayesResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


#: Tables of all pairs, or of all ranks, cover at most this many of the best items.
_MOST_SQUARED = 2000
#: What cross-validation calls a model of the user's.
OWN = "your model"
#: `effects` shows so many elements of a parameter of the user's, and none of these.
_MOST_OWN = 20
_OF_BLOCKS = (
    "coefficient",
    "cut_step",
    "margin_step",
    "scaled_coefficient",
    "step",
    "rater_unit",
    "group_unit",
)
#: From the votes that may be used, to side a's expected score in some rows.
Refit: TypeAlias = Callable[[Comparisons, Ints, np.random.Generator], Floats]


class StrengthResult(Forecasting, BayesResult):
    """The posterior of the items' strengths, and what follows from it."""

    @property
    def strength(self) -> pd.Series:
        """Strengths in log-odds, best first: posterior means from NUTS, or else the mode."""
        return self._best_first(self.group("estimate")["strength"].values.round(9), "strength")

    @property
    def ratings(self) -> pd.Series:
        """The strengths on the Elo scale: a gap means the same expected score as in Elo."""
        return (self.strength * self._points).rename("rating")

    def summary(self, probability: float = 0.9) -> pd.DataFrame:
        """Each item's rating and rank with their intervals, and its probability of being best.

        Ranks are among the contenders: the items that are active, connected and have votes enough.
        Any others come last, with the rank that they would have among those and no `p_best`.
        """
        estimate, rivals = self.group("estimate"), self._contenders
        ratings = self.ratings.loc[self._items].to_numpy()
        low, high = self._bounds(self._draws, probability)
        _, rank_low, rank_high = discrete_summary(self._ranks, probability)
        columns = {
            "rank": ranks_among(ratings, rivals),
            "rating": ratings,
            "low": low,
            "high": high,
        }
        columns |= {"rank_low": rank_low, "rank_high": rank_high, "p_best": self._p_top(1)}
        table = pd.DataFrame(columns | {"votes": estimate["votes"].values}, self._items)
        if estimate["component"].max() > 1:
            table["component"] = estimate["component"].values
            by_component = table.groupby("component")["rating"]
            table["rank_in_component"] = by_component.rank("first", ascending=False).astype(int)
            main = table["component"] == 1
            table["rank_rests_on_prior"] = ~main | (main.mean() <= 0.5)
        if "time_is_date" in self.group("input"):
            table["active"] = self._active
        if not rivals.all():
            table["contender"] = rivals
        return table.iloc[np.lexsort((-ratings, ~rivals))]

    def anchored(self, item: Any, rating: float = 0, probability: float = 0.9) -> pd.DataFrame:
        """`summary` on a scale that gives one item this rating.

        An interval is then that of the gap to this item, whose own has no width.
        """
        (place,), table = self._places([item]), self.summary(probability)
        rating = check_number("rating", rating)
        bounds = self._bounds(self._draws - self._draws[:, [place]], probability) + rating
        low, high = (pd.Series(each, self._items) for each in bounds)
        ratings = table["rating"] - table.at[self._items[place], "rating"] + rating
        return table.assign(rating=ratings, low=low, high=high)

    def p_top(self, k: int = 1) -> pd.Series:
        """Each contender's probability of being among the best k of them."""
        return self._best_first(self._p_top(check_count("k", k)), f"p_top_{k}")

    def rank_probabilities(self) -> pd.DataFrame:
        """P(rank), with a row per contender and a column per rank."""
        items, ranks = self._items[self._contenders], self._ranks[:, self._contenders]
        n, order = len(items), self.ratings.index
        limits.check_limit("probabilities", n * n, limits.DENSE_VALUES, "Use summary or p_top.")
        shares = np.array([np.bincount(own - 1, minlength=n) for own in ranks.T]) / len(ranks)
        table = pd.DataFrame(shares, items, pd.RangeIndex(1, n + 1, name="rank"))
        return table.loc[order[order.isin(items)]]

    def next_pairs(self, count: int = 10) -> pd.DataFrame:
        """The pairs most worth asking next.

        A pair's worth is the information that one vote gives on its gap, times the probability
        that its order is wrong. Each choice counts as asked before the next is made.
        """
        best = np.sort(np.argsort(-self._draws.mean(axis=0))[:_MOST_SQUARED])
        draws, items = self._draws[:, best], self._items[best]
        n, mean, covariance, rows = len(items), draws.mean(axis=0), np.cov(draws.T), []
        gap = np.abs(mean[:, None] - mean)
        information, free = expit(gap) * expit(-gap), np.tri(n, k=-1, dtype=bool)
        for _ in range(min(check_count("count", count, 1, 1000), free.sum())):
            own = np.diag(covariance)
            variance = np.maximum(own[:, None] + own - 2 * covariance, 1e-300)
            wrong = ndtr(-gap / np.sqrt(variance))
            worth = np.where(free, np.log1p(variance * information) / 2 * wrong, -1)
            i, j = np.unravel_index(worth.argmax(), worth.shape)
            free[i, j], change = False, covariance[i] - covariance[j]
            covariance -= np.outer(change, change) / (
                variance[i, j] + 1 / max(information[i, j], 1e-300)
            )
            a, b = (i, j) if mean[i] >= mean[j] else (j, i)
            better = np.mean(draws[:, a] > draws[:, b])
            rows.append((items[a], items[b], better, worth[i, j]))
        return pd.DataFrame(rows, columns=["a", "b", "p_a_stronger", "worth"])

    def group_ratings(self, probability: float = 0.9, *, by: str = "group") -> pd.DataFrame:
        """Each group's, or rater's, ratings with intervals, for the items that it voted on."""
        draws = self._by_cluster(by)
        low, high = np.quantile(draws, equal_tails(probability), axis=1)
        table = pd.DataFrame({"rating": draws.mean(axis=1), "low": low, "high": high})
        table["p_best"] = draws.eq(draws.groupby(level=0).transform("max")).mean(axis=1)
        return table.sort_values([by, "rating"], ascending=[True, False])

    def group_difference(
        self, first: Any, second: Any, probability: float = 0.9, *, by: str = "group"
    ) -> pd.DataFrame:
        """By item, the first group's rating minus the second's, once both have one scale.

        So a group that is only more decisive differs on nothing. The intervals hold for all items
        at once, and an item has `moved` if its interval leaves out 0 and its place differs too.
        """
        draws = self._by_cluster(by)
        for name in (first, second):
            if name not in draws.index.levels[0]:
                raise InputError(f"No {by} {name!r}. There are {listing(draws.index.levels[0])}.")
        one, other = draws.loc[first].align(draws.loc[second], "inner", axis=0)
        if len(one) < 2:
            raise InputError(f"{listing([first, second])} have under two items in common.")
        rng = np.random.default_rng(self.settings["random_seed"])
        gaps = rescaled_gaps(one.to_numpy().T, other.to_numpy().T, rng)
        mean, sd = gaps.mean(axis=0), gaps.std(axis=0)
        farthest = (np.abs(gaps - mean) / np.maximum(sd, 1e-300)).max(axis=1)
        reach = sd * np.quantile(farthest, check_number("probability", probability, 0, 1))
        columns = {"difference": mean, "low": mean - reach, "high": mean + reach}
        table = pd.DataFrame(columns | {"p_higher": (gaps > 0).mean(axis=0)}, one.index)
        placed = p_moved(one.to_numpy().T, other.to_numpy().T, gaps) >= SURE
        return table.assign(moved=(np.abs(mean) > reach) & placed).sort_values("difference")

    def effects(self, probability: float = 0.9) -> pd.DataFrame:
        """The order effect and the coefficients in log-odds, the scales and your own parameters."""
        posterior, estimate = self.group("posterior"), self.group("estimate")
        named: list[Any] = [
            (name, estimate[name], posterior[name])
            for name in (ORDER_EFFECT, "tie", "margin_slope", "scale", "rater_spread", *LEARNED)
            if name in posterior and posterior[name].ndim == 2
        ]
        if "coefficient" in posterior and "covariate" in posterior["coefficient"].dims:
            draws = posterior["coefficient"].transpose("covariate", ...)
            named += zip(index_of(draws["covariate"]), estimate["coefficient"], draws, strict=True)
        if "cut_step" in posterior and isinstance(self._link, Grades):
            cuts = (
                each["cut_step"].cumsum("cut").transpose("cut", ...)
                for each in (estimate, posterior)
            )
            named += [(f"cut[{i}]", *own) for i, own in enumerate(zip(*cuts, strict=True))]
        for name in self._record("free_variables", []):
            if name not in posterior or name in [*(row[0] for row in named), *_OF_BLOCKS]:
                continue
            if not {"item", "rater"} & set((draws := posterior[name]).dims):
                flat = pooled(draws).reshape(len(self._draws), -1).T
                labels = [name] if draws.ndim == 2 else [f"{name}[{i}]" for i in range(len(flat))]
                named += [(n, x.mean(), x) for n, x in zip(labels, flat, strict=True)][:_MOST_OWN]
        rows = [
            (name, float(value), float(draws.std()), *np.quantile(draws, equal_tails(probability)))
            for name, value, draws in named
        ]
        learned = ["scale", *LEARNED] if "memory" in estimate else LEARNED
        for name in (n for n in learned if n in estimate and n not in posterior):
            value, error = float(estimate[name]), float(estimate.get(f"{name}_log_sd", np.nan))
            bounds = value * np.exp(error * ndtri(equal_tails(probability)))
            rows.append((name, value, value * error, *bounds))
        return pd.DataFrame(rows, columns=["effect", "estimate", "sd", "low", "high"]).set_index(
            "effect"
        )

    @property
    def heading(self) -> str:
        terms = {"drift": "drift", "varies_by": "tastes"}
        extras = [word for option, word in terms.items() if self.settings.get(option)]
        return f"{self.title} with {' and '.join(extras)}" if extras else self.title

    def plot(self) -> "Figure":
        """The ratings with their 90% intervals."""
        from rankdepth.display.pairwise_figures import ratings_figure

        table = self.summary()
        table = table.head(self._contenders.sum())
        title = (
            f"{table.index[0]} rates highest of {len(table):,} (probability of being best: "
            f"{show_share(table['p_best'].iloc[0])})"
        )
        return ratings_figure(title, table, f"{self.title} rating, with 90% intervals")

    def plot_ranks(self) -> "Figure":
        """Each item's probability of each rank."""
        from rankdepth.display.pairwise_figures import rank_figure

        table = self.summary().head(self._contenders.sum())
        width = np.median(table["rank_high"] - table["rank_low"] + 1)
        title = f"A typical item's 90% interval spans {width:.0f} of the {len(table):,} ranks"
        return rank_figure(title, self.rank_probabilities())

    def printed_tables(self) -> dict[str, pd.DataFrame]:
        table = self.summary()
        shown = table.head(PRINTED_ROWS)
        # These columns mark the exceptions, and say nothing where the rows hold none.
        idle = [name for name in ("active", "contender") if name in shown and shown[name].all()]
        if "component" in shown and not shown["rank_rests_on_prior"].any():
            idle += ["component", "rank_in_component", "rank_rests_on_prior"]
        return {"": table.drop(columns=idle)}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        ranks = {"ranks": self.plot_ranks} if len(self._items) <= _MOST_SQUARED else {}
        return {"figure": self.plot, **ranks}

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        ranks = summarised(rank_draws(self._draws).astype(float), probability)
        return super().estimates(probability, names) | {"rank": ranks._replace(labels=self._items)}

    @property
    def _answer_draws(self) -> Floats:
        return self._draws[:, np.argsort(-self._draws.mean(axis=0))[:_MOST_SQUARED]]

    def _headline(self) -> dict[str, Any]:
        return {"ratings": self.ratings, **self.tables()}

    def _bounds(self, draws: Floats, probability: float) -> Floats:
        return np.asarray(np.quantile(draws, equal_tails(probability), axis=0) * self._points)

    def _p_top(self, k: int) -> Floats:
        return np.where(self._contenders, (self._ranks <= k).mean(axis=0), np.nan)

    @property
    def _fitted_tastes(self) -> list[str]:
        """Those of "rater" and "group" whose tastes the posterior holds."""
        marginal = self.settings.get("marginal", ())
        return [name for name in self.settings.get("varies_by", ()) if name not in marginal]

    @cached_property
    def _ranks(self) -> Ints:
        return ranks_among(self._draws, self._contenders)

    @property
    def _points(self) -> float:
        """Rating points per unit of strength. A fit of an earlier release keeps its own scale."""
        return float(self.group("estimate").get("points", ELO_SCALE))

    def _points_within(self, by: str) -> float:
        """`_points` for the votes of one rater, or of one group."""
        estimate = self.group("estimate")
        return float(estimate.get(f"{by}_points", estimate.get("points_within", self._points)))

    def _by_cluster(self, by: str) -> pd.DataFrame:
        if by in self.settings.get("marginal", ()):
            raise InputError(
                f"This fit allows for each {by}'s tastes without estimating them. To sample them, "
                'which may take minutes, use --fit nuts (method="nuts").'
            )
        if by not in self._fitted_tastes:
            raise InputError(f"This fit has no tastes by {by}. Fit it with varies_by={by!r}.")
        draws = group_strengths(self.group("posterior"), self.group("constant_data"), by)
        cluster, item = (draws.index.get_level_values(i) for i in range(2))
        labels = [self._cluster_labels(by)[cluster], self._items[item]]
        return draws.set_axis(pd.MultiIndex.from_arrays(labels)) * self._points_within(by)

    @abstractmethod
    def _cluster_labels(self, by: str) -> pd.Index:
        """The raters, or the groups, in the order of their numbers."""

    @abstractmethod
    def _refits(self, forwards: bool) -> dict[str, Refit]:
        """The models that cross-validation fits, by name."""

    @cached_property
    def _contenders(self) -> Bools:
        """The items that are connected, active and have votes enough, if two or more are."""
        estimate = self.group("estimate")
        votes, main = estimate["votes"].values, estimate["component"].values == 1
        known = self._active & (votes >= np.median(votes) / 10) & (main | (main.mean() <= 0.5))
        return known if known.sum() > 1 else np.ones(len(votes), bool)

    @property
    def _active(self) -> Bools:
        return (
            self.votes.active
            if "time_is_date" in self.group("input")
            else np.ones(len(self._items), bool)
        )


def short_sample(model: Any, rng: np.random.Generator) -> xr.Dataset:
    """Draws enough for a mean prediction."""
    return fit(model, Run([Effort(150, 200, 2, 0.85)], 0, rng), "model").posterior


def by_strength(
    function: Any, data: Any, votes: Comparisons, rows: Ints, rng: np.random.Generator
) -> Floats:
    """Side a's expected score in some rows, by the logistic link, from a model of `data`."""
    strength = short_sample(function(data), rng)["strength"]
    places = pd.Index(strength["item"].values).astype(str).get_indexer(votes.items.astype(str))
    # An item with no votes left is taken to be average.
    draws = np.where(places < 0, 0, pooled(strength)[:, places])
    term = terms.strengths(Lineups.of(votes.a[rows], votes.b[rows]), len(votes.items))
    return np.asarray(expit(term.gap(draws)).mean(axis=0))
