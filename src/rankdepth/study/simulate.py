"""Data with a known truth. Each simulator returns a `Simulation(data, truth)`."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from rankdepth import limits
from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.penalties import draw_penalties, order_from_penalties
from rankdepth.data.rankings import Rankings
from rankdepth.data.scores import Scores
from rankdepth.errors import (
    InputError,
    RankdepthWarning,
    check_choice,
    check_count,
    check_number,
    check_seed,
)
from rankdepth.models.bradley_terry.model import outcome_probabilities
from rankdepth.models.sensitivity.model import draw_residuals
from rankdepth.ranks import average_ranks, kendall_tau
from rankdepth.study.copulas import FAMILIES


class Simulation(NamedTuple):
    """Simulated input, and the true value of each quantity that an estimator may report."""

    data: Any
    truth: dict[str, Any]


def theta_curve(
    n_items: int,
    k: int,
    *,
    shape: Literal["cliff", "fade", "plateau"] = "cliff",
    start: float = 1.0,
    stop: float = 0.3,
    background: float = 0.0,
) -> Floats:
    """θ for the n − 1 stages: a head, and then a constant strength.

    Parameters
    ----------
    n_items : int
        The number of items.
    k : int
        The stages in the head.
    shape : {"cliff", "fade", "plateau"}
        A cliff falls in a line from `start` to `stop`, a fade to 0, and a plateau stays level.
    start, stop : float
        θ at the head's first and last stage.
    background : float
        The strength after the head.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> theta_curve(5, 2, start=1.0, stop=0.5).tolist()
    [1.0, 0.5, 0.0, 0.0]
    """
    check_choice("shape", shape, ("cliff", "fade", "plateau"))
    k = check_count("k", k, 0, _check_items(n_items) - 1)
    last = {"cliff": stop, "fade": start / max(k, 1), "plateau": start}[shape]
    return np.append(np.linspace(start, last, k), background / np.arange(n_items - k, 1, -1))


def multistage(
    n_items: int | None = None,
    k: int | Sequence[int] = 0,
    *,
    theta: ArrayLike | None = None,
    strays: float = 0.0,
    top: int | None = None,
    random_seed: int | None = None,
    **curve: Any,
) -> Simulation:
    """Lists from the multistage model.

    Parameters
    ----------
    n_items : int, optional
        The number of items, unless `theta` gives it.
    k : int or sequence of int
        The depth. Several give several lists against one reference.
    theta : array_like, optional
        θ by stage, or a row of it for each list. By default `theta_curve` makes it.
    strays : float
        The share of picks that are uniform.
    top : int, optional
        Each list shows only this many items.
    random_seed : int, optional
        The seed. None draws a fresh one.
    **curve
        The options of `theta_curve`.

    Returns
    -------
    Simulation
        The rankings, and the true depth.

    Examples
    --------
    >>> multistage(200, 50, random_seed=1).truth["k"]
    50
    """
    rng = np.random.default_rng(check_seed(random_seed))
    if theta is None:
        depths = np.ravel(k).tolist()
        curves = np.array([theta_curve(_check_items(n_items), depth, **curve) for depth in depths])
    else:
        curves = np.atleast_2d(np.asarray(theta, float))
        depths = [int(np.flatnonzero(np.append(1, row))[-1]) for row in curves]
    n = _check_items(curves.shape[1] + 1)
    if not np.all(curves >= 0) or not 0 <= strays <= 1:
        raise InputError("θ must be 0 or more at every stage, and strays a share from 0 to 1.")
    orders = {"reference": np.arange(n)}
    for i, (row, depth) in enumerate(zip(curves, depths, strict=True)):
        stray = (rng.random(n - 1) < strays) & (np.arange(n - 1) < depth)
        penalty = draw_penalties(np.where(stray, 0, np.minimum(row, 1e3)), np.arange(n, 1, -1), rng)
        orders[f"list {i + 1}" if depths[1:] else "other"] = order_from_penalties(penalty)
    shown = {name: order[:top].tolist() for name, order in orders.items()}
    truth = {"k_by_list": np.array(depths)} if depths[1:] else {"k": depths[0], "theta": curves[0]}
    return Simulation(Rankings.from_orders(shown, n_items=n if top else None), truth)


def planted(
    n_items: int,
    k: int,
    *,
    shift: tuple[float, float] = (8.0, 4.5),
    k_bottom: int = 0,
    tied_share: float = 0.0,
    random_seed: int | None = None,
) -> Simulation:
    """Two noisy measurements, in which some items are shifted under unit normal noise.

    Parameters
    ----------
    n_items : int
        The number of items.
    k : int
        How many items are shifted up.
    shift : tuple of float
        The largest shift and the least.
    k_bottom : int
        How many items are shifted down.
    tied_share : float
        The share of each list's scores, from the lowest, that are tied.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The rankings, and the true depths.

    Examples
    --------
    >>> planted(600, 60, random_seed=1).data.n_items
    600
    """
    rng, n = np.random.default_rng(check_seed(random_seed)), _check_items(n_items)
    signal = np.zeros(n)
    signal[: check_count("k", k, 0, n)] = np.linspace(*shift, k)
    signal[n - check_count("k_bottom", k_bottom, 0, n - k) :] = -np.linspace(*shift, k_bottom)[::-1]
    scores = signal[:, None] + rng.normal(size=(n, 2))
    if tied_share:
        scores = np.maximum(
            scores, np.quantile(scores, check_number("tied_share", tied_share, 0, 1), axis=0)
        )
    return Simulation(_two_lists(scores), {"k": k, "k_bottom": k_bottom})


def effects(
    n_items: int = 5000,
    n_real: int = 400,
    *,
    effect: Sequence[Any] = ("norm", 3.0, 1.0),
    least: float = 0.0,
    noise: Sequence[Any] = ("norm", 0.0, 1.0),
    correlation: float = 0.0,
    scales: Sequence[float] = (1.0, 1.0),
    own: float = 0.0,
    signs: Literal["positive", "shared", "independent"] = "positive",
    random_seed: int | None = None,
) -> Simulation:
    """Scores that are an effect plus noise, so that agreement fades.

    Parameters
    ----------
    n_items : int
        The number of items.
    n_real : int
        How many items have an effect.
    effect, noise : sequence
        Each is the name of a SciPy distribution, and its arguments.
    least : float
        The least effect.
    correlation : float
        The correlation of the lists' noises.
    scales : sequence of float
        What each list multiplies the effects by. There is a list for each.
    own : float
        In each list, the share of the other items that has a Normal(3, 1) effect of its own.
    signs : {"positive", "shared", "independent"}
        Whether effects have random signs, and whether the lists share those.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The rankings, and the true K: the rank in the last list at which an item is as likely to be
        noise as real.

    Examples
    --------
    >>> effects(least=0.5, random_seed=1).truth["k"]
    303
    """
    check_choice("signs", signs, ("positive", "shared", "independent"))
    rng, n = np.random.default_rng(check_seed(random_seed)), _check_items(n_items)
    real, shape = check_count("n_real", n_real, 0, n), (n, check_count("scales", len(scales), 2))
    sizes, errors = (_distribution(*pair) for pair in (("effect", effect), ("noise", noise)))
    rho, own = (
        check_number(*pair, -1e-9, 1) for pair in (("correlation", correlation), ("own", own))
    )
    normal = np.sqrt(rho) * rng.normal(size=(n, 1)) + np.sqrt(1 - rho) * rng.normal(size=shape)
    scores = errors.ppf(scipy.stats.norm.cdf(normal))
    columns = {"positive": 0, "shared": 1, "independent": len(scales)}[signs]
    sign = rng.choice([-1, 1], (real, columns)) if columns else 1
    scores[:real] += np.maximum(sizes.rvs(real, rng), least)[:, None] * sign * scales
    scores[real:] += ((rng.random(shape) < own) * rng.normal(3, 1, shape))[real:]

    levels = (np.arange(300) + 0.5) / 300
    cuts = np.linspace(errors.median(), errors.median() + 15 * errors.std(), 1500)[:, None]
    true, false = (
        errors.sf(cuts - shifts).mean(axis=1)
        for shifts in (
            np.maximum(sizes.ppf(levels), least) * scales[-1],
            scipy.stats.norm.ppf(levels, 3),
        )
    )
    true = true * real / (1 + (signs != "positive"))
    false = (n - real) * (own * false + (1 - own) * errors.sf(cuts[:, 0]))
    depth = round((true + false)[np.argmax(true - false)]) * (signs != "independent")
    names = (
        ["reference", "other"] if len(scales) == 2 else [f"list {i + 1}" for i in range(shape[1])]
    )
    return Simulation(Rankings.from_scores(pd.DataFrame(scores, columns=names)), {"k": depth})


def shuffled_top(n_items: int, k: int, *, random_seed: int | None = None) -> Simulation:
    """Two lists with the same top k items, in unrelated orders both there and below.

    Parameters
    ----------
    n_items : int
        The number of items.
    k : int
        How many items the tops hold.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The rankings, and the true depth.

    Examples
    --------
    >>> shuffled_top(500, 50, random_seed=1).truth["k"]
    50
    """
    rng, n = np.random.default_rng(check_seed(random_seed)), _check_items(n_items)
    in_top = np.arange(n) < check_count("k", k, 0, n)
    return Simulation(_two_lists(in_top[:, None] + rng.random((n, 2))), {"k": k})


def copula(
    n_items: int,
    family: Literal["clayton", "gumbel", "frank", "gaussian"],
    *,
    tau: float = 0.3,
    share: float = 1.0,
    random_seed: int | None = None,
) -> Simulation:
    """Two scores joined by a copula.

    Parameters
    ----------
    n_items : int
        The number of items.
    family : {"clayton", "gumbel", "frank", "gaussian"}
        Gumbel's agrees most at the top, and Clayton's at the bottom.
    tau : float
        The copula's Kendall's τ.
    share : float
        The share of the items, drawn at random, whose scores are joined.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The rankings. Agreement never quite ends, so the true K is NaN.

    Examples
    --------
    >>> copula(300, "gumbel", tau=0.5, random_seed=1).data.n_items
    300
    """
    check_choice("family", family, FAMILIES)
    rng, n = np.random.default_rng(check_seed(random_seed)), _check_items(n_items)
    scores, joined = rng.random((n, 2)), round(n * check_number("share", share, 0, 1 + 1e-9))
    scores[:joined] = FAMILIES[family](check_number("tau", tau, 0, 0.96), joined, rng)
    return Simulation(_two_lists(scores), {"k": np.nan})


def survey(
    n_items: int = 20,
    n_raters: int = 30,
    votes_per_rater: int = 40,
    *,
    scale: float = 1.0,
    tie: float = 0.0,
    order_effect: float = 0.0,
    n_careless: int = 0,
    discrimination: ArrayLike = 1.0,
    random_seed: int | None = None,
) -> Simulation:
    """Votes on random pairs, from the Bradley–Terry model.

    Parameters
    ----------
    n_items, n_raters, votes_per_rater : int
        The survey's size.
    scale : float
        The standard deviation of the strengths, in log-odds.
    tie : float
        Davidson's weight of a tie. At 0 there are none.
    order_effect : float
        Side a's advantage, in log-odds.
    n_careless : int
        How many raters, from the first, guess.
    discrimination : array_like
        What the raters, or each of them, multiply the gaps by.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The votes, and the true strengths, ranks and discriminations.

    Examples
    --------
    >>> survey(5, 10, 20, random_seed=1).data.n_votes
    200
    """
    rng, n = np.random.default_rng(check_seed(random_seed)), check_count("n_items", n_items, 2)
    size = check_count("n_raters", n_raters) * check_count("votes_per_rater", votes_per_rater)
    limits.check_limit("votes", size, limits.VOTES, "Simulate fewer.")
    strength, sharpness = (
        rng.normal(0, scale, n),
        np.ones(n_raters) * np.asarray(discrimination, float),
    )
    sharpness[: check_count("n_careless", n_careless, 0, n_raters)] = 0
    rater, a = np.arange(size) // votes_per_rater, rng.permutation(size) % n
    b = (a + rng.integers(1, n, size)) % n
    chances = outcome_probabilities(
        (strength[a] - strength[b] + order_effect) * sharpness[rater], tie
    )
    outcome = (rng.random(size) > chances.cumsum(axis=0)[:2]).sum(axis=0)
    frame = pd.DataFrame(
        {"a": a, "b": b, "outcome": np.array(["a", "b", "tie"])[outcome], "rater": rater}
    )
    votes = Comparisons.from_frame(frame)
    seen: Ints = votes.items.to_numpy()
    truth = {
        "strength": strength[seen] - strength[seen].mean(),
        "rank": average_ranks(strength[seen]),
    }
    return Simulation(votes, truth | {"discrimination": sharpness})


def benchmark(
    n_models: int = 10,
    n_datasets: int = 10,
    *,
    n_conditions: int = 2,
    n_seeds: int = 1,
    model_sd: float = 0.06,
    model_condition_sd: float = 0.03,
    dataset_sd: float = 0.1,
    dataset_condition_sd: float = 0.02,
    model_dataset_sd: float = 0.03,
    noise_sd: float = 0.03,
    seed_sd: float = 0.0,
    tail_df: float = 5.0,
    level: ArrayLike = 0.6,
    random_seed: int | None = None,
) -> Simulation:
    """Scores from the model of `bayes_sensitivity`.

    Parameters
    ----------
    n_models, n_datasets, n_conditions, n_seeds : int
        The table's size.
    model_sd, dataset_sd : float
        The standard deviations of the models' and the datasets' effects.
    model_condition_sd, dataset_condition_sd : float
        How much those effects differ between conditions.
    model_dataset_sd : float
        The scale of a model's own effect on a dataset.
    noise_sd, seed_sd : float
        The scales of the noise in a cell, and between its seeds.
    tail_df : float
        The degrees of freedom of the residuals' t distribution.
    level : array_like
        The mean score, in all conditions or in each.
    random_seed : int, optional
        The seed. None draws a fresh one.

    Returns
    -------
    Simulation
        The scores, the models' true ones, and the true τ of the first two conditions.

    Examples
    --------
    >>> benchmark(n_conditions=3, random_seed=1).data.conditions
    [0, 1, 2]
    """
    rng = np.random.default_rng(check_seed(random_seed))
    sizes = {"condition": n_conditions, "model": n_models, "dataset": n_datasets, "seed": n_seeds}
    shape = [
        check_count(f"n_{name}s", size, 1 if name == "seed" else 2) for name, size in sizes.items()
    ]
    limits.check_limit("scores", np.prod(shape, dtype=float), limits.SCORE_CELLS, "Simulate fewer.")

    def effects(count: int, main_sd: float, by_condition_sd: float) -> Floats:
        by_condition = rng.normal(0, by_condition_sd, (n_conditions, count))
        values = rng.normal(0, main_sd, count) + by_condition - by_condition.mean(axis=0)
        return values - values.mean(axis=1, keepdims=True)

    ability = np.reshape(level, (-1, 1)) + effects(n_models, model_sd, model_condition_sd)
    mean = ability[:, :, None] + effects(n_datasets, dataset_sd, dataset_condition_sd)[:, None]
    cells = mean + draw_residuals(model_dataset_sd, noise_sd, tail_df, tuple(shape[:3]), rng)
    return simulated_scores(cells[..., None] + rng.normal(0, seed_sd, shape), ability)


def simulated_scores(runs: Floats, ability: Floats) -> Simulation:
    """A simulated benchmark from arrays of your own.

    Parameters
    ----------
    runs : ndarray
        The scores, by condition, model, dataset and seed.
    ability : ndarray
        The models' true scores, by condition and model.

    Returns
    -------
    Simulation
        The scores, the true ones, and the true τ of the first two conditions.

    Examples
    --------
    >>> runs = np.linspace(0, 1, 24).reshape(2, 3, 4, 1)
    >>> simulated_scores(runs, runs.mean(axis=(2, 3))).truth["tau"]
    1.0
    """
    names = ["condition", "model", "dataset", "seed"]
    index = pd.MultiIndex.from_product(map(range, runs.shape), names=names)
    frame = pd.DataFrame({"score": runs.ravel()}, index)
    truth = {"tau": float(kendall_tau(ability[:1], ability[1:2])[0]), "score": ability.ravel()}
    # These bounds leave the scores as they are, wherever they fall.
    with warnings.catch_warnings(action="ignore", category=RankdepthWarning):
        scores = Scores.from_frame(frame.reset_index(), low=0, high=1)
    return Simulation(replace(scores, warnings=()), truth)


def _distribution(what: str, words: Sequence[Any]) -> Any:
    family = getattr(scipy.stats, str(words[0]), None)
    if not isinstance(family, scipy.stats.rv_continuous):
        raise InputError(f'{what} must be like ("norm", 3, 1), from scipy.stats; got {words!r}.')
    return family(*words[1:])


def _check_items(n_items: Any) -> int:
    return check_count("n_items", n_items, 3, limits.RANKED_ITEMS)


def _two_lists(scores: Floats) -> Rankings:
    keys = np.column_stack([average_ranks(column) for column in scores.T])
    return Rankings.from_ranks(pd.DataFrame(keys, columns=["reference", "other"]))
