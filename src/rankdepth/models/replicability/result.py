"""The result of `replicability`."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Bools, Floats
from rankdepth.classical.overlap.counts import Spans
from rankdepth.data.labels import as_labels
from rankdepth.data.peaks import as_bed
from rankdepth.data.rankings import Rankings
from rankdepth.data.references import log_rank_product
from rankdepth.errors import InputError, check_choice, check_number
from rankdepth.findings import Finding
from rankdepth.inference.draws import pooled
from rankdepth.models.replicability import wording
from rankdepth.models.replicability.classes import LEAST_EFFECT
from rankdepth.models.replicability.items import error_rates
from rankdepth.models.replicability.model import model_of
from rankdepth.models.replicability.spec import rank_cells
from rankdepth.ranks import discrete_summary
from rankdepth.results.base import Estimate, index_of
from rankdepth.results.bayes import BayesResult, check_table
from rankdepth.results.lists import DepthResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: An item that is less probable is never selected, though the error rate may have room for it.
_LEAST = 0.1


class Replicability(DepthResult, BayesResult):
    """Each item's probability of being real, and selections at a false discovery rate.

    With `end="both"`, methods speak of the items that are up in all lists unless you pass
    `end="bottom"` or `end="opposed"`. No item is selected for two of these.
    """

    kind = "replicability"
    title = "Replicability"

    @property
    def ends(self) -> tuple[str, ...]:
        """The kinds of item that were looked for."""
        return tuple(index_of(self.group("items")["kind"]))

    @property
    def lists(self) -> list[str]:
        """The lists that were fitted. Any other agrees with none of them."""
        return list(index_of(self.group("posterior")["list"]))

    @property
    def fdr(self) -> float:
        """The false discovery rate of the answer, the tables and the figures."""
        return float(self.settings.get("fdr", 0.05))

    @property
    def count(self) -> int:
        """The posterior median of the number of real items that stand out from the background.

        It misses effects that are as small as the noise, and can exceed 0 where it is in doubt
        whether any item is real. Report the lower end of `count_interval`, as a lower bound.
        """
        return self._counts(0.9, None)[0]

    def count_interval(
        self, probability: float = 0.9, *, end: str | None = None
    ) -> tuple[int, float]:
        """A one-sided interval for the number of real items: a lower bound, and infinity.

        Ranks cannot rule out further weak effects, so they give no upper bound. The lower one is
        that of an equal-tailed interval: a 95% bound for a `probability` of 0.9.
        """
        return self._counts(probability, end)[1], np.inf

    def p_distinct(self, *, end: str | None = None) -> float:
        """The probability that any distinct set of items replicates."""
        own = self.group("items").isel(kind=self._which(end))
        return float(own["p_distinct"] * own["p_same_way"])

    def probability(self, *, end: str | None = None) -> pd.Series:
        """Each item's probability of being real."""
        values = self._probability[self._which(end)]
        return pd.Series(values.copy(), self._all_items, name="p_real")

    def select(self, fdr: float | None = None, *, end: str | None = None) -> pd.Index:
        """The most items of which at most a share `fdr` are expected to be false, surest first.

        By default that share is the result's own `fdr`.
        """
        order, fdr = self._order(end), self.fdr if fdr is None else fdr
        return self._all_items[order[self._selected(fdr, end)[order]]]

    def with_fdr(self, fdr: float) -> "Replicability":
        """This result with another false discovery rate for its answer, tables and figures."""
        return self._with_settings(fdr=check_number("fdr", fdr, 0, 1))

    def item_table(self, *, end: str | None = None) -> pd.DataFrame:
        """The consensus, surest first: each item's ranks and scores, and its probabilities.

        `fdr` is the least false discovery rate at which the item is selected. With both ends,
        `call` names the selection that it is in.
        """
        table, own = self.rankings.item_table(), self._which(end)
        if self._partly is not None:
            more = [x.to_pandas().T.add_prefix(f"{name}_") for name, x in self._partly.items()]
            table = pd.concat([table, pd.concat(more, axis=1).reindex(columns=table.columns)])
        table = table.set_axis(self._all_items).assign(
            p_real=self._probability[own], fdr=self._rates[own]
        )
        table["selected"] = self._selected(self.fdr, end)
        if self.ends[1:]:
            table[[f"p_{kind}" for kind in self.ends]] = self._probability.T
            chosen = [self._selected(self.fdr, kind) for kind in self.ends]
            table["call"] = np.select(chosen, self.ends, "")
        return table.iloc[self._order(end)]

    def list_table(self) -> pd.DataFrame:
        """Each list's quality, as posterior medians.

        `quality` is a typical real effect in standard deviations of the list's background, with
        its 90% interval. `own_share` is the share of the other items with an effect in it alone.
        """
        draws = self.group("posterior")
        loading = draws["loading"] / draws["loading"].prod("list") ** (1 / len(self.lists))
        power = -1 if self.ends == ("bottom",) else 1
        quality = loading * (LEAST_EFFECT + draws["effect"] * draws["asymmetry"] ** power)
        bounds = quality.quantile([0.5, 0.05, 0.95], ("chain", "draw")).values
        table = pd.DataFrame(bounds.T, pd.Index(self.lists, name="list"))
        table.columns = pd.Index(["quality", "quality_low", "quality_high"])
        own = draws["own_odds"].sel(side=list(self.ends[:2])).sum("side")
        for name, odds in {"own_share": own, "correlation": draws["correlation_odds"]}.items():
            table[name] = (odds / (1 + odds)).median(("chain", "draw")).values + np.zeros(
                len(table)
            )
        return table.reindex(pd.Index(self.rankings.names, name="list"))

    def summary(self) -> pd.DataFrame:
        """For each kind of item: how many are selected at three rates, and how many are real."""
        rates, rows = sorted({0.01, 0.1, self.fdr}), dict[str, dict[str, Any]]()
        for end in self.ends:
            rows[end] = {f"selected_{100 * r:g}%": self._selected(r, end).sum() for r in rates}
            rows[end] |= zip(("count", "count_low"), self._counts(0.9, end), strict=True)
            rows[end]["p_distinct"] = self.p_distinct(end=end)
        return pd.DataFrame.from_dict(rows, "index").rename_axis("end")

    def predictive_check(self) -> pd.DataFrame:
        """Whether each two lists have as many items in their corners as the model expects."""
        check = self.group("check").stack(row=("pair", "region"))
        rows = zip(check["row"].values, check["observed"], check["replicated"].T, strict=True)
        return check_table(
            {f"{p}: {r}": (seen.item(), own.values) for (p, r), seen, own in rows if own.any()}
        )

    @property
    def answer(self) -> str:
        return self._with_verdicts(wording.answer(self))

    @property
    def details(self) -> str:
        return wording.details(self)

    def _caveats(self) -> list[Finding]:
        return wording.caveats(self)

    @property
    def methods(self) -> str:
        model = self._own_model_sentence() if self.has_own_model else wording.model(self)
        return " ".join(filter(None, [model, self._ties.sentence(()), self._sampled_by()]))

    def plot(self, first: str | None = None, second: str | None = None) -> "Figure":
        """Rank against rank in two lists, coloured by probability.

        Of three or more, unless you name two: each selected item's rank in every list.
        """
        from rankdepth.display.replicability_figures import probability_figure, ranks_figure

        if self.lists[2:] and first is None and second is None:
            return ranks_figure(wording.headline(self), self._selected_ranks(), self.n_items)
        lists = self.rankings.reversed() if self.ends == ("bottom",) else self.rankings
        names = [first or self.lists[0], second or self.lists[1]]
        for name in names:
            check_choice("A list's name", name, lists.names)
        spans = {name: Spans.of(lists, lists.names.index(name)) for name in names}
        return probability_figure(
            wording.headline(self), spans, self.ends, self._probability[:, : len(lists.items)]
        )

    def plot_selection(self) -> "Figure":
        """The number of items selected against the false discovery rate."""
        from rankdepth.display.replicability_figures import selection_figure

        rates = np.linspace(0.001, max(0.2, 2 * self.fdr), 200).clip(max=0.999)
        counts = {
            wording.label(self, end): np.searchsorted(np.sort(own), rates, "right")
            for end, own in zip(self.ends, self._rates, strict=True)
        }
        return selection_figure(wording.headline(self), pd.DataFrame(counts, rates), self.fdr)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"summary": self.summary(), "items": self._items_of_all_ends()}
        for end in self.ends[1:]:
            tables[f"items_{end}"] = self.item_table(end=end).query("selected")
        return tables | {"lists": self.list_table(), "check": self.predictive_check()}

    def printed_tables(self) -> dict[str, pd.DataFrame]:
        chosen = pd.concat([self.item_table(end=end).query("selected") for end in self.ends])
        if chosen.empty:
            return super().printed_tables()
        if self.ends[1:]:
            chosen = chosen.sort_values("p_real", ascending=False, kind="stable")
        return {"The selected items, surest first": chosen.filter(regex="^(rank_|p_real$|call$)")}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        return {"figure": self.plot, "selection": self.plot_selection}

    def files(self) -> dict[str, bytes]:
        chosen = self.probability()[self.select(self.fdr)]
        peaks = as_bed(self.rankings.items, np.zeros(len(self.rankings.items))) is not None
        return {"selected.bed": as_bed(chosen.index, chosen) or b""} if peaks else {}

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        return {"count": Estimate(self.count, *self.count_interval(probability))}

    def _headline(self) -> dict[str, Any]:
        numbers = {"fdr": self.fdr, "count": self.count, "count_at_least": self.count_interval()[0]}
        chosen = {end: self.select(self.fdr, end=end) for end in self.ends}
        return numbers | {"summary": self.summary(), "lists": self.list_table(), "selected": chosen}

    def _items_of_all_ends(self) -> pd.DataFrame:
        """`item_table`, with each item's probability and rate for its likeliest kind."""
        if not self.ends[1:]:
            return self.item_table()
        own = pd.DataFrame(
            {"p_real": self._probability.max(axis=0), "fdr": np.fmin.reduce(self._rates)},
            self._all_items,
        )
        return self.item_table().assign(**own, selected=own["fdr"] <= self.fdr)

    def _selected_ranks(self) -> dict[str, pd.DataFrame]:
        """By a label for each kind, its selected items' ranks. With none, the likeliest items'."""
        tables = {end: self.item_table(end=end) for end in self.ends}
        names = {"top": "up", "bottom": "down", "opposed": "opposed"} if self.ends[1:] else {}
        chosen = {
            f"{names.get(end, 'selected')}, surest first": table.query("selected")
            for end, table in tables.items()
            if table["selected"].any()
        } or {"the likeliest items, of which none is selected": tables[self.ends[0]].head(20)}
        columns = [f"rank_{name}" for name in self.lists]
        return {
            k: own[columns].astype(float).set_axis(self.lists, axis=1) for k, own in chosen.items()
        }

    def _which(self, end: str | None) -> int:
        if end is not None and end not in self.ends:
            raise InputError(f'This fit has no {end!r} end. Fit it with end="both".')
        return self.ends.index(end) if end else 0

    def _counts(self, probability: float, end: str | None) -> tuple[int, int]:
        """The median count, and its lower bound."""
        draws = self.group("items")["count"].values[:, self._which(end)]
        median, low, _ = map(int, discrete_summary(draws, probability))
        return median, low

    def _selected(self, fdr: float, end: str | None) -> Bools:
        return np.asarray(self._rates[self._which(end)] <= check_number("fdr", fdr, 0, 1))

    def _order(self, end: str | None) -> Any:
        """By probability, and where that is all but certain by geometric mean rank."""
        own, lists = self._which(end), self.rankings
        lists = lists.reversed() if self.ends[own] == "bottom" else lists
        mean_rank = log_rank_product(lists, [lists.names.index(name) for name in self.lists])
        if self._partly is not None:
            ranks = self._partly["rank"]
            ranks = self.n_items + 2 - ranks if self.ends[own] == "bottom" else ranks
            mean_rank = np.append(mean_rank, np.nanmean(np.log(ranks.values), axis=0))
        return np.lexsort((mean_rank, -np.minimum(self._probability[own], 0.999)))

    @property
    def _partly(self) -> xr.Dataset | None:
        return self.group("partly") if "partly" in self._tree.children else None

    @property
    def _all_items(self) -> pd.Index:
        return all_items(self.rankings, self._partly).rename("item")

    @property
    def _n_weighed(self) -> int:
        return self.n_items + (0 if self._partly is None else self._partly.sizes["item"])

    @property
    def _probability(self) -> Floats:
        return np.asarray(self.group("items")["probability"].values)

    @cached_property
    def _rates(self) -> Floats:
        """By kind and item, the least rate that selects it. It is NaN where none does."""
        chances = self._probability
        likeliest = np.arange(len(chances))[:, None] == chances.argmax(axis=0)
        eligible = likeliest & (chances >= _LEAST)
        return np.where(eligible, [error_rates(row) for row in chances * eligible], np.nan)

    @property
    def _answer_draws(self) -> Floats:
        """The odds of the kinds of item that were found."""
        found = [end for end in self.ends if self.p_distinct(end=end) > 0.5]
        odds = pooled(self.group("posterior")["odds"].sel(kind=found))
        return np.log(odds) if found else np.zeros((len(odds), 1))

    @property
    def _source(self) -> Rankings:
        return self._ties.others

    def _build_model(self) -> Any:
        return model_of(rank_cells(self._source.select(*self.lists), priors=self.priors))


def all_items(rankings: Rankings, partly: xr.Dataset | None) -> pd.Index:
    """The lists' items, and then those that only some lists measured."""
    if partly is None:
        return rankings.items
    return as_labels([*rankings.items, *partly["item"].values.tolist()])
