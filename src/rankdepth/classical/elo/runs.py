"""Elo's sequential updates, over one order of the votes or many.

A vote is one integer, so that shuffling moves little memory. Each run has a seed of its own, so
results do not depend on the number of threads.
"""

import math
from collections.abc import Callable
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
#: Above so many updates, it is worth asking whether an order can be cut into laps.
_MANY_UPDATES = 20_000_000
#: A lap has about so many votes of every item, or more.
_LAP_VOTES = 20
#: After a lap, what came before it moves no rating by this share of k.
_FORGOTTEN = 0.01


class Rules(NamedTuple):
    """How ratings are updated."""

    k: float
    normal: bool
    rounding: bool


class Setting(NamedTuple):
    """What the updates know beside the votes."""

    #: Side a's advantage, in points.
    home: float
    #: As `Teams.members`. A packed vote names two of these teams, if there are any.
    teams: Ints

    @classmethod
    def of(cls, votes: Comparisons, home: float = 0.0) -> "Setting":
        """The setting in which these votes are played, with a home advantage in Elo points."""
        return cls(float(home), votes.teams.members)


class Played(NamedTuple):
    """What the runs end with."""

    #: By run: the final ratings, and the two consistency indices.
    ratings: Floats
    consistency: Floats
    #: How many runs each shuffled order gave.
    laps: int


def pack_votes(votes: Comparisons, home: bool = False) -> tuple[Ints, Ints]:
    """Each vote as its winner, its loser and whether they tied; and each vote's row.

    With `home`, two more bits say whether the winner or the loser was at home.
    """
    teams = votes.teams
    limits.check_limit("sides", max(len(votes.items), len(teams.members)), _ITEM, "Keep fewer.")
    rows, outcome = votes.single_votes()
    a, b = teams.a[rows], teams.b[rows]
    swap = (outcome == 1) | ((outcome == 2) & (b < a))
    packed = np.where(swap, b, a) << 32 | np.where(swap, a, b) << 1 | (outcome == 2)
    if {"grade", "share"} & set(votes.details):
        lacks = 60 - np.round(120 * np.abs(votes.scores()[rows, outcome] - 0.5)).astype(np.int64)
        packed |= lacks * (outcome != 2) << _LACKS
    if home:
        at_home = ~np.asarray(votes.details.get("neutral", np.zeros(len(votes.a))), bool)[rows]
        packed |= at_home * (1 + swap) << 61
    return packed, rows


def sides(packed: Ints, setting: Setting) -> Ints:
    """The winner and the loser of each vote, or their members with −1 for an empty place."""
    both = np.column_stack([packed >> 32 & _ITEM, packed >> 1 & _ITEM])
    return setting.teams[both].reshape(len(both), -1) if len(setting.teams) else both


def leads(votes: Comparisons, ratings: Floats, home: float) -> Floats:
    """By row, side a's lead in points. A team is rated as the mean of its members."""
    members, signs = votes.lineups
    first, second = (np.average(ratings[members], 1, side * signs > 0) for side in (1, -1))
    return np.asarray(first - second + home * (1 - np.asarray(votes.details.get("neutral", 0))))


def in_sequence(votes: Comparisons, home: bool) -> tuple[Ints, Ints]:
    """`pack_votes` in the order of casting. Votes that were only counted are shuffled by date."""
    packed, rows = pack_votes(votes, home)
    if votes.ordered:
        return packed, rows
    keys = np.random.default_rng(0).random(len(rows))
    order = np.lexsort((keys, votes.times("")[rows] if votes.dated else keys))
    return packed[order], rows[order]


def forward_loss(packed: Ints, start: Floats, rules: Rules, setting: Setting) -> float:
    """The log loss of predicting each vote from the ratings before it."""
    expected = np.clip(1 - _traced(packed, start, rules, setting)[:, 0], 1e-12, 1 - 1e-12)
    lost = (packed & 1) / 2 + (packed >> _LACKS & 63) / 120
    return float(-np.mean((1 - lost) * np.log(expected) + lost * np.log1p(-expected)))


def play(
    packed: Ints, start: Floats, rules: Rules, setting: Setting, runs: int, ordered: bool,
    rng: np.random.Generator, threads: bool = True, report: Callable[[float], None] | None = None,
) -> Played:  # fmt: skip
    """Run Elo over orders of the votes. `report` hears the share that is done.

    The first run takes the votes as given if they are `ordered`. All others are shuffled.

    Elo forgets all but the last few dozen votes of each item, and any stretch of a random order is
    like its last. So where there are many votes, one order ends several runs, one after each lap.
    """
    seeds = rng.integers(1, 2**63, runs)
    seeds[0] *= not ordered
    packed = packed if ordered else np.sort(packed)
    updates, laps = runs * len(packed), 1
    if updates > _MANY_UPDATES and runs > 2:
        laps = _count_laps(packed, start, rules, setting, runs - 1, seeds[-1])

    def whole(own: Ints) -> tuple[Floats, Floats]:
        return _runs(packed, start, own, *rules, *setting)

    def in_laps(seed: int) -> tuple[Floats, Floats]:
        return _laps(_shuffled(packed, seed), start, rules, setting, laps)

    if laps > 1:
        orders = seeds[1 : 1 + math.ceil((runs - 1) / laps)]
        later = in_threads(in_laps, orders, report) if threads else map(in_laps, orders)
        parts = [whole(seeds[:1]), *later]
    elif threads and updates >= 50_000:
        # Short tasks keep Ctrl-C working.
        tasks = min(runs, max(n_threads(), updates // 20_000_000))
        parts = in_threads(whole, np.array_split(seeds, tasks), report)
    else:
        parts = [whole(seeds)]
    ratings, consistency = (np.vstack(each)[:runs] for each in zip(*parts, strict=True))
    return Played(ratings, consistency, laps)


def _count_laps(
    packed: Ints, start: Floats, rules: Rules, setting: Setting, most: int, seed: int
) -> int:
    """Into how many laps an order can be cut, if the last alone is to end as the whole does."""
    members = sides(packed, setting)
    votes = np.bincount(members[members >= 0])
    laps = min(most, int(votes[votes > 0].min()) // _LAP_VOTES)
    if laps < 2:
        return 1
    order = _shuffled(packed, seed)
    after_all = _laps(order, start, rules, setting, 1)[0]
    while laps > 1:
        after_last = _laps(order[-len(order) // laps :], start, rules, setting, 1)[0]
        if np.abs(after_last - after_all).max() < _FORGOTTEN * rules.k:
            break
        laps = laps * 2 // 3
    return laps


def _laps(
    order: Ints, start: Floats, rules: Rules, setting: Setting, laps: int
) -> tuple[Floats, Floats]:
    """The ratings after each lap of one order, and the consistency indices within it."""
    ratings, untraced = start.copy(), np.empty((0, 3))
    after, consistency = np.empty((laps, len(start))), np.empty((laps, 2))
    for i, lap in enumerate(np.array_split(order, laps)):
        consistency[i] = _run(lap, ratings, *rules, *setting, untraced)
        after[i] = ratings
    return after, consistency


def _shuffled(packed: Ints, seed: int) -> Ints:
    order = np.empty_like(packed)
    _shuffle(packed, order, seed)
    return order


def trace(
    packed: Ints, start: Floats, rules: Rules, setting: Setting, seed: int | None = None
) -> tuple[Ints, Floats]:
    """The `sides` of each vote, and their ratings after it. A seed shuffles them as `play` does."""
    order = packed.copy()
    if seed is not None:
        _shuffle(np.sort(packed), order, int(np.random.default_rng(seed).integers(1, 2**63)))
    return sides(order, setting), _traced(order, start, rules, setting)[:, 1:]


def _traced(order: Ints, start: Floats, rules: Rules, setting: Setting) -> Floats:
    """By vote, the chance that its winner had of losing, and then each member's new rating."""
    after = np.full((len(order), 1 + 2 * setting.teams.shape[1]), np.nan)
    _run(order, start.copy(), *rules, *setting, after)
    return after


def expected_score(gap: Floats, rules: Rules) -> Floats:
    """The expected score of the side that leads by `gap` points."""
    from scipy.special import expit, ndtr

    return np.asarray(ndtr(gap / (200 * math.sqrt(2))) if rules.normal else expit(gap / ELO_SCALE))


@kernel
def _moved(rating: float, change: float, rounding: bool) -> float:
    rating += change
    return math.copysign(np.floor(abs(rating) + 0.5), rating) if rounding else rating


@kernel
def _mean(ratings: Floats, teams: Ints, team: np.uint64) -> float:
    total = size = 0.0
    for place in range(teams.shape[1]):
        if teams[team, place] >= 0:
            total = total + ratings[teams[team, place]]
            size = size + 1
    return total / size


@kernel
def _run(
    order: Ints, ratings: Floats, k: float, normal: bool, rounding: bool, home: float, teams: Ints,
    after: Floats,
) -> tuple[float, float]:  # fmt: skip
    trials = upsets = gaps = upset_gaps = 0.0
    width = teams.shape[1]
    for i in range(len(order)):
        vote = np.uint64(order[i])
        winner = (vote >> np.uint64(32)) & np.uint64(_ITEM)
        loser = (vote >> np.uint64(1)) & np.uint64(_ITEM)
        if len(teams):
            gap = _mean(ratings, teams, winner) - _mean(ratings, teams, loser)
        else:
            gap = ratings[winner] - ratings[loser]
        if home:
            gap += home * ((order[i] >> 61 & 1) - (order[i] >> 62))
        surprise = (
            0.5 * math.erfc(gap / 400) if normal else 1 / (1 + math.exp(gap * (1 / ELO_SCALE)))
        )
        tied = np.float64(vote & np.uint64(1))
        change = k * (surprise - 0.5 * tied - (order[i] >> _LACKS & 63) * (1 / 120))
        if len(teams):
            for place in range(2 * width):
                member = teams[winner, place] if place < width else teams[loser, place - width]
                if member >= 0:
                    own = change if place < width else -change
                    ratings[member] = _moved(ratings[member], own, rounding)
                    if len(after):
                        after[i, 1 + place] = ratings[member]
        else:
            ratings[winner] = _moved(ratings[winner], change, rounding)
            ratings[loser] = _moved(ratings[loser], -change, rounding)
            if len(after):
                after[i, 1], after[i, 2] = ratings[winner], ratings[loser]
        gap *= 1 - tied
        trials += gap != 0
        upsets += gap < 0
        gaps += abs(gap)
        upset_gaps += 0.5 * (abs(gap) - gap)
        if len(after):
            after[i, 0] = surprise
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
    n = len(votes)
    piles = _PILES if len(votes) > _DEALT else 1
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
    votes: Ints, start: Floats, seeds: Ints, k: float, normal: bool, rounding: bool, home: float,
    teams: Ints,
) -> tuple[Floats, Floats]:  # fmt: skip
    ratings = np.empty((len(seeds), len(start)))
    consistency = np.empty((len(seeds), 2))
    order = np.empty_like(votes)
    untraced = np.empty((0, 3))
    for run in range(len(seeds)):
        if seeds[run]:
            _shuffle(votes, order, seeds[run])
        for item in range(len(start)):
            ratings[run, item] = start[item]
        own = order if seeds[run] else votes
        indices = _run(own, ratings[run], k, normal, rounding, home, teams, untraced)
        consistency[run, 0], consistency[run, 1] = indices
    return ratings, consistency
