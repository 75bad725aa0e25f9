"""The distribution of a pick's penalty, as a share u of the items that remain.

Every built-in form is this law, with its own rule for how the numbers change down the list. The
functions take NumPy arrays, or tensors with `xp=pytensor.tensor`.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from rankdepth.arrays import Floats, Ints
from rankdepth.data.agreement import quantile_of

#: The least shape of the gamma distribution of θ between items. Below it, picks that agree would
#: be hard to tell from the background.
LEAST_SHAPE = 0.25
#: This stands for a scatter of 0, at which the shape would be infinite.
LEAST_SCATTER = 1e-4


class PickLaw(Protocol):
    """What a result needs of a form at some draws and stages."""

    def below(self, u: Any) -> tuple[Any, Any]:
        """P(U < u and the pick follows the reference), and P(U < u and it does not)."""


class Law(NamedTuple):
    """U ~ agreeing · head + opposed · far end + the rest · background."""

    agreeing: Any
    #: The head's θ times the items that remain.
    strength: Any
    #: How much θ differs between items. At 0 the head is the paper's model.
    scatter: Any = 0.0
    opposed: Any = 0.0
    #: The strength of the other picks, of either sign. At 0 they are uniform.
    background: Any = 0.0
    #: How much more sharply than in the paper's model a weak head's picks thin out.
    knee: Any = 0.0
    #: How the background departs from the paper's model: see `_warped`.
    departure: tuple[Any, Any] | None = None

    def below(self, u: Any, xp: Any = np) -> tuple[Any, Any]:
        """P(U < u and the pick follows the reference), and P(U < u and it does not)."""
        shape = LEAST_SHAPE + 1 / (self.scatter + LEAST_SCATTER)

        def head(x: Any) -> Any:
            return xp.expm1(-shape * _log1p(x * (1 + self.knee * x) * (self.strength / shape), xp))

        # The law has no value at a background of exactly 0, and its limit there is uniform.
        slope = -(self.background + 1e-7)
        rest = (1 - self.agreeing - self.opposed) / xp.expm1(slope)
        far_end = (((u * u) ** 2) ** 2) ** 2
        return (
            self.agreeing / head(1.0) * head(u),
            rest * xp.expm1(slope * self._warped(u, xp)) + self.opposed * far_end,
        )

    def _warped(self, u: Any, xp: Any) -> Any:
        """u to a power near 1, and bent. Correlated scores leave picks of such a shape."""
        if self.departure is None:
            return u
        power, bend = self.departure
        lean = xp.tanh(self.background / 2)
        w = xp.exp(xp.exp(power * lean) * xp.log(u + 1e-30))
        return w + xp.tanh(bend) * lean * w * (1 - w) * (1 - 2 * w)


def chances(law: PickLaw, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """P(low ≤ U < high and the pick follows the reference), and the same if it does not."""
    (near, other), (near_end, other_end) = law.below(low), law.below(high)
    return np.maximum(near_end - near, 0), np.maximum(other_end - other, 1e-300)


def draw_picks(law: PickLaw, remaining: Ints, level: Floats) -> Ints:
    """The penalties at these levels of a law's distribution function."""
    share = quantile_of(lambda u: sum(law.below(u)), level, steps=30)
    return np.minimum(share * remaining, remaining - 1).astype(np.int64)


def head_strength(curve: Any, least: Any, remaining: Any, xp: Any = np) -> Any:
    """The least strength, and the curve's θ on top of it."""
    return least + remaining * xp.exp(xp.minimum(curve, 20))


def _log1p(x: Any, xp: Any) -> Any:
    # A graph has digits to spare, and its log is far quicker. A plain 1 would be rewritten.
    return np.log1p(x) if xp is np else xp.log(np.nextafter(1, 2) + x)
