"""Measure accuracy on simulated data, and check it against its targets.

    python benchmarks/calibrate.py [PART ...]

Each part is a study. Finished replicates are kept in out/calibration, so a run of the same code
can be resumed.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from calibrate_boards import (
    false_leads,
    leaderboard,
    plackett_luce,
    relatives,
    repeated_folds,
    unshared_questions,
)
from calibrate_depth import cut_fades, random_designs, real_pairs, signs
from calibrate_engine import against_nutpie, long_tests
from calibrate_evaluations import (
    alike,
    grades,
    plans,
    question_shares,
    shared_questions,
)
from calibrate_groups import (
    differences,
    gaps_and_outliers,
    list_orders,
    odd_lists,
    pooling,
    slopes,
)
from calibrate_peers import idr, kickscore, trueskill
from calibrate_ratings import against_nuts, margins, strong_tastes, teams, two_sets
from calibrate_selection import (
    nothing_to_select,
    real_selection,
    selection,
    selection_by_seed,
    signs_and_subsets,
    unseen_evidence,
)
from calibrate_votes import causes, drift, football, knock_outs, population_scale, tastes
from targets import BAYES, FAILED, SHORT, check, study

import rankdepth as rd
from rankdepth.classical.window.adaptive import adaptive_theta

CLASSICAL = {"stopping rule": "window_depth", "Hall–Schimek": "hall_schimek_depth"}


def cliff(n_items, k, start, stop, **more):
    return {
        "function": "multistage",
        "n_items": n_items,
        "k": k,
        "start": start,
        "stop": stop,
        **more,
    }


PAPER = {"θ 1 to 0.3": cliff(200, 100, 1, 0.3), "θ 0.5 to 0.1": cliff(400, 181, 0.5, 0.1)}
STEPS = {
    "θ 1, then 0": cliff(240, 120, 1, 1, shape="plateau"),
    "θ 0.3, then 0": cliff(600, 250, 0.3, 0.3, shape="plateau"),
}
FROM_MODEL = PAPER | {
    "θ 0.1 to 0.02": cliff(500, 80, 0.1, 0.02),
    "15% strays": cliff(500, 100, 0.5, 0.1, strays=0.15),
}


def p_noise(rankings):
    return {"p_noise": rd.window_depth(rankings).p_noise}


def unrelated():
    designs = {f"n = {n}": {"function": "multistage", "n_items": n} for n in (200, 2000)}
    designs["90% tied"] = {"function": "planted", "n_items": 2000, "k": 0, "tied_share": 0.9}
    data = study("unrelated", designs, {"Bayesian": BAYES, **CLASSICAL}, 100).dataset
    found = (data["estimate"].sel(quantity="k") > 0).mean("replicate").to_pandas()
    print(found)
    for design, share in found["Bayesian"].items():
        check(f"share with K > 0, {design}", share, high=0.05)


def noise_test():
    designs = {f"n = {n}": {"function": "multistage", "n_items": n} for n in (30, 200, 2000)}
    data = study("p_noise", designs, {"p_noise": p_noise}, 1000).dataset
    for design, share in (data["estimate"] < 0.05).mean("replicate").squeeze().to_series().items():
        check(f"share with p_noise < 0.05, {design}", share, 0.03, 0.07)


def depth():
    designs = FROM_MODEL | {
        "planted": {"function": "planted", "n_items": 600, "k": 60},
        "shuffled top": {"function": "shuffled_top", "n_items": 500, "k": 50},
    }
    table = study("depth", designs, {"Bayesian": BAYES, **CLASSICAL}, 30).summary().loc["k"]
    for design, row in table.xs("Bayesian", level="estimator").iterrows():
        check(f"error of K, {design}", row["mae"], high=1.5)
        if design in FROM_MODEL:
            check(f"coverage of K, {design}", row["coverage"], low=0.85)


def two_sided():
    designs = {"two-sided": {"function": "planted", "n_items": 600, "k": 60, "k_bottom": 180}}
    table = study("two_sided", designs, {"both ends": BAYES, **CLASSICAL}, 40).summary()
    check("error at the top", table.loc["k", "two-sided", "both ends"]["mae"], high=3)
    for name, row in table.xs("both ends", level="estimator").iterrows():
        check(f"coverage of {name[0]}", row["coverage"], low=0.75)


def background():
    designs = {"head over background": cliff(5000, 300, 0.02, 0.005, background=2)}
    data = study("background", designs, {"Bayesian": BAYES}, 15).dataset
    check("largest error over a background", data["absolute_error"].max(), high=30)


def top_k():
    designs = {"top 200 of 20,000": cliff(20_000, 80, 0.1, 0.02, top=200)}
    data = study("top_k", designs, {"Bayesian": BAYES}, 15).dataset
    check("largest error of top-k lists", data["absolute_error"].max(), high=5)


def many_lists():
    designs = {"four lists": cliff(500, [0, 40, 80, 120], 0.5, 0.1)}
    data = study("many", designs, {"Bayesian": worst_list}, 10).dataset
    check("share of fits with every list within 5", (data["estimate"] <= 5).mean(), low=0.9)


def worst_list(rankings, random_seed):
    options = SHORT | {"reference": "reference", "progressbar": False}
    fit = rd.bayes_depth(rankings, **options, random_seed=random_seed)
    return {"largest error": float(np.abs(fit.k_by_list - [0, 40, 80, 120]).max())}


def curve_error(rankings, window):
    """The mean squared error of r = exp(−θ), on the paper's design of this length."""
    (design,) = (d for d in (PAPER | STEPS).values() if d["n_items"] == rankings.n_items)
    theta = rd.simulate.theta_curve(**{k: v for k, v in design.items() if k != "function"})
    estimate = rd.window_depth(rankings, window=window).theta
    return {
        "squared": float(
            np.mean((np.exp(-estimate.values) - np.exp(-theta[estimate["stage"] - 1])) ** 2)
        )
    }


def auto_window():
    windows = {
        str(w): {"function": curve_error, "window": w} for w in ("auto", 10, 20, 30, 40, 60, 80)
    }
    errors = study("auto_window", PAPER, windows).summary().loc["squared"]["mean"].unstack() ** 0.5
    for design, row in errors.iterrows():
        check(
            f"auto over the best fixed window, {design}",
            row["auto"] / row.drop("auto").min(),
            high=1.25,
        )


def adaptive_window():
    windows = {w: {"function": curve_error, "window": w} for w in ("auto", "adaptive")}
    table = study("adaptive", PAPER | STEPS, windows, 50).summary()
    for design, row in (table.loc["squared"]["mean"].unstack() ** 0.5).iterrows():
        most = 0.8 if design in STEPS else 1
        check(f"adaptive over auto, {design}", row["adaptive"] / row["auto"], high=most)
    # A pair is above the threshold at most stages or at none, so this takes many pairs.
    for n in (20, 50):
        threshold = rd.window_depth(rd.simulate.multistage(n).data, window="adaptive").threshold
        picks = np.random.default_rng(5).integers(n - np.arange(n - 1), size=(2500, n - 1))
        share = np.mean([adaptive_theta(own, n)[0] > threshold.values for own in picks])
        check(f"share of stages above the threshold, n = {n}", share, 0.035, 0.065)


def pairwise():
    designs = {"no ties": {"function": "survey"}, "ties": {"function": "survey", "tie": 0.7}}
    estimators = {
        "nuts": {"function": "bradley_terry", "method": "nuts"},
        "laplace": {"function": "bradley_terry", "method": "laplace"},
        "mean Elo": "elo",
    }
    table = study("pairwise", designs, estimators).summary()["coverage"]
    for design in designs:
        check(f"coverage of strengths, {design}", table["strength", design, "nuts"], 0.87, 0.95)
        check(f"coverage of ranks, {design}", table["rank", design, "nuts"], low=0.87)
    designs = {
        "10 of 60 guess": {
            "function": "survey",
            "n_raters": 60,
            "votes_per_rater": 80,
            "n_careless": 10,
        }
    }
    data = study("careless", designs, {"nuts": careless_found}, 30).dataset
    print(data["estimate"].to_series().value_counts().to_dict())
    check("guessers among the 12 lowest, mean", data["estimate"].mean(), low=9)


def careless_found(votes, random_seed):
    fit = rd.bradley_terry(votes, rater_effects=True, random_seed=random_seed, progressbar=False)
    return {"found": int((fit.rater_table().index[:12] < 10).sum())}


def sensitivity():
    designs = {f"{n} datasets": {"function": "benchmark", "n_datasets": n} for n in (6, 20)}
    estimators = {"Bayesian": "bayes_sensitivity", "bootstrap": "rank_sensitivity"}
    table = study("sensitivity", designs, estimators).summary()["coverage"]
    for design in designs:
        check(f"coverage of τ, {design}", table["tau", design, "Bayesian"], low=0.85)


def cliff_over_background(lists):
    return rd.build_depth_model(lists, tail="background")


def fade_over_background(lists):
    return rd.build_depth_model(lists, shape="fade", tail="background")


def depth_ranks():
    ranks(slice(3))


def other_ranks():
    ranks(slice(3, None))


def ranks(which):
    """Simulation-based calibration: data from the prior, and the truth's rank among the draws."""
    short = {"draws": 500, "chains": 2}
    models = {
        f"{shape} over {tail}": (
            {"function": "depth_prior", "shape": shape, "tail": tail},
            {"function": "bayes_depth", "reference": "reference", "pymc_model": function},
        )
        for shape, tail, function in (
            ("cliff", "noise", rd.build_depth_model),
            ("cliff", "background", cliff_over_background),
            ("fade", "background", fade_over_background),
        )
    } | {
        "Bradley–Terry": (
            "survey_prior",
            {"function": "bradley_terry", "order_effect": True, "rater_effects": True},
        ),
        "sensitivity": ("benchmark_prior", {"function": "bayes_sensitivity", "standardize": False}),
    }
    tests = pd.concat(
        study(f"ranks_{i}", {name: design}, {"nuts": estimator | short}, 200).uniformity()
        for i, (name, (design, estimator)) in list(enumerate(models.items()))[which]
    )
    print(tests.round(3).to_string())
    for name, own in tests.groupby("design", sort=False):
        check(
            f"uniform ranks, {name}, Bonferroni p",
            min(own[["p_value", "p_spread"]].min(axis=None) * 2 * len(own), 1),
            low=0.01,
        )


PARTS = (
    random_designs,
    cut_fades,
    signs,
    real_pairs,
    unrelated,
    noise_test,
    depth,
    two_sided,
    background,
    top_k,
    many_lists,
    auto_window,
    adaptive_window,
    differences,
    slopes,
    pooling,
    odd_lists,
    list_orders,
    gaps_and_outliers,
    selection,
    idr,
    signs_and_subsets,
    nothing_to_select,
    real_selection,
    unseen_evidence,
    selection_by_seed,
    pairwise,
    drift,
    tastes,
    football,
    kickscore,
    teams,
    trueskill,
    margins,
    against_nuts,
    strong_tastes,
    two_sets,
    knock_outs,
    causes,
    population_scale,
    shared_questions,
    grades,
    plans,
    plackett_luce,
    leaderboard,
    false_leads,
    relatives,
    question_shares,
    unshared_questions,
    repeated_folds,
    alike,
    sensitivity,
    depth_ranks,
    other_ranks,
    against_nutpie,
    long_tests,
)

if __name__ == "__main__":
    warnings.simplefilter("ignore", rd.RankdepthWarning)
    parts = {part.__name__: part for part in PARTS}
    for name in sys.argv[1:] or parts:
        parts[name]()
    sys.exit(f"Missed: {FAILED}" if FAILED else 0)
