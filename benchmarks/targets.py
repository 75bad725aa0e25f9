"""Run a study, and hold a figure to its target."""

from pathlib import Path

import numpy as np

import rankdepth as rd

OUT = Path("out/calibration")
FAILED = []

#: The default model. Short chains only add Monte Carlo error, and the fits at other floors come
#: after the main one and do not change it.
SHORT = {"other_floors": [], "draws": 250, "tune": 120, "chains": 2}
BAYES = {"function": "bayes_depth", **SHORT}


def study(name, designs, estimators, replicates=100):
    result = rd.run_study(
        designs, estimators, replicates=replicates, folder=OUT / "replicates", progressbar=False
    )
    result.save(OUT / f"{name}.nc")
    print(f"\n## {name}")
    print(
        result.summary()[["fits", "mean", "bias", "mae", "mae_mcse", "rmse", "coverage"]]
        .round(3)
        .to_string()
    )
    print(*result.warnings, sep="\n")
    check(f"{name}: failed fits", len(result.failures), high=0)
    return result


def check(name, value, low=-np.inf, high=np.inf):
    passed = low <= float(value) <= high
    FAILED.extend([] if passed else [name])
    print(
        f"{'ok  ' if passed else 'MISS'} {name}: {float(value):.3f} (target {low:g} to {high:g})",
        flush=True,
    )
