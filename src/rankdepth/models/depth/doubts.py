"""Reasons to doubt a Bayesian depth that its sampler's checks cannot see."""

from itertools import combinations

import numpy as np
import xarray as xr

from rankdepth.classical.ties import strict_penalties, strict_ranks
from rankdepth.classical.window.null import noise_p_value
from rankdepth.data.rankings import Rankings
from rankdepth.display.text import show_share
from rankdepth.errors import listing
from rankdepth.models.depth.cliff_fit import MAX_BLOCK_ERROR
from rankdepth.models.depth.ends import End
from rankdepth.models.depth.posterior import EndDraws
from rankdepth.models.depth.references import DepthOptions
from rankdepth.models.depth.spec import DEPTH_PRIORS
from rankdepth.ranks import discrete_summary

#: A named cliff gets a warning when it is less probable than this.
_NO_CLIFF = 0.01
_WEIGHT_ERROR = 0.15


def fit_warnings(end: End, fit: EndDraws, group: xr.Dataset, names: list[str]) -> list[str]:
    """Where the model had too little to go on."""
    doubts = []
    if fit.block_error > MAX_BLOCK_ERROR:
        doubts.append(
            "Do not trust this fit: the sampler's pooled stages do not follow the exact model "
            f"(error {fit.block_error:.1f} in log density, above {MAX_BLOCK_ERROR})."
        )
    full = group["fills_room"].values
    if end.spec.background and "p_answer" not in group and full.any():
        doubts.append(
            f"Strong agreement of {listing(np.array(names, object)[full])} leaves too few stages "
            "to learn a background from, so its depth is only a lower bound."
        )
    throughout = full & ("p_answer" in group)
    for name, stages, draws, endless in zip(
        names, end.spec.lists, fit.depth.T, throughout, strict=True
    ):
        ends = np.append(0, np.flatnonzero(stages.ends_tie) + 1)
        depth, low, high = discrete_summary(draws, 0.9)
        around = ends[max(ends.searchsorted(depth) - 1, 0) :][: 2 + bool(depth)]
        if not endless and np.diff(around).max() > max(5, 0.2 * depth, high - low):
            doubts.append(
                f"{name!r} has large ties, and a depth can only fall where a tie ends. It may lie "
                f"anywhere from {around[0]:,} to {around[-1]:,}, whatever its interval says. If "
                "another list has finer scores, make this one the reference."
            )
    return doubts


def shape_warnings(options: DepthOptions, group: xr.Dataset) -> list[str]:
    """Where a cliff was asked for and found, and the data show none."""
    shown = float(group["p_form_with_head"].sel(shape="cliff").sum())
    if options.shape != "cliff" or shown >= _NO_CLIFF or group["k_pmf"][0] >= 0.5:
        return []
    # A fade cannot take another prior on K, so it would be no fair rival.
    if group["fills_room"].all() or options.priors["depth"].dist != DEPTH_PRIORS["depth"].dist:
        return []
    return [
        f"The data show no cliff (probability {show_share(shown)}): agreement fades, or has no "
        "head. A cliff then falls at a chance gap, and its interval is far too narrow. Use "
        '--shape auto (shape="auto").'
    ]


def weight_warnings(error: float) -> list[str]:
    """Where the evidence is too rough to tell the forms' weights."""
    return (error > _WEIGHT_ERROR) * [
        f"The weights of the forms have a standard error of up to {error:.2f}. If their depths "
        "differ in form_table(), fit each by naming its shape and tail."
    ]


def form_warnings(end: End) -> list[str]:
    """Where a form's evidence may not be a probability."""
    return [
        f"The form {form.name!r} has a pm.Potential. Its weight is right only if that leaves its "
        "prior integrating to 1."
        for form in end.parts[0]
        if form.fit.model is not None and form.fit.model.potentials
    ]


def related_groups(rankings: Rankings, seed: int) -> list[list[str]]:
    """Join the lists into groups, by pairs that agree far more than chance allows."""
    group, level = (
        {name: [name] for name in rankings.names},
        0.001 / (len(rankings.names) - 1) + 1e-4,
    )
    for first, second in combinations(rankings.names, 2):
        if group[first] is not group[second]:
            pair = rankings.select(first, second)
            penalty = strict_penalties(*next(strict_ranks(pair, seed)))[: pair.n_ranked[1]]
            if noise_p_value(penalty, pair.n_items) < level:
                joined = group[first] + group[second]
                group |= dict.fromkeys(joined, joined)
    return [members for name, members in group.items() if members[0] == name]


def group_warnings(
    groups: list[list[str]], reference: str | None, headless: bool, weighed: bool
) -> list[str]:
    """Where the pairs of lists tell another story than the model. `headless`: every K is 0."""
    camps = [members for members in groups if len(members) > 1]
    if len(camps) > 1:
        return [
            f"The lists fall into camps that do not agree with each other: "
            f"{'; '.join(map(listing, camps))}. One depth does not describe them."
        ]
    if not camps or not headless:
        return []
    if reference is not None and reference not in camps[0]:
        return [
            f"The reference {reference!r} agrees with none of the other lists, though some of "
            'them agree with each other. Choose another reference, or "consensus".'
        ]
    # A fit that weighs its answers says so in the answer itself.
    return (not weighed) * [
        "The lists are related, though this model finds no head: their agreement is too weak or "
        "too broad for it. Do not read a depth of 0 as no agreement; see window_depth's p_noise."
    ]
