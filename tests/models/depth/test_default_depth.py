"""The default depth, on lists that its model did not make."""

import json

import numpy as np
import pandas as pd
import pytest
from depth_fits import FADE, ONE_WAY, STRONG, assert_covers, fade_fit, fitted, tops_of
from helpers import QUIET, pair, short_chains

import rankdepth as rd
from rankdepth.data.agreement import agreement_at
from rankdepth.models.depth.result.checks import counts_in_blocks

effects, multistage = rd.simulate.effects, rd.simulate.multistage


def from_strength(strength, seed=1):
    return multistage(theta=strength / np.arange(len(strength) + 1, 1, -1), random_seed=seed)


def assert_follows_counts(fit):
    end = fit._end(None)
    for name, mixture in zip(end.names, end.mixtures, strict=True):
        median = fit.agreement_band(name=name)["agreement_median"].values
        for row in counts_in_blocks(mixture.stages, fit.k).to_dataframe().itertuples():
            expected = median[row.first - 1 : row.last].mean()
            assert row.agreement == pytest.approx(
                expected, abs=4 * 0.5 / (row.last - row.first + 1) ** 0.5
            )


def test_a_fade_is_found_and_called_gradual():
    fit = fade_fit()
    assert_covers(fit, FADE.truth["k"])
    assert_follows_counts(fit)
    assert fit.p_cliff < 0.01
    assert not fit.runs_to_end
    assert fit.diagnostics["converged"]
    assert fit.correlation == pytest.approx(0.3, abs=4 * fit.correlation_draws().std())
    quarter, shared = fit.depth_at(agreement=0.25), rd.overlap(FADE.data).at(fit.k)
    assert "falls below a half, gradually." in fit.answer
    assert f"stays above a quarter down to about {quarter}." in fit.details
    assert f"share {shared} items, where chance would give {fit.k**2 / 2000:.0f}" in fit.details


@pytest.mark.calibration
def test_weak_effects_are_covered():
    lists, truth = effects(1500, 300, effect=("gamma", 2.0, 0, 0.5), random_seed=1)
    low, high = fitted(lists, **ONE_WAY).k_interval(0.99)
    assert low <= truth["k"] <= high < truth["k_real"]


@pytest.mark.calibration
def test_a_long_fade_is_covered():
    lists, truth = effects(100_000, 8000, least=0.5, random_seed=2)
    assert_covers(fitted(lists, **ONE_WAY), truth["k"])


def test_the_bands_and_depths_follow_a_known_theta(effort):
    strength = np.append(np.geomspace(300, 1, 900), np.zeros(2099))
    lists, truth = from_strength(strength)
    fit = fitted(lists, **ONE_WAY, **effort)
    assert_covers(fit, truth["k"])
    band = fit.agreement_band().isel(stage=slice(800))
    error = (band["agreement_high"] - band["agreement_low"]) / 3.29
    assert np.all(abs(band["agreement_median"] - agreement_at(strength[:800])) < 4 * error + 0.02)
    band = fit.theta_band().isel(stage=slice(600))
    error = np.log(band["theta_high"] / band["theta_low"]) / 3.29
    assert np.all(abs(np.log(band["theta_median"] / truth["theta"][:600])) < 4 * error)
    assert error[100:].max() < 0.2
    draws = fit.depth_draws(30)
    assert fit.depth_at(30) == pytest.approx((strength >= 30).sum(), abs=4 * float(draws.std()))


def test_a_cliff_stays_a_cliff(effort):
    fit = fitted(multistage(400, 181, start=0.5, stop=0.1, random_seed=1).data, **effort)
    assert fit.k == pytest.approx(181, abs=2)
    assert fit.p_cliff > 0.5
    assert fit.ends == ("top",)
    assert "abruptly" in fit.answer
    assert "falls below a quarter too" in fit.details


@pytest.mark.slow
def test_a_cliff_that_the_other_direction_blurs_stays_exact(effort):
    lists = multistage(1500, 200, start=0.03, stop=0.01, random_seed=1).data
    fit = fitted(lists.select("other", "reference"), **effort)
    assert fit.k == fit.k_by_list["other"] == pytest.approx(200, abs=2)
    assert fit.k_by_list["reference"] < 195


@pytest.mark.slow
def test_a_head_with_a_shoulder_has_one_depth_and_a_further_one_at_a_quarter():
    fit = fitted(from_strength(np.repeat([100, 3, 0], [60, 240, 1699])).data, **ONE_WAY)
    assert_covers(fit, 60)
    assert 150 < fit.depth_at(agreement=0.25) < 350
    assert "stays above a quarter" in fit.details
    assert "gradually" not in fit.answer
    longer = fitted(from_strength(np.repeat([100, 3, 0], [600, 2400, 16_999])).data, **ONE_WAY)
    assert "abruptly" in longer.answer
    assert "stays above a quarter" in longer.details


@pytest.mark.slow
def test_a_correlation_has_the_depth_at_which_half_of_its_picks_agree(effort):
    lists, truth = rd.simulate.copula(3000, "gaussian", tau=0.6, random_seed=1)
    fit = fitted(lists, **ONE_WAY, **effort)
    assert_covers(fit, truth["k"])
    assert not fit.runs_to_end
    assert fit.correlation == pytest.approx(np.sin(0.3 * np.pi), abs=0.05)


@pytest.mark.slow
def test_a_faint_correlation_says_first_that_it_never_reaches_a_half():
    fit = fitted(from_strength(np.full(2999, 1.2)).data, **ONE_WAY)
    assert fit.k_interval()[0] == 0 <= fit.k < 5
    assert fit.summary()["p_no_agreement"].item() < 0.01
    first, second = fit.answer.split(". ")[:2]
    assert "more than chance allows" in first
    assert first.endswith("reaches a half")
    assert "for as far as the lists go" in second


@pytest.mark.slow
def test_a_head_made_mostly_of_strays_has_no_depth_but_its_extent_is_given(effort):
    fit = fitted(
        multistage(2000, 600, start=0.1, stop=0.05, strays=0.65, random_seed=1).data,
        **ONE_WAY,
        **effort,
    )
    assert fit.k < 20
    assert fit.depth_at(agreement=0.1) == pytest.approx(600, abs=30)


@pytest.mark.slow
@pytest.mark.parametrize("n", [3, 100])
def test_identical_lists_agree_all_the_way(effort, n):
    fit = fitted(pair(range(n)), **effort)
    assert "identical" in fit.answer
    assert n < 100 or (fit.k, fit.runs_to_end) == (99, True)


def test_unrelated_lists_have_no_depth():
    fit = fitted(multistage(500, random_seed=1).data)
    assert fit.k_interval() == (0, 0)
    assert "no agreement" in fit.answer
    assert fit.agreement_band()["agreement_median"].max() == 0
    assert all(make().get_suptitle() for make in fit.figures().values())


@pytest.mark.slow
def test_sizes_without_directions_and_opposed_lists_are_called_so():
    fit = fitted(effects(**STRONG, signs="independent", random_seed=1).data, **ONE_WAY)
    assert fit.k == 0
    assert "The sizes agree, the directions do not" in fit.answer
    assert not fit.caveats
    fit = fitted(rd.Rankings.from_ranks(FADE.data.ranks * [1, -1]), **ONE_WAY)
    assert fit.k == 0
    assert "opposed" in fit.answer


@pytest.mark.slow
def test_neither_the_order_nor_the_names_of_two_lists_change_a_draw(effort):
    scores = effects(**STRONG, scales=(1.8, 0.6), random_seed=1).data.scores.to_numpy()
    one, other = (
        fitted(rd.Rankings.from_scores(own), **effort) for own in (scores, scores[:, ::-1])
    )
    assert np.array_equal(one.data["posterior"]["k"], other.data["posterior"]["k"])
    assert one.k_by_list.tolist() == other.k_by_list.tolist()[::-1]
    assert "The two directions differ" in one.answer
    low, high = one.k_interval()
    assert low < one.k_by_list.min() < one.k_by_list.max() < high


@pytest.mark.slow
def test_ties_and_top_k_lists_keep_the_fade(effort):
    ranks = FADE.data.ranks
    assert_covers(
        fitted(rd.Rankings.from_ranks((ranks / 15).round()), **ONE_WAY, **effort), FADE.truth["k"]
    )
    assert_covers(fitted(tops_of(FADE.data, [500, 500]), **ONE_WAY, **effort), FADE.truth["k"])


@pytest.mark.slow
@pytest.mark.parametrize(("n_items", "n_real", "length"), [(3000, 400, 100), (20_000, 1000, 50)])
def test_top_k_lists_that_stop_inside_the_head_claim_no_fall(effort, n_items, n_real, length):
    lists = effects(n_items, n_real, effect=("norm", 4, 1), random_seed=3).data
    fit = fitted(tops_of(lists, [length] * 2), **ONE_WAY, **effort)
    assert fit.k_interval()[1] == length
    assert "at least" in fit.answer
    assert "There, agreement" not in fit.answer
    assert "counts in blocks: at least" in fit.plot().axes[0].get_legend_handles_labels()[1]


@pytest.mark.slow
def test_a_list_of_few_levels_is_only_the_reference(effort):
    scores = FADE.data.scores
    lists = rd.Rankings.from_scores(scores.assign(other=pd.qcut(scores["other"], 20, labels=False)))
    fit = rd.bayes_depth(lists, **QUIET, **effort)
    assert fit.settings["reference"] == "other"
    assert_covers(fit, FADE.truth["k"])


@pytest.mark.slow
def test_the_size_of_a_collection_costs_no_memory_and_one_shared_item_places_no_depth():
    tops = {"a": range(20), "b": [100, 101, 102, 5, *range(200, 210)]}
    few = fitted(rd.Rankings.from_orders(tops, n_items=9_000_000))
    assert few.answer.startswith("The lists share only 1 item")
    assert "too few" in few.plot().get_suptitle()
    assert not few.runs_to_end
    assert max(node.nbytes for node in few.data.subtree) < 20_000_000


@pytest.mark.slow
def test_many_lists_have_their_median_depth_without_an_unrelated_one(effort):
    lists, truth = effects(**STRONG, scales=(1, 0, 1, 1), random_seed=1)
    fit = fitted(lists, **effort)
    assert fit.k_by_list.tolist() == pytest.approx(np.array([1, 0, 1, 1]) * truth["k"], rel=0.2)
    assert fit.unrelated == ["list 2"]
    assert fit.k_interval(0.999)[0] > 0
    assert fit.depth_at(10, name="list 2") == 0
    assert fit.theta_band().attrs["list"] != "list 2"
    assert fit.theta_band().attrs["list"] in fit.plot_theta().axes[0].get_title()


@pytest.mark.slow
def test_unrelated_lists_do_not_blur_the_reference_of_the_others(effort):
    lists = effects(**STRONG, scales=(1, 0, 0, 1), random_seed=1).data
    every, two = fitted(lists, **effort), fitted(lists.select("list 1", "list 4"), **effort)
    assert every.unrelated == ["list 2", "list 3"]
    assert every.k_by_list[["list 1", "list 4"]].equals(two.k_by_list.sort_index())
    assert every.shared()[0] == rd.overlap(two.rankings).at(every.k)


def test_a_short_list_does_not_pull_down_the_median_of_many(effort):
    lists, truth = effects(**STRONG, scales=(1, 1, 1), random_seed=1)
    fit = fitted(tops_of(lists, [20, 600, 600]), **effort)
    assert fit.k_interval()[0] > 0.7 * truth["k"]
    assert "or more" not in fit.answer
    assert "agrees least" not in fit.details
    assert rd.compare(fit, fade_fit()).k.iloc[0] == fit.k


def test_the_order_of_many_lists_changes_nothing():
    lists = effects(300, 40, scales=(1, 1.5, 2), random_seed=1).data
    with short_chains():
        one, other = (
            rd.bayes_depth(own, shape="fade", draws=20, tune=30, chains=1, **QUIET)
            for own in (lists, lists.select(*lists.names[::-1]))
        )
    assert one.k_pmf.equals(other.k_pmf)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fitted(multistage(20, [3, 3]).data, reference="both"), "for two lists"),
        (lambda: fitted(FADE.data, shape="slope"), "shape"),
        (lambda: fitted(FADE.data, end="middle"), "end"),
        (lambda: fitted(FADE.data, priors={"form": {"p_cliff": 1}}), "form"),
        (lambda: rd.build_depth_model(FADE.data, shape="auto"), "one shape"),
        (lambda: fade_fit().depth_at(), "one of agreement"),
        (lambda: fade_fit().depth_at(agreement=25), "agreement"),
    ],
)
def test_bad_settings_are_named(call, message):
    with pytest.raises(rd.InputError, match=message):
        call()


@pytest.mark.calibration
def test_the_command_on_two_crispr_replicates(cli, data, tmp_path):
    flags = ["--lists", "HAP1_T18B,HAP1_T18C", "--ascending", "--json", "--out", tmp_path]
    out = json.loads(cli("depth", data / "hap1_fold_change.csv", *flags).stdout)
    depths = pd.Series(out["bayes"]["k_by_list"])
    assert len(depths) == 2
    assert depths.max() < 1.1 * depths.min() < 3200
    assert out["bayes"]["diagnostics"]["converged"]
    fit = rd.load(tmp_path / "bayes.nc")
    assert_follows_counts(fit)
    p_head = fit.item_table()["p_head"]
    assert (p_head[p_head.index.isin(rd.datasets.essential_genes())] > 0.5).mean() >= 0.85
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("The lists agree") < page.index("<summary>Overlap")


@pytest.mark.calibration
def test_real_pairs_converge_and_follow_their_counts(data):
    breast = rd.read_rankings(data / "breast.csv").select("MDCC", "Pusztai")
    files = data / "crohns.tsv", data / "colitis.tsv"
    diseases = rd.read_rankings(*files, score="random_zscore", duplicates="best")
    for lists in (breast, diseases):
        fit = fitted(lists, end="top")
        assert 0 < fit.k_interval()[0] < fit.k < 2000
        assert_follows_counts(fit)
