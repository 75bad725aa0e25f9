"""Two sets of votes on the same items."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import within_binomial_error
from vote_designs import judges_of_prompts, own_orders, two_judges

import rankdepth as rd

MOVES = (1, 4, 17)


def fits(frames):
    return [
        rd.bradley_terry(rd.Comparisons.from_frame(x), method="laplace", draws=250) for x in frames
    ]


def together(frames):
    votes = rd.Comparisons.from_frame(pd.concat(frames), group="kind")
    return rd.bradley_terry(votes, varies_by="group", draws=250)


@pytest.mark.calibration
@pytest.mark.parametrize("n_votes", [600, 40_000])
def test_a_judge_that_is_only_more_decisive_differs_on_nothing(n_votes):
    moved = differ = uncovered = 0
    for seed in range(20):
        frames = two_judges(seed, n_votes=n_votes)[0]
        moved += bool(rd.compare(*fits(frames)).moved)
        table = together(frames).group_difference("people", "model")
        differ += table["moved"].any()
        uncovered += ((table["low"] > 0) | (table["high"] < 0)).any()
    assert moved <= 2
    assert differ <= 2
    assert uncovered <= 4


@pytest.mark.parametrize("n_items", [2, 3])
def test_so_it_is_with_very_few_items(n_items):
    table = together(two_judges(3, n_items=n_items)[0]).group_difference("people", "model")
    assert ((table["low"] < 0) & (table["high"] > 0)).all()


@pytest.mark.slow
def test_planted_moves_are_found_and_tau_is_covered():
    hits = exact = 0
    for seed in range(20):
        frames, tau = two_judges(seed, MOVES)
        both = rd.compare(*fits(frames))
        low, high = both.tau_interval(0.9)
        hits, exact = (
            hits + (low - 1e-9 <= tau <= high + 1e-9),
            exact + (sorted(both.moved) == [*MOVES]),
        )
    assert within_binomial_error(hits, 20, 0.9)
    assert exact >= 17
    table = together(frames).group_difference("people", "model")
    assert sorted(table.query("moved").index) == [*MOVES]


@pytest.mark.calibration
def test_the_luck_of_shared_prompts_is_no_agreement():
    misses = pd.Series(
        [rd.compare(*fits(x)).tau - tau for x, tau in map(judges_of_prompts, range(12))]
    )
    assert abs(misses.mean()) < 3 * misses.sem()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::rankdepth.RankdepthWarning")
def test_few_votes_leave_tau_open_and_opposite_ones_make_it_negative():
    few = [rd.compare(*fits(two_judges(seed, n_votes=30, decisive=1)[0])) for seed in range(5)]
    assert np.mean([np.ptp(both.tau_interval()) for both in few]) > 0.8
    opposed = rd.compare(*fits(two_judges(0, decisive=-1)[0]))
    assert opposed.tau < -0.8
    assert {0, 19} <= set(opposed.moved)


def test_the_order_of_the_two_and_items_that_one_lacks_change_nothing_else(tmp_path):
    people, model = two_judges(1, MOVES)[0]
    first, second = fits([people, model.query("a != 0 and b != 0").astype({"a": str, "b": str})])
    both, swapped = (
        rd.compare(first, second, names=["people", "$judge$"]),
        rd.compare(second, first),
    )
    assert sorted(map(str, both.moved)) == sorted(swapped.moved)
    assert both.tau == pytest.approx(swapped.tau, abs=0.02)
    again = rd.load(both.save(tmp_path / "both.nc"))
    assert again.answer == both.answer
    assert "leaves out 1 item" in again.answer
    assert {text.get_text() for text in again.plot().axes[0].texts} == set(swapped.moved)
    assert "no evidence" in rd.compare(first, first).statement
    with pytest.raises(rd.InputError, match="0 items in common"):
        rd.compare(first, *fits([people.assign(a=people["a"] + 50, b=people["b"] + 50)]))


@pytest.mark.slow
@pytest.mark.usefixtures("blank_images")
def test_show_and_group_give_the_same_comparison(cli, write, tmp_path):
    frames = two_judges(2, MOVES)[0]
    paths = [fit.save(tmp_path / f"{i}.nc") for i, fit in enumerate(fits(frames))]
    shown = json.loads(cli("show", *paths, "--json").stdout)["two_sets"]
    votes, flags = write(pd.concat(frames).to_csv(index=False)), ["--runs", 20, "--folds", 0]
    found = json.loads(
        cli("rate", votes, "--group", "kind", *flags, "--json", "--out", tmp_path / "out").stdout
    )
    assert sorted(map(int, found["two_sets"]["moved"])) == sorted(shown["moved"]) == [*MOVES]
    assert found["two_sets"]["tau"] == pytest.approx(shown["tau"], abs=0.02)
    assert (tmp_path / "out/two_sets_figure.png").exists()
    elo = rd.elo(rd.read_comparisons(write(frames[1].to_csv(index=False), "one.csv")), runs=20)
    scaled = {row["item"]: row["model"] for row in found["groups_scaled_elo"]}
    assert scaled == pytest.approx(elo.scaled.to_dict())
    assert found["groups_consistency"][1]["weighted_consistency"] == pytest.approx(
        elo.weighted_consistency
    )


@pytest.mark.slow
def test_a_groups_ratings_have_one_scale_within_the_fit_and_apart():
    parts = [own_orders(1.2, seed, n_raters=150)[0].assign(kind=seed) for seed in (0, 1)]
    frame = pd.concat(parts).eval("rater = rater + 1000 * kind")
    votes = rd.Comparisons.from_frame(frame, group="kind")
    within = rd.bradley_terry(votes, varies_by=["rater", "group"]).group_ratings()["rating"]
    apart = rd.ratings_by_group(votes)
    assert within[0].std() == pytest.approx(apart[0].std(), rel=0.08)
    # A group that never saw the best items does not rate the rest higher for it.
    fewer = rd.Comparisons.from_frame(frame.query("kind == 0 or a > 1"), group="kind")
    table = rd.ratings_by_group(fewer).dropna()
    assert table[0].mean() == pytest.approx(table[1].mean())


@pytest.mark.filterwarnings("ignore::rankdepth.RankdepthWarning")
def test_empty_and_stray_groups_leave_the_comparison_of_the_real_ones(cli, write):
    frame = pd.concat(two_judges(2, MOVES)[0], ignore_index=True)
    frame["rater"] = frame.index // 100
    frame.loc[:40, "kind"], frame.loc[100:199, "kind"] = None, "People"
    flags = "--group", "kind", "--method", "bayes", "--fit", "laplace", "--json"
    found = json.loads(cli("rate", write(frame.to_csv(index=False)), *flags).stdout)
    assert found["two_sets"]["settings"]["names"] == ["'people'", "'model'"]
    assert set(found["groups"][0]) == {"item", "people", "People", "model"}
    assert "group" not in found["bayes"]["settings"]["varies_by"]
    assert any("different groups: 'people', 'People'" in each for each in found["warnings"])
