"""Data with a known truth. Each simulator returns a `Simulation(data, truth)`."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from rankdepth import limits
from rankdepth.arrays import Floats, Ints
from rankdepth.data.comparisons import Comparisons
from rankdepth.data.rankings import Rankings
from rankdepth.data.scores import Scores
from rankdepth.depth.penalties import draw_penalties, order_from_penalties
from rankdepth.errors import (
    InputError,
    RankdepthWarning,
    check_choice,
    check_count,
    check_number,
    check_seed,
)
from rankdepth.pairwise.bradley_terry.model import outcome_probabilities
from rankdepth.ranks import average_ranks, kendall_tau
from rankdepth.sensitivity.hierarchical.model import draw_residuals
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
    """θ for the n − 1 stages: a head of k stages, and then a constant `background` strength.

    A "cliff" falls in a line from `start` to `stop`, a "fade" to 0, and a "plateau" stays level.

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
    """Lists from the multistage model, with θ as an array or from `theta_curve`'s arguments.

    Several depths `k`, or rows of `theta`, give several lists against one reference. A share
    `strays` of the picks are uniform. With `top`, each list shows only that many items.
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
    """Two noisy measurements: k items are shifted up under unit normal noise, `k_bottom` down.

    The lowest `tied_share` of each list's scores are tied.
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
    """Scores that are an effect plus noise, so that agreement fades. A list for each of `scales`.

    `n_real` items have an `effect` of at least `least`, which each list multiplies by its scale.
    `effect` and `noise` are the name of a SciPy distribution and its arguments. The lists' noises
    have this `correlation`, and in each list a share `own` of the other items has a Normal(3, 1)
    effect of its own. Effects are positive, or have random `signs`.

    The true K is the rank in the last list at which an item is as likely to be noise as real.
    """
    check_choice("signs", signs, ("positive", "shared", "independent"))
    rng, n = np.random.default_rng(check_seed(random_seed)), _check_items(n_items)
    real, shape = check_count("n_real", n_real, 0, n), (n, check_count("scales", len(scales), 2))
    sizes, errors = (_distribution(*pair) for pair in (("effect", effect), ("noise", noise)))
    rho, own = (
        check_number(*pair, -1e-9, 1) for pair in (("correlation", correlation), ("own", own))
    )
    normal = np.sqrt(rho) * rng.normal(size=(n, 1)) + np.sqrt(1 - rho) * rng.normal(size=shape)
    scores = errors.ppf(stats.norm.cdf(normal))
    columns = {"positive": 0, "shared": 1, "independent": len(scales)}[signs]
    sign = rng.choice([-1, 1], (real, columns)) if columns else 1
    scores[:real] += np.maximum(sizes.rvs(real, rng), least)[:, None] * sign * scales
    scores[real:] += ((rng.random(shape) < own) * rng.normal(3, 1, shape))[real:]

    levels = (np.arange(300) + 0.5) / 300
    cuts = np.linspace(errors.median(), errors.median() + 15 * errors.std(), 1500)[:, None]
    true, false = (
        errors.sf(cuts - shifts).mean(axis=1)
        for shifts in (np.maximum(sizes.ppf(levels), least) * scales[-1], stats.norm.ppf(levels, 3))
    )
    true = true * real / (1 + (signs != "positive"))
    false = (n - real) * (own * false + (1 - own) * errors.sf(cuts[:, 0]))
    depth = round((true + false)[np.argmax(true - false)]) * (signs != "independent")
    names = (
        ["reference", "other"] if len(scales) == 2 else [f"list {i + 1}" for i in range(shape[1])]
    )
    return Simulation(Rankings.from_scores(pd.DataFrame(scores, columns=names)), {"k": depth})


def shuffled_top(n_items: int, k: int, *, random_seed: int | None = None) -> Simulation:
    """Two lists with the same top k items, in unrelated orders both there and below."""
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
    """Two scores joined by a copula with Kendall's `tau`, in a random `share` of the items.

    Gumbel's agrees most at the top, and Clayton's at the bottom. Agreement never quite ends, so
    there is no true K.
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
    """Votes on random pairs, from the Bradley–Terry model. The first `n_careless` raters guess."""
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
    """Scores from the model of `bayes_sensitivity`. The true τ is of the first two conditions."""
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
    """Scores by condition, model, dataset and seed, with the models' true ones by condition."""
    names = ["condition", "model", "dataset", "seed"]
    index = pd.MultiIndex.from_product(map(range, runs.shape), names=names)
    frame = pd.DataFrame({"score": runs.ravel()}, index)
    truth = {"tau": float(kendall_tau(ability[:1], ability[1:2])[0]), "score": ability.ravel()}
    # These bounds leave the scores as they are, wherever they fall.
    with warnings.catch_warnings(action="ignore", category=RankdepthWarning):
        scores = Scores.from_frame(frame.reset_index(), low=0, high=1)
    return Simulation(replace(scores, warnings=()), truth)


def _distribution(what: str, words: Sequence[Any]) -> Any:
    family = getattr(stats, str(words[0]), None)
    if not isinstance(family, stats.rv_continuous):
        raise InputError(f'{what} must be like ("norm", 3, 1), from scipy.stats; got {words!r}.')
    return family(*words[1:])


def _check_items(n_items: Any) -> int:
    return check_count("n_items", n_items, 3, limits.RANKED_ITEMS)


def _two_lists(scores: Floats) -> Rankings:
    keys = np.column_stack([average_ranks(column) for column in scores.T])
    return Rankings.from_ranks(pd.DataFrame(keys, columns=["reference", "other"]))
