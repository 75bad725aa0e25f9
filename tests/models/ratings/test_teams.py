"""Teams of any size, for Bradley–Terry and for Elo."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import NUTS, within_binomial_error
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from vote_designs import team_games

import rankdepth as rd

SIDES = {"winner": ["w1", "w2"], "loser": ["l1", "l2"]}


def won(*games):
    return pd.DataFrame(
        [[*a.ljust(2), *b.ljust(2)] for a, b in games], columns=[*SIDES["winner"], *SIDES["loser"]]
    ).replace(" ", None)


def test_the_maximum_likelihood_is_that_of_a_logistic_regression():
    frame = team_games(1, 8, 400, (1, 2, 3), extra=0.8)[0]
    fit = rd.bradley_terry(rd.Comparisons.from_frame(frame), method="mle")
    count = {s: [frame.filter(regex=f"^{s}").eq(i).sum(axis=1) for i in range(8)] for s in "ab"}
    x = np.where(frame["outcome"] == "a", 1, -1) * np.subtract(count["a"], count["b"])
    worth = minimize(lambda own: -log_expit(own @ x).sum(), np.zeros(8)).x
    assert fit.strength.sort_index().tolist() == pytest.approx(worth - worth.mean(), abs=1e-4)
    assert fit.effects().at["extra_member", "estimate"] == pytest.approx(worth.mean(), abs=1e-4)
    assert fit.win_probability((0, 1), 2) == pytest.approx(
        expit(worth[:2].sum() - worth[2]), abs=0.015
    )


@pytest.mark.calibration
@pytest.mark.parametrize("sizes", [(2,), (2, 3, 5)])
def test_the_players_intervals_cover(sizes):
    hits = 0
    for seed in range(25):
        frame, truth = team_games(seed, sizes=sizes, extra=0.5)
        draws = rd.bradley_terry(rd.Comparisons.from_frame(frame), draws=250)._draws
        low, high = np.quantile(draws, [0.05, 0.95], axis=0)
        hits += np.sum((low < truth) & (truth < high))
    assert within_binomial_error(hits, 25 * 16, 0.9)


@pytest.mark.slow
def test_nuts_agrees_and_a_saved_fit_keeps_its_teams(tmp_path):
    votes = rd.Comparisons.from_frame(team_games(2, sizes=(1, 2), extra=0.5)[0])
    quick, slow = rd.bradley_terry(votes), rd.bradley_terry(votes, **NUTS)
    slow = rd.load(slow.save(tmp_path / "fit.nc"))
    assert np.array_equal(slow.votes.a, votes.a)
    assert (quick.strength - slow.strength).abs().max() < 0.15 * slow._draws.std(axis=0).min()
    assert quick.win_probability((0, 1), 2) == pytest.approx(
        slow.win_probability((0, 1), 2), abs=0.01
    )
    assert "misfit" not in "".join(slow.predictive_check()["verdict"])


@pytest.mark.slow
def test_drift_is_found_in_teams_and_only_where_it_is():
    early, late = (team_games(seed, 10, 1200) for seed in (3, 4))
    frame = pd.concat([early[0], late[0]]).assign(date=pd.date_range("2010", periods=2400))
    fit = rd.bradley_terry(rd.Comparisons.from_frame(frame))
    assert fit.settings["drift"]
    assert np.corrcoef(fit.strength.sort_index(), late[1])[0, 1] > 0.8
    assert not rd.bradley_terry(rd.Comparisons.from_frame(frame[:1200])).settings["drift"]


def test_elo_gives_each_player_the_change_of_the_sides_mean():
    votes = rd.Comparisons.from_frame(
        won(("pq", "rs"), ("pr", "q")).assign(t=[1, 2]), **SIDES, time="t"
    )
    elo, change = rd.elo(votes, runs=1), 100 / (1 + 10 ** (-50 / 400))
    expected = {"p": 50 + change, "q": 50 - change, "r": change - 50, "s": -50}
    assert elo.ratings.to_dict() == pytest.approx(expected)
    assert elo.ratings_at(2).to_dict() == pytest.approx(expected)
    assert elo.trajectory().iloc[1].to_dict() == {"p": 50, "q": 50, "r": -50, "s": -50}


@pytest.mark.slow
def test_elo_is_set_beside_the_players_on_their_scale():
    votes = rd.Comparisons.from_frame(team_games(5, 8, 6000)[0])
    both = rd.compare(rd.elo(votes, k=10, runs=300), rd.bradley_terry(votes))
    assert both.table["elo_rating"].tolist() == pytest.approx(both.table["rating"], abs=6)
    assert np.ptp(both.log_loss["log_loss"].drop("one Elo run")) < 0.002


@pytest.mark.slow
@given(st.lists(st.permutations("pqrs"), min_size=1, max_size=6), st.booleans())
def test_a_team_is_the_same_in_any_order_or_in_one_cell(orders, lone):
    teams = [("".join(x[:2]), "".join(x[2 : 4 - lone])) for x in orders]
    frame = won(*teams)
    cells = pd.DataFrame([[list(a), tuple(b)] for a, b in teams], columns=["winner", "loser"])
    first = rd.Comparisons.from_frame(frame, **SIDES)
    assert ["".join(first.items[own]) for own in first.a] == ["".join(sorted(a)) for a, _ in teams]
    for other in (
        rd.Comparisons.from_frame(frame, winner=["w2", "w1"], loser=["l2", "l1"]),
        rd.Comparisons.from_frame(cells),
    ):
        assert other.to_dataset().equals(first.to_dataset())


@pytest.mark.parametrize(
    "text",
    [
        "winner1,winner2,loser1,loser2\n1,2.0,3,\n2,,1,3.0\n",
        "winner1,winner2,loser1,loser2\n1,2,3,n/a\n2,—,1,3\n",
        "Winner,Winner 2,Loser,Loser 2\n1,2,3,none\n2,,1,3\n",
    ],
)
def test_teams_are_read_as_people_save_them(write, text):
    votes = rd.read_comparisons(write(text))
    assert (list(votes.items), votes.a.tolist()) == (["1", "2", "3"], [[0, 1], [1, -1]])


def test_bad_teams_name_their_cause(write):
    head = "winner1,winner2,loser1,loser2\np,q,r,NA\nq,r,p,\n"
    assert list(rd.read_comparisons(write(head)).items) == [*"pqr"]
    with pytest.raises(rd.InputError, match=r"line 4.*'p' is in this team twice"):
        rd.read_comparisons(write(head + "p,p,q,r\n"))
    with pytest.raises(rd.InputError, match=r"line 4.*'loser1'.*empty"):
        rd.read_comparisons(write(head + "p,q,,\n"))
    even = rd.bradley_terry(rd.Comparisons.from_frame(team_games(0)[0]))
    with pytest.raises(rd.InputError, match="differ in size"):
        even.predict((0, 1), 2)
    with pytest.raises(rd.InputError, match="each once"):
        even.predict((0, 0), (1, 2))
    partners = rd.Comparisons.from_frame(won(("pq", "rs"), ("rs", "pq")), **SIDES)
    with pytest.raises(rd.InputError, match="always in one team"):
        rd.bradley_terry(partners, method="mle")


def test_the_command_takes_a_flag_for_each_member(cli, write):
    frame = team_games(0, 6, 300)[0].set_axis([*"pqrs", "outcome"], axis=1)
    flags = [
        "--a",
        "p",
        "--a",
        "q",
        "--b",
        "r",
        "--b",
        "s",
        "--json",
        "--folds",
        "2",
        "--runs",
        "5",
    ]
    found = json.loads(cli("rate", write(frame.to_csv(index=False)), *flags).stdout)
    fit = rd.bradley_terry(rd.Comparisons.from_frame(frame, a=["p", "q"], b=["r", "s"]))
    assert list(found["bayes"]["ratings"].values()) == pytest.approx(fit.ratings.tolist())


@pytest.mark.calibration
@pytest.mark.filterwarnings("ignore:.*of the fixtures had no votes")
def test_next_years_doubles_are_predicted_better_than_by_trueskill_through_time(data):
    frame, wins = pd.read_csv(data / "doubles.csv"), []
    for year in ("2008", "2009", "2010"):
        fit = rd.bradley_terry(rd.Comparisons.from_frame(frame[frame["date"] < year]))
        wins += list(fit.forecast(frame[frame["date"].str.startswith(year)])["win"])
    assert len(wins) == 3826
    assert -np.log(wins).mean() < 0.6546
