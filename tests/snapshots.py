"""Save results with their numbers, so that later releases can be held to them.

    python tests/snapshots.py

writes what is missing for the current format version to tests/saved. Nothing there is replaced.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import rankdepth as rd
from rankdepth.display.text import jsonable
from rankdepth.results.storage import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"
EXAMPLES = Path(__file__).parent.parent / "examples"


def numbers(result):
    """What a user reads from a result, as lists by name."""
    tables = dict(result.tables())
    if isinstance(result, rd.Replicability):
        # The folder's table of items is of all ends together.
        tables["items"] = result.item_table()
    if isinstance(result, rd.BayesDepth):
        for end in result.ends:
            for name in result.k_by_list.index:
                which = {"name": name, "end": end}
                tables[f"band {end} {name}"] = result.theta_band(**which).to_dataframe()
                tables[f"depth_at {end} {name}"] = pd.DataFrame(
                    {"k": [result.depth_at(each, **which) for each in (12, 25, 60)]}
                )
    if isinstance(result, rd.BayesDepth) and not result.has_own_model:
        pointwise = result.with_log_likelihood().data["log_likelihood"]["penalty"]
        tables["log_likelihood"] = pd.DataFrame({"mean": pointwise.mean(("chain", "draw"))})
    found = {
        f"{name}/{column}": [float(f"{x:.9g}") if isinstance(x, float) else x for x in cells]
        for name, table in tables.items()
        for column, cells in table.reset_index(drop=not any(table.index.names)).items()
    }
    return jsonable(found)


def variants():
    """Fits with the options that change what a file holds."""
    rng = np.random.default_rng(0)
    short = {"draws": 40, "tune": 100, "chains": 2, "progressbar": False}
    signal = np.concatenate([np.linspace(7, 4, 15), np.zeros(70), np.linspace(-4, -7, 15)])
    scores = pd.DataFrame(signal[:, None] + rng.normal(size=(100, 3)), columns=list("abc"))
    lists = rd.Rankings.from_scores(scores.round(1))
    frame = pd.DataFrame({name: rng.integers(6, size=150) for name in ("a", "b", "rater")})
    frame = frame.query("a != b").assign(
        outcome=lambda f: rng.choice([0, 0.5, 1], len(f)), x=lambda f: rng.integers(3, size=len(f))
    )
    votes = rd.Comparisons.from_frame(frame, covariates="x")
    rich = {"order_effect": True, "rater_effects": True}
    board = rd.simulate.benchmark(4, 12, random_seed=1).data
    traits = pd.DataFrame({"price": rng.random(6)})
    laplace = {"method": "laplace", "draws": 40}
    halves = [rd.Comparisons.from_frame(frame[i::2]) for i in (0, 1)]
    players = pd.DataFrame([rng.permutation(6)[:4] for _ in range(80)], columns=[*"pqrs"])
    players[["score_a", "score_b"]] = rng.poisson(2, (80, 2))
    games = rd.Comparisons.from_frame(players, a=["p", "q"], b=["r", "s"])
    groups = {f"k = {k}": rd.simulate.planted(80, k, random_seed=k).data for k in (10, 20)}
    cells = pd.MultiIndex.from_product([[*"uvw"], range(5)], names=["model", "fold"])
    accuracy = pd.DataFrame({"accuracy": rng.uniform(0.6, 0.9, 15)}, cells).reset_index()
    folds = rd.Scores.from_frame(accuracy, fold="fold", n_folds=5)
    return {
        "bayes_depth-many-both-ends": lambda: rd.bayes_depth(
            lists, tail="background", end="both", **short
        ),
        "bayes_depth-top-k": lambda: rd.bayes_depth(
            rd.simulate.multistage(500, 20, top=40, random_seed=1).data, strays=False, **short
        ),
        "bayes_depth-extra-form": lambda: rd.bayes_depth(
            rd.simulate.effects(150, 40, correlation=0.3, random_seed=1).data,
            extra_forms={"mine": f"{EXAMPLES / 'own_models.py'}:log_logistic"},
            **short,
        ),
        "replicability": lambda: rd.replicability(lists, end="both", **short),
        "bradley_terry-drift": lambda: rd.bradley_terry(
            rd.Comparisons.from_frame(frame.reset_index(), time="index", group="x"),
            drift=True,
            varies_by="group",
            **short,
        ),
        "plackett_luce": lambda: rd.plackett_luce(
            rd.read_ballots(EXAMPLES / "simulated_ballots.csv"), method="laplace", **short
        ),
        "leaderboard": lambda: rd.leaderboard(board, 0, n_bootstrap=50),
        "bayes_leaderboard": lambda: rd.bayes_leaderboard(board, 0, **short),
        "overlap": lambda: rd.overlap(lists),
        "bradley_terry-effects": lambda: rd.bradley_terry(
            votes, item_covariates=traits, **rich, **short
        ),
        "bradley_terry-teams": lambda: rd.bradley_terry(games, margin=True, **laplace),
        "votes_comparison": lambda: rd.compare(*(rd.bradley_terry(x, **laplace) for x in halves)),
        "rating_comparison": lambda: rd.compare(
            rd.elo(votes, runs=5), rd.bradley_terry(votes, **laplace), folds=2
        ),
        "elo": lambda: rd.elo(games, runs=5, n_bootstrap=5),
        "window_depth": lambda: rd.window_depth(lists),
        "depth_by_group": lambda: rd.depth_by_group(groups, reference="reference", **short),
        "by_group": lambda: rd.by_group(rd.window_depth, groups),
        "fold_leaderboard": lambda: rd.leaderboard(folds, n_bootstrap=50),
        "bayes_question_leaderboard": lambda: rd.bayes_leaderboard(
            rd.simulate.questions(3, 40, random_seed=1).data, **short
        ),
        "rank_sensitivity": lambda: rd.rank_sensitivity(board, n_bootstrap=50),
        "bayes_sensitivity": lambda: rd.bayes_sensitivity(board, **short),
        "bradley_terry-laplace": lambda: rd.bradley_terry(votes, method="laplace", **short),
    }


def write_new(path, make):
    if not path.exists():
        path.write_text(json.dumps(make(), separators=(",", ":")).replace('],"', '],\n"') + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", rd.RankdepthWarning)
    folder = SAVED / str(FORMAT_VERSION)
    folder.mkdir(exist_ok=True)
    for name, fit in variants().items():
        if not (folder / f"{name}.nc").exists():
            fit().save(folder / f"{name}.nc")
    for path in folder.glob("*.nc"):
        write_new(path.with_suffix(".json"), lambda path=path: numbers(rd.load(path)))
