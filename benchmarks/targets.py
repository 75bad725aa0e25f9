"""Run a study, and hold a figure to its target."""

import os
import subprocess
import sys
import time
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


def timed(*words):
    """The seconds and the peak gigabytes of a command's second run, with a user's threads."""
    plain = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": plain}
    for _ in range(2):
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "rankdepth", *words], **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        assert not status, words
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9


def check(name, value, low=-np.inf, high=np.inf):
    passed = low <= float(value) <= high
    FAILED.extend([] if passed else [name])
    print(
        f"{'ok  ' if passed else 'MISS'} {name}: {float(value):.3f} (target {low:g} to {high:g})",
        flush=True,
    )
