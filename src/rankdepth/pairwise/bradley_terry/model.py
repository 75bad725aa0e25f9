"""The definition of the Bradley–Terry model, in PyMC, for researchers to read and extend."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rankdepth.data.comparisons import Comparisons
from rankdepth.inference.priors import PriorOverrides, pymc_prior
from rankdepth.pairwise.bradley_terry.spec import pairwise_spec


def build_bradley_terry_model(
    votes: Comparisons,
    *,
    order_effect: bool = False,
    rater_effects: bool = False,
    covariates: Sequence[str] | None = None,
    item_covariates: pd.DataFrame | None = None,
    priors: PriorOverrides = None,
) -> Any:
    """The `pm.Model` that `bradley_terry` samples, in its plain, centred form."""
    import pymc as pm
    import pytensor.tensor as pt

    spec = pairwise_spec(votes, order_effect, rater_effects, covariates, item_covariates, priors)
    coords = {"item": list(votes.items)}
    coords |= {"term": list(spec.terms)} if spec.terms else {}
    coords |= {"rater": list(votes.raters)} if spec.n_raters else {}
    with pm.Model(coords=coords) as model:
        own = pm.ZeroSumNormal(
            "own_strength", pymc_prior("scale", spec.priors["scale"]), dims="item"
        )
        strength, gap = own, own[spec.a] - own[spec.b]
        if spec.terms:
            mean, sd = spec.fixed_priors[: len(spec.terms)].T
            scaled = pm.Normal("scaled_coefficient", mean, sd, dims="term")
            pm.Deterministic("coefficient", scaled / spec.units, dims="term")
            strength, gap = (
                own + pt.dot(spec.item_design, scaled),
                gap + pt.dot(spec.design, scaled),
            )
        pm.Deterministic("strength", strength, dims="item")
        if spec.n_raters:
            spread = pymc_prior("rater_spread", spec.priors["rater_spread"])
            offset = pm.ZeroSumNormal("rater_offset", spread, dims="rater")
            gap *= pm.Deterministic("discrimination", 1 + offset, dims="rater")[spec.rater]
        weights = [gap / 2, -gap / 2]
        if spec.ties:
            weights.append(pt.log(pymc_prior("tie", spec.priors["tie"])) + pt.zeros_like(gap))
        log_p = pt.special.log_softmax(pt.stack(weights, axis=1), axis=1)
        pm.Potential("votes", pt.sum(spec.counts[:, : len(weights)] * log_p))
    return model
