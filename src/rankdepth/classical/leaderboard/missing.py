"""Means over a table with gaps, with the pairing that its shared scores allow, and no more.

A column is called a question here, though it may be a dataset or a fold.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, expit, logit, ndtri

from rankdepth.arrays import Bools, Floats, Ints

#: The chance that gaps at random pass for gaps on easier or harder questions.
_LEVEL = 0.01
#: The least share of a score's variance that is its own, and not its question's.
_LEAST_OWN = 1e-6
#: A model with this share of the questions can anchor another.
_NEARLY_ALL = 0.9
#: Up to so many questions times models squared, each question is left out in turn.
_SMALL_TABLE = 2_000_000
#: Two models are linked by so many shared questions, or by half of those that one of them has.
_LINK = 30
#: The models on a dataset are taken to span at least this much of the whole range.
_LEAST_SPAN = 0.1
_RANGE_STEPS = 20


class Scale(NamedTuple):
    """What kind of number the scores are."""

    #: Shares of right or of wrong answers.
    of_shares: bool = False
    #: Amounts that are never negative, such as times, in which models may differ by a ratio.
    of_amounts: bool = False
    #: The least and the most that a score can be. An end that is not known is infinite.
    bounds: tuple[float, float] = (-np.inf, np.inf)


class Fitted(NamedTuple):
    """By model, and for `influence` and `misses` by question too."""

    mean: Floats
    #: Each question's part in the means' errors.
    influence: Floats
    #: Each score's miss of the fit.
    misses: Floats
    #: Whether the model's questions are clearly easier or harder than the rest.
    selected: Bools
    #: The variance of such a model's mean that comes from guessing how it would do on the rest.
    guessed: Floats


def fitted_means(table: Floats, kind: Scale, dataset: Ints | None = None) -> Fitted:
    """Generalised least squares under a random ease of each question.

    A model that has every score keeps its own mean. Another's is corrected as far as the others'
    answers show its questions to be easy or hard. `dataset` numbers each question's, where those
    are fixed.
    """
    seen = ~np.isnan(table)
    count = seen.sum(axis=1)
    own_mean = np.nanmean(table, axis=1)
    off = np.where(seen, table - own_mean[:, None], 0)
    if seen.all():
        return Fitted(
            own_mean, off / table.shape[1], off - off.mean(axis=0), count < 0, 0 * own_mean
        )
    selected = _selected(off, seen) | uneven_mix(seen, dataset)
    scale = np.ones((len(table), 1))
    if kind.of_shares and not selected.any():
        # A model that is nearly always right, or wrong, gains little from an easy question.
        inside = _inside(own_mean, count)[:, None]
        scale = np.sqrt(inside * (1 - inside))
    off = off / scale
    share = _LEAST_OWN if selected.any() else _own_share(off, seen)
    weight = (1 - share) / ((1 - share) * seen.sum(axis=0) + share)

    def without_ease(values: Floats) -> Floats:
        return np.asarray(values - seen * weight * values.sum(axis=0))

    information = np.diag(count) - (seen * weight) @ seen.T
    shift = np.linalg.solve(information, without_ease(off).sum(axis=1))
    misses = without_ease(off - seen * shift[:, None])
    influence = _influence(information, seen, weight, misses)
    mean = own_mean + shift * scale[:, 0]
    if kind.of_shares:
        mean = np.clip(mean, own_mean / 2, (1 + own_mean) / 2)
    additive = Fitted(mean, influence * scale, misses * scale, selected, 0 * mean)
    fitted = _anchored(table, additive, kind)
    # No mean is further out than it would be with every missing score at a bound.
    least, most = (np.where(seen, table, end).mean(axis=1) for end in kind.bounds)
    return fitted._replace(mean=np.clip(fitted.mean, least, most))


def uneven_mix(seen: Bools, dataset: Ints | None) -> Bools:
    """By model, whether its questions are spread over the datasets unlike all the questions."""
    if dataset is None or len(names := np.unique(dataset)) < 2:
        return np.zeros(len(seen), bool)
    member = dataset[:, None] == names
    expected = np.outer(seen.sum(axis=1), member.mean(axis=0))
    misfit = ((seen @ (1.0 * member) - expected) ** 2 / expected).sum(axis=1)
    return np.asarray(misfit > chdtri(len(names) - 1, _LEVEL / len(seen)))


def linked_to(model: int, seen: Bools, least: int = _LINK) -> Bools:
    """The models that a chain of shared questions joins to this one, with `least` in each link."""
    count = seen.sum(axis=1)
    linked = np.arange(len(seen)) == model
    reached = linked
    while reached.any() and not linked.all():
        needed = np.minimum(least, np.minimum.outer(count[reached], count) / 2)
        reached = (1.0 * seen[reached] @ seen.T >= needed).any(axis=0) & ~linked
        linked = linked | reached
    return np.asarray(linked)


def over_all_models(table: Floats) -> tuple[Floats, Floats]:
    """Scores that span each dataset's observed range, as if every model had been run on it.

    Where the best or the worst model is absent, another stands at 1 or 0 in its place. This moves
    it back by its usual gap to that model. It also gives the share of the range that each spans.
    """
    seen = ~np.isnan(table)
    moved = table
    span = np.ones(table.shape[1])
    for _ in range(0 if seen.all() else _RANGE_STEPS):
        mean = fitted_means(moved, Scale()).mean
        present = np.where(seen, mean[:, None], np.nan)
        below = np.nanmin(present, axis=0) - mean.min()
        above = mean.max() - np.nanmax(present, axis=0)
        span = np.maximum(1 - below - above, _LEAST_SPAN)
        moved = below + span * table
    return moved, span


def _influence(information: Floats, seen: Bools, weight: Floats, misses: Floats) -> Floats:
    """The fit passes close to a question that alone links some models, which hides its error."""
    n_models, n = seen.shape
    if n * n_models**2 > _SMALL_TABLE:
        return np.linalg.solve(information, misses)
    rows = seen.T[:, :, None]
    unit = np.eye(n_models)
    without = information - rows * (unit - weight[:, None, None] * seen.T[:, None]) + 1e-11 * unit
    return np.asarray(np.linalg.solve(without, misses.T[:, :, None])[..., 0].T * (1 - 1 / n))


def _inside(share: Floats, count: Floats) -> Floats:
    return np.asarray((count * share + 0.5) / (count + 1))


def _own_share(off: Floats, seen: Bools) -> float:
    """The share of a score's variance that the other models' scores on its question do not share.

    One more pair of unrelated answers keeps a few shared questions from counting for too much.
    """
    answers = seen.sum(axis=0)
    variance = (off**2).sum() / seen.sum()
    within = (off**2).sum() - (off.sum(axis=0) ** 2 / np.maximum(answers, 1)).sum()
    freedom = np.maximum(answers - 1, 0).sum()
    return float(np.clip((within / (variance or 1) + 1) / (freedom + 1), _LEAST_OWN, 1))


def _selected(off: Floats, seen: Bools) -> Bools:
    """By model, whether the others did clearly better or worse on the questions that it lacks.

    Its questions are then no random sample, and only the shared ones can compare it.
    """
    others = seen.sum(axis=0) - seen
    ease = (off.sum(axis=0) - off) / np.maximum(others, 1)
    has = seen & (others > 0)
    lacks = ~seen & (others > 0)
    if (found := has.any(axis=1) & lacks.any(axis=1)).any():
        ease = ease[found]
        has = has[found]
        lacks = lacks[found]
        gap = ease.mean(axis=1, where=has) - ease.mean(axis=1, where=lacks)
        variance = ease.var(axis=1, where=has | lacks) * (1 / has.sum(1) + 1 / lacks.sum(1))
        found[found] = gap**2 > ndtri(_LEVEL / 2 / len(gap)) ** 2 * variance + 1e-24
    return np.asarray(found)


def _anchored(table: Floats, fitted: Fitted, kind: Scale) -> Fitted:
    """Place each model with selected questions by its gaps there to models with nearly all.

    Models far apart differ in what a hard question costs them, so the nearest count most. Gaps
    between shares are in log-odds, which keeps a share within its bounds. Those between amounts
    are differences or ratios, whichever fit the shared questions better.
    """
    seen = ~np.isnan(table)
    mean = fitted.mean.copy()
    influence = fitted.influence.copy()
    # No score tells this estimate from its rival, which is another reading of the same gaps.
    rival = fitted.mean.copy()
    whole = (seen.mean(axis=1) >= _NEARLY_ALL) & ~fitted.selected
    for model in np.flatnonzero(fitted.selected):
        anchors = np.flatnonzero(whole & ((seen & seen[model]).sum(axis=1) > 1))
        if not len(anchors):
            continue
        shared = seen[anchors] & seen[model]
        count = shared.sum(axis=1)
        # By the model, its anchors on the shared questions, and the anchors on all.
        parts = [np.where(shared, own, np.nan) for own in (table[model], table[anchors])]
        means = np.array([*np.nanmean(parts, axis=2), mean[anchors]])
        errors = [
            np.nan_to_num(x - m[:, None]) / count[:, None]
            for x, m in zip(parts, means, strict=False)
        ]
        weight = 1 / (
            (means[0] - means[1]) ** 2 + ((errors[0] - errors[1]) ** 2).sum(axis=1) + 1e-24
        )
        slopes = np.outer([1.0, -1.0, 1.0], weight / weight.sum())
        if kind.of_shares:
            means = _inside(means, np.array([count, count, seen[anchors].sum(axis=1)]))
            mean[model] = expit((slopes * logit(means)).sum())
            slopes *= mean[model] * (1 - mean[model]) / (means * (1 - means))
        else:
            mean[model] = (slopes * means).sum()
        if kind.of_amounts and (means > 0).all():
            rival[model] = np.prod(means**slopes)
            by_gap, by_ratio = (
                weight @ ((errors[0] - factor * errors[1]) ** 2).sum(axis=1)
                for factor in (1, (means[0] / means[1])[:, None])
            )
            if by_ratio < by_gap:
                mean[model], rival[model] = rival[model], mean[model]
                slopes *= mean[model] / means
        influence[model] = np.einsum("pa,paq->q", slopes, [*errors, influence[anchors]])
    return fitted._replace(mean=mean, influence=influence, guessed=((mean - rival) / 2) ** 2)
