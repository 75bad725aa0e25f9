"""What a result keeps of one end besides its draws: the posterior of K, and of the forms."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.inference.sampling import pooled
from rankdepth.models.depth.answers import ranks_all
from rankdepth.models.depth.candidates import Candidate, candidates, leading, weights
from rankdepth.models.depth.ends import End, fills_room
from rankdepth.models.depth.posterior import ANSWERS, THROUGHOUT, EndDraws, constants, pmf_of
from rankdepth.models.depth.spec import FLOOR, SHAPES, TAILS


def depth_group(end: End, fit: EndDraws, draws: xr.Dataset, model: Any) -> xr.Dataset:
    """`model` is the user's, if there is one."""
    lead = end.parts[0][0] if model else leading(end.parts[0])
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
    for name in ("k_prior", "k_offset") if model else ():
        group[name].values = model[name].get_value() if name in model else group[name] * np.nan
    group = group.assign(
        k_pmf=("k", pmf), k_pmf_by_list=(("list", "k"), by_list), fills_room=("list", full)
    ).assign_coords(k=np.arange(size))
    return group if model else group.merge(_forms(end))


def _forms(end: End) -> xr.Dataset:
    """The probability of each form, and of a head under it, whichever forms were asked for."""
    table: list[Any] = []
    for part in end.parts:
        known: dict[tuple[str, str], Candidate] = {each.form: each for each in part}
        spec, forms = part[0].spec, list(product(SHAPES, TAILS))
        others = candidates(replace(spec, floor=max(spec.floor, FLOOR)), forms)
        every = [known.get(each.form, each) for each in others]
        shares = weights(every)
        heads = [share and 1 - c.p_headless.mean() for c, share in zip(every, shares, strict=True)]
        table.append([shares, heads])
    p_form, p_head = np.reshape(table, (len(table), 2, len(SHAPES), len(TAILS))).swapaxes(0, 1)
    dims = ("shape", "tail")
    return xr.Dataset(
        {
            "p_form": (dims, p_form.mean(axis=0)),
            "p_form_with_head": (dims, (p_form * p_head).mean(axis=0)),
        },
        {"shape": np.array(SHAPES, object), "tail": np.array(TAILS, object)},
    )
