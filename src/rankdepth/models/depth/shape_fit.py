"""What fitting a fade and fitting a cliff share: the compiled model, and where to start."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.inference.compiling import Recipe, density_of
from rankdepth.inference.density import Density, Effort
from rankdepth.inference.evidence import Integral, Round
from rankdepth.inference.modes import Mode, major_modes
from rankdepth.models.depth.model import model_of
from rankdepth.models.depth.parameters import shared_arrays
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.spec import DepthSpec

#: Variables for PyMC's own functions, whose graphs pass over every pick.
_BY_PICK = ("k_log_pmf", "pooling_error")


@dataclass
class Weighed:
    """What `evidence` leaves for `sample`: weighted draws, and the pooled picks behind them."""

    rounds: Sequence[Round] = ()
    arrays: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ShapeFit(ABC):
    """One shape of the model, with a head, for lists that are fitted together."""

    spec: DepthSpec
    #: The user's model of these picks, if it is not the built-in one.
    model: Any = None
    #: Where to look for modes, if a like fit is known.
    near: Sequence[Floats] = ()
    #: The model as it has been compiled so far, which copies of this fit share.
    compiled: list[Density] = field(default_factory=list)
    weighed: Weighed = field(default_factory=Weighed, init=False)

    @cached_property
    def density(self) -> Density:
        """The model, with the pooled picks that need no fit."""
        return self.with_pooling(self._arrays)

    @cached_property
    def modes(self) -> list[Mode]:
        """The major modes, the heaviest first."""
        starts = self.near or (self._joint_starts() if self.spec.many else self._starts())
        return major_modes(self.density, starts)

    @cached_property
    def alone(self) -> list["ShapeFit"]:
        """With many lists, the built-in model for each by itself."""
        return [type(self)(self.spec.only(i)) for i in range(len(self.spec.lists) * self.spec.many)]

    @property
    def likeliest(self) -> Ints:
        """By list, where the head ends at the heaviest mode."""
        return self.depth(self.modes[0])

    @abstractmethod
    def depth(self, mode: Mode) -> Ints:
        """By list, where the head ends."""

    @abstractmethod
    def evidence(self, rng: np.random.Generator) -> tuple[Integral, float]:
        """For one list: log P(the picks) over that of uniform ones, and the model's P(K = 0)."""

    @abstractmethod
    def sample(
        self, effort: Effort, rng: np.random.Generator, report: Callable[[float], None], rough: bool
    ) -> EndDraws:
        """The posterior. A `rough` one does not check its pooling."""

    @property
    @abstractmethod
    def _arrays(self) -> dict[str, Any]:
        """The pooled picks."""

    @abstractmethod
    def _starts(self) -> list[Floats]:
        """For one list, points from which to climb."""

    def with_pooling(self, pooled: Mapping[str, Any]) -> Density:
        """The compiled model, with these pooled picks."""
        spec, arrays = self.spec, shared_arrays(self.spec) | dict(pooled)
        if like := next((each for each in self.compiled if each.fits(arrays)), None):
            return like.with_data(arrays)
        if self.model is None:
            priors = {n: prior for n, prior in spec.priors.items() if n not in ("depth", "form")}
            template, options = replace(spec, template=True), (spec.shape, spec.strays)
            self.compiled.append(
                density_of(Recipe(model_of, template, options, arrays, spec.coords, priors))
            )
        else:
            self.compiled.append(density_of(self.model, arrays, _BY_PICK))
        return self.compiled[-1]

    def draws(self, points: Floats) -> xr.Dataset:
        """The model's variables at points by chain and draw."""
        draws, spare = self.density.draws(points), self.model is None and not self.spec.background
        return draws.drop_vars(["background", "correlation"] * spare, errors="ignore")

    def _plain_start(self, **more: Any) -> Floats:
        level = -np.log(np.median(self.spec.lists[0].low[:10]) + 1)
        return self.density.point(level=level, slope=-0.5, wiggle_variance=-1.5, stray=-3, **more)

    def _joint_starts(self) -> list[Floats]:
        """For many lists: each list at a mode of its own."""
        ranks = range(max(len(each.modes) for each in self.alone))
        return [self._joined([f.modes[rank % len(f.modes)] for f in self.alone]) for rank in ranks]

    def _joined(self, modes: list[Mode]) -> Floats:
        spec, one = self.spec, self.alone[0].density
        depth = np.concatenate(
            [fit.depth(mode) for fit, mode in zip(self.alone, modes, strict=True)]
        )
        agreeing = (depth * spec.seen > 0) | ~np.any(depth * spec.seen)
        own = {
            n: np.array([mode.point[at] for mode in modes]) for n, at in one.layout.places.items()
        }
        own |= {
            n: own[n][agreeing].mean(axis=0)
            for n in ("level", "slope", "wiggle", "wiggle_variance")
        }
        low, high = spec.centre_range
        centre = np.log(depth[agreeing] + spec.priors["depth"]["offset"]).mean()
        share = np.clip((centre - low) / (high - low), 0.02, 0.98)
        own |= {
            "depth_centre": np.log(share / (1 - share)) * (spec.shape == "cliff"),
            "deviation_variance": np.array(-2.0),
        }
        shared = self.density.values(self.density.point(**own)[None])
        if "deviation_variance" not in shared:
            return self.density.point(**own)
        curves = one.values(np.array([mode.point for mode in modes]))["curve"][:, 0]
        design = np.delete(spec.curve_design, 1, axis=0) * np.sqrt(shared["deviation_variance"][0])
        gaps = (curves - shared["curve"][0]) * agreeing[:, None]
        deviation = np.linalg.solve(design @ design.T + 0.1 * np.eye(len(design)), design @ gaps.T)
        return self.density.point(**own, deviation=deviation.T)
