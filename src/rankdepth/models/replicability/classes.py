"""The replicability model's equations, for NumPy arrays or with `xp=pytensor.tensor`.

An item stands at one node: a value of the shared background, or an effect up or down. Given the
node, its scores in the lists are independent. Only the bins of their ranks are seen.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rankdepth.arrays import Floats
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
_SCORES = np.sinh(np.linspace(-5.3, 5.3, 107))


class Chances(NamedTuple):
    """The chances of each list's bins, by list, node and bin."""

    #: At a value of the background; the same with effects in that list alone; up; and down.
    plain: Any
    null: Any
    up: Any
    down: Any


def normal_weights(grid: Floats) -> Floats:
    """The weights of a standard normal on an even grid."""
    return np.asarray(special.softmax(-(grid**2) / 2))


def class_shares(spec: ReplicabilitySpec, values: Mapping[str, Any]) -> Any:
    """The shares of the items that are up, down and opposed."""
    odds = values["odds"] * np.array(spec.present, float)
    return MOST_REAL * odds / (1 + odds.sum())


def alike_share(n_lists: int) -> float:
    """The chance that an opposed item is up in two given lists. Its signs are never all alike."""
    return (2.0 ** (n_lists - 2) - 1) / (2.0**n_lists - 2)


def bin_chances(
    spec: ReplicabilitySpec, values: Mapping[str, Any], shares: Floats, xp: Any = np
) -> Chances:
    """The chances of bins whose edges have these `shares` of each list's items above them."""
    real, each = class_shares(spec, values), np.ones((len(shares), 1))
    odds = values["correlation_odds"][np.arange(len(shares)) * (len(shares) > 2)][:, None]
    rho = odds / (1 + odds)
    own = values["own_odds"] / (1 + values["own_odds"].sum(axis=1, keepdims=True))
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
    weight = xp.concatenate([background, sides[:, :1] * by_size, sides[:, 1:] * by_size], axis=1)
    outliers = values["outlier_odds"] / (1 + values["outlier_odds"])
    nodes = mean[:, :, None], sd[:, :, None], outliers

    above = _above(_scores_at(shares, weight[:, :, None], nodes, xp), *nodes, xp)[0]
    none = xp.zeros_like(above[:, :, :1])
    bins = xp.concatenate([above, none + 1], axis=2) - xp.concatenate([none, above], axis=2)
    first, second = len(spec.factor), len(spec.factor) + len(SIZES)
    plain, up, down = bins[:, :first], bins[:, first:second], bins[:, second:]
    alone: Any = sum(
        own[:, i, None] * (by_size[:, None] * x).sum(1) for i, x in enumerate((up, down))
    )
    return Chances(plain, unaffected[:, :, None] * plain + alone[:, None], up, down)


def cell_chances(spec: ReplicabilitySpec, values: Mapping[str, Any], xp: Any = np) -> Any:
    """An item's chance of each cell, by pair of lists and their two bins."""
    chances, real = bin_chances(spec, values, spec.shares, xp), class_shares(spec, values)
    alike, by_size = real[2] * alike_share(len(spec.shares)), normal_weights(SIZES)[:, None]
    crossed = real[2] / 2 - alike
    first = xp.concatenate([chances.null, chances.up, chances.down], axis=1)
    second = [
        (1 - real.sum()) * normal_weights(spec.factor)[:, None] * chances.null,
        by_size * ((real[0] + alike) * chances.up + crossed * chances.down),
        by_size * ((real[1] + alike) * chances.down + crossed * chances.up),
    ]
    a, b = spec.pairs.T
    return first[a].transpose(0, 2, 1) @ xp.concatenate(second, axis=1)[b] + TINY


def _above(score: Any, mean: Any, sd: Any, outliers: Any, xp: Any) -> tuple[Any, Any]:
    """By list, node and score: the chance of a higher score, and the density."""
    tail = density = 0.0
    for share, scale in ((1 - outliers, sd), (outliers, WIDE * sd)):
        z = (score[:, None] - mean) / scale
        tail = tail + share * (special if xp is np else xp).erfc(z / np.sqrt(2)) / 2
        density = density + share * xp.exp(-(z**2) / 2) / (scale * np.sqrt(2 * np.pi))
    return tail, density


def _scores_at(shares: Floats, weight: Any, nodes: tuple[Any, Any, Any], xp: Any) -> Any:
    """The scores that these shares of the items exceed, by Newton's steps from a grid."""
    rows = np.arange(len(shares))[:, None]
    on_grid = (weight * _above(_SCORES + 0 * rows, *nodes, xp)[0]).sum(axis=1)
    place = xp.clip((on_grid[:, None] > shares[:, :, None]).sum(axis=2), 1, len(_SCORES) - 1)
    grid = _SCORES if xp is np else xp.constant(_SCORES)
    low, high, before, after = (
        grid[place - 1],
        grid[place],
        *(on_grid[rows, at] for at in (place - 1, place)),
    )
    score = low + (high - low) * xp.clip((before - shares) / (before - after + 1e-300), 0, 1)
    for _ in range(2):
        if xp is not np:
            # At the root, the last step alone has the whole derivative.
            from pytensor.gradient import disconnected_grad

            score = disconnected_grad(xp.clip(score, low, high))
        tail, density = ((weight * each).sum(axis=1) for each in _above(score, *nodes, xp))
        score = score + xp.clip((tail - shares) / (density + 1e-300), low - high, high - low)
    return score
