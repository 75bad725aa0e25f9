"""Test whether votes that share a rater, a group or a time depart alike, and add the terms."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.lineups import Lineups
from rankdepth.inference.priors import default_families
from rankdepth.models.bradley_terry.laplace import posterior_peak
from rankdepth.models.bradley_terry.spec import BRADLEY_TERRY_PRIORS, PairwiseSpec, pairwise_spec
from rankdepth.models.ratings.choosing import Variation
from rankdepth.models.ratings.links import Davidson
from rankdepth.models.ratings.marginal import FEWEST
from rankdepth.models.ratings.newton import Peak
from rankdepth.models.ratings.structure import CLUSTERS, Cells, numbered

#: A dependence counts if it is this many standard deviations, and adds this much variance. Tastes
#: that are not there cost a fit little, where needless drift would change what its ratings mean.
_LEAST = {"rater": (2.0, 1.05), "group": (2.0, 1.05), "time": (2.5, 1.1)}
#: About so many rows are simulated at once.
_BATCH = 100_000


class _Misses(NamedTuple):
    """How some rows of votes missed a fit, and how chance would have them miss."""

    lineups: Lineups
    cluster: Ints
    #: By row, the sum of its misses and their variance; and the sum of all their squares.
    seen: Floats
    variance: Floats
    squares: float
    #: From a count and a generator: sums by row and simulation, and each simulation's `squares`.
    simulated: Callable[[int, np.random.Generator], tuple[Floats, Floats]]


def testable(votes: Comparisons) -> set[str]:
    """Those of "rater", "group" and "time" by which these votes may vary at random."""
    names = {
        n for n in (*CLUSTERS, "time") if n in votes.details and votes.details[n].nunique() > 1
    }
    return names - {"group"} if names >= set(CLUSTERS) and _are_kinds_of_rater(votes) else names


def _are_kinds_of_rater(votes: Comparisons) -> bool:
    """Whether a few groups divide many raters, whose own tastes then hold what the groups share."""
    pairs = votes.details[list(CLUSTERS)].drop_duplicates()
    # A stray label or an empty cell is no kind.
    kinds = pairs[pairs.groupby("group", observed=True).transform("size") >= FEWEST / 2]
    most = kinds["rater"].is_unique and len(kinds) > 0.8 * pairs["rater"].nunique()
    return bool(most and kinds["group"].nunique() < FEWEST)


def dependence(
    votes: Comparisons, contest: Ints, swapped: Bools, chances: Floats, names: Collection[str]
) -> dict[str, float]:
    """For those of `names` on which the votes depend: how much too narrow that makes intervals.

    This is the score test of a variance, against votes simulated with a fixed seed. `contest` and
    `swapped` place each row among the fit's `chances`, which are by contest and outcome.
    """
    found = dict[str, float]()
    parts = {n: [votes.details[n].cat.codes.to_numpy(np.int64)] for n in CLUSTERS if n in names}
    if "time" in names:
        share = pd.Series(votes.times("")).rank(method="min").to_numpy() / (len(votes.a) + 1)
        parts["time"] = [(share * blocks).astype(np.int64) for blocks in (4, 20)]
    lead = np.where(swapped, -1, 1) * (chances[contest, 0] - chances[contest, 1])
    won = votes.counts[:, 0] - votes.counts[:, 1]
    if "share" in votes.details:
        won = votes.row_votes * (2 * votes.details["share"].to_numpy() - 1)
    miss = won - votes.row_votes * lead
    for name, clusterings in parts.items():
        for cluster in (each for each in clusterings if each.any()):
            z, inflation = _test(
                _of_shares(votes, miss, cluster)
                if "share" in votes.details
                else _of_votes(votes, contest, swapped, chances, cluster)
            )
            if z > _LEAST[name][0] and inflation > _LEAST[name][1]:
                found[name] = max(found.get(name, 1), float(np.sqrt(inflation)))
    if "time" in found:
        with_tastes = [
            n for n in CLUSTERS if n in testable(votes) and (n in found or n not in names)
        ]
        if any(_only_sittings(votes, miss, parts["time"], name) for name in with_tastes):
            del found["time"]
    return found


def _only_sittings(votes: Comparisons, miss: Floats, periods: list[Ints], name: str) -> bool:
    """Whether what looks like drift is the tastes of raters, or groups, that came one by one.

    Drift makes different ones miss alike in one period. So each one's misses get a random sign.
    """
    cluster = votes.cluster_codes(name, "")
    rng = np.random.default_rng(0)
    if pd.Series(periods[0]).groupby(cluster).nunique().median() > 2:
        return False
    signs = rng.choice([-1.0, 1.0], (cluster.max() + 1, 50))
    by_cluster = sparse.csr_array((miss, (np.arange(len(miss)), cluster)))
    for period in periods:
        cells = Cells.of(votes.lineups, period)
        sums = cells.lineups.matrix() @ by_cluster
        flipped = pd.DataFrame(sums @ signs)
        size = cells.lineups.totals(np.ones(len(miss)))
        # The fit took out each item's total miss, as it would with any signs.
        share = size / np.bincount(cells.item, size)[cells.item]
        flipped -= flipped.groupby(cells.item).transform("sum").mul(share, axis=0)
        seen = np.sum(sums.sum(axis=1) ** 2)
        null = (flipped**2).sum().to_numpy()
        least_z, least_ratio = _LEAST["time"]
        if seen > max(null.mean() + least_z * null.std(), least_ratio * null.mean()):
            return False
    return True


def fitted_chances(spec: PairwiseSpec, peak: Peak) -> tuple[Ints, Bools, Floats]:
    """What `dependence` takes, for the built-in link."""
    link = spec.link
    own = peak.centre.link
    gap = spec.terms.gap(peak.centre.effects)
    if spec.options.tie_model == "half" and spec.votes.n_ties and "share" not in spec.votes.details:
        link, own, gap = with_ties(spec.votes, gap)
    return spec.contest, spec.swapped, link.chances(gap, own) @ link.sides


def with_ties(votes: Comparisons, gap: Floats) -> tuple[Davidson, Floats, Floats]:
    """To simulate ties that a fit took as half wins: Davidson's link, its tie and its gaps."""
    tied = min(votes.n_ties / votes.n_votes, 0.99)
    return Davidson(tied > 0), np.array([2 * tied / (1 - tied)]), gap / (1 - tied)


def _of_votes(
    votes: Comparisons, contest: Ints, swapped: Bools, chances: Floats, cluster: Ints
) -> _Misses:
    """Pooled by contest and cluster."""
    counts = np.where(swapped[:, None], votes.counts[:, [1, 0, 2]], votes.counts)
    if counts.dtype.kind == "f":
        # A row with a survey's weight is one vote. Halves that stand for ties are rounded.
        single = (counts > 0).sum(axis=1, keepdims=True) == 1
        counts = np.where(single, counts > 0, counts.round()).astype(np.int64)
    row, pooled = numbered(contest * (cluster.max() + 1) + cluster)
    first = np.empty(len(pooled), np.int64)
    first[row] = np.arange(len(row))
    counts = np.column_stack([np.bincount(row, x) for x in counts.T])
    chances = chances[contest[first]]
    members, signs = votes.lineups
    lineups = Lineups(members[first], np.where(swapped[first, None], -1, 1) * signs[first])
    total = counts.sum(axis=1).astype(np.int64)
    misses = np.array([1, -1, 0]) - (chances[:, :1] - chances[:, 1:2])
    seen = (counts * misses).sum(axis=1)
    variance = total * (chances * misses**2).sum(axis=1)
    simulated = partial(_simulated, total, chances, misses)
    return _Misses(lineups, cluster[first], seen, variance, np.sum(counts * misses**2), simulated)


def _of_shares(votes: Comparisons, miss: Floats, cluster: Ints) -> _Misses:
    """The model does not say how shares scatter, so chance only gives their misses other signs."""

    def simulated(count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return miss[:, None] * rng.choice([-1, 1], (len(miss), count)), np.full(count, miss @ miss)

    return _Misses(votes.lineups, cluster, miss, miss**2, float(miss @ miss), simulated)


def _test(own: _Misses) -> tuple[float, float]:
    """How far the misses in one cell are alike: in sd of chance, and as a factor on a variance."""
    rng = np.random.default_rng(0)
    variance = own.variance
    n = len(own.seen)
    by_item = own.lineups.matrix()
    by_cell = Cells.of(own.lineups, own.cluster).lineups.matrix()
    places = np.abs(own.lineups.signs).sum(axis=1)
    information = abs(by_item) @ variance + 1e-300
    among_items, on_cells = (each @ (by_item * variance).T for each in (by_item, by_cell))

    def excess(miss: Floats, squares: Floats) -> Floats:
        """By column, the products of the misses of different votes in one cell."""
        slope = by_item @ miss
        moved = np.zeros((len(information), miss.shape[1]))
        # What a refit of the strengths would absorb is taken out.
        for _ in range(4):
            moved += 1.2 / places.max() * (slope - among_items @ moved) / information[:, None]
        left = by_cell @ miss - on_cells @ moved
        return np.asarray(np.einsum("cs,cs->s", left, left) - places.mean() * squares)

    count = int(np.clip(1e6 / n, 20, 200))
    sizes = map(len, np.array_split(range(count), min(count * n // _BATCH + 1, count)))
    null = np.hstack([excess(*own.simulated(each, rng)) for each in sizes])
    beyond = excess(own.seen[:, None], np.array(own.squares))[0] - np.mean(null)
    # With few clusters, the strengths absorb a part of each one's departure.
    inflation = 1 + beyond / (places @ variance * (1 - 1 / (own.cluster.max() + 1)) + 1e-300)
    return float(beyond / (np.std(null, ddof=1) + 1e-9)), float(inflation)


def _simulated(
    total: Ints, chances: Floats, misses: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The summed misses by row and simulation, and each simulation's sum of their squares."""
    # Most rows hold one vote, for which a uniform number is much quicker than a multinomial.
    level = rng.random((len(total), count))
    many = total != 1
    miss = misses[:, 2:] + (level < chances[:, :1]) - (level > 1 - chances[:, 1:2])
    miss[many] = 0
    squares = np.einsum("rs,rs->s", miss, miss)
    drawn = rng.multinomial(total[many], chances[many], (count, many.sum()))
    miss[many] = np.einsum("sro,ro->rs", drawn, misses[many])
    return miss, squares + np.einsum("sro,ro->s", drawn, misses[many] ** 2)


class Tested(NamedTuple):
    """What a plain fit shows."""

    #: By "time", "rater" or "group": how much too narrow it makes a plain fit's intervals.
    dependence: dict[str, float]
    peak: Peak | None = None


def tested(plain: PairwiseSpec, asked: Variation) -> Tested:
    """Look for the departures from a plain fit that were not named, by Laplace's method."""
    if not (names := testable(plain.votes) - asked.named):
        return Tested({})
    spec = replace(plain, priors=default_families(BRADLEY_TERRY_PRIORS, plain.priors))
    peak = posterior_peak(spec)
    return Tested(dependence(spec.votes, *fitted_chances(spec, peak), names), peak)


def with_terms(plain: PairwiseSpec, names: frozenset[str], approximate: bool) -> PairwiseSpec:
    """The model with drift, if "time" is among the names, and with those tastes.

    Discriminations and tastes inflate each other in a normal approximation, so that has the
    marginal form of both tastes.
    """
    if not names:
        return plain
    votes = plain.votes
    tastes = tuple(name for name in CLUSTERS if name in names)
    options = replace(plain.options, drift="time" in names, varies_by=tastes)
    if approximate and options.rater_effects:
        many = (n for n in tastes if votes.cluster_codes(n, "varies_by").max() + 1 >= FEWEST)
        options = replace(options, marginal=tuple(many))
    return pairwise_spec(votes, options, plain.priors)
