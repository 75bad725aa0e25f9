"""The result of `bradley_terry`."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, ndtr

from rankdepth.arrays import Floats, Ints, equal_tails
from rankdepth.data.comparisons import Comparisons
from rankdepth.display.text import show_share
from rankdepth.errors import InputError, check_choice, check_count, listing, warn
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.sampling import pooled
from rankdepth.pairwise.bradley_terry.checks import vote_check, vote_log_likelihood
from rankdepth.pairwise.bradley_terry.model import model_of, outcome_probabilities
from rankdepth.pairwise.bradley_terry.posterior import free_variables, name_terms
from rankdepth.pairwise.bradley_terry.spec import ORDER_EFFECT, PairwiseSpec, pairwise_spec
from rankdepth.pairwise.elo.runs import ELO_SCALE
from rankdepth.pairwise.result import VotesResult
from rankdepth.ranks import discrete_summary, rank_draws
from rankdepth.results.base import Estimate, index_of, summarised
from rankdepth.results.bayes import BayesResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BradleyTerry(VotesResult, BayesResult):
    """The posterior of the items' strengths, and what follows from it."""

    kind = "bradley_terry"
    short_name = "bayes"
    title = "Bradley–Terry"

    @property
    def strength(self) -> pd.Series:
        """Strengths in log-odds, best first: posterior means from NUTS, or else the mode."""
        return self._best_first(self.group("estimate")["strength"].values.round(9), "strength")

    @property
    def ratings(self) -> pd.Series:
        """The strengths on the Elo scale, where 400 points are odds of ten to one."""
        return (self.strength * ELO_SCALE).rename("rating")

    def summary(self, probability: float = 0.9) -> pd.DataFrame:
        """Each item's rating and rank with their intervals, and its probability of being best."""
        estimate, order = self.group("estimate"), self.ratings.index
        low, high = np.quantile(self._draws, equal_tails(probability), axis=0) * ELO_SCALE
        _, rank_low, rank_high = discrete_summary(self._ranks, probability)
        columns = {"low": low, "high": high, "rank_low": rank_low, "rank_high": rank_high}
        columns |= {"p_best": (self._ranks == 1).mean(axis=0), "votes": estimate["votes"].values}
        table = pd.DataFrame(columns, self._items).loc[order]
        table.insert(0, "rating", self.ratings)
        table.insert(0, "rank", np.arange(1, len(table) + 1))
        if estimate["component"].max() > 1:
            table["component"] = pd.Series(estimate["component"].values, self._items)
            table["rank_in_component"] = table.groupby("component").cumcount() + 1
            table["rank_rests_on_prior"] = True
        return table

    def p_top(self, k: int = 1) -> pd.Series:
        """Each item's probability of being among the best k."""
        return self._best_first((self._ranks <= check_count("k", k)).mean(axis=0), f"p_top_{k}")

    def rank_probabilities(self) -> pd.DataFrame:
        """P(rank), with a row per item and a column per rank."""
        n = len(self._items)
        shares = np.array([np.bincount(ranks - 1, minlength=n) for ranks in self._ranks.T]) / len(
            self._ranks
        )
        return pd.DataFrame(shares, self._items, pd.RangeIndex(1, n + 1, name="rank")).loc[
            self.ratings.index
        ]

    def predict(self, a: Any, b: Any, *, neutral: bool = True) -> pd.Series:
        """The probabilities that `a` wins, loses and ties against `b`, for an average rater.

        Covariates of the contest are 0. With `neutral=False`, `a` has the order effect.
        """
        first, second = self._draws[:, self._places([a, b])].T
        gap = first - second + (0 if neutral else self._scalar(ORDER_EFFECT))
        return pd.Series(self._chances(gap).mean(axis=1), ["win", "loss", "tie"])

    def win_probability(self, a: Any, b: Any, *, neutral: bool = True) -> float:
        """The probability that `a` wins its next contest with `b` outright."""
        return float(self.predict(a, b, neutral=neutral)["win"])

    def next_pairs(self, count: int = 10) -> pd.DataFrame:
        """The pairs most worth asking next.

        A pair's worth is the information that one vote gives on its gap, times the probability
        that its order is wrong. Each choice counts as asked before the next is made.
        """
        n, mean = len(self._items), self._draws.mean(axis=0)
        covariance, rows = np.cov(self._draws.T), []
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
            better = np.mean(self._draws[:, a] > self._draws[:, b])
            rows.append((self._items[a], self._items[b], better, worth[i, j]))
        return pd.DataFrame(rows, columns=["a", "b", "p_a_stronger", "worth"])

    def effects(self, probability: float = 0.9) -> pd.DataFrame:
        """The order effect and the coefficients in log-odds, the tie parameter and the scales."""
        posterior, estimate = self.group("posterior"), self.group("estimate")
        named = [
            (name, estimate[name], posterior[name])
            for name in (ORDER_EFFECT, "tie", "scale", "rater_spread")
            if name in posterior and posterior[name].ndim == 2
        ]
        if "coefficient" in posterior and "covariate" in posterior["coefficient"].dims:
            draws = posterior["coefficient"].transpose("covariate", ...)
            named += zip(index_of(draws["covariate"]), estimate["coefficient"], draws, strict=True)
        rows = [
            (name, float(value), float(draws.std()), *np.quantile(draws, equal_tails(probability)))
            for name, value, draws in named
        ]
        return pd.DataFrame(rows, columns=["effect", "estimate", "sd", "low", "high"]).set_index(
            "effect"
        )

    def rater_table(self, probability: float = 0.9) -> pd.DataFrame:
        """Each rater's discrimination, lowest first: 1 is average, 0 careless, below 0 contrary."""
        if not self.settings["rater_effects"]:
            raise InputError("This fit has no raters. Call bradley_terry with rater_effects=True.")
        estimate, votes = self.group("estimate")["discrimination"], self.votes
        draws = pooled(self.group("posterior")["discrimination"])
        low, high = np.quantile(draws, equal_tails(probability), axis=0)
        columns = {"discrimination": estimate.values, "low": low, "high": high}
        columns["p_contrary"] = (draws < 0).mean(axis=0)
        columns["votes"] = np.bincount(votes.rater_codes(""), votes.counts.sum(axis=1)).astype(int)
        flag = np.select([high < 0, (low < 0.25) & (high < 0.75)], ["contrary", "careless"], "")
        table = pd.DataFrame(columns, index_of(estimate["rater"])).assign(flag=flag)
        return table.sort_values("discrimination", kind="stable")

    def with_log_likelihood(self, *, by: Literal["vote", "rater"] = "vote") -> Self:
        """This result with the log-likelihood of each vote or rater, for ArviZ's `loo`.

        By rater, `loo` asks how well the model predicts a rater whom it has not seen.
        """
        check_choice("by", by, ("vote", "rater"))
        votes = self.votes
        if not self._record("known_link", True):
            if by == "rater":
                raise InputError('by="rater" needs a model that uses rd.blocks.observe_votes.')
            return super().with_log_likelihood()
        units = votes.n_votes if by == "vote" else len(votes.raters)
        self._check_size("log-likelihood values", each=units)
        values = vote_log_likelihood(self.pymc_model, self._model_draws(), votes, by)
        return self._with(log_likelihood=values)

    def predictive_check(self) -> pd.DataFrame:
        """Whether votes replicated from the fit look like the real ones, with a verdict.

        A scatter is the squared misses of the model's predictions, over what chance gives.
        """
        if not self._record("known_link", True):
            return super().predictive_check()
        rng = np.random.default_rng(self.settings["random_seed"])
        return vote_check(self.pymc_model, self._some_draws(), self.votes, rng)

    @property
    def answer(self) -> str:
        table, effects = self.summary(), self.effects()
        rivals = table.iloc[1:].query("p_best >= 0.05").sort_values("p_best", ascending=False).index
        sentences = [
            f"{listing(table.index[:1])} has the highest rating of the {len(table):,} "
            "items, and its "
            f"probability of truly being best is {show_share(table['p_best'].iloc[0])}."
        ]
        if table["p_best"].max() < 1.2 / len(table):
            sentences = [f"None of the {len(table):,} items stands out as best."]
        elif len(rivals):
            sentences.append(f"The best could also be {listing(rivals, 4)}.")
        if self.settings["order_effect"]:
            size, _, low, high = effects.loc[[ORDER_EFFECT]].iloc[0] * ELO_SCALE
            sentences.append(
                f"Coming first, or at home, is worth {size:.0f} points (90% interval {low:.0f} to "
                f"{high:.0f})."
            )
        if self.settings["rater_effects"] and len(
            flagged := self.rater_table().query("flag != ''")
        ):
            sentences.append(f"These raters look careless or contrary: {listing(flagged.index)}.")
        return " ".join(sentences)

    @property
    def caveats(self) -> list[str]:
        votes = self.votes
        points = np.bincount(
            np.append(votes.a, votes.b), (votes.counts @ [[1, 0], [0, 1], [0.5, 0.5]]).T.ravel()
        )
        one_sided = votes.items[(points == 0) | (points == votes.votes_by_item)]
        if self.settings["method"] != "laplace" or one_sided.empty:
            return []
        return [
            f"Laplace's intervals are too narrow for {listing(one_sided)}, which never lost or "
            "never won. NUTS gets them right."
        ]

    @property
    def methods(self) -> str:
        if self.has_own_model:
            return f"{self._own_model_sentence()} {self._sampled_by()}"
        settings, posterior = self.settings, self.group("posterior")
        parts = ["Davidson's (1970) ties"] * ("tie" in posterior) + ["an order effect"] * settings[
            "order_effect"
        ]
        parts += ["covariates"] * ("coefficient" in posterior)
        parts += ["a hierarchical discrimination for each rater"] * settings["rater_effects"]
        model = (
            "Strengths were estimated in a Bradley–Terry (1952) "
            f"model{' with ' * bool(parts)}{', '.join(parts)}"
        )
        if settings["method"] == "mle":
            return f"{model}, by maximum likelihood with asymptotic normal intervals."
        fitted = (
            self._sampled_by()
            if self.diagnostics
            else "The posterior was approximated by Laplace's method."
        )
        return f"{model}, under a sum-to-zero normal prior with a learned scale. {fitted}"

    def plot(self) -> "Figure":
        """The ratings with their 90% intervals."""
        from rankdepth.display.pairwise_figures import ratings_figure

        table = self.summary()
        title = (
            f"{table.index[0]} rates highest (probability of being best: "
            f"{show_share(table['p_best'].iloc[0])})"
        )
        return ratings_figure(title, table, "Bradley–Terry rating, with 90% intervals")

    def plot_ranks(self) -> "Figure":
        """Each item's probability of each rank."""
        from rankdepth.display.pairwise_figures import rank_figure

        table = self.summary()
        width = np.median(table["rank_high"] - table["rank_low"] + 1)
        title = f"A typical item's 90% interval spans {width:.0f} of the {len(table):,} ranks"
        return rank_figure(title, self.rank_probabilities())

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "summary": self.summary(),
            "effects": self.effects(),
            "next_pairs": self.next_pairs(),
        }
        tables |= {"raters": self.rater_table()} if self.settings["rater_effects"] else {}
        return {name: table for name, table in tables.items() if len(table)}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        return {"figure": self.plot, "ranks": self.plot_ranks}

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        ranks = summarised(self._ranks.astype(float), probability)
        return super().estimates(probability, names) | {"rank": ranks}

    def _headline(self) -> dict[str, Any]:
        return {"ratings": self.ratings, **self.tables()}

    def _spec_for(self, votes: Comparisons, priors: PriorOverrides) -> PairwiseSpec:
        """The built-in model's data for these votes, with this fit's options."""
        known = self.group("constant_data") if "constant_data" in self._tree.children else {}
        traits = known["item_covariates"].to_pandas() if known else None
        settings = self.settings
        options = settings["order_effect"], settings["rater_effects"], settings["covariates"]
        return pairwise_spec(votes, *options, traits, priors, check_terms=False)

    @property
    def _source(self) -> Comparisons:
        return self.votes

    def _build_model(self) -> Any:
        return model_of(self._spec_for(self.votes, self.priors))

    def _free_variables(self) -> dict[str, xr.DataArray]:
        return free_variables(self._spec_for(self.votes, None), self.group("posterior"))

    def _prior(self, draws: int, seed: int) -> tuple[xr.Dataset, xr.Dataset]:
        prior, data = super()._prior(draws, seed)
        return name_terms(prior), data

    def _chances(self, gap: Floats) -> Floats:
        """By outcome and draw, its probability at that draw's gap."""
        posterior = self.group("posterior")
        if "response" in posterior:
            grid, curves = posterior["gap"].values, pooled(posterior["response"])
            chances = [
                [np.interp(at, grid, own) for own in curve.T]
                for at, curve in zip(gap, curves, strict=True)
            ]
            return np.pad(np.transpose(chances), ((0, 3 - curves.shape[2]), (0, 0)))
        if not self._record("known_link", True):
            warn(
                ["This takes your model's link to be logistic. rd.blocks.observe_votes records it."]
            )
        return outcome_probabilities(gap, self._scalar("tie"))

    def _scalar(self, name: str) -> Floats | float:
        posterior = self.group("posterior")
        return pooled(posterior[name]) if name in posterior else 0.0

    @cached_property
    def _draws(self) -> Floats:
        return pooled(self.group("posterior")["strength"])

    @cached_property
    def _ranks(self) -> Ints:
        return rank_draws(self._draws)
