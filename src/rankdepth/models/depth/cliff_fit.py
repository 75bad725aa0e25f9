"""Find a cliff's modes, weigh it, and sample it."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.inference.density import Effort
from rankdepth.inference.evidence import Integral, log_evidence, log_mean
from rankdepth.inference.fit import run_chains
from rankdepth.inference.modes import Mode, climb, draw_near, major_modes
from rankdepth.models.depth.cliff_cells import cliff_arrays, first_ends, refine_ends
from rankdepth.models.depth.cliff_depth import CliffDraws
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.shape_fit import ShapeFit

#: The largest standard deviation, over the posterior, of the blocks' error in log density.
MAX_BLOCK_ERROR = 0.5
_FINENESS = (1, 2, 5)


class CliffFit(ShapeFit):
    """A cliff, whose stages are pooled in blocks that narrow where K may lie."""

    def depth(self, mode: Mode) -> Ints:
        return np.concatenate(
            [own.likeliest for own in self._lists(self._arrays, mode.point[None])]
        )

    def evidence(self, rng: np.random.Generator) -> tuple[Integral, float]:
        pmf = self._resolve(self._arrays, draw_near(self.modes, 30, rng, 0.7), rng)[1]
        density = self.with_pooling(arrays := self._refined(pmf, 1))
        modes = major_modes(density, [mode.point for mode in self.modes])
        value, error, points, _, self.weighed.rounds = log_evidence(density, modes, rng)
        self.weighed.arrays = arrays
        lost = log_mean(self._errors(arrays, points))
        total = value + lost.value - self.spec.uniform_logp
        return Integral(total, float(np.hypot(error, lost.error))), float(pmf[0, 0])

    def sample(
        self, effort: Effort, rng: np.random.Generator, report: Callable[[float], None], rough: bool
    ) -> EndDraws:
        """Sample with blocks, check them against the exact density, and refine them if need be."""
        rounds, error = self.weighed.rounds if effort.importance else (), 0.0
        if not rounds:
            flat = draw_near(self.modes, 100, rng, 0.7)
            pmf = self._resolve(self._arrays, flat, rng)[1]
        for fineness in _FINENESS:
            arrays = self.weighed.arrays if rounds else self._refined(pmf, fineness)
            final = rough or fineness == _FINENESS[-1]
            if not (final or rounds) and self._errors(arrays, flat).std() > 0.6 * MAX_BLOCK_ERROR:
                continue
            density = self.with_pooling(arrays)
            points, stats = run_chains(density, self.modes, effort, rng, report, rounds)
            depth, pmf = self._resolve(arrays, flat := points.reshape(-1, points.shape[-1]), rng)
            if rough or (error := float(self._errors(arrays, flat).std())) <= MAX_BLOCK_ERROR:
                break
            rounds = ()
        return EndDraws(self.draws(points), stats, depth, pmf, error)

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        return cliff_arrays(self.spec, first_ends(self.spec))

    def _starts(self) -> list[Floats]:
        """The best curve with K held at each of several depths.

        K often has several modes. A chain that starts near a minor one can stay there, and chains
        that all start at one of two major ones would hide the other from R-hat.
        """
        n, ends = self.spec.deepest(self.spec.lists[0]), self._arrays["block_end"]
        depths = np.minimum(np.append(np.geomspace(min(5, n), n, 7), [0.5 * n, 0.75 * n]), n)
        starts = [self._plain_start()]
        for block in np.unique(np.searchsorted(ends[0], depths)):
            held = np.where(np.arange(ends.size) == block, 1e6, -1e12)[None]
            starts.append(
                climb(self.density.with_data({"block_log_weight": held}), starts[-1], slope=0.3)
            )
        return starts[1:]

    def _refined(self, pmf: Floats, fineness: float) -> dict[str, Any]:
        spec, ends = self.spec, []
        for stages, wide, own in zip(spec.lists, first_ends(spec, fineness), pmf, strict=True):
            weights = spec.depth_weights(stages)
            ends.append(refine_ends(wide, own[1 : len(weights) + 1], weights, fineness))
        return cliff_arrays(spec, ends)

    def _lists(self, arrays: Mapping[str, Any], points: Floats) -> list[CliffDraws]:
        values = self.density.values(points)
        return [CliffDraws(self.spec, arrays, values, i) for i in range(len(self.spec.lists))]

    def _resolve(
        self, arrays: Mapping[str, Any], points: Floats, rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        depths, pmfs = zip(*(own.resolve(rng) for own in self._lists(arrays, points)), strict=True)
        return np.column_stack(depths), np.array(pmfs)

    def _errors(self, arrays: Mapping[str, Any], points: Floats) -> Floats:
        checked = self._lists(arrays, points[:: max(len(points) // 25, 1)])
        return np.asarray(np.sum([own.pooling_error() for own in checked], axis=0))
