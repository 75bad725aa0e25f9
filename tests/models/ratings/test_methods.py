"""The default is the quickest method that is accurate, also with strong tastes."""

import numpy as np
import pandas as pd
import pytest
from helpers import NUTS, QUIET, within_binomial_error
from scipy.special import logit
from vote_designs import ballots_with_tastes, own_orders, plain_votes

import rankdepth as rd

read = rd.Comparisons.from_frame


def method_of(fit):
    (note,) = (each.text for each in fit.findings if each.code == "method")
    assert {"laplace": "Laplace's", "nuts": "NUTS"}[fit.settings["method"]] in note
    return fit.settings["method"]


@pytest.mark.slow
def test_nuts_is_for_few_votes():
    many, few = (plain_votes(1, n_votes=n)[0] for n in (1200, 60))
    unbeaten = pd.concat([many, pd.DataFrame({"a": 99, "b": range(12), "outcome": "a"})])
    tiers = many.assign(
        outcome=many["outcome"].mask(
            (many["a"] < 6) != (many["b"] < 6), np.where(many["a"] < 6, "a", "b")
        )
    )
    methods = [method_of(rd.bradley_terry(read(x), **QUIET)) for x in (many, few, unbeaten, tiers)]
    assert methods == ["laplace", "nuts", "nuts", "nuts"]
    ballots = (ballots_with_tastes(0, 1, n_raters=n)[0] for n in (25, 2))
    fits = [rd.plackett_luce(each, varies_by="none", **QUIET) for each in ballots]
    assert list(map(method_of, fits)) == ["laplace", "nuts"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_items", "n_votes", "scale"), [(12, 250, 0.05), (12, 250, 1), (3, 250, 1)]
)
def test_the_quick_intervals_are_those_of_nuts(n_items, n_votes, scale):
    frame = plain_votes(1, n_items, n_votes, scale)[0]
    votes = read(pd.concat([frame, frame[:150]]))
    quick, slow = (rd.bradley_terry(votes, draws=5000, **how) for how in ({}, NUTS))
    assert quick.settings["method"] == "laplace"
    ours, theirs = (each.summary().sort_index()[["low", "high"]] for each in (quick, slow))
    assert (ours - theirs).abs().div(theirs["high"] - theirs["low"], axis=0).max(axis=None) < 0.04
    ours, theirs = (each.effects().loc["scale", ["low", "high"]].tolist() for each in (quick, slow))
    assert ours == pytest.approx(theirs, rel=0.1)


def test_many_distinct_rows_give_what_pooled_ones_do():
    frame = plain_votes(0, 30, 40_000, n_covariates=1)[0].round()
    pooled, apart = (
        read(frame.assign(x0=frame["x0"] + noise * np.arange(40_000)), covariates="x0")
        for noise in (0, 1e-13)
    )
    assert len(rd.blocks.contests(pooled).a) < 5000 < 40_000 == len(rd.blocks.contests(apart).a)
    one, other = (rd.bradley_terry(votes).ratings.to_dict() for votes in (pooled, apart))
    assert one == pytest.approx(other, abs=0.01)


@pytest.mark.calibration
@pytest.mark.parametrize("n_raters", [15, 100])
def test_with_strong_tastes_the_populations_shares_are_covered(n_raters):
    hits = 0
    for seed in range(25):
        frame, shares = own_orders(8, seed, n_raters=n_raters)
        fit = rd.bradley_terry(read(frame), draws=200)
        table, truth = fit.anchored(5).sort_index()[:5], logit(shares[:5]) * 400 / np.log(10)
        hits += np.mean((table["low"] < truth) & (truth < table["high"]))
    assert fit.settings["marginal"] == ["rater"]
    assert within_binomial_error(hits, 25, 0.9)


def test_a_busy_rater_with_a_strong_taste_does_not_decide(tmp_path):
    frame = own_orders(8, 0, n_raters=40)[0]
    busy = frame[:15].assign(rater=99, outcome="b")
    usual, swamped = (rd.bradley_terry(read(pd.concat([frame, *[busy] * n]))) for n in (1, 200))
    swamped = rd.load(swamped.save(tmp_path / "fit.nc"))
    assert swamped.ratings.to_dict() == pytest.approx(usual.ratings.to_dict(), abs=0.5)
    with pytest.raises(rd.InputError, match="--fit nuts"):
        swamped.group_ratings(by="rater")
    width = usual.summary().eval("high - low").mean()
    planned = usual.plan(raters=[164], n_surveys=10)["interval_width"][164]
    assert planned == pytest.approx(width / 2, rel=0.2)


def test_ballots_with_strong_tastes_are_worth_one_for_each_rater():
    rng = np.random.default_rng(0)
    orders = pd.DataFrame(np.argsort(-np.arange(5) / 2 - rng.gumbel(size=(60, 5)))).add_prefix("p")
    once = rd.plackett_luce(rd.Ballots.from_frame(orders, places=list(orders)))
    often = rd.Ballots.from_frame(
        pd.concat([orders.assign(rater=range(60))] * 8), places=list(orders)
    )
    fit = rd.plackett_luce(often)
    assert fit.settings["marginal"] == ["rater"]
    sd = once._draws.std(axis=0).mean()
    assert (fit.strength - once.strength).abs().max() < 0.3 * sd
    assert fit._draws.std(axis=0).mean() == pytest.approx(sd, rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("by", [{}, {"group": "student"}, {"group": "italian"}])
def test_the_students_win_rates_are_predicted(data, by):
    frame = pd.read_csv(data / "cems.csv")
    fit = rd.bradley_terry(read(frame, a="school1", b="school2", **by))
    table = fit.forecast(frame).eval("miss = win1 + tied / 2 - win - tie / 2")
    misses = table.groupby(["school1", "school2"])["miss"].agg(["mean", "sem"])
    assert fit.settings["method"] == "laplace"
    assert (misses["mean"].abs() < 2.5 * misses["sem"]).all()


@pytest.mark.slow
def test_discriminations_do_not_hide_the_tastes(data):
    votes = rd.read_comparisons(data / "crowd-comparisons.csv")
    usual, sharp = (rd.bradley_terry(votes, rater_effects=x).summary() for x in (False, True))
    widths = [each.eval("high - low").mean() / each["rating"].std() for each in (usual, sharp)]
    assert widths[1] == pytest.approx(widths[0], rel=0.25)
