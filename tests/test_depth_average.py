"""The two steps of the default depth: the model average, and the rule."""

import numpy as np
import pymc as pm
import pytest
from helpers import QUIET, pair, short_chains
from scipy.special import softmax

import rankdepth as rd
from rankdepth.inference.evidence import log_mean
from rankdepth.inference.uncompiled import uncompiled
from rankdepth.models.depth import cliff, fade
from rankdepth.models.depth.fade_cells import Cells
from rankdepth.models.depth.forms import built_in_forms, weights
from rankdepth.models.depth.references import depth_options
from rankdepth.models.depth.rule import Rule
from rankdepth.models.depth.spec import through

SMALL = rd.simulate.multistage(30, 8, start=0.6, stop=0.3, random_seed=1).data
FADE = rd.simulate.effects(2000, 200, effect=("norm", 3.5, 1), random_seed=1).data


def forms_of(lists, priors=None):
    options = depth_options(lists, None, "auto", None, True, priors, "auto")
    return built_in_forms(options.spec(lists), options.forms)


@pytest.fixture(scope="module")
def small():
    return rd.bayes_depth(SMALL, other_floors=(), **QUIET)


@pytest.fixture(scope="module")
def fit():
    return rd.bayes_depth(FADE, **QUIET)


@pytest.mark.parametrize("shape", ["cliff", "fade"])
def test_the_evidence_is_the_mean_likelihood_of_draws_from_the_prior(small, shape):
    """That mean needs no mode, no bins and no JAX."""
    model = rd.build_depth_model(SMALL, shape=shape, tail="noise", floor=5)
    names = ["curve", "stray", *(["midpoint", "width", "decay", "scatter"] * (shape == "fade"))]
    values = pm.draw([model[name] for name in names], 6000, random_seed=1, mode=uncompiled())
    drawn, spec = dict(zip(names, values, strict=True)), model["penalty"].tag.picks
    stages = spec.lists[0]
    curve = through(spec.curve_stage, drawn.pop("curve")[:, 0], np.arange(1, 30))
    theta = cliff.head_theta(curve, 5, stages.remaining)
    if shape == "fade":
        own = fade.Fade(**drawn, correlation=0)
        ratios = np.logaddexp(Cells.exact(stages).log_ratio(theta * stages.remaining, own), 0)
    else:
        gain = cliff.pick_logp(*stages[1:4], theta, drawn["stray"]) + np.log(stages.remaining)
        prior = 1 / (np.arange(1, 30) + 10)
        ratios = np.log(1 + np.exp(gain.cumsum(axis=1)) @ prior / prior.sum())
    plain, row = log_mean(ratios - np.log(2)), small.form_table().loc[f"{shape} over noise"]
    error = np.hypot(plain.error, row["log_evidence_se"])
    assert 0 < error < 0.25
    assert row["log_evidence"] == pytest.approx(plain.value, abs=2 * error)


def test_the_prior_of_a_cliff_moves_the_weights_by_bayes_rule(small):
    table, changed = small.form_table(), {"form": {"p_cliff": 0.9, "p_background": 0.5}}
    assert table["prior"].tolist() == pytest.approx(np.array([3, 1, 9, 3]) / 16)
    expected = softmax(np.log([0.45, 0.45, 0.05, 0.05]) + table["log_evidence"])
    assert weights(forms_of(SMALL, changed)) == pytest.approx(expected, abs=1e-6)


def test_each_form_has_its_share_of_the_draws_and_checks_of_its_own(small):
    table, draws, checks = small.form_table(), small.group("posterior"), small.diagnostics
    shares = table["weight"][table["weight"] >= 0.01]
    assert {row["form"] for row in checks["forms"]} == set(shares.index)
    assert len(shares) > 1
    fades = shares.filter(like="fade").sum() / shares.sum()
    assert float((draws["decay"] > 0).mean()) == pytest.approx(fades, abs=0.002)
    assert checks["r_hat"] == max(row["r_hat"] for row in checks["forms"])
    assert checks["ess"] == min(row["ess"] for row in checks["forms"])


def test_a_form_with_no_head_cannot_hide_its_divergences():
    lists = pair(np.random.default_rng(0).permutation(200))
    options = {"shape": "fade", "tail": "noise", "other_floors": (), "target_accept": 0.05}
    with pytest.warns(rd.RankdepthWarning, match="divergence"):
        bad = rd.bayes_depth(lists, draws=100, **options, **QUIET)
    assert bad.k == 0
    for make in bad.figures().values():
        assert make().get_suptitle().startswith("Do not trust this fit")
    assert "Do not trust" in rd.compare(rd.window_depth(lists), bad).plot().get_suptitle()


def test_a_loaded_fit_takes_another_rule_and_names_it(fit, tmp_path):
    loaded = rd.load(fit.save(tmp_path / "fit.nc"))
    assert loaded.rule == Rule()._asdict()
    assert loaded.with_rule().to_dict() == fit.to_dict()
    bare = rd.load(loaded.with_rule(shape_error=0).save(tmp_path / "bare.nc"))
    draws = bare.group("posterior")
    assert np.array_equal(draws["k"], draws["head_end"][..., 0])
    assert np.ptp(bare.k_interval()) < np.ptp(fit.k_interval())
    assert (bare.summary()["k"] < fit.summary()["k"]).all()
    assert "shape_error = 0" in bare.methods
    assert "changed" not in fit.methods
    assert not fit.plot().get_suptitle().startswith("Do not trust")


def test_the_error_of_the_shape_has_its_stated_mean_and_spread(fit):
    draws = fit.with_rule(shape_error=0.1, shape_bias=1, stray_bias=0, wide=0.01).group("posterior")
    ratio = np.log(draws["k"] / draws["head_end"][..., 0])
    z = (ratio / 0.1 - 1) / np.sqrt(draws["width"][..., 0] / 0.01)
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=4 / np.sqrt(z.size))


@pytest.mark.parametrize(
    ("change", "k", "words"),
    [({"least_agreeing": 1}, 0, "related"), ({"full_fade": 0.01}, 1999, "agree throughout")],
)
def test_a_threshold_changes_the_answer(fit, change, k, words):
    other = fit.with_rule(**change)
    assert other.k == k
    assert words in other.answer
    assert "1999" not in repr(other).replace(",", "")


def test_a_wrong_threshold_or_prior_is_named(fit):
    with pytest.raises(rd.InputError, match="no 'shape'"):
        fit.with_rule(shape=0)
    with pytest.raises(rd.InputError, match="from 0 to 1"):
        fit.with_rule(sure=80)
    for table in ({"p_cliff": 1}, {"dist": "Beta"}):
        with pytest.raises(rd.InputError, match="form"):
            forms_of(SMALL, {"form": table})


def test_the_methods_name_a_changed_prior():
    priors, short = {"form": {"p_background": 0.5}}, {"draws": 10, "tune": 20, "chains": 1}
    with short_chains():
        own = rd.bayes_depth(FADE, priors=priors, other_floors=(), **short, **QUIET)
    assert "changed: form Odds(p_cliff = 0.25, p_background = 0.5)" in own.methods


def test_the_sentence_has_the_fits_own_k_when_the_answer_is_in_doubt(fit):
    stray = float(fit.group("posterior")["stray"].quantile(0.65))
    torn = fit.with_rule(least_agreeing=1 - stray)
    assert "cannot choose" in torn.answer
    assert f"top {torn.k} items" in torn.answer


def test_a_slow_fall_of_theta_does_not_lead_with_an_interval():
    lists = rd.simulate.multistage(3000, 600, shape="fade", start=0.02, random_seed=1).data
    with short_chains():
        slow = rd.bayes_depth(lists, other_floors=(), draws=250, **QUIET)
    first = slow.answer.split(". ")[0]
    assert f"top {slow.k} items" in first
    assert "not determined" in first
    assert "interval" not in first
    assert not slow.to_dict()["determined"]


def test_top_k_lists_that_share_one_item_do_not_agree_throughout():
    tops = {"a": range(20), "b": [100, 101, 102, 5, *range(200, 210)]}
    lists = rd.Rankings.from_orders(tops, n_items=20_000)
    few = rd.bayes_depth(lists, shape="fade", other_floors=(), **QUIET)
    assert (few.k, few.runs_to_end) == (0, False)
    assert "share 1 item" in few.answer
    assert few.with_rule(least_shared=0).k_pmf[14] > 0.3
