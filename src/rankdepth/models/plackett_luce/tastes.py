"""Raters' own tastes on ballots: their cells, and Laplace's method for a model that has them.

A rater ranks by strength plus a taste for each item, which is normal with a learned scale. Given
the strengths the raters are independent, so their tastes are solved for in small blocks. As for
votes, slopes are averaged over what is unsure of the tastes, and scales follow MacKay's updates.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import linalg

from rankdepth import limits
from rankdepth.arrays import Floats, Ints
from rankdepth.data.ballots import Ballots
from rankdepth.errors import InputError
from rankdepth.inference.priors import Priors
from rankdepth.models.bradley_terry.laplace import scale_mode
from rankdepth.models.bradley_terry.sparse_laplace import RUNAWAY_TASTE
from rankdepth.models.plackett_luce.peak import Likelihood, Peak, posterior_peak

#: A block holds whole raters, and about so many cells.
_BLOCK = 64
#: Slopes are averaged over so many opposite pairs of points.
_PAIRS = 3


@dataclass(frozen=True)
class Tastes:
    """A cell for each rater and each item that they were offered."""

    ballots: Ballots
    #: By ballot, its rater's place in `raters`.
    rater: Ints
    raters: pd.Index
    #: By cell, sorted by rater.
    cell_rater: Ints
    cell_item: Ints
    #: The same ballots, with cells in the place of items.
    of_cells: Ballots

    @classmethod
    def of(cls, ballots: Ballots) -> "Tastes":
        """Those of ballots that name two or more raters."""
        rater, raters = pd.factorize(ballots.details.get("rater", pd.Series([0])))
        if len(raters) < 2:
            raise InputError("Tastes need two or more raters. Name their column with --rater.")
        n = len(ballots.items)
        keys, cell = np.unique(np.repeat(rater, ballots.size) * n + ballots.item, False, True)
        limits.check_limit("tastes", len(keys), limits.SPARSE_EFFECTS, "Use a sample of raters.")
        of_cells = replace(ballots, items=pd.RangeIndex(len(keys)), item=cell)
        return cls(ballots, rater, raters, keys // n, keys % n, of_cells)

    @property
    def constants(self) -> xr.Dataset:
        """What gives the cells their meaning in a saved file."""
        by_cell = {"rater_cell_item": self.cell_item, "rater_cell_cluster": self.cell_rater}
        return xr.Dataset({name: ("rater_cell", values) for name, values in by_cell.items()})

    @cached_property
    def blocks(self) -> list[tuple[slice, Likelihood]]:
        """Each block's cells, and the likelihood of its ballots."""
        block = np.searchsorted(self.cell_rater, np.arange(len(self.raters))) // _BLOCK
        by_ballot, by_cell = block[self.rater], block[self.cell_rater]
        rows = pd.Series(by_ballot).groupby(by_ballot).indices
        return [
            (slice(*np.searchsorted(by_cell, [i, i + 1])), Likelihood(self.of_cells.rows(own)))
            for i, own in rows.items()
        ]


class _Solved(NamedTuple):
    """One block at given strengths: its tastes' step, and how they answer a step in those."""

    covariance: Floats
    step: Floats
    pull: Floats


class TastePeak(NamedTuple):
    """A normal approximation to the strengths and the tastes."""

    peak: Peak
    taste: Floats
    sd: float
    blocks: list[_Solved]
    #: The standard error of the log of `sd`.
    error: float
    settled: bool

    def draw_tastes(self, tastes: Tastes, strength: Floats, rng: np.random.Generator) -> Floats:
        """For each draw of the strengths along the last axis, a draw of the tastes."""
        moved, parts = (strength - self.peak.strength)[..., tastes.cell_item], []
        for (cells, _), own in zip(tastes.blocks, self.blocks, strict=True):
            noise = rng.normal(size=moved[..., cells].shape) @ linalg.cholesky(own.covariance)
            parts.append(self.taste[cells] - moved[..., cells] @ own.pull.T + noise)
        return np.concatenate(parts, axis=-1)


def taste_peak(tastes: Tastes, priors: Priors) -> TastePeak:
    """Take Newton's steps for the effects and MacKay's for the scales, until both settle."""
    plain, item = posterior_peak(tastes.ballots, priors["scale"]), tastes.cell_item
    strength, scale, sd = plain.strength, plain.scale, float(np.exp(priors["taste"]["mu"]))
    n, taste, blocks = len(strength), np.zeros(len(item)), list[_Solved]()
    # The points are fixed, so that a fit's seed moves only its draws.
    normal = np.random.default_rng(0).normal(size=(_PAIRS, len(item)))
    normal /= np.sqrt(np.mean(normal**2, axis=0))
    for _ in range(300):
        # The ones hold the strengths' mean at zero.
        information = np.eye(n) / scale**2 + 1
        slope, before, blocks = -information @ strength, blocks, []
        for i, (cells, likelihood) in enumerate(tastes.blocks):
            root = linalg.cholesky(before[i].covariance) if before else None
            spread = np.zeros((1, 1)) if root is None else normal[:, cells] @ root
            own_slope, own = _averaged(likelihood, strength[item[cells]] + taste[cells], spread)
            covariance = np.linalg.inv(own + np.eye(len(own)) / sd**2)
            own_step = covariance @ (own_slope - taste[cells] / sd**2)
            blocks.append(_Solved(covariance, own_step, pull := covariance @ own))
            np.add.at(slope, item[cells], own_slope - own @ own_step)
            np.add.at(information, (item[cells, None], item[cells]), pull / sd**2)
        factor = linalg.cholesky(information)
        step, peak = linalg.cho_solve((factor, False), slope), Peak.of(strength, factor, scale, 0)
        paired = [(item[cells], own) for (cells, _), own in zip(tastes.blocks, blocks, strict=True)]
        taste_step = np.concatenate([own.step - own.pull @ step[at] for at, own in paired])
        strength, taste = strength + np.clip(step, -1, 1), taste + np.clip(taste_step, -1, 1)

        unsure = [
            np.diag(x.covariance) + ((x.pull @ peak.root[at]) ** 2).sum(1) for at, x in paired
        ]
        informed, of_items = (
            1 - np.concatenate(unsure) / sd**2,
            n - 1 - np.sum(peak.root**2) / scale**2,
        )
        found = (
            scale_mode(strength @ strength, max(of_items, 0), priors["scale"]),
            scale_mode(taste @ taste, max(informed.sum(), 0), priors["taste"]),
        )
        changes = np.clip(np.log(found) - np.log([scale, sd]), -0.3, 0.3)
        moves = np.abs([*changes, *step, np.sqrt(np.mean(taste_step**2))])
        if (settled := bool(before) and moves.max() < 2e-3) or sd > 2 * RUNAWAY_TASTE:
            break
        scale, sd = np.exp(changes) * [scale, sd]
    error = float(2 * informed @ informed + priors["taste"]["sigma"] ** -2) ** -0.5
    return TastePeak(peak._replace(strength=strength), taste, sd, blocks, error, settled)


def _averaged(likelihood: Likelihood, centre: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """The mean gradient and information at the centre plus and minus each row of `spread`."""
    _, slopes, informations = zip(
        *map(likelihood.at, centre + np.vstack([spread, -spread])), strict=True
    )
    return np.mean(slopes, axis=0), np.mean(informations, axis=0)
