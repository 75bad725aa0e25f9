"""Formats with their own rules, lists that are cut off, and the advice of a refusal."""

import numpy as np
import pandas as pd
import pytest
from helpers import asked, doubts_allowed
from hypothesis import given
from hypothesis import strategies as st

import rankdepth as rd

RNG = np.random.default_rng(7)
LABELS = st.sampled_from(["x", "NA ", "007", 'é, "q"', "1e5"]).map(str.strip)


@pytest.mark.slow
@given(st.lists(st.tuples(LABELS, st.integers(0, 9), st.floats(-9, 9)), min_size=2, max_size=9))
def test_parquet_and_json_read_as_the_same_csv(tmp_path_factory, rows):
    frame = pd.DataFrame(rows, columns=["a", "wins_a", "lead"]).assign(b="y", wins_b=1)
    folder, found = tmp_path_factory.mktemp("formats"), []
    frame.to_csv(folder / "t.csv", index=False)
    frame.assign(nested=[[1]] * len(frame)).to_parquet(folder / "t.parquet")
    frame.round(6).to_json(folder / "t.json", orient="records", indent=1)
    for suffix in ("csv", "parquet", "json"):
        with doubts_allowed():
            try:
                found.append(rd.read_comparisons(folder / f"t.{suffix}", covariates="lead"))
            except rd.InputError:
                found.append(None)
    for votes in found[1:]:
        assert (votes is None) == (found[0] is None)
        if votes is not None:
            assert votes.items.equals(found[0].items)
            assert np.array_equal(votes.counts, found[0].counts)
            assert np.allclose(votes.covariates, found[0].covariates, atol=1e-6)


@pytest.mark.parametrize("name", ["gene", None])
def test_a_parquet_index_names_the_items(tmp_path, name):
    scores = pd.DataFrame({"u": [0.1, 2, np.nan, 1], "v": [3, 4.5, 1, 0]}, [*"pqrs"])
    scores.rename_axis(name).to_parquet(tmp_path / "t.parquet")
    assert list(rd.read_rankings(tmp_path / "t.parquet").items) == [*"qsp"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.parquet", "winner,loser", "not Parquet"),
        ("t.json", '[{"winner": "x"}, 3]', "entry 2"),
        ("t.json", '[{"winner": "x"', "line 1"),
        ("t.pgn", '[Event "?"]', "white, black, result"),
    ],
)
def test_a_file_that_is_not_read_says_why(write, name, text, cause):
    with pytest.raises(rd.InputError, match=cause):
        rd.read_comparisons(write(text, name))


@pytest.mark.parametrize("codes", [True, False])
def test_rows_of_labels_under_a_surveys_header(write, codes):
    answers = pd.DataFrame([RNG.permutation(3) + 1 for _ in range(8)], columns=["Q1", "Q2", "Q3"])
    labels = [[f"Rank these,\nbest first - {drink}" for drink in ("tea", "milk", "juice")]]
    labels += [[f'{{"ImportId":"QID{i}"}}' for i in range(3)]] if codes else []
    export = pd.concat([pd.DataFrame(labels, columns=answers.columns), answers])
    with pytest.warns(rd.RankdepthWarning, match="under the header"):
        ballots = rd.read_ballots(write(export.to_csv(index=False)), items=list(answers))
    assert np.array_equal(ballots.item, rd.Ballots.from_frame(answers, items=list(answers)).item)


def test_a_column_for_each_ballot(write):
    places = pd.DataFrame({f"judge{i}": RNG.permutation(5) + 1 for i in range(7)}, [*"uvwxy"])
    wanted = rd.Ballots.from_frame(places.T, items=[*"uvwxy"]).item
    for options in ({}, {"rows": "items"}):
        path = write(places.rename_axis("wine").to_csv())
        assert np.array_equal(rd.read_ballots(path, **options).item, wanted)


def runs(write, line, first="", suffix="txt"):
    paths = []
    for shift in (0, 3):
        rows = [line.format(q=q, d=i + shift, r=i, s=9 - i) for q in (1, 2) for i in range(8)]
        paths.append(write(first + "\n".join(rows), f"{shift}.{suffix}"))
    return paths


@pytest.mark.parametrize(
    ("line", "first"),
    [
        ("{q} Q0 d{d} {r} {s} tag", "# made by bm25\n"),
        ("{q}\t0\td{d}\t{r}\t{s}\ttag", ""),
        ("{q} iter d{d} 0 {s} tag more fields\n# a remark", "\ufeff"),
    ],
)
def test_runs_are_read_as_trec_eval_reads_them(write, line, first):
    paths = runs(write, line, first)
    assert asked(rd.read_ranking_groups, *paths) == ["--n-items N", "--n-items shared"]
    assert asked(rd.read_rankings, *paths, where="query=2")[0] == "--n-items N"
    one = rd.read_rankings(*paths, where="query=2", n_items=500)
    assert (one.n_ranked, one.partial, one.items[0]) == ((8, 8), True, "d0")
    assert list(rd.read_ranking_groups(*paths, n_items=500)) == ["1", "2"]


def test_lists_that_are_cut_off_are_asked_how_many_items_there_were():
    scores = pd.DataFrame(RNG.normal(size=(2000, 1)) + 0.3 * RNG.normal(size=(2000, 2)))
    tops = {f"top{i}": scores[i].nlargest(200).index for i in range(2)}
    with pytest.raises(rd.InputError, match=r"cut off.*--n-items N .n_items=N"):
        rd.Rankings.from_orders(tops)
    assert rd.Rankings.from_orders(tops, n_items="shared").n_items < 200
    # Weak items may go unmeasured, in lists that still reach a p of 1.
    p = scores.rank(pct=True, ascending=False).set_axis(["pvalue_a", "pvalue_b"], axis=1)
    assert rd.Rankings.from_scores(p.mask(RNG.random(p.shape) < 0.3 * p)).n_items > 1200
    # Items that are missing at random, as between two platforms, need no question.
    assert rd.Rankings.from_scores(scores.mask(RNG.random(scores.shape) < 0.1)).n_items > 1500


def test_advice_is_tried_before_it_is_offered(write):
    rows = [f"chr{i % 4},{RNG.random():.3f},probe{i}" for i in range(80)]
    paths = [write("\n".join(["name,tpm,probe", *rows]), f"{i}.csv") for i in range(2)]
    assert asked(rd.read_rankings, *paths, score="tpm") == ["--item probe"]
    # The column "flat" ties every item, so it ranks nothing.
    text = "gene,tpm,flat\nu,0.3,1\nv,2.5,1\nw,0.1,1\n"
    assert asked(rd.read_rankings, write(text, "a.csv"), write(text, "b.csv")) == ["--score tpm"]


def test_advice_answers_the_question_that_would_follow_it(write):
    text = "p1,p2,p3\n" + "x,y,\n" * 20 + "y,x,z\n" * 6 + "w,x,y\n" * 4
    flags = asked(rd.read_ballots, write(text))
    assert flags == ["--places p1,p2,p3 --top-k", "--places p1,p2,p3 --no-top-k"]


def test_a_stray_quote_that_swallows_rows_is_refused(write):
    with pytest.raises(rd.InputError, match="swallowed"):
        rd.read_comparisons(write('winner,loser\nx,y\nx,"y\nz,x\nz,y\ny,x"\nx,z\n'))


def test_text_that_is_named_xls_is_read(write):
    paths = [
        write("# made by a peak caller\nname\tscore\nx\t9\ny\t5\nz\t1\n", f"{i}.xls") for i in "ab"
    ]
    assert list(rd.read_rankings(*paths).items) == [*"xyz"]


@pytest.mark.parametrize(("values", "offered"), [((1, 2), False), ((-2, 3), True)])
def test_grades_are_offered_only_for_signed_numbers(write, values, offered):
    with pytest.raises(rd.InputError) as refusal:
        rd.read_comparisons(write("a,b,winner\nx,y,{}\ny,x,{}\n".format(*values)))
    assert ("--grade" in str(refusal.value)) == offered
