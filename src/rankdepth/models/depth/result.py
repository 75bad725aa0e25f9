"""The result of `bayes_depth`."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, Ints, equal_tails
from rankdepth.display.text import worded
from rankdepth.errors import InputError, check_choice, check_number, warn
from rankdepth.inference.draws import pooled
from rankdepth.models.depth import checks, findings, wording
from rankdepth.models.depth.correlation import correlations
from rankdepth.models.depth.decision import Decision
from rankdepth.models.depth.form_table import form_table
from rankdepth.models.depth.items import ITEMS_NOTE, consensus_order, item_chances, nearer_top
from rankdepth.models.depth.layout import SUFFIXES, join_ends, split_ends
from rankdepth.models.depth.posterior import (
    EndPosterior,
)
from rankdepth.models.depth.rule import Rule
from rankdepth.models.depth.stored import StoredDepth
from rankdepth.models.depth.unsettled import unsettled
from rankdepth.results.base import Estimate, index_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BayesDepth(StoredDepth):
    """The posterior of the depth K and of the agreement curve.

    With three or more lists, `k` is the population's depth, and `k_by_list` has each list's. With
    `end="both"`, methods speak of the top unless you pass `end="bottom"`. Those that need one
    list take the one nearest to the population's depth, unless you pass its `name`.
    """

    kind = "bayes_depth"
    short_name = "bayes"
    title = "Bayesian depth"

    @property
    def k(self) -> int:
        """The posterior median of the depth."""
        return _quantiles(self._depth(None)["k_pmf"], 0.5)[0]

    @property
    def k_bottom(self) -> int:
        """The posterior median of the depth from the bottom."""
        return _quantiles(self._depth("bottom")["k_pmf"], 0.5)[0]

    @property
    def k_pmf(self) -> xr.DataArray:
        """P(K = k), for k from 0 to n − 1."""
        return self._depth(None)["k_pmf"].reindex(k=np.arange(self.n_items), fill_value=0.0)

    @property
    def k_by_list(self) -> pd.Series:
        """The median depth of each list but the reference."""
        pmf = self._depth(None)["k_pmf_by_list"]
        return pd.Series([_quantiles(row, 0.5)[0] for row in pmf], index_of(pmf["list"]), name="k")

    @property
    def runs_to_end(self) -> bool:
        """Whether the lists agree throughout, or for as far as the model can follow them."""
        return any(findings.runs_to_end(self._depth(end)) for end in self.ends)

    @property
    def p_cliff(self) -> float:
        """The probability that there is a head, and that it ends in a cliff.

        It is NaN for a model of your own, and for a fit that an earlier release saved.
        """
        return findings.p_cliff(self._depth(None))

    @property
    def correlation(self) -> float:
        """The correlation that remains after the head, or with no head that of the whole lists."""
        return float(np.median(self.correlation_draws()))

    @property
    def rule(self) -> dict[str, float]:
        """The thresholds that turn the draws into the three answers. The model card has each.

        It is empty where K is just the end of one model's head, and for an earlier release's fit.
        """
        return dict(self._record("rule", {}))

    def with_rule(self, **thresholds: float) -> "BayesDepth":
        """This result with other thresholds in its `rule`. Nothing is sampled again."""
        if not self.rule:
            raise InputError(
                "This fit has no rule: it is of one named cliff or of your own model alone, or an "
                "earlier release saved it."
            )
        rule, tree, posteriors = self._rule.changed(thresholds), self.data, []
        for i, draws in enumerate(split_ends(self.group("posterior"))):
            end, short = self.ends[i], f"other_floors{SUFFIXES[i]}"
            whole, seed = self._options.spec(self._facing(end)).lists, self.settings["random_seed"]
            decision = Decision(self._specs[i], whole, self._ties, end, rule, seed)
            posteriors.append(decision.draws(draws))
            group = decision.group(self._depth(end), posteriors[-1])
            floors = decision.floors(self.group(short)) if short in tree.children else {}
            tree[f"depth{SUFFIXES[i]}"] = group.assign(floors)
        tree["posterior"] = join_ends(posteriors)
        tree.attrs = tree.attrs | {"rule": json.dumps(rule._asdict())}
        return type(self)(tree).holding(self._model)

    @property
    def heading(self) -> str:
        return super().heading.replace(", auto tail", "")

    def correlation_draws(self, *, end: str | None = None) -> Floats:
        """The draws behind `correlation`: that of a Gaussian copula, as a mean over the lists."""
        return correlations(self._end(end), self._options.spec(self._facing(end)).lists)

    def shared(self, *, end: str | None = None) -> tuple[float, float]:
        """How many of their first K items two lists share on average, and would by chance."""
        depth, rankings = _quantiles(self._depth(end)["k_pmf"], 0.5)[0], self._facing(end)
        above = self._above(end) * bool(depth)
        depth = min(depth - above, rankings.n_items - 1)
        shared = findings.shared_count(rankings, depth)
        return above + shared, above + depth**2 / rankings.n_items

    @property
    def unrelated(self) -> list[str]:
        """Of three or more lists, those that agree with none of the others."""
        depth = self._depth(None)
        odd = depth.get("agrees_with_none")
        return [] if odd is None else list(index_of(depth["list"])[odd.values])

    def form_table(self, *, name: str | None = None, end: str | None = None) -> pd.DataFrame:
        """By form: its `prior` and posterior `weight`, its `log_evidence`, and its likeliest `k`.

        The evidence is a Bayes factor over unrelated lists, with a Monte Carlo standard error. With
        both directions, the columns are their means, unless you pass the modelled list's `name`.
        """
        spec, own = self._specs[self._which(end)], self.has_own_model
        if own and "form" not in self._depth(end).dims:
            raise InputError("An earlier release saved this fit, and did not weigh its model.")
        own = own or self._nearly_same
        chosen = [self._list(name, end)] if name and spec.directions else range(len(spec.parts))
        return form_table(self._depth(end), spec, [] if own else self._options.forms, chosen)

    def k_interval(self, probability: float = 0.9, *, end: str | None = None) -> tuple[int, int]:
        """An equal-tailed interval for the depth."""
        low, high = _quantiles(self._depth(end)["k_pmf"], *equal_tails(probability))
        return low, high

    def depth_at(self, strength: float, *, name: str | None = None, end: str | None = None) -> int:
        """The median depth at which the strength λ = θm falls below `strength`.

        With many lists and no `name`, it is the median over the lists that agree.
        """
        draws = self.depth_draws(strength, name=name, end=end)
        return int(np.quantile(draws, 0.5, method="inverted_cdf"))

    def depth_draws(
        self, strength: float, *, name: str | None = None, end: str | None = None
    ) -> xr.DataArray:
        """The posterior draws behind `depth_at`."""
        strength, fit = check_number("strength", strength, 0), self._end(end)
        chosen = list(range(len(fit.spec.lists))) if name is None else [self._list(name, end)]
        background, least = (np.median(x[:, chosen]) for x in (fit.background, fit.least))
        if background and background < strength < (background + least) / 2:
            gap = f"This model has no strength between {background:.2g} and {least:.2g}"
            advice = 'Use shape="cliff" and tail="noise" for weak strengths.'
            warn([f"{gap}, so this depth is just K. {advice}"])
        like = fit.variables["k"]
        n_fitted = self._ties.others.n_items
        depths = np.column_stack([fit.depth_at(each, strength, n_fitted) for each in chosen])
        depths += self._above(end) * (depths > 0)
        if chosen[1:]:
            agreeing = np.ma.masked_array(depths, fit.k == 0)
            depths = np.ma.median(agreeing, axis=1).filled(0).round() * (pooled(like) > 0)
        return like.copy(data=depths.astype(np.int64).reshape(like.shape)).rename("depth")

    def theta_band(
        self, probability: float = 0.9, *, name: str | None = None, end: str | None = None
    ) -> xr.Dataset:
        """The posterior median of θ at every stage, and an equal-tailed interval.

        The attribute `list` names the list that it is of.
        """
        fit, each = self._end(end), self._list(name, end)
        band = _band(fit, each, probability, np.arange(1, len(fit.spec.lists[each].low) + 1))
        return self._placed(band, end).assign_attrs(list=fit.spec.names[each])

    def item_table(self, *, end: str | None = None) -> pd.DataFrame:
        """Each item's ranks and scores, and its probabilities of being in the head and a stray.

        The head is the first K picks of each list but the reference. A stray is a pick in the
        head that owes nothing to the reference. With many lists, both are means over the lists.
        Lists that only keep a correlation have no head, and so no item in it.

        `p_head` is about a place in the list. It does not say that an item replicates, or even
        moves the same way in the reference. `replicability` answers that.
        """
        rankings, depth = self._facing(end), self._depth(end)
        whole = self._options.spec(rankings).lists
        chances = item_chances(self._end(end), depth, whole, len(rankings.items))
        table = self.rankings.item_table().assign(p_head=0.0, p_stray=0.0)
        table.loc[self._ties.place == 0, list(chances)] = np.column_stack([*chances.values()])
        table.loc[self._ties.capped(self.ends[self._which(end)]), "p_head"] = chances[
            "p_head"
        ].max()
        table.attrs["note"] = ITEMS_NOTE
        return table.iloc[self._item_order(end)]

    def consensus(self, *, end: str | None = None) -> pd.Index:
        """The first K items by their geometric mean rank, over the lists that agree.

        With both ends, an item belongs only to the end from which that mean is the smaller.
        """
        depth, order = _quantiles(self._depth(end)["k_pmf"], 0.5)[0], self._item_order(end)
        own = self._ties.capped(self.ends[self._which(end)])
        own[self._ties.place == 0] = nearer_top(self._facing(end)) if self.ends[1:] else True
        return self.rankings.items[order[own[order]][:depth]]

    def predictive_check(self, *, end: str | None = None) -> pd.DataFrame:
        """Whether the picks look like the model's, in the head and the tail, with a verdict."""
        table = self._check(end)[["picks", "p_value"]].to_dataframe()
        return table.assign(verdict=[wording.verdict(*row) for row in table.itertuples()])

    def summary(self) -> pd.DataFrame:
        """The depth and its 90% interval: overall, by list, and at the other floors."""
        rows = []
        for end in self.ends:
            depth, floor = self._depth(end), self.settings["floor"]
            names = list(index_of(depth["list"]))
            pool = "(both directions)" if self._specs[0].directions else "(population)"
            overall = pool if names[1:] else names[0]
            pmfs = [depth["k_pmf"], *(depth["k_pmf_by_list"] if names[1:] else ())]
            for name, pmf in zip([overall, *names], pmfs, strict=False):
                rows.append((end, name, floor, *_quantiles(pmf, 0.5, 0.05, 0.95), float(pmf[0])))
            short = depth[["floor_k", "floor_low", "floor_high"]].to_dataframe()
            rows += [(end, overall, *row, np.nan) for row in short.itertuples()]
        columns = ["end", "list", "floor", "k", "k_low", "k_high", "p_no_agreement"]
        table = pd.DataFrame(rows, columns=columns)
        return worded(table, columns[3:6], self.n_items - 1, "throughout")

    @property
    def answer(self) -> str:
        return wording.answer(self)

    @property
    def caveats(self) -> list[str]:
        # Where the answer is that nothing agrees, it already says what the lists show instead.
        silent = [
            e
            for e in self.ends
            if "p_answer" in self._depth(e) and self._depth(e)["k_pmf"][0] >= 0.5
        ]
        silent += self.ends * self._nearly_same
        found = {e: self.predictive_check(end=e)["verdict"] for e in self.ends if e not in silent}
        misfits = {end: [v for v in found[end] if v.startswith("misfit")] for end in found}
        return [
            f"The predictive check at the {end} finds a {'; and a '.join(own)}."
            for end, own in misfits.items()
            if own
        ] + [each for end in self.ends for each in wording.unsettled_floors(self._depth(end), end)]

    @property
    def methods(self) -> str:
        model = (
            self._own_model_sentence() if self.has_own_model else wording.model_description(self)
        )
        return " ".join(filter(None, [model, self._ties.sentence(()), self._sampled_by()]))

    def plot(self, *, name: str | None = None, end: str | None = None) -> "Figure":
        """The penalties, the posterior band of θ and the posterior of K."""
        from rankdepth.display.depth_figures import depth_figure

        penalties, drawn = self.drawn(name=name, end=end)
        return depth_figure(wording.headline(self, end), self.n_items, penalties, bayes=drawn)

    def plot_check(self, *, end: str | None = None) -> "Figure":
        """The posterior predictive check."""
        from rankdepth.display.depth_figures import check_figure

        return check_figure(self._check(end), list(self.predictive_check(end=end)["verdict"]))

    def drawn(
        self, *, name: str | None = None, end: str | None = None
    ) -> tuple[xr.DataArray, xr.Dataset]:
        """One list's penalties, and the band and the posterior of K, as the figures take them."""
        fit, each, depth = self._end(end), self._list(name, end), self._depth(end)
        stages = fit.spec.lists[each]
        stage = np.arange(1, len(stages.low) + 1)
        known = stages.width <= np.maximum(stages.remaining / 20, 1)
        penalties = xr.DataArray(
            np.where(known, stages.low + (stages.width - 1) / 2, np.nan),
            {"stage": stage, "remaining": ("stage", stages.remaining)},
            "stage",
            attrs={"list": fit.spec.names[each]} if fit.spec.many else {},
        )
        near_depth = np.quantile(fit.depth[:, each], np.linspace(0, 1, 50)).round()[:, None] + [
            0,
            1,
        ]
        grid = np.round([np.geomspace(1, len(stage), 200), np.linspace(1, len(stage), 200)])
        shown = np.intersect1d(stage, np.append(grid, near_depth))
        band = _band(fit, each, 0.9, shown.astype(np.int64))
        band = self._placed(band, end).merge(depth[["k_pmf", "k_pmf_by_list"]])
        return self._placed(penalties, end), band

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"summary": self.summary()}
        for end, suffix in zip(self.ends, SUFFIXES, strict=False):
            tables[f"items{suffix}"] = self.item_table(end=end)
            tables[f"check{suffix}"] = self.predictive_check(end=end)
            if "extra_forms" in self.settings:
                tables[f"forms{suffix}"] = self.form_table(end=end)
        return tables

    def printed_tables(self) -> dict[str, pd.DataFrame]:
        return {"The forms": self.form_table()} if "extra_forms" in self.settings else {}

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        bottom = {"figure_bottom": lambda: self.plot(end="bottom")} if self.ends[1:] else {}
        return {"figure": self.plot, **bottom, "check": self.plot_check}

    def _headline(self) -> dict[str, Any]:
        numbers = {"k": self.k, "k_interval": self.k_interval(), "k_by_list": self.k_by_list}
        if self.ends[1:]:
            numbers |= {
                "k_bottom": self.k_bottom,
                "k_bottom_interval": self.k_interval(end="bottom"),
            }
        found = {
            "shape": self._leading[0],
            "tail": self._leading[1],
            "p_cliff": self.p_cliff,
            "correlation": self.correlation,
            **dict(zip(("shared", "shared_by_chance"), self.shared(), strict=True)),
            "runs_to_end": self.runs_to_end,
            "determined": not any(unsettled(self, end) for end in self.ends),
            "rule": self.rule,
            "unrelated": self.unrelated,
        }
        found |= {"forms": self.form_table()} if "extra_forms" in self.settings else {}
        return numbers | found | {"summary": self.summary()}

    def _depth_estimate(self, probability: float) -> dict[str, Estimate]:
        if self.k == self.n_items - 1:
            warn([f"The lists agree throughout, which a study scores as K = {self.k:,}."])
        draws = pooled(self.group("posterior")["k"])
        return {"k": Estimate(self.k, *self.k_interval(probability), draws)}

    def _list(self, name: str | None, end: str | None) -> int:
        depth = self._depth(end)
        names = list(index_of(depth["list"]))
        if name is not None:
            check_choice("name", name, names)
            return names.index(name)
        medians = np.log1p(
            [_quantiles(x, 0.5)[0] for x in (depth["k_pmf"], *depth["k_pmf_by_list"])]
        )
        return 0 if self._specs[0].directions else int(np.abs(medians[1:] - medians[0]).argmin())

    def _above(self, end: str | None) -> int:
        """How many capped items lie above the first stage that was fitted."""
        return int(self._depth(end).get("k_above", 0))

    def _placed(self, values: Any, end: str | None) -> Any:
        return values.assign_coords(stage=values["stage"] + self._above(end))

    def _item_order(self, end: str | None) -> Ints:
        """Capped items, then the fitted ones by their consensus, then the rest of a shared tie."""
        capped, fitted = self._ties.capped(self.ends[self._which(end)]), self._ties.place == 0
        order = np.flatnonzero(fitted)[consensus_order(self._facing(end), self._depth(end))]
        return np.concatenate([np.flatnonzero(capped), order, np.flatnonzero(~fitted & ~capped)])

    @property
    def _nearly_same(self) -> bool:
        return bool(self.settings.get("nearly_same"))

    @property
    def _rule(self) -> Rule:
        return Rule(**self.rule)

    def _check(self, end: str | None) -> xr.Dataset:
        return self._checks[self._which(end)]

    @cached_property
    def _checks(self) -> list[xr.Dataset]:
        rng = np.random.default_rng(self.settings["random_seed"])
        return [checks.predictive_check(fit, rng) for fit in self._fits]


def _quantiles(pmf: xr.DataArray, *levels: float) -> list[int]:
    cumulative = pmf.values.cumsum()
    return [
        int(k) for k in np.searchsorted(cumulative, np.multiply(levels, cumulative[-1] - 1e-12))
    ]


def _band(fit: EndPosterior, each: int, probability: float, stage: Ints) -> xr.Dataset:
    band = fit.band(each, [0.5, *equal_tails(probability)], stage)
    names = ("median", "low", "high")
    return xr.Dataset(
        {f"theta_{name}": ("stage", row) for name, row in zip(names, band, strict=True)},
        {"stage": stage},
    )
