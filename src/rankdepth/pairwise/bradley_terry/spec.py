"""The Bradley–Terry model's data, options and priors, shared by all ways of fitting it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankdepth import limits
from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.files.cells import read_finite
from rankdepth.data.files.tables import frame_table
from rankdepth.errors import InputError, check_kind, listing
from rankdepth.inference.priors import PriorOverrides, Priors, log_normal, normal, resolve_priors

BRADLEY_TERRY_PRIORS: Priors = {
    "scale": log_normal(0.0, 0.75),
    "tie": log_normal(-0.5, 1.5),
    "order_effect": normal(0.0, 1.0),
    "coefficient": normal(0.0, 1.0),
    "rater_spread": log_normal(-1.0, 0.75),
}
ORDER_EFFECT = "order_effect"


@dataclass(frozen=True)
class PairwiseSpec:
    """Distinct contests with their counts. Rows with equal predictors are pooled.

    `a` is the earlier of the two items, so a row's sides may be swapped. Its terms then change
    sign. `counts` has the wins of `a`, those of `b`, and the ties.
    """

    n_items: int
    n_raters: int
    a: Ints
    b: Ints
    rater: Ints
    counts: Floats
    #: By row and term: the order effect, then the contest's covariates, then the items'.
    design: Floats
    terms: tuple[str, ...]
    #: What each term was divided by, so that one prior suits any unit.
    units: Floats
    #: By item and term, the part of a strength that each coefficient explains.
    item_design: Floats
    ties: bool
    priors: Priors
    votes: Comparisons
    #: For each row of the votes: its contest, and whether its sides are swapped there.
    contest: Ints
    swapped: Bools

    @property
    def coords(self) -> dict[str, Any]:
        """The labels of the dimensions, for `pm.Model`."""
        coords = {"item": list(self.votes.items), "contest": range(len(self.a))}
        coords |= {"outcome": ["a", "b", "tie"][: 2 + self.ties]}
        coords |= {"term": list(self.terms)} if self.terms else {}
        return coords | ({"rater": list(self.votes.raters)} if self.n_raters else {})

    @property
    def term_priors(self) -> list[str]:
        """The name of each term's prior."""
        return [ORDER_EFFECT if term == ORDER_EFFECT else "coefficient" for term in self.terms]

    @cached_property
    def layout(self) -> dict[str, slice]:
        """Where each effect sits in a vector of all. Raters' are their discriminations minus 1."""
        sizes = {
            "item": self.n_items,
            "term": len(self.terms),
            "tie": int(self.ties),
            "rater": self.n_raters,
        }
        stops = np.cumsum(list(sizes.values())).tolist()
        return {
            name: slice(stop - sizes[name], stop) for name, stop in zip(sizes, stops, strict=True)
        }

    @property
    def fixed_priors(self) -> Floats:
        """The mean and standard deviation of each term's prior, and of the log tie parameter's."""
        rows = [
            [self.priors[name]["mu"], self.priors[name]["sigma"]]
            for name in self.term_priors + ["tie"] * self.ties
        ]
        return np.reshape(rows, (-1, 2)).astype(float)


def pairwise_spec(
    votes: Comparisons,
    order_effect: bool,
    rater_effects: bool,
    covariates: Sequence[str] | None,
    item_covariates: pd.DataFrame | None,
    priors: PriorOverrides,
    check_terms: bool = True,
) -> PairwiseSpec:
    """Check the options that `bradley_terry` and `build_bradley_terry_model` share."""
    check_kind(votes, Comparisons, "Comparisons.from_frame or read_comparisons")
    n_raters = len(votes.raters) * bool(rater_effects)
    rater = votes.rater_codes("rater_effects") if rater_effects else np.zeros_like(votes.a)
    advice = "Use elo, or keep the items and raters with the most votes."
    limits.check_limit(
        "items and raters", len(votes.items) + n_raters, limits.BRADLEY_TERRY_EFFECTS, advice
    )
    contest = contest_terms(votes, order_effect, covariates)
    traits = _item_traits(votes, item_covariates)
    terms = (*contest.columns, *traits.columns)
    if len(set(terms)) < len(terms):
        raise InputError(f"The covariates need different names; got {listing(terms)}.")
    sizes = votes.counts.sum(axis=1)
    units = np.append(np.sqrt(sizes @ contest.to_numpy() ** 2 / sizes.sum()), traits.std(ddof=0))
    if check_terms and not units.all():
        raise InputError(
            f"{terms[units.argmin()]!r} never differs between two sides, so it has no "
            "effect to learn."
        )
    units[: bool(order_effect)] = units[units == 0] = 1

    swap = votes.a > votes.b
    keys = [np.minimum(votes.a, votes.b), np.maximum(votes.a, votes.b), rater]
    keys += [np.where(swap, -values, values) + 0.0 for _, values in contest.items()]
    row = np.zeros_like(votes.a)
    for key in keys:
        codes, values = pd.factorize(key, sort=True)
        row = pd.factorize(row * len(values) + codes, sort=True)[0]
    first = np.empty(row.max() + 1, np.int64)
    first[row] = np.arange(len(row))
    wins, losses, ties = votes.counts.T
    outcomes = (np.where(swap, losses, wins), np.where(swap, wins, losses), ties)
    counts = np.column_stack([np.bincount(row, each) for each in outcomes])
    a, b, rater, *own = (key[first] for key in keys)

    item_design = np.hstack([np.zeros((len(traits), len(own))), traits - traits.mean()]) / units
    design = item_design[a] - item_design[b]
    design[:, : len(own)] = np.reshape(own, (len(own), len(a))).T / units[: len(own)]
    resolved = resolve_priors(BRADLEY_TERRY_PRIORS, priors)
    return PairwiseSpec(
        len(votes.items), n_raters, a, b, rater, counts, design, terms, units, item_design,
        votes.n_ties > 0, resolved, votes, row, swap,
    )  # fmt: skip


def contest_terms(votes: Comparisons, order_effect: bool, covariates: Any) -> pd.DataFrame:
    """By row, the predictors that belong to the contest."""
    names = list(votes.covariates) if covariates is None else np.ravel(covariates).tolist()
    if unknown := [name for name in names if name not in votes.covariates]:
        raise InputError(
            f"The votes were read without the covariate {listing(unknown)}. Name it there, with "
            "covariates=."
        )
    terms = votes.covariates[names].astype(float)
    if ORDER_EFFECT in names:
        raise InputError(f"A covariate cannot be called {ORDER_EFFECT!r}.")
    if order_effect and not votes.sided:
        raise InputError(
            "An order effect needs to know which side came first, and winners and losers do not "
            "say. Give the two sides as --a and --b, with an outcome, scores or counts."
        )
    if order_effect:
        terms.insert(0, ORDER_EFFECT, 1.0 - votes.details.get("neutral", 0))
    return terms


def _item_traits(votes: Comparisons, frame: pd.DataFrame | None) -> pd.DataFrame:
    if frame is None:
        return pd.DataFrame(index=range(len(votes.items)), dtype=float)
    table, labels = frame_table(frame), frame.index.map(str)
    if labels.has_duplicates:
        raise InputError(f"The item covariates repeat {listing(labels[labels.duplicated()])}.")
    rows = labels.get_indexer(votes.items.map(str))
    if (rows < 0).any():
        raise InputError(f"The item covariates have no row for {listing(votes.items[rows < 0])}.")
    return pd.DataFrame(
        {str(name): read_finite(table, cells.iloc[rows]) for name, cells in frame.items()}
    )
