"""Drift that reverts: a lasting strength, plus form that is an Ornstein–Uhlenbeck process.

Over a short time Δ, form moves by `drift` · √Δ. It keeps the share exp(−Δ/`memory`) of itself, so a
long memory gives a random walk. Time runs from 0 at the first vote to 1 at the last.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.inference.priors import Priors
from rankdepth.inference.sparse import Chains
from rankdepth.models.ratings.scales import Learned
from rankdepth.models.ratings.structure import Path

SCALES = ("scale", "drift", "memory")
#: Form has run for this long before an item's first vote. From forever, a walk would be unbounded.
AGE = 0.25
#: In the log scales: the step of the differences, and the longest of Newton's steps.
_STEP = 0.05
_LONGEST = 0.5


@dataclass(frozen=True)
class Reverting:
    """The prior of the nodes of the items' paths."""

    path: Path
    scales: ClassVar[dict[str, str]] = {name: name for name in SCALES}

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.path.time)

    def normal(self, scales: Mapping[str, float], priors: Priors) -> tuple[Floats, Chains]:
        """The mean and the precision."""
        return np.zeros(self.size), path_prior(self.path, scales)

    def variables(self, priors: Priors, arrays: Mapping[str, Any]) -> Any:
        """Add the nodes to the model in context, as `path`."""
        import pymc as pm
        import pytensor.tensor as pt

        scale, drift, memory = (priors[n].variable(n) for n in SCALES)
        item = self.path.cells.item
        lasting = pm.Deterministic("lasting", scale * pm.Normal("level", dims="item"), dims="item")
        kept, variance = node_steps(self.path, drift, memory, pt)
        form = pt.sqrt(variance) * pm.Normal("step", dims="node")
        reach = 1
        # Each pass doubles the number of earlier steps that a node has summed.
        while reach < np.bincount(item).max():
            earlier = np.maximum(np.arange(self.size) - reach, 0)
            form = form + kept * form[earlier]
            kept = kept * kept[earlier]
            reach = 2 * reach
        return pm.Deterministic("path", lasting[item] + form, dims="node")

    def at_end(self, given: Mapping[str, Any], idle_step: Any, xp: Any = np) -> Any:
        """The strengths of the last date, from `path`, `lasting`, the scales and a unit normal."""
        last = self.path.last
        lasting = given["lasting"]
        idle = np.maximum(1 - self.path.time[last], 1e-12)
        kept, variance = transition(idle, given["drift"], given["memory"], xp)
        return lasting + kept * (given["path"][..., last] - lasting) + xp.sqrt(variance) * idle_step

    def learn(
        self, scales: Mapping[str, float], priors: Priors, nodes: Floats, information: Floats
    ) -> Learned:
        """One update of the scales, whose logs are taken to be normal."""
        better, precision = _better_scales(self.path, scales, priors, nodes, information)
        change = np.log([better[name] / scales[name] for name in SCALES])
        root = np.linalg.cholesky(np.linalg.inv(precision))

        def draw(count: int, rng: np.random.Generator) -> Floats:
            return rng.normal(size=(count, len(SCALES))) @ root.T

        move = float(np.sqrt(change @ precision @ change)) / 3
        # The three trade off against each other, and only at a share of 1/2 is a reach symmetric.
        return Learned(better, move, better["scale"], 0.5, draw)


def transition(elapsed: Any, drift: Any, memory: Any, xp: Any = np) -> tuple[Any, Any]:
    """The share of form that is kept over a time, and the variance that is added."""
    return xp.exp(-elapsed / memory), -(drift**2) * memory / 2 * xp.expm1(-2 * elapsed / memory)


def node_steps(path: Path, drift: Any, memory: Any, xp: Any = np) -> tuple[Any, Any]:
    """`transition` into each node. An item's first keeps nothing of the node before it."""
    later = path.elapsed > 0
    kept, variance = transition(np.where(later, path.elapsed, AGE), drift, memory, xp)
    return kept * later, variance


def path_prior(path: Path, scales: Mapping[str, float]) -> Chains:
    """The prior of the nodes, with the lasting strengths integrated out."""
    kept, variance = node_steps(path, scales["drift"], scales["memory"])
    return Chains(1 / variance, kept, path.cells.item, scales["scale"] ** -2)


def _better_scales(
    path: Path, scales: Mapping[str, float], priors: Priors, nodes: Floats, information: Floats
) -> tuple[dict[str, float], Floats]:
    """One of Newton's steps in the log scales, and their precision.

    Each node's votes stand in as one normal observation with this `information`, which leaves the
    `nodes` where they are. That gives each item's path a marginal likelihood.
    """
    # One of the items' paths only sets the level.
    free = 1 - 1 / len(path.cells.first)
    information = information / free
    pull = information * nodes + path_prior(path, scales).times(nodes[:, None])[:, 0]
    mu, sigma = (np.array([priors[name][key] for name in SCALES]) for key in ("mu", "sigma"))
    here = np.log([scales[name] for name in SCALES])
    steps = _STEP * np.eye(len(SCALES))

    def height(point: Floats) -> float:
        prior = path_prior(path, dict(zip(SCALES, np.exp(point), strict=True)))
        given = prior.with_information(information)
        volume = given.log_determinant - prior.log_determinant
        return float(pull @ given.solve(pull[:, None])[:, 0] - free * volume) / 2

    centre = height(here)
    up, down = (np.array([height(here + sign * step) for step in steps]) for sign in (1, -1))
    curvature = np.diag(2 * centre - up - down)
    for i, j in combinations(range(len(SCALES)), 2):
        both = height(here + steps[i] + steps[j]) + height(here - steps[i] - steps[j])
        curvature[i, j] = curvature[j, i] = (
            2 * centre - both - curvature[i, i] - curvature[j, j]
        ) / 2
    values, axes = np.linalg.eigh(curvature / _STEP**2)
    precision = axes * np.abs(values) @ axes.T + np.diag(sigma**-2.0)
    move = np.linalg.solve(precision, (up - down) / (2 * _STEP) - (here - mu) / sigma**2)
    far = np.abs(here - mu) > 6 * sigma
    moved = np.where(far, mu, here + move * min(1, _LONGEST / (np.abs(move).max() + 1e-12)))
    found = dict(zip(SCALES, np.exp(moved).tolist(), strict=True))
    return found | {"drift": min(found["drift"], _fastest(path, found, information))}, precision


def _fastest(path: Path, scales: Mapping[str, float], information: Floats) -> float:
    """The greatest drift that the votes can measure.

    Where a date has a vote or two, form that swings widely between dates decides each by itself,
    and a normal approximation then inflates it without end. Repeated rows set that off.
    """
    steps = path.elapsed[path.elapsed > 0]
    if not len(steps):
        return np.inf
    _, variance = transition(steps.mean(), 1.0, scales["memory"])
    return float(np.sqrt(max(1, 2 * np.median(information)) / variance))
