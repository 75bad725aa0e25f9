"""What every Bayesian result has: its PyMC model, predictions from it, and a form for ArviZ."""

import logging
import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Floats
from rankdepth.errors import InputError, check_count, check_seed, listing
from rankdepth.inference.density import label_draws
from rankdepth.inference.draws import as_arviz, pooled, with_labels
from rankdepth.inference.power_scaling import SENSITIVE, shifts, top_level, top_log_priors
from rankdepth.inference.priors import Prior, Priors, as_tables
from rankdepth.inference.uncompiled import evaluate, uncompiled
from rankdepth.inference.user_models import UserModel, in_order, is_function, loaded, user_model
from rankdepth.results.base import Result

#: A predictive check's p-value below this is a misfit.
CHECK_LEVEL = 0.01
_ARVIZ_GROUPS = (
    "posterior", "sample_stats", "log_likelihood", "log_prior", "posterior_predictive", "prior",
    "prior_predictive", "observed_data", "constant_data",
)  # fmt: skip


class BayesResult(Result):
    """A result with a posterior. A subclass says how to build its model."""

    _model: Any = None
    #: The user's function from data to a model, if they gave one.
    _function: Any = None

    @property
    def has_own_model(self) -> bool:
        """Whether the model was the user's `pymc_model`."""
        return self.settings.get("engine") == "pymc_model"

    @property
    def pymc_model(self) -> Any:
        """The `pm.Model` whose posterior this is."""
        if self._model is None and self.has_own_model:
            raise InputError(
                "This needs the PyMC model of the fit, and a saved file holds no code. Give it "
                "again with fit.with_pymc_model(model)."
            )
        if self._model is None:
            object.__setattr__(self, "_model", self._build_model())
        return self._model

    def with_pymc_model(self, pymc_model: UserModel) -> Self:
        """This result with the user's model again, after it was saved and loaded."""
        if not self.has_own_model:
            raise InputError("This fit is of a built-in model, so it needs no pymc_model.")
        model = self._users_model(pymc_model)
        free, fitted = [each.name for each in model.free_RVs], self._record("free_variables", [])
        if sorted(free) != sorted(fitted):
            raise InputError(f"The fit had {listing(fitted)}, and this model has {listing(free)}.")
        return type(self)(self._tree).holding(model, pymc_model)

    def with_log_likelihood(self) -> Self:
        """This result with the pointwise log-likelihoods that ArviZ's `loo` and `compare` need."""
        import pymc as pm

        self._check_size("log-likelihood values")
        with _quiet():
            values = pm.compute_log_likelihood(
                self._for_pymc(),
                model=self.pymc_model,
                extend_inferencedata=False,
                progressbar=False,
                compile_kwargs={"mode": uncompiled()},
            )
        return self._with(log_likelihood=values, observed_data=self._observed())

    def with_log_prior(self) -> Self:
        """This result with the log prior of each draw, for ArviZ's power-scaling.

        It has only the priors at the top of the model. Scaling a hierarchical layer would tighten
        that layer, and show a conflict where there is none. `psense_summary` needs
        `with_log_likelihood` too.
        """
        if not self.priors and not self.has_own_model:
            raise InputError("Maximum likelihood has no prior.")
        return self._with(log_prior=self._log_prior())

    @property
    def prior_sensitivity(self) -> pd.Series:
        """By prior, how many posterior sd the answer would move if that prior counted twice.

        It is the slope of power-scaling, for the quantity that moves most.
        """
        priors = {name: Prior.of(table) for name, table in self.priors.items()}
        return shifts(top_log_priors(priors, self._top_variables()), self._answer_draws)

    @property
    def statement(self) -> str:
        moved = self.prior_sensitivity[lambda shift: shift > SENSITIVE]
        if moved.empty:
            return super().statement
        most = listing(moved.sort_values(ascending=False).index, 2)
        return (
            f"{super().statement} The answer is sensitive to the prior on {most}: "
            f"counted twice, it would move an estimate by {moved.max():.1f} posterior sd."
        )

    def with_posterior_predictive(self, *, random_seed: int | None = 0) -> Self:
        """This result with a replicate of the data for each draw."""
        self._check_size("replicated values")
        replicated = self._replicate(self._model_draws(), check_seed(random_seed))
        return self._with(posterior_predictive=replicated, observed_data=self._observed())

    def with_prior(self, draws: int = 500, *, random_seed: int | None = 0) -> Self:
        """This result with draws from the prior, and data drawn with each."""
        draws = check_count("draws", draws)
        self._check_size("prior predictive values", draws)
        prior, data = self._prior(draws, check_seed(random_seed))
        return self._with(prior=prior, prior_predictive=data, observed_data=self._observed())

    def predictive_check(self) -> pd.DataFrame:
        """Whether data replicated from the fit look like the real ones, with a verdict."""
        observed, rows = self._observed(), {}
        replicated = self._replicate(self._some_draws(), self.settings["random_seed"])
        for name, values in replicated.items():
            own = [dim for dim in values.dims if dim not in ("chain", "draw")]
            mean, sd = values.mean(("chain", "draw")), values.std(("chain", "draw"))
            ours, theirs = (((x - mean) / sd.where(sd > 0)) ** 2 for x in (observed[name], values))
            rows[f"mean of {name}"] = observed[name].mean().item(), values.mean(own).values
            rows[f"spread of {name}"] = observed[name].std().item(), values.std(own).values
            rows[f"misses of {name}"] = ours.mean().item(), theirs.mean(own).values
        return check_table(rows)

    def to_arviz(self) -> Any:
        """The fit as the installed ArviZ and PyMC take it: a DataTree, or an InferenceData.

        The posterior has the free variables of `pymc_model` too, under the model's names.
        """
        groups = {name: self.group(name) for name in _ARVIZ_GROUPS if name in self._tree.children}
        if "observed_data" in groups:
            # ArviZ's predictive plots take every observed variable for an outcome.
            whole, outcomes = groups["observed_data"], groups.get("posterior_predictive")
            outcomes = self._observed() if outcomes is None else outcomes
            groups["observed_data"] = whole[[name for name in whole if name in outcomes]]
            groups["constant_data"] = whole.drop_vars(list(outcomes), errors="ignore")
        groups = {name: group for name, group in groups.items() if len(group)}
        return as_arviz(groups | {"posterior": self._model_draws()})

    def holding(self, model: Any, given: UserModel = None) -> Self:
        """Give a new result the model that was sampled, if there was one."""
        object.__setattr__(self, "_model", model)
        object.__setattr__(self, "_function", loaded(given) if is_function(loaded(given)) else None)
        return self

    @property
    @abstractmethod
    def _source(self) -> Any:
        """The input, as a function that builds a model takes it."""

    @abstractmethod
    def _build_model(self) -> Any:
        """The built-in model, with this fit's options."""

    def _users_model(self, pymc_model: UserModel) -> Any:
        """The user's model of this fit's input."""
        return user_model(pymc_model, self._source, (), {})

    def _free_variables(self) -> Mapping[str, xr.DataArray]:
        """Those of the built-in model's free variables that the posterior holds in other terms."""
        return {}

    @property
    @abstractmethod
    def _answer_draws(self) -> Floats:
        """By draw, the quantities that the answer rests on."""

    def _top_variables(self) -> Mapping[str, Floats]:
        """By the name of its prior, the draws of each parameter that depends on no other."""
        posterior = self.group("posterior")
        return {
            name: pooled(posterior[name]) for name in self.priors if name in posterior.data_vars
        }

    def _log_prior(self) -> xr.Dataset:
        model, draws = self.pymc_model, self._model_draws()
        import pymc as pm

        free = [each for each in top_level(model) if each.name in draws]
        values = evaluate(model, [pm.logp(each, each).sum() for each in free], draws)
        table = np.reshape(list(values), (draws.sizes["chain"], draws.sizes["draw"], -1))
        return xr.Dataset({v.name: (("chain", "draw"), table[..., i]) for i, v in enumerate(free)})

    def _prior(self, draws: int, seed: int) -> tuple[xr.Dataset, xr.Dataset]:
        """Draws from the prior under the names that the posterior uses, and their data."""
        return draw_prior(self.pymc_model, draws, seed)

    def _model_draws(self) -> xr.Dataset:
        posterior = self.group("posterior")
        if not self.has_own_model:
            return posterior.assign(self._free_variables())
        return posterior if self._model is None else in_order(posterior, self._model.coords)

    def _some_draws(self, count: int = 400) -> xr.Dataset:
        draws = self._model_draws()
        step = max(draws.sizes["chain"] * draws.sizes["draw"] // count, 1)
        return draws.isel(draw=slice(None, None, step))

    def _for_pymc(self, draws: xr.Dataset | None = None) -> Any:
        draws = self._model_draws() if draws is None else draws
        free = [each.name for each in self.pymc_model.free_RVs if each.name in draws]
        return as_arviz({"posterior": draws[free]})

    def _replicate(self, draws: xr.Dataset, seed: int) -> xr.Dataset:
        import pymc as pm

        with _quiet():
            drawn = pm.sample_posterior_predictive(
                self._for_pymc(draws),
                model=self.pymc_model,
                random_seed=seed,
                progressbar=False,
                compile_kwargs={"mode": uncompiled()},
            )
        return _dataset(drawn["posterior_predictive"])

    def _observed(self) -> xr.Dataset:
        """The model's observed variables."""
        from pymc.backends.arviz import find_observations

        model = self.pymc_model
        if not model.observed_RVs:
            raise InputError(
                "The model's likelihood is a pm.Potential. Make it an observed variable."
            )
        arrays = {name: np.array(x)[None, None] for name, x in find_observations(model).items()}
        return with_labels(
            label_draws(arrays, model.named_vars_to_dims, model.coords).isel(chain=0, draw=0)
        )

    def _check_size(self, what: str, draws: int | None = None, each: int | None = None) -> None:
        sizes = self.group("posterior").sizes
        each = each or sum(values.size for values in self._observed().values())
        size = each * (draws or sizes["chain"] * sizes["draw"])
        limits.check_limit(what, size, limits.DENSE_VALUES, "Take fewer draws.")

    def _with(self, **groups: Any) -> Self:
        tree = self.data
        for name, group in groups.items():
            group = with_labels(_dataset(group))
            if name == "observed_data" and name in tree.children:
                group = self.group(name).merge(group, compat="override", join="override")
            tree[name] = group
        return type(self)(tree).holding(self._model, self._function)

    def _own_model_sentence(self) -> str:
        free = ", ".join(self._record("free_variables", []))
        return f"The model was the analyst's own, written in PyMC, with the parameters {free}."


def model_records(engine: str, model: Any, priors: Priors) -> dict[str, Any]:
    """What a result records of its model: the priors, or what the user's model is made of."""
    if engine == "pymc_model":
        return {"free_variables": [each.name for each in model.free_RVs]}
    return {"priors": as_tables(priors)}


def draw_prior(model: Any, draws: int, seed: int) -> tuple[xr.Dataset, xr.Dataset]:
    """A model's prior, and its prior predictive."""
    import pymc as pm

    with _quiet():
        drawn = pm.sample_prior_predictive(
            draws, model=model, random_seed=seed, compile_kwargs={"mode": uncompiled()}
        )
    return _dataset(drawn["prior"]), _dataset(drawn["prior_predictive"])


def check_table(rows: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """A predictive check, from each statistic's observed and replicated values by draw."""
    table = {}
    for name, pair in rows.items():
        ours, theirs = (each.ravel() for each in np.broadcast_arrays(*pair))
        p_value = min(2 * np.mean(theirs >= ours - 1e-9), 2 * np.mean(theirs <= ours + 1e-9), 1)
        side = "higher" if np.mean(ours - theirs) > 0 else "lower"
        verdict = "consistent with the model"
        if p_value < CHECK_LEVEL:
            verdict = f"misfit: {side} than the model expects"
        table[name] = ours.mean(), theirs.mean(), p_value, verdict
    columns = ["observed", "replicated", "p_value", "verdict"]
    return pd.DataFrame.from_dict(table, "index", columns=columns).rename_axis("statistic")


def _dataset(group: Any) -> xr.Dataset:
    return (group.to_dataset() if isinstance(group, xr.DataTree) else group).drop_attrs()


@contextmanager
def _quiet() -> Iterator[None]:
    """Without PyMC's log of what it samples, or ArviZ 0.23's notice of its successor."""
    log = logging.getLogger("pymc.sampling.forward")
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", FutureWarning)
            yield
    finally:
        log.setLevel(level)
