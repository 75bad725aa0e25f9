"""The replicability model's equations, for NumPy arrays or with `xp=pytensor.tensor`.

An item stands at one node: a value of the shared background, or an effect up or down. Given the
node, its scores in the lists are independent. Only the bins of their ranks are seen. `bin_chances`
states the classes, and the likelihood, the items' probabilities and the checks all read its tables.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from rankdepth.inference.uncompiled import held
from rankdepth.models.replicability.spec import ReplicabilitySpec

#: A smaller effect than this cannot be told from the background, and counts as part of it.
LEAST_EFFECT = 1.0
#: Real items are at most this share. A model with nearly all items real mimics any correlation.
MOST_REAL = 0.6
#: How many times wider the noise of an outlier is.
WIDE = 2.5
#: Added to each cell's chance, since a difference of distribution functions can underflow.
TINY = 1e-13
#: The grid on which an edge is sought reaches at least to the sinh of this.
_REACH = 4.0

_STEPS = np.linspace(-1.85, 1.55, 15)
#: The grid of effects, as standard normal quantiles. It is finest a little above the median. Below
#: that the effects are close together, and far above it they are all at the top.
SIZES = 0.5 + np.sinh(_STEPS)
BY_SIZE = special.softmax(np.log(np.cosh(_STEPS)) - SIZES**2 / 2)
#: From the effects on that grid to half of the gap around each.
_HALF_GAPS = np.asarray(np.gradient(np.eye(len(SIZES)), axis=1)) / 2

#: From standard scores to the chance of greater noise, and its density.
Noise: TypeAlias = Callable[[Any], tuple[Any, Any]]


class Laws(NamedTuple):
    """The distributions that a user put in the place of the built-in ones."""

    noise: Noise | None = None
    #: From standard normal quantiles to the sizes of effects, over the typical one.
    sizes: Callable[[Any], Any] | None = None


class Chances(NamedTuple):
    """The classes of item. The first four are chances by list, bin and node."""

    #: At a value of the background; the same with effects in that list alone; up; and down.
    plain: Any
    null: Any
    up: Any
    down: Any
    #: The shares of the items that are up, down and opposed.
    real: Any


def class_shares(spec: ReplicabilitySpec, values: Mapping[str, Any]) -> Any:
    """The shares of the items that are up, down and opposed. `values` may say which are present."""
    odds = values["odds"] * values.get("present", np.array(spec.present, float))
    return MOST_REAL * odds / (1 + odds.sum())


def typical_excess(values: Mapping[str, Any]) -> tuple[Any, Any]:
    """By how much the median effects up and down exceed the least effect."""
    return values["effect"] * values["asymmetry"], values["effect"] / values["asymmetry"]


def alike_share(n_lists: int) -> float:
    """The chance that an opposed item is up in two given lists. Its signs are never all alike."""
    return (2.0 ** (n_lists - 2) - 1) / (2.0**n_lists - 2)


def bin_chances(
    spec: ReplicabilitySpec,
    values: Mapping[str, Any],
    shares: Any,
    xp: Any = np,
    laws: Laws | None = None,
    shown: bool = False,
) -> Chances:
    """The chances of bins whose edges have these `shares` of each list's items above them.

    With `shown`, up and down are only those in which a list shows the effect. An outlier on the
    wrong side of the list's middle does not.
    """
    laws = laws or Laws()
    n_lists = len(spec.rankings.names)
    real = class_shares(spec, values)
    outliers = _share(values["outlier_odds"])
    rho = _share(values["correlation_odds"][np.arange(n_lists) * (n_lists > 2)])[:, None]
    own = values["own_odds"] * values.get("own_effects", spec.own_effects)
    own = own / (1 + own.sum(axis=1, keepdims=True))
    unaffected = 1 - own.sum(axis=1, keepdims=True)

    # By list, the shares of the items with no effect there, and with one up or down.
    without = (1 - real.sum()) * unaffected
    sides = real[:2] + real[2] / 2 + (1 - real.sum()) * own
    effects = _effects(values, rho, sides, xp, laws)
    noise_sd = xp.sqrt(1 - rho) + 0 * spec.factor
    background = _Nodes(
        xp.sqrt(rho) * spec.factor, noise_sd, WIDE * noise_sd, without * spec.by_factor
    )
    every = background.joined(effects, xp)
    scores = _Mixture(every, outliers, laws.noise, xp)
    # With normal noise the background's nodes add up to one, among which edges are sought sooner.
    # It stands twice, since 32 nodes fill the processor's vectors.
    twice = np.ones((n_lists, 2))
    summed = _Nodes(
        0 * twice, twice, xp.sqrt(rho + WIDE**2 * (1 - rho)) * twice, without * twice / 2
    )
    rough = scores if laws.noise else scores._replace(nodes=summed.joined(effects, xp))
    edges = held(_edge_scores(shares, rough), xp)

    first = len(spec.factor)
    second = len(spec.factor) + len(SIZES)
    bins = _between(_above_edges(shares, edges, scores), xp)
    plain = bins[..., :first]
    up = bins[..., first:second]
    down = bins[..., second:]
    alone = own[:, 0, None, None] * up + own[:, 1, None, None] * down
    null = unaffected[:, None] * plain + (alone * BY_SIZE).sum(axis=2, keepdims=True)
    if shown:
        usual = (1 - outliers) * _between(scores._replace(outliers=0.0).above(edges)[0], xp)
        bounds = np.pad(shares, ((0, 0), (1, 1)), constant_values=(0, 1))[..., None]
        up = xp.where(bounds[:, :-1] >= 0.5, usual[..., first:second], up)
        down = xp.where(bounds[:, 1:] <= 0.5, usual[..., second:], down)
    return Chances(plain, null, up, down, real)


def cell_chances(spec: ReplicabilitySpec, chances: Chances, xp: Any = np) -> Any:
    """An item's chance of each cell, by pair of lists and their two bins."""
    real = chances.real
    alike = real[2] * alike_share(len(spec.shares))
    crossed = real[2] / 2 - alike
    first = xp.concatenate([chances.null, chances.up, chances.down], axis=2)
    second = [
        (1 - real.sum()) * spec.by_factor * chances.null,
        BY_SIZE * ((real[0] + alike) * chances.up + crossed * chances.down),
        BY_SIZE * ((real[1] + alike) * chances.down + crossed * chances.up),
    ]
    a, b = spec.pairs.T
    return xp.maximum(first[a] @ xp.concatenate(second, axis=2)[b].transpose(0, 2, 1), 0) + TINY


class _Nodes(NamedTuple):
    """By list and node: a score's mean, its sd and an outlier's, and the share of the items."""

    mean: Any
    sd: Any
    wide_sd: Any
    weight: Any

    def joined(self, other: "_Nodes", xp: Any) -> "_Nodes":
        return _Nodes(*(xp.concatenate(pair, axis=1) for pair in zip(self, other, strict=True)))


class _Mixture(NamedTuple):
    """Each list's scores."""

    nodes: _Nodes
    outliers: Any
    noise: Noise | None
    xp: Any

    def above(self, score: Any) -> tuple[Any, Any]:
        """By list, score and node: the chance of a higher score, and the density."""
        nodes = self.nodes
        tail = 0.0
        density = 0.0
        gap = score[..., None] - nodes.mean[:, None]
        for share, sd in ((1 - self.outliers, nodes.sd), (self.outliers, nodes.wide_sd)):
            precision = 1 / sd[:, None]
            beyond, height = (self.noise or self._normal)(gap * precision)
            tail = tail + share * beyond
            density = density + share * precision * height
        return tail, density

    def total(self, by_node: Any) -> Any:
        return (by_node @ self.nodes.weight[..., None])[..., 0]

    def _normal(self, z: Any) -> tuple[Any, Any]:
        erfc = (special if self.xp is np else self.xp).erfc
        x = z * np.sqrt(0.5)
        return erfc(x) / 2, self.xp.exp(-(x**2)) / np.sqrt(2 * np.pi)


def _share(odds: Any) -> Any:
    return odds / (1 + odds)


def _effects(values: Mapping[str, Any], rho: Any, sides: Any, xp: Any, laws: Laws) -> _Nodes:
    """The nodes of the effects up, and then down."""
    loading = (values["loading"] / xp.exp(xp.log(values["loading"]).mean()))[:, None]
    sizes = laws.sizes(SIZES) if laws.sizes else xp.exp(values["effect_spread"] * SIZES)
    up, down = typical_excess(values)
    mean = loading * xp.concatenate([LEAST_EFFECT + up * sizes, -LEAST_EFFECT - down * sizes])
    variance = 1 - rho + (values["heterogeneity"] * mean) ** 2
    # Where the nodes are further apart than the noise, they would show as lumps, so they are
    # widened. Elsewhere they are not: real items would seem to agree less than they do.
    gaps = sizes @ _HALF_GAPS
    blur = (loading * xp.concatenate([up * gaps, down * gaps])) ** 2
    # This is the fourth root of variance² + blur², in a form that cannot overflow.
    part = blur / (variance + blur)
    sd = xp.sqrt((variance + blur) * xp.sqrt(part**2 + (1 - part) ** 2))
    weight = xp.concatenate([sides[:, i, None] * BY_SIZE for i in (0, 1)], axis=1)
    return _Nodes(mean, sd, WIDE * sd, weight)


def _between(above: Any, xp: Any) -> Any:
    """From the chances above each edge to those of the bins."""
    none = xp.zeros_like(above[:, :1])
    return xp.concatenate([above, none + 1], axis=1) - xp.concatenate([none, above], axis=1)


def _edge_scores(shares: Any, scores: _Mixture) -> Any:
    """By list and edge, about the score that its share exceeds: from a grid, and Newton's step."""
    xp = scores.xp

    def logit(share: Any) -> Any:
        share = xp.clip(share, 1e-200, 1 - 1e-15)
        return xp.log(share / (1 - share))

    # The grid stretches where an effect would lie beyond it.
    largest = xp.abs(scores.nodes.mean).max(axis=1, keepdims=True)
    grid = xp.sinh(np.linspace(-1, 1, 24) * xp.maximum(_REACH, xp.arcsinh(1.3 * largest)))
    on_grid = logit(scores.total(scores.above(grid)[0]))[:, None]
    wanted = logit(shares)
    steps = (on_grid[..., :-1] - wanted[..., None]) / (on_grid[..., :-1] - on_grid[..., 1:] + 1e-12)
    gaps = grid[:, 1:, None] - grid[:, :-1, None]
    score = grid[:, :1] + (xp.clip(steps, 0, 1) @ gaps)[..., 0]
    reach = 0.2 * xp.sqrt(1 + score**2)
    tail, density = map(scores.total, scores.above(score))
    step = (logit(tail) - wanted) * tail * (1 - tail) / (density + 1e-300)
    return score + xp.clip(step, -reach, reach)


def _above_edges(shares: Any, edges: Any, scores: _Mixture) -> Any:
    """By list, edge and node, the chance of a higher score.

    A last one of Newton's steps is taken in the chances themselves, so their total is exact. It
    alone carries the edge's derivative.
    """
    tail, density = scores.above(edges)
    pull = held(density / (scores.total(density)[..., None] + 1e-30), scores.xp)
    return tail - pull * (scores.total(tail) - shares)[..., None]
