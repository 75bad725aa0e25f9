"""Data with a known truth. Each simulator returns a `Simulation(data, truth)`."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from rankdepth import limits
from rankdepth.arrays import Floats
from rankdepth.data.agreement import agreement_at, depth_of
from rankdepth.data.penalties import draw_penalties, order_from_penalties
from rankdepth.data.rankings import Rankings
from rankdepth.errors import (
    InputError,
    check_choice,
    check_count,
    check_number,
    check_seed,
)
from rankdepth.ranks import average_ranks
from rankdepth.study.copulas import FAMILIES, distribution
from rankdepth.study.evaluations import (
    ballots,
    benchmark,
    questions,
    simulated_scores,
    survey,
    verdicts,
)
from rankdepth.study.from_prior import Simulation, from_prior
from rankdepth.study.true_depth import depth_of_pair, depth_of_shifts, shares_of_items

__all__ = [
    "Simulation",
    "ballots",
    "benchmark",
    "copula",
    "effects",
    "from_prior",
    "multistage",
    "planted",
    "questions",
    "shuffled_top",
    "simulated_scores",
    "survey",
    "theta_curve",
    "verdicts",
]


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
        The head's last stage. Several give several lists against one reference.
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
        The rankings, and the true depth against the reference. That is `k` if the head's agreement
        stays above a half.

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
        orders[f"list {i + 1}" if len(depths) > 1 else "other"] = order_from_penalties(penalty)
    shown = {name: order[:top].tolist() for name, order in orders.items()}
    stage = np.arange(1, n)
    agreeing = 1 - strays * (stage <= np.array(depths)[:, None])
    agreement = agreeing * agreement_at(np.minimum(curves, 1e3) * (n + 1 - stage))
    true = depth_of(stage[:top], agreement[:, :top])
    truth = {"k_by_list": true} if len(depths) > 1 else {"k": int(true[0]), "theta": curves[0]}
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
    rng = np.random.default_rng(check_seed(random_seed))
    n = _check_items(n_items)
    signal = np.zeros(n)
    signal[: check_count("k", k, 0, n)] = np.linspace(*shift, k)
    signal[n - check_count("k_bottom", k_bottom, 0, n - k) :] = -np.linspace(*shift, k_bottom)[::-1]
    scores = signal[:, None] + rng.normal(size=(n, 2))
    if tied_share:
        scores = np.maximum(
            scores, np.quantile(scores, check_number("tied_share", tied_share, 0, 1), axis=0)
        )

    # The far end's own items are left out, as a fit leaves them.
    ends = {"k": signal[signal >= 0], "k_bottom": -signal[signal <= 0]}
    truth = {
        name: depth_of_shifts(np.column_stack([near, near]), scipy.stats.norm)
        for name, near in ends.items()
    }
    return Simulation(_two_lists(scores), truth)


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
        The rankings, and the true depth `k` of these items. `k_real` is the rank in the last list
        at which an item is as likely to be noise as real, which ranks alone cannot show.

    Examples
    --------
    >>> effects(least=0.5, random_seed=1).truth["k_real"]
    303
    """
    check_choice("signs", signs, ("positive", "shared", "independent"))
    rng = np.random.default_rng(check_seed(random_seed))
    n = _check_items(n_items)
    real = check_count("n_real", n_real, 0, n)
    shape = (n, check_count("scales", len(scales), 2))
    sizes, errors = (_distribution(*pair) for pair in (("effect", effect), ("noise", noise)))
    rho, own = (
        check_number(*pair, -1e-9, 1) for pair in (("correlation", correlation), ("own", own))
    )

    normal = np.sqrt(rho) * rng.normal(size=(n, 1)) + np.sqrt(1 - rho) * rng.normal(size=shape)
    scores = errors.ppf(scipy.stats.norm.cdf(normal))
    shift = np.zeros(shape)
    columns = {"positive": 0, "shared": 1, "independent": len(scales)}[signs]
    sign = rng.choice([-1, 1], (real, columns)) if columns else 1
    shift[:real] = np.maximum(sizes.rvs(real, rng), least)[:, None] * sign * scales
    shift[real:] = ((rng.random(shape) < own) * rng.normal(3, 1, shape))[real:]
    scores += shift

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
    # The far end's own items are left out, as a fit leaves them.
    near = shift[~np.all(shift < 0, axis=1)]
    truth = {"k": depth_of_shifts(near, errors, max(rho, 0)), "k_real": depth}
    return Simulation(Rankings.from_scores(pd.DataFrame(scores, columns=names)), truth)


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
    rng = np.random.default_rng(check_seed(random_seed))
    n = _check_items(n_items)
    in_top = np.arange(n) < check_count("k", k, 0, n)
    # Within the top, a pick is uniform over those of its items that remain.
    stage = np.arange(1, n)
    agreement = np.where(stage <= k, (n - k) / (n + 1 - stage), 0)
    truth = {"k": int(depth_of(stage, agreement[None])[0])}
    return Simulation(_two_lists(in_top[:, None] + rng.random((n, 2))), truth)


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
        The rankings, and the true depth.

    Examples
    --------
    >>> copula(300, "gumbel", tau=0.5, random_seed=1).data.n_items
    300
    """
    check_choice("family", family, FAMILIES)
    rng = np.random.default_rng(check_seed(random_seed))
    n = _check_items(n_items)
    scores = rng.random((n, 2))
    joined = round(n * check_number("share", share, 0, 1 + 1e-9))
    scores[:joined] = FAMILIES[family](check_number("tau", tau, 0, 0.96), joined, rng)
    top = shares_of_items(n)
    below = distribution(family, tau, 1 - top[:, None], 1 - top)
    both_above = joined / n * (top[:, None] + top - 1 + below) + (1 - joined / n) * np.outer(
        top, top
    )
    return Simulation(_two_lists(scores), {"k": depth_of_pair(both_above, n)})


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
