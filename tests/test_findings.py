"""Findings are data, with codes that survive saving and merging."""

import pickle

import pandas as pd
import pytest
from helpers import doubts_allowed

import rankdepth as rd
from rankdepth.findings import Ask, Caveat, Note, Warn, merged, use


def test_the_three_views_are_of_the_findings_and_all_are_saved(tmp_path):
    frame = pd.DataFrame({"winner": [*"aAac"], "loser": [*"bbAd"]})
    with doubts_allowed():
        fit = rd.bradley_terry(rd.Comparisons.from_frame(frame), method="laplace")
    codes = {each.code for each in fit.findings}
    assert codes == {"columns", "lookalike_labels", "unconnected", "one_sided_items"}
    assert [each.text for each in fit.findings] == [*fit.notes, *fit.warnings, *fit.caveats]
    assert rd.load(fit.save(tmp_path / "fit.nc")).findings == fit.findings


def test_an_earlier_file_has_findings_too(root):
    fit = rd.load(root / "models/bradley_terry/fit.nc")
    assert [each.text for each in fit.findings if each.code == "earlier_note"] == fit.notes != []


def test_no_code_has_two_meanings():
    codes = [each.value for kind in (Note, Caveat, Warn, Ask) for each in kind]
    assert len(set(codes)) == len(codes)


def test_a_remedy_is_flags_and_keywords():
    remedy = use("If so", top_k=False, ignore=["a b", "c"], fit="nuts", lists=["x", "y"])
    assert remedy.flags == "--no-top-k --ignore 'a b' --ignore c --fit nuts --lists x,y"
    assert remedy.keywords == "top_k=False, ignore=['a b', 'c'], method='nuts', lists=['x', 'y']"
    question = pickle.loads(pickle.dumps(Ask.HEADER("Which?", remedy)))
    assert str(question) == f"Which? If so, use {remedy.flags} ({remedy.keywords})."


def test_warnings_that_begin_alike_all_survive_merging():
    first, second = (Warn.UNCONVERGED(f"Do not trust this fit: {why}.") for why in ("x", "y"))
    third = Warn.POOLING_ERROR("Do not trust this fit: z.")
    found = merged({"p": [first, third], "q": [second], "r": [first]})
    assert [each.values["groups"] for each in found] == [["p", "r"], ["q"], ["p"]]
    assert all(
        old.message in new.text for old, new in zip([first, second, third], found, strict=True)
    )


def test_an_answer_says_first_that_the_votes_name_no_best_item():
    frame = pd.DataFrame({"winner": [*"aaac"], "loser": [*"bbbd"]})
    with pytest.warns(rd.RankdepthWarning, match="2 groups"):
        fit = rd.elo(rd.Comparisons.from_frame(frame))
    assert fit.answer.startswith("The votes cannot name a best item")
