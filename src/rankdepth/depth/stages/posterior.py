"""The depth model's draws, and the curves that they imply."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.depth.stages.cliff import head_theta
from rankdepth.depth.stages.spec import CONTRAST, SHIFT, DepthSpec, positions, through
from rankdepth.inference.sampling import pooled


class EndDraws(NamedTuple):
    """What an engine gives for one end."""

    variables: xr.Dataset
    stats: xr.Dataset
    #: K by draw and list, with the chains end to end.
    depth: Ints
    #: P(K = k) by list and k.
    pmf: Floats
    #: The standard deviation, over the posterior, of the error that pooling makes in log density.
    block_error: float


def with_curve(spec: DepthSpec, draws: xr.Dataset) -> xr.Dataset:
    """Add the curve that the spline's coefficients give."""
    line = np.stack([draws["level"], draws["slope"]], axis=-1)
    terms = np.concatenate([line, draws["wiggle"]], axis=-1)
    curve = spec.curve_from(terms, draws["deviation"].values if spec.many else None)
    draws = draws.assign(curve=(("chain", "draw", "list", "curve_stage"), curve))
    return draws.assign_coords(curve_stage=spec.curve_stage)


def with_depths(spec: DepthSpec, draws: xr.Dataset, depth: Ints) -> xr.Dataset:
    """Add `k`, and with many lists `k_by_list`. The population's K is 0 unless most lists agree."""
    depth = depth.reshape(draws.sizes["chain"], draws.sizes["draw"], -1)
    if not spec.many:
        return draws.assign(k=(("chain", "draw"), depth[..., 0]))
    typical = np.median(depth, axis=-1)
    if "depth_centre" in draws:
        typical = np.exp(draws["depth_centre"].values) - spec.priors["depth"]["offset"]
    k = np.clip(typical.round(), 1, spec.n_stages) * (np.mean(depth > 0, axis=-1) >= 0.5)
    return draws.assign(
        k=(("chain", "draw"), k.astype(np.int64)), k_by_list=(("chain", "draw", "list"), depth)
    )


def constants(spec: DepthSpec) -> xr.Dataset:
    """What a saved fit needs to turn its draws into θ, and to weigh K, without this code."""
    return xr.Dataset(
        {
            "k_prior": (("list", "k"), spec.depth_prior),
            "k_offset": spec.priors["depth"]["offset"],
            "contrast": CONTRAST,
            "curve_shift": SHIFT,
        }
    )


@dataclass(frozen=True)
class EndPosterior:
    """One end's draws, with the picks and the `constants` that give them their meaning."""

    spec: DepthSpec
    variables: xr.Dataset
    constants: xr.Dataset

    @cached_property
    def depth(self) -> Ints:
        """K by draw and list."""
        values = pooled(self.variables["k_by_list" if self.spec.many else "k"])
        return values.reshape(len(values), -1).astype(np.int64)

    @cached_property
    def stray(self) -> Floats:
        """The share of strays, by draw and list."""
        return self.by_list("stray")

    @cached_property
    def background(self) -> Floats:
        """The background's strength, by draw and list."""
        return self.by_list("background")

    @cached_property
    def least(self) -> Floats:
        """The least strength of the head, by draw and list."""
        return self.spec.floor + float(self.constants["contrast"]) * self.background

    def by_list(self, name: str) -> Floats:
        """A variable by draw and list. One that the model lacks is 0."""
        if name not in self.variables:
            return np.zeros(self.depth.shape)
        return pooled(self.variables[name]).reshape(len(self.depth), -1) + 0.0 * self.depth

    def some_draws(self, count: int) -> Ints:
        """About `count` draws, evenly spread."""
        return np.arange(0, len(self.depth), max(len(self.depth) // count, 1))

    def head_strength(self, each: int, stage: Ints, draws: Ints) -> Floats:
        """λ by draw and stage, had the stage been in the head."""
        remaining = self.spec.lists[each].remaining[stage - 1]
        if "curve" not in self.variables:
            return np.asarray(self._curves[draws, each][:, stage - 1] * remaining)
        grid, shift = self.variables["curve_stage"].values, float(self.constants["curve_shift"])
        curve = through(grid, self._curves[draws, each], self._positions[each][stage - 1], shift)
        return np.asarray(remaining * head_theta(curve, self.least[draws, each, None], remaining))

    def strength(self, each: int, stage: Ints, draws: Ints) -> Floats:
        """λ by draw and stage: the curve down to K, and the background after it."""
        in_head = stage <= self.depth[draws, each, None]
        tail = self.background[draws, each, None]
        return np.where(in_head, self.head_strength(each, stage, draws), tail)

    def band(self, each: int, levels: list[float], stage: Ints) -> Floats:
        """Quantiles of θ, by level and stage."""
        draws = self.some_draws(1000)
        chunks = np.array_split(stage, len(stage) // 2000 + 1)
        strength = [
            np.quantile(self.strength(each, chunk, draws), levels, axis=0) for chunk in chunks
        ]
        return np.asarray(np.hstack(strength) / self.spec.lists[each].remaining[stage - 1])

    def depth_at(self, each: int, strength: float, n_items: int) -> Ints:
        """For each draw, the stage that best parts those at least this strong from the rest."""
        draws, depth = np.arange(len(self.depth)), self.depth[:, each]
        best, best_score, score = np.zeros_like(depth), np.zeros(len(depth)), np.zeros(len(depth))
        stages = np.arange(1, depth.max() + 1)
        stages = (
            stages if len(stages) <= 4000 else np.unique(np.geomspace(1, len(stages), 8000).round())
        )
        # With a cut, the model's strengths count only the items on its own side.
        remaining = self.spec.lists[each].remaining
        needed = strength * np.minimum(remaining / (n_items - np.arange(len(remaining))), 1)
        reached = 0
        for chunk in np.array_split(stages.astype(np.int64), len(stages) // 500 + 1):
            if not len(chunk):
                break
            within = np.minimum(np.append(reached, chunk), depth[:, None])
            votes = np.where(
                self.head_strength(each, chunk, draws) >= needed[chunk - 1], 1, -1
            ) * np.diff(within)
            running = score[:, None] + votes.cumsum(axis=1)
            better = running.max(axis=1) > best_score
            best[better] = within[draws, running.argmax(axis=1) + 1][better]
            best_score, score, reached = (
                np.maximum(best_score, running.max(axis=1)),
                running[:, -1],
                chunk[-1],
            )
        everywhere = self.background[:, each] >= needed[0]
        return np.where(everywhere, len(self.spec.lists[each].low), best)

    @cached_property
    def _curves(self) -> Floats:
        """By draw and list: the curve on its grid, or the θ of a user's model at every stage."""
        values = pooled(self.variables["curve" if "curve" in self.variables else "theta"])
        return values.reshape(*self.depth.shape, -1)

    @cached_property
    def _positions(self) -> list[Floats]:
        return [positions(stages) for stages in self.spec.lists]
