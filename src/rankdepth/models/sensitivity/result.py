"""The result of `bayes_sensitivity`."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.data.scores import Scores
from rankdepth.display.text import show_share
from rankdepth.errors import counted
from rankdepth.inference.draws import pooled
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.user_models import in_order
from rankdepth.models.sensitivity.model import model_of
from rankdepth.models.sensitivity.posterior import free_variables, with_tau
from rankdepth.models.sensitivity.spec import SensitivitySpec, sensitivity_spec
from rankdepth.ranks import discrete_summary, rank_draws
from rankdepth.results.bayes import BayesResult
from rankdepth.results.scores import ScoresResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SURE = 0.95


class BayesSensitivity(ScoresResult, BayesResult):
    """The posterior of τ, of each model's ranks, and of each swap."""

    kind = "bayes_sensitivity"
    short_name = "bayes"
    title = "Bayesian rank sensitivity"

    @property
    def tau(self) -> float:
        """The posterior median of Kendall's τ between the true rankings."""
        return float(self.pairs["tau"].iloc[0])

    @property
    def pairs(self) -> pd.DataFrame:
        """For each pair of conditions: τ, its 90% interval, and the probability that it is 1."""
        tau = pooled(self.group("posterior")["tau"])
        median, low, high = discrete_summary(tau, 0.9)
        names = pd.DataFrame(self._pairs, columns=["first", "second"])
        return names.assign(
            tau=median, tau_low=low, tau_high=high, p_same_order=(tau == 1).mean(axis=0)
        )

    @property
    def table(self) -> pd.DataFrame:
        """Each model's median ranks with their 90% intervals, the largest move first."""
        return self.moves()

    def tau_interval(
        self, probability: float = 0.9, *, first: Any = None, second: Any = None
    ) -> tuple[float, float]:
        """An equal-tailed interval for τ."""
        tau = pooled(self.group("posterior")["tau"])[:, self._pair(first, second)[2]]
        _, low, high = discrete_summary(tau, probability)
        return float(low), float(high)

    def ranks(self, probability: float = 0.9) -> pd.DataFrame:
        """Each model's typical score, and its rank with an interval, under every condition."""
        index = pd.MultiIndex.from_product(
            [self.conditions, self._models], names=["condition", "model"]
        )
        bounds = discrete_summary(self._ranks, probability).reshape(3, -1)
        table = pd.DataFrame(bounds.T, index, ["rank", "rank_low", "rank_high"])
        return table.assign(score=self._draws.mean(axis=0).ravel())

    def moves(self, first: Any = None, second: Any = None) -> pd.DataFrame:
        """`table` for any pair. `p_rises` and `p_falls` are of the move from first to second."""
        a, b, _ = self._pair(first, second)
        table, move = pd.DataFrame({"model": self._models}), self._ranks[:, b] - self._ranks[:, a]
        for place in (a, b):
            for prefix, values in zip(
                ("rank", "low", "high"), discrete_summary(self._ranks[:, place], 0.9), strict=True
            ):
                table[f"{prefix}_{self.conditions[place]}"] = values
        table = table.assign(p_rises=(move < 0).mean(axis=0), p_falls=(move > 0).mean(axis=0))
        return table.iloc[np.argsort(-np.abs(move.mean(axis=0)), kind="stable")].reset_index(
            drop=True
        )

    def swap_probabilities(self, first: Any = None, second: Any = None) -> pd.DataFrame:
        """For each two models, the probability that their true order differs between conditions."""
        a, b, _ = self._pair(first, second)
        x, y = (np.ascontiguousarray(self._ranks[:, place].T, np.int16) for place in (a, b))
        shares = [((x > x[i]) != (y > y[i])).mean(axis=1) for i in range(len(x))]
        return pd.DataFrame(np.array(shares), self._models, self._models.rename(None))

    def swaps(self, first: Any = None, second: Any = None) -> pd.DataFrame:
        """The same as a row per pair of models, the likeliest swap first."""
        shares = self.swap_probabilities(first, second).to_numpy()
        i, j = np.triu_indices(len(shares), 1)
        table = pd.DataFrame(
            {"model_a": self._models[i], "model_b": self._models[j], "p_swap": shares[i, j]}
        )
        return table.sort_values("p_swap", ascending=False, kind="stable", ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """`table` for two conditions, and `pairs` for more."""
        return self.table if len(self._pairs) == 1 else self.pairs

    @property
    def answer(self) -> str:
        first, second = self._least
        low, high = self.tau_interval(first=first, second=second)
        swaps = self.swaps(first, second)
        between = f"between {first!r} and {second!r}"
        if len(self._pairs) > 1:
            between += ", the conditions that agree least"
        if sure := int((swaps["p_swap"] > SURE).sum()):
            verb = "swap" if sure > 1 else "swaps"
            found = (
                f"{counted(sure, 'pair')} of models really {verb} {between}. {self._likeliest(1)}"
            )
        else:
            found = (
                f"No pair of models clearly swaps {between}: the likeliest swap has a probability "
                f"of {show_share(swaps['p_swap'].iloc[0])}."
            )
        return self._with_verdicts(
            f"{found} Between the true rankings, Kendall's τ is {self.pairs['tau'].min():.2f} "
            f"(90% interval {low:.2f} to {high:.2f})."
        )

    @property
    def details(self) -> str:
        return self._likeliest(3)

    def _likeliest(self, count: int) -> str:
        swaps = [
            f"{row.model_a!r} and {row.model_b!r} (probability {show_share(row.p_swap)})"
            for row in self.swaps(*self._least).head(count).astype(object).itertuples()
        ]
        return (
            f"The likeliest {'swaps are' if swaps[1:] else 'swap is'} of {', and of '.join(swaps)}."
        )

    @property
    def methods(self) -> str:
        if self.has_own_model:
            return f"{self._own_model_sentence()} {self._sampled_by()}"
        return (
            "Scaled scores were modelled with hierarchical effects of model, dataset and "
            "condition, their two-way interactions, and multivariate t residuals that included "
            f"the variance between seeds. A swap counts as real above a probability of {SURE}. "
            f"{self._sampled_by()}"
        )

    def plot(
        self, first: Any = None, second: Any = None, *, figsize: tuple[float, float] = (6.5, 6.5)
    ) -> "Figure":
        """Each model's rank under one condition against the other, with 90% intervals."""
        from rankdepth.display.sensitivity_figures import rank_scatter

        a, b, pair = self._pair(first, second)
        row, table = self.pairs.iloc[pair], self.moves(first, second).set_index("model")
        title = (
            f"Between the true rankings, τ = {row['tau']:.2f} (90% interval "
            f"{row['tau_low']:.2f} to {row['tau_high']:.2f})"
        )
        ranks = table.iloc[:, :6].set_axis(["x", "x_low", "x_high", "y", "y_low", "y_high"], axis=1)
        return rank_scatter(title, ranks, (self.conditions[a], self.conditions[b]), figsize)

    def plot_swaps(self, first: Any = None, second: Any = None) -> "Figure":
        """The probability of each swap, with the models in the first condition's order."""
        from rankdepth.display.sensitivity_figures import swap_figure

        a, b, _ = self._pair(first, second)
        order = np.argsort(self._ranks[:, a].mean(axis=0))
        shares = self.swap_probabilities(first, second).iloc[order, order]
        sure = counted((shares.to_numpy() > SURE).sum() // 2, "clear swap")
        return swap_figure(f"{sure} between {self.conditions[a]} and {self.conditions[b]}", shares)

    def tables(self) -> dict[str, pd.DataFrame]:
        first, second = self._least
        swaps = self.swaps(first, second).assign(first=first, second=second)
        return {"summary": self.summary(), "swaps": swaps, "ranks": self.ranks()}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        return {
            "figure": lambda: self.plot(*self._least),
            "swaps": lambda: self.plot_swaps(*self._least),
        }

    def _headline(self) -> dict[str, Any]:
        numbers = {"tau": self.tau, "tau_interval": self.tau_interval(), "table": self.table}
        return numbers | {"pairs": self.pairs, "swaps": self.swaps().head(1000)}

    @property
    def _answer_draws(self) -> Floats:
        return np.asarray(self._draws - self._draws.mean(axis=-1, keepdims=True))

    @property
    def _source(self) -> Scores:
        return self.scores

    def _spec(self, priors: PriorOverrides = None) -> SensitivitySpec:
        return sensitivity_spec(self.scores, priors, self.settings["standardize"])

    def _build_model(self) -> Any:
        return model_of(self._spec(self.priors))

    def _free_variables(self) -> dict[str, xr.DataArray]:
        return free_variables(self._spec(), self.group("posterior"))

    def _prior(self, draws: int, seed: int) -> tuple[xr.Dataset, xr.Dataset]:
        prior, data = super()._prior(draws, seed)
        return with_tau(in_order(prior, {"condition": self.conditions})), data

    @property
    def _least(self) -> tuple[Any, Any]:
        return self._pairs[int(self.pairs["tau"].argmin())]

    @cached_property
    def _draws(self) -> Floats:
        return pooled(self.group("posterior")["score"])

    @cached_property
    def _ranks(self) -> Ints:
        return rank_draws(self._draws)
