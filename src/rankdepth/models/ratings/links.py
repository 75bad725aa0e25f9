"""From a gap to the outcomes of a contest: Davidson's ties, grades, or margins of victory.

A link's `own` parameters lie along a last axis, and `xp` is NumPy or `pytensor.tensor`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons, grade_scores
from rankdepth.errors import InputError

#: Stands for the infinite cut points at the two ends.
_FAR = 600.0
#: The sizes of wins fall into so many classes at most.
_MOST_CLASSES = 4
#: The last class has at least so many wins.
_FEWEST_WINS = 5
#: The parameters that have a value for each cut.
STEPS = ("cut_step", "margin_step")
_SCORES = np.array([1, 0, 0.5])


class Slopes(NamedTuple):
    """The log-likelihood's derivatives and Fisher's information."""

    #: By contest, of its gap.
    pull: Floats
    weight: Floats
    #: By contest and parameter, between the gap and the logs of the link's parameters.
    cross: Floats
    #: Of those logs.
    score: Floats
    information: Floats


@dataclass(frozen=True)
class Davidson:
    """A win, a loss and any tie have the weights exp(gap/2), exp(−gap/2) and `tie`."""

    ties: bool

    @property
    def priors(self) -> tuple[str, ...]:
        """By parameter, the name of its prior."""
        return ("tie",) if self.ties else ()

    @property
    def labels(self) -> list[Any]:
        """The outcomes."""
        return ["a", "b", "tie"][: 2 + self.ties]

    @property
    def sides(self) -> Floats:
        """By outcome and by win, loss and tie: which it is."""
        return np.eye(2 + self.ties, 3)

    @property
    def scores(self) -> Floats:
        """By outcome, side a's score."""
        return self.sides @ _SCORES

    @property
    def mirror(self) -> Ints:
        """By outcome, the one that it is for side b."""
        return np.array([1, 0, 2][: 2 + self.ties])

    def chances(self, gap: Any, own: Any, xp: Any = np) -> Any:
        """Each outcome's probability, along a new last axis."""
        half = xp.clip(gap, -_FAR, _FAR) / 2
        tie = own[..., 0] if self.ties else 0.0
        whole = xp.log(xp.exp(half) + 1 / xp.exp(half) + tie)
        logs = [half - whole, -half - whole, *([xp.log(tie) - whole] if self.ties else [])]
        return xp.exp(xp.stack(logs, axis=-1))

    def start(self, totals: Floats) -> Floats:
        """The parameters that give equal items these counts of the outcomes."""
        return np.array([2 * (totals[2] + 0.5) / (totals[:2].sum() + 0.5)] if self.ties else [])

    def slopes(self, counts: Floats, gaps: Floats, weights: Floats, own: Floats) -> Slopes:
        """Averaged with `weights` over the rows of `gaps`, which have a column for each contest."""
        total = counts @ np.ones(counts.shape[1])
        n = len(own)
        up = np.exp(np.clip(gaps, -_FAR, _FAR) / 2)
        down = 1 / up
        unit = 1 / (up + down + own.sum())
        lead = (up - down) * unit / 2
        tie = own.sum() * unit
        spread = total * (weights @ (tie * (1 - tie)))
        return Slopes(
            (counts[:, 0] - counts[:, 1]) / 2 - total * (weights @ lead),
            total * (weights @ unit**2) + spread / 4,
            (-total * (weights @ (tie * lead)))[:, None][:, :n],
            np.full(n, counts[:, -1].sum() - np.sum(total * (weights @ tie))),
            np.full((n, n), spread.sum()),
        )


@dataclass(frozen=True)
class Grades:
    """The ordered likelihood of graded verdicts: P(grade ≤ c) = logistic(cut_c − gap).

    The cut points are symmetric about 0, so swapping the sides only changes a grade's sign. The
    parameters are the steps from 0 to each cut point above it.
    """

    #: Ascending, and symmetric about 0.
    values: Floats

    @classmethod
    def of(cls, votes: Comparisons) -> "Grades | None":
        """The votes' scale, unless it only tells wins from losses."""
        grades = np.unique(votes.details["grade"]) if "grade" in votes.details else np.zeros(0)
        values = np.union1d(grades, -grades) + 0.0
        return cls(values) if len(values) > 2 else None

    @property
    def n_steps(self) -> int:
        """The number of cut points above 0."""
        return (len(self.values) - 1) // 2

    @property
    def priors(self) -> tuple[str, ...]:
        """By parameter, the name of its prior."""
        return ("cut_step",) * self.n_steps

    @property
    def labels(self) -> list[Any]:
        """The grades, as whole numbers where they are."""
        return list(self.values.astype(float if (self.values % 1).any() else int).tolist())

    @property
    def sides(self) -> Floats:
        """By grade and by win, loss and tie: which it is."""
        return 1.0 * (np.sign(self.values)[:, None] == [1, -1, 0])

    @property
    def scores(self) -> Floats:
        """By grade, side a's score."""
        return grade_scores(self.values)

    @property
    def mirror(self) -> Ints:
        """By grade, the one that it is for side b."""
        return np.arange(len(self.values))[::-1]

    def sizes(self, votes: Comparisons) -> Floats:
        """By row, side a's grade."""
        return np.asarray(votes.details["grade"])

    def places(self, grades: Floats) -> Ints:
        """Each grade's place in `values`, or that of the next one towards 0."""
        above = np.searchsorted(self.values, np.abs(grades), "right") - 1
        return np.where(grades < 0, len(self.values) - 1 - above, above)

    def chances(self, gap: Any, own: Any, xp: Any = np) -> Any:
        """Each grade's probability, along a new last axis."""
        low, high = self._bounds(own, xp)
        gap = xp.clip(gap, -300, 300)[..., None]
        # As a product it stays exact in the tails, where a difference of two curves would be 0.
        ends = 1 / (1 + xp.exp(xp.maximum(gap - high, -300)))
        return ends / (1 + xp.exp(xp.maximum(low - gap, -300))) * (1 - xp.exp(low - high))

    def start(self, totals: Floats) -> Floats:
        """The parameters that give equal items these counts of the grades."""
        either = totals + totals[::-1] + 0.5
        cuts = logit(np.cumsum(either)[:-1] / either.sum())
        return np.diff(cuts[len(cuts) - self.n_steps :], prepend=0)

    def slopes(self, counts: Floats, gaps: Floats, weights: Floats, own: Floats) -> Slopes:
        """Averaged with `weights` over the rows of `gaps`, which have a column for each contest."""
        low, high = self._bounds(own, np)
        moves = self._to_cuts.T * own
        above = expit(gaps[..., None] - high)
        below = expit(low - gaps[..., None])
        width = 1 / np.expm1(np.minimum(high - low, _FAR))
        expected = (1 - above) * (1 - below) / (1 + width) * counts.sum(axis=1, keepdims=True)
        seen = weights[:, None, None] * counts
        expected = weights[:, None, None] * expected
        # By grade, the slopes of its log probability: by the gap, and by each of its cut points.
        by_gap = below - above
        ends = ((above + width, moves[1:]), (-below - width, moves[:-1]))
        cross = [np.einsum("pnc,pnc,pnc->nc", expected, by_gap, x) @ to for x, to in ends]
        score = [np.einsum("pnc,pnc->c", seen, x) @ to for x, to in ends]
        among = [
            to.T * np.einsum("pnc,pnc,pnc->c", expected, x, y) @ other
            for (x, to), (y, other) in product(ends, ends)
        ]
        pull = np.einsum("pnc,pnc->n", seen, by_gap)
        weight = np.einsum("pnc,pnc,pnc->n", expected, by_gap, by_gap)
        return Slopes(pull, weight, np.sum(cross, 0), np.sum(score, 0), np.sum(among, 0))

    @property
    def _to_cuts(self) -> Floats:
        """By step and cut point, the ends included, what the step adds to it."""
        up = np.tri(self.n_steps).T
        zero = np.zeros((self.n_steps, 1))
        # With no grade for a tie, one cut lies at 0.
        middle = [zero] if len(self.values) % 2 == 0 else []
        return np.hstack([zero, -up[:, ::-1], *middle, up, zero])

    def _bounds(self, steps: Any, xp: Any) -> tuple[Any, Any]:
        ends = np.zeros(len(self.values) + 1)
        ends[[0, -1]] = -_FAR, _FAR
        cuts = xp.dot(steps, self._to_cuts) + ends
        return cuts[..., :-1], cuts[..., 1:]


@dataclass(frozen=True)
class Margins(Grades):
    """Davidson's result, and then an ordered class for the size of a win.

        odds(the size is beyond class c) = (1 + exp(the winner's gap)) ** `margin_slope` / cut_c

    The `values` are the classes' least sizes, and the cuts are sums of the steps. With a slope of 1
    and no ties, the margin is any rising function of the gap plus logistic noise. The slope lets
    sizes tell more or less than that, while a gap keeps its meaning for the result.
    """

    @classmethod
    def of(cls, votes: Comparisons) -> "Margins":
        """Classes that each hold a third of the wins that are left, as far as the sizes allow."""
        if "margin" not in votes.details:
            raise InputError(
                "Margins need the two sides' scores. Name their columns with --score-a and "
                "--score-b (score_a=, score_b=)."
            )
        sizes, place = np.unique(np.abs(votes.details["margin"]), return_inverse=True)
        # By size, the wins that are at least so large.
        left = np.cumsum(np.bincount(place, votes.row_votes)[::-1])[::-1]
        least = list[float]()
        wins = np.inf
        for size, count in zip(sizes[sizes > 0], left[sizes > 0], strict=True):
            if len(least) == _MOST_CLASSES or count < _FEWEST_WINS:
                break
            if count <= 2 / 3 * wins:
                least = [*least, size]
                wins = count
        if len(least) < 2:
            raise InputError(
                "The wins are too few, or too alike in size, for their margins to tell anything. "
                "Leave out --margin (margin=)."
            )
        return cls(np.union1d(least, [*np.negative(least), *sizes[sizes == 0][:1]]))

    @property
    def result(self) -> Davidson:
        """The link of who won."""
        return Davidson(len(self.values) % 2 == 1)

    @property
    def n_steps(self) -> int:
        """The number of cuts between the classes."""
        return len(self.values) // 2 - 1

    @property
    def priors(self) -> tuple[str, ...]:
        """By parameter, the name of its prior."""
        return (*self.result.priors, "margin_slope", *("margin_step",) * self.n_steps)

    @property
    def scores(self) -> Floats:
        """By class, side a's score, which the size leaves alone."""
        return self.sides @ _SCORES

    def sizes(self, votes: Comparisons) -> Floats:
        """By row, side a's margin."""
        return np.asarray(votes.details["margin"])

    def chances(self, gap: Any, own: Any, xp: Any = np) -> Any:
        """Each class's probability, along a new last axis."""
        result = self.result.chances(gap, own, xp)
        ties = int(self.result.ties)
        slope = own[..., ties, None]
        cuts = xp.cumsum(own[..., ties + 1 :], axis=-1)

        def of_winner(lead: Any) -> Any:
            softened = xp.log1p(xp.exp(xp.clip(lead, -60, 60)))[..., None]
            odds = xp.exp(xp.minimum(slope * softened, 200))
            beyond = odds / (odds + cuts)
            # A difference of two of those, as a product that stays exact in the tails.
            steps = own[..., ties + 1 :] / (odds + cuts)
            between = beyond[..., :-1] * steps[..., 1:]
            return xp.concatenate([steps[..., :1], between, beyond[..., -1:]], axis=-1)

        lost = result[..., 1:2] * of_winner(-gap)[..., ::-1]
        won = result[..., :1] * of_winner(gap)
        return xp.concatenate([lost, *([result[..., 2:]] if ties else []), won], axis=-1)

    def start(self, totals: Floats) -> Floats:
        """The parameters that give equal items these counts of the classes."""
        wins = (totals + totals[::-1] + 0.5)[-self.n_steps - 1 :]
        cuts = 2 * np.cumsum(wins)[:-1] / np.cumsum(wins[::-1])[-2::-1]
        return np.concatenate(
            [self.result.start(totals @ self.sides), [1], np.diff(cuts, prepend=0)]
        )

    def slopes(self, counts: Floats, gaps: Floats, weights: Floats, own: Floats) -> Slopes:
        """Averaged with `weights` over the rows of `gaps`, by finite differences."""
        here = self.chances(gaps, own)
        step = 1e-7
        moved = [(gaps + step, own), *((gaps, own * np.exp(x)) for x in step * np.eye(len(own)))]
        each = (np.array([self.chances(*point) for point in moved]) / here - 1) / step
        first = np.einsum("kpnc,pnc->kn", each, weights[:, None, None] * counts)
        expected = each * (here * (weights[:, None] * counts.sum(axis=1))[..., None])
        with_gap = np.einsum("kpnc,pnc->nk", expected, each[0])
        among = np.tensordot(expected[1:], each[1:], ((1, 2, 3), (1, 2, 3)))
        return Slopes(first[0], with_gap[:, 0], with_gap[:, 1:], first[1:].sum(axis=1), among)


Link: TypeAlias = Davidson | Grades


def link_of_fit(estimate: xr.Dataset, votes: Callable[[], Comparisons]) -> Link:
    """The link whose parameters a fit has. Only grades and margins need its votes."""
    if "cut_step" in estimate and (grades := Grades.of(votes())):
        return grades
    if "margin_step" in estimate:
        return Margins.of(votes())
    if "response" in estimate and "outcome" in estimate["response"].dims:
        return Davidson(estimate.sizes["outcome"] == 3)
    return Davidson("tie" in estimate and not estimate["tie"].ndim)


def parameters(link: Link, draws: xr.Dataset) -> Floats:
    """A link's own parameters in a fit's draws, or in its estimate."""
    lead = draws["strength"].shape[:-1]
    # A link of the user's may have ties without a weight for them.
    named = [draws.get(name, np.full(lead, 1e-300)) for name in dict.fromkeys(link.priors)]
    parts = [np.reshape(np.asarray(own), (*lead, -1)) for own in named]
    return np.concatenate([np.zeros((*lead, 0)), *parts], axis=-1)


def mean_chances(chances: Any, gap: Floats, variance: Floats) -> Floats:
    """The mean of `chances(gap)` over normal noise in the gap, by the trapezoidal rule.

    The rule converges quickly if its steps are short beside both the normal and the logistic.
    """
    sd = np.sqrt(variance)
    if not sd.any():
        return np.asarray(chances(gap))
    nodes = np.linspace(-4.5, 4.5, int(np.clip(9 * sd.max() / 1.5 + 1, 9, 101)))
    weights = np.exp(-(nodes**2) / 2)
    total = sum(w * chances(gap + z * sd) for z, w in zip(nodes, weights, strict=True))
    return np.asarray(total / weights.sum())
