"""Data from the prior of any PyMC model, for simulation-based calibration."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.penalties import order_from_penalties
from rankdepth.data.rankings import Rankings
from rankdepth.data.scores import Scores
from rankdepth.errors import InputError, RankdepthWarning, check_seed, listing
from rankdepth.inference.density import label_draws
from rankdepth.inference.uncompiled import uncompiled
from rankdepth.inference.user_models import UserModel, is_function, loaded, tables_in, user_model
from rankdepth.models.bradley_terry.checks import link_in, own_chances
from rankdepth.models.depth.own import true_depths
from rankdepth.models.plackett_luce.model import Slots


class Simulation(NamedTuple):
    """Simulated input, and the true value of each quantity that an estimator may report."""

    data: Any
    truth: dict[str, Any]


class PriorSimulation(Simulation):
    """A simulation that knows how it was made, so that a study can make more."""

    design: dict[str, Any]


def from_prior(pymc_model: UserModel, data: Any, *, random_seed: int | None = None) -> Simulation:
    """Draw parameters from a model's prior, and with them new data shaped like `data`.

    Give it to `run_study` as a design. If the estimator fits the same model, `uniformity` and
    `plot_calibration` are then simulation-based calibration.

    Parameters
    ----------
    pymc_model : callable
        A function from the data to a `pm.Model`, whose priors do not depend on the outcomes.
    data : Comparisons, Ballots, Rankings, Scores, mapping or array
        What stays fixed, such as who meets whom. A mapping holds each observed variable by name.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The data, and every variable of the model with its labels.

    Examples
    --------
    >>> import rankdepth as rd
    >>> votes = rd.simulate.survey(5, random_seed=1).data
    >>> from_prior(rd.build_bradley_terry_model, votes, random_seed=1).truth["strength"].shape
    (5,)
    """
    if not is_function(function := loaded(pymc_model)):
        raise InputError("from_prior needs a function from the data to a model.")
    model = user_model(function, data, (), {})
    rng = np.random.default_rng(check_seed(random_seed))
    if model.potentials:
        raise InputError("A pm.Potential cannot be drawn from. Make it an observed variable.")
    drawn = draw_once(model, rng)
    seen = {each.name: drawn.pop(each.name) for each in model.observed_RVs}
    restated = set(tables_in(model)) - {"curve"}
    arrays = {n: np.asarray(x)[None, None] for n, x in drawn.items() if n not in restated}
    draws = label_draws(arrays, model.named_vars_to_dims, model.coords)
    truth: dict[str, Any] = {
        str(name): x[0, 0] if x.ndim > 2 else x.item() for name, x in draws.items()
    }
    if isinstance(data, Rankings) and truth.keys() & {"curve", "theta"}:
        truth |= true_depths(model, data, drawn, rng)
    made = PriorSimulation(_like(data, model, seen, draws, rng), truth)
    made.design = {"function": from_prior, "pymc_model": function, "data": data}
    return made


def draw_once(model: Any, rng: np.random.Generator) -> dict[str, Any]:
    """One joint draw of every named variable."""
    import pymc as pm

    variables = [*model.basic_RVs, *model.deterministics]
    with np.errstate(all="ignore"):
        values = pm.draw(variables, random_seed=rng, mode=uncompiled())
    return {each.name: value[()] for each, value in zip(variables, values, strict=True)}


def _like(
    data: Any, model: Any, seen: dict[str, Any], draws: xr.Dataset, rng: np.random.Generator
) -> Any:
    """`data`, with the observed variables that were drawn."""
    first, *more = seen.values()
    if isinstance(data, Mapping) and seen.keys() <= data.keys():
        return {**data, **seen}
    if isinstance(data, pd.DataFrame) and seen.keys() <= set(data):
        return data.assign(**seen)
    if isinstance(data, np.ndarray | pd.Series) and not more and first.shape == data.shape:
        return first if isinstance(data, np.ndarray) else pd.Series(first, data.index)
    if isinstance(data, Comparisons) and "contest_of_row" in model.named_vars:
        if "grade" in data.details:
            return _graded_like(data, model, draws, rng)
        contest, swapped, chances = own_chances(model, draws)
        chances = chances @ link_in(model).sides
        chances = np.where(swapped[:, None], chances[contest][:, [1, 0, 2]], chances[contest])
        total = np.ceil(data.counts.sum(axis=1)).astype(np.int64)
        return replace(data, counts=rng.multinomial(total, chances))
    if isinstance(data, Ballots) and "ballots" in seen and np.all(data.weight == 1):
        return replace(data, item=seen["ballots"][Slots.of(data).offered])
    if isinstance(data, Rankings) and first.size == (data.n_items - 1) * len(data.names[1:]):
        reference = data.items[np.argsort(data.ahead[0], kind="stable")]
        penalties = first.reshape(len(data.names[1:]), -1)
        orders = [reference, *(reference[order_from_penalties(own)] for own in penalties)]
        return Rankings.from_orders(dict(zip(data.names, map(list, orders), strict=True)))
    if isinstance(data, Scores) and "scores" in seen:
        return _scores_like(data, seen["scores"])
    raise InputError(
        f"Cannot put the model's {listing(seen)} into this {type(data).__name__}. Use the blocks "
        "that observe it, with unweighted ballots or whole lists; or give the data as a mapping."
    )


def _graded_like(
    data: Comparisons, model: Any, draws: xr.Dataset, rng: np.random.Generator
) -> Comparisons:
    """A row for each vote, with a grade of its own."""
    graded = "cut" in model.coords
    contest, swapped, chances = own_chances(model, draws)
    top = data.details["grade"].abs().max()
    values = (
        np.array(model.coords["outcome"], float)
        if graded
        else link_in(model).sides @ [top, -top, 0]
    )
    rows = np.repeat(np.arange(len(data.a)), np.ceil(data.counts.sum(axis=1)).astype(np.int64))
    grade = values[rng.multinomial(1, chances[contest[rows]]).argmax(axis=1)]
    grade = np.where(swapped[rows], -grade, grade) + 0.0
    votes = data.take(rows)
    counts = (np.sign(grade)[:, None] == [1, -1, 0]).astype(np.int64)
    return replace(votes, counts=counts, details=votes.details.assign(grade=grade))


def _scores_like(data: Scores, drawn: Any) -> Scores:
    """The drawn scores are kept on the model's own scale, so it must not standardise them."""
    values = np.full(data.scaled.shape, np.nan)
    cells = data.cells
    values[:, np.isfinite(data.scaled).any(axis=0)] = drawn.reshape(len(drawn), -1).T
    scores = cells["score"].copy(data=values).where(cells["score"].notnull())
    with warnings.catch_warnings(action="ignore", category=RankdepthWarning):
        made = Scores.from_frame(scores.to_series().dropna().reset_index(), low=0, high=1)
    return replace(made, findings=())
