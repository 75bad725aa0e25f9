"""Studies that match by label, show shrinkage, and calibrate a model from its own prior."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from helpers import QUIET
from scipy import stats

import rankdepth as rd

LAPLACE = {"function": "bradley_terry", "method": "laplace"}


def named(labels, random_seed, truth_labels=None):
    votes, truth = rd.simulate.survey(len(labels), 10, 60, random_seed=random_seed)
    sides = np.array(labels)[[votes.a, votes.b]]
    frame = pd.DataFrame({"a": sides[0], "b": sides[1], "outcome": votes.counts[:, 0]})
    strength = pd.Series(truth["strength"], truth_labels or labels)
    return rd.Comparisons.from_frame(frame), {"strength": strength}


def study_of(estimators, replicates=10, **design):
    designs = {"survey": {"function": named, **design}}
    return rd.run_study(designs, estimators, replicates=replicates, workers=1, **QUIET)


def halved(votes):
    return rd.bradley_terry(votes, method="mle").strength / 2


@pytest.mark.slow
def test_names_change_no_figure_and_each_item_is_kept():
    estimators = {
        "bayes": LAPLACE,
        "elo": {"function": "elo", "runs": 10, "k": 20, "n_bootstrap": 20},
    }
    one, other = (
        study_of(estimators, labels=[f"i{i}" for i in order])
        for order in (range(12), range(11, -1, -1))
    )
    ours, theirs = (each.summary().loc["strength", "survey"] for each in (one, other))
    figures = ["mae", "rmse", "slope"]
    assert ours[figures].to_numpy() == pytest.approx(theirs[figures].to_numpy(), abs=0.003)
    assert ours.at["bayes", "coverage"] == pytest.approx(0.9, abs=0.1)
    assert 0.5 < ours.at["elo", "coverage"] < 1
    assert ours["bias"].isna().all()
    kept, again = (each.dataset["strength_truth"] for each in (one, other))
    assert np.array_equal(kept.sel(strength_item="i2"), again.sel(strength_item="i9"))


def test_labels_that_do_not_fit_are_refused():
    with pytest.raises(rd.InputError, match="do not fit: 'c', 'd'"):
        study_of({"bayes": LAPLACE}, 1, labels=list("abc"), truth_labels=list("abd"))


def test_an_estimator_that_shrinks_by_half_has_that_slope():
    row = study_of({"half": halved}, labels=list("badce")).summary().iloc[0]
    assert row["slope"] == pytest.approx(0.5, abs=4 * row["slope_mcse"])
    assert row["slope_mcse"] < 0.03


def normal_mean(y):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), 1, observed=y)
    return model


def conjugate(y, sd, random_seed):
    """The exact posterior under a likelihood of this sd, as a tree of draws."""
    import xarray as xr

    precision = 1 + len(y) / sd**2
    draws = stats.norm(y.sum() / sd**2 / precision, precision**-0.5).rvs((1, 200), random_seed)
    return xr.DataTree.from_dict({"posterior": xr.Dataset({"mu": (("chain", "draw"), draws)})})


def test_a_wrong_likelihood_fails_calibration_and_the_right_one_passes():
    estimators = {
        "right": {"function": conjugate, "sd": 1},
        "wrong": {"function": conjugate, "sd": 0.4},
    }
    design = rd.simulate.from_prior(normal_mean, np.zeros(10))
    study = rd.run_study({"prior": design}, estimators, replicates=80, workers=1, **QUIET)
    assert "consistent" in study.plot_calibration(estimator="right").get_suptitle()
    assert "not uniform" in study.plot_calibration(estimator="wrong").get_suptitle()


def test_votes_from_the_prior_follow_its_strengths():
    votes = rd.simulate.survey(6, 10, 500, random_seed=1).data
    drawn, truth = rd.simulate.from_prior(rd.build_bradley_terry_model, votes, random_seed=1)
    assert np.array_equal(drawn.a, votes.a)
    fit = rd.bradley_terry(drawn, method="mle").strength
    assert fit.to_dict() == pytest.approx(truth["strength"].to_series().to_dict(), abs=0.3)


def test_lists_ballots_and_scores_come_from_the_prior_too(root):
    lists, truth = rd.simulate.from_prior(
        rd.build_depth_model, rd.simulate.multistage(40).data, random_seed=3
    )
    assert lists.n_items == 40 > truth["k"]
    ballots = rd.Ballots.from_orders([list("abc")] * 300)
    drawn, truth = rd.simulate.from_prior(rd.build_plackett_luce_model, ballots, random_seed=1)
    fit = rd.plackett_luce(drawn, method="mle").strength
    assert fit.to_dict() == pytest.approx(truth["strength"].to_series().to_dict(), abs=0.4)
    scores, truth = rd.simulate.from_prior(
        lambda table: rd.build_sensitivity_model(table, standardize=False),
        rd.simulate.benchmark(4, 200).data,
        random_seed=1,
    )
    assert np.median(scores.scaled, axis=2) == pytest.approx(truth["score"].values, abs=0.5)
