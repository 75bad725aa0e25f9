"""Laplace's method on ballots: their terms, their likelihood for Newton's steps, and its peaks.

A ballot ranks cells. A cell is an item, or with tastes an item as one rater sees it.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from rankdepth import limits
from rankdepth.arrays import Floats, Ints
from rankdepth.data.ballots import Ballots
from rankdepth.data.lineups import Lineups
from rankdepth.errors import InputError
from rankdepth.inference.priors import Priors
from rankdepth.inference.sparse import Design
from rankdepth.models.plackett_luce.derivatives import Likelihood
from rankdepth.models.ratings import terms
from rankdepth.models.ratings.marginal import (
    Contributions,
    once_for_each_item,
    reweighting,
    to_leave_out,
)
from rankdepth.models.ratings.newton import Expansion, Noise, Peak, find_peak
from rankdepth.models.ratings.structure import Cells

#: A block holds whole raters, and about so many cells.
_BLOCK = 64
#: Slopes are averaged over so many opposite pairs of points.
_PAIRS = 3
#: Where every variance is this small, they need no averaging.
_SURE = 0.002


@dataclass(frozen=True)
class Raters:
    """A cell for each rater and each item that they were offered."""

    ballots: Ballots
    #: By ballot, its rater's place in `labels`.
    rater: Ints
    labels: pd.Index
    #: By cell, sorted by rater.
    cell_rater: Ints
    cell_item: Ints
    #: The same ballots, with cells in the place of items.
    of_cells: Ballots

    @classmethod
    def of(cls, ballots: Ballots) -> "Raters":
        """Those of ballots that name two or more raters."""
        rater, labels = pd.factorize(ballots.details.get("rater", pd.Series([0])))
        if len(labels) < 2:
            raise InputError("Tastes need two or more raters. Name their column with --rater.")
        n = len(ballots.items)
        keys, cell = np.unique(np.repeat(rater, ballots.size) * n + ballots.item, False, True)
        limits.check_limit("tastes", len(keys), limits.SPARSE_EFFECTS, "Use a sample of raters.")
        of_cells = replace(ballots, items=pd.RangeIndex(len(keys)), item=cell)
        return cls(ballots, rater, labels, keys // n, keys % n, of_cells)

    @property
    def constants(self) -> xr.Dataset:
        """What gives the cells their meaning in a saved file."""
        by_cell = {"rater_cell_item": self.cell_item, "rater_cell_cluster": self.cell_rater}
        return xr.Dataset({name: ("rater_cell", values) for name, values in by_cell.items()})

    @cached_property
    def blocks(self) -> list[tuple[slice, Likelihood]]:
        """Each block's cells, and the likelihood of its ballots."""
        block = np.searchsorted(self.cell_rater, np.arange(len(self.labels))) // _BLOCK
        by_ballot, by_cell = block[self.rater], block[self.cell_rater]
        rows = pd.Series(by_ballot).groupby(by_ballot).indices
        return [
            (slice(*np.searchsorted(by_cell, [i, i + 1])), Likelihood(self.of_cells.rows(own)))
            for i, own in rows.items()
        ]

    def weighed_equally(self) -> Ballots:
        """The ballots of a marginal fit. A ballot's own weight stays."""
        cells, weight = self.of_cells.item, self.ballots.weight
        offers = np.bincount(cells, np.repeat(weight > 0, self.ballots.size))
        return replace(
            self.ballots, weight=weight * once_for_each_item(self.cell_rater, offers)[self.rater]
        )


def ballot_terms(n_items: int, raters: Raters | None) -> terms.Terms:
    """The terms whose "gap" is each cell's strength."""

    def alone(members: Ints) -> Lineups:
        return Lineups(members[:, None], np.ones((len(members), 1)))

    if raters is None:
        return terms.Terms((terms.strengths(alone(np.arange(n_items)), n_items, "strength"),))
    cells = Cells(raters.cell_item, raters.cell_rater, alone(np.arange(len(raters.cell_item))))
    shared = terms.strengths(alone(raters.cell_item), n_items, "strength")
    return terms.Terms((shared, terms.tastes("rater", cells)))


class BallotLikelihood:
    """That of some ballots, with or without their raters' tastes, as `find_peak` takes it."""

    link_priors: tuple[str, ...] = ()
    link_start = np.zeros(0)

    def __init__(self, ballots: Ballots, raters: Raters | None = None) -> None:
        self.terms = ballot_terms(len(ballots.items), raters)
        self.blocks = raters.blocks if raters else [(slice(None), Likelihood(ballots))]
        # The points are fixed, so that a fit's seed moves only its draws.
        normal = np.random.default_rng(0).normal(size=(_PAIRS, len(self.terms.design.values)))
        self.points = np.vstack([normal, -normal]) / np.sqrt(np.mean(normal**2, axis=0))

    def expand(self, effects: Floats, variance: Floats, link: Floats) -> Expansion:
        """The slope and the information at these effects, averaged over their variance."""
        design = self.terms.design
        cells = design.times(effects)[None]
        unsure = design.squared.times(variance)
        cells = cells + self.points * np.sqrt(unsure) if unsure.max() > _SURE else cells
        slopes, blocks = zip(*(own.mean_at(cells[:, at]) for at, own in self.blocks), strict=True)
        slope = design.gather(np.concatenate(slopes)[:, None])[:, 0]
        information = _by_pair(design, blocks) if self.terms.varies else blocks[0]
        return Expansion(slope, information, link, np.zeros((0, 0)), np.zeros((len(slope), 0)))


def _by_pair(design: Design, blocks: tuple[Floats, ...]) -> tuple[Design, Floats]:
    """Ballots tell only differences, so their information is that of contests between cells."""
    pairs = sparse.block_diag([sparse.coo_array(np.triu(-own, 1)) for own in blocks], "coo")
    first, second = design.rows(pairs.row), design.rows(pairs.col)
    columns = np.hstack([first.columns, second.columns])
    between = Design(columns, np.hstack([first.values, -second.values]), design.size)
    return between, np.maximum(pairs.data, 0)


def posterior_peak(ballots: Ballots, priors: Priors | None, raters: Raters | None = None) -> Peak:
    """The peak of the posterior, or with no priors that of the likelihood."""
    return find_peak(BallotLikelihood(ballots, raters), priors)


def sound_peak(raters: Raters, priors: Priors) -> tuple[Peak, Noise | None]:
    """The peak with tastes. If they prove too strong: the marginal one, and its noise."""
    too_strong = partial(to_leave_out, counts={"rater": len(raters.labels)})
    peak = find_peak(BallotLikelihood(raters.ballots, raters), priors, give_up=too_strong)
    if not too_strong(peak):
        return peak, None
    peak, contributions = marginal_peak(raters, priors)
    return peak, reweighting([contributions])


def marginal_peak(raters: Raters, priors: Priors) -> tuple[Peak, Contributions]:
    """The peak without tastes, at which raters weigh equally, and what each one adds to it."""
    weighed = raters.weighed_equally()
    for _ in range(2):
        own = Raters.of(weighed)
        peak = posterior_peak(weighed, priors)
        cells = peak.effects[None, own.cell_item]
        where = (own.cell_item, own.cell_rater)
        slopes, blocks = zip(*(each.mean_at(cells[:, at]) for at, each in own.blocks), strict=True)
        by_cell = np.concatenate(slopes), np.concatenate([np.diag(each) for each in blocks])
        found = Contributions(*(sparse.csr_array((each, where)) for each in by_cell))
        weighed = replace(weighed, weight=weighed.weight * found.worth(slice(None)))
    return peak, found
