"""The forms' evidence, their weights, and their shares of the draws."""

from functools import partial

import numpy as np
import pymc as pm
import pytest
from depth_fits import FADE, ONE_WAY, fitted
from helpers import QUIET, short_chains
from scipy.special import softmax

import rankdepth as rd
from rankdepth.inference.density import label_draws
from rankdepth.inference.evidence import log_mean
from rankdepth.inference.uncompiled import uncompiled
from rankdepth.models.depth.draws import draws_of
from rankdepth.models.depth.target import Form, with_blocks

SMALL = rd.simulate.multistage(30, 8, start=0.6, stop=0.3, random_seed=1).data


@pytest.fixture(scope="module")
def small():
    return fitted(SMALL, **ONE_WAY)


def prior_draws(shape, tail):
    model = rd.build_depth_model(SMALL, shape=shape, tail=tail, floor=5)
    named = [each for each in model.unobserved_RVs if each.name != "k_log_pmf"]
    with np.errstate(all="ignore"):
        values = pm.draw(named, 5000, random_seed=1, mode=uncompiled())
    arrays = {each.name: x[None] for each, x in zip(named, values, strict=True)}
    return model, label_draws(arrays, model.named_vars_to_dims, model.coords)


def assert_has_evidence(fit, form, log_ratios):
    """The mean likelihood of draws from the prior needs no mode, no bins and no JAX."""
    plain, row = log_mean(log_ratios), fit.form_table().loc[form]
    error = np.hypot(plain.error, row["log_evidence_se"])
    assert 0 < error < 0.3
    assert row["log_evidence"] == pytest.approx(plain.value, abs=3 * error)


@pytest.mark.slow
def test_a_cliffs_evidence_is_the_mean_likelihood_under_its_prior(small):
    model, draws = prior_draws("cliff", "noise")
    picks, remaining = model["penalty"].tag.picks, np.arange(30, 1, -1)
    curve = rd.inference.splines.through(
        picks.curve_stage, draws["curve"].values[0, :, 0], 31 - remaining
    )
    theta, stray = 5 / remaining + np.exp(curve), draws["stray"].values[0]
    follows = np.exp(rd.stage_logpmf(picks.joined("low"), theta, remaining))
    ratios, prior = (
        np.cumprod((1 - stray) * follows * remaining + stray, axis=1),
        1 / np.arange(11, 40),
    )
    assert_has_evidence(small, "cliff over noise", np.log(ratios @ prior / prior.sum()))


@pytest.mark.slow
def test_a_fades_evidence_is_the_mean_likelihood_under_its_prior(small):
    model, draws = prior_draws("fade", "background")
    picks = model["penalty"].tag.picks
    own = draws_of(with_blocks(Form("", picks, model), draws), picks.lists[0])
    ratios = own.log_likelihood(np.arange(5000)).sum(axis=1) - picks.uniform_logp
    assert_has_evidence(small, "fade over background", ratios)


@pytest.mark.slow
def test_the_weights_follow_by_bayes_rule_and_each_form_has_its_share_of_the_draws(small):
    table, checks = small.form_table(), small.diagnostics
    assert table["prior"].tolist() == pytest.approx(np.array([3, 1, 12, 16]) / 32)
    assert table["weight"].tolist() == pytest.approx(
        softmax(np.log(table["prior"]) + table["log_evidence"])
    )
    shares = (
        np.bincount(small.data["curves"]["form"].values.ravel(), minlength=4)
        / small.data["posterior"]["k"].size
    )
    assert shares == pytest.approx(table["weight"], abs=0.005)
    assert np.sum(shares > 0.05) > 1
    assert checks["r_hat"] == max(row["r_hat"] or 0 for row in checks["forms"])
    assert checks["ess"] == min(row["ess"] for row in checks["forms"])


@pytest.mark.slow
def test_a_changed_prior_moves_the_weights_and_is_named(effort, small):
    changed = fitted(
        SMALL, priors={"form": {"p_cliff": 0.9, "p_background": 0.5}}, **ONE_WAY, **effort
    )
    expected = softmax(np.log([0.225, 0.225, 0.05, 0.5]) + small.form_table()["log_evidence"])
    assert changed.form_table()["weight"].tolist() == pytest.approx(expected, abs=0.1)
    assert "changed: form Odds(p_cliff = 0.9, p_background = 0.5)" in changed.methods


@pytest.mark.slow
def test_a_copy_of_the_fade_gets_its_weight():
    copy = partial(rd.build_depth_model, shape="fade", tail="background")
    table = fitted(FADE.data, extra_forms={"copy": copy}, shape="fade", **ONE_WAY).form_table()
    ours, theirs = table.loc["copy"], table.loc["fade over background"]
    error = np.hypot(ours["log_evidence_se"], theirs["log_evidence_se"])
    assert error < 0.15
    assert ours["log_evidence"] == pytest.approx(theirs["log_evidence"], abs=4 * error)


@pytest.mark.slow
def test_weighted_draws_give_the_posterior_of_chains():
    cliff = {"shape": "cliff", "tail": "noise", **ONE_WAY}
    nuts, quick = (fitted(FADE.data, method=m, **cliff) for m in ("nuts", "importance"))
    ours, theirs = (fit.data["posterior"]["k"] for fit in (quick, nuts))
    assert float(ours.mean()) == pytest.approx(
        float(theirs.mean()), abs=4 * float(theirs.std()) / 10
    )
    assert float(ours.std()) == pytest.approx(float(theirs.std()), rel=0.25)
    assert ours.sizes["chain"] == 1
    assert quick.diagnostics["pareto_k"] < 0.7


@pytest.mark.slow
def test_weights_with_a_heavy_tail_give_way_to_chains():
    assert fitted(FADE.data, method="importance", **ONE_WAY).diagnostics["sampler"] == "BlackJAX"


def test_a_failed_fit_says_so_on_every_figure():
    with pytest.warns(rd.RankdepthWarning, match="divergence"):
        bad = rd.bayes_depth(FADE.data, draws=50, target_accept=0.05, **ONE_WAY, **QUIET)
    assert bad.data["sample_stats"]["diverging"].any()
    for make in bad.figures().values():
        assert make().get_suptitle().startswith("Do not trust this fit")
    with short_chains():
        assert "Do not trust" in rd.compare(rd.window_depth(FADE.data), bad).plot().get_suptitle()
