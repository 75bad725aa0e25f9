"""Lists as genomics tools save them: own columns, signs, filters and peaks."""

import numpy as np
import pytest
from helpers import QUIET, doubts_allowed, short_chains

import rankdepth as rd


@pytest.fixture
def two(write):
    first = write("gene,lfc,p\na,2,0.01\nb,-1,0.001\nc,1,0.1\nd,-3,0.5\n", "x.csv")
    return first, write("id,logFC,PValue\nd,1,0\nc,-1,1e-300\nb,1,0.2\na,0,0.9\n", "y.csv")


def peaks(write, name, *rows):
    lines = (f"{c}\t{a}\t{b}\t.\t0\t.\t{signal}\t-1\t-1\t5\n" for c, a, b, signal in rows)
    return write("track name=peaks\n" + "".join(lines), f"{name}.narrowPeak")


def test_each_file_has_its_own_columns_and_a_sign(two):
    columns = {"item": ["gene", "id"], "score": ["p", "PValue"]}
    lists = rd.read_rankings(*two, **columns, sign=["lfc", "logFC"])
    assert lists.ranks.sort_index().T.to_numpy().tolist() == [[1, 4, 2, 3], [3, 2, 4, 1]]
    assert lists.scores["x"].to_dict() == pytest.approx({"a": 2, "c": 1, "d": -0.30103, "b": -3})
    mixed = rd.read_rankings(*two, score=["lfc", "PValue"], ascending=[False, True])
    assert mixed.ranks.idxmin().tolist() == ["a", "d"]
    with pytest.raises(rd.InputError, match="names a column of p-values"):
        rd.read_rankings(*two, score=["lfc", "logFC"], sign=["p", "PValue"])
    with pytest.raises(rd.InputError, match="once for each of 2"):
        rd.read_rankings(*two, score=["p", "p", "p"])


def test_where_filters_the_rows_of_every_reader(write):
    votes = write("winner,loser,round\nx,y,1.0\ny,z,2.0\nz,x,3.0\n")
    assert rd.read_comparisons(votes, where=["round=1", "Round=3"]).n_votes == 2
    with pytest.raises(rd.InputError, match=r"holds '1\.0', '2\.0'"):
        rd.read_comparisons(votes, where="round=4")
    lists = write("gene,A,B,kind\na,1.2,2.1,x\nb,2.7,-1,x\nc,3.1,3.3,x\nd,4,4,y\n")
    assert sorted(rd.read_rankings(lists, where={"kind": "x"}).items) == ["a", "b", "c"]
    rows = [f"{m},{d},{s},{i}" for i, (m, d, s) in enumerate(np.ndindex(2, 2, 2))]
    scores = write("\n".join(["model,dataset,split,score", *rows]))
    with doubts_allowed():
        assert rd.read_scores(scores, where={"split": 1}).cells["n_seeds"].max() == 1


def test_peaks_are_matched_by_overlap(write):
    first = [("chr1", 0, 10, 9), ("chr1", 20, 30, 5), ("chr2", 0, 10, 7), ("chr2", 50, 60, 1)]
    second = [("chr1", 5, 15, 2), ("chr1", 22, 24, 3), ("chr1", 26, 28, 8), ("chr2", 9, 12, 4)]
    files = peaks(write, "a", *first), peaks(write, "b", *second, ("chr2", 60, 70, 6))
    lists = rd.read_peaks(*files)
    assert lists.scores.T.to_dict("list") == {
        "chr1:0-15": [9, 2], "chr2:0-12": [7, 4], "chr1:20-30": [5, 8],
    }  # fmt: skip
    assert sum("Dropped 1 item" in note for note in lists.notes) == 2
    assert rd.read_peaks(*files, n_items=100).ranks.isna().sum().tolist() == [1, 1]
    with pytest.raises(rd.InputError, match="Choose another"):
        rd.read_peaks(*files, score="p")
    renamed = peaks(write, "c", *((c[3:], *rest) for c, *rest in second))
    with pytest.raises(rd.InputError, match="name their chromosomes differently"):
        rd.read_peaks(files[0], renamed)


@pytest.mark.slow
def test_no_item_is_in_the_consensus_of_both_ends():
    rng = np.random.default_rng(0)
    signs = np.repeat([[1, 1], [-1, -1], [1, -1], [0, 0]], [120, 120, 15, 500], axis=0)
    lists = rd.Rankings.from_scores(
        signs * np.where(np.ptp(signs, 1), 9, 4)[:, None] + rng.normal(size=signs.shape)
    )
    with short_chains():
        fit = rd.bayes_depth(lists, end="both", draws=100, tune=120, chains=1, **QUIET)
    top, bottom = fit.consensus(), fit.consensus(end="bottom")
    assert (len(top), len(bottom)) == (fit.k, fit.k_bottom)
    assert fit.k > 80
    assert top.intersection(bottom).empty
    assert {"score_0", "score_1"} < set(fit.item_table())


@pytest.mark.parametrize("remarks", [["", "see", "", "odd"], ["ok", "ok", "see", "ok"]])
def test_remarks_beside_ordered_lists_are_named_as_no_list(write, remarks):
    rows = map(",".join, zip("abcd", "badc", remarks, strict=True))
    path = write("\n".join(["first,second,remarks", *rows]))
    with pytest.raises(rd.InputError, match=r"'remarks' shares no item.*--lists first,second"):
        rd.read_rankings(path)
    assert rd.read_rankings(path, lists=["first", "second"]).names == ("first", "second")


def test_a_top_list_that_shares_no_item_is_still_a_list(write):
    path = write("first,second,third\na,b,w\nb,a,x\nc,d,y\nd,c,\n")
    assert rd.read_rankings(path, n_items=100).names == ("first", "second", "third")
