"""Ballots, and the Plackett–Luce model."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from helpers import QUIET
from scipy import stats

import rankdepth as rd
from rankdepth.models.plackett_luce.laplace import posterior_peak
from rankdepth.models.plackett_luce.model import Slots, ballot_logp, draw_orders

ORDERS = [list("acb"), list("cd"), list("bdac"), list("dab"), list("ac")]
CHOICES = pd.DataFrame(
    {"ballot": np.repeat(range(4), 4), "item": list("abcd") * 4}
    | {"best": np.eye(4).ravel(), "worst": np.eye(4)[[3, 3, 0, 1]].ravel()}
)


def same(first, second):
    return first.to_dataset().equals(second.to_dataset())


def test_every_layout_gives_the_same_ballots(write):
    expected = rd.Ballots.from_orders([list("acb"), list("cb")], weights=[1, 3])
    long = write(
        "race;place;driver\n1;1;a\n1;3;b\n1;2;c\n2;1;c\n2;2;b\n"
        + "".join(f"{i};1;c\n{i};2;b\n" for i in (3, 4))
    )
    assert rd.read_ballots(long).ballots_by_item.tolist() == expected.ballots_by_item.tolist()
    wide = write("1st,2nd,3rd,n\na,c,b,1\nc,b,,3\n")
    assert same(rd.read_ballots(wide, places=["1st", "2nd", "3rd"], weight="n"), expected)
    by_item = write("a,b,c,n\n1,3,2,1\n,2,1,3\n")
    assert same(rd.read_ballots(by_item, items=list("abc"), weight="n", top_k=False), expected)
    names = "".join(f"# ALTERNATIVE NAME {i + 1}: {name}\n" for i, name in enumerate("abc"))
    assert same(rd.read_ballots(write(f"{names}1: 1,3,2\n3: 3,2\n", "x.soi")), expected)
    top = rd.Ballots.from_orders([list("acb"), ["c"]], top_k=True)
    assert same(rd.read_ballots(write(f"{names}1: 1,3,2\n1: 3,{{1,2}}\n", "x.toc")), top)


def test_repeats_are_refused_by_name():
    with pytest.raises(rd.InputError, match="'2' has 'a' twice"):
        rd.Ballots.from_orders([["a", "b"], ["a", "b", "a"]])
    with pytest.warns(rd.RankdepthWarning, match="Dropped 1 ballot"):
        rd.Ballots.from_orders([["a", "b"], ["a"]])


def test_a_ballot_gives_only_the_pairs_that_it_tells():
    votes = rd.Ballots.from_frame(CHOICES[:4]).to_comparisons()
    pairs = sorted(map("".join, zip(votes.items[votes.a], votes.items[votes.b], strict=True)))
    assert pairs == ["ab", "ac", "ad", "bd", "cd"]


def test_drawn_choices_follow_the_log_probability():
    strength, one = np.array([1, 0, -0.5, 0.3]), Slots.of(rd.Ballots.from_frame(CHOICES[:4]))
    many = Slots(*(np.repeat(field, 20_000, axis=0) for field in one[:-1]), one.sets)
    drawn = draw_orders(many, strength, np.random.default_rng(0))
    orders = [order for order in permutations(range(4)) if order[1] < order[2]]
    chances = np.exp([ballot_logp(one, strength[None, order])[0] for order in orders])
    counts = [np.sum((drawn[:, 0] == order[0]) & (drawn[:, 3] == order[3])) for order in orders]
    assert chances.sum() == pytest.approx(1)
    assert stats.chisquare(counts, 20_000 * chances).pvalue > 0.001


@pytest.mark.parametrize(
    "ballots",
    [
        rd.Ballots.from_orders(ORDERS, top_k=True, weights=[1, 2, 1, 0.5, 1]),
        rd.Ballots.from_frame(CHOICES),
    ],
    ids=["top-k", "best and worst"],
)
def test_the_peak_has_the_likelihoods_slope_and_curvature(ballots):
    peak, slots, h = posterior_peak(ballots, None), Slots.of(ballots), np.eye(4) * 1e-3

    def logp(step):
        return ballot_logp(slots, (peak.effects + step)[slots.item]).sum()

    hessian = [
        [(logp(a + b) - logp(a - b) - logp(b - a) + logp(-a - b)) / 4e-6 for a in h] for b in h
    ]
    assert [logp(a) - logp(-a) for a in h] == pytest.approx(np.zeros(4), abs=1e-8)
    assert peak.precision.covariance == pytest.approx(
        np.linalg.pinv(-np.array(hessian), 1e-6), abs=1e-3
    )


@pytest.mark.parametrize("method", ["mle", "laplace"])
def test_ballots_of_two_are_bradley_terry(method):
    votes = rd.simulate.survey(8, random_seed=1).data
    won = votes.counts[:, :1] > 0
    orders = np.where(won, np.column_stack([votes.a, votes.b]), np.column_stack([votes.b, votes.a]))
    ours = rd.plackett_luce(rd.Ballots.from_orders(orders), method=method).strength
    theirs = rd.bradley_terry(votes, method=method).strength
    assert ours.to_dict() == pytest.approx(theirs.to_dict(), abs=1e-6 if method == "mle" else 3e-3)


def test_nascar_has_choixs_estimates_and_four_drivers_have_none(data):
    frame = pd.read_csv(data / "nascar.csv")
    with pytest.raises(rd.InputError, match="never beat any"):
        rd.plackett_luce(rd.Ballots.from_frame(frame), method="mle")
    last = ["Andy Hillenburg", "Gary Bradberry", "Jason Hedlesky", "Randy Renfrow"]
    assert np.isfinite(
        rd.plackett_luce(rd.Ballots.from_frame(frame), method="laplace").strength[last]
    ).all()
    strength = rd.plackett_luce(
        rd.Ballots.from_frame(frame[~frame["driver"].isin(last)]), method="mle"
    ).strength
    expected = {
        "PJ Jones": 4.1477, "Scott Pruett": 3.6162, "Mike Bliss": 2.2310, "Mark Martin": 2.0763,
        "Stuart Kirby": -0.6774, "Hideo Fukuyama": -0.7615,
    }  # fmt: skip
    found = strength[list(expected)] - strength["Austin Cameron"]
    assert found.to_dict() == pytest.approx(expected, abs=1e-4)


def test_nuts_agrees_with_laplace_and_a_saved_fit_predicts(root, tmp_path):
    ballots = rd.read_ballots(root / "examples/simulated_ballots.csv")
    fit = rd.plackett_luce(ballots, method="nuts", **QUIET)
    near, draws = rd.plackett_luce(ballots, method="laplace"), fit.group("posterior")["strength"]
    error = float(draws.std(("chain", "draw")).max())
    assert fit.strength.to_dict() == pytest.approx(near.strength.to_dict(), abs=0.3 * error)
    again = rd.load(fit.save(tmp_path / "fit.nc")).with_log_likelihood().with_posterior_predictive()
    assert again.group("log_likelihood")["ballots"].shape == (*draws.shape[:2], 60)
    replicated = again.group("posterior_predictive")["ballots"].values[0, 0]
    assert np.sort(replicated).tolist() == np.sort(Slots.of(ballots).item).tolist()
    assert not fit.predictive_check()["verdict"].str.startswith("misfit").any()


@pytest.mark.slow
def test_the_command_takes_ballots_and_compares_with_elo(root, cli):
    found = json.loads(
        cli("rate", root / "examples/simulated_ballots.csv", "--fit", "laplace", "--json").stdout
    )
    assert found["n_ballots"] == 60
    assert (
        found["comparison"]["log_loss"]["Plackett–Luce"]
        < found["comparison"]["log_loss"]["one Elo run"]
    )
