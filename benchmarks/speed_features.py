"""Time each feature from Python and from the command, on an input and on ten times that."""

import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from timing import command, each_tried, held, print_head, print_row, python, shown, warm_command

import rankdepth as rd

#: At ten times the size, no job here needs more than ten times the time. A fifth more is noise.
MOST_GROWTH = 12
#: A new process, which prints its seconds: with an empty cache, then warm, and to save and load.
IN_PYTHON = """
import json, sys, time, warnings
warnings.simplefilter("ignore")

def timed(function, *arguments):
    started = time.perf_counter()
    value = function(*arguments)
    return time.perf_counter() - started, value

def fit(path):
    import rankdepth as rd
    return eval(sys.argv[1], {"rd": rd, "path": path})

small, large, saved = sys.argv[2:]
cold, warm = timed(fit, small)[0], timed(fit, small)[0]
fit(large)
longer, result = timed(fit, large)
import rankdepth as rd
print(json.dumps([cold, warm, longer, timed(result.save, saved)[0], timed(rd.load, saved)[0]]))
"""


class Feature(NamedTuple):
    #: From a size and a generator, to the text of a file.
    make: Callable
    size: int
    unit: str
    #: The command's words after the file, and the Python that reads `path` and fits it.
    words: str
    code: str
    suffix: str = ".csv"


def seed_from(rng):
    return int(rng.integers(2**31))


def scored_lists(n_items, rng):
    """A tenth of the items are real."""
    return rd.simulate.effects(n_items, n_items // 10, random_seed=seed_from(rng)).data.scores


def lists(n_items, rng):
    return scored_lists(n_items, rng).to_csv(index_label="item")


def queries(n_groups, rng):
    groups = {f"query {i}": scored_lists(100, rng) for i in range(n_groups)}
    return pd.concat(groups, names=["query", "item"]).to_csv()


def vote_frame(n_votes, rng, n_items=60, drift=0.0):
    """Twenty votes for each rater, a fifth of them ties. Strengths move in a line by `drift`."""
    a = rng.integers(n_items, size=n_votes)
    b = (a + rng.integers(1, n_items, size=n_votes)) % n_items
    time = np.sort(rng.random(n_votes))
    strength, change = rng.normal(size=(2, n_items))
    lead = strength[a] - strength[b] + drift * time * (change[a] - change[b])
    lead += rng.logistic(size=n_votes)
    names = np.array([f"item {i}" for i in range(n_items)])
    return pd.DataFrame(
        {
            "a": names[a],
            "b": names[b],
            "outcome": np.select([lead > 0.5, lead < -0.5], ["a", "b"], "tie"),
            "rater": rng.integers(n_votes // 20, size=n_votes),
            "date": pd.Timestamp("2020") + pd.to_timedelta((1000 * time).round(), "D"),
        }
    )


def votes(n_votes, rng):
    return vote_frame(n_votes, rng).to_csv(index=False)


def drifting_votes(n_votes, rng):
    return vote_frame(n_votes, rng, drift=1.0).drop(columns="rater").to_csv(index=False)


def pilot(n_raters, rng):
    """The same pilot at any size, since it is the plan that grows."""
    frame = vote_frame(2000, rng).drop(columns="date")
    return frame.to_csv(index=False)


def ballots(n_ballots, rng, n_levels=None):
    """Each ranks 20 items, or sorts them into levels."""
    place = rankdata(-rng.normal(size=20) - rng.gumbel(size=(n_ballots, 20)), axis=1)
    if n_levels:
        place = np.ceil(place * n_levels / 20)
    table = pd.DataFrame(place.astype(int)).add_prefix("item ")
    return table.stack().rename_axis(["ballot", "item"]).rename("place").to_csv()


def scores(n_datasets, rng, n_conditions=1):
    """Ten models."""
    shape = n_conditions, 10, n_datasets
    score = 0.6 + 0.06 * rng.normal(size=(10, 1)) + 0.08 * rng.normal(size=n_datasets)
    score = score + 0.02 * rng.normal(size=(n_conditions, 10, 1)) + 0.03 * rng.normal(size=shape)
    names = ["condition", "model", "dataset"]
    labels = [[f"{name} {i}" for i in range(n)] for name, n in zip(names, shape, strict=True)]
    table = pd.Series(score.ravel(), pd.MultiIndex.from_product(labels, names=names), name="score")
    return (table if n_conditions > 1 else table.droplevel("condition")).to_csv()


def answers(n_questions, rng):
    made = rd.simulate.questions(20, n_questions, random_seed=seed_from(rng)).data
    table = made.cells["score"][0].to_series().astype(int)
    return table.rename_axis(["model", "question_id"]).to_csv()


def study(n_replicates, rng):
    return f"""
        replicates = {n_replicates}
        random_seed = {seed_from(rng)}
        designs.planted = {{ function = "planted", n_items = 600, k = 60 }}
        estimators.window = {{ function = "window_depth" }}
        estimators.hall_schimek = {{ function = "hall_schimek_depth" }}
    """


LISTS, VOTES = "rd.read_rankings(path)", "rd.read_comparisons(path)"
SCORES, BALLOTS = "rd.read_scores(path)", "rd.plackett_luce(rd.read_ballots(path))"
OWN = "examples/own_models.py:log_logistic"
#: The size of an input stands for `{size}`.
FEATURES = {
    "Depth": Feature(lists, 2000, "items", "depth", f"rd.bayes_depth({LISTS})"),
    "Depth of short lists": Feature(lists, 100, "items", "depth", f"rd.bayes_depth({LISTS})"),
    "Depth by the window": Feature(
        lists, 20_000, "items", "depth --method window", f"rd.window_depth({LISTS})"
    ),
    "Depth with a model of one's own": Feature(
        lists,
        2000,
        "items",
        f"depth --pymc-model {OWN}",
        f"rd.bayes_depth({LISTS}, pymc_model={OWN!r})",
    ),
    "Depth by group": Feature(
        queries,
        2,
        "queries of 100 items",
        "depth --group query",
        "rd.depth_by_group(rd.read_ranking_groups(path, group='query'))",
    ),
    "Replicability": Feature(lists, 2000, "items", "replicate", f"rd.replicability({LISTS})"),
    "Votes with raters and dates": Feature(
        votes, 20_000, "votes", "rate", f"rd.bradley_terry({VOTES})"
    ),
    "Votes with drift": Feature(
        drifting_votes, 10_000, "votes", "rate", f"rd.bradley_terry({VOTES})"
    ),
    "Elo": Feature(votes, 100_000, "votes", "rate --method elo", f"rd.elo({VOTES})"),
    "A plan, with raters' tastes": Feature(
        pilot,
        100,
        "raters",
        "rate --varies-by rater --plan-raters {size}",
        f"(fit := rd.bradley_terry({VOTES}, varies_by='rater'), fit.plan(raters=[{{size}}]))[0]",
    ),
    "Ballots": Feature(ballots, 200, "ballots", "rate", BALLOTS),
    "Tied ballots": Feature(partial(ballots, n_levels=5), 200, "ballots", "rate", BALLOTS),
    "Leaderboard": Feature(
        scores, 20, "datasets", "leaderboard", f"rd.bayes_leaderboard({SCORES})"
    ),
    "Leaderboard of questions": Feature(
        answers, 1500, "questions", "leaderboard", f"rd.bayes_leaderboard({SCORES})"
    ),
    "Sensitivity": Feature(
        partial(scores, n_conditions=2),
        10,
        "datasets",
        "sensitivity --condition condition",
        "rd.bayes_sensitivity(rd.read_scores(path, condition='condition'))",
    ),
    "Study": Feature(study, 4, "replicates", "study", "rd.run_study(path)", ".toml"),
}


class Times(NamedTuple):
    """In seconds. A pair is of the small input and of the large one."""

    python_cold: float
    python: tuple[float, float]
    save: float
    load: float
    command_cold: float
    command: tuple[float, float]
    with_out: tuple[float, float]
    gigabytes: float


def measure(seed, feature):
    sizes = feature.size, 10 * feature.size
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = {size: folder / f"{size}{feature.suffix}" for size in sizes}
        for size, path in paths.items():
            path.write_text(feature.make(size, np.random.default_rng(seed)))

        def words(size):
            first, *rest = feature.words.format(size=size).split()
            return first, paths[size], *rest

        def run(size, out=False):
            return warm_command(*words(size), cache=folder / "warm", out=out)

        code = feature.code.format(size="int(path.rpartition('/')[2].partition('.')[0])")
        given = code, *paths.values(), folder / "saved.nc"
        printed = python("-c", IN_PYTHON, *given, cache=folder / "warm").printed
        cold, small, large, save, load = json.loads(printed)
        command_cold = command(*words(sizes[0]), cache=folder / "cold").seconds
        shutil.copytree(folder / "cold", folder / "warm", dirs_exist_ok=True)
        plain = [run(size) for size in sizes]
        with_out = [run(size, out=True) for size in sizes]
    return Times(
        cold,
        (small, large),
        save,
        load,
        command_cold,
        tuple(each.seconds for each in plain),
        tuple(each.seconds for each in with_out),
        with_out[1].gigabytes,
    )


def print_tables(features):
    seed = int(os.environ.get("SEED") or secrets.randbelow(10**6))
    measured = {}

    def described(name):
        return name, f"{features[name].size:,} {features[name].unit}"

    def grown(name, pair):
        return *map(shown, pair), held(name, pair[1] / pair[0], high=MOST_GROWTH)

    print_head(
        f"From the command, in seconds, on simulated inputs (`SEED={seed}`). The large input is "
        "ten times the small one. A cold run has an empty cache, and the small input.",
        *("Feature", "Small input", "Cold", "Small", "Large", "Growth"),
        *("Small, `--out`", "Large, `--out`", "Growth", "Peak GB"),
    )
    for name, times in each_tried(partial(measure, seed), features):
        measured[name] = times
        print_row(
            *described(name),
            shown(times.command_cold),
            *grown(name, times.command),
            *grown(f"{name}, --out", times.with_out),
            shown(times.gigabytes),
        )
    print_head(
        "From Python, in seconds, to read the same files and make the leading fit. A cold call "
        "includes the imports. Saving and loading are of the large input's result.",
        *("Feature", "Small input", "Cold", "Small", "Large", "Growth", "Save", "Load"),
    )
    for name, times in measured.items():
        growth = grown(f"{name}, Python", times.python)
        rest = map(shown, (times.save, times.load))
        print_row(*described(name), shown(times.python_cold), *growth, *rest)
