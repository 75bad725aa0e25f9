"""The Plackett–Luce model: from ballots to a result."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons, check_estimate_exists, component_warnings
from rankdepth.errors import InputError, check_kind, check_seed
from rankdepth.inference.fit import fit, running
from rankdepth.inference.priors import (
    PriorOverrides,
    changed_families,
    default_families,
    resolve_priors,
)
from rankdepth.inference.user_models import UserModel, in_order, user_model, whose_model
from rankdepth.models.plackett_luce.dependence import ask_if_changing, have_tastes
from rankdepth.models.plackett_luce.laplace import Raters, ballot_terms, posterior_peak, sound_peak
from rankdepth.models.plackett_luce.model import PLACKETT_LUCE_PRIORS, BallotSpec
from rankdepth.models.plackett_luce.result import PlackettLuce
from rankdepth.models.ratings.choosing import Variation, chosen_method, doubts_of, notes_on
from rankdepth.models.ratings.fitting import Fitted, Sampling, in_chains, named_draws
from rankdepth.models.ratings.links import Davidson
from rankdepth.models.ratings.newton import Draws, Noise, Peak
from rankdepth.models.ratings.own_terms import beyond_strengths
from rankdepth.models.ratings.points import elo_points
from rankdepth.models.ratings.terms import STRENGTH
from rankdepth.results.bayes import model_records


def plackett_luce(
    ballots: Ballots,
    *,
    method: Literal["auto", "nuts", "laplace", "mle"] = "auto",
    varies_by: Literal["auto", "rater", "none"] | None = "auto",
    drift: Literal["auto", False] = "auto",
    priors: PriorOverrides = None,
    pymc_model: UserModel = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> PlackettLuce:
    """The items' strengths from rankings and choices. On pairs, this is Bradley–Terry.

    Parameters
    ----------
    ballots : Ballots
        The ballots.
    method : {"auto", "nuts", "laplace", "mle"}
        "laplace" approximates the posterior by a normal, and "mle" does that for the likelihood
        alone. Neither compiles a model. "auto" chooses as in `bradley_terry`.
    varies_by : {"auto", "rater", "none"}
        Whether each rater has a taste of their own. The result's strengths are then the
        population's. "auto" tests for that.
    drift : "auto" or False
        Ballots have no model of drift. "auto" stops and asks if dated ones change their leader, and
        False gives the averages over time.
    priors : mapping or path, optional
        Changes to the priors of the model card.
    pymc_model : pymc.Model or callable, optional
        A model of your own with `strength` over "item", or a function from the ballots to one.
    draws, tune, chains, target_accept : optional
        The sampler's effort. Unless you set `draws`, a fit that fails its checks is repeated.
    random_seed : int or None
        The seed. None draws a fresh one.
    progressbar : bool
        Whether to show progress.

    Returns
    -------
    PlackettLuce

    Examples
    --------
    >>> import rankdepth as rd
    >>> ballots = rd.Ballots.from_orders([["a", "c", "b"], ["c", "d"], ["a", "d"]])
    >>> rd.plackett_luce(ballots, method="laplace").strength.index[0]
    'a'
    """
    check_kind(ballots, Ballots, "Ballots.from_orders, Ballots.from_frame or read_ballots")
    engine = whose_model(pymc_model, priors)
    resolved = resolve_priors(PLACKETT_LUCE_PRIORS, priors)
    sampling = Sampling(draws, tune, chains, target_accept, check_seed(random_seed), progressbar)
    built_in = pymc_model is None and not changed_families(PLACKETT_LUCE_PRIORS, resolved)
    how = sampling.method(method, built_in)
    advice = "Use bradley_terry on ballots.to_comparisons()."
    limits.check_limit("items", len(ballots.items), limits.BRADLEY_TERRY_EFFECTS, advice)

    asked = Variation.of(drift, varies_by)
    has_prior = pymc_model is None and how != "mle"
    if asked.named - {"rater"} or (asked.named and not has_prior):
        raise InputError(
            "Ballots have no drift and no tastes by group, and raters' tastes need the built-in "
            'model with "laplace" or "nuts".'
        )
    if "time" in asked.open:
        ask_if_changing(ballots, default_families(PLACKETT_LUCE_PRIORS, resolved))
    alike = not asked.named and have_tastes(ballots)
    links = _links(ballots)
    wanted = {"rater"} & asked.open if alike and pymc_model is None else set()
    added = wanted if has_prior else set()
    raters = Raters.of(ballots) if asked.named or added else None
    findings = component_warnings(links) + notes_on(added, wanted - added)

    peak, noise = None, None
    if how == "mle":
        check_estimate_exists(links)
        peak = posterior_peak(ballots, None)
    elif how != "nuts" and raters:
        peak, noise = sound_peak(raters, resolved)
    elif how != "nuts":
        peak = posterior_peak(ballots, resolved)
    if peak and how == "auto":
        how, why = chosen_method(peak, len(ballots.item), marginal=noise is not None)
        findings.append(why)
    if peak and how != "nuts":
        fitted = _approximated(ballots, peak, noise, sampling)
    else:
        fitted = _sampled(BallotSpec(ballots, resolved, raters), pymc_model, sampling)

    records = {"raters_alike": alike} | fitted.records
    if how != "mle":
        records |= model_records(engine, fitted.model, resolved)
    extras = {"component": ("item", links.components), "votes": ("item", ballots.ballots_by_item)}
    estimate = fitted.estimate.assign(extras | elo_points(fitted.estimate, Davidson(False)))
    groups = fitted.groups | {"estimate": estimate}
    if raters and not noise:
        groups["constant_data"] = raters.constants
    settings = {"method": how, "engine": engine, "random_seed": sampling.seed}
    settings |= {"varies_by": ["rater"] if raters else [], "marginal": ["rater"] if noise else []}
    result = PlackettLuce.build(ballots, groups, settings, findings + fitted.findings, **records)
    return result.holding(fitted.model, pymc_model)


def _approximated(ballots: Ballots, peak: Peak, noise: Noise | None, sampling: Sampling) -> Fitted:
    def labelled(draws: Draws, dims: tuple[str, ...]) -> xr.Dataset:
        strength = draws.effects[STRENGTH] - draws.effects[STRENGTH].mean(axis=-1, keepdims=True)
        named = named_draws(draws, dims).assign(strength=((*dims, "item"), strength))
        return named.assign_coords(item=ballots.items.to_numpy())

    drawn = peak.draw(sampling.count(peak.terms), np.random.default_rng(sampling.seed), noise)
    posterior = in_chains(labelled(drawn, ("draw",)), sampling.chains)
    return Fitted({"posterior": posterior}, labelled(peak.centre, ()), {}, doubts_of(peak))


def _sampled(spec: BallotSpec, pymc_model: UserModel, sampling: Sampling) -> Fitted:
    ballots = spec.ballots
    name = "ballots' model"
    model = None
    efforts = sampling.efforts(ballot_terms(len(ballots.items), spec.tastes))
    with running(efforts, sampling.seed, sampling.progressbar) as run:
        if pymc_model is None:
            sample = fit(spec.to_sample(), run, name, partial(_result_terms, ballots))
        else:
            needs = [{"strength": ("item",)}]
            model = user_model(pymc_model, ballots, needs, {"item": list(ballots.items)})
            sample = fit(model, run, name)
    posterior = in_order(sample.posterior, {"item": ballots.items.to_numpy()})
    records = dict(sample.records)
    if model is not None:
        records["own_terms"] = beyond_strengths(model)
    groups = sample.groups | {"posterior": posterior}
    estimate = posterior.mean(("chain", "draw"))
    return Fitted(groups, estimate, records, sample.findings, model)


def _result_terms(ballots: Ballots, draws: xr.Dataset) -> xr.Dataset:
    """Strengths that sum to zero without the padding, and with few ballots also over the scale."""
    draws = draws.assign(strength=draws["strength"] - draws["strength"].mean("item"))
    few = np.median(ballots.ballots_by_item) < 10
    return draws.assign(unit=draws["strength"] / draws["scale"]) if few else draws


def _links(ballots: Ballots) -> Comparisons:
    """Few pairs from which all the others follow: each entry's better, and each worst."""
    own = np.repeat(np.arange(len(ballots.size)), ballots.size)
    size = ballots.size[own]
    ranked = ballots.n_ranked[own]
    start = ballots.starts[own]
    worst = ballots.has_worst[own]
    entry = np.arange(len(size))
    below = (entry > start) & (ranked > 0)
    above = worst & (entry < start + size - 1)
    winner = np.append(np.minimum(entry - 1, start + ranked - 1)[below], entry[above])
    loser = np.append(entry[below], (start + size - 1)[above])
    n = len(ballots.items)
    if ballots.tied is not None:
        winner, loser, _ = ballots.pair_entries()
    a, b = np.divmod(pd.unique(ballots.item[winner] * n + ballots.item[loser]), n)
    none = pd.DataFrame(index=range(len(a)))
    return Comparisons(
        ballots.items, a, b, np.tile([1, 0, 0], (len(a), 1)), False, False, none, none
    )
