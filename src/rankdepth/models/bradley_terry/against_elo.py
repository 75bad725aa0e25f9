"""Elo beside Bradley–Terry."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.classical.elo.result import Elo
from rankdepth.display.text import paragraph
from rankdepth.errors import InputError, check_count, check_seed, counted, listing
from rankdepth.inference.draws import pooled
from rankdepth.inference.progress import progress_bar
from rankdepth.models.bradley_terry.causes import CAUSES, causes, team_size
from rankdepth.models.ratings.strengths import OWN, StrengthResult
from rankdepth.models.ratings.validation import cross_validate
from rankdepth.ranks import average_ranks, discrete_summary, kendall_tau
from rankdepth.results.base import check_same_input, index_of
from rankdepth.results.votes import VotesResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FURTHER = ("drift", "varies_by", "order_effect", "rater_effects", "covariates", "margin")


class RatingComparison(VotesResult):
    """Both sets of ratings and ranks, how far they agree, and which predicts better."""

    kind = "rating_comparison"
    short_name = "comparison"
    title = "Elo against Bradley–Terry"

    @property
    def table(self) -> pd.DataFrame:
        """Ratings and ranks side by side, and whether the Elo rank is outside the 90% interval."""
        return self.group("items").to_dataframe().set_axis(self._items).sort_values("rank")

    @property
    def causes(self) -> pd.DataFrame:
        """By item, the Elo rating less the Bayesian one, largest first, and what explains it.

        The parts add up: the `order` of the votes, the `model`'s further terms, `shrinkage` of
        items with few votes, and Elo's `step`.
        """
        if "causes" not in self._tree.children:
            raise InputError("An earlier release saved this comparison. Make it again.")
        table = self.group("causes").to_dataframe().set_axis(self._items)
        return table.sort_values("difference", key=abs, ascending=False, kind="stable")

    @property
    def outside(self) -> pd.Index:
        """The items whose Elo rank lies outside their Bradley–Terry rank interval."""
        return self.table.query("outside").index

    @property
    def tau(self) -> float:
        """The posterior median of Kendall's τ between the Elo ranks and the true ones."""
        return float(np.median(self.group("posterior")["tau"]))

    @property
    def tau_interval(self) -> tuple[float, float]:
        """Its 90% interval."""
        _, low, high = discrete_summary(pooled(self.group("posterior")["tau"]), 0.9)
        return float(low), float(high)

    @property
    def log_loss(self) -> pd.DataFrame:
        """Cross-validated log loss, lowest first, with the error of each gap to the best."""
        if "validation" not in self._tree.children:
            return pd.DataFrame(columns=["log_loss", "se_of_gap"], dtype=float).rename_axis(
                "method"
            )
        return (
            self.group("validation")[["log_loss", "se_of_gap"]]
            .to_dataframe()
            .sort_values("log_loss", kind="stable")
        )

    @property
    def favours_drift(self) -> bool:
        """Whether a model with drift predicts later votes better than one without."""
        loss = self.log_loss["log_loss"]
        return bool(loss.get(f"{self._model} with drift", np.inf) < loss.get(self._model, 0))

    @property
    def heading(self) -> str:
        return f"Elo against {self._fit}"

    @property
    def answer(self) -> str:
        if not np.isfinite(self.tau):
            return "All Elo ratings are equal, so Kendall's τ is not defined."
        table = self.table
        ours, theirs = table[["rating", "elo_rating"]].to_numpy().T
        tau = kendall_tau(ours[None], theirs[None])[0]
        agreement = f"the two rankings have a Kendall's τ of {tau:.2f}"
        elo = "Elo, in the votes' order," if self.settings["bayes"].get("drift") else "Elo"
        if theirs[0] == theirs.max():
            return f"{elo} has the same leader, and {agreement}."
        return (
            f"{elo} puts {listing([table.index[theirs.argmax()]])} first, and {agreement}. "
            "Believe the Bayesian fit, which says how sure its leader is."
        )

    @property
    def details(self) -> str:
        low, high = self.tau_interval
        agreement = ""
        if np.isfinite(self.tau):
            agreement = (
                f"Between Elo's ranking and the true one, τ is {self.tau:.2f} (90% interval "
                f"{low:.2f} to {high:.2f})."
            )
        outside = self.outside
        ranks = "Every Elo rank is inside its rank interval."
        if len(outside):
            ranks = (
                f"The Elo rank is outside the rank interval for {counted(len(outside), 'item')}: "
                f"{listing(outside)}."
            )
        why = self._why() if "causes" in self._tree.children else ""
        return paragraph(agreement, ranks, why, self._prediction() if len(self.log_loss) else "")

    @property
    def methods(self) -> str:
        if not len(self.log_loss):
            return ""
        how = self.group("validation")
        refitted = f"{self._model} refitted by Laplace's method"
        refitted = (
            "the analyst's model refitted by NUTS" if OWN in self.log_loss.index else refitted
        )
        design = (
            f"on the last quarter of the votes, in {int(how['folds'])} blocks that were each "
            "predicted from all earlier votes"
            if self._forwards
            else f"in {int(how['folds'])}-fold cross-validation over "
            f"{'raters' if how['by_rater'] else 'groups' if how.get('by_group') else 'votes'}"
        )
        return (
            f"Prediction was scored by log loss {design}, with ties as half wins, mean Elo over "
            f"{int(how['runs']):,} orders, and {refitted}."
        )

    def summary(self) -> pd.DataFrame:
        """The same as `table`."""
        return self.table

    def plot(self) -> "Figure":
        """The Elo rank against the Bradley–Terry rank interval."""
        from rankdepth.display.pairwise_figures import versus_figure

        title = (
            f"{len(self.outside):,} of {len(self._items):,} Elo ranks lie outside their "
            f"{self._model} interval"
        )
        return versus_figure(title, self.table, self._model, self._movers)

    def plot_calibration(self) -> "Figure":
        """Predicted against observed scores on held-out votes."""
        from rankdepth.display.pairwise_figures import calibration_figure

        if not len(self.log_loss):
            raise InputError(
                "Calibration needs cross-validation: at least 10 votes, and folds above 0."
            )
        title = f"The lowest log loss on held-out votes is that of {self.log_loss.index[0]}"
        return calibration_figure(title, self.group("validation"))

    def tables(self) -> dict[str, pd.DataFrame]:
        why = {"causes": self.causes} if "causes" in self._tree.children else {}
        return {"summary": self.table, **why} | (
            {"log_loss": self.log_loss} if len(self.log_loss) else {}
        )

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        return {"figure": self.plot} | (
            {"calibration": self.plot_calibration} if len(self.log_loss) else {}
        )

    def _prediction(self) -> str:
        names = {}
        if self.settings["bayes"].get("varies_by"):
            names[self._model] = f"{self._model} with tastes"
            names[f"{self._model} with drift"] = f"{self._model} with drift and tastes"
        best, second = list(self.log_loss.rename(names).itertuples())[:2]
        close = second.log_loss - best.log_loss <= 2 * second.se_of_gap
        said = (
            f"On {'later' if self._forwards else 'held-out'} votes {best.Index} predicts best "
            f"(log loss {best.log_loss:.4f}), {'but within noise of' if close else 'ahead of'} "
            f"{second.Index} ({second.log_loss:.4f})."
        )
        if self.group("validation").get("stand_in", False):
            said += (
                " Those refits were of the built-in model, with the default families of its "
                "priors. To score your own, give a function as pymc_model."
            )
        return said

    def _why(self) -> str:
        table, causes = self.table, self.causes
        squares = causes[list(CAUSES)].mul(causes["difference"], axis=0).sum()
        if not len(movers := self._movers):
            return "The ratings hardly differ."
        cause, gaps = squares.idxmax(), causes["difference"]
        shifted = (table["rating"] + gaps).loc[table.index]
        beyond = int((~shifted.between(table["low"], table["high"])).sum())
        way = "spreads" if gaps @ table["rating"] > 0 else "holds back"
        because = {
            "order": "the order of the votes, since Elo weighs late ones most",
            "model": "what the Bayesian model allows for and Elo does not",
            "shrinkage": "shrinkage, since few votes leave a rating near where it starts",
            "step": f"Elo's step size (k = {self.settings['elo']['k']:g}), which {way} the ratings",
        }[cause]
        most = ", ".join(f"{listing([item])} ({gaps[item]:+.0f})" for item in movers[:3])
        return (
            f"Elo's ratings differ most for {most}, and {beyond:,} of {len(table):,} lie outside "
            f"their intervals. The main cause, at {squares[cause] / squares.sum():.0%}, is "
            f"{because}."
        )

    @property
    def _movers(self) -> pd.Index:
        """The items whose ratings differ most, if by a point or more."""
        if "causes" not in self._tree.children:
            return self._items[:0]
        return self.causes.query("abs(difference) >= 1").index[:5]

    @property
    def _items(self) -> pd.Index:
        """The Bayesian fit's contenders."""
        return index_of(self.group("items")["item"])

    @property
    def _fit(self) -> str:
        return str(self.settings.get("fit", self._model))

    @property
    def _model(self) -> str:
        return str(self.settings.get("model", "Bradley–Terry"))

    @property
    def _forwards(self) -> bool:
        return bool(self.group("validation").get("forwards", False))

    def _headline(self) -> dict[str, Any]:
        return {
            "tau": self.tau,
            "tau_interval": self.tau_interval,
            "outside": self.outside,
            "log_loss": self.log_loss["log_loss"],
        } | ({"causes": self.causes} if "causes" in self._tree.children else {})


def compare_ratings(
    elo: Elo,
    bt: StrengthResult,
    *,
    folds: int = 5,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> RatingComparison:
    """Set the two results on the same votes side by side. `folds=0` skips cross-validation."""
    check_same_input(elo, bt, bt.votes.to_dataset())
    folds, seed = folds and check_count("folds", folds, 2, 100), check_seed(random_seed)
    votes = elo.votes
    ratings, rivals = elo.ratings.loc[votes.items], bt._contenders
    if bt.settings.get("drift"):
        # Mean Elo is of all time, and this fit of one date.
        (when,) = votes.time_labels(np.array([bt.settings.get("at", votes.times("").max())]))
        start = elo.group("runs")["start"].to_series().set_axis(elo._items)
        ratings = elo.ratings_at(when).reindex(start.index).fillna(start)
    every = bt.summary()[["rating", "low", "high", "rank", "rank_low", "rank_high"]]
    every = every.loc[votes.items].assign(elo_rating=ratings / team_size(votes))
    table = every[rivals].assign(elo_rank=average_ranks(ratings.to_numpy()[rivals]))
    table["outside"] = ~table["elo_rank"].between(table["rank_low"], table["rank_high"])
    strength = bt.group("posterior")["strength"].isel(item=rivals)
    # τ costs n² for each draw, so long lists use a share of the draws.
    strength = strength.isel(draw=slice(None, None, len(table) ** 2 // 1_000_000 + 1))
    tau = kendall_tau(table["elo_rating"].to_numpy()[None], pooled(strength))
    groups = {
        "items": xr.Dataset(
            {name: ("item", cells.to_numpy()) for name, cells in table.items()},
            {"item": table.index.to_numpy()},
        ),
        "posterior": strength.isel(item=0, drop=True)
        .copy(data=tau.reshape(strength.shape[:2]))
        .to_dataset(name="tau"),
    }
    richer = any(bt.settings.get(name) for name in _FURTHER) or bt.has_own_model
    plain = bt.kind == "bradley_terry" and not richer
    why = causes(
        elo, every["elo_rating"].to_numpy(), every["rating"].to_numpy(), rivals, plain, seed
    )
    groups["causes"] = groups["items"][[]].assign(
        {n: ("item", x.to_numpy()) for n, x in why.items()}
    )
    if folds and votes.n_votes >= 10 and bt._refits(False):
        step, rng = "Predicting held-out votes", np.random.default_rng(seed)
        with progress_bar(progressbar, step) as report:
            groups["validation"] = cross_validate(elo, bt, folds, rng, partial(report, step))
    settings = {
        "elo": elo.settings,
        "bayes": bt.settings,
        "model": bt.title,
        "fit": OWN if bt.has_own_model else bt.heading,
        "folds": folds,
        "random_seed": seed,
    }
    return RatingComparison.build(votes, groups, settings, unsound=bt.unsound)


RatingComparison.compares = Elo, StrengthResult, compare_ratings
