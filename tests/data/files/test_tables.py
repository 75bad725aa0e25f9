"""Files as people save them give the result of a clean file, or a message that names the cause."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from helpers import doubts_allowed
from hypothesis import given
from hypothesis import strategies as st

import rankdepth as rd

RNG = np.random.default_rng(0)
NAMES = ["NA", "nan", "null", "True", "007", "1e5", "Zoë", "名前", "x", "y", "g1", "g2"]
FRAMES = {
    "rankings": pd.DataFrame(
        {
            "item": NAMES,
            "first": RNG.normal(0, 9, 12).round(2),
            "second": RNG.normal(0, 9, 12).round(2),
        }
    ),
    "votes": pd.DataFrame(
        {"a": NAMES * 2, "b": (NAMES[1:] + NAMES[:1]) * 2, "outcome": RNG.choice([0, 0.5, 1], 24)}
    ),
    "scores": pd.DataFrame(
        [(m, d, c, round(RNG.random(), 2)) for m in NAMES for d in "uv" for c in "pq"],
        columns=["model", "dataset", "condition", "score"],
    ),
}
READERS = {"rankings": rd.read_rankings, "votes": rd.read_comparisons, "scores": rd.read_scores}
BUILDERS = {
    "rankings": lambda frame: rd.Rankings.from_scores(frame.set_index("item")),
    "votes": rd.Comparisons.from_frame,
    "scores": rd.Scores.from_frame,
}


def csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def r_table(frame, **options):
    return frame.set_axis(range(1, len(frame) + 1)).astype(object).to_csv(quoting=2, **options)


FORMS = {
    "commas": csv,
    "semicolons": lambda f: csv(f, sep=";"),
    "tabs": lambda f: csv(f, sep="\t"),
    "spaces": lambda f: csv(f, sep=" "),
    "aligned spaces": lambda f: f.to_string(index=False),
    "spaces after commas": lambda f: csv(f).replace(",", ", "),
    "decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "decimal commas and tabs": lambda f: csv(f, sep="\t", decimal=","),
    "decimal commas and spaces": lambda f: csv(f, sep=" ", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "all quoted": lambda f: csv(f, quoting=1),
    "byte-order mark": lambda f: "\ufeff" + csv(f),
    "CRLF": lambda f: csv(f, lineterminator="\r\n"),
    "CR": lambda f: csv(f, lineterminator="\r"),
    "blank rows": lambda f: "\n\n" + csv(f).replace("\n", "\n\n", 3) + ",,\n\n",
    "trailing commas": lambda f: csv(f).replace("\n", ",\n"),
    "title": lambda f: "Results of the second screen\n\n" + csv(f),
    "title with a comma": lambda f: "Results, 2024\n" + csv(f, sep="\t"),
    "title from Excel": lambda f: "Results" + "," * (f.shape[1] - 1) + "\n" + csv(f),
    "comments": lambda f: "# made on Monday, by hand, in haste\n# second line\n" + csv(f),
    "padded header": lambda f: csv(
        f.rename(columns=lambda c: f" {c.title() if c not in ('first', 'second') else c} ")
    ),
    "pandas index": lambda f: f.to_csv(),
    "R write.csv": lambda f: r_table(f),
    "R write.table": lambda f: r_table(f, sep=" ", index_label=False),
}


def same(first, second):
    ours, theirs = first.to_dataset(), second.to_dataset()
    # Lists that were given as orders have no scores to compare.
    extra = {"score"} & (set(ours) ^ set(theirs))
    return ours.drop_vars(extra, errors="ignore").equals(theirs.drop_vars(extra, errors="ignore"))


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_table(write, kind, form):
    assert same(READERS[kind](write(FORMS[form](FRAMES[kind]))), BUILDERS[kind](FRAMES[kind]))


@pytest.mark.slow
@pytest.mark.parametrize("kind", FRAMES)
def test_gzip_json_lines_encodings_and_workbooks(write, tmp_path, kind):
    frame, read = FRAMES[kind], READERS[kind]
    clean = BUILDERS[kind](frame)
    assert same(read(write(gzip.compress(csv(frame).encode()), "t.csv.gz")), clean)
    assert same(read(write("\n".join(map(json.dumps, frame.to_dict("records"))), "t.jsonl")), clean)
    with pytest.raises(rd.InputError, match="--encoding"):
        read(write(csv(frame).encode("utf-16")))
    assert same(read(write(csv(frame).encode("utf-16")), encoding="utf-16"), clean)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="About")
        pd.DataFrame([["A title"]]).to_excel(
            book, sheet_name="Data", header=False, index=False, startcol=1
        )
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    with pytest.raises(rd.InputError, match=r"--sheet.*'About', 'Data'"):
        read(tmp_path / "book.xlsx")
    assert same(read(tmp_path / "book.xlsx", sheet="data"), clean)


def test_tables_without_a_header(write):
    clean = {kind: BUILDERS[kind](frame) for kind, frame in FRAMES.items()}
    paths = {kind: write(csv(frame, header=False), f"{kind}.csv") for kind, frame in FRAMES.items()}
    assert rd.read_rankings(paths["rankings"]).ahead.tolist() == clean["rankings"].ahead.tolist()
    assert same(rd.read_comparisons(paths["votes"]), clean["votes"])
    with pytest.raises(rd.InputError, match="--model"):
        rd.read_scores(paths["scores"])
    assert same(
        rd.read_scores(paths["scores"], model="1", dataset="2", condition="3", score="4"),
        clean["scores"],
    )


ORDERS = {
    "a": ["NA", "New York", "007", "nan", "p", "q"],
    "b": ["007", "NA", "New York", "q", "nan", "p"],
}


@pytest.mark.parametrize(
    "form",
    [
        lambda order: "\n".join(order),
        lambda order: "gene\r\n" + "\r\n".join(order) + "\r\n\r\n",
        lambda order: "# a comment\n" + "\n".join(f" {item} " for item in order),
        lambda order: pd.Series(order, name="x").to_csv(),
        lambda order: "Rank,Name\n" + "\n".join(f"{i + 1},{order[i]}" for i in (3, 1, 0, 2, 5, 4)),
        lambda order: "\n".join(f"{item}\t{9.5 - i}" for i, item in enumerate(order)),
        lambda order: pd.Series(np.arange(6.5, 1, -1), order, name="logFC").to_csv(),
    ],
)
def test_one_file_per_list(write, form):
    paths = [write(form(order), f"{name}.txt") for name, order in ORDERS.items()]
    assert same(rd.read_rankings(*paths), rd.Rankings.from_orders(ORDERS))


def test_columns_of_items_and_long_tables(write):
    clean, frame = rd.Rankings.from_orders(ORDERS), pd.DataFrame(ORDERS)
    assert same(rd.read_rankings(write(csv(frame))), clean)
    assert same(rd.read_rankings(write(frame.to_csv())), clean)
    assert same(rd.read_rankings(write(frame.rename_axis("rank").to_csv())), clean)
    assert rd.read_rankings(write(csv(frame, header=False))).ahead.tolist() == clean.ahead.tolist()
    long = frame.rename_axis("rank").reset_index().melt("rank", var_name="lab", value_name="gene")
    assert same(rd.read_rankings(write(csv(long[::-1])), lists=["a", "b"]), clean)
    uneven = rd.read_rankings(write("a,b\np,q\nq,p\nr,s\nt,\n"), n_items=9)
    assert uneven.n_ranked == (4, 3)


def test_ranks_as_league_tables_write_them(write):
    lists = rd.read_rankings(
        write(
            "university,2023,2024\nA,1,=2\nB,=65,1\nC,=65,=2\nD,201-225,201–250\nE,1001+,201–250\n"
        )
    )
    assert lists.ranks.to_dict("list") == {"2023": [1, 2, 2, 4, 5], "2024": [2, 1, 2, 4, 4]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no data"),
        ("item,x,y\n", "no rows"),
        (
            "item,x,y\np,1,2\nq,oops,3\nr,3,4\ns,1,1\nt,0,0\n",
            "line 3, column 'x': 'oops' is not a number",
        ),
        ('item,x,y\np,"1,234",2\nq,"2,345",3\nr,7,4\n', "--decimal"),
        ("item,x,y\np,1,5,2\nq,2,5,3\nr,3,5,4\n", "decimal commas"),
        ("x,y\n1,2\n2,3\n3,1\n", "--layout"),
        ("x,y\np,q\nq,p\nq,r\nr,s\n", "'x' repeats 'q'.*--duplicates best"),
        ("x,y\nTP53,tp53\nMYC,myc\nKRAS,kras\n", "'TP53'.*'tp53'.*only in case"),
        ("x,y\np,u\nq,v\nr,w\n", "share only 0 items.*--n-items"),
        ("p\nq\nr\n", "one list"),
        ("item,x,y\np,1,1\nq,1,2\nr,1,4\n", "All items of 'x' are tied"),
        ('item,x,y\n"p,1,2\nq,2,3\nr,3,4\n', "quote"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not UTF-8"),
    ],
)
def test_bad_rankings_name_the_cause(write, text, message):
    with pytest.raises(rd.InputError, match=message):
        rd.read_rankings(write(text))


def test_flags_settle_what_is_ambiguous(write):
    path = write('item,x,y\np,"1,234",2\nq,"2,345",3\nr,7,4\n')
    assert [rd.read_rankings(path, decimal=mark).items[0] for mark in ".,"] == ["q", "r"]
    path = write("x,y\n1,2\n2,3\n3,1\n")
    assert rd.read_rankings(path, layout="orders").ranks["y"].to_dict() == {"1": 3, "2": 1, "3": 2}
    assert rd.read_rankings(path, layout="scores", ascending=True).ranks["y"].tolist() == [2, 3, 1]
    paths = [write("Doe, J\nRoe, R\nPoe, E\n", name) for name in ("a.txt", "b.txt")]
    with pytest.raises(rd.InputError, match="--sep none"):
        rd.read_rankings(*paths)
    assert rd.read_rankings(*paths, sep="none").items[0] == "Doe, J"


@pytest.mark.parametrize("name", ["missing.csv", "t.xlsx", "t.csv.gz", "t.jsonl", "t.xls"])
def test_missing_and_damaged_files(write, tmp_path, name):
    if name != "missing.csv":
        write("not what the name says", name)
    with pytest.raises(rd.InputError, match=f"Cannot read .*{name}"):
        rd.read_comparisons(tmp_path / name)


def test_a_file_past_the_limit_is_refused_even_when_packed(write, monkeypatch):
    monkeypatch.setattr("rankdepth.limits.FILE_BYTES", 1000)
    with pytest.raises(rd.InputError, match="Too many bytes"):
        rd.read_rankings(write(gzip.compress(b"a,b\n" * 1000), "t.csv.gz"))


CELLS = st.sampled_from(
    [
        "",
        "1",
        "2",
        "0.5",
        "-3",
        "1,5",
        "p",
        "q",
        "r",
        "item",
        "winner",
        "loser",
        "model",
        "dataset",
        "score",
        "rank",
        '"',
        "#",
        "NA",
        "=1",
        " ",
        "inf",
    ]
)


@pytest.mark.parametrize("kind", READERS)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=4), max_size=7), st.sampled_from(",;\t "))
def test_any_text_is_read_or_refused(tmp_path_factory, kind, rows, separator):
    path = tmp_path_factory.getbasetemp() / f"fuzz-{kind}.csv"
    path.write_text("\n".join(map(separator.join, rows)))
    with doubts_allowed():
        try:
            outcome = READERS[kind](path).notes
        except rd.InputError as error:
            outcome = str(error)
    assert outcome


def test_totals_and_lookalike_labels_get_a_warning(write):
    with pytest.warns(rd.RankdepthWarning, match="'Total', sums up the others"):
        lists = rd.read_rankings(write("item,x,y\np,1.5,2.5\nq,7,4\nr,1,0\nTotal,9.5,6.5\n"))
    assert lists.n_items == 3
    with pytest.warns(rd.RankdepthWarning, match="'Total' in table.csv sums up the others"):
        rd.read_scores(write("model,u,v\np,0.5,0.25\nq,0.1,0.4\nTotal,0.6,0.65\n"))
    with pytest.warns(rd.RankdepthWarning, match="different items: 'tea', 'tea.'"):
        rd.read_comparisons(write("winner,loser\ntea,x\ntea.,x\n"))
    with pytest.warns(rd.RankdepthWarning, match="different items"):
        rd.read_comparisons(write("winner,loser\nZo\u00eb,x\nZoe\u0308,x\n"))
    with pytest.warns(rd.RankdepthWarning, match="different conditions: 'P', 'p'"):
        rd.read_scores(write(csv(FRAMES["scores"]).replace(",p,", ",P,", 1)))


def test_columns_that_are_not_scores_do_not_become_lists_or_datasets(write):
    lists = rd.read_rankings(write("entrez,A,B\n7157,1.5,2\n4609,0.5,7\n3845,9.5,3.5\n"))
    assert (lists.names, lists.items[0]) == (("A", "B"), "3845")
    with pytest.raises(rd.InputError, match="looks like one analysis"):
        rd.read_rankings(write("gene,logFC,padj\np,1.5,0.1\nq,2,0.3\nr,-1,0.2\n"))
    with pytest.raises(rd.InputError, match="years or data"):
        rd.read_rankings(write("country,2022,2023\nA,2000,2005\nB,1991,1992\nC,1982,1983\n"))
    with pytest.warns(rd.RankdepthWarning, match="'Rank', 'Average'"):
        scores = rd.read_scores(write("Model,Rank,u,v,Average\np,1,0.9,0.7,0.8\nq,2,0.5,0.3,0.4\n"))
    assert scores.datasets.tolist() == ["u", "v"]
    with pytest.warns(rd.RankdepthWarning, match="outside low and high"):
        rd.read_scores(write("model,u\np,90\nq,50\n"), low=0, high=1)


def test_the_columns_of_teams_mark_the_header(write):
    """A heading comes again as a player, so only the user's names show that it is one."""
    path = write("north,south,east,west\nann,bo,cy,di\nann,north,bo,cy\ndi,bo,cy,ann\n")
    games = rd.read_comparisons(path, winner=["north", "south"], loser=["east", "west"])
    assert games.n_votes == 3
