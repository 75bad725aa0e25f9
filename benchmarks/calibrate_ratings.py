"""The parts of the calibration for teams, margins, the choice of method, and two sets of votes."""

import numpy as np
import pandas as pd
from calibrate_votes import forward_forecasts, matches
from scipy.special import logit
from targets import check
from vote_designs import (
    ballots_with_tastes,
    judges_of_prompts,
    knock_outs,
    own_orders,
    plain_votes,
    scored_games,
    team_games,
    two_judges,
    with_tastes,
)

import rankdepth as rd

read = rd.Comparisons.from_frame
SEEDS = range(1000, 1100)


def bounds(fit):
    return fit.data["posterior"]["strength"].quantile([0.05, 0.95], ("chain", "draw")).values


def coverage(design, **options):
    hits = []
    for frame, truth in map(design, SEEDS):
        low, high = bounds(rd.bradley_terry(read(frame), draws=250, progressbar=False, **options))
        hits.append(np.mean((low < truth) & (truth < high)))
    return np.mean(hits)


def teams():
    for sizes in ((2,), (5,), (2, 3, 5)):
        covered = coverage(lambda seed, sizes=sizes: team_games(seed, sizes=sizes, extra=0.5))
        check(f"coverage, teams of {sizes}", covered, 0.87, 0.93)
    table = forward_forecasts(pd.read_csv(rd.datasets.fetch("doubles.csv")), (2008, 2009, 2010))
    check(
        f"doubles, {len(table)} matches: log loss, times 10",
        -10 * np.log(table["win"]).mean(),
        high=6.546,
    )


def margins():
    for kind in ("goals", "normal", "logistic"):
        covered = coverage(lambda seed, kind=kind: scored_games(kind, seed), margin=True)
        check(f"coverage, margins from {kind}", covered, 0.87, 0.93)
    table = forward_forecasts(matches(), (2023, 2024, 2025), order_effect=True, margin=True)
    score = (1 + np.sign(table["home_score"] - table["away_score"])) / 2
    expected = table["win"] + table["tie"] / 2
    loss = -np.mean(score * np.log(expected) + (1 - score) * np.log1p(-expected))
    print(f"football with margins: {loss:.4f}")
    check("football with margins: log loss, to three places", round(loss, 3), high=0.537)


def against_nuts():
    """Where the default is Laplace's method: its intervals' widths over those of NUTS."""
    x = ["x0", "x1", "x2", "x3"]
    designs = {
        "plain": lambda s: (read(plain_votes(s, 12, 800)[0]), {}),
        "near-equal items": lambda s: (read(plain_votes(s, 12, 400, 0.1)[0]), {}),
        "covariates": lambda s: (read(plain_votes(s, 30, 4000, 0.6, 4)[0], covariates=x), {}),
        "teams": lambda s: (read(team_games(s, sizes=(1, 2, 3))[0]), {}),
        "margins": lambda s: (read(scored_games("goals", s)[0]), {"margin": True}),
        "tastes": lambda s: (
            read(with_tastes(0.8, s, 8, 20, 40)[0], rater="group"),
            {"varies_by": "rater"},
        ),
        "drift": lambda s: (
            read(knock_outs(s, 1, pool=32).drop(columns="gap"), time="time"),
            {"drift": True},
        ),
        "ballots": lambda s: (ballots_with_tastes(0, s)[0], {"varies_by": "none"}),
        "ballots with tastes": lambda s: (ballots_with_tastes(0.8, s)[0], {"varies_by": "rater"}),
    }
    for name, design in designs.items():
        ratios, ends = [], []
        for data, options in map(design, SEEDS[:3]):
            model = rd.plackett_luce if isinstance(data, rd.Ballots) else rd.bradley_terry
            quick, slow = (
                model(data, method=method, draws=2500, progressbar=False, **options)
                for method in ("auto", "nuts")
            )
            if quick.settings["method"] == "laplace":
                width = np.ptp(bounds(slow), axis=0)
                ratios.append(np.mean(np.ptp(bounds(quick), axis=0) / width))
                ends.append(np.mean(np.abs(bounds(quick) - bounds(slow)) / width))
        check(f"{name}: width over that of NUTS", np.mean(ratios), 0.95, 1.05)
        check(f"{name}: an end's distance, as a share of the width", np.mean(ends), high=0.05)


def strong_tastes():
    for n_raters in (15, 60, 300):
        hits = []
        for seed in SEEDS:
            frame, shares = own_orders(6, seed, n_raters=n_raters)
            table = rd.bradley_terry(read(frame), draws=250).anchored(5).sort_index()[:5]
            truth = logit(shares[:5]) * 400 / np.log(10)
            hits.append(np.mean((table["low"] < truth) & (truth < table["high"])))
        check(f"coverage of the population's gaps, {n_raters} raters", np.mean(hits), 0.85, 0.95)
    frame = pd.read_csv(rd.datasets.fetch("cems.csv"))
    table = rd.bradley_terry(read(frame, a="school1", b="school2")).forecast(frame)
    table = table.eval("seen = win1 + tied / 2\nexpected = win + tie / 2")
    pairs = table.groupby(["school1", "school2"]).agg({"seen": ["mean", "sem"], "expected": "mean"})
    misses = (pairs["seen", "mean"] - pairs["expected", "mean"]) / pairs["seen", "sem"]
    print(pairs.round(3))
    check(
        "cems.csv: the worst of 15 pairs' misses, in standard errors", misses.abs().max(), high=2.5
    )


def two_sets():
    def compared(*design, **options):
        frames, tau = two_judges(*design, **options)
        fits = [rd.bradley_terry(read(each), method="laplace", draws=250) for each in frames]
        return rd.compare(*fits), tau, frames

    for n_votes in (600, 4000, 40_000):
        moved, differ = [], []
        for both, _, frames in (compared(seed, n_votes=n_votes) for seed in SEEDS):
            fit = rd.bradley_terry(
                read(pd.concat(frames), group="kind"), varies_by="group", draws=250
            )
            moved.append(bool(both.moved))
            table = fit.group_difference("people", "model")
            differ.append([table["moved"].any(), len(table.query("low > 0 or high < 0")) > 0])
        check(f"one order, {n_votes} votes: runs with a moved item", np.mean(moved), high=0.1)
        within, uncovered = np.mean(differ, axis=0)
        check("the same, in group_difference", within, high=0.1)
        check("runs in which all its 90% intervals cover", 1 - uncovered, 0.85, 0.97)
    found = []
    for both, tau, _ in (compared(seed, (1, 4, 17)) for seed in SEEDS):
        low, high = both.tau_interval()
        moved = set(both.moved)
        found.append([moved >= {1, 4, 17}, moved <= {1, 4, 17}, low - 1e-9 <= tau <= high + 1e-9])
    every, only, covered = np.mean(found, axis=0)
    check("three planted moves: runs that find all", every, low=0.9)
    check("runs that name no other", only, low=0.9)
    check("coverage of τ", covered, low=0.85)
    hits = []
    for frames, tau in map(judges_of_prompts, SEEDS):
        low, high = rd.compare(
            *(rd.bradley_terry(read(x), draws=250) for x in frames)
        ).tau_interval()
        hits.append(low <= tau <= high)
    check("coverage of τ, where the judges share prompts", np.mean(hits), low=0.85)
