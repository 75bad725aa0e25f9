import numpy as np
import pandas as pd
import pytest
from helpers import calibrated, doubts_allowed
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rankdepth as rd
from rankdepth.classical.elo.runs import _shuffle

contests = st.lists(
    st.tuples(st.sampled_from("pqr"), st.sampled_from("xyz"), st.sampled_from([0, 0.5, 1])),
    min_size=1,
    max_size=30,
)


def votes_of(rows):
    return rd.Comparisons.from_frame(pd.DataFrame(rows, columns=["a", "b", "outcome"]))


@pytest.fixture(scope="module")
def physical(data):
    return rd.read_comparisons(data / "physical.csv")


@pytest.fixture(scope="module")
def survey():
    return rd.simulate.survey(10, 30, 30, tie=0.3, random_seed=1).data


@pytest.mark.slow
@given(contests, st.sampled_from(["logistic", "normal"]))
def test_one_run_follows_the_equations_and_conserves_points(rows, curve):
    expected = dict.fromkeys([name for row in rows for name in row[:2]], 1000.0)
    for a, b, score in rows:
        gap = expected[a] - expected[b]
        change = 32 * (
            score
            - (
                stats.norm.cdf(gap / 200 / 2**0.5)
                if curve == "normal"
                else 1 / (1 + 10 ** (-gap / 400))
            )
        )
        expected[a], expected[b] = expected[a] + change, expected[b] - change
    with doubts_allowed():
        one, many = (
            rd.elo(votes_of(rows), k=32, runs=runs, start=1000, curve=curve) for runs in (1, 5)
        )
    assert one.ratings.to_dict() == pytest.approx(expected)
    assert many.trajectory().iloc[-1].to_dict() == pytest.approx(expected)
    assert many.ratings.mean() == pytest.approx(1000)


def test_the_chain_of_elochoice():
    chain = votes_of([(a, b, 1) for a, b in zip("pqrst", "qrstu", strict=True)])
    ratings = rd.elo(chain, runs=1, rounding=True).ratings
    assert ratings.sort_index().tolist() == [50, 7, 1, 0, 0, -58]


def test_the_given_order_reproduces_elochoice(physical, reference):
    expected = pd.read_csv(reference / "elo_physical.csv", index_col="item")
    logistic, normal = (
        rd.elo(physical, runs=1, rounding=True, curve=c) for c in ("logistic", "normal")
    )
    assert logistic.ratings.to_dict() == expected["given_order"].to_dict()
    assert normal.ratings.to_dict() == expected["given_order_normal"].to_dict()
    assert logistic.consistency == pytest.approx(0.769163189, abs=1e-9)
    assert logistic.weighted_consistency == pytest.approx(0.865398984, abs=1e-9)


def test_mean_elo_reproduces_elochoice(physical, reference):
    expected = pd.read_csv(reference / "elo_physical.csv", index_col="item")
    result = rd.elo(physical, runs=2000, rounding=True)
    table, sd = result.summary().loc[expected.index], expected["sd_of_2000"]
    assert np.all((table["rating"] - expected["mean_of_2000"]).abs() < 4.5 * sd * np.sqrt(2 / 2000))
    assert np.all((table["order_sd"] - sd).abs() < 4.5 * sd / np.sqrt(2000))
    for name, value in (("consistency", 0.7661), ("weighted_consistency", 0.8643)):
        error = float(result.data["runs"][name].std()) * np.sqrt(2 / 2000)
        assert getattr(result, name) == pytest.approx(value, abs=4 * error + 5e-5)


@pytest.mark.slow
def test_rater_progression_reproduces_elochoice(physical, reference):
    expected = pd.read_csv(reference / "rater_progress_physical.csv")["weighted_consistency"]
    ours = rd.rater_progress(physical, runs=1, rounding=True).summary()["given_order"]
    assert ours.tolist() == pytest.approx(expected.tolist(), abs=1e-6)


@pytest.mark.slow
def test_the_plateau_is_where_the_mean_settles(survey):
    progress = rd.rater_progress(survey, tolerance=0.03)
    gaps = (progress.summary()["mean"] - progress.summary()["mean"].iloc[-1]).abs()
    assert gaps.loc[progress.plateau :].max() <= 0.03 < gaps.loc[progress.plateau - 1]
    assert rd.rater_progress(survey, tolerance=1e-6).plateau is None


@pytest.mark.calibration
def test_the_plateau_hardly_depends_on_the_seed(data):
    votes = rd.read_comparisons(data / "cems.csv", a="school1", b="school2")
    found = [rd.rater_progress(votes, runs=1, orders=1, random_seed=s).plateau for s in range(4)]
    assert max(found) <= 1.3 * min(found)


@pytest.mark.parametrize("n", [4, 40_000])
def test_shuffles_are_uniform(n):
    order, places = np.empty(n, np.int64), []
    for seed in range(1, 801):
        _shuffle(np.arange(n), order, seed)
        places.append(order[0] * 4 // n * 4 + order[-1] * 4 // n)
    counts = np.bincount(places, minlength=16)
    assert np.array_equal(np.sort(order), np.arange(n))
    assert stats.chisquare(counts[counts > 0]).pvalue > 1e-4
    assert np.sum(counts > 0) == (12 if n == 4 else 16)


def test_a_seed_gives_one_result_on_any_number_of_threads(survey):
    with rd.arrays.one_thread():
        single = rd.elo(survey, runs=100, n_bootstrap=4)
    assert single.data.equals(rd.elo(survey, runs=100, n_bootstrap=4).data)
    assert not single.ratings.equals(rd.elo(survey, runs=100, random_seed=1).ratings)


def test_counts_have_no_order():
    frame = pd.DataFrame({"a": ["x", "y"], "b": ["y", "z"], "wins_a": [50, 50], "wins_b": [50, 50]})
    first, second = (
        rd.elo(rd.Comparisons.from_frame(rows), k=20, runs=1) for rows in (frame, frame[::-1])
    )
    assert first.ratings.equals(second.ratings)
    assert first.ratings.abs().max() < 120
    assert first.trajectory().iloc[-1].to_dict() == first.ratings.to_dict()


@pytest.mark.slow
@pytest.mark.parametrize("resample", ["raters", *calibrated("votes")])
def test_bootstrap_intervals_match_the_spread_over_new_surveys(resample):
    def survey(seed):
        wins = np.random.default_rng(seed).random(400) < 0.7
        return rd.Comparisons.from_frame(
            pd.DataFrame({"a": "x", "b": "y", "outcome": wins * 1, "rater": np.arange(400) // 4})
        )

    spread = np.std([rd.elo(survey(seed), runs=100).ratings["x"] for seed in range(100)])
    result = rd.elo(survey(0), runs=100, n_bootstrap=200, resample=resample)
    low, high = result.interval().loc["x"]
    assert high - low == pytest.approx(3.92 * spread, rel=0.4)
    assert result.width_by_runs()["mean_width"].is_monotonic_decreasing


def test_start_values_scaling_and_ties():
    result = rd.elo(votes_of([("x", "y", 0.5)]), runs=1, start={"x": 400, "y": 0})
    assert result.ratings["x"] == pytest.approx(400 + 100 * (0.5 - 10 / 11))
    assert result.scaled.tolist() == [1, 0]
    assert np.isnan(result.consistency)
    with pytest.raises(rd.InputError, match="no value for 'y'"):
        rd.elo(votes_of([("x", "y", 1)]), start={"x": 0})


def counted_votes(rarest):
    """Five items with 60,000 votes, and a weak one with a few of its own."""
    pairs = [(a, b, 3000 + 300 * (b - a), 3000 - 300 * (b - a)) for b in range(5) for a in range(b)]
    rows = [*pairs, (0, 5, rarest - rarest // 10, rarest // 10)]
    return rd.Comparisons.from_frame(pd.DataFrame(rows, columns=["a", "b", "wins_a", "wins_b"]))


@pytest.mark.slow
@pytest.mark.parametrize(("rarest", "k"), [(2000, 100), (3000, 30)])
def test_laps_of_one_order_end_as_whole_orders_do(rarest, k):
    votes = counted_votes(rarest)
    in_laps, whole = rd.elo(votes, k=k, runs=2000), rd.elo(votes, k=k, runs=300, random_seed=1)
    assert in_laps.settings["laps"] > 1
    assert "laps" not in whole.settings
    for name in ("rating", "consistency"):
        ours, theirs = (each.group("runs")[name] for each in (in_laps, whole))
        error = np.sqrt(ours.var("run") / 2000 + theirs.var("run") / 300)
        assert np.all(np.abs(ours.mean("run") - theirs.mean("run")) < 4 * error)
    ratio = in_laps.summary()["order_sd"] / whole.summary()["order_sd"]
    assert np.all(np.abs(ratio - 1) < 4 * np.sqrt(1 / 4000 + 1 / 600))


@pytest.mark.parametrize(("rarest", "k"), [(10, 100), (2000, 0.5)])
def test_an_order_stays_whole_where_elo_remembers_its_start(rarest, k):
    assert "laps" not in rd.elo(counted_votes(rarest), k=k, runs=400).settings
