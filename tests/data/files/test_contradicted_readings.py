"""For each kind of guess, files whose own evidence contradicts it."""

import datetime
import gzip
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from helpers import asked, doubts_allowed

import rankdepth as rd

RNG = np.random.default_rng(0)
NAMES, VALUES = [f"g{i}" for i in range(30)], np.sort(RNG.normal(size=30)).round(3)
WIDE = pd.DataFrame(
    RNG.uniform(0.4, 0.9, (4, 3)).round(3), [*"pqrs"], ["arc", "math", "code"]
).rename_axis("model")


def warns(match):
    return pytest.warns(rd.RankdepthWarning, match=match)


def two(write, text, suffix="csv"):
    return [write(text, f"{name}.{suffix}") for name in "ab"]


# Roles from a heading


@pytest.mark.parametrize(
    "text",
    [
        "winner,loser,n\nx,y,12\nx,y,40\ny,x,12\n",
        "winner,loser,frequency\nx,y,440\ny,z,880\nz,x,220\n",
        "winner,loser,count,n\nx,y,2,9\ny,z,1,4\nz,x,5,7\n",
    ],
)
def test_a_count_that_may_be_something_else_is_asked(write, text):
    assert "--ignore" in asked(rd.read_comparisons, write(text))[-1]
    assert rd.read_comparisons(write("winner,loser,n\nx,y,12\ny,z,4\ny,x,1\n")).n_votes == 17


@pytest.mark.parametrize("form", ["{} (SD)", "stderr_{}", "{}.ci95", "{}_n"])
def test_a_companion_of_a_score_is_no_dataset(write, form):
    table = WIDE.join((WIDE / 30).round(4).rename(columns=form.format))
    long = table.rename_axis(columns="dataset").stack().rename("score")
    for each in (table, long):
        with warns("Left out"):
            assert list(rd.read_scores(write(each.to_csv())).datasets) == sorted(WIDE)


def test_a_second_column_that_fits_the_score_is_asked(write):
    long = (
        WIDE.rename_axis(columns="dataset").stack().to_frame("value").eval("accuracy = value / 2")
    )
    assert "--score accuracy" in " ".join(asked(rd.read_scores, write(long.to_csv())))


@pytest.mark.parametrize("first", [0, 1])
def test_a_shuffled_index_is_not_the_items(write, first):
    frame = pd.DataFrame(
        {"well": np.arange(30) * 7 + 500, "lfc": VALUES[::-1]}, RNG.permutation(30) + first
    )
    assert set(rd.read_rankings(*two(write, frame.to_csv())).items) == set(map(str, frame["well"]))
    paths = two(write, frame.set_axis(frame.index * 3).to_csv())
    assert asked(rd.read_rankings, *paths, score="lfc") == ["--item well", "--item 'column 1'"]
    wide = frame.assign(other=RNG.normal(size=30))
    assert rd.read_rankings(write(wide.to_csv())).names == ("lfc", "other")


def test_numbers_that_pandas_wrote_as_a_header_are_one(write):
    scores = pd.DataFrame(RNG.normal(size=(30, 2)))
    assert rd.read_rankings(write(scores.to_csv(index=False))).n_items == 30
    assert rd.read_rankings(*two(write, pd.Series(NAMES).to_csv(index=False))).n_items == 30
    named = pd.DataFrame(zip(NAMES, VALUES[::-1], strict=True))
    assert rd.read_rankings(*two(write, named.to_csv(index=False))).n_items == 30
    path = write("0,1,2\n5,7,3\n9,2,4\n3,8,8\n")
    assert asked(rd.read_rankings, path, layout="scores") == ["--header", "--no-header"]


# Directions


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"fit": VALUES}, {}),
        ({"fit": VALUES[(order := RNG.permutation(30))], "Rank": order + 1}, {}),
        ({"fit": -VALUES[order], "pos": order + 1}, {"ascending": True}),
        ({"rmsd": 5 + VALUES[order]}, {}),
        ({"-log10(p)": 5 + VALUES[order]}, {"ascending": True}),
    ],
)
def test_the_file_settles_a_direction_and_a_flag_overrules_it(write, columns, options):
    paths = two(write, pd.DataFrame({"gene": NAMES} | columns).to_csv(index=False))
    lists = rd.read_rankings(*paths, score=next(iter(columns)))
    with warns("--ascending") if options else nullcontext():
        told = rd.read_rankings(*paths, score=next(iter(columns)), ascending=bool(options))
    assert list(told.items) == list(lists.items[::-1])
    assert (
        f"{'highest' if options else 'lowest'} score counts as best" in rd.overlap(lists).statement
    )


def test_a_table_of_losses(write, cli):
    ranked = WIDE.assign(Rank=WIDE.mean(axis=1).rank())
    with doubts_allowed():
        assert rd.read_scores(write(ranked.to_csv())).cells["lower_is_better"].all()
    for word in ("all", "MAE"):
        assert (
            rd.read_scores(write(WIDE.to_csv()), lower_is_better=word)
            .cells["lower_is_better"]
            .all()
        )
    with pytest.raises(rd.InputError, match="'maht'"):
        rd.read_scores(write(WIDE.to_csv()), lower_is_better="maht")
    said = cli("leaderboard", write(WIDE.to_csv()), "--method", "classical").stdout
    assert "highest score counts as best" in said.splitlines()[0]
    assert "If lower is, use --lower-is-better all." in said


# Codes


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("home,away,result\nx,y,A\nz,y,D\n", {}),
        ("HomeTeam,AwayTeam,FTR\nx,y,A\nz,y,A\n", {"outcome": "FTR"}),
        ("visitor,host,result\ny,x,away\ny,z,A\nx,y,H\n", {"a": "visitor", "b": "host"}),
        ("right_img,left_img,choice\ny,x,right\nz,y,left\n", {"a": "right_img", "b": "left_img"}),
    ],
)
def test_a_side_is_read_by_its_columns_name(write, text, options):
    ratings = rd.elo(rd.read_comparisons(write(text), **options), runs=1).ratings
    assert ratings.index[0] == "y"
    assert ratings["x"] < 0


@pytest.mark.parametrize("mark", ["skipped", "Overvote", "\\N", "none"])
def test_a_mark_for_no_choice_is_no_candidate(write, mark):
    text, places = "p,q,r\nx,{0},{0}\ny,{0},z\nz,x,y\n", {"places": [*"pqr"], "top_k": True}
    wanted = rd.read_ballots(write(text.format("")), **places).to_dataset()
    with doubts_allowed():
        assert rd.read_ballots(write(text.format(mark)), **places).to_dataset().equals(wanted)


def test_a_databases_null_is_missing(write):
    assert rd.read_rankings(write("id,x,y\np,0.5,2\nq,\\N,3\nr,0.3,-4\ns,0.4,5\n")).n_items == 3
    with warns("Dropped 1 row with 'skipped'"):
        assert rd.read_comparisons(write("winner,loser\nx,y\nskipped,y\n")).n_votes == 1


def test_a_set_that_is_numbered_within_each_person(write):
    rows = [
        (p, s, item, place) for p in "uv" for s in (1, 2) for place, item in enumerate("xyz", 1)
    ]
    path = write(pd.DataFrame(rows, columns=["who", "ballot", "item", "place"]).to_csv(index=False))
    assert rd.read_ballots(path, rater="who").n_ballots == 4
    with pytest.raises(rd.InputError, match="--rater who"):
        rd.read_ballots(path)


@pytest.mark.parametrize(("name", "factor"), [("neg_log10_p", 9), ("-logP", 0.3), ("log10p", -4)])
def test_p_values_that_are_logarithms_already(write, name, factor):
    size = RNG.random(30)
    frame = pd.DataFrame({"gene": NAMES, name: size * factor, "lfc": VALUES})
    lists = rd.read_rankings(*two(write, frame.to_csv(index=False)), score=name, sign="lfc")
    assert lists.items[0] == NAMES[np.argmax(size * np.sign(VALUES))]


# Dates

DAYS = pd.date_range("2023-11-20", periods=60)
VOTES = pd.DataFrame({"winner": [*"xy"] * 30, "loser": [*"yx"] * 30})


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y%m%d%H%M%S", "%Y%m%d.0"])
def test_dates_as_digits(write, form):
    votes = rd.read_comparisons(write(VOTES.assign(t=DAYS.strftime(form)).to_csv()), time="t")
    assert votes.details["time"].tolist() == DAYS.tolist()
    assert votes.time_of(20231121) == votes.times("")[1]


@pytest.mark.parametrize("form", [None, "%d/%m/%Y"])
def test_a_workbooks_date_cells(tmp_path, form):
    VOTES.assign(t=[datetime.date(*day.timetuple()[:3]) for day in DAYS]).to_excel(
        path := tmp_path / "a.xlsx"
    )
    assert (
        rd.read_comparisons(path, time="t", time_format=form).details["time"].tolist()
        == DAYS.tolist()
    )


@pytest.mark.parametrize("odd", ["2042-01-05", "1970-01-01", "2024-12-01"])
def test_a_date_far_from_the_rest_is_asked(write, odd):
    text = VOTES.assign(t=DAYS).to_csv(index=False) + f"x,y,{odd}\n"
    with pytest.raises(rd.InputError, match=f"line 62.*{odd}"):
        rd.read_comparisons(write(text), time="t")
    counts = [rd.read_comparisons(write(text), far_dates=how).n_votes for how in ("drop", "keep")]
    assert counts == [60, 61]


# Formats with a specification


def peaks(write, line, suffix="bed", first="", **options):
    pytest.importorskip("bioframe")
    rows = (
        line.format(s=1000 * i, e=1000 * i + 80, v=1.5 + (7 * i) % 20, m=1000 * i + 9)
        for i in range(1, 21)
    )
    return rd.read_peaks(*two(write, first + "\n".join(rows) + "\n", suffix), **options)


@pytest.mark.parametrize(
    ("line", "suffix", "options"),
    [
        ("X\t{s}\t{e}\tp\t{v}", "bed", {}),
        ("chr1\t{s}\t{e}\t\t{v}\t.", "bed", {}),
        ("chr1\t{s}\t{s}\tp\t{v}", "bed", {}),
        ("chr1\t{s}\t{e}\tp\t{v}\t.\t{m}\t{e}\t0,0,255\t3", "bed", {}),
        ("# note\nchr1 {s} {e} p {v}\n\ntrack name=next", "bed", {}),
        ("chr1\t{s}\t{e}\tp\t0\t.\t0\t0\t0\t1\t80\t0\t{v}\t-1\t-1", "gappedPeak", {}),
        ("chr1\t{s}\t{e}\tp\t0\t.\t{s}\t{e}\t0\t1\t80,\t0,\t2\t{v}\t-1", "bed", {"score": "p"}),
    ],
)
def test_bed_is_read_by_its_specification(write, line, suffix, options):
    lists = peaks(write, line, suffix, **options)
    assert (lists.n_items, lists.items[0].split(":")[1][:6]) == (20, "17000-")


def test_strands_keep_peaks_apart_and_minus_one_is_no_p(write):
    assert peaks(write, "chr1\t{s}\t{e}\tp\t{v}\t+\nchr1\t{s}\t{e}\tp\t1\t-").n_items == 40
    with warns("−1"):
        lists = peaks(
            write,
            "c\t{s}\t{e}\t.\t0\t.\t1\t{v}\t-1\t4",
            "narrowPeak",
            "c\t1\t9\t.\t0\t.\t1\t-1\t-1\t4\n",
            score="p",
        )
    assert lists.n_items == 20


@pytest.mark.parametrize("comment", ["#made by a script", "#old\t9.5", "#gene\tscore"])
def test_every_hash_line_of_an_rnk_file_is_a_comment(write, comment):
    text = f"{comment}\nu\t3.5\n{comment}\nv\t2\nw\t-1\n"
    assert list(rd.read_rankings(*two(write, gzip.compress(text.encode()), "rnk.gz")).items) == [
        *"uvw"
    ]


def test_preflibs_names_and_its_old_format(write):
    text = "".join(
        f"# ALTERNATIVE NAME {i}: {x}\n" for i, x in enumerate(["Lee", "", "Lee", "Kim"], 1)
    )
    path = write(f"{text}2: 1,2,3\n1: 3,1\n", "a.soi")
    with warns("Kim|Lee"):
        assert list(rd.read_ballots(path).items) == ["2", "Lee (1)", "Lee (3)"]
    with warns("Lee"):
        assert "Kim" in rd.read_ballots(path, top_k=True).items
    with pytest.raises(rd.InputError, match="old format"):
        rd.read_ballots(write("2\n1,Lee\n2,Kim\n3,3,2\n2,1,2\n1,2,1\n", "b.soc"))


@pytest.mark.parametrize("name", ["rater", "question_id", "prompt"])
def test_a_column_of_clusters_with_a_gap_is_not_passed_over_in_silence(write, name):
    rows = "".join(f"x,y,{cluster}\n" for cluster in [1, 1, 2, 2, ""])
    with warns(f"{name!r} has empty cells"):
        details = rd.read_comparisons(write(f"winner,loser,{name}\n{rows}")).details
    assert details.iloc[:, 0].nunique() == 3


def test_preflibs_names_are_found_whatever_the_spaces(write):
    text = "#\xa0ALTERNATIVE\xa0NAME\xa01:\xa0oak\n#ALTERNATIVE  NAME 2 : elm\n2: 1,2\n"
    assert sorted(rd.read_ballots(write(text, "a.soc")).items) == ["elm", "oak"]
