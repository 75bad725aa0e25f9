"""Priors of any PyMC family, which a user overrides one value at a time."""

import inspect
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import betaln, gammaln

from rankdepth.arrays import Floats
from rankdepth.errors import InputError, check_number, listing
from rankdepth.inference.arguments import argument

_RANGES = {"mu": (-1e6, 1e6), **dict.fromkeys(("p_zero", "p_cliff", "p_background"), (0.0, 1.0))}
#: For each kind of parameter: what it is, and values that its prior must rule out.
_SUPPORTS = {
    "real": ("a real number", []),
    "positive": ("positive", [-1e3, -1.0, -1e-9]),
    "share": ("a share from 0 to 1", [-1.0, -1e-9, 1 + 1e-9, 2.0]),
    "stage": ("a stage", []),
}
#: The depth's prior keeps these when its family changes: they are not the family's.
_KEPT = ("p_zero", "offset")
#: The priors of the model that is being built, if their numbers are arguments of its code.
_AS_ARGUMENTS: ContextVar["Mapping[str, Prior] | None"] = ContextVar("as_arguments", default=None)


def _normal(x: Any, mu: float, sigma: float) -> Any:
    return -(((x - mu) / sigma) ** 2) / 2 - np.log(sigma * np.sqrt(2 * np.pi))


def _beta(x: Any, alpha: float, beta: float) -> Any:
    return (alpha - 1) * np.log(x) + (beta - 1) * np.log1p(-x) - betaln(alpha, beta)


def _inverse_gamma(x: Any, alpha: float, beta: float) -> Any:
    return alpha * np.log(beta) - gammaln(alpha) - (alpha + 1) * np.log(x) - beta / x


_CLOSED_FORMS: dict[str, tuple[Any, set[str]]] = {
    "Normal": (_normal, {"mu", "sigma"}),
    "LogNormal": (lambda x, **given: _normal(np.log(x), **given) - np.log(x), {"mu", "sigma"}),
    "Beta": (_beta, {"alpha", "beta"}),
    "InverseGamma": (_inverse_gamma, {"alpha", "beta"}),
}


@dataclass(frozen=True)
class Prior:
    """A PyMC distribution by name, with its parameters under PyMC's names."""

    dist: str
    parameters: Mapping[str, float]
    support: Literal["real", "positive", "share", "stage", "choice"] = "real"

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> "Prior":
        """From a table of `as_tables`."""
        return cls(table["dist"], {key: value for key, value in table.items() if key != "dist"})

    def __getitem__(self, name: str) -> float:
        if _name_among(_AS_ARGUMENTS.get() or {}, self):
            raise RuntimeError(
                f"Compiled code would keep this {name} for later fits. Read it from `numbers()`."
            )
        return self.parameters[name]

    def numbers(self) -> dict[str, Any]:
        """The parameters for a graph: tensors within `as_arguments`, and otherwise constants."""
        if (priors := _AS_ARGUMENTS.get()) is None:
            return dict(self.parameters)
        if (name := _name_among(priors, self)) is None:
            raise RuntimeError(
                f"Compiled code would keep {self} for later fits. Add it to the recipe's priors."
            )
        return {
            key: argument(_argument_name(name, key), float(value))
            for key, value in sorted(self.parameters.items())
        }

    def variable(self, name: str, **kwargs: Any) -> Any:
        """Add this prior to the PyMC model in context."""
        import pymc as pm

        return getattr(pm, self.dist)(name, **self.numbers(), **kwargs)

    def log_density(self, values: Floats) -> Floats:
        """The log density, or log probability, as PyMC defines it."""
        family, keys = _CLOSED_FORMS.get(self.dist, (None, None))
        if family and set(self.parameters) == keys:
            # The default families need no import of PyMC.
            with np.errstate(all="ignore"):
                return np.asarray(
                    np.nan_to_num(family(values, **self.parameters), nan=-np.inf, neginf=-np.inf)
                )
        import pymc as pm

        own = {key: value for key, value in self.parameters.items() if key not in _KEPT}
        logp = pm.logp(getattr(pm, self.dist).dist(**own), values)
        with np.errstate(all="ignore"):
            return np.asarray(logp.eval(mode="FAST_COMPILE"), float)


Priors: TypeAlias = dict[str, Prior]
PriorOverrides: TypeAlias = Mapping[str, Any] | str | os.PathLike[str] | None


def normal(mu: float, sigma: float) -> Prior:
    """A normal prior on a real number."""
    return Prior("Normal", {"mu": mu, "sigma": sigma})


def log_normal(mu: float, sigma: float) -> Prior:
    """A log-normal prior on a positive number."""
    return Prior("LogNormal", {"mu": mu, "sigma": sigma}, "positive")


@contextmanager
def as_arguments(priors: Mapping[str, Prior]) -> Iterator[None]:
    """Build a model whose compiled code serves any numbers in these priors."""
    token = _AS_ARGUMENTS.set(priors)
    try:
        yield
    finally:
        _AS_ARGUMENTS.reset(token)


def prior_arguments(priors: Mapping[str, Prior]) -> dict[str, float]:
    """The numbers that such a model reads, under names such as "scale.mu"."""
    return {
        _argument_name(name, key): float(value)
        for name, prior in priors.items()
        for key, value in prior.parameters.items()
    }


def without_numbers(priors: Mapping[str, Prior]) -> dict[str, tuple[str, list[str], str | None]]:
    """All else that its graph takes from a prior: the family, its parameters, and whose it reads.

    One object under two names reads the first one's numbers for both.
    """
    return {
        name: (prior.dist, sorted(prior.parameters), _name_among(priors, prior))
        for name, prior in priors.items()
    }


def _name_among(priors: Mapping[str, Prior], prior: Prior) -> str | None:
    # Two priors that are equal in this fit may differ in the next.
    return next((name for name, each in priors.items() if each is prior), None)


def _argument_name(prior: str, parameter: str) -> str:
    return f"{prior}.{parameter}"


def as_tables(priors: Priors) -> dict[str, dict[str, Any]]:
    """Priors as a TOML file gives them, and as a result records them."""
    return {name: {"dist": prior.dist, **prior.parameters} for name, prior in priors.items()}


def from_tables(defaults: Priors, tables: Mapping[str, Mapping[str, Any]]) -> Priors:
    """The priors that a result recorded. They were checked then, so this needs no PyMC."""
    return defaults | {
        name: replace(
            defaults[name],
            dist=table["dist"],
            parameters={key: value for key, value in table.items() if key != "dist"},
        )
        for name, table in tables.items()
        if name in defaults
    }


def changed_families(defaults: Priors, priors: Priors) -> list[str]:
    """The priors of another family than the default, which Laplace's method cannot take."""
    return [name for name, prior in priors.items() if prior.dist != defaults[name].dist]


def describe_changes(defaults: Priors, priors: Priors) -> str:
    """For a methods paragraph: the priors that are not the defaults."""
    changed = [
        f"{name} {p.dist}({', '.join(f'{key} = {value:g}' for key, value in p.parameters.items())})"
        for name, p in priors.items()
        if p != defaults[name]
    ]
    return f"These priors were changed: {'; '.join(changed)}." if changed else ""


def default_families(defaults: Priors, priors: Priors) -> Priors:
    """The nearest priors that Laplace's method can take."""
    return priors | {name: defaults[name] for name in changed_families(defaults, priors)}


def resolve_priors(defaults: Priors, overrides: PriorOverrides) -> Priors:
    """Lay a mapping, or a TOML file, over a model's default priors."""
    if isinstance(overrides, str | os.PathLike):
        try:
            overrides = tomllib.loads(Path(overrides).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the priors file {overrides}: {error}") from error
    if overrides is not None and not isinstance(overrides, Mapping):
        raise InputError(f"priors must be a mapping or the path of a TOML file; got {overrides!r}.")
    priors = dict(defaults)
    for name, changes in (overrides or {}).items():
        if name not in priors:
            raise InputError(f"Unknown prior {name!r}. This model has {listing(priors, 20)}.")
        prior = priors[name]
        table = as_tables(priors)[name]
        other = isinstance(changes, Mapping) and changes.get("dist", prior.dist) != prior.dist
        if other and prior.support != "choice":
            priors[name] = _other_family(name, prior, changes)
        elif isinstance(changes, Mapping) and not other and changes.keys() <= table.keys():
            numbers = _checked(name, changes, changes.keys() - {"dist"})
            priors[name] = replace(prior, parameters={**prior.parameters, **numbers})
        else:
            raise InputError(f"The prior {name!r} takes a table like {table}; got {changes!r}.")
    return priors


def _checked(name: str, table: Mapping[str, Any], keys: Iterable[str]) -> dict[str, float]:
    return {k: check_number(f"{name}.{k}", table[k], *_RANGES.get(k, (0, 1e6))) for k in keys}


def _other_family(name: str, default: Prior, table: Mapping[str, Any]) -> Prior:
    import pymc as pm

    family = getattr(pm, str(table["dist"]), None)
    meaning, impossible = _SUPPORTS[default.support]
    kinds = (pm.Continuous, pm.Discrete) if default.support == "stage" else pm.Continuous
    if not isinstance(family, type) or not issubclass(family, kinds):
        raise InputError(
            f"The prior {name!r} needs the name of a continuous PyMC distribution, such as "
            f"'HalfNormal' or 'StudentT'; got {table['dist']!r}."
        )
    given = {key: value for key, value in table.items() if key != "dist"}
    kept = {key: given.pop(key, default[key]) for key in _KEPT if key in default.parameters}
    named = inspect.signature(family.dist).parameters.keys() - {"args", "kwargs"}  # type: ignore[attr-defined]
    if unknown := given.keys() - named:
        raise InputError(
            f"The prior {name!r}: {table['dist']} has no parameter {listing(sorted(unknown))}. It "
            f"takes {listing(sorted(named))}."
        )
    numbers = {key: check_number(f"{name}.{key}", value) for key, value in given.items()}
    prior = Prior(table["dist"], _checked(name, kept, kept) | numbers, default.support)
    try:
        outside = prior.log_density(np.array([*impossible, 1.0]))[:-1]
    except Exception as error:  # PyMC refuses parameters with several types of exception.
        reason = str(error).splitlines()[0]
        raise InputError(f"The prior {name!r}: {prior.dist} refuses {given}: {reason}") from error
    if np.isfinite(outside).any():
        raise InputError(f"{name!r} is {meaning}, and this {prior.dist} allows other values.")
    return prior
