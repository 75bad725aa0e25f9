"""The replicability model's data and priors."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from rankdepth import limits
from rankdepth.arrays import Floats, Ints
from rankdepth.classical.overlap.counts import Spans, deepest, shared_by_depth
from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.errors import InputError
from rankdepth.inference.priors import PriorOverrides, Priors, log_normal, resolve_priors

#: Sizes are in standard deviations of the background.
REPLICABILITY_PRIORS: Priors = {
    "odds": log_normal(-4.0, 2.0),
    "effect": log_normal(0.7, 0.5),
    "asymmetry": log_normal(0.0, 0.25),
    "effect_spread": log_normal(-1.0, 0.4),
    "heterogeneity": log_normal(-2.6, 0.6),
    "outlier_odds": log_normal(-4.0, 1.0),
    "loading": log_normal(0.0, 0.5),
    "correlation_odds": log_normal(-2.5, 1.5),
    "own_odds": log_normal(-6.0, 1.5),
}
#: The dimensions of the variables that have any.
DIMS = {
    "odds": ("kind",),
    "loading": ("list",),
    "correlation_odds": ("background",),
    "own_odds": ("list", "side"),
}
KINDS = ("top", "bottom", "opposed")
#: The fewest items, and the fewest that a list ranks, from which anything can be learned.
LEAST_ITEMS = 100
LEAST_RANKED = 20
#: The greatest correlation that the grid of the shared background can follow.
MOST_CORRELATION = 0.97
#: The grid of ranks has so many edges on each side of the middle, from about this rank on.
_EDGES_A_SIDE = 7
_FIRST_EDGE = 8
#: Tops that share this much are far from the boundary between real items and the rest.
_SURE = 0.75


@dataclass(frozen=True, eq=False)
class ReplicabilitySpec:
    """The lists, with the items counted in bins of rank that widen from both ends."""

    rankings: Rankings
    priors: Priors
    #: Which of `KINDS` of item there may be.
    present: tuple[bool, bool, bool]
    #: Whether the counts are arguments, for compiling.
    template: bool = False
    #: Whether an item may have an effect in one list alone.
    own_effects: bool = True

    @property
    def pairs(self) -> Ints:
        """The rows of each two lists."""
        return np.array(list(combinations(range(len(self.rankings.names)), 2)))

    @property
    def weight(self) -> float:
        """What a pair's log-likelihood counts for, so that each list counts once over all."""
        return 1 / (len(self.rankings.names) - 1)

    @cached_property
    def edges(self) -> Ints:
        """By list, the number of items above each edge between two bins."""
        return self.edges_at(_FIRST_EDGE, _EDGES_A_SIDE)

    def edges_at(self, first: int, a_side: int) -> Ints:
        """Edges that split no tie, and lie closest at the two ends. Some may repeat."""
        n = self.rankings.n_items
        edges = []
        top, bottom = np.maximum(self._sure, first)
        for ahead, n_ranked in zip(self.rankings.ahead, self.rankings.n_ranked, strict=True):
            if n_ranked > n / 2:
                lower = n - np.geomspace(n / 2, bottom, a_side + 1)[1:]
                wanted = np.append(np.geomspace(top, n / 2, a_side + 1), lower)
            else:
                wanted = np.geomspace(top, n_ranked, 2 * a_side + 1)
            allowed = np.union1d(ahead[ahead > 0], [n_ranked])
            edges.append(allowed[np.searchsorted((allowed[1:] + allowed[:-1]) / 2, wanted)])
        return np.array(edges)

    @cached_property
    def _sure(self) -> list[int]:
        """At each end, half the depth to which most items are shared. That half is one bin.

        The order of the surest items says nothing of which are real, and fitting it would bend the
        model where it matters.
        """
        lists = self.rankings
        found = [0, 0]
        most = min(deepest(lists), lists.n_items // 4)
        spans = [Spans.of(lists, row) for row in range(len(lists.names))]
        for end in range(1 if lists.partial else 2):
            shared = np.max([shared_by_depth(spans[a], spans[b], most) for a, b in self.pairs], 0)
            found[end] = (
                np.flatnonzero(np.append(0, shared) >= _SURE * np.arange(most + 1))[-1] // 2
            )
            spans = [each.reversed(lists.n_items) for each in spans]
        return found

    @property
    def shares(self) -> Floats:
        """By list, the share of the items above each edge between two bins."""
        return self.edges / self.rankings.n_items

    @cached_property
    def counts(self) -> Ints:
        """The items by pair of lists, bin of the first and bin of the second."""
        bins, items = binned(self.rankings, self.edges)
        size = self.edges.shape[1] + 1
        cells = [np.bincount(bins[a] * size + bins[b], items, size**2) for a, b in self.pairs]
        return np.reshape(cells, (-1, size, size)).astype(np.int64)

    @cached_property
    def correlation(self) -> float:
        """The greatest correlation between two lists' normal scores."""
        bounds = np.pad(self.shares, ((0, 0), (1, 1)), constant_values=(0, 1))
        bins, items = binned(self.rankings, self.edges)
        scores = np.take_along_axis(special.ndtri((bounds[:, 1:] + bounds[:, :-1]) / 2), bins, 1)
        covariance = np.cov(scores, fweights=items)
        sd = np.sqrt(np.diag(covariance))
        return float((covariance / np.outer(sd, sd))[tuple(self.pairs.T)].max())

    @cached_property
    def factor(self) -> Floats:
        """The grid of the shared background. A high correlation needs a fine one."""
        bound = max(self.correlation, 0.8 * self.rankings.partial)
        step = min(np.sqrt(1 - min(bound, MOST_CORRELATION)), 0.8)
        # With the 30 nodes of the effects, these few sizes fill the processor's vectors.
        return np.linspace(-5, 5, next((n for n in (18, 26, 42) if n - 1 >= 10 / step), 58))

    @cached_property
    def by_factor(self) -> Floats:
        """The weights of a standard normal on that grid."""
        return np.asarray(special.softmax(-(self.factor**2) / 2))

    @property
    def arrays(self) -> dict[str, Any]:
        """The model's arguments."""
        data: dict[str, Any] = {"present": np.array(self.present, float), "edge_share": self.shares}
        data |= {"own_effects": float(self.own_effects)}
        return data | {"n_items": float(self.rankings.n_items), "cell_items": self.counts}

    @property
    def coords(self) -> dict[str, Any]:
        """The labels of the dimensions, for `pm.Model`. Two lists have only one correlation."""
        names = self.rankings.names
        bins = range(self.edges.shape[1] + 1)
        return {
            "list": list(names),
            "background": list(names) if len(names) > 2 else ["both"],
            "kind": list(KINDS),
            "side": list(KINDS[:2]),
            "pair": [f"{names[a]} | {names[b]}" for a, b in self.pairs],
            "first_bin": bins,
            "second_bin": bins,
        }

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each variable's shape."""
        coords = self.coords
        return {name: tuple(len(coords[d]) for d in DIMS.get(name, ())) for name in self.priors}


def rank_cells(rankings: Rankings, *, priors: PriorOverrides = None) -> ReplicabilitySpec:
    """Count the items in bins of rank, for a replicability model of your own.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists.
    priors : mapping or path, optional
        Changes to the default priors.

    Returns
    -------
    ReplicabilitySpec
        It has the `counts` by pair of lists and their two bins, and `coords` for `pm.Model`.

    Examples
    --------
    >>> import rankdepth as rd
    >>> int(rank_cells(rd.simulate.effects(500, 50).data).counts.sum())
    500
    """
    check_rankings(rankings)
    advice = "Analyse them in groups."
    limits.check_limit("lists", len(rankings.names), limits.REPLICABILITY_LISTS, advice)
    if rankings.n_items < LEAST_ITEMS or min(rankings.n_ranked) < LEAST_RANKED:
        raise InputError(
            f"Too few items to learn which replicate: there are {rankings.n_items:,}, and one list "
            f"ranks {min(rankings.n_ranked):,}. At least {LEAST_ITEMS} are needed, with "
            f"{LEAST_RANKED} ranked in each list. `overlap` counts the shared ones."
        )
    whole = not rankings.partial
    resolved = resolve_priors(REPLICABILITY_PRIORS, priors)
    return ReplicabilitySpec(rankings, resolved, (True, whole, whole))


def binned(rankings: Rankings, edges: Ints) -> tuple[Ints, Ints]:
    """Bins by list and item, and how many items each stands for. The last are the unlisted."""
    ahead = np.column_stack([rankings.ahead, rankings.n_ranked])
    bins = [np.searchsorted(own, row, "right") for own, row in zip(edges, ahead, strict=True)]
    listed = len(rankings.items)
    return np.array(bins), np.append(np.ones(listed, np.int64), rankings.n_items - listed)
