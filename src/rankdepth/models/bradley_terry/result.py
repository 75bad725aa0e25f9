"""The result of `bradley_terry`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Bools, Floats, equal_tails
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError, as_list, check_choice, check_count, check_seed
from rankdepth.findings import Finding
from rankdepth.inference.draws import pooled
from rankdepth.inference.priors import Priors, default_families, from_tables
from rankdepth.models.bradley_terry import wording
from rankdepth.models.bradley_terry.checks import vote_check, vote_log_likelihood, won_by_a
from rankdepth.models.bradley_terry.controls import grade_shares, term_sizes, without_controls
from rankdepth.models.bradley_terry.model import model_of
from rankdepth.models.bradley_terry.plan import plan
from rankdepth.models.bradley_terry.posterior import free_variables, name_terms
from rankdepth.models.bradley_terry.raters import contradictions, is_steady
from rankdepth.models.bradley_terry.refit import LaplaceRefit, own_refit
from rankdepth.models.bradley_terry.spec import (
    BRADLEY_TERRY_PRIORS,
    Options,
    PairwiseSpec,
    pairwise_spec,
)
from rankdepth.models.ratings.links import Grades, Margins
from rankdepth.models.ratings.points import TASTES
from rankdepth.models.ratings.predictors import ORDER_EFFECT
from rankdepth.models.ratings.strengths import OWN, Refit, StrengthResult
from rankdepth.models.ratings.structure import CLUSTERS
from rankdepth.models.ratings.varying import Paths
from rankdepth.results.base import index_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_LATER_OPTIONS = ("drift", "varies_by", "margin", "marginal", "vote_weight")


class BradleyTerry(StrengthResult):
    """The posterior of the items' strengths, and what follows from it."""

    kind = "bradley_terry"
    short_name = "bayes"
    title = "Bradley–Terry"

    @property
    def dependence(self) -> dict[str, float]:
        """Of "rater", "group" and "time", those by which the votes depart from a plain fit.

        Each has the factor by which it would make that fit's intervals too narrow. A term that you
        named is not tested.
        """
        return dict(self._record("dependence", {}))

    def at(self, when: Any) -> "BradleyTerry":
        """A fit with drift as it stood on a date, or its forecast for a later one."""
        time = float(self._unit_times(self.votes.time_of(when)))
        centre, draws = self._drifting.at(time, self.settings["random_seed"])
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
        votes, paths, parts = self.votes, self._drifting, {}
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

        items = list(self.summary().index[:3]) if items is None else as_list(items)
        bands = self.trajectory(items)
        return path_figure(bands, None if elo is None else elo.trajectory(items, by="time"))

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

    def plan(
        self,
        *,
        raters: Sequence[int] | None = None,
        votes: Sequence[int] | None = None,
        n_surveys: int = 40,
        random_seed: int | None = 0,
        progressbar: bool = True,
    ) -> pd.DataFrame:
        """The precision to expect of a survey like this one with so many `raters`, or `votes`.

        More `votes` come from the same raters. Each size has the mean `interval_width` of the
        ratings at 90%, Kendall's `tau` with the truth, and `p_best_found`, over `n_surveys`.
        """
        return plan(self, raters, votes, n_surveys, random_seed, progressbar).summary()

    def plot_plan(self, **options: Any) -> "Figure":
        """`plan` as a figure. It takes the same options."""
        return plan(self, **options).plot()

    def without_controls(self) -> pd.DataFrame:
        """Ratings and ranks, beside those without the order effect and the contests' covariates."""
        if not self._controlled:
            raise InputError("This needs the built-in model, with an order effect or covariates.")
        return self._without_controls.copy()

    def plot_effects(self) -> "Figure":
        """What the order effect and the covariates are worth, in rating points."""
        from rankdepth.display.survey_figures import effects_figure

        if (sizes := term_sizes(self)).empty:
            raise InputError("This fit has no order effect and no covariates.")
        return effects_figure(sizes)

    def plot_grades(self) -> "Figure":
        """The share of each grade, or class of margins, beside what the fit expects."""
        from rankdepth.display.survey_figures import grades_figure

        if not isinstance(grades := self._link, Grades):
            raise InputError("This fit has no grades. Name their column with --grade (grade=).")
        return grades_figure(grade_shares(self, grades), isinstance(grades, Margins))

    def with_log_likelihood(self, *, by: Literal["vote", "rater", "group"] = "vote") -> Self:
        """This result with the log-likelihood of each vote, rater or group, for ArviZ's `loo`.

        By rater, `loo` asks how well the model predicts a rater whom it has not seen.
        """
        check_choice("by", by, ("vote", *CLUSTERS))
        votes = self.votes
        if not self._by_vote:
            self._need_whole_votes(None if by == "vote" else by)
            return super().with_log_likelihood()
        units = votes.n_votes if by == "vote" else int(votes.cluster_codes(by, "That").max()) + 1
        self._check_size("log-likelihood values", each=units)
        values = vote_log_likelihood(self.pymc_model, self._model_draws(), votes, by)
        return self._with(log_likelihood=values)

    def with_posterior_predictive(
        self, *, by: Literal["contest", "vote"] = "contest", random_seed: int | None = 0
    ) -> Self:
        """This result with a replicate of the votes for each draw.

        By "contest" they are counts. By "vote" they say whether side a won, for `plot_ppc_pava`.
        """
        check_choice("by", by, ("contest", "vote"))
        if by == "contest":
            return super().with_posterior_predictive(random_seed=random_seed)
        self._need_whole_votes(by)
        self._check_size("replicated values", each=self.votes.n_votes)
        rng = np.random.default_rng(check_seed(random_seed))
        replicated, seen = won_by_a(self.pymc_model, self._model_draws(), self.votes, rng)
        return self._with(posterior_predictive=replicated, observed_data=seen)

    def predictive_check(self, *, by: Literal["rater", "group"] | None = None) -> pd.DataFrame:
        """Whether votes replicated from the fit look like the real ones, with a verdict.

        A scatter is the squared misses of the model's predictions, over what chance gives. `by`
        gives a row for each rater or group, of which one in a hundred is a misfit by chance.
        """
        if by is not None:
            check_choice("by", by, CLUSTERS)
        if not self._by_vote:
            self._need_whole_votes(by)
            return super().predictive_check()
        rng = np.random.default_rng(self.settings["random_seed"])
        table = vote_check(self.pymc_model, self._some_draws(), self.votes, by, rng)
        if marginal := self.settings.get("marginal"):
            # The fit makes no claim about those tastes.
            table = table.drop([f"scatter of {n}s' tastes" for n in marginal], errors="ignore")
        return table

    @property
    def answer(self) -> str:
        return wording.answer(self)

    @property
    def details(self) -> str:
        return wording.details(self)

    def _caveats(self) -> list[Finding]:
        return wording.caveats(self)

    @property
    def methods(self) -> str:
        if self.has_own_model:
            return f"{self._own_model_sentence()} {self._sampled_by()}"
        return wording.methods(self)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "summary": self.summary(),
            "effects": self.effects(),
            "next_pairs": self.next_pairs(),
        }
        tables |= {"raters": self.rater_table()} if self.settings["rater_effects"] else {}
        tables |= {"without_controls": self.without_controls()} if self._controlled else {}
        if "group" in self._fitted_tastes:
            tables["groups"] = self.group_ratings()
        return {name: table for name, table in tables.items() if len(table)}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        further: dict[str, tuple[Any, Any]] = {
            "trajectory": (self.settings.get("drift"), self.plot_trajectory),
            "grades": (isinstance(self._link, Grades), self.plot_grades),
            "effects": (len(term_sizes(self)), self.plot_effects),
        }
        return super().figures() | {name: plot for name, (has, plot) in further.items() if has}

    @property
    def _controlled(self) -> bool:
        terms = self.settings["order_effect"] or self.settings["covariates"]
        return bool(terms) and not self.has_own_model

    @cached_property
    def _without_controls(self) -> pd.DataFrame:
        return without_controls(self)

    def _refits(self, forwards: bool) -> dict[str, Refit]:
        if self._function is not None:
            known_link = self._record("known_link", True)
            if not known_link and self._record("own_terms", False):
                return {}
            return {OWN: partial(own_refit, self._function, known_link)}
        names = {self.title: False} | ({f"{self.title} with drift": True} if forwards else {})
        return {
            name: LaplaceRefit(replace(self._options, drift=drift), self._normal_priors)
            for name, drift in names.items()
        }

    @property
    def _by_vote(self) -> bool:
        """Whether the model gives each vote a probability."""
        halved = self.settings.get("ties") == "half" and (
            self.votes.n_ties or "grade" in self.group("input")
        )
        whole = self.group("input")["counts"].dtype.kind != "f" and "share" not in self.group(
            "input"
        )
        return bool(self._record("known_link", True) and whole and not halved)

    def _need_whole_votes(self, by: str | None) -> None:
        if by and not self._by_vote:
            raise InputError(
                f'by="{by}" needs whole votes, and a model that uses rd.blocks.observe_votes.'
            )

    @property
    def _active(self) -> Bools:
        if "at" not in self.settings:
            return super()._active
        votes = self.votes
        so_far = votes.take(votes.times("") <= max(self.settings["at"], votes.times("").min()))
        return np.asarray(votes.items.isin(so_far.items[so_far.active]))

    @property
    def _drifting(self) -> Paths:
        if self._paths is None:
            raise InputError("This fit has one strength for all time. Fit it with drift=True.")
        return self._paths

    def _cluster_labels(self, by: str) -> pd.Index:
        return index_of(self.group("input")[by])

    @property
    def _options(self) -> Options:
        known = self.group("constant_data") if "constant_data" in self._tree.children else {}
        traits = known["item_covariates"].to_pandas() if "item_covariates" in known else None
        settings = self.settings
        later = {n: settings[n] for n in _LATER_OPTIONS if n in settings}
        later |= {"margins": self._link} if isinstance(self._link, Margins) else {}
        effects = settings["order_effect"], settings["rater_effects"], settings["covariates"]
        return Options(*effects, traits, tie_model=settings.get("ties", "davidson"), **later)

    @property
    def _normal_priors(self) -> Priors:
        """The fit's priors, where they are of the families that Laplace's method has."""
        return default_families(
            BRADLEY_TERRY_PRIORS, from_tables(BRADLEY_TERRY_PRIORS, self.priors)
        )

    @cached_property
    def _spec(self) -> PairwiseSpec:
        return pairwise_spec(
            self.votes, self._options, from_tables(BRADLEY_TERRY_PRIORS, self.priors)
        )

    @property
    def _source(self) -> Comparisons:
        return self.votes

    def _build_model(self) -> Any:
        return model_of(self._spec)

    @property
    def _answer_draws(self) -> Floats:
        posterior = self.group("posterior")
        terms = [pooled(posterior[n]) for n in (ORDER_EFFECT, "coefficient") if n in posterior]
        return np.column_stack([super()._answer_draws, *terms])

    def _top_variables(self) -> dict[str, Floats]:
        posterior, found = self.group("posterior"), dict(super()._top_variables())
        if "coefficient" in found:
            units = self._spec.units[int(self.settings["order_effect"]) :]
            found["coefficient"] = found["coefficient"] * units
        tastes = [pooled(posterior[name]) for name in TASTES if name in posterior and self.priors]
        return found | ({"taste": np.column_stack(tastes)} if tastes else {})

    def _free_variables(self) -> dict[str, xr.DataArray]:
        posterior = self._with_scales
        scales = {n: posterior[n] for n in self._spec.terms.scales if n in posterior}
        return scales | free_variables(self._spec, posterior)

    def _prior(self, draws: int, seed: int) -> tuple[xr.Dataset, xr.Dataset]:
        prior, data = super()._prior(draws, seed)
        return name_terms(prior), data
