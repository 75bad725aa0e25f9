"""The result of `bradley_terry`."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Bools, equal_tails
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError, as_list, check_choice, check_count, listing
from rankdepth.inference.draws import pooled
from rankdepth.inference.priors import PriorOverrides
from rankdepth.models.bradley_terry.checks import vote_check, vote_log_likelihood
from rankdepth.models.bradley_terry.model import model_of
from rankdepth.models.bradley_terry.posterior import free_variables, name_terms
from rankdepth.models.bradley_terry.raters import contradictions, is_steady
from rankdepth.models.bradley_terry.refit import LaplaceRefit
from rankdepth.models.bradley_terry.sparse_laplace import Effects
from rankdepth.models.bradley_terry.spec import ORDER_EFFECT, PairwiseSpec, pairwise_spec
from rankdepth.models.bradley_terry.varying import Paths, group_strengths
from rankdepth.models.strengths import Refit, StrengthResult
from rankdepth.results.base import index_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BradleyTerry(StrengthResult):
    """The posterior of the items' strengths, and what follows from it."""

    kind = "bradley_terry"
    short_name = "bayes"
    title = "Bradley–Terry"

    @property
    def dependence(self) -> dict[str, float]:
        """Of "rater", "group" and "time", those by which the votes depart from a plain fit.

        Each has the factor by which it makes the intervals too narrow.
        """
        return dict(self._record("dependence", {}))

    def at(self, when: Any) -> "BradleyTerry":
        """A fit with drift as it stood on a date, for its ratings, ranks and predictions then."""
        times = self.votes.times("A date")
        time = (self.votes.time_of(when) - times.min()) / np.ptp(times)
        centre, draws = self._paths.at(time, self.settings["random_seed"])
        posterior, estimate = self.group("posterior"), self.group("estimate")
        strength = posterior["strength"].copy(data=draws.reshape(posterior["strength"].shape))
        return self._with(
            posterior=posterior.assign(strength=strength),
            estimate=estimate.assign(strength=("item", centre)),
        )._with_settings(at=self.votes.time_of(when))

    def ratings_at(self, when: Any) -> pd.Series:
        """The ratings on a date, best first. `at(when).summary()` has their intervals."""
        return self.at(when).ratings

    def trajectory(
        self, items: Sequence[Any] | None = None, *, probability: float = 0.9, points: int = 60
    ) -> pd.DataFrame:
        """By item and time, the rating and its interval, from the item's first vote to its last."""
        votes, paths, parts = self.votes, self._paths, {}
        places = np.arange(len(self._items)) if items is None else self._places(as_list(items))
        times, grid = votes.times(""), np.linspace(0, 1, check_count("points", points, 2, 10_000))
        spans = pd.Series(paths.time).groupby(paths.item).agg(["min", "max"]).to_numpy()[places]
        labels = votes.time_labels(times.min() + grid * np.ptp(times))
        for time, label in zip(grid, labels, strict=True):
            own = places[(spans[:, 0] - grid[1] < time) & (time < spans[:, 1] + grid[1])]
            centre, draws = paths.at(time, self.settings["random_seed"])
            rows = [centre[own], *np.quantile(draws[:, own], equal_tails(probability), axis=0)]
            parts[label] = pd.DataFrame(
                np.transpose(rows), self._items[own], ["rating", "low", "high"]
            )
        return pd.concat(parts, names=["time"]).swaplevel().sort_index() * self._points

    def plot_trajectory(self, items: Sequence[Any] | None = None, *, elo: Any = None) -> "Figure":
        """The paths of these items, or of the best three, in 90% bands. `elo` adds Elo's paths."""
        from rankdepth.display.pairwise_figures import path_figure

        table = self.summary()
        items = (
            list(table.index[table.get("active", slice(None))][:3])
            if items is None
            else as_list(items)
        )
        bands = self.trajectory(items)
        return path_figure(bands, None if elo is None else elo.trajectory(items, by="time"))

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
        """By item, the first group's rating minus the second's, and P(it is higher)."""
        draws = self._by_cluster(by)
        for name in (first, second):
            if name not in draws.index.levels[0]:
                raise InputError(f"No {by} {name!r}. There are {listing(draws.index.levels[0])}.")
        gaps = (draws.loc[first] - draws.loc[second]).dropna()
        low, high = np.quantile(gaps, equal_tails(probability), axis=1)
        table = pd.DataFrame({"difference": gaps.mean(axis=1), "low": low, "high": high})
        return table.assign(p_higher=(gaps > 0).mean(axis=1)).sort_values("difference")

    def rater_table(self, probability: float = 0.9) -> pd.DataFrame:
        """Each rater's discrimination, lowest first: 1 is average, 0 careless, below 0 contrary.

        One who departs from the majority but is `steady` has an "own taste", and is not careless.
        """
        if not self.settings["rater_effects"]:
            raise InputError("This fit has no raters. Call bradley_terry with rater_effects=True.")
        estimate, votes = self.group("estimate")["discrimination"], self.votes
        draws = pooled(self.group("posterior")["discrimination"])
        low, high = np.quantile(draws, equal_tails(probability), axis=0)
        columns = {"discrimination": estimate.values, "low": low, "high": high}
        columns["p_contrary"] = (draws < 0).mean(axis=0)
        columns["votes"] = np.bincount(votes.rater_codes(""), votes.counts.sum(axis=1)).astype(int)
        flag = np.select([high < 0, (low < 0.25) & (high < 0.75)], ["contrary", "careless"], "")
        cycles, steady = contradictions(votes), np.zeros(len(flag), bool)
        for rater in np.flatnonzero(flag != ""):
            steady[rater] = is_steady(votes, int(rater), cycles[rater])
        flag = np.where(steady & (flag == "careless"), "own taste", flag)
        columns |= {"flag": flag, "contradictions": cycles, "steady": steady | (flag == "")}
        table = pd.DataFrame(columns, index_of(estimate["rater"]))
        return table.sort_values("discrimination", kind="stable")

    def with_log_likelihood(self, *, by: Literal["vote", "rater"] = "vote") -> Self:
        """This result with the log-likelihood of each vote or rater, for ArviZ's `loo`.

        By rater, `loo` asks how well the model predicts a rater whom it has not seen.
        """
        check_choice("by", by, ("vote", "rater"))
        votes = self.votes
        if not self._by_vote:
            if by == "rater":
                raise InputError(
                    'by="rater" needs whole votes, and a model that uses rd.blocks.observe_votes.'
                )
            return super().with_log_likelihood()
        units = votes.n_votes if by == "vote" else len(votes.raters)
        self._check_size("log-likelihood values", each=units)
        values = vote_log_likelihood(self.pymc_model, self._model_draws(), votes, by)
        return self._with(log_likelihood=values)

    def predictive_check(self) -> pd.DataFrame:
        """Whether votes replicated from the fit look like the real ones, with a verdict.

        A scatter is the squared misses of the model's predictions, over what chance gives.
        """
        if not self._by_vote:
            return super().predictive_check()
        rng = np.random.default_rng(self.settings["random_seed"])
        return vote_check(self.pymc_model, self._some_draws(), self.votes, rng)

    @property
    def answer(self) -> str:
        effects, settings, sentences = self.effects() * self._points, self.settings, self._leader()
        if settings.get("drift"):
            times = self.votes.times("")
            (when,) = self.votes.time_labels(np.array([settings.get("at", times.max())]))
            dates = isinstance(when, pd.Timestamp)
            yearly = dates and np.ptp(times) > 730
            change = effects["estimate"]["drift"] * np.sqrt(365.25 / np.ptp(times) if yearly else 1)
            sentences[0] = f"At {when:{'%Y-%m-%d' if dates else 'g'}}: {sentences[0]}"
            span = "a year" if yearly else "the whole period"
            sentences.append(f"Ratings typically move by {change:.0f} points in {span}.")
        for name in settings.get("varies_by", ()):
            sd = effects["estimate"][f"{name}_taste_sd"]
            sentences.append(
                f"That allows for tastes: a typical {name} rates an item {sd:.0f} points from the "
                "population."
            )
        if self.settings["order_effect"]:
            size, _, low, high = effects.loc[[ORDER_EFFECT]].iloc[0]
            sentences.append(
                f"Coming first, or at home, is worth {size:.0f} points (90% interval {low:.0f} to "
                f"{high:.0f})."
            )
        if settings["rater_effects"]:
            flagged = self.rater_table().query("flag != ''")
            meanings = {
                False: "look careless or contrary",
                True: "have a steady taste of their own",
            }
            for steady, own in flagged.groupby("steady"):
                sentences.append(f"These raters {meanings[steady]}: {listing(own.index)}.")
        return " ".join(sentences)

    @property
    def caveats(self) -> list[str]:
        votes, estimate = self.votes, self.group("estimate")
        caveats = [
            "Strengths change over time, and these are their averages. Use --drift (drift=True)."
            if name == "time"
            else f"Votes that share a {name} are not independent, which makes these intervals "
            f'about {factor:.1f} times too narrow. Use --varies-by {name} (varies_by="{name}").'
            for name, factor in self.dependence.items()
        ]
        if "tie" in estimate and "points" not in estimate:
            wide = 1 + float(estimate["tie"]) / 2
            caveats.append(
                f"An earlier release saved these ratings, {wide:.2f} times as wide as Elo's."
            )
        points = np.bincount(
            np.append(votes.a, votes.b), (votes.counts @ [[1, 0], [0, 1], [0.5, 0.5]]).T.ravel()
        )
        one_sided = votes.items[(points == 0) | (points == votes.votes_by_item)]
        plain = not self.settings.get("drift") and not self.settings.get("varies_by")
        if self.settings["method"] == "laplace" and len(one_sided) and plain:
            caveats.append(
                f"Laplace's intervals are too narrow for {listing(one_sided)}, which never lost or "
                "never won. NUTS gets them right."
            )
        return caveats

    @property
    def heading(self) -> str:
        extras = ["drift"] * bool(self.settings.get("drift"))
        extras += ["tastes"] * bool(self.settings.get("varies_by"))
        return self.title + " with " * bool(extras) + " and ".join(extras)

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
        parts += ["ties as half wins"] * (settings.get("ties") == "half")
        parts += ["a random walk in time for each item"] * bool(settings.get("drift"))
        parts += [f"a normal effect for each {n} and item" for n in settings.get("varies_by", ())]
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

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "summary": self.summary(),
            "effects": self.effects(),
            "next_pairs": self.next_pairs(),
        }
        tables |= {"raters": self.rater_table()} if self.settings["rater_effects"] else {}
        if "group" in self.settings.get("varies_by", ()):
            tables["groups"] = self.group_ratings()
        return {name: table for name, table in tables.items() if len(table)}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        paths = {"trajectory": self.plot_trajectory} if self.settings.get("drift") else {}
        return super().figures() | paths

    def _refits(self, forwards: bool) -> dict[str, Refit]:
        drifting = {f"{self.title} with drift": LaplaceRefit(self, True)} if forwards else {}
        return {self.title: LaplaceRefit(self, False), **drifting}

    @property
    def _by_vote(self) -> bool:
        """Whether the model gives each vote a probability."""
        halved = self.settings.get("ties") == "half" and self.votes.n_ties
        whole = self.group("input")["counts"].dtype.kind != "f"
        return bool(self._record("known_link", True) and whole and not halved)

    @property
    def _active(self) -> Bools:
        if "at" not in self.settings:
            return super()._active
        votes = self.votes
        so_far = votes.take(votes.times("") <= max(self.settings["at"], votes.times("").min()))
        return np.asarray(votes.items.isin(so_far.items[so_far.active]))

    @cached_property
    def _paths(self) -> Paths:
        if not self.settings.get("drift"):
            raise InputError("This fit has one strength for all time. Fit it with drift=True.")
        return Paths(*map(self.group, ("posterior", "estimate", "constant_data")))

    def _by_cluster(self, by: str) -> pd.DataFrame:
        if by not in self.settings.get("varies_by", ()):
            raise InputError(f"This fit has no tastes by {by}. Fit it with varies_by={by!r}.")
        draws = group_strengths(self.group("posterior"), self.group("constant_data"), by)
        cluster, item = (draws.index.get_level_values(i) for i in range(2))
        labels = [index_of(self.group("input")[by])[cluster], self._items[item]]
        return draws.set_axis(pd.MultiIndex.from_arrays(labels)) * self._points

    def _spec_for(self, votes: Comparisons, priors: PriorOverrides, **changes: Any) -> PairwiseSpec:
        """The built-in model's data for these votes, with this fit's options."""
        known = self.group("constant_data") if "constant_data" in self._tree.children else {}
        traits = known["item_covariates"].to_pandas() if "item_covariates" in known else None
        settings = self.settings
        options = settings["order_effect"], settings["rater_effects"], settings["covariates"]
        later = {
            name: settings[name] for name in ("drift", "varies_by", "ties") if name in settings
        }
        return pairwise_spec(votes, *options, traits, priors, check_terms=False, **later | changes)

    @property
    def _source(self) -> Comparisons:
        return self.votes

    def _build_model(self) -> Any:
        return model_of(self._spec_for(self.votes, self.priors))

    def _free_variables(self) -> dict[str, xr.DataArray]:
        spec, posterior, estimate = (
            self._spec_for(self.votes, None),
            *map(self.group, ("posterior", "estimate")),
        )
        zero = 0 * posterior["strength"].isel(item=0, drop=True)
        # Laplace's method has the scales only as estimates.
        fixed = {
            n: zero + estimate[n]
            for n in Effects(spec).scaled
            if n not in posterior and spec.varies
        }
        return fixed | free_variables(spec, posterior.assign(fixed))

    def _prior(self, draws: int, seed: int) -> tuple[xr.Dataset, xr.Dataset]:
        prior, data = super()._prior(draws, seed)
        return name_terms(prior), data
