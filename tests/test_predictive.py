"""Log-likelihoods, predictions and priors of every model, and what ArviZ and PyMC make of them."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from helpers import CLIFF, DEPTH, QUIET, doubts_allowed
from scipy import stats

import rankdepth as rd

SHORT = {"draws": 100, "tune": 200, "chains": 2, **QUIET}
SURVEY = rd.simulate.survey(6, 5, 30, tie=0.5, order_effect=0.5, random_seed=1).data
FITS = {
    "penalty": lambda: rd.bayes_depth(
        rd.simulate.multistage(60, [15, 20], random_seed=1).data, **CLIFF | SHORT
    ),
    "fade": lambda: rd.bayes_depth(
        rd.simulate.effects(300, 70, correlation=0.4, random_seed=1).data,
        shape="fade",
        tail="background",
        **DEPTH | SHORT,
    ),
    "votes": lambda: rd.bradley_terry(
        SURVEY,
        order_effect=True,
        rater_effects=True,
        item_covariates=pd.DataFrame({"price": [3, 1, 4, 1, 5, 9]}),
        **SHORT,
    ),
    "scores": lambda: rd.bayes_sensitivity(
        rd.simulate.benchmark(4, 5, random_seed=1).data, **SHORT
    ),
}


@pytest.fixture(scope="module")
def fits():
    with doubts_allowed():
        return {name: make() for name, make in FITS.items()}


@pytest.mark.parametrize("name", FITS)
def test_arviz_reads_every_result(fits, name, tmp_path):
    full = fits[name].with_log_likelihood().with_posterior_predictive().with_prior(40)
    assert "prior" not in fits[name].data
    for node in rd.load(full.save(tmp_path / "full.nc")).data.children.values():
        assert node.name == "input" or set(node.dims) <= set(node.coords)
    data = full.to_arviz()
    shown = [n for n in ("wiggle", "strength", "tau") if n in data.posterior]
    with doubts_allowed(Warning):
        assert np.isfinite(az.summary(data, var_names=shown)["ess_bulk"].astype(float)).all()
        assert np.isfinite(az.loo(data, pointwise=True)["se"])
        assert len(az.compare({"a": data, "b": data})) == 2
        az.plot_rank(data, var_names=shown)
        az.plot_energy(data)
        if hasattr(az, "plot_ppc"):
            az.plot_ppc(data, num_pp_samples=5)
        else:
            az.plot_ppc_dist(data, num_samples=5, kind="ecdf")


@pytest.mark.parametrize("name", FITS)
def test_pymcs_functions_work_on_every_model(fits, name):
    model, data = fits[name].pymc_model, fits[name].to_arviz()
    assert not model.potentials
    with model, doubts_allowed(Warning):
        prior = pm.sample_prior_predictive(5, compile_kwargs={"mode": "FAST_COMPILE"})
        replicated = pm.sample_posterior_predictive(
            data, progressbar=False, compile_kwargs={"mode": "FAST_COMPILE"}
        )
        pm.compute_log_likelihood(data, progressbar=False, compile_kwargs={"mode": "FAST_COMPILE"})
    name = model.observed_RVs[0].name
    shape = model.rvs_to_values[model[name]].data.shape
    assert prior["prior_predictive"][name].shape[2:] == shape
    assert replicated["posterior_predictive"][name].shape[2:] == shape
    assert np.isfinite(data["log_likelihood"][name]).all()


def test_a_votes_log_likelihood_is_davidsons(fits):
    fit, (rows, outcome) = fits["votes"], SURVEY.single_votes()
    draw, rater = fit.group("posterior").isel(chain=1, draw=7), SURVEY.rater_codes("")[rows]
    gap = draw["strength"].values[SURVEY.a[rows]] - draw["strength"].values[SURVEY.b[rows]]
    half = np.exp((gap + float(draw["order_effect"])) * draw["discrimination"].values[rater] / 2)
    weights = np.array([half, 1 / half, float(draw["tie"]) + 0 * half])
    expected = np.log(np.choose(outcome, weights) / weights.sum(axis=0))
    by = {k: fit.with_log_likelihood(by=k).group("log_likelihood") for k in ("vote", "rater")}
    assert by["vote"]["votes"].values[1, 7] == pytest.approx(expected)
    assert by["rater"]["votes"].values[1, 7] == pytest.approx(np.bincount(rater, expected))


def test_a_cells_log_likelihood_is_a_multivariate_t(fits):
    fit = fits["scores"].with_log_likelihood()
    draw, table = fit.group("posterior").isel(chain=1, draw=7), rd.blocks.score_table(fit.scores)
    mean = (
        draw["score"].values[:, 1] + draw["dataset_effect"].values[:, 2] - table.centre
    ) / table.unit
    noise = float(draw["noise_sd"]) ** 2 + table.known_variance[:, 1, 2]
    shape = float(draw["model_dataset_sd"]) ** 2 + np.diag(noise)
    expected = stats.multivariate_t(mean, shape, float(draw["tail_df"])).logpdf(
        table.scores[:, 1, 2]
    )
    found = fit.group("log_likelihood")["scores"].sel(cell="1 on 2")[1, 7]
    assert float(found) == pytest.approx(expected)


def test_replicated_picks_agree_down_to_k_and_no_further(fits):
    fit = fits["penalty"].with_posterior_predictive()
    mean = fit.group("posterior_predictive")["penalty"].mean(("chain", "draw")).values[:59]
    assert mean[:10].max() < 6
    assert mean[25:45] == pytest.approx((59 - np.arange(25, 45)) / 2, abs=4 * 10 / np.sqrt(200))


def test_the_check_finds_tastes_and_an_order_effect_that_the_model_lacks():
    rng, rater = np.random.default_rng(0), np.repeat(np.arange(20), 60)
    liking, a = rng.normal(0, 1.5, (20, 6)), rng.integers(6, size=1200)
    b = (a + rng.integers(1, 6, 1200)) % 6
    won = liking[rater, a] - liking[rater, b] + 1 > rng.logistic(size=1200)
    votes = rd.Comparisons.from_frame(
        pd.DataFrame({"a": a, "b": b, "outcome": 1 * won, "rater": rater})
    )
    verdict = rd.bradley_terry(votes, method="laplace").predictive_check()["verdict"]
    misfits = verdict.index[verdict.str.startswith("misfit: higher")]
    assert list(misfits) == ["scatter of raters' tastes", "share won by side a"]
