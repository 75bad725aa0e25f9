"""The result of `depth_by_group`, and of comparing two depths."""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats, equal_tails
from rankdepth.display.text import show_count, show_share, worded
from rankdepth.errors import InputError, listing
from rankdepth.inference.draws import pooled
from rankdepth.models.depth_groups.difference import (
    Depth,
    common_end,
    depth_in,
    difference_pmf,
    p_positive,
    p_untold,
    quantiles,
    share_a_list,
)
from rankdepth.results.base import index_of
from rankdepth.results.groups import ByGroup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The table of differences is of at most this many groups.
_MOST_PAIRED = 20
#: From this probability on, one group is clearly the deeper.
_CLEAR = 0.9


class GroupDepths(ByGroup):
    """Each group's depth K. `depths[name]` is that group's own `BayesDepth`.

    With many groups, the depths here are pooled: each leans towards the others' as far as its own
    lists leave it unsure.
    """

    kind = "depth_by_group"
    short_name = "bayes"
    title = "Bayesian depth by group"

    @property
    def k(self) -> pd.Series:
        """Each fitted group's median depth. "Throughout" is n − 1, or where top-k lists end."""
        depths = {}
        for name, fit in self._fits.items():
            own = self._depth(name)
            depths[name] = int(
                min(own.quantiles()[0], own.last if own.cut_short else fit.n_items - 1)
            )
        return pd.Series(depths, name="k").rename_axis("group")

    @cached_property
    def ends(self) -> tuple[str]:
        """The end that the depths are of: the top, unless only the bottom has any."""
        return (common_end(list(self._fits.values())),)

    @property
    def population(self) -> pd.Series | None:
        """With pooling or covariates: the typical depth, and the shares with none and no end."""
        if "posterior" not in self._tree.children:
            return None
        draws = self.group("posterior")
        depth = draws["k"].quantile([0.5, 0.05, 0.95]).values.round()
        shares = draws["share"].mean(("chain", "draw")).to_series().add_prefix("share_")
        return pd.concat([pd.Series(depth, ["k", "k_low", "k_high"]), shares])

    def effects(self, probability: float = 0.9) -> pd.DataFrame:
        """By covariate, what one unit more adds to log K, among the groups that have a depth."""
        if "covariates" not in self._tree.children:
            raise InputError("This result has no covariates. Give them to depth_by_group.")
        coefficient = self.group("posterior")["coefficient"]
        draws = pooled(coefficient)
        columns = draws.mean(0), draws.std(0), *np.quantile(draws, equal_tails(probability), axis=0)
        table = dict(zip(("estimate", "sd", "low", "high"), columns, strict=True))
        return pd.DataFrame(table, index_of(coefficient["covariate"]).rename("effect"))

    def p_deeper(self, first: Any = None, second: Any = None) -> float:
        """P(the first group's depth is the greater). By default of the first two groups."""
        return p_positive(*self._difference(first, second))

    def difference_interval(
        self, first: Any = None, second: Any = None, probability: float = 0.9
    ) -> tuple[float, float]:
        """An interval for the first depth less the second. It is infinite past "throughout"."""
        _, low, high = quantiles(*self._difference(first, second), probability)
        return low, high

    def comparing(self, first: Any, second: Any) -> "GroupDepths":
        """This result, with an answer that begins with these two groups."""
        self._difference(first, second)
        return self._with_settings(deeper=[first, second])

    @property
    def differences(self) -> pd.DataFrame:
        """For each two of the first 20 groups, the difference with its 90% interval."""
        rows = []
        for a, b in combinations(list(self)[:_MOST_PAIRED], 2):
            gap = self._difference(a, b)
            rows.append((a, b, *quantiles(*gap, 0.9), p_positive(*gap)))
        return pd.DataFrame(
            rows, columns=["first", "second", "difference", "low", "high", "p_deeper"]
        )

    def summary(self) -> pd.DataFrame:
        """A row for each group. A depth that runs to the lists' end is infinite here."""
        return self._summary.copy()

    @cached_property
    def _summary(self) -> pd.DataFrame:
        rows = {}
        for name, fit in self._fits.items():
            k, low, high = (depth := self._depth(name)).quantiles()
            shared = fit._shared_at(int(k), self._end)[0] if k < np.inf else np.nan
            row = {"n_items": fit.n_items, "k": k, "k_low": low, "k_high": high, "shared": shared}
            row["p_no_agreement"] = min(depth.pmf[0], depth_in(fit, self._end).p_no_agreement)
            if "pooled" in self._tree.children:
                row["k_alone"] = depth_in(fit, self._end).quantiles()[0]
            for end in {"top", "bottom"} & set(fit.ends) - {self._end}:
                row[f"k_{end}"] = depth_in(fit, end).quantiles()[0]
            rows[name] = row | {"problem": "failed its checks" if fit.unsound else ""}
        table = pd.DataFrame.from_dict(rows, "index").reindex(self.problems.index)
        table["problem"] = table.pop("problem").fillna(self.problems)
        return worded(table, [name for name in table if name[0] == "k"], np.inf, self._endless)

    @property
    def _endless(self) -> str:
        """The word for a depth that the lists do not reach."""
        short = any(depth_in(fit, self._end).cut_short for fit in self._fits.values())
        return "as far as ranked" if short else "throughout"

    @property
    def heading(self) -> str:
        return self.title

    @property
    def answer(self) -> str:
        said = []
        if "deeper" in self.settings or len(self) == 2:
            said += self._versus(*self.settings.get("deeper", self))
        if "covariates" in self._tree.children:
            said += self._effects_said()
        if len(self) != 2:
            said += self._overview()
        if self._end == "bottom":
            said.append("These depths are from the bottom.")
        return " ".join([*dict.fromkeys(said), *self._failures()])

    @property
    def methods(self) -> str:
        sentences = [super().methods]
        if self.population is not None:
            mean = " whose mean was linear in the covariates" if self._effects_table else ""
            sentences.append(
                "A population was fitted to the groups' posteriors, with masses at a depth of 0 "
                f"and at agreement throughout, and between those a log-normal distribution{mean}."
            )
        if "pooled" in self._tree.children:
            sentences.append("Each group's posterior was then reweighted by that population.")
        return " ".join([*sentences, "In a difference, the two groups were taken as independent."])

    def plot(self) -> "Figure":
        """A forest plot of the depths."""
        from rankdepth.display.group_figures import forest_figure

        title, label = self.answer.split(". ")[0].rstrip("."), "depth K, with its 90% interval"
        table = self.summary()
        return forest_figure(title, table.assign(mark=table["problem"]), label, self.population)

    def plot_effects(self) -> "Figure":
        """Each group's own depth against each covariate, with the others held at their means."""
        from rankdepth.display.group_figures import effects_figure

        title, draws = self._effects_said()[0].rstrip("."), self.group("posterior")
        covariates, lines = self._covariates, {}
        for name, slope in zip(covariates, pooled(draws["coefficient"]).T, strict=True):
            x = np.linspace(covariates[name].min(), covariates[name].max(), 50)
            k = pooled(draws["k"])[:, None] * np.exp(np.outer(slope, x - covariates[name].mean()))
            band = np.quantile(k, [0.5, 0.05, 0.95], axis=0).T
            lines[name] = pd.DataFrame(band, x, ["median", "low", "high"])
        own = [depth_in(self[name], self._end).quantiles() for name in self]
        depths = pd.DataFrame(own, list(self), ["k", "k_low", "k_high"])
        return effects_figure(title, depths, covariates, lines)

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        return super().figures() | dict.fromkeys(self._effects_table, self.plot_effects)

    def printed_tables(self) -> dict[str, pd.DataFrame]:
        effects = {"Effects on log K": self.effects()} if self._effects_table else {}
        return super().printed_tables() | effects

    def tables(self) -> dict[str, pd.DataFrame]:
        differences = {"differences": self.differences} if len(self) > 1 else {}
        return super().tables() | differences | self._effects_table

    def _headline(self) -> dict[str, Any]:
        numbers = {"k": self.k, "summary": self.summary(), "population": self.population}
        return numbers | {"differences": self.differences} | self._effects_table

    @property
    def _effects_table(self) -> dict[str, pd.DataFrame]:
        return {"effects": self.effects()} if "covariates" in self._tree.children else {}

    @property
    def _covariates(self) -> pd.DataFrame:
        return pd.DataFrame(self.group("covariates")["value"].to_pandas().set_axis(list(self)))

    def _effects_said(self) -> list[str]:
        heads = self._covariates[[depth_in(self[n], self._end).quantiles()[0] > 0 for n in self]]
        effects, unknown = self.effects(), not_estimable(heads)
        among = f"among the groups that have a depth ({len(heads):,} of {len(self):,})"
        said = [f"The effect of {listing(unknown)} cannot be estimated {among}."] if unknown else []
        effects = effects.drop(unknown)
        clear = effects[(effects["low"] > 0) | (effects["high"] < 0)]
        clear = clear.loc[(clear["estimate"] / clear["sd"]).abs().nlargest(3).index]
        where = f", {among}" if len(heads) < len(self) else ""
        said += [
            f"One unit more of {listing([name])} multiplies the depth by {_factor(estimate)} "
            f"(90% interval {_factor(low)} to {_factor(high)}){where}."
            for name, estimate, _, low, high in clear.itertuples()
        ]
        if clear.empty and not effects.empty:
            said.append(f"The depth shows no clear change with {listing(effects.index)}{where}.")
        return said

    def _overview(self) -> list[str]:
        k, population, said = self.summary()["k"].dropna(), self.population, []
        heads = k[(k > 0) & (k < np.inf)]
        if population is not None and population["share_head"] >= 0.25:
            said.append(
                "Where a group's lists have a depth, it is typically {:,.0f} "
                "(90% interval {:,.0f} to {:,.0f}).".format(*population.iloc[:3])
            )
        if len(heads):
            low, high = (
                f"{heads[at]:,.0f} ({listing([at])})" for at in (heads.idxmin(), heads.idxmax())
            )
            span = f"runs from {low} to {high}" if len(heads) > 1 else f"is {low}"
            said.append(f"In {len(heads):,} of the {len(k):,} groups the depth {span}.")
        none = self.summary()["p_no_agreement"].dropna() >= 0.5
        kinds = {
            f"The lists agree {self._endless}": k == np.inf,
            "Agreement is real but never reaches a half": (k == 0) & ~none,
            "No agreement is found": none,
        }
        return said + [
            f"{what} in {listing(k.index[at])}." for what, at in kinds.items() if at.any()
        ]

    def _versus(self, first: Any, second: Any) -> list[str]:
        if self.p_deeper(second, first) > self.p_deeper(first, second):
            first, second = second, first
        rows = self.summary().iloc[[self._place(first), self._place(second)]]
        gap = self._difference(first, second)
        _, low, high = quantiles(*gap, 0.9)
        a, b = (listing([name]) for name in (first, second))
        p = p_positive(*gap)
        said = [f"Neither of {a} and {b} is clearly deeper."] if p < _CLEAR else []
        if p_untold(self._depth(first), self._depth(second)) > 1 - _CLEAR:
            said.append("The top-k lists are too short to tell how far their agreement goes.")
        else:
            said.append(f"{a} is deeper than {b} with probability {show_share(p)}.")
        if np.isfinite(rows["k"]).all():
            spans = {
                (True, True): f"{low:,.0f} to {high:,.0f}",
                (True, False): f"{low:,.0f} or more",
                (False, True): f"{high:,.0f} or less",
            }
            span = spans.get((np.isfinite(low), np.isfinite(high)), "of any size")
            shared = " and ".join(map(show_count, rows["shared"]))
            said.append(
                "Their depths are {:,.0f} and {:,.0f}, ".format(*rows["k"])
                + f"where they share {shared} items. The difference is {span} (90% interval)."
            )
        elif len(endless := rows.index[rows["k"] == np.inf]):
            said.append(f"The lists agree {self._endless} in {listing(endless)}.")
        if share_a_list(self[first].rankings, self[second].rankings):
            said.append("They have a list in common, so they are not independent, as this assumes.")
        if rows["n_items"].max() > 1.1 * rows["n_items"].min():
            said.append(
                "Their lists differ in length, {:,.0f} and {:,.0f} items, and a longer list has "
                "room for a greater depth.".format(*rows["n_items"])
            )
        return said

    def _difference(self, first: Any, second: Any) -> tuple[Floats, Floats]:
        if first is None and second is None and len(self) > 1:
            first, second = list(self)[:2]
        if self._place(first) == self._place(second):
            raise InputError("Name two different groups.")
        return difference_pmf(self._depth(first), self._depth(second))

    @property
    def _end(self) -> str:
        return self.ends[0]

    def _depth(self, name: Any) -> Depth:
        own = depth_in(self[name], self._end)
        if "pooled" not in self._tree.children:
            return own
        row = self.group("pooled").isel(row=self._place(name))
        pmf = row["k_pmf"].values[: len(own.pmf)]
        return own._replace(pmf=pmf, p_throughout=max(1 - pmf.sum(), 0))


def not_estimable(covariates: pd.DataFrame) -> list[Any]:
    """The columns that are constant in these rows, or follow from the others."""
    scaled = ((covariates - covariates.mean()) / covariates.std()).fillna(0)
    scaled.loc[:, covariates.nunique() < 2] = 0.0

    def rank(table: pd.DataFrame) -> int:
        return int(np.linalg.matrix_rank(table, 1e-8)) if table.size else 0

    return [name for name in scaled if rank(scaled.drop(columns=name)) == rank(scaled)]


def _factor(log_factor: float) -> str:
    """With enough digits to show how it differs from 1."""
    digits = int(np.clip(1 - np.floor(np.log10(abs(log_factor) + 1e-12)), 2, 8))
    return f"{np.exp(log_factor):,.{digits}f}"
