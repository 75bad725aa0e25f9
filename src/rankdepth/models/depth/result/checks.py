"""Look at a depth fit pick by pick: strays, predictive checks and pointwise log-likelihoods."""

from functools import partial

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.data.agreement import counted_agreement, counts_below
from rankdepth.data.penalties import Stages
from rankdepth.models.depth.draws import FormDraws
from rankdepth.models.depth.law import draw_picks
from rankdepth.models.depth.posterior import Mixture
from rankdepth.models.depth.result.tree import EndPosterior

PARTS = ("head", "tail")
_BINS = 10
#: A block of the lists' own counts has at least so many picks, if the lists allow it.
_LEAST_PICKS = 20


def stray_probability(mixture: Mixture, head: Ints) -> Floats:
    """For each stage, the probability that it lies in the head and its pick is a stray."""
    draws, total = mixture.some_draws(200), np.zeros(len(mixture.stages.low))
    stage = np.arange(1, min(int(head[draws].max()), len(total)) + 1)
    for some in np.array_split(draws, len(stage) // 5000 + 1) if len(stage) else ():
        chance = mixture.by_draw(lambda form, own: form.stray_chance(own, stage), some, len(stage))
        total[: len(stage)] += chance.sum(axis=0, where=stage <= head[some, None])
    return total / len(draws)


def counts_in_blocks(stages: Stages, depth: int) -> xr.Dataset:
    """A list's agreement with no model, in blocks that widen down the list. One ends at `depth`."""
    first = min(_LEAST_PICKS, max(depth, 5), stages.last)
    ends = np.geomspace(first, stages.last, int(np.log(stages.last / first) / 0.35) + 2)
    ends = ends[(np.abs(np.log(ends / max(depth, 0.1))) > 0.15) | (ends == stages.last)]
    kept = [0]
    for end in np.union1d(ends.round(), np.clip(depth or first, 1, stages.last)).astype(np.int64):
        if end - kept[-1] >= first or end in (depth, stages.last):
            kept.append(int(end))
    edges = np.array(kept)
    below = np.diff(counts_below(stages, edges[1:]), axis=0, prepend=0)
    agreement, error = counted_agreement(below, np.diff(edges))
    # A pick that a short reference does not list may still agree, and the count cannot see that.
    low, high = stages.shares[:, : edges[-1]]
    hidden = np.add.reduceat((high == 1) & (low < 0.5), edges[:-1], dtype=int) / np.diff(edges)
    columns = {"first": edges[:-1] + 1, "last": edges[1:], "agreement": agreement, "error": error}
    columns["at_least"] = hidden > 0.1
    return xr.Dataset({name: ("block", values) for name, values in columns.items()})


def predictive_check(end: EndPosterior, rng: np.random.Generator) -> xr.Dataset:
    """Compare the picks with replicated ones, in the head and in the tail.

    Each penalty goes through its own distribution function, with its ties spread at random. For
    replicated picks that gives independent uniforms. The discrepancy is a chi-squared statistic
    on their histogram, in the first and the second half of each part. Each draw is checked on the
    list that speaks for it, since the lists' picks are not independent of each other.
    """
    # On long lists the draws hardly differ.
    count = int(np.clip(2e5 / len(end.mixtures[0].stages.low), 10, 60))
    draws = end.mixtures[0].some_draws(count)
    observed = np.zeros((len(PARTS), len(draws), 2, _BINS))
    for each, mixture in enumerate(end.mixtures):
        rows = np.flatnonzero(end.speaker[draws] == each)
        stage = np.flatnonzero(mixture.stages.width < mixture.stages.remaining) + 1
        levels = mixture.by_draw(partial(_levels, stage=stage, rng=rng), draws[rows], len(stage))
        bins = np.clip(levels * _BINS, 0, _BINS - 1).astype(np.int64)
        for row, own, head in zip(rows, bins, end.head[draws[rows], each], strict=True):
            for part, chosen in enumerate((own[stage <= head], own[stage > head])):
                for half, values in enumerate(np.array_split(chosen, 2)):
                    observed[part, row, half] = np.bincount(values, minlength=_BINS)
    sizes = observed.sum(axis=-1)
    evenly = np.full(_BINS, 1 / _BINS)
    replicas = rng.multinomial(sizes.astype(np.int64), evenly, (20, *sizes.shape))
    expected = np.maximum(sizes, 1)[..., None] / _BINS
    ours, theirs = (
        ((c - expected) ** 2 / expected).sum(axis=(-2, -1)) for c in (observed, replicas)
    )
    total = np.maximum(sizes.sum(axis=-1), 1)[..., None]
    band = np.quantile(replicas.sum(axis=-2) / total, [0.025, 0.975], axis=(0, 2))
    return xr.Dataset(
        {
            "p_value": ("part", (theirs >= ours - 1e-9).mean(axis=(0, 2))),
            "picks": ("part", sizes.sum(axis=-1).mean(axis=1)),
            "share": (("part", "bin"), (observed.sum(axis=-2) / total).mean(axis=1)),
            "low": (("part", "bin"), band[0]),
            "high": (("part", "bin"), band[1]),
        },
        {"part": np.array(PARTS, object), "bin": (np.arange(_BINS) + 0.5) / _BINS},
    )


def _levels(form: FormDraws, draws: Ints, stage: Ints, rng: np.random.Generator) -> Floats:
    law = form.law(draws, stage)
    below, above = (np.add(*law.below(u)) for u in form.stages.shares[:, stage - 1])
    return np.asarray(below + rng.random(below.shape) * (above - below))


def replicated(mixture: Mixture, rng: np.random.Generator) -> Ints:
    """A penalty for each draw and pick, as if no tie or unranked tail hid its exact value."""
    stage = np.arange(1, len(mixture.stages.low) + 1)

    def drawn(form: FormDraws, draws: Ints) -> Floats:
        levels = rng.random((len(draws), len(stage)))
        return draw_picks(form.law(draws, stage), form.stages.remaining, levels).astype(float)

    return mixture.by_draw(drawn, np.arange(len(mixture.form)), len(stage)).astype(np.int32)


def log_likelihood(mixture: Mixture) -> Floats:
    """log P(a pick | the draw and all other picks), by draw and pick."""
    draws = np.arange(len(mixture.form))
    values = mixture.by_draw(
        lambda form, own: form.log_likelihood(own), draws, len(mixture.stages.low)
    )
    # A pick deep in the noise has one value in every draw, and ArviZ's `loo` refuses constants.
    return (
        values + np.random.default_rng(0).permutation(np.linspace(-1e-9, 1e-9, len(draws)))[:, None]
    )
