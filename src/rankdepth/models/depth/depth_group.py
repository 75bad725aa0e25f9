"""What a result keeps of one end besides its draws: where its head ends, and the forms' weights."""

from dataclasses import replace
from itertools import product

import numpy as np
import xarray as xr

from rankdepth.models.depth.ends import End, fills_room
from rankdepth.models.depth.form_table import form_group
from rankdepth.models.depth.forms import built_in_forms, leading, weights
from rankdepth.models.depth.posterior import EndDraws, constants
from rankdepth.models.depth.spec import FLOOR, SHAPES, TAILS


def depth_group(end: End, fit: EndDraws, alone: bool) -> xr.Dataset:
    """`alone` says that the user's model was the only form."""
    lead = leading(end.parts[0])
    spec = replace(end.spec, shape=lead.spec.shape, background=lead.spec.background)
    group = constants(spec).assign(
        head_pmf=(("list", "k"), fit.pmf), head_fills_room=("list", fills_room(spec, fit.depth))
    )
    for name in ("k_prior", "k_offset") if alone else ():
        group[name] = group[name] * (1 if name in lead.fit.model else np.nan)
    group = group.assign_coords(k=np.arange(group.sizes["k"])).merge(form_group(end.parts))
    return group if alone else group.merge(_shapes_and_tails(end))


def _shapes_and_tails(end: End) -> xr.Dataset:
    """The probability of each, and of a head under it, whichever forms were asked for."""
    table = np.zeros((2, len(SHAPES), len(TAILS)))
    for part in end.parts:
        spec = part[0].spec
        others = built_in_forms(replace(spec, floor=max(spec.floor, FLOOR)), product(SHAPES, TAILS))
        others = [] if part[0].given else others
        every = list({form.name: form for form in (*others, *part)}.values())
        for form, share in zip(every, weights(every) / len(end.parts), strict=True):
            cell = SHAPES.index(form.kind[0]), TAILS.index(form.kind[1])
            table[:, *cell] += share, share and share * (1 - form.p_headless.mean())
    dims = ("shape", "tail")
    return xr.Dataset(
        {"p_form": (dims, table[0]), "p_form_with_head": (dims, table[1])},
        {"shape": np.array(SHAPES, object), "tail": np.array(TAILS, object)},
    )
