"""Normal effects with learned scales, in coordinates that NUTS finds easy.

Given its scale, an effect's posterior is roughly normal. Its precision is the likelihood's
information plus the prior's, and its mean is the likelihood's pull over that precision. NUTS
samples the effect standardised by these. Weakly informed effects so come out non-centred, and
well informed ones centred. The change is exact: a poor guess costs only speed.
"""

import math

import numpy as np

from rankdepth.arrays import Floats, kernel

#: The columns of a table of effects. SCALE is the place in the point of the log of the effect's
#: learned scale, or −1 when its prior has the fixed MEAN and SD.
SCALE, MEAN, SD, INFORMATION, PULL = range(5)


def effect_rows(
    estimate: Floats, information: Floats | float, sd: float, *, scale: int = -1, mean: float = 0.0
) -> Floats:
    """Rows for effects whose posterior mode is `estimate` when their prior has this `sd`."""
    pull = (information + sd**-2) * (estimate - mean)
    return np.column_stack(np.broadcast_arrays(scale, mean, sd, information, pull)).astype(float)


def effects_of_draws(table: Floats, points: Floats) -> Floats:
    """The effects at each of many points."""
    return np.array([effects_at(table, point) for point in np.array(points)])


@kernel
def _prior_precision(table: Floats, x: Floats) -> Floats:
    precision, last, value = np.empty(len(table)), -1, 0.0
    for i in range(len(table)):
        scale = int(table[i, SCALE])
        if scale < 0 or scale != last:
            last, value = scale, table[i, SD] ** -2 if scale < 0 else math.exp(-2 * x[scale])
        precision[i] = value
    return precision


@kernel
def effects_at(table: Floats, x: Floats) -> Floats:
    """The effects, from their standardised values at the start of a point."""
    effects = _prior_precision(table, x)
    for i in range(len(table)):
        precision = table[i, INFORMATION] + effects[i]
        effects[i] = table[i, MEAN] + table[i, PULL] / precision + x[i] / math.sqrt(precision)
    return effects


@kernel
def add_effects(
    table: Floats, x: Floats, effects: Floats, slope: Floats, gradient: Floats
) -> float:
    """Carry the likelihood's slope back to the point, and return the effects' log prior."""
    logp, prior = -0.5 * len(table) * math.log(2 * math.pi), _prior_precision(table, x)
    for i in range(len(table)):
        precision, value = table[i, INFORMATION] + prior[i], effects[i] - table[i, MEAN]
        total, share, root = slope[i] - value * prior[i], prior[i] / precision, math.sqrt(precision)
        logp += 0.5 * (math.log(share) - value * value * prior[i])
        gradient[i] += total / root
        if table[i, SCALE] >= 0:
            moved = share * (2 * table[i, PULL] / precision + x[i] / root)
            gradient[int(table[i, SCALE])] += value * value * prior[i] - 1 + share + total * moved
    return logp


@kernel
def to_zero_sum(free: Floats) -> Floats:
    """Map n − 1 values to n that sum to zero, keeping lengths and angles."""
    n, total = len(free) + 1, free.sum()
    values = np.empty(n)
    for i in range(n - 1):
        values[i] = free[i] - total / (n + math.sqrt(n))
    values[n - 1] = -total / math.sqrt(n)
    return values


@kernel
def from_zero_sum(values: Floats) -> Floats:
    """The transpose of `to_zero_sum`, which is also its inverse."""
    n = len(values)
    shift = (values.sum() - values[n - 1]) / (n + math.sqrt(n)) + values[n - 1] / math.sqrt(n)
    free = np.empty(n - 1)
    for i in range(n - 1):
        free[i] = values[i] - shift
    return free


def zero_sum_basis(n: int) -> Floats:
    """`to_zero_sum` as an n by n − 1 matrix."""
    return np.vstack([np.eye(n - 1) - 1 / (n + np.sqrt(n)), np.full(n - 1, -1 / np.sqrt(n))])
