"""A few draws that stand for many, for sums that are too costly to take over every draw."""

import math

import numpy as np
from scipy.linalg import orth
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from rankdepth.arrays import Floats, Ints
from rankdepth.ranks import average_ranks

#: The choice is among at most this many draws, since its cost grows with their square.
_POOL = 4000


def representative(draws: Floats, count: int) -> Ints:
    """The places of `count` rows of `draws` whose distribution is near that of all the rows.

    Each next row is the one that most lowers the energy distance to the whole: it is near the
    other draws, and far from those already chosen. Distances are of whitened normal scores, so
    the variables' scales do not matter.
    """
    pool = np.arange(0, len(draws), math.ceil(len(draws) / _POOL))
    if len(pool) <= count:
        return pool
    scores = ndtri(average_ranks(-draws[pool].T).T / (len(pool) + 1))
    points = orth(scores - scores.mean(axis=0))
    to_all = np.concatenate([cdist(part, points).mean(1) for part in np.array_split(points, 16)])
    to_chosen = np.zeros(len(pool))
    chosen = list[int]()
    for taken in range(count):
        chosen.append(int(np.argmin(to_all - to_chosen / max(taken, 1))))
        to_chosen += cdist(points[chosen[-1:]], points)[0]
        to_all[chosen[-1]] = np.inf
    return pool[sorted(chosen)]
