"""A model's log density as a function of one vector, on the sampler's scales, with its data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats


@dataclass(frozen=True)
class Effort:
    """How long, and with how small a step, to sample."""

    draws: int
    tune: int
    chains: int
    target_accept: float
    #: Above 0, weighted draws from around the modes are resampled, and no chains run. It is this
    #: density's share of a mixture. Its effective sample size over that share bounds the mixture's.
    importance: float = 0
    #: Chains that miss their checks narrowly may go on to this length.
    most_draws: int = 0


#: Says of the points and the statistics so far whether the chains should go on.
GoOn: TypeAlias = Callable[[Floats, xr.Dataset], bool]


class Layout(NamedTuple):
    """What a model's compiled code takes and gives."""

    #: Where each free variable is in a point.
    places: dict[str, slice]
    start: Floats
    #: The dimensions of each named variable.
    dims: dict[str, tuple[str | None, ...]]
    #: The name of each array of data, or "" if it is no `argument`.
    arguments: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Density(ABC):
    """Calling it gives the value and the gradient at a point."""

    layout: Layout
    data: Sequence[Any]
    #: The labels of the dimensions. What lies beyond them is padding.
    coords: Mapping[str, Any]
    #: Refuses points, given the data, at which an index that depends on them is out of range.
    check: Callable[[Floats, Sequence[Any]], None] | None = field(default=None, kw_only=True)

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        logp, gradient = self.at(point[None])
        return float(logp[0]), gradient[0]

    @abstractmethod
    def at(self, points: Floats) -> tuple[Floats, Floats]:
        """The values and the gradients at many points, a row each."""

    @abstractmethod
    def values(self, points: Floats) -> dict[str, Any]:
        """The model's named variables at many points, padding included."""

    @abstractmethod
    def sample(
        self,
        starts: Floats,
        effort: Effort,
        rng: np.random.Generator,
        report: Callable[[float], None],
        root: Floats | None = None,
        go_on: GoOn | None = None,
    ) -> tuple[Floats, xr.Dataset]:
        """Points by chain and draw, and the sampler's statistics.

        `root` is a guess at a square root of the covariance. `report` hears the share that is done.
        """

    def point(self, **parts: Any) -> Floats:
        """The initial point, with those of these variables that the model has set as given."""
        point = self.layout.start.copy()
        for name in parts.keys() & self.layout.places.keys():
            if np.size(parts[name]) in (1, len(own := point[self.layout.places[name]])):
                own[:] = np.ravel(parts[name])
        return point

    def with_data(self, arrays: Mapping[str, Any]) -> Self:
        """The same code with other arguments, which have the same shapes."""
        pairs = zip(self.layout.arguments, self.data, strict=True)
        data = [np.asarray(arrays[n], old.dtype) if n in arrays else old for n, old in pairs]
        return replace(self, data=data)

    def fits(self, arrays: Mapping[str, Any]) -> bool:
        """Whether `with_data` can take these."""
        pairs = zip(self.layout.arguments, self.data, strict=True)
        return all(np.shape(arrays[name]) == old.shape for name, old in pairs if name in arrays)

    def draws(self, points: Floats) -> xr.Dataset:
        """The named variables at points by chain and draw, labelled and without padding."""
        flat = points.reshape(-1, points.shape[-1])
        if self.check:
            self.check(flat, list(map(np.asarray, self.data)))
        values = self.values(flat)
        arrays = {n: own.reshape(*points.shape[:2], *own.shape[1:]) for n, own in values.items()}
        return label_draws(arrays, self.layout.dims, self.coords)


def label_draws(
    arrays: Mapping[str, Any], dims: Mapping[str, Any], coords: Mapping[str, Any]
) -> xr.Dataset:
    """Arrays by chain and draw, with a model's dimensions and labels."""
    variables = {}
    for name, values in arrays.items():
        named = dims.get(name) or [None] * (values.ndim - 2)
        own = [dim or f"{name}_dim_{i}" for i, dim in enumerate(named)]
        variables[name] = (("chain", "draw", *own), values)
    data = xr.Dataset(variables)
    labels = {d: _array(own) for d, own in coords.items() if d in data.dims and own is not None}
    return data.isel({d: slice(len(own)) for d, own in labels.items()}).assign_coords(labels)


def _array(labels: Sequence[Any]) -> Any:
    plain = all(isinstance(each, int | float | np.number) for each in labels)
    return np.array(labels) if plain else np.fromiter(labels, object)
