"""Check a model that the user wrote."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.errors import InputError, listing
from rankdepth.inference.priors import PriorOverrides
from rankdepth.user_code import import_named

#: A `pm.Model`, or a function from the data to one, which may be named as "file.py:function".
UserModel: TypeAlias = Any


def whose_model(pymc_model: UserModel, priors: PriorOverrides) -> str:
    """What a result records as its engine: "pymc_model" for the user's model, or else "pymc"."""
    if pymc_model is not None and priors:
        raise InputError("A pymc_model has its own priors, so leave out priors=.")
    return "pymc" if pymc_model is None else "pymc_model"


def loaded(pymc_model: UserModel) -> UserModel:
    """The function that a text names, or else what was given."""
    return import_named(pymc_model, Path()) if isinstance(pymc_model, str) else pymc_model


def is_function(pymc_model: UserModel) -> bool:
    """Whether it makes a model of any data."""
    return callable(pymc_model) and not hasattr(pymc_model, "free_RVs")


def user_model(
    pymc_model: UserModel,
    data: Any,
    needs: Sequence[Mapping[str, tuple[str, ...]]],
    labels: Mapping[str, Sequence[Any]],
) -> Any:
    """The user's model, if it has one variable of each of `needs`, over these labels."""
    import pymc as pm

    pymc_model = loaded(pymc_model)
    model = pymc_model(data) if is_function(pymc_model) else pymc_model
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


def tabulated(name: str, values: Any, dims: tuple[str, ...] | None = None) -> Any:
    """Add a `pm.Deterministic` that only restates the parameters, and so needs no checks."""
    import pymc as pm

    variable = pm.Deterministic(name, values, dims=dims)
    variable.tag.tabulated = True
    return variable


def tables_in(model: Any) -> list[str]:
    """The names of a model's `tabulated` variables."""
    return [x.name for x in getattr(model, "deterministics", ()) if hasattr(x.tag, "tabulated")]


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
    if not dims:
        return f"`{name}`"
    return f"`{name}` over ({', '.join(map(str, dims))})"
