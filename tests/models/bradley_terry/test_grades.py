"""Votes as evaluators have them: shared questions, grades, effects, and plans."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import NUTS, calibrated, doubts_allowed, within_binomial_error
from scipy.optimize import minimize
from scipy.special import expit
from vote_designs import decided, random_pairs, with_tastes

import rankdepth as rd

CUTS, LABELS = (0.4, 1.8), {2: "A>>B", 1: "[[A>B]]", 0: "A=B", -1: "B>A", -2: "B>>A"}


def frame_of(votes):
    return votes.details.assign(a=votes.items[votes.a], b=votes.items[votes.b])


@pytest.fixture(scope="module")
def graded():
    return rd.simulate.verdicts(5, 50, 12, cuts=CUTS, random_seed=1).data


@pytest.mark.parametrize("zero", [True, False])
def test_the_maximum_likelihood_is_that_of_an_ordinal_regression(graded, zero):
    frame = frame_of(graded).assign(x=np.random.default_rng(0).normal(size=600))
    frame = frame[zero | (frame["grade"] != 0)]
    fit = rd.bradley_terry(rd.Comparisons.from_frame(frame, covariates="x"), method="mle")
    # Each vote also counts mirrored, which makes free cut points symmetric.
    x = np.column_stack([(np.eye(5)[frame["a"]] - np.eye(5)[frame["b"]])[:, 1:], frame["x"]])
    x, (levels, y) = np.vstack([x, -x]), np.unique([frame["grade"], -frame["grade"]], False, True)

    def loss(theta):
        cuts = np.r_[-np.inf, np.cumsum(np.r_[theta[5], np.exp(theta[6:])]), np.inf]
        above, below = (expit(cuts[y.ravel() + i] - x @ theta[:5]) for i in (1, 0))
        return -np.log(above - below + 1e-300).sum()

    found = minimize(loss, np.zeros(4 + len(levels))).x
    strength, effects = fit.strength.sort_index(), fit.effects()["estimate"]
    assert (strength - strength[0])[1:].tolist() == pytest.approx(found[:4], abs=1e-4)
    assert effects["x"] == pytest.approx(found[4], abs=1e-4)
    assert effects.filter(like="cut").max() == pytest.approx(-found[5], abs=1e-4)
    assert list(fit.predict(0, 1).index) == levels.tolist()


@pytest.mark.slow
def test_nuts_samples_the_same_ordered_model(graded, tmp_path):
    nuts = rd.load(rd.bradley_terry(graded, **NUTS).save(tmp_path / "fit.nc"))
    laplace = rd.bradley_terry(graded, method="laplace")
    assert nuts.strength.to_dict() == pytest.approx(laplace.strength.to_dict(), abs=0.02)
    assert nuts.predict(0, 1).tolist() == pytest.approx(laplace.predict(1, 0)[::-1], abs=0.01)
    assert nuts.win_probability(0, 1) == pytest.approx(nuts.predict(0, 1).loc[1:].sum())
    short = rd.bradley_terry(graded, method="laplace", draws=50)
    first = np.exp(short.with_log_likelihood().group("log_likelihood")["votes"][..., 0]).mean()
    assert float(first) == pytest.approx(
        short.predict(graded.a[0], graded.b[0])[graded.details["grade"][0]]
    )
    assert "misfit" not in "".join(short.predictive_check()["verdict"])
    assert "percentage points" in nuts.plot_grades().get_suptitle()


@pytest.mark.calibration
@pytest.mark.parametrize("question_sd", [0, 0.8])
def test_grades_cover_and_say_more_than_wins(question_sd):
    hits, ratios, options = [], [], {"method": "laplace", "draws": 100}
    options["varies_by"] = "group" if question_sd else None
    for seed in range(12):
        votes, truth = rd.simulate.verdicts(cuts=CUTS, question_sd=question_sd, random_seed=seed)
        wins = rd.Comparisons.from_frame(
            frame_of(votes).eval("grade = grade.clip(-1, 1)"), group="group"
        )
        own, cut = (
            rd.bradley_terry(each, **options).group("posterior")["strength"]
            for each in (votes, wins)
        )
        low, high = own.quantile([0.05, 0.95], ("chain", "draw")).values
        hits += list((low < truth["strength"]) & (truth["strength"] < high))
        ratios.append(float(own.std("draw").mean() / cut.std("draw").mean()))
    assert within_binomial_error(sum(hits), len(hits), 0.9)
    assert np.mean(ratios) < 0.97


def test_elo_scores_a_grade_by_its_size_and_shares_the_bayesian_scale(graded):
    few = rd.Comparisons.from_frame(
        pd.DataFrame({"a": ["x", "u"], "b": ["y", "v"], "grade": [1, -3]})
    )
    with doubts_allowed():
        elo = rd.elo(few, k=60, runs=1)
    assert elo.ratings.to_dict() == pytest.approx({"v": 30, "x": 10, "y": -10, "u": -30})
    assert "1 as 0.667, 3 as 1" in elo.methods
    many = rd.simulate.verdicts(5, 500, 12, cuts=CUTS, random_seed=1).data
    both = rd.compare(rd.elo(many, k=10, runs=50), rd.bradley_terry(many, method="laplace"))
    assert both.table["elo_rating"].tolist() == pytest.approx(both.table["rating"], abs=8)
    assert np.ptp(both.log_loss["log_loss"].drop("one Elo run")) < 0.002


def test_arena_hards_labels_need_no_flag(graded, write):
    frame = frame_of(graded).rename(
        columns={"a": "model_a", "b": "model_b", "group": "question_id"}
    )
    text = frame.assign(judgment=frame.pop("grade").map(LABELS)).to_csv(index=False)
    read = rd.read_comparisons(write(text))
    assert read.details["grade"].equals(graded.details["grade"])
    assert read.details["group"].nunique() == 50
    with pytest.raises(rd.InputError, match=r"line 602.*'A>>>B' is none of.*leave the cell empty"):
        rd.read_comparisons(write(text + "3,0,1,A>>>B\n"))


@pytest.mark.parametrize(
    ("last", "said"),
    [
        ("99", "line 62.*off the scale"),
        ("1.5", "line 62.*off the scale"),
        ("yes", "line 62.*signed"),
    ],
)
def test_a_bad_grade_names_its_line(write, last, said):
    rows = "".join(f"x,y,{grade}\n" for grade in [-3, -2, -1, 1, 2, 3] * 10)
    with pytest.raises(rd.InputError, match=said):
        rd.read_comparisons(write(f"a,b,v\n{rows}x,y,{last}\n"), grade="v")
    with pytest.raises(rd.InputError, match=r"Subtract the middle.* also change every sign"):
        rd.read_comparisons(write("a,b,v\nx,y,1\nx,y,7\n"), grade="v")


@pytest.mark.slow
def test_the_command_allows_for_shared_questions_with_no_flag(cli, tmp_path):
    frame = with_tastes(1.5, 0)[0].rename(columns={"group": "question_id"})
    frame.to_csv(path := tmp_path / "votes.csv", index=False)
    flags = "--fit", "laplace", "--folds", 0, "--runs", 5, "--json"
    found = json.loads(cli("rate", path, *flags).stdout)
    assert found["varying"]["settings"]["varies_by"] == ["group"]
    assert "groups" not in json.loads(cli("rate", path, "--group", "question_id", *flags).stdout)
    votes = rd.read_comparisons(path)
    by_vote, by_group = (
        rd.elo(votes, k=10, runs=60, n_bootstrap=100, resample=how)
        .interval()
        .diff(axis=1)["high"]
        .mean()
        for how in ("votes", "groups")
    )
    assert by_group > 1.25 * by_vote


def test_the_answer_gives_a_covariates_worth_and_the_ranks_that_it_decides():
    rng = np.random.default_rng(0)
    (a, b), strength, length = (
        random_pairs(4, 4000, rng),
        np.arange(4) / -2,
        np.array([0, 900, 0, 0]),
    )
    longer = length[a] - length[b] + rng.normal(0, 400, 4000)
    frame = decided(a, b, strength[a] - strength[b] + longer / 800 + 0.3, rng, length=longer)
    votes = rd.Comparisons.from_frame(frame, covariates="length")
    fit = rd.bradley_terry(votes, order_effect=True, method="laplace")
    assert "Coming first, or at home, is worth" in fit.answer
    assert "in 'length' is worth 1" in fit.answer
    assert "changes 2 ranks: '0' from 2 to 1, '1' from 1 to 2." in fit.details
    plain = rd.bradley_terry(votes, covariates=[], method="laplace").ratings
    assert fit.without_controls()["rating_without"].to_dict() == pytest.approx(
        plain.to_dict(), abs=2
    )
    assert "length" in fit.plot_effects().get_suptitle()


@pytest.mark.slow
@pytest.mark.parametrize("sd", [1, *calibrated(0)])
def test_a_plan_gives_the_width_of_such_surveys(sd):
    def fitted(raters, each, seed):
        votes = rd.Comparisons.from_frame(with_tastes(sd, seed, 6, raters, each)[0], rater="group")
        return rd.bradley_terry(votes, method="laplace", varies_by="rater" if sd else None)

    def width(*size):
        return np.mean([fitted(*size, s).summary().eval("high - low").mean() for s in range(1, 6)])

    pilot = fitted(30, 30, 0)
    table = pilot.plan(raters=[120, 10], n_surveys=8)
    assert table["interval_width"][120] == pytest.approx(width(120, 30), rel=0.15)
    assert table["tau"][120] > table["tau"][10]
    more = pilot.plan(votes=[9000], n_surveys=8)["interval_width"][9000]
    assert more == pytest.approx(width(30, 300), rel=0.25)


@pytest.mark.usefixtures("blank_images")
def test_the_command_plans_and_its_help_has_groups(cli, root, tmp_path):
    flags = "--fit", "laplace", "--folds", 0, "--plan-raters", "20,40", "--out", tmp_path
    with doubts_allowed():
        assert (
            "With 40 raters in all"
            in cli("rate", root / "examples/simulated_votes.csv", *flags).stdout
        )
    assert list(rd.load(tmp_path / "plan.nc").summary().index) == [20, 40]
    common, _, rest = cli("rate", "--help").stdout.partition("Columns of votes:")
    assert "--rater " in common
    assert common.count("\n  -") < 10 < 50 < rest.count("\n  -")


def test_the_answer_says_whom_a_high_grade_favours(write):
    votes = rd.read_comparisons(write("p,q,v\nx,y,2\ny,x,-1\nx,y,-1\n"), a="q", b="p", grade="v")
    assert "in favour of the item in the column 'q'" in rd.elo(votes, runs=2).statement


def test_a_column_of_words_is_listed_with_its_remedy(write):
    with pytest.raises(rd.InputError, match=r"words: 'much better', 'same'.* Recode"):
        rd.read_comparisons(write("a,b,v\nx,y,much better\nx,y,same\n"), grade="v")
