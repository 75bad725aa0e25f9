"""Priors as plain dictionaries, which a user overrides one value at a time."""

import copy
import math
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rankdepth.arrays import Floats, kernel
from rankdepth.errors import InputError, check_number, listing

Priors: TypeAlias = dict[str, dict[str, Any]]
PriorOverrides: TypeAlias = Mapping[str, Any] | str | os.PathLike[str] | None

_RANGES = {"mu": (-1e6, 1e6), "p_zero": (0.0, 1.0)}


def resolve_priors(defaults: Priors, overrides: PriorOverrides) -> Priors:
    """Lay a mapping, or a TOML file, over a model's default priors."""
    if isinstance(overrides, str | os.PathLike):
        try:
            overrides = tomllib.loads(Path(overrides).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the priors file {overrides}: {error}") from error
    if overrides is not None and not isinstance(overrides, Mapping):
        raise InputError(f"priors must be a mapping or the path of a TOML file; got {overrides!r}.")
    priors = copy.deepcopy(defaults)
    for name, changes in (overrides or {}).items():
        if name not in priors:
            raise InputError(f"Unknown prior {name!r}. This model has {listing(priors, 20)}.")
        prior = priors[name]
        if not isinstance(changes, Mapping) or not changes.keys() <= prior.keys():
            raise InputError(f"The prior {name!r} takes a table like {prior}; got {changes!r}.")
        if changes.get("dist", prior["dist"]) != prior["dist"]:
            raise InputError(
                f"The prior {name!r} is {prior['dist']}, and only its parameters can change here. "
                "For another family, build the model in PyMC and use sample_model."
            )
        for key in changes.keys() - {"dist"}:
            prior[key] = check_number(f"{name}.{key}", changes[key], *_RANGES.get(key, (0, 1e6)))
    return priors


def parameters(prior: Mapping[str, Any]) -> dict[str, float]:
    """A prior's numbers, under the names that PyMC gives them."""
    return {key: value for key, value in prior.items() if key != "dist"}


def pymc_prior(name: str, prior: Mapping[str, Any], **kwargs: Any) -> Any:
    """Add a prior to the PyMC model in context."""
    import pymc as pm

    return getattr(pm, prior["dist"])(name, **parameters(prior), **kwargs)


@kernel
def normal_logp(x: float, mu: float, sigma: float) -> tuple[float, float]:
    """A normal log density and its derivative. A log-normal is this on the log scale."""
    z = (x - mu) / sigma
    return -0.5 * z * z - math.log(sigma) - 0.5 * math.log(2 * math.pi), -z / sigma


@kernel
def add_normal(x: Floats, gradient: Floats, at: int, prior: Floats) -> float:
    """Add a normal prior's slope to a gradient, and return its log density."""
    logp, slope = normal_logp(x[at], prior[0], prior[1])
    gradient[at] += slope
    return logp


def prior_table(priors: Priors, names: Iterable[str]) -> Floats:
    """The numbers of the named priors, a row each, for a kernel."""
    return np.array([list(parameters(priors[name]).values()) for name in names], float)
