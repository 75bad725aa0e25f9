"""The result of `window_depth`."""

from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from rankdepth.display.text import show_p
from rankdepth.results.lists import DepthResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class WindowDepth(DepthResult):
    """The windowed MLE of θ, its null quantile and the depth by the stopping rule."""

    kind = "window_depth"
    short_name = "window"
    title = "Windowed MLE"

    @property
    def k(self) -> int:
        """K*, by the paper's rule. 0 when θ̂ never exceeds the threshold."""
        return int(self.group("pairs")["k"][0])

    @property
    def p_noise(self) -> float:
        """The p-value of "the lists are unrelated". It is simulated, and at least 0.0001."""
        return float(self.group("pairs")["p_noise"][0])

    @property
    def window(self) -> int:
        """The number of stages in a window."""
        return int(self.settings["window"])

    @property
    def theta(self) -> xr.DataArray:
        """θ̂ of the window that ends at each stage. Infinite where every penalty is 0."""
        return self.group("curves")["theta"]

    @property
    def theta_reverse(self) -> xr.DataArray:
        """θ̂ with the two lists' roles swapped."""
        return self.group("curves")["theta_reverse"]

    @property
    def theta_average(self) -> xr.DataArray:
        """The mean of the two curves."""
        return ((self.theta + self.theta_reverse) / 2).rename("theta_average")

    @property
    def threshold(self) -> xr.DataArray:
        """q(j), the 1 − α quantile of θ̂ between unrelated lists."""
        return self.group("curves")["threshold"]

    @property
    def penalties(self) -> xr.DataArray:
        """At each stage, how many remaining items the reference puts ahead of the pick."""
        return self.group("observed_data")["penalty"]

    @property
    def pairs(self) -> pd.DataFrame:
        """K* and `p_noise` for each pair. With ties, K* has a range over their breakings."""
        table = self.group("pairs").to_dataframe().reset_index(drop=True)
        spread = ["k_low", "k_high"] if (table["k_low"] < table["k_high"]).any() else []
        return table[["reference", "other", "k", *spread, "p_noise"]]

    @property
    def answer(self) -> str:
        first = self.pairs.iloc[0]
        lists = f"{first['reference']!r} and {first['other']!r}"
        rule = f"Sampath and Verducci's stopping rule (window {self.window:,})"
        if self.p_noise >= max(self.settings["alpha"], 1.5e-4):  # No p-value is below 0.0001.
            finding = f"gives {self.k:,}, which noise alone can do" if self.k else "finds no depth"
            return (
                f"{lists} agree no more than chance allows ({show_p(self.p_noise)}). "
                f"{rule} {finding}."
            )
        return (
            f"{lists} agree more than chance allows ({show_p(self.p_noise)}). {rule} gives a depth "
            f"of {self.k:,}{' from the bottom' * (self.settings['end'] == 'bottom')}; "
            "it has no interval, and tends to run too deep."
        )

    @property
    def methods(self) -> str:
        settings = self.settings
        return (
            "Stage-wise agreement was estimated by maximum likelihood in the multistage ranking "
            f"model (Fligner and Verducci 1988), in moving windows of {self.window:,} stages with "
            f"{settings['weights']} weights. The depth was set by the stopping rule of Sampath and "
            f"Verducci, with α = {settings['alpha']:g} and {settings['null']} null quantiles. The "
            "lists were tested for any agreement by a Monte Carlo test of the largest standardised "
            "cumulative normal score."
        )

    def summary(self) -> pd.DataFrame:
        """A row for each pair of lists."""
        return self.pairs

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.summary(), "curves": self.group("curves").to_dataframe()}

    def plot(self) -> "Figure":
        """The penalties, and θ̂ against its threshold."""
        from rankdepth.display.depth_figures import depth_figure

        title = (
            f"The stopping rule gives a depth of {self.k:,} ({show_p(self.p_noise)} for pure noise)"
        )
        return depth_figure(title, self.n_items, self.penalties, window=self.drawn)

    @property
    def drawn(self) -> xr.Dataset:
        """The curves and K*, as the figures take them."""
        return self.group("curves").assign(k=self.k)

    def _headline(self) -> dict[str, Any]:
        return {"k": self.k, "p_noise": self.p_noise, "window": self.window, "pairs": self.pairs}
