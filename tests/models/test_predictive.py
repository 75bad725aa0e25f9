"""Log-likelihoods, predictions and priors of every model, and what ArviZ and PyMC make of them."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from helpers import CLIFF, QUIET, doubts_allowed, short_chains
from scipy import stats
from vote_designs import with_tastes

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
        **QUIET | SHORT,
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
    with short_chains():
        return {name: make() for name, make in FITS.items()}


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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
    plain = rd.bradley_terry(votes, method="laplace", varies_by="none")
    verdict = plain.predictive_check()["verdict"]
    misfits = verdict.index[verdict.str.startswith("misfit: higher")]
    assert list(misfits) == ["scatter of raters' tastes", "share won by side a"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["depth", "replicability", "bradley_terry", "plackett_luce", "leaderboard", "sensitivity"],
)
def test_power_scaling_runs_on_every_model(root, name):
    from arviz_stats import psense_summary

    fit = rd.load(root / "models" / name / "fit.nc")
    if name == "replicability":
        fit = fit._with(posterior=fit.group("posterior").isel(draw=slice(50)))
    full, posterior = fit.with_log_prior().with_log_likelihood(), fit.group("posterior")
    assert all(np.isfinite(values).all() for values in full.group("log_prior").values())
    shown = next(n for n in ("stray", "effect", "scale", "model_sd", "level") if n in posterior)
    with doubts_allowed(Warning):
        assert np.isfinite(psense_summary(full.data, var_names=[shown])["prior"]).all()
    prior = fit.priors[shown]
    if name == "leaderboard":
        each = stats.norm(prior["mu"], prior["sigma"]).logpdf(posterior[shown]).sum(axis=-1)
        assert full.group("log_prior")[shown].values == pytest.approx(each)
        return
    family = (
        stats.beta(1, 19)
        if name == "depth"
        else stats.lognorm(prior["sigma"], 0, np.exp(prior["mu"]))
    )
    assert full.group("log_prior")[shown].values == pytest.approx(
        family.logpdf(posterior[shown]).squeeze()
    )


@pytest.mark.slow
def test_the_statement_names_a_prior_that_the_data_contradict(fits):
    assert "sensitive" not in fits["scores"].statement
    tight = {"order_effect": {"mu": -2, "sigma": 0.2}, "scale": {"sigma": 0.01}}
    fit = rd.bradley_terry(SURVEY, order_effect=True, method="laplace", priors=tight)
    assert "sensitive to the prior on 'order_effect'" in fit.statement


def test_groups_have_a_likelihood_and_a_check_and_votes_a_replicate():
    frame = with_tastes(0, 1, n_groups=6, each=150)[0]
    frame.loc[frame["group"] == 2, "outcome"] = frame["outcome"].map({"a": "b", "b": "a"})
    fit = rd.bradley_terry(
        rd.Comparisons.from_frame(frame, group="group"), method="laplace", draws=100, varies_by=None
    )
    by = {
        k: fit.with_log_likelihood(by=k).group("log_likelihood")["votes"] for k in ("vote", "group")
    }
    assert by["group"].values == pytest.approx(
        by["vote"].values.reshape(4, 100, 6, 150).sum(axis=3)
    )
    assert fit.predictive_check(by="group")["observed"].idxmax() == "scatter in group 2"
    data = fit.with_posterior_predictive(by="vote").to_arviz()
    assert np.array_equal(data["observed_data"]["a_won"], frame["outcome"] == "a")
    share = data["posterior_predictive"]["a_won"].mean(("chain", "draw")).values
    gaps = fit.strength[frame["a"]].to_numpy() - fit.strength[frame["b"]].to_numpy()
    assert share == pytest.approx(1 / (1 + np.exp(-gaps)), abs=0.12)
    if hasattr(az, "plot_ppc_pava"):
        with doubts_allowed(Warning):
            az.plot_ppc_pava(data)
