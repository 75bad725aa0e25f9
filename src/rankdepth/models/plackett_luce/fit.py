"""The Plackett–Luce model: from ballots to a result."""

from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.graph import check_estimate_exists, component_warnings
from rankdepth.errors import InputError, check_choice, check_kind, check_seed
from rankdepth.inference.fit import fit, plan_efforts, running
from rankdepth.inference.priors import (
    PriorOverrides,
    Priors,
    changed_families,
    default_families,
    resolve_priors,
)
from rankdepth.inference.user_models import UserModel, in_order, user_model, whose_model
from rankdepth.models.bradley_terry.approximate import RUNAWAY, UNSETTLED
from rankdepth.models.bradley_terry.sparse_laplace import RUNAWAY_TASTE, sparse_draws
from rankdepth.models.plackett_luce.dependence import ask_if_changing, have_tastes
from rankdepth.models.plackett_luce.model import PLACKETT_LUCE_PRIORS, BallotSpec
from rankdepth.models.plackett_luce.peak import Peak, likelihood_peak, posterior_peak
from rankdepth.models.plackett_luce.result import PlackettLuce
from rankdepth.models.plackett_luce.tastes import TastePeak, Tastes, taste_peak
from rankdepth.models.ratings.choosing import NUTS_CONTESTS, Variation, notes_on, too_strong
from rankdepth.models.ratings.scale import elo_points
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
        alone. Neither compiles a model. "auto" is NUTS, or Laplace with tastes, as in
        `bradley_terry`.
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
    check_choice("method", method, ("auto", "nuts", "laplace", "mle"))
    resolved, seed = resolve_priors(PLACKETT_LUCE_PRIORS, priors), check_seed(random_seed)
    used, usual = whose_model(pymc_model, priors), default_families(PLACKETT_LUCE_PRIORS, resolved)
    plain = pymc_model is None and not changed_families(PLACKETT_LUCE_PRIORS, resolved)
    items, links, rng = ballots.items.to_numpy(), _links(ballots), np.random.default_rng(seed)
    advice = "Use bradley_terry on ballots.to_comparisons()."
    limits.check_limit("items", len(items), limits.BRADLEY_TERRY_EFFECTS, advice)

    asked, has_prior = Variation.of(drift, varies_by), pymc_model is None and method != "mle"
    if asked.named - {"rater"} or (asked.named and not has_prior):
        raise InputError(
            "Ballots have no drift and no tastes by group, and raters' tastes need the built-in "
            'model with "laplace" or "nuts".'
        )
    if "time" in asked.open:
        ask_if_changing(ballots, usual["scale"])
    alike = not asked.named and have_tastes(ballots)
    wanted = {"rater"} & asked.open if alike and pymc_model is None else set()
    added = wanted if has_prior else set()
    tastes = Tastes.of(ballots) if asked.named or added else None
    found = taste_peak(tastes, usual) if tastes and plain and method != "nuts" else None
    if method == "auto":
        tuned = tune is not None or target_accept is not None
        method = "nuts" if tuned else _chosen_method(ballots, found)

    size = len(items) + (len(tastes.cell_item) if tastes else 0)
    if draws is None and tastes and method == "laplace":
        draws = sparse_draws(size, chains)
    efforts, component = plan_efforts(draws, tune, chains, target_accept, size), links.components
    doubts, model = component_warnings(links, "the prior"), None
    doubts += notes_on(added, wanted - added)
    records: dict[str, Any] = {"raters_alike": alike}
    if method == "nuts":
        with running(efforts, seed, progressbar) as run:
            if pymc_model is None:
                sampled = BallotSpec(ballots, resolved, tastes).to_sample()
                sample = fit(sampled, run, "ballots' model", partial(_result_terms, ballots))
            else:
                needs = [{"strength": ("item",)}]
                model = user_model(pymc_model, ballots, needs, {"item": list(items)})
                sample = fit(model, run, "ballots' model")
        groups = sample.groups | {"posterior": in_order(sample.posterior, {"item": items})}
        estimate = groups["posterior"].mean(("chain", "draw"))
        records, doubts = records | sample.records, doubts + sample.findings
    elif not plain:
        raise InputError(f'{method!r} fits only the built-in model and its priors. Use "nuts".')
    else:
        if method == "mle":
            check_estimate_exists(links)
        peak = found.peak if found else _peak(ballots, method, resolved)
        posterior, estimate = _normal_draws(peak, items, (chains, efforts[0].draws), rng)
        if found and tastes:
            drawn = found.draw_tastes(tastes, posterior["strength"].values, rng)
            posterior["rater_taste"] = ("chain", "draw", "rater_cell"), drawn.astype(np.float32)
            estimate = estimate.assign(rater_taste_sd=found.sd, rater_taste_sd_log_sd=found.error)
            doubts += (
                [RUNAWAY] if found.sd > RUNAWAY_TASTE else [] if found.settled else [UNSETTLED]
            )
        groups = {"posterior": posterior}
    records |= {} if method == "mle" else model_records(used, model, resolved)
    extras = {"component": ("item", component), "votes": ("item", ballots.ballots_by_item)}
    groups["estimate"] = estimate.assign(extras | (elo_points(estimate, None) if tastes else {}))
    groups |= {"constant_data": tastes.constants} if tastes else {}
    settings = {"method": method, "engine": used, "random_seed": seed}
    settings["varies_by"] = ["rater"] if tastes else []
    result = PlackettLuce.build(ballots, groups, settings, doubts, **records)
    return result.holding(model, pymc_model)


def _chosen_method(ballots: Ballots, found: TastePeak | None) -> Literal["nuts", "laplace"]:
    if found and found.sd <= RUNAWAY_TASTE:
        return "laplace"
    if found and len(ballots.item) > NUTS_CONTESTS:
        raise too_strong()
    return "nuts"


def _peak(ballots: Ballots, method: str, priors: Priors) -> Peak:
    return likelihood_peak(ballots) if method == "mle" else posterior_peak(ballots, priors["scale"])


def _normal_draws(
    peak: Peak, items: Any, shape: tuple[int, int], rng: np.random.Generator
) -> tuple[xr.Dataset, xr.Dataset]:
    """The posterior, and the estimate."""
    drawn = peak.strength + rng.standard_normal((*shape, len(items))) @ peak.root.T
    return (
        xr.Dataset({"strength": (("chain", "draw", "item"), drawn)}, {"item": items}),
        xr.Dataset({"strength": ("item", peak.strength), "scale": peak.scale}, {"item": items}),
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
