"""Time the package beside the fastest other implementation of each job that has one."""

import sys
from contextlib import redirect_stdout
from functools import partial
from typing import NamedTuple

import baselines
import numpy as np
import pandas as pd
from timing import seconds

import rankdepth as rd


class Race(NamedTuple):
    task: str
    ours: float
    peer: str
    theirs: float
    #: How many times as fast the package is to be.
    least: float = 0


def cliff(n_items):
    """A head with 5% strays, whose θ falls in a line to a cliff at stage 200."""
    return rd.simulate.multistage(
        n_items, 200, start=0.1, stop=0.02, strays=0.05, random_seed=1
    ).data


def window():
    data = cliff(20_000)
    penalties = rd.penalties(np.argsort(data.ahead[1]))
    ours = seconds(lambda: rd.window_depth(data), 5)
    theirs = seconds(lambda: baselines.root_finder_thetas(penalties, 20))
    yield Race("`window_depth`, 20,000 items", ours, "SciPy's root-finder", theirs, 20)


def sampling(task, fit, model, names):
    """The seconds for 1,000 effective draws. Ours count the whole fit, and nutpie's its draws."""
    ours = 1000 / fit().diagnostics["ess"] * seconds(fit)
    theirs = 1000 / baselines.best_rate(model, names)
    return Race(f"1,000 effective draws of {task}", ours, "nutpie", theirs, 1)


def depth_sampler():
    data = cliff(20_000)
    options = {"shape": "cliff", "tail": "noise", "reference": "reference", "progressbar": False}
    fit, model = partial(rd.bayes_depth, data, **options), rd.build_depth_model(data)
    names = ["level", "slope", "stray", "wiggle_variance", "wiggle"]
    yield sampling("a cliff in 20,000 items", fit, model, names)


def vote_sampler():
    votes = rd.read_comparisons(rd.datasets.fetch("arena_counts.csv"))
    fit = partial(rd.bradley_terry, votes, method="nuts", progressbar=False)
    model = rd.build_bradley_terry_model(votes)
    yield sampling("Bradley–Terry on the Arena's votes", fit, model, ["strength", "scale", "tie"])


def elo():
    import evalica

    path, rng = rd.datasets.fetch("physical.csv"), np.random.default_rng(0)
    votes, frame = rd.read_comparisons(path), pd.read_csv(path)
    winner, loser = frame["Winner"].to_numpy(object), frame["Loser"].to_numpy(object)
    outcomes = [evalica.Winner.X] * len(frame)

    def theirs():
        for order in (rng.permutation(len(frame)) for _ in range(500)):
            evalica.elo(winner[order], loser[order], outcomes, k=100)

    ours = seconds(lambda: rd.elo(votes), 10)
    yield Race("500 Elo orders of 4,592 votes", ours, "evalica", seconds(theirs, 2), 50)


def pairwise():
    import choix

    votes = rd.read_comparisons(rd.datasets.fetch("physical.csv"))
    pairs = list(zip(votes.a, votes.b, strict=True))
    ours = seconds(lambda: rd.bradley_terry(votes, varies_by="none"), 5)
    for name, gives, least in (("ep_pairwise", "a posterior", 50), ("ilsr_pairwise", "a point", 0)):
        theirs = seconds(partial(getattr(choix, name), len(votes.items), pairs, alpha=0.5), 2)
        peer = f"choix's `{name}`, which gives {gives}"
        yield Race("Bradley–Terry on 4,592 votes", ours, peer, theirs, least)


def arena_votes(n_votes, n_covariates):
    from vote_designs import plain_votes

    frame = plain_votes(7, 130, n_votes, 0.6, n_covariates)[0]
    names = np.array([f"model-{i}" for i in range(130)])
    tied = np.random.default_rng(0).random(n_votes) < 0.3
    sides = {f"model_{side}": names[frame.pop(side)] for side in "ab"}
    return frame.assign(**sides, winner=np.where(tied, "tie", "model_" + frame.pop("outcome")))


def arena_rank():
    """From a DataFrame to ratings with intervals."""
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
    from arena_rank.utils.data_utils import ContextualPairDataset, PairDataset

    def ours(frame, covariates):
        return rd.bradley_terry(rd.Comparisons.from_frame(frame, covariates=covariates)).summary()

    def theirs(frame, covariates):
        if covariates:
            data = ContextualPairDataset.from_pandas(frame, covariates)
            model = ContextualBradleyTerry(130, len(covariates))
        else:
            data, model = PairDataset.from_pandas(frame), BradleyTerry(130)
        return np.asarray(model.compute_ratings_and_cis(data, 0.1)["rating_lower"])

    for n_votes, n_covariates in ((10**6, 0), (10**6, 4), (10**5, 4)):
        frame = arena_votes(n_votes, n_covariates)
        given = frame, list(frame.filter(regex=r"^x\d"))
        mine, peers = (seconds(partial(each, *given), 3) for each in (ours, theirs))
        task = f"{n_votes:,} votes on 130 items with {n_covariates or 'no'} covariates"
        yield Race(task, mine, "arena-rank", peers, 2)


def drift():
    from calibrate_peers import fit_kickscore
    from calibrate_votes import matches

    frame = matches().query("date < '2025'")
    teams = {*frame["home_team"], *frame["away_team"]}
    settings = {"drift_variance": 0.12, "drift_years": 15.0, "level_variance": 1.0, "margin": 0.4}

    def ours():
        votes = rd.Comparisons.from_frame(frame, time="date")
        return rd.bradley_terry(votes, drift=True, order_effect=True)

    # kickscore says so when it stops short, which would break the table.
    with redirect_stdout(sys.stderr):
        theirs = seconds(partial(fit_kickscore, frame, teams, **settings))
    yield Race("Football from 2000 to 2024, with drift", seconds(ours, 3), "kickscore", theirs, 5)


def doubles():
    import trueskillthroughtime as ttt
    from calibrate_peers import days, doubles_sides

    frame = pd.read_csv(rd.datasets.fetch("doubles.csv")).query("date < '2010'")

    def theirs():
        times = days(frame).tolist()
        history = ttt.History(doubles_sides(frame), times=times, sigma=0.6, gamma=0.01)
        history.convergence(iterations=6, verbose=False)

    ours = seconds(lambda: rd.bradley_terry(rd.Comparisons.from_frame(frame)), 3)
    peer = "TrueSkill Through Time"
    yield Race("Tennis doubles up to 2009, with drift", ours, peer, seconds(theirs), 2)


def ballots():
    import choix
    from calibrate_boards import ballots as simulated

    data = simulated("partial", 1, 50, 100_000)[0]
    ours = seconds(lambda: rd.plackett_luce(data, method="mle"), 5)
    theirs = seconds(partial(choix.ilsr_rankings, 50, data.item.reshape(-1, 4).tolist()))
    yield Race("Maximum likelihood on 100,000 ballots", ours, "choix's `ilsr_rankings`", theirs, 10)


def sensitivity():
    from evaluma.methods.rank_sensitivity import compute_rank_sensitivity

    scores = rd.simulate.benchmark(50, 40, random_seed=1).data
    tables = [scores.table(condition) for condition in scores.conditions]
    theirs = seconds(lambda: compute_rank_sensitivity(*tables, "a", "b", 1000, 0))
    ours = seconds(lambda: rd.rank_sensitivity(scores), 10)
    yield Race("1,000 resamples, 50 models on 40 datasets", ours, "evaluma", theirs, 100)


RACES = {
    race.__name__: race
    for race in (
        window, depth_sampler, elo, pairwise, vote_sampler, arena_rank, drift, doubles, ballots,
        sensitivity,
    )
}  # fmt: skip
