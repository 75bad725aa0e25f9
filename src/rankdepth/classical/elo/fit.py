"""Elo ratings, averaged over orders of the votes, with bootstrap intervals."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from rankdepth import limits
from rankdepth.arrays import Floats, Ints, in_threads
from rankdepth.classical.elo.result import Elo
from rankdepth.classical.elo.runs import (
    Rules,
    Setting,
    forward_loss,
    in_sequence,
    pack_votes,
    play,
    sides,
)
from rankdepth.data.ballots import Ballots
from rankdepth.data.comparisons import Comparisons, component_warnings
from rankdepth.errors import (
    InputError,
    check_choice,
    check_count,
    check_flag,
    check_kind,
    check_number,
    check_seed,
    listing,
)
from rankdepth.inference.progress import progress_bar

_RUN_COUNTS = (1, 10, 100, 500, 1000, 2000)
#: The bounds and the tolerance of the search for log k, and for the home advantage in points.
_SEARCH = {"k": ((np.log(0.1), np.log(800)), 0.01), "home": ((-400, 400), 0.5)}
#: So many updates take a second or more.
_LONG = 100_000_000


def elo(
    votes: Comparisons | Ballots,
    *,
    k: float | Literal["auto"] = 100,
    home: float | Literal["auto"] | None = None,
    order_effect: bool = False,
    runs: int = 500,
    curve: Literal["logistic", "normal"] = "logistic",
    rounding: bool = False,
    start: float | Mapping[Any, float] | pd.Series = 0,
    n_bootstrap: int = 0,
    resample: Literal["votes", "raters", "groups"] = "votes",
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> Elo:
    """Mean Elo over `runs` orders of the votes: the given order first, then random ones.

    Parameters
    ----------
    votes : Comparisons or Ballots
        The votes. Ballots are broken into pairs. A grade scores in line with its size, from 1/2
        for 0 to 1 for the strongest.
        A team is rated as its members' mean, and each of them gets its change.
    k : float or "auto"
        The most that one vote can move a rating. "auto" takes the value that best predicts each
        vote from those before it.
    home : float or "auto", optional
        Side a's advantage in points, except on neutral ground. "auto" tunes it in the same way.
    order_effect : bool
        Whether side a has an advantage, as in `bradley_terry`. `home` is then "auto" by default,
        and otherwise 0.
    runs : int
        The number of orders. With 1, this is sequential Elo. Where the votes are so many that Elo
        forgets the early ones, each of several laps of one order counts as a run.
    curve : {"logistic", "normal"}
        The expected score as a function of the gap.
    rounding : bool
        Whether to round after every update, as EloChoice does.
    start : float or mapping
        The first rating: one for all items, or one for each.
    n_bootstrap : int
        The number of resamples, which give `interval` and `width_by_runs`.
    resample : {"votes", "raters", "groups"}
        What to resample. Take the raters, or the groups such as questions, if each has many votes.
    random_seed : int or None
        The seed. None draws a fresh one.
    progressbar : bool
        Whether to show the progress of a long run.

    Returns
    -------
    Elo

    Examples
    --------
    >>> import pandas as pd, rankdepth as rd
    >>> votes = rd.Comparisons.from_frame(pd.DataFrame({"winner": ["x"], "loser": ["y"]}))
    >>> rd.elo(votes).ratings.tolist()
    [50.0, -50.0]
    """
    votes = votes.to_comparisons() if isinstance(votes, Ballots) else votes
    rules = check_rules(votes, 30 if k == "auto" else k, curve, rounding)
    runs = check_count("runs", runs)
    seed = check_seed(random_seed)
    n_bootstrap = check_count("n_bootstrap", n_bootstrap, 0)
    check_choice("resample", resample, ("votes", "raters", "groups"))
    check_updates(votes.n_votes * runs * (1 + n_bootstrap))
    kept = len(votes.items) * (runs + len(_RUN_COUNTS) * n_bootstrap)
    limits.check_limit("ratings to keep", kept, limits.DENSE_VALUES, "Use fewer runs.")
    first = _start_values(votes, start)
    if home is None:
        home = "auto" if check_flag("order_effect", order_effect) else 0
    if home != 0 and not votes.sided:
        raise InputError("A home advantage needs the two sides as --a and --b, with an outcome.")
    tuned = [name for name, value in (("k", k), ("home", home)) if value == "auto"]
    home = 0.0 if "home" in tuned else check_number("home", home)
    if tuned:
        rules, home = _tuned(votes, first, rules, home, tuned)
    packed, rows = pack_votes(votes, bool(home))
    setting = Setting.of(votes, home)
    rng = np.random.default_rng(seed)
    shown = progressbar and votes.n_votes * runs * (1 + n_bootstrap) > _LONG
    step = f"Elo over {runs:,} orders"
    with progress_bar(shown, step) as report:
        ratings, consistency, laps = play(
            packed, first, rules, setting, runs, votes.ordered, rng, report=partial(report, step)
        )

    groups = {
        "runs": xr.Dataset(
            {
                "rating": (("run", "item"), ratings),
                "consistency": ("run", consistency[:, 0]),
                "weighted_consistency": ("run", consistency[:, 1]),
                "start": ("item", first),
                "component": ("item", votes.components),
                "votes": ("item", votes.votes_by_item),
            },
            {"item": votes.items.to_numpy()},
        )
    }
    if n_bootstrap:
        cluster = None
        if resample != "votes":
            cluster = votes.cluster_codes(resample.removesuffix("s"), f"resample={resample!r}")[
                rows
            ]
        counts = np.array([count for count in _RUN_COUNTS if count < runs] + [runs])
        seeds = np.random.SeedSequence(seed).spawn(n_bootstrap)
        resampled = partial(_resampled, packed, cluster, first, rules, setting, counts)
        step = f"Elo on {n_bootstrap:,} resamples"
        with progress_bar(shown, step) as report:
            means = in_threads(resampled, seeds, partial(report, step))
        groups["bootstrap"] = xr.Dataset(
            {"rating": (("resample", "runs", "item"), np.array(means))},
            {"runs": counts, "item": votes.items.to_numpy()},
        )
    settings = {
        "k": rules.k, "runs": runs, "curve": curve, "rounding": rules.rounding,
        "n_bootstrap": n_bootstrap, "resample": resample, "random_seed": seed,
        "home": home, "tuned": tuned,
    }  # fmt: skip
    if laps > 1:
        settings["laps"] = laps
    return Elo.build(votes, groups, settings, component_warnings(votes))


def check_rules(votes: Comparisons, k: float, curve: str, rounding: bool) -> Rules:
    """Check the arguments that all uses of Elo share."""
    check_kind(votes, Comparisons, "Comparisons.from_frame or read_comparisons")
    check_choice("curve", curve, ("logistic", "normal"))
    return Rules(check_number("k", k, 0, 1e6), curve == "normal", bool(rounding))


def check_updates(count: float) -> None:
    """Refuse work that would take hours."""
    advice = "Use fewer runs or resamples, or bradley_terry, whose cost follows the distinct pairs."
    limits.check_limit("Elo updates", count, limits.ELO_UPDATES, advice)


def _tuned(
    votes: Comparisons, start: Floats, rules: Rules, home: float, names: list[str]
) -> tuple[Rules, float]:
    """The k and the home advantage that best predict each vote from those before it."""
    from scipy.optimize import minimize_scalar

    packed = in_sequence(votes, bool(home) or "home" in names)[0]
    values = {"k": np.log(rules.k), "home": home}

    def loss(value: float, name: str) -> float:
        own = values | {name: value}
        tried = rules._replace(k=np.exp(own["k"])), Setting.of(votes, own["home"])
        return forward_loss(packed, start, *tried)

    # Each has a best value given the other, so two are tuned in two rounds.
    for _ in names:
        for name in names:
            bounds, tolerance = _SEARCH[name]
            best = minimize_scalar(loss, bounds=bounds, args=(name,), options={"xatol": tolerance})
            values[name] = best.x
    k = float(f"{np.exp(values['k']):.3g}") if "k" in names else rules.k
    return rules._replace(k=k), float(round(values["home"])) if "home" in names else home


def _start_values(votes: Comparisons, start: Any) -> Floats:
    if not isinstance(start, Mapping | pd.Series):
        return np.full(len(votes.items), check_number("start", start))
    if missing := [item for item in votes.items if item not in start]:
        raise InputError(f"start has no value for {listing(missing)}.")
    return np.array([check_number(f"The start of {item!r}", start[item]) for item in votes.items])


def _resampled(
    packed: Ints,
    cluster: Ints | None,
    start: Floats,
    rules: Rules,
    setting: Setting,
    counts: Ints,
    seed: Any,
) -> Floats:
    """Mean Elo of one resample after each count of runs. NaN for an item that it lacks."""
    rng = np.random.default_rng(seed)
    units = len(packed) if cluster is None else cluster.max() + 1
    times = np.bincount(rng.integers(units, size=units), minlength=units)
    chosen = np.repeat(packed, times if cluster is None else times[cluster])
    ratings = play(chosen, start, rules, setting, counts[-1], False, rng, threads=False)[0]
    members = sides(chosen, setting)
    present = np.bincount(members[members >= 0], minlength=len(start)) > 0
    return np.where(present, ratings.cumsum(axis=0)[counts - 1] / counts[:, None], np.nan)
