"""The parts of the calibration whose strengths change over time, or between raters."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from targets import check, study

import rankdepth as rd

TIMES = (0.1, 0.3, 0.5, 0.7, 1.0)


def contests(n_items, n_votes, rng):
    a = rng.integers(n_items, size=n_votes)
    return a, (a + rng.integers(1, n_items, n_votes)) % n_items


def changing(shape, random_seed, n_items=30, n_votes=4000):
    """Strengths that walk at random, jump once each, or rise and fall."""
    rng, grid = np.random.default_rng(random_seed), np.linspace(0, 1, 1001)[:, None]
    when, size = rng.random(n_items), rng.normal(size=n_items)
    change = {
        "walk": rng.normal(0, 1001**-0.5, (1001, n_items)).cumsum(axis=0),
        "jump": size * (grid > when),
        "arc": 1.5 * np.exp(-(((grid - when) / 0.25) ** 2)),
    }[shape]
    strength = rng.normal(size=n_items) + change
    (a, b), time = (
        contests(n_items, n_votes, rng),
        np.linspace(0, 1000, n_votes).round().astype(int),
    )
    won = rng.random(n_votes) < expit(strength[time, a] - strength[time, b])
    frame = pd.DataFrame({"a": a, "b": b, "outcome": np.where(won, "a", "b"), "time": time})
    truth = strength[(1000 * np.array(TIMES)).astype(int)]
    truth = (truth - truth.mean(axis=1, keepdims=True)).ravel() * 400 / np.log(10)
    return rd.Comparisons.from_frame(frame, time="time"), {"rating": truth}


def ratings_over_time(votes, random_seed):
    fit = rd.bradley_terry(votes, drift=True, draws=100, random_seed=random_seed)
    table = pd.concat(fit.at(1000 * time).summary().sort_index() for time in TIMES)
    return {"rating": tuple(table[name].to_numpy() for name in ("rating", "low", "high"))}


def drift():
    designs = {shape: {"function": changing, "shape": shape} for shape in ("walk", "jump", "arc")}
    covered = study("drift", designs, {"drift": ratings_over_time}, 40).summary()["coverage"]
    for (_, shape, _), share in covered.items():
        check(f"coverage, {shape}", share, 0.85 if shape == "walk" else 0.8, 0.95)


def with_tastes(sd, random_seed, n_items=12, n_raters=30, each=50):
    rng, rater = np.random.default_rng(random_seed), np.arange(n_raters).repeat(each)
    strength, (a, b) = rng.normal(size=n_items), contests(n_items, len(rater), rng)
    own = strength + rng.normal(0, sd, (n_raters, n_items))
    won = rng.random(len(a)) < expit(own[rater, a] - own[rater, b])
    frame = pd.DataFrame({"a": a, "b": b, "outcome": np.where(won, "a", "b"), "rater": rater})
    return rd.Comparisons.from_frame(frame), {"strength": strength - strength.mean()}


def has_tastes(data):
    fit = rd.plackett_luce if isinstance(data, rd.Ballots) else rd.bradley_terry
    return {"added": float(bool(fit(data, method="laplace", draws=10).settings["varies_by"]))}


def tastes():
    from vote_designs import ballots_with_tastes

    for name, design in (("bradley_terry", with_tastes), ("plackett_luce", ballots_with_tastes)):
        designs = {str(sd): {"function": design, "sd": sd} for sd in (0, 0.2, 0.4, 0.8)}
        estimators = {
            "plain": {"function": name, "method": "laplace", "varies_by": "none"},
            "default": {"function": name},
            "added": has_tastes,
        }
        table = study(f"tastes, {name}", designs, estimators, 100).summary()
        for sd in designs:
            covered = table["coverage"]["strength", sd, "default"]
            check(f"{name}: coverage, taste {sd}", covered, 0.85, 0.95)
        check(f"{name}: share with tastes at 0.8", table["mean"]["added", "0.8", "added"], low=0.9)


def matches():
    frame = pd.read_csv(rd.datasets.fetch("international_results.csv")).dropna()
    return frame[frame["date"] >= "2000"]


def forward_forecasts(frame, years, **options):
    """Predict each year from all earlier ones, with no update within the year."""
    parts = []
    for year in map(str, years):
        fit = rd.bradley_terry(rd.Comparisons.from_frame(frame[frame["date"] < year]), **options)
        with warnings.catch_warnings(action="ignore", category=rd.RankdepthWarning):
            parts.append(fit.forecast(frame[frame["date"].str.startswith(year)]))
    return pd.concat(parts)


def football():
    frame, years, expected = matches(), (2023, 2024, 2025), {}
    for name, options in {"drift": {}, "static": {"drift": False, "method": "laplace"}}.items():
        table = forward_forecasts(frame, years, order_effect=True, **options)
        expected[name] = table["win"] + table["tie"] / 2
    gaps = []
    for year, own in table.groupby(table["date"].str[:4]):
        votes = rd.Comparisons.from_frame(frame[frame["date"] < year])
        elo = rd.elo(votes, k="auto", home="auto", runs=1)
        home, away = (own[side].map(elo.ratings) for side in ("home_team", "away_team"))
        # For Elo, a match of a new team counts as a toss-up.
        gaps.append((home - away + elo.home * ~own["neutral"]).fillna(0))
    expected["tuned Elo"] = expit(pd.concat(gaps) * np.log(10) / 400)
    score = (1 + np.sign(table["home_score"] - table["away_score"])) / 2
    losses = {
        n: -np.mean(score * np.log(p) + (1 - score) * np.log1p(-p)) for n, p in expected.items()
    }
    print(len(table), "matches", pd.Series(losses).round(4).to_dict())
    check("log loss with drift, times 10", 10 * losses["drift"], high=5.43)


def knock_outs():
    """Next year's forecasts, beside those of a fit that is told the true scales."""
    from vote_designs import forecasts, knock_outs

    true = {"scale": 0.9, "memory": 0.1, "drift": 0.6 * 20**0.5}
    told = {name: {"mu": np.log(value), "sigma": 0.001} for name, value in true.items()}
    frames = [knock_outs(seed) for seed in range(100, 112)]
    ours, theirs = (pd.concat(forecasts(f, 7, p)[0] for f in frames) for p in (None, told))
    chance = expit(ours["gap"].to_numpy())
    losses = [
        -np.mean(chance * np.log(x["p"]) + (1 - chance) * np.log1p(-x["p"])) for x in (ours, theirs)
    ]
    favourite = np.maximum(ours["p"], 1 - ours["p"]).to_numpy()
    miss = pd.Series(favourite - np.where(ours["p"] > 0.5, chance, 1 - chance))
    fifths = miss.groupby(pd.qcut(favourite, 5), observed=True).mean()
    print(len(ours), "matches", np.round(losses, 4), fifths.round(3).tolist())
    check("worst fifth of the forecasts", fifths.abs().max(), high=0.02)
    check(
        "log loss over that with the true scales, times 10", 10 * (losses[0] - losses[1]), high=0.03
    )


def causes():
    from vote_designs import main_cause

    for cause in ("step", "order", "shrinkage"):
        named = np.mean([cause in main_cause(cause, seed) for seed in range(100, 150)])
        check(f"share that names the cause, {cause}", named, low=0.9)


def population_scale():
    from vote_designs import with_tastes

    normal = np.random.default_rng(0).normal(0, 2**0.5, (100_000, 1))
    for sd in (0, 0.5, 1, 1.5):
        errors = []
        for seed in range(100, 110):
            frame, strength = with_tastes(sd, seed)
            votes = rd.Comparisons.from_frame(frame, group="group")
            ratings = rd.bradley_terry(votes, varies_by="group", draws=50).ratings.sort_index()
            truth = expit(strength[0] - strength + sd * normal).mean(axis=0)
            errors.append(expit((ratings[0] - ratings) * np.log(10) / 400) - truth)
        check(f"error of the expected score, taste {sd}", abs(np.mean(errors, 0)).max(), high=0.02)
