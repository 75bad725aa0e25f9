"""Ties within ballots, and the ways in which surveys code them."""

from itertools import chain, permutations, product

import numpy as np
import pandas as pd
import pytest
from helpers import NUTS, within_binomial_error
from scipy.optimize import approx_fprime, minimize

import rankdepth as rd
from rankdepth.models.plackett_luce.laplace import posterior_peak
from rankdepth.models.plackett_luce.model import Slots, ballot_logp

ORDERS = [
    [[0], [1, 2], [3], [4]], [[4, 3, 0], [1], [2]], [[1, 4], [0, 2], [3]], [[2], [0, 1, 3, 4]],
    [[3, 2, 1, 0], [4]], [[0, 3], [4, 1]], [[4], [2], [0]],
]  # fmt: skip


def summed_over_orders(levels, strength):
    total = 0
    for parts in product(*map(permutations, levels)):
        worth = np.exp(strength[list(chain(*parts))])
        total += np.prod(worth / worth[::-1].cumsum()[::-1])
    return np.log(total)


@pytest.mark.parametrize(("nodes", "error"), [(48, 1e-8), (8, 1e-3)])
@pytest.mark.parametrize("spread", [0, 1, 3])
def test_the_likelihood_is_a_sum_over_orders(nodes, error, spread):
    strength, slots = (
        np.random.default_rng(0).normal(0, spread, 5),
        Slots.of(rd.Ballots.from_orders(ORDERS)),
    )
    found = ballot_logp(slots, strength[slots.item], nodes=nodes)
    assert found == pytest.approx([summed_over_orders(x, strength) for x in ORDERS], abs=error)


def test_the_peak_and_its_curvature_are_those_of_that_sum():
    def loss(strength):
        each = [summed_over_orders(order, strength) for order in ORDERS]
        return strength.sum() ** 2 / 2 - np.dot(each, np.arange(1, 8))

    peak = posterior_peak(rd.Ballots.from_orders(ORDERS, weights=range(1, 8)), None)
    assert peak.effects == pytest.approx(minimize(loss, np.zeros(5)).x, abs=1e-4)
    hessian = approx_fprime(peak.effects, lambda x: approx_fprime(x, loss, 1e-4), 1e-4)
    assert peak.precision.covariance == pytest.approx(np.linalg.inv(hessian) - 1 / 25, abs=1e-3)


@pytest.mark.slow
def test_tied_ballots_cover_and_nuts_agrees(tmp_path):
    hits = []
    for seed in range(15):
        ballots, truth = rd.simulate.ballots(n_levels=3, random_seed=seed)
        laplace = rd.plackett_luce(ballots, method="laplace")
        low, high = laplace.group("posterior")["strength"].quantile([0.05, 0.95], ("chain", "draw"))
        hits += list(((low < truth["strength"]) & (truth["strength"] < high)).values)
    assert within_binomial_error(sum(hits), len(hits), 0.9)
    nuts = rd.load(rd.plackett_luce(ballots, **NUTS).save(tmp_path / "fit.nc"))
    assert nuts.strength.to_dict() == pytest.approx(laplace.strength.to_dict(), abs=0.03)
    assert np.array_equal(nuts.ballots.tied, ballots.tied)
    assert "misfit" not in "".join(nuts.predictive_check()["verdict"])
    assert nuts.votes.n_votes == 150 * (4 * 3 + 4 * 3 + 3 * 3)


def same(first, second):
    return first.to_dataset().equals(second.to_dataset())


def test_every_coding_of_a_tie_or_of_no_rank_reads_alike(write):
    wanted = rd.Ballots.from_orders(
        [["a", ["b", "c"], "d"], ["d", "a", ["b", "c"]], ["c", ["a", "b", "d"]]]
    )
    names = "".join(f"# ALTERNATIVE NAME {i}: {name}\n" for i, name in enumerate("abcd", 1))
    toc = write(f"{names}1: 1,{{2,3}},4\n1: 4,1,{{2,3}}\n1: 3,{{1,2,4}}\n", "a.toc")
    assert same(rd.read_ballots(toc), wanted)
    for rest in (0, 4, np.nan):
        wide = pd.DataFrame(
            [[1, 2, 2, 4], [2, rest, rest, 1], [rest, rest, 1, rest]], columns=[*"abcd"]
        )
        long = wide.reset_index(names="ballot").melt("ballot", var_name="item", value_name="place")
        assert same(rd.Ballots.from_frame(long), wanted)
        assert same(
            rd.Ballots.from_frame(wide, items=[*"abcd"], top_k=bool(np.isnan(rest))), wanted
        )
    with pytest.raises(rd.InputError, match="--zero first"):
        rd.Ballots.from_frame(
            pd.DataFrame([[0, 1, 2], [2, 0, 1]], columns=[*"abc"]), items=[*"abc"]
        )


@pytest.mark.parametrize("role", [{}, {"best": "choice"}, {"place": "choice"}])
def test_best_and_worst_in_one_column(role):
    frame = pd.DataFrame({"ballot": [1] * 4 + [2] * 4, "item": [*"abcd"] * 2})
    choice = np.array([0, 1, -1, 0, -1, 0, 0, 1])
    wanted = rd.Ballots.from_frame(frame.assign(best=choice > 0, worst=choice < 0))
    assert same(rd.Ballots.from_frame(frame.assign(choice=choice), **role), wanted)
