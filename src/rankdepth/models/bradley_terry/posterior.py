"""Draws of the Bradley–Terry model: under the names that a result reads, and back as effects."""

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.models.bradley_terry.spec import PairwiseSpec
from rankdepth.models.ratings.fitting import named_draws
from rankdepth.models.ratings.links import STEPS
from rankdepth.models.ratings.newton import Draws, Peak
from rankdepth.models.ratings.predictors import EXTRA_MEMBER, ORDER_EFFECT
from rankdepth.models.ratings.reverting import Reverting, node_steps
from rankdepth.models.ratings.terms import COEFFICIENT, DISCRIMINATION, STRENGTH
from rankdepth.results.base import coordinate


def labelled(
    spec: PairwiseSpec, peak: Peak, draws: Draws, rng: np.random.Generator | None = None
) -> xr.Dataset:
    """The peak's centre; or its draws along "draw", given a generator for what they leave open."""
    dims = ("draw",) if rng else ()
    effects = draws.effects
    own = effects[STRENGTH]
    data = named_draws(draws, dims)
    scaled = np.array(effects.get(COEFFICIENT, own[..., :0]))
    if spec.path:
        lasting, sd = peak.precision.prior.levels(own)
        given = {"path": own, "lasting": rng.normal(lasting, sd) if rng else lasting}
        data["path"] = (*dims, "node"), own.astype(np.float32)
        data["lasting"] = (*dims, "item"), given["lasting"].astype(np.float32)
        given |= {name: np.asarray(scale)[..., None] for name, scale in draws.scales.items()}
        own = Reverting(spec.path).at_end(given, rng.normal(size=lasting.shape) if rng else 0)
    elif EXTRA_MEMBER in spec.names:
        place = spec.names.index(EXTRA_MEMBER)
        scaled[..., place] += own.mean(axis=-1) * spec.units[place]
    strength = own - own.mean(axis=-1, keepdims=True) + scaled @ spec.item_design.T
    data["strength"] = (*dims, "item"), strength
    data.coords["item"] = spec.votes.items.to_numpy()
    if spec.names:
        data["coefficient"] = (*dims, "term"), scaled / spec.units
        data = name_terms(data.assign_coords(term=coordinate(spec.names)))
    for name in dict.fromkeys(spec.link.priors):
        values = draws.link[..., np.array(spec.link.priors) == name]
        data[name] = ((*dims, "cut"), values) if name in STEPS else (dims, values[..., 0])
    if spec.n_raters:
        data["discrimination"] = (*dims, "rater"), 1 + effects[DISCRIMINATION]
        data.coords["rater"] = spec.votes.raters.to_numpy()
    return data


def effects_in(spec: PairwiseSpec, draws: xr.Dataset) -> dict[str, Floats]:
    """By term, the effects that a fit's draws or its estimate hold, as `spec.terms` takes them."""
    strength = draws["strength"].values
    parts = [draws[ORDER_EFFECT].values[..., None]] if ORDER_EFFECT in spec.names else []
    if others := [name for name in spec.names if name != ORDER_EFFECT]:
        parts.append(draws["coefficient"].sel(covariate=others).values)
    scaled = np.concatenate([strength[..., :0], *parts], axis=-1) * spec.units
    own = draws["path"].values if spec.path else strength - scaled @ spec.item_design.T
    effects = {STRENGTH: own, COEFFICIENT: scaled}
    effects |= {f"{name}_taste": draws[f"{name}_taste"].values for name in spec.tastes}
    if spec.n_raters:
        effects[DISCRIMINATION] = draws["discrimination"].values - 1
    return effects


def name_terms(draws: xr.Dataset) -> xr.Dataset:
    """Part the model's `coefficient` by term into the order effect and those of the covariates."""
    if "coefficient" not in draws or "term" not in draws["coefficient"].dims:
        return draws
    terms = draws["coefficient"]
    draws = draws.drop_vars("coefficient")
    if ORDER_EFFECT in terms["term"].values:
        draws[ORDER_EFFECT] = terms.sel(term=ORDER_EFFECT, drop=True)
        terms = terms.drop_sel(term=ORDER_EFFECT)
    if terms.sizes["term"]:
        draws["coefficient"] = terms.rename(term="covariate")
    used = any("term" in values.dims for values in draws.values())
    return draws if used else draws.drop_vars("term")


def result_terms(spec: PairwiseSpec, draws: xr.Dataset) -> xr.Dataset:
    """The built-in model's draws, without those that `free_variables` can work out again."""
    implied = [] if spec.terms.varies else ["own_strength", "scaled_coefficient", "rater_offset"]
    return name_terms(draws.drop_vars(implied, errors="ignore"))


def free_variables(spec: PairwiseSpec, draws: xr.Dataset) -> dict[str, xr.DataArray]:
    """The free variables of the PyMC model, from what a result keeps."""
    effects = effects_in(spec, draws)
    free = {}
    if spec.names:
        labels = {"term": coordinate(spec.names)}
        free["scaled_coefficient"] = xr.DataArray(
            effects[COEFFICIENT], labels, ("chain", "draw", "term")
        )
    if path := spec.path:
        if "memory" not in draws:
            # An earlier release fitted a random walk from each item's first node.
            start = draws["path"].values[..., path.cells.first]
            free["memory"] = 1e6 + 0 * draws["drift"]
            lasting = draws["strength"].copy(data=start)
            draws = draws.assign(memory=free["memory"], lasting=lasting)
        rates = (draws[name].values[..., None] for name in ("drift", "memory"))
        kept, variance = node_steps(path, *rates)
        form = draws["path"].values - draws["lasting"].values[..., path.cells.item]
        free["step"] = draws["path"].copy(data=(form - kept * np.roll(form, 1, -1)) / variance**0.5)
        free["level"] = draws["lasting"] / draws["scale"]
        free["idle_step"] = 0 * draws["strength"]
    else:
        free["own_strength"] = draws["strength"].copy(data=effects[STRENGTH])
    for name in spec.tastes:
        free[f"{name}_unit"] = draws[f"{name}_taste"] / draws[f"{name}_taste_sd"]
    if spec.n_raters:
        free["rater_offset"] = draws["discrimination"] - 1
    return free
