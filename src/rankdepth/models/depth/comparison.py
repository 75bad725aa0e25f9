"""The paper's rule beside the Bayesian model."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.classical.window.result import WindowDepth
from rankdepth.display.text import show_depth, worded
from rankdepth.errors import InputError
from rankdepth.models.depth.result import BayesDepth
from rankdepth.models.depth.wording import headline
from rankdepth.results.base import check_same_input
from rankdepth.results.lists import DepthResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class DepthComparison(DepthResult):
    """θ̂ beside the posterior band, stage by stage, and K* within the posterior of K."""

    kind = "depth_comparison"
    short_name = "comparison"
    title = "Window against Bayes"

    @property
    def table(self) -> pd.DataFrame:
        """For each stage, θ̂ and q(j), the 90% band, and whether θ̂ lies inside it."""
        return self.group("stages").to_dataframe()

    @property
    def k_percentile(self) -> float:
        """The posterior probability that K is below K*, with half of that of equality."""
        pmf, k = self.group("drawn_bayes")["k_pmf"].values, self._depths["k"].iloc[0]
        return float(min(pmf[:k].sum() + pmf[k : k + 1].sum() / 2, 1))

    @property
    def answer(self) -> str:
        window, bayes = self._depths.itertuples()
        if bayes.k >= self.n_items - 1:
            return (
                "The Bayesian answer is that the lists agree throughout, so it has no depth to set "
                f"beside the stopping rule's {window.k:,}."
            )
        place = (
            "below" if window.k < bayes.k_low else "above" if window.k > bayes.k_high else "inside"
        )
        return (
            f"The stopping rule's {window.k:,} lies {place} the Bayesian 90% interval, "
            f"{bayes.k_low:,.0f} to {show_depth(bayes.k_high, self.n_items)}, at percentile "
            f"{100 * self.k_percentile:.0f} of the posterior."
            + " In simulations the Bayesian depth is much the more accurate."
            * (place != "inside")
        )

    @property
    def methods(self) -> str:
        return ""

    def summary(self) -> pd.DataFrame:
        """The two depths."""
        return worded(self._depths, ["k", "k_low", "k_high"], self.n_items - 1, "throughout")

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.summary(), "stages": self.table}

    def plot(self) -> "Figure":
        """The penalties, θ̂ with q(j), the posterior band and the posterior of K."""
        from rankdepth.display.depth_figures import depth_figure

        return depth_figure(
            self._record("headline", ""),
            self.n_items,
            self.group("observed_data")["penalty"],
            window=self.group("drawn_window"),
            bayes=self.group("drawn_bayes"),
        )

    def _headline(self) -> dict[str, Any]:
        return {"k_percentile": self.k_percentile}

    @property
    def _depths(self) -> pd.DataFrame:
        return self.group("depths").to_dataframe()


def compare_depths(window: WindowDepth, bayes: BayesDepth) -> DepthComparison:
    """Set the two results on the same lists side by side."""
    check_same_input(window, bayes)
    first, end = window.pairs.iloc[0], window.settings["end"]
    reference = bayes.settings["reference"]
    both_ways = reference == "both" and reference not in bayes.rankings.names
    if (reference != first["reference"] and not both_ways) or end not in bayes.ends:
        raise InputError("The two results must have the same reference list and the same end.")
    name = first["other"]
    band = bayes.theta_band(name=name, end=end)
    stages = xr.merge([window.theta, window.threshold, band], join="inner")
    stages["inside"] = (stages["theta"] >= stages["theta_low"]) & (
        stages["theta"] <= stages["theta_high"]
    )
    row = bayes.summary().query("end == @end and list == @name").iloc[0]
    depths = xr.Dataset(
        {"k": ("method", [window.k, row["k"]])}
        | {bound: ("method", [np.nan, row[bound]]) for bound in ("k_low", "k_high")},
        {"method": np.array(["stopping rule", "Bayesian"], object)},
    )
    drawn = bayes.drawn(name=name, end=end)[1].sel(list=[name])
    drawn["k_pmf"] = drawn["k_pmf_by_list"].sel(list=name, drop=True)
    groups = {
        "stages": stages,
        "depths": depths,
        "observed_data": window.penalties.to_dataset(),
        "drawn_window": window.drawn,
        "drawn_bayes": drawn,
    }
    settings = {"window": window.settings, "bayes": bayes.settings}
    records: dict[str, Any] = {"headline": headline(bayes, end, name), "unsound": bayes.unsound}
    return DepthComparison.build(window.rankings, groups, settings, **records)


DepthComparison.compares = WindowDepth, BayesDepth, compare_depths
