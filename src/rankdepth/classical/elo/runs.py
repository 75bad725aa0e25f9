"""Elo's sequential updates, over one order of the votes or many.

A vote is one integer, so that shuffling moves little memory. Each run has a seed of its own, so
results do not depend on the number of threads.
"""

import math
from typing import NamedTuple

import numpy as np

from rankdepth import limits
from rankdepth.arrays import Floats, Ints, in_threads, kernel, n_threads
from rankdepth.data.comparisons import Comparisons

#: Rating points per unit of log-odds.
ELO_SCALE = 400 / math.log(10)

#: Above this many votes, a shuffle first deals them into piles that fit the processor's cache.
_DEALT = 30_000
_PILES = 64
_ITEM = 2**25 - 1
#: What a graded win lacks of a whole one is in 120ths, in the six bits from this one.
_LACKS = 26


class Rules(NamedTuple):
    """How ratings are updated."""

    k: float
    normal: bool
    rounding: bool


def pack_votes(votes: Comparisons, home: bool = False) -> tuple[Ints, Ints]:
    """Each vote as its winner, its loser and whether they tied; and each vote's row.

    With `home`, two more bits say whether the winner or the loser was at home.
    """
    limits.check_limit("items", len(votes.items), _ITEM, "Keep fewer.")
    rows, outcome = votes.single_votes()
    a, b = votes.a[rows], votes.b[rows]
    swap = (outcome == 1) | ((outcome == 2) & (b < a))
    packed = np.where(swap, b, a) << 32 | np.where(swap, a, b) << 1 | (outcome == 2)
    if "grade" in votes.details:
        lacks = 60 - np.round(120 * np.abs(votes.scores()[rows, outcome] - 0.5)).astype(np.int64)
        packed |= lacks * (outcome != 2) << _LACKS
    if home:
        at_home = ~np.asarray(votes.details.get("neutral", np.zeros(len(votes.a))), bool)[rows]
        packed |= at_home * (1 + swap) << 61
    return packed, rows


def sides(packed: Ints) -> Ints:
    """The winner and the loser of each vote."""
    return np.column_stack([packed >> 32 & _ITEM, packed >> 1 & _ITEM])


def in_sequence(votes: Comparisons, home: bool) -> tuple[Ints, Ints]:
    """`pack_votes` in the order of casting. Votes that were only counted are shuffled by date."""
    packed, rows = pack_votes(votes, home)
    if votes.ordered:
        return packed, rows
    keys = np.random.default_rng(0).random(len(rows))
    order = np.lexsort((keys, votes.times("")[rows] if votes.dated else keys))
    return packed[order], rows[order]


def forward_loss(packed: Ints, start: Floats, rules: Rules, home: float) -> float:
    """The log loss of predicting each vote from the ratings before it."""
    after = np.empty((len(packed), 3))
    _run(packed, start.copy(), *rules, home, after)
    expected = np.clip(1 - after[:, 2], 1e-12, 1 - 1e-12)
    lost = (packed & 1) / 2 + (packed >> _LACKS & 63) / 120
    return float(-np.mean((1 - lost) * np.log(expected) + lost * np.log1p(-expected)))


def play(
    packed: Ints, start: Floats, rules: Rules, runs: int, ordered: bool, rng: np.random.Generator,
    threads: bool = True, home: float = 0.0,
) -> tuple[Floats, Floats]:  # fmt: skip
    """The final ratings and the two consistency indices of each run.

    The first run takes the votes as given if they are `ordered`. All others are shuffled.
    """
    seeds = rng.integers(1, 2**63, runs)
    seeds[0] *= not ordered
    packed = packed if ordered else np.sort(packed)
    if not threads or runs * len(packed) < 50_000:
        return _runs(packed, start, seeds, *rules, home)
    # Short tasks keep Ctrl-C working.
    tasks = min(runs, max(n_threads(), runs * len(packed) // 20_000_000))
    parts = in_threads(
        lambda own: _runs(packed, start, own, *rules, home), np.array_split(seeds, tasks)
    )
    return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])


def trace(
    packed: Ints, start: Floats, rules: Rules, ordered: bool, rng: np.random.Generator, home: float
) -> tuple[Ints, Floats]:
    """The two items of each vote of the first run, and their ratings after it."""
    order = packed.copy()
    if not ordered:
        _shuffle(np.sort(packed), order, int(rng.integers(1, 2**63)))
    after = np.empty((len(order), 3))
    _run(order, start.copy(), *rules, home, after)
    return sides(order), after[:, :2]


def expected_score(gap: Floats, rules: Rules) -> Floats:
    """The expected score of the side that leads by `gap` points."""
    from scipy.special import expit, ndtr

    return np.asarray(ndtr(gap / (200 * math.sqrt(2))) if rules.normal else expit(gap / ELO_SCALE))


@kernel
def _run(
    order: Ints, ratings: Floats, k: float, normal: bool, rounding: bool, home: float, after: Floats
) -> tuple[float, float]:
    trials = upsets = gaps = upset_gaps = 0.0
    for i in range(len(order)):
        vote = np.uint64(order[i])
        winner = (vote >> np.uint64(32)) & np.uint64(_ITEM)
        loser = (vote >> np.uint64(1)) & np.uint64(_ITEM)
        tied, gap = np.float64(vote & np.uint64(1)), ratings[winner] - ratings[loser]
        if home:
            gap += home * ((order[i] >> 61 & 1) - (order[i] >> 62))
        surprise = (
            0.5 * math.erfc(gap / 400) if normal else 1 / (1 + math.exp(gap * (1 / ELO_SCALE)))
        )
        change = k * (surprise - 0.5 * tied - (order[i] >> _LACKS & 63) * (1 / 120))
        higher, lower = ratings[winner] + change, ratings[loser] - change
        if rounding:
            higher = math.copysign(np.floor(abs(higher) + 0.5), higher)
            lower = math.copysign(np.floor(abs(lower) + 0.5), lower)
        ratings[winner], ratings[loser] = higher, lower
        gap *= 1 - tied
        trials += gap != 0
        upsets += gap < 0
        gaps += abs(gap)
        upset_gaps += 0.5 * (abs(gap) - gap)
        if len(after):
            after[i, 0], after[i, 1], after[i, 2] = higher, lower, surprise
    return 1 - upsets / trials, 1 - upset_gaps / gaps


@kernel
def _random(seed: int, count: int) -> np.uint64:
    """The SplitMix64 stream of a seed, at any place."""
    z = np.uint64(seed) + np.uint64(count + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def _shuffle(votes: Ints, order: Ints, seed: int) -> None:
    """Fisher and Yates's shuffle, within piles that were dealt at random."""
    n, piles = len(votes), _PILES if len(votes) > _DEALT else 1
    starts = np.zeros(piles + 1, np.int64)
    if piles > 1:
        for i in range(n):
            starts[np.int64(_random(seed, n + i) % np.uint64(_PILES)) + 1] += 1
        starts = starts.cumsum()
        filled = starts.copy()
        for i in range(n):
            dealt = np.int64(_random(seed, n + i) % np.uint64(_PILES))
            order[filled[dealt]] = votes[i]
            filled[dealt] += 1
    else:
        starts[1] = n
        for i in range(n):
            order[i] = votes[i]
    for pile in range(piles):
        own = order[starts[pile] : starts[pile + 1]]
        for i in range(1, len(own)):
            bits = _random(seed, starts[pile] + i) >> np.uint64(28)
            j = (bits * np.uint64(i + 1)) >> np.uint64(36)
            own[i], own[j] = own[j], own[i]


@kernel
def _runs(
    votes: Ints, start: Floats, seeds: Ints, k: float, normal: bool, rounding: bool, home: float
) -> tuple[Floats, Floats]:
    ratings, consistency = np.empty((len(seeds), len(start))), np.empty((len(seeds), 2))
    order, untraced = np.empty_like(votes), np.empty((0, 3))
    for run in range(len(seeds)):
        if seeds[run]:
            _shuffle(votes, order, seeds[run])
        for item in range(len(start)):
            ratings[run, item] = start[item]
        indices = _run(
            order if seeds[run] else votes, ratings[run], k, normal, rounding, home, untraced
        )
        consistency[run, 0], consistency[run, 1] = indices
    return ratings, consistency
