"""The replicability model's equations, for NumPy arrays or with `xp=pytensor.tensor`.

An item stands at one node: a value of the shared background, or an effect up or down. Given the
node, its scores in the lists are independent. Only the bins of their ranks are seen.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rankdepth.arrays import Floats
from rankdepth.inference.uncompiled import held
from rankdepth.models.replicability.spec import ReplicabilitySpec

#: A smaller effect than this cannot be told from the background, and counts as part of it.
LEAST_EFFECT = 1.0
#: Real items are at most this share. A model with nearly all items real mimics any correlation.
MOST_REAL = 0.6
#: How many times wider the noise of an outlier is.
WIDE = 2.5
#: The grid of effects, in standard deviations of their log.
SIZES = np.linspace(-2.5, 2.5, 11)
#: Each effect is blurred by this share of their spread, or the grid would show as lumps.
BLUR = 0.5 * float(SIZES[1] - SIZES[0])
#: Added to each cell's chance, since a difference of distribution functions can underflow.
TINY = 1e-13
#: The grid on which an edge is sought reaches at least to the sinh of this.
_REACH = 4.0


class Chances(NamedTuple):
    """The chances of each list's bins, by list, bin and node."""

    #: At a value of the background; the same with effects in that list alone; up; and down.
    plain: Any
    null: Any
    up: Any
    down: Any


def normal_weights(grid: Floats) -> Floats:
    """The weights of a standard normal on an even grid."""
    return np.asarray(special.softmax(-(grid**2) / 2))


def class_shares(spec: ReplicabilitySpec, values: Mapping[str, Any]) -> Any:
    """The shares of the items that are up, down and opposed. `values` may say which are present."""
    odds = values["odds"] * values.get("present", np.array(spec.present, float))
    return MOST_REAL * odds / (1 + odds.sum())


def alike_share(n_lists: int) -> float:
    """The chance that an opposed item is up in two given lists. Its signs are never all alike."""
    return (2.0 ** (n_lists - 2) - 1) / (2.0**n_lists - 2)


def bin_chances(
    spec: ReplicabilitySpec,
    values: Mapping[str, Any],
    shares: Any,
    xp: Any = np,
    shown: bool = False,
) -> Chances:
    """The chances of bins whose edges have these `shares` of each list's items above them.

    With `shown`, up and down are only those in which a list shows the effect. An outlier on the
    wrong side of the list's middle does not.
    """
    real, each = class_shares(spec, values), np.ones((len(spec.rankings.names), 1))
    odds = values["correlation_odds"][np.arange(len(each)) * (len(each) > 2)][:, None]
    rho = odds / (1 + odds)
    own = values["own_odds"] * values.get("own_effects", spec.own_effects)
    own = own / (1 + own.sum(axis=1, keepdims=True))
    loading = values["loading"] / xp.exp(xp.log(values["loading"]).mean())
    excess = values["effect"] * xp.exp(values["effect_spread"] * SIZES)
    sizes = (
        LEAST_EFFECT + excess * values["asymmetry"],
        -LEAST_EFFECT - excess / values["asymmetry"],
    )
    effect = loading[:, None] * xp.concatenate(sizes)
    mean = xp.concatenate([xp.sqrt(rho) * spec.factor, effect], axis=1)
    varying = (values["heterogeneity"] ** 2 + (BLUR * values["effect_spread"]) ** 2) * effect**2
    sd = xp.sqrt(1 - rho + xp.concatenate([0 * each * spec.factor, varying], axis=1))

    by_size, unaffected = normal_weights(SIZES), 1 - own.sum(axis=1, keepdims=True)
    sides = real[:2] + real[2] / 2 + (1 - real.sum()) * own
    background = (1 - real.sum()) * unaffected * normal_weights(spec.factor)
    weight = xp.concatenate([background, *(sides[:, i, None] * by_size for i in (0, 1))], axis=1)
    outliers = values["outlier_odds"] / (1 + values["outlier_odds"])
    nodes = _Nodes(mean[:, None], 1 / sd[:, None], weight[:, None], outliers)
    above, score = _above_edges(shares, nodes, xp)
    none = xp.zeros_like(above[:, :1])

    def between(above: Any) -> Any:
        return xp.concatenate([above, none + 1], axis=1) - xp.concatenate([none, above], axis=1)

    bins = between(above)
    first, second = len(spec.factor), len(spec.factor) + len(SIZES)
    plain, up, down = bins[..., :first], bins[..., first:second], bins[..., second:]
    alone = ((own[:, 0, None, None] * up + own[:, 1, None, None] * down) * by_size).sum(
        axis=2, keepdims=True
    )
    if shown:
        usual = (1 - outliers) * between(nodes._replace(outliers=0.0).above(score, np)[0])
        bounds = np.pad(shares, ((0, 0), (1, 1)), constant_values=(0, 1))[..., None]
        up = np.where(bounds[:, :-1] >= 0.5, usual[..., first:second], up)
        down = np.where(bounds[:, 1:] <= 0.5, usual[..., second:], down)
    return Chances(plain, unaffected[:, None] * plain + alone, up, down)


def cell_chances(spec: ReplicabilitySpec, values: Mapping[str, Any], xp: Any = np) -> Any:
    """An item's chance of each cell, by pair of lists and their two bins."""
    chances = bin_chances(spec, values, values.get("edge_share", spec.shares), xp)
    real, by_size = class_shares(spec, values), normal_weights(SIZES)
    alike = real[2] * alike_share(len(spec.shares))
    crossed = real[2] / 2 - alike
    first = xp.concatenate([chances.null, chances.up, chances.down], axis=2)
    second = [
        (1 - real.sum()) * normal_weights(spec.factor) * chances.null,
        by_size * ((real[0] + alike) * chances.up + crossed * chances.down),
        by_size * ((real[1] + alike) * chances.down + crossed * chances.up),
    ]
    a, b = spec.pairs.T
    return xp.maximum(first[a] @ xp.concatenate(second, axis=2)[b].transpose(0, 2, 1), 0) + TINY


class _Nodes(NamedTuple):
    """Each list's scores as a mixture. Its arrays are by list, any score, and node."""

    mean: Any
    precision: Any
    weight: Any
    outliers: Any

    def above(self, score: Any, xp: Any) -> tuple[Any, Any]:
        """By list, score and node: the chance of a higher score, and the density."""
        tail, density, z = 0.0, 0.0, (score[..., None] - self.mean) * self.precision / np.sqrt(2)
        for share, scale in ((1 - self.outliers, 1.0), (self.outliers, 1 / WIDE)):
            tail = tail + share / 2 * (special if xp is np else xp).erfc(z * scale)
            density = density + share * scale / np.sqrt(2 * np.pi) * xp.exp(-((z * scale) ** 2))
        return tail, density * self.precision

    def total(self, by_node: Any) -> Any:
        return (self.weight * by_node).sum(axis=2)


def _above_edges(shares: Any, nodes: _Nodes, xp: Any) -> Any:
    """By list, edge and node: the chance of a score above the one that the edge's share exceeds.

    That score, which is returned too, comes from a grid and one of Newton's steps. A last step is
    taken in the chances themselves, so their total is exact, and it alone carries the edge's
    derivative.
    """

    def logit(share: Any) -> Any:
        share = xp.clip(share, 1e-200, 1 - 1e-15)
        return xp.log(share / (1 - share))

    # The grid stretches where an effect would lie beyond it.
    largest = xp.abs(nodes.mean).max(axis=2)
    grid = xp.sinh(np.linspace(-1, 1, 24) * xp.maximum(_REACH, xp.arcsinh(1.3 * largest)))
    on_grid, wanted = logit(nodes.total(nodes.above(grid, xp)[0]))[:, None], logit(shares)
    steps = (on_grid[..., :-1] - wanted[..., None]) / (on_grid[..., :-1] - on_grid[..., 1:] + 1e-12)
    gaps = grid[:, None, 1:] - grid[:, None, :-1]
    score = grid[:, :1] + (xp.clip(steps, 0, 1) * gaps).sum(axis=2)
    reach = 0.2 * xp.sqrt(1 + score**2)
    tail, density = map(nodes.total, nodes.above(score, xp))
    score += xp.clip((logit(tail) - wanted) * tail * (1 - tail) / (density + 1e-300), -reach, reach)
    tail, density = nodes.above(held(score, xp), xp)
    pull = held(density / (nodes.total(density)[..., None] + 1e-30), xp)
    return tail - pull * (nodes.total(tail) - shares)[..., None], score
