"""Simulated votes that the tests and the calibrations share."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logit

import rankdepth as rd


def random_pairs(n_items, n_votes, rng):
    a = rng.integers(n_items, size=n_votes)
    return a, (a + rng.integers(1, n_items, n_votes)) % n_items


def decided(a, b, lead, rng, **more):
    won = rng.random(len(a)) < expit(lead)
    return pd.DataFrame({"a": a, "b": b, "outcome": np.where(won, "a", "b"), **more})


def knock_outs(seed, years=8, per_year=24, pool=200, sd=0.9, form=0.6, memory=0.7):
    """Tournaments of 32, among players whose form reverts and whose careers are mostly short."""
    rng, keep = np.random.default_rng(seed), np.exp(-1 / per_year / memory)
    player, level, own = np.arange(pool), rng.normal(0, sd, pool), rng.normal(0, form, pool)
    career, rounds = rng.choice([1, 6], pool), []
    for week in range(years * per_year):
        own = keep * own + rng.normal(0, form * np.sqrt(1 - keep**2), pool)
        gone = rng.random(pool) < 1 / (career * per_year)
        player[gone] = player.max() + 1 + np.arange(gone.sum())
        level[gone], own[gone] = rng.normal(0, [[sd], [form]], (2, gone.sum()))
        left = rng.permutation(pool)[:32]
        while len(left) > 1:
            a, b = left.reshape(2, -1)
            gap = (level + own)[a] - (level + own)[b]
            rounds.append(decided(player[a], player[b], gap, rng, time=week / per_year, gap=gap))
            left = np.where(rounds[-1]["outcome"] == "a", a, b)
    return pd.concat(rounds, ignore_index=True)


def forecasts(frame, start, priors=None):
    """The chance of side a in each later match of two known players, from the earlier ones."""
    known, later = frame[frame["time"] < start], frame[frame["time"] >= start]
    votes = rd.Comparisons.from_frame(known.drop(columns="gap"), time="time")
    fit = rd.bradley_terry(votes, drift=True, draws=100, priors=priors)
    later = later[later["a"].isin(votes.items) & later["b"].isin(votes.items)]
    parts = []
    for time, own in later.groupby("time"):
        strength = fit.at(time).group("posterior")["strength"]
        a, b = (strength.sel(item=own[side].to_numpy()).values for side in "ab")
        parts.append(own.assign(p=expit(a - b).mean(axis=(0, 1))))
    return pd.concat(parts), fit


def with_cause(cause, seed):
    """Votes, and Elo's options, under which one cause parts Elo from the Bayesian ratings."""
    rng = np.random.default_rng(seed)
    n_items, n_votes = (30, 120) if cause == "shrinkage" else (12, 2400)
    strength, (a, b) = rng.normal(size=n_items), random_pairs(n_items, n_votes, rng)
    frame = decided(a, b, strength[a] - strength[b], rng)
    if cause == "order":
        wins = np.where(frame["outcome"] == "a", a, b) == strength.argsort()[n_items // 2]
        frame = frame.iloc[np.argsort(wins & (rng.random(n_votes) < 0.3), kind="stable")]
    options = {"step": {"k": 150}, "order": {"k": 16, "runs": 1}, "shrinkage": {}}[cause]
    return rd.Comparisons.from_frame(frame), options


def main_cause(cause, seed):
    votes, options = with_cause(cause, seed)
    both = rd.compare(rd.elo(votes, **options), rd.bradley_terry(votes, method="laplace"), folds=0)
    return both.details.partition("The main cause")[2]


def with_tastes(sd, seed, n_items=5, n_groups=150, each=20):
    rng, group = np.random.default_rng(seed), np.arange(n_groups).repeat(each)
    strength, (a, b) = np.linspace(2, -2, n_items), random_pairs(n_items, len(group), rng)
    own = strength + rng.normal(0, sd, (n_groups, n_items))
    return decided(a, b, own[group, a] - own[group, b], rng, group=group), strength


def ballots_with_tastes(sd, random_seed, n_items=8, n_raters=25, each=6):
    """Each rater orders four items at a time, by the strengths plus tastes of their own."""
    rng = np.random.default_rng(random_seed)
    strength, rater = rng.normal(size=n_items), np.repeat(np.arange(n_raters), each)
    own = (strength + sd * rng.normal(size=(n_raters, n_items)))[rater]
    offered = rng.permuted(np.tile(np.arange(n_items) < 4, (len(rater), 1)), axis=1)
    orders = np.argsort(np.where(offered, -own - rng.gumbel(size=own.shape), np.inf))[:, :4]
    frame = pd.DataFrame(orders).add_prefix("p")
    ballots = rd.Ballots.from_frame(frame.assign(rater=rater), places=list(frame), top_k=False)
    return ballots, {"strength": strength - strength.mean()}


def plain_votes(seed, n_items=12, n_votes=1200, scale=1.0, n_covariates=0):
    rng = np.random.default_rng(seed)
    strength, (a, b) = rng.normal(0, scale, n_items), random_pairs(n_items, n_votes, rng)
    x = {f"x{i}": rng.normal(size=n_votes) for i in range(n_covariates)}
    frame = decided(a, b, strength[a] - strength[b] + 0.3 * sum(x.values()), rng, **x)
    return frame, strength - strength.mean()


def team_games(seed, n_players=16, n_games=800, sizes=(2,), extra=0.0, scale=0.6):
    """Sides of random sizes. Each member adds their strength, and `extra` for being there."""
    rng, width = np.random.default_rng(seed), max(sizes)
    strength = rng.normal(0, scale, n_players)
    strength -= strength.mean()
    players = rng.permuted(np.tile(np.arange(n_players), (n_games, 1)), axis=1)
    players = players[:, : 2 * width].reshape(n_games, 2, width)
    there = np.arange(width) < rng.choice(sizes, (n_games, 2, 1))
    first, second = ((strength[players] + extra) * there).sum(axis=2).T
    names = [f"{side}{i + 1}" for side in "ab" for i in range(width)]
    frame = pd.DataFrame(np.where(there, players, np.nan).reshape(n_games, -1), columns=names)
    won = rng.random(n_games) < expit(first - second)
    return frame.assign(outcome=np.where(won, "a", "b")), strength


def scored_games(kind, seed, n_items=12, n_games=600):
    """Games with scores, and by item the true log-odds of beating the average item."""
    rng = np.random.default_rng(seed)
    strength, (a, b) = rng.normal(0, 0.7, n_items), random_pairs(n_items, n_games, rng)
    strength -= strength.mean()
    gap = strength[a] - strength[b]
    if kind == "goals":
        scores = rng.poisson(1.3 * np.exp(np.outer([1, -1], gap) / 3))
        goals = np.arange(40)
        ours, theirs = (
            stats.poisson.pmf(goals[:, None], 1.3 * np.exp(s * strength / 3)) for s in (1, -1)
        )
        won, lost = (
            np.sum(x[1:] * y.cumsum(axis=0)[:-1], axis=0)
            for x, y in ((ours, theirs), (theirs, ours))
        )
        truth = np.log(won / lost)
    else:
        noise = stats.logistic if kind == "logistic" else stats.norm(0, 1.7)
        scores = np.array(
            [100 + 8 * (gap + noise.rvs(size=n_games, random_state=rng)), 100 + 0 * gap]
        )
        truth = logit(noise.cdf(strength))
    frame = pd.DataFrame({"a": a, "b": b, "score_a": scores[0], "score_b": scores[1]})
    return frame, truth - truth.mean()


def own_orders(sd, seed, n_items=6, n_raters=100):
    """Each rater answers every pair once. It also gives each item's true share against the last."""
    rng, strength = np.random.default_rng(seed), np.linspace(0.8, -0.8, n_items) * sd
    a, b = (np.tile(side, n_raters) for side in np.triu_indices(n_items, 1))
    rater = np.arange(len(a)) * n_raters // len(a)
    own = strength + rng.normal(0, sd, (n_raters, n_items))
    tastes = stats.norm.ppf((np.arange(2000)[:, None] + 0.5) / 2000, 0, sd * 2**0.5)
    shares = expit(strength - strength[-1] + tastes).mean(axis=0)
    return decided(a, b, own[rater, a] - own[rater, b], rng, rater=rater), shares


def two_judges(seed, moves=(), n_items=20, n_votes=4000, decisive=3.0):
    """Votes of two judges with one order. For the second, the items in `moves` change halves."""
    rng, frames = np.random.default_rng(seed), []
    strength = np.sort(rng.normal(0, 0.7, n_items))[::-1]
    other = strength.copy()
    other[list(moves)] -= 1.5 * np.sign(strength[list(moves)])
    for judge, own in (("people", strength), ("model", decisive * other)):
        a, b = random_pairs(n_items, n_votes, rng)
        frames.append(decided(a, b, own[a] - own[b], rng, kind=judge))
    return frames, stats.kendalltau(strength, other).statistic


def judges_of_prompts(seed, n_items=30, n_prompts=12, n_votes=4000):
    """Two judges who agree in part, and share the luck of a few prompts."""
    rng, frames = np.random.default_rng(seed), []
    common, luck = rng.normal(0, 0.3, n_items), rng.normal(size=(n_prompts, n_items))
    strengths = common + rng.normal(0, 0.3, (2, n_items))
    for own in strengths[:, None] + luck:
        (a, b), prompt = random_pairs(n_items, n_votes, rng), rng.integers(n_prompts, size=n_votes)
        frames.append(decided(a, b, own[prompt, a] - own[prompt, b], rng, prompt=prompt))
    return frames, stats.kendalltau(*strengths).statistic
