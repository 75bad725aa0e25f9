import numpy as np
import pandas as pd
import pytest
from helpers import pair
from scipy import stats
from scipy.stats import hypergeom

import rankdepth as rd
from rankdepth.classical.overlap.counts import chance_of_sharing


def test_counts_equal_those_of_sets():
    order = np.random.default_rng(0).permutation(60).tolist()
    shared = rd.overlap(pair(order))
    expected = [len(set(range(depth)) & set(order[:depth])) for depth in range(61)]
    assert [shared.at(depth) for depth in range(61)] == expected
    assert shared.curve["shared"].tolist() == expected[1:]
    bottom = len(set(range(50, 60)) & set(order[50:]))
    assert rd.overlap(pair(order), end="bottom").at(10) == bottom


def test_ties_count_as_their_mean_over_random_orders():
    rng = np.random.default_rng(0)
    scores = (rng.normal(size=(40, 1)) + rng.normal(size=(40, 2))).round()
    ranks = (-scores - rng.random((4000, 40, 2)) / 2).argsort(axis=1).argsort(axis=1).max(axis=2)
    counts = (ranks[..., None] < np.arange(1, 41)).sum(axis=1)
    curve = rd.overlap(rd.Rankings.from_scores(pd.DataFrame(scores))).curve["shared"]
    assert np.all(abs(curve - counts.mean(axis=0)) <= 4 * counts.std(axis=0) / 4000**0.5 + 1e-6)


@pytest.mark.parametrize(("n", "slack"), [(300, 0), (20_000, 1)])
def test_the_band_of_chance_is_hypergeometric(n, slack):
    curve = rd.overlap(pair(range(n))).curve.iloc[:: n // 30]
    chance = hypergeom(n, curve.index, curve.index)
    assert curve["chance"].tolist() == pytest.approx(chance.mean())
    assert np.abs(curve["chance_low"] - chance.ppf(0.025)).max() <= slack
    assert np.abs(curve["chance_high"] - chance.ppf(0.975)).max() <= slack


def test_rank_biased_overlap_by_hand():
    # The shares at depths 1 to 3 are 0, 1 and 2/3, and the last is taken to go on.
    lists = rd.Rankings.from_orders([list("abc"), list("bad")], n_items=1000)
    expected = 0.5 * (0 + 0.5 * 1) + 0.25 * 2 / 3
    assert rd.overlap(lists).rbo(p=0.5) == pytest.approx(expected)
    assert rd.overlap(pair(range(9))).rbo() == pytest.approx(1)


def test_top_k_lists_are_known_only_as_deep_as_the_shorter():
    shared = rd.overlap(rd.Rankings.from_orders([list("abc"), list("badce")], n_items=10**7))
    assert shared.at(3) == 2
    with pytest.raises(rd.InputError, match="only to depth 3"):
        shared.at(4)


def test_many_lists_give_the_mean_or_one_by_name():
    lists = rd.Rankings.from_orders({"x": list("abcd"), "y": list("badc"), "z": list("dcba")})
    shared = rd.overlap(lists)
    assert (shared.at(2), shared.at(2, name="y"), shared.at(2, name="z")) == (1, 2, 0)


@pytest.mark.parametrize(("depth", "n"), [(3, 5), (50, 1000), (20_000, 100_000)])
def test_the_chance_of_sharing_is_hypergeometric(depth, n):
    counts = np.unique(np.append(np.linspace(0, depth, 12), depth**2 / n + 2 * depth**0.5).round())
    found = [chance_of_sharing(count, depth, n) for count in counts]
    assert found == pytest.approx(
        stats.hypergeom.sf(counts - 1, n, depth, depth), rel=1e-6, abs=1e-200
    )
