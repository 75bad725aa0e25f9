"""The Bradley–Terry model: from votes to a result."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.data.comparisons import Comparisons, component_warnings
from rankdepth.errors import check_seed
from rankdepth.inference.fit import fit, running
from rankdepth.inference.priors import PriorOverrides, changed_families, resolve_priors
from rankdepth.inference.user_models import UserModel, in_order, whose_model
from rankdepth.models.bradley_terry.dependence import Tested, tested, with_terms
from rankdepth.models.bradley_terry.laplace import (
    likelihood_peak,
    noise_of,
    sound_peak,
    weighed_shares,
)
from rankdepth.models.bradley_terry.model import to_sample
from rankdepth.models.bradley_terry.own import examined, users_model
from rankdepth.models.bradley_terry.posterior import labelled, name_terms, result_terms
from rankdepth.models.bradley_terry.result import BradleyTerry
from rankdepth.models.bradley_terry.spec import (
    BRADLEY_TERRY_PRIORS,
    Options,
    PairwiseSpec,
    pairwise_spec,
)
from rankdepth.models.ratings.choosing import Variation, chosen_method, doubts_of, notes_on
from rankdepth.models.ratings.fitting import Fitted, Sampling, in_chains
from rankdepth.models.ratings.links import link_of_fit
from rankdepth.models.ratings.newton import Peak
from rankdepth.models.ratings.points import elo_points
from rankdepth.models.ratings.predictors import ORDER_EFFECT
from rankdepth.models.ratings.structure import CLUSTERS
from rankdepth.results.base import coordinate
from rankdepth.results.bayes import model_records


def bradley_terry(
    votes: Comparisons,
    *,
    method: Literal["auto", "nuts", "laplace", "mle"] = "auto",
    drift: bool | Literal["auto"] = "auto",
    varies_by: str | Sequence[str] | None = "auto",
    tie_model: Literal["davidson", "half"] = "davidson",
    margin: bool = False,
    order_effect: bool = False,
    rater_effects: bool = False,
    covariates: Sequence[str] | None = None,
    item_covariates: pd.DataFrame | None = None,
    priors: PriorOverrides = None,
    pymc_model: UserModel = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> BradleyTerry:
    """The items' strengths from pairwise votes, under a prior whose scale is learned.

    Parameters
    ----------
    votes : Comparisons
        The votes.
    method : {"auto", "nuts", "laplace", "mle"}
        "laplace" approximates the posterior by a normal, and "mle" does that for the likelihood
        alone. "auto" is Laplace's method, or NUTS if the votes are too few for that or you set
        `tune` or `target_accept`. The result's `notes` say which.
    drift : bool or "auto"
        Whether strengths change over time. The result's are then those of the last date. "auto"
        tests dated votes for it.
    varies_by : {"auto", "rater", "group", "none"} or several
        Who has a taste of their own. The result's strengths are then the population's. Raters and
        groups that you do not name are tested for it, unless you add "none". None is "none".
    tie_model : {"davidson", "half"}
        Whether a tie is an outcome of its own (Davidson 1970), or half a win for each side.
        Graded votes have an ordered likelihood, and with "half" each is a share of a win.
    margin : bool
        Whether the size of a win counts too, for votes that were read with two scores.
    order_effect : bool
        Whether side a has an advantage, except on neutral ground.
    rater_effects : bool
        Whether each rater has a discrimination, which averages 1.
    covariates : sequence of str, optional
        Which of the covariates that the votes were read with to use. By default all.
    item_covariates : DataFrame, optional
        A row for each item, of numbers or categories. Values may be missing.
    priors : mapping or path, optional
        Changes to the priors of the model card.
    pymc_model : pymc.Model or callable, optional
        A model of your own with `strength` over "item", or a function from the votes to one.
    draws, tune, chains, target_accept : optional
        The sampler's effort. Unless you set `draws`, a fit that fails its checks is repeated.
    random_seed : int or None
        The seed. None draws a fresh one.
    progressbar : bool
        Whether to show progress.

    Returns
    -------
    BradleyTerry

    Examples
    --------
    >>> import rankdepth as rd
    >>> votes = rd.simulate.survey(5, random_seed=1).data
    >>> rd.bradley_terry(votes, method="laplace").summary().shape
    (5, 8)
    """
    engine = whose_model(pymc_model, priors)
    resolved = resolve_priors(BRADLEY_TERRY_PRIORS, priors)
    sampling = Sampling(draws, tune, chains, target_accept, check_seed(random_seed), progressbar)
    built_in = pymc_model is None and not changed_families(BRADLEY_TERRY_PRIORS, resolved)
    how = sampling.method(method, built_in)
    asked = Variation.of(drift, varies_by)
    options = Options(
        order_effect, rater_effects, covariates, item_covariates, tie_model=tie_model, margin=margin
    )
    plain = weighed_shares(pairwise_spec(votes, options, resolved, check_terms=True))

    shown = tested(plain, asked) if pymc_model is None else Tested({})
    wanted = shown.dependence.keys() & asked.open
    added = set() if how == "mle" else wanted
    spec = with_terms(plain, asked.named | added, approximate=how != "nuts")
    findings = component_warnings(votes) + spec.doubts
    findings += notes_on(added, wanted - added)

    peak = likelihood_peak(spec) if how == "mle" else None
    if how in ("auto", "laplace"):
        spec, peak = (spec, shown.peak) if spec is plain and shown.peak else sound_peak(spec)
    if peak and how == "auto":
        how, why = chosen_method(peak, len(spec.a), bool(spec.options.marginal))
        findings.append(why)
    if peak and how != "nuts":
        fitted = _approximated(spec, peak, sampling)
    else:
        fitted = _sampled(spec, pymc_model, sampling)

    groups = fitted.groups
    records = {"dependence": shown.dependence, "known_link": True}
    if fitted.model is not None:
        own = examined(fitted.model, spec, groups["posterior"])
        spec = own.spec
        groups = groups | own.groups
        records = records | own.records
    records |= fitted.records
    records |= {} if how == "mle" else model_records(engine, fitted.model, resolved)
    settings = {"method": how, "engine": engine, "random_seed": sampling.seed}
    settings |= _settings(spec, fitted.estimate)
    groups = groups | _summaries(spec, fitted.estimate)
    result = BradleyTerry.build(votes, groups, settings, findings + fitted.findings, **records)
    return result.holding(fitted.model, pymc_model)


def _approximated(spec: PairwiseSpec, peak: Peak, sampling: Sampling) -> Fitted:
    rng = np.random.default_rng(sampling.seed)
    draws = peak.draw(sampling.count(spec.terms), rng, noise_of(spec, peak))
    posterior = in_chains(labelled(spec, peak, draws, rng), sampling.chains)
    return Fitted({"posterior": posterior}, labelled(spec, peak, peak.centre), {}, doubts_of(peak))


def _sampled(spec: PairwiseSpec, pymc_model: UserModel, sampling: Sampling) -> Fitted:
    size = spec.n_items + spec.n_raters
    advice = 'Use --fit laplace (method="laplace").'
    limits.check_limit("items and raters", size, limits.BRADLEY_TERRY_EFFECTS, advice)
    votes = spec.votes
    name = "Bradley–Terry model"
    model = None
    with running(sampling.efforts(spec.terms), sampling.seed, sampling.progressbar) as run:
        if pymc_model is None:
            sample = fit(to_sample(spec), run, name, partial(result_terms, spec))
        else:
            model = users_model(pymc_model, spec)
            sample = fit(model, run, name, name_terms)
    labels = {"item": votes.items.to_numpy(), "rater": votes.raters.to_numpy()}
    posterior = in_order(sample.posterior, labels)
    groups = sample.groups | {"posterior": posterior}
    estimate = posterior.mean(("chain", "draw"))
    return Fitted(groups, estimate, sample.records, sample.findings, model)


def _settings(spec: PairwiseSpec, estimate: xr.Dataset) -> dict[str, Any]:
    """The options, as far as the fitted model has their terms."""
    options = spec.options
    tastes = [name for name in spec.tastes if f"{name}_taste" in estimate]
    return {
        "order_effect": ORDER_EFFECT in estimate,
        "rater_effects": "discrimination" in estimate and "rater" in estimate.dims,
        "covariates": [name for name in spec.names if name in spec.votes.covariates],
        "drift": options.drift and "path" in estimate,
        "varies_by": [name for name in CLUSTERS if name in (*tastes, *options.marginal)],
        "marginal": list(options.marginal),
        "ties": options.tie_model,
        "margin": options.margin,
        "vote_weight": options.vote_weight,
    }


def _summaries(spec: PairwiseSpec, estimate: xr.Dataset) -> dict[str, xr.Dataset]:
    votes = spec.votes
    constants = _constants(spec)
    extras = {"component": ("item", votes.components), "votes": ("item", votes.votes_by_item)}
    points = elo_points(estimate, link_of_fit(estimate, lambda: votes))
    groups = {"estimate": estimate.assign(extras | points)}
    if len(constants):
        groups["constant_data"] = constants
    return groups


def _constants(spec: PairwiseSpec) -> xr.Dataset:
    """What gives the covariates, the nodes and the cells their meaning in a saved file."""
    data = xr.Dataset()
    traits = spec.item_design.any(axis=0)
    if traits.any():
        data["item_covariates"] = ("item", "trait"), (spec.item_design * spec.units)[:, traits]
        data.coords["item"] = spec.votes.items.to_numpy()
        data.coords["trait"] = coordinate(spec.names)[traits]
    if spec.path:
        data["node_item"] = ("node", spec.path.cells.item)
        data["node_time"] = ("node", spec.path.time)
    for name, cells in spec.tastes.items():
        data[f"{name}_cell_item"] = f"{name}_cell", cells.item
        data[f"{name}_cell_cluster"] = f"{name}_cell", cells.cluster
    return data
