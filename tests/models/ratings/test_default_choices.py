"""A default fit finds drift and tastes where there are any, on votes and on ballots."""

import numpy as np
import pandas as pd
import pytest
from helpers import QUIET, pymc_logp, within_binomial_error
from scipy.special import expit
from vote_designs import ballots_with_tastes

import rankdepth as rd

LAPLACE = {"method": "laplace"}


def survey(rater=0.0, group=0.0, drift=0.0, seed=0, n=2400, sittings=False):
    rng = np.random.default_rng(seed)
    a = rng.integers(6, size=n)
    b, day = (a + rng.integers(1, 6, n)) % 6, np.arange(n)
    who, where = rng.integers(20, size=n), rng.integers(15, size=n)
    who = np.sort(who) if sittings else who
    own = np.linspace(1, -1, 6) * (1 - drift * day[:, None] / n)
    own += rater * rng.normal(size=(20, 6))[who] + group * rng.normal(size=(15, 6))[where]
    won = rng.random(n) < expit(own[day, a] - own[day, b])
    columns = {"a": a, "b": b, "outcome": np.where(won, "a", "b"), "rater": who, "prompt": where}
    return pd.DataFrame(columns).assign(date=pd.date_range("2020", periods=n))


def terms(frame, **options):
    fit = rd.bradley_terry(rd.Comparisons.from_frame(frame), **LAPLACE, draws=50, **options)
    return {*fit.settings["varies_by"], *["time"] * fit.settings["drift"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "found"),
    [({}, set()), ({"rater": 1}, {"rater"}), ({"group": 1}, {"group"}), ({"drift": 2}, {"time"})],
)
def test_the_default_has_the_terms_that_the_votes_have(design, found):
    assert terms(survey(**design)) == found


@pytest.mark.slow
@pytest.mark.parametrize("named", [{"drift": True}, {"varies_by": "rater"}, {"varies_by": "group"}])
def test_naming_one_term_leaves_the_others_tested(named):
    assert terms(survey(1, 1, 2), **named) == {"time", "rater", "group"}


@pytest.mark.slow
def test_a_term_that_is_ruled_out_stays_out_and_is_told():
    frame = survey(1, 1, 2)
    assert terms(frame, drift=False, varies_by=["rater", "none"]) == {"rater"}
    fit = rd.bradley_terry(rd.Comparisons.from_frame(frame), **LAPLACE, varies_by=None)
    assert [x.values["by"] for x in fit.findings if x.code == "unmodelled_tastes"] == [
        "rater", "group",
    ]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize(("drift", "found"), [(0, {"rater"}), (2, {"rater", "time"})])
def test_raters_who_come_one_by_one_are_told_from_drift(drift, found):
    frame = survey(rater=0.6, drift=drift, sittings=True)
    assert terms(frame) == found


def test_survey_weights_do_not_hide_tastes():
    frame = survey(rater=1).assign(w=np.random.default_rng(0).uniform(0.5, 1.5, 2400))
    votes = rd.Comparisons.from_frame(frame, count="w")
    assert rd.bradley_terry(votes, draws=50).settings["varies_by"] == ["rater"]


def test_one_busy_rater_does_not_decide():
    rng = np.random.default_rng(1)
    raters = [0] * 200 + [*range(1, 21)] * 4
    worth = np.outer(np.where(raters, 1, -1), [1.5, 0.5, -0.5, -1.5])
    orders = np.array([*"uvwx"])[np.argsort(-worth - rng.gumbel(size=worth.shape))]
    frame = pd.DataFrame(orders, columns=[*"pqrs"]).assign(rater=raters)
    ballots = rd.Ballots.from_frame(frame, places=[*"pqrs"])
    fit = rd.plackett_luce(ballots)
    assert fit.ratings.index[0] == "u"
    assert fit.group_ratings(by="rater").loc[0].index[0] == "x"
    assert rd.plackett_luce(ballots, **LAPLACE, varies_by="none").ratings.index[0] == "x"
    votes = rd.Comparisons.from_frame(frame, winner="p", loser="s")
    assert rd.bradley_terry(votes, **QUIET).ratings.index[0] == "u"


@pytest.mark.calibration
@pytest.mark.parametrize("sd", [0, 0.8])
def test_intervals_from_ballots_cover_with_tastes_and_without(sd):
    hits = 0
    for seed in range(20):
        ballots, truth = ballots_with_tastes(sd, seed)
        draws = rd.plackett_luce(ballots, **LAPLACE, draws=200).data["posterior"]["strength"]
        low, high = draws.quantile([0.05, 0.95], ("chain", "draw")).values
        hits += np.sum((low < truth["strength"]) & (truth["strength"] < high))
    assert within_binomial_error(hits, 20 * 8, 0.9)


@pytest.mark.slow
def test_laplace_with_tastes_is_near_nuts_on_the_pymc_model(tmp_path):
    ballots, _ = ballots_with_tastes(0.8, 0)
    quick, slow = (rd.plackett_luce(ballots, method=m, **QUIET) for m in ("auto", "nuts"))
    ours, theirs = (each.data["posterior"]["strength"] for each in (quick, slow))
    sd = theirs.std(("chain", "draw"))
    assert abs((ours.mean(("chain", "draw")) - theirs.mean(("chain", "draw"))) / sd).max() < 0.5
    assert abs(ours.std(("chain", "draw")) / sd - 1).max() < 0.15
    assert (
        slow.effects()
        .loc["rater_taste_sd"]
        .pipe(
            lambda own: own["low"] < quick.effects().loc["rater_taste_sd", "estimate"] < own["high"]
        )
    )
    again = rd.load(quick.save(tmp_path / "fit.nc"))
    assert (again.predictive_check()["p_value"] > 0.01).all()
    assert np.isfinite(again.with_log_likelihood().data["log_likelihood"]["ballots"]).all()


def test_without_any_taste_that_model_has_the_plain_likelihood():
    ballots, _ = ballots_with_tastes(0.8, 0, n_raters=3)
    values = []
    for varies_by in (None, "rater"):
        model = rd.build_plackett_luce_model(ballots, varies_by=varies_by)
        start = model.initial_point()
        moved = {
            n: x + np.arange(x.size) * (n.startswith("strength")) / 9 for n, x in start.items()
        }
        moved = {n: x.reshape(start[n].shape) for n, x in moved.items()}
        values.append(pymc_logp(model)(moved) - pymc_logp(model)(start))
    assert values[0] == pytest.approx(values[1])


def test_ballots_that_change_their_leader_are_asked_about():
    rng, day = np.random.default_rng(2), np.arange(200)
    worth = np.column_stack([np.where(day < 150, 2, -1), np.ones(200), np.zeros(200)])
    frame = pd.DataFrame(np.argsort(np.argsort(-worth - rng.gumbel(size=worth.shape))) + 1)
    frame = frame.set_axis([*"uvw"], axis=1).assign(date=pd.date_range("2020", periods=200))
    ballots = rd.Ballots.from_frame(frame, items=[*"uvw"])
    with pytest.raises(rd.InputError, match=r"'u' leads over all ballots, and 'v'.*--no-drift"):
        rd.plackett_luce(ballots, **LAPLACE)
    assert rd.plackett_luce(ballots, **LAPLACE, drift=False).ratings.index[0] == "u"


def test_any_analysis_runs_by_group_here_and_on_a_cluster():
    distributed = pytest.importorskip("distributed")
    votes = rd.Comparisons.from_frame(survey(n=300))
    here = rd.by_group(rd.elo, votes, runs=3)
    assert here[4].ratings.equals(rd.elo(votes.by_group()[4], runs=3).ratings)
    named = {text.get_text().strip() for text in here.plot().axes[0].texts}
    assert str(here[4].ratings.idxmax()) in named
    with distributed.Client(processes=False, dashboard_address=None, n_workers=1) as client:
        assert rd.by_group(rd.elo, votes, runs=3, client=client).to_dict() == here.to_dict()
    with pytest.raises(rd.InputError, match="Unknown option 'rnus'"):
        rd.by_group(rd.elo, votes, rnus=3)
