"""The replicability model in PyMC, and the block from which to build a variant of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError, listing
from rankdepth.inference.arguments import arguments, shared_argument
from rankdepth.inference.bending import allow_bending
from rankdepth.inference.compiling import Recipe
from rankdepth.inference.draws import pooled
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.uncompiled import evaluate
from rankdepth.models.replicability.classes import Chances, Laws, bin_chances, cell_chances
from rankdepth.models.replicability.spec import DIMS, ReplicabilitySpec, rank_cells


def build_replicability_model(rankings: Rankings, *, priors: PriorOverrides = None) -> Any:
    """The PyMC model that `replicability` samples.

    Parameters
    ----------
    rankings : Rankings
        Two or more lists.
    priors : mapping or path, optional
        Changes to the default priors.

    Returns
    -------
    pymc.Model
        It observes `cells`, the count of items by pair of lists and their two bins of rank.

    Examples
    --------
    >>> import rankdepth as rd
    >>> rd.build_replicability_model(rd.simulate.effects(500, 50).data).observed_RVs
    [cells]
    """
    return model_of(rank_cells(rankings, priors=priors))


def model_of(spec: ReplicabilitySpec) -> Any:
    """The built-in model of these cells."""
    import pymc as pm

    with pm.Model(coords=spec.coords) as model:
        observe_cells(spec)
    return model


def to_sample(spec: ReplicabilitySpec) -> Recipe:
    """The built-in model in the form that compiles least often."""
    template = replace(spec, template=True)
    return Recipe(model_of, template, len(spec.factor), spec.arrays, spec.coords, spec.priors)


def observe_cells(
    cells: ReplicabilitySpec,
    *,
    noise: Callable[[Any], Any] | None = None,
    sizes: Callable[[Any], Any] | None = None,
    **own: Any,
) -> Any:
    """Add the parameters and the observed `cells` to the PyMC model in context.

    The items' probabilities and the predictive check follow whatever is changed here.

    Parameters
    ----------
    cells : ReplicabilitySpec
        What `rank_cells` returns.
    noise : callable, optional
        The distribution function of the noise, element by element. By default a standard normal's.
    sizes : callable, optional
        From standard normal quantiles z to the sizes of the effects, over the typical one. It must
        be positive, and rise. By default it is exp(`effect_spread` · z).
    **own
        Expressions that replace parameters, such as `loading=...`. The rest get their priors.

    Returns
    -------
    TensorVariable
        The observed counts. With three or more lists their likelihood is a composite of pairs.

    Examples
    --------
    >>> import pymc as pm, rankdepth as rd
    >>> cells = rd.blocks.rank_cells(rd.simulate.effects(500, 50).data)
    >>> with pm.Model(coords=cells.coords):
    ...     rd.blocks.observe_cells(cells, loading=1.0)
    cells
    """
    import pymc as pm
    import pytensor.tensor as pt

    if unknown := own.keys() - cells.priors.keys():
        raise InputError(f"Unknown parameter {listing(unknown)}. Use {listing(cells.priors, 20)}.")
    model = pm.modelcontext(None)
    values = {}
    for name, prior in cells.priors.items():
        if name not in own:
            values[name] = prior.variable(name, dims=DIMS.get(name))
        elif model.named_vars.get(name) is own[name]:
            values[name] = own[name]
        else:
            shaped = pt.as_tensor(own[name]) + np.zeros(cells.shapes[name])
            values[name] = pm.Deterministic(name, shaped, dims=DIMS.get(name))
    data = arguments(cells.arrays, shared_argument)
    laws = Laws(noise and partial(_tail_and_density, noise), sizes)
    chances_at = partial(bin_chances, cells, values | data, xp=pt, laws=laws)
    observed = pm.CustomDist(
        "cells",
        data["n_items"] * cell_chances(cells, chances_at(data["edge_share"]), pt),
        logp=partial(_logp, cells.weight),
        random=_random,
        dtype="int64",
        observed=data["cell_items"] if cells.template else cells.counts,
        dims=("pair", "first_bin", "second_bin"),
    )
    observed.tag.own_chances = chances_at if any(laws) else None
    return allow_bending(observed)


def check_own_model(model: Any) -> None:
    """Refuse a user's model whose likelihood the items' probabilities could not follow."""
    if not any(hasattr(each.tag, "own_chances") for each in model.observed_RVs):
        raise InputError(
            "The items' probabilities follow the likelihood of rd.blocks.observe_cells, and this "
            "model has another. Give that block your own noise=, sizes= or parameters."
        )


def chances_by_draw(
    spec: ReplicabilitySpec, model: Any, draws: xr.Dataset, shares: Floats, shown: bool = False
) -> list[Chances]:
    """`bin_chances` at each of one chain's draws, under the laws of a user's `model` if any."""
    tags = [each.tag for each in getattr(model, "observed_RVs", ())]
    if own := next(filter(None, (getattr(tag, "own_chances", None) for tag in tags)), None):
        return [Chances(*tables) for tables in evaluate(model, own(shares, shown=shown), draws)]
    arrays = {name: pooled(draws[name]) for name in spec.priors}
    return [
        bin_chances(spec, {name: x[i] for name, x in arrays.items()}, shares, shown=shown)
        for i in range(draws.sizes["draw"])
    ]


def _tail_and_density(noise: Callable[[Any], Any], z: Any) -> tuple[Any, Any]:
    import pytensor

    below = noise(z)
    return 1 - below, pytensor.grad(below.sum(), z)


def _logp(weight: float, count: Any, mean: Any) -> Any:
    """Poisson counts whose means have a fixed sum give the multinomial likelihood, cell by cell."""
    import pytensor.tensor as pt

    return weight * (count * pt.log(pt.maximum(mean, 1e-300)) - mean - pt.gammaln(count + 1))


def _random(mean: Any, rng: Any, size: Any = None) -> Any:
    return rng.poisson(np.maximum(mean, 0), size)
