"""The result of `depth_by_group`, and of comparing two depths."""

from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rankdepth.arrays import Floats
from rankdepth.display.text import show_count, show_share, worded
from rankdepth.errors import InputError, listing
from rankdepth.models.depth import findings
from rankdepth.models.depth.unsettled import unsettled
from rankdepth.models.depth_groups.difference import (
    difference_pmf,
    likeness,
    p_positive,
    quantiles,
    shape_of,
    share_a_list,
    shared_part,
)
from rankdepth.results.groups import ByGroup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The table of differences is of at most this many groups.
_MOST_PAIRED = 20
#: From this probability on, one group is clearly the deeper.
_CLEAR = 0.9
_LOOSE = "not determined"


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
        """Each fitted group's median depth. As in `BayesDepth`, n − 1 is "throughout"."""
        depths = {name: int(np.searchsorted(self._pmf(name).cumsum(), 0.5 - 1e-9)) for name in self}
        return pd.Series(depths, name="k").rename_axis("group")

    @property
    def population(self) -> pd.Series | None:
        """With many groups: the typical depth of a head, and the share that gives each answer."""
        if "posterior" not in self._tree.children:
            return None
        draws = self.group("posterior")
        depth = draws["k"].quantile([0.5, 0.05, 0.95]).values.round()
        shares = draws["share"].mean(("chain", "draw")).to_series().add_prefix("share_")
        return pd.concat([pd.Series(depth, ["k", "k_low", "k_high"]), shares])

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
        """A row for each group. A depth that is "throughout" is infinite here."""
        return self._summary.copy()

    @cached_property
    def _summary(self) -> pd.DataFrame:
        rows, end = {}, self._first.ends[0]
        for name, fit in self._fits.items():
            pmf = self._pmf(name)
            depths = quantiles(np.append(np.arange(len(pmf) - 1), np.inf), pmf, 0.9)
            row = {"n_items": fit.n_items} | dict(
                zip(("k", "k_low", "k_high"), depths, strict=True)
            )
            shared = findings.shared_count(fit._facing(end), int(min(depths[0], len(pmf) - 1)))
            row |= {"shared": shared if depths[0] < np.inf else np.nan, "p_no_agreement": pmf[0]}
            if self.population is not None:
                row["k_alone"] = np.inf if fit.k == fit.n_items - 1 else fit.k
            if fit.ends[1:]:
                row["k_bottom"] = np.inf if fit.k_bottom == fit.n_items - 1 else fit.k_bottom
            doubts = ["failed its checks"] * fit.unsound + [_LOOSE] * bool(unsettled(fit, end))
            rows[name] = row | {"problem": "; ".join(doubts)}
        table = pd.DataFrame.from_dict(rows, "index").reindex(self.problems.index)
        table["problem"] = table["problem"].fillna(self.problems)
        return worded(table, ["k", "k_low", "k_high", "k_alone", "k_bottom"], np.inf, "throughout")

    @property
    def heading(self) -> str:
        return self.title

    @property
    def answer(self) -> str:
        pair = self.settings.get("deeper") or list(self) * (len(self) == 2)
        said = self._versus(*pair) if pair else []
        said += [] if len(self) == 2 else self._overview()
        return " ".join([*dict.fromkeys(said), *self._failures()])

    @property
    def methods(self) -> str:
        pooling = (
            " The groups' posteriors were then reweighted by a population of depths that was "
            "fitted to them, with masses at no agreement and at agreement throughout, and "
            "between those a normal distribution of log(K + 10)."
        )
        shared = (
            " In a difference of two depths, the errors that are not the lists' noise were taken "
            "to have a correlation of {:g}, or less as far as the two fades differed in shape, and "
            "the rest to be independent."
        )
        shares = [fit._rule.shared_error for fit in self._fits.values()]
        shared = shared.format(np.sqrt(min(shares) * max(shares))) * any(self._shared.values())
        return super().methods + pooling * (self.population is not None) + shared

    def plot(self) -> "Figure":
        """A forest plot of the depths."""
        from rankdepth.display.group_figures import forest_figure

        title, label = self.answer.split(". ")[0].rstrip("."), "depth K, with its 90% interval"
        table = self.summary()
        table.loc[table["problem"].str.contains(_LOOSE), ["k_low", "k_high"]] = np.nan
        return forest_figure(title, table.assign(mark=table["problem"]), label, self.population)

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | ({"differences": self.differences} if len(self) > 1 else {})

    def _headline(self) -> dict[str, Any]:
        numbers = {"k": self.k, "summary": self.summary(), "population": self.population}
        return numbers | {"differences": self.differences}

    def _overview(self) -> list[str]:
        table, population = self.summary(), self.population
        loose = table.index[table["problem"].str.contains(_LOOSE)]
        k = table["k"].dropna()
        sure, said = k.drop(loose), []
        heads = sure[(sure > 0) & (sure < np.inf)]
        if population is not None and population["share_head"] >= 0.25:
            said.append(
                "Where a group's lists have a head, they typically agree on their top {:,.0f} "
                "items (90% interval {:,.0f} to {:,.0f}).".format(*population.iloc[:3])
            )
        if len(heads):
            low, high = (
                f"{heads[at]:,.0f} ({listing([at])})" for at in (heads.idxmin(), heads.idxmax())
            )
            span = f"runs from {low} to {high}" if len(heads) > 1 else f"is {low}"
            said.append(f"In {len(heads):,} of the {len(k):,} groups the depth {span}.")
        kinds = {"The lists agree throughout": np.inf, "No agreement is found": 0}
        for what, depth in kinds.items():
            said += [f"{what} in {listing(sure.index[sure == depth])}."] * (depth in sure.values)
        return said + [_undetermined(loose)] * bool(len(loose))

    def _versus(self, first: Any, second: Any) -> list[str]:
        if self.p_deeper(second, first) > self.p_deeper(first, second):
            first, second = second, first
        rows = self.summary().iloc[[self._place(first), self._place(second)]]
        gap = self._difference(first, second)
        _, low, high = quantiles(*gap, 0.9)
        a, b = (listing([name]) for name in (first, second))
        if len(loose := rows.index[rows["problem"].str.contains(_LOOSE)]):
            return [f"Which of {a} and {b} is deeper cannot be told.", _undetermined(loose)]
        p = p_positive(*gap)
        said = [f"Neither of {a} and {b} is clearly deeper."] * (p < _CLEAR)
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
        else:
            endless = rows.index[rows["k"] == np.inf]
            said += [f"The lists agree throughout in {listing(endless)}."] * bool(len(endless))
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
        pmfs = self._pmf(first), self._pmf(second)
        names = [self.problems.index[self._place(name)] for name in (first, second)]
        a, b = (self._shared[name] for name in names)
        alike = likeness(*(self._shapes[name] for name in names)) if a and b else 0
        return difference_pmf(*pmfs, (a * alike, b * alike))

    @cached_property
    def _shapes(self) -> dict[Any, Floats]:
        return {name: shape_of(fit) for name, fit in self._fits.items() if self._shared[name]}

    @cached_property
    def _shared(self) -> dict[Any, float]:
        return {name: shared_part(fit) for name, fit in self._fits.items()}

    def _pmf(self, name: Any) -> Floats:
        fit = self[name]
        if "pooled" not in self._tree.children:
            return pmf_of(fit)
        return np.asarray(self.group("pooled")["k_pmf"].values[self._place(name), : fit.n_items])


def _undetermined(groups: pd.Index) -> str:
    return f"The depth is not determined in {listing(groups)}: a group's own answer says why."


def pmf_of(fit: Any) -> Floats:
    """P(K), with "throughout" in the last place also where top-k lists end sooner."""
    pmf = np.array(fit.k_pmf.values)
    if fit.rule and fit.rankings.partial and (last := min(fit.rankings.n_ranked)) < len(pmf) - 1:
        endless = min(float(fit._depth(None)["p_answer"].loc["throughout"]), 1)
        beyond = pmf[::-1].cumsum()[::-1]
        taken = np.clip(endless - (beyond - pmf), 0, pmf) * (np.arange(len(pmf)) >= last / 2)
        pmf -= taken
        pmf[-1] += taken.sum()
    return pmf
