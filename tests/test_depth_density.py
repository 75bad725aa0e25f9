"""The compiled depth density, against enumeration, finite differences and the PyMC model."""

import numpy as np
import pandas as pd
import pytest
from helpers import CLIFF, doubts_allowed, numeric_gradient, pymc_logp
from scipy import stats
from scipy.special import expit, logsumexp

import rankdepth as rd
from rankdepth.inference.pymc_engine import evaluate
from rankdepth.inference.sampling import pooled
from rankdepth.models.depth.cliff_accelerator.blocks import exact_blocks, make_blocks, widening_ends
from rankdepth.models.depth.cliff_accelerator.density import depth_density
from rankdepth.models.depth.cliff_accelerator.resolve import resolve_depth
from rankdepth.models.depth.references import depth_options
from rankdepth.models.depth.spline_kernels import with_scale, without_scale


def spec_of(lists, tail="noise", strays=True, reference=None):
    return depth_options(lists, reference, tail, None, strays, None).spec(lists)


def some_point(spec, seed=0):
    point = np.random.default_rng(seed).normal(0, 0.4, spec.size)
    point[0] -= 1
    return point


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
    spec = spec_of(rd.Rankings.from_orders({"a": range(9), "b": order}))
    point, blocks = some_point(spec), exact_blocks(spec)
    curve = spec.dense_basis(np.arange(1.0, 9)) @ spec.knot_design @ point[:13]
    stray, weights = expit(point[13]), 1 / np.arange(11, 19)
    joint = np.log(np.append(0.5, 0.5 * weights / weights.sum()))
    for k in range(9):
        for j, penalty in enumerate(rd.penalties(order)[:k]):
            m = 9 - j
            chances = np.exp(-(1 / m + np.exp(curve[j])) * np.arange(m))
            joint[k] += np.log((1 - stray) * m * chances[penalty] / chances.sum() + stray)
    prior = stats.norm(-1, 2).logpdf(point[0]) + stats.norm(-0.5, 0.5).logpdf(point[1])
    prior += stats.multivariate_t(np.zeros(11), 0.2, df=6).logpdf(point[2:13])
    prior += stats.beta(1, 19).logpdf(stray) + np.log(stray * (1 - stray))
    assert depth_density(spec, blocks)(point)[0] == pytest.approx(
        prior + logsumexp(joint), rel=1e-10
    )
    pmf = resolve_depth(spec, blocks, blocks, point[None], np.random.default_rng(0))[1][0]
    assert pmf == pytest.approx(np.exp(joint - logsumexp(joint)), abs=1e-6)


@pytest.mark.parametrize("case", CASES)
def test_the_gradient_equals_finite_differences(case):
    spec = spec_of(CASES[case][0](), **CASES[case][1])
    wide = make_blocks(spec, [widening_ends(spec, stages, 0.3) for stages in spec.lists])
    for blocks in (exact_blocks(spec), wide):
        density, point = depth_density(spec, blocks), some_point(spec)
        for own in [point, *(with_scale(spec, point[None]) if spec.many else ())]:
            assert density(own)[1] == pytest.approx(numeric_gradient(density, own), abs=1e-5)


def test_the_sampled_scale_has_the_variances_own_prior():
    """With its scale, the density is that of normal deviations under an inverse-gamma variance."""
    spec = spec_of(CASES["many"][0]())
    density, point = depth_density(spec, exact_blocks(spec)), some_point(spec)
    own, gaps = spec.layout["deviation"], []
    for log_sd in (-2.0, -1.0, 0.5):
        scaled = np.append(point, log_sd)
        plain, variance = without_scale(spec, scaled[None])[0], np.exp(2 * log_sd)
        marginal = stats.multivariate_t(np.zeros(24), 0.2 / 3, df=6).logpdf(plain[own])
        joint = stats.norm.logpdf(point[own]).sum() + stats.invgamma(3, scale=0.2).logpdf(variance)
        gaps.append(density(scaled)[0] - density(plain)[0] + marginal - joint - np.log(variance))
    assert np.ptp(gaps) < 1e-8


@pytest.mark.parametrize("case", CASES)
def test_the_density_is_the_pymc_models_with_its_variances_integrated_out(case):
    lists, options = CASES[case][0](), CASES[case][1]
    spec, model = spec_of(lists, **options), rd.build_depth_model(lists, **options)
    point, start = some_point(spec), model.initial_point()
    values, expected = {}, depth_density(spec, exact_blocks(spec))(point)[0]
    for variable, value in zip(model.free_RVs, model.value_vars, strict=True):
        if variable.name in spec.layout:
            values[value.name] = point[spec.layout[variable.name]].reshape(start[value.name].shape)
        else:
            part, prior = (
                point[spec.layout[variable.name.removesuffix("_variance")]],
                spec.priors[variable.name],
            )
            given = stats.invgamma(
                prior["alpha"] + len(part) / 2, scale=prior["beta"] + part @ part / 2
            )
            values[value.name], expected = np.log(0.1), expected + given.logpdf(0.1) + np.log(0.1)
    expected += sum(np.log(stages.width / stages.remaining).sum() for stages in spec.lists)
    assert pymc_logp(model)(values) == pytest.approx(expected, abs=1e-5)


def test_blocks_give_the_posterior_of_the_exact_model():
    """Stein's identity: under the exact density, E[(x − mean) ∂ log p] is −1 for each x."""
    lists = rd.simulate.multistage(3000, 600, shape="fade", start=0.02, random_seed=1).data
    with doubts_allowed():
        fit = rd.bayes_depth(lists, **CLIFF)
    spec, posterior = spec_of(lists), fit.data["posterior"]
    columns = [
        pooled(posterior[name]).reshape(-1, posterior[name][0, 0].size)
        for name in ("level", "slope", "wiggle", "stray")
    ]
    points = np.hstack(columns)
    points[:, -1] = np.log(points[:, -1] / (1 - points[:, -1]))
    exact = exact_blocks(spec)
    density = depth_density(spec, exact)
    terms = (points - points.mean(axis=0)) * [density(point)[1] for point in points]
    error = terms.std(axis=0) / np.sqrt(fit.diagnostics["ess"])
    assert np.all(np.abs(terms.mean(axis=0) + 1) < 4 * error)
    pmf = resolve_depth(spec, exact, exact, points, np.random.default_rng(0))[1][0]
    assert np.abs(pmf - fit.k_pmf.values).sum() < 0.01
    assert fit.diagnostics["block_error"] < 0.5


@pytest.mark.parametrize("depths", [300, [200, 300]])
def test_the_pooled_pymc_likelihood_follows_the_exact_one(depths):
    lists = rd.simulate.multistage(1500, depths, start=0.1, stop=0.03, random_seed=1).data
    fit = rd.bayes_depth(lists, **CLIFF | {"tail": "background"})
    model, draws = fit.pymc_model, fit.group("posterior").isel(draw=slice(10))
    errors = np.ravel(list(evaluate(model, [model["pooling_error"]], draws)))
    assert errors.std() < 0.3
    assert abs(errors.mean()) < 3


def test_the_stage_distribution_works_in_pymc():
    import pymc as pm

    with pm.Model():
        penalty = rd.stage_penalty("penalty", 0.3, 6)
    logp = pm.logp(penalty, np.arange(7)).eval(mode="FAST_COMPILE")
    assert logp == pytest.approx(rd.stage_logpmf(np.arange(7), 0.3, 6), rel=1e-6)
