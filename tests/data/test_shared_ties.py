"""A tie that both lists share, and two analyses of the same data."""

import numpy as np
import pandas as pd
import pytest
from helpers import QUIET

import rankdepth as rd
from rankdepth.classical.overlap.checks import nearly_same
from rankdepth.data.shared_ties import PLACES, SharedTies

REAL, TRUTH = rd.simulate.effects(2000, 200, effect=("norm", 3.5, 1), random_seed=1)
NOISE = rd.simulate.effects(2000, 0, random_seed=1).data


def with_block(lists, score, count):
    block = pd.DataFrame(float(score), range(-count, 0), lists.scores.columns)
    return pd.concat([lists.scores, block])


def tied(lists, score, count):
    return rd.Rankings.from_scores(with_block(lists, score, count))


@pytest.mark.parametrize(("score", "place"), [(-99, "bottom"), (0, "middle"), (99, "top")])
@pytest.mark.parametrize("lists", [REAL, NOISE])
def test_a_block_anywhere_is_found_and_leaves_the_other_items(lists, score, place):
    ties = SharedTies.of(tied(lists, score, 1000))
    assert set(ties.whole.items[ties.place == PLACES.index(place)]) == set(range(-1000, 0))
    assert ties.others.to_dataset().equals(lists.to_dataset())


def test_a_block_inside_a_larger_one_takes_that_with_it():
    scores = with_block(NOISE, -99, 500)
    scores.loc[range(500), "other"] = -99
    assert set(SharedTies.of(rd.Rankings.from_scores(scores)).others.items) == set(range(500, 2000))


@pytest.mark.parametrize(
    "scores",
    [
        REAL.scores.clip(lower=1.5),
        REAL.scores.clip(upper=3),
        REAL.scores.round(),
        NOISE.scores.clip(lower=0),
        (rd.simulate.copula(2000, "gaussian", tau=0.85, random_seed=1).data.ranks // 400),
    ],
    ids=["threshold", "cap", "rounded", "unrelated", "five levels"],
)
def test_ties_that_only_coarsen_the_scores_stay(scores):
    assert not SharedTies.of(rd.Rankings.from_scores(scores))


@pytest.mark.slow
def test_the_depth_is_that_of_the_other_items_in_both_directions(effort, tmp_path):
    fit = rd.bayes_depth(tied(REAL, -99, 1000), reference="both", **QUIET, **effort)
    fit = rd.load(fit.save(tmp_path / "fit.nc"))
    assert fit.k_by_list.tolist() == pytest.approx([TRUTH["k"]] * 2, rel=0.1)
    assert "Its 1,000 items were set aside" in fit.answer
    assert fit.item_table()["p_head"].loc[range(-1000, 0)].max() == 0


@pytest.mark.slow
def test_a_head_includes_capped_items_above_it(effort):
    lists = tied(REAL, 99, 100)
    fit = rd.bayes_depth(lists, **QUIET, **effort)
    assert fit.k - 100 == pytest.approx(TRUTH["k"], rel=0.1)
    assert set(fit.consensus()[:100]) == set(range(-100, 0))
    assert fit.item_table()["p_head"].sum() == pytest.approx(fit.k, abs=3)
    assert fit.theta_band()["stage"][0] == 101
    assert set(range(-100, 0)) <= set(rd.replicability(lists, **QUIET, **effort).select())


@pytest.mark.slow
def test_with_no_other_agreement_there_is_no_head_and_nothing_replicates(effort):
    lists = tied(NOISE, -99, 1000)
    assert rd.bayes_depth(lists, shape="fade", **QUIET, **effort).k == 0
    assert rd.window_depth(lists).p_noise == rd.window_depth(NOISE).p_noise
    fit = rd.replicability(lists, end="both", **QUIET, **effort)
    assert [len(fit.select(end=end)) for end in fit.ends] == [0, 0, 0]


@pytest.mark.slow
def test_two_analyses_of_the_same_data_are_called_so(effort):
    scores = REAL.scores.assign(other=lambda s: s["reference"] + 0.05 * NOISE.scores["other"])
    lists = rd.Rankings.from_scores(scores)
    fit = rd.bayes_depth(lists, **QUIET, **effort)
    assert fit.runs_to_end
    assert "the methods agree" in fit.answer
    assert all(len(table) for table in fit.tables().values())
    assert "not that any item replicates" in rd.replicability(lists, **QUIET, **effort).answer


@pytest.mark.parametrize("k", [1500, 1750])
def test_a_deep_head_is_no_such_case(k):
    assert not nearly_same(rd.simulate.multistage(2000, k, random_seed=1).data)
    assert not nearly_same(rd.simulate.copula(k, "gaussian", tau=0.7, random_seed=1).data)


def test_ties_in_any_order_of_rows_are_the_same():
    scores = with_block(REAL, 0, 300)
    one, other = (
        SharedTies.of(rd.Rankings.from_scores(own)).others.items
        for own in (scores, scores.iloc[np.random.default_rng(0).permutation(len(scores)), ::-1])
    )
    assert set(one) == set(other)
