"""Each model's mean score over a sample of datasets, questions or folds, and the means' errors.

The errors' covariance is measured, so it holds whatever two models share. A model that has every
score keeps its own mean and its own error, whichever others are listed.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from scipy.special import stdtr, stdtrit

from rankdepth.arrays import Bools, Floats, Ints
from rankdepth.classical.leaderboard.missing import (
    Scale,
    fitted_means,
    linked_to,
    over_all_models,
    uneven_mix,
)
from rankdepth.data.files.metrics import metric_range
from rankdepth.data.scores import Scores
from rankdepth.errors import listing
from rankdepth.findings import Ask, use

#: From so many datasets on, they are a sample, and the questions of one are not independent.
_MANY_DATASETS = 20
#: A model contends for the lead with so many scores, or with this share of the most that any has.
_ENOUGH = 30
_ENOUGH_SHARE = 0.25
#: Scaling is asked about if over a quarter of the datasets span less than this of the range.
_ENOUGH_SPAN = 0.5


class Means(NamedTuple):
    """By model. The means' covariance is `root` times its transpose, plus `own` on the diagonal."""

    mean: Floats
    root: Floats
    own: Floats
    #: How many scores each mean has.
    n_scores: Ints
    #: By question, its independent unit: itself, or its dataset.
    unit: Ints
    scale: Scale
    #: 1 where higher is better, and −1 where lower is.
    sign: int
    #: The degrees of freedom of the covariance.
    freedom: int
    #: Whether a model's questions are clearly easier or harder than the rest.
    selected: Bools
    #: The scores themselves, by model and dataset, with NaN where there is none.
    table: Floats

    @classmethod
    def of(cls, scores: Scores) -> "Means":
        """Of one condition. Scores on datasets are scaled, and others are as they were given."""
        table = _table_of(scores)
        unit = units_of(scores)
        seen = ~np.isnan(table)
        count = seen.sum(axis=1)
        n_units = int(unit.max()) + 1
        sign = -1 if scores.unit != "dataset" and scores.cells["lower_is_better"].any() else 1
        scale = _scale_of(scores, table, sign)
        mean, influence, misses, selected, own = fitted_means(table, scale, fixed_datasets(scores))
        # The jackknife: a dataset with many of the questions pulls the mean towards itself.
        size = np.bincount(unit) / len(unit)
        root = _by_unit(influence, unit) * np.sqrt(1 - 1 / n_units) / np.maximum(1 - size, 1e-9)
        root = np.linalg.qr(root.T, mode="r").T
        freedom = max(round(1 / float(size @ size)) - 1, 1)
        own += 0 if seen.all() else _for_fewer_scores(misses, seen, unit)
        if _spans_its_range(scores):
            # A model that wins gets a 1 whatever its lead, so a few wins in a row show no scatter.
            # One more dataset stands for what may come, on which such models trade places.
            at_an_end = np.isin(scores.scaled[0], (0, 1)).sum(axis=1) / count
            root = np.column_stack([root, at_an_end * (1 - 2 * mean) / n_units])
        elif not scale.of_shares:
            own += _for_rounding(table[seen], count, root)
        if scores.unit == "fold":
            # Nadeau and Bengio (2003): folds share most of their training data.
            more = 1 + n_units / (float(scores.cells["n_folds"]) - 1)
            root = root * np.sqrt(more)
            own = own * more
        # Equal means are to be equal to the last digit.
        mean = np.array([float(f"{each:.12g}") for each in mean])
        return cls(mean, root, own, count, unit, scale, sign, freedom, selected, table)

    @property
    def of_shares(self) -> bool:
        """Whether the scores are shares of right or of wrong answers."""
        return self.scale.of_shares

    @property
    def n_units(self) -> int:
        """How many independent questions, datasets or folds there are."""
        return int(self.unit.max()) + 1

    @property
    def variance(self) -> Floats:
        """Of each mean."""
        return np.asarray((self.root**2).sum(axis=1) + self.own)

    @property
    def contenders(self) -> Bools:
        """The models with enough scores to be named the best."""
        return np.asarray(self.n_scores >= min(_ENOUGH, _ENOUGH_SHARE * self.n_scores.max()))

    @property
    def leaders(self) -> Ints:
        """The places of the contenders with the best mean. There are several only in a tie."""
        merit = np.where(self.contenders, self.sign * self.mean, -np.inf)
        return np.flatnonzero(merit == merit.max())

    def interval(self, probability: float) -> Floats:
        """Student's, or for shares Wilson's, on the number of questions that they are worth."""
        p = self.mean
        variance = self.variance
        z = stdtrit(self.freedom, (1 + probability) / 2)
        if not self.of_shares:
            return np.clip(p + np.outer([-z, z], np.sqrt(variance)), *self.scale.bounds)
        varies = (variance > 1e-18) & (p * (1 - p) > 0)
        size = np.where(varies, p * (1 - p) / np.maximum(variance, 1e-18), self.n_scores)
        half = z * np.sqrt(p * (1 - p) / size + (z / size / 2) ** 2)
        return np.clip((p + z**2 / size / 2 + np.array([-half, half])) / (1 + z**2 / size), 0, 1)

    def paired(self, a: Ints, b: Ints, probability: float) -> pd.DataFrame:
        """The differences, with intervals and the p-values of a t test."""
        own = self.variance
        gap = self.mean[a] - self.mean[b]
        variance = np.maximum(own[a] + own[b] - 2 * (self.root @ self.root.T)[a, b], 1e-300)
        # Half a question for each model keeps the interval open where they never differ.
        unseen = self.of_shares * (1 / self.n_scores[a] ** 2 + 1 / self.n_scores[b] ** 2) / 2
        half = stdtrit(self.freedom, (1 + probability) / 2) * np.sqrt(variance + unseen)
        most = np.ptp(self.scale.bounds)
        low, high = np.clip([gap - half, gap + half], -most, most)
        p = 2 * stdtr(self.freedom, -np.abs(gap) / np.sqrt(variance))
        return pd.DataFrame({"difference": gap, "low": low, "high": high, "p_paired": p})

    def near_normal(self) -> "Means":
        """On the scale on which the errors are taken as normal. None of them is then 0.

        Shares become angles, with a quarter of a question more right and wrong.
        """
        if not self.of_shares:
            least = 1e-10 * self.variance + (1e-9 * self.mean) ** 2
            return self._replace(own=self.own + np.where(least > 0, least, 1e-18))
        share = (self.n_scores * self.mean + 0.25) / (self.n_scores + 0.5)
        slope = 1 / np.sqrt(4 * share * (1 - share))
        own = (self.own + 1 / (2 * self.n_scores) ** 2) * slope**2
        return self._replace(mean=np.arcsin(share**0.5), root=self.root * slope[:, None], own=own)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """By draw and model, from the multivariate t distribution around the means.

        The second half mirrors the first, so that chance cannot change the models' order.
        """
        half = -(-count // 2)
        n_models, width = self.root.shape
        errors = rng.normal(size=(half, width)) @ self.root.T
        errors += rng.normal(size=(half, n_models)) * np.sqrt(self.own)
        errors *= np.sqrt(self.freedom / rng.chisquare(self.freedom, (half, 1)))
        return np.asarray(self.mean + np.vstack([errors, -errors])[:count])

    def as_scores(self, values: Floats) -> Floats:
        """Back from the scale of `near_normal`."""
        return np.sin(values) ** 2 if self.of_shares else values


def check_scaling(scores: Scores) -> None:
    """Ask for bounds where the models that each dataset has cannot stand for the range of all."""
    if not _spans_its_range(scores):
        return
    if (narrow := over_all_models(scores.scaled[0])[1] < _ENOUGH_SPAN).mean() > 0.25:
        raise Ask.WHICH_BOUNDS(
            f"{listing(scores.datasets[narrow], 3)} lack the best or the worst models, so their "
            "observed ranges do not compare with the others'.",
            use("For the range that scores can have", low=None, high=None),
        )


def check_links(scores: Scores) -> None:
    """Stop where models sat other datasets, and too few shared questions show how hard each is."""
    seen = ~np.isnan(scores.cells["score"].values[0])
    dataset = fixed_datasets(scores)
    if not (uneven := uneven_mix(seen, dataset)).any():
        return
    model = int(uneven.argmax())
    if not (linked := linked_to(model, seen)).all():
        within = pd.Series(scores.cells["within"].values)
        sides = (
            f"{listing([scores.models[i]])} mostly {listing(within[seen[i]].mode(), 3)}"
            for i in (model, int(linked.argmin()))
        )
        raise Ask.UNSHARED_DATASETS(
            f"The models answered other datasets: {', and '.join(sides)}. Too few questions are "
            "shared to compare them. Keep one dataset with --where, or to take all questions as "
            "equally hard, name the datasets' column as a second --question."
        )


def units_of(scores: Scores) -> Ints:
    """By question, the number of its dataset if those are a sample, and otherwise its own."""
    if "within" in scores.cells and fixed_datasets(scores) is None:
        return np.asarray(pd.factorize(scores.cells["within"].values)[0], np.int64)
    return np.arange(scores.cells.sizes["dataset"])


def fixed_datasets(scores: Scores) -> Ints | None:
    """By question, the number of its dataset, if those are too few to be a sample."""
    if "within" not in scores.cells:
        return None
    codes, names = pd.factorize(scores.cells["within"].values)
    return np.asarray(codes, np.int64) if len(names) < _MANY_DATASETS else None


def _table_of(scores: Scores) -> Floats:
    if scores.unit != "dataset":
        return scores.cells["score"].values[0]
    return over_all_models(scores.scaled[0])[0] if _spans_its_range(scores) else scores.scaled[0]


def _scale_of(scores: Scores, table: Floats, sign: int) -> Scale:
    values = table[~np.isnan(table)]
    least, most = float(values.min()), float(values.max())
    if scores.by_question and ("metric" not in scores.cells or np.isin(values, (0, 1)).all()):
        return Scale(of_shares=True, bounds=(0, 1))
    if scores.unit != "dataset":
        bounds = metric_range(scores.cells["metric"].item(), least, most, lower=sign < 0)
        return Scale(of_amounts=least >= 0, bounds=bounds)
    if _spans_its_range(scores):
        return Scale(bounds=(0, 1))
    # A model that is at an end throughout may be the scale's anchor, which another can pass.
    at_0, at_1 = (((table == end) | np.isnan(table)).all(axis=1).any() for end in (0, 1))
    return Scale(bounds=(-np.inf if least < 0 or at_0 else 0, np.inf if most > 1 or at_1 else 1))


def _spans_its_range(scores: Scores) -> bool:
    """Whether each dataset is scaled from its worst model to its best, unless they all tie."""
    if scores.unit != "dataset":
        return False
    scaled = scores.scaled[0]
    least, most = np.fmin.reduce(scaled), np.fmax.reduce(scaled)
    spans = (least == 0) & (most == 1)
    return bool(spans.any() and np.all(spans | ~(least < most)))


def _for_rounding(values: Floats, count: Ints, root: Floats) -> Floats:
    """Rounded scores may differ by the same amount each time, and that is no certainty.

    Such a model gets the variance of one score that is off by the least step between any two.
    """
    steps = np.diff(np.unique(values))
    steps = steps[steps > 1e-9 * np.median(np.abs(values))]
    least = ((steps.min() if len(steps) else 0) / count) ** 2 / 2
    gaps = squareform(pdist(root, "sqeuclidean")) + np.diag(np.full(len(root), np.inf))
    return np.asarray(least * (gaps.min(axis=1) < least))


def _for_fewer_scores(misses: Floats, seen: Bools, unit: Ints) -> Floats:
    """The further variance of a mean whose own scatter is known from fewer units than there are."""
    count = seen.sum(axis=1)
    units = (_by_unit(seen.astype(float), unit) > 0).sum(axis=1)

    def widening(n: Ints) -> Floats:
        return np.asarray(stdtrit(np.maximum(n - 1, 1), 0.95) ** 2)

    factor = widening(units) / widening(unit.max(keepdims=True) + 1)
    # One score of the usual scatter stands in for a model's own, if it has too few to show any.
    usual = (misses**2).sum() / seen.sum() * (1 - seen.mean(axis=1))
    own = (_by_unit(misses, unit) ** 2).sum(axis=1)
    return np.asarray((own * (factor - 1) + usual * factor) / count**2)


def _by_unit(values: Floats, unit: Ints) -> Floats:
    if unit.max() + 1 == len(unit):
        return values
    return np.array([np.bincount(unit, row) for row in values])
