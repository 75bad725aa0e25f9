"""The Plackett–Luce model: from ballots to a result."""

from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.graph import check_estimate_exists, component_warnings, components
from rankdepth.errors import InputError, check_choice, check_kind, check_seed
from rankdepth.inference.fit import fit, plan_efforts, running
from rankdepth.inference.priors import PriorOverrides, changed_families, resolve_priors
from rankdepth.inference.user_models import UserModel, in_order, user_model, whose_model
from rankdepth.models.plackett_luce.model import PLACKETT_LUCE_PRIORS, BallotSpec
from rankdepth.models.plackett_luce.peak import likelihood_peak, posterior_peak
from rankdepth.models.plackett_luce.result import PlackettLuce
from rankdepth.results.bayes import model_records


def plackett_luce(
    ballots: Ballots,
    *,
    method: Literal["nuts", "laplace", "mle"] = "nuts",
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
    method : {"nuts", "laplace", "mle"}
        "laplace" approximates the posterior by a normal, and "mle" does that for the likelihood
        alone. Neither compiles a model.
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
    check_choice("method", method, ("nuts", "laplace", "mle"))
    resolved, seed = resolve_priors(PLACKETT_LUCE_PRIORS, priors), check_seed(random_seed)
    used = whose_model(pymc_model, priors)
    items, links, rng = ballots.items.to_numpy(), _links(ballots), np.random.default_rng(seed)
    advice = "Use bradley_terry on ballots.to_comparisons()."
    limits.check_limit("items", len(items), limits.BRADLEY_TERRY_EFFECTS, advice)
    efforts, component = (
        plan_efforts(draws, tune, chains, target_accept, len(items)),
        components(links),
    )
    doubts, model = component_warnings(links, component, "the prior"), None
    records: dict[str, Any] = {}
    if method == "nuts":
        with running(efforts, seed, progressbar) as run:
            if pymc_model is None:
                sampled = BallotSpec(ballots, resolved).to_sample()
                sample = fit(sampled, run, "ballots' model", partial(_result_terms, ballots))
            else:
                needs = [{"strength": ("item",)}]
                model = user_model(pymc_model, ballots, needs, {"item": list(items)})
                sample = fit(model, run, "ballots' model")
        groups = sample.groups | {"posterior": in_order(sample.posterior, {"item": items})}
        estimate, records = groups["posterior"].mean(("chain", "draw")), dict(sample.records)
        doubts += sample.diagnostics.warnings
    elif pymc_model is not None or changed_families(PLACKETT_LUCE_PRIORS, resolved):
        raise InputError(f'{method!r} fits only the built-in model and its priors. Use "nuts".')
    else:
        if method == "mle":
            check_estimate_exists(links)
        peak = (
            likelihood_peak(ballots)
            if method == "mle"
            else posterior_peak(ballots, resolved["scale"])
        )
        normal = rng.standard_normal((chains, efforts[0].draws, len(items)))
        drawn = ("chain", "draw", "item"), peak.strength + normal @ peak.root.T
        groups = {"posterior": xr.Dataset({"strength": drawn}, {"item": items})}
        estimate = xr.Dataset(
            {"strength": ("item", peak.strength), "scale": peak.scale}, {"item": items}
        )
    records |= {} if method == "mle" else model_records(used, model, resolved)
    extras = {"component": ("item", component), "votes": ("item", ballots.ballots_by_item)}
    groups["estimate"] = estimate.assign(extras)
    settings = {"method": method, "engine": used, "random_seed": seed}
    return PlackettLuce.build(ballots, groups, settings, doubts, **records).holding(
        model, pymc_model
    )


def _result_terms(ballots: Ballots, draws: xr.Dataset) -> xr.Dataset:
    """Strengths that sum to zero without the padding, and with few ballots also over the scale."""
    draws = draws.assign(strength=draws["strength"] - draws["strength"].mean("item"))
    few = np.median(ballots.ballots_by_item) < 10
    return draws.assign(unit=draws["strength"] / draws["scale"]) if few else draws


def _links(ballots: Ballots) -> Comparisons:
    """Few pairs from which all the others follow: each entry's better, and each worst."""
    own = np.repeat(np.arange(len(ballots.size)), ballots.size)
    size, ranked, start = ballots.size[own], ballots.n_ranked[own], ballots.starts[own]
    worst = ballots.has_worst[own]
    entry = np.arange(len(size))
    below, above = (entry > start) & (ranked > 0), worst & (entry < start + size - 1)
    winner = np.append(np.minimum(entry - 1, start + ranked - 1)[below], entry[above])
    loser, n = np.append(entry[below], (start + size - 1)[above]), len(ballots.items)
    if ballots.tied is not None:
        winner, loser, _ = ballots.pair_entries()
    a, b = np.divmod(pd.unique(ballots.item[winner] * n + ballots.item[loser]), n)
    none = pd.DataFrame(index=range(len(a)))
    return Comparisons(
        ballots.items, a, b, np.tile([1, 0, 0], (len(a), 1)), False, False, none, none
    )
