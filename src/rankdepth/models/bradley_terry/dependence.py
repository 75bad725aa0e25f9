"""Whether votes that share a rater, a group or a time also share a departure from the fit."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.models.bradley_terry.model import outcome_probabilities
from rankdepth.models.bradley_terry.spec import ORDER_EFFECT, PairwiseSpec
from rankdepth.models.ratings.structure import CLUSTERS, Cells

#: A dependence counts if it is this many standard deviations, and adds this much variance. Tastes
#: that are not there cost a fit little, where needless drift would change what its ratings mean.
_LEAST = {"rater": (2.0, 1.05), "group": (2.0, 1.05), "time": (2.5, 1.1)}
#: About so many rows are simulated at once.
_BATCH = 100_000


def testable(votes: Comparisons) -> set[str]:
    """Those of "rater", "group" and "time" that differ between these votes."""
    return {n for n in (*CLUSTERS, "time") if n in votes.details and votes.details[n].nunique() > 1}


def dependence(
    votes: Comparisons, contest: Ints, swapped: Bools, chances: Floats, names: Collection[str]
) -> dict[str, float]:
    """For those of `names` on which the votes depend: how much too narrow that makes intervals.

    This is the score test of a variance, against votes simulated with a fixed seed. `contest` and
    `swapped` place each row among the fit's `chances`, which are by contest and outcome.
    """
    found, sides = dict[str, float](), np.empty((2, len(chances)), np.int64)
    sides[:, contest] = np.where(swapped, [votes.b, votes.a], [votes.a, votes.b])
    parts = {n: [votes.details[n].cat.codes.to_numpy(np.int64)] for n in CLUSTERS if n in names}
    if "time" in names:
        share = pd.Series(votes.times("")).rank(method="min").to_numpy() / (len(votes.a) + 1)
        parts["time"] = [(share * blocks).astype(np.int64) for blocks in (4, 20)]
    counts = np.where(swapped[:, None], votes.counts[:, [1, 0, 2]], votes.counts)
    if counts.dtype.kind == "f":
        # A row with a survey's weight is one vote. Halves that stand for ties are rounded.
        single = (counts > 0).sum(axis=1, keepdims=True) == 1
        counts = np.where(single, counts > 0, counts.round()).astype(np.int64)
    for name, clusterings in parts.items():
        for cluster in (each for each in clusterings if each.any()):
            z, inflation = _test(contest, sides, chances, counts, cluster)
            if z > _LEAST[name][0] and inflation > _LEAST[name][1]:
                found[name] = max(found.get(name, 1), float(np.sqrt(inflation)))
    if "time" in found:
        lead = np.where(swapped, -1, 1) * (chances[contest, 0] - chances[contest, 1])
        miss = votes.counts[:, 0] - votes.counts[:, 1] - votes.counts.sum(axis=1) * lead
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
    cluster, rng = votes.cluster_codes(name, ""), np.random.default_rng(0)
    if pd.Series(periods[0]).groupby(cluster).nunique().median() > 2:
        return False
    signs = rng.choice([-1.0, 1.0], (cluster.max() + 1, 50))
    by_cluster = sparse.csr_array((miss, (np.arange(len(miss)), cluster)))
    for period in periods:
        cells = Cells.of(votes.a, votes.b, period)
        sums = _signed(cells.a, cells.b) @ by_cluster
        flipped, size = pd.DataFrame(sums @ signs), np.bincount(np.append(cells.a, cells.b))
        # The fit took out each item's total miss, as it would with any signs.
        share = size / np.bincount(cells.item, size)[cells.item]
        flipped -= flipped.groupby(cells.item).transform("sum").mul(share, axis=0)
        seen, null = np.sum(sums.sum(axis=1) ** 2), (flipped**2).sum().to_numpy()
        least_z, least_ratio = _LEAST["time"]
        if seen > max(null.mean() + least_z * null.std(), least_ratio * null.mean()):
            return False
    return True


def fitted_chances(spec: PairwiseSpec, estimate: xr.Dataset) -> tuple[Ints, Bools, Floats]:
    """What `dependence` takes, for the built-in link."""
    terms = [np.ravel(estimate[name]) for name in (ORDER_EFFECT, "coefficient") if name in estimate]
    scaled = np.resize(np.concatenate([*terms, 0 * spec.units]), len(spec.units)) * spec.units
    own = estimate["strength"].values - spec.item_design @ scaled
    gap = own[spec.a] - own[spec.b] + spec.design @ scaled
    gap *= estimate["discrimination"].values[spec.rater] if spec.n_raters else 1
    if spec.grades:
        chances = spec.grades.chances(gap, estimate["cut_step"].values) @ spec.grades.sides
        return spec.contest, spec.swapped, chances
    # With ties as half wins, Davidson's model still serves to simulate them.
    tied = min(spec.votes.n_ties / spec.votes.n_votes, 0.99)
    fit = gap / (1 - tied), 2 * tied / (1 - tied)
    if "tie" in estimate and not estimate["tie"].ndim:
        fit = gap, float(estimate["tie"])
    return spec.contest, spec.swapped, outcome_probabilities(*fit).T


def _test(
    contest: Ints, sides: Ints, chances: Floats, counts: Ints, cluster: Ints
) -> tuple[float, float]:
    size, rng = cluster.max() + 1, np.random.default_rng(0)
    keys, row = np.unique(contest * size + cluster, return_inverse=True)
    contest, counts = keys // size, np.column_stack([np.bincount(row, own) for own in counts.T])
    (a, b), chances = sides[:, contest], chances[contest]
    total = counts.sum(axis=1).astype(np.int64)
    misses = np.array([1, -1, 0]) - (chances[:, :1] - chances[:, 1:2])
    variance, cells = total * (chances * misses**2).sum(axis=1), Cells.of(a, b, keys % size)
    by_item, by_cell = _signed(a, b), _signed(cells.a, cells.b)
    information = abs(by_item) @ variance + 1e-300
    among_items, on_cells = (each @ (by_item * variance).T for each in (by_item, by_cell))

    def excess(miss: Floats, squares: Floats) -> Floats:
        """By column, the products of the misses of different votes in one cell."""
        slope, moved = by_item @ miss, np.zeros((len(information), miss.shape[1]))
        # What a refit of the strengths would absorb is taken out.
        for _ in range(4):
            moved += 0.6 * (slope - among_items @ moved) / information[:, None]
        left = by_cell @ miss - on_cells @ moved
        return np.asarray(np.einsum("cs,cs->s", left, left) - 2 * squares)

    count = int(np.clip(1e6 / len(total), 20, 200))
    sizes = map(len, np.array_split(range(count), min(count * len(total) // _BATCH + 1, count)))
    null = np.hstack([excess(*_simulated(total, chances, misses, each, rng)) for each in sizes])
    seen = (counts * misses).sum(axis=1, keepdims=True), np.sum(counts * misses**2)
    beyond = excess(*seen)[0] - np.mean(null)
    # With few clusters, the strengths absorb a part of each one's departure.
    inflation = 1 + beyond / (2 * variance.sum() * (1 - 1 / size))
    return float(beyond / (np.std(null, ddof=1) + 1e-9)), float(inflation)


def _simulated(
    total: Ints, chances: Floats, misses: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The summed misses by row and simulation, and each simulation's sum of their squares."""
    # Most rows hold one vote, for which a uniform number is much quicker than a multinomial.
    level, many = rng.random((len(total), count)), total != 1
    miss = misses[:, 2:] + (level < chances[:, :1]) - (level > 1 - chances[:, 1:2])
    miss[many] = 0
    squares = np.einsum("rs,rs->s", miss, miss)
    drawn = rng.multinomial(total[many], chances[many], (count, many.sum()))
    miss[many] = np.einsum("sro,ro->rs", drawn, misses[many])
    return miss, squares + np.einsum("sro,ro->s", drawn, misses[many] ** 2)


def _signed(a: Ints, b: Ints) -> sparse.csr_array:
    rows = np.tile(np.arange(len(a)), 2)
    return sparse.csr_array((np.repeat([1.0, -1.0], len(a)), (np.append(a, b), rows)))
