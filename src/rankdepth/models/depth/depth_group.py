"""What a result keeps of one end besides its draws: the posterior of K, and of the forms."""

from dataclasses import replace
from itertools import product

import numpy as np
import xarray as xr

from rankdepth.inference.draws import pooled
from rankdepth.models.depth.answers import ranks_all
from rankdepth.models.depth.ends import End, fills_room
from rankdepth.models.depth.form_table import form_group
from rankdepth.models.depth.forms import built_in_forms, leading, weights
from rankdepth.models.depth.posterior import ANSWERS, THROUGHOUT, EndDraws, constants, pmf_of
from rankdepth.models.depth.spec import FLOOR, SHAPES, TAILS


def depth_group(end: End, fit: EndDraws, draws: xr.Dataset, alone: bool) -> xr.Dataset:
    """`alone` says that the user's model was the only form."""
    lead = leading(end.parts[0])
    spec = replace(end.spec, shape=lead.spec.shape, background=lead.spec.background)
    group, by_list, full = constants(spec), fit.pmf, fills_room(spec, fit.depth)
    k = pooled(draws["k_by_list" if spec.many else "k"]).reshape(len(fit.depth), -1)
    size = max(by_list.shape[1], int(k.max()) + 1)
    if "answer" in draws:
        answers = pmf_of(pooled(draws["answer_by_list"]), len(ANSWERS))
        overall = pmf_of(pooled(draws["answer"])[:, None], len(ANSWERS))[0]
        # A model's own sum over K is smoother than a count of draws, where it still holds.
        by_list = by_list if np.array_equal(k, fit.depth) else pmf_of(k, size)
        short = [not ranks_all(stages) and end.cut is None for stages in spec.lists]
        full = (answers[:, THROUGHOUT] >= 0.5) | (full & short)
        group = group.pad(k=(0, size - group.sizes["k"]), constant_values=0)
        group = group.assign(
            p_answer=("answer", overall), p_answer_by_list=(("list", "answer"), answers)
        )
        group = group.assign_coords(answer=np.array(ANSWERS, object))
    pmf = by_list.mean(axis=0)
    if spec.many and not spec.directions:
        pmf = pmf_of(pooled(draws["k"])[:, None], size)[0]
    for name in ("k_prior", "k_offset") if alone else ():
        group[name] = group[name] * (1 if name in lead.fit.model else np.nan)
    group = group.assign(
        k_pmf=("k", pmf), k_pmf_by_list=(("list", "k"), by_list), fills_room=("list", full)
    ).assign_coords(k=np.arange(size))
    group = group.merge(form_group(end.parts))
    return group if alone else group.merge(_shapes_and_tails(end))


def _shapes_and_tails(end: End) -> xr.Dataset:
    """The probability of each, and of a head under it, whichever forms were asked for."""
    table = np.zeros((2, len(SHAPES), len(TAILS)))
    for part in end.parts:
        spec = part[0].spec
        others = built_in_forms(replace(spec, floor=max(spec.floor, FLOOR)), product(SHAPES, TAILS))
        every = list({form.name: form for form in (*others, *part)}.values())
        for form, share in zip(every, weights(every) / len(end.parts), strict=True):
            cell = SHAPES.index(form.kind[0]), TAILS.index(form.kind[1])
            table[:, *cell] += share, share and share * (1 - form.p_headless.mean())
    dims = ("shape", "tail")
    return xr.Dataset(
        {"p_form": (dims, table[0]), "p_form_with_head": (dims, table[1])},
        {"shape": np.array(SHAPES, object), "tail": np.array(TAILS, object)},
    )
