"""Whether one depth is greater than another. "Throughout" is deeper than any number."""

import numpy as np
from scipy import fft
from scipy.special import ndtr, ndtri, roots_hermitenorm

from rankdepth.arrays import Floats, Ints, equal_tails
from rankdepth.data.rankings import Rankings
from rankdepth.inference.draws import pooled
from rankdepth.models.depth.fade import Fade, Places, in_head
from rankdepth.models.depth.posterior import HEAD, EndPosterior
from rankdepth.models.depth.result import BayesDepth

_LEAST_COMMON = 10
#: The values of the shared error over which a difference is averaged.
_NODES, _WEIGHTS = roots_hermitenorm(9)
#: Beyond this share, so few values would no longer give back each fit's own posterior.
_MOST_SHARED = 0.8
#: A parameter that a form lacks is 0 in every draw.
_LEAST_VARIANCE = 1e-5
#: At most so many draws cost a pass over the stages. A slope is taken over this part of a stage.
_DRAWS, _STEP = 50, 1e-3


def shared_part(fit: BayesDepth) -> float:
    """The share of the variance of log K that is no noise of the lists, and that like fits share.

    It is the error of shape, what the model allows for a random count of real items, and the gap
    between a pair's two directions, since their pooled K lies between them.
    """
    draws, rule = fit.group("posterior"), fit._rule
    if not fit.rule or "width" not in draws:
        return 0.0
    head = pooled(draws["answer"]) == HEAD
    if head.sum() < 2:
        return 0.0
    k = pooled(draws["k"])[head]
    error = rule.shape_error**2 * pooled(draws["width"])[head].mean() / max(rule.wide, 1e-9)
    error += _of_count(fit._end(None), np.flatnonzero(head)) / k.mean() ** 2
    if (spec := fit._end(None).spec).directions:
        turn = np.tile(spec.turns(draws.sizes["draw"]), draws.sizes["chain"])[head]
        means = np.bincount(turn, np.log(k)) / np.maximum(np.bincount(turn), 1)
        error += means[turn].var()
    total = max(np.log(k).var(), error, 1e-12)
    return float(min(rule.shared_error * head.mean() * error / total, _MOST_SHARED))


def _of_count(end: EndPosterior, draws: Ints) -> float:
    """The mean of `count_variance`, which is 0 for a cliff. A population's K averages its lists."""
    some, found = draws[:: len(draws) // _DRAWS + 1], []
    for each, stages in enumerate(end.spec.lists):
        places = end.places(each, np.arange(1, len(stages.low) + 1))
        fades = some[end.fades[some, each] & (end.depth[some, each] > 0)]
        found.append(count_variance(places, end.fade(each, fades)).sum() / len(some))
    return float(np.mean(found)) / (1 if end.spec.directions else len(found))


def count_variance(places: Places, fade: Fade) -> Floats:
    """By draw, the variance that the midpoint has only because the head's count of picks varies.

    The model puts each pick in the head independently. Given items hold a fixed count of real ones.
    """
    share, later = (
        in_head(places, fade._replace(midpoint=fade.midpoint + step))[0] for step in (0, _STEP)
    )
    slope, variance = (later - share) / _STEP, share * (1 - share) + 1e-12
    information = np.maximum((slope**2 / variance).sum(axis=1), 1e-12)
    return np.asarray((slope.sum(axis=1) / information) ** 2 / variance.sum(axis=1))


def shape_of(fit: BayesDepth) -> Floats:
    """The posterior means and variances of what describes a fade, apart from its depth."""
    end, head = fit._end(None), pooled(fit.group("posterior")["answer"]) == HEAD
    rows = []
    for each, fades in enumerate(end.fades.T):
        own = end.fade(each, np.flatnonzero(head & fades))
        logs = np.log(np.maximum([own.width, own.decay, own.scatter], 1e-9))
        rows.append(np.hstack([*logs, own.stray, own.correlation]))
    draws = np.vstack(rows)
    return np.array([draws.mean(axis=0), draws.var(axis=0)]) if len(draws) else np.zeros((2, 5))


def likeness(first: Floats, second: Floats) -> float:
    """1 for two of `shape_of` that differ no more than chance would make them, and then less."""
    squares = (first[0] - second[0]) ** 2 / (first[1] + second[1] + _LEAST_VARIANCE)
    return float(np.exp(min(len(squares) - squares.sum(), 0) / 2))


def difference_pmf(
    first: Floats, second: Floats, shared: tuple[float, float] = (0, 0)
) -> tuple[Floats, Floats]:
    """The values of the first K less the second, and their probabilities.

    The last entry of a pmf is "throughout". Two such differ by 0. One normal error explains the
    `shared` part of each depth's normal score, and given that error the two are independent.
    """
    a, b = _given_error(first, shared[0]), _given_error(second, shared[1])
    # SciPy's own convolution takes half a second to import.
    padded = fft.next_fast_len(size := len(first) + len(second) - 3, real=True)
    product = fft.rfft(a[:, :-1], padded) * fft.rfft(b[:, -2::-1], padded)
    finite = np.maximum(fft.irfft(product, padded)[:, :size], 0)
    finite[:, len(second) - 2] += a[:, -1] * b[:, -1]
    values = np.concatenate([[-np.inf], np.arange(2 - len(second), len(first) - 1), [np.inf]])
    table = np.column_stack([b[:, -1] * (1 - a[:, -1]), finite, a[:, -1] * (1 - b[:, -1])])
    return values, np.average(table, axis=0, weights=_WEIGHTS)


def _given_error(pmf: Floats, share: float) -> Floats:
    """P(K), with a row for each value of the shared error."""
    held, rows = np.flatnonzero(pmf), np.zeros((len(_NODES), len(pmf)))
    scores = np.append(ndtri(np.minimum(pmf[held].cumsum()[:-1], 1)), np.inf)
    below = ndtr((scores - np.sqrt(share) * _NODES[:, None]) / np.sqrt(1 - share))
    rows[:, held] = np.diff(below, prepend=0)
    return rows


def p_positive(values: Floats, pmf: Floats) -> float:
    """The probability that a difference is above 0."""
    return float(min(pmf[values > 0].sum(), 1))


def quantiles(values: Floats, pmf: Floats, probability: float) -> list[float]:
    """The median and an equal-tailed interval."""
    levels = np.array([0.5, *equal_tails(probability)]) * pmf.sum() - 1e-9
    return [float(x) for x in values[np.searchsorted(pmf.cumsum(), levels)]]


def share_a_list(first: Rankings, second: Rankings) -> bool:
    """Whether some list of each puts the items that they have in common in the same order."""
    ours, theirs = (each.ranks.rename(str) for each in (first, second))
    for _, one in ours.items():
        for _, other in theirs.items():
            a, b = one.dropna().align(other.dropna(), join="inner")
            if a.nunique() >= _LEAST_COMMON and np.array_equal(a.rank(), b.rank()):
                return True
    return False
