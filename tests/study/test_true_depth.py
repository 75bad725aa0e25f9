"""The simulators' true depth."""

import numpy as np
import pytest
from scipy import stats

import rankdepth as rd
from rankdepth.data.agreement import LEVELS, counts_below
from rankdepth.data.references import stages_of
from rankdepth.study.copulas import FAMILIES, distribution
from rankdepth.study.true_depth import depth_of_shifts

simulate = rd.simulate


@pytest.mark.slow
def test_it_is_where_the_exact_penalties_of_repeated_lists_fall_through_a_half():
    """A Gaussian copula has no items in hand, so new lists repeat the design."""
    k = simulate.copula(1000, "gaussian", tau=0.5, random_seed=0).truth["k"]
    rng, rho, ends = np.random.default_rng(1), np.sin(np.pi / 4), np.array([k - 15, k + 15])
    below = np.zeros(len(LEVELS))
    for _ in range(300):
        scores = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], 1000)
        below += np.diff(counts_below(stages_of(rd.Rankings.from_scores(scores)), ends), axis=0)[0]
    assert np.max(below / 9000 - LEVELS) == pytest.approx(0.5, abs=4 * 0.5 / 9000**0.5)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_copulas_distribution_is_that_of_its_draws(family):
    drawn, grid = (
        FAMILIES[family](0.5, 40_000, np.random.default_rng(0)),
        np.array([0, 0.2, 0.7, 1]),
    )
    counted = np.mean((drawn[:, :1, None] <= grid[:, None]) & (drawn[:, None, 1:] <= grid), axis=0)
    assert distribution(family, 0.5, grid[:, None], grid) == pytest.approx(
        counted, abs=4 * 0.5 / 200
    )


@pytest.mark.calibration
def test_shifted_scores_have_the_depth_of_their_copies():
    shift, rng = np.repeat([3.0, 0], [100, 900]), np.random.default_rng(0)
    k = depth_of_shifts(np.column_stack([shift, shift]), stats.norm, 0.3)
    noise = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], 1_000_000)
    lists = rd.Rankings.from_scores(np.tile(shift, 1000)[:, None] + noise)
    below = np.diff(counts_below(stages_of(lists), 1000 * np.array([k - 3, k + 3])), axis=0)[0]
    assert np.max(below / 6000 - LEVELS) == pytest.approx(0.5, abs=4 * 0.5 / 6000**0.5)


def test_weak_effects_have_a_depth_far_short_of_the_real_items():
    weak = simulate.effects(4000, 800, effect=("norm", 1.2, 0.2), random_seed=1).truth
    clear = simulate.effects(4000, 400, effect=("uniform", 6, 3), random_seed=1).truth
    assert weak["k"] < weak["k_real"] / 2
    assert clear["k"] == pytest.approx(clear["k_real"], abs=3)


def test_a_head_counts_only_as_far_as_half_of_its_picks_agree():
    assert simulate.multistage(200, 50).truth["k"] == 50
    assert simulate.multistage(200, 50, strays=0.6).truth["k"] == 0
    # The strength is 5.3 where agreement is a half.
    falling = simulate.multistage(theta=np.geomspace(53, 0.53, 999) / np.arange(1000, 1, -1))
    assert falling.truth["k"] == pytest.approx(500, abs=5)


def test_the_far_end_does_not_count_towards_the_near_one():
    truth = simulate.planted(600, 60, k_bottom=180, random_seed=1).truth
    assert (truth["k"], truth["k_bottom"]) == pytest.approx((60, 180), abs=1)
