"""A guess that can change the answer is beyond doubt, or is asked. No output costs a file."""

import gzip
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import doubts_allowed
from hypothesis import given, settings
from hypothesis import strategies as st

import rankdepth as rd

VOTES = "winner,loser\n" + "x,y\ny,z\nx,z\nz,y\n" * 2
TABLE = pd.DataFrame(np.arange(12).reshape(3, 4) / 20, ["p", "q", "r"], list("abcd"))
EXTRA = {
    "row number": lambda n: np.arange(1, n + 1),
    "year": lambda n: 2000 + np.arange(n) % 3,
    "standard error": lambda n: np.linspace(0.01, 0.09, n),
    "free text": lambda n: [f"note {i}, as typed" for i in range(n)],
}
FILES = {
    "votes": (rd.read_comparisons, {"winner": list("xyxzxy"), "loser": list("yzzyyz")}),
    "lists": (
        rd.read_rankings,
        {"gene": list("uvwxyz"), "A": np.arange(6) / 7, "B": np.arange(6) % 4 / 7},
    ),
    "scores": (
        rd.read_scores,
        {"model": list("ppqqrr"), "dataset": list("uvuvuv"), "score": np.arange(6) / 7},
    ),
}


@pytest.mark.slow
@given(
    kind=st.sampled_from(list(FILES)),
    extra=st.sampled_from(list(EXTRA)),
    name=st.sampled_from(["n", "id", "N", "year", "se", "comment", "trial"]),
    first=st.booleans(),
)
def test_an_irrelevant_column_changes_nothing_or_is_named(
    tmp_path_factory, kind, extra, name, first
):
    (read, columns), path = FILES[kind], tmp_path_factory.mktemp("file") / "table.csv"
    frame = pd.DataFrame(columns)
    frame.to_csv(path, index=False)
    expected = read(path).to_dataset()
    frame.insert(0 if first else frame.shape[1], name, EXTRA[extra](len(frame)))
    frame.to_csv(path, index=False)
    try:
        with doubts_allowed():
            found = read(path)
    except rd.InputError as error:
        said = str(error)
    else:
        same = found.to_dataset().equals(expected)
        said = repr(name) if same else " ".join(found.notes + found.warnings)
    assert repr(name) in said


ROLES = {
    "votes": {"winner": "winner", "loser": "loser"},
    "lists": {"item": "gene"},
    "scores": {"model": "model", "dataset": "dataset", "score": "score"},
}


@pytest.mark.slow
@settings(max_examples=150)
@given(
    role=st.sampled_from([(kind, role) for kind in ROLES for role in ROLES[kind]]),
    name=st.sampled_from(
        ["Q1", "count", "rater", "seed", "rank", "condition", "metric", "outcome", "ties", "list"]
    ),
)
def test_renaming_a_column_that_the_user_names_changes_nothing_or_is_named(
    tmp_path_factory, role, name
):
    (kind, role), path = role, tmp_path_factory.mktemp("file") / "table.csv"
    read, columns = FILES[kind]
    pd.DataFrame(columns).to_csv(path, index=False)
    expected = read(path, **ROLES[kind]).to_dataset()
    pd.DataFrame(columns).rename(columns={ROLES[kind][role]: name}).to_csv(path, index=False)
    try:
        found = read(path, **ROLES[kind] | {role: name})
        # A score that is called "rank" has its lowest best, and says so.
        turned = (role, name) == ("score", "rank") and "Lower is better" in " ".join(found.notes)
        said = repr(name) if turned or found.to_dataset().equals(expected) else ""
    except (rd.InputError, rd.RankdepthWarning) as error:
        said = str(error)
    assert repr(name) in said


@pytest.mark.parametrize(
    ("read", "texts", "flag"),
    [
        (rd.read_comparisons, ["n,winner,loser\n1,x,y\n2,x,y\n3,y,x\n"], "--ignore n"),
        (rd.read_rankings, ["id,tag,score\n1,u,3.5\n2,v,2\n3,w,1\n"] * 2, "--item tag"),
        (rd.read_rankings, ["code,A,B\n71,0.5,0.1\n14,0.2,0.3\n93,0.1,0.7\n"], "--item code"),
        (rd.read_rankings, ["Ant 2\nBee 3.5\nCat 1\n", "Cat 1\nAnt 2\nBee 3.5\n"], "--sep none"),
        (rd.read_scores, [TABLE.T.rename("task {}".format).to_csv()], "--rows datasets"),
        (rd.read_scores, [TABLE.assign(tokens=[512, 1024, 512]).to_csv()], "--ignore"),
    ],
)
def test_a_second_plausible_reading_is_asked(write, read, texts, flag):
    with pytest.raises(rd.InputError, match=flag):
        read(*(write(text, f"{i}.csv") for i, text in enumerate(texts)))


def test_a_half_mapping_that_makes_one_side_always_win_is_asked(write):
    path = write("black,white,winner\nx,y,B\ny,x,W\n")
    with pytest.raises(rd.InputError, match="b=b, w=b"):
        rd.read_comparisons(path, a="black", b="white", outcomes={"W": "b"})


def test_rows_that_are_no_votes_are_dropped_and_counted(write):
    votes = rd.read_comparisons(
        write("a,b,wins_a,wins_b,tied,k\nx,y,1,0,1,u\n,,,,,v\ny,x,NA,NA,NA,w\n")
    )
    assert (votes.n_votes, votes.n_ties) == (2, 1)
    assert "Dropped 2 rows with no answer." in votes.notes
    with pytest.warns(rd.RankdepthWarning, match="question texts"):
        votes = rd.read_comparisons(write(VOTES.replace("loser\n", "loser\nBest?,Worst?\n")))
    assert list(votes.items) == ["x", "y", "z"]


def test_lists_as_r_and_spreadsheets_save_them(write):
    padded = rd.read_rankings(write("one,two,\nu,v,\nv,u,\nw,NA,\nx,NA,\n"), n_items=9)
    assert (padded.names, padded.n_ranked) == (("one", "two"), (4, 2))
    quoted = [write('"tag" "p"\n"u" "0,5"\n"v" "0,25"\n"w" "0,75"\n', f"{i}.txt") for i in range(2)]
    assert list(rd.read_rankings(*quoted, ascending=True).items) == ["v", "u", "w"]
    rows = "2001,u,1\n2001,v,2\n2001,w,3\n2002,u,1\n2002,v,2\n2002,w,3-9\n"
    years = rd.read_rankings(write(f"year,item,r\n{rows}"), list_column="year", score="r")
    assert years.ranks.idxmin().tolist() == ["u", "u"]


def test_python_arguments_are_read_as_given():
    def lower(marked):
        scores = rd.Scores.from_frames({("x", 1): TABLE}, lower_is_better=marked)
        return scores["x / 1"].cells["lower_is_better"].values.tolist()

    assert lower({"a": True, "b": False}) == lower(pd.Index(["a"])) == [True, False, False, False]
    assert all(lower(np.True_))
    assert rd.Scores.from_frames({1.0: TABLE, 2.0: TABLE})[1.0].conditions == [1]
    with pytest.raises(rd.InputError, match="from_ranks"):
        rd.Rankings.from_orders({"a": TABLE["a"], "b": TABLE["b"]})
    frame = pd.DataFrame({"a": "x", "b": "y", "outcome": ["a", np.nan]})
    assert rd.Comparisons.from_frame(frame, outcomes={"": "drop"}).n_votes == 1


def test_a_huge_cell_is_read_and_a_damaged_workbook_is_named(write):
    text = f"winner,loser,note\nx,y,{'z' * 200_000}\ny,x,short\n"
    assert rd.read_comparisons(write(gzip.compress(text.encode()), "votes.csv.gz")).n_votes == 2
    with pytest.raises(rd.InputError, match="damaged"):
        rd.read_comparisons(write(b"PK\x05\x06" + bytes(18), "votes.xlsx"))


def test_out_replaces_only_what_it_wrote(cli, write, tmp_path):
    text = VOTES.replace("\n", ",g\n")
    words = "rate", write(text, "groups.csv"), "--method", "elo", "--runs", 2, "--out", tmp_path
    assert cli(*words, "--group", "g").exit_code == 2
    assert (tmp_path / "groups.csv").read_text() == text
    assert cli(*words, "--n-bootstrap", 5).exit_code == 0
    assert (tmp_path / "elo_width_by_runs.csv").exists()
    assert cli(*words).exit_code == 0
    assert not (tmp_path / "elo_width_by_runs.csv").exists()
    (tmp_path / "elo_summary.csv").write_text("mine")
    assert "'elo_summary.csv'" in cli(*words).stderr
    assert (tmp_path / "elo_summary.csv").read_text() == "mine"
    assert (tmp_path / "groups.csv").read_text() == text


def test_the_least_p_value_is_not_called_chance():
    lists = rd.simulate.multistage(100, 60, random_seed=1).data
    assert "agree more than chance" in rd.window_depth(lists, alpha=1e-4).answer


def test_a_study_notices_a_changed_constant(tmp_path):
    def run(constant):
        space = {"SHIFT": constant}
        exec("def estimate(data):\n    return SHIFT", space)
        design = {"function": "multistage", "n_items": 10}
        options = {"replicates": 1, "folder": tmp_path, "workers": 1, "progressbar": False}
        return (
            rd.run_study({"d": design}, {"e": space["estimate"]}, **options)
            .dataset["estimate"]
            .item()
        )

    assert [run(1.0), run(2.0)] == [1, 2]


def test_a_row_with_no_item_is_dropped_with_its_line(write):
    with pytest.warns(rd.RankdepthWarning, match="Dropped 1 row with no item.*line 3"):
        lists = rd.read_rankings(write("item,x,y\np,0.1,2\n,0.2,3\nq,0.3,-4\nr,0.4,5\n"))
    assert lists.n_items == 3


def test_each_list_has_its_own_direction(write):
    path = write("gene,A,B\nu,0.5,-1.5\nv,1.5,2.5\nw,-2.5,0.5\n")
    lists = rd.read_rankings(path, ascending=[True, False], score=np.array(["A", "B"]))
    assert lists.ranks.idxmin().tolist() == ["w", "v"]
    assert rd.read_rankings(path, lists=pd.Index(["B", "A"])).names == ("B", "A")


@pytest.mark.parametrize(
    ("kind", "build"),
    [
        ("votes", rd.Comparisons.from_frame),
        ("scores", rd.Scores.from_frame),
        ("scores", lambda frame: rd.Scores.from_frames({"c": frame})),
        ("votes", lambda frame: rd.Ballots.from_frame(frame, places=["winner", "loser"])),
        ("lists", lambda frame: rd.Rankings.from_scores(frame[["A", "B"]])),
        ("lists", lambda frame: rd.Rankings.from_ranks(frame[["A", "B"]])),
        ("lists", lambda frame: rd.Rankings.from_orders({"a": frame["gene"], "b": frame["gene"]})),
    ],
)
def test_a_polars_frame_reads_as_one_of_pandas(kind, build):
    with doubts_allowed():
        ours, theirs = (build(each.DataFrame(FILES[kind][1])) for each in (pd, pl))
    assert theirs.to_dataset().equals(ours.to_dataset())


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads the size of the process from /proc")
def test_a_small_file_needs_little_address_space(python, write):
    script = f"""
import resource
import rankdepth as rd
rd.read_comparisons(path := {str(write(VOTES))!r})
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 500_000_000,) * 2)
print(rd.read_comparisons(path).n_votes)
"""
    assert python("-c", script).stdout == "8\n"


def test_a_condition_named_like_a_number_is_selected_as_typed(cli, write):
    rows = [(m, d, c, TABLE.loc[m, d]) for c in ("1.0", "2.0") for m in TABLE.index for d in TABLE]
    frame = pd.DataFrame(rows, columns=["model", "dataset", "rate", "score"])
    words = "--condition", "rate", "1.0", "2.0", "--method", "bootstrap"
    assert cli("sensitivity", write(frame.to_csv(index=False)), *words).exit_code == 0


def test_a_long_label_pads_no_other_row_and_one_that_the_font_lacks_is_told(cli, write, tmp_path):
    path = write(VOTES.replace("x", "x" * 500).replace("y", "\u6f22\u5b57"))
    done = cli("rate", path, "--method", "elo", "--runs", 2, "--out", tmp_path / "out")
    (row,) = (line for line in done.stdout.splitlines() if line.split()[:1] == ["z"])
    assert len(row) < 120
    assert "lack of a font" in done.stderr
