"""The paper's rule beside the Bayesian model."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.classical.window.result import WindowDepth
from rankdepth.data.agreement import TRACE
from rankdepth.display.text import show_depth, worded
from rankdepth.errors import InputError
from rankdepth.models.depth.result.depth import BayesDepth
from rankdepth.models.depth.result.wording import headline
from rankdepth.ranks import discrete_summary
from rankdepth.results.base import check_same_input, coordinate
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
        window, bayes, *last = self._depths.itertuples()
        said = f"The stopping rule seeks the last stage with any agreement, and gives {window.k:,}."
        if last:
            place, interval = _beside(window.k, last[0], self.n_items)
            said += f" That lies {place} the posterior's 90% interval for that stage, {interval}."
        elif self._record("agreement_never_ends", False):
            said += " The posterior has no such stage, since some agreement runs to the end."
        if bayes.k >= self.n_items - 1:
            return f"{said} The Bayesian depth K runs throughout."
        place, interval = _beside(window.k, bayes, self.n_items)
        own = "the interval for the depth K against the same reference"
        return f"{said} The rule's stage lies {place} {own}, {interval}."

    @property
    def methods(self) -> str:
        return ""

    def summary(self) -> pd.DataFrame:
        """K*, K, and the posterior's last stage with any agreement, if the lists have one."""
        return worded(self._depths, ["k", "k_low", "k_high"], self.n_items - 1, "throughout")

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.summary(), "stages": self.table}

    def plot(self) -> "Figure":
        """The penalties, θ̂ with q(j), the posterior band and the posterior of K."""
        from rankdepth.display.depth_figures import theta_figure

        title, penalties = self._record("headline", ""), self.group("observed_data")["penalty"]
        drawn = self.group("drawn_bayes"), self.group("drawn_window")
        return theta_figure(title, self.n_items, penalties, *drawn)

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
        raise InputError(
            "The two results must have the same reference list and the same end. Fit bayes_depth "
            f"with reference={first['reference']!r} and end={end!r}."
        )
    name = first["other"]
    band = bayes.theta_band(name=name, end=end)
    stages = xr.merge([window.theta, window.threshold, band], join="inner")
    stages["inside"] = (stages["theta"] >= stages["theta_low"]) & (
        stages["theta"] <= stages["theta_high"]
    )
    row = bayes.summary().query("end == @end and list == @name").iloc[-1]
    rows = {
        "stopping rule": [window.k, np.nan, np.nan],
        "Bayesian": [row["k"], row["k_low"], row["k_high"]],
    }
    last = discrete_summary(
        bayes.depth_draws(agreement=TRACE, name=name, end=end).values.ravel(), 0.9
    )
    never_ends = last[0] >= 0.9 * bayes.agreement_band(name=name, end=end)["stage"].values[-1]
    rows |= {} if never_ends else {"Bayesian, last stage with any agreement": list(last)}
    columns = zip(("k", "k_low", "k_high"), zip(*rows.values(), strict=True), strict=True)
    depths = xr.Dataset(
        {column: ("method", list(values)) for column, values in columns},
        {"method": coordinate(rows)},
    )
    groups = {
        "stages": stages,
        "depths": depths,
        "observed_data": window.penalties.to_dataset(),
        "drawn_window": window.drawn,
        "drawn_bayes": bayes.drawn(name=name, end=end),
    }
    settings = {"window": window.settings, "bayes": bayes.settings}
    records: dict[str, Any] = {"headline": headline(bayes, end, name), "unsound": bayes.unsound}
    records["agreement_never_ends"] = bool(never_ends)
    return DepthComparison.build(window.rankings, groups, settings, **records)


def _beside(k: int, row: Any, n_items: int) -> tuple[str, str]:
    place = "below" if k < row.k_low else "above" if k > row.k_high else "inside"
    return place, f"{show_depth(row.k_low, n_items)} to {show_depth(row.k_high, n_items)}"


DepthComparison.compares = WindowDepth, BayesDepth, compare_depths
