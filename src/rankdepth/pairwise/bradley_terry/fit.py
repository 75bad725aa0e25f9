"""The Bradley–Terry model: from votes to a result."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError, check_choice, check_seed
from rankdepth.inference.engines import (
    EngineName,
    UserModel,
    choose_engine,
    in_order,
    pymc_engine,
    user_model,
)
from rankdepth.inference.nuts import Effort
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.progress import progress_bar
from rankdepth.inference.sampling import COMPILING, plan_efforts, sample_until_trusted
from rankdepth.pairwise.bradley_terry.accelerator.laplace import likelihood_peak, posterior_peak
from rankdepth.pairwise.bradley_terry.accelerator.sample import accelerator
from rankdepth.pairwise.bradley_terry.checks import check_same_votes
from rankdepth.pairwise.bradley_terry.model import model_of
from rankdepth.pairwise.bradley_terry.posterior import label_effects, name_terms
from rankdepth.pairwise.bradley_terry.result import BradleyTerry
from rankdepth.pairwise.bradley_terry.spec import (
    BRADLEY_TERRY_PRIORS,
    ORDER_EFFECT,
    PairwiseSpec,
    contest_terms,
    pairwise_spec,
)
from rankdepth.pairwise.graph import check_estimate_exists, component_warnings, components
from rankdepth.results.base import coordinate
from rankdepth.results.bayes import model_records


def bradley_terry(
    votes: Comparisons,
    *,
    method: Literal["nuts", "laplace", "mle"] = "nuts",
    order_effect: bool = False,
    rater_effects: bool = False,
    covariates: Sequence[str] | None = None,
    item_covariates: pd.DataFrame | None = None,
    priors: PriorOverrides = None,
    engine: EngineName = "auto",
    pymc_model: UserModel = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> BradleyTerry:
    """Strengths with a learned prior scale, and Davidson's (1970) ties when the votes have any.

    `order_effect` gives side a an advantage, except on neutral ground. `rater_effects` gives each
    rater a discrimination, which averages 1. `covariates` picks from those that the votes were
    read with (by default all), and `item_covariates` has a row of numbers for each item.

    `"laplace"` approximates the posterior by a normal at its mode, and `"mle"` does the same for
    the likelihood alone. Neither compiles a model.

    `engine="pymc"` samples the PyMC model itself, with no accelerator. `pymc_model` is a model of
    your own with `strength` over "item", or a function from the votes to one.
    """
    check_choice("method", method, ("nuts", "laplace", "mle"))
    spec = pairwise_spec(votes, order_effect, rater_effects, covariates, item_covariates, priors)
    used = choose_engine(engine, pymc_model, priors, BRADLEY_TERRY_PRIORS, spec.priors)
    efforts = plan_efforts(draws, tune, chains, target_accept, spec.layout["rater"].stop)
    seed, component = check_seed(random_seed), components(votes)
    rng, doubts = np.random.default_rng(seed), component_warnings(votes, component, "the prior")
    if method != "nuts" and used != "accelerator":
        raise InputError(
            f"{method!r} fits only the built-in model, with the default families of its priors. "
            'For engine="pymc", a pymc_model or another family, use "nuts".'
        )
    if method == "mle":
        if rater_effects or item_covariates is not None:
            raise InputError(
                'Rater effects and item covariates need a prior: fit with "laplace" or "nuts".'
            )
        check_estimate_exists(votes)

    model = None
    records: dict[str, Any] = {}
    if method == "nuts":
        with progress_bar(progressbar, COMPILING) as report:
            if used != "accelerator":
                own = used == "pymc_model"
                model = _users_model(pymc_model, spec, order_effect) if own else model_of(spec)
            sampler = accelerator(spec) if model is None else pymc_engine(model)
            sample = sample_until_trusted(sampler, efforts, rng, report, "Bradley–Terry model")
        labels = {"item": votes.items.to_numpy(), "rater": votes.raters.to_numpy()}
        posterior = in_order(name_terms(sample.posterior), labels)
        groups, records["diagnostics"] = sample.groups | {"posterior": posterior}, sample.record
        estimate = posterior.mean(("chain", "draw"))
        doubts += sample.diagnostics.warnings
    else:
        posterior, estimate, unsettled = _approximate(spec, method, efforts[0], rng)
        groups, doubts = {"posterior": posterior}, doubts + unsettled
    if method != "mle":
        records |= model_records(used, model, spec.priors)
    extras = {"component": ("item", component), "votes": ("item", votes.votes_by_item)}
    groups["estimate"] = estimate.assign(extras)
    if item_covariates is not None:
        traits = spec.item_design.any(axis=0)
        groups["constant_data"] = xr.Dataset(
            {"item_covariates": (("item", "trait"), (spec.item_design * spec.units)[:, traits])},
            {"item": votes.items.to_numpy(), "trait": coordinate(spec.terms)[traits]},
        )
    settings = {
        "method": method, "engine": used, "order_effect": ORDER_EFFECT in posterior,
        "rater_effects": "discrimination" in posterior and "rater" in posterior.dims,
        "covariates": list(contest_terms(votes, False, covariates)), "random_seed": seed,
    }  # fmt: skip
    records["known_link"] = model is None or "contest_of_row" in model.named_vars
    return BradleyTerry.build(votes, groups, settings, doubts, **records).holding(model)


def ratings_by_group(
    votes: Comparisons,
    *,
    method: Literal["elo", "nuts", "laplace", "mle"] = "laplace",
    **options: Any,
) -> pd.DataFrame:
    """Ratings from each group's votes alone, a column per group. `options` go to the method.

    `Rankings.from_ratings` takes the table, to ask how deep the groups agree.
    """
    from rankdepth.pairwise.elo.fit import elo

    ratings = {
        name: (
            elo(own, **options) if method == "elo" else bradley_terry(own, method=method, **options)
        ).ratings
        for name, own in votes.by_group().items()
    }
    table = pd.DataFrame(ratings).rename_axis("item")
    return table.loc[table.mean(axis=1).sort_values(ascending=False, kind="stable").index]


def _approximate(
    spec: PairwiseSpec, method: str, effort: Effort, rng: np.random.Generator
) -> tuple[xr.Dataset, xr.Dataset, list[str]]:
    """Draws from the normal at the peak, the peak itself, and any doubt."""
    peak = likelihood_peak(spec) if method == "mle" else posterior_peak(spec)
    effects = peak.draw(effort.chains * effort.draws, rng).reshape(effort.chains, effort.draws, -1)
    estimate = label_effects(spec, peak.effects, peak.scales if method == "laplace" else None)
    unsettled = ["Do not trust this fit: the search for the mode did not settle."]
    return label_effects(spec, effects), estimate, unsettled * (not peak.settled)


def _users_model(pymc_model: UserModel, spec: PairwiseSpec, order_effect: bool) -> Any:
    needs: list[dict[str, tuple[str, ...]]] = [{"strength": ("item",)}]
    needs += [{"discrimination": ("rater",)}] if spec.n_raters else []
    needs += [{ORDER_EFFECT: (), "coefficient": ("term",)}] if order_effect else []
    model = user_model(pymc_model, spec.votes, needs, {"item": spec.coords["item"]})
    check_same_votes(model, spec.votes)
    return model
