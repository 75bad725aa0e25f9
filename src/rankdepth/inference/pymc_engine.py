"""The engine that samples any PyMC model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import xarray as xr
from pytensor.graph.replace import clone_replace

from rankdepth.arrays import Floats
from rankdepth.errors import InputError, listing
from rankdepth.inference.graph_cache import compile_graph
from rankdepth.inference.nuts import Effort, run_nuts
from rankdepth.inference.uncompiled import uncompiled


class PymcEngine:
    """A model, compiled. Calling it gives the draws of all its named, unobserved variables."""

    def __init__(self, model: pm.Model) -> None:
        if discrete := [model.values_to_rvs[each].name for each in model.discrete_value_vars]:
            raise InputError(f"NUTS cannot sample the discrete {listing(discrete)}. Sum it out.")
        if not model.free_RVs:
            raise InputError("The model has no unobserved variable to sample.")
        self.model, self.names = model, [each.name for each in model.unobserved_RVs]
        start = _initial_point(model)
        (logp, *named), point = pm.pytensorf.join_nonshared_inputs(
            start,
            [model.logp(), *map(_tensor, model.replace_rvs_by_values(model.unobserved_RVs))],
            model.value_vars,
        )
        self.start = np.concatenate([start[each.name].ravel() for each in model.value_vars])
        self._density = compile_graph(point, [logp], gradient=True)
        self._named = point, named
        self._expand: Callable[[Floats], list[Any]] | None = None

    def density(self, point: Floats) -> tuple[float, Floats]:
        """The log density on the sampler's scales, and its gradient."""
        logp, gradient = self._density(np.array(point))
        return float(logp), np.array(gradient)

    def __call__(
        self,
        effort: Effort,
        rng: np.random.Generator,
        report: Callable[[float], None],
        watched: Mapping[str, Callable[[Floats], None]] | None = None,
    ) -> tuple[xr.Dataset, xr.Dataset]:
        """Sample. A variable in `watched` is too large to keep: a function hears each draw."""
        starts = np.array([self._start(rng) for _ in range(effort.chains)])
        # The low-rank metric follows correlations, and its cost grows fast with the dimension.
        points, stats = run_nuts(
            self.density, starts, effort, rng, low_rank=len(self.start) <= 300, report=report
        )
        expand = self._expand = self._expand or compile_graph(*self._named)
        kept: dict[str, list[Any]] = {n: [] for n in self.names if n not in (watched or {})}
        hearers = {name: draws.append for name, draws in kept.items()} | dict(watched or {})
        for point in points.reshape(-1, len(self.start)):
            for name, value in zip(self.names, expand(point), strict=True):
                hearers[name](np.array(value))
        arrays = {
            name: np.reshape(draws, (*points.shape[:2], *draws[0].shape))
            for name, draws in kept.items()
        }
        return label_variables(self.model, arrays), stats

    def _start(self, rng: np.random.Generator) -> Floats:
        for reach in np.geomspace(1, 0.01, 30):
            start = self.start + rng.uniform(-reach, reach, len(self.start))
            if np.isfinite(np.append(*self.density(start))).all():
                return np.asarray(start)
        raise InputError(
            "The model's log density is not finite near its initial point. Its `debug` method "
            "shows the variable at fault."
        )


def label_variables(model: pm.Model, arrays: Mapping[str, Any]) -> xr.Dataset:
    """Arrays by chain and draw, with the model's dimensions and labels."""
    variables = {}
    for name, values in arrays.items():
        named = model.named_vars_to_dims.get(name) or [None] * (values.ndim - 2)
        dims = [dim or f"{name}_dim_{i}" for i, dim in enumerate(named)]
        variables[name] = (("chain", "draw", *dims), values)
    data = xr.Dataset(variables)
    labels = {dim: model.coords.get(dim) for dim in data.dims}
    return data.assign_coords({dim: _array(own) for dim, own in labels.items() if own is not None})


def evaluate(model: pm.Model, outputs: Sequence[Any], draws: xr.Dataset) -> Iterator[list[Any]]:
    """The outputs at each draw, from the draws of the free variables that they depend on."""
    given = [each for each in model.free_RVs if each.name in draws]
    inputs = [each.type() for each in given]
    known = {
        each: each.type.filter_variable(model.rvs_to_values[each]) for each in model.observed_RVs
    }
    known |= dict(zip(given, inputs, strict=True))
    graphs = clone_replace(list(map(_tensor, outputs)), known)
    function = pytensor.function(inputs, graphs, mode=uncompiled(), on_unused_input="ignore")
    arrays = [draws[each.name].transpose("chain", "draw", ...).values for each in given]
    for at in np.ndindex(draws.sizes["chain"], draws.sizes["draw"]):
        with np.errstate(all="ignore"):
            yield function(*(array[at] for array in arrays))


def _tensor(variable: Any) -> Any:
    """A variable of `pymc.dims` as a plain tensor."""
    return getattr(variable, "values", variable)


def _array(labels: Sequence[Any]) -> Any:
    plain = all(isinstance(each, int | float | np.number) for each in labels)
    return np.array(labels) if plain else np.fromiter(labels, object)


def _initial_point(model: pm.Model) -> dict[str, Any]:
    # Compiling to machine code for one call would take longer than the rest of a warm start.
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        return dict(model.initial_point(0))
