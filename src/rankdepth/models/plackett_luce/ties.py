"""Ties within a ballot, as an order that was not told.

A set comes ahead of the rest with probability ∫ exp(−t) ∏ (1 − exp(−r t)) dt over t > 0, where r is
each member's weight over the rest's. The integral is a sum over nodes around its peak in log t.
"""

from typing import Any, NamedTuple

import numpy as np

from rankdepth import limits
from rankdepth.arrays import Floats, Ints
from rankdepth.data.ballots import Ballots
from rankdepth.inference.uncompiled import held

#: By the number of nodes: their spacing, and the share and the rate by which the left ones spread
#: out. The error in a log probability is typically 1e-5 with 8 nodes and 1e-13 with 48.
_RULES = {8: (1.15, 0.58, 0.26), 48: (0.36, 0.5, 0.6)}
_FEW_MEMBERS = 500


class Sets(NamedTuple):
    """The tied sets, as rows whose length is a multiple of 4."""

    #: By set and member, the entry, and whether there is one.
    member: Ints
    present: Floats
    #: By set, the first entry after it, and its ballot.
    after: Ints
    ballot: Ints

    @classmethod
    def of(cls, ballots: Ballots) -> "Sets":
        """With entries numbered as in `ballots.item`."""
        first, after = ballots.levels
        first = np.unique(first[ballots.in_tie])
        size = after[first] - first
        width = -(-size.max(initial=0) // 4) * 4
        limits.check_limit(
            "tied places", len(size) * width, limits.VOTES // 8, "Use fewer ballots."
        )
        present = np.arange(width) < size[:, None]
        owner = np.searchsorted(ballots.starts, first, "right") - 1
        return cls(
            first[:, None] + np.arange(width) * present, present.astype(float), after[first], owner
        )

    @property
    def n_nodes(self) -> int:
        """Many for small data, where they cost nothing."""
        return 48 if self.member.size <= _FEW_MEMBERS else 8


def _nodes(ratio: Any, present: Any, count: int, xp: Any) -> tuple[Any, Any]:
    """By set and node, t and the log of its weight with exp(−t)."""
    ratio = held(ratio, xp)
    peak = 1 + present.sum(axis=1) / (1 + (ratio * present).sum(axis=1) / 2)
    for _ in range(2):
        y = ratio * peak[:, None]
        slope = present / (1 + y / 2 + y * y / 6)
        bend = (slope * slope * y * (1 / 2 + y / 3)).sum(axis=1)
        peak = peak + peak * (1 + slope.sum(axis=1) - peak) / (peak + bend)
    step, share, rate = _RULES[count]
    sd = 1 / xp.sqrt(peak + bend)[:, None]
    z = (np.arange(count) - (count - 1) / 2) * step
    stretch = xp.exp(-rate * sd * z)
    log_t = xp.log(peak)[:, None] + sd * (1 - share) * z + share * (1 - stretch) / rate
    t = xp.exp(xp.maximum(log_t, -60))
    return t, log_t - t + xp.log(sd * step * (1 - share + share * stretch))


def _terms(ratio: Any, present: Any, count: int, xp: Any) -> tuple[Any, Any]:
    """By set and node, t and the log of its term."""
    t, log_weight = _nodes(ratio, present, count, xp)
    # A logarithm is the slow step, so four factors share one.
    product = 1.0
    for i in range(4):
        kept = present[:, None, i::4] * xp.exp(-ratio[:, None, i::4] * t[:, :, None])
        product = product * (1 + 1e-15 - kept)
    return t, log_weight + xp.log(product).sum(axis=2)


def log_ahead(ratio: Any, present: Any, count: int, xp: Any = np) -> Any:
    """By set, the log probability that all its members come ahead of the rest."""
    terms = _terms(ratio, present, count, xp)[1]
    top = held(terms.max(axis=1), xp)
    return top + xp.log(xp.exp(terms - top[:, None]).sum(axis=1))


def derivatives(ratio: Floats, sets: Sets) -> tuple[Floats, Floats, Floats]:
    """`log_ahead`, with its gradient and its Hessian in the members' log weights."""
    t, terms = _terms(ratio, sets.present, sets.n_nodes, np)
    logp = np.logaddexp.reduce(terms, axis=1)
    share = np.exp(terms - logp[:, None])[:, None]
    y = np.clip(ratio[:, None] * t[..., None], 1e-12, 600)
    each = sets.present[:, None] * y / np.expm1(y)
    slope = share @ each
    hessian = (share * np.swapaxes(each - slope, 1, 2)) @ (each - slope)
    diagonal = np.arange(ratio.shape[1])
    hessian[:, diagonal, diagonal] += (share @ (each * (1 - y - each)))[:, 0]
    return logp, slope[:, 0], hessian
