"""The cliff's likelihood against enumeration, and its pooled form against the exact one."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest
from helpers import CLIFF, short_chains
from scipy import stats
from scipy.special import logsumexp

import rankdepth as rd
from rankdepth.inference.density import label_draws
from rankdepth.inference.draws import pooled
from rankdepth.inference.splines import through
from rankdepth.inference.uncompiled import evaluate, uncompiled
from rankdepth.models.depth.cliff.cells import cliff_arrays, every_stage
from rankdepth.models.depth.cliff.changepoint import Changepoints
from rankdepth.models.depth.target import Form, cliff_target

ONE_WAY = CLIFF | {"reference": "reference"}


def tied_lists():
    scores = np.random.default_rng(0).normal(np.linspace(3, 0, 40)[:, None], 1, (40, 2)).round(1)
    return rd.Rankings.from_scores(pd.DataFrame(np.maximum(scores, 0.5)))


CASES = {
    "plain": (lambda: rd.simulate.multistage(30, 10, random_seed=1).data, {}),
    "no strays": (lambda: rd.simulate.multistage(30, 10, random_seed=1).data, {"strays": False}),
    "background": (
        lambda: rd.simulate.multistage(30, 10, random_seed=1).data,
        {"tail": "background"},
    ),
    "ties": (tied_lists, {"tail": "background"}),
    "top-k": (lambda: rd.simulate.multistage(300, 10, top=20, random_seed=1).data, {}),
    "many": (
        lambda: rd.simulate.multistage(25, [0, 9], random_seed=1).data,
        {"tail": "background"},
    ),
    "consensus": (
        lambda: rd.simulate.multistage(25, [5, 9], random_seed=1).data,
        {"reference": "consensus"},
    ),
}


def test_the_density_and_the_pmf_equal_brute_force():
    order = [1, 0, 2, 5, 3, 8, 4, 7, 6]
    picks = rd.blocks.picks(rd.Rankings.from_orders({"a": range(9), "b": order}))
    arrays, rng = cliff_arrays(picks, every_stage(picks)), np.random.default_rng(0)
    density = Form("", picks, alone=True).compiled(arrays)
    point = rng.normal(0, 0.4, len(density.layout.start))
    values = density.values(point[None])
    own = {name: x[0].squeeze() for name, x in values.items()}
    curve, stray = through(picks.curve_stage, own["curve"], np.arange(1.0, 9)), own["stray"]
    weights = 1 / np.arange(11, 19)
    joint = np.log(np.append(0.5, 0.5 * weights / weights.sum())) - np.log(np.arange(2, 10)).sum()
    for k in range(9):
        for j, penalty in enumerate(rd.penalties(order)[:k]):
            m = 9 - j
            chances = np.exp(-(1 / m + np.exp(curve[j])) * np.arange(m))
            joint[k] += np.log((1 - stray) * m * chances[penalty] / chances.sum() + stray)
    variance = own["wiggle_variance"]
    prior = stats.norm(-1, 2).logpdf(own["level"]) + stats.norm(-0.5, 0.5).logpdf(own["slope"])
    prior += stats.invgamma(3, scale=0.6).logpdf(variance) + np.log(variance)
    stretch = own["wiggle"] / point[density.layout.places["wiggle"]]
    prior += np.sum(stats.norm(0, variance**0.5).logpdf(own["wiggle"]) + np.log(stretch))
    prior += stats.beta(1, 19).logpdf(stray) + np.log(stray * (1 - stray))
    prior += stats.norm.logpdf(np.log(own["background"]))
    assert density(point)[0] == pytest.approx(prior + logsumexp(joint), abs=1e-5)
    pmf = Changepoints(picks, arrays, values, 0).resolve(rng)[1]
    assert pmf == pytest.approx(np.exp(joint - logsumexp(joint)), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_three_routes_to_the_likelihood_and_to_k_agree(case):
    """Cells in the graph, single picks in the graph, and NumPy after sampling."""
    lists, options = CASES[case][0](), CASES[case][1]
    picks, model = rd.blocks.picks(lists, **options), rd.build_depth_model(lists, **options)
    observed, named = picks.joined("low"), [*model.free_RVs, model["curve"]]
    logps = [
        pm.logp(model["penalty"], x, warn_rvs=False) for x in (observed, pytensor.shared(observed))
    ]
    with np.errstate(all="ignore"):
        in_cells, exact, *drawn = pm.draw([*logps, *named], random_seed=3, mode=uncompiled())
    assert in_cells == pytest.approx(exact, abs=1e-6)
    values = {each.name: x[None] for each, x in zip(named, drawn, strict=True)}
    draws = label_draws({name: x[None] for name, x in values.items()}, {}, {})
    ((log_pmf,),) = evaluate(model, [model["k_log_pmf"]], draws)
    for each, row in enumerate(log_pmf):
        own = Changepoints(picks, cliff_arrays(picks, every_stage(picks)), values, each)
        assert own.resolve(np.random.default_rng(0))[1] == pytest.approx(np.exp(row), abs=1e-6)
        assert own.pooling_error() == pytest.approx(0, abs=1e-6)


@pytest.mark.slow
def test_blocks_give_the_posterior_of_the_exact_model():
    """Given the draws, K has the posterior that single stages give it."""
    lists = rd.simulate.multistage(1500, 300, shape="fade", start=0.04, random_seed=1).data
    with short_chains():
        fit = rd.bayes_depth(lists, draws=100, tune=150, **ONE_WAY)
    picks, posterior = rd.blocks.picks(lists), fit.data["posterior"]
    values = {name: pooled(posterior[name]) for name in ("curve", "stray")}
    exact = Changepoints(picks, cliff_arrays(picks, every_stage(picks)), values, 0)
    expected = exact.resolve(np.random.default_rng(0))[1].cumsum()
    assert np.abs(expected - fit.k_pmf.values.cumsum()).max() < 2 / np.sqrt(400)
    assert not any("pooled stages" in each for each in fit.warnings)


def test_no_mode_lies_where_the_arithmetic_has_no_digits_left():
    picks = rd.blocks.picks(rd.simulate.effects(900, 90, random_seed=1).data, tail="background")
    target = cliff_target(Form("", picks))
    for log_background in (50, 400):
        point = target.modes[0].point.copy()
        point[target.density.layout.places["background"]] = log_background
        assert not target.density(point)[0] > target.density(target.modes[0].point)[0]


@pytest.mark.slow
def test_the_pooled_pymc_likelihood_follows_the_exact_one():
    lists = rd.simulate.multistage(1500, 300, start=0.1, stop=0.03, random_seed=1).data
    with short_chains():
        fit = rd.bayes_depth(lists, draws=10, tune=100, **ONE_WAY | {"tail": "background"})
    model, draws = fit.pymc_model, fit.group("posterior").isel(draw=slice(10))
    errors = np.ravel(list(evaluate(model, [model["pooling_error"]], draws)))
    assert errors.std() < 0.3
    assert abs(errors.mean()) < 3


def test_the_stage_distribution_works_in_pymc():
    with pm.Model():
        penalty = rd.stage_penalty("penalty", 0.3, 6)
    logp = pm.logp(penalty, np.arange(7)).eval(mode="FAST_COMPILE")
    assert logp == pytest.approx(rd.stage_logpmf(np.arange(7), 0.3, 6), rel=1e-6)
