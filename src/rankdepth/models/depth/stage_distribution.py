"""Penalties as PyMC variables: one stage's, for a model that is written from scratch, or all."""

from typing import Any

import numpy as np

from rankdepth.data.penalties import draw_penalties, interval_logp
from rankdepth.models.depth.picks import Picks


def stage_logp(penalty: Any, theta: Any, remaining: Any, width: Any = 1) -> Any:
    """log P(penalty ≤ V < penalty + width), as a PyTensor expression. θ = 0 is uniform.

    Parameters
    ----------
    penalty : tensor_like
        The least value of V.
    theta : tensor_like
        How strongly small penalties are favoured.
    remaining : tensor_like
        How many items are left to pick from.
    width : tensor_like
        How many values V may have, as under a tie.

    Returns
    -------
    TensorVariable

    Examples
    --------
    >>> import rankdepth as rd
    >>> rd.stage_logp(0, 0.0, 4).eval(mode="FAST_COMPILE").round(3).item()
    -1.386
    """
    import pytensor.tensor as pt

    return interval_logp(penalty, theta, remaining, width, pt)


def stage_penalty(name: str, theta: Any, remaining: Any, **kwargs: Any) -> Any:
    """Add the stage distribution to the PyMC model in context, as `pm.Normal` adds a normal.

    Parameters
    ----------
    name : str
        The variable's name.
    theta : tensor_like
        How strongly small penalties are favoured.
    remaining : tensor_like
        How many items are left to pick from.
    **kwargs
        PyMC's options, such as `observed` and `dims`.

    Returns
    -------
    TensorVariable

    Examples
    --------
    >>> import pymc as pm
    >>> import rankdepth as rd
    >>> with pm.Model():
    ...     v = rd.stage_penalty("v", pm.Exponential("theta", 1), [9, 8], observed=[0, 2])
    """
    import pymc as pm

    def logp(value: Any, theta: Any, remaining: Any) -> Any:
        possible = (value >= 0) & (value < remaining)
        return pm.math.switch(possible, stage_logp(value, theta, remaining), -np.inf)

    def random(theta: Any, remaining: Any, rng: Any = None, size: Any = None) -> Any:
        return draw_penalties(theta, remaining, rng, size)

    return pm.CustomDist(name, theta, remaining, logp=logp, random=random, dtype="int64", **kwargs)


def observed_penalty(
    picks: Picks, parameters: list[Any], logp: Any, random: Any, signature: str
) -> Any:
    """Add all the picks to the model in context as one variable, which remembers them."""
    import pymc as pm

    penalty = pm.CustomDist(
        "penalty",
        *parameters,
        picks.joined("remaining"),
        logp=logp,
        random=random,
        signature=f"{signature},(n)->(n)",
        dtype="int64",
        observed=picks.joined("low"),
        dims="pick",
    )
    penalty.tag.picks = picks
    return penalty
