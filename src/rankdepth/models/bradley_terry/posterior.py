"""Draws of the Bradley–Terry model under the names that a result reads."""

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.models.bradley_terry.spec import ORDER_EFFECT, PairwiseSpec
from rankdepth.models.ratings.reverting import node_steps
from rankdepth.results.base import coordinate


def label_effects(spec: PairwiseSpec, effects: Floats, scales: Floats | None = None) -> xr.Dataset:
    """Name one vector of effects, or an array of them by chain and draw."""
    votes = spec.votes
    part = {name: effects[..., place] for name, place in spec.layout.items()}
    dims = ("chain", "draw")[: effects.ndim - 1]
    strength = (
        part["item"] - part["item"].mean(axis=-1, keepdims=True) + part["term"] @ spec.item_design.T
    )
    data = xr.Dataset({"strength": ((*dims, "item"), strength)}, {"item": votes.items.to_numpy()})
    if spec.terms:
        data["coefficient"] = ((*dims, "term"), part["term"] / spec.units)
        data = name_terms(data.assign_coords(term=coordinate(spec.terms)))
    if spec.ties:
        data["tie"] = (dims, np.exp(part["link"][..., 0]))
    if spec.grades:
        data["cut_step"] = ((*dims, "cut"), np.exp(part["link"]))
    if spec.n_raters:
        data["discrimination"] = ((*dims, "rater"), 1 + part["rater"])
        data.coords["rater"] = votes.raters.to_numpy()
    if scales is not None:
        for i, name in enumerate(("scale", "rater_spread")[: 1 + bool(spec.n_raters)]):
            data[name] = (dims, scales[..., i])
    return data


def name_terms(draws: xr.Dataset) -> xr.Dataset:
    """Part the model's `coefficient` by term into the order effect and those of the covariates."""
    if "coefficient" not in draws or "term" not in draws["coefficient"].dims:
        return draws
    terms, draws = draws["coefficient"], draws.drop_vars("coefficient")
    if ORDER_EFFECT in terms["term"].values:
        draws[ORDER_EFFECT] = terms.sel(term=ORDER_EFFECT, drop=True)
        terms = terms.drop_sel(term=ORDER_EFFECT)
    if terms.sizes["term"]:
        draws["coefficient"] = terms.rename(term="covariate")
    used = any("term" in values.dims for values in draws.values())
    return draws if used else draws.drop_vars("term")


def result_terms(spec: PairwiseSpec, draws: xr.Dataset) -> xr.Dataset:
    """The built-in model's draws, without those that `free_variables` can work out again."""
    implied = ["own_strength", "scaled_coefficient", "rater_offset"] * (not spec.varies)
    return name_terms(draws.drop_vars(implied, errors="ignore"))


def free_variables(spec: PairwiseSpec, draws: xr.Dataset) -> dict[str, xr.DataArray]:
    """The free variables of the PyMC model, from what a result keeps."""
    free = {"own_strength": draws["strength"]}
    if spec.terms:
        parts = [draws[ORDER_EFFECT].values[..., None]] if ORDER_EFFECT in draws else []
        parts += [draws["coefficient"].values] if "coefficient" in draws else []
        scaled = np.concatenate(parts, axis=-1) * spec.units
        free["own_strength"] = draws["strength"] - scaled @ spec.item_design.T
        free["scaled_coefficient"] = xr.DataArray(
            scaled, {"term": coordinate(spec.terms)}, ("chain", "draw", "term")
        )
    if spec.path:
        path = spec.path
        if "memory" not in draws:
            # An earlier release fitted a random walk from each item's first node.
            start = draws["path"].values[..., path.cells.first]
            free["memory"], lasting = 1e6 + 0 * draws["drift"], draws["strength"].copy(data=start)
            draws = draws.assign(memory=free["memory"], lasting=lasting)
        rates = (draws[name].values[..., None] for name in ("drift", "memory"))
        kept, variance = node_steps(path, *rates)
        form = draws["path"].values - draws["lasting"].values[..., path.cells.item]
        free["step"] = draws["path"].copy(data=(form - kept * np.roll(form, 1, -1)) / variance**0.5)
        free["level"] = draws["lasting"] / draws["scale"]
        free["idle_step"] = 0 * free.pop("own_strength")
    for name in spec.tastes:
        free[f"{name}_unit"] = draws[f"{name}_taste"] / draws[f"{name}_taste_sd"]
    if spec.n_raters:
        free["rater_offset"] = draws["discrimination"] - 1
    return free
