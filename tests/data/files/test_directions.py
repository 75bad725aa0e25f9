"""Which end is best is settled by the evidence, or asked, in every layout."""

import numpy as np
import pandas as pd
import pytest
from helpers import asked
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import rankdepth as rd
from rankdepth.data.files.metrics import sense

RNG = np.random.default_rng(3)
GENES = [f"g{i}" for i in RNG.permutation(300)]
REAL = RNG.permutation(300) < 30
P = pd.DataFrame(norm.sf(RNG.normal(size=(300, 2)) + 6 * REAL[:, None]), GENES).rename_axis("gene")


def finds_the_real_items(lists):
    return set(lists.items[:20]) <= set(P.index[REAL])


def layouts(write, table, name):
    """The same two lists as a file each, and as a long table."""
    files = [write(table[i].rename(name).to_csv(), f"{i}.csv") for i in range(2)]
    long = table.rename(columns="rep{}".format).rename_axis(columns="list").stack().rename(name)
    return [files, [write(long.to_csv(), "long.csv")]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("P.Value", P),
        ("padj", P),
        ("P", P),
        ("x", P),
        ("ln_p", np.log(P)),
        ("x", np.log10(P)),
        ("LOG10P", -np.log10(P)),
        ("-log10(q)", -np.log10(P)),
        ("test_RMSE", 1 + P),
        ("lap time", 60 + P),
        ("neg_mean_squared_error", -1 - P),
        ("p_best", 1 - P),
        ("rank", P.rank()),
    ],
)
def test_a_name_or_the_values_settle_a_list(write, name, table):
    for paths in layouts(write, table, name):
        assert finds_the_real_items(rd.read_rankings(*paths, score=name))
    wide = table.rename(columns=lambda i: f"{name}_{'AB'[i]}")
    if name != "lap time":
        assert finds_the_real_items(rd.read_rankings(write(wide.to_csv())))
        assert finds_the_real_items(rd.Rankings.from_scores(wide))


def test_the_order_of_one_list_settles_its_like(write):
    table = (norm.ppf(P) * np.ones_like(P) + 0 * P).sort_values(0)
    for paths in [*layouts(write, table, "fit"), [write(table.add_prefix("run").to_csv())]]:
        lists = rd.read_rankings(*paths)
        assert finds_the_real_items(lists)
        assert lists.ranks.corr().iloc[0, 1] > 0.2
        assert "sorted from its lowest" in " ".join(lists.notes)


@pytest.mark.slow
@pytest.mark.parametrize(
    "table",
    [
        P.rank().set_axis(["u", "v"], axis=1),
        (P**40).set_axis(["u", "v"], axis=1),
        (1 + P).set_axis(["PTEN_loss", "wild"], axis=1),
        (1 + P).set_axis(["time_1", "time_2"], axis=1),
        (1 + P).set_axis(["distance_u", "distance_v"], axis=1),
    ],
)
def test_a_doubtful_direction_is_asked_and_each_answer_obeyed(write, table):
    path = write(table.to_csv())
    assert asked(rd.read_rankings, path) == ["--ascending", "--descending"]
    assert finds_the_real_items(rd.read_rankings(path, ascending=True))
    assert not finds_the_real_items(rd.read_rankings(path, ascending=False))


def test_files_sorted_in_opposite_ways_are_asked(write):
    paths = [
        write((5 * P[i]).sort_values(ascending=not i).rename("fit").to_csv(), f"{i}.csv")
        for i in range(2)
    ]
    assert asked(rd.read_rankings, *paths) == ["--ascending", "--descending"]


def test_all_groups_have_the_direction_that_any_shows(write):
    table = pd.concat({"rich": P[:200], "null": P[200:][~REAL[200:]]}, names=["cluster"])
    groups = rd.read_ranking_groups(write(table.add_prefix("u").to_csv()), group="cluster")
    assert all(own.scores.iloc[:, 0].is_monotonic_increasing for own in groups.values())


BOARD = pd.DataFrame(np.add.outer([0.1, 0.2, 0.3], np.arange(6) / 9), [*"uvw"]).add_prefix("d")
LONG = BOARD.rename_axis("model").rename_axis(columns="dataset").stack().reset_index(name="score")


def leader(scores):
    return scores.aggregate().index[0]


@pytest.mark.parametrize(
    ("metric", "best"),
    [
        *[(name, "u") for name in ("MASE", "word error rate", "InferenceTime", "val_loss", "x ↓")],
        *[(name, "w") for name in ("Top-1 acc", "mean reciprocal rank", "Brier skill", "value")],
    ],
)
def test_a_known_metric_needs_no_flag(metric, best):
    assert leader(rd.Scores.from_frame(LONG.assign(metric=metric))) == best
    assert leader(rd.Scores.from_frame(LONG.rename(columns={"score": metric}))) == best


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "name"),
    [
        (LONG.assign(metric="gizmo"), "table.csv"),
        (LONG.rename(columns={"score": "gizmo"}), "table.csv"),
        (BOARD.rename_axis("model").reset_index(), "error_analysis.csv"),
    ],
)
def test_an_unknown_metric_is_asked_with_flags_that_work(write, table, name):
    path = write(table.to_csv(index=False), name)
    with pytest.raises(rd.InputError) as caught:
        rd.read_scores(path)
    answers = [rd.read_scores(path, **each.options) for each in caught.value.finding.remedies]
    assert list(map(leader, answers)) == ["u", "w"]


def test_a_wide_table_of_losses_is_known_by_a_heading_or_by_its_name(write):
    assert leader(rd.read_scores(write(BOARD.to_csv(), "test_rmse.csv"))) == "u"
    assert leader(rd.read_scores(write(BOARD.add_suffix(" (WER)").to_csv()))) == "u"
    assert leader(rd.Scores.from_frame(LONG.assign(metric="RMSE"), lower_is_better=False)) == "w"


def test_names_that_only_look_like_losses_change_nothing(write):
    names = ["ADE20K", "MS COCO", "energy", "POS", "time series", "Places365"]
    assert (
        leader(rd.read_scores(write(BOARD.set_axis(names, axis=1).to_csv(), "ranking.csv"))) == "w"
    )
    for names in (["MS_1", "MS_2"], ["pos_1", "pos_2"], ["CER", "TER"]):
        assert finds_the_real_items(rd.Rankings.from_scores((2 - P).set_axis(names, axis=1)))


@pytest.mark.parametrize(
    ("names", "winner"),
    [("seconds_a seconds_b", "x"), ("FTHG FTAG", "y"), ("home_goals away_goals", "y")],
)
def test_the_names_of_two_scores_say_who_won(names, winner):
    a, b = names.split()
    frame = pd.DataFrame({"a": ["x"], "b": "y", a: 1, b: 2})
    assert rd.elo(rd.Comparisons.from_frame(frame, score_a=a, score_b=b)).ratings.index[0] == winner


def test_an_unknown_kind_of_score_in_votes_is_asked(write):
    path, names = write("a,b,gizmo_a,gizmo_b\nx,y,1,2\n"), {"score_a": "gizmo_a"}
    names["score_b"] = "gizmo_b"
    assert asked(rd.read_comparisons, path, **names) == ["--ascending", "--descending"]
    assert rd.read_comparisons(path, **names, ascending=True).counts.tolist() == [[1, 0, 0]]


@pytest.mark.parametrize(("name", "winner"), [("b_won", "y"), ("a_wins", "x"), ("result", "x")])
def test_a_heading_says_whose_win_a_one_is(name, winner):
    frame = pd.DataFrame({"a": "x", "b": "y", name: [1, 1, 1, 0]})
    assert rd.elo(rd.Comparisons.from_frame(frame, outcome=name)).ratings.index[0] == winner


def test_the_index_of_a_choice_is_asked(write):
    flags = asked(rd.read_comparisons, write("a,b,label\nx,y,0\nx,y,1\n"), outcome="label")
    assert flags == ["--outcomes 0=a --outcomes 1=b", "--outcomes 1=a --outcomes 0=b"]


def races(n=60):
    """Four of six items a race. The item "i0" is the best, and `merit` is each one's showing."""
    item = np.concatenate([RNG.permutation(6)[:4] for _ in range(n)])
    table = pd.DataFrame({"ballot": np.repeat(range(n), 4), "item": [f"i{i}" for i in item]})
    return table, pd.Series(RNG.normal(size=len(item)) - item)


def best_on_ballots(table, **options):
    return rd.elo(rd.Ballots.from_frame(table, **options), runs=20, k=16).ratings.index[0]


@pytest.mark.parametrize(("name", "sign"), [("points", 1), ("score", 1), ("finish_time", -1)])
def test_points_and_times_on_ballots(name, sign):
    table, merit = races()
    assert best_on_ballots(table.assign(**{name: 50 + sign * merit}), place=name) == "i0"


def test_ratings_that_are_no_places_are_asked(write):
    ratings = pd.DataFrame(RNG.integers(3, 11, (30, 3)), columns=[*"uvw"]).to_csv(index=False)
    assert asked(rd.read_ballots, write(ratings), items=[*"uvw"]) == ["--ascending", "--descending"]


@pytest.mark.parametrize("how", ["dense", "min", "unranked"])
def test_a_place_of_zero_is_read_by_how_its_items_do_elsewhere(how):
    table, merit = races()
    if how == "unranked":
        place = merit.groupby(table["ballot"]).rank(ascending=False) % 4
    else:
        place = merit.round().groupby(table["ballot"]).rank(ascending=False, method=how) - 1
    assert best_on_ballots(table.assign(place=place)) == "i0"


def test_a_place_of_zero_is_asked_where_nothing_tells(write):
    flags = asked(rd.read_ballots, write("u,v,w\n0,1,2\n1,0,2\n"), items=[*"uvw"])
    assert flags == ["--zero first", "--zero unranked"]


@given(st.text(max_size=30))
def test_any_name_has_a_sense(name):
    assert sense(name) in ("lowest", "highest", "unclear", "unknown", "unnamed")
    assert sense(f"{name} ↓") == "lowest"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "table"),
    [("WIS", 1 + P), ("QS95", 1 + P), ("docking_score", P - 9), ("time_saved", 1 + P)],
)
def test_a_lists_metric_that_is_not_known_is_asked(write, name, table):
    for paths in layouts(write, table, name):
        assert asked(rd.read_rankings, *paths) == ["--ascending", "--descending"]
        assert finds_the_real_items(rd.read_rankings(*paths, ascending=True))


def test_signed_effects_in_one_list_speak_for_its_like(write):
    for paths in layouts(write, pd.concat([0.5 - P[0], 2 - P[1]], axis=1), "WIS"):
        assert finds_the_real_items(rd.read_rankings(*paths))


@pytest.mark.parametrize("name", ["fold_enrichment", "marker_score", "TPM", "signalValue", "z"])
def test_a_size_of_effect_needs_no_flag(write, name):
    for paths in layouts(write, 9 - P, name):
        assert finds_the_real_items(rd.read_rankings(*paths))


@pytest.mark.parametrize("name", ["QS95", "error_reduction", "survival_time"])
def test_a_name_that_may_turn_a_loss_around_is_asked(name):
    with pytest.raises(rd.InputError, match="--higher-is-better"):
        rd.Scores.from_frame(LONG.rename(columns={"score": name}), score=name)


def test_a_column_of_metrics_settles_every_layout(write):
    long = (1 + P).rename_axis(columns="list").stack().reset_index(name="value")
    long = long.assign(metric="RMSE", list="rep" + long["list"].astype(str))
    assert finds_the_real_items(rd.read_rankings(write(long.to_csv(index=False))))
    votes = "a,b,metric,score_a,score_b\nx,y,RMSE,1,2\nx,y,{},0.9,0.8\n"
    assert rd.read_comparisons(write(votes.format("AUC"))).counts[:, 0].sum() == 2
    assert asked(rd.read_comparisons, write(votes.format("WIS"))) == ["--ascending", "--descending"]
    timed = "ballot,item,metric,value\n1,x,latency,52\n1,y,latency,71\n"
    ballots = rd.read_ballots(write(timed), place="value")
    assert ballots.items[ballots.item[0]] == "x"


def test_small_whole_numbers_need_not_be_places(write):
    ballots = rd.read_ballots(
        write("x_points,y_points,z_points\n3,2,1\n3,1,2\n"), items=[f"{x}_points" for x in "xyz"]
    )
    assert ballots.items[ballots.item[0]] == "x_points"
    kills = write("ballot,item,kills\n1,x,3\n1,y,1\n1,z,2\n")
    assert asked(rd.read_ballots, kills, place="kills") == ["--ascending", "--descending"]


@pytest.mark.parametrize("code", ["-99", "999", "-1"])
def test_a_code_for_no_answer_is_no_place(write, code):
    text = "x,y,z,w\n" + "1,{0},2,{0}\n2,1,{0},3\n1st,3rd choice,{0},2nd\n" * 2
    coded, blank = (
        rd.read_ballots(write(text.format(c)), items=[*"xyzw"], top_k=True) for c in (code, "")
    )
    assert coded.to_dataset().equals(blank.to_dataset())


def test_a_time_of_zero_does_not_win(write):
    rows = [f"{i},x,{50 + i}\n{i},y,{52 + i}\n{i},z,{(55 + i) * (i % 2)}\n" for i in range(4)]
    path = write("ballot,item,time\n" + "".join(rows))
    assert asked(rd.read_ballots, path, place="time") == ["--zero first", "--zero unranked"]
    ballots = rd.read_ballots(path, place="time", zero="unranked")
    assert list(ballots.items[ballots.item[:3]]) == [*"xyz"]
    duels = write("a,b,time_a,time_b\nx,y,50,52\nx,y,51,0\ny,x,54,53\n")
    with pytest.raises(rd.InputError, match=r"line 3.*no result"):
        rd.read_comparisons(duels, score_a="time_a", score_b="time_b")
