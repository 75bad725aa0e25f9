"""The result of `bayes_depth`."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats, Ints, equal_tails
from rankdepth.data.rankings import Rankings
from rankdepth.depth.result import DepthResult
from rankdepth.depth.stages import checks, wording
from rankdepth.depth.stages.layout import SUFFIXES, join_ends, split_ends
from rankdepth.depth.stages.model import model_of
from rankdepth.depth.stages.posterior import EndPosterior, constants, with_curve, with_depths
from rankdepth.depth.stages.references import DepthOptions, log_rank_product
from rankdepth.depth.stages.spec import DEPTH_PRIORS, DepthSpec
from rankdepth.depth.stages.through_pymc import draw_depths
from rankdepth.errors import InputError, check_choice, check_number, check_seed, warn
from rankdepth.inference.priors import from_tables
from rankdepth.inference.sampling import pooled
from rankdepth.results.base import Estimate, index_of
from rankdepth.results.bayes import BayesResult, draw_prior

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BayesDepth(DepthResult, BayesResult):
    """The posterior of the depth K and of the agreement curve.

    With three or more lists, `k` is the population's depth, and `k_by_list` has each list's. With
    `end="both"`, methods speak of the top unless you pass `end="bottom"`. Those that need one
    list take the first unless you pass its `name`.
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
        """Whether agreement goes on for as far as the model can follow it, in most lists."""
        return any(self._depth(end)["fills_room"].mean() >= 0.5 for end in self.ends)

    @property
    def unrelated(self) -> list[str]:
        """Of three or more lists, those that agree with none of the others."""
        depth = self._depth(None)
        odd = depth.get("agrees_with_none")
        return [] if odd is None else list(index_of(depth["list"])[odd.values])

    @property
    def ends(self) -> tuple[str, ...]:
        """The ends that were fitted."""
        end = self.settings["end"]
        return ("top", "bottom") if end == "both" else (end,)

    def k_interval(self, probability: float = 0.9, *, end: str | None = None) -> tuple[int, int]:
        """An equal-tailed interval for the depth."""
        low, high = _quantiles(self._depth(end)["k_pmf"], *equal_tails(probability))
        return low, high

    def depth_at(self, strength: float, *, name: str | None = None, end: str | None = None) -> int:
        """The median depth at which the strength λ = θm falls below `strength`."""
        draws = self.depth_draws(strength, name=name, end=end)
        return int(np.quantile(draws, 0.5, method="inverted_cdf"))

    def depth_draws(
        self, strength: float, *, name: str | None = None, end: str | None = None
    ) -> xr.DataArray:
        """The posterior draws behind `depth_at`."""
        strength, fit, each = (
            check_number("strength", strength, 0),
            self._end(end),
            self._list(name),
        )
        background, least = np.median([fit.background[:, each], fit.least[:, each]], axis=1)
        if fit.spec.background and background < strength < (background + least) / 2:
            gap = f"This model has no strength between {background:.2g} and {least:.2g}"
            warn([f'{gap}, so this depth is just K. Use tail="noise" for weak strengths.'])
        like = fit.variables["k"]
        return like.copy(
            data=fit.depth_at(each, strength, self.n_items).reshape(like.shape)
        ).rename("depth")

    def theta_band(
        self, probability: float = 0.9, *, name: str | None = None, end: str | None = None
    ) -> xr.Dataset:
        """The posterior median of θ at every stage, and an equal-tailed interval."""
        fit, each = self._end(end), self._list(name)
        return _band(fit, each, probability, np.arange(1, len(fit.spec.lists[each].low) + 1))

    def item_table(self, *, end: str | None = None) -> pd.DataFrame:
        """Each item's ranks, and its probabilities of lying in the head and of being a stray.

        The head is the first K picks of each list but the reference. A stray is a pick in the
        head that owes nothing to the reference. With many lists, both are means over the lists.
        """
        rankings, fit = self._facing(end), self._end(end)
        whole = self._options.spec(rankings).lists
        shares = np.zeros((2, len(rankings.items)))
        for each, pmf in enumerate(self._depth(end)["k_pmf_by_list"].values):
            picks = fit.spec.lists[each].item
            shares[0, picks] += pmf[::-1].cumsum()[::-1][1 : len(picks) + 1]
            shares[1, picks] += checks.stray_probability(fit, each, whole[each])
        head, stray = np.minimum(shares / len(whole), 1)
        table = self.rankings.ranks.add_prefix("rank_").assign(
            p_head=head, p_stray=np.minimum(stray, head)
        )
        return table.iloc[np.argsort(self._consensus_key(end), kind="stable")]

    def consensus(self, *, end: str | None = None) -> pd.Index:
        """The first K items by their geometric mean rank, over the lists that agree."""
        depth = _quantiles(self._depth(end)["k_pmf"], 0.5)[0]
        return self.rankings.items[np.argsort(self._consensus_key(end), kind="stable")[:depth]]

    def predictive_check(self, *, end: str | None = None) -> pd.DataFrame:
        """Whether the picks look like the model's, in the head and the tail, with a verdict."""
        table = self._check(end)[["picks", "p_value"]].to_dataframe()
        return table.assign(verdict=[wording.verdict(*row) for row in table.itertuples()])

    def with_log_likelihood(self) -> "BayesDepth":
        """This result with each pick's log-likelihood, which ArviZ's `loo` and `compare` need."""
        if not self._record("known_likelihood", True):
            return super().with_log_likelihood()
        self._check_size("log-likelihood values")
        values = np.hstack([checks.pointwise_log_likelihood(fit) for fit in self._fits])
        return self._with(log_likelihood=self._by_pick(values))

    def with_posterior_predictive(self, *, random_seed: int | None = 0) -> "BayesDepth":
        """This result with replicated penalties for each draw, given that draw's K."""
        if not self._record("known_likelihood", True):
            return super().with_posterior_predictive(random_seed=random_seed)
        self._check_size("replicated values")
        rng = np.random.default_rng(check_seed(random_seed))
        values = np.hstack([checks.replicated_picks(fit, rng) for fit in self._fits])
        return self._with(posterior_predictive=self._by_pick(values))

    def summary(self) -> pd.DataFrame:
        """The depth and its 90% interval: overall, by list, and at the other floors."""
        rows = []
        for end in self.ends:
            depth, floor = self._depth(end), self.settings["floor"]
            names = list(index_of(depth["list"]))
            overall = "(population)" if names[1:] else names[0]
            pmfs = [depth["k_pmf"], *(depth["k_pmf_by_list"] if names[1:] else ())]
            for name, pmf in zip([overall, *names], pmfs, strict=False):
                rows.append((end, name, floor, *_quantiles(pmf, 0.5, 0.05, 0.95), float(pmf[0])))
            short = depth[["floor_k", "floor_low", "floor_high"]].to_dataframe()
            rows += [(end, overall, *row, np.nan) for row in short.itertuples()]
        columns = ["end", "list", "floor", "k", "k_low", "k_high", "p_no_agreement"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def answer(self) -> str:
        return wording.answer(self)

    @property
    def caveats(self) -> list[str]:
        found = {end: self.predictive_check(end=end)["verdict"] for end in self.ends}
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
        return f"{model} {self._sampled_by()}"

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
        fit, each, depth = self._end(end), self._list(name), self._depth(end)
        stages = fit.spec.lists[each]
        stage = np.arange(1, len(stages.low) + 1)
        known = stages.width <= np.maximum(stages.remaining / 20, 1)
        penalties = xr.DataArray(
            np.where(known, stages.low + (stages.width - 1) / 2, np.nan),
            {"stage": stage, "remaining": ("stage", stages.remaining)},
            "stage",
        )
        near_depth = np.quantile(fit.depth[:, each], np.linspace(0, 1, 50)).round()[:, None] + [
            0,
            1,
        ]
        grid = np.round([np.geomspace(1, len(stage), 200), np.linspace(1, len(stage), 200)])
        shown = np.intersect1d(stage, np.append(grid, near_depth))
        band = _band(fit, each, 0.9, shown.astype(np.int64))
        return penalties, band.merge(depth[["k_pmf", "k_pmf_by_list"]])

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"summary": self.summary()}
        for end, suffix in zip(self.ends, SUFFIXES, strict=False):
            tables[f"items{suffix}"] = self.item_table(end=end)
            tables[f"check{suffix}"] = self.predictive_check(end=end)
        return tables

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
            "tail": self.settings["tail"],
            "runs_to_end": self.runs_to_end,
            "unrelated": self.unrelated,
        }
        return numbers | found | {"summary": self.summary()}

    def _depth_estimate(self, probability: float) -> dict[str, Estimate]:
        draws = pooled(self.group("posterior")["k"])
        return {"k": Estimate(self.k, *self.k_interval(probability), draws)}

    def _which(self, end: str | None) -> int:
        if end is not None and end not in self.ends:
            raise InputError(f'This fit has no {end!r} end. Fit it with end="both".')
        return self.ends.index(end) if end else 0

    def _list(self, name: str | None) -> int:
        names = list(index_of(self._depth(None)["list"]))
        check_choice("name", names[0] if name is None else name, names)
        return 0 if name is None else names.index(name)

    def _depth(self, end: str | None) -> xr.Dataset:
        return self.group(f"depth{SUFFIXES[self._which(end)]}")

    def _facing(self, end: str | None) -> Rankings:
        """The lists with this end first."""
        return (
            self.rankings.reversed() if self.ends[self._which(end)] == "bottom" else self.rankings
        )

    def _end(self, end: str | None) -> EndPosterior:
        return self._fits[self._which(end)]

    def _check(self, end: str | None) -> xr.Dataset:
        return self._checks[self._which(end)]

    def _consensus_key(self, end: str | None) -> Floats:
        rankings, pmf = self._facing(end), self._depth(end)["k_pmf_by_list"]
        headless = set(index_of(pmf["list"])[pmf.values[:, 0] >= 0.5])
        rows = [i for i, name in enumerate(rankings.names) if name not in headless]
        return log_rank_product(rankings, rows or [0])

    def _by_pick(self, values: Any) -> xr.Dataset:
        like = self.group("posterior")["k"]
        shaped = values.reshape(*like.shape, -1)
        return xr.Dataset({"penalty": (("chain", "draw", "pick"), shaped)}, like.coords)

    @property
    def _source(self) -> Rankings:
        return self._facing(None)

    def _build_model(self) -> Any:
        return model_of(self._specs[0])

    def _observed(self) -> xr.Dataset:
        return (
            super()._observed() if self.has_own_model else self.group("observed_data")[["penalty"]]
        )

    def _prior(self, draws: int, seed: int) -> tuple[xr.Dataset, xr.Dataset]:
        models = [self.pymc_model, *map(model_of, self._specs[1:])]
        parts = [draw_prior(model, draws, seed + i) for i, model in enumerate(models)]
        priors, rng = [], np.random.default_rng(seed)
        for spec, (prior, data) in zip(self._specs, parts, strict=True):
            if "k_log_pmf" in (both := prior.merge(data)):
                prior = with_depths(spec, prior, draw_depths(both["k_log_pmf"].values, rng))
            priors.append(prior.drop_vars(["k_log_pmf", "depth"], errors="ignore"))
        observed = [each.name for each in models[0].observed_RVs]
        picks = [data[observed] for _, data in parts]
        joined = xr.concat(picks, "pick").drop_vars("pick") if picks[1:] else picks[0]
        return join_ends(priors), joined

    @classmethod
    def _upgraded(cls, tree: xr.DataTree, version: int) -> xr.DataTree:
        """Format 1 kept only the spline's coefficients."""
        old = cls(tree)
        pairs = zip(old._specs, split_ends(old.group("posterior")), strict=True)
        tree["posterior"] = join_ends([with_curve(spec, draws) for spec, draws in pairs])
        for spec, suffix in zip(old._specs, SUFFIXES, strict=False):
            tree[f"depth{suffix}"] = old.group(f"depth{suffix}").merge(constants(spec))
        return tree

    @cached_property
    def _options(self) -> DepthOptions:
        settings = {name: self.settings[name] for name in ("reference", "tail", "floor", "strays")}
        return DepthOptions(**settings, priors=from_tables(DEPTH_PRIORS, self.priors))

    @cached_property
    def _specs(self) -> list[DepthSpec]:
        cut = self.settings["cut"]
        cuts = [cut, cut and self.n_items - cut]
        return [self._options.spec(self._facing(end), cuts[i]) for i, end in enumerate(self.ends)]

    @cached_property
    def _fits(self) -> list[EndPosterior]:
        parts = zip(self._specs, split_ends(self.group("posterior")), self.ends, strict=True)
        return [EndPosterior(spec, draws, self._depth(end)) for spec, draws, end in parts]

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
