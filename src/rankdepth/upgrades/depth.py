"""A depth of formats 1 to 3. It keeps its saved K, and gains the curves that its draws imply."""

import json
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Ints
from rankdepth.data.penalties import Stages
from rankdepth.data.rankings import Rankings
from rankdepth.data.references import stages_of, with_references
from rankdepth.data.shared_ties import SharedTies
from rankdepth.inference.draws import pooled
from rankdepth.inference.priors import from_tables
from rankdepth.inference.splines import walk_design
from rankdepth.models.depth.cliff.equations import deepest, depth_prior
from rankdepth.models.depth.picks import N_KNOTS, Picks
from rankdepth.models.depth.posterior import Mixture
from rankdepth.models.depth.priors import DEPTH_PRIORS
from rankdepth.models.depth.result.methods import CHANGEPOINT
from rankdepth.models.depth.result.tree import (
    FORM_COLUMNS,
    add_chains,
    curves_group,
    in_head,
    pmf_of,
    suffix_of,
)
from rankdepth.results.base import coordinate, index_of
from rankdepth.upgrades.depth_law import EarlierDraws

_MIDPOINT = (
    "an earlier release's: the midpoint of a model's fall as a rule adjusted it, or the lists' "
    "length for any correlation without a head"
)
_HEAD_END = "an earlier release's: the stage at which the head of the analyst's own model ended"
#: The number of the answer "a head stands out" in a posterior's `answer_by_list`.
_HEAD = 1


def upgraded_depth(
    saved: dict[str, xr.Dataset], attrs: dict[str, Any]
) -> tuple[dict[str, xr.Dataset], dict[str, Any]]:
    """The groups and the records of a result, with what the present format adds."""
    groups, settings = dict(saved), {"shape": "cliff"} | json.loads(attrs["settings"])
    whole = Rankings.from_dataset(saved["input"])
    ties = (
        SharedTies(whole, saved["shared_tie"]["place"].values)
        if "shared_tie" in saved
        else SharedTies.none(whole)
    )
    ends = ["top", "bottom"] if settings["end"] == "both" else [settings["end"]]
    priors = from_tables(DEPTH_PRIORS, json.loads(attrs.get("priors", "{}")))
    observed, first, every = saved["observed_data"], 0, []
    for end in ends:
        suffix = suffix_of(ends, end)
        depth, draws = saved[f"depth{suffix}"], _of_end(saved["posterior"], suffix)
        facing = ties.others.reversed() if end == "bottom" else ties.others
        by_name = {p.names[1]: p for p in with_references(facing, settings["reference"])}
        names, lists, uncut = list(index_of(depth["list"])), [], []
        for name in names:
            uncut.append(stages_of(by_name[name]))
            lists.append(_with_saved_picks(uncut[-1], observed, first))
            first += len(lists[-1].low)
        weak = settings["tail"] == "background" and settings["shape"] != "fade"
        tail = "background" if weak else "noise"
        picks = Picks(tuple(lists), tuple(names), "cliff", tail, settings["floor"], True, priors)
        draws = _with_curve(draws, picks)
        mixtures = []
        for each, name in enumerate(names):
            variables = _of_list(draws, depth, picks, each, uncut[each])
            add_chains(groups, end, [name], 0, "saved", variables)
            mixtures.append(Mixture.of_one(EarlierDraws(variables, lists[each])))
        head = _in_head(draws, depth, picks)
        speaking = np.flatnonzero(head.any(axis=0)) if head.any() else np.arange(len(names))
        size = draws.sizes["chain"], draws.sizes["draw"]
        curves = [each.curve() for each in mixtures]
        group = curves_group(mixtures, curves, np.resize(speaking, len(head)), head, size)
        groups[f"curves{suffix}"] = group.assign_coords(list=depth["list"])
        groups[f"depth{suffix}"] = _with_findings(depth, head, settings)
        every += lists
    fields = {"item": "item", "ends_tie": "ends_tie"}
    groups["observed_data"] = observed.assign(
        {n: ("pick", np.concatenate([getattr(s, f) for s in every])) for n, f in fields.items()}
    )
    return groups, attrs | _records(settings, ends, len(every))


def _records(settings: dict[str, Any], ends: list[str], n_lists: int) -> dict[str, str]:
    own = settings.get("engine") == "pymc_model"
    one_cliff = settings["shape"] == "cliff" and settings["tail"] != "auto"
    one_cliff &= not own and "extra_forms" not in settings
    definition = CHANGEPOINT if one_cliff else _HEAD_END if own else _MIDPOINT
    description = (
        "Each list was compared with its reference in an earlier release's Bayesian multistage "
        f"ranking model (Fligner and Verducci 1988), with the shape {settings['shape']!r}, the "
        f"tail {settings['tail']!r} and a floor of {settings['floor']:g}. K is {definition}. It is "
        "given as its posterior median with an equal-tailed 90% interval."
    )
    records = {
        "settings": settings,
        "ends": ends,
        "definition": definition,
        "model_description": description,
        "model_is_current": one_cliff and n_lists == 1,
    }
    return {name: json.dumps(value) for name, value in records.items()}


def _of_end(posterior: xr.Dataset, suffix: str) -> xr.Dataset:
    second = [str(name) for name in posterior.variables if str(name).endswith("_bottom")]
    if not suffix:
        return posterior.drop_vars(second if "k_bottom" in second else [])
    return posterior[second].rename({name: name.removesuffix(suffix) for name in second})


def _with_saved_picks(stages: Stages, observed: xr.Dataset, first: int) -> Stages:
    """A cut ended a list early, and changed its penalties."""
    restarts = np.flatnonzero(np.append(observed["stage"].values[first + 1 :], 1) == 1)
    rows = slice(first, first + restarts[0] + 1)
    low, width, remaining = (
        observed[n].values[rows] for n in ("penalty", "penalty_width", "remaining")
    )
    return Stages(
        stages.item[: len(low)], low, width, remaining, stages.ends_tie[: len(low)], stages.reach
    )


def _with_curve(draws: xr.Dataset, picks: Picks) -> xr.Dataset:
    """Format 1 kept only the spline's coefficients."""
    if "curve" in draws or "theta" in draws:
        return draws
    design = walk_design(picks.log_stage, N_KNOTS)
    line = np.stack([draws["level"], draws["slope"]], axis=-1)
    curve = (np.concatenate([line, draws["wiggle"]], axis=-1) @ design)[..., None, :]
    if "deviation" in draws:
        deviation = draws["deviation"].values
        curve = curve + deviation[..., :1] * design[0] + deviation[..., 1:] @ design[2:]
    draws = draws.assign(curve=(("chain", "draw", "list", "curve_stage"), curve))
    return draws.assign_coords(curve_stage=picks.curve_stage)


def _of_list(
    draws: xr.Dataset, depth: xr.Dataset, picks: Picks, each: int, uncut: Stages
) -> xr.Dataset:
    """One list's variables, as `EarlierDraws` reads them."""
    head_end = draws[next(n for n in ("head_end", "k_by_list", "k") if n in draws)]
    own = draws.assign(changepoint=head_end).isel(list=[each], missing_dims="ignore")
    own = own.drop_vars(["k", "k_by_list", "head_end", "answer", "answer_by_list"], errors="ignore")
    prior = picks.priors["depth"]
    table = depth["k_prior"].values if "k_prior" in depth else depth_prior(picks, prior["p_zero"])
    constants = {
        "changepoint_prior": (("list", "depth"), table[[each]]),
        **{
            f"uncut_{field}": ("pick", getattr(uncut, field)[: len(picks.lists[each].low)])
            for field in ("low", "width", "remaining")
        },
    }
    attrs = {"law": EarlierDraws.law_name, "floor": picks.floor, "offset": prior["offset"]}
    return own.assign_coords(constants).assign_attrs(attrs)


def _in_head(draws: xr.Dataset, depth: xr.Dataset, picks: Picks) -> Ints:
    """By draw and list, the picks in a head. Lists that only kept a correlation had none."""
    k = pooled(draws["k_by_list" if picks.lists[1:] else "k"])
    k = np.maximum(k.reshape(len(k), -1) - int(depth.get("k_above", 0)), 0)
    k = np.minimum(k, [len(stages.low) for stages in picks.lists]).astype(np.int64)
    if "answer_by_list" not in draws:
        return k
    fills = pooled(draws["head_end"]) >= 0.5 * np.array([deepest(picks, s) for s in picks.lists])
    return np.where((pooled(draws["answer_by_list"]) == _HEAD) | fills, k, 0)


def _with_findings(depth: xr.Dataset, head: Ints, settings: dict[str, Any]) -> xr.Dataset:
    counted = "p_answer" in depth or int(depth.get("k_above", 0))
    pmf = pmf_of(head, depth.sizes["k"]) if counted else depth["k_pmf_by_list"].values
    added = {
        "k_above": 0,
        "agrees_with_none": ("list", np.zeros(depth.sizes["list"], bool)),
        "cut": ("list", np.zeros(depth.sizes["list"], np.int64)),
        "p_in_head": (("list", "k"), in_head(pmf)),
        "p_no_agreement": depth["k_pmf"].values[0],
        "p_no_agreement_by_list": ("list", depth["k_pmf_by_list"].values[:, 0]),
        "p_cliff": _p_cliff(depth),
    }
    depth = depth.assign({name: values for name, values in added.items() if name not in depth})
    if "form" in depth.dims:
        by_list = np.resize(np.arange(depth.sizes["direction"]), depth.sizes["list"])
        columns = {name: depth[f"form_{name}"].values[by_list] for name in FORM_COLUMNS}
    else:
        form = settings["shape"], settings["tail"]
        if "p_form" in depth and "auto" in form:
            form = depth["p_form"].to_series().idxmax()
        depth = depth.assign_coords(form=coordinate([" over ".join(form)]))
        known = {"prior": 1.0, "weight": 1.0}
        columns = {n: np.full((depth.sizes["list"], 1), known.get(n, np.nan)) for n in FORM_COLUMNS}
    return depth.assign({f"by_form_{n}": (("list", "form"), x) for n, x in columns.items()})


def _p_cliff(depth: xr.Dataset) -> float:
    if "p_form_with_head" not in depth:
        return np.nan
    by_shape = depth["p_form_with_head"].sum("tail")
    if "p_answer" not in depth:
        return float(by_shape.loc["cliff"])
    head = float(depth["p_answer"].loc["head"])
    return head * float(by_shape.loc["cliff"]) / max(float(by_shape.sum()), 1e-300)
