"""Measure speed and memory as ratios within one run, and check them against their targets.

    python benchmarks/speed.py [PART ...]

Run it on an idle machine, with `RANKDEPTH_DATA` naming the folder of real data.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import baselines
import numpy as np
import pandas as pd
from targets import FAILED, check

import rankdepth as rd

CLIFF = {"shape": "cliff", "tail": "noise", "reference": "reference"}


def seconds(function, repeats=5):
    """The best of several timings, so that the first call's compiling does not count."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def ratio(name, first, second, **target):
    check(f"{name} ({first:.4g} / {second:.4g})", first / second, **target)


def peak_gigabytes(code):
    """The most memory that a new process holds while it runs the code."""
    report = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    command = [sys.executable, "-c", f"import rankdepth as rd\n{code}\n{report}"]
    return (
        int(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1])
        * 1024
        / 1e9
    )


def lists(n_items, k):
    """A head with 5% strays, whose θ falls in a line to a cliff at stage k."""
    stop = 0.02 if k < n_items // 4 else 40 / n_items
    return rd.simulate.multistage(
        n_items, k, start=5 * stop, stop=stop, strays=0.05, random_seed=1
    ).data


def penalties(rankings):
    return rd.penalties(np.argsort(rankings.ahead[1]))


def fit_depth(rankings, **options):
    return rd.bayes_depth(rankings, progressbar=False, **options)


def draws_per_second(fit, repeats=2):
    return fit().diagnostics["ess"] / seconds(fit, repeats)


def depth_sampler():
    for n in (1000, 20_000):
        data = lists(n, 200)
        names = ["level", "slope", "stray", "wiggle_variance", "wiggle"]
        theirs = baselines.best_rate(rd.build_depth_model(data), names)
        ours = draws_per_second(lambda data=data: fit_depth(data, **CLIFF))
        ratio(f"the cliff, effective draws a second, n = {n:,}", ours, theirs, low=1)


def run(*words, **variables):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)


OWN_FADE = """
import sys, time, rankdepth as rd
lists = rd.read_rankings(rd.datasets.fetch("hap1_fold_change.csv"), ascending=True)
options = {
    "default": {},
    "shape": {"pymc_model": "examples/own_models.py:log_logistic"},
    "family": {"priors": {"width": {"dist": "Gamma", "alpha": 2, "beta": 6}}},
}[sys.argv[1]]
rd.bayes_depth(lists.select(*sys.argv[2:]), progressbar=False, **options)
"""


def own_fade():
    """A process with an empty cache, and then one on other lists of the same length."""
    pairs, times = (("HAP1_T18B", "HAP1_T18C"), ("HAP1_T18A", "HAP1_T18B")), {}
    for name in ("default", "shape", "family"):
        with tempfile.TemporaryDirectory() as folder:
            fits = [partial(run, "-c", OWN_FADE, name, *p, RANKDEPTH_CACHE=folder) for p in pairs]
            times[name] = [seconds(fit, 1) for fit in fits]
    for name in ("shape", "family"):
        ratio(
            f"a changed {name} over the default, first", times[name][0], times["default"][0], high=1
        )
        ratio(
            f"a changed {name} over the default, again", times[name][1], times["default"][1], high=2
        )


def depth_scaling():
    designs = {
        "a cliff at 200": lambda n: lists(n, 200),
        "a fade": lambda n: rd.simulate.effects(n, n // 10, correlation=0.3, random_seed=1).data,
    }
    for label, make in designs.items():
        long, short = make(20_000), make(2000)
        times = [seconds(lambda data=data: fit_depth(data), 2) for data in (long, short)]
        ratio(f"depth, seconds at n = 20,000 over 2,000, {label}", *times, high=3)
    with tempfile.TemporaryDirectory() as folder:
        size = fit_depth(long).save(Path(folder, "fit.nc")).stat().st_size
    check("a saved fit of 20,000 items, MB", size / 1e6, high=25)


def replicate():
    def make(n, n_lists=2):
        options = {"correlation": 0.3, "scales": [1] * n_lists, "random_seed": 1}
        return rd.simulate.effects(n, n // 10, **options).data

    def fit(data):
        return seconds(lambda: rd.replicability(data, progressbar=False), 1)

    rd.replicability(make(2000, 3), draws=20, tune=20, progressbar=False)
    two = fit(make(20_000))
    ratio("replicability, seconds at n = 20,000 over 2,000", two, fit(make(2000)), high=3)
    ratio("replicability, seconds of five lists over two", fit(make(20_000, 5)), two, high=6)
    with tempfile.TemporaryDirectory() as folder:
        make(20_000).scores.to_csv(path := Path(folder, "lists.csv"))
        times = [
            seconds(lambda word=word: run("-m", "rankdepth", word, path, "--item", "item"), 1)
            for word in ("replicate", "depth")
        ]
    ratio("replicate over the depth command, seconds", *times, high=1.5)
    five = "rd.simulate.effects(20_000, 2000, scales=[1] * 5, random_seed=1).data"
    size = peak_gigabytes(f"rd.replicability({five}, draws=100, tune=100).statement")
    check("replicability on five lists of 20,000, GB", size, high=1.5)


def depth_command():
    path, pair = str(rd.datasets.fetch("breast.csv")), ["TransBig", "MDCC"]
    commands = (
        ["-m", "rankdepth", "depth", path, "--lists", ",".join(pair)],
        [baselines.__file__, path, *pair],
    )
    times = [seconds(lambda words=words: run(*words), 2) for words in commands]
    ratio("the command over a baseline script, seconds", *times, high=0.5)


def window():
    data, long = lists(20_000, 200), lists(200_000, 200)
    ours = seconds(lambda: rd.window_depth(data))
    theirs = seconds(lambda: baselines.root_finder_thetas(penalties(data), 20), 1)
    ratio("window, a root-finder's seconds over ours", theirs, ours, low=20)
    ratio(
        "window, seconds at ten times the items",
        seconds(lambda: rd.window_depth(long)),
        ours,
        high=13,
    )


def memory():
    data = "rd.simulate.multistage({}, 2000, start=0.1, stop=0.02, random_seed=1).data"
    fade = "rd.simulate.effects(200_000, 10_000, correlation=0.3, random_seed=1).data"
    for name, code in (("a cliff", data.format(200_000)), ("a fade", fade)):
        size = peak_gigabytes(f"rd.bayes_depth({code}).statement")
        check(f"bayes_depth on 200,000 items, {name}, GB", size, high=1.5)
    check(
        "window_depth on a million items, GB",
        peak_gigabytes(f"rd.window_depth({data.format(10**6)})"),
        high=1,
    )


def pairwise():
    import choix
    import evalica

    votes = rd.read_comparisons(rd.datasets.fetch("physical.csv"))
    frame, rng = pd.read_csv(rd.datasets.fetch("physical.csv")), np.random.default_rng(0)
    winner, loser = frame["Winner"].to_numpy(object), frame["Loser"].to_numpy(object)
    outcomes = [evalica.Winner.X] * len(frame)

    def shuffled_calls():
        for order in (rng.permutation(len(frame)) for _ in range(500)):
            evalica.elo(winner[order], loser[order], outcomes, k=100)

    ratio(
        "Elo, evalica's seconds over ours",
        seconds(shuffled_calls, 2),
        seconds(lambda: rd.elo(votes), 10),
        low=50,
    )
    pairs = list(zip(votes.a, votes.b, strict=True))
    ours = seconds(lambda: rd.bradley_terry(votes, varies_by="none"))
    # Only the first of these gives a posterior. The others give a point, and have no target.
    for name, low in (("ep_pairwise", 50), ("opt_pairwise", 0), ("ilsr_pairwise", 0)):
        fit = partial(getattr(choix, name), len(votes.items), pairs, alpha=0.5)
        ratio(f"Laplace, the seconds of choix's {name} over ours", seconds(fit, 2), ours, low=low)


def drift():
    import kickscore
    from calibrate_votes import changing, matches

    frame = matches().query("date < '2025'")

    def ours():
        votes = rd.Comparisons.from_frame(frame, time="date")
        return rd.bradley_terry(votes, drift=True, order_effect=True)

    def theirs():
        model, kernel = kickscore.TernaryModel(margin=0.4), kickscore.kernel
        for team in {*frame["home_team"], *frame["away_team"]}:
            model.add_item(team, kernel.Constant(1.0) + kernel.Exponential(0.12, 15.0))
        model.add_item("at home", kernel.Constant(1.0))
        years = (pd.to_datetime(frame["date"]) - pd.Timestamp("2000")).dt.days / 365.25
        for row, year in zip(frame.itertuples(), years, strict=True):
            sides = [[row.home_team, *["at home"] * (not row.neutral)], [row.away_team]]
            sides = sides[::-1] if row.away_score > row.home_score else sides
            model.observe(*sides, t=year, tie=row.home_score == row.away_score)
        model.fit(max_iter=40)

    ratio("drift, kickscore's seconds over ours", seconds(theirs, 1), seconds(ours, 3), low=5)
    many, few = (changing("walk", 1, 300, size)[0] for size in (250_000, 25_000))
    times = [seconds(lambda v=v: rd.bradley_terry(v, drift=True), 3) for v in (many, few)]
    ratio("drift, seconds at ten times the votes", *times, high=12)


def arena_votes(n_votes, n_covariates):
    from vote_designs import plain_votes

    frame = plain_votes(7, 130, n_votes, 0.6, n_covariates)[0]
    names = np.array([f"model-{i}" for i in range(130)])
    tied = np.random.default_rng(0).random(n_votes) < 0.3
    sides = {f"model_{side}": names[frame.pop(side)] for side in "ab"}
    return frame.assign(**sides, winner=np.where(tied, "tie", "model_" + frame.pop("outcome")))


def arena_ratings(frame):
    covariates = list(frame.filter(regex=r"^x\d"))
    return rd.bradley_terry(rd.Comparisons.from_frame(frame, covariates=covariates)).summary()


def arena_rank():
    """From a DataFrame to ratings with intervals."""
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
    from arena_rank.utils.data_utils import ContextualPairDataset, PairDataset

    def theirs(frame):
        if covariates := list(frame.filter(regex=r"^x\d")):
            data = ContextualPairDataset.from_pandas(frame, covariates)
            model = ContextualBradleyTerry(130, len(covariates))
        else:
            data, model = PairDataset.from_pandas(frame), BradleyTerry(130)
        return np.asarray(model.compute_ratings_and_cis(data, 0.1)["rating_lower"])

    for size in ((10**6, 0), (10**6, 4), (10**5, 4)):
        times = [seconds(partial(each, arena_votes(*size)), 3) for each in (theirs, arena_ratings)]
        ratio(f"{size} votes and covariates, arena-rank's seconds over ours", *times, low=2)
    here = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import speed"
    size = peak_gigabytes(f"{here}; speed.arena_ratings(speed.arena_votes(10**6, 4))")
    check("a million votes with four covariates, GB", size, high=1.5)


def doubles():
    import trueskillthroughtime as ttt

    frame = pd.read_csv(rd.datasets.fetch("doubles.csv")).query("date < '2010'")

    def theirs():
        games = frame.drop(columns="date").astype(str).to_numpy().reshape(-1, 2, 2).tolist()
        days = (pd.to_datetime(frame["date"]) - pd.Timestamp("2000")).dt.days.tolist()
        history = ttt.History(games, times=days, sigma=0.6, gamma=0.01)
        history.convergence(iterations=6, verbose=False)

    ours = seconds(lambda: rd.bradley_terry(rd.Comparisons.from_frame(frame)), 3)
    ratio("doubles, TrueSkill Through Time's seconds over ours", seconds(theirs, 2), ours, low=2)


def strong_tastes():
    def rate(name, flags=""):
        words = [sys.executable, "-m", "rankdepth", "rate", rd.datasets.fetch(name), *flags.split()]
        return seconds(partial(subprocess.run, words, check=True, capture_output=True), 3)

    usual = rate("physical.csv")
    for flags in ("--rater student", "--group italian", "--group student"):
        own = rate("cems.csv", f"--a school1 --b school2 {flags}")
        ratio(f"rate, seconds on cems.csv {flags} over physical.csv", own, usual, high=3)


def many_items():
    def code(n):
        votes = f"rd.simulate.survey({n}, 1, {20 * n}, random_seed=1).data"
        return f"rd.bradley_terry({votes}, method='laplace').summary()"

    times = [seconds(lambda n=n: exec(code(n)), 1) for n in (5000, 5000, 50_000)]
    ratio("Laplace, seconds on 50,000 items over 5,000", times[2], min(times[:2]), high=15)
    check("Laplace on 50,000 items and a million votes, GB", peak_gigabytes(code(50_000)), high=4)


def ballots():
    import choix
    from calibrate_boards import ballots as simulated

    many, few = (simulated("partial", 1, 50, size)[0] for size in (100_000, 10_000))
    ours, tenth = (seconds(lambda b=b: rd.plackett_luce(b, method="mle")) for b in (many, few))
    orders = many.item.reshape(-1, 4).tolist()
    theirs = seconds(lambda: choix.ilsr_rankings(50, orders), 1)
    ratio("ballots, the seconds of choix's ilsr_rankings over ours", theirs, ours, low=10)
    ratio("ballots, seconds at ten times as many", ours, tenth, high=12)


def arena_sampler():
    votes = rd.read_comparisons(rd.datasets.fetch("arena_counts.csv"))
    theirs = baselines.best_rate(rd.build_bradley_terry_model(votes), ["strength", "scale", "tie"])
    ours = draws_per_second(lambda: rd.bradley_terry(votes, method="nuts", progressbar=False))
    ratio("Bradley–Terry, effective draws a second", ours, theirs, low=1)


def arena_rows():
    counts = rd.read_comparisons(rd.datasets.fetch("arena_counts.csv"))
    rows, outcome = counts.single_votes()
    spelled = np.array(["model_a", "model_b", "tie"])[outcome]
    sides = {"model_a": counts.items[counts.a[rows]], "model_b": counts.items[counts.b[rows]]}
    frame = pd.DataFrame(sides | {"winner": spelled}).sample(frac=1, random_state=0)
    whole, tenth = (rd.Comparisons.from_frame(part) for part in (frame, frame.iloc[::10]))
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := os.path.join(folder, "votes.csv"), index=False)
        for name, options in (("elo", {"runs": 100}), ("bradley_terry", {"progressbar": False})):
            size = peak_gigabytes(f"rd.{name}(rd.read_comparisons({path!r}))")
            check(f"{name} on 1.67 million rows, GB", size, high=1)
            method = getattr(rd, name)
            times = [seconds(lambda v=v, m=method, o=options: m(v, **o), 3) for v in (whole, tenth)]
            ratio(f"{name}, seconds at ten times the votes", *times, high=12)


def sensitivity():
    from evaluma.methods.rank_sensitivity import compute_rank_sensitivity

    scores = rd.simulate.benchmark(50, 40, random_seed=1).data
    tables = [scores.table(condition) for condition in scores.conditions]
    theirs = seconds(lambda: compute_rank_sensitivity(*tables, "a", "b", 1000, 0), 2)
    ratio(
        "bootstrap, evaluma's seconds over ours",
        theirs,
        seconds(lambda: rd.rank_sensitivity(scores), 10),
        low=100,
    )


PARTS = (
    window, pairwise, sensitivity, depth_scaling, memory, arena_sampler, arena_rows, depth_command,
    depth_sampler, replicate, drift, many_items, ballots, own_fade, arena_rank, doubles,
    strong_tastes,
)  # fmt: skip

if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    warnings.simplefilter("ignore", rd.RankdepthWarning)
    parts = {part.__name__: part for part in PARTS}
    for name in sys.argv[1:] or parts:
        parts[name]()
    sys.exit(f"Missed: {FAILED}" if FAILED else 0)
