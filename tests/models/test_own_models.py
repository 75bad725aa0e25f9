"""A researcher's model gets all that a built-in one does."""

import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from arviz_stats import loo
from helpers import QUIET, doubts_allowed
from scipy.special import ndtr

import rankdepth as rd
from rankdepth.user_code import import_named

EXAMPLES = Path(__file__).parents[2] / "examples"
probit = import_named("own_models.py:probit", EXAMPLES)
gaussian_process = import_named("own_models.py:gaussian_process", EXAMPLES)
SURVEY = rd.simulate.survey(5, 10, 40, random_seed=1)
LISTS = rd.simulate.multistage(120, 40, random_seed=1)


@pytest.fixture(scope="module")
def thurstone():
    return rd.bradley_terry(SURVEY.data, pymc_model=probit, **QUIET)


@pytest.fixture(scope="module")
def smooth():
    # Small steps from the start spare a first run that diverges, and a long second one.
    short = {"draws": 1000, "tune": 400, "target_accept": 0.97}
    return rd.bayes_depth(LISTS.data, pymc_model=gaussian_process, **short, **QUIET)


def test_each_is_short():
    assert all(len(inspect.getsourcelines(each)[0]) <= 25 for each in (probit, gaussian_process))


@pytest.mark.slow
@pytest.mark.usefixtures("blank_images")
@pytest.mark.parametrize("name", ["thurstone", "smooth"])
def test_it_gets_reports_comparisons_loo_and_a_file(name, request, tmp_path):
    fit = request.getfixturevalue(name)
    votes = name == "thurstone"
    classical = rd.elo(SURVEY.data) if votes else rd.window_depth(LISTS.data)
    rd.write_report({"own": fit, "both": rd.compare(classical, fit)}, tmp_path)
    assert "s own, written in PyMC" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert set(fit.predictive_check()["verdict"]) == {"consistent with the model"}
    again = rd.load(tmp_path / "own.nc")
    assert again.answer == fit.answer
    with pytest.raises(rd.InputError, match="with_pymc_model"):
        again.with_prior()
    again = again.with_pymc_model(probit if votes else gaussian_process)
    assert again.with_prior(20).group("prior").sizes["draw"] == 20
    usual = (rd.bradley_terry if votes else rd.bayes_depth)(again._source, **QUIET)
    with doubts_allowed(UserWarning):
        ours, theirs = (loo(each.with_log_likelihood().data) for each in (again, usual))
    assert ours.n_data_points == theirs.n_data_points
    assert ours.elpd == pytest.approx(theirs.elpd, abs=4)


@pytest.mark.slow
def test_the_probit_model_predicts_with_its_own_link(thurstone, tmp_path):
    strength = thurstone.group("posterior")["strength"]
    best, worst = thurstone.ratings.index[[0, -1]]
    chance = float(ndtr((strength.sel(item=best) - strength.sel(item=worst)) / 1.7).mean())
    again = rd.load(thurstone.save(tmp_path / "fit.nc"))
    assert again.win_probability(best, worst) == pytest.approx(chance, abs=3e-4)


@pytest.mark.slow
def test_the_gaussian_process_finds_the_depth_and_the_curve(smooth):
    assert smooth.k == pytest.approx(40, abs=3)
    band, theta = smooth.theta_band(0.99).isel(stage=slice(35)), LISTS.truth["theta"][:35]
    assert np.all((band["theta_low"] <= theta) & (theta <= band["theta_high"]))


@pytest.mark.slow
@pytest.mark.usefixtures("thurstone", "smooth")
@pytest.mark.parametrize(
    ("design", "estimator", "model", "quantity", "error"),
    [
        ('"survey", n_items = 5, n_raters = 10', "bradley_terry", "probit", "strength", 0.4),
        ('"multistage", n_items = 120, k = 40', "bayes_depth", "gaussian_process", "k", 3),
    ],
)
def test_it_runs_in_a_study(design, estimator, model, quantity, error, write):
    path = write(
        f"designs.a = {{ function = {design} }}\n[estimators.own]\nfunction = '{estimator}'\n"
        f"pymc_model = '{EXAMPLES / 'own_models.py'}:{model}'",
        "study.toml",
    )
    with doubts_allowed():
        study = rd.run_study(path, replicates=2, workers=1, **QUIET)
    assert study.failures.empty
    assert study.summary().loc[quantity]["mae"].max() < error


@pytest.mark.slow
@pytest.mark.usefixtures("thurstone")
def test_the_command_takes_it(cli, tmp_path):
    votes, rows = SURVEY.data, SURVEY.data.single_votes()
    sides = np.column_stack([votes.a, votes.b])[rows[0]]
    sides = np.where(rows[1][:, None] == 0, sides, sides[:, ::-1])
    pd.DataFrame(sides, columns=["winner", "loser"]).to_csv(tmp_path / "votes.csv", index=False)
    model = f"{EXAMPLES / 'own_models.py'}:probit"
    printed = json.loads(
        cli("rate", tmp_path / "votes.csv", "--pymc-model", model, "--json").stdout
    )
    assert printed["bayes"]["settings"]["engine"] == "pymc_model"


@pytest.mark.slow
def test_a_model_written_from_scratch_may_order_the_items_as_it_likes():
    votes, (rows, outcome) = SURVEY.data, SURVEY.data.single_votes()
    with pm.Model(coords={"item": list(votes.items)[::-1]}) as model:
        strength = pm.ZeroSumNormal("strength", 1, dims="item")[::-1]
        gap = strength[votes.a[rows]] - strength[votes.b[rows]]
        pm.Bernoulli("won", logit_p=gap, observed=outcome == 0)
    fit, usual = (rd.bradley_terry(votes, pymc_model=each, **QUIET) for each in (model, None))
    assert (fit.strength - usual.strength).abs().max() < 0.1
    ours, theirs = (each.with_log_likelihood().group("log_likelihood") for each in (fit, usual))
    assert float(ours["won"].mean()) == pytest.approx(float(theirs["votes"].mean()), abs=0.002)
    assert set(fit.predictive_check()["verdict"]) == {"consistent with the model"}
    with pytest.warns(rd.RankdepthWarning, match="logistic"):
        fit.predict(0, 1)


def test_a_depth_model_written_from_scratch_needs_only_k_and_theta():
    stage = np.arange(1, 120)
    with pm.Model(coords={"stage": stage}) as model:
        k, top = pm.Uniform("k", 1, 119), pm.LogNormal("top", 0, 1)
        theta = pm.Deterministic("theta", top * pm.math.sigmoid(k - stage) + 1e-9, dims="stage")
        rd.stage_penalty(
            "v", theta, 121 - stage, observed=rd.window_depth(LISTS.data).penalties.values
        )
    fit = rd.bayes_depth(LISTS.data, pymc_model=model, **QUIET)
    assert fit.k == pytest.approx(38, abs=5)
    median = float(fit.group("posterior")["top"].median())
    assert fit.theta_band()["theta_median"][0] == pytest.approx(median, rel=0.03)
    assert fit.plot().get_suptitle()
    assert fit.with_log_likelihood().group("log_likelihood")["v"].shape[-1] == 119


def unnamed(data):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("ability"), observed=0)
    return model


def other_votes(votes):
    return probit(rd.simulate.survey(5, 10, 40, random_seed=2).data)


def other_lists(lists):
    return gaussian_process(rd.simulate.multistage(120, 9, random_seed=2).data)


@pytest.mark.parametrize(
    ("fit", "data", "options", "message"),
    [
        (rd.bradley_terry, SURVEY, {"pymc_model": unnamed}, r"`strength` over \(item\).*`ability`"),
        (rd.bayes_depth, LISTS, {"pymc_model": unnamed}, "`curve`.* or `theta`"),
        (rd.bayes_sensitivity, rd.simulate.benchmark(), {"pymc_model": unnamed}, "`score` over"),
        (rd.bradley_terry, SURVEY, {"pymc_model": other_votes}, "other votes"),
        (rd.bayes_depth, LISTS, {"pymc_model": other_lists}, "other lists"),
        (rd.bradley_terry, SURVEY, {"pymc_model": 3}, "must be a pm.Model"),
        (rd.bradley_terry, SURVEY, {"pymc_model": probit, "priors": {"scale": {}}}, "own priors"),
        (rd.bradley_terry, SURVEY, {"pymc_model": probit, "rater_effects": True}, "discrimination"),
        (rd.bradley_terry, rd.simulate.survey(tie=1), {"pymc_model": probit}, "votes have ties"),
    ],
)
def test_what_is_missing_or_at_odds_is_named(fit, data, options, message):
    with pytest.raises(rd.InputError, match=message):
        fit(data.data, **options, **QUIET)
