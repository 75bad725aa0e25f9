"""The bootstrap beside the Bayesian model."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.classical.bootstrap import RankSensitivity
from rankdepth.display.text import paragraph, show_p
from rankdepth.errors import InputError, listing
from rankdepth.findings import Warn
from rankdepth.inference.draws import pooled
from rankdepth.models.sensitivity.result import SURE, BayesSensitivity
from rankdepth.results.scores import ScoresResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SensitivityComparison(ScoresResult):
    """τ and the ranks by both methods, for one pair of conditions."""

    kind = "sensitivity_comparison"
    short_name = "comparison"
    title = "Bootstrap against Bayes"

    @property
    def table(self) -> pd.DataFrame:
        """Each model's observed rank under each condition, beside its posterior rank interval."""
        return self.group("ranks").to_dataframe()

    def summary(self) -> pd.DataFrame:
        """τ by each method, both with 95% intervals."""
        return self.group("tau").to_dataframe()

    @property
    def answer(self) -> str:
        tau, low, high = self.summary().iloc[0]
        first, second = self.conditions
        observed = (
            f"The observed leaderboards of {first!r} and {second!r} have τ = {tau:.2f} (95% "
            f"bootstrap interval {low:.2f} to {high:.2f}), which noise alone lowers."
        )
        return paragraph(observed, self._verdict)

    @property
    def details(self) -> str:
        tau, low, high = self.summary().iloc[1]
        return (
            f"The true rankings have τ = {tau:.2f} (95% interval {low:.2f} to {high:.2f}), and "
            "that says whether the condition matters."
        )

    @property
    def _verdict(self) -> str:
        """Where the permutation test and the model differ, which to believe."""
        if "p_noise" not in self.settings:
            return ""
        changes, swaps = self.settings["p_noise"] <= 0.05, self.settings["swaps"]
        p = show_p(self.settings["p_noise"], 0.001)
        if swaps and not changes:
            return (
                f"A permutation test finds no change ({p}). Believe the model, since that test "
                "has little power with few models or datasets."
            )
        if changes and not swaps:
            return (
                f"A permutation test finds a change ({p}). Believe both: the ranking moves, "
                "though no one pair is sure to have swapped."
            )
        return f"A permutation test gives {p}."

    @property
    def methods(self) -> str:
        return ""

    def plot(self) -> "Figure":
        """The bootstrap and the posterior distribution of τ."""
        from rankdepth.display.sensitivity_figures import tau_figure

        observed, true = self.summary()["tau"]
        draws = self.group("draws")
        title = (
            f"τ is {observed:.2f} between the observed leaderboards, and {true:.2f} between "
            "the true ones"
        )
        return tau_figure(title, draws["bootstrap"].values, draws["posterior"].values)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.summary(), "ranks": self.table}

    def _headline(self) -> dict[str, Any]:
        return {"summary": self.summary()}


def compare_sensitivities(
    bootstrap: RankSensitivity, bayes: BayesSensitivity
) -> SensitivityComparison:
    """Set the two results side by side, for the bootstrap's first pair of conditions."""
    first, second = bootstrap.conditions[:2]
    scores = bootstrap.scores.select(conditions=[first, second])
    labels = {dim: values.values for dim, values in scores.cells.coords.items()}
    try:
        same = np.array_equal(
            bayes.scores.cells["score"].sel(labels), scores.cells["score"], equal_nan=True
        )
    except KeyError:
        same = False
    if not same:
        raise InputError(
            f"The two results must be on the same scores of {listing([first, second])}."
        )
    pair = next(
        i for i, row in enumerate(bayes.pairs.to_numpy()) if set(row[:2]) == {first, second}
    )
    tau = [
        (bootstrap.tau, *bootstrap.tau_interval()),
        (bayes.pairs["tau"].iloc[pair], *bayes.tau_interval(0.95, first=first, second=second)),
    ]
    both = {dim: labels[dim] for dim in ("condition", "model")}
    ranks = (
        bayes.ranks().to_xarray().sel(both)[["rank", "rank_low", "rank_high"]].assign_coords(both)
    )
    ranks["observed_rank"] = (tuple(both), bootstrap.group("leaderboards")["rank"].sel(both).values)
    groups = {
        "tau": xr.Dataset(
            {
                name: ("method", values)
                for name, values in zip(("tau", "low", "high"), np.transpose(tau), strict=True)
            },
            {"method": np.array(["bootstrap", "Bayesian"], object)},
        ),
        "ranks": ranks,
        "draws": xr.Dataset(
            {
                "bootstrap": ("resample", bootstrap.group("bootstrap")["tau"].values[0]),
                "posterior": ("sample", pooled(bayes.group("posterior")["tau"])[:, pair]),
            }
        ),
    }
    findings = {
        "p_noise": bootstrap.pairs["p_noise"].iloc[0],
        "swaps": int((bayes.swaps(first, second)["p_swap"] > SURE).sum()),
    }
    doubts = []
    if len(scores.models) < len(bayes.scores.models):
        doubts.append(
            Warn.OTHER_MODELS(
                "The Bayesian ranks and τ are among more models than the bootstrap's, which "
                "dropped some."
            )
        )
    return SensitivityComparison.build(
        scores,
        groups,
        {"bootstrap": bootstrap.settings, "bayes": bayes.settings} | findings,
        doubts,
        unsound=bayes.unsound,
    )


SensitivityComparison.compares = RankSensitivity, BayesSensitivity, compare_sensitivities
