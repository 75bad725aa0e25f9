"""The parts of the calibration with many pairs or many lists."""

from itertools import permutations

import numpy as np
import pandas as pd
import targets
from calibrate_depth import STRONG, random_effects, replicates
from calibrate_selection import SHORT
from targets import check, study

import rankdepth as rd
from rankdepth.classical.overlap.checks import odd_list

effects = rd.simulate.effects


QUICK = targets.SHORT | {"end": "top", "progressbar": False}


def two_pairs(random_seed):
    """Each pair has its own families of effects and noise."""
    seeds = np.random.default_rng(random_seed).integers(2**31, size=2).tolist()
    a, b = (random_effects(seed, n_items=1500, real=(0.07, 0.14)) for seed in seeds)
    return {"a": a.data, "b": b.data}, {"difference": b.truth["k"] - a.truth["k"]}


def difference_of(groups, random_seed, reference=None):
    depths = rd.depth_by_group(groups, **QUICK, reference=reference, random_seed=random_seed)
    return {"difference": (depths.k["b"] - depths.k["a"], *depths.difference_interval("b", "a"))}


def differences():
    one_way = {"function": difference_of, "reference": "reference"}
    estimators = {"both directions": difference_of, "one direction": one_way}
    table = study("differences", {"two pairs": two_pairs}, estimators, 300).summary()
    for (*_, name), coverage in table["coverage"].items():
        check(f"coverage of a difference, {name}", coverage, 0.85, 0.96)


def dosed_groups(random_seed):
    """Ten groups whose log depth rises with a dose. Each has a chance of no agreement at all."""
    rng = np.random.default_rng(random_seed)
    dose, slope = rng.normal(size=10), rng.uniform(-0.4, 0.4)
    depths = np.exp(np.log(60) + slope * dose + rng.normal(0, rng.uniform(0.05, 0.3), 10))
    # At this strength, agreement is a half.
    strength = 5.3 * np.exp(3 * (1 - np.arange(1, 600) / depths[:, None]))
    strength *= rng.random((10, 1)) > 0.15
    seeds = rng.integers(2**31, size=10).tolist()
    groups = {
        i: rd.simulate.multistage(theta=own / np.arange(600, 1, -1), random_seed=seed).data
        for i, (own, seed) in enumerate(zip(strength, seeds, strict=True))
    }
    return (groups, pd.DataFrame({"dose": dose})), {"slope": slope}


def slope_of(data, random_seed):
    options = QUICK | {"reference": "reference", "random_seed": random_seed}
    effect = rd.depth_by_group(data[0], covariates=data[1], **options).effects().loc["dose"]
    return {"slope": tuple(effect[["estimate", "low", "high"]])}


def slopes():
    table = study("slopes", {"ten groups": dosed_groups}, {"fit": slope_of}, 60).summary()
    check("coverage of a slope", table["coverage"].item(), 0.83, 0.97)


def in_groups(n_items, counts):
    made = [effects(n_items, n, **STRONG, random_seed=i) for i, n in enumerate(counts)]
    return {f"group {i}": each for i, each in enumerate(made)}


def queries():
    return in_groups(100, np.random.default_rng(0).integers(12, 26, 50).tolist())


def pooling():
    made = queries()
    table = rd.depth_by_group({g: x.data for g, x in made.items()}, progressbar=False).summary()
    truth = [each.truth["k"] for each in made.values()]
    pooled, alone = (np.mean(abs(table[k].clip(upper=99) - truth)) for k in ("k", "k_alone"))
    check(f"error of K, pooled over alone ({pooled:.2f} over {alone:.2f})", pooled / alone, high=1)


def odd_lists():
    for name, scale, low, high in (("a weak list", 0.6, 0.9, 1), ("none", 1, 0, 0.1)):
        made = (effects(2000, 200, scales=(1, 1, 1, scale), random_seed=s) for s in range(200))
        found = [(odd_list(each.data) or [None])[0] for each in made]
        named = [each == "list 4" if scale < 1 else bool(each) for each in found]
        check(f"share named, with {name} among four", np.mean(named), low, high)


def list_orders():
    lists = rd.read_rankings(rd.datasets.fetch("breast.csv"))
    fits = [rd.bayes_depth(lists.select(*n), progressbar=False) for n in permutations(lists.names)]
    print([(fit.k, fit.k_interval()) for fit in fits])
    low, high = fits[0].k_interval()
    check("range of K over its interval", np.ptp([f.k for f in fits]) / (high - low), high=0)


def with_gaps(random_seed):
    scores = effects(3000, 400, scales=(1, 1, 1), random_seed=random_seed).data.scores
    gaps = np.random.default_rng([random_seed, 1]).random(scores.shape) < 0.2
    return rd.Rankings.from_scores(scores.mask(gaps)), {}


def scrambled(random_seed):
    scores, rng = effects(random_seed=random_seed).data.scores, np.random.default_rng(random_seed)
    at = rng.choice(len(scores), len(scores) // 100, replace=False)
    scores.iloc[at, 1] = rng.choice(scores.iloc[:, 1], len(at), replace=False)
    return rd.Rankings.from_scores(scores), {}


def contradicted(lists, chosen):
    return int((lists.ranks.reindex(chosen).max(axis=1) > 0.95 * lists.n_items).sum())


def selected(lists, random_seed):
    chosen = rd.replicability(lists, **SHORT, random_seed=random_seed).select(0.05)
    found = {"real": (chosen < 400).sum(), "false": (chosen >= 400).sum()}
    return found | {"complete": (lists.items < 400).sum(), "worst": contradicted(lists, chosen)}


def gaps_and_outliers():
    designs = {"gaps": with_gaps, "scrambled": scrambled}
    means = study("gaps", designs, {"fit": selected}, 15).summary()["mean"].unstack("quantity")
    gaps = means.loc["gaps"].iloc[0]
    check("false share, with gaps", gaps["false"] / (gaps["false"] + gaps["real"]), high=0.055)
    check("real items found, over all complete ones", gaps["real"] / gaps["complete"], low=1)
    check("selected from a worst twentieth", means.loc["scrambled", "worst"].item(), high=0)
    for names in ("AB", "AC", "BC", "ABC"):
        lists = replicates().select(*(f"HAP1_T18{name}" for name in names))
        chosen = rd.replicability(lists, progressbar=False).select(0.05)
        check(f"the same, of {len(chosen)} in {names}", contradicted(lists, chosen), high=0)
