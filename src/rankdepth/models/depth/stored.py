"""The model behind a depth result, rebuilt from its tree, and its draws for ArviZ."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError, check_seed
from rankdepth.inference.draws import pooled
from rankdepth.inference.power_scaling import top_log_priors
from rankdepth.inference.priors import from_tables
from rankdepth.inference.user_models import UserModel
from rankdepth.models.depth import checks
from rankdepth.models.depth.layout import SUFFIXES, join_ends, split_ends
from rankdepth.models.depth.model import model_of
from rankdepth.models.depth.own_models import built
from rankdepth.models.depth.posterior import (
    EndPosterior,
    constants,
    with_curve,
)
from rankdepth.models.depth.prior_draws import prior_draws
from rankdepth.models.depth.references import DepthOptions, Setting
from rankdepth.models.depth.spec import DEPTH_PRIORS, DepthSpec
from rankdepth.results.bayes import BayesResult
from rankdepth.results.lists import DepthResult


class StoredDepth(DepthResult, BayesResult):
    """What `BayesDepth` draws its answers from: the picks and the posterior of each end."""

    @property
    def ends(self) -> tuple[str, ...]:
        """The ends that were fitted."""
        end = self.settings["end"]
        return ("top", "bottom") if end == "both" else (end,)

    def with_log_likelihood(self) -> Self:
        """This result with each pick's log-likelihood, which ArviZ's `loo` and `compare` need."""
        if not self._record("known_likelihood", True):
            return super().with_log_likelihood()
        self._check_size("log-likelihood values")
        values = np.hstack([checks.pointwise_log_likelihood(fit) for fit in self._fits])
        return self._with(log_likelihood=self._by_pick(values))

    def with_posterior_predictive(self, *, random_seed: int | None = 0) -> Self:
        """This result with replicated penalties for each draw, given that draw's K."""
        if not self._record("known_likelihood", True):
            return super().with_posterior_predictive(random_seed=random_seed)
        self._check_size("replicated values")
        rng = np.random.default_rng(check_seed(random_seed))
        values = np.hstack([checks.replicated_picks(fit, rng) for fit in self._fits])
        return self._with(posterior_predictive=self._by_pick(values))

    def _which(self, end: str | None) -> int:
        if end is not None and end not in self.ends:
            raise InputError(f'This fit has no {end!r} end. Fit it with end="both".')
        return self.ends.index(end) if end else 0

    @property
    def _leading(self) -> tuple[str, str]:
        """The likeliest of the shapes and tails that the fit could use."""
        forms, depth = self._options.forms, self._depth(None)
        return max(forms, key=lambda form: depth["p_form"].loc[form]) if forms[1:] else forms[0]

    def _leading_spec(self, spec: DepthSpec) -> DepthSpec:
        return replace(spec, shape=self._leading[0], background=self._leading[1] == "background")

    def _depth(self, end: str | None) -> xr.Dataset:
        return self.group(f"depth{SUFFIXES[self._which(end)]}")

    def _facing(self, end: str | None) -> Rankings:
        """The lists as they were fitted, with this end first."""
        lists = self._ties.others
        return lists.reversed() if self.ends[self._which(end)] == "bottom" else lists

    def _end(self, end: str | None) -> EndPosterior:
        return self._fits[self._which(end)]

    def _by_pick(self, values: Any) -> xr.Dataset:
        like = self.group("posterior")["k"]
        shaped = values.reshape(*like.shape, -1)
        return xr.Dataset({"penalty": (("chain", "draw", "pick"), shaped)}, like.coords)

    @property
    def _source(self) -> Rankings:
        return self._facing(None)

    def _build_model(self) -> Any:
        if self._own_form_leads:
            raise InputError(
                "The likeliest form is your own, and a saved file holds no code. Build its model "
                "with your function."
            )
        return model_of(self._leading_spec(self._specs[0].parts[0]))

    def _users_model(self, pymc_model: UserModel) -> Any:
        part = self._specs[0].parts[0]
        setting = Setting(self.settings["cut"], self.settings["floor"] or None, part.n_stages)
        return built(pymc_model, self._source, part, setting)

    @property
    def _own_form_leads(self) -> bool:
        own = self.settings.get("extra_forms", ())
        return bool(own) and self._depth(None)["form_weight"][0].to_series().idxmax() in own

    @property
    def _answer_draws(self) -> Floats:
        return np.log1p([pooled(end["k"]) for end in split_ends(self.group("posterior"))]).T

    def _top_variables(self) -> dict[str, Floats]:
        ends = split_ends(self.group("posterior"))
        found = {n: [pooled(end[n]) for end in ends if n in end.data_vars] for n in self.priors}
        return {n: np.column_stack(own) for n, own in found.items() if own}

    def _log_prior(self) -> xr.Dataset:
        """A model average has no one PyMC model, so this is of the parameters that have priors."""
        if self.has_own_model and not self._specs[0].directions and not self.ends[1:]:
            return super()._log_prior()
        if self.has_own_model:
            raise InputError("The log prior of your own model needs one reference and one end.")
        like, found = (
            self.group("posterior")["k"],
            top_log_priors(self._options.priors, self._top_variables()),
        )
        return xr.Dataset(
            {name: like.copy(data=x.reshape(like.shape)) for name, x in found.items()}
        )

    def _observed(self) -> xr.Dataset:
        known = self._record("known_likelihood", True)
        return self.group("observed_data")[["penalty"]] if known else super()._observed()

    def _prior(self, draws: int, seed: int) -> tuple[xr.Dataset, xr.Dataset]:
        specs = list(map(self._leading_spec, self._specs))
        if self.has_own_model or self._own_form_leads:
            return prior_draws(specs[0].parts[:1], self.pymc_model, draws, seed)
        return prior_draws(specs, None, draws, seed)

    @classmethod
    def _upgraded(cls, tree: xr.DataTree, version: int) -> xr.DataTree:
        """Format 1 kept only the spline's coefficients."""
        if version > 1:
            return tree
        old = cls(tree)
        pairs = zip(old._specs, split_ends(old.group("posterior")), strict=True)
        tree["posterior"] = join_ends([with_curve(spec, draws) for spec, draws in pairs])
        for spec, suffix in zip(old._specs, SUFFIXES, strict=False):
            tree[f"depth{suffix}"] = old.group(f"depth{suffix}").merge(constants(spec))
        return tree

    @cached_property
    def _options(self) -> DepthOptions:
        settings = {name: self.settings[name] for name in ("reference", "tail", "floor", "strays")}
        priors = from_tables(DEPTH_PRIORS, self.priors)
        return DepthOptions(**settings, priors=priors, shape=self.settings.get("shape", "cliff"))

    @property
    def _cuts(self) -> tuple[int | None, int | None]:
        """How many places each end was modelled within. Older files have one cut for both."""
        cut = self.settings["cut"]
        return cut, cut and self.settings.get("cut_bottom", self._ties.others.n_items - cut)

    @cached_property
    def _specs(self) -> list[DepthSpec]:
        ends = zip(self.ends, self._cuts, strict=False)
        return [self._options.spec(self._facing(end), cut) for end, cut in ends]

    @cached_property
    def _fits(self) -> list[EndPosterior]:
        parts = zip(self._specs, split_ends(self.group("posterior")), self.ends, strict=True)
        return [EndPosterior(spec, draws, self._depth(end)) for spec, draws, end in parts]
