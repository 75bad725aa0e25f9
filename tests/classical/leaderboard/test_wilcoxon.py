"""Wilcoxon's test, exact and approximate."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata

import rankdepth as rd
from rankdepth.classical.leaderboard import wilcoxon


@pytest.mark.slow
@settings(max_examples=150)
@given(st.lists(st.integers(-4, 4), min_size=1, max_size=15), st.sampled_from([1, 0.1, 1e-13, 1e9]))
def test_wilcoxons_p_is_an_enumeration_of_signs(gaps, unit):
    base, gaps = np.linspace(3, 70, len(gaps)), np.array(gaps)
    ranks = rankdata(np.abs(gaps[gaps != 0]))
    sums = np.array(list(product((-1, 1), repeat=len(ranks)))) @ ranks
    wanted = np.mean(np.abs(sums) >= abs(np.sign(gaps[gaps != 0]) @ ranks))
    assert wilcoxon.signed_rank_p((base + gaps) * unit, base * unit) == pytest.approx(wanted)


def test_the_approximation_past_the_exact_range_is_close(monkeypatch):
    first, second = np.random.default_rng(0).normal([[0.1], [0]], 1, (2, 501))
    near = wilcoxon.signed_rank_p(first, second)
    monkeypatch.setattr(wilcoxon, "_MOST_EXACT", 501)
    assert 0 < abs(near - wilcoxon.signed_rank_p(first, second)) < 5e-4


def test_equal_gaps_leave_ordered_models_apart():
    table = np.cumsum(np.random.default_rng(0).uniform(1, 2, (12, 14)), axis=0)
    table[:, 1] = table[:, 0] + 5
    assert rd.leaderboard(rd.Scores.from_frames({"all": pd.DataFrame(table)})).pairs["differ"].all()
