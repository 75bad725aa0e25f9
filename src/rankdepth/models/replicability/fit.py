"""Which items replicate: from rankings to a result."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, Literal

import numpy as np
import xarray as xr

from rankdepth.classical.overlap.direction import direction
from rankdepth.data.rankings import Rankings
from rankdepth.errors import InputError, check_choice, check_count, check_seed, listing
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
from rankdepth.models.replicability.accelerator import Accelerator
from rankdepth.models.replicability.checks import region_counts
from rankdepth.models.replicability.classes import MOST_REAL, class_shares
from rankdepth.models.replicability.items import item_chances, p_same_way
from rankdepth.models.replicability.model import model_of
from rankdepth.models.replicability.result import Replicability
from rankdepth.models.replicability.spec import (
    DIMS,
    KINDS,
    MOST_CORRELATION,
    REPLICABILITY_PRIORS,
    ReplicabilitySpec,
    rank_cells,
)
from rankdepth.results.bayes import model_records


def replicability(
    rankings: Rankings,
    *,
    end: Literal["top", "bottom", "both"] = "top",
    at_least: int | None = None,
    priors: PriorOverrides = None,
    engine: EngineName = "auto",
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
    priors : mapping or path, optional
        Changes to the priors of the model card.
    engine : {"auto", "pymc"}
        With "pymc", the PyMC model itself is sampled, with no accelerator.
    pymc_model : pymc.Model or callable, optional
        A model of your own, or a function from the lists to one: see `rd.blocks.observe_cells`.
    draws, tune, chains, target_accept : optional
        The sampler's effort. Unless you set `draws`, a fit that fails its checks is repeated.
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
    spec, seed = rank_cells(rankings, priors=priors), check_seed(random_seed)
    if end != "top" and rankings.partial:
        raise InputError("Top-k lists have no bottom end. Give the whole lists.")
    if at_least is not None:
        at_least = check_count("at_least", at_least, 2, len(rankings.names))
    used = choose_engine(engine, pymc_model, priors, REPLICABILITY_PRIORS, spec.priors)
    # The odds of rare effects have steep upper tails, which need small steps.
    first = (0.94, 250, 600) if rankings.names[2:] else (0.96, 250, 1000)
    efforts = plan_efforts(draws, tune, chains, target_accept, 100, *first)
    names, doubts = (rankings.names, []) if used == "pymc_model" else _related(rankings)
    if len(names) < len(rankings.names):
        spec = rank_cells(rankings.select(*names), priors=priors)
        if (at_least or 0) > len(names):
            raise InputError(f"at_least is {at_least}, and {len(names)} lists agree. {doubts[0]}")
    rng, accelerator = np.random.default_rng(seed), Accelerator(spec)
    with progress_bar(progressbar, COMPILING) as report:
        model = model_of(spec) if used == "pymc" else None
        if used == "pymc_model":
            needs = [{name: DIMS.get(name, ())} for name in spec.priors]
            model = user_model(pymc_model, rankings, needs, {"list": names})
        sampler: Any = accelerator if model is None else pymc_engine(model)

        def attempt(
            effort: Effort, rng: np.random.Generator, report: Callable[[float], None]
        ) -> tuple[xr.Dataset, xr.Dataset]:
            drawn, stats = sampler(effort, rng, report)
            return in_order(drawn, {"list": np.array(names, object)}), stats

        sample = sample_until_trusted(attempt, efforts, rng, report, "replicability model")
        report("Weighing each item", None)
        kinds: list[str] = list(KINDS) if end == "both" else [end]
        items = _items(accelerator, sample.posterior, kinds, at_least or len(names), rng)
        items = items.sel(item=rankings.items.to_numpy())
        groups = sample.groups | {
            "items": items,
            "check": region_counts(spec, sample.posterior, rng),
        }
    doubts += sample.diagnostics.warnings + _fit_warnings(spec, sample.posterior, items)
    settings = {"end": end, "at_least": at_least, "engine": used, "random_seed": seed}
    records = model_records(used, model, spec.priors) | {"diagnostics": sample.record}
    return Replicability.build(rankings, groups, settings, doubts, **records).holding(model)


def _items(
    accelerator: Accelerator,
    posterior: xr.Dataset,
    kinds: list[str],
    at_least: int,
    rng: np.random.Generator,
) -> xr.Dataset:
    """The items' probabilities, with the doubt whether there are any of each kind."""
    spec, rows = accelerator.spec, [KINDS.index(kind) for kind in kinds]
    probability, count = item_chances(spec, posterior, at_least, rng)
    distinct = np.array([accelerator.p_distinct(row) for row in rows])
    same_way = np.append(p_same_way(spec, posterior), 1)[rows]
    exists = distinct * same_way
    # The draws that have none are spread evenly, so that chance cannot move a quantile.
    kept = (rng.permutation(len(count))[:, None] + 0.5) / len(count) < exists
    variables = {
        "probability": (("kind", "item"), probability[rows] * exists[:, None]),
        "count": (("sample", "kind"), count[:, rows] * kept),
        "p_distinct": ("kind", distinct),
        "p_same_way": ("kind", same_way),
    }
    coords = {"kind": np.array(kinds, object), "item": spec.rankings.items.to_numpy()}
    return xr.Dataset(variables, coords)


def _related(rankings: Rankings) -> tuple[tuple[str, ...], list[str]]:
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
        return names, [f"The lists do not agree.{hint}"] * bool(reverse)
    kept = tuple(name for name in names if name not in odd)
    message = (
        f"No other list agrees with {listing(odd)}, so the answer is of {listing(kept)} alone."
    )
    return kept, [message + hint * bool(reverse)]


def _fit_warnings(spec: ReplicabilitySpec, posterior: xr.Dataset, items: xr.Dataset) -> list[str]:
    if not (items["probability"] > 0.5).any():
        return []
    odds = posterior["odds"].median(("chain", "draw")).values
    doubts = []
    if class_shares(spec, {"odds": odds}).sum() > 0.9 * MOST_REAL:
        doubts.append(
            f"About {MOST_REAL:.0%} of the items look real, which is the most that the model "
            "allows, so it has little noise to learn from. Give the lists before any filter."
        )
    rho = float(posterior["correlation_odds"].median())
    if rho / (1 + rho) > MOST_CORRELATION:
        doubts.append(
            "The lists are nearly the same throughout, so real items cannot be told from the "
            "rest. Check that they are independent replicates."
        )
    return doubts
