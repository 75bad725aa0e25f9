"""The result of `window_depth`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from rankdepth.classical.window.estimate import estimate_windows
from rankdepth.display.text import show_p
from rankdepth.errors import InputError, as_list, check_flag
from rankdepth.results.base import check_same_input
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
        """The number of stages in a window. For an adaptive one, it is the median of `widths`."""
        return int(self.widths.median())

    @property
    def widths(self) -> xr.DataArray:
        """The width of the window at each stage."""
        if "width" in self.group("curves"):
            return self.group("curves")["width"]
        return xr.full_like(self.theta, self.settings["window"], np.int64).rename("width")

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
        return f"{self._finding()} {self._ties.sentence(())}".strip()

    def _finding(self) -> str:
        first, width = self.pairs.iloc[0], self.settings["window"]
        lists = f"{first['reference']!r} and {first['other']!r}"
        width = "chosen at each stage" if width == "adaptive" else f"{width:,}"
        rule = f"Sampath and Verducci's stopping rule (window {width})"
        if self.p_noise >= max(self.settings["alpha"], 1.5e-4):  # No p-value is below 0.0001.
            finding = f"gives {self.k:,}, which noise alone can do" if self.k else "finds no depth"
            return (
                f"{lists} agree no more than chance allows ({show_p(self.p_noise)}). "
                f"{rule} {finding}."
            )
        end = " from the bottom" if self.settings["end"] == "bottom" else ""
        return (
            f"{lists} agree more than chance allows ({show_p(self.p_noise)}). {rule} gives a depth "
            f"of {self.k:,}{end}; it has no interval, and tends to run too deep."
        )

    @property
    def methods(self) -> str:
        settings, windows = self.settings, f"of {self.window:,} stages"
        if settings["window"] == "adaptive":
            windows = "whose two sides were chosen at each stage by Lepski's method,"
        return (
            "Stage-wise agreement was estimated by maximum likelihood in the multistage ranking "
            f"model (Fligner and Verducci 1988), in moving windows {windows} with "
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
        from rankdepth.display.window_figures import window_figure

        title = (
            f"The stopping rule gives a depth of {self.k:,} ({show_p(self.p_noise)} for pure noise)"
        )
        return window_figure(title, self.n_items, self.penalties, self.drawn)

    def plot_widths(
        self,
        widths: Sequence[Any] = (10, 20, 30, 40),
        *,
        bayes: Any = None,
        truth: ArrayLike | None = None,
        log: bool = False,
    ) -> "Figure":
        """The paper's figures: θ̂ and the reverse θ̂ for each of these windows, a panel each.

        `bayes` adds the band of a `BayesDepth` of these lists, and `truth` a θ for each stage.
        `log` gives θ a log axis, which suits long lists, where it spans orders of magnitude.
        The windows have this fit's weights, but an adaptive one is always flat.
        """
        from rankdepth.display.style import mark_unsound
        from rankdepth.display.window_figures import widths_figure

        names = "alpha", "weights", "end", "random_seed"
        options, first = {name: self.settings[name] for name in names}, self.pairs.iloc[0]
        if not 0 < len(as_list(widths)) <= 12:
            raise InputError(f"Give from 1 to 12 widths; got {widths!r}.")
        if truth is not None and np.ndim(truth) != 1:
            raise InputError("truth must hold one θ for each stage, from the first.")
        fits = {}
        for width in as_list(widths):
            own = options | {"weights": "flat"} if width == "adaptive" else options
            groups, settings = estimate_windows(self.rankings, width, **own)
            fits[str(width)] = self.build(self.rankings, groups, settings)
        band = None
        if bayes is not None:
            check_same_input(self, bayes)
            band = bayes.theta_band(name=first["other"], end=options["end"])
        drawn = {width: fit.drawn for width, fit in fits.items()}
        figure = widths_figure(drawn, self.n_items, band, truth, check_flag("log", log))
        return mark_unsound(figure) if bayes is not None and bayes.unsound else figure

    @property
    def drawn(self) -> xr.Dataset:
        """The curves and K*, as the figures take them."""
        return self.group("curves").assign(k=self.k)

    def _headline(self) -> dict[str, Any]:
        return {"k": self.k, "p_noise": self.p_noise, "window": self.window, "pairs": self.pairs}


def beside_the_posterior(depths: pd.Series) -> str:
    """The stopping rule's depths, of one pair or many, as a line under a Bayesian depth."""
    low, high = depths.min(), depths.max()
    found = f"{low:,.0f}" if low == high else f"{low:,.0f} to {high:,.0f}, by pair of lists"
    return (
        f"Sampath and Verducci's stopping rule gives {found}. It tends to run too deep, so report "
        "the depth above."
    )
