"""Tell a rater with a steady taste of their own from one who votes at random."""

import numpy as np
from scipy.sparse import coo_array, csgraph

from rankdepth.arrays import Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.lineups import Lineups
from rankdepth.models.ratings.structure import Cells


def contradictions(votes: Comparisons) -> Ints:
    """By rater, the decided votes that lie on a cycle of that rater's own votes."""
    rater = votes.rater_codes("")
    cells = Cells.of(Lineups.of(votes.teams.a, votes.teams.b), rater)
    a, b = cells.lineups.members.T
    won, lost, _ = (votes.counts > 0).T
    edges = np.append(a[won], b[lost]), np.append(b[won], a[lost])
    graph = coo_array((np.ones(len(edges[0]), bool), edges), (len(cells.item),) * 2)
    group = csgraph.connected_components(graph, connection="strong")[1]
    cyclic = (group[a] == group[b]) * votes.counts[:, :2].sum(axis=1)
    return np.bincount(rater, cyclic).round().astype(np.int64)


def is_steady(votes: Comparisons, rater: int, contradicted: int) -> bool:
    """Whether a rater had room for contradictions and has none, or is far steadier than a coin."""
    own = (votes.rater_codes("") == rater) & votes.counts[:, :2].any(axis=1)
    wins, losses = np.ceil(votes.counts[own, :2].T).astype(np.int64)
    sides = np.append(votes.teams.a[own], votes.teams.b[own])
    total = wins + losses
    if not contradicted:
        return bool(total.sum() > len(set(sides)))
    played = np.maximum(np.bincount(sides, np.tile(total, 2)), 1)

    def spread(lead: Ints) -> float:
        return float(np.sum(np.bincount(sides, np.append(lead, -lead)) ** 2 / played))

    coins = np.random.default_rng(0).binomial(total, 0.5, (200, len(total)))
    return spread(wins - losses) > max(spread(2 * each - total) for each in coins)
