"""Results question by question, models that are alike, and a missing score."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import QUIET, doubts_allowed, within_binomial_error
from scipy import stats

import rankdepth as rd
from rankdepth.models.leaderboard.alike import alike_pairs


def long(right):
    table = (
        pd.DataFrame(right)
        .rename(lambda i: f"m{i}")
        .rename_axis(index="model", columns="question_id")
    )
    return table.stack().reset_index(name="correct")


@pytest.fixture(scope="module")
def right():
    """The second model is a fine-tune of the first, and the last gets everything right."""
    rng = np.random.default_rng(0)
    right = rng.random((4, 400)) < np.array([[0.86], [0.86], [0.6], [1]])
    right[1] = right[0] ^ (rng.random(400) < 0.04)
    return right


def test_shares_and_mcnemars_test(right, tmp_path):
    board = rd.load(rd.leaderboard(rd.Scores.from_frame(long(right))).save(tmp_path / "board.nc"))
    table = board.summary().sort_index()
    assert table["score"].tolist() == pytest.approx(right.mean(axis=1))
    wilson = [stats.binomtest(int(row.sum()), 400).proportion_ci(method="wilson") for row in right]
    assert table[["low", "high"]].to_numpy() == pytest.approx(np.array(wilson), abs=5e-4)
    for row in board.pairs.itertuples():
        a, b = right[int(row.model_a[1])], right[int(row.model_b[1])]
        exact = stats.binomtest(int((a & ~b).sum()), int((a ^ b).sum())).pvalue
        assert row.p_mcnemar == pytest.approx(exact, rel=1e-9, abs=0)
    assert "400 questions" in board.answer
    assert "dataset" not in board.answer


@pytest.mark.slow
def test_the_posterior_is_paired_and_stays_within_bounds(right, cli, tmp_path):
    long(right).to_csv(path := tmp_path / "results.csv", index=False)
    found = json.loads(cli("leaderboard", path, "--json", "--out", tmp_path / "out").stdout)
    assert found["warnings"] == []
    fit = rd.load(tmp_path / "out/bayes.nc")
    table, pair = (
        fit.summary().sort_index(),
        fit.pairs.set_index(["model_a", "model_b"]).loc["m0", "m1"],
    )
    assert table["score"].tolist() == pytest.approx(right.mean(axis=1), abs=0.012)
    assert table["high"].max() < 1
    error = np.std(1.0 * right[0] - right[1]) / 20
    assert pair["high"] - pair["low"] == pytest.approx(3.29 * error, rel=0.15)
    assert "level" in fit.with_log_prior().group("log_prior")


@pytest.mark.calibration
@pytest.mark.parametrize("design", [{}, {"n_samples": 4}, {"n_datasets": 25, "dataset_sd": 1.0}])
def test_intervals_of_shares_and_differences_cover(design):
    hits = np.zeros(2)
    for seed in range(100):
        scores, truth = rd.simulate.questions(2, 400, **design, random_seed=seed)
        board, share = rd.leaderboard(scores, n_bootstrap=1), truth["score"]
        own, pair = board.summary().loc[0], board.pairs.iloc[0]
        gap = share[pair["model_a"]] - share[pair["model_b"]]
        hits += own["low"] < share[0] < own["high"], pair["low"] < gap < pair["high"]
    assert all(within_binomial_error(each, 100, 0.95) for each in hits)


def test_a_model_that_skipped_the_hard_questions_gains_nothing():
    ease = np.random.default_rng(0).random(2000)
    frame = long(np.tile(ease, (3, 1))).query("model != 'm0' or correct > 0.3")
    scores = rd.Scores.from_frame(frame)
    assert rd.leaderboard(scores).summary()["score"].tolist() == pytest.approx(
        [ease.mean()] * 3, abs=1e-6
    )
    assert len(rd.leaderboard(scores, drop_incomplete=True).summary()) == 3


@pytest.mark.parametrize(
    ("row", "said"),
    [("x,1,0", "line 6.*'1' again.*--seed"), ("x,3,86", "line 6.*divide a percentage")],
)
def test_a_repeated_question_or_a_bad_score_names_its_line(write, row, said):
    with pytest.raises(rd.InputError, match=said):
        rd.read_scores(write(f"model,q,correct\nx,1,1\ny,1,0\nx,2,1\ny,2,1\n{row}\n"), question="q")


def benchmark(seed, lead=None):
    rng = np.random.default_rng(seed)
    table = rng.normal(0.7, 0.08, 30) + rng.normal(0, 0.05, (6, 30)) - np.arange(6)[:, None] / 50
    if lead is not None:
        table[0] = table[1] + lead
    return table


@pytest.mark.parametrize(("lead", "side", "least"), [(0, "equal", 0.9), (0.012, "better", 0.95)])
def test_alike_models_have_a_sharp_gap(lead, side, least):
    scores = rd.Scores.from_frames({"all": pd.DataFrame(benchmark(0, lead))}, low=0, high=1)
    with doubts_allowed():
        fit = rd.bayes_leaderboard(scores, **QUIET)
    assert fit.difference(0, 1)[side] > least
    assert fit.alike == [(1, 0)] or fit.alike == [(0, 1)]
    assert fit.difference(2, 3).max() < 0.95


@pytest.mark.calibration
def test_unlike_models_seldom_pass_for_alike():
    assert sum(bool(alike_pairs(benchmark(seed)[:, :8])) for seed in range(200)) <= 20


def test_one_missing_score_keeps_the_best_model():
    table = pd.DataFrame(benchmark(0) + np.eye(6)[:, :1] / 5)
    table.iloc[0, 3] = table.iloc[5, 7] = np.nan
    board = rd.leaderboard(rd.Scores.from_frames({"all": table}, drop_incomplete=True))
    assert board.answer.startswith("'0' has the best")
    assert board.scores.cells["score"].shape == (1, 5, 29)


@pytest.mark.parametrize(("name", "options"), [("question_id", {}), ("item", {"question": "item"})])
@pytest.mark.parametrize("marks", [(0, 1), ("false", "true")])
def test_a_column_for_each_model_reads_as_the_long_table(write, name, options, marks):
    right = np.random.default_rng(0).random((30, 3)) < [0.3, 0.5, 0.8]
    wide = pd.DataFrame(np.where(right, *marks[::-1]), columns=[*"pqr"]).rename_axis(name)
    found = rd.leaderboard(rd.read_scores(write(wide.to_csv()), **options)).summary()["score"]
    assert found.sort_index().tolist() == pytest.approx(right.mean(axis=0))


def test_datasets_scored_0_or_1_are_told_of_questions(write):
    right = np.eye(3, dtype=int)[np.arange(30) % 3]
    wide = pd.DataFrame(right, columns=[*"pqr"]).rename_axis("dataset")
    with pytest.warns(rd.RankdepthWarning, match="--question"):
        rd.read_scores(write(wide.to_csv()), rows="datasets")
