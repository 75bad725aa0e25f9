"""Outcomes that say more than who won: margins, shares of a win, and grades on any scale."""

import numpy as np
import pandas as pd
import pytest
from helpers import NUTS, asked, calibrated, within_binomial_error
from scipy.special import expit
from vote_designs import random_pairs, scored_games

import rankdepth as rd
from rankdepth.models.ratings.links import Davidson, Grades, Margins

read = rd.Comparisons.from_frame


def covered(fit, truth):
    low, high = np.quantile(fit._draws, [0.05, 0.95], axis=0)
    return np.sum((low < truth) & (truth < high)), np.mean(high - low)


@pytest.mark.parametrize(
    "link",
    [Davidson(True), Grades(np.arange(-3.0, 4)), Margins(np.array([-5.0, -2, -1, 0, 1, 2, 5]))],
    ids=lambda link: type(link).__name__,
)
def test_a_links_slopes_are_those_of_its_chances(link):
    rng, gap, h = np.random.default_rng(0), np.array([-2.0, 0.3, 4]), 1e-5
    own = rng.uniform(0.5, 1.5, len(link.priors))
    counts, chances = rng.integers(9, size=(3, len(link.labels))), link.chances(gap, own)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert link.chances(-gap, own)[:, link.mirror] == pytest.approx(chances)
    steps = h * np.eye(1 + len(own))
    logs = [
        [np.log(link.chances(gap + x[0], own * np.exp(x[1:]))) for x in s * steps] for s in (1, -1)
    ]
    each = np.subtract(*logs) / (2 * h)
    fisher = np.einsum("knc,lnc,nc,n->nkl", each, each, chances, counts.sum(axis=1))
    first = np.einsum("knc,nc->kn", each, counts)
    expected = (
        first[0],
        fisher[:, 0, 0],
        fisher[:, 0, 1:],
        first[1:].sum(1),
        fisher[:, 1:, 1:].sum(0),
    )
    for ours, theirs in zip(link.slopes(counts, gap[None], np.ones(1), own), expected, strict=True):
        assert ours == pytest.approx(theirs, rel=1e-4, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["goals", *calibrated("normal", "logistic")])
def test_margins_cover_and_say_more_than_results(kind):
    hits, ratios = 0, []
    for seed in range(20):
        frame, truth = scored_games(kind, seed)
        options = {"method": "laplace", "draws": 200}
        (own, narrow), (_, wide) = (
            covered(rd.bradley_terry(read(frame), margin=margin, **options), truth)
            for margin in (True, False)
        )
        hits, ratios = hits + own, [*ratios, narrow / wide]
    assert within_binomial_error(hits, 20 * 12, 0.9)
    assert np.mean(ratios) < 0.95


@pytest.mark.slow
def test_nuts_samples_the_same_margins_in_any_unit(tmp_path):
    frame = scored_games("goals", 1)[0]
    slow = rd.load(rd.bradley_terry(read(frame), margin=True, **NUTS).save(tmp_path / "fit.nc"))
    golf = read(frame.eval("score_a = -2.5 * score_a\nscore_b = -2.5 * score_b"), ascending=True)
    quick = rd.bradley_terry(golf, margin=True)
    assert (quick.strength - slow.strength).abs().max() < 0.15 * slow._draws.std(axis=0).min()
    assert quick.predict(0, 1).to_dict() == pytest.approx(slow.predict(0, 1).to_dict(), abs=0.01)
    assert list(quick.predict(0, 1).index) == ["win", "loss", "tie"]
    assert "misfit" not in "".join(slow.predictive_check()["verdict"])
    assert quick.plan(votes=[2400], n_surveys=2)["interval_width"][2400] == pytest.approx(
        quick.summary().eval("high - low").mean() / 2, rel=0.2
    )


def test_margins_that_are_noise_do_no_harm():
    frame = scored_games("logistic", 2, n_games=3000)[0]
    lead = np.sign(frame["score_a"] - 100) * np.random.default_rng(0).exponential(size=3000)
    votes = read(frame.assign(score_a=100 + lead))
    told, plain = (rd.bradley_terry(votes, margin=margin) for margin in (True, False))
    assert (told.strength - plain.strength).abs().max() < 0.5 * plain._draws.std(axis=0).min()


def test_margins_have_a_maximum_likelihood_a_plan_from_few_games_and_counts():
    frame = scored_games("goals", 3, 6, 2000)[0]
    tally = read(frame.value_counts().reset_index())
    most, usual = (
        rd.bradley_terry(tally, margin=True, method="mle"),
        rd.bradley_terry(read(frame), margin=True),
    )
    assert (most.strength - usual.strength).abs().max() < 0.3 * usual._draws.std(axis=0).min()
    assert "least margin" in usual.plot_grades().axes[0].get_xlabel()
    stray = read(frame.assign(g=["odd"] * 3 + ["usual"] * 1997), group="g")
    with pytest.raises(rd.InputError, match="In the group 'odd' alone: The wins are too few"):
        rd.ratings_by_group(stray, margin=True)
    pilot = rd.bradley_terry(read(frame[:45]), margin=True, method="laplace")
    assert pilot.plan(votes=[12, 200], n_surveys=10)["interval_width"].is_monotonic_decreasing


def test_margins_need_scores_that_differ():
    with pytest.raises(rd.InputError, match="--score-a"):
        rd.bradley_terry(rd.simulate.survey(5, random_seed=1).data, margin=True)
    frame = scored_games("goals", 1)[0].eval(
        "score_a = 1 * (score_a > score_b)\nscore_b = 1 - score_a"
    )
    with pytest.raises(rd.InputError, match="too alike"):
        rd.bradley_terry(read(frame), margin=True)


def judged(seed, noise, n=400):
    rng = np.random.default_rng(seed)
    strength, (a, b) = rng.normal(0, 0.7, 8), random_pairs(8, n, rng)
    mean = expit(strength[a] - strength[b])
    share = rng.beta(mean / noise, (1 - mean) / noise)
    return pd.DataFrame({"a": a, "b": b, "outcome": share}), strength - strength.mean()


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.05, 2])
def test_shares_cover_however_much_they_scatter(noise):
    hits = sum(
        covered(rd.bradley_terry(read(f), draws=200), s)[0]
        for f, s in (judged(i, noise) for i in range(40))
    )
    assert within_binomial_error(hits, 40 * 8, 0.9)


def test_a_win_rate_beside_its_count_is_so_many_votes():
    rng, (a, b) = np.random.default_rng(0), np.triu_indices(12, 1)
    wins = rng.binomial(100, expit((b - a) / 8))
    rates = read(pd.DataFrame({"a": a, "b": b, "outcome": wins / 100, "count": 100}))
    counts = read(pd.DataFrame({"a": a, "b": b, "wins_a": wins, "wins_b": 100 - wins}))
    one, other = (rd.bradley_terry(votes)._draws.std(axis=0).mean() for votes in (rates, counts))
    assert one == pytest.approx(other, rel=0.2)


def test_shares_are_tested_for_tastes_and_scored_by_elo():
    frame, rater = judged(0, 0.1, 1200)[0], np.arange(1200) % 12
    assert rd.bradley_terry(read(frame.assign(rater=rater))).dependence == {}
    liking = np.random.default_rng(0).normal(0, 0.5, (12, 8))
    logit = (
        np.log(frame["outcome"] / (1 - frame["outcome"]))
        + liking[rater, frame["a"]]
        - liking[rater, frame["b"]]
    )
    assert (
        "rater"
        in rd.bradley_terry(read(frame.assign(rater=rater, outcome=expit(logit)))).dependence
    )
    one = read(pd.DataFrame({"a": ["x"], "b": ["y"], "outcome": [0.2]}))
    assert rd.elo(one, runs=1).ratings.to_dict() == pytest.approx({"y": 30, "x": -30})


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b,p\nx,y,0.8\ny,z,0.25\nx,z,1\n", {}),
        ("a;b;p\nx;y;0,8\ny;z;0,25\nx;z;1\n", {}),
        ("a,b,p\nx,y,1.2\ny,z,1.75\nx,z,1\n", {}),
        ("a,b,p_b\nx,y,0.2\ny,z,0.75\nx,z,0\n", {"outcome": "p_b"}),
        ("a,b,pB\nx,y,0.2\ny,z,0.75\nx,z,0\n", {"outcome": "pB"}),
        ("a,b,p\nx,y,0.2\ny,z,0.75\nx,z,0\n", {"outcomes": {"1": "b"}}),
        ("a,b,p\nx,y,0.8\ny,z,0.25\nz,y,\nx,z,1\n", {"outcomes": {"": "drop"}}),
        ("a,b,p\nx,y,0.8\ny,z,0.25\nz,y,-1\nx,z,1\n", {"outcomes": {"-1": "drop"}}),
    ],
)
def test_a_share_is_read_however_it_is_written(write, text, options):
    votes = rd.read_comparisons(write(text), **{"outcome": "p"} | options)
    assert votes.details["share"].tolist() == pytest.approx([0.8, 0.25, 1])
    assert "is a whole one for the item in the column" in rd.elo(votes, runs=1).statement


@pytest.mark.parametrize("name", ["p_b_beats_a", "p_a_loses"])
def test_shares_that_may_be_either_sides_are_asked_about(write, name):
    path = write(f"a,b,{name}\nx,y,0.8\ny,z,0.25\n")
    assert asked(rd.read_comparisons, path, outcome=name) == ["--outcomes 1=a", "--outcomes 1=b"]


@pytest.mark.parametrize(
    ("grades", "said"),
    [([1, 2, 3, 4, 5] * 20 + [-1], "code for no answer"), ([0.1, 0.5, 0.9], "--outcome")],
)
def test_a_scale_whose_middle_is_not_0_is_refused(grades, said):
    with pytest.raises(rd.InputError, match=said):
        read(pd.DataFrame({"a": "x", "b": "y", "grade": grades}))


def test_a_number_that_is_no_share_names_its_line(write):
    with pytest.raises(rd.InputError, match=r"line 4.*'99' is no share from 0 to 1"):
        rd.read_comparisons(write("a,b,outcome\nx,y,0.8\ny,z,0.25\nx,z,99\n"))


@pytest.mark.parametrize(("most", "step"), [(3, 1), (5, 1), (10, 1), (50, 1), (1, 0.001)])
@pytest.mark.parametrize("method", ["laplace", "mle"])
def test_lopsided_grades_on_any_scale_give_the_order(most, step, method):
    rng = np.random.default_rng(most)
    a, b = np.sort(random_pairs(4, 800, rng), axis=0)
    grade = np.clip(
        np.round((b - a + rng.logistic(size=800)) * most / 2.5 / step) * step, -most, most
    )
    fit = rd.bradley_terry(read(pd.DataFrame({"a": a, "b": b, "grade": grade})), method=method)
    misses = (fit.strength.sort_index() - [1.5, 0.5, -0.5, -1.5]) / fit._draws.std(axis=0)
    assert misses.abs().max() < 4
