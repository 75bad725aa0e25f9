"""A depth model of the user's own: build it for some lists, check it, and read its draws."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError
from rankdepth.inference.compiling import density_of
from rankdepth.inference.density import label_draws
from rankdepth.inference.draws import pooled
from rankdepth.inference.user_models import UserModel, is_function, loaded, user_model
from rankdepth.models.depth.forms import NO_AGREEMENT, depths_of
from rankdepth.models.depth.picks import SHAPES, TAILS, Picks
from rankdepth.models.depth.picks import picks as picks_of
from rankdepth.models.depth.target import Form, Target, with_blocks, with_changepoint

#: The name of a model that is fitted alone.
ALONE = "own"


def named_functions(extra_forms: Any, pymc_model: UserModel) -> dict[str, UserModel]:
    """The user's further forms, checked."""
    if extra_forms is not None and not isinstance(extra_forms, Mapping):
        raise InputError(f"extra_forms must map names to functions; got {extra_forms!r}.")
    if extra_forms and pymc_model is not None:
        raise InputError("A pymc_model is fitted alone. To weigh it, move it to extra_forms.")
    taken = [NO_AGREEMENT, *(f"{shape} over {tail}" for shape, tail in product(SHAPES, TAILS))]
    for name in extra_forms or {}:
        if not isinstance(name, str) or not name.strip() or "/" in name or name in taken:
            raise InputError(f"A form needs a name of its own, with no slash; got {name!r}.")
    return {name: loaded(function) for name, function in (extra_forms or {}).items()}


def built(function: UserModel, lists: Rankings) -> Any:
    """The user's model of these lists, if it says what θ is."""
    by_stage = ("list", "stage") if len(lists.names) > 2 else ("stage",)
    needs: list[dict[str, tuple[str, ...]]] = [
        {"curve": ("list", "curve_stage"), "theta": by_stage}
    ]
    return user_model(function, lists, needs, {})


def picks_in(model: Any) -> Picks | None:
    """The picks that a model observes with `observe_picks`."""
    return getattr(getattr(model.named_vars.get("penalty"), "tag", None), "picks", None)


def is_of(model: Any, picks: Picks) -> bool:
    """Whether the model is of these picks, as far as that can be seen."""
    if (own := picks_in(model)) is not None:
        return own.names == picks.names and np.array_equal(own.joined("low"), picks.joined("low"))
    return list(model.coords.get("list") or picks.names) == list(picks.names)


def own_form(
    name: str, function: UserModel, lists: Rankings, picks: Picks, floor: float | None
) -> Form:
    """The user's model as a form. With a `floor`, that is the model's, unless it names its own."""
    model = built(function, lists)
    alone = name == ALONE
    if not is_of(model, picks):
        raise InputError(
            "The pymc_model was built from other lists than those to be fitted, or with another "
            "reference or end."
        )
    if (own := picks_in(model)) is None:
        if not alone:
            raise InputError(
                "To be weighed with other forms, a model must observe its picks with "
                "rd.blocks.observe_picks."
            )
        return _from_scratch(model, picks, floor)
    own = replace(own, lists=picks.lists, floor=float(model["floor"].get_value()))
    if floor in (None, own.floor):
        return Form(name, own, model, alone)
    if own.own_floor or not is_function(function):
        raise InputError(
            f"The model {name!r} has a floor of {own.floor:g}, and the fit has {floor:g}. Give "
            "floor= to bayes_depth alone, and the model takes it from there."
        )
    model["floor"].set_value(floor)
    return Form(name, replace(own, floor=floor), model, alone)


def scratch_target(form: Form) -> Target:
    """For a model that observes the picks in its own way. Its chains start at random."""
    density = density_of(form.model)

    def variables(points: Floats, rng: np.random.Generator) -> xr.Dataset:
        flat = points.reshape(-1, points.shape[-1])
        parts = []
        ends = []
        # `k_log_pmf` of all draws may not fit in memory.
        passes = min(len(flat) * len(form.picks.joined("low")) // 1_000_000 + 1, len(flat))
        for some in np.array_split(flat, passes):
            parts.append(density.values(some))
            if "k_log_pmf" in parts[-1]:
                ends.append(draw_changepoints(parts[-1].pop("k_log_pmf"), rng))
        arrays = {
            name: np.concatenate([p[name] for p in parts]).reshape(*points.shape[:2], *x.shape[1:])
            for name, x in parts[0].items()
        }
        draws = label_draws(arrays, density.layout.dims, form.model.coords)
        return _with_head_end(form, draws, np.concatenate(ends) if ends else None)

    return Target(form, density, [], variables, lambda points: np.zeros(len(points)))


def from_pymc(form: Form, draws: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    """Draws that PyMC made of a form's model, as `draws_of` reads them."""
    ends = draw_changepoints(pooled(draws["k_log_pmf"]), rng) if "k_log_pmf" in draws else None
    draws = draws.drop_vars(["k_log_pmf", "depth", "pooling_error"], errors="ignore")
    if picks_in(form.model) is None:
        return _with_head_end(form, draws, ends)
    return with_blocks(form, draws) if ends is None else with_changepoint(form, draws, ends)


def true_depths(
    model: Any, lists: Rankings, drawn: Mapping[str, Any], rng: np.random.Generator
) -> dict[str, Any]:
    """K of one joint draw of a model's variables, and a cliff's changepoint."""
    picks = picks_in(model)
    form = Form(ALONE, picks, model, True) if picks else _from_scratch(model, picks_of(lists), None)
    named = {each.name for each in model.unobserved_RVs} & drawn.keys()
    arrays = {name: np.asarray(drawn[name])[None, None] for name in named}
    variables = from_pymc(form, label_draws(arrays, model.named_vars_to_dims, model.coords), rng)
    depth = depths_of(variables, form.picks)[0]
    truth = {"k_by_list": depth} if depth[1:].size else {"k": int(depth[0])}
    return truth | {n: variables[n].values[0, 0] for n in ("changepoint",) if n in variables}


def draw_changepoints(log_pmf: Floats, rng: np.random.Generator) -> Ints:
    """Draw along the last axis."""
    cumulative = np.exp(log_pmf).cumsum(axis=-1)
    return (cumulative < rng.random((*log_pmf.shape[:-1], 1)) * cumulative[..., -1:]).sum(axis=-1)


def _from_scratch(model: Any, picks: Picks, floor: float | None) -> Form:
    if floor is not None:
        raise InputError("This pymc_model has no floor. Leave out floor=.")
    sizes = {"stage": picks.n_stages, "depth": picks.n_stages + 1}
    for dim in sizes.keys() & model.dim_lengths.keys():
        if (size := int(model.dim_lengths[dim].eval(mode="FAST_COMPILE"))) != sizes[dim]:
            raise InputError(f"The model's {dim!r} has length {size:,}, and needs {sizes[dim]:,}.")
    tail = "background" if "background" in model.named_vars else "noise"
    own = replace(picks, shape="cliff", tail=tail, floor=0.0, strays="stray" in model.named_vars)
    return Form(ALONE, own, model, alone=True)


def _with_head_end(form: Form, draws: xr.Dataset, ends: Ints | None) -> xr.Dataset:
    """θ holds down to the model's `k`, `k_by_list` or `midpoint`, or else to the end."""
    shape = draws.sizes["chain"], draws.sizes["draw"], len(form.picks.lists)
    named = [name for name in ("k_by_list", "k", "midpoint") if name in draws]
    if ends is None:
        given = draws[named[0]].values if named else np.full(shape, form.picks.n_stages)
        ends = np.floor(np.nan_to_num(given) + 0.5 * (named != ["midpoint"])).astype(np.int64)
    by_list = np.broadcast_to(ends.reshape(*shape[:2], -1), shape).clip(0, form.picks.n_stages)
    return form.labelled(draws.assign(changepoint=(("chain", "draw", "list"), by_list)), "theta")
