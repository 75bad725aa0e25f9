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
from rankdepth.findings import Ask, Finding, Warn, use
from rankdepth.models.depth.cliff.equations import deepest
from rankdepth.models.depth.forms import Weighed, weight_error
from rankdepth.models.depth.picks import Picks
from rankdepth.models.depth.target import MAX_BLOCK_ERROR
from rankdepth.ranks import discrete_summary

#: A cliff that was asked for gets a warning when it is less probable than this.
_NO_CLIFF = 0.01
_WEIGHT_ERROR = 0.15

TIE_KEPT = Warn.TIE_KEPT(
    "The lists share a large tie, which can pass for a depth. Give a function from the lists to "
    "your model in place of the model, so that the tie can be set aside.",
    verdict="This depth may only be the edge of a tie that the lists share.",
)


def form_warnings(weighed: Sequence[Weighed]) -> list[Finding]:
    """Where a form's draws or its weight may be wrong."""
    doubts = []
    for form, chains in ((each.form, each.chains) for each in weighed):
        if chains and chains.block_error > MAX_BLOCK_ERROR:
            doubts.append(
                Warn.POOLING_ERROR(
                    "Do not trust this fit: the sampler's pooled stages do not follow the exact "
                    f"model (error {chains.block_error:.1f} in log density, above "
                    f"{MAX_BLOCK_ERROR})."
                )
            )
        if form.model is not None and form.model.potentials and not form.alone:
            doubts.append(
                Warn.POTENTIAL(
                    f"The form {form.name!r} has a pm.Potential. Its weight is right only if that "
                    "leaves its prior integrating to 1."
                )
            )
    if (error := weight_error(weighed)) > _WEIGHT_ERROR:
        doubts.append(
            Warn.UNSURE_WEIGHTS(
                f"The weights of the forms have a standard error of up to {error:.2f}. If their "
                "depths differ in form_table(), fit each by naming its shape and tail."
            )
        )
    return doubts


def tie_warnings(name: str, end: str, stages: Stages, depths: Ints) -> list[Finding]:
    """Where the depth lies within or beside a run of tied picks that is wider than its interval."""
    ends = np.append(0, np.flatnonzero(stages.ends_tie) + 1)
    depth, low, high = discrete_summary(depths, 0.9)
    around = ends[max(ends.searchsorted(depth) - 1, 0) :][: 2 + bool(depth)]
    if depth >= stages.last or np.diff(around).max(initial=0) <= max(5, 0.2 * depth, high - low):
        return []
    span = f"anywhere from {around[0]:,} to {around[-1]:,}"
    message = (
        f"{name!r} has large ties, and a depth cannot be placed within one. It may lie {span}, "
        "whatever its interval says. If another list has finer scores, make this one the reference."
    )
    verdict = f"Ties hide the depth of {name!r} at the {end}, which may lie {span}."
    return [Warn.DEPTH_IN_TIE(message, verdict=verdict, low=int(around[0]), high=int(around[-1]))]


def cliff_warnings(picks: Picks, depths: Ints, p_cliff: float) -> list[Finding]:
    """Where only cliffs were asked for, and one list's data ask for something else."""
    depth = np.median(depths)
    room = deepest(picks, picks.lists[0])
    if depth >= 0.9 * room and picks.has_background:
        message = (
            f"Strong agreement of {listing(picks.names)} leaves too few stages to learn a "
            "background from, so its depth is only a lower bound."
        )
        return [Warn.NO_ROOM(message, verdict="This depth is only a lower bound.")]
    if not 0 < depth < 0.9 * room or not p_cliff < _NO_CLIFF:
        return []
    return [
        Warn.NO_CLIFF(
            f"The data show no cliff (probability {show_share(p_cliff)}): agreement fades. A cliff "
            "then falls at a chance gap, and its interval is far too narrow.",
            use("For their depth", shape="auto"),
            verdict="These lists have no cliff, so what follows is not their depth, but where the "
            "cliff that was asked for falls.",
        )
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


def ask_if_camps(groups: list[list[str]]) -> None:
    """Lists that agree within camps and not between them have no one depth."""
    if len(camps := [members for members in groups if len(members) > 1]) > 1:
        raise Ask.CAMPS(
            f"{_in_camps(camps)} Take one at a time: "
            + ", or ".join(use("", lists=camp).flags for camp in camps)
            + " (select, in Python).",
            use("To set each against all the others even so", reference="consensus"),
        )


def group_warnings(groups: list[list[str]], reference: str | None) -> list[Finding]:
    """Where the pairs of three or more lists tell another story than one depth does."""
    camps = [members for members in groups if len(members) > 1]
    if len(camps) > 1:
        return [Warn.MIXED_CAMPS(_in_camps(camps), verdict="No one depth describes these lists.")]
    if camps and reference is not None and reference not in camps[0]:
        message = (
            f"The reference {reference!r} agrees with none of the other lists, though some of "
            'them agree with each other. Choose another reference, or "consensus".'
        )
        return [Warn.LONE_REFERENCE(message)]
    return []


def _in_camps(camps: list[list[str]]) -> str:
    return (
        "The lists fall into camps that do not agree with each other: "
        f"{'; '.join(map(listing, camps))}. One depth does not describe them."
    )
