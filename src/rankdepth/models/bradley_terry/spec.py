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
from rankdepth.data.covariates import covariate_columns
from rankdepth.errors import InputError, as_list, check_choice, check_flag, check_kind, listing
from rankdepth.findings import Finding
from rankdepth.inference.arguments import like_size, padded
from rankdepth.inference.effects import effect_arrays
from rankdepth.inference.priors import PriorOverrides, Priors, log_normal, normal, resolve_priors
from rankdepth.models.bradley_terry.ordered import Grades
from rankdepth.models.ratings.structure import (
    CLUSTERS,
    Cells,
    Path,
    periods,
    row_weights,
    unit_times,
)

BRADLEY_TERRY_PRIORS: Priors = {
    "scale": log_normal(0.0, 0.75),
    "tie": log_normal(-0.5, 1.5),
    "cut_step": log_normal(0.0, 1.0),
    "order_effect": normal(0.0, 1.0),
    "coefficient": normal(0.0, 1.0),
    "rater_spread": log_normal(-1.0, 0.75),
    "drift": log_normal(-0.7, 1.0),
    "memory": log_normal(-0.5, 1.5),
    "taste": log_normal(-1.2, 1.0),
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
    #: With drift, the nodes of the items' paths. By "rater" or "group", the cells of their tastes.
    path: Path | None
    tastes: dict[str, Cells]
    #: What the covariates' reading has to warn of.
    doubts: list[Finding]
    #: The scale of graded votes, and their counts by contest and grade.
    grades: Grades | None
    grade_counts: Floats | None
    #: Whether the model is padded to one of a few sizes, for compiling.
    template: bool = False

    @property
    def varies(self) -> bool:
        """Whether an item has more than one strength."""
        return self.path is not None or bool(self.tastes)

    @property
    def observed(self) -> Floats:
        """The counts that the likelihood sees: by grade, or else by win, loss and any tie."""
        return self.counts[:, : 2 + self.ties] if self.grade_counts is None else self.grade_counts

    @property
    def link_priors(self) -> list[str]:
        """The name of the prior of each of the link's own parameters."""
        return ["cut_step"] * self.grades.n_steps if self.grades else ["tie"] * self.ties

    @property
    def sparse(self) -> bool:
        """Whether Laplace's method is quicker, or only possible, with sparse algebra."""
        return self.varies or self.n_items + self.n_raters > 1500

    @property
    def coords(self) -> dict[str, Any]:
        """The labels of the dimensions, for `pm.Model`."""
        coords = {"item": list(self.votes.items), "contest": range(len(self.a))}
        coords |= {"outcome": ["a", "b", "tie"][: 2 + self.ties]}
        if self.grades:
            coords |= {"outcome": self.grades.labels, "cut": range(self.grades.n_steps)}
        coords |= {"term": list(self.terms)} if self.terms else {}
        coords |= {"node": range(len(self.path.time))} if self.path else {}
        coords |= {f"{name}_cell": range(len(own.item)) for name, own in self.tastes.items()}
        return coords | ({"rater": list(self.votes.raters)} if self.n_raters else {})

    @property
    def sizes(self) -> dict[str, int]:
        """The lengths of the dimensions that a template pads."""
        sizes = {
            "item": (self.n_items, 16),
            "contest": (len(self.a), 256),
            "rater": (self.n_raters, 16),
        }
        return {
            d: like_size(n, least) if self.template else n for d, (n, least) in sizes.items() if n
        }

    @cached_property
    def arrays(self) -> dict[str, Any]:
        """The model's arguments. A vote tells about a fifth as much as a unit prior does."""
        sizes, votes = self.sizes, self.counts.sum(axis=1) / 5
        rows = {"a": self.a, "b": self.b, "rater": self.rater, "design": self.design}
        rows["counts"] = self.observed
        arrays = {f"contest_{name}": padded(x, sizes["contest"]) for name, x in rows.items()}
        arrays |= {"item_design": padded(self.item_design, sizes["item"]), "units": self.units}
        by_item = np.bincount(np.append(self.a, self.b), np.tile(votes, 2), self.n_items)
        arrays |= effect_arrays("own_strength", by_item, sizes["item"])
        if self.n_raters:
            by_rater = np.bincount(self.rater, votes, self.n_raters)
            arrays |= effect_arrays("rater_offset", by_rater, sizes["rater"])
        return arrays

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
            "link": len(self.link_priors),
            "rater": self.n_raters,
        }
        stops = np.cumsum(list(sizes.values())).tolist()
        return {
            name: slice(stop - sizes[name], stop) for name, stop in zip(sizes, stops, strict=True)
        }

    @property
    def fixed_priors(self) -> Floats:
        """The mean and standard deviation of each term's prior, and of the link's in logs."""
        rows = [
            [self.priors[name]["mu"], self.priors[name]["sigma"]]
            for name in self.term_priors + self.link_priors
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
    *,
    drift: bool = False,
    varies_by: str | Sequence[str] | None = None,
    ties: str = "davidson",
) -> PairwiseSpec:
    """Check the options that `bradley_terry` and `build_bradley_terry_model` share."""
    check_kind(votes, Comparisons, "Comparisons.from_frame or read_comparisons")
    n_raters = len(votes.raters) * bool(rater_effects)
    rater = votes.rater_codes("rater_effects") if rater_effects else np.zeros_like(votes.a)
    check_choice("tie_model", ties, ("davidson", "half"))
    for name in (clusters := as_list(varies_by)):
        check_choice("varies_by", name, CLUSTERS)
    parts = {name: votes.cluster_codes(name, "varies_by") for name in CLUSTERS if name in clusters}
    parts |= {"time": periods(votes)} if check_flag("drift", drift) else {}
    contest = contest_terms(votes, order_effect, covariates)
    traits, doubts = covariate_columns(votes.items, item_covariates, "item")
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
    for key in [*keys, *parts.values()]:
        codes, values = pd.factorize(key, sort=True)
        row = pd.factorize(row * len(values) + codes, sort=True)[0]
    first = np.empty(row.max() + 1, np.int64)
    first[row] = np.arange(len(row))
    wins, losses, tied = votes.counts.T
    grades, by_grade = None if ties == "half" else Grades.of(votes), None
    if ties == "half":
        wins = (votes.counts * votes.scores()).sum(axis=1)
        losses, tied = sizes - wins, 0 * tied
    if grades:
        size = len(grades.values)
        cell = row * size + grades.places(np.where(swap, -1, 1) * votes.details["grade"].to_numpy())
        by_grade = np.bincount(cell, sizes, len(first) * size).reshape(-1, size).astype(float)
    outcomes = (np.where(swap, losses, wins), np.where(swap, wins, losses), tied)
    counts = np.column_stack([np.bincount(row, each) for each in outcomes])
    a, b, rater, *own = (key[first] for key in keys)
    cells, path = {name: Cells.of(a, b, codes[first]) for name, codes in parts.items()}, None
    size = len(votes.items) + n_raters + sum(len(each.item) for each in cells.values())
    limits.check_limit("strengths and raters", size, limits.SPARSE_EFFECTS, "Use elo.")
    if nodes := cells.pop("time", None):
        node = np.append(nodes.a[row], nodes.b[row])
        weight = np.tile(row_weights(votes), 2)
        total = np.bincount(node, weight * np.tile(unit_times(votes), 2))
        path = Path(nodes, total / np.bincount(node, weight))

    item_design = np.hstack([np.zeros((len(traits), len(own))), traits - traits.mean()]) / units
    design = item_design[a] - item_design[b]
    design[:, : len(own)] = np.reshape(own, (len(own), len(a))).T / units[: len(own)]
    resolved = resolve_priors(BRADLEY_TERRY_PRIORS, priors)
    return PairwiseSpec(
        len(votes.items), n_raters, a, b, rater, counts, design, terms, units, item_design,
        votes.n_ties > 0 and ties == "davidson" and not grades, resolved, votes, row, swap, path,
        cells, doubts, grades, by_grade,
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
