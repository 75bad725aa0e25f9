"""The population's ratings where tastes cannot be fitted one by one.

A rater who answers from one order of their own has tastes that are all but unbounded, and no normal
approximates those. The marginal fit leaves them out. It weighs raters equally, and its draws
reweight whole raters: Liang and Zeger's (1986) sandwich, as a linearised Bayesian bootstrap.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rankdepth.arrays import Floats, Ints
from rankdepth.models.ratings.newton import Noise, Peak
from rankdepth.models.ratings.terms import Tastes

#: Tastes are too strong from this standard deviation in log-odds, if the votes leave a typical one
#: this unsure.
_STRONG = 2.0
_UNSURE = 0.8
#: Fewer raters or groups than this cannot be reweighted.
FEWEST = 10


class Contributions(NamedTuple):
    """By effect and rater, what the rater's votes add to the slope and to the information."""

    slope: sparse.csr_array
    information: sparse.csr_array

    @property
    def absorbed(self) -> Floats:
        """By effect, the variance of the raters' slopes that the fit absorbs, by their leverage."""
        total = np.maximum(self.information.sum(axis=1), 1e-300)
        return np.asarray((self.information**2).sum(axis=1) / total)

    def worth(self, strengths: slice) -> float:
        """The factor on all votes at which they claim as much as the raters' scatter bears out.

        The prior then pulls no harder on the strengths than it should.
        """
        scatter = (self.slope**2).sum(axis=1) + self.absorbed
        return float(self.information.sum(axis=1)[strengths].sum() / scatter[strengths].sum())


def strong_tastes(peak: Peak) -> list[str]:
    """Those of "rater" and "group" whose tastes are too strong for this peak, strongest first."""
    tastes = [term for term in peak.terms if isinstance(term.prior, Tastes)]
    sizes = {term.name: peak.scales[f"{term.name}_sd"] for term in tastes}
    strong = [n for n, sd in sizes.items() if sd > _STRONG and np.median(peak.sd(n)) > _UNSURE]
    return [name.removesuffix("_taste") for name in sorted(strong, key=lambda n: -sizes[n])]


def to_leave_out(peak: Peak, counts: Mapping[str, int]) -> str | None:
    """The tastes that call for a marginal fit, given the number of raters and of groups."""
    return next((name for name in strong_tastes(peak) if counts[name] >= FEWEST), None)


def once_for_each_item(cluster: Ints, votes: Floats) -> Floats:
    """By rater, the weight of a vote at which they count once for each item that they judged.

    The arguments are by cell: its rater, and its number of votes.
    """
    return np.bincount(cluster, votes > 0) / np.maximum(np.bincount(cluster, votes), 1e-300)


def reweighting(clusterings: Sequence[Contributions]) -> Noise:
    """Noise from random weights on whole raters, and on whole groups too if there are both.

    With few raters their scatter is itself unsure, so the weights have Student's tails. What the
    fit absorbed is put back.
    """
    absorbed = np.max([each.absorbed for each in clusterings], axis=0)
    # The effect of one rater alone has nothing to scatter, and all of its noise is put back.
    shared = absorbed < 0.999 * clusterings[0].information.sum(axis=1)

    def noise(count: int, rng: np.random.Generator) -> Floats:
        total = np.sqrt(absorbed)[:, None] * rng.standard_normal((len(absorbed), count))
        for slope, _ in clusterings:
            free = slope.shape[1] - 1
            weights = rng.standard_normal((slope.shape[1], count))
            weights -= weights.mean(axis=0)
            total += (
                shared[:, None] * (slope @ weights) * np.sqrt(free / rng.chisquare(free, count))
            )
        return np.asarray(total)

    return noise
