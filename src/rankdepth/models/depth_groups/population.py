"""The population of the groups' depths, by which each group's posterior is reweighted.

A group's posterior of K over its prior is its likelihood. The population has masses at "none" and
at "throughout", and between them log(K + 10) is normal.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from rankdepth.arrays import Floats, Ints
from rankdepth.inference.arguments import arguments, like_size, padded
from rankdepth.inference.compiling import Recipe
from rankdepth.inference.draws import pooled
from rankdepth.inference.fit import Sample, fit, plan_efforts, running
from rankdepth.models.depth.result import BayesDepth

_BINS, _OFFSET = 60, 10.0
ANSWERS = ("none", "head", "throughout")


def model_of(arrays: dict[str, Any]) -> Any:
    """The PyMC model. `likelihood` is by group and bin: none, those of a head, and throughout."""
    import pymc as pm
    import pytensor.tensor as pt

    data = arguments(arrays)
    with pm.Model(coords={"answer": ANSWERS, "bin": range(_BINS + 2)}) as model:
        odds = pm.Gamma("odds", 1, 1, dims="answer")
        share = pm.Deterministic("share", odds / odds.sum(), dims="answer")
        place, spread = pm.Beta("place", 1, 1), pm.LogNormal("spread", -0.7, 0.7)
        grid = data["grid"]
        centre = grid[0] + place * (grid[-1] - grid[0])
        pm.Deterministic("k", pt.exp(centre) - _OFFSET)
        # A bin's own width keeps a narrow population from falling between two.
        head = data["depths"] * pt.exp(
            -((grid - centre) ** 2) / (spread**2 + (grid[1] - grid[0]) ** 2) / 2
        )
        chances = pt.concatenate([share[:1], share[1] * head / head.sum(), share[2:]])
        pm.Deterministic("chances", chances, dims="bin")
        pm.Potential("groups", pt.log(data["likelihood"] @ chances).sum())
    return model


def pooled_pmfs(
    fits: Sequence[BayesDepth], pmfs: Sequence[Floats], seed: int
) -> tuple[list[Floats], Sample]:
    """The groups' P(K) given the population, and the population's posterior.

    Each of `pmfs` runs from 0 to n − 1, which stands for "throughout".
    """
    edges = np.linspace(np.log(1 + _OFFSET), np.log(max(map(len, pmfs)) + _OFFSET), _BINS + 1)
    bins = [_bins(len(pmf), edges) for pmf in pmfs]
    likelihood = np.array([
        np.bincount(at, pmf, _BINS + 2) / np.maximum(np.bincount(at, _prior(fit), _BINS + 2), 1e-9)
        for fit, pmf, at in zip(fits, pmfs, bins, strict=True)
    ])  # fmt: skip
    longest = max(bins, key=len)[1:-1]
    arrays = {
        "likelihood": padded(likelihood + 1e-9, like_size(len(fits), 64), fill=1),
        "grid": (edges[1:] + edges[:-1]) / 2,
        "depths": np.bincount(longest - 1, 1 / (np.arange(len(longest)) + 1 + _OFFSET), _BINS),
    }
    recipe = Recipe(model_of, arrays, (), arrays, {"answer": ANSWERS})
    with running(plan_efforts(None, None, 4, None, _BINS, 0.9, 300), seed, False) as run:
        sample = fit(recipe, run, "population", lambda draws: draws.drop_vars(["odds", "place"]))
    chances = pooled(sample.posterior["chances"])
    gain = (1 / (likelihood @ chances.T)) @ chances * likelihood
    found = [
        pmf * (own / np.maximum(np.bincount(at, pmf, _BINS + 2), 1e-300))[at]
        for pmf, at, own in zip(pmfs, bins, gain, strict=True)
    ]
    return [pmf / pmf.sum() for pmf in found], sample


def kept(posterior: xr.Dataset) -> xr.Dataset:
    """What a result keeps of the population."""
    return posterior[["k", "spread", "share"]]


def _bins(n_items: int, edges: Floats) -> Ints:
    heads = np.searchsorted(edges, np.log(np.arange(1, n_items - 1) + _OFFSET), "right")
    return np.concatenate([[0], np.clip(heads, 1, _BINS), [_BINS + 1]])


def _prior(fit: BayesDepth) -> Floats:
    """P(K) before the data, as the model card's priors and the rule's `full_fade` give it."""
    n, priors = fit.n_items, fit._options.priors
    p_zero, background = priors["depth"]["p_zero"], priors["form"]["p_background"]
    background = {"noise": 0, "background": 1}.get(fit.settings["tail"], background) * bool(
        fit.rule
    )
    head = 1 / (np.arange(1, n) + priors["depth"]["offset"])
    head *= (1 - p_zero) / head.sum()
    full = head[int(fit.rule.get("full_fade", 1) * (n - 2)) :].sum()
    return np.concatenate([[p_zero * (1 - background)], head[:-1], [p_zero * background + full]])
