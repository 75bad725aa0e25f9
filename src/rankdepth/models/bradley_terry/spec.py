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
from rankdepth.data.lineups import Lineups
from rankdepth.errors import InputError, check_choice, check_flag, check_kind, listing
from rankdepth.findings import Finding
from rankdepth.inference.arguments import like_size, padded
from rankdepth.inference.effects import effect_arrays
from rankdepth.inference.priors import Priors, log_normal, normal
from rankdepth.models.ratings import terms
from rankdepth.models.ratings.links import Davidson, Grades, Link, Margins
from rankdepth.models.ratings.marginal import once_for_each_item
from rankdepth.models.ratings.predictors import ORDER_EFFECT, contest_names, predictors, prior_names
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
    "margin_slope": log_normal(0.0, 1.0),
    "margin_step": log_normal(1.0, 2.0),
    "order_effect": normal(0.0, 1.0),
    "coefficient": normal(0.0, 1.0),
    "rater_spread": log_normal(-1.0, 0.75),
    "drift": log_normal(-0.7, 1.0),
    "memory": log_normal(-0.5, 1.5),
    "taste": log_normal(-1.2, 1.0),
}
#: With more rows than this, a sample of them shows whether any would pool.
_SAMPLE = 10_000


@dataclass(frozen=True)
class Options:
    """Which terms a model has, and how it counts the votes."""

    order_effect: bool = False
    rater_effects: bool = False
    covariates: Sequence[str] | None = None
    item_covariates: pd.DataFrame | None = None
    drift: bool = False
    varies_by: Sequence[str] = ()
    tie_model: str = "davidson"
    margin: bool = False
    #: Those of `varies_by` whose tastes are not fitted one by one. See `ratings.marginal`.
    marginal: Sequence[str] = ()
    #: What each vote is worth: more for a share of a win, and in a marginal fit what `worth` finds.
    vote_weight: float = 1.0
    #: A fit's classes of margins, for a refit to other votes. By default the votes set them.
    margins: Margins | None = None


@dataclass(frozen=True)
class PairwiseSpec:
    """Distinct contests with their counts. Rows with equal predictors are pooled.

    Pooling may swap a row's sides, and its terms then change sign. `counts` has the wins of `a`,
    those of `b`, and the ties.
    """

    votes: Comparisons
    options: Options
    priors: Priors
    #: By contest: the sides as in `votes`, and the number of its rater if there are effects.
    a: Ints
    b: Ints
    rater: Ints
    counts: Floats
    #: By contest and term: the order effect, then the contest's covariates, then the items'.
    design: Floats
    names: tuple[str, ...]
    #: What each of those was divided by, so that one prior suits any unit.
    units: Floats
    #: By item and term, the part of a strength that each coefficient explains.
    item_design: Floats
    terms: terms.Terms
    link: Link
    #: By contest, the count of each of the link's outcomes.
    observed: Floats
    #: For each row of the votes: its contest, and whether its sides are swapped there.
    contest: Ints
    swapped: Bools
    #: With drift, the nodes of the items' paths. By "rater" or "group", the cells of their tastes.
    path: Path | None
    tastes: dict[str, Cells]
    #: What the covariates' reading has to warn of.
    doubts: list[Finding]
    #: Whether the model is padded to one of a few sizes, for compiling.
    template: bool = False

    @property
    def n_items(self) -> int:
        """The number of items."""
        return len(self.votes.items)

    @property
    def n_raters(self) -> int:
        """The number of raters who have a discrimination."""
        return self.terms.factor.prior.size if self.terms.factor else 0

    @property
    def coords(self) -> dict[str, Any]:
        """The labels of the dimensions, for `pm.Model`."""
        coords = {"item": list(self.votes.items), "contest": range(len(self.a))}
        coords |= {"outcome": self.link.labels}
        if isinstance(self.link, Grades):
            coords["cut"] = range(self.link.n_steps)
        if self.names:
            coords["term"] = list(self.names)
        if self.path:
            coords["node"] = range(len(self.path.time))
        coords |= {f"{name}_cell": range(len(own.item)) for name, own in self.tastes.items()}
        if self.n_raters:
            coords["rater"] = list(self.votes.raters)
        return coords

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
        sizes = self.sizes
        votes = self.counts.sum(axis=1) / 5
        rows = {"contest_counts": self.observed, **self.terms.arrays}
        arrays = {name: padded(x, sizes["contest"]) for name, x in rows.items()}
        arrays |= {"item_design": padded(self.item_design, sizes["item"]), "units": self.units}
        by_item = Lineups.of(self.a, self.b).totals(votes, self.n_items)
        arrays |= effect_arrays("own_strength", by_item, sizes["item"])
        if self.n_raters:
            by_rater = np.bincount(self.rater, votes, self.n_raters)
            arrays |= effect_arrays("rater_offset", by_rater, sizes["rater"])
        return arrays

    def by_row(self, gap: Floats) -> Floats:
        """The contests' gaps for each row of the votes, with its own side a."""
        return np.where(self.swapped, -1, 1) * gap[..., self.contest]


def pairwise_spec(
    votes: Comparisons, options: Options, priors: Priors, check_terms: bool = False
) -> PairwiseSpec:
    """Check the options, pool the votes, and make the terms."""
    check_kind(votes, Comparisons, "Comparisons.from_frame or read_comparisons")
    for name in options.varies_by:
        check_choice("varies_by", name, CLUSTERS)
    parts = {n: votes.cluster_codes(n, "varies_by") for n in CLUSTERS if n in options.varies_by}
    if check_flag("drift", options.drift):
        parts["time"] = periods(votes)
    raters = [votes.rater_codes("rater_effects")] if options.rater_effects else []
    own = contest_names(votes, options.order_effect, options.covariates)
    by_row = predictors(votes, own)
    traits, doubts = covariate_columns(votes.items, options.item_covariates, "item")
    names = (*own, *traits.columns)
    units = _units(votes, own, by_row, traits, check_terms)

    contest, first, swapped, a, b = _pool(votes, raters, by_row, list(parts.values()))
    lineups = Lineups.of(a, b)
    rater = raters[0][first] if raters else np.zeros(len(a), np.int64)
    item_design = np.hstack([np.zeros((len(traits), len(own))), traits - traits.mean()]) / units
    design = by_row[first] / units[: len(own)]
    design[swapped[first]] *= -1
    if len(traits.columns):
        design = np.hstack([design, lineups.lead(item_design[:, len(own) :])])
    cells = {n: Cells.of(lineups, x[first]) for n, x in parts.items() if n not in options.marginal}
    path = _path(votes, cells.pop("time"), contest) if options.drift else None

    added = [terms.drifting(path) if path else terms.strengths(lineups, len(votes.items))]
    added += [terms.tastes(name, each) for name, each in cells.items()]
    if names:
        added.append(terms.coefficients(design, prior_names(names)))
    factor = terms.discriminations(rater, len(votes.raters)) if raters else None
    every = terms.Terms(tuple(added), factor)
    limits.check_limit("strengths and raters", every.size, limits.SPARSE_EFFECTS, "Use elo.")

    link = link_of(votes, options)
    observed = _observed(votes, options, link, contest, swapped)
    return PairwiseSpec(
        votes, options, priors, a, b, rater, observed @ link.sides, design, names, units,
        item_design, every, link, observed, contest, swapped, path, cells, doubts,
    )  # fmt: skip


def link_of(votes: Comparisons, options: Options) -> Link:
    """The likelihood that these votes get."""
    check_choice("tie_model", options.tie_model, ("davidson", "half"))
    if check_flag("margin", options.margin):
        if options.tie_model == "half":
            raise InputError(
                "Margins have ties as an outcome of their own. Leave out the tie model."
            )
        return options.margins or Margins.of(votes)
    if as_shares(votes, options):
        return Davidson(False)
    return Grades.of(votes) or Davidson(votes.n_ties > 0)


def as_shares(votes: Comparisons, options: Options) -> bool:
    """Whether each vote counts as a share of a win for each side."""
    return options.tie_model == "half" or "share" in votes.details


def _units(
    votes: Comparisons, own: list[str], by_row: Floats, traits: pd.DataFrame, check: bool
) -> Floats:
    names = [*own, *traits.columns]
    sizes = votes.row_votes
    if len(set(names)) < len(names):
        raise InputError(f"The covariates need different names; got {listing(names)}.")
    squares = np.einsum("r,rk,rk->k", sizes, by_row, by_row) / max(sizes.sum(), 1e-300)
    units = np.append(np.sqrt(squares), traits.std(ddof=0))
    if check and not units.all():
        raise InputError(
            f"{names[units.argmin()]!r} never differs between two sides, so it has no "
            "effect to learn."
        )
    units[: int(ORDER_EFFECT in own)] = units[units == 0] = 1
    return units


def _pool(
    votes: Comparisons, raters: list[Ints], by_row: Floats, parts: list[Ints]
) -> tuple[Ints, Ints | slice, Bools, Ints, Ints]:
    """By row, its contest; by contest, a row of it; by row, if it is swapped; and the sides."""
    n = len(votes.a)
    teams = votes.teams
    levels = np.prod([float(len(np.unique(own))) for own in by_row[:: n // _SAMPLE + 1].T])
    if n > _SAMPLE and levels * len(votes.items) > n:
        return np.arange(n), slice(None), np.zeros(n, bool), votes.a, votes.b
    swapped = teams.a > teams.b
    contest = np.zeros(n, np.int64)
    size = 1
    keys = [np.minimum(teams.a, teams.b), np.maximum(teams.a, teams.b), *raters]
    keys += [pd.factorize(np.where(swapped, -own, own) + 0.0, sort=True)[0] for own in by_row.T]
    for key in [*keys, *parts]:
        if size * (width := int(key.max()) + 1) > 2**62:
            contest = pd.factorize(contest, sort=True)[0]
            size = n
        contest = contest * width + key
        size = size * width
    contest = pd.factorize(contest, sort=True)[0]
    first = np.empty(contest.max() + 1, np.int64)
    first[contest] = np.arange(n)
    a, b = np.where(
        swapped[first], [votes.b[first].T, votes.a[first].T], [votes.a[first].T, votes.b[first].T]
    )
    return contest, first, swapped, a.T, b.T


def _path(votes: Comparisons, nodes: Cells, contest: Ints) -> Path:
    """Each node lies at the mean time of its votes."""
    weight = row_weights(votes)
    total, count = (
        nodes.lineups.totals(np.bincount(contest, own))
        for own in (weight * unit_times(votes), weight)
    )
    return Path(nodes, total / count)


def _marginal_weights(votes: Comparisons, options: Options) -> Any:
    """By row. Discriminations need their votes whole, so there only the busiest count for less."""
    if not options.marginal:
        return 1.0
    # Fractions are a survey's weights, which stay.
    sizes = votes.row_votes if votes.counts.dtype.kind == "i" else np.sign(votes.row_votes)
    cluster = votes.cluster_codes(options.marginal[0], "")
    cells = Cells.of(votes.lineups, cluster)
    weight = once_for_each_item(cells.cluster, cells.lineups.totals(sizes))
    if options.rater_effects:
        weight = np.minimum(2 * weight / np.median(weight[weight > 0]), 1)
    return weight[cluster]


def _observed(
    votes: Comparisons, options: Options, link: Link, contest: Ints, swapped: Bools
) -> Floats:
    weight = options.vote_weight * _marginal_weights(votes, options)
    if isinstance(link, Grades):
        grades = link.sizes(votes)
        size = len(link.values)
        place = link.places(np.where(swapped, -grades, grades))
        counts = np.bincount(
            contest * size + place, weight * votes.row_votes, (contest.max() + 1) * size
        )
        return counts.reshape(-1, size)
    wins, losses, ties = votes.counts.T
    if as_shares(votes, options):
        wins = votes.total_scores()
        losses = votes.row_votes - wins
    outcomes = np.where(swapped, losses, wins), np.where(swapped, wins, losses), ties
    return np.column_stack([np.bincount(contest, weight * x) for x in outcomes[: 2 + link.ties]])
