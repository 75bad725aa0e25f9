"""The slope and the curvature of the Plackett–Luce likelihood."""

from typing import Any

import numpy as np

from rankdepth.arrays import Bools, Floats, Ints, kernel
from rankdepth.data.ballots import Ballots
from rankdepth.models.plackett_luce.ties import Sets, derivatives


class Likelihood:
    """The Plackett–Luce likelihood of some ballots, as a function of their items' strengths."""

    def __init__(self, ballots: Ballots) -> None:
        self.ballots = ballots
        self.sets = Sets.of(ballots)
        fields = ballots.item, ballots.size, ballots.n_ranked, ballots.has_worst, ballots.weight
        self.arrays: list[Any] = [np.array(each) for each in (*fields, ballots.in_tie)]

    def at(self, strength: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, its gradient, and the information matrix."""
        height, slope, half, passed = _of_ties(self.ballots, self.sets, strength)
        given: list[Any] = [*self.arrays, passed, slope, half]
        height += _of_picks(strength, *given)
        # Adding one number to all strengths changes nothing, so each row sums to zero.
        return height, slope, np.diag((half + half.T).sum(axis=1)) - half - half.T

    def mean_at(self, points: Floats) -> tuple[Floats, Floats]:
        """The gradient and the information, averaged over rows of strengths."""
        slope, information = self.at(points[0])[1:]
        for _, own_slope, own_information in map(self.at, points[1:]):
            slope += own_slope
            information += own_information
        return slope / len(points), information / len(points)


def _of_ties(
    ballots: Ballots, sets: Sets, strength: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """The tied sets' log-likelihood, and their members' part of its gradient and of its Hessian.

    The last array holds, at the entry after each set, what the set adds to the rest's part.
    """
    n = len(strength)
    passed = np.zeros((len(ballots.item), 2))
    if not len(sets.after):
        return 0.0, np.zeros(n), np.zeros((n, n)), passed
    worth = np.exp(strength)[ballots.item]
    weight = ballots.weight[sets.ballot]
    stop = (ballots.starts + ballots.size)[sets.ballot]
    rest = np.add.reduceat(np.append(worth, 0), np.column_stack([sets.after, stop]).ravel())[::2]
    logp, slope, hessian = derivatives(worth[sets.member] / rest[:, None], sets)
    slope = slope * weight[:, None]
    hessian = hessian * weight[:, None, None]
    pull, bend = slope.sum(axis=1), hessian.sum(axis=2)
    passed[sets.after] = np.column_stack([pull / rest, (pull + bend.sum(axis=1)) / rest**2])
    item = np.array(ballots.item)
    half = _set_pairs(item, worth, sets.member, sets.after, stop, hessian, -bend / rest[:, None], n)
    own: Any = np.bincount(item[sets.member].ravel(), slope.ravel(), n)
    return float(weight @ logp), own, half, passed


@kernel
def _set_pairs(
    item: Ints, worth: Floats, member: Ints, after: Ints, stop: Ints, hessian: Floats,
    toward: Floats, n: int,
) -> Floats:  # fmt: skip
    half = np.zeros((n, n))
    for s in range(len(after)):
        first = member[s, 0]
        for j in range(after[s] - first):
            row = half[item[first + j]]
            for k in range(j):
                row[item[first + k]] += hessian[s, j, k]
            for entry in range(after[s], stop[s]):
                row[item[entry]] += toward[s, j] * worth[entry]
    return half


@kernel
def _of_picks(
    strength: Floats, item: Ints, size: Ints, n_ranked: Ints, has_worst: Bools, weight: Floats,
    in_tie: Bools, passed: Floats, slope: Floats, half: Floats,
) -> float:  # fmt: skip
    """The other picks' log-likelihood. It adds to `slope` and to `half` of the Hessian."""
    worth = np.exp(strength)
    logp = 0.0
    left = np.empty(size.max() + 1)
    stop = 0
    for b in range(len(size)):
        start = stop
        stop = stop + size[b]
        own = item[start:stop]
        w = weight[b]
        left[len(own)] = once = twice = 0.0
        for j in range(len(own) - 1, -1, -1):
            left[j] = left[j + 1] + worth[own[j]]
        for j, i in enumerate(own):
            once, twice = once + passed[start + j, 0], twice + passed[start + j, 1]
            if j < n_ranked[b] and not in_tie[start + j]:
                logp = logp + w * np.log(worth[i] / left[j])
                slope[i] = slope[i] + w
                once = once + w / left[j]
                twice = twice + w / left[j] ** 2
            slope[i] -= worth[i] * once
            for other in own[j + 1 :]:
                half[i, other] += worth[i] * worth[other] * twice
        if has_worst[b]:
            rest = own[n_ranked[b] :]
            share = 1 / worth[rest] / (1 / worth[rest]).sum()
            logp = logp + w * np.log(share[-1])
            slope[own[-1]] = slope[own[-1]] - w
            for j, i in enumerate(rest):
                slope[i] += w * share[j]
                for k in range(j):
                    half[i, rest[k]] += w * share[j] * share[k]
    return logp
