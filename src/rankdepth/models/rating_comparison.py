"""Elo beside Bradley–Terry."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.classical.elo.result import Elo
from rankdepth.errors import InputError, check_count, check_seed, counted, listing
from rankdepth.inference.draws import pooled
from rankdepth.models.strengths import StrengthResult
from rankdepth.models.validation import cross_validate
from rankdepth.ranks import average_ranks, discrete_summary, kendall_tau
from rankdepth.results.base import check_same_input
from rankdepth.results.votes import VotesResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
        return f"Elo against {self._model}"

    @property
    def answer(self) -> str:
        low, high = self.tau_interval
        outside, loss = self.outside, self.log_loss
        sentences = [
            f"Elo's order agrees with the {self._model} posterior at Kendall's τ = {self.tau:.2f} "
            f"(90% interval {low:.2f} to {high:.2f})."
            if np.isfinite(self.tau)
            else "All Elo ratings are equal, so Kendall's τ is not defined.",
            f"The Elo rank is outside the rank interval for {counted(len(outside), 'item')}: "
            f"{listing(outside)}."
            if len(outside)
            else "Every Elo rank is inside its rank interval.",
        ]
        if len(loss):
            best, second = list(loss.itertuples())[:2]
            close = second.log_loss - best.log_loss <= 2 * second.se_of_gap
            sentences.append(
                f"On {'later' if self._forwards else 'held-out'} votes {best.Index} predicts "
                f"best (log loss {best.log_loss:.4f}), "
                f"{'but within noise of' if close else 'ahead of'} {second.Index} "
                f"({second.log_loss:.4f})."
            )
            if self.group("validation").get("stand_in", False):
                sentences.append(
                    "Those refits were of the built-in model, with the default "
                    "families of its priors. To score your own, use ArviZ's loo."
                )
        return " ".join(sentences)

    @property
    def methods(self) -> str:
        if not len(self.log_loss):
            return ""
        how = self.group("validation")
        design = (
            f"on the last quarter of the votes, in {int(how['folds'])} blocks that were each "
            "predicted from all earlier votes"
            if self._forwards
            else f"in {int(how['folds'])}-fold cross-validation over "
            f"{'raters' if how['by_rater'] else 'votes'}"
        )
        return (
            f"Prediction was scored by log loss {design}, with ties as half wins, mean Elo over "
            f"{int(how['runs']):,} orders, and {self._model} refitted by Laplace's method."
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
        return versus_figure(title, self.table, self._model)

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
        return {"summary": self.table} | ({"log_loss": self.log_loss} if len(self.log_loss) else {})

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        return {"figure": self.plot} | (
            {"calibration": self.plot_calibration} if len(self.log_loss) else {}
        )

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
        }


def compare_ratings(
    elo: Elo, bt: StrengthResult, *, folds: int = 5, random_seed: int | None = 0
) -> RatingComparison:
    """Set the two results on the same votes side by side. `folds=0` skips cross-validation."""
    check_same_input(elo, bt, bt.votes.to_dataset())
    folds, seed = folds and check_count("folds", folds, 2, 100), check_seed(random_seed)
    votes = elo.votes
    ours = elo.summary()[["rating", "rank"]].add_prefix("elo_")
    if bt.settings.get("drift"):
        # Mean Elo is of all time, and this fit of the last date.
        ours["elo_rating"] = elo.ratings_at(votes.details["time"].max())
        ours["elo_rank"] = average_ranks(ours["elo_rating"].to_numpy())
    table = (
        bt.summary()[["rating", "low", "high", "rank", "rank_low", "rank_high"]]
        .join(ours)
        .loc[votes.items]
    )
    table["outside"] = ~table["elo_rank"].between(table["rank_low"], table["rank_high"])
    strength = bt.group("posterior")["strength"]
    # τ costs n² for each draw, so long lists use a share of the draws.
    strength = strength.isel(draw=slice(None, None, len(table) ** 2 // 1_000_000 + 1))
    tau = kendall_tau(table["elo_rating"].to_numpy()[None], pooled(strength))
    groups = {
        "items": xr.Dataset(
            {name: ("item", cells.to_numpy()) for name, cells in table.items()},
            {"item": votes.items.to_numpy()},
        ),
        "posterior": strength.isel(item=0, drop=True)
        .copy(data=tau.reshape(strength.shape[:2]))
        .to_dataset(name="tau"),
    }
    if folds and votes.n_votes >= 10:
        groups["validation"] = cross_validate(elo, bt, folds, np.random.default_rng(seed))
    settings = {
        "elo": elo.settings,
        "bayes": bt.settings,
        "model": bt.title,
        "folds": folds,
        "random_seed": seed,
    }
    return RatingComparison.build(votes, groups, settings)


RatingComparison.compares = Elo, StrengthResult, compare_ratings
