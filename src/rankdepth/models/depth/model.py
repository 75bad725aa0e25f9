"""The built-in depth models in PyMC, and the picks that they observe."""

from typing import Any

from rankdepth.data.rankings import Rankings
from rankdepth.inference.priors import PriorOverrides
from rankdepth.models.depth.observation import observe_picks
from rankdepth.models.depth.parameters import spline_curve
from rankdepth.models.depth.references import one_model
from rankdepth.models.depth.spec import DepthSpec


def build_depth_model(
    rankings: Rankings,
    *,
    shape: str = "cliff",
    tail: str = "noise",
    reference: str | None = None,
    floor: float | None = None,
    strays: bool = True,
    priors: PriorOverrides = None,
) -> Any:
    """The `pm.Model` of a cliff or of a fade, for the top end. It observes `penalty`.

    A cliff has K summed out, and its deterministic `k_log_pmf` is log P(K = k | the picks and the
    other parameters), by list. In a fade, K is the variable `midpoint`.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists.
    shape : {"cliff", "fade"}
        Whether agreement ends at once or by degrees.
    tail : {"noise", "background"}
        What follows the head.
    reference, floor, strays, priors : optional
        As for `bayes_depth`.

    Returns
    -------
    pymc.Model

    Examples
    --------
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> "penalty" in rd.build_depth_model(lists).named_vars
    True
    """
    return model_of(one_model(rankings, reference, tail, floor, strays, priors, shape))


def model_of(spec: DepthSpec) -> Any:
    """The built-in model of these picks."""
    import pymc as pm

    with pm.Model(coords=spec.coords) as model:
        observe_picks(spec, spline_curve(spec))
    return model


def picks(
    rankings: Rankings,
    *,
    shape: str = "cliff",
    tail: str = "noise",
    reference: str | None = None,
    floor: float | None = None,
    strays: bool = True,
    priors: PriorOverrides = None,
) -> DepthSpec:
    """Each list's picks against its reference, with `coords` and the grid `log_stage`.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists.
    shape : {"cliff", "fade"}
        Whether agreement ends at once or by degrees.
    tail : {"noise", "background"}
        What follows the head.
    reference, floor, strays, priors : optional
        As for `bayes_depth`.

    Returns
    -------
    DepthSpec
        What `spline_curve` and `observe_picks` take.

    Examples
    --------
    >>> import rankdepth as rd
    >>> lists = rd.simulate.planted(200, 30, random_seed=1).data
    >>> len(rd.blocks.picks(lists).lists)
    1
    """
    return one_model(rankings, reference, tail, floor, strays, priors, shape)
