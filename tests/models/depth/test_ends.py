"""The far end is always looked at."""

import json

import numpy as np
import pytest
from depth_fits import assert_covers, fitted
from helpers import within_binomial_error

import rankdepth as rd
from rankdepth.data.references import stages_of
from rankdepth.models.depth.ends import agrees_at_far_end, without_far_end

simulate = rd.simulate
SIGNED = simulate.effects(3000, 500, effect=("norm", 3.5, 1), signs="shared", random_seed=1)


@pytest.mark.slow
@pytest.mark.parametrize("n", [60, 2000])
def test_unrelated_lists_and_a_head_at_the_top_seldom_show_a_far_end(n):
    rng, top = np.random.default_rng(n), np.repeat([6, 0], [n // 10, n - n // 10])[:, None]
    made = [rd.Rankings.from_scores(top * (i % 2) + rng.normal(size=(n, 2))) for i in range(100)]
    assert within_binomial_error(sum(map(agrees_at_far_end, made)), 100, 0.01)


@pytest.mark.parametrize("count", [15, 100, 600])
def test_a_cut_takes_out_the_items_that_both_lists_put_last(count):
    lists = simulate.planted(2000, 100, k_bottom=count, random_seed=1).data
    cut = without_far_end(lists)
    assert 2000 - cut.lists.n_items == pytest.approx(count, abs=3 + 0.15 * count)
    assert cut.lists.items.equals(lists.items[cut.kept])
    assert not set(cut.lists.items) & set(range(2000 - count, 2000))


@pytest.mark.parametrize(("top", "bottom"), [(350, 350), (100, 450), (50, 480)])
def test_a_far_end_that_outnumbers_the_middle_is_cut(top, bottom):
    lists = simulate.planted(1000, top, k_bottom=bottom, random_seed=1).data
    assert agrees_at_far_end(lists)
    middle = stages_of(without_far_end(lists).lists).shares.mean(axis=0)[top:]
    assert middle.mean() == pytest.approx(0.5, abs=3 / np.sqrt(12 * len(middle)))


@pytest.mark.parametrize("seed", range(3))
def test_the_noise_after_a_long_head_is_not_cut(seed):
    assert not without_far_end(simulate.shuffled_top(1000, 480, random_seed=seed).data).places


def test_lists_that_agree_in_the_middle_too_are_not_cut():
    rng = np.random.default_rng(0)
    truth = np.append(rng.normal(size=700), rng.normal(-20, 5, 300))
    lists = rd.Rankings.from_scores(truth[:, None] + rng.normal(0, 0.1, (1000, 2)))
    assert not without_far_end(lists).places
    assert not agrees_at_far_end(lists)


@pytest.mark.parametrize("seed", range(4))
def test_a_near_end_just_short_of_a_half_does_not_hide_the_far_end(seed):
    assert agrees_at_far_end(simulate.copula(3000, "clayton", tau=0.6, random_seed=seed).data)


@pytest.mark.parametrize("tau", [0.3, 0.6, 0.9])
def test_a_correlation_is_not_cut(tau):
    assert not without_far_end(
        simulate.copula(5000, "gaussian", tau=tau, random_seed=1).data
    ).places


@pytest.mark.slow
def test_both_ends_are_found_by_default(tmp_path):
    fit = rd.load(fitted(SIGNED.data, reference="reference").save(tmp_path / "fit.nc"))
    assert fit.ends == ("top", "bottom")
    for end in fit.ends:
        assert_covers(fit, SIGNED.truth["k"], end)
    assert f"also agree from the bottom to a depth of {fit.k_bottom}" in fit.answer
    assert not set(fit.consensus()) & set(fit.consensus(end="bottom"))
    scores, heads = SIGNED.data.scores["other"], fit.item_table(end="bottom").query("p_head > 0.99")
    assert scores[heads.index].max() < -1.5
    # K's draws are thinned to the shorter chains of the two ends, so its median may move.
    top = fitted(SIGNED.data, reference="reference", end="top")
    assert top.to_arviz(end="top").posterior.equals(fit.to_arviz(end="top").posterior)
    assert top.k == pytest.approx(fit.k, abs=np.ptp(fit.k_interval()) / 10)


@pytest.mark.slow
def test_if_only_the_far_end_agrees_the_answer_is_about_it(cli, tmp_path):
    lists, truth = simulate.effects(1000, 100, effect=("norm", 4, 1), random_seed=1)
    (-lists.scores.sort_index()).to_csv(path := tmp_path / "lists.csv")
    out = json.loads(cli("depth", path, "--item", "item", "--shape", "fade", "--json").stdout)
    assert out["answer"].startswith("The lists agree from the bottom")
    assert out["bayes"]["k"] == pytest.approx(truth["k"], rel=0.2)
    assert out["window"]["settings"]["end"] == "bottom"
    assert out["bayes"]["k"] == fitted(rd.read_rankings(path, item="item"), shape="fade").k_bottom
