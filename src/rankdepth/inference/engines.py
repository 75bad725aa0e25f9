"""Choose between a model's accelerator and PyMC, and check a model that the user wrote."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.errors import InputError, check_choice, listing
from rankdepth.inference.nuts import Effort
from rankdepth.inference.priors import PriorOverrides, Priors, changed_families
from rankdepth.user_code import import_named

EngineName: TypeAlias = Literal["auto", "pymc"]
#: A `pm.Model`, or a function from the data to one, which may be named as "file.py:function".
UserModel: TypeAlias = Any


class Engine(Protocol):
    """A way to sample one model: `PymcEngine`, or an accelerator that is tested against it."""

    def __call__(
        self, effort: Effort, rng: np.random.Generator, report: Callable[[float], None]
    ) -> tuple[xr.Dataset, xr.Dataset]:
        """The posterior and the sampler's statistics. `report` hears the share that is done."""


def choose_engine(
    engine: str, pymc_model: UserModel, given: PriorOverrides, defaults: Priors, priors: Priors
) -> Literal["accelerator", "pymc", "pymc_model"]:
    """What will sample: an accelerator only if it implements this very model."""
    check_choice("engine", engine, ("auto", "pymc"))
    if pymc_model is None:
        return "pymc" if engine == "pymc" or changed_families(defaults, priors) else "accelerator"
    if given:
        raise InputError("A pymc_model has its own priors, so leave out priors=.")
    return "pymc_model"


def pymc_engine(model: Any) -> Any:
    """Compile a model. This is where a fit first imports PyMC."""
    from rankdepth.inference.pymc_engine import PymcEngine

    return PymcEngine(model)


def user_model(
    pymc_model: UserModel,
    data: Any,
    needs: Sequence[Mapping[str, tuple[str, ...]]],
    labels: Mapping[str, Sequence[Any]],
) -> Any:
    """The user's model, if it has one variable of each of `needs`, over these labels."""
    import pymc as pm

    if isinstance(pymc_model, str):
        pymc_model = import_named(pymc_model, Path())
    plain = isinstance(pymc_model, pm.Model) or not callable(pymc_model)
    model = pymc_model if plain else pymc_model(data)
    if not isinstance(model, pm.Model):
        raise InputError(
            "pymc_model must be a pm.Model, or a function from the data to one; got "
            f"{type(model).__name__}."
        )
    has = {v.name: tuple(model.named_vars_to_dims.get(v.name, ())) for v in model.unobserved_RVs}
    if not all(any(has.get(name) == dims for name, dims in need.items()) for need in needs):
        wanted = "; ".join(" or ".join(map(_signature, need.items())) for need in needs)
        raise InputError(
            f"The result needs these variables of the model: {wanted}. It has "
            f"{', '.join(map(_signature, has.items())) or 'none'}."
        )
    if not model.observed_RVs and not model.potentials:
        raise InputError("The model observes no data, so its posterior would be its prior.")
    for dim in {dim for dims in has.values() for dim in dims} & labels.keys():
        own = model.coords.get(dim)
        if own is None or sorted(map(str, own)) != sorted(map(str, labels[dim])):
            raise InputError(
                f"The model's dimension {dim!r} must have the data's labels, "
                f"{listing(labels[dim])}; it has {listing(own or ()) or 'none'}."
            )
    return model


def in_order(draws: xr.Dataset, labels: Mapping[Any, Any]) -> xr.Dataset:
    """The draws with these labels in this order, on the dimensions that have the same ones."""
    for dim, wanted in labels.items():
        if dim in draws.dims and wanted is not None and len(wanted) == draws.sizes[dim]:
            own = pd.Index(list(map(str, draws[dim].values)))
            places = own.get_indexer(list(map(str, wanted))) if own.is_unique else np.array([-1])
            if (places >= 0).all():
                draws = draws.isel({dim: places}).assign_coords({dim: np.asarray(wanted)})
    return draws


def _signature(variable: tuple[str, tuple[str, ...]]) -> str:
    name, dims = variable
    return f"`{name}`" + f" over ({', '.join(map(str, dims))})" * bool(dims)
