"""Forecasts for fixtures, anchored ratings, and the items that a headline is about."""

import json

import numpy as np
import pandas as pd
import pytest
from vote_designs import decided, plain_votes, random_pairs

import rankdepth as rd
from rankdepth.display.text import show_share

OUTCOMES = ["win", "loss", "tie"]


def league(n=3000):
    """Item 0 rises, and item 5 leads until it retires after a third of the time."""
    rng, day = np.random.default_rng(0), np.arange(n)
    (a, b), neutral = random_pairs(6, n, rng), rng.random(n) < 0.3
    own = np.array([-1, 0.8, 0.7, 0, -0.5, 3]) + np.outer(2 * day / n, np.arange(6) == 0)
    gap = own[day, a] - own[day, b] + 0.6 * ~neutral + rng.logistic(size=n)
    frame = pd.DataFrame({"host": a, "guest": b, "level": neutral, "x": rng.normal(size=n)})
    frame = frame.assign(
        outcome=np.digitize(gap, [-0.4, 0.4]) / 2, on=pd.date_range("2010", periods=n)
    )
    return frame[((a != 5) & (b != 5)) | (day < n / 3)]


COLUMNS = {"a": "host", "b": "guest", "neutral": "level", "time": "on", "covariates": "x"}


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    fit = rd.bradley_terry(
        rd.Comparisons.from_frame(league(), **COLUMNS), order_effect=True, draws=250
    )
    return rd.load(fit.save(tmp_path_factory.mktemp("fits") / "fit.nc"))


def test_a_forecast_is_predict_at_each_rows_date_and_ground(fit):
    fixtures = pd.DataFrame(
        {"guest": [1, 1, 0], "host": [0, 0, 2], "level": [True, False, False], "note": "kept"},
        [7, 3, 7],
    ).assign(on=["2011-01-01", "2030-01-01", "2017-05-05"])
    table = fit.forecast(fixtures)
    assert table.drop(columns=OUTCOMES).equals(fixtures)
    for row in table.itertuples():
        then = fit.at(row.on).predict(row.host, row.guest, neutral=row.level)
        assert [row.win, row.loss, row.tie] == pytest.approx(then.tolist(), abs=1e-6)
    assert table["win"].iloc[0] < 0.2
    now = fit.forecast(pd.DataFrame({"a": ["0"], "b": ["1"]}))
    assert now[OUTCOMES].iloc[0].tolist() == pytest.approx(
        fit.predict(0, 1, neutral=False).tolist()
    )


def test_fixtures_may_name_and_write_their_columns_otherwise(fit, write):
    usual = write("host,guest,level,on\n0,1,true,2030-07-25\n0,1,false,2011-07-26\n")
    text = "a,b,Neutral venue,kickoff,tv\n0.0,1,TRUE,25/07/2030,x\n0.0,1,FALSE,26/07/2011,y\n"
    table = fit.forecast(write(text, "other.csv"))
    assert table[OUTCOMES].equals(fit.forecast(usual)[OUTCOMES])
    assert "Not used: 'tv'" in table.attrs["notes"][0]


def test_a_fixture_may_spell_an_item_in_another_case_or_encoding(write):
    votes = rd.Comparisons.from_frame(pd.DataFrame({"winner": ["Zoë"] * 9, "loser": "Al"}))
    fit = rd.bradley_terry(votes, method="laplace")
    for content, reading in (
        ("a,b\nZoe\u0308,AL\n", {}),
        (b"a,b\nZo\xeb,al\n", {"encoding": "latin-1"}),
    ):
        table = fit.forecast(write(content), **reading)
        assert table["win"].item() == pytest.approx(fit.win_probability("Zoë", "Al"))


def test_forecasts_of_the_votes_themselves_are_calibrated_and_use_covariates():
    frame = plain_votes(0, n_votes=6000, n_covariates=2)[0]
    fit = rd.bradley_terry(rd.Comparisons.from_frame(frame, covariates=["x0", "x1"]), draws=50)
    table = fit.forecast(frame.drop(columns="outcome"))
    miss = (frame["outcome"] == "a") - table["win"]
    for part in (table["win"] > 0.7, frame["x1"] > 0.5):
        assert abs(miss[part].mean()) < 4 * miss[part].sem()


def test_a_new_item_is_named_and_has_the_prior_or_is_like_earlier_newcomers(fit):
    with pytest.warns(rd.RankdepthWarning, match="no votes: 'new'"):
        table = fit.forecast(pd.DataFrame({"a": ["new", "new"], "b": [1, 4], "level": True}))
    assert 0.1 < table["win"][0] < table["win"][1] < 0.7
    with pytest.raises(rd.InputError, match="The votes have '0'"):
        fit.forecast(pd.DataFrame({"a": ["p"], "b": ["q"]}))
    # Items enter one by one, and meet those of their own level.
    rng, strength = np.random.default_rng(0), np.linspace(3, -3, 80)
    entry, (a, b) = rng.random(80) - 0.3, random_pairs(80, 60_000, rng)
    day = np.linspace(0, 1, 60_000)
    frame = decided(a, b, strength[a] - strength[b], rng, time=day)
    frame = frame[(abs(a - b) < 15) & (day > np.maximum(entry[a], entry[b]))]
    ladder = rd.bradley_terry(
        rd.Comparisons.from_frame(frame, time="time"), method="laplace", drift=False, draws=50
    )
    with pytest.warns(rd.RankdepthWarning):
        table = ladder.forecast(pd.DataFrame({"a": "new", "b": [10, 70]}))
    assert table["win"].between(0.35, 0.65).all()


@pytest.mark.parametrize(
    ("fixtures", "said"),
    [
        ({"p": [0], "q": [1]}, "'host' against 'guest', as in the votes"),
        ({"host": [0], "guest": [1], "on": ["soon"]}, "row 0.*not a date"),
        ({"host": [0], "guest": [1], "on": [None]}, "has no date"),
        ({"host": [0], "guest": [1], "x": [np.nan]}, "missing"),
    ],
)
def test_bad_fixtures_name_their_cause(fit, fixtures, said):
    with pytest.raises(rd.InputError, match=said):
        fit.forecast(pd.DataFrame(fixtures))


def test_anchored_intervals_are_those_of_the_gap_to_the_anchor(fit):
    table, strength = fit.anchored(3, 1000), fit.data["posterior"]["strength"]
    assert table.loc[3, ["rating", "low", "high"]].tolist() == [1000] * 3
    assert table["rating"].to_dict() == pytest.approx(
        (fit.ratings - fit.ratings[3] + 1000).to_dict()
    )
    gap = (strength.sel(item=1) - strength.sel(item=3)) * fit.ratings[1] / fit.strength[1]
    assert table.at[1, "low"] == pytest.approx(1000 + float(gap.quantile(0.05)))
    with pytest.raises(rd.InputError, match="No item 'x'"):
        fit.anchored("x", 1000)


def test_the_command_forecasts_and_anchors(cli, write, fit):
    fixtures = write("host;guest;on\n0;1;2030-01-01\n", "fixtures.csv")
    flags = [word for key, name in COLUMNS.items() for word in (f"--{key}", name)]
    flags += ["--order-effect", "--draws", 250, "--method", "bayes", "--json"]
    votes = write(league().to_csv(index=False))
    found = json.loads(
        cli("rate", votes, *flags, "--forecast", fixtures, "--anchor", "3=1000").stdout
    )
    assert found["forecast"][0]["win"] == pytest.approx(fit.forecast(fixtures)["win"].item())
    assert [row["rating"] for row in found["anchored"]] == pytest.approx(
        fit.anchored(3, 1000)["rating"].tolist()
    )


def test_one_set_of_items_is_behind_the_headline_the_figure_the_table_and_tau(fit):
    table, share = fit.summary(), show_share(fit.summary()["p_best"].iloc[0])
    assert fit.ratings.index[0] == table.index[-1] == 5
    assert table["rank"].tolist() == [1, 2, 3, 4, 5, 1]
    assert table["p_best"].sum() == pytest.approx(1)
    assert f"of 5 items, and its probability of truly being best is {share}" in fit.answer
    assert f"of 5 (probability of being best: {share})" in fit.plot().get_suptitle()
    assert fit.rank_probabilities().shape == (5, 5)
    both = rd.compare(rd.elo(fit.votes, k=20, runs=5), fit, folds=0)
    assert sorted(both.table["elo_rank"]) == sorted(both.table["rank"]) == [1, 2, 3, 4, 5]


@pytest.mark.slow
def test_the_baboons_are_compared_without_the_retired(data):
    votes = rd.read_comparisons(data / "baboons.csv")
    assert rd.compare(rd.elo(votes, runs=5), rd.bradley_terry(votes), folds=0).tau > 0.6


@pytest.mark.slow
def test_a_covariate_of_pure_noise_changes_no_rank():
    for seed in range(10):
        frame = plain_votes(seed, 60, 4000, 0.3)[0]
        frame["x"] = np.random.default_rng(seed + 99).normal(size=4000)
        fit = rd.bradley_terry(rd.Comparisons.from_frame(frame, covariates="x"), draws=200)
        assert "changes no rank" in fit.details
