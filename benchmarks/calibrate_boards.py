"""The parts of the calibration on ranked ballots, and on one leaderboard."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from targets import check, study

import rankdepth as rd

KINDS = ("full", "partial", "top 3", "single choice", "best and worst")


def ballots(kind, random_seed, n_items=10, n_ballots=150):
    """Full and top-3 ballots offer all items, and the others a random four."""
    rng, offered = np.random.default_rng(random_seed), n_items if kind in KINDS[::2][:2] else 4
    strength = rng.normal(size=n_items)
    item = rng.random((n_ballots, n_items)).argsort(axis=1)[:, :offered]
    place = rankdata(-strength[item] - rng.gumbel(size=item.shape), axis=1)
    frame = pd.DataFrame({"ballot": np.arange(item.size) // offered, "item": item.ravel()})
    if kind == "best and worst":
        low = np.where(place == 1, -np.inf, rng.gumbel(size=item.shape) - strength[item])
        frame["best"], frame["worst"] = (place == 1).ravel(), (rankdata(-low, axis=1) == 1).ravel()
    else:
        shown = {"top 3": 3, "single choice": 1}.get(kind, offered)
        frame["place"] = np.where(place <= shown, place, np.nan).ravel()
    return rd.Ballots.from_frame(frame), {"strength": strength - strength.mean()}


def plackett_luce():
    designs = {kind: {"function": ballots, "kind": kind} for kind in KINDS}
    laplace = {"laplace": {"function": "plackett_luce", "method": "laplace", "draws": 250}}
    for (_, kind, _), share in study("ballots", designs, laplace).summary()["coverage"].items():
        check(f"coverage of strengths, {kind}, Laplace", share, 0.85, 0.95)
    nuts = {"nuts": {"function": "plackett_luce", "draws": 200, "tune": 150, "chains": 1}}
    covered = study("ballots_nuts", designs, nuts, 8).summary()["coverage"]
    check("coverage of strengths over all kinds, NUTS", covered.mean(), 0.85, 0.95)


def board(n_datasets, ceiling, random_seed, n_models=8):
    """Scores that add up, or that press against 1 as a logistic curve of the same sum does."""
    rng = np.random.default_rng(random_seed)
    ability = rng.normal(0, 0.4, (n_models, 1))
    scores = ability + rng.normal(size=n_datasets) + rng.normal(0, 0.5, (n_models, n_datasets))
    scores = 1 / (1 + np.exp(-3 - scores)) if ceiling else 0.5 + scores / 12
    table = rd.Scores.from_frames({"all": pd.DataFrame(scores)}, low=0, high=1)
    return table, {"rank": rankdata(-ability)}


def leaderboard():
    designs = {
        f"{n} datasets{', ceiling' * ceiling}": {
            "function": board,
            "n_datasets": n,
            "ceiling": ceiling,
        }
        for n in (6, 40)
        for ceiling in (False, True)
    }
    short = {"function": "bayes_leaderboard", "draws": 200, "tune": 150, "chains": 1}
    table = study("leaderboard", designs, {"Bayesian": short}, 20).summary()
    for (_, design, _), share in table["coverage"].items():
        check(f"coverage of ranks, {design}", share, low=0.85)
