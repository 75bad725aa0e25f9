"""The model with a cliff and a named tail."""

import json

import numpy as np
import pandas as pd
import pytest
from depth_fits import FADE
from helpers import CLIFF, doubts_allowed, pair

import rankdepth as rd

multistage = rd.simulate.multistage
ONE_WAY = CLIFF | {"reference": "reference"}
BACKGROUND = ONE_WAY | {"tail": "background"}


@pytest.fixture(scope="module")
def lists():
    return multistage(200, 60, start=0.8, stop=0.3, random_seed=1).data


@pytest.fixture(scope="module")
def fit(lists):
    return rd.bayes_depth(lists, **ONE_WAY)


@pytest.mark.slow
def test_a_cliff_is_found(fit):
    low, high = fit.k_interval(0.99)
    assert low <= 60 <= high < low + 8
    assert fit.k_pmf["k"].values.tolist() == list(range(200))
    assert float(fit.k_pmf.sum()) == pytest.approx(1)
    assert fit.k_by_list.to_dict() == {"other": fit.k}
    assert fit.diagnostics["converged"]
    assert np.array_equal(fit.data["posterior"]["k"], fit.data["posterior"]["changepoint"][..., 0])


@pytest.mark.slow
def test_the_band_holds_the_true_curve(fit):
    band, truth = fit.theta_band(0.99), rd.simulate.theta_curve(200, 60, start=0.8, stop=0.3)
    assert np.mean((band["theta_low"] <= truth) & (truth <= band["theta_high"])) > 0.9


@pytest.mark.slow
def test_a_seed_fixes_the_result_on_any_number_of_threads(lists, fit):
    with rd.arrays.one_thread():
        again = rd.bayes_depth(lists, **ONE_WAY)
    assert again.data["posterior"].equals(fit.data["posterior"])


@pytest.mark.slow
@pytest.mark.parametrize("order", [np.random.default_rng(0).permutation(200), np.arange(200)[::-1]])
def test_unrelated_and_reversed_lists_have_no_depth(effort, order):
    assert rd.bayes_depth(pair(order), **CLIFF, **effort).k == 0


@pytest.mark.slow
@pytest.mark.parametrize("n", [3, 5, 100])
def test_identical_lists_agree_all_the_way(effort, n):
    fit = rd.bayes_depth(pair(range(n)), **CLIFF, **effort)
    assert "identical" in fit.answer
    assert fit.k_pmf.values[1:].argmax() == n - 2


@pytest.mark.slow
def test_a_stray_is_named_and_wrecks_only_the_papers_model(effort):
    order = np.argsort(multistage(400, 60, start=1, stop=0.5, random_seed=2).data.ahead[1]).tolist()
    order.remove(399)
    lists = pair([*order[:10], 399, *order[10:]])
    fit = rd.bayes_depth(lists, reference="a", **CLIFF, **effort)
    table = fit.item_table()
    assert abs(fit.k - 61) <= 2
    assert table["p_stray"].idxmax() == 399
    assert table.loc[399, "p_stray"] > 0.99
    assert table.loc[399, ["rank_a", "rank_b"]].tolist() == [400, 11]
    assert table["p_head"].sum() == pytest.approx(float((fit.k_pmf * fit.k_pmf["k"]).sum()))
    with doubts_allowed():
        strict = rd.bayes_depth(lists, strays=False, reference="a", **CLIFF, **effort)
    assert strict.theta_band()["theta_median"][10] < fit.theta_band()["theta_median"][10] / 3


@pytest.mark.slow
def test_depth_at_follows_a_fade(effort):
    theta = np.append(np.geomspace(100, 2, 800), np.zeros(1199)) / np.arange(2000, 1, -1)
    with doubts_allowed():
        fit = rd.bayes_depth(multistage(theta=theta, random_seed=1).data, **ONE_WAY, **effort)
    for strength in (40, 10):
        truth, draws = 800 * np.log(100 / strength) / np.log(50), fit.depth_draws(strength)
        assert abs(fit.depth_at(strength) - truth) < 4 * float(draws.std())
    assert fit.depth_at(1e6) == 0
    assert fit.depth_at(0.5) == pytest.approx(fit.k, abs=10)


@pytest.mark.slow
def test_the_background_model_finds_a_head_that_the_noise_model_cannot(effort):
    lists = multistage(3000, 200, start=0.03, stop=0.01, background=2, random_seed=1).data
    with doubts_allowed():
        plain = rd.bayes_depth(lists, **ONE_WAY, **effort)
    fit = rd.bayes_depth(lists, **BACKGROUND, **effort)
    assert plain.runs_to_end
    assert "however weak the agreement" in plain.answer
    assert fit.k == pytest.approx(200, abs=10)
    background = fit.data["posterior"]["background"]
    assert float(background.mean()) == pytest.approx(2, abs=4 * float(background.std()))


def test_both_ends(effort):
    fit = rd.bayes_depth(
        rd.simulate.planted(600, 60, k_bottom=180, random_seed=1).data, **ONE_WAY, **effort
    )
    # Three times the root mean squared errors of this design in the calibration.
    assert (fit.k, fit.k_bottom) == (pytest.approx(60, abs=4), pytest.approx(180, abs=4))
    assert set(fit.consensus(end="bottom")[:100]) <= set(range(420, 600))


@pytest.mark.slow
def test_k_is_the_changepoint_of_a_head_that_is_too_weak_for_the_default(effort):
    lists = multistage(theta=np.repeat([3, 0], [400, 599]) / np.arange(1000, 1, -1), random_seed=1)
    fit = rd.bayes_depth(lists.data, **ONE_WAY, **effort)
    assert fit.k == pytest.approx(400, abs=4 * float(fit.data["posterior"]["k"].std()))
    assert lists.truth["k"] == 0
    assert fit.depth_at(agreement=0.5) < 40


@pytest.mark.slow
def test_a_named_cliff_warns_on_a_fade(effort):
    with doubts_allowed(), pytest.warns(rd.RankdepthWarning, match="show no cliff"):
        rd.bayes_depth(FADE.data, **BACKGROUND, **effort)


@pytest.mark.slow
def test_the_bottom_end_is_the_top_of_the_reversed_lists(effort, lists, fit):
    assert rd.bayes_depth(lists.reversed(), end="bottom", **CLIFF, **effort).k == pytest.approx(
        fit.k, abs=1
    )
    with pytest.raises(rd.InputError, match="both"):
        fit.k_bottom  # noqa: B018


@pytest.mark.slow
def test_ties_in_name_order_fake_nothing(effort):
    scores = np.random.default_rng(0).random((2000, 2))
    frame = pd.DataFrame(np.where(scores > 0.9, scores, 0) * 10, [f"g{i:04}" for i in range(2000)])
    lists = rd.Rankings.from_scores(frame)
    assert lists.tied_share.tolist() == pytest.approx([0.9, 0.9], abs=0.03)
    assert rd.bayes_depth(lists, **CLIFF, **effort).k == 0


@pytest.mark.slow
def test_top_k_lists_use_their_overlap(effort):
    fit = rd.bayes_depth(
        multistage(20_000, 80, start=0.1, stop=0.02, top=200, random_seed=1).data, **CLIFF, **effort
    )
    assert fit.k == pytest.approx(80, abs=5)
    assert len(fit.k_pmf) == 20_000


@pytest.mark.slow
def test_many_lists_get_a_depth_each_and_the_odd_one_is_named(effort):
    fit = rd.bayes_depth(
        multistage(300, [0, 40, 80], start=0.5, stop=0.2, random_seed=1).data, **ONE_WAY, **effort
    )
    assert fit.k_by_list.tolist() == pytest.approx([0, 40, 80], abs=5)
    assert fit.unrelated == ["list 1"]
    assert 30 < fit.k < 100
    assert set(fit.consensus()[:10]) <= set(range(20))


@pytest.mark.slow
def test_noise_does_not_agree_with_a_consensus_of_itself(effort):
    fit = rd.bayes_depth(
        multistage(200, [0, 0], random_seed=3).data, reference="consensus", **CLIFF, **effort
    )
    assert fit.k_by_list.to_dict() == {"reference": 0, "list 1": 0, "list 2": 0}


@pytest.mark.slow
def test_a_study_reads_the_tops_parameters_though_the_bottom_leads(effort):
    lists = rd.simulate.planted(200, 0, k_bottom=40, random_seed=1).data
    fit = rd.bayes_depth(lists, **ONE_WAY | {"end": "auto"}, **effort)
    assert fit.ends == ("bottom", "top")
    found = fit.estimates(0.9, ["changepoint"])
    assert np.median(found["changepoint"].draws) == 0
    assert found["k_bottom"].draws.mean() == pytest.approx(40, abs=2)


@pytest.mark.slow
def test_the_predictive_check_tells_a_misfit(fit):
    assert fit.predictive_check()["verdict"].tolist() == ["consistent with the model"] * 2
    penalty = np.append(np.full(150, 5), np.random.default_rng(0).integers(np.arange(150, 1, -1)))
    with doubts_allowed():
        wrong = rd.bayes_depth(pair(rd.order_from_penalties(penalty)), reference="a", **CLIFF)
    assert wrong.predictive_check().loc["head", "verdict"].startswith("misfit")
    assert wrong.caveats


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Estimated shape parameter", "ignore::RuntimeWarning")
def test_arviz_reads_the_tree_and_prefers_the_true_variant():
    import arviz_stats

    lists = multistage(300, 120, start=0.5, stop=0.3, strays=0.15, random_seed=1).data
    with doubts_allowed():
        fits = [
            rd.bayes_depth(lists, strays=s, log_likelihood=True, **ONE_WAY) for s in (True, False)
        ]
    assert float(arviz_stats.rhat(fits[0].data, var_names=["level"])["level"]) < 1.01
    with_strays, without = (float(arviz_stats.loo(fit.data).elpd) for fit in fits)
    assert with_strays > without + 20


@pytest.mark.slow
def test_one_prior_is_overridden_from_python_or_a_file(effort, write):
    lists = pair(np.random.default_rng(0).permutation(20))
    fits = [
        rd.bayes_depth(lists, priors=priors, **CLIFF, **effort)
        for priors in ({"depth": {"p_zero": 0.001}}, write("[depth]\np_zero = 0.001", "p.toml"))
    ]
    assert fits[0].priors == fits[1].priors
    assert fits[0].priors["depth"] == {"dist": "Harmonic", "p_zero": 0.001, "offset": 10}
    assert fits[0].k_pmf[0] < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"levle": {"mu": 0}}}, "Unknown prior 'levle'"),
        ({"priors": {"level": {"sigma": -1}}}, "level.sigma"),
        ({"priors": "nowhere.toml"}, "priors file"),
        ({"reference": "z"}, "reference"),
        ({"reference": "consensus"}, "three or more"),
        ({"draws": 10**9}, "Too many"),
        ({"tail": "long"}, "tail"),
    ],
)
def test_bad_settings_are_named(lists, options, message):
    with pytest.raises(rd.InputError, match=message):
        rd.bayes_depth(lists, **options)


def test_a_short_run_is_called_untrustworthy(lists):
    with pytest.warns(rd.RankdepthWarning, match="Do not trust this fit"):
        fit = rd.bayes_depth(lists, draws=20, tune=20, **CLIFF)
    assert not fit.diagnostics["converged"]
    assert "Do not trust" in repr(fit)


@pytest.mark.slow
def test_compare_sets_the_window_beside_the_band(lists, fit):
    window = rd.window_depth(lists)
    both = rd.compare(window, fit)
    assert both.table["theta"].tolist() == window.theta.values.tolist()
    assert both.table["inside"][:30].mean() > 0.3
    assert both.k_percentile == pytest.approx(
        float(fit.k_pmf[: window.k].sum() + fit.k_pmf[window.k] / 2)
    )
    with pytest.raises(rd.InputError, match="different data"):
        rd.compare(rd.window_depth(pair(range(200))), fit)


@pytest.mark.calibration
def test_the_named_cliff_keeps_its_depth_on_real_lists_and_says_that_there_is_none(cli, data):
    flags = ["--shape", "cliff", "--tail", "background", "--reference", "MDCC", "--json"]
    out = json.loads(cli("depth", data / "breast.csv", "--lists", "MDCC,Pusztai", *flags).stdout)
    assert out["bayes"]["diagnostics"]["r_hat"] <= 1.01
    assert out["bayes"]["k"] > 0
    assert out["bayes"]["p_cliff"] < 0.01
    assert any("show no cliff" in each for each in out["warnings"])


def planted_scores():
    signal = np.append(np.linspace(8, 5, 50), np.zeros(1950))
    return signal + np.random.default_rng(0).normal(size=(2, 2000))


@pytest.mark.slow
def test_coarse_ties_get_a_warning_and_do_no_harm_in_the_reference(effort):
    fine, other = planted_scores()
    frame = pd.DataFrame({"fine": fine, "coarse": pd.qcut(other, 10, labels=False)})
    lists = rd.Rankings.from_scores(frame)
    with doubts_allowed(), pytest.warns(rd.RankdepthWarning, match="large ties.*from 0 to 400"):
        rd.bayes_depth(lists, reference="fine", **CLIFF, **effort)
    assert rd.bayes_depth(lists, **CLIFF, **effort).k == pytest.approx(50, abs=3)


@pytest.mark.slow
def test_a_short_reference_bounds_the_depth(effort):
    first, second = (np.argsort(-scores).tolist() for scores in planted_scores())
    fit = rd.bayes_depth(
        rd.Rankings.from_orders([first[:40], second], n_items=2000), **CLIFF, **effort
    )
    assert fit.k_interval()[1] == 40
    assert "at least" in fit.answer


@pytest.mark.slow
def test_a_cliff_near_the_end_is_not_called_endless(effort):
    assert not rd.bayes_depth(
        multistage(500, 460, random_seed=1).data, **CLIFF, **effort
    ).runs_to_end


@pytest.mark.slow
def test_depth_at_keeps_its_scale_with_both_ends(effort):
    lists = multistage(2000, 600, start=0.02, stop=0.002, random_seed=3).data
    draws = rd.bayes_depth(lists, end="both", **ONE_WAY, **effort).depth_draws(10)
    assert float(draws.median()) == pytest.approx(451, abs=4 * float(draws.std()))


@pytest.mark.slow
def test_camps_are_asked_about():
    scores = np.random.default_rng(0).normal(size=(300, 4))
    scores[:20, :2] += 6
    scores[20:40, 2:] += 6
    lists = rd.Rankings.from_scores(pd.DataFrame(scores))
    with pytest.raises(rd.InputError, match=r"camps.*--lists 0,1, or --lists 2,3"):
        rd.bayes_depth(lists, draws=200, **CLIFF)
    with pytest.warns(rd.RankdepthWarning):
        fit = rd.bayes_depth(lists, reference="consensus", draws=200, **CLIFF)
    assert "No one depth describes these lists." in fit.answer
