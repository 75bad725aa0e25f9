"""The default depth, which weighs a cliff, a fade and no head, on lists that it did not make."""

import json

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from helpers import DEPTH, doubts_allowed, pair

import rankdepth as rd

effects, multistage = rd.simulate.effects, rd.simulate.multistage
STRONG = {"n_items": 2000, "n_real": 200, "effect": ("norm", 3.5, 1)}
FADE = effects(**STRONG, correlation=0.3, random_seed=1)


def quick(lists, **options):
    with doubts_allowed():
        return rd.bayes_depth(lists, **DEPTH | options)


def assert_covers(fit, truth, end="top"):
    low, high = fit.k_interval(0.999, end=end)
    assert low <= truth <= high < 1.5 * truth


@pytest.fixture(scope="module")
def fit():
    return rd.bayes_depth(FADE.data, progressbar=False)


def test_a_fade_is_found_with_its_correlation(fit):
    assert_covers(fit, FADE.truth["k"])
    assert fit.p_cliff < 0.01
    assert not fit.runs_to_end
    assert fit.correlation == pytest.approx(0.3, abs=4 * fit.correlation_draws().std())
    assert fit.diagnostics["converged"]
    assert fit.summary()["floor"].tolist() == [5, 10, 20]
    shared = rd.overlap(FADE.data).at(fit.k)
    assert f"share {shared} of those, where chance would give {fit.k**2 / 2000:.0f}" in fit.answer
    assert not fit.data["posterior"]["background"].any()


def test_the_figure_draws_the_band_that_the_result_gives(fit):
    line = next(x for x in fit.plot().axes[1].lines if x.get_label() == "posterior median")
    stage, drawn = line.get_data()
    assert drawn == pytest.approx(fit.theta_band()["theta_median"].sel(stage=stage).values)


def test_a_long_fade_is_not_surer_of_its_depth_than_of_its_shape():
    lists, truth = effects(100_000, 8000, least=0.5, random_seed=2)
    assert_covers(quick(lists), truth["k"])


def test_strays_in_a_fade_are_the_items_with_no_effect(fit):
    table = fit.item_table().query("p_head > 0.5")
    noise = table.index >= STRONG["n_real"]
    assert table["p_stray"][noise].mean() > 3 * table["p_stray"][~noise].mean()
    assert table["p_stray"].sum() == pytest.approx(noise.sum(), abs=4 * np.sqrt(noise.sum()))


def test_a_fades_band_and_depth_at_follow_a_known_theta():
    remaining = np.arange(3000, 1, -1)
    strength = np.append(np.geomspace(300, 1, 900), np.zeros(2099))
    lists = multistage(theta=strength / remaining, random_seed=1).data
    fit = quick(lists, shape="fade", draws=1000)
    band, truth = fit.theta_band(0.9).isel(stage=slice(600)), (strength / remaining)[:600]
    error = np.log(band["theta_high"] / band["theta_low"]) / 3.29
    assert np.all(abs(np.log(band["theta_median"] / truth)) < 4 * error)
    assert error[100:].max() < 0.2
    draws = fit.depth_draws(30)
    assert fit.depth_at(30) == pytest.approx((strength >= 30).sum(), abs=4 * float(draws.std()))


def test_a_cliff_stays_a_cliff():
    fit = quick(multistage(400, 181, start=0.5, stop=0.1, random_seed=1).data)
    assert fit.k == pytest.approx(181, abs=2)
    assert fit.p_cliff > 0.5
    assert "cliff" in fit.answer


def test_a_named_cliff_warns_on_a_fade():
    named = quick(FADE.data, shape="cliff", tail="background")
    assert any("show no cliff" in each for each in named.warnings)


def test_a_gaussian_copula_agrees_throughout():
    lists = rd.simulate.copula(3000, "gaussian", tau=0.6, random_seed=1).data
    fit = quick(lists)
    assert (fit.k, fit.runs_to_end) == (2999, True)
    assert "agree throughout" in fit.answer
    error = fit.correlation_draws().std()
    assert fit.correlation == pytest.approx(np.sin(0.3 * np.pi), abs=4 * error)
    assert fit.item_table()["p_head"].max() < 0.2


@pytest.mark.parametrize("n", [3, 100])
def test_identical_lists_agree_all_the_way(n):
    fit = quick(pair(range(n)))
    assert "identical" in fit.answer
    assert fit.k_pmf.values[1:].argmax() == n - 2


def test_unrelated_lists_have_no_depth_and_weak_ones_no_sure_answer():
    fit = quick(multistage(500, random_seed=1).data)
    assert fit.k == 0
    assert "no agreement" in fit.answer
    lists = rd.simulate.copula(150, "gaussian", tau=0.1, random_seed=5).data
    assert "cannot choose between" in quick(lists).answer


@pytest.mark.parametrize("end", ["top", "both"])
def test_sizes_without_directions_are_no_agreement(end):
    fit = quick(effects(**STRONG, signs="independent", random_seed=1).data, end=end)
    assert fit.summary()["k"].tolist() == [0] * len(fit.ends)
    assert "The sizes agree, the directions do not" in fit.answer
    assert not fit.caveats


def test_opposed_lists_are_called_so():
    fit = quick(rd.Rankings.from_ranks(FADE.data.ranks * [1, -1]))
    assert fit.k == 0
    assert "opposed" in fit.answer


def test_a_head_made_mostly_of_strays_is_no_agreement():
    fit = quick(multistage(2000, 600, start=0.1, stop=0.05, strays=0.75, random_seed=1).data)
    assert fit.k_pmf[20:1999].sum() < 0.05
    assert "at no depth from the top do half of the picks agree" in fit.answer


def test_both_ends_of_signed_effects():
    lists, truth = effects(3000, 500, effect=("norm", 3.5, 1), signs="shared", random_seed=1)
    fit = quick(lists, end="both")
    for end in fit.ends:
        assert_covers(fit, truth["k"], end)


def test_the_order_of_two_lists_changes_nothing():
    lists = effects(**STRONG, scales=(1.8, 0.6), random_seed=1).data
    one, other = (quick(own, reference="both") for own in (lists, lists.select(*lists.names[::-1])))
    assert one.k_pmf.equals(other.k_pmf)
    assert one.k_by_list.to_dict() == other.k_by_list.to_dict()
    assert "follows" in one.answer
    low, high = one.k_interval()
    assert low < one.k_by_list["other"] < one.k_by_list["reference"] < high


def test_ties_and_top_k_lists_keep_the_fade():
    ranks = FADE.data.ranks
    assert_covers(quick(rd.Rankings.from_ranks((ranks / 15).round())), FADE.truth["k"])
    tops = {name: own.sort_values().index[:500] for name, own in ranks.items()}
    assert_covers(quick(rd.Rankings.from_orders(tops, n_items=2000)), FADE.truth["k"])
    short = quick(rd.Rankings.from_orders({n: own[:60] for n, own in tops.items()}, n_items=2000))
    assert short.k <= 60


def test_many_lists_speak_of_the_population():
    lists, truth = effects(**STRONG, scales=(1, 0, 1, 1), random_seed=1)
    fit = quick(lists)
    assert fit.k_by_list.tolist() == pytest.approx([0, truth["k"], truth["k"]], rel=0.2)
    assert fit.unrelated == ["list 2"]
    assert fit.depth_at(10, name="list 2") == 0
    own = [fit.depth_at(10, name=name) for name in ("list 3", "list 4")]
    assert min(own) - 2 <= fit.depth_at(10) <= max(own) + 2
    assert fit.theta_band().attrs["list"] != "list 2"
    assert fit.theta_band().attrs["list"] in fit.plot().axes[0].get_title()


def test_a_users_fade_gets_the_whole_result():
    picks = rd.blocks.picks(FADE.data, shape="fade", tail="background")
    with pm.Model(coords=picks.coords) as model:
        line = pm.Normal("level", -1, 2) + pm.Normal("slope", -0.5, 0.5) * picks.log_stage
        rd.blocks.observe_picks(picks, line)
    fit = quick(FADE.data, pymc_model=model)
    assert_covers(fit, FADE.truth["k"])
    assert fit.correlation == pytest.approx(0.3, abs=4 * fit.correlation_draws().std())
    assert all(len(table) for table in fit.tables().values())
    assert "correlation" in fit.answer


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: quick(multistage(20, [3, 3]).data, reference="both"), "for two lists"),
        (lambda: quick(FADE.data, shape="slope"), "shape"),
        (lambda: rd.build_depth_model(FADE.data, shape="auto"), "one shape"),
    ],
)
def test_bad_settings_are_named(call, message):
    with pytest.raises(rd.InputError, match=message):
        call()


def test_the_command_on_two_crispr_replicates(cli, data, tmp_path):
    flags = ["--lists", "HAP1_T18B,HAP1_T18C", "--ascending", "--json", "--out", tmp_path]
    out = json.loads(cli("depth", data / "hap1_fold_change.csv", *flags).stdout)
    depths = pd.Series(out["bayes"]["k_by_list"])
    assert len(depths) == 2
    assert depths.max() < 1.1 * depths.min() < 2500
    assert out["bayes"]["diagnostics"]["converged"]
    p_head = rd.load(tmp_path / "bayes.nc").item_table()["p_head"]
    assert (p_head[p_head.index.isin(rd.datasets.essential_genes())] > 0.5).mean() >= 0.85
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("<h2>Overlap") < page.index("<h2>Bayesian depth")


def test_the_chains_agree_on_three_replicates_and_on_two_diseases(data):
    replicates = rd.read_rankings(data / "hap1_fold_change.csv", ascending=True)
    diseases = rd.read_rankings(
        data / "crohns.tsv", data / "colitis.tsv", score="random_zscore", duplicates="best"
    )
    for lists in (replicates, diseases):
        with doubts_allowed():
            fit = rd.bayes_depth(lists, **DEPTH)
        assert fit.diagnostics["converged"]
        assert 0 < fit.k < 2500
