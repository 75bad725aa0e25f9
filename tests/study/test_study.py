import functools
import os
import signal
import subprocess
import sys
import time
import warnings

import numpy as np
import pytest
from helpers import QUIET, doubts_allowed, short_chains
from scipy import stats

import rankdepth as rd

DESIGNS = {
    "cliff": {"function": "multistage", "n_items": 60, "k": 20},
    "planted": {"function": "planted", "n_items": 60, "k": 9},
}
ONE_CLIFF = {"shape": "cliff", "tail": "noise", "reference": "reference", "draws": 50, "chains": 1}
SPEC = """
replicates = 12
[designs.cliff]
function = "multistage"
n_items = 60
k = 20
[estimators.mine]
function = "mine.py:logged"
"""
MINE = """
import os, time
import rankdepth as rd

def logged(rankings, random_seed):
    with open(os.environ["LOG"], "a") as log:
        print(random_seed, file=log)
    while os.environ.get("STALL") and len(open(os.environ["LOG"]).readlines()) > 5:
        time.sleep(0.1)
    return rd.window_depth(rankings, window=5)
"""


def test_a_lower_bound_has_a_coverage_and_no_width():
    def design():
        return None, {"count": 3}

    def bounded(_):
        return 4, 2, np.inf

    study = rd.run_study({"three": design}, {"bound": bounded}, replicates=3, workers=1, **QUIET)
    assert study.summary()["coverage"].item() == 1
    assert study.dataset["width"].isnull().all()


@pytest.mark.slow
def test_summaries_have_their_known_values():
    def design(random_seed):
        return np.random.default_rng(random_seed).normal(3, 1), {"mean": 3}

    def shifted(x):
        return x + 0.5, x - 1.645, x + 1.645

    row = (
        rd.run_study({"normal": design}, {"shifted": shifted}, replicates=300, workers=1, **QUIET)
        .summary()
        .iloc[0]
    )
    for name, truth in {"bias": 0.5, "rmse": 1.25**0.5, "coverage": 0.9}.items():
        assert row[name] == pytest.approx(truth, abs=4 * row[f"{name}_mcse"])
    assert row["bias_mcse"] == pytest.approx(300**-0.5, rel=0.2)


def test_a_failed_replicate_is_recorded_and_the_rest_go_on():
    def fussy(rankings, random_seed):
        return 20 / (random_seed % 2)

    with pytest.warns(rd.RankdepthWarning, match="fits failed.*ZeroDivisionError"):
        study = rd.run_study(DESIGNS, {"fussy": fussy}, replicates=8, workers=1, **QUIET)
    assert 0 < len(study.failures) == 16 - study.summary()["fits"].sum() < 16


@pytest.mark.slow
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_dask_cluster_gives_the_numbers_of_local_processes():
    from distributed import Client

    estimators = {
        "bayes": {"function": "bayes_depth", **ONE_CLIFF},
        "window": "window_depth",
    }
    with short_chains():
        local = rd.run_study(DESIGNS, estimators, replicates=2, workers=2, **QUIET)
        with Client(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as client:
            remote = rd.run_study(DESIGNS, estimators, replicates=2, client=client, **QUIET)
    assert local.summary()["fits"].tolist() == [2] * 4
    assert remote.dataset.equals(local.dataset)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_threaded_dask_workers_keep_their_warnings_and_a_dead_one_is_named():
    import dask
    from distributed import Client

    def doubtful(data):
        time.sleep(0.02)
        warnings.warn("A doubt.", rd.RankdepthWarning, stacklevel=1)
        time.sleep(0.01)
        return 1.0

    local = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        short_chains(),
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        Client(n_workers=1, threads_per_worker=2, **local) as client,
    ):
        study = rd.run_study(DESIGNS, {"e": doubtful}, replicates=10, client=client, **QUIET)
        assert study.dataset["warning"].values.ravel().tolist() == ["A doubt."] * 20
        with pytest.raises(rd.InputError, match="fewer workers"):
            rd.run_study(
                DESIGNS, {"e": lambda _: os._exit(1)}, replicates=1, client=client, **QUIET
            )


@pytest.mark.slow
def test_a_killed_study_resumes_with_nothing_lost_or_repeated(write, tmp_path, monkeypatch):
    spec, log, folder = write(SPEC, "spec.toml"), tmp_path / "log", tmp_path / "kept"
    write(MINE, "mine.py")
    monkeypatch.setenv("LOG", str(log))
    words = [sys.executable, "-m", "rankdepth", "study", spec, "--folder", folder, "--workers", "1"]
    with subprocess.Popen(words, env=os.environ | {"STALL": "1"}) as process:
        while process.poll() is None and not (log.exists() and len(log.read_text().split()) > 5):
            time.sleep(0.1)
        process.send_signal(signal.SIGKILL)
    finished = log.read_text().split()[:5]
    log.unlink()
    resumed = rd.run_study(spec, folder=folder, workers=1, **QUIET)
    assert len(set(finished + log.read_text().split())) == 12 == 5 + len(log.read_text().split())
    assert resumed.dataset.equals(rd.run_study(spec, workers=1, **QUIET).dataset)


def test_a_changed_estimator_is_not_served_from_the_folder(tmp_path):
    studies = [
        rd.run_study(DESIGNS, {"mine": f}, replicates=1, folder=tmp_path, workers=1, **QUIET)
        for f in (lambda _: 1, lambda _: 2)
    ]
    assert [study.summary()["mean"].iloc[0] for study in studies] == [1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("replicate = 3", "unknown key 'replicate'"),
        ("", "one or more named designs"),
        (SPEC.replace("multistage", "stages").replace("mine.py:logged", "elo"), "needs a function"),
        (SPEC, "Cannot load 'mine.py:logged'"),
        (SPEC.replace('"mine.py:logged"', '"window_depth"\nwidth = 3'), "'width'"),
        (SPEC.replace("mine.py:logged", "elo"), "Every fit"),
    ],
)
def test_bad_specs_name_the_cause(write, text, message):
    with pytest.raises(rd.InputError, match=message):
        rd.run_study(write(text, "spec.toml"), workers=1, **QUIET)


@pytest.mark.calibration
@pytest.mark.parametrize(
    ("design", "estimator"),
    [
        (
            "depth_prior",
            {
                "function": "bayes_depth",
                "pymc_model": rd.build_depth_model,
                "reference": "reference",
            },
        ),
        (
            "survey_prior",
            {"function": "bradley_terry", "order_effect": True, "rater_effects": True},
        ),
        ("benchmark_prior", {"function": "bayes_sensitivity", "standardize": False}),
    ],
)
def test_a_short_calibration_finds_uniform_ranks(design, estimator):
    with doubts_allowed():
        study = rd.run_study(
            {"prior": design}, {"nuts": estimator}, replicates=30, workers=1, **QUIET
        )
    assert not any("Do not trust" in each for each in study.dataset["warning"].values.ravel())
    assert study.failures.empty
    assert study.uniformity()[["p_value", "p_spread"]].min(axis=None) > 1e-4


@pytest.mark.parametrize(
    ("design", "estimator"),
    [
        ("depth_prior", {"function": "bayes_depth", **ONE_CLIFF}),
        ("survey_prior", {"function": "bradley_terry", "method": "laplace"}),
        ("benchmark_prior", {"function": "bayes_sensitivity", "standardize": False, "draws": 100}),
    ],
)
def test_data_from_each_prior_are_fitted_and_their_truth_is_ranked(design, estimator):
    with short_chains():
        study = rd.run_study({"prior": design}, {"e": estimator}, replicates=3, workers=1, **QUIET)
    assert study.failures.empty
    assert len(study.uniformity()) > 0
    assert study.uniformity()["p_value"].between(0, 1).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "lean"), [("gumbel", 1), ("clayton", -1), ("frank", 0), ("gaussian", 0)]
)
def test_copulas_have_their_tau_and_their_tails(family, lean):
    ranks = rd.simulate.copula(20_000, family, tau=0.4, random_seed=0).data.ahead
    assert stats.kendalltau(*ranks)[0] == pytest.approx(0.4, abs=0.02)
    top, bottom = np.sum(ranks.max(axis=0) < 400), np.sum(ranks.min(axis=0) >= 19_600)
    z = (top - bottom) / np.sqrt(top + bottom)
    assert np.sign(z) * (abs(z) > 4) == lean
    part = rd.simulate.copula(20_000, family, tau=0.4, share=0.5, random_seed=0).data.ahead
    assert stats.spearmanr(*part)[0] == pytest.approx(stats.spearmanr(*ranks)[0] / 2, abs=0.03)


def test_curves_have_their_shapes():
    curve = functools.partial(rd.simulate.theta_curve, 6, 4, start=2)
    assert curve(shape="fade").tolist() == [2, 1.5, 1, 0.5, 0]
    assert curve(shape="plateau", background=1).tolist() == [2, 2, 2, 2, 0.5]
    assert rd.simulate.multistage(theta=[1, 1, 0, 1, 1, 0.01, *[0] * 50]).truth["k"] == 5
