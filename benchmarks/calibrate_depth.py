"""The calibration of the Bayesian depth: random designs, its own prior, and real lists."""

from itertools import combinations

import numpy as np
import pandas as pd
from targets import SHORT, check, study

import rankdepth as rd
from rankdepth.data.agreement import QUARTER
from rankdepth.models.depth.result.checks import counts_in_blocks
from rankdepth.study.copulas import distribution
from rankdepth.study.true_depth import depth_of_pair, shares_of_items

STRONG = {"effect": ["norm", 3.5, 1]}
#: Of 5,000 items, 400 have an effect.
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


def effects(designs):
    return {name: {"function": "effects", **options} for name, options in designs.items()}


# The model and its priors were developed on gamma effects under normal noise, Gaussian copulas,
# strengths that fall in a line, and flat shoulders. The designs below have none of those. A first
# run of them, with other seeds, missed on Frank's copula, and led to the head's `knee`.


def length(rng):
    return int(np.exp(rng.uniform(np.log(1000), np.log(20_000))))


def random_effects(random_seed, sizes=(2.3, 4.5), n_items=None, real=(0.03, 0.2)):
    rng = np.random.default_rng([random_seed, 1])
    n, mean, cv = n_items or length(rng), rng.uniform(*sizes), rng.uniform(0.1, 0.6)
    families = [
        ["lognorm", cv, 0, mean],
        ["uniform", mean * (1 - 1.6 * cv), 3.2 * mean * cv],
        ["weibull_min", cv**-1.086, 0, mean * 1.1],
        ["triang", 0.2, mean * (1 - 1.6 * cv), 4 * mean * cv],
        ["invgauss", cv**2, 0, mean / cv**2],
    ]
    noises = [["logistic", 0, 0.55], ["t", 6, 0, 0.82], ["laplace", 0, 0.7], ["gumbel_r", 0, 0.75]]
    return rd.simulate.effects(
        n,
        int(n * rng.uniform(*real)),
        effect=families[rng.integers(len(families))],
        noise=noises[rng.integers(len(noises))],
        correlation=rng.uniform(0, 0.45) * (rng.random() < 0.6),
        own=rng.uniform(0, 0.03) * (rng.random() < 0.3),
        random_seed=random_seed,
    )


def weak_effects(random_seed):
    return random_effects(random_seed, (1.2, 2.3))


def random_copula(random_seed):
    rng = np.random.default_rng([random_seed, 1])
    family = ["gumbel", "frank", "clayton"][rng.integers(3)]
    n, tau, share = length(rng), rng.uniform(0.3, 0.7), rng.uniform(0.75, 1)
    if family != "clayton":
        return rd.simulate.copula(n, family, tau=tau, share=share, random_seed=random_seed)
    # Clayton's copula agrees most at the bottom, so it is turned over.
    lists, top = (
        rd.simulate.copula(n, family, tau=tau, random_seed=random_seed).data,
        shares_of_items(n),
    )
    return lists.reversed(), {"k": depth_of_pair(distribution(family, tau, top[:, None], top), n)}


def from_strength(strength, rng, random_seed):
    theta = strength / np.arange(len(strength) + 1, 1, -1)
    return rd.simulate.multistage(theta=theta, strays=rng.uniform(0, 0.1), random_seed=random_seed)


def slow_fall(random_seed):
    """The strength falls as a power of the stage, or exponentially."""
    rng = np.random.default_rng([random_seed, 1])
    n = length(rng)
    ratio = np.arange(1, n) / (n * rng.uniform(0.03, 0.25))
    power, exponential = (
        (ratio + 0.02) ** -rng.uniform(0.7, 2),
        np.exp(rng.uniform(1, 4) * (1 - ratio)),
    )
    return from_strength(5 * (power if rng.random() < 0.5 else exponential), rng, random_seed)


def shoulder(random_seed):
    """A head that weakens, and then a shoulder that slopes down to nothing."""
    rng = np.random.default_rng([random_seed, 1])
    n = length(rng)
    ratio = np.arange(1, n) / (n * rng.uniform(0.02, 0.12))
    head = rng.uniform(30, 300) * (1 - rng.uniform(0, 0.7) * ratio)
    rest = rng.uniform(2, 4) * np.clip(2 - 2 * ratio / rng.uniform(3, 7), 0, 1)
    return from_strength(np.where(ratio <= 1, head, rest), rng, random_seed)


def default_fit(rankings, random_seed, reference=None):
    options = {"end": "top", "reference": reference, "progressbar": False}
    fit = rd.bayes_depth(rankings, **options, random_seed=random_seed)
    return {"k": (fit.k, *fit.k_interval()), "converged": float(not fit.unsound)}


def random_designs():
    counts = {weak_effects: 67, random_effects: 49, random_copula: 28, slow_fall: 28, shoulder: 28}
    tables = {}
    for design, count in counts.items():
        # Lists that were drawn stage by stage have their true depth in one direction.
        name, reference = design.__name__, "reference" if design in (slow_fall, shoulder) else None
        estimator = {"default": {"function": default_fit, "reference": reference}}
        fits = study(name, {f"new {name}": design}, estimator, count).dataset.squeeze()
        table = fits.sel(quantity="k")[["truth", "estimate", "covered", "width"]].to_dataframe()
        tables[name] = table.assign(converged=fits["estimate"].sel(quantity="converged").values)
    table = pd.concat(tables)
    depth = table["truth"].where(table["truth"] > 0)
    table = table.assign(width=table["width"] / depth, error=abs(table["estimate"] / depth - 1))
    columns = {"covered": "mean", "width": "median", "error": "median", "converged": "mean"}
    print(table.groupby(level=0).agg(columns).round(3), table.agg(columns).round(3), sep="\n")
    check("coverage of all designs", table["covered"].mean(), low=0.87)
    check("coverage with weak effects", table.loc["weak_effects", "covered"].mean(), low=0.82)
    check("median width over K", table["width"].median(), high=0.22)


def cut_fade(random_seed, share):
    """Two top-k lists that stop at this share of their true depth."""
    lists, truth = random_effects(random_seed)
    length = max(round(share * truth["k"]), 10)
    tops = {name: own.sort_values().index[:length] for name, own in lists.ranks.items()}
    return rd.Rankings.from_orders(tops, n_items=lists.n_items), {"k": min(truth["k"], length)}


def cut_fades():
    designs = {f"k/K = {x}": {"function": cut_fade, "share": x} for x in (0.1, 0.7, 1.5, 3)}
    table = study("cut_fades", designs, {"default": default_fit}, 25).summary().loc["k"]
    check("coverage of top-k fades", table["coverage"].mean(), low=0.85)


def signs():
    designs = effects({"independent signs": STRONG | {"signs": "independent", "n_items": 2000}})
    estimator = {"Bayesian": {"function": "bayes_depth", "end": "top", **SHORT}}
    fits = study("signs", designs, estimator, 20).dataset.sel(quantity="k")
    check("share of independent signs with K > 0", (fits["estimate"] > 0).mean(), high=0.1)


def replicates():
    return rd.read_rankings(rd.datasets.fetch("hap1_fold_change.csv"), ascending=True)


def diseases():
    files = map(rd.datasets.fetch, ("crohns.tsv", "colitis.tsv"))
    return rd.read_rankings(*files, score="random_zscore", duplicates="best")


def gaps_from_counts(fit):
    """By list and block: the counted agreement less the band's mean there, in standard errors."""
    gaps, end = [], fit._end(None)
    for name, mixture in zip(end.names, end.mixtures, strict=True):
        counts = counts_in_blocks(mixture.stages, fit.k).to_dataframe()
        median = fit.agreement_band(name=name)["agreement_median"].values
        fitted = [median[row.first - 1 : row.last].mean() for row in counts.itertuples()]
        gaps += ((counts["agreement"] - fitted) / counts["error"]).tolist()
    return np.array(gaps)


def real_pairs():
    screens, rows = replicates(), {}
    for lists in (screens, rd.read_rankings(rd.datasets.fetch("breast.csv")), diseases()):
        for pair in combinations(lists.names, 2):
            fit = rd.bayes_depth(lists.select(*pair), progressbar=False)
            gaps = gaps_from_counts(fit)
            rows[pair] = [
                *(fit.k, *fit.k_interval(), *fit.k_by_list, fit.depth_at(agreement=QUARTER)),
                fit.k_bottom if fit.ends[1:] else None,
                round(np.sqrt(np.mean(gaps**2)), 2),
            ]
            check(f"{pair}: converged", not fit.unsound, low=1)
            check(f"{pair}: the largest gap from the counts, in errors", abs(gaps).max(), high=4)
            if lists is screens:
                head = fit.item_table()["p_head"].reindex(rd.datasets.essential_genes()).dropna()
                check(f"{pair}: essential genes in the head", head.mean(), low=0.85)
    columns = ["k", "low", "high", "second", "first", "quarter", "bottom", "gaps"]
    print(pd.DataFrame.from_dict(rows, "index", columns=columns).to_string())
