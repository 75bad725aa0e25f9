"""The Plackett–Luce model: from ballots to a result."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.graph import check_estimate_exists, component_warnings, components
from rankdepth.errors import InputError, check_choice, check_kind, check_seed
from rankdepth.inference.engines import (
    EngineName,
    UserModel,
    choose_engine,
    in_order,
    pymc_engine,
    user_model,
)
from rankdepth.inference.priors import PriorOverrides, resolve_priors
from rankdepth.inference.progress import progress_bar
from rankdepth.inference.sampling import COMPILING, plan_efforts, sample_until_trusted
from rankdepth.models.plackett_luce.model import PLACKETT_LUCE_PRIORS, build_plackett_luce_model
from rankdepth.models.plackett_luce.peak import likelihood_peak, posterior_peak
from rankdepth.models.plackett_luce.result import PlackettLuce
from rankdepth.results.bayes import model_records


def plackett_luce(
    ballots: Ballots,
    *,
    method: Literal["nuts", "laplace", "mle"] = "nuts",
    priors: PriorOverrides = None,
    engine: EngineName = "auto",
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
    engine : {"auto", "pymc"}
        NUTS samples the PyMC model itself with either.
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
    used = choose_engine(engine, pymc_model, priors, PLACKETT_LUCE_PRIORS, resolved)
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
        used = "pymc" if pymc_model is None else used
        with progress_bar(progressbar, COMPILING) as report:
            model = (
                build_plackett_luce_model(ballots, priors=priors)
                if pymc_model is None
                else user_model(
                    pymc_model, ballots, [{"strength": ("item",)}], {"item": list(items)}
                )
            )
            sample = sample_until_trusted(
                pymc_engine(model), efforts, rng, report, "ballots' model"
            )
        groups = sample.groups | {"posterior": in_order(sample.posterior, {"item": items})}
        estimate, records["diagnostics"] = (
            groups["posterior"].mean(("chain", "draw")),
            sample.record,
        )
        doubts += sample.diagnostics.warnings
    elif used != "accelerator":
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
        used = "pymc"
    records |= {} if method == "mle" else model_records(used, model, resolved)
    extras = {"component": ("item", component), "votes": ("item", ballots.ballots_by_item)}
    groups["estimate"] = estimate.assign(extras)
    settings = {"method": method, "engine": used, "random_seed": seed}
    return PlackettLuce.build(ballots, groups, settings, doubts, **records).holding(model)


def _links(ballots: Ballots) -> Comparisons:
    """Few pairs from which all the others follow: each entry's better, and each worst."""
    own = np.repeat(np.arange(len(ballots.size)), ballots.size)
    size, ranked, start = ballots.size[own], ballots.n_ranked[own], ballots.starts[own]
    worst = ballots.has_worst[own]
    entry = np.arange(len(size))
    below, above = (entry > start) & (ranked > 0), worst & (entry < start + size - 1)
    winner = np.append(np.minimum(entry - 1, start + ranked - 1)[below], entry[above])
    loser, n = np.append(entry[below], (start + size - 1)[above]), len(ballots.items)
    a, b = np.divmod(pd.unique(ballots.item[winner] * n + ballots.item[loser]), n)
    none = pd.DataFrame(index=range(len(a)))
    return Comparisons(
        ballots.items, a, b, np.tile([1, 0, 0], (len(a), 1)), False, False, none, none
    )
