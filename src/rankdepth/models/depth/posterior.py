"""The depth model's draws, and the curves that they imply."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xarray as xr

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.inference.draws import pooled
from rankdepth.models.depth.cliff import head_theta
from rankdepth.models.depth.fade import Fade, Places, fades_of, median_share, pick_cdf
from rankdepth.models.depth.spec import CONTRAST, SHIFT, DepthSpec, curve_from, through

#: What a draw says of a list. The posterior's `answer` holds their places here.
ANSWERS = ("none", "head", "throughout")
NONE, HEAD, THROUGHOUT = range(3)


class EndDraws(NamedTuple):
    """What sampling gives for one end."""

    variables: xr.Dataset
    stats: xr.Dataset
    #: K by draw and list, with the chains end to end.
    depth: Ints
    #: P(K = k) by list and k.
    pmf: Floats
    #: The standard deviation, over the posterior, of the error that pooling makes in log density.
    block_error: float

    @classmethod
    def of(cls, spec: DepthSpec, variables: xr.Dataset, stats: xr.Dataset) -> "EndDraws":
        """The draws of a model that has its depth as a variable."""
        name = next(n for n in ("k_by_list" if spec.many else "k", "midpoint") if n in variables)
        given = np.nan_to_num(pooled(variables[name])).reshape(-1, len(spec.lists))
        # K is the last stage before the midpoint.
        depth = np.clip(
            np.floor(given) if name == "midpoint" else given.round(), 0, spec.n_stages
        ).astype(np.int64)
        return cls(variables, stats, depth, pmf_of(depth, spec.n_stages + 1), 0.0)


def pmf_of(depth: Ints | Floats, size: int) -> Floats:
    """P(K = k) by list and k, from draws by draw and list."""
    return np.array([np.bincount(own, minlength=size) for own in depth.T]) / len(depth)


def with_curve(spec: DepthSpec, draws: xr.Dataset) -> xr.Dataset:
    """Add the curve that the spline's coefficients give."""
    line = np.stack([draws["level"], draws["slope"]], axis=-1)
    terms = np.concatenate([line, draws["wiggle"]], axis=-1)
    curve = curve_from(spec.curve_design, terms, draws["deviation"].values if spec.many else None)
    draws = draws.assign(curve=(("chain", "draw", "list", "curve_stage"), curve))
    return draws.assign_coords(curve_stage=spec.curve_stage)


def with_depths(spec: DepthSpec, draws: xr.Dataset, depth: Ints) -> xr.Dataset:
    """Add `k`, and with many lists `k_by_list`. The population's K is 0 unless most lists agree."""
    depth = depth.reshape(draws.sizes["chain"], draws.sizes["draw"], -1)
    if not spec.many:
        return draws.assign(k=(("chain", "draw"), depth[..., 0]))
    typical = np.median(depth, axis=-1)
    if spec.directions:
        k = depth[:, np.arange(depth.shape[1]), spec.turns(depth.shape[1])]
        return draws.assign(k=(("chain", "draw"), k), k_by_list=(("chain", "draw", "list"), depth))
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
        """Where the model's head ends, by draw and list. With no head, that is 0."""
        values = pooled(self.variables["head_end"]) if "head_end" in self.variables else self.k
        return values.reshape(len(values), -1).astype(np.int64)

    @cached_property
    def k(self) -> Ints:
        """K by draw and list, among the items that were fitted."""
        values = pooled(self.variables["k_by_list" if self.spec.many else "k"])
        values = np.maximum(values - int(self.constants.get("k_above", 0)), 0)
        last = self.spec.lists[0].unpicked[0] - 1
        return np.minimum(values, last).reshape(len(values), -1).astype(np.int64)

    @cached_property
    def in_head(self) -> Ints:
        """By draw and list, how many picks lie in a head that counts."""
        if "answer_by_list" not in self.variables:
            return self.k
        fills = (self.depth >= 0.5 * self.spec.room) & (self.k > 0)
        return np.where((pooled(self.variables["answer_by_list"]) == HEAD) | fills, self.k, 0)

    @cached_property
    def fades(self) -> Bools:
        """By draw and list, whether the draw is of a fade."""
        own = self._fades
        return own.decay > 0 if own.fall is None else (own.decay > 0) | own.fall.any(axis=-1)

    def fade(self, each: int, draws: Ints) -> Fade:
        """A list's fade, with a row for each draw."""
        return self._fades.rows((draws, each))

    def places(self, each: int, stage: Ints) -> Places:
        """Where these stages of a list are."""
        return self._places[each].at(stage - 1)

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
        curve = through(grid, self._curves[draws, each], self._places[each].stage[stage - 1], shift)
        return np.asarray(remaining * head_theta(curve, self.least[draws, each, None], remaining))

    def strength(self, each: int, stage: Ints, draws: Ints) -> Floats:
        """λ by draw and stage. A cliff has its curve down to K, and its background after it.

        A fade has the λ under which the paper's model would have the same median penalty.
        """
        in_head = stage <= self.depth[draws, each, None]
        tail = self.background[draws, each, None]
        values = np.where(in_head, self.head_strength(each, stage, draws), tail)
        if (fades := self.fades[draws, each]).any():
            grid = self._grid(each)
            terms = self.head_strength(each, grid, draws[fades]), self.fade(each, draws[fades])
            on_grid = np.log1p(_strength_of(median_share(self.places(each, grid), *terms)))
            values[fades] = np.expm1([np.interp(stage, grid, row) for row in on_grid])
        return values

    def _grid(self, each: int) -> Ints:
        """The stages between which a fade's λ is interpolated."""
        n, depth = len(self.spec.lists[each].low), np.median(self.depth[:, each])
        parts = np.geomspace(1, n, 50), np.linspace(1, n, 25), depth * np.linspace(0.6, 1.6, 41)
        return np.unique(np.clip(np.concatenate(parts), 1, n).round()).astype(np.int64)

    @cached_property
    def _banded(self) -> dict[int, tuple[Ints, Floats]]:
        """By list, the stages of a fade's band and λ at them, which are slow to work out."""
        return {}

    def band(self, each: int, levels: list[float], stage: Ints) -> Floats:
        """Quantiles of θ, by level and stage."""
        draws = self.some_draws(1000)
        if self.fades[:, each].any():
            if each not in self._banded:
                near = np.quantile(self.depth[:, each], np.linspace(0, 1, 41)).round()[:, None]
                near = np.clip(np.add(near, [0, 1]), 1, len(self.spec.lists[each].low))
                grid = np.union1d(self._grid(each), near).astype(np.int64)
                self._banded[each] = grid, self.strength(each, grid, draws[::2])
            grid, by_draw = self._banded[each]
            on_grid = np.quantile(by_draw, levels, axis=0)
            strength = np.expm1([np.interp(stage, grid, row) for row in np.log1p(on_grid)])
            return np.asarray(strength / self.spec.lists[each].remaining[stage - 1])
        chunks = np.array_split(stage, len(stage) // 2000 + 1)
        parts = [np.quantile(self.strength(each, own, draws), levels, axis=0) for own in chunks]
        return np.asarray(np.hstack(parts) / self.spec.lists[each].remaining[stage - 1])

    def depth_at(self, each: int, strength: float, n_items: int) -> Ints:
        """For each draw, the stage that best parts those at least this strong from the rest."""
        # With a cut, the model's strengths count only the items on its own side.
        remaining = self.spec.lists[each].remaining
        needed = strength * np.minimum(remaining / (n_items - np.arange(len(remaining))), 1)
        depth, fades = self._cliff_depth_at(each, needed), np.flatnonzero(self.fades[:, each])
        if len(fades):
            grid = self._grid(each)
            terms = self.head_strength(each, grid, fades), self.fade(each, fades)
            gap = pick_cdf(self.places(each, grid), _median_of(needed[grid - 1]), *terms) - 0.5
            # The share of each step of the grid that is strong enough, if the gap is linear in it.
            sides = np.array([np.column_stack([gap[:, 0], gap[:, :-1]]), gap])
            strong = np.maximum(sides, 0).sum(axis=0) / (np.abs(sides).sum(axis=0) + 1e-300)
            steps = np.diff(grid, prepend=0)
            score = np.column_stack([0 * fades, ((2 * (gap >= 0) - 1) * steps).cumsum(axis=1)])
            best, rows = score.argmax(axis=1), np.arange(len(fades))
            beyond = np.column_stack([strong * steps, 0 * fades])[rows, best] * (best > 0)
            depth[fades] = np.round(np.append(0, grid)[best] + beyond)
        return depth

    def _cliff_depth_at(self, each: int, needed: Floats) -> Ints:
        draws, depth = np.arange(len(self.depth)), self.depth[:, each] * ~self.fades[:, each]
        best, best_score, score = np.zeros_like(depth), np.zeros(len(depth)), np.zeros(len(depth))
        stages = np.arange(1, depth.max() + 1)
        stages = (
            stages if len(stages) <= 4000 else np.unique(np.geomspace(1, len(stages), 8000).round())
        )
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
    def _places(self) -> list[Places]:
        return [Places.of(stages) for stages in self.spec.lists]

    @cached_property
    def _fades(self) -> Fade:
        return fades_of(
            {
                name: pooled(values)
                for name, values in self.variables.items()
                if name in Fade._fields
            },
            self.depth.shape,
        )


def _median_of(strength: Floats) -> Floats:
    """The median share u of the paper's model at a strength."""
    strength = np.maximum(strength, 1e-6)
    return np.asarray(-np.log1p(np.expm1(-strength) / 2) / strength)


def _strength_of(median: Floats) -> Floats:
    """The reverse of `_median_of`, with 0 for a median of ½ or more."""
    strength = np.geomspace(1e10, 1e-3, 600)
    found = np.interp(np.log(median), np.log(_median_of(strength)), np.log(strength), right=-np.inf)
    return np.asarray(np.exp(found))
