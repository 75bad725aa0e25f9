"""What a depth result says, and what ArviZ reads of it."""

import arviz_stats
import numpy as np
import pytest
from depth_fits import FADE, ONE_WAY, STRONG, fade_fit, fitted

import rankdepth as rd
from rankdepth.inference.diagnostics import diagnose


@pytest.mark.slow
def test_k_is_the_best_cut_of_each_draws_curve_and_nothing_else():
    fit = fade_fit()
    curves, k = fit.data["curves"], fit.data["posterior"]["k"].values
    for chain, draw in [(0, 0), (1, 7), (3, 499)]:
        own = curves.dataset.isel(chain=chain, draw=draw)
        own = own.isel(list=int(own["speaker"]))
        agreement = np.interp(np.arange(1, 2000), own["stage"], own["agreement"])
        assert k[chain, draw] == np.append(0, np.cumsum(agreement - 0.5)).argmax()
    assert [fit.k, *fit.k_interval()] == np.quantile(
        k, [0.5, 0.05, 0.95], method="inverted_cdf"
    ).tolist()
    assert np.array_equal(fit.depth_draws(agreement=0.5), k)


def test_the_posterior_has_only_what_every_draw_has_and_each_form_its_own_chains():
    fit = fade_fit()
    assert set(fit.data["posterior"]) == {"k", "k_by_list"}
    assert set(fit.data["sample_stats"]) == {"diverging"}
    for row in fit.diagnostics["forms"]:
        own = fit.to_arviz(form=row["form"], name=row["lists"][0])
        posterior, stats = (
            getattr(own[n], "dataset", own[n]) for n in ("posterior", "sample_stats")
        )
        assert float(posterior["midpoint"].median()) == pytest.approx(fit.k, rel=0.3)
        assert diagnose(posterior[["midpoint"]], stats).e_bfmi == row["e_bfmi"]
    assert float(arviz_stats.ess(fit.data, var_names=["k"])["k"]) > 400
    with pytest.raises(rd.InputError, match="fade over background"):
        fit.to_arviz(form="cliff over noise")


def test_the_figure_has_the_band_the_counts_and_k():
    fit = fade_fit()
    band, axes = fit.agreement_band(), fit.plot().axes[0]
    assert band["stage"].values.tolist() == list(range(1, 2000))
    assert np.all(
        np.diff(
            [0 * band["stage"], *(band[f"agreement_{n}"] for n in ("low", "median", "high"))],
            axis=0,
        )
        >= 0
    )
    assert band["agreement_high"].max() <= 1
    lines = {line.get_label(): line.get_data() for line in axes.lines}
    stage, drawn = lines["posterior median"]
    assert drawn == pytest.approx(band["agreement_median"].sel(stage=stage).values)
    assert lines[f"K = {fit.k}"][0] == [fit.k, fit.k]
    (counts,) = axes.containers
    assert counts.get_label() == "counts in blocks"
    assert fit.plot_theta().axes[1].get_ylabel() == "θ"


def test_strays_are_the_items_with_no_effect():
    table = fade_fit().item_table().query("p_head > 0.99")
    noise = table.index >= STRONG["n_real"]
    assert table["p_stray"][~noise].mean() < 0.15
    assert fade_fit().item_table()["p_head"].sum() == pytest.approx(fade_fit().k, abs=3)
    either = fade_fit().item_table().query("p_head > 0.4")
    noise = either.index >= STRONG["n_real"]
    assert either["p_stray"][noise].mean() > 2 * either["p_stray"][~noise].mean()


@pytest.mark.slow
def test_the_table_weighs_the_forms_that_the_fit_passed_over():
    table = fade_fit().form_table()
    assert table.notna().all(axis=None)
    assert table["log_evidence"].idxmax() == "fade over background"


@pytest.mark.slow
def test_the_stopping_rule_is_set_beside_the_last_stage_with_any_agreement(effort):
    lists = rd.simulate.multistage(1500, 400, shape="fade", start=0.02, random_seed=1).data
    both = rd.compare(rd.window_depth(lists), fitted(lists, **ONE_WAY, **effort))
    depths = both.summary()
    last = depths.loc["Bayesian, last stage with any agreement"]
    assert depths.at["Bayesian", "k_high"] < last["k"] < 500
    assert "seeks the last stage with any agreement" in both.answer
    assert f"{last['k_low']:.0f} to {last['k_high']:.0f}" in both.answer
    assert "no such stage" in rd.compare(rd.window_depth(FADE.data), fade_fit()).answer
