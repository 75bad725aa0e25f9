"""The result of `bayes_depth`."""

from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, Ints, equal_tails
from rankdepth.data.agreement import QUARTER, depth_of
from rankdepth.display.text import worded
from rankdepth.errors import InputError, check_number
from rankdepth.findings import Caveat, Finding
from rankdepth.inference.draws import pooled
from rankdepth.models.depth import forms
from rankdepth.models.depth.posterior import band, pmf_quantiles, spoken
from rankdepth.models.depth.result import checks, wording
from rankdepth.models.depth.result.items import (
    ITEMS_NOTE,
    consensus_order,
    item_chances,
    nearer_top,
    shared_count,
)
from rankdepth.models.depth.result.stored import StoredDepth
from rankdepth.models.depth.result.tree import FORM_COLUMNS, suffix_of
from rankdepth.results.base import Estimate, index_of, posterior_estimates

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BAND = ("median", "low", "high")


class BayesDepth(StoredDepth):
    """The posterior of the agreement curve and of the depth K.

    Each list has its own curve against its reference. `k` and the curve of them all are those of
    the list with the median depth, draw by draw. Methods speak of the first of `ends`, unless you
    pass `end`.
    """

    kind = "bayes_depth"
    short_name = "bayes"
    title = "Bayesian depth"

    @property
    def k(self) -> int:
        """The posterior median of the depth."""
        return self._end(None).k

    @property
    def k_bottom(self) -> int:
        """The posterior median of the depth from the bottom."""
        return self._end("bottom").k

    @property
    def k_pmf(self) -> xr.DataArray:
        """P(K = k), for k from 0 to n − 1."""
        return self._end(None).depth["k_pmf"].reindex(k=np.arange(self.n_items), fill_value=0.0)

    @property
    def k_by_list(self) -> pd.Series:
        """The median depth of each list but the reference."""
        pmf = self._end(None).depth["k_pmf_by_list"]
        return pd.Series(
            [pmf_quantiles(row, 0.5)[0] for row in pmf], index_of(pmf["list"]), name="k"
        )

    @property
    def definition(self) -> str:
        """What K is in this fit."""
        return str(self._record("definition", ""))

    @property
    def runs_to_end(self) -> bool:
        """Whether the depth reaches, or nearly reaches, as far as the lists are ranked."""
        return any(self._end(end).fills_room for end in self.ends)

    @property
    def p_cliff(self) -> float:
        """The probability that there is a depth, and that the head ends in an exact cliff.

        It is NaN for a model of your own.
        """
        return float(self._end(None).depth["p_cliff"])

    @property
    def correlation(self) -> float:
        """The correlation that remains well after the head, or else that of the whole lists."""
        return float(np.median(self.correlation_draws()))

    @property
    def unrelated(self) -> list[str]:
        """Of three or more lists, those that agree with none of the others. `k` leaves them out."""
        return self._end(None).unrelated

    @property
    def heading(self) -> str:
        return super().heading.replace(", auto tail", "")

    def k_interval(self, probability: float = 0.9, *, end: str | None = None) -> tuple[int, int]:
        """An equal-tailed interval for the depth."""
        low, high = pmf_quantiles(self._end(end).depth["k_pmf"], *equal_tails(probability))
        return low, high

    def agreement_band(
        self, probability: float = 0.9, *, name: str | None = None, end: str | None = None
    ) -> xr.Dataset:
        """The posterior median of the agreement at every stage, and an equal-tailed interval.

        It is that of all the lists, as `k` is, unless you pass one's `name`.
        """
        knots, values = self._agreement(name, end)
        stage = np.arange(1, knots[-1] + 1)
        return self._band("agreement", band(knots, values, probability, stage), stage, end)

    def theta_band(
        self, probability: float = 0.9, *, name: str | None = None, end: str | None = None
    ) -> xr.Dataset:
        """The posterior median of one list's θ at every stage, and an equal-tailed interval.

        The attribute `list` names the list that it is of.
        """
        fit, each = self._end(end), self._list(name, end)
        mixture = fit.mixtures[each]
        knots, strength = mixture.strength(mixture.some_draws(1000), fit.curves[each].stage)
        stage = np.arange(1, len(mixture.stages.low) + 1)
        rows = band(knots, np.maximum(strength, 0), probability, stage)
        found = self._band("theta", rows / mixture.stages.remaining, stage, end)
        return found.assign_attrs(list=fit.names[each])

    def depth_at(
        self,
        strength: float | None = None,
        *,
        agreement: float | None = None,
        name: str | None = None,
        end: str | None = None,
    ) -> int:
        """The median depth at which the agreement, or else the strength θm, falls below a level."""
        draws = self.depth_draws(strength, agreement=agreement, name=name, end=end)
        return int(np.quantile(draws, 0.5, method="inverted_cdf"))

    def depth_draws(
        self,
        strength: float | None = None,
        *,
        agreement: float | None = None,
        name: str | None = None,
        end: str | None = None,
    ) -> xr.DataArray:
        """The posterior draws behind `depth_at`."""
        if (strength is None) == (agreement is None):
            raise InputError("Give one of agreement, such as 0.25, and strength, such as 50.")
        fit, like = self._end(end), self._k_draws(end)
        chosen = range(len(fit.names)) if name is None else [self._list(name, end)]
        if strength is None:
            level = check_number("agreement", agreement, 0, 1)
            by_list = [fit.curves[each].depth(level) for each in chosen]
        else:
            least = check_number("strength", strength, 0)
            by_list = [self._depth_of_strength(least, each, end) for each in chosen]
        depth = spoken(fit.speaker, by_list) if name is None else by_list[0]
        whole = self._ties.depth(depth, end or self.ends[0])
        return like.copy(data=whole.reshape(like.shape)).rename("depth")

    def correlation_draws(self, *, end: str | None = None) -> Floats:
        """Some draws of `correlation`, which is that of a Gaussian copula."""
        fit = self._end(end)
        draws = fit.mixtures[0].some_draws(400)
        found = np.empty(len(draws))
        for each, mixture in enumerate(fit.mixtures):
            for index in np.unique(mixture.form):
                at = (fit.speaker[draws] == each) & (mixture.form[draws] == index)
                if at.any():
                    own, head = mixture.form_draw[draws[at]], fit.head[draws[at], each]
                    found[at] = mixture.forms[index].correlation(own, head)
        return found

    def shared(self, *, end: str | None = None) -> tuple[float, float]:
        """How many of their first K items two lists share on average, and would by chance."""
        return self._shared_at(self._end(end).k, end)

    def form_table(self, *, name: str | None = None, end: str | None = None) -> pd.DataFrame:
        """By form: its `prior` and posterior `weight`, its `log_evidence`, and its own median `k`.

        The evidence is a Bayes factor over unrelated lists, with a Monte Carlo standard error. The
        columns are means over the lists, unless you pass one's `name`. Forms that the fit passed
        over are weighed now, which may take some seconds.
        """
        fit, tables = self._end(end), []
        for each in range(len(fit.names)) if name is None else [self._list(name, end)]:
            columns = {c: fit.depth[f"by_form_{c}"].values[each] for c in FORM_COLUMNS}
            table = pd.DataFrame(columns, index_of(fit.depth["form"]), copy=True)
            passed = table.index[table["log_evidence"].isna() & (table["weight"] < 1)]
            if len(passed) and self._record("model_is_current", True):
                every = [self._built_in_form(form, each, end) for form in passed]
                for found in forms.weigh(every, np.random.default_rng(0), every=True):
                    row = *found.evidence, forms.typical_depth(found)
                    table.loc[found.form.name, ["log_evidence", "log_evidence_se", "k"]] = row
            tables.append(table)
        return sum(tables[1:], tables[0]) / len(tables)

    def item_table(self, *, end: str | None = None) -> pd.DataFrame:
        """Each item's ranks and scores, and its probabilities of being in the head and a stray.

        The head is the first K picks of each list but the reference. A stray is a pick in the
        head that owes nothing to the reference. Both are means over those lists.

        `p_head` is about a place in the list. It does not say that an item replicates, or even
        moves the same way in the reference. `replicability` answers that.
        """
        chances = item_chances(self._end(end), len(self._facing(end).items))
        table = self.rankings.item_table().assign(p_head=0.0, p_stray=0.0)
        table.loc[self._ties.place == 0, list(chances)] = np.column_stack([*chances.values()])
        table.loc[self._ties.capped(end or self.ends[0]), "p_head"] = chances["p_head"].max()
        table.attrs["note"] = ITEMS_NOTE
        return table.iloc[self._item_order(end)]

    def consensus(self, *, end: str | None = None) -> pd.Index:
        """The first K items by their geometric mean rank, over the lists that agree.

        With both ends, an item belongs only to the end from which that mean is the smaller.
        """
        depth, order = self._end(end).k, self._item_order(end)
        own = self._ties.capped(end or self.ends[0])
        own[self._ties.place == 0] = nearer_top(self._facing(end)) if self.ends[1:] else True
        return self.rankings.items[order[own[order]][:depth]]

    def predictive_check(self, *, end: str | None = None) -> pd.DataFrame:
        """Whether the picks look like the model's, in the head and the tail, with a verdict."""
        table = self._check(end)[["picks", "p_value"]].to_dataframe()
        return table.assign(verdict=[wording.verdict(*row) for row in table.itertuples()])

    def summary(self) -> pd.DataFrame:
        """The depth with its 90% interval, and the depth at a quarter: overall, and by list."""
        return self._summary.copy()

    @property
    def answer(self) -> str:
        return self._with_verdicts(wording.answer(self))

    @property
    def details(self) -> str:
        return wording.details(self)

    def _caveats(self) -> list[Finding]:
        # Where nothing agrees, the answer already says what the lists show instead.
        ends = [end for end in self.ends if self._end(end).depth["k_pmf"][0] < 0.5]
        said = wording.misfit({end: self.predictive_check(end=end) for end in ends})
        return [Caveat.MISFIT(said)] if said else []

    @property
    def methods(self) -> str:
        own = self._own_model_sentence() if self.has_own_model else ""
        parts = [self._record("model_description", ""), own, self._ties.sentence(())]
        return " ".join(filter(None, [*parts, self._sampled_by()]))

    def plot(self, *, name: str | None = None, end: str | None = None) -> "Figure":
        """The agreement curve with the lists' own counts in blocks, and the posterior of K."""
        from rankdepth.display.depth_figures import agreement_figure

        fit = self._end(end)
        chosen = range(len(fit.names)) if name is None else [self._list(name, end)]
        depths = fit.depth[["k_pmf", "k_pmf_by_list"]].isel(list=list(chosen))
        depths = depths if name is None else depths.assign(k_pmf=depths["k_pmf_by_list"][0])
        depth = max(pmf_quantiles(depths["k_pmf"], 0.5)[0] - fit.above, 0)
        counts = [checks.counts_in_blocks(fit.mixtures[each].stages, depth) for each in chosen]
        counts = [
            c.assign(first=c["first"] + fit.above, last=c["last"] + fit.above) for c in counts
        ]
        curve = self.agreement_band(name=name, end=end)
        return agreement_figure(
            wording.headline(self, end, name), self.n_items, curve, counts, depths
        )

    def plot_theta(self, *, name: str | None = None, end: str | None = None) -> "Figure":
        """One list's penalties, and the posterior band of its θ."""
        from rankdepth.display.depth_figures import theta_figure

        fit, each = self._end(end), self._list(name, end)
        stages = fit.mixtures[each].stages
        known = stages.width <= np.maximum(stages.remaining / 20, 1)
        stage = np.arange(1, len(stages.low) + 1) + fit.above
        penalties = xr.DataArray(
            np.where(known, stages.low + (stages.width - 1) / 2, np.nan),
            {"stage": stage, "remaining": ("stage", stages.remaining)},
            "stage",
            attrs={"list": fit.names[each]} if fit.names[1:] else {},
        )
        title = wording.headline(self, end, fit.names[each])
        return theta_figure(title, self.n_items, penalties, self.drawn(name=name, end=end))

    def plot_check(self, *, end: str | None = None) -> "Figure":
        """The posterior predictive check."""
        from rankdepth.display.depth_figures import check_figure

        table = self.predictive_check(end=end)
        return check_figure(self._check(end), list(table["verdict"]), wording.misfits(table).any())

    def drawn(self, *, name: str | None = None, end: str | None = None) -> xr.Dataset:
        """One list's band of θ on enough stages for a figure, and its posterior of K."""
        fit, each = self._end(end), self._list(name, end)
        theta = self.theta_band(name=name, end=end)
        n = theta.sizes["stage"]
        spaced = np.round([np.geomspace(1, n, 200), np.linspace(1, n, 200)]).astype(np.int64)
        pmf = fit.depth[["k_pmf_by_list"]].isel(list=[each])
        pmf["k_pmf"] = pmf["k_pmf_by_list"].isel(list=0, drop=True)
        return theta.isel(stage=np.union1d(spaced, fit.curves[each].stage) - 1).merge(pmf)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"summary": self.summary()}
        for end in self.ends:
            suffix = suffix_of(self.ends, end)
            tables[f"items{suffix}"] = self.item_table(end=end)
            tables[f"check{suffix}"] = self.predictive_check(end=end)
            if "extra_forms" in self.settings:
                tables[f"forms{suffix}"] = self.form_table(end=end)
        return tables

    def printed_tables(self) -> dict[str, pd.DataFrame]:
        forms = {"The forms": self.form_table()} if "extra_forms" in self.settings else {}
        return super().printed_tables() | forms

    def figures(self) -> dict[str, Callable[[], "Figure"]]:
        main = {f"figure{suffix_of(self.ends, e)}": partial(self.plot, end=e) for e in self.ends}
        if wording.misfits(self.predictive_check()).any():
            return {**main, "check": self.plot_check}
        return {**main}

    def estimates(self, probability: float, names: Collection[str]) -> dict[str, Estimate]:
        # A simulation's truth is of the top, whichever end leads here.
        posterior, suffix = self.group("posterior"), suffix_of(self.ends, "top")
        of_top = {name: posterior[name + suffix] for name in names if name + suffix in posterior}
        found = posterior_estimates(xr.Dataset(of_top), probability, names)
        found.pop("k", None)
        for end in self.ends:
            pmf, draws = self._end(end).depth["k_pmf"], pooled(self._k_draws(end))
            k, low, high = pmf_quantiles(pmf, 0.5, *equal_tails(probability))
            found["k" if end == "top" else "k_bottom"] = Estimate(k, low, high, draws)
        return found

    def _headline(self) -> dict[str, Any]:
        numbers = {"k": self.k, "k_interval": self.k_interval(), "k_by_list": self.k_by_list}
        for end in self.ends[1:]:
            k = self._end(end).k
            numbers |= {f"k_{end}": k, f"k_{end}_interval": self.k_interval(end=end)}
        fit, (shared, by_chance) = self._end(None), self.shared()
        shape, _, tail = self._leading_form(fit.names[0], built_in=True).partition(" over ")
        found = {
            "end": self.ends[0],
            "definition": self.definition,
            "shape": self.settings["shape"] if self.has_own_model else shape,
            "tail": self.settings["tail"] if self.has_own_model else tail,
            "p_cliff": self.p_cliff,
            "correlation": self.correlation,
            "shared": shared,
            "shared_by_chance": by_chance,
            "runs_to_end": self.runs_to_end,
            "unrelated": self.unrelated,
        }
        found |= {"forms": self.form_table()} if "extra_forms" in self.settings else {}
        return numbers | found | {"summary": self.summary()}

    @cached_property
    def _summary(self) -> pd.DataFrame:
        rows = []
        for end, fit in self._ends.items():
            pool = "(both directions)" if len(self.rankings.names) == 2 else "(median list)"
            whose = [(pool, None, fit.depth["k_pmf"], fit.depth["p_no_agreement"])]
            by_list = fit.depth["k_pmf_by_list"], fit.depth["p_no_agreement_by_list"]
            each = list(zip(fit.names, fit.names, *by_list, strict=True))
            for label, name, pmf, none in whose + each if each[1:] else each:
                quarter = self.depth_at(agreement=QUARTER, name=name, end=end)
                rows.append(
                    (end, label, *pmf_quantiles(pmf, 0.5, 0.05, 0.95), quarter, float(none))
                )
        depths = ["k", "k_low", "k_high", "k_quarter"]
        table = pd.DataFrame(rows, columns=["end", "list", *depths, "p_no_agreement"])
        return worded(table, depths, self.n_items - 1, "throughout")

    def _shared_at(self, depth: int, end: str | None) -> tuple[float, float]:
        if not depth:
            return 0.0, 0.0
        fit, rankings = self._end(end), self._facing(end)
        depth = min(depth - fit.above, rankings.n_items - 1)
        shared = shared_count(rankings, depth, fit.unrelated)
        return fit.above + shared, fit.above + depth**2 / rankings.n_items

    def _agreement(self, name: str | None, end: str | None) -> tuple[Ints, Floats]:
        """Knots, and the agreement at them by draw: of one list, or of each draw's speaker."""
        fit = self._end(end)
        if name is not None:
            curve = fit.curves[self._list(name, end)]
            return curve.stage, curve.agreement
        speakers = np.unique(fit.speaker)
        knots = np.unique(np.concatenate([fit.curves[each].stage for each in speakers]))
        values = np.empty((len(fit.speaker), len(knots)))
        for each in speakers:
            values[fit.speaker == each] = fit.curves[each].at(knots)[fit.speaker == each]
        # Past the end of most lists, the band would be of the few that go on.
        known = np.isnan(values).mean(axis=0) < 0.75
        return knots[known], values[:, known]

    def _depth_of_strength(self, least: float, each: int, end: str | None) -> Ints:
        fit = self._end(end)
        mixture = fit.mixtures[each]
        stage, strength = mixture.strength(np.arange(len(mixture.form)), fit.curves[each].stage)
        # With the far end cut off, the model's strengths count only the items that it kept.
        share = mixture.stages.remaining[stage - 1] / (self._ties.others.n_items - stage + 1)
        ratio = np.maximum(strength, 1e-9) / (least * np.minimum(share, 1))
        return depth_of(stage, np.clip(np.log(ratio), -0.25, 0.25), 0)

    def _band(self, name: str, rows: Floats, stage: Ints, end: str | None) -> xr.Dataset:
        columns = {f"{name}_{part}": ("stage", row) for part, row in zip(_BAND, rows, strict=True)}
        return xr.Dataset(columns, {"stage": stage + self._end(end).above})

    def _item_order(self, end: str | None) -> Ints:
        """Capped items, then the fitted ones by their consensus, then the rest of a shared tie."""
        capped, fitted = self._ties.capped(end or self.ends[0]), self._ties.place == 0
        order = np.flatnonzero(fitted)[consensus_order(self._facing(end), self._end(end))]
        return np.concatenate([np.flatnonzero(capped), order, np.flatnonzero(~fitted & ~capped)])

    def _check(self, end: str | None) -> xr.Dataset:
        self._end(end)
        return self._checks[end or self.ends[0]]

    @cached_property
    def _checks(self) -> dict[str, xr.Dataset]:
        rng = np.random.default_rng(self.settings["random_seed"])
        return {end: checks.predictive_check(fit, rng) for end, fit in self._ends.items()}
