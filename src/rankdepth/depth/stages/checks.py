"""Look at a depth fit pick by pick: strays, predictive checks and pointwise log-likelihoods."""

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.depth.penalties import Stages
from rankdepth.depth.stages.cliff_accelerator.blocks import exact_blocks
from rankdepth.depth.stages.cliff_accelerator.density import (
    HEAD,
    TAIL,
    block_terms,
    depth_log_weights,
    depth_prior,
)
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
        agreeing = np.exp(-theta * low) * np.expm1(-theta * width) / np.expm1(-theta * remaining)
        share = end.curves.stray[draw, each]
        total[head] += share / (share + (1 - share) * agreeing * remaining / width)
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
            stray = end.curves.stray[draw, each] * in_head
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


def pointwise_log_likelihood(end: EndPosterior) -> Floats:
    """log P(a pick | the curve and all other picks), by draw and pick.

    K is summed out. Given K, leaving out a pick next to it would have unbounded weights.
    """
    spec, curves, exact = end.spec, end.curves, exact_blocks(end.spec)
    values = np.empty((len(end.depth), len(exact.rows)))
    for each, stages in enumerate(spec.lists):
        span = slice(*exact.bounds[each : each + 2])
        rows, uniform = exact.rows[span], np.log(stages.width / stages.remaining)
        for draw in range(len(values)):
            own = (curves.stray[draw, each], curves.background[draw, each])
            terms = block_terms(rows, exact.cells, curves.knots[draw, each], spec.floor, *own)
            log_prior = depth_prior(rows, curves.centre[draw], curves.spread[draw])[0]
            weights = depth_log_weights(terms, log_prior, spec.priors["depth"]["p_zero"])
            as_tail = np.logaddexp.accumulate(weights)[:-1] - terms[:, TAIL]
            as_head = np.logaddexp.accumulate(weights[::-1])[-2::-1] - terms[:, HEAD]
            whole = np.logaddexp.reduce(weights)
            values[draw, span] = uniform + whole - np.logaddexp(as_head, as_tail)
    # A pick deep in the noise has one value in every draw, and ArviZ's `loo` refuses constants.
    return (
        values
        + np.linspace(-1e-9, 1e-9, len(values))[
            np.random.default_rng(0).permutation(len(values)), None
        ]
    )
