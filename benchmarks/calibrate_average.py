"""Simulation-based calibration of the fade and of the model average. Every fit counts."""

import warnings
from itertools import product

import numpy as np
import xarray as xr
from scipy.stats import kstest
from targets import SHORT, check, study

import rankdepth as rd
from rankdepth.inference.draws import pooled
from rankdepth.models.depth import fade_likelihood
from rankdepth.models.depth.decision import Decision
from rankdepth.models.depth.fade import Fade
from rankdepth.models.depth.own_models import draw_depths
from rankdepth.study.from_prior import draw_once

N_ITEMS = 300
SAME = rd.Rankings.from_orders({"reference": range(N_ITEMS), "other": range(N_ITEMS)})
FORMS = list(product(("cliff", "fade"), ("noise", "background")))
MODELS = {}


def from_form(shape, tail, p_zero, rng):
    """Lists from one form's prior, with the parameters that made them."""
    if (shape, tail) not in MODELS:
        MODELS[shape, tail] = rd.build_depth_model(SAME, shape=shape, tail=tail, floor=5)
    model = MODELS[shape, tail]
    drawn = draw_once(model, rng)
    if shape == "cliff":
        drawn["head_end"] = draw_depths(drawn["k_log_pmf"], rng)
    else:
        if rng.random() < p_zero:
            drawn["midpoint"] = 0 * drawn["midpoint"]
            numbers = np.array([drawn.get(name, [0.0]) for name in Fade._fields[:-1]])
            parts = drawn["curve"], numbers, 5.0, np.zeros(1)
            picks = model["penalty"].tag.picks
            drawn["penalty"] = fade_likelihood.random(picks, False, *parts, rng=rng)
        drawn["head_end"] = np.floor(drawn["midpoint"]).astype(int)
    order = rd.order_from_penalties(drawn["penalty"]).tolist()
    return (rd.Rankings.from_orders({"reference": range(N_ITEMS), "other": order}), drawn), {}


def fade_prior(random_seed):
    return from_form("fade", "background", 0, np.random.default_rng(random_seed))


def average_prior(random_seed):
    rng = np.random.default_rng(random_seed)
    return from_form(*FORMS[rng.choice(4, p=np.array([3, 1, 9, 3]) / 16)], 0.5, rng)


def ranks_of_truth(data, random_seed, **options):
    """The truth's place among the draws. The true K is what the rule makes of the true draw."""
    (lists, drawn), rng = data, np.random.default_rng(random_seed)
    with warnings.catch_warnings(action="ignore", category=rd.RankdepthWarning):
        fit = rd.bayes_depth(lists, **options, random_seed=random_seed, progressbar=False)
    draws = fit.group("posterior")
    truth = xr.zeros_like(draws.isel(chain=[0], draw=[0]))
    for name in truth.keys() & drawn.keys():
        truth[name] = truth[name].copy(data=np.reshape(drawn[name], truth[name].shape))
    spec = fit._specs[0]
    truth = Decision(spec, spec.lists, fit._ties, "top", fit._rule, random_seed + 1).draws(truth)
    names = ["k", "head_end", "correlation"] + ["width", "stray", "level"] * ("shape" in options)
    found = {"converged": float(fit.diagnostics["converged"])}
    for name in names:
        gaps = pooled(draws[name]).ravel() - truth[name].item()
        found[name] = (np.sum(gaps < 0) + rng.random() * (np.sum(gaps == 0) + 1)) / (len(gaps) + 1)
    return found


def uniform(name, design, options, count):
    estimator = {"function": ranks_of_truth, **options}
    fits = study(name, {name: design}, {"nuts": estimator}, count).dataset["estimate"]
    table = fits.squeeze(drop=True).to_pandas()
    converged = table.pop("converged").mean()
    tests = {
        quantity: [kstest(x, "uniform").pvalue for x in (own, abs(2 * own - 1))]
        for quantity, own in table.items()
    }
    print(name, {quantity: np.round(p, 3).tolist() for quantity, p in tests.items()})
    least = min(np.min(list(tests.values())) * 2 * len(tests), 1)
    check(f"uniform ranks, {name}, Bonferroni p", least, low=0.01)
    return converged


def fade_ranks():
    options = {"shape": "fade", "tail": "background", "priors": {"depth": {"p_zero": 1e-12}}}
    converged = uniform("fade_ranks", fade_prior, options | {"other_floors": []}, 200)
    check("share of fades that converge at the default settings", converged, low=0.9)


def average_ranks():
    uniform("average_ranks", average_prior, SHORT, 100)
