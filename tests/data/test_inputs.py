"""Rankings and Comparisons, built in Python."""

import numpy as np
import pandas as pd
import pytest
from helpers import doubts_allowed
from hypothesis import assume, given
from hypothesis import strategies as st

import rankdepth as rd


def outcomes(values, a="x", b="y", **options):
    votes = rd.Comparisons.from_frame(pd.DataFrame({"a": a, "b": b, "outcome": values}), **options)
    return (votes.counts @ [1, 0, 0.5]).tolist()


def test_orders_ranks_and_scores_agree():
    frame = pd.DataFrame({"a": [0.9, 0.2, -3.5], "b": [2.5, -8.0, 4.5]}, list("xyz"))
    expected = rd.Rankings.from_orders({"a": list("xyz"), "b": list("zxy")}).ranks
    assert rd.Rankings.from_scores(frame).ranks.equals(expected)
    assert rd.Rankings.from_scores(-frame, ascending=True).ranks.equals(expected)
    assert rd.Rankings.from_ranks(expected).ranks.equals(expected)
    assert rd.Rankings.from_scores(frame, absolute=True).items.tolist() == list("zxy")


def test_what_is_dropped_is_reported():
    a = pd.Series([5.5, 4, 3, 2, np.nan, 0, 9], list("pqrstuq"))
    lists = rd.Rankings.from_scores(
        {"a": a, "b": pd.Series([1.2, 2, 3, 4, 5], list("pqrst"))}, duplicates="best"
    )
    assert lists.items.tolist() == list("qprs")
    notes = " ".join(lists.notes)
    for words in (
        "1 missing score of 'a': 't'",
        "'a' repeats: 'q'",
        "1 item of 'a' that another list lacks: 'u'",
        "1 item of 'b'",
    ):
        assert words in notes


def test_a_tied_tail_is_unranked():
    lists = rd.Rankings.from_scores(pd.DataFrame({"a": [9, 7, 0, 0, 0], "b": [9, 9, 3, 0.5, 0]}))
    assert lists.n_ranked == (2, 4)
    assert lists.tied_share.tolist() == [0.6, 0.4]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("padj", [0.01, 0.2, 0.9, 0.5]),
        ("x", [1e-30, 1e-9, 0.3, 0.8]),
        ("x", [2, 1, 4, 3]),
        ("Rank", [5, 1, 40, 7]),
    ],
)
def test_low_is_good_in_one_column_only_is_asked(column, values):
    frame = pd.DataFrame({column: values, "other": [0.3, 0.1, 0.7, 0.5]})
    with pytest.raises(rd.InputError, match=f"{column}.+--ascending"):
        rd.Rankings.from_scores(frame)
    assert not rd.Rankings.from_scores(frame, ascending=True).warnings


def test_little_overlap_shows_labels_from_each_list():
    with pytest.raises(rd.InputError, match=r"share only 3 items: 'a' has 'p'.*'b' has 'u'"):
        rd.Rankings.from_orders({"a": list("pqrsxyz"), "b": list("uvwtxyz")})


@pytest.mark.parametrize(
    ("orders", "options", "message"),
    [
        ({"a": [], "b": [1, 2, 3]}, {}, "'a' is empty"),
        ({"a": [1, 2, 3]}, {}, "two or more"),
        ({"a": "xyz", "b": "zyx"}, {}, "sequence"),
        ({"a": {1, 2, 3}, "b": [1, 2, 3]}, {}, "sequence"),
        ({"a": [1, None, 3], "b": [1, 2, 3]}, {}, "empty"),
        ({"a": [1, 2, 3], "b": [4, 5, 6]}, {"n_items": 5}, "name 6 different"),
        ({"a": [1, 2, 3], "b": [4, 5, 6]}, {"n_items": 10**9}, "Too many items"),
        ({"a": ["x\0", "y", "z"], "b": ["x", "y", "z"]}, {}, "not text"),
        (7, {}, "Expected"),
    ],
)
def test_bad_orders_name_the_cause(orders, options, message):
    with pytest.raises(rd.InputError, match=message):
        rd.Rankings.from_orders(orders, **options)


@pytest.mark.slow
@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=8, max_size=30), st.randoms()
)
def test_row_order_and_labels_do_not_matter(rows, random):
    frame = pd.DataFrame(rows, dtype=float) - 0.25
    assume(((frame > frame.min()).sum() >= 2).all())
    shuffled = frame.sample(frac=1, random_state=random.randrange(1000)).rename(
        lambda i: f"n{random.random()}{i}"
    )
    with doubts_allowed():
        first, second = (
            rd.window_depth(rd.Rankings.from_scores(each), window=2) for each in (frame, shuffled)
        )
    assert first.theta.equals(second.theta)
    assert (first.k, first.p_noise) == (second.k, second.p_noise)
    assert np.array_equal(first.rankings.ahead, second.rankings.ahead)


@pytest.mark.parametrize(
    "values",
    [
        ["left", "right", "tie"],
        ["model_a", "model_b", "tie (bothbad)"],
        [1, 0, 0.5],
        ["1", "0.0", "0,5"],
        ["x", "y", "Draw"],
        ["A", " B", "TIE"],
        ["1-0", "0-1", "1/2-1/2"],
    ],
)
def test_outcomes_as_people_spell_them(values):
    assert outcomes(values) == [1, 0, 0.5]


def test_unknown_and_ambiguous_outcomes_are_never_guessed():
    with pytest.raises(
        rd.InputError, match="Unknown outcome 'skip', 'nan', first in the table, row 1"
    ):
        outcomes(["left", "skip", np.nan])
    assert outcomes(["left", "skip"], outcomes={"Skip": "tie"}) == [1, 0.5]
    with pytest.raises(rd.InputError, match="Unknown outcome '1', '0'"):
        outcomes([1, 2, 0], outcomes={2: "b"})
    with pytest.raises(rd.InputError, match="--outcome-is"):
        outcomes(["a", "a"], a=["a", "b"], b=["b", "a"])
    assert outcomes(["a", "a"], a=["a", "b"], b=["b", "a"], outcome_is="name") == [1, 0]
    assert outcomes(["a", "a", "c"], a=["a", "b", "a"], b=["b", "a", "c"]) == [1, 0, 0]


def test_every_layout_gives_the_same_votes():
    sides = {"p": list("xyx"), "q": list("yzz")}
    layouts = [
        ({"o": [1, 0, 0.5]}, {"a": "p", "b": "q", "outcome": "o"}),
        ({"s": [3, 0, 1], "t": [1, 2, 1]}, {"a": "p", "b": "q", "score_a": "s", "score_b": "t"}),
        (
            {"s": [1, 0, 0], "t": [0, 1, 0], "d": [0, 0, 1]},
            {"a": "p", "b": "q", "wins_a": "s", "wins_b": "t", "ties": "d"},
        ),
        (
            {"w": list("xzx"), "l": list("yyz"), "draw": [False, False, True]},
            {"winner": "w", "loser": "l"},
        ),
    ]
    votes = [
        rd.Comparisons.from_frame(pd.DataFrame(sides | more), **names) for more, names in layouts
    ]
    strengths = [rd.bradley_terry(each, method="laplace").strength for each in votes]
    assert all(each.equals(strengths[0]) for each in strengths)
    assert [each.ordered for each in votes] == [True, True, False, True]


def test_contests_with_oneself_are_dropped_and_time_sorts():
    frame = pd.DataFrame(
        {
            "winner": list("xwy"),
            "loser": list("ywx"),
            "day": ["02/01/2024", "03/01/2024", "31/12/2023"],
        }
    )
    with pytest.raises(rd.InputError, match="--time-format"):
        rd.Comparisons.from_frame(frame.head(2), time="day")
    votes = rd.Comparisons.from_frame(frame, time="day", time_format="%d/%m/%Y")
    assert votes.items[votes.a].tolist() == ["y", "x"]
    assert "Dropped 1 contest of an item with itself." in votes.notes


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"p": ["x"], "q": ["y"]}, {}, "Name --winner and --loser"),
        ({"p": ["x"], "q": ["y"]}, {"winner": "p", "loser": "z"}, "no column 'z'.*'p', 'q'"),
        ({"winner": ["x"], "loser": ["x"]}, {}, "no vote between"),
        ({"winner": ["x"], "loser": [None]}, {}, "row 0, column 'loser' is empty"),
        ({"a": ["x"], "b": ["y"], "wins_a": [-1], "wins_b": [2]}, {}, "not a count"),
        ({"a": ["x"], "b": ["y"], "wins_a": [1e12], "wins_b": [2]}, {}, "Too many votes"),
        ({"winner": ["x"], "loser": ["y"]}, {"raters": "z"}, "Unknown option 'raters'"),
    ],
)
def test_bad_votes_name_the_cause(columns, options, message):
    with pytest.raises(rd.InputError, match=message):
        rd.Comparisons.from_frame(pd.DataFrame(columns), **options)


def test_home_draw_away_and_dropped_outcomes():
    assert outcomes(list("HAD")) == [1, 0, 0.5]
    assert outcomes([True, False]) == [1, 0]
    assert outcomes(["x", "", "y"], outcomes={"": "drop"}) == [1, 0]
    assert outcomes([1.0, 3.0], a=[1, 2], b=[2, 3]) == [1, 0]
    with pytest.raises(rd.InputError, match="If 0 means that 'a' won"):
        rd.Comparisons.from_frame(pd.DataFrame({"a": "x", "b": "y", "winner": [0, 1]}))


def test_frames_and_arrays_as_pandas_and_numpy_make_them():
    ragged = pd.DataFrame({"a": [1, 2, 3, 4, 5], "b": [1, 2, 4, 3, None]})
    assert rd.Rankings.from_orders(ragged).items.tolist() == [1, 2, 3, 4]
    scores = np.array([[0.3, 9.5], [0.2, 7.5], [0.4, 8.5]])
    lists = rd.Rankings.from_scores(scores, ascending=[True, False])
    assert lists.ranks.sort_index().to_dict("list") == {"0": [2, 1, 3], "1": [1, 3, 2]}
    with pytest.raises(rd.InputError, match="ascending"):
        rd.Rankings.from_scores(scores, ascending="False")
    with pytest.raises(rd.InputError, match="from_ranks"):
        rd.Rankings.from_orders(ragged.set_axis(list("pqrst")))
    with pytest.warns(rd.RankdepthWarning, match="No item is in two"):
        rd.Rankings.from_orders([list("pqr"), list("xyz")], n_items=100)


def test_examples_of_a_mismatch_are_not_shared():
    with pytest.raises(rd.InputError, match="'a' has 'x', 'y'; 'b' has 'u', 'v'"):
        rd.Rankings.from_orders({"a": ["same", "x", "y"], "b": ["same", "u", "v"]})
