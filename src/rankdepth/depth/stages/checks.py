"""Look at a depth fit pick by pick: strays, predictive checks and pointwise log-likelihoods."""

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.depth.penalties import Stages
from rankdepth.depth.stages import cliff
from rankdepth.depth.stages.posterior import EndPosterior

PARTS = ("head", "tail")
_BINS = 10


def stray_probability(end: EndPosterior, each: int, whole: Stages) -> Floats:
    """For each stage, the probability that it lies in the head and its pick is a stray.

    `whole` holds the stages without any cut, so that a pick from beyond the cut counts too.
    """
    stages = end.spec.lists[each]
    total, draws = np.zeros(len(stages.low)), end.some_draws(200)
    for draw in draws if end.spec.strays else ():
        head = np.arange(end.depth[draw, each])
        theta = end.head_strength(each, head + 1, draw[None])[0] / stages.remaining[head]
        low, width, remaining = whole.low[head], whole.width[head], whole.remaining[head]
        share = end.stray[draw, each]
        logp = cliff.pick_logp(low, width, remaining, theta, share)
        total[head] += share * width / remaining / np.exp(logp)
    return total / len(draws)


def predictive_check(end: EndPosterior, rng: np.random.Generator) -> xr.Dataset:
    """Compare the picks with replicated ones, in the head and in the tail.

    Each penalty goes through its own distribution function, with its ties spread at random. For
    replicated picks that gives independent uniforms. The discrepancy is a chi-squared statistic
    on their histogram, in the first and the second half of each part.
    """
    draws = end.some_draws(200)
    shape = (len(PARTS), len(draws), 2, _BINS)
    observed = np.zeros(shape)
    for each, stages in enumerate(end.spec.lists):
        seen = np.flatnonzero(stages.width < stages.remaining)
        low, high = (stages.low + np.outer([0, 1], stages.width))[:, seen] / stages.remaining[seen]
        every = end.strength(each, seen + 1, draws) if len(seen) < 50_000 else None
        for i, draw in enumerate(draws):
            strength = end.strength(each, seen + 1, draw[None])[0] if every is None else every[i]
            strength = np.maximum(strength, 1e-9)
            in_head = seen < end.depth[draw, each]
            stray = end.stray[draw, each] * in_head
            below, above = (
                stray * x + (1 - stray) * np.expm1(-strength * x) / np.expm1(-strength)
                for x in (low, high)
            )
            bins = np.minimum((below + rng.random(len(seen)) * (above - below)) * _BINS, _BINS - 1)
            for part, chosen in enumerate((bins[in_head], bins[~in_head])):
                for half, values in enumerate(np.array_split(chosen.astype(np.int64), 2)):
                    observed[part, i, half] += np.bincount(values, minlength=_BINS)
    sizes = observed.sum(axis=-1)
    replicated = rng.multinomial(
        sizes.astype(np.int64), np.full(_BINS, 1 / _BINS), (20, *sizes.shape)
    )
    expected = np.maximum(sizes, 1)[..., None] / _BINS
    ours, theirs = (
        ((c - expected) ** 2 / expected).sum(axis=(-2, -1)) for c in (observed, replicated)
    )
    count = np.maximum(sizes.sum(axis=-1), 1)[..., None]
    band = np.quantile(replicated.sum(axis=-2) / count, [0.025, 0.975], axis=(0, 2))
    return xr.Dataset(
        {
            "p_value": ("part", (theirs >= ours - 1e-9).mean(axis=(0, 2))),
            "picks": ("part", sizes.sum(axis=-1).mean(axis=1)),
            "share": (("part", "bin"), (observed.sum(axis=-2) / count).mean(axis=1)),
            "low": (("part", "bin"), band[0]),
            "high": (("part", "bin"), band[1]),
        },
        {"part": np.array(PARTS, object), "bin": (np.arange(_BINS) + 0.5) / _BINS},
    )


def replicated_picks(end: EndPosterior, rng: np.random.Generator) -> Ints:
    """A penalty for each draw and pick, as if no tie or unranked tail hid its exact value."""
    parts = []
    for each, stages in enumerate(end.spec.lists):
        stage, draws = np.arange(1, len(stages.low) + 1), np.arange(len(end.depth))
        values = np.empty((len(draws), len(stage)), np.int32)
        for some in np.array_split(draws, values.size // 1_000_000 + 1):
            theta = end.strength(each, stage, some) / stages.remaining
            stray = end.stray[some, each, None] * (stage <= end.depth[some, each, None])
            values[some] = cliff.draw_picks(theta, stray, stages.remaining, rng)
        parts.append(values)
    return np.hstack(parts)


def pointwise_log_likelihood(end: EndPosterior) -> Floats:
    """log P(a pick | the curve and all other picks), by draw and pick.

    K is summed out. Given K, leaving out a pick next to it would have unbounded weights.
    """
    spec, parts = end.spec, []
    population = np.column_stack([end.by_list(n)[:, 0] for n in ("depth_centre", "depth_spread")])
    for each, stages in enumerate(spec.lists):
        stage, cells = np.arange(1, len(stages.low) + 1), stages[1:4]
        prior = end.constants["k_prior"].values[each, : len(stage) + 1]
        log_depth = np.log(stage + float(end.constants["k_offset"]))
        parts.append(np.empty((len(end.depth), len(stage))))
        for draw, row in enumerate(parts[-1]):
            theta = end.head_strength(each, stage, np.array([draw]))[0] / stages.remaining
            head = cliff.pick_logp(*cells, theta, end.stray[draw, each] or None)
            tail = cliff.pick_logp(*cells, end.background[draw, each] / stages.remaining, None)
            around = population[draw] if spec.many else None
            log_prior = cliff.depth_log_prior(prior[1:], prior[0], log_depth, around)
            weights = cliff.log_joint(head, tail, log_prior)
            as_tail = np.logaddexp.accumulate(weights)[:-1] - tail
            as_head = np.logaddexp.accumulate(weights[::-1])[-2::-1] - head
            row[:] = np.logaddexp.reduce(weights) - np.logaddexp(as_head, as_tail)
    values = np.hstack(parts)
    # A pick deep in the noise has one value in every draw, and ArviZ's `loo` refuses constants.
    return (
        values
        + np.linspace(-1e-9, 1e-9, len(values))[
            np.random.default_rng(0).permutation(len(values)), None
        ]
    )
