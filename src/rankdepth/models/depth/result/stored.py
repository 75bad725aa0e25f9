"""The draws and the model behind a depth result, and their forms for ArviZ and PyMC."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.data.rankings import Rankings
from rankdepth.data.references import with_references
from rankdepth.errors import InputError, check_choice, check_seed
from rankdepth.inference.draws import as_arviz, pooled
from rankdepth.inference.power_scaling import top_log_priors
from rankdepth.inference.priors import Prior, from_tables
from rankdepth.inference.user_models import UserModel, in_order
from rankdepth.models.depth.ends import without_far_end
from rankdepth.models.depth.forms import NO_AGREEMENT, depths_of
from rankdepth.models.depth.model import model_of
from rankdepth.models.depth.own import ALONE, from_pymc, own_form
from rankdepth.models.depth.picks import Picks
from rankdepth.models.depth.plan import with_reference_first
from rankdepth.models.depth.priors import DEPTH_PRIORS
from rankdepth.models.depth.result import checks
from rankdepth.models.depth.result.tree import EndPosterior, chains_of, read_ends, suffix_of
from rankdepth.models.depth.target import Form
from rankdepth.results.bayes import BayesResult, draw_prior
from rankdepth.results.lists import DepthResult


class StoredDepth(DepthResult, BayesResult):
    """What `BayesDepth` draws its answers from: the picks and the posterior of each end."""

    @property
    def ends(self) -> tuple[str, ...]:
        """The ends that were fitted. `k` is of the first."""
        return tuple(self._record("ends", []))

    def with_log_likelihood(self) -> Self:
        """This result with each pick's log-likelihood, which ArviZ's `loo` and `compare` need."""
        if not self._known_likelihood:
            return super().with_log_likelihood()
        self._check_size("log-likelihood values")
        values = [
            checks.log_likelihood(each) for end in self._ends.values() for each in end.mixtures
        ]
        return self._with(log_likelihood=self._by_pick(values))

    def with_posterior_predictive(self, *, random_seed: int | None = 0) -> Self:
        """This result with replicated penalties for each draw."""
        if not self._known_likelihood:
            return super().with_posterior_predictive(random_seed=random_seed)
        self._check_size("replicated values")
        rng = np.random.default_rng(check_seed(random_seed))
        values = [checks.replicated(m, rng) for end in self._ends.values() for m in end.mixtures]
        return self._with(posterior_predictive=self._by_pick(values))

    def to_arviz(
        self, *, form: str | None = None, name: str | None = None, end: str | None = None
    ) -> Any:
        """The fit as the installed ArviZ and PyMC take it: a DataTree, or an InferenceData.

        If one form made every draw of the first list, the variables of `pymc_model` and its
        sampler's statistics are there too. With a `form`, it is that form's own chains, for the
        list of this `name`.
        """
        if form is None and name is None and end is None:
            return self._with_first_sampler()
        each = self._end(end).names[self._list(name, end)]
        sampled = {n.attrs["form"]: n for n in chains_of(self._tree, end or self.ends[0], each)}
        if not sampled:
            raise InputError("These draws are all of no agreement, so there are no chains.")
        form = form or self._leading_form(each, end)
        check_choice("Of the forms that were sampled, form", form, list(sampled))
        return as_arviz({n: node.to_dataset() for n, node in sampled[form].children.items()})

    def _with_first_sampler(self) -> Any:
        """Where the posterior has one sampler's draws, that sampler's statistics go with them."""
        fit, tree = self._end(None), self.data
        first, shape = fit.mixtures[0], self._k_draws().shape
        for node in chains_of(tree, self.ends[0], fit.names[0]):
            if np.all(first.form == node.attrs["index"]) and "sample_stats" in node.children:
                stats = (
                    node.children["sample_stats"]
                    .to_dataset()
                    .isel(draw=first.form_draw[: shape[1]])
                )
                tree["sample_stats"] = stats.assign_coords(draw=np.arange(shape[1]))
        return BayesResult.to_arviz(type(self)(tree).holding(self._model))

    def _end(self, end: str | None) -> EndPosterior:
        if end is not None and end not in self.ends:
            raise InputError(f'This fit has no {end!r} end. Fit it with end="both".')
        return self._ends[end or self.ends[0]]

    def _list(self, name: str | None, end: str | None) -> int:
        """The place of a list. With no name, it is the one that most often speaks for all."""
        fit = self._end(end)
        if name is None:
            return 0 if len(self.rankings.names) == 2 else int(np.bincount(fit.speaker).argmax())
        check_choice("name", name, fit.names)
        return fit.names.index(name)

    def _facing(self, end: str | None) -> Rankings:
        """The lists that were fitted, with this end first."""
        lists = self._ties.others
        return lists.reversed() if (end or self.ends[0]) == "bottom" else lists

    def _k_draws(self, end: str | None = None) -> xr.DataArray:
        return self.group("posterior")[f"k{suffix_of(self.ends, end or self.ends[0])}"]

    def _leading_form(self, name: str, end: str | None = None, built_in: bool = False) -> str:
        """A list's likeliest form, apart from no agreement."""
        fit, own = self._end(end), self.settings.get("extra_forms", []) if built_in else []
        weights = fit.depth["by_form_weight"][fit.names.index(name)].to_series()
        return str(weights.drop([NO_AGREEMENT, *own], errors="ignore").idxmax())

    def _built_in_form(self, form: str, each: int, end: str | None = None) -> Form:
        fit, settings = self._end(end), self.settings
        if not self._record("model_is_current", True):
            raise InputError("An earlier release made this fit, with a model that is now gone.")
        if form in settings.get("extra_forms", ()):
            raise InputError(
                "The likeliest form is your own, and a saved file holds no code. Build its model "
                "with your function."
            )
        lists, names = (fit.mixtures[each].stages,), (fit.names[each],)
        shape, tail = form.split(" over ")
        priors = from_tables(DEPTH_PRIORS, self.priors)
        picks = Picks(lists, names, shape, tail, settings["floor"], settings["strays"], priors)
        return Form(form, picks, alone=fit.depth.sizes["form"] == 1)

    @cached_property
    def _ends(self) -> dict[str, EndPosterior]:
        return read_ends(self._tree, self.ends)

    @property
    def _known_likelihood(self) -> bool:
        return bool(self._record("known_likelihood", True))

    def _by_pick(self, parts: list[Any]) -> xr.Dataset:
        like = self._k_draws()
        shaped = np.hstack(parts).reshape(*like.shape, -1)
        return xr.Dataset({"penalty": (("chain", "draw", "pick"), shaped)}, like.coords)

    @property
    def _source(self) -> Rankings:
        """The lists of the first part, as the user's function got them."""
        lists, reference = self._facing(None), self.settings["reference"]
        first = with_reference_first(lists, reference)
        return without_far_end(first).lists if self._end(None).depth["cut"][0] else first

    def _build_model(self) -> Any:
        return model_of(self._built_in_form(self._leading_form(self._end(None).names[0]), 0).picks)

    def _users_model(self, pymc_model: UserModel) -> Any:
        return self._own_form(pymc_model).model

    def _own_form(self, pymc_model: UserModel) -> Form:
        fit, lists, settings = self._end(None), self._source, self.settings
        reference = None if settings["reference"] is None else lists.names[0]
        names = tuple(pair.names[1] for pair in with_references(lists, reference))
        stages = tuple(fit.mixtures[fit.names.index(name)].stages for name in names)
        picks = Picks(stages, names, "cliff", "noise", settings["floor"], True, DEPTH_PRIORS)
        return own_form(ALONE, pymc_model, lists, picks, settings["floor"] or None)

    def _model_draws(self) -> xr.Dataset:
        """K, and the variables of `pymc_model` if every draw of its list has them."""
        first, posterior = self._end(None).mixtures[0], self.group("posterior")
        depths = posterior[[name for name in posterior if name in ("k", "k_bottom", "k_top")]]
        data = first.forms[first.form[0]].data
        if np.ptp(first.form) or not data:
            return depths
        own = data.isel(draw=first.form_draw[: posterior.sizes["draw"]]).reset_coords(drop=True)
        own = own.assign_coords(draw=posterior["draw"]).drop_attrs()
        own = own if self._model is None else in_order(own, self._model.coords)
        # A variable of the user's keeps its name, so that PyMC finds it.
        return own.merge(depths.drop_vars(list(own), errors="ignore"))

    @property
    def _answer_draws(self) -> Floats:
        return np.log1p([pooled(self._k_draws(end)) for end in self.ends]).T

    def _top_variables(self) -> dict[str, Floats]:
        """A draw whose form lacks a parameter has 0 for it here, as `top_log_priors` takes it."""
        found: dict[str, list[Floats]] = {}
        for mixture in (each for end in self._ends.values() for each in end.mixtures):
            draws = np.arange(len(mixture.form))
            for name in self.priors:
                having = [form for form in mixture.forms if name in form.data.data_vars]
                if having:
                    width = having[0].values(name, draws[:1]).shape[1]
                    own = mixture.by_draw(lambda f, d, name=name: f.values(name, d), draws, width)  # type: ignore[misc]
                    found.setdefault(name, []).append(own)
        return {name: np.hstack(columns) for name, columns in found.items()}

    def _log_prior(self) -> xr.Dataset:
        """A model average has no one PyMC model, so this is of the parameters that have priors."""
        if self.has_own_model:
            return super()._log_prior()
        priors = {name: Prior.of(table) for name, table in self.priors.items()}
        like, found = self._k_draws(), top_log_priors(priors, self._top_variables())
        return xr.Dataset({n: like.copy(data=x.reshape(like.shape)) for n, x in found.items()})

    def _observed(self) -> xr.Dataset:
        if self._known_likelihood:
            return self.group("observed_data")[["penalty"]]
        return super()._observed()

    def _prior(self, draws: int, seed: int) -> tuple[xr.Dataset, xr.Dataset]:
        """The parameters and K of the first list's likeliest form, and picks for every list."""
        if self.has_own_model:
            forms = [self._own_form(self.pymc_model)]
        else:
            forms = [
                self._built_in_form(self._leading_form(name, end, built_in=True), each, end)
                for end, fit in self._ends.items()
                for each, name in enumerate(fit.names)
            ]
            forms = [replace(form, model=model_of(form.picks)) for form in forms]
        drawn = [draw_prior(form.model, draws, seed + i) for i, form in enumerate(forms)]
        picks = [
            data[[each.name for each in form.model.observed_RVs]]
            for form, (_, data) in zip(forms, drawn, strict=True)
        ]
        # A cliff's changepoint is drawn given the picks that were drawn with its parameters.
        both = xr.merge(drawn[0]).drop_vars([*picks[0], "pick"], errors="ignore")
        prior = from_pymc(forms[0], both, np.random.default_rng(seed))
        k = np.median(depths_of(prior, forms[0].picks), axis=1).round().astype(np.int64)
        prior = prior.reset_coords(drop=True).drop_attrs().assign(k=(("chain", "draw"), k[None]))
        return prior, xr.concat(picks, "pick").drop_vars("pick") if picks[1:] else picks[0]
