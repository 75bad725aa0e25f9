"""Results question by question: shares correct, their covariance, and paired tests."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import bdtr, stdtr, stdtrit

from rankdepth.arrays import Floats, Ints
from rankdepth.data.scores import Scores

#: From so many datasets on, they are a sample, and the questions of one are not independent.
_MANY_DATASETS = 20


class Shares(NamedTuple):
    """Each model's share correct, and their covariance over samples of questions."""

    share: Floats
    covariance: Floats
    #: By question, its independent unit: itself, or its dataset.
    unit: Ints

    @classmethod
    def of(cls, scores: Scores) -> "Shares":
        """A missing answer counts as the question's difficulty plus the model's lead."""
        score, unit = scores.cells["score"].values[0], units_of(scores)
        seen, lead = ~np.isnan(score), np.zeros((len(score), 1))
        known, n = np.nan_to_num(score), score.shape[1]
        for _ in range(1 if seen.all() else 30):
            ease = ((known - lead) * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
            lead = ((known - ease) * seen).sum(axis=1, keepdims=True) / seen.sum(axis=1)[:, None]
        misses = (
            (known - ease - lead) * seen / seen.mean(axis=1, keepdims=True) + ease - ease.mean()
        )
        sums = np.array([np.bincount(unit, row) for row in misses]) / n
        count = sums.shape[1]
        share = np.clip(ease.mean() + lead[:, 0], 0, 1).round(12)
        return cls(share, sums @ sums.T * count / max(count - 1, 1), unit)

    @property
    def freedom(self) -> int:
        """The degrees of freedom of the covariance."""
        return max(int(self.unit.max()), 1)

    def wilson(self, probability: float) -> Floats:
        """Wilson's interval, for the number of independent questions that the variance shows."""
        p, n, z = self.share, len(self.unit), stdtrit(self.freedom, (1 + probability) / 2)
        variance = np.diag(self.covariance)
        size = np.where(variance > 1e-18, p * (1 - p) / np.maximum(variance, 1e-18), n)
        half = z * np.sqrt(p * (1 - p) / size + (z / size / 2) ** 2)
        return np.clip((p + z**2 / size / 2 + np.array([-half, half])) / (1 + z**2 / size), 0, 1)

    def paired(self, a: Ints, b: Ints, probability: float) -> pd.DataFrame:
        """The differences, with intervals and the p-values of a paired t test."""
        own, gap, n = np.diag(self.covariance), self.share[a] - self.share[b], len(self.unit)
        variance = np.maximum(own[a] + own[b] - 2 * self.covariance[a, b], 1e-300)
        # Half a question for each model keeps the interval open where they never differ.
        half = stdtrit(self.freedom, (1 + probability) / 2) * np.sqrt(variance + 1 / n**2)
        low, high = np.clip([gap - half, gap + half], -1, 1)
        p = 2 * stdtr(self.freedom, -np.abs(gap) / np.sqrt(variance))
        return pd.DataFrame({"difference": gap, "low": low, "high": high, "p_paired": p})


def units_of(scores: Scores) -> Ints:
    """By question, the number of its dataset if those are a sample, and otherwise its own."""
    if "within" in scores.cells:
        codes, names = pd.factorize(scores.cells["within"].values)
        if len(names) >= _MANY_DATASETS:
            return np.asarray(codes, np.int64)
    return np.arange(scores.cells.sizes["dataset"])


def sampled_from(scores: Scores) -> str:
    """What the intervals allow for, as a sentence."""
    n, units = scores.cells.sizes["dataset"], int(units_of(scores).max()) + 1
    if units < n:
        return f"Intervals take the {units:,} datasets as a sample, and not the questions."
    fixed = ", from these datasets" * ("within" in scores.cells)
    return f"Intervals take the questions as a sample{fixed}."


def mcnemar(score: Floats, a: Ints, b: Ints) -> pd.DataFrame:
    """The questions that only one of two models got right, and McNemar's exact p."""
    only = np.rint(score @ (1 - score).T).astype(np.int64)
    first, second = only[a, b], only[b, a]
    p = np.minimum(2 * bdtr(np.minimum(first, second), first + second, 0.5), 1)
    return pd.DataFrame({"only_a": first, "only_b": second, "p_mcnemar": p})


def by_dataset(cells: xr.Dataset) -> pd.DataFrame:
    """The share correct, with a row for each dataset and model."""
    table = pd.DataFrame(cells["score"].values[0].T, columns=cells["model"].values)
    grouped = table.groupby(cells["within"].values).mean().rename_axis("dataset")
    return grouped.rename_axis(columns="model").stack().to_frame("score")
