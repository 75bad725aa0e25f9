"""Look at a depth fit pick by pick: strays, predictive checks and pointwise log-likelihoods."""

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.data.penalties import Stages
from rankdepth.models.depth import cliff, fade
from rankdepth.models.depth.fade_cells import Cells
from rankdepth.models.depth.posterior import EndPosterior

PARTS = ("head", "tail")
_BINS = 10
#: About so many picks, over several draws, are worked out in one pass.
_AT_ONCE = 50_000


def stray_probability(end: EndPosterior, each: int, whole: Stages) -> Floats:
    """For each stage, the probability that it lies in the head and its pick is a stray.

    `whole` holds the stages without any cut, so that a pick from beyond the cut counts too.
    """
    stages = end.spec.lists[each]
    total, draws = np.zeros(len(stages.low)), end.some_draws(200)
    uncut, depths = fade.Places.of(whole), np.minimum(end.depth, end.in_head)[:, each]
    draws = draws[np.argsort(depths[draws], kind="stable")]
    passes = min(len(draws), 1 + len(draws) * depths[draws[-1]] // _AT_ONCE)
    for some in np.array_split(draws, passes):
        head, fades = np.arange(depths[some].max()), end.fades[some, each]
        theta = end.head_strength(each, head + 1, some) / stages.remaining[head]
        low, width, remaining = whole.low[head], whole.width[head], whole.remaining[head]
        chance, cliffs = np.zeros(theta.shape), ~fades & (end.stray[some, each] > 0)
        if fades.any():
            cells = uncut.at(head), low / remaining, (low + width) / remaining
            own = theta[fades] * remaining, end.fade(each, some[fades])
            agrees, other = fade.pick_chances(*cells, *own)
            chance[fades] = other / np.maximum(agrees + other, 1e-300)
        share = end.stray[some[cliffs], each, None]
        logp = cliff.pick_logp(low, width, remaining, theta[cliffs], share)
        chance[cliffs] = share * width / remaining / np.exp(logp)
        total[head] += chance.sum(axis=0, where=head < depths[some, None])
    return total / len(draws)


def predictive_check(end: EndPosterior, rng: np.random.Generator) -> xr.Dataset:
    """Compare the picks with replicated ones, in the head and in the tail.

    Each penalty goes through its own distribution function, with its ties spread at random. For
    replicated picks that gives independent uniforms. The discrepancy is a chi-squared statistic
    on their histogram, in the first and the second half of each part.
    """
    # A fade's distribution function is slow, and on long lists the draws hardly differ.
    quick = int(np.clip(4e5 / len(end.spec.joined("low")), 10, 200))
    draws = end.some_draws(quick if end.fades.any() else 200)
    shape = (len(PARTS), len(draws), 2, _BINS)
    observed = np.zeros(shape)
    for each, stages in enumerate(end.spec.lists):
        seen = np.flatnonzero(stages.width < stages.remaining)
        low, high = (stages.low + np.outer([0, 1], stages.width))[:, seen] / stages.remaining[seen]
        every = end.head_strength(each, seen + 1, draws) if len(seen) < 50_000 else None
        for i, draw in enumerate(draws[:, None]):
            strength = end.head_strength(each, seen + 1, draw)[0] if every is None else every[i]
            in_head = seen < end.depth[draw, each]
            below, above = (_cdf(end, each, draw, seen, strength, x) for x in (low, high))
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


def _cdf(
    end: EndPosterior, each: int, draw: Ints, seen: Ints, strength: Floats, u: Floats
) -> Floats:
    """P(U < u) at some stages, under one draw."""
    if end.fades[draw[0], each]:
        return np.ravel(
            fade.pick_cdf(end.places(each, seen + 1), u, strength, end.fade(each, draw))
        )
    in_head = seen < end.depth[draw, each]
    strength = np.maximum(np.where(in_head, strength, end.background[draw, each]), 1e-9)
    stray = end.stray[draw, each] * in_head
    return np.asarray(stray * u + (1 - stray) * np.expm1(-strength * u) / np.expm1(-strength))


def replicated_picks(end: EndPosterior, rng: np.random.Generator) -> Ints:
    """A penalty for each draw and pick, as if no tie or unranked tail hid its exact value."""
    parts = []
    for each, stages in enumerate(end.spec.lists):
        stage, draws = np.arange(1, len(stages.low) + 1), np.arange(len(end.depth))
        values = np.empty((len(draws), len(stage)), np.int32)
        for chunk in np.array_split(draws, values.size // 1_000_000 + 1):
            some, fades = chunk[~end.fades[chunk, each]], chunk[end.fades[chunk, each]]
            if len(fades):
                terms = end.head_strength(each, stage, fades), end.fade(each, fades)
                values[fades] = fade.draw_picks(end.places(each, stage), *terms, rng)
            if not len(some):
                continue
            theta = end.strength(each, stage, some) / stages.remaining
            stray = end.stray[some, each, None] * (stage <= end.depth[some, each, None])
            values[some] = cliff.draw_picks(theta, stray, stages.remaining, rng)
        parts.append(values)
    return np.hstack(parts)


def pointwise_log_likelihood(end: EndPosterior) -> Floats:
    """log P(a pick | the curve and all other picks), by draw and pick.

    A cliff's K is summed out. Given K, leaving out a pick next to it would have unbounded weights.
    """
    spec, parts = end.spec, []
    population = np.column_stack([end.by_list(n)[:, 0] for n in ("depth_centre", "depth_spread")])
    for each, stages in enumerate(spec.lists):
        stage, cells = np.arange(1, len(stages.low) + 1), stages[1:4]
        prior = end.constants["k_prior"].values[each, : len(stage) + 1]
        log_depth = np.log(stage + float(end.constants["k_offset"]))
        parts.append(np.empty((len(end.depth), len(stage))))
        fades, exact = np.flatnonzero(end.fades[:, each]), Cells.exact(stages)
        for some in np.array_split(fades, len(fades) * len(stage) // 1_000_000 + 1)[: len(fades)]:
            terms = end.head_strength(each, stage, some), end.fade(each, some)
            parts[-1][some] = fade.pick_logp(exact.places, exact.low, exact.high, *terms)
        for draw in np.flatnonzero(~end.fades[:, each]):
            theta = end.head_strength(each, stage, np.array([draw]))[0] / stages.remaining
            head = cliff.pick_logp(*cells, theta, end.stray[draw, each] or None)
            tail = cliff.pick_logp(*cells, end.background[draw, each] / stages.remaining, None)
            around = population[draw] if population[draw, 1] else None
            log_prior = cliff.depth_log_prior(
                cliff.log_weights(prior[1:]), prior[0], log_depth, around
            )
            weights = cliff.log_joint(head, tail, log_prior)
            as_tail = np.logaddexp.accumulate(weights)[:-1] - tail
            as_head = np.logaddexp.accumulate(weights[::-1])[-2::-1] - head
            parts[-1][draw] = np.logaddexp.reduce(weights) - np.logaddexp(as_head, as_tail)
    values = np.hstack(parts)
    # A pick deep in the noise has one value in every draw, and ArviZ's `loo` refuses constants.
    return (
        values
        + np.linspace(-1e-9, 1e-9, len(values))[
            np.random.default_rng(0).permutation(len(values)), None
        ]
    )
