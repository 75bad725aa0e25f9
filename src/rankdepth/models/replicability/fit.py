"""Which items replicate: from rankings to a result."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, Literal

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from rankdepth.classical.overlap.checks import direction, nearly_same
from rankdepth.data.rankings import Rankings, check_rankings
from rankdepth.data.shared_ties import SharedTies
from rankdepth.errors import (
    InputError,
    check_choice,
    check_count,
    check_number,
    check_seed,
    listing,
)
from rankdepth.findings import Finding, Note, Warn, use
from rankdepth.inference.bending import bent
from rankdepth.inference.compiling import density_of
from rankdepth.inference.fit import Attempt, fit, plan_efforts, running
from rankdepth.inference.priors import PriorOverrides
from rankdepth.inference.user_models import UserModel, in_order, user_model, whose_model
from rankdepth.models.replicability.checks import region_counts
from rankdepth.models.replicability.classes import MOST_REAL, class_shares
from rankdepth.models.replicability.items import item_chances, p_same_way
from rankdepth.models.replicability.model import check_own_model, to_sample
from rankdepth.models.replicability.presence import find_modes, p_distinct
from rankdepth.models.replicability.result import Replicability, all_items
from rankdepth.models.replicability.spec import (
    DIMS,
    KINDS,
    MOST_CORRELATION,
    ReplicabilitySpec,
    rank_cells,
)
from rankdepth.ranks import discrete_summary
from rankdepth.results.base import coordinate
from rankdepth.results.bayes import model_records

#: The data often say of these only that they are small.
_BOUNDED_ABOVE = ("odds", "own_odds", "outlier_odds", "correlation_odds", "heterogeneity")
_ATTEMPTS = (
    Attempt(300, 100, 0.87, most_draws=3000),
    Attempt(300, 150, 0.96, most_draws=3000),
    Attempt(2000, 1000, 0.99, most_draws=5000),
)
_COUNT_NOTE = "Only the lower quantiles hold. Report count_at_least, a 95% lower bound."


def replicability(
    rankings: Rankings,
    *,
    end: Literal["top", "bottom", "both"] = "top",
    at_least: int | None = None,
    fdr: float = 0.05,
    priors: PriorOverrides = None,
    pymc_model: UserModel = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    target_accept: float | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> Replicability:
    """Each item's probability of being real, and a selection at a stated false discovery rate.

    A real item has an effect that the lists share, beyond any correlation that all items have.
    The model sees only ranks, and treats the lists alike.

    Parameters
    ----------
    rankings : Rankings
        From 2 to 20 lists of at least 100 items. Of three or more, a list that agrees with no
        other is left out, with a warning.
    end : {"top", "bottom", "both"}
        Where real items lie. Use "both" for signed scores, to get the items that are up in all
        lists, down in all, and opposed.
    at_least : int, optional
        In how many lists an item must be real. By default in all.
    fdr : float
        The false discovery rate of the answer, of `select()` and of the tables.
    priors : mapping or path, optional
        Changes to the priors of the model card.
    pymc_model : pymc.Model or callable, optional
        A model of your own, or a function from the lists to one: see `rd.blocks.observe_cells`.
    draws, tune, chains, target_accept : optional
        The sampler's effort. Unless you set `draws`, the chains go on until they pass their checks.
    random_seed : int or None
        The seed. None draws a fresh one.
    progressbar : bool
        Whether to show progress.

    Returns
    -------
    Replicability

    Examples
    --------
    >>> import rankdepth as rd
    >>> fit = rd.replicability(rd.simulate.effects(random_seed=1).data)  # doctest: +SKIP
    >>> fit.select(fdr=0.05), fit.count_interval(0.9), fit.item_table()  # doctest: +SKIP
    """
    check_choice("end", end, ("top", "bottom", "both"))
    check_rankings(rankings)
    fdr = check_number("fdr", fdr, 0, 1)
    # A finished model holds its own cells, from which nothing can be taken out.
    finished = hasattr(pymc_model, "free_RVs")
    ties = SharedTies.none(rankings) if finished else SharedTies.of(rankings)
    rankings = ties.others
    seed = check_seed(random_seed)
    try:
        spec = rank_cells(rankings, priors=priors)
    except InputError as error:
        raise type(error)(f"{error} {ties.sentence(())}".strip()) from None
    if end != "top" and rankings.partial:
        raise InputError("Top-k lists have no bottom end. Give the whole lists.")
    if at_least is not None:
        at_least = check_count("at_least", at_least, 2, len(rankings.names))
    used = whose_model(pymc_model, priors)
    # A set number of draws gets no second attempt, so it takes the smaller steps at once.
    attempts = _ATTEMPTS if draws is None else _ATTEMPTS[1:]
    efforts = plan_efforts(draws, tune, chains, target_accept, 100, attempts)
    names, doubts = (rankings.names, []) if used == "pymc_model" else _related(rankings)
    if len(names) < len(rankings.names):
        spec = rank_cells(rankings.select(*names), priors=priors)
        if (at_least or 0) > len(names):
            raise InputError(
                f"at_least is {at_least}, and {len(names)} lists agree. {doubts[0].text}"
            )
    spec = replace(spec, rankings=_measured_enough(spec.rankings, at_least or 2))
    same = pymc_model is None and nearly_same(rankings)
    # Of opposed lists nothing is to be learned, unless opposed items are asked for and stand out.
    opposed = any(doubt.code == Warn.OPPOSED for doubt in doubts)
    opposed &= end != "both" or bool(np.corrcoef(rankings.ahead).min() < -0.9)
    if same or opposed:
        # Many effects in single lists can mimic an opposed order, in modes that trap a chain.
        spec = replace(spec, present=(False, False, False), own_effects=not opposed)
    with running(efforts, seed, progressbar) as run:
        model = None
        rng = run.rng
        if pymc_model is not None:
            needs = [{name: DIMS.get(name, ())} for name in spec.priors]
            model = user_model(pymc_model, rankings, needs, {"list": names})
            check_own_model(model)
        density = density_of(model or to_sample(spec))
        modes = find_modes(spec, density)
        finish = partial(in_order, labels={"list": np.array(names, object)})
        eased, starts = bent(density, modes, _BOUNDED_ABOVE)
        sample = fit(eased, run, "replicability model", finish, starts)
        run.report("Weighing each item", None)
        asked = KINDS if end == "both" else [end]
        kinds = {kind: p_distinct(spec, density, modes, KINDS.index(kind)) for kind in asked}
        items = _items(spec, model, sample.posterior, kinds, at_least or len(names), rng)
        items = _with_tied(items, ties, spec.rankings.partly)
        groups = sample.groups | ties.groups
        if (partly := spec.rankings.partly) is not None:
            ranks = ties.whole.select(*names).partly
            groups["partly"] = ranks.sel(item=partly["item"]).assign_coords(list=coordinate(names))  # type: ignore[union-attr]
            said = (
                f"Of the dropped items, {partly.sizes['item']:,} were measured in {at_least or 2} "
                "or more lists. Those are in the tables after all, weighed on the lists that have "
                "them."
            )
            remedy = use("If a list only leaves out its weak items", n_items=None)
            doubts.append(Note.PARTLY_MEASURED(said, remedy))
        groups |= {
            "items": items,
            "check": region_counts(spec, model, sample.posterior, rng),
        }
    doubts += sample.findings + _fit_warnings(spec, sample.posterior, items)
    settings = {"end": end, "at_least": at_least, "fdr": fdr, "engine": used, "random_seed": seed}
    if same:
        settings["nearly_same"] = True
    if opposed:
        settings["opposed"] = True
    records = model_records(used, model, spec.priors) | sample.records
    return Replicability.build(ties.whole, groups, settings, doubts, **records).holding(model)


def _items(
    spec: ReplicabilitySpec,
    model: Any,
    posterior: xr.Dataset,
    kinds: Mapping[str, float],
    at_least: int,
    rng: np.random.Generator,
) -> xr.Dataset:
    """The items' probabilities, with the doubt whether there are any of each kind.

    `kinds` has the probability that each is a distinct group.
    """
    rows = [KINDS.index(kind) for kind in kinds]
    distinct = np.array(list(kinds.values()))
    probability, count = item_chances(spec, model, posterior, at_least, rng)
    same_way = np.append(p_same_way(spec, posterior), 1)[rows]
    exists = distinct * same_way
    # The draws that have none are spread evenly, so that chance cannot move a quantile.
    kept = (rng.permutation(len(count))[:, None] + 0.5) / len(count) < exists
    variables = {
        "probability": (("kind", "item"), probability[rows] * exists[:, None]),
        "count": (("sample", "kind"), count[:, rows] * kept, {"note": _COUNT_NOTE}),
        "p_distinct": ("kind", distinct),
        "p_same_way": ("kind", same_way),
    }
    labels = all_items(spec.rankings, spec.rankings.partly).to_numpy()
    return xr.Dataset(variables, {"kind": np.array(list(kinds), object), "item": labels})


def _measured_enough(rankings: Rankings, least: int) -> Rankings:
    """With only those partly measured items that are in so many lists."""
    if (partly := rankings.partly) is None:
        return rankings
    enough = partly["rank"].count("list").values >= least
    return replace(rankings, partly=partly.isel(item=enough) if enough.any() else None)


def _with_tied(items: xr.Dataset, ties: SharedTies, partly: xr.Dataset | None) -> xr.Dataset:
    """Over all items. A capped one is as probable as the fitted item whose ranks are nearest."""
    items = items.reindex(item=all_items(ties.whole, partly).to_numpy(), fill_value=0).copy(
        deep=True
    )
    fitted = np.flatnonzero(ties.place == 0)
    for row, end in enumerate(items["kind"].values[:2]):
        if (capped := ties.capped(end)).any():
            places = np.log1p((ties.whole.reversed() if end == "bottom" else ties.whole).ahead.T)
            chances = items["probability"].values[row, : len(capped)]
            chances[capped] = chances[fitted[KDTree(places[fitted]).query(places[capped])[1]]]
            counts = items["count"].values[:, row]
            counts += int(chances[capped].sum()) * (counts > 0)
    return items.assign(count_at_least=("kind", discrete_summary(items["count"].values, 0.9)[1]))


def _related(rankings: Rankings) -> tuple[tuple[str, ...], list[Finding]]:
    """The lists to fit, and a warning that names any that agrees with no other."""
    names = rankings.names
    sides = [rankings] if rankings.partial else [rankings, rankings.reversed()]
    found: dict[str, set[str]] = {name: set() for name in names}
    for a, b in combinations(range(len(names)), 2):
        findings = {direction(side, a, b).finding for side in sides}
        found[names[a]] |= findings
        found[names[b]] |= findings
    odd = [name for name in names if not found[name] & {"alike", "unsigned"}]
    reverse = [name for name in odd if "opposed" in found[name]]
    hint = f" The order of {listing(reverse)} is opposed to another's: check its direction."
    if not odd or len(odd) == len(names):
        return names, [Warn.OPPOSED(f"The lists do not agree.{hint}")] if reverse else []
    kept = tuple(name for name in names if name not in odd)
    message = (
        f"No other list agrees with {listing(odd)}, so the answer is of {listing(kept)} alone."
    )
    return kept, [Warn.LONE_LIST(message + hint if reverse else message)]


def _fit_warnings(
    spec: ReplicabilitySpec, posterior: xr.Dataset, items: xr.Dataset
) -> list[Finding]:
    if not (items["probability"] > 0.5).any():
        return []
    odds = posterior["odds"].median(("chain", "draw")).values
    doubts = []
    if class_shares(spec, {"odds": odds}).sum() > 0.9 * MOST_REAL:
        doubts.append(
            Warn.MOSTLY_REAL(
                f"About {MOST_REAL:.0%} of the items look real, which is the most that the model "
                "allows, so it has little noise to learn from. Give the lists before any filter.",
                verdict="The lists hold too little noise for an error rate to be trusted.",
            )
        )
    rho = float(posterior["correlation_odds"].median())
    if rho / (1 + rho) > MOST_CORRELATION:
        doubts.append(
            Warn.NEARLY_SAME(
                "The lists are nearly the same throughout, so real items cannot be told from the "
                "rest. Check that they are independent replicates.",
                verdict="The lists are too alike for an error rate to be trusted.",
            )
        )
    return doubts
