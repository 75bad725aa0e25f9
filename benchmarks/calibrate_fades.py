"""The parts of the calibration whose agreement fades: simulated effects, and real lists."""

from itertools import combinations

import numpy as np
import pandas as pd
from targets import BAYES, SHORT, check, study

import rankdepth as rd

STRONG = {"effect": ["norm", 3.5, 1]}
#: 5,000 items, of which 400 have an effect.
FADES = {
    "normal": {"least": 0.5},
    "weak": {"effect": ["norm", 2.2, 0.4]},
    "skew": {"effect": ["expon", 1.2, 1.5]},
    "clear": {"effect": ["uniform", 5, 4]},
    "t5": STRONG | {"noise": ["t", 5, 0, 0.9]},
    "shared": STRONG | {"correlation": 0.3},
    "uneven": STRONG | {"scales": [1.3, 0.75]},
    "own": STRONG | {"own": 0.02},
}
OTHERS = {
    "small": {"n_items": 300, "n_real": 60, "effect": ["uniform", 1.5, 3]},
    "logistic": {
        "n_items": 2000, "n_real": 600, "effect": ["gamma", 4, 0, 0.8],
        "noise": ["logistic", 0, 0.55], "correlation": 0.5,
    },
    "large": {
        "n_items": 50_000, "n_real": 2000, "effect": ["lognorm", 0.4, 0, 4],
        "noise": ["laplace", 0, 0.7],
    },
}  # fmt: skip


def depth_and_verdict(rankings, random_seed):
    fit = rd.bayes_depth(rankings, **SHORT, random_seed=random_seed, progressbar=False)
    return {"k": (fit.k, *fit.k_interval()), "undetermined": float("not determined" in fit.answer)}


def spreads(name, designs, replicates):
    every = study(name, designs, {"Bayesian": depth_and_verdict}, replicates).dataset
    fits = every.sel(quantity="k", drop=True).squeeze("estimator", drop=True)
    table = fits[["truth", "estimate", "covered", "width"]].mean("replicate").to_dataframe()
    table["sd"] = fits["estimate"].std("replicate", ddof=1).to_series()
    table["stated_sd"] = table.pop("width") / 3.29
    table["undetermined"] = every["mean"].sel(quantity="undetermined").values.ravel()
    print(table.round(2).to_string())
    for design, row in table.iterrows():
        check(f"covered, or called undetermined, {design}", row.iloc[[2, -1]].max(), low=0.75)
    return table


def effects(designs):
    return {name: {"function": "effects", **options} for name, options in designs.items()}


def fades():
    table = spreads("fades", effects(FADES), 50)
    for name, row in table.iterrows():
        check(f"mean K over the truth, {name}", row["estimate"] / row["truth"], 0.9, 1.1)
        if name != "clear":
            check(f"sd over stated sd, {name}", row["sd"] / row["stated_sd"], 0.7, 1.4)
    check("coverage over all fades", table["covered"].mean(), low=0.85)


def other_fades():
    """In the last, θ falls in a line to 0 at stage 600."""
    gradual = {"function": "multistage", "n_items": 3000, "k": 600, "shape": "fade", "start": 0.02}
    spreads("other_fades", effects(OTHERS) | {"gradual θ": gradual}, 20)


def random_fade(random_seed, least=(700, 0.03), most=(40_000, 0.3)):
    """An effect plus noise. The rule's `shape_error` was set on fewer families and narrower ranges.

    New here are Weibull, triangular and inverse Gaussian effects, and Laplace, t₄ and Gumbel noise.
    """
    rng = np.random.default_rng([random_seed, 1])
    n, share = np.exp(rng.uniform(np.log(least), np.log(most)))
    mean, cv, scale = rng.uniform(2.3, 5.5), rng.uniform(0.08, 0.6), rng.lognormal(0, 0.18)
    sizes = [
        ["gamma", 1 / cv**2, 0, mean * cv**2], ["lognorm", cv, 0, mean],
        ["expon", mean * (1 - cv), mean * cv], ["uniform", mean * (1 - 1.6 * cv), 3.2 * mean * cv],
        ["norm", mean, mean * cv], ["weibull_min", cv**-1.086, 0, mean * 1.1],
        ["triang", 0.2, mean * (1 - 1.6 * cv), 4 * mean * cv], ["invgauss", cv**2, 0, mean / cv**2],
    ]  # fmt: skip
    noises = [
        ["norm", 0, 1], ["norm", 0, 1], ["logistic", 0, 0.55], ["t", 8, 0, 0.87],
        ["laplace", 0, 0.7], ["t", 4, 0, 0.72], ["gumbel_r", 0, 0.75],
    ]  # fmt: skip
    return rd.simulate.effects(
        int(n), int(n * share), effect=sizes[rng.integers(8)], noise=noises[rng.integers(7)],
        correlation=rng.uniform(0, 0.6) * (rng.random() < 0.6), scales=[scale, 1 / scale],
        own=rng.uniform(0, 0.04) * (rng.random() < 0.3), random_seed=random_seed,
    )  # fmt: skip


def random_fades():
    fits = study("random_fades", {"wider families": random_fade}, {"Bayesian": BAYES}, 200).dataset
    table = fits.sel(quantity="k")[["truth", "estimate", "covered"]].to_dataframe()
    table["error"] = table["estimate"] / table["truth"] - 1
    by_depth = table.groupby(pd.cut(table["truth"], [0, 300, 1000, np.inf]), observed=True)
    print(by_depth.agg({"covered": ["size", "mean"], "error": "median"}).round(3))
    check("coverage of random designs", table["covered"].mean(), 0.87, 0.95)
    check("their median error of K", table["error"].median(), -0.02, 0.02)


def answers(rankings, random_seed, end="top"):
    fit = rd.bayes_depth(rankings, **SHORT, end=end, random_seed=random_seed, progressbar=False)
    depths = np.array([fit.k, fit.k_bottom][: len(fit.ends)] if end == "both" else [fit.k])
    head = (depths > 0) & (depths < rankings.n_items - 1)
    return {"any": float(depths.any()), "head": float(head.any()), "correlation": fit.correlation}


def no_head():
    designs = {
        f"ρ = {rho}, n = {n}": {
            "function": "copula", "n_items": n, "family": "gaussian",
            "tau": 2 / np.pi * np.arcsin(rho),
        }
        for rho in (0.2, 0.5, 0.7, 0.9)
        for n in (500, 5000)
    }  # fmt: skip
    table = study("gaussian", designs, {"top": answers}, 10).summary()["mean"]
    check("share of Gaussian copulas with a head", table["head"].mean(), high=0.1)
    designs = effects({"independent signs": STRONG | {"signs": "independent"}})
    ends = {"top": answers, "both": {"function": answers, "end": "both"}}
    for (_, end), share in study("signs", designs, ends, 20).summary()["mean"]["any"].items():
        check(f"share of independent signs with K > 0, {end}", share, high=0.1)


def replicates():
    return rd.read_rankings(rd.datasets.fetch("hap1_fold_change.csv"), ascending=True)


def diseases():
    files = map(rd.datasets.fetch, ("crohns.tsv", "colitis.tsv"))
    return rd.read_rankings(*files, score="random_zscore", duplicates="best")


def real_pairs():
    """Each pair in both directions, with the default sampler."""
    screens, depths = replicates(), []
    for lists in (screens, rd.read_rankings(rd.datasets.fetch("breast.csv")), diseases()):
        for pair in combinations(lists.names, 2):
            fit = rd.bayes_depth(lists.select(*pair), reference="both", progressbar=False)
            rows = fit.summary().iloc[1:3]
            print(fit.statement, rows[["list", "k", "k_low", "k_high"]].to_string(), sep="\n")
            check(f"{pair}: intervals overlap", rows["k_high"].min() - rows["k_low"].max(), low=0)
            check(f"{pair}: converged", fit.diagnostics["converged"], low=1)
            for row in rows.itertuples() if lists is screens else ():
                ranks = lists.ranks[row.list]
                essential = ranks[ranks.index.isin(rd.datasets.essential_genes())]
                check(
                    f"essential genes in {row.list}'s head", (essential <= row.k).mean(), low=0.85
                )
                depths.append(row.k)
    check("the replicates' greatest depth over their least", max(depths) / min(depths), high=1.1)


def deals():
    """Deal the items into eight parts. Their depths should scatter as their posteriors say."""
    for name, lists in (
        ("B and C", replicates().select("HAP1_T18B", "HAP1_T18C")),
        ("diseases", diseases()),
    ):
        ratios, ranks = [], lists.ranks
        for seed in range(5):
            order, found = np.random.default_rng(seed).permutation(len(ranks)), []
            for part in np.array_split(order, 8):
                own = rd.Rankings.from_ranks(ranks.iloc[part])
                fit = rd.bayes_depth(own, **SHORT, progressbar=False)
                low, high = fit.k_interval()
                found.append((fit.k, ((high - low) / 3.29) ** 2 + fit.k * (1 - fit.k / len(part))))
            k, variance = np.transpose(found)
            ratios.append(k.std(ddof=1) / np.sqrt(variance.mean()))
            print(
                name,
                k.astype(int),
                f"sd {k.std(ddof=1):.0f}, expected {variance.mean() ** 0.5:.0f}",
            )
        check(f"scatter of eight parts over the expected, {name}", np.mean(ratios), 0.6, 1.6)
