"""One leaderboard, and the same models on two suites."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import QUIET, calibrated, doubts_allowed
from scipy import stats

import rankdepth as rd

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    np.array([[0.7], [0.7], [0.6], [0.5]]) + RNG.normal(0, 0.1, 30) + RNG.normal(0, 0.02, (4, 30)),
    ["m1", "m2", "m3", "m4"],
).add_prefix("d")


def scores(**tables):
    return rd.Scores.from_frames(tables, low=0, high=1)


def test_uea_has_autoranks_values(data):
    board = rd.leaderboard(rd.read_scores(data / "uea.csv"))
    expected = [1.9941, 2.6882, 3.6824, 4.6118, 4.9765, 5.2471, 5.3647, 8.0176, 8.4176]
    assert board.mean_ranks.tolist() == pytest.approx(expected, abs=1e-4)
    assert board.mean_ranks.index[[0, -1]].tolist() == ["resnet", "tlenet"]
    assert board.friedman_statistic == pytest.approx(424.5956, abs=1e-3)
    assert board.friedman_p == pytest.approx(1.02e-86, rel=0.01, abs=0)
    assert board.critical_difference == pytest.approx(1.3030, abs=1e-3)


def test_the_tests_are_scipys_with_holms_correction():
    board = rd.leaderboard(scores(all=TABLE))
    pairs = board.pairs.set_index(["model_a", "model_b"]).sort_values("p_wilcoxon")
    assert board.friedman_p == pytest.approx(
        stats.friedmanchisquare(*TABLE.to_numpy()).pvalue, abs=0, rel=1e-6
    )
    assert pairs["p_wilcoxon"].iloc[-1] == stats.wilcoxon(TABLE.loc["m1"], TABLE.loc["m2"]).pvalue
    assert (pairs["p_holm"] / pairs["p_wilcoxon"]).iloc[[0, -1]].tolist() == pytest.approx([6, 1])
    assert pairs["differ"].sum() == 5
    bars = [line for line in board.plot(test="wilcoxon").axes[0].lines if line.get_linewidth() > 3]
    assert [list(bar.get_xdata()) for bar in bars] == [board.mean_ranks.iloc[:2].tolist()]
    losses = rd.Scores.from_frames({"all": -TABLE}, lower_is_better=True)
    assert rd.leaderboard(losses).mean_ranks.equals(board.mean_ranks)


def test_the_bayesian_board_needs_no_complete_table(tmp_path):
    gaps = TABLE.mask(np.eye(4, 30, dtype=bool))
    with doubts_allowed():
        fit = rd.bayes_leaderboard(scores(all=gaps), margin=0.03, **QUIET)
    fit = rd.load(fit.save(tmp_path / "fit.nc"))
    assert fit.p_better("m2", "m3") > 0.99 > fit.p_best.max()
    assert fit.difference("m1", "m2")["equal"] > 0.95
    table = fit.summary()
    assert table.loc["m3", ["rank_low", "rank_high"]].tolist() == [3, 3]
    assert table["score"]["m3"] - table["score"]["m4"] == pytest.approx(
        0.1, abs=4 * 0.02 * (2 / 29) ** 0.5
    )


def test_the_command_gives_both_and_sensitivity_points_to_it(cli, tmp_path):
    TABLE.T.rename_axis("dataset").to_csv(path := tmp_path / "scores.csv")
    words = "--low", 0, "--high", 1, "--draws", 100, "--tune", 100, "--chains", 2, "--json"
    found = json.loads(cli("leaderboard", path, *words, "--out", tmp_path / "out").stdout)
    assert (found["n_models"], found["n_datasets"]) == (4, 30)
    assert found["classical"]["mean_ranks"]["m4"] == 4
    assert "Every model" in found["comparison"]["details"]
    assert "rankdepth leaderboard" in cli("sensitivity", path).stderr


def test_two_suites_are_compared_without_a_shared_dataset():
    first, second = TABLE.iloc[:, :18], TABLE.iloc[:, 18:]
    alike = rd.rank_sensitivity(scores(old=first, new=second))
    unlike = rd.rank_sensitivity(scores(old=first, new=second.set_axis(TABLE.index[::-1])))
    assert alike.pairs["p_noise"][0] > 0.05 > unlike.pairs["p_noise"][0]
    assert unlike.tau < -0.6
    assert "dealt" in unlike.methods
    assert rd.leaderboard(scores(old=first, new=second), "new").scores.datasets.size == 12


@pytest.mark.slow
@pytest.mark.parametrize("n_datasets", [12, *calibrated(None)])
def test_the_command_fits_real_suites_and_finds_no_swap_between_random_ones(
    cli, write, data, n_datasets
):
    frame = pd.read_csv(data / "uea.csv")
    frame = frame[frame["dataset_name"].isin(frame["dataset_name"].unique()[:n_datasets])].copy()
    frame["suite"] = frame["dataset_name"].factorize()[0] % 2
    path = write(frame.to_csv(index=False))
    done = cli("sensitivity", path, "--condition", "suite", "--low", 0, "--high", 1, "--json")
    found = json.loads(done.stdout)
    assert found["warnings"] == []
    assert found["bayes"]["answer"].startswith("No pair of models clearly swaps")
    assert "comparison" in found


def test_a_metric_is_picked_and_two_columns_name_a_model():
    index = pd.MultiIndex.from_product([["a", "b"], [7, 13], ["u", "v"], ["acc", "f1"]])
    frame = (
        pd.Series(range(16), index)
        .rename_axis(["model", "size", "dataset", "metric"])
        .reset_index(name="score")
    )
    picked = rd.Scores.from_frame(frame, model=["model", "size"], use_metric="f1")
    assert list(picked.models) == ["a / 13", "a / 7", "b / 13", "b / 7"]
    assert picked.cells["score"].values[0, 1].tolist() == [1, 3]
