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
    #: Whether items remain unranked there, so that "throughout" only says that K is at least that.
    cut_short: bool = False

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
        none = float(fit._end(None).depth["p_no_agreement"])
        return Depth(np.ones(1), 0.0, none, fit.n_items - 1)
    own = fit._end(end)
    pmf = own.depth["k_pmf"].values
    none = float(own.depth["p_no_agreement"])
    last = own.last
    cut_short = last - own.above < fit._facing(end).n_items - 1
    return Depth(pmf[:last], float(pmf[last:].sum()), none, last, cut_short)


def difference_pmf(first: Depth, second: Depth) -> tuple[Floats, Floats]:
    """The values of the first K less the second, and their probabilities.

    Two whole lists that agree throughout differ by 0. What the lists are too short to tell counts
    half for each side.
    """
    a = first.p_throughout
    b = second.p_throughout
    size = len(first.pmf) + len(second.pmf) - 1
    # SciPy's own convolution takes half a second to import.
    padded = fft.next_fast_len(size, real=True)
    product = fft.rfft(first.pmf, padded) * fft.rfft(second.pmf[::-1], padded)
    finite = np.maximum(fft.irfft(product, padded)[:size], 0)
    finite[len(second.pmf) - 1] += a * b * (not first.cut_short and not second.cut_short)
    values = np.concatenate([[-np.inf], np.arange(1 - len(second.pmf), len(first.pmf)), [np.inf]])
    half = p_untold(first, second) / 2
    sides = _p_past(second, first) + half, _p_past(first, second) + half
    return values, np.concatenate([sides[:1], finite, sides[1:]])


def p_untold(first: Depth, second: Depth) -> float:
    """The probability that top-k lists end before they can show which depth is the greater."""
    if not first.cut_short and not second.cut_short:
        return 0.0
    either = 1 - first.pmf.sum() * second.pmf.sum()
    return max(float(either) - _p_past(first, second) - _p_past(second, first), 0)


def _p_past(first: Depth, second: Depth) -> float:
    """The probability that the first runs throughout, and the second is known to stop sooner."""
    return float(first.p_throughout * second.pmf[: first.last if first.cut_short else None].sum())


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
