"""One leaderboard, with relatives, gaps, folds and scores that are no shares."""

import numpy as np
import pandas as pd
import pytest
from board_designs import by_question, covered, equal_learners, moved_by_relatives, partly_shared
from helpers import QUIET, doubts_allowed, within_binomial_error
from scipy import stats

import rankdepth as rd


def on_datasets(table, **bounds):
    return rd.Scores.from_frames({"all": pd.DataFrame(table)}, **bounds)


def benchmark(seed, n_models=5, n_datasets=12):
    rng = np.random.default_rng(seed)
    noise = rng.normal(0, 0.05, (n_models, n_datasets)) + rng.normal(0, 0.1, n_datasets)
    return pd.DataFrame(0.7 - np.arange(n_models)[:, None] / 40 + noise).rename("m{}".format)


def test_scores_and_gaps_have_the_posteriors_of_t_tests():
    table = benchmark(0, n_models=20, n_datasets=8)
    fit = rd.bayes_leaderboard(on_datasets(table, low=0, high=1), draws=10_000)
    own, gap = fit.summary().loc["m0"], table.loc["m0"] - table.loc["m1"]
    expected = stats.ttest_1samp(table.loc["m0"], 0).confidence_interval(0.9)
    assert own["score"] == pytest.approx(table.loc["m0"].mean())
    assert own["high"] - own["low"] == pytest.approx(np.diff(expected)[0], rel=0.03)
    chance = stats.ttest_1samp(gap, 0, alternative="less").pvalue
    assert fit.p_better("m0", "m1") == pytest.approx(chance, abs=0.01)


def test_the_pymc_model_has_the_posterior_of_the_exact_draws():
    scores = on_datasets(benchmark(1, n_models=13), low=0, high=1)
    exact = rd.bayes_leaderboard(scores).summary()
    sampled = rd.bayes_leaderboard(scores, priors={"level": {"sigma": 99}}, **QUIET)
    assert sampled.diagnostics["sampler"] == "BlackJAX"
    error = (exact["high"] - exact["low"]).max() / np.sqrt(sampled.diagnostics["ess"])
    for name in ("score", "low", "high"):
        assert (sampled.summary()[name] - exact[name]).abs().max() < 4 * error
    scores = on_datasets(benchmark(1), low=0, high=1)
    with doubts_allowed():
        tight = rd.bayes_leaderboard(scores, priors={"level": {"sigma": 0.01}}, **QUIET)
    assert np.ptp(tight.summary()["score"]) < 0.1 * np.ptp(exact["score"])


@pytest.mark.slow
@pytest.mark.parametrize("scatter", [0, 0.005, 0.03])
def test_relatives_move_no_other_model(data, scatter):
    table, rng = rd.read_scores(data / "geobench.csv", seed="run").table(), np.random.default_rng(0)
    leader, incomplete = table.mean(axis=1).idxmax(), table.count(axis=1).idxmin()
    for model in (leader, incomplete):
        moved, gain = moved_by_relatives(table, model, 10, scatter, rng)
        assert moved < 0.2
        assert abs(gain) < 0.05


def test_the_answer_sums_the_chances_of_a_family():
    table = benchmark(0, n_datasets=30)
    table.loc["twin"] = table.loc["m0"] + np.tile([0.004, -0.0041], 15)
    fit = rd.bayes_leaderboard(on_datasets(table, low=0, high=1))
    assert f"probability of {fit.p_best[['m0', 'twin']].sum():.0%}" in fit.answer.replace(
        "over 99", "100"
    )


@pytest.mark.parametrize(("n_datasets", "most"), [(2, 0.8), (3, 0.9)])
def test_a_few_wins_in_a_row_prove_little(n_datasets, most):
    fit = rd.bayes_leaderboard(
        on_datasets([[0.81, 0.62, 0.93][:n_datasets], [0.8, 0.6, 0.9][:n_datasets]])
    )
    assert 0.7 < fit.p_best[0] < most


@pytest.mark.calibration
@pytest.mark.parametrize("share", [0, 0.03, 0.2, 1])
def test_intervals_cover_whatever_share_of_the_questions_is_common(share):
    rng = np.random.default_rng(0)
    hits = sum(covered(*partly_shared(share, rng)) for _ in range(80))
    assert all(within_binomial_error(each, 80, 0.9) for each in hits)


@pytest.mark.slow
def test_shared_questions_narrow_a_gap_and_no_others_do():
    def width(share):
        pairs = (
            rd.leaderboard(partly_shared(share, np.random.default_rng(s))[0]).pairs
            for s in range(8)
        )
        return np.mean([own.eval("high - low").mean() for own in pairs])

    assert width(1) < 0.85 * width(0) < width(0.2) < 1.02 * width(0)


def test_a_model_that_was_asked_only_easy_questions_does_not_lead():
    rng = np.random.default_rng(0)
    ease = rng.normal(0, 1.5, 600)
    right = 1.0 * (np.array([[0], [0.5]]) + ease + rng.normal(size=(2, 600)) > 0)
    right[0, ease < 0] = np.nan
    assert np.nanmean(right[0]) > right[1].mean() + 0.1
    table = rd.bayes_leaderboard(by_question(right)).summary()
    assert table.index[0] == 1
    assert table.loc[0, "low"] < 0.5 < table.loc[0, "high"]


def test_a_handful_of_scores_gives_no_place():
    table = benchmark(0, n_datasets=20)
    table.loc["new"] = [1, 1] + [np.nan] * 18
    fit = rd.bayes_leaderboard(on_datasets(table, low=0, high=1))
    assert fit.summary().index[-1] == "new"
    assert fit.summary()["score"].idxmax() == "new"
    assert np.isnan(fit.p_best["new"])
    assert "'new' has 2" in fit.statement
    alone = rd.bayes_leaderboard(on_datasets(table.loc[["m0", "new"]], low=0, high=1))
    assert "probability" not in alone.answer


def test_a_tie_for_the_lead_names_no_one_leader():
    scores = by_question([np.arange(40) < 30, np.arange(40) >= 10, np.arange(40) < 5])
    for result in (rd.leaderboard(scores), rd.bayes_leaderboard(scores)):
        assert result.answer.startswith("'0', '1' tie for the most right")
        assert "tie" in result.plot().get_suptitle()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "leader"),
    [("latency", {}, 0), ("rating", {}, 2), ("bleurt", {"lower_is_better": True}, 0)],
)
def test_other_numbers_keep_their_units_and_their_direction(name, options, leader, tmp_path):
    table = np.random.default_rng(0).normal([[200], [230], [260]], 40, (3, 50))
    scores = by_question(table, name, **options)
    tests = rd.leaderboard(scores)
    fit = rd.load(rd.bayes_leaderboard(scores).save(tmp_path / "fit.nc"))
    for result in (tests, fit):
        assert result.summary().index[0] == leader
        assert result.summary()["score"].sort_index().tolist() == pytest.approx(table.mean(axis=1))
        assert f"{'highest' if leader else 'lowest'} mean {name!r}" in result.answer
    assert fit.p_better(leader, 1) > 0.99
    assert fit.pairs.loc[0, "p_better"] > 0.99
    assert tests.pairs.loc[0, "p_paired"] == pytest.approx(
        stats.ttest_rel(*table[[leader, 1]]).pvalue
    )
    assert scores.aggregate().index[0] == leader
    assert not rd.compare(tests, fit).table["outside"].any()


def test_a_rate_of_errors_stays_within_its_bounds():
    scores = by_question([np.zeros(30), np.arange(30) < 9], "error")
    fit, tests = rd.bayes_leaderboard(scores), rd.leaderboard(scores)
    assert fit.p_best[0] > 0.99
    assert 0 < fit.summary()["low"].min() < 0.01
    assert tests.pairs.loc[0, ["only_a", "only_b"]].tolist() == [9, 0]


def test_folds_get_the_corrected_test_and_its_posterior(tmp_path):
    frame = equal_learners(np.random.default_rng(0), 5, 4)
    gaps = np.subtract(*frame.groupby("model")["accuracy"].apply(np.array))
    t = gaps.mean() / np.sqrt(gaps.var(ddof=1) * (1 / 20 + 1 / 4))
    scores = rd.Scores.from_frame(frame)
    tests = rd.load(rd.leaderboard(scores).save(tmp_path / "tests.nc"))
    assert tests.pairs.loc[0, "p_paired"] == pytest.approx(2 * stats.t.sf(abs(t), 19))
    assert "wilcoxon" not in str(tests.to_dict()).lower()
    chance = rd.bayes_leaderboard(scores, draws=10_000).p_better("a", "b")
    assert chance == pytest.approx(stats.t.cdf(t, 19), abs=0.01)
    with pytest.raises(rd.InputError, match="do not hold for folds"):
        tests.friedman_p  # noqa: B018
    both = pd.concat([frame.assign(condition=name) for name in "xy"])
    with pytest.raises(rd.InputError, match="share their data"):
        rd.rank_sensitivity(rd.Scores.from_frame(both))


@pytest.mark.calibration
def test_equal_learners_seldom_differ_on_repeated_folds():
    rng = np.random.default_rng(0)
    boards = (
        rd.leaderboard(rd.Scores.from_frame(equal_learners(rng, rounds=5))) for _ in range(100)
    )
    assert within_binomial_error(sum(own.pairs.loc[0, "differ"] for own in boards), 100, 0.05)


@pytest.mark.parametrize("gaps", [False, True])
def test_the_dataset_that_decides_is_named(gaps):
    table = benchmark(0).add_prefix("d")
    table.loc["m1"] = table.loc["m0"] - 0.01
    table.iloc[2:] -= 0.1
    table.iloc[4, : 3 * gaps] = np.nan
    assert rd.bayes_leaderboard(on_datasets(table, low=0, high=1)).caveats == []
    table.loc["m1", "d7"] += 0.2
    (found,) = rd.bayes_leaderboard(on_datasets(table, low=0, high=1))._caveats()
    assert found.text == "Without the dataset 'd7', 'm0' would lead."


def test_the_dataset_that_decides_a_mean_rank_is_named():
    table = pd.DataFrame([[3, 2, 3, 2], [2, 3, 1, 3], [1, 1, 2, 1]], [*"abc"], [*"wxyz"])
    assert "Without the dataset 'y', 'b' would lead." in rd.leaderboard(on_datasets(table)).caveats


def test_the_predictive_check_finds_one_failed_run():
    table = benchmark(0, n_datasets=25)
    table.iloc[0] += 0.2

    def misfits():
        check = rd.bayes_leaderboard(on_datasets(table, low=0, high=1)).predictive_check()
        return check["verdict"].str.startswith("misfit").sum()

    assert misfits() == 0
    table.iloc[0, 3] = 0
    assert misfits() == 2


def test_weak_models_do_not_reverse_two_strong_ones_when_one_lacks_the_hard_task():
    chances = np.repeat([[0.9, 0.6], [0.86, 0.55], [0.4, 0.3], [0.35, 0.28], [0.3, 0.25]], 1000, 1)
    right = 1.0 * (np.random.default_rng(0).random(chances.shape) < chances)
    right[1, 1000:] = np.nan
    fit = rd.bayes_leaderboard(by_question(right))
    assert fit.p_best[0] > 0.7
    assert fit.summary().loc[1, "low"] < chances[1].mean() < fit.summary().loc[1, "high"]
    assert f"'1' has {np.nanmean(right[1]):.1%} on its 1,000" in fit.statement


@pytest.mark.slow
def test_a_corrected_share_stays_short_of_its_bound():
    rng = np.random.default_rng(0)
    for _ in range(20):
        right = 1.0 * (np.c_[[4, 0, 0]] + rng.normal(0, 1.5, 500) + rng.normal(size=(3, 500)) > 0)
        right[0, 100:] = np.nan
        share = rd.leaderboard(by_question(right), n_bootstrap=1).summary().loc[0, "score"]
        assert (share == 1) == (np.nanmin(right[0]) == 1)


def test_a_dataset_without_the_best_model_does_not_flatter_the_second():
    rng = np.random.default_rng(0)
    table = np.c_[[0.8, 0.78, 0.7, 0.6]] + rng.normal(0, 0.05, 20) + rng.normal(0, 0.005, (4, 20))
    whole = rd.bayes_leaderboard(on_datasets(table)).summary()["score"]
    table[0, 12:] = table[3, :4] = np.nan
    assert (rd.bayes_leaderboard(on_datasets(table)).summary()["score"] - whole).abs().max() < 0.03
    table[3, 12:] = table[1, :8] = np.nan
    with pytest.raises(rd.InputError, match="--low"):
        rd.bayes_leaderboard(on_datasets(table))


def test_a_model_that_diverged_leaves_the_others_as_they_were():
    table = np.random.default_rng(0).normal([[0.002], [0.004], [0.003]], 1e-4, (3, 10))
    before = rd.bayes_leaderboard(by_question(table[:2], "mse"))
    table[2, 0] = 1e20
    after = rd.bayes_leaderboard(by_question(table, "mse"))
    for name in ("score", "low", "high"):
        assert after.summary()[name][:2].tolist() == pytest.approx(before.summary()[name], rel=0.01)
    assert after.difference(0, 1)["better"] > 0.99


def test_rounded_scores_with_equal_gaps_leave_room_for_doubt():
    fit = rd.bayes_leaderboard(on_datasets([[0.81, 0.92], [0.8, 0.91]], low=0, high=1))
    assert fit.p_best[0] < 0.9


@pytest.mark.calibration
def test_one_large_dataset_among_small_ones_does_not_narrow_the_interval():
    rng, hits = np.random.default_rng(0), 0
    within = np.repeat(range(20), [400] + [20] * 19)
    for _ in range(80):
        right = rng.random((2, len(within))) < rng.normal(0.6, 0.1, (2, 20))[:, within]
        rows = {"model": np.repeat([0, 1], len(within)), "dataset": np.tile(within, 2)}
        frame = pd.DataFrame(rows | {"qid": [*range(len(within))] * 2, "correct": right.ravel()})
        gap = rd.bayes_leaderboard(rd.Scores.from_frame(frame), draws=250).pairs.iloc[0]
        hits += gap["low"] < 0 < gap["high"]
    assert within_binomial_error(hits, 80, 0.9)


def test_models_that_a_chain_links_are_not_said_to_share_nothing():
    table = benchmark(0, 3, 20)
    table.iloc[0, 10:] = table.iloc[2, :10] = np.nan
    assert "shares no" not in rd.bayes_leaderboard(on_datasets(table, low=0, high=1)).statement
    apart = on_datasets(table.iloc[::2], low=0, high=1)
    assert "shares no dataset" in rd.bayes_leaderboard(apart).statement


NEAR_THE_TOP = np.array([[0.99, 0.98, 1, 0.7, 0.99], [0.9, 0.8, 0.95, 0.3, 0.9]])
NEAR_ZERO = np.array([[0, 0, 0.02, 0.9, 0.01], [0.2, 0.1, 0.3, 1.4, 0.2]])


@pytest.mark.parametrize(
    ("scores", "column", "end"),
    [
        (lambda: on_datasets(NEAR_THE_TOP, low=0, high=1), "high", 1),
        (lambda: on_datasets(NEAR_THE_TOP), "high", 1),
        (lambda: on_datasets(NEAR_THE_TOP), "low", 0),
        (lambda: by_question(NEAR_THE_TOP, "f1"), "high", 1),
        (lambda: by_question(100 * NEAR_THE_TOP, "f1"), "high", 100),
        (lambda: by_question(1 - NEAR_THE_TOP, "win_rate"), "low", 0),
        (lambda: by_question(NEAR_THE_TOP, "r2"), "high", 1),
        (lambda: by_question(NEAR_ZERO, "wer"), "low", 0),
        (lambda: by_question(-NEAR_ZERO, "neg_mse"), "high", 0),
    ],
)
def test_an_interval_ends_where_the_scores_do(scores, column, end):
    scores = scores()
    results = [rd.bayes_leaderboard(scores)]
    if scores.by_question:
        results.append(rd.leaderboard(scores))
    for result in results:
        assert result.summary()[column].agg("min" if column == "low" else "max") == end


def test_a_lead_is_at_most_the_whole_range():
    fit = rd.bayes_leaderboard(on_datasets(NEAR_THE_TOP))
    assert fit.pairs.loc[0, "high"] == 1
    assert fit.answer.count(" to 1)") == 2


def test_scores_that_may_go_further_keep_their_intervals():
    for scores in (
        by_question(NEAR_THE_TOP, "reward"),
        on_datasets(
            pd.DataFrame(NEAR_THE_TOP - [[0], [0.01]], ["human", "m"]), low=0, high="human"
        ),
    ):
        assert rd.bayes_leaderboard(scores).summary()["high"].max() > 1
    assert rd.bayes_leaderboard(by_question(1 - NEAR_THE_TOP, "r2")).summary()["low"].min() < 0


def test_a_missing_score_is_not_guessed_to_lie_past_the_bounds():
    table = np.array([[0.97, 0.99, 0.98, *[np.nan] * 5], *[[0.3, 0.4, 0.35, *[0.9] * 5]] * 3])
    table += np.random.default_rng(0).normal(0, 0.003, table.shape)
    lead = rd.bayes_leaderboard(on_datasets(table, low=0, high=1)).summary().loc[0]
    assert lead["low"] < lead["score"] < 1


def test_the_methods_say_when_an_interval_is_cut():
    for analyse in (rd.leaderboard, rd.bayes_leaderboard):
        assert "cut at" in analyse(by_question(NEAR_THE_TOP, "f1")).methods
        assert "cut at" not in analyse(by_question(NEAR_THE_TOP, "reward")).methods
        assert "cut at" not in analyse(by_question([np.ones(9), np.arange(9) < 4])).methods


def test_equal_scores_share_a_rank_behind_the_leader_too():
    right = [np.arange(20) < 18, np.arange(20) < 12, np.arange(20) >= 8, np.arange(20) < 3]
    assert rd.bayes_leaderboard(by_question(right)).summary()["rank"].tolist() == [1, 2, 2, 4]


def on_two_tasks(rng, asked):
    """Model 0 is the better on an easy and a hard task. `asked` says which of 400 each answered."""
    ease = np.repeat([1.2, -1.2], 200) + rng.normal(0, 0.5, 400)
    right = np.c_[[0.4, 0]] + ease + rng.normal(size=(2, 400)) > 0
    rows = {"model": np.repeat([0, 1], 400), "task": np.tile(np.repeat(["easy", "hard"], 200), 2)}
    frame = pd.DataFrame(rows | {"qid": [*range(400)] * 2, "correct": right.ravel()})
    return rd.Scores.from_frame(frame[np.ravel(asked)])


@pytest.mark.parametrize("shared", [0, 3])
@pytest.mark.parametrize("analyse", [rd.leaderboard, rd.bayes_leaderboard])
def test_models_that_sat_other_tasks_are_not_compared(analyse, shared):
    place = np.arange(400)
    scores = on_two_tasks(np.random.default_rng(0), [place >= 200, place < 200 + shared])
    with pytest.raises(rd.InputError, match="'easy'"):
        analyse(scores)


@pytest.mark.calibration
def test_another_mix_of_tasks_is_compared_on_the_shared_questions():
    rng, place, hits = np.random.default_rng(0), np.arange(400), 0
    truth = stats.norm.cdf(np.add.outer([0.4, 0], [1.2, -1.2]) / np.hypot(1, 0.5)).mean(axis=1)
    for _ in range(60):
        scores = on_two_tasks(rng, [place >= 180, place < 220])
        gap = rd.leaderboard(scores, n_bootstrap=1).pairs.iloc[0]
        hits += gap["low"] < (truth[gap["model_a"]] - truth[gap["model_b"]]) < gap["high"]
    assert within_binomial_error(hits, 60, 0.95)


def test_a_few_shared_questions_do_not_hide_the_assumption():
    right = 1.0 * (np.random.default_rng(0).random((2, 200)) < 0.6)
    right[0, 103:] = right[1, :100] = np.nan
    assert "equally hard" in rd.bayes_leaderboard(by_question(right)).statement


@pytest.mark.calibration
@pytest.mark.parametrize("combine", [np.multiply, np.add])
def test_times_on_the_short_prompts_alone_cover_the_mean_of_all(combine):
    rng, hits = np.random.default_rng(0), 0
    for _ in range(40):
        length = rng.gamma(2, 1, 300)
        table = combine(np.c_[[1.0, 1.2, 3.0]], length) * rng.lognormal(0, 0.05, (3, 300))
        table[2, length > 1.5] = np.nan
        own = rd.bayes_leaderboard(by_question(table, "latency")).summary().loc[2]
        hits += own["low"] < combine(3.0, 2.0) < own["high"]
    assert hits >= stats.binom.ppf(0.001, 40, 0.9)
