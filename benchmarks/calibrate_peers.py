"""Other programs' accuracy, on the designs and the splits of the package's own figures.

kickscore and TrueSkill Through Time are in the `bench` extra. `idr` needs an `Rscript` on the path
that has that package, which conda-forge calls r-idr. A part whose peer is missing says so.
"""

import shutil
import subprocess
from functools import cache, partial
from importlib import metadata, util

import numpy as np
import pandas as pd
from calibrate_depth import FADES, effects
from calibrate_votes import forward_forecasts, matches
from scipy.stats import norm
from targets import study

import rankdepth as rd

#: The start is that of the example in idr's manual, but for p, which is near the true 0.08.
IDR = """
scores <- as.matrix(read.csv(file("stdin")))
cat(idr::est.IDR(scores, mu = 2.6, sigma = 1.3, rho = 0.8, p = 0.1)$IDR)
"""
IDR_VERSION = """
if (requireNamespace("idr", quietly = TRUE))
    cat("idr", format(packageVersion("idr")), "on R", format(getRversion()))
"""

#: The values to try for each setting. The search starts from the first of each.
KICKSCORE = {
    "drift_variance": (0.12, 0.06, 0.25),
    "drift_years": (15, 8, 30),
    "level_variance": (1, 0.5, 2),
    "margin": (0.4, 0.33, 0.5),
}
TRUESKILL = {"sigma": (0.6, 0.25, 0.4, 0.9), "gamma": (0.01, 0.005, 0.02)}


def run_r(code, given=""):
    words = ["Rscript", "--vanilla", "-e", code]
    return subprocess.run(words, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def selected_by_idr(rankings):
    """The first 400 items are the real ones."""
    scores = -rankings.ranks
    rate = np.array(run_r(IDR, scores.to_csv(index=False)).split(), float)
    chosen = scores.index[rate < 0.05]
    return {"selected": len(chosen), "false": int((chosen >= 400).sum())}


def idr():
    """The first 20 pairs of each design in `selection`. Seeds follow the names of designs."""
    version = run_r(IDR_VERSION) if shutil.which("Rscript") else ""
    if not version:
        print("Not measured: idr, which needs R with that package.")
        return
    summary = study("idr", effects(FADES), {version: selected_by_idr}, 20).summary()
    table = summary["mean"].unstack("quantity")
    table["false_share"] = table["false"] / table["selected"]
    table["found"] = (table["selected"] - table["false"]) / 400
    print(table.round(3).to_string())


def installed(package):
    """Whether a peer can be run. This prints its version, or that it is missing."""
    if util.find_spec(package) is None:
        print(f"Not measured: {package}, which is in the `bench` extra.")
        return False
    print(f"\n## {package} {metadata.version(package)}")
    return True


def best_settings(loss, candidates):
    """Take each setting in turn, and keep its value with the least loss."""

    @cache
    def tried(**settings):
        value = loss(**settings)
        print(f"{settings}: {value:.4f}", flush=True)
        return value

    best = {name: values[0] for name, values in candidates.items()}
    for name, values in candidates.items():
        losses = {value: tried(**best | {name: value}) for value in values}
        best[name] = min(losses, key=losses.get)
    print("Chosen:", best)
    return best


def year_by_year(forecast, frame, years):
    """A peer's forecasts on the split of `forward_forecasts`."""
    year_of = frame["date"].str[:4].astype(int)
    return np.concatenate([forecast(frame[year_of < y], frame[year_of == y]) for y in years])


def log_losses(score, expected):
    return -np.asarray(score * np.log(expected) + (1 - score) * np.log1p(-expected))


def print_losses(theirs, ours):
    gaps = pd.Series(theirs - ours)
    print(
        f"Log loss over {len(gaps):,} matches: theirs {theirs.mean():.4f}, ours {ours.mean():.4f}. "
        f"The difference is {gaps.mean():.4f}, with a standard error of {gaps.sem():.4f}."
    )


def days(frame):
    return (pd.to_datetime(frame["date"]) - pd.Timestamp("2000")).dt.days


def football_sides(match):
    home = [match.home_team] if match.neutral else [match.home_team, "at home"]
    return home, [match.away_team]


def fit_kickscore(past, teams, *, drift_variance, drift_years, level_variance, margin):
    """A team has a level, and a departure from it that reverts. Playing at home is an item too."""
    from kickscore import TernaryModel
    from kickscore.kernel import Constant, Exponential

    model = TernaryModel(margin)
    for team in sorted(teams):
        model.add_item(team, Constant(level_variance) + Exponential(drift_variance, drift_years))
    model.add_item("at home", Constant(1.0))
    for match, day in zip(past.itertuples(), days(past), strict=True):
        home, away = football_sides(match)
        winners, losers = (away, home) if match.away_score > match.home_score else (home, away)
        model.observe(winners, losers, t=day / 365.25, tie=match.home_score == match.away_score)
    if not model.fit(max_iter=40):
        print("kickscore stopped at 40 iterations, short of its tolerance.")
    return model


def kickscore():
    """Its settings are those with the best marginal likelihood in the ten years before the test."""
    if not installed("kickscore"):
        return
    frame, years = matches(), (2023, 2024, 2025)
    teams = {*frame["home_team"], *frame["away_team"]}
    earlier = frame.query("'2013' <= date < '2023'")

    def loss(**settings):
        return -fit_kickscore(earlier, teams, **settings).log_likelihood / len(earlier)

    settings = best_settings(loss, KICKSCORE)

    def expected_scores(past, fixtures):
        model = fit_kickscore(past, teams, **settings)
        chances = [
            model.probabilities(*football_sides(match), t=day / 365.25)
            for match, day in zip(fixtures.itertuples(), days(fixtures), strict=True)
        ]
        return np.array(chances) @ [1, 0.5, 0]

    theirs = year_by_year(expected_scores, frame, years)
    ours = forward_forecasts(frame, years, order_effect=True)
    score = (1 + np.sign(ours["home_score"] - ours["away_score"])) / 2
    print_losses(log_losses(score, theirs), log_losses(score, ours["win"] + ours["tie"] / 2))


def doubles_sides(frame):
    """By match, the two winners and then the two losers."""
    players = frame[["winner1", "winner2", "loser1", "loser2"]].astype(str)
    return players.to_numpy().reshape(-1, 2, 2).tolist()


def trueskill_chances(past, fixtures, *, sigma, gamma):
    """The winners' chances. A skill's variance grows by γ² a day. A new player has the prior."""
    import trueskillthroughtime as ttt

    history = ttt.History(doubles_sides(past), times=days(past).tolist(), sigma=sigma, gamma=gamma)
    history.convergence(iterations=6, verbose=False)
    curves = history.learning_curves()

    def skill(player, day):
        if player not in curves:
            return 0, sigma**2
        last_day, last = curves[player][-1]
        return last.mu, last.sigma**2 + gamma**2 * (day - last_day)

    chances = []
    for (winners, losers), day in zip(doubles_sides(fixtures), days(fixtures), strict=True):
        means, variances = np.transpose([skill(player, day) for player in winners + losers])
        spread = np.sqrt(np.sum(variances + ttt.BETA**2))
        chances.append(norm.cdf(means @ [1, 1, -1, -1] / spread))
    return np.array(chances)


def trueskill():
    """Its settings are those that best predict 2006 and 2007, the two years before the test."""
    if not installed("trueskillthroughtime"):
        return
    frame, years = pd.read_csv(rd.datasets.fetch("doubles.csv")), (2008, 2009, 2010)

    def losses(years, **settings):
        return log_losses(1, year_by_year(partial(trueskill_chances, **settings), frame, years))

    settings = best_settings(lambda **each: losses((2006, 2007), **each).mean(), TRUESKILL)
    print_losses(losses(years, **settings), log_losses(1, forward_forecasts(frame, years)["win"]))
