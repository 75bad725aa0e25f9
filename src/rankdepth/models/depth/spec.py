"""The Bayesian depth model's data, options and priors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.errors import InputError
from rankdepth.inference.priors import Prior, Priors, log_normal, normal

N_KNOTS = 12
#: In the background model, the head is at least the floor plus this many backgrounds.
CONTRAST = 2.0
SHAPES, TAILS = ("cliff", "fade"), ("noise", "background")
#: The least strength of a pick that agrees. Only a cliff that is named with a noise tail has less.
FLOOR, NOISE_FLOOR = 5.0, 1.0
#: A head may fill this share of the stages. The rest say what the background is.
HEAD_SHARE = 2 / 3

#: Curves are functions of log(stage + this), which keeps the first few stages close together.
SHIFT = 4.0

DEPTH_PRIORS: Priors = {
    "form": Prior("Odds", {"p_cliff": 0.25, "p_background": 0.25}, "choice"),
    "depth": Prior("Harmonic", {"p_zero": 0.5, "offset": 10.0}, "stage"),
    "level": normal(-1.0, 2.0),
    "slope": normal(-0.5, 0.5),
    "wiggle_variance": Prior("InverseGamma", {"alpha": 3.0, "beta": 0.6}, "positive"),
    "stray": Prior("Beta", {"alpha": 1.0, "beta": 19.0}, "share"),
    "background": log_normal(0.0, 1.0),
    "deviation_variance": Prior("InverseGamma", {"alpha": 3.0, "beta": 0.2}, "positive"),
    "depth_spread": log_normal(-1.2, 0.7),
    "width": Prior("Beta", {"alpha": 0.7, "beta": 3.5}, "share"),
    "decay": log_normal(0.2, 0.3),
    "scatter": log_normal(-1.5, 2.4),
    "correlation": Prior("Beta", {"alpha": 2.0, "beta": 4.0}, "share"),
}
#: The parameters that each list of a fade has, besides its strays and its correlation.
FADE_PARAMETERS = ("midpoint", "width", "decay", "scatter")


@dataclass(frozen=True)
class DepthSpec:
    """One end of one or more lists, each against its reference."""

    lists: tuple[Stages, ...]
    priors: Priors
    floor: float
    strays: bool
    background: bool
    names: tuple[str, ...] = ()
    shape: str = "cliff"
    #: Lists that are fitted apart share the curve's grid, if it has this many stages.
    length: int = 0
    #: Whether the two lists are the two directions of one pair, each with a model of its own.
    directions: bool = False
    #: Whether the model has a background's variable even over noise, where it then has no effect.
    #: So one compiled program serves both tails.
    template: bool = False

    @property
    def coords(self) -> dict[str, Any]:
        """The labels of the dimensions, for `pm.Model`."""
        return {
            "list": self.names,
            "curve_stage": self.curve_stage.tolist(),
            "depth": range(self.n_stages + 1),
            "pick": range(sum(len(stages.low) for stages in self.lists)),
        }

    @property
    def log_stage(self) -> Floats:
        """Where a curve is given: 37 even steps from the first stage, at 0, to the last.

        The steps are of log((stage + 4) / 5). They include the spline's knots, so a cubic
        through them is the spline itself.
        """
        return np.arange(4 * (N_KNOTS - 3) + 1) * self.knot_gap / 4

    @property
    def curve_stage(self) -> Floats:
        """The same places, as stages."""
        return (1 + SHIFT) * np.exp(self.log_stage) - SHIFT

    @property
    def many(self) -> bool:
        """Whether there is a depth by list. Lists share a population, and `directions` do not."""
        return len(self.lists) > 1

    @property
    def seen(self) -> Bools:
        """By list, whether anything is known of its picks."""
        return np.array([np.any(stages.width < stages.remaining) for stages in self.lists])

    @property
    def n_stages(self) -> int:
        """The deepest stage of any list."""
        return max(self.length, *(len(stages.low) for stages in self.lists))

    @property
    def knot_gap(self) -> float:
        """The distance between knots, in log(stage + 4)."""
        return float(np.log((max(self.n_stages, 2) + SHIFT) / (1 + SHIFT)) / (N_KNOTS - 3))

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
    def centre_range(self) -> tuple[float, float]:
        """The range of the population's log(depth + offset)."""
        offset = self.priors["depth"]["offset"]
        return float(np.log(0.5 + offset)), float(np.log(self.n_stages + 0.5 + offset))

    @property
    def midpoint_range(self) -> Floats:
        """The range of a fade's log(midpoint + offset): its low and its high end, by list."""
        return np.log(np.array([0 * self.room, self.room]) + 0.5 + self.priors["depth"]["offset"])

    def only(self, each: int) -> "DepthSpec":
        """One of the lists by itself, on the same grid."""
        lists, names = (self.lists[each],), self.names[each : each + 1]
        return replace(self, lists=lists, names=names, length=self.n_stages, directions=False)

    @property
    def parts(self) -> list["DepthSpec"]:
        """The models that are fitted apart: this one, or one for each direction."""
        return [self.only(0), self.only(1)] if self.directions else [self]

    def turns(self, draws: int) -> Ints:
        """Which direction speaks for each draw. They take turns, in the order of their names."""
        return np.resize(np.argsort(self.names), draws)

    def curve_weights(self, stage: Floats) -> Floats:
        """By stage, the weights that give a curve there from its values on the grid."""
        return through(self.curve_stage, np.eye(len(self.curve_stage)), stage).T

    def curve_at(self, curve: Any, stage: Floats) -> Any:
        """One curve at very many stages, with four weights for each. It may be a tensor."""
        spline = make_interp_spline(np.log(self.curve_stage + SHIFT), np.eye(len(self.curve_stage)))
        basis = BSpline.design_matrix(np.log(stage + SHIFT), spline.t, 3, extrapolate=True)
        terms = (curve @ spline.c.T)[basis.indices.reshape(-1, 4)]
        return (terms * basis.data.reshape(-1, 4)).sum(axis=1)

    @property
    def curve_design(self) -> Floats:
        """The matrix from (level, slope, wiggle) to the curve on its grid."""
        knots = np.arange(-3.0, N_KNOTS + 1)
        basis = BSpline.design_matrix(self.log_stage / self.knot_gap, knots, 3, extrapolate=True)
        return np.asarray(basis @ self.knot_design).T

    @property
    def uniform_logp(self) -> float:
        """The log probability of the picks in lists that are unrelated."""
        return float(np.log(self.joined("width") / self.joined("remaining")).sum())

    @property
    def room(self) -> Ints:
        """`deepest` for each list."""
        return np.array([self.deepest(stages) for stages in self.lists])

    @property
    def depth_prior(self) -> Floats:
        """P(K = k) by list and k, before any population tilts it."""
        table, p_zero = (
            np.zeros((len(self.lists), self.n_stages + 1)),
            self.priors["depth"]["p_zero"],
        )
        for row, stages in zip(table, self.lists, strict=True):
            row[: len(stages.low) + 1] = np.append(
                p_zero, (1 - p_zero) * self.depth_weights(stages)
            )
        return table

    def joined(self, field: str) -> Ints:
        """One field of `Stages`, with the lists end to end."""
        return np.concatenate([getattr(stages, field) for stages in self.lists])

    def deepest(self, stages: Stages) -> int:
        """The greatest depth that a list may have."""
        ends = np.flatnonzero(stages.ends_tie) + 1
        short = self.background and self.shape == "cliff"
        limit = min(len(stages.low) * (HEAD_SHARE if short else 1), stages.reach)
        return int(ends[max(int(np.searchsorted(ends, limit, side="right")) - 1, 0)])

    def depth_weights(self, stages: Stages) -> Floats:
        """P(K = j | K > 0) for each stage. A run of tied picks has its mass on its last stage."""
        prior, stage = self.priors["depth"], np.arange(1.0, len(stages.low) + 1)
        harmonic = prior.dist == "Harmonic"
        weights = 1 / (stage + prior["offset"]) if harmonic else np.exp(prior.log_density(stage))
        weights[self.deepest(stages) :] = 0
        if not 0 < weights.sum() < np.inf:
            raise InputError(
                f"The prior 'depth' allows no stage from 1 to {self.deepest(stages):,}."
            )
        pooled = np.zeros_like(weights)
        pooled[stages.ends_tie] = np.bincount(_tie_number(stages), weights / weights.sum())
        return pooled


def through(grid: Floats, values: Floats, stage: Floats, shift: float = SHIFT) -> Floats:
    """A curve at any stages: the cubic in log(stage + shift) through its values on a grid."""
    return make_interp_spline(np.log(grid + shift), values, axis=-1)(np.log(stage + shift))


def positions(stages: Stages) -> Floats:
    """Where on the curve each stage lies. Tied picks share the middle of their run."""
    tie = _tie_number(stages)
    return (np.bincount(tie, np.arange(1, len(tie) + 1)) / np.bincount(tie))[tie]


def _tie_number(stages: Stages) -> Ints:
    return np.cumsum(stages.ends_tie) - stages.ends_tie


def curve_from(design: Any, terms: Any, deviation: Any = None) -> Any:
    """The curve by list, from (level, slope, wiggle) and each list's constant and random walk."""
    curve = (terms @ design)[..., None, :]
    return (
        curve
        if deviation is None
        else curve + deviation[..., 0, None] * design[0] + deviation[..., 1:] @ design[2:]
    )
