"""The Bayesian depth model's data, options and priors, shared by its PyMC and compiled forms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.depth.penalties import Stages
from rankdepth.inference.priors import Priors

N_KNOTS = 12
#: In the background model, the head is at least the floor plus this many backgrounds.
CONTRAST = 2.0
#: The least strength of the head, for each kind of tail.
FLOORS = {"noise": 1.0, "background": 5.0}
#: A head may fill this share of the stages. The rest say what the background is.
_HEAD_SHARE = 2 / 3

DEPTH_PRIORS: Priors = {
    "depth": {"dist": "Harmonic", "p_zero": 0.5, "offset": 10.0},
    "level": {"dist": "Normal", "mu": -1.0, "sigma": 2.0},
    "slope": {"dist": "Normal", "mu": -0.5, "sigma": 0.5},
    "wiggle_variance": {"dist": "InverseGamma", "alpha": 3.0, "beta": 0.6},
    "stray": {"dist": "Beta", "alpha": 1.0, "beta": 19.0},
    "background": {"dist": "LogNormal", "mu": 0.0, "sigma": 1.0},
    "deviation_variance": {"dist": "InverseGamma", "alpha": 3.0, "beta": 0.2},
    "depth_spread": {"dist": "LogNormal", "mu": -1.2, "sigma": 0.7},
}


@dataclass(frozen=True)
class DepthSpec:
    """One end of one or more lists, each against its reference."""

    lists: tuple[Stages, ...]
    priors: Priors
    floor: float
    strays: bool
    background: bool

    @property
    def many(self) -> bool:
        """Whether the lists share a population curve and depth."""
        return len(self.lists) > 1

    @property
    def n_stages(self) -> int:
        """The deepest stage of any list."""
        return max(len(stages.low) for stages in self.lists)

    @cached_property
    def layout(self) -> dict[str, slice]:
        """Where each parameter sits in a point. Absent parameters have empty slices."""
        n = len(self.lists)
        sizes = {
            "level": 1,
            "slope": 1,
            "wiggle": N_KNOTS - 1,
            "stray": n * self.strays,
            "background": n * self.background,
            "deviation": n * N_KNOTS * self.many,
            "depth_centre": int(self.many),
            "depth_spread": int(self.many),
        }
        stops = np.cumsum(list(sizes.values())).tolist()
        return {
            name: slice(stop - sizes[name], stop) for name, stop in zip(sizes, stops, strict=True)
        }

    @property
    def knot_gap(self) -> float:
        """The distance between knots, in log(stage + 4)."""
        return float(np.log((max(self.n_stages, 2) + 4) / 5) / (N_KNOTS - 3))

    @cached_property
    def knot_design(self) -> Floats:
        """The matrix from (level, slope, wiggle) to spline coefficients.

        Its columns are a constant, a line, and the steps of a random walk. A step's variance is
        proportional to the gap, so the prior on the curve does not depend on the list's length.
        """
        walk = np.tri(N_KNOTS, N_KNOTS - 1, -1)
        line = (np.arange(N_KNOTS) - 1) * self.knot_gap
        return np.column_stack([np.ones(N_KNOTS), line, (walk - walk[1]) * np.sqrt(self.knot_gap)])

    @property
    def deviation_design(self) -> Floats:
        """The same for a list's departure from the population: a constant and a random walk."""
        return np.delete(self.knot_design, 1, axis=1)

    @property
    def centre_range(self) -> tuple[float, float]:
        """The range of the population's log(depth + offset)."""
        offset = self.priors["depth"]["offset"]
        return float(np.log(0.5 + offset)), float(np.log(self.n_stages + 0.5 + offset))

    def basis(self, stage: Floats) -> tuple[Ints, Floats]:
        """Cubic B-splines in log(stage + 4): the first of the four that are not 0, and all four."""
        place = np.log((stage + 4) / 5) / self.knot_gap
        first = np.clip(place.astype(np.int64), 0, N_KNOTS - 4)
        t = place - first
        u = 1 - t
        pieces = [u**3, 3 * t**3 - 6 * t**2 + 4, 3 * u**3 - 6 * u**2 + 4, t**3]
        return first, np.column_stack(pieces) / 6

    def dense_basis(self, stage: Floats) -> Floats:
        """The basis as a matrix, a row per stage."""
        first, values = self.basis(stage)
        matrix = np.zeros((len(stage), N_KNOTS))
        np.put_along_axis(matrix, first[:, None] + np.arange(4), values, axis=1)
        return matrix

    @property
    def room(self) -> Ints:
        """`deepest` for each list."""
        return np.array([self.deepest(stages) for stages in self.lists])

    def deepest(self, stages: Stages) -> int:
        """The greatest depth that a list may have."""
        ends = np.flatnonzero(stages.ends_tie) + 1
        limit = min(len(stages.low) * (_HEAD_SHARE if self.background else 1), stages.reach)
        return int(ends[max(int(np.searchsorted(ends, limit, side="right")) - 1, 0)])

    def depth_weights(self, stages: Stages) -> Floats:
        """P(K = j | K > 0) for each stage. A run of tied picks has its mass on its last stage."""
        weights = 1 / (np.arange(1, len(stages.low) + 1) + self.priors["depth"]["offset"])
        weights[self.deepest(stages) :] = 0
        pooled = np.zeros_like(weights)
        pooled[stages.ends_tie] = np.bincount(_tie_number(stages), weights / weights.sum())
        return pooled


def positions(stages: Stages) -> Floats:
    """Where on the curve each stage lies. Tied picks share the middle of their run."""
    tie = _tie_number(stages)
    return (np.bincount(tie, np.arange(1, len(tie) + 1)) / np.bincount(tie))[tie]


def _tie_number(stages: Stages) -> Ints:
    return np.cumsum(stages.ends_tie) - stages.ends_tie
