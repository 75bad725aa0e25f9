"""Compiled code on disk is never stale, and never required."""

import os
import shutil
from pathlib import Path

import rankdepth as rd

PRIOR_AT_ONE = """
import numpy as np
from rankdepth.inference.compiled import Density
from rankdepth.probe import entry
print(Density(entry, [0.0])(np.ones(1))[0])
"""
PROBE = """
import numpy as np
from rankdepth.inference.compiled import hand_back
from rankdepth.inference.priors import normal_logp

def entry(size, x, gradient, logp, data):
    return hand_back((normal_logp(x[0], 0.0, 1.0)[0], np.zeros(1)), gradient, logp)
"""


def test_an_upgrade_that_changes_a_kernel_in_another_file_gives_the_new_number(tmp_path, python):
    installed = tmp_path / "site/rankdepth"
    shutil.copytree(
        Path(rd.__file__).parent, installed, ignore=shutil.ignore_patterns("__pycache__")
    )
    (installed / "probe.py").write_text(PROBE)
    env = os.environ | {"PYTHONPATH": str(installed.parent), "RANKDEPTH_CACHE": str(tmp_path / "c")}

    def number():
        return round(float(python("-c", PRIOR_AT_ONE, env=env, check=True).stdout), 3)

    assert number() == -1.419
    assert list((tmp_path / "c").rglob("probe*.nbc"))
    kernels = installed / "inference/priors.py"
    kernels.write_text(
        kernels.read_text(encoding="utf-8").replace("-0.5 * z * z", "-10.5 * z * z"), "utf-8"
    )
    assert number() == -11.419


def test_with_nowhere_to_write_a_cache_the_command_runs_without_one(root, python, write):
    env = os.environ | {
        "RANKDEPTH_CACHE": str(write("a file, not a folder") / "cache"),
        # This leaves numba no folder of its own to fall back on.
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    done = python("-m", "rankdepth", "show", root / "models/depth/fit.nc", env=env)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("The lists agree")
