"""From draws of a cliff's parameters to its changepoint, which the sampler had summed out."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankdepth.arrays import Floats, Ints, in_threads
from rankdepth.inference.splines import through
from rankdepth.models.depth.cliff.equations import depth_weights, log_total, log_weights
from rankdepth.models.depth.cliff.likelihood import exact_terms, pooled_prior, pooled_terms
from rankdepth.models.depth.picks import Picks

#: A block is passed over when both its ends lie this far below the best in log probability.
_NEGLIGIBLE = 16.0
#: So many values are worked out at a time.
_CHUNK = 100_000


@dataclass(frozen=True)
class Changepoints:
    """One list of a cliff, with the model's named variables by draw."""

    picks: Picks
    arrays: Mapping[str, Any]
    values: Mapping[str, Floats]
    each: int

    @property
    def likeliest(self) -> Ints:
        """By draw, the most probable of 0 and the blocks' ends."""
        gain, _, prior = self._pooled
        return np.append(0, self._data["block_end"])[(gain + prior).argmax(axis=1)]

    def resolve(self, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """A changepoint for each draw, and its distribution over all draws.

        The blocks only say where to look. There, every stage has its exact likelihood.
        """
        gain, _, prior = self._pooled
        high = gain + prior >= (gain + prior).max(axis=1, keepdims=True) - _NEGLIGIBLE
        wanted = (high[:, :-1] | high[:, 1:]) & (self._data["block_log_weight"] > -1e9)
        uniform = rng.random((len(gain), 1))
        sizes = np.diff(self._data["block_end"][0], prepend=0)

        def some(draws: Ints) -> tuple[Ints, Ints, Floats]:
            depths, joint, _ = self._joint(draws, wanted[draws].any(axis=0))
            chances = np.exp(joint - log_total(joint)[:, None])
            drawn = (chances.cumsum(axis=1)[:, :-1] < uniform[draws]).sum(axis=1)
            return depths[drawn], depths, chances.sum(axis=0)

        parts = in_threads(some, _chunks(len(gain), int(np.max(wanted @ sizes))))
        pmf = np.zeros(self.picks.n_stages + 1)
        for _, depths, total in parts:
            pmf[depths] += total / len(gain)
        return np.concatenate([drawn for drawn, _, _ in parts]), pmf

    def pooling_error(self) -> Floats:
        """By draw, the exact log-likelihood minus the pooled one."""
        gain, tail, prior = self._pooled
        stages = self.picks.lists[self.each]
        widths = np.sum(self._data["cell_picks"] * np.log(self._data["cell_width"]))
        pooled = log_total(gain + prior) + tail - widths

        def exact(draws: Ints) -> Floats:
            _, joint, tail = self._joint(draws, np.ones(gain.shape[1] - 1, bool))
            return np.asarray(log_total(joint) + tail)

        totals = np.concatenate(in_threads(exact, _chunks(len(gain), len(stages.low))))
        return np.asarray(totals - np.log(stages.width / stages.remaining).sum() - pooled)

    def _joint(self, draws: Ints, blocks: Any) -> tuple[Ints, Floats, Floats]:
        """The changepoints at 0 and within these blocks, their log joint, and a tail's log P."""
        stages = self.picks.lists[self.each]
        gain, _, prior = (x[draws] for x in self._pooled)
        at = np.flatnonzero(blocks[self._block])
        block = self._block[at]
        cells = (stages.low[at], stages.width[at], stages.remaining[at])
        on_curve = through(self.picks.curve_stage, self._by_draw("curve", draws), self._places[at])
        head, tail = exact_terms(cells, on_curve, *self._rest(draws))
        running = (head - tail).cumsum(axis=1) + (np.diff(gain) * ~blocks).cumsum(axis=1)[:, block]
        own = prior[:, block + 1] + (
            self._log_weights[at] - self._data["block_log_weight"][0, block]
        )
        return np.append(0, at + 1), np.column_stack([prior[:, 0], running + own]), tail.sum(axis=1)

    def _by_draw(self, name: str, draws: Any) -> Floats:
        # A parameter of the user's may be one number for all lists.
        values = self.values[name]
        return values[draws] if values.ndim == 1 else values[draws, self.each % values.shape[1]]

    def _rest(self, draws: Any) -> tuple[Any, Any, float]:
        """The strays, the background and the floor."""
        stray = self._by_draw("stray", draws)[:, None] if self.picks.strays else None
        background = (
            self._by_draw("background", draws)[:, None]
            if self.picks.has_background
            else np.zeros((1, 1))
        )
        return stray, background, self.picks.floor

    @cached_property
    def _pooled(self) -> tuple[Floats, Floats, Floats]:
        """By draw: `pooled_terms`, and `pooled_prior`."""

        def some(draws: Ints) -> tuple[Floats, Floats]:
            on_curve = self._by_draw("curve", draws) @ self._data["curve_weights"][0].T
            gain, tail = pooled_terms(self._data, on_curve, *self._rest(draws))
            return gain, tail + np.zeros(len(draws))

        parts = in_threads(some, _chunks(len(self.values["curve"]), self._data["cell_picks"].size))
        gain, tail = map(np.concatenate, zip(*parts, strict=True))
        return gain, tail, pooled_prior(self._data) + 0 * gain

    @cached_property
    def _data(self) -> dict[str, Any]:
        own = slice(self.each, self.each + 1)
        return {
            name: x[own] if np.ndim(x) == 2 or name == "curve_weights" else x
            for name, x in self.arrays.items()
        }

    @cached_property
    def _block(self) -> Ints:
        return np.searchsorted(self._data["block_end"][0], np.arange(1, len(self._places) + 1))

    @cached_property
    def _places(self) -> Floats:
        return self.picks.lists[self.each].places

    @cached_property
    def _log_weights(self) -> Floats:
        return log_weights(depth_weights(self.picks, self.picks.lists[self.each]))


def _chunks(count: int, width: int) -> list[Ints]:
    return np.array_split(np.arange(count), min(count, count * width // _CHUNK + 1))
