"""Coordinates in which the wall above a rate that may be near 0 is gentle.

The data only bound such a rate from above. In its log, the density then falls doubly exponentially,
which needs tiny steps. So beyond a *knee* the sampler moves in the rate's square root instead. The
change is exact: a poor knee costs only speed.
"""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rankdepth.arrays import Floats

if TYPE_CHECKING:
    from rankdepth.inference.density import Density
    from rankdepth.inference.modes import Mode

#: The argument that holds each coordinate's knee. An infinite one leaves it as it is.
KNEES = "knees"
_POWER = 2.0
#: So far below the knee, the bend is lost in rounding.
_FAR = -35.0
#: A wall is where the curvature is so many times the peak's.
_STEEPER = 2.0
#: It is sought at these steps above the peak, in the log.
_PROBES = np.arange(-0.25, 6, 0.25)
#: The bend is gradual, so the knee lies this far before the wall.
_BEFORE = 1.0


def allow_bending(observed: Any) -> Any:
    """Mark an observed variable, so that the density of its model has knees."""
    observed.tag.bends = True
    return observed


def may_bend(model: Any) -> bool:
    """Whether a model has such a variable."""
    return any(hasattr(each.tag, "bends") for each in model.observed_RVs)


def unbent(point: Any, knees: Any) -> tuple[Any, Any]:
    """The tensors of the model's own coordinates at a point, and of their log Jacobian."""
    import pytensor.tensor as pt

    beyond = pt.maximum((point - knees) / _POWER, _FAR)
    log_root = pt.log(pt.softplus(beyond))
    log_slope = -pt.softplus(-beyond) - log_root
    return point + _POWER * (log_root - beyond), log_slope.sum()


def bent(
    density: "Density", modes: Sequence["Mode"], names: Collection[str]
) -> tuple["Density", list["Mode"]]:
    """The density with a knee before any wall in these positive variables, and its modes there."""
    peak = modes[0].point
    places = density.layout.places
    knees = np.full(len(peak), np.inf)
    for name in places.keys() & set(names):
        for i in range(len(peak))[places[name]]:
            slopes = density.at(peak + np.outer(_PROBES, np.arange(len(peak)) == i))[1][:, i]
            curvature = -np.diff(slopes)
            if (steep := curvature[1:] > _STEEPER * abs(curvature[0])).any():
                knees[i] = peak[i] + _PROBES[1 + steep.argmax()] - _BEFORE
    return density.with_data({KNEES: knees}), [_moved(mode, knees) for mode in modes]


def _moved(mode: "Mode", knees: Floats) -> "Mode":
    log_root = np.maximum((mode.point - knees) / _POWER, _FAR)
    root = np.exp(log_root)
    slope = -np.expm1(-root)
    point = mode.point + _POWER * (root + np.log(slope) - log_root)
    return mode._replace(point=point, root=mode.root * (root / slope)[:, None])
