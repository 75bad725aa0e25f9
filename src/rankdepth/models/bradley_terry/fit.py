"""The Bradley–Terry model: from votes to a result."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.graph import check_estimate_exists, component_warnings
from rankdepth.errors import InputError, check_choice, check_kind, check_seed
from rankdepth.inference.fit import fit, plan_efforts, running
from rankdepth.inference.priors import (
    PriorOverrides,
    as_tables,
    changed_families,
    default_families,
    resolve_priors,
)
from rankdepth.inference.user_models import UserModel, in_order, user_model, whose_model
from rankdepth.models.bradley_terry.approximate import AnyPeak, approximate
from rankdepth.models.bradley_terry.checks import check_same_votes, own_chances
from rankdepth.models.bradley_terry.dependence import dependence, testable
from rankdepth.models.bradley_terry.model import to_sample
from rankdepth.models.bradley_terry.posterior import name_terms, result_terms
from rankdepth.models.bradley_terry.result import BradleyTerry
from rankdepth.models.bradley_terry.sparse_laplace import Effects, sparse_draws
from rankdepth.models.bradley_terry.spec import (
    BRADLEY_TERRY_PRIORS,
    ORDER_EFFECT,
    PairwiseSpec,
    contest_terms,
    pairwise_spec,
)
from rankdepth.models.ratings.choosing import Variation, chosen_method, notes_on, tested
from rankdepth.models.ratings.scale import elo_points
from rankdepth.results.base import coordinate
from rankdepth.results.bayes import model_records


def bradley_terry(
    votes: Comparisons,
    *,
    method: Literal["auto", "nuts", "laplace", "mle"] = "auto",
    drift: bool | Literal["auto"] = "auto",
    varies_by: str | Sequence[str] | None = "auto",
    tie_model: Literal["davidson", "half"] = "davidson",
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
        alone. "auto" is NUTS, or Laplace with drift, tastes or over 5,000 items and raters. It
        returns to NUTS if you set `tune` or `target_accept`, or if tastes are too strong.
    drift : bool or "auto"
        Whether strengths change over time. The result's are then those of the last date. "auto"
        tests dated votes for it.
    varies_by : {"auto", "rater", "group", "none"} or several
        Who has a taste of their own. The result's strengths are then the population's. Raters and
        groups that you do not name are tested for it, unless you add "none". None is "none".
    tie_model : {"davidson", "half"}
        Whether a tie is an outcome of its own (Davidson 1970), or half a win for each side.
        Graded votes have an ordered likelihood, and with "half" each is a share of a win.
    order_effect : bool
        Whether side a has an advantage, except on neutral ground.
    rater_effects : bool
        Whether each rater has a discrimination, which averages 1. Tastes then have to be named.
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
    check_choice("method", method, ("auto", "nuts", "laplace", "mle"))
    check_kind(votes, Comparisons, "Comparisons.from_frame or read_comparisons")
    used, resolved = whose_model(pymc_model, priors), resolve_priors(BRADLEY_TERRY_PRIORS, priors)
    plain = pymc_model is None and not changed_families(BRADLEY_TERRY_PRIORS, resolved)
    spec_with = partial(
        pairwise_spec,
        votes,
        order_effect,
        rater_effects,
        covariates,
        item_covariates,
        ties=tie_model,
    )

    asked = Variation.of(drift, varies_by)
    to_test = testable(votes) - asked.named if pymc_model is None else set()
    usual = as_tables(default_families(BRADLEY_TERRY_PRIORS, resolved))
    shown = tested(partial(spec_with, usual), to_test)
    wanted = shown.dependence.keys() & asked.open
    # Discriminations are a model of the raters too, and with tastes they take NUTS a long time.
    added = set() if method == "mle" else wanted & {"time"} if rater_effects else wanted
    terms = asked.named | added
    spec = spec_with(priors, drift="time" in terms, varies_by=sorted(terms - {"time"}))

    found: AnyPeak | None = None if spec.varies else shown.peak
    if method == "auto" and (not plain or tune is not None or target_accept is not None):
        method = "nuts"
    elif method == "auto":
        method, peak = chosen_method(spec)
        found = peak or found
    if method != "laplace":
        size, advice = spec.n_items + spec.n_raters, 'Use --fit laplace (method="laplace").'
        limits.check_limit("items and raters", size, limits.BRADLEY_TERRY_EFFECTS, advice)
    size = Effects(spec).size
    sparse = method == "laplace" and spec.sparse
    if draws is None and sparse:
        draws = sparse_draws(size, chains)
    # Laplace's method has no tuning steps to keep.
    efforts = plan_efforts(draws, tune if method == "nuts" else 20, chains, target_accept, size)
    seed, component = check_seed(random_seed), votes.components
    rng, doubts = np.random.default_rng(seed), component_warnings(votes, "the prior")
    doubts += spec.doubts + notes_on(added, wanted - added)
    if method != "nuts" and not plain:
        raise InputError(
            f"{method!r} fits only the built-in model, with the default families of its priors. "
            'For a pymc_model or another family, use "nuts".'
        )
    if method == "mle":
        if rater_effects or item_covariates is not None or spec.varies:
            raise InputError(
                "Rater effects, item covariates, drift and tastes need a prior: fit with "
                '"laplace" or "nuts".'
            )
        if not spec.grades:
            check_estimate_exists(votes)

    model = None
    records: dict[str, Any] = {}
    if method == "nuts":
        labels = {"item": votes.items.to_numpy(), "rater": votes.raters.to_numpy()}
        with running(efforts, seed, progressbar) as run:
            if pymc_model is None:
                finish = partial(result_terms, spec)
                sample = fit(to_sample(spec), run, "Bradley–Terry model", finish)
            else:
                model = _users_model(pymc_model, spec, order_effect)
                sample = fit(model, run, "Bradley–Terry model", name_terms)
        posterior = in_order(sample.posterior, labels)
        groups, records = sample.groups | {"posterior": posterior}, dict(sample.records)
        estimate = posterior.mean(("chain", "draw"))
        doubts += sample.findings
    else:
        posterior, estimate, unsettled = approximate(
            spec, method, (chains, efforts[0].draws), rng, found
        )
        groups, doubts = {"posterior": posterior}, doubts + unsettled
    if method != "mle":
        records |= model_records(used, model, spec.priors)
    extras = {"component": ("item", component), "votes": ("item", votes.votes_by_item)}
    groups["estimate"] = estimate.assign(extras | elo_points(estimate, spec.grades))
    if len(constants := _constants(spec)):
        groups["constant_data"] = constants
    known_link = model is None or "contest_of_row" in model.named_vars
    records["dependence"] = (
        dependence(votes, *own_chances(model, posterior), testable(votes))
        if model is not None and known_link
        else shown.dependence
    )
    settings = {
        "method": method, "engine": used, "order_effect": ORDER_EFFECT in posterior,
        "rater_effects": "discrimination" in posterior and "rater" in posterior.dims,
        "covariates": list(contest_terms(votes, False, covariates)), "random_seed": seed,
        "drift": "path" in posterior and "time" in terms, "ties": tie_model,
        "varies_by": [name for name in spec.tastes if f"{name}_taste" in posterior],
    }  # fmt: skip
    records["known_link"] = known_link
    result = BradleyTerry.build(votes, groups, settings, doubts, **records)
    return result.holding(model, pymc_model)


def _constants(spec: PairwiseSpec) -> xr.Dataset:
    """What gives the covariates, the nodes and the cells their meaning in a saved file."""
    data, traits = xr.Dataset(), spec.item_design.any(axis=0)
    if traits.any():
        data["item_covariates"] = ("item", "trait"), (spec.item_design * spec.units)[:, traits]
        data.coords["item"], data.coords["trait"] = (
            spec.votes.items.to_numpy(),
            coordinate(spec.terms)[traits],
        )
    if spec.path:
        data["node_item"], data["node_time"] = (
            ("node", spec.path.cells.item),
            ("node", spec.path.time),
        )
    for name, cells in spec.tastes.items():
        data[f"{name}_cell_item"] = f"{name}_cell", cells.item
        data[f"{name}_cell_cluster"] = f"{name}_cell", cells.cluster
    return data


def _users_model(pymc_model: UserModel, spec: PairwiseSpec, order_effect: bool) -> Any:
    needs: list[dict[str, tuple[str, ...]]] = [{"strength": ("item",)}]
    needs += [{"discrimination": ("rater",)}] if spec.n_raters else []
    needs += [{ORDER_EFFECT: (), "coefficient": ("term",)}] if order_effect else []
    model = user_model(pymc_model, spec.votes, needs, {"item": spec.coords["item"]})
    check_same_votes(model, spec.votes)
    return model
