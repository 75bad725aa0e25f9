import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from helpers import QUIET, doubts_allowed, pymc_logp
from scipy import stats

import rankdepth as rd

AGGREGATES = {
    "trimmed_mean": lambda x: stats.trim_mean(x, 0.25, axis=1),
    "mean": lambda x: x.mean(axis=1),
    "median": lambda x: np.median(x, axis=1),
}


def long_frame(values):
    index = pd.MultiIndex.from_product(
        map(range, np.shape(values)),
        names=["condition", "model", "dataset", "seed"][: np.ndim(values)],
    )
    return pd.DataFrame({"score": np.ravel(values)}, index).reset_index()


def scores_of(values, **options):
    return rd.Scores.from_frame(long_frame(values), **options)


def solver(data, n):
    return rd.read_scores(data / f"solver_{n}.csv", condition="solver", low=0, high=1)


@pytest.mark.parametrize("agg", AGGREGATES)
def test_the_bootstrap_equals_a_loop_over_scipy(agg):
    values = np.random.default_rng(0).integers(0, 5, (2, 7, 10)) / 4
    result = rd.rank_sensitivity(
        scores_of(values, low=0, high=1), agg=agg, n_bootstrap=50, random_seed=3
    )

    def leaderboards(picks):
        return [AGGREGATES[agg](each[:, picks]).round(12) for each in values]

    taus = [
        stats.kendalltau(*leaderboards(p))[0]
        for p in np.random.default_rng(3).integers(10, size=(50, 10))
    ]
    first, second = leaderboards(range(10))
    assert result.tau == pytest.approx(stats.kendalltau(first, second)[0])
    assert result.rho == pytest.approx(stats.spearmanr(first, second)[0])
    assert result.tau_interval() == pytest.approx(np.quantile(taus, [0.025, 0.975]))
    assert result.tau_interval() == pytest.approx(
        result.pairs.loc[0, ["tau_low", "tau_high"]].tolist()
    )
    table = result.table.set_index("model").sort_index()
    assert (
        table["delta_rank"].tolist() == (stats.rankdata(-second) - stats.rankdata(-first)).tolist()
    )
    assert (
        result.scores.aggregate(0, agg=agg)["rank"].sort_index().tolist()
        == table["rank_0"].tolist()
    )


@pytest.mark.parametrize(("n", "interval"), [(4, (-1 / 3, 1 / 3)), (6, (0, 1 / 3)), (10, (0, 0))])
def test_the_solver_files_reproduce_evaluma(data, n, interval):
    with doubts_allowed():
        result = rd.rank_sensitivity(solver(data, n), "Adam", "SGD", n_bootstrap=20_000)
    assert (result.tau, result.rho, *result.tau_interval()) == pytest.approx((0, 0.2, *interval))
    assert result.table["model"][:2].tolist() == ["Model-B", "Model-D"]
    assert any("fewer than 5" in doubt for doubt in result.warnings) == (n == 4)


@pytest.mark.parametrize(
    ("agg", "tau", "rho", "interval"),
    [
        ("trimmed_mean", 0.868132, 0.964835, (0.63, 0.93)),
        ("mean", 0.890110, 0.964835, (0.67, 0.93)),
        ("median", 0.707193, 0.805281, (0.47, 0.89)),
    ],
)
def test_geobench_reproduces_evaluma(data, agg, tau, rho, interval):
    scores = rd.read_scores(
        data / "geobench.csv", condition="run", lower_is_better=["RMSE"], drop_incomplete=True
    )
    result = rd.rank_sensitivity(scores, "run1", "run2", agg=agg, n_bootstrap=20_000)
    assert (result.tau, result.rho) == pytest.approx((tau, rho), abs=1e-6)
    # τ of 14 models moves in steps of 0.022, and the reference has 1,000 resamples.
    assert result.tau_interval() == pytest.approx(interval, abs=0.03)


def test_bounds_by_number_dataset_model_and_range():
    values = np.array([[[2.0, 10], [4, 30], [6, 20]], [[1, 5], [2, 6], [3, 7]]])
    assert scores_of(values).table(0).to_numpy().tolist() == [[0, 0], [0.5, 1], [1, 0.5]]
    assert scores_of(values).table(1)[0].tolist() == [0, 0.5, 1]
    assert scores_of(values, low=0, high={0: 8, 1: 40}).table(0).iloc[0].tolist() == [0.25, 0.25]
    assert scores_of(values, low="0", high="1").table(0).iloc[2].tolist() == [2, 0.5]
    assert scores_of(values, low=0, high=40, lower_is_better=[1]).table(0)[1].tolist() == [
        0.75,
        0.25,
        0.5,
    ]
    with pytest.raises(rd.InputError, match="worst score"):
        scores_of(values, low="1", high="0")


def test_dropping_keeps_the_parents_bounds():
    scores = scores_of(np.random.default_rng(0).random((2, 5, 4)))
    assert scores.drop(models=[0, 1], datasets=[3]).table(1).equals(scores.table(1).iloc[2:, :3])
    assert scores[1].select(models=[4, 2]).table().equals(scores.table(1).loc[[2, 4]])
    with pytest.raises(rd.InputError, match="No model 'x'"):
        scores.drop(models=["x"])


def test_seeds_are_averaged_and_tables_per_condition_agree():
    values = np.random.default_rng(0).random((2, 4, 5, 3))
    frame, expected = long_frame(values), scores_of(values.mean(axis=3)).scaled
    assert np.allclose(rd.Scores.from_frame(frame).scaled, expected)
    long = {name: part.drop(columns="condition") for name, part in frame.groupby("condition")}
    wide = {i: pd.DataFrame(each.mean(axis=2)) for i, each in enumerate(values)}
    assert np.allclose(rd.Scores.from_frames(long).scaled, expected)
    assert np.allclose(rd.Scores.from_frames(wide).scaled, expected)
    with pytest.raises(rd.InputError, match=r"more than one score.*--seed"):
        rd.Scores.from_frame(frame.drop(columns="seed"))


def test_an_error_metric_needs_no_flag():
    frame = long_frame(np.random.default_rng(0).random((2, 3, 2)))
    frame["metric"] = np.where(frame["dataset"], "val_rmse", "accuracy")
    for options in ({}, {"lower_is_better": "val_rmse"}):
        lower = rd.Scores.from_frame(frame, **options).cells["lower_is_better"]
        assert lower.values.tolist() == [False, True]


def test_missing_cells_are_listed_or_dropped():
    frame = long_frame(np.random.default_rng(0).random((2, 4, 7)))
    frame = frame.query("not (condition == 1 and (dataset == 6 or (model == 2 and dataset == 0)))")
    with pytest.raises(rd.InputError, match=r"lacks 5 scores.*2 on 0 under 1"):
        rd.rank_sensitivity(rd.Scores.from_frame(frame))
    result = rd.rank_sensitivity(rd.Scores.from_frame(frame, drop_incomplete=True))
    assert result.scores.scaled.shape == (2, 3, 6)
    assert "1 model: '2'" in " ".join(result.notes)


def test_ties_never_give_nan_unannounced():
    values = np.ones((2, 3, 5))
    values[:, :, 0] = [1, 2, 3]
    with pytest.warns(rd.RankdepthWarning, match="All models tie on 4 datasets"):
        scores = scores_of(values)
    with pytest.warns(rd.RankdepthWarning, match="resamples all models tie"):
        result = rd.rank_sensitivity(scores, agg="mean")
    assert (result.tau, result.tau_interval()) == (1, (1, 1))
    assert result.pairs["undefined_resamples"][0] == pytest.approx(1000 * 0.8**5, abs=60)
    with pytest.warns(rd.RankdepthWarning, match="not defined"):
        assert "not defined" in rd.rank_sensitivity(scores).answer


def test_all_pairs_and_the_step_to_rankings():
    scores = rd.simulate.benchmark(8, 6, n_conditions=3, random_seed=1).data
    result = rd.rank_sensitivity(scores)
    assert result.pairs["tau"][2] == rd.rank_sensitivity(scores, 1, 2).tau
    assert result.moves(2, 0).equals(rd.rank_sensitivity(scores, 2, 0).table)
    assert scores.to_rankings().ranks["2"].to_dict() == scores.aggregate(2)["rank"].to_dict()


def test_the_models_likelihood_is_a_multivariate_t_of_the_scores_that_there_are():
    frame = long_frame(np.random.default_rng(0).random((3, 4, 5, 2)))
    table = rd.blocks.score_table(
        rd.Scores.from_frame(frame.sample(frac=0.5, random_state=0), low=0, high=1)
    )
    with pm.Model(coords=table.coords) as model:
        rd.blocks.observe_scores(table, pt.constant(np.full(table.scores.shape, 0.2)))
    values = {"model_dataset_sd": 0.5, "noise_sd": 0.3, "tail_df": 4.0}
    expected = sum(
        stats.norm(*table.priors[n].parameters.values()).logpdf(np.log(x))
        for n, x in values.items()
    )
    for cell in np.argwhere(table.scored):
        scores, known = (each[:, *cell] for each in (table.scores, table.known_variance))
        seen = np.isfinite(scores)
        shape = 0.5**2 + np.diag(0.3**2 + known[seen])
        expected += stats.multivariate_t(np.full(seen.sum(), 0.2), shape, df=4).logpdf(scores[seen])
    assert pymc_logp(model)({f"{n}_log__": np.log(x) for n, x in values.items()}) == pytest.approx(
        expected
    )


def test_the_true_swap_is_found_and_no_other(data):
    scores = solver(data, 6)
    fit = rd.bayes_sensitivity(scores, "Adam", "SGD", **QUIET)
    assert fit.swap_probabilities().loc["Model-B", "Model-D"] > 0.95
    assert fit.swap_probabilities().loc["Model-A", "Model-C"] < 0.05
    assert rd.compare(rd.rank_sensitivity(scores), fit).summary()["tau"].tolist() == [0, 0]


@pytest.mark.calibration
def test_geobench_converges_with_its_gaps(data):
    scores = rd.read_scores(data / "geobench.csv", condition="run", lower_is_better=["RMSE"])
    fit = rd.bayes_sensitivity(scores, **QUIET)
    assert fit.diagnostics["converged"]
    assert len(fit.table) == 18
    assert fit.swaps()["p_swap"].max() < 0.5


@pytest.mark.slow
def test_scores_are_recovered_from_an_incomplete_table():
    scores, truth = rd.simulate.benchmark(8, 15, random_seed=2)
    frame = scores.cells["score"].to_dataframe().reset_index().sample(frac=0.75, random_state=0)
    fit = rd.bayes_sensitivity(rd.Scores.from_frame(frame, low=0, high=1), 0, 1, **QUIET)
    draws = fit.data["posterior"]["score"]
    assert np.all(
        np.abs(draws.mean(("chain", "draw")).values.ravel() - truth["score"])
        < 4 * draws.std(("chain", "draw")).values.ravel()
    )
    swaps = fit.swaps()["p_swap"]
    assert 1 - 2 * swaps.mean() == pytest.approx(float(fit.data["posterior"]["tau"].mean()))


@pytest.mark.slow
def test_seeds_tell_a_noisy_score_from_a_real_one():
    values = (
        np.random.default_rng(0).normal(0, 0.01, (2, 3, 4, 4))
        + np.array([0.4, 0.5, 0.6])[:, None, None]
    )
    values[1, 0] += [0.9, -0.5, 0.8, -0.6]
    with doubts_allowed():
        fits = [
            rd.bayes_sensitivity(scores_of(v, low=0, high=1), **QUIET)
            for v in (values, values.mean(axis=3))
        ]
    with_seeds, without = (fit.swap_probabilities().loc[0, 1] for fit in fits)
    assert with_seeds < 0.5 < without


@pytest.mark.slow
def test_identical_conditions_have_a_proper_posterior():
    values = np.random.default_rng(0).normal(np.arange(4)[:, None], 0.3, (4, 6))
    fit = rd.bayes_sensitivity(scores_of([values, values]), **QUIET)
    assert fit.tau_interval() == (1, 1)


@pytest.mark.calibration
def test_the_swap_test_is_calibrated_and_has_power():
    def p_values(effect):
        made = (
            rd.simulate.benchmark(10, 12, model_condition_sd=effect, random_seed=s)
            for s in range(100)
        )
        return np.array(
            [rd.rank_sensitivity(each.data, n_bootstrap=1).pairs["p_noise"][0] for each in made]
        )

    assert np.sum(p_values(0) <= 0.05) <= 5 + 4 * np.sqrt(100 * 0.05 * 0.95)
    assert np.mean(p_values(0.05) <= 0.05) > 0.8


@pytest.mark.slow
def test_two_models_on_their_observed_range_get_a_warning():
    values = np.array([[0.8001, 0.7001], [0.8, 0.7]])
    with pytest.warns(rd.RankdepthWarning) as caught:
        rd.bayes_sensitivity(scores_of([values, values[::-1]]), draws=100, **QUIET)
    assert any("--low and --high" in str(each.message) for each in caught)


@pytest.mark.slow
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
