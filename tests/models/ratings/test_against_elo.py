"""Ratings on one scale, drift that reverts, and why Elo and Bayes differ."""

import json

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from helpers import QUIET, within_binomial_error
from scipy.special import expit
from vote_designs import (
    decided,
    forecasts,
    knock_outs,
    main_cause,
    random_pairs,
    with_cause,
    with_tastes,
)

import rankdepth as rd
from rankdepth.inference.uncompiled import uncompiled


def expected(gap):
    return expit(gap * np.log(10) / 400)


@pytest.mark.slow
@pytest.mark.parametrize("sd", [0, 0.7, 1.5])
def test_a_gap_in_ratings_gives_the_populations_expected_score(sd):
    frame, strength = with_tastes(sd, 1, n_groups=600)
    fit = rd.bradley_terry(rd.Comparisons.from_frame(frame, group="group"), varies_by="group")
    tastes = np.random.default_rng(0).normal(0, sd * 2**0.5, 100_000)
    for item in range(1, 5):
        truth = expit(strength[0] - strength[item] + tastes).mean()
        assert expected(fit.ratings[0] - fit.ratings[item]) == pytest.approx(truth, abs=0.03)
    low, high = fit.effects(0.999).loc["group_taste_sd", ["low", "high"]]
    assert not sd or low < sd < high < 1.4 * low


def test_so_it_does_among_raters_of_whom_many_guess():
    votes, _ = rd.simulate.survey(4, 40, 300, scale=2, n_careless=15, random_seed=1)
    ratings = rd.bradley_terry(votes, rater_effects=True, method="laplace").ratings
    met = (votes.a == ratings.index[0]) & (votes.b == ratings.index[-1])
    assert expected(np.ptp(ratings)) == pytest.approx(votes.counts[met, 0].mean(), abs=0.08)


@pytest.mark.slow
def test_form_that_reverts_is_learned_and_forecast():
    later, fit = forecasts(knock_outs(1), 7)
    for name, truth in {"scale": 0.9, "memory": 0.1, "drift": 0.6 * (2 / 0.1) ** 0.5}.items():
        # The fit has too few draws to show the ends of a 99.9% interval.
        logs = np.log(fit.group("posterior")[name])
        assert abs(logs.mean() - np.log(truth)) < 3.29 * logs.std()
    side = np.sign(later["p"] - 0.5)
    assert np.mean(side * (later["p"] - expit(later["gap"]))) == pytest.approx(0, abs=0.025)
    lasting = fit.group("estimate")["lasting"].to_series()
    assert fit.at(99).strength.to_dict() == pytest.approx(
        (lasting - lasting.mean()).to_dict(), abs=1e-6
    )
    assert fit.at(8).answer.startswith("Forecast for 8")
    assert "--at" in fit.details


def test_the_pymc_paths_have_the_covariance_of_the_process():
    frame = pd.DataFrame({"winner": "x", "loser": "y", "t": [0, 1, 3, 4, 9, 10]})
    model = rd.build_bradley_terry_model(rd.Comparisons.from_frame(frame, time="t"), drift=True)
    fixed = pm.do(model, {"scale": 0.5, "drift": 7.0, "memory": 0.08})
    paths = pm.draw(fixed["path"], 3000, random_seed=1, mode=uncompiled())
    lag = np.abs(np.subtract.outer(*[frame["t"].to_numpy() / 10] * 2))
    one = 0.25 + 49 * 0.08 / 2 * np.exp(-lag / 0.08)
    assert np.cov(paths.T) == pytest.approx(
        np.kron(np.eye(2), one), abs=4.5 * 2.2 * (2 / 3000) ** 0.5
    )


@pytest.mark.slow
def test_a_count_of_two_is_a_repeated_row():
    frame = knock_outs(2, years=2, pool=40).drop(columns="gap")
    frame["n"] = 1 + (frame["time"] > 1.5)
    counted = rd.Comparisons.from_frame(frame, time="time", count="n")
    repeated = rd.Comparisons.from_frame(frame.loc[frame.index.repeat(frame.pop("n"))], time="time")
    one, other = (rd.bradley_terry(votes, drift=True).summary() for votes in (counted, repeated))
    pd.testing.assert_frame_equal(one, other, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["step", "order", "shrinkage"])
def test_the_planted_cause_is_named(cause):
    assert within_binomial_error(
        sum(cause in main_cause(cause, seed) for seed in range(12)), 12, 0.95
    )


def test_the_causes_add_up_and_the_figure_names_who_moves_most():
    votes, options = with_cause("order", 0)
    elo, bt = rd.elo(votes, start=1000, **options), rd.bradley_terry(votes, method="laplace")
    both = rd.compare(elo, bt, folds=0)
    parts = both.causes.drop(columns="difference").sum(axis=1)
    assert parts.to_dict() == pytest.approx((elo.ratings - 1000 - bt.ratings).to_dict())
    assert both.plot().axes[0].texts[0].get_text() == str(both.causes.index[0])


@pytest.mark.slow
def test_the_command_compares_the_fit_that_leads(cli, tmp_path):
    with_tastes(1.5, 1, n_groups=30)[0].to_csv(path := tmp_path / "votes.csv", index=False)
    words = "rate", path, "--rater", "group", "--fit", "laplace", "--runs", 20, "--json"
    chosen, told = (json.loads(cli(*words, *x).stdout) for x in ([], ["--varies-by", "rater"]))
    assert chosen["comparison"] == told["comparison"]
    assert chosen["comparison"]["settings"]["fit"].endswith("with tastes")


def lapsing(votes):
    contests = rd.blocks.contests(votes)
    with pm.Model(coords=contests.coords) as model:
        lapse = pm.Beta("lapse", 2, 6)
        gap = rd.blocks.strength_gaps(contests)
        rd.blocks.observe_votes(
            contests, gap, lambda x: lapse / 2 + (1 - lapse) * pm.math.sigmoid(x)
        )
    return model


def coin(votes):
    contests = rd.blocks.contests(votes)
    with pm.Model(coords=contests.coords) as model:
        rd.blocks.observe_votes(contests, 0 * rd.blocks.strength_gaps(contests))
    return model


@pytest.mark.slow
def test_a_model_of_ones_own_is_itself_cross_validated():
    votes = rd.simulate.survey(5, random_seed=1).data
    fit = rd.bradley_terry(votes, pymc_model=coin, **QUIET)
    loss = rd.compare(rd.elo(votes), fit, folds=2).log_loss["log_loss"]
    assert loss["your model"] == pytest.approx(np.log(2))


@pytest.mark.slow
def test_it_shows_its_parameters_and_is_tested_for_tastes():
    rng, rater = np.random.default_rng(0), np.arange(30).repeat(40)
    (a, b), own = random_pairs(6, 1200, rng), rng.normal(0, 1.5, (30, 6)) + np.arange(6)
    votes = rd.Comparisons.from_frame(
        decided(a, b, own[rater, a] - own[rater, b], rng, rater=rater)
    )
    fit = rd.bradley_terry(votes, pymc_model=lapsing, **QUIET)
    assert fit.effects().at["lapse", "estimate"] == pytest.approx(
        fit.group("posterior")["lapse"].mean()
    )
    assert "rater" in fit.dependence
