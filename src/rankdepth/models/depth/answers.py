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
    THROUGHOUT,
    EndDraws,
    EndPosterior,
    constants,
    with_depths,
)
from rankdepth.models.depth.spec import FADE_PARAMETERS, HEAD_SHARE, DepthSpec

_FADE = (*FADE_PARAMETERS, "log_midpoint")
_VARIABLES = {
    ("cliff", "noise"): (),
    ("cliff", "background"): ("background",),
    ("fade", "noise"): _FADE,
    ("fade", "background"): (*_FADE, "correlation"),
}
#: The share of its room that a head may fill: a cliff, and a fade.
_FULL_CLIFF, _FULL_FADE = 0.96, 0.8
#: The least `_contrast` of a head over a correlation. A copula alone mimics a head with less.
_STANDS_OUT = 5.0
#: The sd of the log of a fade's K about its midpoint, which no length of list reduces: no fall has
#: just the model's shape. It shrinks to 0 in fades that are narrower than `_WIDE`.
SHAPE_ERROR, _WIDE = 0.03, 0.15


def ranks_all(stages: Stages, share: float = 0.9) -> bool:
    """Whether a list and its reference both rank this share of the items."""
    return bool(min(len(stages.low), stages.reach) >= share * (stages.unpicked[0] - 1))


def as_given(spec: DepthSpec, fit: EndDraws, _rng: object = None) -> xr.Dataset:
    """The draws, with K where the model's head ends."""
    return with_depths(spec, fit.variables, fit.depth)


def answered(
    spec: DepthSpec,
    forms: Sequence[tuple[str, str]],
    whole: Sequence[Stages],
    fit: EndDraws,
    rng: np.random.Generator,
) -> xr.Dataset:
    """The draws, with K, `head_end` and each list's `answer`. `whole` has the stages uncut."""
    end = EndPosterior(spec, as_given(spec, fit), constants(spec))
    depth, answer = np.zeros_like(fit.depth), np.zeros_like(fit.depth)
    # The lists of one study fall alike, so they share the error of the shape.
    error = rng.normal(0, SHAPE_ERROR, len(depth))
    for each, stages in enumerate(whole):
        depth[:, each], answer[:, each] = _settle(end, each, stages, error, rng)
    draws = with_depths(spec, fit.variables, depth)
    like = ("chain", "draw", "list"), (*draws["k"].shape, -1)
    by_list = {"head_end": fit.depth, "answer_by_list": answer}
    draws = draws.assign({name: (like[0], own.reshape(like[1])) for name, own in by_list.items()})
    # A tree has the same variables whichever forms the data favour.
    absent = sorted({name for form in forms for name in _VARIABLES[form]} - draws.keys())
    draws = draws.assign(dict.fromkeys(absent, 0.0 * draws["head_end"]))
    if spec.directions or not spec.many:
        turn = spec.turns(len(draws["draw"]))
        overall = draws["answer_by_list"].values[:, np.arange(len(turn)), turn]
    else:
        overall, k = _population(draws["k"].values.ravel(), fit.depth, depth, answer)
        k = np.minimum(k, max(spec.n_stages, int(depth.max())))
        draws["k"] = draws["k"].copy(data=k.reshape(draws["k"].shape))
    return draws.assign(answer=draws["k"].copy(data=overall.reshape(draws["k"].shape)))


def _settle(
    end: EndPosterior, each: int, whole: Stages, error: Floats, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    head_end, fades = end.depth[:, each], end.fades[:, each]
    own = end.fade(each, np.arange(len(head_end)))
    opposed = _opposed(whole, head_end, rng)
    # The head's picks agree and oppose as 1 to `opposed`, and only the excess counts.
    needed = np.minimum((1 + opposed) / np.maximum(1 - opposed, 1e-9) / 2, 1)
    with np.errstate(all="ignore"):
        moved = np.nan_to_num(stage_of_share(needed[:, None], own)[:, 0])
    depth = np.where(fades & (opposed > 0), moved, head_end).astype(np.int64)
    stands = (depth > 0) & (needed < 1) & ((1 - end.stray[:, each]) * (1 - opposed) >= 0.5)

    stages, constant = end.spec.lists[each], end.background[:, each] > 0
    room = np.minimum(len(stages.low) * np.where(constant, HEAD_SHARE, 1), stages.reach)
    fills = depth >= room * np.where(fades, _FULL_FADE, _FULL_CLIFF)
    related = constant | (own.correlation[:, 0] > 0)
    doubtful = np.flatnonzero(stands & fades & related)
    stands[doubtful] = _contrast(end, each, doubtful) >= _STANDS_OUT
    answer = np.where(stands, np.where(fills, THROUGHOUT, HEAD), related * THROUGHOUT)
    # Top-k lists show nothing of what lies beyond them.
    seen = np.where(stands & ~constant, depth, min(len(whole.low), whole.reach))
    everywhere = np.where(stands, ranks_all(whole), ranks_all(whole, 0.5))
    last = np.where(everywhere, whole.unpicked[0] - 1, seen)
    doubted = depth * np.exp(error * np.minimum(own.width[:, 0] / _WIDE, 1))
    head = np.clip(doubted.round(), 1, np.maximum(room, 1)).astype(np.int64)
    return np.choose(answer, [0, head, last]), answer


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


def _opposed(whole: Stages, head_end: Ints, rng: np.random.Generator) -> Floats:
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
        ratio[draws] = np.where(far > 2 * np.sqrt(reach * depth), far / np.maximum(near, 1e-9), 0)
    return ratio


def _population(centre: Ints, head_end: Ints, depth: Ints, answer: Ints) -> tuple[Ints, Ints]:
    """The answer of most lists, and the typical depth of those that give it."""
    heads, throughout = ((answer == each).sum(axis=1) for each in (HEAD, THROUGHOUT))
    overall = np.where(heads >= throughout, HEAD, THROUGHOUT) * (np.mean(answer > 0, axis=1) >= 0.5)
    own = np.ma.masked_array(depth, answer != overall[:, None])
    typical = np.ma.median(own, axis=1).filled(0)
    # The population's centre serves where every head in it stands as the model has it.
    plain = (overall == HEAD) & np.all((head_end == 0) | (answer == HEAD), axis=1)
    shrunk = np.ma.median(own / np.maximum(head_end, 1), axis=1).filled(1)
    k = np.where(plain, np.maximum(centre * shrunk, 1), typical)
    return overall, k.round().astype(np.int64)
