"""Whether one depth is greater than another. "Throughout" is deeper than any number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from rankdepth.arrays import Floats, equal_tails
from rankdepth.data.rankings import Rankings
from rankdepth.models.depth.result.depth import BayesDepth

_LEAST_COMMON = 10


class Depth(NamedTuple):
    """A group's posterior of K."""

    #: P(K = k), for the depths that lie short of the lists' end.
    pmf: Floats
    p_throughout: float
    p_no_agreement: float
    #: The deepest stage at which the lists can show agreement.
    last: int

    def quantiles(self, probability: float = 0.9) -> list[float]:
        """The median and an equal-tailed interval."""
        values = np.append(np.arange(len(self.pmf)), np.inf)
        return quantiles(values, np.append(self.pmf, self.p_throughout), probability)


def common_end(fits: Sequence[BayesDepth]) -> str:
    """The end at which groups are compared: the top, unless only the bottom has any depth."""
    leading = [fit.ends[0] for fit in fits if fit.k] or [fit.ends[0] for fit in fits]
    return "top" if "top" in leading else "bottom"


def depth_in(fit: BayesDepth, end: str) -> Depth:
    """An end that a fit looked at and left out has no depth."""
    if end not in fit.ends:
        return Depth(np.ones(1), 0.0, 1.0, fit.n_items - 1)
    own = fit._end(end)
    last = own.above + min(own.mixtures[each].stages.last for each in np.unique(own.speaker))
    pmf, none = own.depth["k_pmf"].values, float(own.depth["p_no_agreement"])
    return Depth(pmf[:last], float(pmf[last:].sum()), none, last)


def difference_pmf(first: Depth, second: Depth) -> tuple[Floats, Floats]:
    """The values of the first K less the second, and their probabilities.

    Two depths that run throughout differ by 0.
    """
    a, b, size = first.p_throughout, second.p_throughout, len(first.pmf) + len(second.pmf) - 1
    # SciPy's own convolution takes half a second to import.
    padded = fft.next_fast_len(size, real=True)
    product = fft.rfft(first.pmf, padded) * fft.rfft(second.pmf[::-1], padded)
    finite = np.maximum(fft.irfft(product, padded)[:size], 0)
    finite[len(second.pmf) - 1] += a * b
    values = np.concatenate([[-np.inf], np.arange(1 - len(second.pmf), len(first.pmf)), [np.inf]])
    return values, np.concatenate([[b * (1 - a)], finite, [a * (1 - b)]])


def p_positive(values: Floats, pmf: Floats) -> float:
    """The probability that a difference is above 0."""
    return float(min(pmf[values > 0].sum(), 1))


def quantiles(values: Floats, pmf: Floats, probability: float) -> list[float]:
    """The median and an equal-tailed interval."""
    levels = np.array([0.5, *equal_tails(probability)]) * pmf.sum() - 1e-9
    return [float(x) for x in values[np.searchsorted(pmf.cumsum(), levels)]]


def share_a_list(first: Rankings, second: Rankings) -> bool:
    """Whether some list of each puts the items that they have in common in the same order."""
    ours, theirs = (each.ranks.rename(str) for each in (first, second))
    for _, one in ours.items():
        for _, other in theirs.items():
            a, b = one.dropna().align(other.dropna(), join="inner")
            if a.nunique() >= _LEAST_COMMON and np.array_equal(a.rank(), b.rank()):
                return True
    return False
