"""Exact tests, and answers that agree with themselves."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import QUIET, doubts_allowed, short_chains
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata
from vote_designs import decided, random_pairs

import rankdepth as rd
from rankdepth.classical.leaderboard import wilcoxon
from rankdepth.display.text import show_share
from rankdepth.inference.modes import climb
from rankdepth.models.replicability.presence import find_modes


@settings(max_examples=150)
@given(st.lists(st.integers(-4, 4), min_size=1, max_size=15), st.sampled_from([1, 0.1, 1e-13, 1e9]))
def test_wilcoxons_p_is_an_enumeration_of_signs(gaps, unit):
    base, gaps = np.linspace(3, 70, len(gaps)), np.array(gaps)
    ranks = rankdata(np.abs(gaps[gaps != 0]))
    sums = np.array(list(product((-1, 1), repeat=len(ranks)))) @ ranks
    wanted = np.mean(np.abs(sums) >= abs(np.sign(gaps[gaps != 0]) @ ranks))
    assert wilcoxon.signed_rank_p((base + gaps) * unit, base * unit) == pytest.approx(wanted)


def test_the_approximation_past_the_exact_range_is_close(monkeypatch):
    first, second = np.random.default_rng(0).normal([[0.1], [0]], 1, (2, 501))
    near = wilcoxon.signed_rank_p(first, second)
    monkeypatch.setattr(wilcoxon, "_MOST_EXACT", 501)
    assert 0 < abs(near - wilcoxon.signed_rank_p(first, second)) < 5e-4


def test_equal_gaps_leave_ordered_models_apart():
    table = np.cumsum(np.random.default_rng(0).uniform(1, 2, (12, 14)), axis=0)
    table[:, 1] = table[:, 0] + 5
    assert rd.leaderboard(rd.Scores.from_frames({"all": pd.DataFrame(table)})).pairs["differ"].all()


def test_the_leaders_probability_is_squared_with_the_table_and_the_reason_is_true():
    rng = np.random.default_rng(0)
    a, b = random_pairs(5, 2000, rng)
    frame = pd.concat(
        [decided(a, b, (b - a) / 2, rng), decided([8] * 400, 9, np.full(400, 1.5), rng)]
    )
    with doubts_allowed():
        fit = rd.bradley_terry(rd.Comparisons.from_frame(frame), method="laplace")
    assert f"truly being best is {show_share(fit.summary()['p_best'][0])}." in fit.answer
    assert "no vote connects" in fit.answer
    assert "too few" not in fit.answer


def test_examples_of_a_mismatch_are_not_shared():
    with pytest.raises(rd.InputError, match="'a' has 'x', 'y'; 'b' has 'u', 'v'"):
        rd.Rankings.from_orders({"a": ["same", "x", "y"], "b": ["same", "u", "v"]})


def test_where_the_two_tests_of_a_condition_differ_the_answer_says_which_to_believe(cli, write):
    table = np.random.default_rng(0).normal(np.linspace(0.3, 0.8, 6)[:, None], 0.01, (2, 6, 5))
    table[1, [0, 1]] = table[1, [1, 0]]
    scores = rd.Scores.from_frames(
        dict(zip("AB", map(pd.DataFrame, table), strict=True)), low=0, high=1
    )
    with doubts_allowed():
        tests, bayes = rd.rank_sensitivity(scores), rd.bayes_sensitivity(scores, **QUIET)
    assert "Believe the model" in rd.compare(tests, bayes).answer
    path = write(scores.cells["score"].to_series().to_csv())
    said = cli("sensitivity", path, "--low", 0, "--high", 1).stdout
    assert said.startswith("1 pair of models really swaps")


def test_ties_as_half_wins_have_no_parameter():
    votes = rd.simulate.survey(4, tie=1, random_seed=0).data
    assert "tie" in rd.bradley_terry(votes, method="laplace").effects().index
    assert "tie" not in rd.bradley_terry(votes, method="laplace", tie_model="half").effects().index


def test_reversed_lists_are_called_opposed_at_once():
    scores = rd.simulate.effects(2000, 200, random_seed=0).data.scores
    with doubts_allowed():
        fit = rd.replicability(
            rd.Rankings.from_scores(scores.assign(other=-scores["reference"])), **QUIET
        )
    assert "opposed" in fit.answer
    assert fit.group("sample_stats")["n_steps"].mean() < 64


def test_effects_in_single_lists_cannot_mimic_opposed_lists(monkeypatch):
    scores = rd.simulate.effects(2000, 200, random_seed=0).data.scores
    scores, gains = scores.assign(other=-scores["reference"]), []

    def modes_and_gain(spec, density):
        modes = find_modes(spec, density)
        many = {"own_odds": [-5, 1, -3, -1.7], "effect": 2, "loading": [0, 1.1]}
        narrow = {"effect_spread": -1.1, "heterogeneity": -3.3, "outlier_odds": -4.5}
        far = density.point(odds=-4, correlation_odds=0, **many, **narrow)
        gains.append(density(climb(density, far))[0] - density(modes[0].point)[0])
        return modes

    monkeypatch.setattr("rankdepth.models.replicability.fit.find_modes", modes_and_gain)
    with short_chains():
        rd.replicability(rd.Rankings.from_scores(scores), draws=20, tune=20, **QUIET)
    assert gains[0] < 1


def test_unrelated_lists_that_are_mostly_tied_have_no_sizes_that_agree():
    for sign in (1, -1):
        scores = sign * np.maximum(sign * np.random.default_rng(0).normal(size=(4000, 2)), 1.645)
        with doubts_allowed():
            fit = rd.replicability(rd.Rankings.from_scores(pd.DataFrame(scores)), **QUIET)
        assert "sizes agree" not in fit.answer
        assert fit.select().empty


def test_the_items_table_marks_the_selections_of_both_ends():
    lists = rd.simulate.effects(
        2000, 200, effect=("norm", 4, 1), signs="shared", random_seed=0
    ).data
    fit = rd.replicability(lists, end="both", **QUIET)
    down = fit.tables()["items"].loc[fit.select(end="bottom")]
    assert len(down) > 50
    assert down["selected"].all()
    assert (down["fdr"] <= 0.05).all()


def test_a_folder_of_results_names_its_files(cli, tmp_path):
    (tmp_path / "bayes.nc").touch()
    assert "bayes.nc" in cli("show", tmp_path).stderr
