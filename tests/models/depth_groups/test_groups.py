"""Many pairs and many lists: groups, differences of depth, the odd list, and filtered tables."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import QUIET, doubts_allowed, within_binomial_error

import rankdepth as rd
from rankdepth.classical.overlap.checks import odd_list
from rankdepth.display.merged_text import merged
from rankdepth.models.depth_groups.difference import Depth, difference_pmf
from rankdepth.results.groups import ByGroup

effects, FADE = rd.simulate.effects, {"shape": "fade"}


@pytest.fixture(scope="module")
def markers(root):
    return rd.read_ranking_groups(root / "examples/simulated_markers.csv", group="cluster")


@pytest.fixture(scope="module")
def depths(markers):
    return rd.depth_by_group(markers, **FADE, **QUIET)


@pytest.mark.slow
def test_each_group_gets_its_depth_and_one_file_holds_them(depths, tmp_path):
    again = rd.load(depths.save(tmp_path / "depths.nc"))
    assert again.to_dict() == depths.to_dict()
    assert again.k.tolist() == pytest.approx([35, 85, 0], rel=0.15)
    assert again["T cells"].k == again.k["T cells"]
    assert again.p_deeper("T cells", "B cells") > 0.99
    low, high = again.difference_interval("T cells", "B cells", 0.99)
    assert low < 50 < high
    assert len(again.plot().axes[0].get_yticklabels()) == 3
    assert again.population is None


@pytest.mark.slow
def test_two_fits_compare_and_the_answer_says_what_spoils_that(effort, depths, markers):
    both = rd.compare(depths["B cells"], depths["T cells"])
    assert both.p_deeper("second", "first") == pytest.approx(depths.p_deeper("T cells", "B cells"))
    assert "share" in both.answer
    assert "independent" not in both.answer
    fewer = rd.Rankings.from_scores(markers["T cells"].scores.iloc[:400])
    other = rd.bayes_depth(fewer, **FADE, **QUIET, **effort)
    answer = rd.compare(depths["T cells"], other).answer
    assert "not independent" in answer
    assert "differ in length" in answer


def test_throughout_is_deeper_than_any_number():
    values, pmf = difference_pmf(
        Depth(np.array([0, 0.5]), 0.5, 0, 2), Depth(np.array([0.2, 0, 0, 0.4]), 0.4, 0, 4)
    )
    found = {v: p for v, p in zip(values, pmf.round(9), strict=True) if p}
    assert found == {-np.inf: 0.2, -2: 0.2, 0: 0.2, 1: 0.1, np.inf: 0.3}


@pytest.mark.slow
def test_lists_that_end_too_soon_are_not_deeper_than_a_depth_beyond_them(depths):
    orders = {"a": range(20), "b": [1, 0, *range(2, 20)]}
    short = rd.bayes_depth(rd.Rankings.from_orders(orders, n_items=3000), **FADE, **QUIET)
    both = rd.compare(short, depths["T cells"])
    assert both.answer.startswith("Neither")
    assert "too short to tell" in both.answer
    assert "throughout" not in str(both)
    assert both.difference_interval() == (-np.inf, np.inf)
    assert both.k.iloc[0] == short.k == 20


@pytest.mark.slow
def test_a_capped_tie_counts_as_shared_in_a_group_as_in_its_own_fit(effort, markers, depths):
    scores = markers["T cells"].scores
    scores.iloc[:30] = 99
    with doubts_allowed():
        fit = rd.bayes_depth(rd.Rankings.from_scores(scores), **FADE, **QUIET, **effort)
    assert rd.compare(fit, depths["B cells"]).summary()["shared"].iloc[0] == fit.shared()[0]


def test_the_methods_give_the_range_of_what_each_group_chose(markers):
    fits = {name: rd.window_depth(lists, window="auto") for name, lists in markers.items()}
    windows = sorted(fit.window for fit in fits.values())
    assert f"windows of {windows[0]} to {windows[-1]} stages" in ByGroup.of(fits).methods


def test_groups_that_are_ranked_opposite_ways_say_so(markers):
    scores = markers["T cells"].scores
    turned = rd.Rankings.from_scores(-scores, ascending=True)
    fits = {"folds": rd.overlap(markers["T cells"]), "p": rd.overlap(turned)}
    said = f"For 'folds': {fits['folds'].direction} For 'p': {fits['p'].direction}"
    assert said in ByGroup.of(fits).statement


def test_merged_methods_keep_names_and_a_failed_check_apart():
    text = "It met 'list {}'. By NUTS 1.6.{}. Checks {}: size {}."
    said = {"a": (1, 2, "passed", "1,200"), "b": (1, 2, "passed", "950"), "c": (2, 3, "FAILED", 9)}
    assert merged({name: text.format(*each) for name, each in said.items()}) == (
        "For 'a', 'b': It met 'list 1'. For 'a', 'b': By NUTS 1.6.2. "
        "For 'a', 'b': Checks passed: size 950 to 1,200. "
        "For 'c': It met 'list 2'. For 'c': By NUTS 1.6.3. For 'c': Checks FAILED: size 9."
    )


@pytest.mark.slow
@pytest.mark.usefixtures("blank_images")
def test_a_small_or_missing_group_gets_a_row_and_the_rest_are_reported(cli, markers, tmp_path):
    for name in markers["B cells"].names:
        rows = {g: markers[g].scores[name] for g in ("B cells", "T cells")}
        rows |= {"tiny": rows["B cells"][:2], f"only {name}": rows["B cells"]}
        pd.concat(rows, names=["cluster", "gene"]).to_csv(tmp_path / f"{name}.csv")
    files = sorted(tmp_path.glob("*.csv"))
    assert "--group cluster" in cli("depth", *files).stderr
    flags = "--group", "cluster", "--shape", "fade", "--out", tmp_path / "out"
    out = json.loads(cli("depth", *files, *flags, "--json").stdout)
    rows = {row["group"]: row for row in out["bayes"]["summary"]}
    assert "'T cells' is deeper than 'B cells'" in out["answer"]
    assert "only 2 items" in rows["tiny"]["problem"]
    assert "missing from" in rows["only donor_1"]["problem"]
    assert out["window"]["groups"]["T cells"]["p_noise"] < 0.001


@pytest.mark.parametrize(
    ("error", "problem"),
    [
        (rd.InputError("Too flat."), "Too flat."),
        (MemoryError(), "MemoryError"),
        (RuntimeError("no initial point"), "RuntimeError: no initial point"),
    ],
)
def test_a_group_that_fails_to_fit_gets_a_row_whatever_the_error(markers, error, problem):
    def model(lists):
        if lists is markers["B cells"]:
            raise error
        return rd.overlap(lists)

    found = rd.by_group(model, markers)
    assert found.problems[lambda text: text != ""].to_dict() == {"B cells": problem}
    assert found["T cells"].to_dict() == rd.overlap(markers["T cells"]).to_dict()
    assert "no result for 'B cells'" in found.answer


def test_each_query_of_trec_runs_is_a_group(write):
    lines = [
        "".join(
            f"{q}\tQ0 d{q}-{d} {r + 1} {9 - r} tag\n" for q in (301, 302) for r, d in enumerate(own)
        )
        for own in ([0, 1, 2, 3], [1, 0, 2, 7])
    ]
    paths = [write(text, f"{i}.run") for i, text in enumerate(lines)]
    groups = rd.read_ranking_groups(*paths, n_items=10)
    assert list(groups) == ["301", "302"]
    assert groups["301"].ranks.loc["d301-1"].tolist() == [2, 1]
    assert groups["301"].n_items == 10
    with pytest.raises(rd.InputError, match="--group query"):
        rd.read_rankings(*paths)
    spaced = [write(text.replace("\t", " "), f"{i}.txt") for i, text in enumerate(lines)]
    by_hand = rd.read_rankings(*spaced, item="3", score="5", where={"1": "301"}, header=False)
    assert by_hand.n_items == 3
    with pytest.raises(rd.InputError, match="line 9: a TREC run has six"):
        rd.read_ranking_groups(paths[0], write(lines[1] + "302 Q0 d9\n", "bad.run"))


@pytest.mark.calibration
@pytest.mark.parametrize(("scales", "chance"), [((1, 1, 0.55, 1), 0.97), ((1, 1, 1, 1), 0.02)])
def test_a_weak_list_is_named_and_no_other(scales, chance):
    found = [odd_list(effects(2000, 200, scales=scales, random_seed=s).data) for s in range(30)]
    assert within_binomial_error(sum(map(bool, found)), 30, chance)
    assert chance < 0.5 or {each[0] for each in found if each} == {"list 3"}


def test_the_count_shared_is_over_all_pairs_in_any_order():
    lists = effects(2000, 200, scales=(0.3, 1, 1), random_seed=1).data
    one, other = (rd.overlap(own) for own in (lists, lists.select(*lists.names[::-1])))
    assert one.answer == other.answer
    assert "'list 1' agrees least" in one.answer
    assert one.pairs(100).at["list 2", "list 3"] == rd.overlap(lists.select("list 2", "list 3")).at(
        100
    )
    assert one.plot_pairs().get_suptitle() == "'list 1' agrees least"


def test_filtered_tables_are_noticed_though_they_share_most_items():
    scores = effects(3000, 150, effect=("norm", 4.5, 1), random_seed=1).data.scores
    with pytest.raises(rd.InputError, match=r"cut off.*--n-items"):
        rd.Rankings.from_scores(scores.where(scores > 2.8))
    lists = rd.Rankings.from_scores(scores.where(scores > 2.8), n_items="shared")
    assert lists.n_items > 0.75 * (scores > 2.8).sum().max()
    gaps = scores.mask(np.random.default_rng(0).random(scores.shape) < 0.1)
    assert not rd.Rankings.from_scores(gaps).warnings


@pytest.mark.slow
def test_items_that_a_list_did_not_measure_are_weighed_on_the_others(effort, tmp_path):
    scores = effects(
        2500, 250, effect=("norm", 3.5, 1), scales=(1, 1, 1), random_seed=1
    ).data.scores
    gaps = scores.mask(np.random.default_rng(0).random(scores.shape) < 0.2)
    with doubts_allowed():
        fit = rd.load(
            rd.replicability(rd.Rankings.from_scores(gaps), **QUIET, **effort).save(
                tmp_path / "a.nc"
            )
        )
    chosen, table = fit.select(), fit.item_table()
    assert set(table.index) == set(gaps.dropna(thresh=2).index)
    assert table["score_list 1"].equals(gaps["list 1"][table.index])
    assert within_binomial_error((chosen >= 250).sum(), len(chosen), 0.03)
    assert (chosen < 250).sum() > 1.3 * len(gaps.loc[range(250)].dropna())


@pytest.mark.slow
def test_an_item_that_one_list_contradicts_is_not_selected(effort, depths, markers):
    scores = effects(
        4000, 600, effect=("norm", 4, 1), noise=("t", 4, 0, 0.7), random_seed=1
    ).data.scores
    scores.loc[range(25), "other"] = np.sort(scores["other"])[:200:8]
    lists = rd.Rankings.from_scores(scores)
    fit = rd.replicability(lists, **QUIET, **effort)
    assert lists.ranks.loc[fit.select()].to_numpy().max() <= 0.95 * 4000
    both = rd.compare(rd.bayes_depth(lists, **FADE, **QUIET, **effort), fit)
    k, shared, selected, _ = both.summary()["count"]
    assert (shared, selected) == (rd.overlap(lists).at(k), len(fit.select()))
    assert both.group("counts")["selected_in"].sum() == selected


@pytest.mark.slow
def test_groups_that_agree_only_at_the_bottom_are_compared_there(markers, depths):
    turned = {name: markers[name].reversed() for name in ("B cells", "T cells")}
    found = rd.depth_by_group(turned, **FADE, **QUIET)
    assert found.k.to_dict() == depths.k[list(turned)].to_dict()
    assert "from the bottom" in found.answer


@pytest.mark.slow
def test_depths_of_two_definitions_do_not_compare(depths, root):
    with pytest.raises(rd.InputError, match="do not compare"):
        rd.compare(depths["T cells"], rd.load(root / "tests/saved/3/bayes_depth-fade-both-ways.nc"))


@pytest.mark.slow
def test_equal_depths_are_not_led_by_a_winner(depths):
    assert rd.compare(depths["T cells"], depths["T cells"]).answer.startswith("Neither")


def test_the_classical_figures_of_groups_show_what_chance_does(markers):
    with doubts_allowed():
        shared, window = (
            ByGroup.of({name: method(own) for name, own in markers.items()}).plot().axes[0]
            for method in (rd.overlap, rd.window_depth)
        )
    assert shared.get_xlabel().endswith("first 100")
    assert all("by chance" in text.get_text() for text in shared.texts)
    assert ["noise" in text.get_text() for text in window.texts].count(True) == 1


def test_a_group_with_two_like_messages_is_named_once():
    from rankdepth.findings import Note, merged

    found = merged({"NK": [Note.TIES(f"4% of the items of {x!r} tie") for x in "ab"]})
    said = " ".join(each.message for each in found)
    assert "Likewise" not in said
