"""The two kinds of window. Each gives θ̂, and where it is above its null quantile."""

from typing import NamedTuple, TypeAlias

import numpy as np

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.classical.window.adaptive import adaptive_theta
from rankdepth.classical.window.mle import theta_from_sums, window_sums


class FixedWindows(NamedTuple):
    """One width, with the penalty sums below which θ̂ is above its threshold."""

    n_items: int
    weights: Ints
    critical: Ints

    @property
    def first(self) -> int:
        """The first stage that has a θ̂."""
        return len(self.weights)

    @property
    def threshold(self) -> Floats:
        """By stage, the θ̂ that unrelated lists exceed with probability α."""
        return theta_from_sums(self.critical, self.n_items, self.weights)

    def theta(self, penalty: Ints) -> tuple[Floats, Ints]:
        """θ̂ and the width, by stage."""
        theta = theta_from_sums(window_sums(penalty, self.weights), self.n_items, self.weights)
        return theta, np.full(len(theta), self.first)

    def exceeds(self, penalty: Ints) -> Bools:
        """By stage, whether θ̂ is above its threshold.

        θ̂ falls as the sum rises, until it is 0, so comparing sums is exact.
        """
        sums = window_sums(penalty, self.weights)
        uniform = window_sums(self.n_items - 1 - np.arange(len(penalty)), self.weights)
        return (sums < self.critical[: len(sums)]) & (2 * sums < uniform)


class AdaptiveWindows(NamedTuple):
    """A width for each stage."""

    n_items: int
    threshold: Floats

    @property
    def first(self) -> int:
        """The first stage that has a θ̂."""
        return 1

    def theta(self, penalty: Ints) -> tuple[Floats, Ints]:
        """θ̂ and the width, by stage."""
        return adaptive_theta(penalty, self.n_items)

    def exceeds(self, penalty: Ints) -> Bools:
        """By stage, whether θ̂ is above its threshold."""
        theta = self.theta(penalty)[0]
        return theta > self.threshold[: len(theta)]


Windows: TypeAlias = FixedWindows | AdaptiveWindows
