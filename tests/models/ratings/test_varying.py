"""Strengths that change over time or between raters, ties as half wins, and many items."""

import json
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from helpers import QUIET, doubts_allowed, within_binomial_error
from scipy.special import expit

import rankdepth as rd
from rankdepth.inference.sparse import Chains, Design, SparsePrecision


def played(strength, n_votes, seed=0, home=0.0):
    """Votes over equal spells, with a row of `strength` for each. A spell is also a rater."""
    rng, (spells, n) = np.random.default_rng(seed), strength.shape
    spell, a = np.arange(n_votes) * spells // n_votes, rng.integers(n, size=n_votes)
    b = (a + rng.integers(1, n, n_votes)) % n
    won = rng.random(n_votes) < expit(strength[spell, a] - strength[spell, b] + home)
    day = pd.Timestamp("2000") + pd.to_timedelta(np.arange(n_votes) * 3650 // n_votes, "D")
    return pd.DataFrame(
        {"a": a, "b": b, "outcome": np.where(won, "a", "b"), "day": day, "spell": spell}
    )


RNG = np.random.default_rng(0)
WALK = RNG.normal(size=12) + RNG.normal(0, 0.15, (100, 12)).cumsum(axis=0)
DATED = rd.Comparisons.from_frame(played(WALK, 3000), time="day")
TASTES = RNG.normal(size=8) + RNG.normal(0, 0.8, (20, 8))


@pytest.fixture(scope="module")
def drifting():
    return rd.bradley_terry(DATED, drift=True, draws=250)


def test_sparse_solves_and_draws_equal_dense_algebra():
    rng, linked = np.random.default_rng(0), np.array([0, 0.9, 0.5, 0, 1, 0])
    columns = np.column_stack([rng.integers(3, size=30), rng.integers(3, 6, 30)]).astype(np.int32)
    design, weight, prior = (
        Design(columns, rng.normal(size=(30, 2)), 6),
        rng.random(30),
        rng.random(6) + 1,
    )
    owner = np.array([0, 0, 0, 1, 1])
    precision = SparsePrecision(design, weight, Chains(prior, linked, owner, 2.0), slice(0))
    x = np.column_stack([design.times(unit) for unit in np.eye(6)])
    steps = np.eye(6) - np.diag(linked[1:], -1)
    levels = np.append(owner, -1) == np.arange(2)[:, None]
    before = np.linalg.inv(steps.T * prior @ steps) + 0.5 * levels.T @ levels
    covariance = np.linalg.inv(x.T * weight @ x + np.linalg.inv(before))
    seen = precision.prior.with_information(weight[:6])
    apart = np.linalg.inv(before) + np.diag(weight[:6])
    assert seen.variance == pytest.approx(np.diag(np.linalg.inv(apart)))
    assert seen.log_determinant == pytest.approx(np.linalg.slogdet(apart)[1])
    assert precision.solve(np.eye(6), 1e-10) == pytest.approx(covariance)
    drawn = np.cov(
        precision.solve(precision.noise(20_000, rng) + precision.prior.noise(20_000, rng), 1e-3)
    )
    assert drawn == pytest.approx(covariance, abs=4 * covariance.max() * (2 / 20_000) ** 0.5)


def test_drift_follows_the_truth_where_a_static_fit_says_it_cannot(drifting):
    covered = 0
    for spell in (10, 50, 99):
        table = drifting.at(pd.Timestamp("2000") + pd.Timedelta(days=36.5 * spell + 18)).summary()
        truth = (WALK[spell] - WALK[spell].mean())[table.index] * 400 / np.log(10)
        covered += ((table["low"] < truth) & (truth < table["high"])).sum()
    assert within_binomial_error(covered, 36, 0.9)
    assert drifting.effects()["estimate"]["drift"] == pytest.approx(1.5, rel=0.35)
    last = drifting.ratings_at(DATED.details["time"].max())
    assert last.to_dict() == pytest.approx(drifting.ratings.to_dict(), abs=1e-3)
    assert "drift=True" in rd.bradley_terry(DATED, method="laplace", drift=False).statement
    steady = rd.Comparisons.from_frame(played(WALK[:1], 3000), time="day")
    assert rd.bradley_terry(steady, method="laplace").dependence == {}


@pytest.mark.slow
def test_an_idle_item_gets_a_wider_interval_and_is_no_contender(tmp_path):
    frame = played(WALK + 9 * (np.arange(12) == 0), 3000)
    frame = frame[((frame["a"] > 0) & (frame["b"] > 0)) | (frame["spell"] < 30)]
    fit = rd.bradley_terry(rd.Comparisons.from_frame(frame, time="day"), drift=True, draws=250)
    fit = rd.load(fit.save(tmp_path / "fit.nc"))
    then, now = (each.summary().loc[0] for each in (fit.at("2002-06-01"), fit))
    assert now["high"] - now["low"] > 1.2 * (then["high"] - then["low"])
    assert (now["rank"], now["active"], then["active"]) == (1, False, True)
    assert "'0'" not in fit.answer
    assert fit.trajectory([0]).index[-1][1].year <= 2003
    path = rd.elo(fit.votes, runs=1).trajectory([0, 1], by="time")
    assert path[0].last_valid_index().year == 2002 < path[1].last_valid_index().year


@pytest.mark.calibration
def test_laplace_agrees_with_nuts_on_drift_and_tastes():
    frame = played(WALK[::10, :5], 500).assign(rater=np.arange(500) % 6)
    votes, options = (
        rd.Comparisons.from_frame(frame, time="spell"),
        {"drift": True, "varies_by": "rater"},
    )
    with doubts_allowed():
        nuts = rd.bradley_terry(votes, method="nuts", **options, **QUIET)
    laplace = rd.bradley_terry(votes, **options)
    for when in (2, 9):
        exact, near = (fit.at(when).summary().sort_index() for fit in (nuts, laplace))
        sd = (exact["high"] - exact["low"]) / 3.29
        assert (abs(exact["rating"] - near["rating"]) < 0.4 * sd).all()
        assert np.mean((near["high"] - near["low"]) / 3.29 / sd) == pytest.approx(1, abs=0.15)
    assert not laplace.predictive_check()["verdict"].str.startswith("misfit").any()


def test_dated_votes_are_validated_forwards(drifting):
    elo = rd.elo(DATED, k="auto", runs=20)
    comparison = rd.compare(elo, drifting)
    loss = comparison.log_loss["log_loss"]
    assert comparison.favours_drift
    assert loss["one Elo run"] < loss["Bradley–Terry"]
    assert "later votes" in comparison.details
    assert drifting.plot_trajectory([1], elo=elo).axes[0].lines[1].get_linewidth() < 1


def test_elo_learns_its_step_and_the_home_advantage():
    steady, moving = (
        rd.elo(
            rd.Comparisons.from_frame(played(s, 6000, home=0.5), time="day"),
            k="auto",
            home="auto",
            runs=1,
        )
        for s in (WALK[:1], 2 * WALK)
    )
    assert steady.settings["k"] < moving.settings["k"] / 1.5
    assert steady.home == pytest.approx(0.5 * 400 / np.log(10), abs=4 * 400 / np.log(10) / 30)
    one = pd.DataFrame(
        {"a": ["x", "x"], "b": ["y", "z"], "outcome": "b", "neutral": [False, True], "t": [1, 2]}
    )
    elo = rd.elo(rd.Comparisons.from_frame(one, time="t"), home=400, runs=1)
    assert elo.ratings_at(1).to_dict() == pytest.approx({"y": 1000 / 11, "x": -1000 / 11})
    assert elo.ratings["z"] == pytest.approx(100 / (1 + 10 ** (10 / 44)))


@pytest.mark.slow
@pytest.mark.parametrize("by", ["rater", "group"])
def test_tastes_are_noticed_and_widen_the_populations_intervals(by):
    votes = rd.Comparisons.from_frame(played(TASTES, 3000), **{by: "spell"})
    plain = rd.bradley_terry(votes, method="laplace", varies_by=None)
    # Each spell has its own day, and that is no drift.
    fit = rd.bradley_terry(votes)
    assert (votes.dated, fit.settings["drift"]) == (True, False)
    assert f"varies_by={by!r}" in plain.statement
    assert fit.settings["method"] == "laplace"
    narrow, wide = (np.mean(each.summary().eval("high - low")) for each in (plain, fit))
    assert wide / narrow == pytest.approx(plain.dependence[by], rel=0.25)
    truth = (TASTES - TASTES.mean(axis=1, keepdims=True)) * 400 / np.log(10)
    table, gaps = fit.group_ratings(by=by).sort_index(), fit.group_difference(0, 1, by=by)
    covered = (table["low"] < truth.ravel()) & (truth.ravel() < table["high"])
    assert within_binomial_error(covered.sum(), 160, 0.9)
    assert gaps["difference"].corr(table["rating"][0] - table["rating"][1]) > 0.8
    alike = rd.Comparisons.from_frame(played(TASTES[[0] * 20], 3000), **{by: "spell"})
    assert rd.bradley_terry(alike, method="laplace").dependence == {}


def test_strong_tastes_of_a_few_raters_go_to_nuts_or_are_named(monkeypatch):
    tastes = np.random.default_rng(0).normal(0, 12, (8, 12))
    votes = rd.Comparisons.from_frame(played(tastes, 800), rater="spell")
    with pytest.warns(rd.RankdepthWarning, match="tastes are so strong.*--fit nuts"):
        rd.bradley_terry(votes, varies_by="rater", method="laplace")
    # Only NUTS builds the PyMC model. Stopping there saves the time of compiling it.
    monkeypatch.setattr("rankdepth.models.bradley_terry.fit.to_sample", Mock(side_effect=EOFError))
    with pytest.raises(EOFError):
        rd.bradley_terry(votes, varies_by="rater", **QUIET)


@pytest.mark.usefixtures("blank_images")
def test_the_command_leads_with_the_model_that_the_votes_need(cli, tmp_path):
    played(WALK, 1500).to_csv(path := tmp_path / "votes.csv", index=False)
    words = "rate", path, "--time", "day", "--fit", "laplace", "--runs", 5, "--json"
    found = json.loads(cli(*words, "--out", tmp_path / "out").stdout)
    assert found["answer"] == found["varying"]["answer"]
    assert found["bayes"]["settings"]["drift"]
    assert (tmp_path / "out/bayes_trajectory.png").exists()
    assert "varying" not in json.loads(cli(*words, "--no-drift").stdout)


def test_a_method_past_its_limit_leaves_the_others(cli, write):
    done = cli(
        "rate", write("a,b,wins_a,wins_b\nx,y,3.25,1.75\ny,z,2.5,1.5\n"), "--fit", "mle", "--json"
    )
    ratings = json.loads(done.stdout)["bayes"]["ratings"]
    assert ratings["x"] - ratings["y"] == pytest.approx(400 * np.log10(3.25 / 1.75))
    assert "'elo' was left out" in done.stderr


def cems(data):
    columns = {"a": "school1", "b": "school2", "wins_a": "win1", "wins_b": "win2", "ties": "tied"}
    return rd.read_comparisons(data / "cems.csv", **columns, rater="student")


def test_half_ties_reproduce_rs_glm_and_davidson_has_their_scale(data):
    fit = rd.bradley_terry(cems(data), tie_model="half", method="mle")
    expected = {
        "Barcelona": 0.5379,
        "London": 1.5975,
        "Milano": 0.3878,
        "Paris": 0.9064,
        "St.Gallen": 0.5251,
        "Stockholm": 0,
    }
    assert (fit.strength - fit.strength["Stockholm"]).to_dict() == pytest.approx(expected, abs=1e-4)
    arena = rd.read_comparisons(data / "arena_counts.csv")
    half, davidson = (
        np.ptp(rd.bradley_terry(arena, tie_model=t, method="mle").ratings)
        for t in ("half", "davidson")
    )
    assert half == pytest.approx(516, abs=3)
    assert davidson == pytest.approx(half, rel=0.1)


def test_a_steady_minority_is_not_careless(data):
    table = rd.bradley_terry(cems(data), rater_effects=True, method="laplace").rater_table()
    assert table.query("flag != '' and contradictions == 0")["steady"].all()
    assert (table["flag"] == "own taste").sum() > (table["flag"] == "careless").sum()


@pytest.mark.calibration
def test_many_items_and_raters_have_intervals_that_cover():
    votes, truth = rd.simulate.survey(4000, 2000, 40, tie=0.3, n_careless=200, random_seed=1)
    fit = rd.bradley_terry(votes, rater_effects=True)
    low, high = np.quantile(fit.group("posterior")["strength"], [0.05, 0.95], axis=(0, 1))
    true = truth["strength"] * 0.9
    assert np.mean((low < true) & (true < high)) == pytest.approx(0.9, abs=0.03)
    sharpness = fit.group("estimate")["discrimination"].values
    assert sharpness[:200].mean() < 0.7 < 1 < sharpness[200:].mean()
    assert sharpness.mean() == pytest.approx(1)


def test_a_small_unconnected_group_marks_only_itself():
    frame = pd.concat([played(WALK[:1], 300), pd.DataFrame({"a": [20], "b": [21], "outcome": "a"})])
    votes = rd.Comparisons.from_frame(frame, ignore="day")
    with pytest.warns(rd.RankdepthWarning, match="--largest"):
        table = rd.bradley_terry(votes, method="laplace").summary()
    assert sorted(table.query("rank_rests_on_prior").index) == [20, 21]
    assert list(votes.largest_group().items) == list(range(12))


def test_item_covariates_may_be_categories_or_missing():
    kind = np.resize(["plain", "plain", "good", None], 40)
    size = np.where(np.arange(40) == 0, np.nan, np.arange(40) % 7)
    strength = 2.0 * (kind == "good") + RNG.normal(0, 0.2, 40)
    votes = rd.Comparisons.from_frame(played(strength[None], 4000))
    traits = pd.DataFrame({"kind": kind, "size": size})
    effects = rd.bradley_terry(votes, item_covariates=traits, method="laplace").effects()
    estimate, sd = effects.loc["kind: good against plain", ["estimate", "sd"]]
    assert estimate == pytest.approx(2, abs=4 * sd)
    assert {"kind: missing", "size", "size: missing"} < set(effects.index)
