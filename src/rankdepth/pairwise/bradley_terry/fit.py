"""The Bradley–Terry model: from votes to a result."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.arrays import Floats
from rankdepth.data.comparisons import Comparisons
from rankdepth.errors import InputError, check_choice, check_seed
from rankdepth.inference.nuts import Effort, run_nuts
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.progress import progress_bar
from rankdepth.inference.sampling import COMPILING, Sample, plan_efforts, sample_until_trusted
from rankdepth.pairwise.bradley_terry.accelerator.density import coordinates_at
from rankdepth.pairwise.bradley_terry.accelerator.laplace import likelihood_peak, posterior_peak
from rankdepth.pairwise.bradley_terry.result import BradleyTerry
from rankdepth.pairwise.bradley_terry.spec import (
    ORDER_EFFECT,
    PairwiseSpec,
    contest_terms,
    pairwise_spec,
)
from rankdepth.pairwise.graph import check_estimate_exists, component_warnings, components
from rankdepth.results.base import coordinate


def bradley_terry(
    votes: Comparisons,
    *,
    method: Literal["nuts", "laplace", "mle"] = "nuts",
    order_effect: bool = False,
    rater_effects: bool = False,
    covariates: Sequence[str] | None = None,
    item_covariates: pd.DataFrame | None = None,
    priors: PriorOverrides = None,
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
    """
    check_choice("method", method, ("nuts", "laplace", "mle"))
    spec = pairwise_spec(votes, order_effect, rater_effects, covariates, item_covariates, priors)
    efforts = plan_efforts(draws, tune, chains, target_accept, spec.layout["rater"].stop)
    seed, component = check_seed(random_seed), components(votes)
    rng, doubts = np.random.default_rng(seed), component_warnings(votes, component, "the prior")
    records: dict[str, Any] = {} if method == "mle" else {"priors": spec.priors}
    if method == "mle":
        if rater_effects or item_covariates is not None:
            raise InputError(
                'Rater effects and item covariates need a prior: fit with "laplace" or "nuts".'
            )
        check_estimate_exists(votes)

    if method == "nuts":
        sample = _sample(votes, spec, efforts, rng, progressbar)
        groups, records["diagnostics"] = sample.groups, sample.record
        estimate = sample.posterior.mean(("chain", "draw"))
        doubts += sample.diagnostics.warnings
    else:
        peak = likelihood_peak(spec) if method == "mle" else posterior_peak(spec)
        shape = {"chain": efforts[0].chains, "draw": efforts[0].draws}
        effects = peak.draw(shape["chain"] * shape["draw"], rng).reshape(*shape.values(), -1)
        coords = {dim: np.arange(size) for dim, size in shape.items()}
        groups = {"posterior": _label(votes, spec, effects).assign_coords(coords)}
        estimate = _label(votes, spec, peak.effects, peak.scales if method == "laplace" else None)
        doubts += ["Do not trust this fit: the search for the mode did not settle."] * (
            not peak.settled
        )
    extras = {"component": ("item", component), "votes": ("item", votes.votes_by_item)}
    groups["estimate"] = estimate.assign(extras)
    if item_covariates is not None:
        traits = spec.item_design.any(axis=0)
        groups["constant_data"] = xr.Dataset(
            {"item_covariates": (("item", "trait"), (spec.item_design * spec.units)[:, traits])},
            {"item": votes.items.to_numpy(), "trait": coordinate(spec.terms)[traits]},
        )
    settings = {
        "method": method, "order_effect": bool(order_effect), "rater_effects": bool(rater_effects),
        "covariates": list(contest_terms(votes, False, covariates)), "random_seed": seed,
    }  # fmt: skip
    return BradleyTerry.build(votes, groups, settings, doubts, **records)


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


def _sample(
    votes: Comparisons,
    spec: PairwiseSpec,
    efforts: list[Effort],
    rng: np.random.Generator,
    shown: bool,
) -> Sample:
    with progress_bar(shown, COMPILING) as report:
        coordinates = coordinates_at(spec, posterior_peak(spec))
        density, centre = coordinates.density(), coordinates.centre

        def attempt(effort: Effort) -> tuple[xr.Dataset, xr.Dataset]:
            step = f"Sampling the Bradley–Terry model ({effort.chains} × {effort.draws:,} draws)"
            spread = np.where(np.arange(len(centre)) < len(coordinates.table), 1, 0.1)
            starts = centre + spread * rng.normal(size=(effort.chains, len(centre)))
            points, stats = run_nuts(density, starts, effort, rng, report=lambda x: report(step, x))
            parts = coordinates.unpack(points.reshape(-1, len(centre)))
            return _label(
                votes, spec, *(part.reshape(*points.shape[:2], -1) for part in parts)
            ), stats

        return sample_until_trusted(attempt, efforts)


def _label(
    votes: Comparisons, spec: PairwiseSpec, effects: Floats, scales: Floats | None = None
) -> xr.Dataset:
    """Name one vector of effects, or an array of them by chain and draw."""
    part = {name: effects[..., place] for name, place in spec.layout.items()}
    dims = ("chain", "draw")[: effects.ndim - 1]
    strength = (
        part["item"] - part["item"].mean(axis=-1, keepdims=True) + part["term"] @ spec.item_design.T
    )
    data = xr.Dataset({"strength": ((*dims, "item"), strength)}, {"item": votes.items.to_numpy()})
    coefficients, first = part["term"] / spec.units, int(ORDER_EFFECT in spec.terms[:1])
    if first:
        data[ORDER_EFFECT] = (dims, coefficients[..., 0])
    if spec.terms[first:]:
        data["coefficient"] = ((*dims, "covariate"), coefficients[..., first:])
        data.coords["covariate"] = coordinate(spec.terms[first:])
    if spec.ties:
        data["tie"] = (dims, np.exp(part["tie"][..., 0]))
    if spec.n_raters:
        data["discrimination"] = ((*dims, "rater"), 1 + part["rater"])
        data.coords["rater"] = votes.raters.to_numpy()
    if scales is not None:
        for i, name in enumerate(("scale", "rater_spread")[: 1 + bool(spec.n_raters)]):
            data[name] = (dims, scales[..., i])
    return data
