"""Reasons to doubt a Bayesian depth that its sampler's checks cannot see."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from rankdepth.arrays import Ints
from rankdepth.classical.ties import strict_penalties, strict_ranks
from rankdepth.classical.window.null import noise_p_value
from rankdepth.data.penalties import Stages
from rankdepth.data.rankings import Rankings
from rankdepth.display.text import show_share
from rankdepth.errors import listing
from rankdepth.models.depth.cliff.equations import deepest
from rankdepth.models.depth.cliff.target import MAX_BLOCK_ERROR
from rankdepth.models.depth.forms import Weighed, weight_error
from rankdepth.models.depth.picks import Picks
from rankdepth.ranks import discrete_summary

#: A cliff that was asked for gets a warning when it is less probable than this.
_NO_CLIFF = 0.01
_WEIGHT_ERROR = 0.15

TIE_KEPT = (
    "The lists share a large tie, which can pass for a depth. Give a function from the lists to "
    "your model in place of the model, so that the tie can be set aside."
)


def form_warnings(weighed: Sequence[Weighed]) -> list[str]:
    """Where a form's draws or its weight may be wrong."""
    doubts = []
    for form, chains in ((each.form, each.chains) for each in weighed):
        if chains and chains.block_error > MAX_BLOCK_ERROR:
            doubts.append(
                "Do not trust this fit: the sampler's pooled stages do not follow the exact model "
                f"(error {chains.block_error:.1f} in log density, above {MAX_BLOCK_ERROR})."
            )
        if form.model is not None and form.model.potentials and not form.alone:
            doubts.append(
                f"The form {form.name!r} has a pm.Potential. Its weight is right only if that "
                "leaves its prior integrating to 1."
            )
    if (error := weight_error(weighed)) > _WEIGHT_ERROR:
        doubts.append(
            f"The weights of the forms have a standard error of up to {error:.2f}. If their depths "
            "differ in form_table(), fit each by naming its shape and tail."
        )
    return doubts


def tie_warnings(name: str, stages: Stages, depths: Ints) -> list[str]:
    """Where the depth lies within or beside a run of tied picks that is wider than its interval."""
    ends = np.append(0, np.flatnonzero(stages.ends_tie) + 1)
    depth, low, high = discrete_summary(depths, 0.9)
    around = ends[max(ends.searchsorted(depth) - 1, 0) :][: 2 + bool(depth)]
    if depth >= stages.last or np.diff(around).max(initial=0) <= max(5, 0.2 * depth, high - low):
        return []
    return [
        f"{name!r} has large ties, and a depth cannot be placed within one. It may lie anywhere "
        f"from {around[0]:,} to {around[-1]:,}, whatever its interval says. If another list has "
        "finer scores, make this one the reference."
    ]


def cliff_warnings(picks: Picks, depths: Ints, p_cliff: float) -> list[str]:
    """Where only cliffs were asked for, and one list's data ask for something else."""
    depth, room = np.median(depths), deepest(picks, picks.lists[0])
    if depth >= 0.9 * room and picks.has_background:
        return [
            f"Strong agreement of {listing(picks.names)} leaves too few stages to learn a "
            "background from, so its depth is only a lower bound."
        ]
    if not 0 < depth < 0.9 * room or not p_cliff < _NO_CLIFF:
        return []
    return [
        f"The data show no cliff (probability {show_share(p_cliff)}): agreement fades. A cliff "
        "then falls at a chance gap, and its interval is far too narrow. Use --shape auto "
        '(shape="auto").'
    ]


def related_groups(rankings: Rankings) -> list[list[str]]:
    """Join the lists into groups, by pairs that agree far more than chance allows."""
    group = {name: [name] for name in rankings.names}
    level = 0.001 / (len(rankings.names) - 1) + 1e-4
    for first, second in combinations(sorted(rankings.names), 2):
        if group[first] is not group[second]:
            pair = rankings.select(first, second)
            penalty = strict_penalties(*next(strict_ranks(pair, 0)))[: pair.n_ranked[1]]
            if noise_p_value(penalty, pair.n_items) < level:
                joined = group[first] + group[second]
                group |= dict.fromkeys(joined, joined)
    return [members for name, members in group.items() if members[0] == name]


def group_warnings(groups: list[list[str]], reference: str | None) -> list[str]:
    """Where the pairs of three or more lists tell another story than one depth does."""
    camps = [members for members in groups if len(members) > 1]
    if len(camps) > 1:
        return [
            f"The lists fall into camps that do not agree with each other: "
            f"{'; '.join(map(listing, camps))}. One depth does not describe them."
        ]
    if camps and reference is not None and reference not in camps[0]:
        return [
            f"The reference {reference!r} agrees with none of the other lists, though some of "
            'them agree with each other. Choose another reference, or "consensus".'
        ]
    return []
