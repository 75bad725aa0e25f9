"""Run a study, and hold a figure to its target."""

import sys
from pathlib import Path

import numpy as np

import rankdepth as rd
from rankdepth.caching import source_digest

# The tests hold the simulated designs that both use.
sys.path.append(str(Path(__file__).parent.parent / "tests"))
OUT = Path("out/calibration")
FAILED = []
# Replicates are resumed only while the package's code is the same.
KEPT = OUT / f"replicates-{source_digest()[:8]}"

#: The default model. Short chains only add Monte Carlo error.
SHORT = {"draws": 250, "tune": 120, "chains": 2}
BAYES = {"function": "bayes_depth", **SHORT}


def study(name, designs, estimators, replicates=100):
    result = rd.run_study(
        designs, estimators, replicates=replicates, folder=KEPT, progressbar=False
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
