"""From where a model's head ends to the depth K: a head, agreement throughout, or none.

A head counts only where half of its picks agree, beyond those that oppose the reference. One that
fills the list is no head, and neither is a background alone: those lists agree throughout.
"""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from scipy.special import rel_entr

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.models.depth.fade import agreeing_quantile, pick_cdf, stage_of_share
from rankdepth.models.depth.posterior import (
    HEAD,
    NONE,
    THROUGHOUT,
    EndPosterior,
    constants,
    with_depths,
)
from rankdepth.models.depth.rule import Rule
from rankdepth.models.depth.spec import HEAD_SHARE, DepthSpec


def ranks_all(stages: Stages, share: float = 0.9) -> bool:
    """Whether a list and its reference both rank this share of the items."""
    return bool(min(len(stages.low), stages.reach) >= share * (stages.unpicked[0] - 1))


def answered(
    spec: DepthSpec,
    whole: Sequence[Stages],
    draws: xr.Dataset,
    rule: Rule,
    rng: np.random.Generator,
) -> xr.Dataset:
    """The draws, with K and each list's `answer`. `whole` has the stages uncut."""
    end = EndPosterior(spec, draws, constants(spec))
    depth, answer = np.zeros_like(end.depth), np.zeros_like(end.depth)
    # The lists of one study fall alike, so they share the error of the shape.
    error = rng.normal(size=len(depth))
    for each in np.argsort(spec.names):
        depth[:, each], answer[:, each] = _settle(end, each, whole[each], rule, error, rng)
    draws = with_depths(spec, draws, depth)
    draws["answer_by_list"] = draws["head_end"].copy(data=answer.reshape(draws["head_end"].shape))
    if spec.directions or not spec.many:
        turn = spec.turns(len(draws["draw"]))
        overall = draws["answer_by_list"].values[:, np.arange(len(turn)), turn]
    else:
        overall, k = _population(draws["k"].values.ravel(), end.depth, depth, answer, rule)
        k = np.minimum(k, max(spec.n_stages, int(depth.max())))
        draws["k"] = draws["k"].copy(data=k.reshape(draws["k"].shape))
    return draws.assign(answer=draws["k"].copy(data=overall.reshape(draws["k"].shape)))


def _settle(
    end: EndPosterior, each: int, whole: Stages, rule: Rule, error: Floats, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    head_end, fades = end.depth[:, each], end.fades[:, each]
    own = end.fade(each, np.arange(len(head_end)))
    opposed = _opposed(whole, head_end, rule.opposed_sds, rng)
    # The head's picks agree and oppose as 1 to `opposed`, and only the excess counts.
    needed = np.minimum((1 + opposed) / np.maximum(1 - opposed, 1e-9) / 2, 1)
    with np.errstate(all="ignore"):
        moved = np.nan_to_num(stage_of_share(needed[:, None], own)[:, 0])
    depth = np.where(fades & (opposed > 0), moved, head_end).astype(np.int64)
    agreeing = (1 - end.stray[:, each]) * (1 - opposed)
    stands = (depth > 0) & (needed < 1) & (agreeing >= rule.least_agreeing)

    stages, constant = end.spec.lists[each], end.background[:, each] > 0
    room = np.minimum(len(stages.low) * np.where(constant, HEAD_SHARE, 1), stages.reach)
    fills = depth >= room * np.where(fades, rule.full_fade, rule.full_cliff)
    related = constant | (own.correlation[:, 0] > 0)
    doubtful = np.flatnonzero(stands & fades & related)
    stands[doubtful] = _contrast(end, each, doubtful) >= rule.stands_out
    answer = np.where(stands, np.where(fills, THROUGHOUT, HEAD), related * THROUGHOUT)
    # Top-k lists show nothing of what lies beyond them.
    seen = np.where(stands & ~constant, depth, min(len(whole.low), whole.reach))
    everywhere = np.where(stands, ranks_all(whole), ranks_all(whole, 0.5))
    last = np.where(everywhere, whole.unpicked[0] - 1, seen)
    width = own.width[:, 0] / max(rule.wide, 1e-9)
    bias = rule.shape_bias * np.minimum(width, 1) - rule.stray_bias * own.stray[:, 0] * width
    error = bias + error * np.sqrt(width)
    doubted = depth * np.exp(rule.shape_error * error)
    head = np.clip(doubted.round(), 1, np.maximum(room, 1)).astype(np.int64)
    depth = np.choose(answer, [0, head, last])
    # Among very many items, even a pick that the reference does not list may pass for agreeing.
    shared = np.append(0, np.cumsum(whole.low + whole.width < whole.remaining))
    claimed = np.minimum(depth, len(whole.low))
    unseen = shared[claimed] < np.minimum(claimed / 2, rule.least_shared) * (not ranks_all(whole))
    return depth * ~unseen, np.where(unseen, NONE, answer)


def _contrast(end: EndPosterior, each: int, draws: Ints) -> Floats:
    """By draw of a fade: the log-likelihood by which its head is expected to beat its background.

    It is that of one question to each pick: is the penalty below the median of those that agree?
    """
    if not len(draws):
        return np.zeros(0)
    last = min(2 * end.depth[draws, each].max() + 2, len(end.spec.lists[each].low))
    grid = np.unique(np.geomspace(1, last, 25).round()).astype(np.int64)
    own, places = end.fade(each, draws), end.places(each, grid)
    strength = end.head_strength(each, grid, draws)
    median = np.maximum(agreeing_quantile(0.5, strength, own.scatter), 1 / places.remaining)
    with_head, without = (
        np.clip(pick_cdf(places, median, strength, fade), 1e-12, 1 - 1e-12)
        for fade in (own, own._replace(midpoint=0 * own.midpoint))
    )
    gain = rel_entr(with_head, without) + rel_entr(1 - with_head, 1 - without)
    return np.asarray((gain * (with_head > without)) @ np.diff(grid, prepend=0))


def _opposed(whole: Stages, head_end: Ints, sds: float, rng: np.random.Generator) -> Floats:
    """By draw: the head's picks from the reference's far end over those from its near end.

    Both are counted beyond chance, and drawn with the error of a count.
    """
    ratio, size = np.zeros(len(head_end)), np.round(2 * np.log2(np.maximum(head_end, 0.1)))
    for draws in (size == each for each in np.unique(size[head_end > 0])):
        depth = min(int(np.median(head_end[draws])), max(len(whole.low) // 2, 1))
        low, width, remaining = (values[:depth] for values in whole[1:4])
        reach = np.clip(3 * depth / remaining[0], 0.02, 0.2)
        near, far = (
            rng.gamma(np.clip((reach * remaining - gap) / width, 0, 1).sum(), size=draws.sum())
            - reach * depth
            for gap in (low, remaining - low - width)
        )
        ratio[draws] = np.where(far > sds * np.sqrt(reach * depth), far / np.maximum(near, 1e-9), 0)
    return ratio


def _population(
    centre: Ints, head_end: Ints, depth: Ints, answer: Ints, rule: Rule
) -> tuple[Ints, Ints]:
    """The answer of most lists, and the typical depth of those that give it."""
    heads, throughout = ((answer == each).sum(axis=1) for each in (HEAD, THROUGHOUT))
    overall = np.where(heads >= throughout, HEAD, THROUGHOUT) * (
        np.mean(answer > 0, axis=1) >= rule.least_lists
    )
    own = np.ma.masked_array(depth, answer != overall[:, None])
    typical = np.ma.median(own, axis=1).filled(0)
    # The population's centre serves where every head in it stands as the model has it.
    plain = (overall == HEAD) & np.all((head_end == 0) | (answer == HEAD), axis=1)
    shrunk = np.ma.median(own / np.maximum(head_end, 1), axis=1).filled(1)
    k = np.where(plain, np.maximum(centre * shrunk, 1), typical)
    return overall, k.round().astype(np.int64)
