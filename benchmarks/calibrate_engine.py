"""The engine against nutpie, which compiles each model for itself, and the long tests."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from arviz_base import convert_to_datatree
from arviz_stats.base import array_stats
from calibrate_boards import ballots
from targets import check

import rankdepth as rd

simulate, QUIET = rd.simulate, {"progressbar": False}
DEPTH = QUIET | {"tail": "background", "reference": "reference", "end": "top", "draws": 1000}
FITS = {
    "votes": lambda: rd.bradley_terry(
        simulate.survey(8, 8, 40, tie=0.5, random_seed=1).data, rater_effects=True, **QUIET
    ),
    "ballots": lambda: rd.plackett_luce(ballots("best and worst", 1)[0], method="nuts", **QUIET),
    "leaderboard": lambda: rd.bayes_leaderboard(simulate.benchmark(random_seed=1).data, 0, **QUIET),
    "sensitivity": lambda: rd.bayes_sensitivity(
        simulate.benchmark(5, 8, random_seed=1).data, **QUIET
    ),
    "cliff": lambda: rd.bayes_depth(
        simulate.multistage(300, 90, start=0.1, stop=0.03, random_seed=1).data,
        shape="cliff",
        **DEPTH,
    ),
    "fade": lambda: rd.bayes_depth(
        simulate.effects(1500, 250, correlation=0.4, random_seed=1).data, shape="fade", **DEPTH
    ),
    "replicability": lambda: rd.replicability(
        simulate.effects(2000, 200, random_seed=1).data, **QUIET
    ),
}


def summaries(draws):
    """The mean and the 5% and 95% quantiles, and their Monte Carlo errors."""
    axes, levels = {"chain_axis": 0, "draw_axis": 1}, (0.05, 0.95)
    values = [draws.mean(axis=(0, 1)), *np.quantile(draws, levels, axis=(0, 1))]
    errors = [array_stats.mcse(draws, method="quantile", prob=level, **axes) for level in levels]
    return np.array(values), np.array([array_stats.mcse(draws, **axes), *errors])


def against_nutpie(names=FITS):
    import nutpie

    for name in names:
        fit = FITS[name]()
        ours, free = fit.to_arviz()["posterior"], [each.name for each in fit.pymc_model.free_RVs]
        compiled = nutpie.compile_pymc_model(fit.pymc_model, var_names=free)
        trace = nutpie.sample(
            compiled, draws=500, chains=4, seed=1, target_accept=0.9, progress_bar=False
        )
        theirs, gaps = convert_to_datatree(trace)["posterior"], []
        for variable in free:
            own = ours[variable].transpose(*theirs[variable].dims)
            (first, error), (second, more) = (
                summaries(own.values),
                summaries(theirs[variable].values),
            )
            gaps += np.ravel(abs(first - second) / np.hypot(error, more)).tolist()
        check(
            f"{name}: the largest of {len(gaps)} gaps from nutpie, in errors", max(gaps), high=4.5
        )


def long_tests():
    """The tests marked `calibration`: loops over many data sets, and fits at their full length."""
    words = [sys.executable, "-m", "pytest", "-q", "-n", "2", "-m", "calibration"]
    done = subprocess.run(words, cwd=Path(__file__).parent.parent)
    check("pytest's exit status on the long tests", done.returncode, low=0, high=0)
