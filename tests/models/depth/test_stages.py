from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rankdepth as rd
from rankdepth.data.penalties import draw_penalties, observe_stages

orders = st.integers(2, 60).flatmap(lambda n: st.permutations(range(n)))


@pytest.mark.slow
@given(orders)
def test_penalties_count_the_remaining_items_ahead_and_invert(order):
    counted = [sum(later < pick for later in order[j:]) for j, pick in enumerate(order[:-1])]
    assert rd.penalties(order).tolist() == counted
    assert rd.order_from_penalties(counted).tolist() == order


@pytest.mark.parametrize("theta", [0, 1e-12, 0.3, 40, np.inf])
def test_the_probabilities_of_all_orders_sum_to_one(theta):
    logs = [
        rd.stage_logpmf(rd.penalties(order), theta, [5, 4, 3, 2]).sum()
        for order in permutations(range(5))
    ]
    assert np.exp(logs).sum() == pytest.approx(1)


@pytest.mark.parametrize("theta", [0.0, 0.25])
def test_draws_follow_the_stage_distribution(theta):
    draws = draw_penalties(theta, 12, np.random.default_rng(0), 20_000)
    expected = 20_000 * np.exp(rd.stage_logpmf(np.arange(12), theta, 12))
    assert stats.chisquare(np.bincount(draws), expected).pvalue > 1e-4


def test_an_unlisted_pick_is_censored_at_the_listed_items_that_remain():
    lists = rd.Rankings.from_orders({"a": list("pqr"), "b": list("qxp")}, n_items=10)
    stages = observe_stages(*lists.ahead, 10, lists.n_ranked)
    assert stages.low.tolist() == [1, 2, 0]
    assert stages.width.tolist() == [1, 7, 1]
    assert stages.remaining.tolist() == [10, 9, 8]


@pytest.mark.parametrize(
    "call", [lambda: rd.penalties([0, 0, 1]), lambda: rd.order_from_penalties([3, 0])]
)
def test_impossible_orders_and_penalties_are_refused(call):
    with pytest.raises(rd.InputError):
        call()
