"""The background of any form of the depth model, as the correlation of a Gaussian copula."""

from collections.abc import Sequence

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.data.penalties import Stages
from rankdepth.models.depth.answers import ranks_all
from rankdepth.models.depth.posterior import EndPosterior


def correlations(end: EndPosterior, whole: Sequence[Stages]) -> Floats:
    """By draw, the mean over the lists that agree, or over all if none does.

    A constant background gives the correlation with the same Kendall's τ. A head that fills the
    lists leaves no background, and then it is the correlation of the picks themselves.
    """
    strength = np.maximum(end.background, 1e-4)
    tau = 1 - 2 * (1 / strength - np.exp(-strength) / -np.expm1(-strength))
    values = end.by_list("correlation") + np.sin(np.pi * tau / 2) * (end.background > 0)
    for each, stages in enumerate(whole):
        if ranks_all(stages):
            fills = end.in_head[:, each] >= 0.95 * len(stages.low)
            values[fills, each] = observed_correlation(stages)
    counted = (end.k > 0) | ~np.any(end.k > 0, axis=1, keepdims=True)
    return np.asarray((values * counted).sum(axis=1) / counted.sum(axis=1))


def observed_correlation(stages: Stages) -> float:
    """The correlation that has the Kendall's τ of the picks."""
    share = (stages.low + (stages.width - 1) / 2).sum() / (stages.remaining - 1).sum()
    return float(np.sin(np.pi * (0.5 - share)))
