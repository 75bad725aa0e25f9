"""Normal effects that sum to zero, padded so that like numbers of them share compiled code.

Padding adds effects that no data speak of. That leaves the differences between the others as they
were, so the others have the same posterior once they are `centred` among themselves.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rankdepth.arrays import Floats
from rankdepth.inference.arguments import argument, padded


def effect_arrays(name: str, information: Floats, size: int) -> dict[str, Any]:
    """The arguments of `zero_sum`, from a guess at the data's information on each effect.

    Two reflections lead from the sampler's coordinates to the effects. The first coordinates are
    each nearly one effect, and the rest move only the padding and the common level.
    """
    n = len(information)
    unit = np.eye(1, size, size - 1)[0]
    real = padded(np.ones(n), size)
    first = _unit(real / np.sqrt(n) - np.roll(unit, n))
    level = (1 - 2 * first * first.sum()) / np.sqrt(size)
    return {
        f"{name}_mirrors": np.array([first, _unit(level - unit)]),
        f"{name}_information": padded(np.asarray(information[:-1], float), size - 1),
        f"{name}_share": real / n,
    }


def zero_sum(name: str, sd: Any, dims: tuple[str, ...], arrays: Mapping[str, Any]) -> Any:
    """Add a `pm.ZeroSumNormal` over one dimension or two, of which the last may be padded."""
    import pymc as pm

    from rankdepth.inference.transforms import StandardisedZeroSum

    keys = f"{name}_mirrors", f"{name}_information"
    mirrors, information = (argument(key, arrays[key]) for key in keys)
    # PyMC lets a transform read only the shared variables that its own variable depends on.
    sd = sd + 0 * (mirrors.sum() + information.sum())
    rows = len(pm.modelcontext(None).coords[dims[0]]) if dims[1:] else 0
    how = StandardisedZeroSum(mirrors, information, rows)
    return pm.ZeroSumNormal(name, sd, n_zerosum_axes=len(dims), dims=dims, default_transform=how)


def centred(effect: Any, arrays: Mapping[str, Any]) -> Any:
    """What `zero_sum` gave, less the mean of the effects that are not padding."""
    share = argument(key := f"{effect.name}_share", arrays[key])
    return effect - (effect * share).sum(axis=-1, keepdims=True)


def _unit(vector: Floats) -> Floats:
    length = np.linalg.norm(vector)
    return vector / length if length > 1e-9 else 0 * vector
