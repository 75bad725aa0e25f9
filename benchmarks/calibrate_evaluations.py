"""The parts of the calibration on shared questions, grades, plans, and results by question."""

import json
import tempfile

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import expit
from targets import check, study
from typer.testing import CliRunner

import rankdepth as rd
from rankdepth.classical.elo.runs import ELO_SCALE
from rankdepth.cli.app import app

CUTS = [0.4, 1.8]
SHORT = {"draws": 250, "tune": 150, "chains": 2, "progressbar": False}


def frame_of(votes):
    return votes.details.assign(a=votes.items[votes.a], b=votes.items[votes.b])


def on_questions(question_sd, random_seed):
    """The true ratings are those whose gaps best give the win chances over all questions."""
    votes, truth = rd.simulate.verdicts(
        6, 100, 15, question_sd=question_sd, random_seed=random_seed
    )
    gaps, (nodes, weights) = (
        np.subtract.outer(*[truth["strength"]] * 2),
        np.polynomial.hermite_e.hermegauss(41),
    )
    chance = expit(gaps[..., None] + 2**0.5 * question_sd * nodes) @ weights / weights.sum()
    slope = minimize_scalar(lambda x: np.sum((expit(x * gaps) - chance) ** 2), bounds=(0, 2)).x
    return votes, {"rating": truth["strength"] * slope * ELO_SCALE}


def by_the_command(votes):
    """The command's leading fit. The flags only skip what does not touch it."""
    frame = frame_of(votes).rename(columns={"group": "question_id"})
    with tempfile.TemporaryDirectory() as folder:
        frame.assign(outcome=votes.counts[:, 0]).to_csv(path := f"{folder}/votes.csv", index=False)
        found = json.loads(
            CliRunner().invoke(app, ["rate", path, "--method", "bayes", "--json"]).stdout
        )
    table = pd.DataFrame(found["bayes"]["summary"]).sort_values("item")
    return {"rating": tuple(table[name].to_numpy() for name in ("rating", "low", "high"))}


def shared_questions():
    designs = {f"sd {sd}": {"function": on_questions, "question_sd": sd} for sd in (0.5, 1.5)}
    table = study("shared_questions", designs, {"command": by_the_command}, 40).summary()
    for (_, design, _), share in table["coverage"].items():
        check(f"coverage of ratings, {design}", share, 0.85, 0.95)


def graded(votes, random_seed):
    wins = frame_of(votes).assign(outcome=votes.counts @ [1, 0, 0.5]).drop(columns="grade")
    fits = [
        rd.bradley_terry(own, **SHORT, random_seed=random_seed)
        for own in (votes, rd.Comparisons.from_frame(wins))
    ]
    own = fits[0].estimates(0.9, ["strength"])["strength"]
    # The two links have different scales, so each width is over its own fit's spread.
    widths = [f.summary().eval("high - low").mean() / f.ratings.std() for f in fits]
    return {"strength": own[:3], "narrower": widths[0] / widths[1]}


def grades():
    designs = {"five grades": {"function": "verdicts", "n_questions": 50, "cuts": CUTS}}
    table = study("grades", designs, {"nuts": graded}, 60).summary()
    check("coverage of strengths", table["coverage"]["strength"].item(), 0.85, 0.95)
    check("width over that from wins and ties", table["mean"]["narrower"].item(), high=1)


def width(fit):
    return fit.summary().eval("high - low").mean()


def plans():
    from vote_designs import with_tastes

    def fitted(sd, raters, seed):
        votes = rd.Comparisons.from_frame(with_tastes(sd, seed, 10, raters, 40)[0], rater="group")
        return rd.bradley_terry(votes, method="laplace", varies_by="rater" if sd else None)

    for sd in (0, 0.8):
        planned = [fitted(sd, 20, s).plan(raters=[80], n_surveys=15).iloc[0, 0] for s in range(6)]
        ratios = np.array(planned) / np.mean([width(fitted(sd, 80, s)) for s in range(10, 20)])
        print(ratios.round(2))
        check(f"planned over found width, tastes of {sd}", ratios.mean(), 0.85, 1.15)
    votes = rd.read_comparisons(rd.datasets.fetch("physical.csv"))
    for tastes in (None, "rater"):
        whole, ratios = rd.bradley_terry(votes, method="laplace", varies_by=tastes, drift=False), []
        for rng in map(np.random.default_rng, range(3)):
            pilot = votes.take(np.isin(votes.rater_codes(""), rng.choice(56, 15, replace=False)))
            fit = rd.bradley_terry(pilot, method="laplace", varies_by=tastes, drift=False)
            ratios.append(fit.plan(raters=[56], n_surveys=10).iloc[0, 0] / width(whole))
        for ratio in ratios:
            check(f"physical.csv, planned over found, tastes by {tastes}", ratio, 0.75, 1.25)


def with_gap(random_seed, **options):
    scores, truth = rd.simulate.questions(**options, random_seed=random_seed)
    return scores, {"score": truth["score"], "gap": np.diff(truth["score"])[::2]}


def shares(scores, random_seed):
    fit = rd.bayes_leaderboard(scores, **SHORT, random_seed=random_seed)
    draws = fit.group("posterior")["score"].values.reshape(500, -1)
    found = {"score": draws, "gap": np.diff(draws)[:, ::2]}
    return {n: tuple(np.quantile(x, [0.5, 0.05, 0.95], axis=0)) for n, x in found.items()}


def question_shares():
    designs = {
        "500 questions": {}, "60, nearly all right": {"n_questions": 60, "level": 3},
        "4 samples": {"n_samples": 4}, "25 datasets": {"n_datasets": 25},
    }  # fmt: skip
    designs = {name: {"function": with_gap, **own} for name, own in designs.items()}
    table = study("question_shares", designs, {"Bayesian": shares}, 300).summary()
    for (quantity, design, _), share in table["coverage"].items():
        check(f"coverage of {quantity}, {design}", share, 0.85, 0.95)


def alike():
    for lead, side, least in ((0, "equal", 0.9), (0.012, "better", 0.95)):
        for bounds in ({"low": 0, "high": 1}, {}):
            found = []
            for rng in map(np.random.default_rng, range(5)):
                table = rng.normal(0.7, 0.08, 30) + rng.normal(0, 0.05, (6, 30))
                table[0] = table[1] + lead
                scores = rd.Scores.from_frames({"all": pd.DataFrame(table)}, **bounds)
                found.append(rd.bayes_leaderboard(scores, **SHORT).difference(0, 1)[side])
            check(f"least P({side}) with a lead of {lead}, bounds {bounds}", min(found), low=least)
