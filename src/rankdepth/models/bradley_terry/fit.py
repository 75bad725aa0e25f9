"""The Bradley–Terry model: from votes to a result."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.graph import check_estimate_exists, component_warnings, components
from rankdepth.errors import InputError, check_choice, check_count, check_seed
from rankdepth.inference.fit import fit, plan_efforts, running
from rankdepth.inference.priors import PriorOverrides, changed_families
from rankdepth.inference.user_models import UserModel, in_order, user_model, whose_model
from rankdepth.models.bradley_terry.approximate import approximate
from rankdepth.models.bradley_terry.checks import check_same_votes, own_chances
from rankdepth.models.bradley_terry.dependence import dependence, fitted_chances
from rankdepth.models.bradley_terry.model import to_sample
from rankdepth.models.bradley_terry.posterior import name_terms, result_terms
from rankdepth.models.bradley_terry.result import BradleyTerry
from rankdepth.models.bradley_terry.scale import elo_points
from rankdepth.models.bradley_terry.sparse_laplace import Effects, SparsePeak, sparse_peak
from rankdepth.models.bradley_terry.spec import (
    BRADLEY_TERRY_PRIORS,
    ORDER_EFFECT,
    PairwiseSpec,
    contest_terms,
    pairwise_spec,
)
from rankdepth.results.base import coordinate
from rankdepth.results.bayes import model_records

#: By default, a sparse fit has about this many values in its draws.
_SPARSE_VALUES = 4e6
#: Up to this many contests, NUTS takes over from a Laplace fit that tastes have thrown off.
_NUTS_CONTESTS = 10_000


def bradley_terry(
    votes: Comparisons,
    *,
    method: Literal["auto", "nuts", "laplace", "mle"] = "auto",
    drift: bool = False,
    varies_by: str | Sequence[str] | None = None,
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
        alone. "auto" is NUTS, or Laplace with `drift`, `varies_by` or over 5,000 items and raters.
        On small data it returns to NUTS if tastes are too strong for Laplace.
    drift : bool
        Whether strengths change over time. The result's are then those of the last date.
    varies_by : {"rater", "group"} or both, optional
        Who has a taste of their own. The result's strengths are then the population's.
    tie_model : {"davidson", "half"}
        Whether a tie is an outcome of its own (Davidson 1970), or half a win for each side.
        Graded votes have an ordered likelihood, and with "half" each is a share of a win.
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
    check_choice("method", method, ("auto", "nuts", "laplace", "mle"))
    spec = pairwise_spec(
        votes, order_effect, rater_effects, covariates, item_covariates, priors,
        drift=drift, varies_by=varies_by, ties=tie_model,
    )  # fmt: skip
    used, found = whose_model(pymc_model, priors), None
    plain = pymc_model is None and not changed_families(BRADLEY_TERRY_PRIORS, spec.priors)
    if method == "auto":
        method, found = _choose_method(spec) if plain else ("nuts", None)
    if method != "laplace":
        size, advice = spec.n_items + spec.n_raters, 'Use --fit laplace (method="laplace").'
        limits.check_limit("items and raters", size, limits.BRADLEY_TERRY_EFFECTS, advice)
    size = Effects(spec).size
    sparse = method == "laplace" and spec.sparse
    if draws is None and sparse:
        draws = int(np.clip(_SPARSE_VALUES / size, 200, 4000) / check_count("chains", chains))
    # Laplace's method has no tuning steps to keep.
    efforts = plan_efforts(draws, tune if method == "nuts" else 20, chains, target_accept, size)
    seed, component = check_seed(random_seed), components(votes)
    rng, doubts = np.random.default_rng(seed), component_warnings(votes, component, "the prior")
    doubts += spec.doubts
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
        doubts += sample.diagnostics.warnings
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
    if model is not None and known_link:
        records["dependence"] = dependence(votes, *own_chances(model, posterior))
    elif not spec.varies:
        records["dependence"] = dependence(votes, *fitted_chances(spec, estimate))
    settings = {
        "method": method, "engine": used, "order_effect": ORDER_EFFECT in posterior,
        "rater_effects": "discrimination" in posterior and "rater" in posterior.dims,
        "covariates": list(contest_terms(votes, False, covariates)), "random_seed": seed,
        "drift": "path" in posterior and bool(drift), "ties": tie_model,
        "varies_by": [name for name in spec.tastes if f"{name}_taste" in posterior],
    }  # fmt: skip
    records["known_link"] = known_link
    result = BradleyTerry.build(votes, groups, settings, doubts, **records)
    return result.holding(model, pymc_model)


def ratings_by_group(
    votes: Comparisons,
    *,
    method: Literal["elo", "auto", "nuts", "laplace", "mle"] = "laplace",
    **options: Any,
) -> pd.DataFrame:
    """Rate the items from each group's votes alone.

    Parameters
    ----------
    votes : Comparisons
        Votes that were read with a `group` column.
    method : {"laplace", "nuts", "mle", "auto", "elo"}
        Elo, or how to fit Bradley–Terry.
    **options
        Those of `elo` or `bradley_terry`.

    Returns
    -------
    DataFrame
        A column of ratings per group. `Rankings.from_ratings` takes it, to ask how deep they agree.

    Examples
    --------
    >>> import rankdepth as rd
    >>> frame = pd.DataFrame({"winner": list("xyyx"), "loser": list("yxxy"), "age": [1, 1, 2, 2]})
    >>> rd.ratings_by_group(rd.Comparisons.from_frame(frame, group="age"), method="elo").shape
    (2, 2)
    """
    from rankdepth.classical.elo.fit import elo

    ratings = {
        name: (
            elo(own, **options) if method == "elo" else bradley_terry(own, method=method, **options)
        ).ratings
        for name, own in votes.by_group().items()
    }
    table = pd.DataFrame(ratings).rename_axis("item")
    return table.loc[table.mean(axis=1).sort_values(ascending=False, kind="stable").index]


def _choose_method(spec: PairwiseSpec) -> tuple[Literal["nuts", "laplace"], SparsePeak | None]:
    """The method for the built-in model, and Laplace's peak if it had to be found to choose."""
    if spec.n_items + spec.n_raters > limits.BRADLEY_TERRY_EFFECTS:
        return "laplace", None
    # Discriminations and tastes can inflate each other in the normal approximation.
    if not spec.varies or (spec.n_raters and spec.tastes):
        return "nuts", None
    if not spec.tastes or len(spec.a) > _NUTS_CONTESTS:
        return "laplace", None
    found = sparse_peak(spec)
    return "nuts" if found.tastes_run_away else "laplace", found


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
