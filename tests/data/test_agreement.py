"""Agreement and K, against brute force and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankdepth as rd
from rankdepth.data.agreement import (
    agreement_at,
    agreement_of,
    counted_agreement,
    counts_below,
    depth_of,
    strength_of,
)
from rankdepth.data.references import stages_of


@given(st.integers(0, 10**6), st.sampled_from([0.05, 0.25, 0.5]))
def test_the_depth_is_the_best_cut_of_the_curve_stage_by_stage(seed, level):
    rng = np.random.default_rng(seed)
    knots = np.unique(np.append(1, rng.integers(1, 300, 8)))
    curves = rng.random((20, len(knots)))
    sums = [np.cumsum(np.interp(np.arange(1, knots[-1] + 1), knots, row) - level) for row in curves]
    assert depth_of(knots, curves, level).tolist() == [np.append(0, x).argmax() for x in sums]


@pytest.mark.parametrize("strength", [0.5, 5, 50, 5000])
def test_the_papers_law_has_its_closed_form_agreement_and_median(strength):
    def cdf(u):
        return np.expm1(-strength * u) / np.expm1(-strength)

    u = np.geomspace(1e-7, 1, 200_000)
    assert agreement_at(strength) == pytest.approx(np.max(cdf(u) - u), abs=1e-6)
    assert agreement_of(cdf) == pytest.approx(agreement_at(strength), abs=1e-3)
    assert strength_of(u[np.searchsorted(cdf(u), 0.5)]) == pytest.approx(strength, rel=0.01)


@pytest.mark.parametrize("strength", [0, 2, 20])
def test_counts_find_a_known_agreement(strength):
    lists = rd.simulate.multistage(theta=strength / np.arange(5000, 1, -1), random_seed=1).data
    picks = np.array([4000])
    agreement, error = counted_agreement(counts_below(stages_of(lists), picks), picks)
    assert agreement.item() == pytest.approx(agreement_at(strength), abs=4 * 0.5 / 4000**0.5)
    assert error.item() <= 0.5 / 4000**0.5
